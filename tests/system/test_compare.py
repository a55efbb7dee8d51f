"""rdmaperf compare: matching, verdicts, and the files that it reads."""

import json
import random
import shutil

import pytest
from pytest import approx

from made_up import (FIXTURES, case, document, fabric, failure, fixture, qualification, repeats,
                     run, save, stock_text)

GB = 1e9
PRINTED = stock_text({64: 100.0, 4096: 5000.0})


@pytest.fixture
def compare(bench, tmp_path):
    """Each side is a document, the text of a file, or a list of those."""
    def compare_sides(baseline, new, *options, status=0):
        paths = [[save(tmp_path / f"{name}{i}.json", content)
                  for i, content in enumerate(side if isinstance(side, list) else [side])]
                 for name, side in (("old", baseline), ("new", new))]
        output = tmp_path / "comparison"
        output.write_text("an earlier verdict")
        process = bench.run(["rdmaperf", "compare", *paths[0], "--vs", *paths[1], *options,
                             f"--json={output}"], sim=None, status=status)
        process.found = json.loads(output.read_text())
        return process
    return compare_sides


def outcomes(process):
    return [change["outcome"] for change in process.found["changes"]]


def stock(title="RDMA_Write_BW_Test", transport="RC", **row):
    info = {"test": title, "Device": "nic0", "Number_of_qps": 1, "Connection_type": transport,
            "TX_depth": 128, "Mtu": 4096}
    return json.dumps({"test_info": info, "results": row}, indent=0)


@pytest.mark.parametrize("test, factor, options, outcome, status", [
    ("ib_write_bw", 0.85, [], "regressed", 3),
    ("ib_write_bw", 1.15, [], "improved", 0),
    ("ib_write_bw", 0.97, [], "unchanged", 0),
    ("ib_write_bw", 0.97, ["--threshold", " 1.5 %"], "regressed", 3),
    ("ib_write_bw", 0.85, ["--threshold=20"], "unchanged", 0),
    ("ib_send_lat", 1.15, [], "regressed", 3),
    ("ib_send_lat", 0.85, [], "improved", 0),
])
def test_direction_and_threshold(compare, test, factor, options, outcome, status):
    result = compare(document(repeats(GB, test=test)), document(repeats(GB * factor, test=test)),
                     *options, status=status)
    [change] = result.found["changes"]
    assert (change["outcome"], result.found["verdict"]["status"]) == (outcome, status)
    assert change["change_share"] == approx(factor - 1, abs=0.015)
    assert f"{change['change_share']:+.1%}" in result.stdout


def test_interval_of_one_case_is_students(compare):
    """Logarithms of -0.1, 0 and 0.1 on each side give t(4) = 2.776 times 0.1 * sqrt(2 / 3)."""
    def side(figure):
        return document([run(figure * 1.105171 ** step) for step in (-1, 0, 1)])
    result = compare(side(GB), side(0.9 * GB))
    [change] = result.found["changes"]
    assert (change["low_share"], change["high_share"]) == approx((-0.28255, 0.12901), abs=1e-4)
    assert change["outcome"] == "within noise"
    assert "could hide a regression" in result.stdout


def test_one_regression_among_many_noisy_cases(compare):
    rng = random.Random(6)

    def side(factor):
        return document([entry for size in range(1, 201) for entry in
                         repeats(GB * (factor if size == 77 else 1), 5, 0.03, rng, size=size)])
    baseline = side(1)
    compare(baseline, side(1))
    changes = compare(baseline, side(0.85), status=3).found["changes"]
    assert [change["size_bytes"] for change in changes if change["outcome"] == "regressed"] == [77]


@pytest.mark.parametrize("factor, status", [(0.5, 1), (0.99, 0), (2, 0)])
def test_single_runs_are_not_judged(compare, factor, status):
    result = compare(document([run(GB)]), document([run(GB * factor)]), status=status)
    assert "ran once on each side" in result.stdout
    assert result.found["changes"][0]["low_share"] is None


def test_one_run_is_judged_by_the_other_sides_noise(compare):
    assert outcomes(compare(document(repeats(GB)), document([run(GB / 2)]), status=3))


def test_files_are_repeats_but_copies_and_servers_are_not(compare):
    files = [document([entry]) for entry in repeats(GB, 3)]
    server = document([run(GB)], role="server")
    result = compare([server, *files], [*files, files[0], server])
    [change] = result.found["changes"]
    assert (change["baseline_repeats"], change["new_repeats"]) == (3, 3)
    assert "new3.json is a copy" in result.stderr


