"""What a case can measure. Each function runs one command once, and returns one number."""

import ctypes
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness import Bench, Process

MIB = 1 << 20
TIMEOUT_S = 60
RAW_SERVER = "--server -d sim1 -B 02:00:00:00:00:02 -E 02:00:00:00:00:01"
RAW_CLIENT = "--client -d sim0 -B 02:00:00:00:00:01 -E 02:00:00:00:00:02"


@dataclass(frozen=True)
class Subject:
    """Our programs or stock's, on a simulator with the given options, or on Soft-RoCE."""

    bench: Bench
    simulator: str | None
    stock: bool

    def options(self, wrapper: str = "") -> dict[str, Any]:
        """For the harness, but not with its own simulator, whose --stats would be measured too."""
        simulator = [] if self.simulator is None else [
            self.bench.program("rdmaperf-sim"), *self.simulator.split()]
        return {"sim": None, "timeout": TIMEOUT_S, "wrap": simulator + wrapper.split()}

    def run(self, command: str, client_wrapper: str = "") -> Process:
        """Runs a pair, and returns the client."""
        if command.startswith("raw_ethernet"):
            return self._run_raw(command, client_wrapper)
        return self.bench.pair(command, stock="both" if self.stock else None, **self.options(),
                               client_wrap=self.options(client_wrapper)["wrap"]).client

    def _run_raw(self, command: str, client_wrapper: str) -> Process:
        """Only a latency test needs another side, which shows that it is ready by printing."""
        server = None
        if "_lat" in command:
            server = self.bench.start(f"{command.partition(' --output')[0]} {RAW_SERVER}",
                                      stock=self.stock, **self.options("stdbuf -oL"))
            server.wait_for("(?s)Data ex.*---")
        client = self.bench.run(f"{command} {RAW_CLIENT}", stock=self.stock,
                                **self.options(client_wrapper))
        if server:
            server.close()
        return client


@dataclass(frozen=True)
class Measure:
    unit: str
    more_is_better: bool
    take: Callable[[Subject, str], float]
    repeatable: bool = False  # one run tells all


def own_instructions(subject: Subject, command: str) -> int:
    """Counts the client's instructions in its own executable: not the device's, nor libc's."""
    client = subject.run(command, "valgrind -q --tool=callgrind --compress-strings=no "
                                  "--compress-pos=no --callgrind-out-file=callgrind.out")
    total, in_program, is_call = 0, False, False
    for line in (client.directory / "callgrind.out").read_text().splitlines():
        if line.startswith("ob="):
            in_program = line.endswith("/" + command.split()[0])
        elif line[:1].isdigit() and in_program and not is_call:
            total += int(line.split()[1])
        is_call = line.startswith("calls=")
    assert total, f"callgrind saw no instruction of {command}"
    return total


def instructions_per_message(subject: Subject, command: str) -> float:
    """Takes the difference between two lengths of run, which leaves the set-up out."""
    short, long = 100_000, 300_000
    counts = [own_instructions(subject, f"{command} -n {count}") for count in (short, long)]
    return (counts[1] - counts[0]) / (long - short)


def peak_memory_mib(subject: Subject, command: str) -> float:
    client = subject.run(command, "time --format=%M --output=peak_kib")
    return int((client.directory / "peak_kib").read_text()) / 1024


def mean_latency_ns(subject: Subject, command: str) -> float:
    """Reads --output, as the table has a resolution of 10 ns."""
    return float(subject.run(f"{command} --output=latency").stdout.split()[-1]) * 1000


def memcpy_mib_per_s(_: Subject) -> float:
    source, target = (ctypes.create_string_buffer(b"x" * MIB) for _ in range(2))
    copies = 5000
    started = time.perf_counter()
    for _ in range(copies):
        ctypes.memmove(target, source, MIB)
    return copies / (time.perf_counter() - started)


def rate_error(asked_mpps: float) -> Measure:
    def percent_off(subject: Subject, command: str) -> float:
        return abs(subject.run(command).row.rate / asked_mpps - 1) * 100

    return Measure("% off", False, percent_off)


def per_qp(measure: Measure, unit: str, scale: float) -> Measure:
    """What each of a command's QPs adds, over a run with one."""
    def added(subject: Subject, command: str) -> float:
        alone, _, count = command.partition(" -q ")
        more = measure.take(subject, command) - measure.take(subject, alone)
        return more * scale / (int(count) - 1)

    return Measure(unit, False, added, measure.repeatable)


RATE = Measure("M/s", True, lambda subject, command: subject.run(command).row.rate)
BANDWIDTH = Measure("MiB/s", True, lambda subject, command: subject.run(command).row.average)
WALL_TIME = Measure("s", False, lambda subject, command: subject.run(command).elapsed_s)
LATENCY = Measure("ns", False, mean_latency_ns)
MEDIAN = Measure("us", False, lambda subject, command: subject.run(command).row.t_typical)
EXCHANGES = Measure("k/s", True, lambda subject, command: subject.run(command).row.tps / 1000)
MEMORY = Measure("MiB", False, peak_memory_mib, repeatable=True)
INSTRUCTIONS = Measure("instr", False, instructions_per_message, repeatable=True)
TIME_PER_QP = per_qp(WALL_TIME, "us/QP", 1e6)
MEMORY_PER_QP = per_qp(MEMORY, "KiB/QP", 1024)
