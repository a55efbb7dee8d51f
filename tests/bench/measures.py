"""What a case can measure. Each function runs one command once, and returns one number."""

import ctypes
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness import Bench, Process

MIB = 1 << 20
TIMEOUT_S = 300


@dataclass(frozen=True)
class Subject:
    """Our programs or stock's, on a simulator with the given options."""

    bench: Bench
    simulator: str
    stock: bool

    def run(self, command: str, client_wrapper: str = "") -> Process:
        """Runs a pair, or a raw Ethernet client alone, and returns the client."""
        # Not the harness's own simulator command, whose --stats would be measured too.
        simulator = [self.bench.program("rdmaperf-sim"), *self.simulator.split()]
        client_wrap = simulator + client_wrapper.split()
        options: dict[str, Any] = {"sim": None, "timeout": TIMEOUT_S}
        if command.startswith("raw_ethernet"):
            return self.bench.run(command, stock=self.stock, wrap=client_wrap, **options)
        return self.bench.pair(command, stock="both" if self.stock else None, server_wrap=simulator,
                               client_wrap=client_wrap, **options).client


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


def memcpy_mib_per_s() -> float:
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


RATE = Measure("M/s", True, lambda subject, command: subject.run(command).row.rate)
BANDWIDTH = Measure("MiB/s", True, lambda subject, command: subject.run(command).row.average)
WALL_TIME = Measure("s", False, lambda subject, command: subject.run(command).elapsed_s)
LATENCY = Measure("ns", False, mean_latency_ns)
MEDIAN_TICKS = Measure("ticks", False,
                       lambda subject, command: subject.run(f"{command} -C").row.t_typical)
MEMORY = Measure("MiB", False, peak_memory_mib, repeatable=True)
INSTRUCTIONS = Measure("instr", False, instructions_per_message, repeatable=True)
