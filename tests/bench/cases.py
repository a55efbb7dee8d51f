"""The cases of `make bench`: one line each."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from measures import (BANDWIDTH, INSTRUCTIONS, LATENCY, MEDIAN_TICKS, MEMORY, RATE, WALL_TIME,
                      Measure, memcpy_mib_per_s, rate_error)
from trace_measures import TRACE_COST, TRACE_LOSS, TRACE_READING

STOCK = "stock"
NULL = "--null"
COPYING = ""
CONNECTX = "--model connectx"
WR_TIMES = 1.5


@dataclass(frozen=True)
class Case:
    name: str
    command: str
    measure: Measure
    times: float | None = None  # the target: so many times better than the baseline
    at_most: float | None = None  # or this figure, in the measure's unit
    simulator: str = NULL
    # Stock on the same command, another command of ours, a function, or nothing.
    baseline: str | Callable[[], float] | None = STOCK


def on_both_apis(*cases: Case) -> list[Case]:
    """The default model gets ibv_post_send from both suites, and a ConnectX gets ibv_wr_*.

    That takes four indirect calls a message, which alone cost half of stock's whole loop. So there
    the most that is asked is WR_TIMES.
    """
    twins = [replace(case, name=f"{case.name}-wr", simulator=f"{case.simulator} {CONNECTX}",
                     times=case.times and min(case.times, WR_TIMES)) for case in cases]
    return [*cases, *twins]


SMALL = "-s 8 -n 20000000"
SMALL_PER_QP = "-s 8 -n 2500000"
# Where the copy or the device is the limit, the two suites differ only by noise.
LEVEL = 0.95
# A post, a stop, a completion and a wake for every message: the most that a trace can cost.
ONE_BY_ONE = "ib_write_bw -s 8 -t 1 -Q 1"
FIVE_MILLION_A_SECOND = ("-n 5000000 --rate_limit=5000000 --rate_units=p --rate_limit_type=SW "
                         "--burst_size 1")
RAW_CLIENT = "--client -B 02:00:00:00:00:01 -E 02:00:00:00:00:02"

CASES = [
    *on_both_apis(
        Case("instructions", "ib_write_bw -s 8", INSTRUCTIONS, at_most=30),
        Case("rate-write", f"ib_write_bw {SMALL}", RATE, times=2.5),
        Case("rate-unmoderated", f"ib_write_bw {SMALL} -Q 1", RATE, times=2.2),
        Case("rate-read", f"ib_read_bw {SMALL}", RATE, times=2),
        Case("rate-atomic", "ib_atomic_bw -n 20000000", RATE, times=2),
        Case("rate-send", f"ib_send_bw {SMALL}", RATE, times=2),
        Case("rate-qps", f"ib_write_bw {SMALL_PER_QP} -q 8", RATE, times=2),
        Case("rate-odd-depth", f"ib_write_bw {SMALL} -t 77 -Q 7", RATE, times=2),
        Case("rate-list", f"ib_write_bw {SMALL} -l 16", RATE, times=1),
        Case("latency-median", "ib_read_lat -n 1000000", MEDIAN_TICKS, times=1),
        # Stock leaves its two worst samples out of the mean, which a busy machine will show.
        Case("latency-mean", "ib_read_lat -n 1000000", LATENCY, times=1),
    ),
    Case("wall-default", "ib_write_bw", WALL_TIME, times=20),
    Case("wall-all-sizes", "ib_write_bw -a", WALL_TIME, times=20),
    Case("wall-latency", "ib_read_lat -a", WALL_TIME, times=20),
    Case("wall-16-qps", "ib_write_bw -q 16", WALL_TIME, times=50),
    # Stock needs minutes for this one.
    Case("wall-1024-qps", "ib_write_bw -q 1024 -s 8 -n 20000", WALL_TIME, at_most=1, baseline=None),
    Case("memory", "ib_read_lat -n 10000000", MEMORY, at_most=12),

    *on_both_apis(
        Case("copy-small", "ib_write_bw -s 8 -n 5000000", RATE, LEVEL, simulator=COPYING),
        Case("copy-large", "ib_write_bw -n 100000", BANDWIDTH, LEVEL, simulator=COPYING),
    ),
    Case("copy-send", "ib_send_bw -s 8 -n 2000000", RATE, LEVEL, simulator=COPYING),
    Case("copy-write-latency", "ib_write_lat -n 200000", LATENCY, LEVEL, simulator=COPYING),
    Case("copy-send-latency", "ib_send_lat -n 200000", LATENCY, LEVEL, simulator=COPYING),
    Case("copy-wall", "ib_write_bw", WALL_TIME, times=1, simulator=COPYING),

    Case("feature-both-ways", f"ib_write_bw {SMALL} -b", RATE, times=1),
    Case("feature-events", f"ib_read_bw {SMALL} -e", RATE, times=1),
    Case("feature-uc", f"ib_write_bw {SMALL} -c UC", RATE, times=1),
    Case("feature-ud", f"ib_send_bw {SMALL} -c UD", RATE, times=1),
    Case("feature-srq", f"ib_send_bw {SMALL_PER_QP} -q 4 --use-srq", RATE, times=1),
    Case("feature-xrc", f"ib_write_bw {SMALL} -c XRC", RATE, times=1),
    Case("feature-dc", f"ib_write_bw {SMALL} -c DC", RATE, times=1, simulator=f"{NULL} {CONNECTX}"),
    Case("feature-srd", f"ib_send_bw {SMALL} -c SRD", RATE, times=1,
         simulator=f"{NULL} --model efa"),
    Case("feature-dual-port", f"ib_write_bw {SMALL_PER_QP} -O", RATE, times=1),
    Case("feature-odp", f"ib_write_bw {SMALL} --odp", RATE, times=1),
    Case("feature-rate-limit", "ib_write_bw -s 8 -n 1000000 --rate_limit=1000000 --rate_units=p "
         "--rate_limit_type=SW", rate_error(asked_mpps=1), at_most=1),
    Case("feature-raw-ethernet", f"raw_ethernet_bw {RAW_CLIENT} -s 64 -n 20000000", RATE, times=1,
         simulator=f"{NULL} --link roce"),
    Case("feature-validation", "ib_write_bw -s 1M -t 4 -n 5000 --data_validation", BANDWIDTH,
         simulator=COPYING, baseline=memcpy_mib_per_s),
    Case("feature-threads", "ib_write_bw -s 8 -n 100000000 -q 2 --threads 2", RATE, times=1.8,
         baseline="ib_write_bw -s 8 -n 100000000 -q 2"),

    Case("trace-stream", f"ib_write_bw {SMALL}", TRACE_COST, at_most=25, baseline=None),
    # These two fit in the ring, as an event that is lost costs less.
    Case("trace-one-by-one", f"{ONE_BY_ONE} -n 200000", TRACE_COST, at_most=25, baseline=None),
    Case("trace-latency", "ib_read_lat -n 300000", TRACE_COST, at_most=25, baseline=None),
    Case("trace-loss", f"{ONE_BY_ONE} {FIVE_MILLION_A_SECOND}", TRACE_LOSS, at_most=0,
         baseline=None),
    Case("trace-reading", f"{ONE_BY_ONE} {FIVE_MILLION_A_SECOND}", TRACE_READING, at_most=50,
         baseline=None),
]
