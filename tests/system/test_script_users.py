"""What published scripts rely on. Each test gives a script's options and reads as that script does.

Runs are shorter than the scripts', and GPU options are left to the tests of GPU memory.
"""

import os
import re

import pytest

from harness import PROGRAMS

ROCE = "--link roce"
RULE = "-" * 87
CPU = min(os.sched_getaffinity(0))


def first_line_with(text, word):
    return next(line for line in text.splitlines() if word in line)


def in_loopback(bench, program, options):
    return bench.run(["run_perftest_loopback", CPU, CPU, bench.program(program), *options.split(),
                      "-p", bench.free_port()], sim=f"{ROCE} --null")


@pytest.mark.unsanitized
@pytest.mark.parametrize("program", ["ib_write_bw", "ib_read_bw", "ib_send_bw"])
def test_superbench_loopback(bench, program):
    run = in_loopback(bench, program, "-a -F --iters=2000 -d sim0 -x 0")
    cut = [[piece for piece in line.split(" ") if piece] for line in run.stdout.splitlines()]
    averages = {int(pieces[0]): float(pieces[3]) for pieces in cut
                if len(pieces) == 5 and pieces[0].isdigit()}
    # The script misses an average of under seven characters, with stock too.
    wide = {row.size for row in run.rows if row.average >= 1000}
    assert set(averages) == wide and 8388608 in wide


@pytest.mark.parametrize("command, decimals", [("ib_write_bw -b", 3), ("ib_write_lat", 7)])
def test_superbench_validation(bench, command, decimals):
    _, client = bench.pair(f"{command} -F --iters=5 -d sim0 -a -x 0", sim=ROCE)
    assert ("BW" in client.stdout + client.stderr) == (decimals == 3)
    assert len(re.findall(rf"^\s*\d+\s+\d+(?:\s+\d+\.\d+){{{decimals}}}\s*$", client.stdout,
                          re.MULTILINE)) == 23


@pytest.mark.parametrize("size, options", [(8388608, "-n 10"), (1048576, "-D 1 -q 2")])
def test_azure_health_checks(bench, size, options):
    _, client = bench.pair(f"ib_write_bw -s {size} {options} -x 0 -F --report_gbits "
                           "--perform_warm_up -d sim0", sim=ROCE)
    assert float(first_line_with(client.stdout, str(size)).split()[3]) == client.row.average
    assert str(size) not in client.stderr


@pytest.mark.parametrize("command, output, key", [
    ("ib_write_bw --report_gbit -b -q 2", "bandwidth", "BW_average"),
    ("ib_send_lat -c UD", "latency", "t_avg")])
def test_ngc_multinode_perf(bench, tmp_path, command, output, key):
    report = tmp_path / "report.json"
    server, client = bench.pair(f"{command} -d sim0 -s 1024 -D 1 -F", server=f"--output={output}",
                                client=f"--out_json --out_json_file={report}")
    line, = [line for line in report.read_text().splitlines() if key in line]
    value = float(re.search(r":(.*),", line)[1])
    assert value == (client.row.average if output == "bandwidth" else client.row.t_avg)
    assert float(server.stdout) > 0


@pytest.mark.parametrize("program, transports", [
    ("ib_write_bw", {"RC", "UC"}), ("ib_read_lat", {"RC"}), ("ib_send_bw", {"RC", "UC", "UD"})])
def test_ngc_multinode_perf_reads_the_help(bench, program, transports):
    line = first_line_with(bench.run(f"{program} --help").stdout, "--connection=")
    listed = set(re.search(r"<(.*?)>", line)[1].split("/"))
    assert listed - {"XRC", "DC", "SRD"} == transports


@pytest.mark.rxe
def test_lnst(bench):
    pair = bench.pair(f"ib_send_bw --output bandwidth --rdma_cm --ib-dev {bench.device} "
                      "--size 65536 --duration 2",
                      client=f"--source_ip {bench.address} --mtu 1024 --perform_warm_up")
    for side in pair:
        number, = [line for line in side.stdout.splitlines() if line and "WARNING:" not in line]
        assert float(number) > 0


@pytest.mark.parametrize("command, figures", [("ib_write_bw -b -D 1 -q 8", 3), ("ib_read_lat", 7)])
def test_rocm_cvs(bench, command, figures):
    for side in bench.pair(f"{command} -d sim0 -x 0 --report_gbits -F -s 4096", sim=ROCE):
        assert not re.search("error|fail|Unable to open file descriptor",
                             side.stdout + side.stderr, re.IGNORECASE)
    assert re.search(rf"^ 4096\s+\d+(\s+[\d.]+){{{figures}}}\s*$", side.stdout, re.MULTILINE)


@pytest.mark.rxe
def test_nvidia_ci(bench):
    _, client = bench.pair("ib_write_bw -R -T 41 -s 65536 -F -x 1 -m 4096 --report_gbits -q 16 "
                           "-t 2 -Q 1 -D 2", client=f"--source_ip {bench.address}")
    banner = client.stdout.partition("RDMA_Write BW Test")[2].partition(RULE)[0]
    assert re.search(r"Link type\s*: (Ethernet|IB)\n", banner)
    numbers = re.search(r"(\d+)\s+(\d+)\s+([\d.]+)\s+([\d.]+)\s+([\d.]+)", client.stdout)
    assert (int(numbers[1]), float(numbers[4])) == (65536, client.row.average)


