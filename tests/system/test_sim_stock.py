"""Programs that we did not write run unchanged on the simulator, each end started on its own."""

import signal
from pathlib import Path

import pytest

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("command, sim", [
    ("ibv_rc_pingpong -c", ""),
    ("ibv_rc_pingpong -c -N -e", "--model connectx"),
    ("ibv_uc_pingpong -c -g 1", "--link roce"),
    ("ibv_ud_pingpong -c -g 3", "--link roce"),
    ("ibv_srq_pingpong -c -e", ""),
])
def test_ping_pong(bench, command, sim):
    for side in bench.pair(f"{command} -n 100", stock="both", sim=sim):
        assert "100 iters in" in side.stdout and "invalid data" not in side.stdout


# Stock spends over a second on each run, mostly asleep, so these run side by side.
def test_perftest(bench):
    runs = [("ib_write_bw", "", "RC"), ("ib_atomic_lat", "--link roce", "RC"),
            ("ib_send_bw -c XRC", "", "XRC_SEND"), ("ib_read_bw -c DC", "--model connectx", "DCI"),
            ("ib_send_bw -c SRD -x 0", "--model efa", "SRD"), ("ib_send_bw", "--null", "RC")]
    pairs = [bench.start_pair(f"{command} -F -n 100", stock="both", sim=sim)
             for command, sim, _ in runs]
    for pair, (command, _, transport) in zip(pairs, runs):
        server, client = pair.wait()
        assert client.row.iterations == 100
        assert [(qp["type"], qp["completed"]) for qp in client.stats["qps"]] == [(transport, 100)]
        assert server.stats["qps"][0]["received"] == (100 if "send" in command else 0)


def test_killed_peer_exhausts_retries_and_leaves_nothing(bench):
    fabric = f"killed-{bench.free_port()}"
    server, client = bench.start_pair("ib_write_bw -F -u 8 --run_infinitely -D 1", stock="both",
                                      sim=f"--fabric {fabric}", wrap="stdbuf -oL")
    client.wait_for("#bytes")
    assert fabric in Path("/proc/net/unix").read_text()
    server.signal(signal.SIGKILL)
    assert "status 12" in client.wait(None).stderr
    server.wait(-signal.SIGKILL)
    assert fabric not in Path("/proc/net/unix").read_text()


def test_fabrics_are_apart(bench):
    _, client = bench.start_pair("ib_write_bw -F -u 8", stock="both", client_sim="--fabric other")
    assert "status 12" in client.wait(1).stderr
