"""What arrives on UC and UD is what is reported."""

import pytest
from pytest import approx

from noise import undisturbed


def delivery(process):
    return process.json["runs"][0]["delivery"]


@pytest.mark.parametrize("command", [
    "ib_send_bw -c UD", "ib_send_bw -c UC -e", "ib_write_bw -c UC --write_with_imm",
    "ib_send_bw -c UD --reversed", "ib_send_bw -c UD -b",
])
def test_a_stream_reports_what_arrived(bench, command):
    pair = bench.pair(f"{command} -s 64 -n 1000 --out_json", sim="--drop-every 20", timeout=8)
    for side in pair:
        assert side.row.iterations == 950 and "50 lost" in side.stderr
    assert pair.server.row.average == pair.client.row.average


@pytest.mark.parametrize("command", [
    "ib_send_lat -c UD", "ib_send_lat -c UC -e", "ib_write_lat -c UC",
    "ib_write_lat -c UC --write_with_imm",
])
def test_lost_pings_are_sent_again_and_are_not_latency(bench, command):
    pair = bench.pair(f"{command} -n 200 --out_json", sim="--drop 5% --latency 50us")
    assert delivery(pair.client) == delivery(pair.server)
    assert delivery(pair.client)["arrived"] == 200 and 5 <= delivery(pair.client)["lost"] <= 60
    latency = pair.client.json["runs"][0]["latency"]
    assert latency["samples"] == 200 and latency["min_ns"] >= 49e3


@pytest.mark.parametrize("command", ["ib_send_lat -c UD", "ib_write_lat -c UC"])
def test_a_late_answer_is_a_sample_and_not_a_loss(bench, command):
    _, client = bench.pair(f"{command} -n 100 --out_json", client_sim="--latency 100us",
                           server_sim="--latency 100us --stall 50:60ms")
    assert delivery(client)["lost"] == 0
    assert client.row.t_max >= 30000 and client.row.t_min >= 99


@pytest.mark.parametrize("command", [
    "ib_write_bw -c UC", "ib_write_bw -c UC -s 8 -q 2", "ib_write_bw -c UC -D 0.1",
    "ib_send_bw -c UD", "ib_send_lat -c UD --timeout 1", "ib_send_bw -c UD -s 8 --run_infinitely "
    "-D 30 --timeout 1",
])
def test_a_run_in_which_nothing_arrived_fails(bench, command):
    for side in bench.pair(f"{command} --out_json", client_sim="--drop all", status=17):
        assert "nothing arrived" in side.stderr
        assert not side.rows and "results" not in side.json


def test_the_wait_for_stragglers_is_no_interval(bench):
    def check():
        server, _ = bench.pair("ib_send_bw -c UD -n 200 -t 1 -e --interval 0.08 --out_json",
                               client_sim="--latency 1ms --drop-every 19")
        assert min(server.json["runs"][0]["series"]["points"]["bytes_per_s"]) > 0
    undisturbed(check)


def test_a_receive_list_that_does_not_divide_the_depth_loses_nothing(bench):
    server, _ = bench.pair("ib_send_bw -c UD -s 64 -n 100 -l 100 --recv_post_list 60 -e --out_json")
    assert delivery(server)["lost"] == 0


def test_plain_writes_that_arrive_pass_at_every_size(bench):
    _, client = bench.pair("ib_write_bw -c UC -s 1:64k -n 20 --out_json")
    assert [run["delivery"]["any_arrived"] for run in client.json["runs"]] == [True] * 17


def test_a_stock_senders_loss_is_counted_without_a_long_wait(bench):
    server, _ = bench.pair("ib_send_bw -c UD -s 64 -n 1000 -F", server="--out_json", stock="client",
                           client_sim="--drop-every 20", timeout=8)
    assert delivery(server)["lost"] == 50


def test_a_ping_that_stock_loses_ends_the_run(bench):
    _, client = bench.start_pair("ib_send_lat -c UD -F", client="--timeout 1", stock="server",
                                 server_sim="--drop-every 20")
    assert "never sends one again" in client.wait(17).stderr


@pytest.mark.parametrize("command", ["ib_send_bw -c UD -s 512 -n 1000 --rate_limit=2000 "
                                     "--rate_units=p", "ib_send_lat -c UD -n 600"])
def test_loss_behind_the_router(bench, router, command):
    router.netem(1, "loss 5%")
    _, client = bench.pair(f"{command} --out_json", server="-d rxe1", client="-d rxe2")
    assert delivery(client)["loss_share"] == approx(0.05, abs=0.045)


def test_total_loss_behind_the_router(bench, router):
    router.netem(1, "loss 100%")
    pair = bench.pair("ib_write_bw -c UC -s 1k -n 50", server="-d rxe1", client="-d rxe2",
                      status=17)
    assert all("nothing arrived" in side.stderr for side in pair)


def test_a_reliable_transport_hides_loss_behind_the_router(bench, router):
    router.netem(1, "loss 2%")
    pair = bench.pair("ib_send_bw -s 1k -n 200 -u 10 --data_validation", server="-d rxe1",
                      client="-d rxe2")
    assert pair.client.row.iterations == 200
