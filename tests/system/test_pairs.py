"""Every program in its main modes, against ourselves and against stock in both roles."""

import os
import signal

import pytest

from harness import BANDWIDTH_PROGRAMS, LATENCY_PROGRAMS, PROGRAMS

ALL_SIZES = [1 << power for power in range(1, 24)]
SILENT_SERVERS = ("ib_read_lat", "ib_atomic_lat")
any_peer = pytest.mark.parametrize("stock", [None, "server", "client"],
                                   ids=["ours", "stock_server", "stock_client"])


def on_both(*values):
    return pytest.param(*values, marks=pytest.mark.both)


def small(program):
    """Returns the options for a small message, and its size."""
    return ("", 8) if "atomic" in program else ("-s 512", 512)


def assert_consistent(row):
    if hasattr(row, "rate"):
        # Each column is rounded to its last digit.
        assert row.average == pytest.approx(row.rate * 1e6 * row.size / 2**20,
                                            abs=0.006 + row.size * 1e-6)
        assert row.rate > 0
    elif hasattr(row, "tps"):
        assert row.t_avg > 0 and row.tps > 0
    else:
        assert 0 < row.t_min <= row.t_typical <= row.p99 <= row.p99_9 <= row.t_max
        assert row.t_min <= row.t_avg <= row.t_max


def run_counted(bench, program, options, stock, qps=1):
    size_option, size = small(program)
    pair = bench.pair(f"{program} {size_option} -n 40 {options}", stock=stock)
    # With --reversed the listener drives the test.
    passive, active = reversed(pair) if "--reversed" in options else pair
    assert (active.row.size, active.row.iterations) == (size, 40 * qps)
    assert_consistent(active.row)
    if program in SILENT_SERVERS:
        assert passive.rows == []
    else:
        assert (passive.row.size, passive.row.iterations) == (size, 40 * qps)
    return pair


@pytest.mark.both
@any_peer
@pytest.mark.parametrize("program", PROGRAMS)
def test_counted(bench, program, stock):
    server, client = run_counted(bench, program, "", stock)
    assert server.banner["title"] == client.banner["title"]
    if program in ("ib_write_bw", "ib_read_bw", "ib_atomic_bw"):
        assert server.row.average == client.row.average


@pytest.mark.threads
@pytest.mark.parametrize("program", PROGRAMS)
def test_no_options(bench, program):
    _, client = bench.pair(program)
    size = 8 if "atomic" in program else 65536 if program in BANDWIDTH_PROGRAMS else 2
    assert (client.row.size, client.row.iterations) == (
        size, 5000 if program == "ib_write_bw" else 1000)
    assert_consistent(client.row)


@any_peer
@pytest.mark.parametrize("program", [on_both("ib_write_bw"), "ib_read_bw", on_both("ib_send_bw"),
                                     "ib_atomic_bw"])
def test_both_ways_on_several_qps(bench, program, stock):
    server, client = run_counted(bench, program, "-b -q 3", stock, qps=3)
    assert "Bidirectional" in client.banner["title"]
    assert server.row.rate == pytest.approx(client.row.rate, abs=2e-6)


@any_peer
@pytest.mark.parametrize("program", BANDWIDTH_PROGRAMS)
def test_several_qps(bench, program, stock):
    _, client = run_counted(bench, program, "-q 4", stock, qps=4)
    assert client.stdout.count("remote address") == 4


@any_peer
@pytest.mark.parametrize("program, transport", [
    on_both("ib_write_bw", "UC"), ("ib_send_bw", "UC"), on_both("ib_send_bw", "UD"),
    ("ib_write_lat", "UC"), ("ib_send_lat", "UC"), on_both("ib_send_lat", "UD")])
def test_unreliable_transports(bench, program, transport, stock):
    for side in run_counted(bench, program, f"-c {transport}", stock):
        assert side.banner["Connection type"] == transport


@any_peer
@pytest.mark.parametrize("program", [name for name in PROGRAMS if "write" not in name])
def test_events(bench, program, stock):
    assert "Test with events" in run_counted(bench, program, "-e", stock).client.stdout


@pytest.mark.rxe
@any_peer
@pytest.mark.parametrize("program", ["ib_send_bw", "ib_send_lat"])
def test_our_events_on_soft_roce(bench, program, stock):
    """Stock polls here: with -e, its ib_send_lat hangs on Soft-RoCE, whatever its peer."""
    ours = {side: "-e" for side in ("server", "client") if side != stock}
    pair = bench.pair(f"{program} -s 512 -n 200", stock=stock, **ours)
    assert [side.row.iterations for side in pair] == [200, 200]
    assert all("Test with events" in getattr(pair, side).stdout for side in ours)


