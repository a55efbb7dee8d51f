"""On every QP, posted = completed = asked, whatever the depths, lists and moderation."""

import random
from dataclasses import dataclass

import pytest

from harness import BANDWIDTH_PROGRAMS

SEEDS = range(12)
CASES_PER_SEED = 15


@dataclass
class Case:
    command: str
    sim: str
    qps: int
    count: int
    senders: set[str]
    receives: bool


def near(generator, highest):
    """Favours the small values and the ends of the range, where the faults are."""
    value = generator.choice([1, 2, 3, highest - 1, highest, generator.randint(1, highest),
                              generator.randint(1, highest)])
    return max(1, min(value, highest))


def draw(generator):
    program = generator.choice([*BANDWIDTH_PROGRAMS, "ib_send_bw", "ib_write_bw --write_with_imm"])
    receives = "send" in program or "imm" in program
    qps, count = near(generator, 9), 4 + near(generator, 700)
    tx_depth, rx_depth = near(generator, 150), near(generator, 150)
    words = [program, f"-q {qps} -n {count} -t {tx_depth}"]
    if "atomic" not in program:
        words.append(f"-s {generator.choice([1, 64, 5000])}")
    if generator.random() < 0.5:
        words.append(f"-l {near(generator, min(tx_depth, count))}")
    if generator.random() < 0.7:
        words.append(f"-Q {near(generator, 200)}")
    if receives:
        words.append(f"-r {rx_depth}")
        if generator.random() < 0.5:
            words.append(f"--recv_post_list {near(generator, min(rx_depth, count))}")
    if program != "ib_write_bw" and generator.random() < 0.3:
        words.append("-e")
    direction, senders = generator.choice([("", {"client"}), ("--reversed", {"server"}),
                                           ("-b", {"server", "client"})])
    sim = generator.choice(["", "--model connectx"]) + generator.choice(["", " --latency 5us"])
    return Case(" ".join([*words, direction]), sim, qps, count, senders, receives)


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.threads), *SEEDS[1:]])
def test_posted_equals_completed_equals_asked(bench, seed):
    generator = random.Random(seed)
    for case in (draw(generator) for _ in range(CASES_PER_SEED)):
        pair = bench.pair(case.command, sim=case.sim)
        for role, side in pair._asdict().items():
            sent = case.count if role in case.senders else 0
            received = case.count if case.receives and case.senders - {role} else 0
            counts = [(qp["posted"], qp["completed"], qp["received"]) for qp in side.stats["qps"]]
            assert counts == [(sent, sent, received)] * case.qps, f"{role} of {case}"
            assert side.row.iterations == case.count * case.qps, f"{role} of {case}"
            assert side.stats["alive"] == {}