def test_a_server_with_its_own_device_is_no_case_of_its_own(compare):
    client, server = document([run(GB)]), document([run(GB)], {"ib-dev": "b"}, role="server")
    assert outcomes(compare([client, server], client)) == ["unchanged"]
    assert outcomes(compare(server, server)) == ["unchanged"]


def test_the_tail_can_be_judged(compare):
    baseline, new = (document(repeats(1000, test="ib_send_lat")) for _ in range(2))
    for entry in new["runs"]:
        entry["latency"]["p99_ns"] *= 2
    compare(baseline, new)
    assert compare(baseline, new, "--latency=P99", status=3).found["changes"][0]["figure"] == "p99"


@pytest.mark.parametrize("other", [
    {"size": 64}, {"test": "ib_read_bw"}, {"transport": "UC"}, {"qps": 2}, {"direction": "both"},
    {"pattern": "ring", "rank_count": 4},
])
def test_nothing_matched(compare, other):
    result = compare(document(repeats(GB)), document(repeats(GB, **other)), "--allow-missing",
                     status=1)
    assert "no case is in both" in result.stderr
    assert len(result.found["missing"]) == len(result.found["added"]) == 1


def test_fabrics_match_by_rank_count(compare):
    assert outcomes(compare(fabric(4), fabric(4))) == ["unchanged"]
    assert not outcomes(compare(fabric(4), fabric(5), status=1))
    assert "node02 is slow" in compare(fabric(4), fabric(4, slow_rank=2), status=1).stdout


def test_missing_cases(compare):
    whole, part = document(repeats(GB) + repeats(GB, size=64)), document(repeats(GB))
    assert "ib_write_bw RC: 64 B" in compare(whole, part, status=1).stdout
    compare(whole, part, "--allow-missing")
    compare(part, whole)


@pytest.mark.parametrize("trouble, words", [
    (document([], verdict=failure("the link went down")), "the link went down"),
    (document(repeats(GB), verdict=failure("wrong data")), "wrong data"),
    (document([run(GB, finished=False)]), "stopped at 64 KiB"),
    (document([run(0)]), "has no figure"),
    (qualification([case("a", outcome="failed", reason="no route")]), "no route"),
    (qualification([case("a", outcome="not run")]), "unfinished: a"),
    (qualification([], verdict=failure("interrupted")), "interrupted"),
    (PRINTED[:PRINTED.index(" 4096 ")], "lacks the line of dashes"),
    (PRINTED[:PRINTED.index(" 64 ")], "has no results"),
    (PRINTED + "ib_write_bw: error: wrong data\n", "wrong data"),
    (qualification([case("a", [run(GB, 8)], verdict=failure("inner"))]), "inner"),
    (PRINTED[:PRINTED.index(" 4096 ")] + PRINTED, "lacks the line of dashes"),
    *((PRINTED[:PRINTED.index(" 4096 ")] + start + PRINTED, "lacks the line of dashes")
      for start in ("Disabling dynamic polling\n---\n", "---\nPost List requested\n")),
    (PRINTED + " Completion with error at client\n", "Completion with error"),
], ids=range(15))
def test_trouble_on_the_new_side_never_passes(compare, trouble, words):
    good = document(repeats(GB))
    assert words in compare(good, [good, trouble], status=1).stdout
    assert words in compare([good, trouble], good, "--allow-missing").stdout


def test_what_changed(compare):
    result = compare(document(repeats(GB), {"tx-depth": "128", "port": "1"}, {"firmware": "1.0"}),
                     document(repeats(GB), {"tx-depth": "16", "port": "2", "odp": ""},
                              {"firmware": "1.1"}))
    assert {(entry["name"], entry.get("baseline"), entry["new"])
            for entry in result.found["differences"]} == {
        ("client firmware", "1.0", "1.1"), ("server firmware", "1.0", "1.1"),
        ("--tx-depth", "128", "16"), ("--odp", None, "on")}
    assert "client firmware: 1.0 -> 1.1" in result.stdout


