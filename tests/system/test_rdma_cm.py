"""-z and -R, which need the kernel's rdma_cm."""

import re
import signal

import pytest

pytestmark = pytest.mark.rxe


def standin(bench, fault=""):
    """The environment for tests/standin/cm.c."""
    return {"LD_PRELOAD": str(bench.build / "tests/standin/.libs/cm.so"), "CM_FAULT": fault}


@pytest.mark.parametrize("command, messages", [
    ("ib_write_bw -z -c UC -s 64 -n 10", 10),
    ("ib_read_bw -z -q 300 -s 64 -n 5", 1500),  # more addresses than the window holds
    ("ib_read_bw -R -q 80 --threads 2 -b -s 64 -n 5", 400),
    ("ib_send_bw -R --use-srq -q 2 -s 64 -n 100", 200),
    ("ib_send_lat -R -c UD -n 10", 10),
])
def test_between_two_of_ours(bench, command, messages):
    for side in bench.pair(command):
        assert side.row.iterations == messages
        assert side.banner["Data ex. method"] == "rdma_cm"
        assert side.banner["rdma_cm QPs"] == ("ON" if "-R" in command else "OFF")
        assert "WARNING" not in side.stderr


@pytest.mark.parametrize("command, messages", [
    ("ib_atomic_lat -z -n 10", 10),
    ("ib_read_bw -R -q 4 -b -s 64 -n 10", 40),
    ("ib_send_lat -R -c UD -n 10", 10),
    ("ib_send_bw -R --use-srq -s 64 -n 200", 200),
])
@pytest.mark.parametrize("stock", ["server", "client"])
def test_with_debians_stock(bench, command, messages, stock):
    assert bench.pair(command, stock=stock).client.row.iterations == messages


def test_options_apply_or_warn(bench):
    server, client = bench.pair("ib_write_bw -R -T 96 -S 3 -u 21 -s 64 -n 10",
                                client="-m 512 -x 0", env=standin(bench))
    for side in server, client:
        qpn = re.search(r"local address: .* QPN (\w+)", side.stdout)[1]
        lines = (side.directory / "attributes").read_text().splitlines()
        assert [line for line in lines if line.startswith(qpn)] == [f"{qpn} sl 3",
                                                                    f"{qpn} timeout 21"]
    assert client.banner["Mtu"] == "512[B]"
    assert client.banner["GID index"] != "0"
    assert client.stderr.startswith(" WARNING: ") and "-x 0" in client.stderr


def test_route_picks_the_device(bench, router):
    server, client = bench.pair("ib_send_lat -R -n 10", host=router.address(1),
                                client=f"--bind_source_ip {router.address(2)}")
    assert (server.banner["Device"], client.banner["Device"]) == ("rxe1", "rxe2")
    assert "WARNING" in client.stderr


def test_ipv6(bench, router):
    """The router fixture keeps it in the VM, whose device has this address."""
    _, client = bench.pair("ib_read_lat -R -n 10", host="fd77::1")
    assert "GID: 253:119:" in client.stdout


def test_refused_ipv6_and_a_lost_datagram_reply(bench):
    """One pair for both, as pairs are slow here."""
    server, client = bench.pair("ib_send_bw -R -c UD -q 2 -s 64 -n 10",
                                server_env=standin(bench, "no_ipv6"),
                                client_env=standin(bench, "lost_reply"))
    assert client.row.iterations == 20
    assert "listens on IPv4 only" in server.stderr


def test_dead_host_behind_stock_on_iwarp(bench):
    server, _ = bench.start_pair("ib_read_lat -z -D 60", server="--timeout 2", stock="client",
                                 server_env=standin(bench, "iwarp"))
    assert "stopped answering" in server.wait(17, timeout=30).stderr


def test_loopback(bench):
    assert bench.run(f"ib_read_lat -R --loopback -n 10 -d {bench.device}").row.iterations == 10


def test_client_first(bench):
    port = bench.free_port()
    client = bench.client("ib_read_lat -R -n 10 --connect-timeout 60", port)
    bench.server("ib_read_lat -R", port=port, listen=False).wait()
    assert client.wait().row.iterations == 10


def test_server_outlasts_a_withdrawn_request(bench):
    server = bench.server("ib_read_lat -z")
    server.signal(signal.SIGSTOP)
    impatient = bench.client("ib_read_lat -z --connect-timeout 0.1", server.port).wait(1)
    assert "no answer" in impatient.stderr
    server.signal(signal.SIGCONT)
    assert bench.client("ib_read_lat -z -n 10", server.port).wait().row.iterations == 10
    assert server.wait().stderr == ""


def test_no_server(bench):
    client = bench.client("ib_read_lat -R --connect-timeout 0.1", bench.free_port()).wait(1)
    assert bench.address in client.stderr and "nothing listens there" in client.stderr
    assert " Unable to perform rdma_client function\n" in client.stderr


@pytest.mark.parametrize("stock", [None, "client"])
def test_killed_peer(bench, stock):
    server, client = bench.start_pair("ib_read_lat -R -D 60", stock=stock)
    server.wait_for("remote address")
    client.signal(signal.SIGKILL)
    assert "lost the peer" in server.wait((1, 17), timeout=8).stderr
