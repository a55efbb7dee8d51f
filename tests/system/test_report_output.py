"""Limits, the lines that further options add, and output that cannot be written."""

import array
import fcntl
import os
import pty
import re
import select
import signal
import statistics
import termios

import pytest

from harness.results import valid


@pytest.mark.both
def test_limits_judge_every_size(bench):
    _, client = bench.pair("ib_write_bw -s 2,64 -n 50", client="-y 100000 -w 1e-9 --out_json",
                           client_status=3)
    assert "--limit_msgrate was missed at sizes 2, 64:" in client.stderr
    assert "--limit_bw" not in client.stderr
    assert [row.size for row in client.rows] == [2, 64]


def test_only_the_sizes_that_miss_are_named(bench):
    # One message in flight for 1 ms: at most 0.002 and 1000 MiB/sec.
    client = bench.run("ib_write_bw -s 2,1M -n 20 -t 1 --limit_bw=1 --loopback --out_json",
                       sim="--latency 1ms", status=3)
    document = valid(client.json)
    assert "--limit_bw was missed at size 2:" in document["verdict"]["reason"]
    assert document["limits"][0]["missed_sizes_bytes"] == [2]
    assert [run["missed_limit"] for run in document["runs"]] == [True, False]


@pytest.mark.parametrize("command, sim, met, missed", [
    ("ib_write_bw -n 100", "--rate 1Gbps", "-w 0.01%", "-w 1.1%"),
    ("ib_read_lat -n 200", "--stall 150:50ms", "--limit-lat=p90=49ms", "--limit-lat=max=49ms"),
    ("ib_send_bw -c UD -n 400", "--drop-every 10", "--limit-loss=10%", "--limit-loss=9.9%"),
])
def test_limit_against_a_known_device(bench, command, sim, met, missed):
    bench.pair(command, client_sim=sim, client=met)
    _, client = bench.pair(command, client_sim=sim, client=missed, client_status=3)
    assert "was missed at size" in client.stderr and client.row


def test_side_without_figures_says_that_it_did_not_judge(bench):
    server, _ = bench.pair("ib_read_lat -F -n 100", stock="client", server="--limit-lat=max=1ns")
    assert "WARNING: --limit-lat max was not judged" in server.stderr


@pytest.mark.parametrize("ours, option, status, words", [
    ("server", "", 0, "was not judged"), ("client", "--reversed", 3, "cannot be judged")])
def test_sizes_that_a_stock_peer_keeps_to_itself_do_not_pass(bench, ours, option, status, words):
    pair = bench.pair(f"ib_write_bw -a -F -n 5 {option}",
                      stock="client" if ours == "server" else "server",
                      **{ours: "--limit_bw=0.001", f"{ours}_status": status})
    assert re.search(f"--limit_bw {words} at sizes 2, 4, .*, 4194304:", getattr(pair, ours).stderr)


def test_delivery_is_no_error(bench):
    for side in bench.pair("ib_send_bw -c UD -n 400", client_sim="--drop-every 10"):
        assert re.search(r"360 of 400 messages \w+ the peer arrived, 40 lost \(10%\)", side.stderr)
        assert not re.search("error|fail", side.stdout + side.stderr, re.IGNORECASE)


def test_a_stall_shows_in_the_intervals(bench):
    # About 0.5 s of traffic and a stall of 0.5 s, so the average is far above the limit.
    _, client = bench.pair("ib_write_bw -n 1000 --interval 0.1", sim="--rate 1Gbps",
                           client_sim="--rate 1Gbps --stall 500:500ms",
                           client="--limit_bw=1 --limit-intervals --out_json", client_status=3)
    assert "as low as 0 MiB/sec" in client.stderr and client.row.average > 1
    assert re.search(r"MsgRate\[Mpps\]\n 65536 .*\n lowest .* 0\.00 MiB/sec", client.stdout)
    series = valid(client.json)["runs"][0]["series"]
    assert client.stdout.count("\n interval ") == series["intervals"]
    assert series["lowest"]["bytes_per_s"] == min(series["points"]["bytes_per_s"]) == 0


@pytest.mark.both
def test_timed_latency_has_percentiles_and_a_histogram(bench):
    _, client = bench.pair("ib_read_lat -D 0.5",
                           client="--percentiles=50,97.5 --draw-histogram --out_json")
    latency = client.json["runs"][0]["latency"]
    percentiles = dict(zip(*latency["percentiles"].values()))
    printed = re.search(r"percentiles: p50 (\S+), p97.5 (\S+) usec", client.stdout).groups()
    assert [*map(float, printed)] == pytest.approx(
        [latency["median_ns"] / 1000, percentiles[97.5] / 1000], abs=0.006)
    bars = re.findall(r" to +\S+ +(\d+) +\S+%  =+\n", client.stdout)
    assert sum(map(int, bars)) == latency["samples"] > 0
    assert client.row.tps > 0 and "BW" not in client.stdout


