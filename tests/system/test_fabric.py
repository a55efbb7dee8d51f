"""rdmaperf-fabric under Open MPI."""

import json
import os
import shlex
import signal
from pathlib import Path

import pytest
from pytest import approx

from harness import wait_until
from harness.results import valid
from mpi_job import MPI_ENV, MPIRUN
from noise import undisturbed

FLOWS = {
    "pairs": lambda ranks: ranks // 2,
    "ring": lambda ranks: ranks,
    "incast": lambda ranks: ranks - 1,
    "outcast": lambda ranks: ranks - 1,
    "bisection": lambda ranks: ranks // 2,
    "all-to-all": lambda ranks: ranks * (ranks - 1),
    "all-pairs": lambda ranks: ranks * (ranks - 1),
}
# Ranks share two cores here, so no pair's speed says anything about its link.
NEVER_SLOW = "--slow 1e9"
# Slow enough that waiting for a core hardly shows.
PACED = "-s 64 -t 1 -n 5 -e"


def start(bench, options, ranks, wrap=""):
    """ranks is a number, or each rank's simulator options."""
    argv = shlex.split(MPIRUN)
    for sim in [""] * ranks if isinstance(ranks, int) else ranks:
        simulator = [bench.program("rdmaperf-sim"), "--fabric", f"mpi{id(bench)}-{os.getpid()}",
                     *shlex.split(sim)] if bench.name == "sim" else []
        argv += ["-np", "1", *simulator, bench.program("rdmaperf-fabric"), "--out_json",
                 *shlex.split(options), ":"]
    return bench.start(argv[:-1], sim=None, env=MPI_ENV, wrap=wrap,
                       timeout=60 if bench.name == "sim" else 240)


def run(bench, options, ranks, status=0):
    job = start(bench, options, ranks).wait(status)
    # The validator takes seconds to load in the VM, and bad usage may leave no JSON.
    if bench.name == "sim" and status != 2:
        valid(job.json)
    return job


def suspects(job):
    return [(suspect["kind"], suspect["rank"]) for suspect in job.json["runs"][0]["suspects"]]


@pytest.mark.parametrize("ranks", [2, 5, pytest.param(16, marks=pytest.mark.unsanitized)])
@pytest.mark.parametrize("pattern", FLOWS)
def test_every_pattern(bench, pattern, ranks):
    job = run(bench, f"--pattern {pattern} -s 1000 -n 20 --data_validation {NEVER_SLOW}", ranks)
    entry, flows = job.json["runs"][0], FLOWS[pattern](ranks)
    assert job.row.iterations == 20 * flows and job.row.average > 0
    assert entry["flows"] == sum(value is not None for value in entry["matrix"]["values"]) == flows
    assert 1 / flows <= entry["fairness"] <= 1.0001


@pytest.mark.parametrize("options, messages", [
    ("--test read_bw --pattern ring -b -q 2 -s 64", 6 * 2 * 20),
    ("--test send_bw --pattern incast --use-srq -e -s 8,4k", 2 * 20),
    ("--test atomic_bw --pattern all-to-all --repeat 2", 6 * 20),
    ("--test write_lat --pattern ring -s 2,64", 3 * 20),
    ("--test read_lat --pattern incast", 2 * 20),
    ("--test send_lat --pattern all-pairs", 3 * 20),
    ("--test send_bw --pattern all-to-all -s 64,128 -D 0.1", None),
    ("--test send_lat --pattern all-to-all -s 64,128 -D 0.1", None),
])
def test_verbs_and_options(bench, options, messages):
    job = run(bench, f"{options} {'-n 20' if messages else ''} --data_validation {NEVER_SLOW}", 3)
    assert job.rows and all(row.iterations == (messages or max(row.iterations, 1))
                            for row in job.rows)


def test_ranks_spread_over_the_devices_and_rails_keep_to_theirs(bench):
    job = run(bench, "--pattern pairs --rail -n 5", 4)
    assert [rank["device"] for rank in job.json["ranks"]] == ["sim0", "sim1", "sim0", "sim1"]
    assert {(flow["from"], flow["to"]) for flow in job.json["runs"][0]["slowest_flows"]} == {
        (0, 2), (1, 3)}


