"""Baselines from the other RDMA benchmarks that run on our benches: qperf and ucx_perftest."""

from collections.abc import Callable

from harness import Process
from harness.ports import tcp_listens
from measures import Subject

Baseline = Callable[[Subject], float]


def run_pair(subject: Subject, program: str, port_option: str, arguments: str) -> Process:
    bench = subject.bench
    port = bench.free_port()
    command = f"{program} {port_option} {port}"
    server = bench.start(command, stock=True, **subject.options())
    server.wait_until(lambda: tcp_listens(port), "a listener")
    client = bench.run(f"{command} 127.0.0.1 {arguments}", stock=True, **subject.options())
    server.close()
    return client


def qperf(test: str, figure: str, scale: float) -> Baseline:
    """Polls, as we do. `figure` names a line of its output, which is in ns or per second."""
    def take(subject: Subject) -> float:
        client = run_pair(subject, "qperf", "-lp", f"-t 1 -m 8 -cp 1 -uu -vs {test}")
        lines = [line.split() for line in client.stdout.splitlines()]
        return next(float(words[2]) for words in lines if words[0] == figure) * scale

    return take


def ucx_perftest(test: str, figure: str, scale: float) -> Baseline:
    """Uses its transport layer directly, which is its fastest. `figure` names a column."""
    def take(subject: Subject) -> float:
        client = run_pair(subject, "ucx_perftest", "-p",
                          f"-x rc_verbs -d {subject.bench.device}:1 -f -v -w 100 -t {test}")
        names, values = (line.split(",") for line in client.stdout.splitlines()[-2:])
        return float(values[names.index(figure)]) * scale

    return take
