"""The harness itself: a check that cannot fail would hide every other fault."""

import signal
import socket

import pytest

from harness import wait_until
from harness.ports import tcp_listens

pytestmark = pytest.mark.unsanitized


def test_a_wrong_status_fails(bench):
    with pytest.raises(AssertionError, match="status 1, not 0"):
        bench.run("false", sim=None)


def test_a_hang_fails_and_its_children_are_killed(bench):
    port = bench.free_port()
    listen = f"import socket, signal; s = socket.create_server(('127.0.0.1', {port})); "
    parent = bench.start(["sh", "-c", f'python3 -c "{listen} signal.pause()" & wait'], sim=None)
    parent.wait_until(lambda: tcp_listens(port), "the listener")
    with pytest.raises(AssertionError, match="still ran"):
        parent.wait(timeout=0.01)
    assert parent.status == -signal.SIGKILL
    wait_until(lambda: not tcp_listens(port), "the child's end")


def test_a_sanitizer_report_fails_whatever_the_status(bench):
    with pytest.raises(AssertionError, match="sanitizer report"):
        bench.run("sh -c 'echo ==1==ERROR: LeakSanitizer: leaks >&2'", sim=None, status=None)
    bench.processes.clear()


@pytest.mark.both
@pytest.mark.parametrize("family, host", [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")])
def test_only_a_listener_on_the_port_is_seen(bench, family, host):
    port = bench.free_port(2)
    with socket.create_server((host, port), family=family):
        assert tcp_listens(port) and not tcp_listens(port + 1)
    assert not tcp_listens(port)


def test_stock_is_not_an_installed_rdmaperf(bench):
    text = bench.run("ib_write_bw --version", stock=True, sim=None, status=None).stdout
    assert "Version" in text
    assert "rdmaperf" not in text, "set RDMAPERF_STOCK to the directory of stock perftest"


@pytest.mark.rxe
@pytest.mark.parametrize("options", ["", "-R"])
def test_stock_pair_and_its_output(bench, options):
    server, client = bench.pair(f"ib_write_bw -s 64 -n 10 {options}", stock="both")
    assert (client.row.size, client.row.iterations) == (64, 10)
    assert server.row.average == client.row.average > 0
    assert client.banner["title"] == "RDMA_Write BW Test"
    assert client.banner["Device"] == bench.device
    assert client.banner["rdma_cm QPs"] == ("ON" if options else "OFF")


def test_router_delays_packets_and_restores_a_link(bench, router):
    router.link_down(1)
    router.restore()
    router.netem(1, "delay 20ms")
    _, client = bench.pair("ib_read_lat -n 5", server="-d rxe1", client="-d rxe2", stock="both")
    assert client.row.t_min > 15000
