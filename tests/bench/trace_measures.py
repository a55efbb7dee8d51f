"""What --trace costs, and how fast a trace is read."""

import re

from harness import Process
from measures import Measure, Subject


def report(subject: Subject, client: Process) -> Process:
    return subject.bench.run(f"rdmaperf trace report {client.directory}/run.trace", sim=None)


def run_traced(subject: Subject, command: str) -> Process:
    return subject.run(f"{command} --trace run.trace")


def loop_ns(client: Process) -> float:
    """The whole loop's time for a message. A latency sample would leave some of the work out."""
    run = client.json["runs"][0]
    messages = run["latency"]["samples"] if "latency" in run else run["bandwidth"]["messages"]
    return run["seconds"] * 1e9 / messages


def added_ns(subject: Subject, command: str) -> float:
    command += " --out_json"
    return loop_ns(run_traced(subject, command)) - loop_ns(subject.run(command))


def added_to_median_ns(subject: Subject, command: str) -> float:
    """A ping-pong keeps two cores busy, so on two its mean would hold the writer's turns."""
    command += " --out_json"
    traced, plain = (client.json["runs"][0]["latency"]["median_ns"]
                     for client in (run_traced(subject, command), subject.run(command)))
    return float(traced - plain)


def counts(summary: Process) -> tuple[int, int]:
    found = re.search(r"(\d+) events in .*, (\d+) lost", summary.stdout)
    assert found, summary.stdout
    return int(found[1]), int(found[2])


def lost_events(subject: Subject, command: str) -> float:
    client = run_traced(subject, command)
    assert client.row.rate > 4.95, f"the run reached only {client.row.rate} M messages/s"
    return counts(report(subject, client))[1]


def reading_ns(subject: Subject, command: str) -> float:
    summary = report(subject, run_traced(subject, command))
    return summary.elapsed_s * 1e9 / counts(summary)[0]


TRACE_COST = Measure("ns", False, added_ns)
TRACE_DELAY = Measure("ns", False, added_to_median_ns)
TRACE_LOSS = Measure("lost", False, lost_events)
TRACE_READING = Measure("ns/event", False, reading_ns)
