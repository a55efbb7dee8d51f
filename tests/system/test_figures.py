"""Every figure in the tables, on a device with known delays."""

import re

import pytest
from pytest import approx

from harness import LATENCY_PROGRAMS
from noise import undisturbed

pytestmark = pytest.mark.unsanitized

MIB = 2**20
LINK = "--rate 800Mbps"
LINK_BYTES_PER_S = 100e6


def alone(bench, command, sim):
    return bench.run(f"{command} --loopback --out_json", sim=sim)


def samples_of(process):
    return [float(value) for value in re.findall(r"^\d+, (\S+)$", process.stdout, re.M)]


@pytest.mark.parametrize("program", LATENCY_PROGRAMS)
def test_latency_is_the_delay(bench, program):
    def check():
        row = alone(bench, f"{program} -n 200", "--latency 200us").row
        assert row.iterations == 200
        assert 199 <= row.t_min <= row.t_typical <= 210
        assert row.t_typical <= row.p99 <= row.p99_9 <= row.t_max
    undisturbed(check)


def test_statistics_are_those_of_the_samples(bench):
    client = alone(bench, "ib_read_lat -n 2000 -U", "--latency 20us,40us,90us")
    samples = sorted(samples_of(client))
    mean = sum(samples) / 2000
    deviation = (sum((sample - mean)**2 for sample in samples) / 2000)**0.5
    row = client.row
    assert len(samples) == 2000
    assert [row.t_min, row.t_max, row.t_avg, row.t_stdev] == approx(
        [samples[0], samples[-1], mean, deviation], rel=2e-5, abs=0.006)
    assert [row.t_typical, row.p99, row.p99_9] == approx(
        [(samples[999] + samples[1000]) / 2, samples[1979], samples[1997]], rel=1.2e-3)


def test_jitter_below_a_microsecond_shows(bench):
    def check():
        row = alone(bench, "ib_read_lat -n 40", "--latency 1us,2us").row
        assert row.t_stdev == approx(0.5, abs=0.1)
    undisturbed(check)


def test_a_stall_is_the_maximum_and_in_the_mean(bench):
    row = alone(bench, "ib_read_lat -n 1000", "--stall 500:50ms").row
    assert row.t_max >= 50000 and row.t_avg >= 50 and row.t_typical < 40


@pytest.mark.parametrize("program", LATENCY_PROGRAMS)
def test_the_gap_is_not_latency_on_either_side(bench, program):
    def check():
        pair = bench.pair(f"{program} -n 40 --latency_gap 3000", sim="--latency 100us")
        assert pair.client.elapsed_s > 40 * 0.003
        for row in pair.client.rows + pair.server.rows:
            assert 99 <= row.t_typical <= 130
    undisturbed(check)


def test_stocks_calibration_is_not_latency(bench):
    def check():
        for program, stock in [("ib_send_lat", "server"), ("ib_write_lat", "client")]:
            pair = bench.pair(f"{program} -n 20 -F", stock=stock)
            assert (pair.client if stock == "server" else pair.server).row.t_max < 80000
    undisturbed(check)


@pytest.mark.parametrize("program, legs", [("ib_read_lat", 1), ("ib_send_lat", 2)])
def test_timed_latency(bench, program, legs):
    def check():
        client = alone(bench, f"{program} -D 0.4 -f 0.1", "--latency 500us")
        row, run = client.row, client.json["runs"][0]
        assert row.t_avg == approx(500, rel=0.05)
        assert row.tps == approx(1e6 / (legs * row.t_avg), rel=1e-3)
        assert row.iterations == approx(0.2 * row.tps, rel=0.05)
        assert run["latency"]["median_ns"] == approx(500e3, rel=0.03)
    undisturbed(check)


def test_cycles_are_the_same_figure_in_ticks(bench):
    def check():
        short, long = (alone(bench, "ib_read_lat -n 50 -C", f"--latency {delay}").row.t_typical
                       for delay in ("100us", "300us"))
        assert short > 100 * 10 and long / short == approx(3, rel=0.03)
    undisturbed(check)


@pytest.mark.parametrize("command, messages", [
    ("ib_write_bw -n 200", 200),
    ("ib_read_bw -n 50 -q 4", 200),
    ("ib_send_bw -n 200", 200),
    ("ib_write_bw -n 100 -q 2 --threads 2", 200),
    ("ib_write_bw -n 25000 -s 512", 25000),
    ("ib_write_bw -D 0.4 -f 0.1", None),
    ("ib_send_bw -D 0.2 --reversed", None),
])
def test_bandwidth_is_the_links(bench, command, messages):
    def check():
        row = alone(bench, command, LINK).row
        assert row.iterations == messages or not messages
        assert row.rate * 1e6 * row.size == approx(row.average * MIB, rel=1e-3)
        assert row.average <= row.peak <= LINK_BYTES_PER_S / MIB * 1.01
        assert row.average == approx(LINK_BYTES_PER_S / MIB, rel=0.03)
    undisturbed(check)


