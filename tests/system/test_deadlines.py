"""No fault leaves a side hanging or passing, and a slow run is never cut off."""

import signal
import time

import pytest

from harness import PROGRAMS
from noise import undisturbed

LONG = "-D 100 -s 8"
MODES = [f"{program} {LONG}" for program in PROGRAMS] + [
    f"ib_send_bw {LONG} -b -e", f"ib_send_lat {LONG} -e -c UD", "ib_send_bw --run_infinitely -D 99",
    "ib_write_lat -n 1000000000", f"ib_read_bw {LONG} -q 2 --threads 2",
]
# Keeps a side that waits from taking a whole core.
SLOW = "--latency 1ms"
ROLES = ["server", "client"]


def running_pair(bench, command, **options):
    pair = bench.start_pair(command, sim=SLOW, **options)
    for side, role in zip(pair, ROLES):
        if options.get("stock") != role:
            side.wait_for("remote address")
    # Nothing is printed as the traffic begins.
    time.sleep(0.5 if "stock" in options or bench.name != "sim" else 0.15)
    return pair


def split(pair, role):
    return pair if role == "server" else pair[::-1]


def assert_failed_cleanly(side, cause):
    assert cause in side.stderr
    assert not side.rows and "results" not in side.json and not side.json["verdict"]["passed"]


@pytest.mark.parametrize("command", MODES)
@pytest.mark.parametrize("role", ROLES)
def test_a_killed_peer_is_named_within_a_second(bench, command, role):
    def check():
        victim, survivor = split(running_pair(bench, f"{command} --out_json"), role)
        victim.signal(signal.SIGKILL)
        survivor.wait((1, 17), timeout=1)
        assert_failed_cleanly(survivor, "lost the peer")
        assert not survivor.stats["alive"]
    undisturbed(check)


@pytest.mark.unsanitized
@pytest.mark.parametrize("program", ["ib_write_lat", "ib_send_lat", "ib_send_bw", "ib_read_bw"])
@pytest.mark.parametrize("role", ROLES)
def test_a_killed_stock_peer_is_named_within_a_second(bench, program, role):
    def check():
        pair = running_pair(bench, f"{program} {LONG} -F --out_json", stock=role)
        victim, survivor = split(pair, role)
        victim.signal(signal.SIGKILL)
        assert_failed_cleanly(survivor.wait((1, 17), timeout=1), "lost the peer")
    undisturbed(check)


@pytest.mark.rxe
@pytest.mark.parametrize("command", ["ib_write_lat", "ib_send_bw -e", "ib_read_bw -R"])
def test_a_killed_peer_on_a_real_stack(bench, command):
    server, client = running_pair(bench, f"{command} {LONG} --out_json")
    server.signal(signal.SIGKILL)
    assert_failed_cleanly(client.wait((1, 17), timeout=8), "lost the peer")


@pytest.mark.parametrize("program", ["ib_write_bw", "ib_send_lat"])
@pytest.mark.parametrize("role", ROLES)
def test_a_stopped_peer_ends_the_run_at_the_timeout(bench, program, role):
    pair = running_pair(bench, f"{program} {LONG} --timeout 1.5 --out_json")
    victim, survivor = split(pair, role)
    victim.signal(signal.SIGSTOP)
    assert_failed_cleanly(survivor.wait(17, timeout=8), "--timeout")


@pytest.mark.unsanitized
def test_a_stopped_stock_sender_ends_the_run_at_the_timeout(bench):
    server, client = running_pair(bench, f"ib_send_bw {LONG} -F", server="--timeout 1 --out_json",
                                  stock="client")
    client.signal(signal.SIGSTOP)
    assert_failed_cleanly(server.wait(17, timeout=8), "--timeout")


@pytest.mark.parametrize("program", ["ib_write_bw -s 64 -Q 1", "ib_read_lat", "ib_send_lat -e"])
def test_a_stalled_path_gives_the_figures_so_far(bench, program):
    server, client = bench.pair(f"{program} --timeout 1 --out_json", client_sim="--stall 500:100s",
                                status=17, timeout=10)
    for side in server, client:
        assert_failed_cleanly(side, "no progress")
    run, = client.json["runs"]
    done = run["bandwidth"]["messages"] if "bandwidth" in run else run["latency"]["samples"]
    assert not run["finished"] and 490 <= done <= 499


@pytest.mark.parametrize("command, sim", [
    ("ib_write_bw -n 1 --rate_limit=0.5 --rate_units=p", ""),
    ("ib_send_bw -c UD -n 1 --rate_limit=0.5 --rate_units=p -e", ""),
    ("ib_read_bw -n 1 -s 4M -e", "--rate 16Mbps"),
    ("ib_write_bw -n 64 -Q 64 -e", "--rate 16Mbps"),
    ("ib_send_lat -n 1 --latency_gap 2000000", ""),
])
@pytest.mark.unsanitized
def test_a_slow_run_is_not_cut_off(bench, command, sim):
    _, client = bench.pair(f"{command} --timeout 1", sim=sim)
    assert client.elapsed_s > 1.9 and client.rows


