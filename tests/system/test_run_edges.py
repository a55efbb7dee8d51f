"""How a run starts and ends, and what holding up one side does to the other."""

import fcntl
import json
import operator
import os
import signal
import time

import pytest
from pytest import approx

from noise import undisturbed

LINK = "--rate 800Mbps"
LINK_BYTES_PER_S = 100e6


def full_pipe():
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
    return reader, writer


@pytest.mark.both
@pytest.mark.threads
def test_a_side_whose_output_blocks_is_not_cut_off(bench):
    """Before the run, between two sizes and in mid-run, at once."""
    pairs = []
    for options in ["-n 5", "-n 5 -s 8,16 --output bandwidth",
                    "-D 0.2 -s 8 --rate_limit=0.0001 --interval 0.05 --json-lines=-"]:
        reader, writer = full_pipe()
        pairs.append((reader, bench.start_pair("ib_send_bw -e --timeout 2", client=options,
                                               client_stdout=writer)))
        os.close(writer)
    time.sleep(3)
    for reader, (server, client) in pairs:
        assert server.running and client.running
        with open(reader, "rb") as output:
            assert output.read().strip(b"\0")
        client.wait()
        assert server.wait().rows


def test_a_lossy_sender_whose_output_blocks_is_waited_for(bench):
    reader, writer = full_pipe()
    server, client = bench.start_pair(
        "ib_send_bw -c UD -s 8 -n 200 -e --timeout 1", client_stdout=writer,
        client="--rate_limit=1000 --rate_units=p --interval 0.05 --json-lines=-",
        client_sim="--drop-every 20")
    os.close(writer)
    time.sleep(3)
    with open(reader, "rb") as output:
        output.read()
    client.wait()
    assert server.wait().rows


def test_counted_directions_that_do_not_overlap_are_not_added(bench):
    # The client's first message stalls until the server has sent all.
    pair = bench.pair("ib_write_bw -b -n 100 -t 4 --out_json", server_sim=LINK,
                      client_sim=f"{LINK} --stall 1:300ms")
    both, *directions = pair.client.json["runs"]
    assert pair.client.row.average == pair.server.row.average
    assert both["bandwidth"]["bytes_per_s"] * both["seconds"] == approx(200 * 65536)
    assert both["seconds"] >= 0.3
    assert both["bandwidth"]["peak_bytes_per_s"] < 1.1 * LINK_BYTES_PER_S
    assert len(directions) == 2


def test_counted_directions_start_together(bench):
    """A side that is ready 0.3 s late costs a run of 0.07 s nothing."""
    def check():
        _, client = bench.pair("ib_write_bw -b -n 100 -t 4 --perform_warm_up -e --out_json",
                               server="-d sim1", server_sim=LINK,
                               client_sim=f"{LINK} --stall 2:300ms")
        assert client.json["runs"][0]["bandwidth"]["bytes_per_s"] == approx(
            2 * LINK_BYTES_PER_S, rel=0.05)
    undisturbed(check)


def test_a_warm_up_that_hangs_ends_both_directions(bench):
    pair = bench.pair("ib_write_bw -b -s 8 --perform_warm_up --timeout 0.5", status=17,
                      client_sim="--stall 2:60s")
    assert all("no progress" in side.stderr for side in pair)


def test_counted_directions_that_overlap_are_added(bench):
    def check():
        _, client = bench.pair("ib_write_bw -b -n 300 -e --out_json", server="-d sim1", sim=LINK)
        assert client.json["runs"][0]["bandwidth"]["bytes_per_s"] == approx(
            2 * LINK_BYTES_PER_S, rel=0.05)
    undisturbed(check)


@pytest.mark.parametrize("command", ["ib_write_bw", "ib_read_bw", "ib_send_bw", "ib_send_bw -b"])
def test_a_timed_run_does_not_wait_for_a_long_queue(bench, command):
    # The queue holds 100 s of messages.
    pair = bench.pair(f"{command} -s 100k -t 1000 -D 0.2 -e", server="-d sim1",
                      sim="--rate 8Mbps", timeout=20)
    assert 0 < pair.client.row.iterations < 200
    assert pair.client.row.average == pair.server.row.average


@pytest.mark.parametrize("options, depth", [
    ("-s 64M --repeat 2 -D 0.01", "16"), ("-s 64M --repeat 2 -D 0.01 -t 99", "99"),
    ("-s 64M -D 0.01", "128"),
])
def test_timed_runs_in_a_row_queue_a_gibibyte_at_most(bench, options, depth):
    assert bench.pair(f"ib_write_bw {options}", sim="--null").client.banner["TX depth"] == depth


@pytest.mark.unsanitized
@pytest.mark.parametrize("options", ["", "-b"])
def test_no_datagram_is_sent_before_its_receiver_runs(bench, tmp_path, options):
    # Each of the server's threads starts 0.15 s late, and its receives last for 0.05 s.
    late = f"strace -f -o {tmp_path}/calls -e trace=clone,clone3 " \
        "-e inject=clone,clone3:delay_enter=150000"

    def check():
        _, client = bench.pair(f"ib_send_bw -c UD -s 8 -D 0.2 -r 50 --rate_limit=1000 "
                               f"--rate_units=p --out_json {options}", server_wrap=late)
        assert client.json["runs"][0]["delivery"]["lost"] == 0
    undisturbed(check)


