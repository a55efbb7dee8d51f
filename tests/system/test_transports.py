"""Each transport, and the attributes that its QPs and regions get, as the simulator saw them."""

import json
import re

import pytest

CONNECTX = "--model connectx"
EFA = "--model efa"
BNXT_RE = "--model bnxt_re"
IRDMA = "--model irdma"
ROCE = "--link roce"
PEERS = [None, "server", "client"]

LOCAL_WRITE, REMOTE_WRITE, REMOTE_READ, REMOTE_ATOMIC, RELAXED = 1, 2, 4, 8, 1 << 20
REMOTE = REMOTE_WRITE | REMOTE_READ | REMOTE_ATOMIC
RATE_10_GBPS = 3


def qps(process, kind=None):
    """The QPs that were kept, in the order of their numbers."""
    kept = [qp for qp in process.stats["qps"] if qp["port_num"] and kind in (None, qp["type"])]
    return sorted(kept, key=lambda qp: qp["qp_num"])


def only_qp(process):
    [qp] = qps(process)
    return qp


def ours(pair, stock):
    return [side for role, side in pair._asdict().items() if role != stock]


def check_ran(pair, stock, iterations):
    assert pair.client.row.iterations == iterations
    for side in ours(pair, stock):
        assert side.stats["alive"] == {}


@pytest.mark.parametrize("stock", PEERS)
@pytest.mark.parametrize("transport, sim", [("XRC", ""), ("DC", CONNECTX)])
@pytest.mark.parametrize("command, total", [
    ("ib_atomic_bw -q 2", 200), ("ib_send_bw -b -q 2", 200), ("ib_read_lat", 100),
])
def test_xrc_and_dc(bench, command, total, transport, sim, stock):
    pair = bench.pair(f"{command} -c {transport} -n 100", sim=sim, stock=stock)
    check_ran(pair, stock, total)
    sending = qps(pair.client, {"XRC": "XRC_SEND", "DC": "DCI"}[transport])
    assert sum(qp["posted"] for qp in sending) >= total
    assert pair.server.banner["Number of qps"] == pair.client.banner["Number of qps"]


@pytest.mark.parametrize("command, sim", [
    ("ib_write_lat -c XRC --use_old_post_send", ""),
    ("ib_send_bw -c XRC --use_old_post_send -l 4", ROCE),
    ("ib_write_bw -c XRC --data_validation", ""),
    ("ib_write_bw -c DC --data_validation", CONNECTX),
    ("ib_write_lat -c DC", f"{CONNECTX} {ROCE}"),
    ("ib_send_lat -c DC", CONNECTX),
    ("ib_send_bw -c SRD", EFA),
    ("ib_send_lat -c SRD", EFA),
    ("ib_read_bw -c SRD", EFA),
])
def test_other_modes(bench, command, sim):
    check_ran(bench.pair(f"{command} -n 100", sim=sim), None, 100)


@pytest.mark.parametrize("stock", ["server", "client"])
def test_srd_with_stock(bench, stock):
    check_ran(bench.pair("ib_send_bw -c SRD -x 0 -n 100 -s 1024", sim=EFA, stock=stock), stock, 100)


@pytest.mark.parametrize("options, sim, reason", [
    ("-c DC", "", "needs an mlx5 device"),
    ("-c SRD", CONNECTX, "needs an EFA device"),
    ("-c UD", "--link iwarp", "iWARP"),
    ("-t 300", "--max-qp-wr 256", "--tx-depth 300 is above the limit of sim0, 256 (max_qp_wr)"),
    ("-b -r 300", "--max-qp-wr 256", "--rx-depth 300 is above the limit of sim0, 256 (max_qp_wr)"),
    ("-q 9", "--max-qp 8", "--qp 9 is above the limit of sim0, 8 (max_qp)"),
    ("-s 1025M", "", "(max_msg_sz)"),
    ("--rate_limit=10 --rate_limit_type=HW", BNXT_RE, "would ignore a hardware rate limit"),
    ("-b --use-srq", IRDMA, "no shared receive queues"),
    ("-b -c SRD --use-srq", EFA, "no shared receive queues"),
    ("", EFA, "has SRD and UD but not RC"),
    ("-e -X 4", "", "--vector 4 is above the limit of sim0, 3"),
])
def test_beyond_the_device(bench, options, sim, reason):
    client = bench.client(f"ib_send_bw {options}", bench.free_port(), sim=sim).wait(1)
    assert reason in client.stderr


