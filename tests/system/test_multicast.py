"""Multicast: on RoCE, and on InfiniBand against a real OpenSM on ibsim."""

import ipaddress
import re
import signal
import uuid
from pathlib import Path

import pytest

from harness import wait_until
from harness.bench import SANITIZER_ENV

ROCE = "--link roce"
ENDLESS = "ib_send_bw -g -s 64 --run_infinitely -D 1"
DEFAULT_GROUP = "ff01:0:2:c985::"
SERVER_PORT, CLIENT_PORT = "fe80::200:ff:fe00:1", "fe80::200:ff:fe00:3"
FULL_MEMBER, SEND_ONLY = 1, 4

# The ports get the GUIDs of sim0 and sim1. The manager runs on the switch, and takes LID 1.
TOPOLOGY = """
Switch 4 "switch"
[1] "sim0"[1]
[2] "sim1"[1]

caguid=0x020000fffe000000
Hca 1 "sim0"
[1] "switch"[1]

caguid=0x020000fffe000002
Hca 1 "sim1"
[1] "switch"[2]
"""


class Subnet:
    """ibsim and OpenSM, on sockets that only this test knows."""

    def __init__(self, bench, directory):
        self.bench = bench
        self.socket_name = f"rdmaperf-{uuid.uuid4().hex[:12]}"
        # ibsim-run cannot add its library to others that are preloaded.
        launcher = Path(bench.program("ibsim-run")).read_text()
        self.ibsim_library = re.search(r"^sim_so=(.*)", launcher, re.M)[1]
        (directory / "topology").write_text(TOPOLOGY)
        # ibsim's library reads past the end of its own copy of each answer.
        self.suppressions = directory / "suppressions"
        self.suppressions.write_text("interceptor_via_lib:libumad2sim.so\n")
        fabric = bench.start(["ibsim", "-n", "-s", directory / "topology"], sim=None,
                             env={"IBSIM_SOCKNAME": self.socket_name})
        fabric.wait_until(lambda: f"@{self.socket_name}:out" in Path("/proc/net/unix").read_text(),
                          "its sockets")
        places = {"OSM_CACHE_DIR": str(directory), "OSM_TMP_DIR": str(directory)}
        self.manager = bench.start("/usr/sbin/opensm -F /dev/null -f stdout -d 2", sim=None,
                                   env=self.on("switch") | places)
        self.manager.wait_for("SUBNET UP")

    def on(self, node, *preloads):
        return {"IBSIM_SOCKNAME": self.socket_name, "SIM_HOST": node,
                "LD_PRELOAD": ":".join([*map(str, preloads), self.ibsim_library])}

    def end(self, node, faults=""):
        """The environment for a program on that device; tests/standin/umad.c has the faults."""
        standin = self.bench.build / "tests/standin/.libs/umad.so"
        asan = f"{SANITIZER_ENV['ASAN_OPTIONS']}:suppressions={self.suppressions}"
        return self.on(node, standin) | {"MAD_FAULTS": faults, "ASAN_OPTIONS": asan}

    def start_pair(self, command, server_faults="", client_faults="", **options):
        return self.bench.start_pair(command, server="-d sim0", client="-d sim1",
                                     server_env=self.end("sim0", server_faults),
                                     client_env=self.end("sim1", client_faults), **options)

    def records(self):
        """The members of every group but IPoIB's, which always exists."""
        text = self.bench.run("/usr/sbin/saquery --smkey 1 MCMR", sim=None,
                              env=self.on("switch")).stdout
        records = [dict(re.findall(r"(\w+)\.{2,}(\S+)", part)) for part in text.split("dump")[1:]]
        return [record for record in records if not record["MGID"].startswith("ff12:401b")]

    def members(self):
        return {(record["MGID"], record["PortGid"], int(record["JoinState"], 16))
                for record in self.records()}


@pytest.fixture
def subnet(bench, tmp_path):
    return Subnet(bench, tmp_path)


def mads(process):
    return [line.split() for line in (process.directory / "mads").read_text().splitlines()]


def received(process):
    return sum(qp["received"] for qp in process.stats["qps"])


@pytest.mark.parametrize("end, number", [("client", signal.SIGINT), ("server", signal.SIGTERM),
                                         ("server", signal.SIGHUP)])
def test_ports_are_members_until_a_signal(subnet, end, number):
    pair = subnet.start_pair(ENDLESS)
    pair.client.wait_for("#bytes")
    assert subnet.members() == {(DEFAULT_GROUP, SERVER_PORT, FULL_MEMBER),
                                (DEFAULT_GROUP, CLIENT_PORT, SEND_ONLY)}
    getattr(pair, end).signal(number)
    pair.wait(None)
    assert not subnet.members()
    assert "may still be" not in pair.server.stderr + pair.client.stderr


def test_server_leaves_when_its_client_is_killed(subnet):
    server, client = subnet.start_pair(ENDLESS)
    client.wait_for("#bytes")
    client.signal(signal.SIGKILL)
    server.wait(None)
    assert not subnet.members()


@pytest.mark.parametrize("program", ["ib_send_bw", "ib_send_lat"])
def test_finished_run_leaves(subnet, program):
    server, client = subnet.start_pair(f"{program} -g -s 64 -n 100").wait()
    assert received(server) >= 100
    kinds = [kind for kind, _ in mads(server)]
    assert kinds[0] == "join" and kinds[-1] == "leave"
    assert not subnet.members()


