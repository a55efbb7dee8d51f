"""--data_validation passes right data, and finds the first wrong byte, in every mode."""

import pytest

from harness import PROGRAMS

MODES = [
    "ib_write_bw -q 3 -b -s 1,100,5000",
    "ib_write_bw --write_with_imm -e -l 4 -t 5",
    "ib_write_bw -c UC -s 3000 --repeat 2",
    "ib_write_bw -c UC --write_with_imm --reversed",
    "ib_read_bw -q 2 -b --mr_per_qp -s 1:64 -l 3",
    "ib_send_bw --use-srq -q 3 -r 7 -s 9",
    "ib_send_bw --send_with_imm -b -e",
    "ib_send_bw -c UD -s 1,1024",
    "ib_send_bw -c UC -q 2",
    "ib_atomic_bw -A CMP_AND_SWAP -q 2 -b --repeat 2",
    "ib_write_lat -s 1,2,4000,3",
    "ib_write_lat -c UC --write_with_imm",
    "ib_send_lat -c UD -e",
    "ib_atomic_lat -A CMP_AND_SWAP",
]


@pytest.mark.both
@pytest.mark.parametrize("command", [*PROGRAMS, *MODES])
def test_right_data_passes(bench, command):
    program, _, options = command.partition(" ")
    size = "" if "atomic" in program else "-s 1000"
    server, client = bench.pair(f"{program} {size} -n 150 {options} --data_validation")
    assert "VALIDATION: PASSED" in server.stdout + client.stdout


@pytest.mark.threads
@pytest.mark.parametrize("command, sim", [
    ("ib_write_bw -D 0.1 -b -q 4 --threads 2 -s 512", ""),
    ("ib_write_bw -c XRC -q 2", "--model connectx"),
    ("ib_write_bw -c DC -b", "--model connectx"),
    ("ib_send_bw -c XRC -q 3 -I 64 -s 33 -l 2", "--model connectx"),
    ("ib_atomic_bw -A CMP_AND_SWAP -l 4", "--model connectx"),
    ("ib_write_lat -s 40", "--model connectx"),
    ("ib_send_bw -c SRD", "--model efa"),
    ("ib_read_bw -c SRD", "--model efa"),
    ("ib_send_bw -r 4 -b", "--link iwarp"),
])
def test_right_data_passes_on_other_devices(bench, command, sim):
    server, client = bench.pair(f"{command} -n 300 --data_validation", sim=sim)
    assert "VALIDATION: PASSED" in server.stdout + client.stdout


@pytest.mark.parametrize("command, request_number, message", [
    ("ib_write_bw -t 200", 20, 20),
    ("ib_write_bw --write_with_imm", 20, 20),
    ("ib_write_bw -c UC", 20, 20),
    ("ib_read_bw", 300, 300),
    ("ib_send_bw", 300, 300),
    ("ib_send_bw -c UD", 300, 300),
    ("ib_send_bw --use-srq", 300, 300),
    ("ib_write_lat", 300, 300),
    ("ib_write_lat --write_with_imm", 30, 30),
    ("ib_read_lat", 30, 30),
    ("ib_send_lat", 30, 30),
])
@pytest.mark.parametrize("offset", [0, 777, 999])
def test_a_wrong_byte_is_named_on_both_sides(bench, command, request_number, message, offset):
    pair = bench.pair(f"{command} -s 1000 -n 400 --data_validation --out_json",
                      client_sim=f"--corrupt {request_number}:{offset}", status=4)
    for side in pair:
        assert f"message {message} on QP 0" in side.stderr and f"offset {offset}:" in side.stderr
        assert not side.rows and side.json["verdict"]["status"] == 4


def test_the_qp_is_named(bench):
    pair = bench.pair("ib_read_bw -q 3 -n 10 -s 64 --data_validation",
                      client_sim="--corrupt 25:5", status=4)
    assert "message 5 on QP 2" in pair.client.stderr


@pytest.mark.parametrize("command", ["ib_atomic_bw", "ib_atomic_lat -A CMP_AND_SWAP"])
def test_a_wrong_atomic_result_is_found(bench, command):
    pair = bench.pair(f"{command} --data_validation", client_sim="--corrupt 50:1", status=4)
    assert all("value returned by message 50" in side.stderr for side in pair)


@pytest.mark.parametrize("command", [
    "ib_write_bw -c UC -s 1", "ib_write_bw -c UC --write_with_imm -s 9000", "ib_send_bw -c UD",
    "ib_write_lat -c UC", "ib_send_lat -c UD", "ib_write_lat -c UC --write_with_imm",
])
def test_loss_is_not_taken_for_damage(bench, command):
    _, client = bench.pair(f"{command} -n 300 --data_validation --out_json", sim="--drop 5%")
    assert 0 < client.json["runs"][0]["delivery"]["loss_share"] < 0.3


def test_it_is_refused_against_stock(bench):
    pair = bench.pair("ib_write_bw", client="--data_validation", stock="server",
                      server_status=None, client_status=(1, 2))
    assert "--data_validation" in pair.client.stderr and "stock" in pair.client.stderr
