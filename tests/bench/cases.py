"""The cases of `make bench`: one line each."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from measures import (BANDWIDTH, EXCHANGES, INSTRUCTIONS, LATENCY, MEDIAN, MEMORY, MEMORY_PER_QP,
                      RATE, TIME_PER_QP, WALL_TIME, Measure, Subject, memcpy_mib_per_s, rate_error)
from rivals import qperf, ucx_perftest
from trace_measures import TRACE_COST, TRACE_DELAY, TRACE_LOSS, TRACE_READING

STOCK = "stock"
NULL = "--null"
COPYING = ""
SOFT_ROCE = None
CONNECTX = "--model connectx"
WR_TIMES = 1.5


@dataclass(frozen=True)
class Case:
    name: str
    command: str
    measure: Measure
    times: float | None = None  # the target: so many times better than the baseline
    at_most: float | None = None  # or this figure, in the measure's unit
    agrees: bool = False  # or the baseline's figure, within the noise
    simulator: str | None = NULL
    # Stock on the same command, another command of ours, a function, or nothing.
    baseline: str | Callable[[Subject], float] | None = STOCK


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
ETHERNET = "--link roce"
MIB = 1 << 20


def mode(program: str, options: str, simulator: str = NULL) -> Case:
    """A rate or a latency that must be no worse than stock's, named after its command."""
    name = "-".join(["mode", *program.split("_")[1:], *options.lower().replace("-", " ").split()])
    if "-c DC" in options:
        simulator += f" {CONNECTX}"
    if "-c SRD" in options:
        simulator += " --model efa"
        options += " -x 0"
    if program.endswith("_lat"):
        count = 20_000 if "-e" in options else 300_000
        return Case(name, f"{program} -n {count} {options}", LATENCY, LEVEL, simulator=simulator)
    count = 1_000_000 if simulator == COPYING else 10_000_000
    return Case(name, f"{program} -s 8 -n {count} {options}", RATE, LEVEL, simulator=simulator)