def test_oci_hpc_bandwidth(bench):
    _, client = bench.pair("ib_write_bw -b -F -q 2 -x 3 --report_gbits -d sim0", sim=ROCE)
    peak = float(first_line_with(client.stdout, "65536      10000").split()[2])
    assert peak >= client.row.average > 0


def test_oci_hpc_latency(bench):
    _, client = bench.pair("ib_write_lat -F -x 3 -s 8 -n 10000 -d sim0", sim=f"{ROCE} --null")
    line = re.search(r"^ 8       10000 .*", client.stdout, re.MULTILINE)[0]
    assert float(line.split()[5]) == client.row.t_avg


def test_oci_hpc_gives_each_side_its_own_options(bench):
    _, client = bench.pair("ib_write_bw -F", server="-a", client="-D 1 --cpu_util --report_gbits")
    header, row, rule = client.stdout[client.stdout.index(" #bytes"):].splitlines()
    assert "MsgRate" in header and header.endswith("CPU_Util[%]")
    assert (row.split()[0], len(row.split()), rule) == ("65536", 6, RULE)


def test_rpma_bandwidth(bench):
    _, client = bench.pair("ib_read_bw --size=256 --qp=2 --tx-depth=4 --report_gbits",
                           client="--iters=30000")
    assert re.search(r"^ 256 +60000 +[\d.]+ +[\d.]+", client.stdout, re.MULTILINE)


def test_rpma_latency(bench):
    _, client = bench.pair("ib_read_lat --size=32768 --perform_warm_up", client="--iters=2000")
    line = next(line for line in client.stdout.splitlines()
                if "32768" in line and "B" not in line and "RKey" not in line)
    assert line.split()[:2] == ["32768", "2000"]


@pytest.mark.parametrize("options, line", [
    ("", "Unable to init the socket connection"),
    pytest.param("-R", "Unable to perform rdma_client function", marks=pytest.mark.rxe)])
def test_rpma_retries_on_these_lines(bench, options, line):
    client = bench.client(f"ib_read_bw {options} --connect-timeout=0.1", bench.free_port())
    assert line in client.wait(1).stderr


@pytest.mark.parametrize("options", ["-b", "-N", "-c UC", "-l 4", "-Q 5", "-w 100M"])
def test_avocado(bench, options):
    assert bench.pair(f"ib_write_bw -d sim0 -i 1 {options}", sim="--null").client.row.size == 65536


@pytest.mark.parametrize("program", PROGRAMS)
def test_avocado_names_device_and_port_for_every_program(bench, program):
    assert bench.pair(f"{program} -d sim1 -i 1 -n 10").client.banner["Device"] == "sim1"


@pytest.mark.rxe
@pytest.mark.parametrize("options", ["-z", "-R -m 1024", "-R -S 1", "-R -T 128", "-R -x 1", "-R -z",
                                     "-R -a -c UD"])
def test_avocado_over_rdma_cm(bench, options):
    program = "ib_send_bw" if "UD" in options else "ib_write_bw"
    assert bench.pair(f"{program} -i 1 -n 5 {options}").client.rows[-1].iterations == 5


@pytest.mark.parametrize("command, columns", [
    ("ib_write_bw -D 1", {"BW average"}),
    ("ib_write_lat -n 5", {"t_min", "t_max", "t_typical", "t_avg", "t_stdev"}),
    pytest.param("ib_write_bw -R -n 5", {"BW average"}, marks=pytest.mark.rxe)])
def test_nvmeof_perf(bench, command, columns):
    server = bench.server(f"{command} -s 1048576")
    server.wait_for("Waiting for client to connect")
    client = bench.client(f"{command} -s 1048576", server.port).wait()
    server.wait()
    header, row = re.search(r"^ (#bytes.*)\n(.*)", client.stdout, re.MULTILINE).groups()
    names = [name.partition("[")[0] for name in re.split(r" {2,}| (?=#)", header.strip())]
    table = dict(zip(names, map(float, row.split()), strict=True))
    assert table["#bytes"] == 1048576 and table["#iterations"] > 0
    assert columns <= set(table)


@pytest.mark.parametrize("command, field, column", [
    ("ib_send_lat", 6, "t_avg"), ("ib_write_bw -s 8388608 -n 10 --perform_warm_up", 4, "average")])
def test_oci_stacks(bench, command, field, column):
    server, client = bench.pair(f"{command} -F -d sim0", client="--report_gbits")
    assert float(client.stdout.splitlines()[-2].split()[field - 1]) == getattr(client.row, column)


def test_oci_stacks_stops_servers_by_name(bench):
    server = bench.server("ib_write_bw")
    with open(f"/proc/{server.pid}/comm") as name:
        assert name.read() == "ib_write_bw\n"