@pytest.mark.unsanitized
def test_a_passive_server_waits_for_a_busy_stock_client(bench):
    server, _ = bench.pair("ib_read_bw -D 3 -F", server="--timeout 1", stock="client", sim=SLOW)
    assert server.row.average > 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("command", ["ib_write_bw", "ib_send_bw -e -b", "ib_write_lat"])
@pytest.mark.parametrize("role", ROLES)
def test_a_signal_leaves_by_the_cleanup_path_and_tells_the_peer(bench, number, command, role):
    pair = running_pair(bench, f"{command} {LONG} --out_json")
    victim, survivor = split(pair, role)
    victim.signal(number)
    victim.wait(128 + number)
    survivor.wait((1, 17))
    for side in pair:
        assert_failed_cleanly(side, f"signal {number}")
        assert not side.stats["alive"]


@pytest.mark.parametrize("command", ["ib_write_bw", "ib_send_bw -e", "ib_read_bw -b"])
@pytest.mark.parametrize("role", ROLES)
def test_an_interrupt_is_how_an_endless_run_ends(bench, command, role):
    pair = bench.start_pair(f"{command} --run_infinitely -D 0.1", sim=SLOW)
    pair.client.wait_until(lambda: len(pair.client.rows) >= 2, "two rows")
    split(pair, role)[0].signal(signal.SIGINT)
    assert max(row.average for row in pair.wait().client.rows) > 0


@pytest.mark.unsanitized
def test_an_endless_two_way_row_holds_both_directions(bench):
    def check():
        pair = bench.start_pair("ib_write_bw --run_infinitely -D 0.2 -b", server="-t 20",
                                client="-t 100", sim="--latency 20ms")
        pair.client.wait_until(lambda: len(pair.client.rows) >= 2, "two rows")
        pair.client.signal(signal.SIGINT)
        assert pair.wait().client.rows[1].rate * 1e6 == pytest.approx(1000 + 5000, rel=0.1)
    undisturbed(check)


@pytest.mark.parametrize("program", ["ib_write_bw", "ib_send_lat", "ib_send_bw -c UD"])
def test_a_link_that_goes_down_is_named(bench, program):
    pair = bench.pair(f"{program} {LONG} --out_json", client_sim="--link-down 500", status=17)
    for side in pair:
        assert_failed_cleanly(side, "port 1 of sim0")


def test_a_dead_path_is_named(bench):
    pair = bench.pair("ib_write_bw -u 8 --out_json", client_sim="--drop all", status=17)
    for side in pair:
        assert_failed_cleanly(side, "did not answer")


def test_a_stock_peer_with_another_size_does_not_pass(bench):
    server, _ = bench.start_pair("ib_send_bw -F", server="-s 100", client="-s 64", stock="client")
    assert "64 bytes, not 100" in server.wait(17).stderr and not server.rows


@pytest.mark.parametrize("count, cause", [(100, "100 of 1000"), (5000, "more than 1000")])
def test_a_stock_peer_with_another_count_does_not_pass(bench, count, cause):
    server, _ = bench.start_pair("ib_send_bw -F -s 64", client=f"-n {count}", stock="client")
    assert cause in server.wait(17).stderr and not server.rows


@pytest.mark.unsanitized
@pytest.mark.parametrize("command, stock, fault, cause", [
    ("ib_send_bw -c UD", "client", "--drop all", "nothing arrived"),
    ("ib_send_bw -s 64 -Q 1", "client", "--stall 2000:100s", "stopped arriving"),
    ("ib_send_lat -c UD", "server", "--drop-every 20", "stopped arriving"),
])
def test_a_timer_does_not_hide_a_dead_path_to_stock(bench, command, stock, fault, cause):
    pair = bench.start_pair(f"{command} -D 2 -F --out_json", stock=stock, client_sim=fault)
    assert_failed_cleanly(split(pair, stock)[1].wait(17), cause)


def test_a_link_that_goes_down_behind_the_router(bench, router):
    pair = running_pair(bench, f"ib_write_bw {LONG} --timeout 3 --out_json", server="-d rxe1",
                        client="-d rxe2")
    router.link_down(2)
    for side in pair.wait(17):
        assert_failed_cleanly(side, "port 1 of rxe2")


def test_a_path_that_dies_behind_the_router(bench, router):
    pair = running_pair(bench, f"ib_read_bw {LONG} --timeout 3 --out_json", server="-d rxe1",
                        client="-d rxe2")
    router.netem(1, "loss 100%")
    for side in pair.wait(17):
        assert_failed_cleanly(side, "no progress")


def test_keepalive_notices_a_dead_stock_host_behind_the_router(bench, router):
    with router.tcp_through(source=2, target=1):
        server, _ = running_pair(bench, f"ib_write_bw {LONG} -F", stock="client", client="-d rxe2",
                                 server="-d rxe1 --timeout 3 --out_json", host=router.address(1))
        router.netem(1, "loss 100%")
        router.netem(2, "loss 100%")
        assert_failed_cleanly(server.wait(17), "stopped answering")