def test_repeats(bench):
    client = bench.run("ib_write_bw -n 100 --repeat 3 --loopback --out_json")
    median = statistics.median(row.average for row in client.rows)
    assert f" size 65536, 3 repeats: median {median:.2f} MiB/sec" in client.stdout
    [summary] = valid(client.json)["repeats"]
    assert summary["bytes_per_s"]["median"] / 2**20 == pytest.approx(median, abs=0.006)


def test_explain_and_counters(bench, tmp_path):
    counters = tmp_path / "sysfs/sim0/ports/1/counters"
    counters.mkdir(parents=True)
    (counters / "port_xmit_packets").write_text("0\n")
    _, client = bench.pair("ib_write_bw -n 500 -q 2", sim="--rate 2Gbps",
                           client_sim=f"--rate 2Gbps --sysfs {tmp_path}/sysfs",
                           client="--explain -W counters/port_xmit_packets --out_json")
    [run] = valid(client.json)["runs"]
    assert "\n\tcounters/port_xmit_packets=1000\n\n" in client.stdout
    assert " local counters: counters/port_xmit_packets +1000\n" in client.stdout
    assert 0 < run["bandwidth"]["link_share"] <= 0.0201
    assert f"took {100 * run['bandwidth']['link_share']:.1f}% of 100 Gb/sec" in client.stdout
    assert run["sender"]["bottleneck"] == "send_queue" and "send queue" in client.stdout
    assert run["per_qp"]["messages"] == [500, 500]


def test_full_stdout_is_a_failure(bench):
    with open("/dev/full", "w") as full:
        _, client = bench.pair("ib_write_bw -n 100", client_stdout=full, client_status=1,
                               server_status=(1, 17))
    assert "cannot write to standard output: No space left" in client.stderr


def test_reader_that_leaves(bench):
    reader, writer = os.pipe()
    server, client = bench.start_pair("ib_write_bw --run_infinitely -D 0.05", sim="--rate 1Gbps",
                                      client="--out_json", client_stdout=writer)
    os.close(writer)
    server.wait_for("#bytes|remote address")
    os.close(reader)
    assert client.wait(128 + signal.SIGPIPE).json["verdict"]["outcome"] == "signal"
    assert client.stderr.count("error") == 1
    assert "Broken pipe" in server.wait((1, 17)).stderr


def test_signal_is_seen_while_the_reader_stalls(bench):
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 8192)
    client = bench.start("ib_read_lat -n 5000 -U --loopback", stdout=writer)
    os.close(writer)

    def waiting_bytes():
        count = array.array("i", [0])
        fcntl.ioctl(reader, termios.FIONREAD, count)
        return count[0]

    client.wait_until(lambda: waiting_bytes() > 4000, "a full pipe")
    client.signal(signal.SIGTERM)
    client.wait(128 + signal.SIGTERM)
    os.close(reader)


def test_progress_is_for_terminals_and_is_erased(bench):
    terminal, device = pty.openpty()
    server, client = bench.start_pair("ib_send_bw -D 600", sim="--rate 1Gbps",
                                      client_stderr=device)
    seen = bytearray()

    def shows(pattern):
        while select.select([terminal], [], [], 0)[0]:
            seen.extend(os.read(terminal, 4096))
        return re.search(pattern, seen)

    line = client.wait_until(lambda: shows(rb"^ (\d+) s, 65536 bytes, \d+% done, \S+ MiB/sec\r"),
                             "a progress line")
    assert int(line[1]) >= 2
    client.signal(signal.SIGTERM)
    client.wait(128 + signal.SIGTERM)
    assert shows(rb"MiB/sec\r\x1b\[Kib_send_bw: error: stopped by signal")
    assert "% done" not in server.wait(17).stderr
    os.close(terminal)
    os.close(device)


@pytest.mark.both
def test_intervals_pacing_and_explain_on_any_device(bench):
    _, client = bench.pair("ib_write_bw -s 64 -D 1 --interval=0.25 --explain "
                           "--rate_limit=100 --rate_units=p --burst_size=1")
    assert re.search(r"^ interval .* Mpps\n(?s:.*)^ lowest ", client.stdout, re.M)
    assert "limit: this side's --rate_limit" in client.stdout
    assert 0 < client.row.rate <= 110e-6


@pytest.mark.both
def test_open_loop_under_load_on_any_device(bench):
    _, client = bench.pair("ib_send_lat -n 21 --rate=100 --load=1k")
    assert client.row.iterations == 21 and client.elapsed_s >= 0.2
    assert float(re.search(r"background load:.* (\S+) Mpps", client.stdout)[1]) > 0
