"""rdmaperf qualify: the verdict in the status, the JSON and the JUnit file."""

import fcntl
import json
import os
import pty
import select
import shlex
import signal
import termios
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import PROGRAMS, wait_until
from harness.bench import SOURCE

FILES = "--json q.json --junit q.xml"
QUICK = "[{}]\ntest = read_bw\niters = 10\n"
ENDLESS = "[endless]\ntest = read_lat\nduration = 1h\nlatency_gap = 10ms\n"
AROUND_ENDLESS = QUICK.format("first") + ENDLESS + "{}\n" + QUICK.format("last")


@cache
def validator():
    from jsonschema import Draft202012Validator, RefResolver

    path = SOURCE / "docs/qualification.schema.json"
    schema = json.loads(path.read_text())
    return Draft202012Validator(schema, resolver=RefResolver(path.as_uri(), schema))


@pytest.fixture
def qualify(bench, tmp_path):
    def start(plan, options="--loopback", **keywords):
        if not plan.isalpha():
            (tmp_path / "plan.ini").write_bytes(os.fsencode(plan))
            plan = tmp_path / "plan.ini"
        return bench.start(f"rdmaperf qualify {plan} {FILES} {options}", **keywords)
    return start


def results(process, against_schema=True):
    """Returns the JSON, having checked that the JUnit file and the status say the same."""
    document = json.loads((process.directory / "q.json").read_text())
    suite = ElementTree.parse(process.directory / "q.xml").find("testsuite")
    if against_schema:
        validator().validate(document)
    cases, verdict = document["cases"], document["verdict"]
    marks = {"failed": "failure", "skipped": "skipped", "not run": "skipped"}
    for case, test in zip(cases, suite):
        found = [(mark.tag, mark.get("message")) for mark in test if mark.get("message")]
        assert [tag for tag, _ in found] == ([marks[case["outcome"]]] if case["reason"] else [])
        assert all(message.endswith(case["reason"]) for _, message in found)
    assert int(suite.get("tests")) == len(suite) >= len(cases) == sum(document["counts"].values())
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        assert int(suite.get(total)) == len(suite.findall(f"testcase/{tag}"))
    assert verdict["passed"] == (suite.get("failures") == suite.get("errors") == "0")
    assert verdict["outcome"] == "unfinished" or verdict["status"] == process.status
    return document


def outcomes(document):
    return [case["outcome"] for case in document["cases"]]


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def endless_case(process):
    """Waits for the second case and the other end of its loopback, and returns their ids."""
    process.wait_for("passed +first")
    case = wait_until(lambda: children_of(process.pid), "the second case")[0]
    return case, wait_until(lambda: children_of(case), "its other end")[0]


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


@pytest.mark.parametrize("where", ["loopback", pytest.param("host", marks=pytest.mark.both)])
def test_smoke(bench, qualify, where):
    way = f"127.0.0.1 -p {bench.server('rdmaperf serve').port}" if where == "host" else "--loopback"
    process = qualify("smoke", f"{way} -d {bench.device}").wait()
    cases = results(process, against_schema=bench.name == "sim")["cases"]
    assert sorted(case["test"] for case in cases) == sorted(PROGRAMS)
    assert all(case["outcome"] == "passed" for case in cases)
    assert all("data_validation" in case["result"]["options"] for case in cases)
    assert "PASSED: 8 passed" in process.stdout and not process.stderr
    assert "fail" not in process.stdout.lower()