@pytest.mark.unsanitized
@pytest.mark.parametrize("options", ["-c UD", "-c UC"])
def test_two_way_loss_from_a_stock_server_is_counted(bench, options):
    _, client = bench.pair(f"ib_send_bw -b -s 64 -n 1000 -F {options}", client="--out_json",
                           stock="server", server_sim="--drop 5%", timeout=20)
    inbound = client.json["runs"][2]["delivery"]
    assert inbound["sent"] == 1000 and 20 < inbound["lost"] < 100


@pytest.mark.unsanitized
def test_loss_that_leaves_stock_waiting_is_counted_too(bench):
    _, client = bench.start_pair("ib_send_bw -b -c UD -s 64 -n 1000 -F", client="--timeout 1",
                                 stock="server", sim="--drop-every 20")
    assert "950 of 1000 messages from the peer arrived" in client.wait(17).stderr


def test_a_full_server_takes_a_client_that_follows_at_once(bench):
    server = bench.server("rdmaperf serve --max-clients 1 --wait_destroy 0.3")
    for _ in range(2):
        bench.client("ib_write_bw -n 5", server.port).wait()


@pytest.mark.parametrize("command", [
    "ib_write_bw -n 100 --interval 30", "ib_send_bw -n 200 --interval 0.11",
    "ib_write_bw -b -n 100 --interval 30",
])
def test_the_intervals_hold_every_message(bench, command):
    run = bench.pair(f"{command} -e -Q 1 --out_json", sim=LINK).client.json["runs"][0]
    points = run["series"]["points"]
    messages = sum(map(operator.mul, points["messages_per_s"], points["seconds"]))
    if "-b" in command:
        assert run["bandwidth"]["messages"] * 1.01 < messages < run["bandwidth"]["messages"] * 2.01
    else:
        assert messages == approx(run["bandwidth"]["messages"])


def test_two_way_intervals_of_unlike_lengths(bench):
    def check():
        _, client = bench.pair("ib_write_bw -b -n 800 -e -Q 1", sim=LINK,
                               server="-d sim1 --interval 0.06", client="--interval 0.1 --out_json")
        rates = client.json["runs"][0]["series"]["points"]["bytes_per_s"]
        assert rates[:4] == approx([2 * LINK_BYTES_PER_S] * 4, rel=0.1)
    undisturbed(check)


@pytest.mark.parametrize("limit, status", [("", 0), ("--limit_bw=1 --limit-intervals", 3)])
def test_two_way_intervals_need_the_peers(bench, limit, status):
    server, _ = bench.pair("ib_write_bw -b -D 0.2 -e", sim=LINK, server=f"--interval 0.05 {limit}",
                           server_status=status, client_status=None)
    assert server.stderr.count("give --interval to the client") == 1


def test_two_way_intervals_stay_true_after_a_late_one(bench):
    def check():
        pair = bench.start_pair("ib_write_bw -b -n 1500 -e -Q 1 --interval 0.05 --out_json",
                                server="-d sim1", sim=LINK)
        pair.client.wait_for(r"0\.1\d+ s")
        pair.client.signal(signal.SIGSTOP)
        time.sleep(0.15)
        pair.client.signal(signal.SIGCONT)
        for side in pair.wait():
            rates = side.json["runs"][0]["series"]["points"]["bytes_per_s"]
            assert max(rates[-10:-1]) == approx(2 * LINK_BYTES_PER_S, rel=0.1)
    undisturbed(check)


@pytest.mark.parametrize("options, lengths", [
    ("-D 0.45", [0.2, 0.2, 0.05]), ("-D 0.4", [0.2, 0.2]), ("-D 0.4 -b", [0.2, 0.2]),
    ("-D 0.41", [0.2, 0.2]),
])
def test_a_timed_runs_intervals_reach_its_end(bench, options, lengths):
    def check():
        pair = bench.pair(f"ib_write_bw {options} -t 4 -Q 1 -e --interval 0.2 --out_json", sim=LINK)
        for side in pair if "-b" in options else [pair.client]:
            series = side.json["runs"][0]["series"]
            assert series["points"]["seconds"] == approx(lengths, abs=0.03)
            assert series["lowest"]["seconds"] > 0.1
    undisturbed(check)


@pytest.mark.unsanitized
@pytest.mark.parametrize("path", ["out.json", "-"])
def test_memory_does_not_grow_with_the_runs(bench, tmp_path, path):
    def peak_kib(repeats):
        _, client = bench.pair(f"ib_write_bw -s 8,16 -n 5 --repeat {repeats} --interval 1",
                               client=f"--out_json_file={path}", sim="--null",
                               client_wrap=f"/usr/bin/time -f %M -o {tmp_path}/peak")
        text = client.stdout if path == "-" else (client.directory / path).read_text()
        assert [run["run"] for run in json.loads(text)["runs"]] == list(range(2 * repeats))
        assert not list(client.directory.glob(".rdmaperf-*"))
        return int((tmp_path / "peak").read_text())
    assert peak_kib(250) - peak_kib(2) < 1024