def test_a_timed_run_counts_only_its_window(bench):
    def check():
        # The stall lies in the first margin.
        row = alone(bench, "ib_write_bw -D 0.9 -f 0.3", f"{LINK} --stall 10:150ms").row
        assert row.iterations * row.size == approx(0.3 * LINK_BYTES_PER_S, rel=0.05)
    undisturbed(check)


def test_the_peak_is_the_rate_between_stalls(bench):
    def check():
        row = alone(bench, "ib_write_bw -n 300 -t 4", f"{LINK} --stall 150:200ms").row
        assert row.average == approx(300 * 65536 / (0.2 + 300 * 65536 / 100e6) / MIB, rel=0.05)
        assert 0.93 <= row.peak * MIB / LINK_BYTES_PER_S <= 1.001
    undisturbed(check)


def test_no_peak_and_gigabits(bench):
    def check():
        row = alone(bench, "ib_write_bw -n 200 -N --report_gbits", LINK).row
        assert row.peak == 0 and row.average == approx(0.8, abs=0.02)
    undisturbed(check)


def test_depth_over_delay_gives_the_message_rate(bench):
    def check():
        row = alone(bench, "ib_atomic_bw -n 400 -t 8 -Q 1", "--latency 2ms").row
        assert row.rate * 1e6 == approx(8 / 0.002, rel=0.05)
    undisturbed(check)


@pytest.mark.parametrize("program", ["ib_write_bw", "ib_send_bw"])
def test_two_way_figures_add_both_directions(bench, program):
    def check():
        pair = bench.pair(f"{program} -D 0.3", server="-d sim1", client="-b", server_sim=LINK,
                          client_sim=LINK)
        assert pair.client.row.average == pair.server.row.average
        assert pair.client.row.average * MIB == approx(2 * LINK_BYTES_PER_S, rel=0.05)
    undisturbed(check)


def test_a_stock_senders_receiver_times_for_itself(bench):
    def check():
        server, _ = bench.pair("ib_send_bw -n 200 -F", stock="client", sim=LINK)
        assert server.row.iterations == 200
        assert server.row.average * MIB == approx(LINK_BYTES_PER_S, rel=0.03)
    undisturbed(check)


@pytest.mark.parametrize("size, options", [(65536, "--threads 2"), (64, "-e")])
def test_a_stock_senders_receiver_never_shows_more_than_the_link(bench, size, options):
    server, _ = bench.pair(f"ib_send_bw -s {size} -n 100 -q 2 -F", server=options, stock="client",
                           sim=LINK)
    assert 0 < server.row.rate * 1e6 * size <= LINK_BYTES_PER_S * 1.01


def test_the_ports_add_up_to_the_total_over_threads(bench):
    client = alone(bench, "ib_write_bw -O -q 2 --threads 2 -n 100 --report-per-port", LINK)
    total, first, second = map(float, re.findall(r"\d+\.\d+", client.stdout.splitlines()[-2])[1::2])
    assert first + second == approx(total, abs=0.02)


def test_a_timed_run_begins_after_the_slowest_warm_up(bench):
    client = alone(bench, "ib_write_bw -d sim0,sim1 -t 4 --perform_warm_up -D 0.2",
                   "--latency 2ms --device sim1 --latency 400ms")
    assert all(thread["messages"] for thread in client.json["runs"][0]["per_thread"])


def test_an_interval_does_not_count_a_peer_that_has_finished(bench):
    def check():
        _, client = bench.pair("ib_write_bw -b -s 64 -n 1200 --interval 0.3 --out_json",
                               server="-t 150", client="-t 50", sim="--latency 50ms")
        rates = client.json["runs"][0]["series"]["points"]["bytes_per_s"]
        # Alone, the client makes 1,000 messages a second.
        assert rates[0] > 1500 * 64 > rates[2]
    undisturbed(check)


@pytest.mark.parametrize("options, bytes_per_s", [
    ("-n 5 --rate_limit=20 --rate_units=p", 20 * 65536),
    ("-n 1000 --rate_limit=200 --rate_units=M --burst_size=64 --rate_limit_type=SW", 200 * MIB),
    ("-D 0.4 -s 64 --rate_limit=0.1 -q 3", 0.1e9 / 8),
    ("-D 0.4 -s 64 --rate_limit=0.05 -l 8 -e", 0.05e9 / 8),
    ("-D 0.4 -s 4k --rate_limit=0.5 -q 3 --threads 2", 0.5e9 / 8),
])
def test_software_pacing_holds_within_one_percent(bench, options, bytes_per_s):
    def check():
        run = alone(bench, f"ib_write_bw {options}", "").json["runs"][0]
        assert run["bandwidth"]["bytes_per_s"] == approx(bytes_per_s, rel=0.01)
    undisturbed(check)


