"""The simulator's verbs and options. The cases that it runs are in tests/sim."""

import json
import re
import struct

import pytest


def cases(bench, pattern, sim="", **options):
    return bench.run([bench.build / "tests/sim/cases", pattern], sim=sim, **options)


@pytest.mark.parametrize("pattern, sim", [
    ("any_*", ""),
    ("any_*", "--link roce --latency 5us"),
    ("connectx_*", "--model connectx"),
    ("depths_*", "--model connectx"),
    ("depths_*", "--model connectx --null"),
    ("null_*", "--model connectx --null"),
    ("efa_*", "--model efa --max-inline 64"),
    ("bnxt_re_*", "--model bnxt_re"),
    ("ethernet_*", "--link roce"),
    ("iwarp_*", "--link iWARP"),
    ("fork_*", ""),
    ("scale_*", ""),
    ("memlock_*", "--memlock 20k"),
    ("latency_*", "--device sim0 --latency 100us,2ms"),
    ("stall_*", "--stall 2:30ms"),
    ("rate_*", "--rate 8Mbps"),
    ("cut_*", "--device sim1 --drop all"),
    ("corrupt_*", "--corrupt 2:5"),
    ("link_*_count", "--link-down 2"),
    ("link_*_time", "--device sim0 --link-down 20ms"),
])
def test_cases(bench, pattern, sim):
    assert cases(bench, pattern, sim).stats["alive"] == {}


@pytest.mark.threads
@pytest.mark.parametrize("sim", ["", "--null", "--latency 2us"])
def test_threads(bench, sim):
    received = [qp["received"] for qp in cases(bench, "threads_*", sim).stats["qps"]]
    assert sorted(received) == [0, 0, 0, 2000, 2000, 2000]


@pytest.mark.unsanitized
def test_valgrind(bench):
    run = cases(bench, "*_verbs_move_bytes", "--model connectx", wrap="valgrind --leak-check=full")
    assert "ERROR SUMMARY: 0 errors" in run.stderr


def test_statistics(bench):
    stats = cases(bench, "count_rc").stats
    sender, receiver = stats["qps"]
    assert sender.items() >= {"device": "sim0", "type": "RC", "posted": 300, "completed": 300,
                              "signalled": 300, "bytes": 2400, "opcodes": {"send": 300},
                              "mtu": 1024, "timeout": 8, "retry_cnt": 3}.items()
    assert (receiver["received"], receiver["received_bytes"]) == (300, 2400)
    assert stats["mrs"] == 2 * [{"kind": "host", "length": 16384, "access": 15}]


@pytest.mark.parametrize("case, dropped, received", [("count_ud", 100, 200),
                                                     ("count_rc", 149, 300)])
def test_only_rc_sends_again(bench, case, dropped, received):
    sender, receiver = cases(bench, case, "--drop-every 3").stats["qps"]
    assert (sender["dropped"], receiver["received"]) == (dropped, received)


def test_seed_decides_what_is_dropped(bench):
    first, same, other = (cases(bench, "count_ud", sim).stats["qps"][1]["received"] for sim in (
        "--drop 25% --seed 1", "--drop 0.25", "--drop 25% --seed 2"))
    assert 195 < first < 255
    assert first == same != other


def test_counters(bench, tmp_path):
    counters = tmp_path / "sim0/ports/1/counters"
    counters.mkdir(parents=True)
    (counters / "port_xmit_data").write_text("1000\n")
    cases(bench, "count_rc", ["--sysfs", tmp_path])
    assert {file.name: file.read_text() for file in counters.iterdir()} == {
        "port_xmit_data": "1600\n"}


def test_pcap(bench):
    run = cases(bench, "ethernet_rules_*", "--link roce --pcap frames")
    data = (run.directory / "frames").read_bytes()
    assert struct.unpack_from("I16xI", data) == (0xa1b23c4d, 1)
    assert [struct.unpack_from("8xII", data, at) for at in (24, 104)] == [(64, 64), (65, 65)]
    assert (len(data), data[40 + 41], data[120 + 41]) == (185, 7, 8)


@pytest.mark.unsanitized
@pytest.mark.parametrize("call, function", [("1", "ibv_get_device_list"), ("3", "ibv_alloc_pd"),
                                            ("ibv_modify_qp:1", "ibv_modify_qp"),
                                            ("ibv_post_recv:9", "ibv_post_recv")])
def test_fail_call(bench, call, function):
    run = bench.run("ibv_rc_pingpong", stock=True, sim=f"--fail-call {call}", status=1)
    assert run.stats["failed_call"] == function
    assert re.search(rf"rdmaperf-sim: failing call \d, {function}\n", run.stderr)
    # The program tidies up after all but the last of these.
    assert run.stats["alive"].get("qp", 0) == (function == "ibv_post_recv")


@pytest.mark.unsanitized
def test_device_options_show_on_their_device(bench):
    sim = "--max-cqe 1k --device sim1 --link roce --mtu 1024 --port-down 2 --pci-id 0x02c9:4099"
    sim0, sim1 = re.sub(r"\s+", " ", bench.run("ibv_devinfo -v", stock=True, sim=sim).stdout
                        ).split("hca_id: ")[1:]
    assert "max_cqe: 1024 " in sim0 and "max_cqe: 1024 " in sim1
    for text in ("link_layer: Ethernet", "active_mtu: 1024", "port: 2 state: PORT_DOWN",
                 "vendor_part_id: 4099", "::ffff:127.0.0.3, RoCE v2"):
        assert text in sim1 and text not in sim0


@pytest.mark.unsanitized
def test_no_devices(bench):
    run = bench.run("ibv_devinfo", stock=True, sim="--no-devices", status=255)
    assert "No IB devices found" in run.stderr


@pytest.mark.parametrize("options, named", [
    ("--latency 5", "--latency"), ("--latency 1us,", "--latency"), ("--mtu 1000", "--mtu"),
    ("--drop 101%", "--drop"), ("--stall 0:1ms", "--stall"), ("--max-cqe -1", "1 to 4194303"),
    ("--rate 5", "--rate"), ("--device sim2", "sim0|sim1"), ("--null --drop all", "--null"),
    ("--what", "--what"),
])
def test_bad_options(bench, options, named):
    assert named in bench.run(f"rdmaperf-sim {options} true", sim=None, status=2).stderr


def test_missing_command(bench):
    assert "no-such" in bench.run("rdmaperf-sim ./no-such", sim=None, status=127).stderr


def test_man_page_has_every_option(bench):
    listed = re.findall(r"^  (--[\w-]+)", bench.run("rdmaperf-sim --help", sim=None).stdout, re.M)
    page = (bench.source / "man/rdmaperf-sim.1").read_text().replace("\\-", "-")
    assert sorted(listed) == sorted(re.findall(r"^\.TP\n\S*? ?(--[\w-]+)", page, re.M))


@pytest.mark.unsanitized
def test_each_process_appends_a_line(bench):
    run = bench.run(["sh", "-c", "ibv_devices; ibv_devices; true"], stock=True, sim="--stats lines")
    lines = (run.directory / "lines").read_text().splitlines()
    assert len({json.loads(line)["pid"] for line in lines}) == 2