@pytest.mark.rxe
def test_rdma_cm_and_what_soft_roce_lacks(bench, qualify):
    server = bench.server("rdmaperf serve -R")
    process = qualify("[a]\ntest = send_bw\nconnection = RC, UC, XRC\niters = 10\nsize = 64\n",
                      f"{bench.address} -p {server.port} -R").wait()
    assert outcomes(results(process, against_schema=False)) == ["passed", "passed", "skipped"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("plan, skipped", [("full", {"SRD"}), ("soak", set())])
def test_the_long_plans_run(qualify, plan, skipped):
    process = qualify(plan, "--loopback -D 1ms --margin 0 --repeat 1 --tx-depth 4",
                      sim="--model connectx", timeout=120).wait()
    cases = results(process, against_schema=plan == "soak")["cases"]
    assert {case["name"].split("=")[-1] for case in cases if case["outcome"] != "passed"} == skipped


def test_a_case_is_its_command(bench, qualify):
    case, = results(qualify("[a]\ntest = send_bw\nsize = 4k\nqp = 2\niters = 7\n").wait())["cases"]
    options = bench.run(shlex.split(case["command"]) + ["--out_json"]).json["options"]
    for name in ("out_json", "out_json_file", "port"):
        options.pop(name, None)
        case["result"]["options"].pop(name, None)
    assert case["result"]["options"] == options
    assert case["result"]["runs"][0]["bandwidth"]["messages"] == 14


def test_repeats_go_through_the_plan_again(qualify):
    plan = "[global]\nrepeat = 2\n" + QUICK.format("a") + "qp = 1, 2\n" + QUICK.format("b")
    process = qualify(plan + "repeat = 1\n").wait()
    assert [(case["name"], case.get("repeat")) for case in results(process)["cases"]] == [
        ("a qp=1", 1), ("a qp=2", 1), ("b", None), ("a qp=1", 2), ("a qp=2", 2)]
    assert 'name="a qp=2 (repeat 2)"' in (process.directory / "q.xml").read_text()


@pytest.mark.parametrize("keys, fault, status, outcome", [
    ("test = write_bw\nlimit_bw = 2%", "--rate 1Gbps", 3, "limit"),
    ("test = read_lat\nlimit-lat = median=1ms", "--latency 2ms", 3, "limit"),
    ("test = send_bw\ndata_validation", "--corrupt 90:7", 4, "data"),
    ("test = write_bw\nqp-timeout = 8", "--link-down 90", 17, "traffic"),
    ("test = write_bw\nib-dev = sim9", "", 1, "setup"),
])
def test_a_planted_fault_fails_its_case_only(qualify, keys, fault, status, outcome):
    process = qualify(f"[hit]\niters = 100\n{keys}\n" + QUICK.format("after"), sim=fault)
    document = results(process.wait(status))
    assert outcomes(document) == ["failed", "passed"]
    assert document["verdict"]["outcome"] == outcome
    assert document["cases"][0]["reason"] in process.stdout


def test_limits_that_are_met_pass(qualify):
    plan = "[a]\ntest = read_bw, read_lat\niters = 100\nlimit_bw = 0.001%\nlimit-lat = min=1s\n"
    assert [len(case["result"]["limits"]) for case in results(qualify(plan).wait())["cases"]] == [
        1, 1]


def test_wrong_data_outranks_a_missed_limit(qualify):
    slow = "test = write_bw\niters = 5\nlimit_bw = 1000000Gb/s\n"
    plan = f"[a]\n{slow}[b]\ntest = send_bw\ndata_validation\n[c]\n{slow}"
    document = results(qualify(plan, sim="--corrupt 90:7").wait(4))
    assert [case["status"] for case in document["cases"]] == [3, 4, 3]


@pytest.mark.parametrize("side", ["client", "server"])
@pytest.mark.parametrize("keys, device", [
    ("test = send_bw\nconnection = DC", "--model generic"),
    ("test = write_bw\ntx-depth = 500\nbidirectional", "--max-qp-wr 300"),
    ("test = send_lat\nconnection = UD\nsize = 2k", "--mtu 1024"),
])
def test_what_a_device_cannot_do_is_skipped(bench, qualify, side, keys, device):
    sims = {"client": "--model connectx", "server": "--model connectx", side: device}
    server = bench.server("rdmaperf serve", sim=sims["server"])
    process = qualify(f"[a]\n{keys}\n" + QUICK.format("b"), f"127.0.0.1 -p {server.port}",
                      sim=sims["client"])
    assert outcomes(results(process.wait())) == ["skipped", "passed"]


@pytest.mark.parametrize("fault", ["--fail-call ibv_create_qp:1", "--memlock 0"])
def test_a_broken_server_is_not_skipped(bench, qualify, fault):
    server = bench.server("rdmaperf serve", sim=fault)
    process = qualify(QUICK.format("a"), f"127.0.0.1 -p {server.port} ")
    assert outcomes(results(process.wait(1))) == ["failed"]


def test_a_run_in_which_nothing_ran_fails(qualify):
    document = results(qualify("[a]\ntest = atomic_bw, atomic_lat\n", sim="--link iwarp").wait(1))
    assert outcomes(document) == ["skipped"] * 2
    assert "nothing ran" in document["verdict"]["reason"]


def test_a_silent_server_is_waited_for_once(bench, qualify):
    server = bench.server("rdmaperf serve")
    plan = (QUICK.format("away") + f"port = {bench.free_port()}\nqp = 1, 2, 3\n"
            + QUICK.format("there") + f"port = {server.port}\n")
    process = qualify(plan, "127.0.0.1 --connect-timeout 200ms").wait(1)
    assert outcomes(results(process)) == ["failed", "not run", "not run", "passed"]
    assert "rdmaperf serve" in process.stderr


def test_a_crash_ends_one_case(qualify):
    process = qualify(AROUND_ENDLESS.format(""))
    os.kill(endless_case(process)[0], signal.SIGKILL)
    document = results(process.wait(17))
    assert outcomes(document) == ["passed", "failed", "passed"]
    assert "signal 9" in document["cases"][1]["reason"]


@pytest.mark.unsanitized
def test_a_hang_ends_one_case(qualify):
    process = qualify(AROUND_ENDLESS.format("case-timeout = 2s"))
    ends = endless_case(process)
    for pid in ends:
        os.kill(pid, signal.SIGSTOP)
    assert outcomes(results(process.wait(17))) == ["passed", "failed", "passed"]
    assert "case-timeout" in process.stderr
    wait_until(lambda: all(map(has_ended, ends)), "the end of the stopped processes")


@pytest.mark.parametrize("number, status, outcome, expected", [
    (signal.SIGINT, 130, "signal", ["passed", "not run", "not run"]),
    (signal.SIGKILL, -signal.SIGKILL, "unfinished", ["passed"]),
])
def test_finished_cases_survive(qualify, number, status, outcome, expected):
    process = qualify(AROUND_ENDLESS.format(""))
    ends = endless_case(process)
    process.signal(number)
    document = results(process.wait(status))
    assert (document["verdict"]["outcome"], outcomes(document)) == (outcome, expected)
    wait_until(lambda: all(map(has_ended, ends)), "the end of the case's processes")


@pytest.mark.unsanitized
def test_each_case_is_written_once(qualify):
    sizes = ", ".join(map(str, range(1, 31)))
    process = qualify(QUICK.format("a") + f"size = {sizes}\n" + ENDLESS)
    process.wait_for("size=30")
    io = Path(f"/proc/{process.pid}/task/{process.pid}/io").read_text()
    written = int(io.split("wchar: ")[1].split()[0])
    assert written < 2 * sum((process.directory / f).stat().st_size for f in ("q.json", "q.xml"))


def test_a_full_disk_stops_the_run_and_keeps_the_files_whole(qualify):
    # The simulator's devices are files too, so the cases have to do without them.
    process = qualify(QUICK.format("a") + "repeat = 40\n", sim="--no-devices",
                      wrap="env --ignore-signal=XFSZ prlimit --fsize=9000").wait(1)
    document = json.loads((process.directory / "q.json").read_text())
    assert "cannot write to q.json" in document["verdict"]["reason"]
    assert set(outcomes(document)) == {"failed"} and len(document["cases"]) < 40
    assert ElementTree.parse(process.directory / "q.xml").find("testsuite/testcase/error").attrib


def test_a_bad_plan_or_path_stops_everything(bench, qualify, tmp_path):
    kept = tmp_path / "baseline.json"
    kept.write_text("old")
    for plan, more, status in ((QUICK.format("b") + "qp = 0\n", "", 2),
                               ("", f"--junit {tmp_path}/no/q.xml", 1)):
        process = qualify(QUICK.format("a") + plan, f"--loopback --json {kept} {more}").wait(status)
        assert not process.stdout and not process.all_stats and kept.read_text() == "old"


@pytest.mark.parametrize("plan, cause", [(QUICK.format("a") + "qp = 0\n", "qp"),
                                         ("absent", "neither a file")], ids=["bad", "absent"])
def test_a_refused_plan_leaves_no_old_verdict_unmarked(qualify, tmp_path, plan, cause):
    for name in ("old.json", "old.xml"):
        (tmp_path / name).write_text("passed")
    process = qualify(plan, f"--loopback --json {tmp_path}/old.json --junit {tmp_path}/old.xml")
    assert "old.json is still that of an earlier run" in process.wait(2).stderr
    assert cause in ElementTree.parse(tmp_path / "old.xml").find(".//error").get("message")


def test_json_on_stdout_stands_alone(qualify):
    process = qualify(QUICK.format("a"), "--loopback --json -").wait()
    assert outcomes(json.loads(process.stdout)) == ["passed"]
    assert "PASSED" in process.stderr


def test_names_stay_text(qualify):
    name = "<a href=\"x\">&amp;'\u00e9\uffff" + os.fsdecode(b"\xff")
    process = qualify(f"[{name}]\ntest = read_bw\nib-dev = ]]><b>&\n").wait(1)
    case, = results(process)["cases"]
    test = ElementTree.parse(process.directory / "q.xml").find("testsuite/testcase")
    assert (case["name"], test.get("name")) == (name[:-1] + "?", name[:-2] + "??")
    assert "]]><b>&" in test.find("failure").get("message")


def test_a_terminal_sees_the_case_in_progress(qualify):
    ours, theirs = pty.openpty()
    try:
        process = qualify(ENDLESS, stderr=theirs,
                          preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0))
        assert select.select([ours], [], [], 30)[0]
        assert b"[1/1] 1 s endless" in os.read(ours, 1000)
        process.close()
    finally:
        os.close(ours)
        os.close(theirs)
