"""The cases of `make bench` for the rdmaperf command and rdmaperf-fabric, small and large.

A word in capitals in a command is an input. It is made once, outside the time that is taken.
"""

import json
import os
import random
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cases import COPYING, NULL, Case
from harness import Process
from made_up import case, document, qualification, repeats, run, series, stock_text
from measures import TIMEOUT_S, Measure, Subject
from mpi_job import MPI_ENV, MPIRUN

SCRATCH = tempfile.TemporaryDirectory()
SERVED_CLIENT = "ib_write_bw -n 100"


def dump(content: Any) -> str:
    """With ten digits, as the programs write."""
    return re.sub(r"\d+\.\d{8,}", lambda number: f"{float(number[0]):.10g}",
                  json.dumps(content, separators=(",", ":")))


def runs(cases: int, count: int) -> Iterator[dict[str, Any]]:
    """Half are of latency, each with a histogram. Like a plan, each repeat goes through all."""
    rng = random.Random(cases)
    for repeat in zip(*(repeats(1e6, count, 0.03, rng, size=1 << i % 20, qps=1 + i // 40,
                                test="ib_send_lat" if i // 20 % 2 else "ib_write_bw")
                        for i in range(cases))):
        yield from repeat


def alone(entry: dict[str, Any]) -> dict[str, Any]:
    return {"options": {"size": str(entry["size_bytes"]), "qp": str(entry["qps"])}}


def write_plan_results(path: Path) -> None:
    path.write_text(dump(qualification([
        case(f"{entry['test']} size={entry['size_bytes']} qp={entry['qps']}", [entry],
             **alone(entry)) for entry in runs(1000, 5)])))


def write_files(path: Path) -> None:
    path.mkdir()
    for index, entry in enumerate(runs(200, 5)):
        (path / f"{index}.json").write_text(dump(document([entry], **alone(entry))))


def write_series(path: Path) -> None:
    points = series(1e9, 1024)
    path.write_text(dump(document([run(1e9, size, series=points) for size in range(1, 201)])))


def write_plan(path: Path, sections: int, sizes: int) -> None:
    listed = ", ".join(str(size) for size in range(1, sizes + 1))
    path.write_text("[global]\niters = 5\n" + "".join(
        f"[s{i}]\ntest = write_bw, read_lat\nsize = {listed}\n" for i in range(sections)))


def write_trace(subject: Subject, path: Path, messages: int) -> None:
    client = subject.run(f"ib_write_bw -s 8 -t 1 -Q 1 -n {messages} --trace run.trace")
    shutil.move(client.directory / "run.trace", path)


INPUTS: dict[str, Callable[[Path], object]] = {
    "SWEEP": lambda path: path.write_text(dump(document(list(runs(20, 5))))),
    "PLAN_OF_1000_BY_5": write_plan_results,
    "DOCUMENT_OF_1000_BY_5": lambda path: path.write_text(dump(document(list(runs(1000, 5))))),
    "FILES_1000": write_files,
    "SERIES_200": write_series,
    "STOCK_SWEEPS_200": lambda path: path.write_text("".join(
        stock_text({1 << i: 1000.0 + sweep for i in range(1, 24)}) for sweep in range(200))),
    "CASES_2": lambda path: write_plan(path, 1, 1),
    "CASES_100": lambda path: write_plan(path, 1, 50),
    "CASES_10000": lambda path: write_plan(path, 100, 50),
}
TRACES = {"TRACE_1000": 1000, "TRACE_50000": 50_000}


def path_of(word: str) -> Path:
    return Path(SCRATCH.name, word.lower())


def with_inputs(subject: Subject, command: str) -> list[str]:
    words = command.split()
    for word in words:
        if word in INPUTS and not path_of(word).exists():
            INPUTS[word](path_of(word))
        if word in TRACES and not path_of(word).exists():
            write_trace(subject, path_of(word), TRACES[word])
    return [str(path_of(word)) if word in INPUTS | TRACES else word for word in words]


def simulator(subject: Subject) -> list[str]:
    return [subject.bench.program("rdmaperf-sim"), *subject.simulator.split()]


def run_command(subject: Subject, command: str, wrapper: str = "") -> Process:
    """Only what sends runs on the simulator."""
    wrap = (simulator(subject) if re.search("check|--loopback", command) else []) + wrapper.split()
    with open(os.devnull, "w") as nowhere:
        return subject.bench.run(with_inputs(subject, command), sim=None, wrap=wrap,
                                 stdout=nowhere, timeout=TIMEOUT_S)


def peak_memory_mib(subject: Subject, command: str) -> float:
    process = run_command(subject, command, "time --format=%M --output=peak_kib")
    return int((process.directory / "peak_kib").read_text()) / 1024


def serving(clients: int) -> Measure:
    def seconds(subject: Subject, command: str) -> float:
        options: dict[str, Any] = {"sim": None, "wrap": simulator(subject)}
        server = subject.bench.server(command, **options)
        started = time.perf_counter()
        for _ in range(clients):
            subject.bench.client(SERVED_CLIENT, server.port, **options).wait()
        elapsed_s = time.perf_counter() - started
        server.close()
        return elapsed_s

    return Measure("s", False, seconds)


def on_ranks(ranks: int) -> Measure:
    def seconds(subject: Subject, command: str) -> float:
        program, *options = command.split()
        return subject.bench.run(
            [*MPIRUN.split(), "-np", ranks, *simulator(subject), subject.bench.program(program),
             *options], sim=None, env=MPI_ENV, timeout=TIMEOUT_S).elapsed_s

    return Measure("s", False, seconds)


TIME = Measure("s", False, lambda subject, command: run_command(subject, command).elapsed_s)
MEMORY = Measure("MiB", False, peak_memory_mib, repeatable=True)


def command_cases() -> list[Case]:
    def compare(results: str) -> str:
        return f"rdmaperf compare {results} {results}"

    def report(results: str) -> str:
        return f"rdmaperf report {results} -o- --baseline {results}"

    # Ranks share the cores here, so no pair's speed says anything about its link.
    fabric = "rdmaperf-fabric -s 4k -n 100 --slow 1e9"
    return [Case(f"command-{name}", command, measure, at_most=at_most, simulator=NULL,
                 baseline=None) for name, command, measure, at_most in [
        ("check", "rdmaperf check", TIME, 0.1),
        ("serve-1", "rdmaperf serve", serving(1), 0.1),
        ("serve-50", "rdmaperf serve", serving(50), 2),
        ("qualify-2", "rdmaperf qualify CASES_2 --loopback", TIME, 0.1),
        ("qualify-100", "rdmaperf qualify CASES_100 --loopback --json q.json --junit q.xml",
         TIME, 5),
        ("qualify-check", "rdmaperf qualify CASES_10000 --dry-run", TIME, 1),
        ("compare-sweep", compare("SWEEP"), TIME, 0.1),
        ("compare-plan", compare("PLAN_OF_1000_BY_5"), TIME, 1),
        ("compare-runs", compare("DOCUMENT_OF_1000_BY_5"), TIME, 1),
        ("compare-files", compare("FILES_1000"), TIME, 1),
        ("compare-text", compare("STOCK_SWEEPS_200"), TIME, 1),
        ("compare-memory", compare("DOCUMENT_OF_1000_BY_5"), MEMORY, 32),
        ("report-sweep", report("SWEEP"), TIME, 0.1),
        ("report-plan", report("PLAN_OF_1000_BY_5"), TIME, 1),
        ("report-series", report("SERIES_200"), TIME, 1),
        ("report-memory", report("SERIES_200"), MEMORY, 64),
        *((f"trace-{view}{suffix}", f"rdmaperf trace {view} {trace}", TIME, at_most)
          for view in ("report", "dump", "export")
          for suffix, trace, at_most in (("", "TRACE_1000", 0.1), ("-long", "TRACE_50000", 1))),
        ("fabric-2", fabric, on_ranks(2), 2),
        ("fabric-16", fabric, on_ranks(16), 5),
    ]] + [
        # It checks the data, which the null device does not carry.
        Case("command-check-peer", "rdmaperf check --loopback", TIME, at_most=2, simulator=COPYING,
             baseline=None)]
