"""Result documents with figures that a test chooses, in the shape of the committed real ones."""

import json
import math
import random
from functools import cache
from pathlib import Path

FIXTURES = Path(__file__).parent / "results-v1"
PERCENTS = [1, 10, 25, 50, 75, 90, 95, 99, 99.9, 99.99, 99.999]
TAIL = [0.9, 0.93, 0.96, 1, 1.03, 1.07, 1.12, 1.4, 2.6, 6, 11]


@cache
def fixture_text(name):
    return (FIXTURES / name).read_text()


def fixture(name):
    return json.loads(fixture_text(name))


@cache
def first_run(name):
    return fixture(name)["runs"][0]


def run(figure, size=65536, test="ib_write_bw", **keys):
    """The figure is in bytes a second, or for a latency test the median in ns."""
    latency = test.endswith("_lat")
    entry = dict(first_run("send_lat.json" if latency else "write_bw.json"))
    entry.pop("series", None)
    if latency:
        entry["latency"] = entry["latency"] | {
            "samples": 10**6, "median_ns": figure, "mean_ns": figure * 1.02,
            "p99_ns": figure * 1.4, "p999_ns": figure * 2.6, "max_ns": figure * 15,
            "percentiles": {"percent": PERCENTS, "ns": [round(figure * t, 2) for t in TAIL]}}
    else:
        entry["bandwidth"] = entry["bandwidth"] | {"bytes_per_s": figure,
                                                   "messages_per_s": figure / size}
    return entry | {"test": test, "size_bytes": size} | keys


def repeats(figure, count=5, noise=0.005, rng=None, **keys):
    rng = rng or random.Random(repr((figure, keys)))
    return [run(figure * math.exp(rng.gauss(0, noise)), repeat=i, **keys) for i in range(count)]


def series(bytes_per_s, count):
    """One interval a second, of which the last is the lowest, at half of the figure."""
    rng = random.Random(count)
    rates = [bytes_per_s * rng.uniform(0.98, 1.02) for _ in range(count - 1)] + [bytes_per_s / 2]
    return {"intervals": count, "intervals_per_point": 1,
            "lowest": {"start_s": count - 1, "seconds": 1, "bytes_per_s": rates[-1]},
            "points": {"start_s": [i + rng.random() / 1e4 for i in range(count)],
                       "seconds": [1 + rng.random() / 1e4 for _ in rates],
                       "bytes_per_s": rates, "messages_per_s": [rate / 64 for rate in rates]}}


def stock_text(mib_per_s_by_size, title="RDMA_Write BW Test"):
    """What a client prints."""
    rule = "-" * 87
    rows = [f" {size:<7}    5000             {mib:<7.2f}            {mib:<7.2f}\t\t     "
            f"{mib * 2**20 / size / 1e6:.6f}" for size, mib in mib_per_s_by_size.items()]
    return "\n".join([
        rule, " " * 20 + title,
        " Dual-port       : OFF\t\tDevice         : nic0",
        " Number of qps   : 1\t\tTransport type : IB",
        " Connection type : RC\t\tUsing SRQ      : OFF",
        " TX depth        : 128", " Mtu             : 4096[B]", " rdma_cm QPs\t : OFF", rule,
        " local address: LID 0x01 QPN 0x0025 PSN 0x78097d", rule,
        " #bytes     #iterations    BW peak[MiB/sec]    BW average[MiB/sec]   MsgRate[Mpps]",
        *rows, rule, ""])


def document(runs, options=None, host=None, **keys):
    result = fixture("write_bw.json")
    del result["repeats"]
    result["options"] |= options or {}
    result["options_given"] = list(options or {})
    for side in result["hosts"].values():
        side |= host or {}
    return result | {"runs": runs, "limits": []} | keys


def failure(reason):
    return {"passed": False, "status": 17, "outcome": "traffic", "reason": reason}


def case(name, runs=None, outcome="passed", reason="", command="", **keys):
    entry = {"name": name, "command": command, "outcome": outcome, "reason": reason}
    return entry | ({"result": document(runs, **keys)} if runs else {})


def qualification(cases, **keys):
    passed = all(entry.get("outcome") in ("passed", "skipped") for entry in cases)
    verdict = {"passed": passed, "status": 0 if passed else 1, "reason": ""}
    return {"schema": 1, "kind": "qualification", "plan": "made-up", "cases": cases,
            "verdict": verdict} | keys


def fabric(side, slow_rank=None, failed=(), ranks_per_cell=1, host="node"):
    rng = random.Random(side)
    values = [None if row == column or row * side + column in failed else
              rng.gauss(3e9 if slow_rank in (row, column) else 11.6e9, 1e8)
              for row in range(side) for column in range(side)]
    ranks = [{"rank": rank, "host": f"{host}{rank:02}", "device": "nic0"}
             for rank in range(side * ranks_per_cell)]
    suspects = [] if slow_rank is None else [
        ranks[slow_rank * ranks_per_cell] | {"reason": f"{host}{slow_rank:02} is slow"}]
    slowest = min((value, index) for index, value in enumerate(values) if value)
    entry = run(slowest[0], pattern="all-pairs", rank_count=len(ranks), suspects=suspects,
                finished=not failed, flows=len(ranks) * (len(ranks) - 1),
                failed_flows=len(failed), fairness=0.97,
                slowest_flows=[{"from": slowest[1] // side, "to": slowest[1] % side,
                                "bytes_per_s": slowest[0]}],
                matrix={"ranks_per_cell": ranks_per_cell, "side": side, "unit": "bytes_per_s",
                        "values": values, "failed": list(failed)})
    verdict = {"verdict": failure("some pairs are slow or failed")} if suspects or failed else {}
    return document([entry], kind="fabric", pattern="all-pairs", ranks=ranks, **verdict)


def save(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return str(path)