def test_different_settings_are_not_repeats(compare):
    def depth(value, figure):
        return document(repeats(figure), {"tx-depth": value})
    result = compare([depth("1", GB), depth("64", 9 * GB)],
                     [depth("64", 9 * GB), depth("1", GB / 2)], status=3)
    assert {change["name"]: change["outcome"] for change in result.found["changes"]} == {
        "ib_write_bw RC --tx-depth=64": "unchanged", "ib_write_bw RC --tx-depth=1": "regressed"}


def test_plans_match_by_name_and_single_programs_by_workload(compare):
    def plan(**figures):
        return qualification([case(f"{name} size=64", [entry]) for name, figure in figures.items()
                              for entry in repeats(figure, size=64)])
    assert outcomes(compare(plan(a=GB, b=2 * GB), plan(b=GB, a=GB), status=3)) == [
        "regressed", "unchanged"]
    assert outcomes(compare(plan(a=GB), document(repeats(GB, size=64)))) == ["unchanged"]


def test_a_skipped_case_is_not_matched_with_another(compare):
    def plan(ran, skipped):
        return qualification([case(ran, repeats(GB)), case(skipped, outcome="skipped")])
    found = compare(plan("gpu", "host"), plan("host", "gpu"), status=1).found
    assert [entry["name"] for entry in found["missing"]] == ["gpu"] and not found["changes"]
    assert outcomes(compare(plan("before", "dc"), plan("renamed", "dc"))) == ["unchanged"]


def test_one_plan_on_two_cards_is_not_repeats(compare):
    def plan(device, figure):
        return qualification([case("write", repeats(figure), options={"ib-dev": device})])
    result = compare([plan("a", GB), plan("b", 4 * GB)], [plan("b", 4 * GB), plan("a", GB / 2)],
                     status=3)
    assert {change["name"]: change["outcome"] for change in result.found["changes"]} == {
        "write --ib-dev=a": "regressed", "write --ib-dev=b": "unchanged"}
    assert outcomes(compare(plan("a", GB), plan("b", GB))) == ["unchanged"]


@pytest.mark.parametrize("size, average, rate, bytes_per_s", [
    (65536, 11657.01, 0.186512, 12.2233e9),  # MiB/sec
    (65536, 97.79, 0.186512, 12.2233e9),  # Gb/sec
    (2, 0.05, 3.280910, 6.56182e6),  # the rate has the digits
    (1 << 30, 11657.01, 0.000011, 12.2233e9),  # the average has them
])
def test_stock_units(compare, size, average, rate, bytes_per_s):
    result = compare(stock(MsgSize=size, BW_average=average, MsgRate=rate),
                     document([run(bytes_per_s, size)]))
    assert result.found["changes"][0]["baseline"] == approx(bytes_per_s, rel=1e-4)


def test_stock_that_is_not_json(compare):
    raw = stock("Send_BW_Test", "RawEth", MsgSize=64, sl=0, BW_average=61.04, MsgRate=1.0)
    ours = document([run(64e6, 64, "raw_ethernet_bw", transport="RawEth")])
    assert not compare(raw, raw.replace("128", "128.0")).found["differences"]
    for text in (raw.replace('"sl"', "sl"), raw.replace("1.0\n", "1.0,\n\n")):
        [change] = compare(f"{text}\n{text}", ours).found["changes"]
        assert (change["baseline"], change["baseline_repeats"]) == (approx(64e6), 2)


def test_stock_timed_latency_is_compared_by_its_mean(compare):
    result = compare(stock("Send_Latency_Test", MsgSize=2, t_avg=1.02, tps_average=490196),
                     document([run(1000, 2, "ib_send_lat")]))
    [change] = result.found["changes"]
    assert (change["figure"], change["change_share"]) == ("mean", approx(0))


@pytest.mark.parametrize("text", [
    PRINTED, PRINTED.replace("\n", "\r\n"), PRINTED.expandtabs(), PRINTED.replace(" ", "\u00a0"),
    PRINTED.replace("\n", "\n\n"), f"$ ib_write_bw -a peer\n{PRINTED}12 seconds\n",
    "a.c:3: error: not ours\n" + PRINTED, PRINTED.replace("\n 4096", "\n 2.8 to 2.9  #\n 4096"),
    PRINTED.replace("\n 4096", "\n\tport_xmit_data=12\n 4096"),
    "* Waiting for client to connect... *\n" + stock_text({4096: 1.0}) + PRINTED,
    PRINTED.replace("\n 4096", "\n Local results: \n 64 5 1 1 1\n Remote results:\n 64\n 4096"),
], ids=range(11))
def test_printed_tables(compare, text):
    changes = compare(text, PRINTED).found["changes"]
    assert [(change["size_bytes"], change["baseline"], change["baseline_repeats"])
            for change in changes] == [(64, approx(100 * 2**20), 1),
                                       (4096, approx(5000 * 2**20), 1)]


