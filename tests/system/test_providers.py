"""The rules of particular providers, as the simulator's models enforce them."""

import pytest

from harness.faults import NO_FAULT, Fault, describe, library_calls, run_with_fault

LOCAL_WRITE = 1


def connected(process):
    return [qp for qp in process.stats["qps"] if qp["port_num"]]


@pytest.mark.parametrize("command", [
    "ib_read_lat", "ib_read_bw -q 2 -s 1M -t 2", "ib_send_bw -s 8928", "ib_write_lat",
    "ib_write_bw --data_validation", "ib_write_bw --write_with_imm",
    "ib_write_lat --write_with_imm",
])
def test_efa_serves_only_peers_that_it_knows(bench, command):
    server, client = bench.pair(f"{command} -c SRD -n 10", sim="--model efa")
    assert client.row.iterations >= 10
    assert len(server.stats["ahs"]) == ("send" not in command)


@pytest.mark.parametrize("options", ["", "-l 4 -Q 4 --use_old_post_send"])
def test_efa_completes_every_datagram(bench, options):
    _, client = bench.pair(f"ib_send_bw -c UD -n 200 {options}", sim="--model efa")
    assert connected(client)[0]["signalled"] == 200
    assert client.banner["CQ Moderation"] == "1"
    assert ("--cq-mod has no effect" in client.stderr) == ("-Q" in options)


@pytest.mark.parametrize("command", ["ib_write_bw -l 8 -s 64", "ib_send_lat", "ib_atomic_bw"])
def test_bnxt_re_posts_the_old_way(bench, command):
    _, client = bench.pair(f"{command} -n 64", sim="--model bnxt_re")
    assert (client.row.iterations, client.banner["ibv_wr* API"]) == (64, "OFF")


def test_bnxt_re_gives_no_errno_for_a_depth(bench):
    """The mailbox's requests take the queue past the limit that --tx-depth is checked against."""
    _, client = bench.pair("ib_write_bw -t 64 -n 100 --data_validation", server_sim="--link roce",
                           client_sim="--model bnxt_re --max-qp-wr 64", status=1)
    assert "lower --tx-depth" in client.stderr and "support" not in client.stderr


def test_bnxt_re_overstates_its_srq_limit(bench):
    server, _ = bench.pair("ib_send_bw -c UD --use-srq -n 300", sim="--model bnxt_re",
                           server_sim="--model bnxt_re --max-qp-wr 256")
    assert server.banner["RX depth"] == "255"


def test_irdma_doubles_a_cq(bench):
    _, client = bench.pair("ib_write_bw -q 4 -t 32 -n 100 -s 8", sim="--model irdma --max-cqe 200")
    assert [qp["completed"] for qp in connected(client)] == [100] * 4


@pytest.mark.parametrize("stock", [None, "client"])
def test_irdma_starts_fewer_reads_than_it_serves(bench, stock):
    options = "-o 128" if stock else ""
    server, _ = bench.pair("ib_read_bw -n 10", client=options, sim="--model irdma", stock=stock)
    assert connected(server)[0]["max_dest_rd_atomic"] == 128
    assert connected(server)[0]["qp_access_flags"] & LOCAL_WRITE


def test_iwarp_has_credits_for_writes_with_immediate_data(bench):
    server, _ = bench.pair("ib_write_bw --write_with_imm -n 2000 -s 8", server="-r 4",
                           sim="--model irdma --link iwarp")
    assert connected(server)[0]["received"] == 2000


def test_link_faster_than_its_code(bench, tmp_path):
    (tmp_path / "sim0/ports/1").mkdir(parents=True)
    (tmp_path / "sim0/ports/1/rate").write_text("800 Gb/sec (4X XDR)\n")
    _, client = bench.pair("ib_write_bw -n 10", client="--out_json", sim=["--sysfs", tmp_path])
    assert client.json["hosts"]["local"]["link_bits_per_s"] == 800 * 10**9


@pytest.mark.unsanitized
@pytest.mark.parametrize("command, waits", [
    ("ib_send_bw -x 3", True), ("ib_send_bw -x 0", False), ("ib_send_lat -x 3", False),
])
def test_multicast_sender_waits_only_where_a_switch_could_lose_its_start(bench, command, waits):
    client = run_with_fault(bench, f"{command} -g -n 10", "--link roce", "client",
                            NO_FAULT)["client"]
    places = [describe(Fault(library_call=call), client) for call in library_calls(client)
              if call.startswith("ppoll ")]
    assert client.status == 0
    assert any("group.c" in place for place in places) == waits
