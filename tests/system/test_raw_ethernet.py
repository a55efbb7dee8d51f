"""The four raw Ethernet programs on the simulator, with tshark as the judge of their frames."""

import signal
import subprocess

import pytest

from noise import undisturbed

SERVER_MAC, CLIENT_MAC = "02:00:00:00:00:01", "02:00:00:00:00:02"
ENDS = {
    "server": f"--server -d sim1 -B {SERVER_MAC} -E {CLIENT_MAC}",
    "client": f"--client -d sim0 -B {CLIENT_MAC} -E {SERVER_MAC}",
}
UDP = "-j 192.0.2.2 -J 192.0.2.1 -k 2000 -K 1000"
UDP6 = "--raw_ipv6 -j 2001:db8::2 -J 2001:db8::1 -k 2000 -K 1000"


def start(bench, role, command, sim="", stock=False):
    program, _, options = command.partition(" ")
    process = bench.start(f"{program} {ENDS[role]} {options}", sim=f"--link roce {sim}",
                          stock=stock, wrap="stdbuf -oL" if stock else "", label=role)
    if role == "server":
        process.wait_for("#bytes" if stock or "burst" not in program else "(?s)Data ex.*---")
    return process


def run_pair(bench, command, server="", client="", sim="", stock=None):
    first = start(bench, "server", f"{command} {server}", sim, stock == "server")
    second = start(bench, "client", f"{command} {client}", sim, stock == "client")
    return first.wait(), second.wait()


def dissect(capture, fields):
    checks = [f"-o{layer}.check_checksum:TRUE" for layer in ("ip", "udp", "tcp")]
    text = subprocess.run(["tshark", "-n", "-r", capture, *checks, "-Tfields",
                           *(f"-e{field}" for field in fields)],
                          capture_output=True, text=True, check=True, timeout=120).stdout
    return [dict(zip(fields, line.split("\t"))) for line in text.splitlines()]


GOOD = "1"
FRAMES = {
    "-s 64": {"frame.len": "60", "eth.src": CLIENT_MAC, "eth.dst": SERVER_MAC, "eth.len": "46"},
    "--ethertype 0x88b6": {"eth.type": "0x88b6"},
    "-s 9000 -m 9000": {"frame.len": "8996", "eth.type": "0x88b5"},
    f"{UDP} -s 101 -T 40 -L 9": {
        "ip.src": "192.0.2.2", "ip.dst": "192.0.2.1", "ip.len": "83", "ip.ttl": "9",
        "ip.dsfield": "0x28", "ip.checksum.status": GOOD, "udp.srcport": "2000",
        "udp.dstport": "1000", "udp.length": "63", "udp.checksum.status": GOOD},
    f"{UDP} --tcp --vlan_pcp 5 -s 200": {
        "vlan.priority": "5", "ip.checksum.status": GOOD, "tcp.dstport": "1000", "tcp.len": "138",
        "tcp.checksum.status": GOOD},
    f"{UDP6} -s 300 --flow_label 77": {
        "ipv6.dst": "2001:db8::1", "ipv6.plen": "242", "ipv6.flow": "0x00004d",
        "udp.checksum.status": GOOD},
    f"{UDP6} --tcp -s 99": {"ipv6.nxt": "6", "tcp.checksum.status": GOOD},
}


@pytest.mark.unsanitized
def test_tshark_reads_the_frames_as_asked(bench, tmp_path):
    capture = tmp_path / "frames.pcap"
    for options in FRAMES:
        start(bench, "client", f"raw_ethernet_bw -n 1 {options}", f"--pcap {capture}").wait()
    frames = dissect(capture, sorted({field for fields in FRAMES.values() for field in fields}))
    assert len(frames) == len(FRAMES)
    for frame, expected in zip(frames, FRAMES.values()):
        assert {field: frame[field] for field in expected} == expected