@pytest.mark.rxe
@pytest.mark.parametrize("options, reason", [
    ("-c XRC", "XRC"),
    ("--rate_limit=10 --rate_limit_type=HW", "--rate_limit_type=SW"),
    ("--no_lock --loopback", "thread domain"),
])
def test_beyond_soft_roce(bench, options, reason):
    assert reason in bench.run(f"ib_send_bw -d {bench.device} {options}", status=1,
                               timeout=20).stderr


@pytest.mark.both
@pytest.mark.parametrize("stock", PEERS)
@pytest.mark.parametrize("command, total", [("ib_send_bw -q 3", 300), ("ib_send_lat", 100)])
def test_srq(bench, command, total, stock):
    pair = bench.pair(f"{command} --use-srq -n 100 -s 64", stock=stock)
    assert pair.server.row.iterations == total
    assert pair.server.banner["Using SRQ"] == "ON"
    if bench.name == "sim":
        assert all(qp["srq"] for qp in qps(pair.server))


@pytest.mark.parametrize("stock", PEERS)
def test_dual_port(bench, stock):
    pair = bench.pair("ib_read_bw -O -q 2 -n 100", stock=stock)
    check_ran(pair, stock, 400)
    for side in pair:
        assert [qp["port_num"] for qp in qps(side)] == [1, 1, 2, 2]
        assert [qp["ah_attr"]["dlid"] for qp in qps(side)] == [1, 1, 2, 2]


def test_more_qps_than_one_cq_holds(bench):
    pair = bench.pair("ib_send_bw -b -q 7 -n 300 -t 32 -r 64 -s 8", sim="--max-cqe 100")
    for side in pair:
        assert [qp["received"] for qp in qps(side)] == [300] * 7


def test_default_receive_depth_fits_the_device(bench):
    server, _ = bench.pair("ib_send_bw -c UD -n 1000", server_sim="--max-qp-wr 256")
    assert int(server.banner["RX depth"]) <= 256


@pytest.mark.parametrize("stock", PEERS)
def test_path_options(bench, stock):
    options = "-q 3 -S 5 -u 19 -m 1024 --tclass=96 --pkey_index=1 -n 10"
    pair = bench.pair(f"ib_read_bw {options} --flow_label={'7' if stock else '7,8'}", sim=ROCE,
                      stock=stock)
    for side in ours(pair, stock):
        labels = [qp["ah_attr"]["flow_label"] for qp in qps(side)]
        assert labels == ([7, 7, 7] if stock else [7, 8, 7])
        for qp in qps(side):
            assert (qp["timeout"], qp["mtu"], qp["pkey_index"]) == (19, 1024, 1)
            assert (qp["ah_attr"]["sl"], qp["ah_attr"]["traffic_class"]) == (5, 96)


def test_defaults_are_stocks(bench):
    def settings(process):
        names = "timeout retry_cnt rnr_retry min_rnr_timer max_rd_atomic mtu pkey_index ah_attr"
        return {name: only_qp(process)[name] for name in names.split()}

    command = "ib_read_bw -n 10"
    assert (settings(bench.pair(command, sim=ROCE).client)
            == settings(bench.pair(command, sim=ROCE, stock="both").client))


def test_datagrams_share_an_address_with_the_options(bench):
    _, client = bench.pair("ib_send_bw -c UD -q 4 -S 3 --dlid=1 -n 10")
    assert [(ah["sl"], ah["dlid"]) for ah in client.stats["ahs"]] == [(3, 1)]


def test_pkey_beyond_the_table(bench):
    _, client = bench.pair("ib_write_bw -n 10", client="--pkey_index=99")
    assert only_qp(client)["pkey_index"] == 0
    assert "WARNING: --pkey_index 99" in client.stderr


@pytest.mark.parametrize("program, access", [
    ("ib_write_bw", REMOTE_WRITE), ("ib_read_bw", REMOTE_READ), ("ib_atomic_bw", REMOTE_ATOMIC),
    ("ib_send_bw", 0),
])
def test_only_the_target_grants_only_the_verbs_access(bench, program, access):
    server, client = bench.pair(f"{program} -n 10 -q 2 --mr_per_qp")
    for side, expected in (server, access), (client, 0):
        assert [mr["access"] & REMOTE for mr in side.stats["mrs"]] == [expected] * 2
        assert [qp["qp_access_flags"] & REMOTE for qp in qps(side)] == [expected] * 2


def test_iwarp_reader_takes_writes(bench):
    _, client = bench.pair("ib_read_bw -n 10", sim="--link iwarp")
    assert [mr["access"] & REMOTE for mr in client.stats["mrs"]] == [REMOTE_WRITE]