@pytest.mark.parametrize("program", ["ib_write_bw", "ib_send_lat"])
def test_two_ends_in_one_file_are_not_repeats(bench, compare, program):
    server, client = (side.stdout for side in bench.pair(f"{program} -n 10 -s 8,16"))
    first_row = server.index("\n 8 ") + 1
    mixed = server[:first_row] + client + server[first_row:]
    assert "lines are mixed" in compare(mixed, client, status=1).stderr
    assert outcomes(compare(server + client, client)) == ["unchanged"] * 2


def test_a_directory_of_printouts(bench, tmp_path):
    (tmp_path / "logs").mkdir()
    for index, name in enumerate(["a.txt", "b.LOG"]):
        save(tmp_path / "logs" / name, stock_text({64: 100.0 + index}) * 2)
    result = bench.run(f"rdmaperf compare {tmp_path}/logs {tmp_path}/logs --json=-", sim=None)
    assert json.loads(result.stdout)["changes"][0]["new_repeats"] == 4


def test_too_few_samples_do_not_pass_for_a_tail(compare):
    few = document(repeats(1000, test="ib_send_lat"))
    for entry in few["runs"]:
        entry["latency"]["samples"] = 100
    compare(few, few, "--latency=p99")
    assert "too few samples" in compare(few, few, "--latency=p99.9", status=1).stderr


def test_what_looks_like_a_column_in_a_name_is_kept(compare):
    names = ['a":[1, 2]', ':[3]', '"b": [4]']
    plan = qualification([case(name, repeats(GB)) for name in names])
    escaped = json.dumps(plan).replace('"runs"', '"run\\u0073"')
    assert [change["name"] for change in compare(plan, escaped).found["changes"]] == names


def test_a_mean_does_not_pass_for_a_tail(compare):
    result = compare(stock("Send_Latency_Test", MsgSize=2, t_avg=1.02),
                     document([run(1000, 2, "ib_send_lat")]), "--latency=p99", status=1)
    assert "1 case had no p99 to judge" in result.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", ["ib_write_bw -b -q 2 --report_gbits", "ib_read_lat -n 50",
                                     "ib_atomic_bw -A CMP_AND_SWAP"])
def test_real_stock_matches_ours(bench, compare, command):
    _, theirs = bench.pair(command, client="--out_json", stock="both")
    _, ours = bench.pair(command, client="--out_json")
    written = (theirs.directory / "perftest_out.json").read_text()
    [change] = compare(written, ours.json, status=(0, 1)).found["changes"]
    printed = compare(written, theirs.stdout).found
    assert printed["changes"][0]["change_share"] == 0 and not printed["differences"]
    [own] = compare(ours.stdout, ours.json, "--threshold=99", status=(0, 1)).found["changes"]
    assert own["baseline"] == approx(own["new"], rel=0.01, abs=10)
    if "lat" in command:
        assert change["baseline"] == approx(theirs.row.t_typical * 1000)
    else:
        unit = 1.25e8 if "gbits" in command else 2**20
        assert change["baseline"] == approx(theirs.row.average * unit, rel=0.01, abs=unit / 100)


def test_a_slowed_device_is_a_regression(bench, compare):
    def measure(delay):
        return bench.run("ib_read_lat --loopback -e -n 5 --repeat 5 --out_json",
                         sim=f"--latency {delay}").json
    assert outcomes(compare(measure("1ms"), measure("30ms"), status=3)) == ["regressed"]


@pytest.mark.parametrize("name, size, figure", [
    ("write_bw.json", 64, 1.62906e8),
    ("send_bw_two_way.json", 65536, 7.85338e9),
    ("send_lat.json", 2, 18254.6),
    ("fabric.json", 65536, 8.89308e9),
    ("qualification.json", 64, 8.3467e7),
])
def test_version_1_files_stay_readable(bench, name, size, figure):
    result = bench.run(["rdmaperf", "compare", str(FIXTURES / name), str(FIXTURES / name),
                        "--json=-"], sim=None)
    change = json.loads(result.stdout)["changes"][0]
    assert (change["size_bytes"], change["new"]) == (size, approx(figure, rel=1e-4))


