"""Several traffic threads and devices, size lists, repeats and intervals."""

import pytest

pytestmark = pytest.mark.threads


@pytest.mark.both
@pytest.mark.parametrize("command", ["ib_write_bw -b", "ib_send_bw --use-srq", "ib_read_bw -e"])
def test_threads_share_out_the_qps(bench, command):
    server, client = bench.pair(f"{command} -s 256 -n 100", client="-q 5 --threads 2 --out_json")
    run = client.json["runs"][0]
    assert client.row.iterations == server.row.iterations == 500
    assert [thread["messages"] for thread in run["per_thread"]] == [200, 300]
    assert run["per_qp"]["messages"] == [100] * 5
    assert run["bandwidth"]["messages_per_s"] > 0


@pytest.mark.both
@pytest.mark.parametrize("stock", ["server", "client"])
def test_threads_work_against_stock(bench, stock):
    ours = {"server" if stock == "client" else "client": "--threads 2"}
    pair = bench.pair("ib_send_bw -s 256 -n 100 -q 4 -F", stock=stock, **ours)
    assert pair.client.row.iterations == pair.server.row.iterations == 400


def test_several_devices_in_one_run(bench):
    _, client = bench.pair("ib_write_bw -d sim0,sim1 -n 100 --out_json --data_validation")
    threads = client.json["runs"][0]["per_thread"]
    assert [(thread["device"], thread["messages"]) for thread in threads] == [
        ("sim0", 100), ("sim1", 100)]


@pytest.mark.both
@pytest.mark.parametrize("program", ["ib_send_bw", "ib_write_lat"])
def test_size_lists_and_repeats(bench, program):
    pair = bench.pair(f"{program} -n 10", client="-s 4k,64,1k --repeat 2")
    for side in pair:
        assert [row.size for row in side.rows] == [4096, 4096, 64, 64, 1024, 1024]


@pytest.mark.both
@pytest.mark.parametrize("command", [
    "ib_send_bw -b -q 2 --threads 2", "ib_write_bw -b", "ib_send_lat --percentiles 50,99.99",
    "ib_read_lat --load=256 --rate 500 --poisson --explain --draw-histogram",
])
def test_intervals_are_sampled_while_the_threads_run(bench, command):
    _, client = bench.pair(f"{command} -s 64 -D 0.6 --interval 0.2 --out_json")
    assert client.row.iterations > 0
    assert 1 <= client.json["runs"][0]["series"]["intervals"] <= 3