@pytest.mark.parametrize("post_list", [1, 5])
def test_flows_and_priorities_take_turns(bench, tmp_path, post_list):
    capture = tmp_path / "frames.pcap"
    server, _ = run_pair(bench, f"raw_ethernet_bw -n 60 {UDP} --flows 3 --flows_burst 2",
                         client=f"--vlan_pcp 8 -l {post_list}", sim=f"--pcap {capture}")
    frames = dissect(capture, ["udp.dstport", "vlan.priority", "udp.checksum.status"])
    assert server.row.iterations == 60
    assert [list(frame.values()) for frame in frames] == [
        [str(1000 + number // 2 % 3), str(number % 8), GOOD] for number in range(60)]


@pytest.mark.parametrize("options", ["", UDP, f"{UDP6} --tcp -s 128", "-b", "-l 4", "-D 0.2"])
def test_bandwidth(bench, options):
    server, client = run_pair(bench, f"raw_ethernet_bw -n 200 -s 100 {options}")
    assert server.row.size == client.row.size and server.row.average > 0
    assert server.row.iterations == client.row.iterations or "-D" in options
    assert not server.stats["alive"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("program", ["raw_ethernet_bw", "raw_ethernet_lat"])
@pytest.mark.parametrize("stock", ["server", "client"])
@pytest.mark.parametrize("headers", ["", UDP])
def test_against_stock(bench, program, stock, headers):
    server, client = run_pair(bench, f"{program} -n 200 -s 100 -F {headers}", stock=stock)
    assert server.row.iterations == client.row.iterations == 200


@pytest.mark.parametrize("option, client", [
    ("--promiscuous", "-E 02:00:00:00:00:99"), ("--sniffer", "-E 02:00:00:00:00:99"),
    ("--raw_mcast", "--raw_mcast -E 01:00:5e:00:00:07"),
])
def test_frames_for_others_arrive_only_when_asked_for(bench, option, client):
    plain = start(bench, "server", "raw_ethernet_bw -n 50 --timeout 0.5")
    start(bench, "client", f"raw_ethernet_bw -n 50 {client}").wait()
    assert "nothing arrived" in plain.wait(17).stderr
    assert run_pair(bench, "raw_ethernet_bw -n 50", option, client)[0].row.iterations == 50


def test_forwarding_returns_each_frame(bench):
    server, client = run_pair(bench, "raw_ethernet_bw -n 300 -s 500", "--mac_fwd -t 4", "-b")
    assert server.row.iterations == client.row.iterations == 300
    assert "forwarding" in server.banner["title"] and not client.stderr


def test_a_forwarded_frame_counts_once(bench):
    server, _ = run_pair(bench, "raw_ethernet_bw -n 100 -s 1000", "--mac_fwd", sim="--rate 8Mbps")
    assert 0 < server.row.rate <= 0.00105


def test_the_row_has_the_size_that_arrived(bench):
    server, _ = run_pair(bench, "raw_ethernet_bw -n 50", "-s 1000", "-s 100")
    assert server.row.size == 100 and "WARNING" in server.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("command, samples", [
    ("raw_ethernet_lat -n 100", 99),
    (f"raw_ethernet_lat -n 100 {UDP} --flows 4", 99),
    (f"raw_ethernet_burst_lat -n 400 {UDP} --reply_every 4 --burst_size 8", 100),
    ("raw_ethernet_burst_lat -n 400 --reply_every 4 --burst_size 8 -l 8", 100),
    ("raw_ethernet_burst_lat -n 100 --rate_limit=2000 --rate_units=p --burst_size 2", 100),
])
def test_latency_is_the_delay(bench, command, samples):
    def check():
        _, client = run_pair(bench, command, client="--out_json", sim="--latency 1ms")
        # Only the least is bounded: waiting for a core can spoil most of the samples.
        assert 999 <= client.row.t_min <= 1300
        assert client.json["runs"][0]["latency"]["samples"] == samples
    undisturbed(check)


@pytest.mark.parametrize("options", ["-n 300", f"-n 300 {UDP}", "-D 0.01"])
def test_rule_rate(bench, options):
    process = start(bench, "client", f"raw_ethernet_fs_rate {options}").wait()
    count, *figures = process.stdout.splitlines()[-2].split()
    assert int(count) == 300 or "-D" in options
    assert float(figures[-1]) > 0 and not process.stats["alive"]


@pytest.mark.parametrize("program", ["raw_ethernet_lat", "raw_ethernet_burst_lat"])
def test_a_client_with_no_server_gives_up(bench, program):
    client = start(bench, "client", f"{program} --timeout 0.3").wait(17)
    assert "nothing arrived" in client.stderr and not client.rows and not client.stats["alive"]


@pytest.mark.parametrize("server", ["-n 100 --timeout 1", "-D 1"])
def test_a_server_whose_frames_stop_fails(bench, server):
    receiver = start(bench, "server", f"raw_ethernet_bw {server}")
    start(bench, "client", "raw_ethernet_bw -n 50").wait()
    assert "stopped arriving" in receiver.wait(17).stderr and not receiver.rows


@pytest.mark.parametrize("command", [
    f"raw_ethernet_bw {UDP} --flows 5 --promiscuous", "raw_ethernet_lat", "raw_ethernet_burst_lat"])
def test_a_signal_destroys_every_rule(bench, command):
    server = start(bench, "server", command)
    server.signal(signal.SIGTERM)
    assert not server.wait(128 + signal.SIGTERM).stats["alive"]


def test_headers_must_fit(bench):
    process = start(bench, "client", f"raw_ethernet_bw {UDP6} --tcp -s 64").wait(2)
    assert "--size of at least 78" in process.stderr


@pytest.mark.sanitized
@pytest.mark.parametrize("role, command", [
    ("client", f"raw_ethernet_bw -b {UDP} --promiscuous"), ("client", "raw_ethernet_fs_rate"),
    ("client", "raw_ethernet_burst_lat"), ("server", "raw_ethernet_lat"),
])
def test_each_verbs_call_fails_cleanly(bench, role, command):
    def alone(sim):
        program, _, options = command.partition(" ")
        return bench.run(f"{program} {ENDS[role]} -n 3 --timeout 0.1 {options}",
                         sim=f"--link roce {sim}", status=(0, 1, 17))

    for number in range(1, alone("").stats["calls"] + 1):
        process = alone(f"--fail-call {number}")
        assert process.stats["failed_call"] and not process.stats["alive"]
        assert "Input/output error" in process.stderr