def test_failed_attach_leaves(subnet):
    server, _ = subnet.start_pair("ib_send_bw -g -s 64",
                                  server_sim="--fail-call ibv_attach_mcast:1").wait(1)
    assert mads(server)[-1][0] == "leave"
    assert not subnet.members()


@pytest.mark.unsanitized
@pytest.mark.parametrize("program", ["ib_send_bw", "ib_send_lat"])
@pytest.mark.parametrize("stock", ["server", "client"])
def test_infiniband_with_stock(subnet, stock, program):
    server, _ = subnet.start_pair(f"{program} -g -s 64 -n 100 -F", stock=stock).wait()
    assert received(server) == 100
    assert not subnet.members()


def test_group_takes_the_options(subnet):
    _, client = subnet.start_pair(f"{ENDLESS} -S 3 -M 255:0x12:0:0:0:0:0:0:0:0:0:0:0:0:1:2")
    client.wait_for("#bytes")
    assert {(record["MGID"], record["SL"], record["pkey"], record["qkey"])
            for record in subnet.records()} == {("ff12::102", "0x3", "0xffff", "0x11111111")}


def test_pkey_beyond_the_table_falls_back_for_the_group_too(subnet):
    _, client = subnet.start_pair(f"{ENDLESS} --pkey_index=99")
    client.wait_for("#bytes")
    assert {record["pkey"] for record in subnet.records()} == {"0xffff"}


def test_lost_and_busy_requests_are_repeated(subnet):
    server, _ = subnet.start_pair("ib_send_bw -g -s 64 -n 100", server_faults="rb.r",
                                  client_faults="a").wait()
    kinds, transactions = zip(*mads(server))
    assert kinds.count("join") >= 3 and kinds.count("leave") >= 2
    assert len(set(transactions)) == len(transactions)
    assert not subnet.members()


@pytest.mark.unsanitized
def test_unanswered_join_is_named_and_undone(subnet):
    server, client = subnet.start_pair("ib_send_bw -g -s 64", server_faults="aaaa").wait(1)
    assert "the subnet administrator at LID 1 does not answer" in server.stderr
    assert "does not answer" in client.stderr
    assert not subnet.members()


def test_signal_during_the_join_leaves(subnet):
    server, _ = subnet.start_pair("ib_send_bw -g -s 64", server_faults="aaaa")
    server.wait_until((server.directory / "mads").exists, "a join")
    server.signal(signal.SIGTERM)
    server.wait(128 + signal.SIGTERM)
    assert mads(server)[-1][0] == "leave"
    wait_until(lambda: not subnet.members(), "the group to go")


def test_refusal_is_decoded(subnet):
    """The simulator's second P_Key is one that this subnet does not have."""
    server, _ = subnet.start_pair("ib_send_bw -g -s 64 --pkey_index 1").wait(1)
    assert "finds the request invalid (status 0x0200)" in server.stderr
    assert "leave" not in dict(mads(server))


@pytest.mark.parametrize("gid, group", [(0, "ff05:0:2:c985::"), (1, "ff05:0:2:c985::"),
                                        (3, "::ffff:239.201.133.0")])
def test_roce_group_suits_the_gid(bench, gid, group):
    server, _ = bench.pair(f"ib_send_bw -g -s 64 -n 100 -x {gid}", sim=ROCE)
    assert received(server) >= 100
    assert advertised_group(server) == ipaddress.IPv6Address(group)


def advertised_group(process):
    decimal = re.search(r"local address: .* QPN 0xffffff .*\n M?GID: ([\d:]+)", process.stdout)[1]
    return ipaddress.IPv6Address(bytes(map(int, decimal.split(":"))))


def test_ping_pong_ends_get_their_own_groups(bench):
    pair = bench.pair("ib_send_lat -g -n 100 -x 3 -M 239.1.2.3", sim=ROCE)
    assert [str(advertised_group(end).ipv4_mapped) for end in pair] == ["239.1.2.3", "239.1.2.4"]


@pytest.mark.parametrize("sim, options, message", [
    (ROCE, "-x 3 -M 255:5:0:0:0:0:0:0:0:0:0:0:0:0:0:7", "are of different IP versions"),
    ("", "", "cannot open port 1 of sim0 for management"),
])
def test_unusable_group_is_named(bench, sim, options, message):
    server, _ = bench.pair(f"ib_send_bw -g -s 64 {options}", sim=sim, status=1)
    assert message in server.stderr


@pytest.mark.rxe
@pytest.mark.parametrize("command", ["ib_send_bw", "ib_send_bw -x 0", "ib_send_lat"])
def test_soft_roce_delivers(bench, command):
    server, _ = bench.pair(f"{command} -g -s 64 -n 20")
    assert server.row.iterations == 20


def test_connectionless_receiver_hears_the_sender(bench):
    listener = bench.start(f"{ENDLESS} -c UD -x 3 --connectionless", sim=ROCE)
    bench.start_pair(f"{ENDLESS} -x 3 --rate_limit=1000 --rate_units=p", sim=ROCE)
    listener.wait_until(lambda: any(row.iterations for row in listener.rows), "a message")


@pytest.mark.rxe
def test_soft_roce_receives_from_stock(bench):
    server, _ = bench.pair("ib_send_bw -g -s 64 -n 20 -F -x 1", stock="client")
    assert server.row.iterations == 20
