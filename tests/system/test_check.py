"""rdmaperf check: what it says of the devices, and which ways to a host it finds."""

import re
import subprocess

import pytest


def ways(process, verdict):
    return re.findall(rf"^  {verdict} +(.*?): ", process.stdout, re.M)


def check_host(bench, options="", server="", server_sim=None, status=0, sim="--link roce"):
    port = bench.server(f"rdmaperf serve {server}", sim=server_sim or sim).port
    # The default of one second is too short for a machine that runs other tests.
    return bench.run(f"rdmaperf check 127.0.0.1 -p {port} --timeout 10 {options}", sim=sim,
                     status=status)


def test_describes_ports_and_gids(bench):
    process = bench.run("rdmaperf check", sim="--link roce --mtu 1024 --device sim1 --port-down 2")
    assert process.stdout.count("active, Ethernet, 100 Gb/s, MTU 1024 of 4096") == 3
    assert "port 2: down" in process.stdout.split("sim1:")[1]
    assert "GID -x 3 (127.0.0.2, RoCE v2) on lo" in process.stdout
    assert "RDMA is usable" in process.stdout and not process.stderr


@pytest.mark.parametrize("speed, lanes, warning", [
    ("8.0", 16, None),
    ("8.0", 8, "at most 63 of this port's 100 Gb/s: it has 8 of the card's 16 lanes"),
    ("5.0", 16, "at most 64 of this port's 100 Gb/s\n"),
])
def test_pcie_and_numa(bench, tmp_path, speed, lanes, warning):
    directory = tmp_path / "sim0/device"
    directory.mkdir(parents=True)
    for name, text in {"current_link_speed": f"{speed} GT/s PCIe", "current_link_width": lanes,
                       "max_link_width": 16, "numa_node": 1}.items():
        (directory / name).write_text(f"{text}\n")
    stdout = bench.run("rdmaperf check -d sim0", sim=f"--sysfs {tmp_path}").stdout
    assert f"NUMA node 1, PCIe x{lanes}" in stdout and "sim1" not in stdout
    assert warning in stdout if warning else "warning" not in stdout


@pytest.mark.parametrize("sim, options, cause", [
    ("--no-devices", "", "no RDMA device"),
    ("--port-down all", "--loopback", "check the cable"),
    ("--memlock 64k", "", "ulimit -l"),
    ("", "-d mlx5_9", "this host has sim0, sim1"),
    ("", "-i 3", "has only 2"),
    ("--link roce", "-x 9", "no GID at index 9"),
])
def test_says_why_nothing_is_usable(bench, sim, options, cause):
    process = bench.run(f"rdmaperf check {options}", sim=sim, status=1)
    assert cause in process.stderr and "usable" not in process.stdout


def test_warns_of_little_locked_memory(bench):
    stdout = bench.run("rdmaperf check", sim="--memlock 1M").stdout
    assert "locked memory 1024 KiB" in stdout and "too small for --all" in stdout


def test_tries_every_port_and_gid(bench):
    process = check_host(bench, server="-d sim1 -i 2")
    assert ways(process, "works") == ["the default device and GID"] + [
        f"-d sim{d} -i {i} -x {x}" for d in (0, 1) for i in (1, 2) for x in range(4)]
    assert "-d sim0 -i 1 -x 3: sim0 to sim1 port 2 at 127.0.0.4, MTU 4096" in process.stdout


def test_the_advice_works_where_the_default_does_not(bench):
    sim = "--link roce --device sim0 --drop all"
    process = check_host(bench, "-i 1 -u 8", server="-d sim1 -x 1 -u 8", sim=sim)
    assert ways(process, "works") == ["-d sim1 -i 1 -x 1"]
    assert len(ways(process, "no")) == 7
    advice = process.stdout.split("works, with ")[1]
    bench.pair("ib_write_bw -n 5", server="-d sim1 -x 1", client=advice, sim=sim)


@pytest.mark.parametrize("sim, advice", [
    ("--link ib", "the default device and GID"), ("--link iwarp", "the default device and GID"),
    ("--model efa", "the default device and GID, and -c SRD"),
])
def test_loopback(bench, sim, advice):
    process = bench.run("rdmaperf check --loopback --timeout 10", sim=sim)
    assert len(ways(process, "works")) == 5 and process.stdout.endswith(f"with {advice}\n")


def test_a_dead_link(bench):
    process = check_host(bench, "-u 8", server="-u 8", sim="--drop all", status=17)
    assert len(ways(process, "no")) == 5 and not ways(process, "works")


def test_corruption_fails_though_another_way_works(bench):
    process = check_host(bench, sim="--device sim1 --corrupt 2:40", server_sim="--link ib",
                         status=4)
    assert ways(process, "no") == ["-d sim1 -i 1", "-d sim1 -i 2"]
    assert "works, with" not in process.stdout


def test_no_server(bench):
    process = bench.run(f"rdmaperf check 127.0.0.1 -p {bench.free_port()}", status=1)
    assert process.stderr.count("cannot connect") == 1 and "rdmaperf serve" in process.stderr


@pytest.mark.parametrize("option", ["-s 4k", "--out_json", "--keep-serving", "-x many"])
def test_bad_usage(bench, option):
    assert not bench.run(f"rdmaperf check {option}", status=2).stdout


@pytest.mark.rxe
@pytest.mark.parametrize("option", ["", "-R"])
def test_a_real_device(bench, option):
    port = bench.server(f"rdmaperf serve {option}").port
    process = bench.run(f"rdmaperf check {bench.address} -p {port} -d {bench.device} {option} "
                        "--timeout 5")
    assert re.search(rf"GID -x \d+ \({bench.address}, RoCE v2\) on \w+", process.stdout)
    assert re.search(rf"works .* at {bench.address}, MTU", process.stdout)


def test_finds_the_mtu_that_a_router_carries(bench, router):
    def set_mtu(size):
        # The sender remembers a small path MTU for ten minutes, which later tests would meet.
        for command in (f"ip -n router link set p1 mtu {size}", "ip route flush cache"):
            subprocess.run(command.split(), check=True, timeout=60)

    port = bench.server("rdmaperf serve -d rxe1").port
    check = f"rdmaperf check 127.0.0.1 -p {port} -d rxe2 -x 1 --timeout 3"
    set_mtu(1500)
    try:
        process = bench.run(check)
    finally:
        set_mtu(9000)
    assert "packets of 4096 bytes are lost" in process.stdout
    assert process.stdout.endswith("works, with -d rxe2 -i 1 -x 1 -m 1024\n")
    assert bench.run(check).stdout.endswith("works, with -d rxe2 -i 1 -x 1\n")
