"""Runs our programs and stock's in turns, and holds the ratios to their targets.

The figures are the benchmarks' own overhead, not any NIC's speed. The status is 1 if a target is
missed or a case cannot run.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

from cases import CASES, SOFT_ROCE, STOCK, Case
from commands import command_cases
from harness.bench import SOURCE, Bench, Setup
from measures import Subject

ROW = "| {:<30} | {:>14} | {:>14} | {:>7} | {:<19} | {:<6} |"
# The noise is the range of the baseline's own rounds, and at least this share of its figure.
LEAST_NOISE = 0.01


def measure_baseline(case: Case, bench: Bench) -> float:
    if callable(case.baseline):
        return case.baseline(Subject(bench, case.simulator, False))
    is_stock = case.baseline == STOCK
    return case.measure.take(Subject(bench, case.simulator, is_stock),
                             case.command if is_stock else str(case.baseline))


def measure(case: Case, bench: Bench, rounds: int) -> tuple[list[float], list[float]]:
    """Returns our figures and the baseline's. Taking turns spreads noise over both.

    The turns go AB, BA, as every second process gets its pages in an order that copies faster.
    """
    ours, theirs = [], []
    for number in range(1 if case.measure.repeatable else rounds):
        for is_ours in (number % 2 == 0, number % 2 == 1):
            if is_ours:
                ours.append(case.measure.take(Subject(bench, case.simulator, False), case.command))
            elif case.baseline:
                theirs.append(bench.despite_miscalibration(lambda: measure_baseline(case, bench)))
    return ours, theirs


def judge(case: Case, our_rounds: list[float], their_rounds: list[float]) -> bool:
    """Prints the case's row, and returns whether it meets its target."""
    unit = case.measure.unit
    ours = statistics.median(our_rounds)
    theirs = statistics.median(their_rounds) if their_rounds else None
    ratio = None
    if ours and theirs:
        ratio = ours / theirs if case.measure.more_is_better else theirs / ours
    if case.agrees and theirs:
        noise = max(LEAST_NOISE, (max(their_rounds) - min(their_rounds)) / theirs)
        target, met = f"within {noise:.0%}", abs(ours / theirs - 1) <= noise
    elif case.at_most is not None:
        target, met = f"at most {case.at_most:g} {unit}", ours <= case.at_most
    elif case.times is not None:
        target, met = f"{case.times:g} x", ratio is not None and ratio >= case.times
    else:
        target, met = "", True
    print(ROW.format(case.name, figure(ours, unit), figure(theirs, unit),
                     f"{ratio:.2f}" if ratio else "", target,
                     target and ("met" if met else "MISSED")), flush=True)
    return met


def figure(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    return f"{value:.0f} {unit}" if value >= 1000 else f"{value:.3g} {unit}"


def run_case(case: Case, setup: Setup, rounds: int) -> bool:
    with tempfile.TemporaryDirectory() as path, closing(Bench(setup, Path(path))) as bench:
        try:
            return judge(case, *measure(case, bench, rounds))
        except AssertionError as error:
            print(ROW.format(case.name, "", "", "", "", "FAILED"), flush=True)
            print(f"{case.name}: {error}", *(" ".join(p.argv) for p in bench.processes[-1:]),
                  sep="\n", file=sys.stderr)
            return False


def run_in_vm(cases: list[Case], build: Path, rounds: int) -> bool:
    command = [SOURCE / "scripts/rxe-vm", sys.executable, "-B", __file__, "--in-vm", "--build",
               build, "--rounds", str(rounds), *(case.name for case in cases)]
    return not subprocess.run(command, env={"RXE_VM_TIMEOUT": "3600", **os.environ}).returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="CASE",
                        help="a name, or a pattern such as 'rate-*'")
    parser.add_argument("--build", type=Path, default=Path(), help="the build directory")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 100), metavar="N",
                        help="runs of each side (default: 5)")
    parser.add_argument("--list", action="store_true", help="print the cases' commands")
    parser.add_argument("--in-vm", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    known = CASES + command_cases()
    for pattern in options.patterns:
        if not any(fnmatch(case.name, pattern) for case in known):
            parser.error(f"no case matches '{pattern}'; --list shows them")
    cases = [case for case in known if any(fnmatch(case.name, p) for p in options.patterns)]
    if options.list:
        for case in cases:
            launcher = "rxe-vm" if case.simulator is SOFT_ROCE else f"rdmaperf-sim {case.simulator}"
            print(f"{case.name:<30}", *launcher.split(), case.command)
        return 0

    build = options.build.resolve()
    if options.in_vm:
        setup = Setup("rxe", build, build, device="rxe0", address="10.77.0.1")
        return 0 if all([run_case(case, setup, options.rounds) for case in cases]) else 1
    print(ROW.format("Case", "Ours", "Baseline", "Ratio", "Target", "Result"))
    print(ROW.format(*["---"] * 6), flush=True)
    met = [run_case(case, Setup("sim", build, build), options.rounds) for case in cases
           if case.simulator is not SOFT_ROCE]
    if in_vm := [case for case in cases if case.simulator is SOFT_ROCE]:
        met.append(run_in_vm(in_vm, build, options.rounds))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
