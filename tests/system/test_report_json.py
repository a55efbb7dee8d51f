"""What --out_json and --json-lines hold, and where they can be written."""

import json
import os
import re
import signal
import stat

import pytest

from harness import PROGRAMS
from harness.results import valid

QUICK = "ib_write_bw -s 8 -n 100 --loopback"


@pytest.mark.parametrize("program", PROGRAMS)
def test_results_match_the_row(bench, program):
    server, client = bench.pair(f"{program} -n 100 --out_json")
    valid(server.json)
    document, row = valid(client.json), client.row
    [run] = document["runs"]
    assert document["verdict"] == {"passed": True, "status": 0, "outcome": "passed", "reason": ""}
    assert (run["test"], run["size_bytes"], run["direction"]) == (
        program, row.size, "client_to_server")
    assert document["options"]["iters"] == "100" and "iters" in document["options_given"]
    assert document["hosts"]["remote"]["device"] == bench.device

    # As scripts read it: the value between the colon and the comma of the one line with the key.
    text = (client.directory / "perftest_out.json").read_text()
    [line] = [line for line in text.splitlines() if re.search("BW_average|t_avg", line)]
    value = float(line.split(":")[1].split(",")[0])
    if program.endswith("_bw"):
        assert value == row.average == pytest.approx(
            run["bandwidth"]["bytes_per_s"] / 2**20, abs=0.006)
    else:
        assert value == row.t_avg == pytest.approx(run["latency"]["mean_ns"] / 1000, abs=0.006)
        assert sum(run["latency"]["histogram"]["samples"]) == run["latency"]["samples"]
    assert not re.search("error|fail", text, re.IGNORECASE)


@pytest.mark.both
def test_every_size_and_direction_is_kept(bench):
    server, client = bench.pair("ib_send_bw -s 64,1k -n 50 -q 2 -b --repeat 2 --out_json")
    for side in server, client:
        runs = valid(side.json)["runs"]
        assert sorted((run["size_bytes"], run["repeat"], run["direction"]) for run in runs) == [
            (size, repeat, direction) for size in (64, 1024) for repeat in (0, 1)
            for direction in ("both", "client_to_server", "server_to_client")]
        assert side.json["results"]["MsgSize"] == 1024
    ours, theirs = ({run["direction"]: run["bandwidth"]["bytes_per_s"]
                     for run in side.json["runs"][:3]} for side in (client, server))
    assert ours == pytest.approx(theirs)
    assert 0 < ours["both"] <= 1.000001 * (ours["client_to_server"] + ours["server_to_client"])


@pytest.mark.parametrize("command, key", [
    ("ib_write_bw -a -n 5 --output=bandwidth", "bandwidth"),
    ("ib_write_bw -O -D 0.1 --report-per-port --cpu_util", "per_port"),
    ("ib_read_bw -q 4 --threads 2 -n 100 --reversed", "sender"),
    ("ib_write_bw -c UC -n 100", "delivery"),
    ("ib_send_lat -c UD -D 0.2 --interval 0.05", "series"),
    ("ib_read_lat -D 0.2 --load", "background"),
])
def test_variants_match_the_schema(bench, command, key):
    server, client = bench.pair(f"{command} --out_json")
    valid(server.json)
    assert all(key in run for run in valid(client.json)["runs"])
    assert client.json["runs"]


@pytest.mark.parametrize("stock", ["server", "client"])
def test_against_stock(bench, stock):
    ours = "client" if stock == "server" else "server"
    pair = bench.pair("ib_write_bw -F -n 100", stock=stock, **{ours: "--out_json"})
    document = valid(getattr(pair, ours).json)
    assert not document["setting"]["native_peer"]
    assert document["runs"][0]["bandwidth"]["messages"] == 100


def test_failure_before_the_banner(bench):
    refused = bench.run("ib_write_bw -d absent --out_json", status=1)
    document = valid(refused.json)
    assert document["verdict"]["outcome"] == "setup" and "absent" in document["verdict"]["reason"]
    assert "results" not in document and document["runs"] == []