def test_cpu_load_counts_a_spinning_sender_and_not_a_sleeping_one(bench):
    def check():
        spinning, sleeping = (
            alone(bench, f"ib_read_bw -D 0.5 --cpu_util {events}", "--latency 20ms")
            for events in ("", "-e"))
        assert 0 < spinning.row.cpu_util <= 100
        assert spinning.json["runs"][0]["cpu"]["process_percent"] > 40
        assert sleeping.json["runs"][0]["cpu"]["process_percent"] < 25
    undisturbed(check)


def test_a_stall_shows_in_its_interval(bench):
    def check():
        # At 1,526 messages a second, the 687th is sent at 0.45 s.
        client = alone(bench, "ib_write_bw -t 1 -D 0.8 --interval 0.2", f"{LINK} --stall 687:100ms")
        series = client.json["runs"][0]["series"]
        shares = [rate / LINK_BYTES_PER_S for rate in series["points"]["bytes_per_s"]]
        assert shares == approx([1, 1, 0.5, 1], abs=0.1)
        assert series["lowest"]["start_s"] == approx(0.4, abs=0.02)
    undisturbed(check)


def test_an_open_loop_charges_a_stall_to_all_that_it_delayed(bench):
    def check():
        # 100 of the 500 requests come due in the stall, and wait from 100 ms down to nothing.
        client = alone(bench, "ib_read_lat -n 500 --rate 1000 --percentiles 90,95",
                       "--stall 100:100ms")
        latency = client.json["runs"][0]["latency"]
        by_percent = dict(zip(latency["percentiles"]["percent"], latency["percentiles"]["ns"]))
        assert [by_percent[90], by_percent[95], latency["max_ns"], latency["mean_ns"]] == approx(
            [50e6, 75e6, 100e6, 10.1e6], rel=0.08)
    undisturbed(check)


def test_a_poisson_schedule_keeps_the_mean_rate_and_bunches(bench):
    def check():
        even, bunched = (
            alone(bench, f"ib_read_lat -n 1500 --rate 5000 {kind}", "--latency 100us")
            .json["runs"][0]["latency"] for kind in ("", "--poisson"))
        assert bunched["exchanges_per_s"] == approx(5000, rel=0.1)
        # A queue with fixed service that is busy half the time adds half a service to the mean.
        assert even["median_ns"] < 110e3 and bunched["mean_ns"] > 135e3
    undisturbed(check)


def test_a_background_stream_delays_every_ping(bench):
    def check():
        run = alone(bench, "ib_send_lat -n 3 --load=64k", LINK).json["runs"][0]
        assert run["background"]["bytes_per_s"] > 0
        assert run["latency"]["min_ns"] > 10 * 65536 / LINK_BYTES_PER_S * 1e9
    undisturbed(check)


@pytest.mark.parametrize("program", ["ib_read_lat", "ib_send_lat", "ib_write_lat"])
def test_timed_latency_that_shows_only_its_mean(bench, program):
    """Such a run is timed in batches, which must still hold whole exchanges and all the time."""
    exchange_us = 10 if "read" in program else 20

    def check():
        _, client = bench.pair(f"{program} -D 0.2", sim="--latency 10us")
        row = client.row
        assert row.t_avg >= 10
        assert row.t_avg * row.tps * exchange_us / 10 == pytest.approx(1e6, rel=0.002)
        assert 0 <= client.stats["qps"][0]["completed"] - row.iterations <= 8 + 64
    undisturbed(check)


def test_both_sides_see_a_stall_in_the_last_batch(bench):
    server, client = bench.pair("ib_send_lat -D 0.2 -f 0", client_sim="--stall 100:400ms")
    assert server.row.t_avg == client.row.t_avg and server.row.tps < 1000


def test_repeats_of_a_timed_latency_run_have_a_median(bench):
    _, client = bench.pair("ib_read_lat -D 0.05 --repeat 3", sim="--latency 10us")
    assert float(re.search(r"3 repeats: median (\S+)", client.stdout)[1]) >= 10


def test_a_wait_that_was_cut_short_is_in_no_mean(bench):
    _, client = bench.pair("ib_read_lat -D 30 -f 0 --timeout 1.5",
                           client_sim="--latency 1us --stall 100:60s", status=17)
    assert float(re.search(r"mean (\S+) usec", client.stderr)[1]) < 5000


@pytest.mark.unsanitized
def test_timed_pings_that_stock_stops_answering_do_not_pass(bench):
    _, client = bench.start_pair("ib_send_lat -c UD -D 2 -F", stock="server",
                                 server_sim="--drop-every 300")
    assert not client.wait(17).rows


def test_the_peer_of_a_timed_latency_run_gets_its_percentiles(bench):
    pair = bench.pair("ib_read_lat -D 0.2", sim="--latency 1us,1us,1us,1us,1us,1us,1us,900us",
                      server="--out_json")
    latency = pair.server.json["runs"][0]["latency"]
    assert latency["min_ns"] < 100_000 and latency["p99_ns"] >= 900_000
