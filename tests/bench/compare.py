"""Runs our programs and stock's in turns on the simulator, and holds the ratios to their targets.

The figures are the benchmarks' own overhead, not any NIC's speed. The status is 1 if a target is
missed or a case cannot run.
"""

import argparse
import statistics
import sys
import tempfile
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

from cases import CASES, STOCK, Case
from harness.bench import Bench, Setup
from measures import Subject

ROW = "| {:<22} | {:>16} | {:>16} | {:>7} | {:<16} | {:<6} |"


def measure_baseline(case: Case, bench: Bench) -> float | None:
    if case.baseline is None:
        return None
    if callable(case.baseline):
        return case.baseline()
    is_stock = case.baseline == STOCK
    return case.measure.take(Subject(bench, case.simulator, is_stock),
                             case.command if is_stock else case.baseline)


def measure(case: Case, bench: Bench, rounds: int) -> tuple[float, float | None]:
    """Returns the medians of ours and of the baseline. Taking turns spreads noise over both."""
    ours, theirs = [], []
    for _ in range(1 if case.measure.repeatable else rounds):
        ours.append(case.measure.take(Subject(bench, case.simulator, False), case.command))
        theirs.append(measure_baseline(case, bench))
    return statistics.median(ours), statistics.median(theirs) if case.baseline else None


def judge(case: Case, ours: float, theirs: float | None) -> bool:
    """Prints the case's row, and returns whether it meets its target."""
    unit = case.measure.unit
    ratio = None
    if ours and theirs:
        ratio = ours / theirs if case.measure.more_is_better else theirs / ours
    if case.at_most is not None:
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="CASE",
                        help="a name, or a pattern such as 'rate-*'")
    parser.add_argument("--build", type=Path, default=Path(), help="the build directory")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 100), metavar="N",
                        help="runs of each side (default: 5)")
    parser.add_argument("--list", action="store_true", help="print the cases' commands")
    options = parser.parse_args()
    for pattern in options.patterns:
        if not any(fnmatch(case.name, pattern) for case in CASES):
            parser.error(f"no case matches '{pattern}'; --list shows them")
    cases = [case for case in CASES if any(fnmatch(case.name, p) for p in options.patterns)]
    if options.list:
        for case in cases:
            print(f"{case.name:<22}", "rdmaperf-sim", *case.simulator.split(), case.command)
        return 0

    build = options.build.resolve()
    setup = Setup(name="sim", build=build, plain_build=build)
    print(ROW.format("Case", "Ours", "Baseline", "Ratio", "Target", "Result"))
    print(ROW.format(*["---"] * 6))
    met = [run_case(case, setup, options.rounds) for case in cases]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
