"""run_perftest_loopback and run_perftest_multi_devices, over our programs and stock's."""

import os
import signal

import pytest

from harness.ports import tcp_listens

pytestmark = pytest.mark.unsanitized
either_suite = pytest.mark.parametrize("stock", [False, True], ids=["ours", "stock"])
CPUS = sorted(os.sched_getaffinity(0))

# Stands in for a benchmark: reports its role and CPUs, and ends as its arguments say.
STAND_IN = """
import os, socket, sys
port, server_status, client_status = map(int, sys.argv[1:4])
is_client = sys.argv[-1] == "localhost"
os.write(1, f"{'client' if is_client else 'server'} on {os.sched_getaffinity(0)}\\n".encode())
if is_client:
    socket.create_connection(("127.0.0.1", port))
else:
    socket.create_server(("127.0.0.1", port)).accept()
sys.exit(client_status if is_client else server_status)
"""


def loopback(*command, client_cpu=CPUS[-1]):
    return ["run_perftest_loopback", CPUS[0], client_cpu, *command]


def stand_in(bench, server_status=0, client_status=0):
    return "/usr/bin/python3", "-c", STAND_IN, bench.free_port(), server_status, client_status


@pytest.mark.both
@either_suite
@pytest.mark.parametrize("wrapper", [[], ["timeout", "60"]], ids=["bare", "wrapped"])
def test_loopback_runs_both_ends(bench, stock, wrapper):
    run = bench.run(loopback(*wrapper, bench.program("ib_write_bw", stock), "-s", 64, "-n", 10,
                             "-d", bench.device, "-p", bench.free_port()))
    assert run.stdout.count("RDMA_Write BW Test") == 2
    assert run.stdout.count(" 64         10 ") == 2


def test_loopback_pins_each_end(bench):
    run = bench.run(loopback(*stand_in(bench)))
    assert run.stdout == f"server on {{{CPUS[0]}}}\nclient on {{{CPUS[-1]}}}\n"


@pytest.mark.parametrize("server, client, status", [(4, 0, 4), (0, 17, 17), (1, 3, 3)])
def test_loopback_status_reflects_both_ends(bench, server, client, status):
    bench.run(loopback(*stand_in(bench, server, client)), status=status)


def test_loopback_starts_no_client_when_the_server_fails(bench):
    run = bench.run(loopback("sh", "-c", "echo started; exit 5"), status=5)
    assert run.stdout == "started\n"


def test_loopback_ends_a_server_that_no_client_reached(bench):
    run = bench.run(loopback(*stand_in(bench), client_cpu="no-such-cpu"), status=1)
    assert "no-such-cpu" in run.stderr


def test_loopback_needs_three_arguments(bench):
    assert "usage" in bench.run("run_perftest_loopback 0 1", status=3).stderr


def test_loopback_passes_a_signal_on(bench):
    run = bench.start(loopback(bench.program("ib_read_bw"), "-D", 600, "-p", bench.free_port()))
    run.wait_for("#bytes")
    run.signal(signal.SIGTERM)
    run.wait(128 + signal.SIGTERM)


@either_suite
def test_multi_devices_runs_a_pair_on_each(bench, stock):
    port = bench.free_port(count=2)
    command = ["run_perftest_multi_devices", "-d", "sim0,sim1", "-p", port,
               "--cmd", f"{bench.program('ib_write_bw', stock)} -s 64 -n 10"]
    servers = bench.start(command)
    servers.wait_until(lambda: tcp_listens(port) and tcp_listens(port + 1), "two listeners")
    clients = bench.run([*command, "--remote", "127.0.0.1"])
    for side in servers.wait(), clients:
        _, first, second = side.stdout.split("RDMA_Write BW Test")
        assert "sim0" in first and "sim1" in second
        assert [(row.size, row.iterations) for row in side.rows] == [(64, 10)] * 2


def test_multi_devices_gives_each_copy_its_own_arguments(bench):
    run = bench.run(["run_perftest_multi_devices", "--devices", "a, $(b)", "--ib_ports=1,2",
                     "-x", "3,4", "-r", "far", "-C", "echo 'two  words'"])
    assert run.stdout == ("two  words -d a -p 15000 -i 1 -x 3 far\n"
                          "two  words -d $(b) -p 15001 -i 2 -x 4 far\n")


def test_multi_devices_pins_each_copy(bench):
    run = bench.run(["run_perftest_multi_devices", "-d", "a,b", "-c", f"{CPUS[-1]},{CPUS[0]}",
                     "-C", "sh -c 'grep Cpus_allowed_list /proc/self/status'"])
    assert run.stdout.split()[1::2] == [str(CPUS[-1]), str(CPUS[0])]


def test_multi_devices_status_reflects_every_copy(bench):
    run = bench.run(["run_perftest_multi_devices", "-d", "0,17,3,0", "-C", "sh -c 'exit $1'"],
                    status=17)
    assert [line.split(": ")[1] for line in run.stderr.splitlines()] == [
        "the run on 17 ended with status 17", "the run on 3 ended with status 3"]


def test_multi_devices_passes_sigint_on(bench):
    run = bench.start(["run_perftest_multi_devices", "-d", "a,b",
                       "-C", "sh -c 'echo started $1 >&2; exec sleep 600'"])
    run.wait_for("started a")
    run.wait_for("started b")
    run.signal(signal.SIGINT)
    assert run.wait(128 + signal.SIGINT).stderr.count("status 130") == 2


@pytest.mark.parametrize("arguments, cause", [
    ("-d a,b", "--cmd"),
    ("-C true", "--devices"),
    ("-d a,b -C true -c 0", "--cores lists 1 items for 2 devices"),
    ("-d a,,b -C true", "empty item"),
    ("-d a,b -C true -p 65535", "from 1 to 65534"),
    ("-d a -C ib_write_bw extra", "in quotes"),
    ("-d a -C true --bogus", "--bogus"),
])
def test_multi_devices_refuses_bad_usage(bench, arguments, cause):
    assert cause in bench.run(f"run_perftest_multi_devices {arguments}", status=2).stderr