def test_bound_ranks_leave_no_device_out(bench, tmp_path):
    """On a host with one NUMA node or several, both ranks are on one, and one device is not."""
    cpu = min(os.sched_getaffinity(0))
    node = next(Path(f"/sys/devices/system/cpu/cpu{cpu}").glob("node*"), Path("node0")).name[4:]
    for device, device_node in (("sim0", node), ("sim1", 63)):
        (tmp_path / device / "device").mkdir(parents=True)
        (tmp_path / device / "device/numa_node").write_text(f"{device_node}\n")
    job = start(bench, "--pattern pairs -n 5", [f"--sysfs {tmp_path}"] * 2,
                wrap=f"taskset -c {cpu}").wait()
    assert [rank["device"] for rank in job.json["ranks"]] == ["sim0", "sim1"]
    assert "untested" not in job.json


def test_a_device_without_a_rank_is_named(bench):
    job = run(bench, "--pattern pairs -n 5 -d sim0,sim1,third", 2)
    assert "no rank tests third on" in job.stderr and job.json["untested"] in job.stderr


@pytest.mark.unsanitized
def test_two_ranks_agree_with_the_classic_program(bench):
    def check():
        device = "--rate 800Mbps --latency 100us"
        classic = bench.run("ib_write_bw --loopback -D 0.3", sim=device).row
        assert run(bench, "--pattern pairs -D 0.3", [device] * 2).row.average == approx(
            classic.average, rel=0.05)
    undisturbed(check)


@pytest.mark.unsanitized
def test_a_slow_device_is_named_and_no_other(bench):
    def check():
        job = run(bench, PACED, ["--latency 5ms --device sim1 --latency 25ms"] * 5, status=3)
        assert suspects(job) == [("device", 1)] and "sim1 on" in job.stderr
    undisturbed(check)


@pytest.mark.unsanitized
def test_a_slow_rank_is_named_by_latency(bench):
    def check():
        sims = ["--latency 2ms"] * 3 + ["--latency 40ms"] + ["--latency 2ms"]
        assert suspects(run(bench, "--test send_lat -n 3 -e", sims, status=3)) == [("rank", 3)]
    undisturbed(check)


@pytest.mark.parametrize("fault", ["--drop all", "--port-down all"])
def test_all_pairs_goes_on_past_a_dead_rank_and_names_it(bench, fault):
    job = run(bench, f"-n 5 -u 8 -d sim0,sim1 {NEVER_SLOW}", ["", "", fault, "", ""], status=17)
    entry = job.json["runs"][0]
    assert suspects(job) == [("rank", 2)] and not job.rows
    assert (entry["flows"], entry["failed_flows"]) == (12, 8)


def test_a_port_that_is_down_on_one_rank_is_not_passed_over(bench):
    job = run(bench, f"-n 5 {NEVER_SLOW}", ["", "", "--device sim0 --port-down all", ""], status=17)
    assert suspects(job) == [("rank", 2)] and job.json["ranks"][2]["device"] == "sim0"


def test_a_cause_common_to_all_ranks_is_no_suspect(bench):
    job = run(bench, "-d absent", 3, status=1)
    assert "absent" in job.json["verdict"]["reason"] and not suspects(job)


@pytest.mark.parametrize("transport, model", [
    ("XRC", "generic"), ("DC", "connectx"), ("SRD", "efa")])
def test_other_transports(bench, transport, model):
    job = run(bench, f"-c {transport} --test send_bw --pattern all-to-all -s 64 -n 20",
              [f"--model {model}"] * 3)
    assert job.row.iterations == 6 * 20


def test_a_counted_incast_is_no_faster_at_its_target_than_in_total(bench):
    job = run(bench, f"--pattern incast {PACED}", ["", "", "--latency 20ms"])
    inbound = job.json["runs"][0]["per_rank"]["inbound_bytes_per_s"][0]
    assert inbound <= 2 * 64 / 0.02


def test_a_shared_link_counts_once_towards_a_limit(bench):
    job = run(bench, "--pattern ring -n 5 -d sim0", 3)
    assert job.json["hosts"]["local"]["link_bits_per_s"] == 100e9


