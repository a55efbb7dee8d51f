"""The command line as users and scripts meet it: input, help and man pages."""

import re

import pytest

from harness import PROGRAMS

RAW_PROGRAMS = ("raw_ethernet_bw", "raw_ethernet_lat", "raw_ethernet_burst_lat",
                "raw_ethernet_fs_rate")
TRANSPORTS = {"write": "RC/XRC/UC/DC/SRD", "read": "RC/XRC/DC/SRD",
              "send": "RC/XRC/UC/UD/DC/SRD", "atomic": "RC/XRC/DC"}


@pytest.mark.parametrize("size, expected", [("64k", 65536), ("1MB", 1 << 20), ("0x100", 256)])
def test_size_suffix(bench, size, expected):
    server, client = bench.pair("ib_write_bw -n 5", client=f"-s {size}")
    assert client.row.size == server.row.size == expected


def test_gibibyte_is_not_one_byte(bench):
    _, client = bench.pair("ib_send_bw -c UD -s 1G", status=(1, 2))
    assert f"--size {1 << 30} is above" in client.stderr


def test_duration_suffix(bench):
    _, client = bench.pair("ib_write_bw -s 8 -D 0.2s")
    assert client.elapsed_s >= 0.2 and client.row.iterations > 0


def test_letter_after_a_limit_is_not_a_multiplier(bench):
    _, client = bench.pair("ib_write_bw -n 100", client="-w 0.01G")
    assert "WARNING: --limit_bw is in MiB/s" in client.stderr


@pytest.mark.parametrize("arguments, message", [
    ("-p 99999", "--port takes a whole number from 0 to 65535"),
    ("--limit_bw=abc", "--limit_bw takes a number of 0 or more"),
    ("-l 0", "--post_list takes a whole number from 1 to 15000"),
    ("-s 3G", "--size takes a size from 1 to 2147483647"),
    ("-D 10x", "--duration takes a time from 1ms"),
    ("--sizes 8", "unknown option --sizes"),
    ("-O -d sim0,sim1", "--ib-dev takes one device with --dualport"),
    ("--out_json_file=a --json-lines=a", "--json-lines cannot share stdout or a file"),
    ("--use_neuron=0", "--use_neuron is not supported"),
    (f"-s {'9' * 100000}", "--size takes"),
], ids=lambda text: text[:16])
def test_bad_input_is_refused_before_any_device(bench, arguments, message):
    refused = bench.run(f"ib_write_bw {arguments}", sim=None, status=2)
    assert message in refused.stderr
    assert not refused.stdout and len(refused.stderr) < 500


def test_load_is_refused_on_srd(bench):
    assert "over RC" in bench.run("ib_send_lat -c SRD --load", sim=None, status=2).stderr


def test_option_without_effect_warns_on_both_sides(bench):
    for side in bench.pair("ib_read_lat -n 5 -F --report_gbit --source_ip 127.0.0.1"):
        assert re.findall(r"WARNING: (\S+) has no effect", side.stderr) == [
            "--report_gbits", "--source_ip"]


RAW = "raw_ethernet_bw --client --local_mac 02:00:00:00:00:01 --remote_mac 02:00:00:00:00:02"
RAW_IPV4 = f"{RAW} --local_ip 192.0.2.1 --remote_ip 192.0.2.2"


@pytest.mark.parametrize("command, option", [
    ("ib_send_bw --loopback", "--perform_warm_up"),
    ("ib_write_bw --loopback --data_validation", "--perform_warm_up"),
    ("ib_send_bw --loopback --data_validation", "--recv_post_list=4"),
    ("ib_write_bw --loopback --json-lines=-", "--output=bandwidth"),
    (RAW, "--tos=4"), (RAW, "--tclass=4"), (RAW, "--hop_limit=4"),
    (RAW_IPV4, "--flow_label=4"), (f"{RAW_IPV4} --tos=8", "--tclass=4"),
])
def test_an_option_that_others_rule_out_says_so(bench, command, option):
    stderr = bench.run(f"{command} {option}", sim="--no-devices", status=1).stderr
    assert re.findall(r"WARNING: (\S+) has ", stderr) == [option.split("=")[0]]


def test_no_latency_limit_is_lost_to_another(bench):
    command = "ib_read_lat --loopback --limit-lat p99=1ns --limit-lat max=10s"
    assert "give --limit-lat once" in bench.run(command, status=2).stderr


def test_a_server_says_that_it_does_not_connect(bench):
    server, client = bench.pair("ib_write_bw -n 5 --connect-timeout=20")
    assert "--connect-timeout has an effect only on a client" in server.stderr and not client.stderr


def test_rarely_used_options_take_effect(bench):
    _, client = bench.pair("ib_write_bw -n 5 -b --force-link=ethernet",
                           client="--cqe_poll=7 --report-both --wait_destroy=0.3")
    assert (client.banner["CQE Poll Batch"], client.banner["Link type"]) == ("7", "Ethernet")
    assert re.findall(r"(\w+) results:", client.stdout) == ["Local", "Remote"]
    assert client.elapsed_s >= 0.3


def test_server_says_what_it_overrode(bench):
    server, _ = bench.pair("ib_send_bw -n 100", server="-s 8 -b -q 1 -r 6", client="-s 16")
    assert re.findall(r"following the client, which runs (.*)", server.stderr) == [
        "with --size=16 in place of 8", "without --bidirectional"]
    assert server.banner["RX depth"] == "6"


@pytest.mark.parametrize("program", PROGRAMS)
def test_help_lists_transports(bench, program):
    text = bench.run(f"{program} --help", sim=None).stdout
    lines = [line for line in text.splitlines() if "--connection=" in line]
    assert [re.search("<(.*)>", line)[1] for line in lines] == [TRANSPORTS[program.split("_")[1]]]
    assert max(map(len, text.splitlines())) <= 100


def test_version(bench):
    text = bench.run("ib_write_bw --version", sim=None).stdout
    assert re.fullmatch(r"Version: 6\.29\nrdmaperf [\d.]+\n", text)


def test_help_that_cannot_be_written_fails(bench):
    with open("/dev/full", "w") as full:
        assert "stdout" in bench.run("ib_write_bw -h", sim=None, stdout=full, status=1).stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("program", PROGRAMS + RAW_PROGRAMS)
def test_man_page(bench, program):
    page = bench.run(["mandoc", "-Tascii", bench.build / f"man/{program}.1"], sim=None).stdout
    page = re.sub(".\b", "", page)
    assert f"{program} - measure" in page and "@" not in page
    assert ("--local_mac=MAC" in page) == (program in RAW_PROGRAMS)
    assert ("--atomic_type=" in page) == ("atomic" in program)
