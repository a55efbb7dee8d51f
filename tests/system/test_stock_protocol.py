"""Stock perftest's protocol: mostly against a script that poses as each release."""

import socket
import struct
from contextlib import contextmanager

import pytest

from scripted_peer import BLOCK_FIELDS, DEFAULT_BLOCK, RECORD, ScriptedPeer, block


@pytest.mark.unsanitized
def test_two_way_sweep_of_sends_reports_before_it_synchronises(bench):
    command = "ib_send_bw -c UD -m 256 -a -b -n 20"
    pairs = [bench.start_pair(command, stock=role, timeout=120) for role in ("server", "client")]
    for server, client in (pair.wait() for pair in pairs):
        assert len(server.rows) == 8
        assert [row.rate for row in server.rows] == pytest.approx(
            [row.rate for row in client.rows], abs=2e-6)


@contextmanager
def scripted(bench, role, options=""):
    """Our side of ib_write_bw is the passive one in either role, as the script has no QP."""
    if role == "client":
        ours = bench.server(f"ib_write_bw {options}")
        peer = ScriptedPeer.calling(ours.port)
    else:
        with socket.create_server(("127.0.0.1", bench.free_port())) as listener:
            listener.settimeout(30)
            ours = bench.client(f"ib_write_bw --reversed {options}", listener.getsockname()[1])
            peer = ScriptedPeer(listener.accept()[0], is_client=False)
    with peer:
        yield ours, peer


def finish(peer, scale=1.0):
    """Reports 16,000 messages of 64 KiB a second, which is 1000 MiB/s."""
    peer.trade_records(4)
    peer.report(65536, 5000, 1200 * scale, 1000 * scale, 0.016)
    peer.trade_records(1)


@pytest.mark.parametrize("role", ["client", "server"])
@pytest.mark.parametrize("version, block_bytes", [
    ("5.96", 320), ("6.16", 320), ("6.27", 320), ("6.28", 320), ("6.29", 320), ("6.29", 312),
    ("6.3", 320),
])
def test_release(bench, role, version, block_bytes):
    with scripted(bench, role) as (ours, peer):
        announced = peer.greet(version)
        peer.trade_terms(mtu=b"2")
        if version == "6.28" or min(float(version), announced) >= 6.28:
            answer = peer.exchange(block(block_bytes))
            assert BLOCK_FIELDS.unpack_from(answer) == tuple(DEFAULT_BLOCK.values())
            assert struct.unpack_from("=I", answer, 224)[0] > 0
        finish(peer)
        if float(version) <= 6.16:
            peer.connection.sendall(b"done\0")
        ours.wait()
    assert (ours.row.size, ours.row.peak, ours.row.average) == (65536, 1200, 1000)
    assert ours.banner["Mtu"] == "512[B]"


@pytest.mark.parametrize("version", ["6.06", "6.29"])
def test_report_in_another_unit_is_converted(bench, version):
    with scripted(bench, "client") as (ours, peer):
        peer.greet(version)
        peer.trade_terms()
        if version == "6.29":
            assert peer.exchange(block(320, unit=0))[:80] == block(320, unit=0)[:80]
        finish(peer, scale=2**20 * 8 / 1e9)
    assert (ours.wait().row.peak, ours.row.average) == (1200, 1000)


def test_mismatch_names_each_field(bench):
    with scripted(bench, "client", "-s 4096") as (ours, peer):
        peer.greet("6.29")
        peer.trade_terms()
        peer.exchange(block(320, transport=1, mode=2**31))
    assert "-s is 4096 here and 65536 there" in ours.wait(1).stderr
    assert "-c is RC here and UC there" in ours.stderr


def test_release_too_old(bench):
    with scripted(bench, "server") as (ours, peer):
        peer.greet("5.6")
        assert "5.70" in ours.wait(1).stderr


@pytest.mark.parametrize("cycle, line, named", [
    (2**31, 64, "page size"), (0, 64, "page size"), (4096, 2**30, "cache line"),
    (4096, 48, "cache line"),
])
def test_absurd_sizes_are_refused(bench, cycle, line, named):
    with scripted(bench, "client") as (ours, peer):
        peer.greet("6.06")
        for message in struct.pack(">I", cycle), struct.pack(">I", line), b"5\0":
            peer.exchange(message)
    assert named in ours.wait(1).stderr


@pytest.mark.parametrize("record, named", [
    (RECORD[:50] + b"00:" * 16 + b"00000000:\0", "give -x to both"),
    (RECORD.replace(b":", b";"), "something else than a QP's address"),
])
def test_unusable_record(bench, record, named):
    with scripted(bench, "client") as (ours, peer):
        peer.greet("6.06")
        peer.trade_terms()
        peer.connection.sendall(record)
        assert named in ours.wait(1).stderr


def test_silence_in_set_up_ends_at_the_timeout(bench):
    with scripted(bench, "client", "--timeout 1") as (ours, peer):
        peer.greet("6.06")
        assert "--timeout" in ours.wait(1).stderr


def test_client_that_dies_in_the_run(bench):
    with scripted(bench, "client") as (ours, peer):
        peer.greet("6.06")
        peer.trade_terms()
        peer.trade_records(3)
    assert "lost the peer" in ours.wait(17).stderr
    assert not ours.rows


def test_interrupted_endless_client_ends_its_server(bench):
    with scripted(bench, "client", "--run_infinitely") as (ours, peer):
        peer.greet("6.24")
        peer.trade_terms()
        finish(peer)
    assert not ours.wait().rows
