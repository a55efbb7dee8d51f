"""--keep-serving, rdmaperf serve and --loopback."""

import os
import signal
import socket
from pathlib import Path

import pytest

from harness import PROGRAMS, wait_until


def children_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def footprint(server):
    wait_until(lambda: not children_of(server), "the clients' processes to be reaped")
    pages = Path(f"/proc/{server.pid}/statm").read_text().split()[0]
    return int(pages), sorted(os.listdir(f"/proc/{server.pid}/fd"))


def busy_client(bench, port):
    client = bench.client("ib_read_lat -D 100 -e", port, sim="--latency 5ms")
    client.wait_for("#bytes")
    return client


@pytest.mark.both
def test_serve_takes_all_eight_tests(bench):
    server = bench.server("rdmaperf serve")
    for program in PROGRAMS:
        assert bench.client(f"{program} -n 10", server.port).wait().row.iterations == 10
    server.signal(signal.SIGTERM)
    server.wait(128 + signal.SIGTERM)


@pytest.mark.both
def test_each_client_brings_its_own_workload(bench):
    server = bench.server("ib_send_bw --keep-serving")
    for options in ["-s 64 -q 2", "-s 100 -c UD", "-s 200 -b"]:
        bench.client(f"ib_send_bw -n 10 {options}", server.port).wait()
    assert "ib_send_bw" in bench.client("ib_read_bw", server.port).wait(1).stderr
    server.wait_until(lambda: len(server.rows) == 3, "three rows")
    assert sorted(row.size for row in server.rows) == [64, 100, 200]


@pytest.mark.rxe
def test_rdma_cm_clients_are_served_in_turn(bench):
    server = bench.server("ib_write_bw -R --keep-serving --max-clients 2")
    for size in 64, 128:
        assert bench.client(f"ib_write_bw -R -n 10 -s {size}", server.port).wait().row.size == size
    assert "--max-clients has no effect" in server.stderr


def test_a_stock_client_is_served_too(bench):
    server = bench.server("ib_read_bw --keep-serving -n 50")
    for _ in range(2):
        bench.client("ib_read_bw -n 50 -F", server.port, stock=True).wait()
    server.wait_until(lambda: len(server.rows) == 2, "two rows")


@pytest.mark.parametrize("cap, asked", [
    ("--max-qps 4", "-q 5"), ("--max-threads 1", "--threads 2"), ("--max-memory 8M", "-s 16M"),
])
def test_a_client_over_a_cap_is_told_which(bench, cap, asked):
    server = bench.server(f"rdmaperf serve {cap}")
    assert cap.split()[0] in bench.client(f"ib_write_bw {asked}", server.port).wait(1).stderr
    bench.client("ib_write_bw -n 5", server.port).wait()


def test_clients_run_at_once_up_to_the_limit(bench):
    server = bench.server("rdmaperf serve --max-clients 2")
    first, second = busy_client(bench, server.port), busy_client(bench, server.port)
    assert "--max-clients" in bench.client("ib_read_lat", server.port).wait(1).stderr
    first.signal(signal.SIGKILL)
    wait_until(lambda: len(children_of(server)) == 1, "room for a client")
    bench.client("ib_read_lat", server.port).wait()
    server.signal(signal.SIGTERM)
    server.wait(128 + signal.SIGTERM)
    assert "signal" in second.wait((1, 17)).stderr


@pytest.mark.unsanitized
def test_a_thousand_clients_leave_nothing_behind(bench):
    server = bench.server("rdmaperf serve --max-qps 8")
    bench.client("ib_write_bw -n 5", server.port).wait()
    before = footprint(server)
    for number in range(1000):
        if number % 25 == 0:
            client = busy_client(bench, server.port)
            client.signal(signal.SIGKILL)
            client.wait(-signal.SIGKILL)
        elif number % 25 == 1:
            socket.create_connection(("127.0.0.1", server.port)).close()
            bench.client("ib_write_bw -q 9", server.port).wait(1)
        else:
            bench.client(f"{PROGRAMS[number % 8]} -n 5 -s 8", server.port).wait()
    assert footprint(server) == before


def test_port_zero_picks_one_and_prints_it(bench):
    server = bench.start("ib_write_bw -p 0")
    bench.client("ib_write_bw -n 5", int(server.wait_for(r"port (\d+)")[1])).wait()
    server.wait()


@pytest.mark.both
@pytest.mark.parametrize("options", ["", "--reversed", "-b"])
def test_loopback_prints_one_table(bench, options):
    both = bench.run(f"ib_write_bw --loopback -d {bench.device} -s 64,128 -n 10 {options}")
    assert [row.size for row in both.rows] == [64, 128]
    assert both.stdout.count("#bytes") == 1 and not both.stderr


def test_loopback_fails_when_its_other_end_dies(bench):
    both = bench.start("ib_send_lat --loopback -D 100", sim="--latency 1ms")
    both.wait_for("#bytes")
    os.kill(int(children_of(both)[0]), signal.SIGKILL)
    assert "lost the peer" in both.wait((1, 17)).stderr


@pytest.mark.parametrize("command", ["ib_write_lat", "ib_send_bw -s 64 --data_validation"])
def test_loopbacks_ends_do_not_share_a_mapped_file(bench, tmp_path, command):
    (tmp_path / "buffer").write_bytes(bytes(2**20))
    both = bench.run(f"{command} -n 300 --loopback --mmap {tmp_path / 'buffer'}")
    assert both.row.iterations == 300
