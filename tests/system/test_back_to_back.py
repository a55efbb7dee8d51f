"""A port can be used again at once, and a good run never loses the race with its peer's close."""

import itertools

import pytest

from harness import PROGRAMS


def run_pairs(bench, count):
    port = bench.free_port()
    # Three orders, against eight programs, give every combination in turn.
    orders = itertools.cycle(["server first", "together", "client first"])
    for program, order, _ in zip(itertools.cycle(PROGRAMS), orders, range(count)):
        command = f"{program} -n 5" + ("" if "atomic" in program else " -s 64")
        if order == "client first":
            client = bench.client(command, port)
            server = bench.server(command, port=port, listen=False)
        else:
            server = bench.server(command, port=port, listen=order == "server first")
            client = bench.client(command, port)
        assert client.wait().row.iterations == 5
        server.wait()


@pytest.mark.unsanitized
def test_a_thousand_pairs_on_one_port(bench):
    run_pairs(bench, 1000)


@pytest.mark.both
@pytest.mark.threads
def test_each_program_on_one_port(bench):
    run_pairs(bench, len(PROGRAMS))
