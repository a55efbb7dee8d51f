"""What --trace costs, and how fast a trace is read."""

import re

from harness import Process
from measures import Measure, Subject


def report(subject: Subject, client: Process) -> Process:
    return subject.bench.run(f"rdmaperf trace report {client.directory}/run.trace", sim=None)


def run_traced(subject: Subject, command: str) -> Process:
    return subject.run(f"{command} --trace run.trace")


def added_ns(subject: Subject, command: str) -> float:
    if "_lat" in command:
        figure = f"{command} --output=latency"
        off, on = (float(client.stdout.split()[-1]) * 1000
                   for client in (subject.run(figure), run_traced(subject, figure)))
        return on - off
    return 1000 / run_traced(subject, command).row.rate - 1000 / subject.run(command).row.rate


def counts(summary: Process) -> tuple[int, int]:
    found = re.search(r"(\d+) events in .*, (\d+) lost", summary.stdout)
    assert found, summary.stdout
    return int(found[1]), int(found[2])


def lost_events(subject: Subject, command: str) -> float:
    return counts(report(subject, run_traced(subject, command)))[1]


def reading_ns(subject: Subject, command: str) -> float:
    summary = report(subject, run_traced(subject, command))
    return summary.elapsed_s * 1e9 / counts(summary)[0]


TRACE_COST = Measure("ns", False, added_ns)
TRACE_LOSS = Measure("lost", False, lost_events)
TRACE_READING = Measure("ns/event", False, reading_ns)