def test_unfinished_run_has_figures_but_no_row(bench):
    server, client = bench.start_pair("ib_write_bw -D 60 -f 0 --interval 0.05", sim="--rate 1Gbps",
                                      client="--out_json")
    client.wait_for("(?s)(interval.*){3}")
    server.signal(signal.SIGKILL)
    document = valid(client.wait(17).json)
    [run] = document["runs"]
    assert "results" not in document and not client.rows
    assert not run["finished"] and run["bandwidth"]["messages"] > 0
    assert "did not finish; so far" in client.stderr


def test_dash_takes_the_place_of_the_table(bench):
    client = bench.run(f"{QUICK} --explain --out_json_file=-")
    assert valid(json.loads(client.stdout))["results"]["n_iterations"] == 100
    assert " link: " in client.stderr


def test_lines_stream_while_an_endless_run_goes_on(bench):
    _, client = pair = bench.start_pair("ib_write_bw --run_infinitely -D 0.05",
                                        sim="--rate 1Gbps", client="--json-lines=- --out_json")
    client.wait_until(lambda: client.stdout.count("\n") >= 3, "three lines")
    client.signal(signal.SIGINT)
    pair.wait()
    *intervals, run, verdict = (valid(json.loads(line), "line")
                                for line in client.stdout.splitlines())
    assert verdict["verdict"]["passed"]
    assert [run["run"]] == valid(client.json)["runs"]
    assert run["run"]["series"]["points"]["bytes_per_s"] == pytest.approx(
        [line["interval"]["bandwidth"]["bytes_per_s"] for line in intervals])


@pytest.mark.parametrize("option", ["--out_json_file", "--json-lines"])
@pytest.mark.parametrize("path, cause", [
    ("missing/out.json", "No such file"), (".", "Is a directory"), ("stdout/x", "Not a directory"),
])
def test_unwritable_path_is_refused_before_waiting(bench, option, path, cause):
    refused = bench.run(f"ib_write_bw -p 0 {option}={path}", status=1)
    assert f"cannot write to {path}: {cause}" in refused.stderr
    assert refused.stderr.count("\n") == 1 and not refused.stdout


@pytest.mark.parametrize("option", ["--out_json_file", "--json-lines"])
def test_full_device_fails_the_run(bench, option):
    assert "No space left" in bench.run(f"{QUICK} {option}=/dev/full", status=1).stderr
    assert stat.S_ISCHR(os.stat("/dev/full").st_mode)


def test_file_is_replaced_through_a_link(bench, tmp_path):
    place = tmp_path / "place"
    place.mkdir()
    target, link = place / "target.json", place / "link.json"
    link.symlink_to("target.json")
    bench.run(f"{QUICK} --out_json_file={link}")
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    target.chmod(0o644)
    with target.open() as old:
        bench.run(f"{QUICK} -n 200 --out_json_file={link}")
        assert json.load(old)["results"]["n_iterations"] == 100
    assert json.loads(target.read_text())["results"]["n_iterations"] == 200
    assert link.is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o644
    assert sorted(place.iterdir()) == [link, target]


def test_killed_run_leaves_no_file(bench):
    server = bench.server("ib_write_bw --out_json")
    server.signal(signal.SIGKILL)
    server.wait(-signal.SIGKILL)
    assert not [*server.directory.glob("perftest*"), *server.directory.glob(".rdmaperf*")]


def test_fifo(bench, tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    reader = bench.start(["cat", fifo], sim=None)
    bench.run(f"{QUICK} --out_json_file={fifo}")
    assert json.loads(reader.wait().stdout)["verdict"]["passed"]
    unread = bench.run(f"ib_write_bw --timeout 0.2 --json-lines={fifo}", status=1)
    assert "nothing reads that FIFO" in unread.stderr


def test_dev_stdout_follows_the_table(bench):
    client = bench.run(f"{QUICK} --out_json_file=/dev/stdout")
    assert client.row.iterations == 100
    assert json.loads(client.stdout[client.stdout.index("{"):])["verdict"]["passed"]