@pytest.mark.parametrize("command, relaxed", [
    ("ib_write_bw", True), ("ib_write_bw --disable_pcie_relaxed", False), ("ib_write_lat", False),
    ("ib_write_lat --write_with_imm", False), ("ib_send_lat", True), ("ib_read_bw", False),
])
def test_relaxed_ordering(bench, command, relaxed):
    server, _ = bench.pair(f"{command} -n 10",
                           sim="--no-relaxed-ordering" if "read" in command else "")
    assert [bool(mr["access"] & RELAXED) for mr in server.stats["mrs"]] == [relaxed]
    assert server.banner["PCIe relax order"] == ("ON" if relaxed else "OFF")


@pytest.mark.parametrize("command, sim, expected", [
    ("ib_write_lat", CONNECTX, 220),
    ("ib_send_lat", CONNECTX, 236),
    ("ib_send_lat -c UD", CONNECTX, 188),
    ("ib_send_lat -c DC", CONNECTX, 150),
    ("ib_send_lat -c SRD", EFA, 32),
    ("ib_send_lat", BNXT_RE, 96),
    ("ib_write_lat", IRDMA, 101),
    ("ib_send_lat", "--pci-id 0x8086:0x37d0", 48),
    ("ib_write_lat", "--pci-id 0x1f67:0x1011", 32),
    ("ib_send_lat -c UD", "--pci-id 0x1f0f:0x3500", 434),
    ("ib_send_lat", "", 0),
    ("ib_send_bw -s 2", CONNECTX, 0),
    ("ib_send_bw -s 2 -I 33", "", 33),
    ("ib_send_lat", f"{CONNECTX} --max-inline 100", 100),
    ("ib_send_lat -I 1024", "--max-inline 100", 100),
])
def test_inline_size(bench, command, sim, expected):
    _, client = bench.pair(f"{command} -n 10", sim=sim)
    assert client.banner["Max inline data"] == f"{expected}[B]"
    assert (sum(qp["inline"] for qp in qps(client)) >= 10) == (expected > 0)
    assert ("WARNING" in client.stderr) == ("-I 1024" in command)


@pytest.mark.parametrize("small, stock", [
    ("server", None), ("client", None), ("server", "client"), ("client", "server"),
    ("server", "server"), ("client", "client"),
])
def test_unlike_read_limits(bench, small, stock):
    server, client = bench.pair("ib_read_bw -n 100", stock=stock,
                                **{f"{small}_sim": "--max-qp-rd-atom 4"})
    assert only_qp(client)["max_rd_atomic"] == 4 <= only_qp(server)["max_dest_rd_atomic"]


def test_outs(bench):
    _, client = bench.pair("ib_read_bw -n 100", client="-o 2")
    assert (only_qp(client)["max_rd_atomic"], client.banner["Outstand reads"]) == (2, "2")


@pytest.mark.parametrize("options, sim, api, lock_free", [
    ("", CONNECTX, "wr", False),
    ("", "", "post_send", False),
    ("--use_old_post_send", CONNECTX, "post_send", False),
    ("--no_lock", CONNECTX, "wr", True),
    ("--threads 2 -q 2", CONNECTX, "wr", True),
    ("--threads 2 -q 2", f"{CONNECTX} --no-thread-domains", "wr", False),
])
def test_posting(bench, options, sim, api, lock_free):
    _, client = bench.pair(f"ib_write_bw -n 10 {options}", sim=sim)
    assert {(qp["api"], qp["thread_domain"]) for qp in qps(client)} == {(api, lock_free)}
    assert client.banner["ibv_wr* API"] == ("ON" if api == "wr" else "OFF")
    assert client.banner["Lock-free"] == ("ON" if lock_free else "OFF")
    assert client.stats["alive"] == {}


@pytest.mark.parametrize("command, sim, static_rate", [
    ("ib_write_bw --rate_limit=10", CONNECTX, RATE_10_GBPS),
    ("ib_write_bw --rate_limit=10 --rate_limit_type=HW", "", RATE_10_GBPS),
    ("ib_write_bw --rate_limit=10", "", 0),
    ("ib_write_bw --rate_limit=9", CONNECTX, 0),
    ("ib_read_bw --rate_limit=10", CONNECTX, 0),
    ("ib_write_bw --rate_limit=10 -q 2", CONNECTX, 0),
])
def test_hardware_limits_the_rate_only_where_it_is_sure_to(bench, command, sim, static_rate):
    _, client = bench.pair(f"{command} --report_gbits", sim=sim)
    assert {qp["ah_attr"]["static_rate"] for qp in qps(client)} == {static_rate}
    assert ("holds for the sum" in client.stderr) == ("-q" in command)
    assert client.row.average <= 10.1


