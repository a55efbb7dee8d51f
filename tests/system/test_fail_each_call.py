"""Fails each verbs, socket, rdma_cm and allocation call in turn, on each side.

A feature joins the sweep with a line in FEATURES.
"""

import re

import pytest

from harness import PROGRAMS
from harness.faults import (NO_FAULT, Fault, call_paths, describe, failed_function,
                            library_calls, run_with_fault)

pytestmark = pytest.mark.sanitized

# Every verbs call is failed. So is every library call of these two; the other programs skip those
# that these make from the same stack, and a feature skips those of its plain program.
FULLY_SWEPT = {"bw": "ib_write_bw", "lat": "ib_send_lat"}

# The program and its options, and the simulator's options.
FEATURES = [
    ("ib_write_bw --out_json", ""),
    ("ib_write_bw -b -q 2 --mr_per_qp", "--model connectx"),
    ("ib_send_bw -c UD -e", "--link roce"),
    ("ib_send_bw -q 2 --use-srq", ""),
    ("ib_read_lat -U", ""),
    ("ib_send_bw -c XRC", ""),
    ("ib_write_bw -c DC", "--model connectx"),
    ("ib_send_bw -g", "--link roce"),
    ("ib_read_bw -O --no_lock", "--model connectx"),
    ("ib_write_bw --data_validation --threads 2 --rate_limit=1e5 --rate_units=p", ""),
]
RDMA_CM_FEATURES = ["ib_write_bw -R"]

# Calls whose failure a run may survive, as patterns for "FUNCTION at FILE:LINE < CALLER ...".
SURVIVABLE = [
    r"(connect|getsockopt) at tcp\.c",  # the client dials again
    r"rdma_resolve_(addr|route) at \S+ < dial\.c",  # likewise
    r"recv at tcp_listener\.c",  # the server drops that caller, which dials again
    r"rdma_(bind_addr|listen) at listener\.c",  # for IPv6, where the server keeps to IPv4
    r"ibv_query_qp ",  # the banner shows the values that were asked for
]
# These come after the result, and so need only be reported.
RELEASES = r"ibv_(destroy|dealloc|dereg|close|free|detach)_\w+|rdma_disconnect"

# The data path's calls are failed the first time with the rest, and then in mid-run.
LATER_CALLS = [f"{name}:3" for name in ("ibv_post_send", "ibv_wr_complete", "ibv_poll_cq")]

# Each problem may have cost a whole timeout.
MAX_PROBLEMS = 5


def shortened(bench, command):
    program, _, options = command.partition(" ")
    return f"{program} -d {bench.device} -n 20 {'' if 'atomic' in program else '-s 64'} {options}"


def list_faults(bench, command, sim, role):
    def good_run(command):
        run = run_with_fault(bench, shortened(bench, command), sim, role, NO_FAULT)
        assert [side.status for side in run.values()] == [0, 0]
        return run[role]

    program = command.split()[0]
    swept = program if command != program else FULLY_SWEPT[program.rpartition("_")[2]]
    known = {*call_paths(good_run(swept)).values()} if swept != command else ()
    process = good_run(command)
    paths = call_paths(process)
    assert not any("?" in path.split()[1] for path in paths.values()), "the build needs -g"
    calls = {call: count for call, count in library_calls(process).items()
             if paths[call] not in known}
    if bench.name != "sim":
        # A pair is slow in the VM, so a call is failed once at each place that makes it.
        places = {call.partition(",")[0]: call for call in reversed(calls)}
        return [Fault(library_call=call) for call in reversed(places.values())]
    # The simulator fails the verbs calls. A call in a loop is failed the first time and the last.
    faults = [Fault(library_call=call, nth=nth) for call, count in calls.items()
              if not call.startswith("ibv_") for nth in sorted({1, count})]
    numbers = [str(number + 1) for number in range(process.stats["calls"])]
    return faults + [Fault(verbs_call=call) for call in numbers + LATER_CALLS]


def check_outcome(run, role, fault):
    for side in run.values():
        assert side.status in (0, 1, 17, 143), f"{side} ended with status {side.status}"
        assert side.status == 0 or own_messages(side), f"{side} failed with no message"
        for stats in side.all_stats:
            assert stats["alive"] == {}, f"{side} left {stats['alive']} alive"
    victim = run[role]
    if victim.status:
        return
    call = describe(fault, victim)
    if re.match(RELEASES, call):
        assert own_messages(victim), f"{victim} passed with no message"
    else:
        assert re.match("|".join(SURVIVABLE), call), f"{victim} passed"
    assert run["client"].wait().row.iterations >= 20


def own_messages(process):
    return [line for line in process.stderr.splitlines() if not line.startswith("rdmaperf-sim:")]


def sweep(bench, command, sim, role):
    faults = list_faults(bench, command, sim, role)
    problems, reached = [], 0
    for fault in faults:
        first = len(bench.processes)
        try:
            run = run_with_fault(bench, shortened(bench, command), sim, role, fault)
            if failed_function(run[role]):
                reached += 1
                check_outcome(run, role, fault)
        except AssertionError as error:
            victim = bench.processes[first if role == "server" else -1]
            problems.append(f"{describe(fault, victim)}: {error}".partition("\nassert")[0])
            if len(problems) == MAX_PROBLEMS:
                break
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)
    assert reached > len(faults) / 2


@pytest.mark.parametrize("role", ["server", "client"])
@pytest.mark.parametrize("command, sim", [(program, "") for program in PROGRAMS] + FEATURES)
def test_each_call_fails_cleanly(bench, command, sim, role):
    sweep(bench, command, sim, role)


@pytest.mark.rxe
@pytest.mark.parametrize("role", ["server", "client"])
@pytest.mark.parametrize("command", RDMA_CM_FEATURES)
def test_each_rdma_cm_call_fails_cleanly(bench, command, role):
    sweep(bench, command, "", role)
