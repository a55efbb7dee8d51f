"""Choosing a device, a port and a GID; placement and counters; and the messages when that fails."""

import os
import re
import subprocess
from pathlib import Path

import pytest

QUICK = "ib_read_bw -n 20 -s 64"
ROCE = "--link roce"


def sysfs(tmp_path, files):
    """Returns the simulator's option for a sysfs tree that holds these files."""
    for name, text in files.items():
        path = tmp_path / "sysfs" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    return f"--sysfs {tmp_path / 'sysfs'}"


def gid_indexes(pair):
    return [int(side.banner["GID index"]) for side in pair]


def test_no_device(bench):
    stderr = bench.run("ib_write_bw", sim="--no-devices", status=1).stderr
    assert "no RDMA device: " in stderr
    assert "rdmaperf-sim" in stderr


@pytest.mark.both
def test_unknown_device_lists_the_known(bench):
    stderr = bench.run("ib_write_bw -d mlx9_9", status=1).stderr
    assert "'mlx9_9'" in stderr
    assert bench.device in stderr


def test_default_device_is_the_first_that_is_active(bench):
    server, client = bench.pair(QUICK, client_sim="--device sim0 --port-down 1")
    assert (server.banner["Device"], client.banner["Device"]) == ("sim0", "sim1")


@pytest.mark.parametrize("options, sim, expected", [
    ("-d sim0", "--port-down 1", ["port 1 of sim0 is not active", "-i 2"]),
    ("", "--port-down all", ["port 1 of sim0 is not active", "cable"]),
    ("-O", "--port-down 2", ["port 2 of sim0 is not active"]),
    ("-i 3", "", ["port 3", "only 2"]),
    ("-x 9", ROCE, ["no GID at index 9", "-x 3 (127.0.0.1, RoCE v2)"]),
    ("--numa_node=999", "", ["node 999"]),
    ("-W counters/absent", "", ["counters/absent", "ports/1"]),
])
def test_refused_before_any_wait(bench, options, sim, expected):
    process = bench.run(f"ib_write_bw -p {bench.free_port()} {options}", sim=sim, status=(1, 2))
    for text in expected:
        assert text in process.stderr
    assert process.stats["alive"] == {}


@pytest.mark.parametrize("stock", [None, "server", "client"])
def test_default_gid_is_ipv4_roce_v2(bench, stock):
    assert gid_indexes(bench.pair(QUICK, sim=ROCE, stock=stock)) == [3, 3]


@pytest.mark.parametrize("server, client, index", [
    ("", "-x 0", 0), ("-x 2", "", 2), ("", "--ipv6", 1), ("--ipv6", "", 1),
])
def test_gid_follows_the_other_side(bench, server, client, index):
    assert gid_indexes(bench.pair(QUICK, sim=ROCE, server=server, client=client)) == [index, index]


def test_gids_that_cannot_match(bench):
    pair = bench.pair(QUICK, sim=ROCE, server="-x 3", client="-x 0", status=1)
    for side in pair:
        assert "-x 3 (127.0.0.1, RoCE v2)" in side.stderr
        assert "RoCE v1" in side.stderr
    assert any("on this side would match" in side.stderr for side in pair)


def test_infiniband_against_ethernet(bench):
    for side in bench.pair(QUICK, server_sim=ROCE, status=1):
        assert "InfiniBand" in side.stderr and "Ethernet" in side.stderr


@pytest.mark.parametrize("options, is_global", [
    ({}, 0), ({"sim": "--require-grh"}, 1), ({"server_sim": "--require-grh"}, 1),
    ({"client": "-x 0"}, 1),
])
def test_infiniband_has_a_grh_when_either_side_needs_one(bench, options, is_global):
    for side in bench.pair(QUICK, **options):
        assert side.stats["qps"][0]["ah_attr"]["is_global"] == is_global


def test_stock_peer_that_sends_no_gid(bench):
    server, _ = bench.pair(QUICK, stock="client", server_sim="--require-grh", status=1,
                           client_status=None)
    assert "give -x to both sides" in server.stderr


def test_mtu_above_the_ports(bench):
    _, client = bench.pair(QUICK, client="-m 4096", sim="--mtu 1024")
    assert client.banner["Mtu"] == "1024[B]"
    assert "WARNING" in client.stderr