def test_packet_pacing(bench):
    command = ("raw_ethernet_bw --client -B 02:00:00:00:00:02 -E 02:00:00:00:00:01 -s 1024 -n 2000 "
               "--rate_limit_type=PP --rate_units=M --rate_limit=")
    client = bench.run(f"{command}10", sim=ROCE)
    assert only_qp(client)["rate_limit"] == round(10 * 2**20 * 8 / 1000)
    assert 0 < client.row.average <= 10.1
    refused = bench.run(f"{command}1000000", sim=ROCE, status=1)
    assert "paces packets at" in refused.stderr and "--rate_limit_type=SW" in refused.stderr


@pytest.mark.parametrize("command, sim, unused", [
    ("ib_write_bw --tclass=96 --flow_label=5 --dlid=1", "", ["tclass", "flow_label"]),
    ("ib_write_bw --tclass=96 --flow_label=5 -x 0 -S 1 -u 15", "", []),
    ("ib_write_bw --tclass=96 --dlid=1", ROCE, ["dlid"]),
    ("ib_write_bw --tclass=96 -m 512 -S 1 -u 15", "--link iwarp",
     ["tclass", "mtu", "sl", "qp-timeout"]),
    ("ib_send_bw -c UD -u 15 --retry_count=2", "", ["qp-timeout", "retry_count"]),
    ("ib_read_bw -c SRD -o 2 --use_old_post_send", EFA, ["outs", "use_old_post_send"]),
    ("ib_write_bw --rate_limit=10 --burst_size=4", CONNECTX, ["burst_size"]),
    ("ib_write_bw --rate_limit=9 --burst_size=4", CONNECTX, []),
    ("ib_write_bw --interval=1 --limit-intervals", "", ["limit-intervals"]),
    ("ib_write_bw --use-null-mr --payload_file_path=none", CONNECTX, ["payload_file_path"]),
])
def test_option_that_cannot_apply_draws_a_warning(bench, command, sim, unused):
    program, _, options = command.partition(" ")
    _, client = bench.pair(f"{program} -n 10", client=options, sim=sim,
                           server="-c SRD" if sim == EFA else "")
    assert re.findall(r"WARNING: --(\S+) has", client.stderr) == unused


def test_gid_shows_where_the_driver_does_not_give_it_back(bench):
    _, client = bench.pair("ib_write_bw -n 10", sim=IRDMA)
    assert client.banner["GID index"] == "3"


@pytest.mark.parametrize("sim", [BNXT_RE, IRDMA])
def test_device_without_uc_is_named(bench, sim):
    _, client = bench.pair("ib_write_bw -c UC -n 10", client_sim=sim, server_sim=ROCE, status=1)
    assert "sim0 does not support UC" in client.stderr
    assert client.stats["alive"] == {}


@pytest.mark.parametrize("devices, gbits", [("sim0,sim1", 200), ("sim0,sim0", 100)])
def test_each_link_counts_once(bench, devices, gbits):
    _, client = bench.pair(f"ib_write_bw -n 10 -d {devices}", client="--out_json_file=-")
    assert json.loads(client.stdout)["hosts"]["local"]["link_bits_per_s"] == gbits * 10**9


@pytest.mark.parametrize("stock", PEERS)
@pytest.mark.parametrize("program", ["ib_send_bw", "ib_send_lat"])
def test_multicast_on_roce(bench, program, stock):
    pair = bench.pair(f"{program} -g -n 100 -s 64", sim=ROCE, stock=stock)
    check_ran(pair, stock, 100)
    assert only_qp(pair.server)["received"] >= 100
    assert "QPN 0xffffff" in pair.client.stdout


def test_ping_pong_in_one_group_is_refused(bench):
    group = "255:14:0:0:0:0:0:0:0:0:0:0:0:0:0:9"
    server, _ = bench.start_pair(f"ib_send_lat -g -M {group}", sim=ROCE, stock="client")
    assert "one multicast group" in server.wait(1).stderr
    assert server.stats["alive"] == {}


@pytest.mark.parametrize("group, gid_index", [
    ("255:14:0:0:0:0:0:0:0:0:0:0:0:0:0:9", "1"), ("0:0:0:0:0:0:0:0:0:0:255:255:239:1:1:1", "3"),
])
def test_gid_is_of_the_groups_family(bench, group, gid_index):
    _, client = bench.pair("ib_send_bw -g -n 100", server=f"-M {group}", sim=ROCE)
    assert client.banner["GID index"] == gid_index


@pytest.mark.rxe
def test_inline_data_on_soft_roce(bench):
    _, client = bench.pair("ib_send_lat -I 1024 -s 400 -n 20 --data_validation")
    assert client.row.iterations == 20
    assert 400 <= int(client.banner["Max inline data"].removesuffix("[B]")) < 1024