def test_latency_flows_may_not_share_a_cpu(bench):
    cpu = min(os.sched_getaffinity(0))
    job = start(bench, "--test send_lat --pattern ring", 3, wrap=f"taskset -c {cpu}").wait(2)
    assert "need a CPU each" in job.stderr and not job.rows


def test_wrong_data_gives_its_status(bench):
    job = run(bench, "--pattern ring -s 100 --data_validation", ["", "--corrupt 5:7", ""], status=4)
    assert "offset 7" in job.json["verdict"]["reason"] and not job.rows


def test_limits_judge_the_total(bench):
    assert "--limit_bw" in run(bench, "--pattern ring -n 5 --limit_bw 1e9", 3, status=3).stderr


@pytest.mark.parametrize("options, ranks, cause", [
    ("--pattern star", 2, "--pattern"), ("-c UC", 2, "reliable"), ("-R", 2, "--rdma_cm"),
    ("", 1, "mpirun"), ("--rail", 2, "--rail"), ("--trace t", 2, "--trace"),
])
def test_bad_usage_is_named_once(bench, options, ranks, cause):
    errors = [line for line in run(bench, options, ranks, status=2).stderr.splitlines()
              if "error:" in line]
    assert len(errors) == 1 and cause in errors[0]


def test_bad_usage_on_another_rank_is_named(bench):
    fabric = bench.program("rdmaperf-fabric")
    job = bench.start(f"{MPIRUN} -np 1 {fabric} : -np 1 {fabric} -c UC", sim=None, env=MPI_ENV)
    assert "rank 1: error: --connection" in job.wait(2).stderr


def busy_ranks(job):
    def threads_of(pid):
        return len(os.listdir(f"/proc/{pid}/task"))
    children = Path(f"/proc/{job.pid}/task/{job.pid}/children")
    pids = wait_until(lambda: len(found := children.read_text().split()) == 3 and found, "ranks")
    wait_until(lambda: all("librdmaperf-sim" in Path(f"/proc/{pid}/maps").read_text()
                           and threads_of(pid) > 3 for pid in pids), "traffic")
    return [int(pid) for pid in pids]


@pytest.mark.unsanitized
def test_a_killed_rank_ends_the_job(bench):
    job = start(bench, "--pattern ring -D 100 -e", ["--latency 1ms"] * 3)
    os.kill(busy_ranks(job)[1], signal.SIGKILL)
    assert job.wait(None, timeout=15).status != 0 and not job.rows


@pytest.mark.unsanitized
def test_a_stopped_rank_ends_the_job(bench):
    job = start(bench, "--pattern incast -D 100 -e --timeout 2", ["--latency 1ms"] * 3)
    os.kill(busy_ranks(job)[2], signal.SIGSTOP)
    assert "has been silent" in job.wait(17, timeout=15).stderr


@pytest.mark.unsanitized
def test_results_compare_and_draw(bench, tmp_path):
    results = tmp_path / "fabric.json"
    results.write_text(json.dumps(run(bench, f"-n 5 --repeat 2 {NEVER_SLOW}", 3).json))
    assert "all-pairs" in bench.run(f"rdmaperf compare {results} {results}").stdout
    bench.run(f"rdmaperf report {results} -o {tmp_path}/fabric.html")
    assert "<svg" in (tmp_path / "fabric.html").read_text()


ROUTED = "-d rxe1,rxe2,rxe3 -s 1k -n 10"


@pytest.mark.parametrize("pattern", FLOWS)
def test_every_pattern_behind_the_router(bench, router, pattern):
    job = run(bench, f"{ROUTED} --pattern {pattern} --data_validation {NEVER_SLOW}", 3)
    assert job.row.iterations == 10 * FLOWS[pattern](3)


def test_a_cut_cable_behind_the_router(bench, router):
    router.netem(2, "loss 100%")
    job = run(bench, f"{ROUTED} --timeout 4 {NEVER_SLOW}", 3, status=17)
    assert suspects(job) == [("device", 1)] and "rxe2 on" in job.stderr