def test_counters_give_the_change_over_both_ports(bench, tmp_path):
    sim = sysfs(tmp_path, {f"sim0/ports/{port}/counters/still": 1000 for port in (1, 2)})
    for port in 1, 2:
        (tmp_path / f"sysfs/sim0/ports/{port}/counters/seconds").symlink_to("/proc/uptime")
    _, client = bench.pair("ib_write_bw -O -D 1.1", client="-W counters/still,counters/seconds",
                           sim=f"{sim} --rate 1Gbps")
    changes = dict(re.findall(r"^\tcounters/(\w+)=(\d+)$", client.stdout, re.M))
    assert list(changes) == ["still", "seconds"]
    assert changes["still"] == "0"
    assert 2 <= int(changes["seconds"]) <= 2 * (client.elapsed_s + 1)


@pytest.mark.parametrize("names", ["counters/a counters/b", "counters/a, counters/b,"])
def test_counters_may_have_spaces_between_them(bench, tmp_path, names):
    sim = sysfs(tmp_path, {f"sim0/ports/1/counters/{name}": 7 for name in "ab"})
    _, client = bench.pair("ib_write_bw -n 5", client=["-W", names], sim=sim)
    assert re.findall(r"^\tcounters/(\w+)=0$", client.stdout, re.M) == ["a", "b"]


def test_link_down_names_the_port(bench):
    _, client = bench.pair("ib_write_bw -D 20", client_sim="--link-down 500", status=17)
    assert "port 1 of sim0 went down" in client.stderr


def running_client(bench, options, **keywords):
    server = bench.server("ib_read_bw")
    client = bench.client(f"ib_read_bw --run_infinitely {options}", server.port, **keywords)
    client.wait_for("#bytes")
    return client


def test_pin_cores(bench):
    cpu = max(os.sched_getaffinity(0))
    client = running_client(bench, f"--pin_cores={cpu}", sim="--latency 1ms")
    assert os.sched_getaffinity(client.pid) == {cpu}


@pytest.mark.parametrize("options, narrowed, policy", [
    ("", False, None), ("", True, None), ("--disable_numa", False, "default"),
    ("--numa_node=0", True, "bind:0"),
])
def test_numa_policy(bench, tmp_path, options, narrowed, policy):
    cpus = {min(os.sched_getaffinity(0))} if narrowed else os.sched_getaffinity(0)
    if not policy:
        policy = "prefer:0" if len(cpus) == os.cpu_count() else "default"
    client = running_client(bench, options, preexec_fn=lambda: os.sched_setaffinity(0, cpus),
                            sim=sysfs(tmp_path, {"sim0/device/numa_node": 0}) + " --latency 1ms")
    assert Path(f"/proc/{client.pid}/numa_maps").read_text().split()[1] == policy


@pytest.fixture
def stray_address(bench, router):
    """Gives rxe1 an address that no peer can reach, ahead of its own in the GID table."""
    def ip(*commands):
        subprocess.run("ip -batch -".split(), input="\n".join(commands), text=True, check=True)
        subprocess.run([bench.source / "scripts/rxe-hosts", "--up", "1"], check=True)

    own, stray = f"{router.address(1)}/24 dev h1", "172.31.9.1/24 dev h1"
    ip(f"address del {own}", f"address add {stray}", f"address add {own}")
    yield "172.31.9.1"
    ip(f"address del {stray}")


def test_gid_of_a_port_with_two_addresses(bench, router, stray_address):
    """One test, as the addresses take seconds to change."""
    for stock, control_address in ("client", router.address(1)), (None, "127.0.0.1"):
        server, client = bench.pair(QUICK, server="-d rxe1", client="-d rxe2", stock=stock,
                                    host=control_address)
        assert client.row.iterations == 20
        assert "255:255:10:78:01:01" in server.stdout

    choices = bench.run("ib_write_bw -d rxe1 -x 60", status=1).stderr
    stray = re.search(rf"-x \d+(?= \({stray_address})", choices)[0]
    _, client = bench.pair(f"{QUICK} --timeout 2", server="-d rxe2", client=f"-d rxe1 {stray}",
                           status=(1, 17))
    assert f"we send from {stray} ({stray_address}, RoCE v2)" in client.stderr
    assert f"to {router.address(2)}" in client.stderr
    assert re.search(rf"also has -x \d+ \({router.address(1)}, RoCE v2\)", client.stderr)
