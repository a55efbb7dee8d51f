"""Finding each other over TCP, and the native protocol's framing."""

import signal
import socket
import struct
from contextlib import ExitStack

import pytest

from scripted_peer import NATIVE_VERSION, ScriptedPeer, frame

QUICK = "ib_read_lat -n 10"
HEARTBEAT, FAILURE = 256, 257


def test_server_waits_through_port_checks_junk_and_idlers(bench):
    server = bench.server(QUICK)
    with ExitStack() as visitors:
        def visit():
            return visitors.enter_context(socket.create_connection(("127.0.0.1", server.port)))

        visit().close()
        visit().sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        visit().sendall(b"6.06")
        aborted = visit()
        aborted.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        aborted.close()
        for _ in range(100):
            visit()
        assert bench.client(QUICK, server.port).wait().row.iterations == 10
        assert not server.wait().stderr


def test_client_in_the_backlog_of_a_departing_server_tries_again(bench):
    port = bench.free_port()
    with socket.create_server(("127.0.0.1", port)) as departing:
        departing.settimeout(30)
        client = bench.client(f"{QUICK} --connect-timeout 30", port)
        departing.accept()[0].close()
    bench.server(QUICK, port=port, listen=False).wait()
    assert client.wait().row.iterations == 10


def test_no_server(bench):
    port = bench.free_port()
    lines = bench.client(f"{QUICK} --connect-timeout 0.1", port).wait(1).stderr.splitlines()
    assert "Connection refused" in lines[0]
    assert lines[1:] == [f"Couldn't connect to 127.0.0.1:{port}",
                         "Unable to open file descriptor for socket connection",
                         " Unable to init the socket connection"]


def test_port_in_use(bench):
    port = bench.server(QUICK).port
    second = bench.server(QUICK, port=port, listen=False).wait(1)
    assert f"Couldn't listen to port {port}\n" in second.stderr


def test_another_program_on_the_port(bench):
    with socket.create_server(("127.0.0.1", bench.free_port())) as other:
        other.settimeout(30)
        client = bench.client(QUICK, other.getsockname()[1])
        with other.accept()[0] as connection:
            connection.sendall(b"SSH-2.0-OpenSSH_9.2\r\n")
            assert "not an RDMA benchmark" in client.wait(1).stderr


@pytest.mark.rxe
@pytest.mark.parametrize("host, options", [("::1", ""), ("localhost", "--ipv6-addr")])
def test_ipv6_needs_no_option_on_the_server(bench, host, options):
    assert bench.pair(QUICK, host=host, client=options).client.row.iterations == 10


def test_source_address(bench):
    with socket.create_server(("127.0.0.1", bench.free_port())) as listener:
        listener.settimeout(30)
        bench.client(f"{QUICK} --bind_source_ip 127.0.0.9", listener.getsockname()[1])
        connection, (source, _) = listener.accept()
        connection.close()
    assert source == "127.0.0.9"


def test_client_decides_the_workload(bench):
    server, client = bench.pair("ib_send_bw", server="-s 64 -n 9999 -m 1024",
                                client="-c UD -q 300 -n 20")
    for side in server, client:
        assert (side.row.size, side.row.iterations) == (1024, 6000)
        assert side.banner["Connection type"] == "UD"


def test_refusal_reaches_the_client(bench):
    _, client = bench.pair("ib_write_bw", server="--max-qps 2", client="-q 3", status=1)
    assert "the server at 127.0.0.1 gave up" in client.stderr
    assert "--max-qps is 2" in client.stderr


def test_stopped_peer_ends_the_run_at_the_timeout(bench):
    server, client = bench.start_pair("ib_read_lat -D 60 --latency_gap 1000 --timeout 2")
    client.wait_for("#bytes")
    client.signal(signal.SIGSTOP)
    assert "has been silent for 2 s" in server.wait((1, 17)).stderr
    client.signal(signal.SIGCONT)
    assert "gave up: lost the peer" in client.wait((1, 17)).stderr


@pytest.mark.parametrize("sent, status, named", [
    (struct.pack(">II", 1, 2**31), 1, "malformed"),
    (frame(1, b"\xff" * 100), 1, "malformed"),
    (frame(3), 1, "unexpected"),
    (frame(HEARTBEAT) + frame(9999, b"later") + frame(FAILURE, b"\0\0\0\4\0\5\x1b[2Jx"), 4,
     "gave up: ?[2Jx"),
])
def test_frames(bench, sent, status, named):
    server = bench.server(QUICK)
    with ScriptedPeer.calling(server.port) as peer:
        peer.connection.sendall(NATIVE_VERSION + sent)
        answer = peer.rest()
    assert named in server.wait(status).stderr
    assert answer.startswith(NATIVE_VERSION)
    assert (named.encode() in answer) == (status == 1)


def test_two_sides_that_fail_at_once_do_not_wait_for_each_other(bench):
    server = bench.server(QUICK)
    with ScriptedPeer.calling(server.port) as peer:
        peer.connection.sendall(NATIVE_VERSION + frame(3))
        server.wait_for("unexpected")
        peer.connection.sendall(frame(FAILURE, bytes(6)))
        peer.connection.settimeout(0.8)
        assert b"unexpected" in peer.rest()


def test_another_revision_of_the_protocol(bench):
    server = bench.server(QUICK)
    with ScriptedPeer.calling(server.port) as peer:
        peer.connection.sendall(NATIVE_VERSION.replace(b"\2", b"\1"))
        peer.rest()
    assert "revision 1" in server.wait(1).stderr