def test_files_as_people_save_them(bench, compare, tmp_path):
    plan = qualification([case("a", repeats(GB))])
    saved = "\ufeff" + json.dumps(plan, indent=2, sort_keys=True).replace("\n", "\r\n") + "\r\n"
    assert compare(plan, saved).found["changes"][0]["change_share"] == 0
    joined = "".join(json.dumps(document([entry])) for entry in repeats(GB))
    assert compare(plan, joined).found["changes"][0]["new_repeats"] == 5
    directory = shutil.copytree(FIXTURES, tmp_path / "results")
    (directory / "notes.txt").write_text("not a result")
    bench.run(["rdmaperf", "compare", str(FIXTURES), str(directory)], sim=None)


@pytest.mark.parametrize("content, words", [
    (document([], schema=2, versions={"rdmaperf": "9.1"}), "has schema 2, from rdmaperf 9.1"),
    (qualification([{"renamed": 1}], schema=2), "has schema 2"),
    ("", "is empty"),
    (json.dumps(document([]), indent=0)[:700], "is cut short"),
    ('{\n"schema": 1,\n]', "line 3"),
    ("{\0}\0", "UTF-8"),
    ({"name": "a package"}, "is not a result"),
    ({"run": run(GB)}, "--json-lines"),
    (document([{"test": "ib_write_bw"}]), "size_bytes"),
    (stock(bw_avg=4657.13).replace("13\n", "13,\n\n"), "--output"),
    (stock(MsgSize=65536, BW_average=5000.0, MsgRate=0.01), "neither as MiB/sec nor as Gb/sec"),
    ("Segmentation fault\n", "neither JSON nor"),
    (PRINTED.replace("100.00", "100,00"), "line 13: this row needs a number"),
    (PRINTED[:PRINTED.index(" #bytes")].replace("qps", "") + " #bytes MsgRate", "banner above"),
    (PRINTED[PRINTED.index(" #bytes"):], "banner above"),
], ids=range(15))
def test_bad_files_are_refused_by_name(compare, content, words):
    result = compare(document(repeats(GB)), content, status=1)
    assert words in result.stderr and "new0.json" in result.stderr
    assert words in result.found["verdict"]["reason"] and not result.found["verdict"]["passed"]


def damaged(value, rng):
    if rng.random() < 0.004:
        return rng.choice([None, -1, 0, 1e300, 1e17, 1e-9, "", "x", [], {}, True, [None]])
    if isinstance(value, dict):
        return {key: damaged(item, rng) for key, item in value.items()}
    return [damaged(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", ["send_lat.json", "send_bw_two_way.json", "fabric.json"])
def test_damaged_files_never_crash(bench, tmp_path, name):
    rng = random.Random(name)
    for _ in range(12):
        paths = [save(tmp_path / side, json.dumps(damaged(damaged(fixture(name), rng), rng)))
                 for side in ("old", "new")]
        bench.run(["rdmaperf", "report", paths[1], "-o", "page", "--baseline", paths[0]],
                  sim=None, status=(0, 1))


def test_names_do_not_steer_the_terminal(compare):
    plan = qualification([case("a\x1b[2J\x9b\n%s%n", repeats(GB))])
    assert "a?[2J???%s%n\n" in compare(plan, plan).stdout


@pytest.mark.parametrize("arguments, words", [
    ("a", "name a baseline"), ("a b c", "--vs"), ("a b --threshold=x", "percentage"),
    ("a b --threshold=0.05", "write 5% or 0.05%"), ("a b --latency=p42", "median"),
    ("a b --fast", "--fast"), ("a b --json", "--json needs a value"),
])
def test_bad_usage(bench, arguments, words):
    assert words in bench.run(f"rdmaperf compare {arguments}", sim=None, status=2).stderr


def test_results_are_never_overwritten(bench, tmp_path):
    path = save(tmp_path / "kept.json", document(repeats(GB)))
    bench.run(["rdmaperf", "compare", path, path, "--json", path], sim=None, status=2)
    bench.run(["rdmaperf", "report", str(tmp_path), "-o", path], sim=None, status=2)
    bench.run(["rdmaperf", "compare", "absent", path, "--json", path], sim=None, status=2)
    assert "runs" in json.loads((tmp_path / "kept.json").read_text())