def agreement(name: str, command: str, measure: Measure, simulator: str | None) -> Case:
    return Case(f"agree-{name}", command, measure, agrees=True, simulator=simulator)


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
        # Stock leaves its two worst samples out of the mean, which a busy machine will show.
        Case("latency", "ib_read_lat -n 1000000", LATENCY, times=1),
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
    *(Case(f"copy-{name}", f"ib_write_bw -s {size} -n {count} -N", BANDWIDTH, LEVEL,
           simulator=COPYING)
      for name, size, count in [("2B", 2, 2_000_000), ("3000B", 3000, 1_000_000),
                                ("1MiB", MIB, 8000), ("64MiB", 64 * MIB, 40),
                                ("1GiB", 1024 * MIB, 5)]),
    Case("copy-wall", "ib_write_bw", WALL_TIME, times=1, simulator=COPYING),

    *(mode("ib_write_bw", each) for each in ["-c UC", "-c XRC", "-c DC", "-b", "-t 1", "-I 64"]),
    *(mode("ib_read_bw", each) for each in ["-c XRC", "-c DC", "-b", "-e"]),
    *(mode("ib_atomic_bw", each) for each in ["-c XRC", "-A CMP_AND_SWAP", "-b", "-e"]),
    *(mode("ib_send_bw", each) for each in ["-c UC", "-c UD", "-c SRD", "-b", "-e", "-r 16"]),
    mode("ib_send_bw", "-c XRC", COPYING),
    *(mode("ib_write_lat", each, COPYING) for each in ["-c RC", "-c UC"]),
    *(mode("ib_send_lat", each, COPYING) for each in ["-c RC", "-c UC", "-c UD", "-c XRC", "-e"]),
    mode("ib_read_lat", "-e", COPYING),
    mode("ib_atomic_lat", "-c RC"),
    Case("mode-read-lat-timed", "ib_read_lat -D 1 -f 0", EXCHANGES, LEVEL),
    Case("mode-write-lat-timed", "ib_write_lat -D 1 -f 0", EXCHANGES, LEVEL, simulator=COPYING),

    Case("raw-bw", "raw_ethernet_bw -s 64 -n 20000000", RATE, LEVEL,
         simulator=f"{NULL} {ETHERNET}"),
    Case("raw-lat", "raw_ethernet_lat -s 64 -n 100000", LATENCY, LEVEL, simulator=ETHERNET),
    # Stock 6.06 refuses its own defaults here.
    Case("raw-burst-lat", "raw_ethernet_burst_lat -s 64 -n 20000", WALL_TIME, simulator=ETHERNET,
         baseline=None),
    Case("raw-fs-rate", "raw_ethernet_fs_rate -n 200", WALL_TIME, LEVEL, simulator=ETHERNET),

    # -N spares stock its quadratic search for a peak.
    *(Case(f"qps-rate-{count}", f"ib_write_bw -s 8 -n {20_000_000 // count} -N -q {count}", RATE,
           LEVEL) for count in (128, 2048, 16384)),
    *(Case(f"qps-{name}-{count}", f"ib_write_bw -s 8 -n 5 -N -q {count}", measure, LEVEL)
      for name, measure in [("set-up", TIME_PER_QP), ("memory", MEMORY_PER_QP)]
      for count in (2048, 16384)),

    Case("feature-srq", f"ib_send_bw {SMALL_PER_QP} -q 4 --use-srq", RATE, times=1),
    Case("feature-dual-port", f"ib_write_bw {SMALL_PER_QP} -O", RATE, times=1),
    Case("feature-odp", f"ib_write_bw {SMALL} --odp", RATE, times=1),
    Case("feature-mr-per-qp", f"ib_write_bw {SMALL_PER_QP} -q 8 --mr_per_qp", RATE, times=1),
    Case("feature-rate-limit", "ib_write_bw -s 8 -n 1000000 --rate_limit=1000000 --rate_units=p "
         "--rate_limit_type=SW", rate_error(asked_mpps=1), at_most=1),
    Case("feature-validation", "ib_write_bw -s 1M -t 4 -n 5000 --data_validation", BANDWIDTH,
         simulator=COPYING, baseline=memcpy_mib_per_s),
    Case("feature-threads", "ib_write_bw -s 8 -n 100000000 -q 2 --threads 2", RATE, times=1.8,
         baseline="ib_write_bw -s 8 -n 100000000 -q 2"),

    Case("trace-stream", f"ib_write_bw {SMALL}", TRACE_COST, at_most=25, baseline=None),
    # These two fit in the ring, as an event that is lost costs less.
    Case("trace-one-by-one", f"{ONE_BY_ONE} -n 200000", TRACE_COST, at_most=25, baseline=None),
    Case("trace-latency", "ib_read_lat -n 300000", TRACE_COST, at_most=25, baseline=None),
    *(Case(f"trace-{verb}-ping-pong", f"ib_{verb}_lat -n 100000", TRACE_DELAY, at_most=25,
           baseline=None) for verb in ("write", "send")),
    Case("trace-loss", f"{ONE_BY_ONE} {FIVE_MILLION_A_SECOND}", TRACE_LOSS, at_most=0,
         baseline=None),
    Case("trace-reading", f"{ONE_BY_ONE} {FIVE_MILLION_A_SECOND}", TRACE_READING, at_most=50,
         baseline=None),

    Case("qperf-write", f"ib_write_bw {SMALL} -Q 1", RATE, 1,
         baseline=qperf("rc_rdma_write_bw", "msg_rate", 1e-6)),
    Case("qperf-send", f"ib_send_bw {SMALL} -Q 1", RATE, 1,
         baseline=qperf("rc_bw", "msg_rate", 1e-6)),
    Case("qperf-read", f"ib_read_bw {SMALL} -Q 1", RATE, 1,
         baseline=qperf("rc_rdma_read_bw", "msg_rate", 1e-6)),
    Case("qperf-read-lat", "ib_read_lat -s 8 -n 1000000", LATENCY, 1,
         baseline=qperf("rc_rdma_read_lat", "latency", 1)),

    *(agreement(f"{verb}-{name}", f"ib_{verb}_lat -n 5000", measure, "--latency 20us")
      for verb in ("write", "send", "read", "atomic")
      for name, measure in [("mean", LATENCY), ("median", MEDIAN)]),
    *(agreement(name, command, BANDWIDTH, "--rate 10Gbps") for name, command in [
        ("write-bw", "ib_write_bw -N"), ("send-bw", "ib_send_bw -N -n 5000"),
        ("read-bw", "ib_read_bw -N -n 5000"), ("both-ways", "ib_write_bw -N -b"),
        ("timed", "ib_write_bw -D 1 -f 0")]),

    *(agreement(f"rxe-{verb}-{name}", f"ib_{verb}_lat -n 2000", measure, SOFT_ROCE)
      for verb in ("write", "send", "read", "atomic")
      for name, measure in [("mean", LATENCY), ("median", MEDIAN)]),
    *(agreement(f"rxe-{verb}-bw", f"ib_{verb}_bw -N -s 16384 -n 2000", BANDWIDTH, SOFT_ROCE)
      for verb in ("write", "send", "read")),
    agreement("rxe-rdma-cm", "ib_write_bw -N -s 16384 -n 2000 -R", BANDWIDTH, SOFT_ROCE),
    *(Case(f"rxe-wall-{name}", f"ib_write_bw -s 8 -n 100 {options}", WALL_TIME, times=1,
           simulator=SOFT_ROCE)
      for name, options in [("tcp", ""), ("rdma-cm", "-R"), ("cm-control", "-z"),
                            ("rdma-cm-64-qps", "-R -q 64 -N")]),
    Case("rxe-ucx-rate", "ib_write_bw -s 8 -n 10000", RATE, LEVEL, simulator=SOFT_ROCE,
         baseline=ucx_perftest("put_bw -D zcopy -s 8 -n 10000", "overall_mr", 1e-6)),
    Case("rxe-ucx-bw", "ib_write_bw -n 500", BANDWIDTH, LEVEL, simulator=SOFT_ROCE,
         baseline=ucx_perftest("put_bw -D zcopy -s 65536 -n 500", "overall_bw", 1)),
    Case("rxe-ucx-lat", "ib_write_lat -s 8 -n 2000", LATENCY, LEVEL, simulator=SOFT_ROCE,
         baseline=ucx_perftest("put_lat -s 8 -n 2000", "overall_lat", 1000)),
]