@any_peer
@pytest.mark.parametrize("program", [on_both("ib_write_bw"), "ib_read_bw", "ib_send_bw"])
def test_reversed(bench, program, stock):
    server, client = run_counted(bench, program, "--reversed", stock)
    assert "TX depth" in server.banner and "TX depth" not in client.banner


def check_all_sizes(bench, command, stock, sizes):
    _, client = bench.pair(f"{command} -a -n 5", stock=stock)
    assert [(row.size, row.iterations) for row in client.rows] == [(size, 5) for size in sizes]
    for row in client.rows:
        assert_consistent(row)


@pytest.mark.parametrize("program", [program for program in PROGRAMS if "atomic" not in program])
def test_all_sizes(bench, program):
    check_all_sizes(bench, program, None, ALL_SIZES)


# Stock pauses for a quarter of a second or more at every size.
@pytest.mark.unsanitized
@pytest.mark.parametrize("program, stock", [
    ("ib_write_bw", "client"), ("ib_read_bw", "server"), ("ib_read_lat", "server")])
def test_all_sizes_with_stock(bench, program, stock):
    check_all_sizes(bench, program, stock, ALL_SIZES)


@pytest.mark.unsanitized
@pytest.mark.parametrize("program, stock", [
    on_both("ib_send_bw", None), on_both("ib_send_bw", "server"), ("ib_send_bw", "client"),
    on_both("ib_send_lat", None), ("ib_send_lat", "server"), on_both("ib_send_lat", "client")])
def test_all_sizes_on_ud_end_at_the_mtu(bench, program, stock):
    check_all_sizes(bench, f"{program} -c UD -m 256", stock, ALL_SIZES[:8])


def check_timed(bench, program, timing, stock):
    size_option, size = small(program)
    _, client = bench.pair(f"{program} {size_option} {timing}", stock=stock)
    assert client.row.size == size and client.row.iterations > 0
    assert hasattr(client.row, "tps") == (program in LATENCY_PROGRAMS)
    assert_consistent(client.row)
    assert client.elapsed_s >= 1


@pytest.mark.parametrize("program", [on_both(PROGRAMS[0]), *PROGRAMS[1:]])
def test_timed(bench, program):
    check_timed(bench, program, "-D 1", None)


@pytest.mark.unsanitized
@pytest.mark.parametrize("program, stock", [
    on_both("ib_write_bw", "server"), ("ib_write_bw", "client"),
    ("ib_send_bw", "server"), on_both("ib_send_bw", "client"),
    ("ib_send_lat", "server"), ("ib_write_lat", "client"), ("ib_read_lat", "client")])
def test_timed_with_stock(bench, program, stock):
    check_timed(bench, program, "-D 3 -f 1", stock)


@pytest.mark.threads
@pytest.mark.parametrize("command", [on_both("ib_write_bw"), "ib_send_bw", "ib_read_bw -b"])
def test_endless_until_ctrl_c(bench, command):
    pair = bench.start_pair(f"{command} -s 512 --run_infinitely -D 1")
    pair.client.wait_until(lambda: pair.client.rows, "a row")
    pair.client.signal(signal.SIGINT)
    pair.wait()
    assert_consistent(pair.client.rows[0])


@pytest.mark.parametrize("program, stock", [
    on_both("ib_write_bw", "server"), ("ib_write_bw", "client"),
    ("ib_send_bw", "server"), on_both("ib_send_bw", "client")])
def test_endless_with_stock(bench, program, stock):
    server, client = bench.start_pair(f"{program} -s 512 --run_infinitely -D 1", stock=stock,
                                      wrap="stdbuf -oL")
    assert_consistent(client.wait_until(lambda: client.rows, "a row")[0])
    assert server.running
    client.signal(signal.SIGINT)
    if stock == "server":
        client.wait()
    else:
        # Stock just dies, which our server cannot tell from a crash; but it must end.
        server.wait([0, 17])


@pytest.mark.parametrize("program", [on_both(PROGRAMS[0]), *PROGRAMS[1:]])
def test_no_device_fails_and_says_why(bench, program):
    # Where there are devices, hide them as a container without them does.
    unshare = "unshare --mount" + (" --map-root-user" if os.geteuid() else "")
    hide = f"{unshare} sh -c 'mount -t tmpfs none /dev/infiniband && exec \"$@\"' -"
    wrap = hide if os.path.exists("/dev/infiniband") else ""
    for arguments in "", "--loopback", "127.0.0.1":
        run = bench.run(f"{program} {arguments}", sim=None, wrap=wrap, status=1)
        assert "no RDMA device" in run.stderr
        assert run.stdout == ""
