"""Host memory, mapped files, payloads, on-demand paging, the null MR and adapter memory."""

import re
import struct
import tempfile
from pathlib import Path

import pytest

RELAXED_ORDERING = 1 << 20
PATTERN = struct.pack("<3I", 0x11223344, 0xaabbccdd, 0x5)
SIZE = 8192
FILLER = b"\x7e"


def mr_kinds(process):
    return {mr["kind"] for mr in process.stats["mrs"]}


@pytest.fixture
def sink(tmp_path):
    """A file for a server to map, which then shows what its client wrote."""
    path = tmp_path / "sink"
    path.write_bytes(FILLER * 8 * SIZE)
    return path


def write_payload(bench, sink, text, client="", **options):
    payload = sink.with_name("payload.txt")
    payload.write_bytes(text)
    return bench.pair(f"ib_write_bw -s {SIZE} -n 5", server=f"--mmap={sink}",
                      client=f"--payload_file_path={payload} {client}", **options)


def test_lock_limit_is_named(bench):
    _, client = bench.pair("ib_write_bw -s 4M", client_sim="--memlock 65536",
                           client_wrap="prlimit --memlock=65536", status=1)
    assert "at least 4096 KiB" in client.stderr
    assert "('ulimit -l') is 64 KiB" in client.stderr


@pytest.mark.rxe
def test_kernel_lock_limit_is_named(bench):
    wrap = "prlimit --memlock=1048576 setpriv --bounding-set=-ipc_lock"
    _, client = bench.pair("ib_write_bw -s 4M", client_wrap=wrap, status=1)
    assert "('ulimit -l') is 1024 KiB" in client.stderr


@pytest.mark.parametrize("option, relaxed", [("", True), ("--disable_pcie_relaxed", False)])
def test_relaxed_ordering(bench, option, relaxed):
    server, _ = bench.pair(f"ib_write_bw -n 5 {option}")
    assert any(mr["access"] & RELAXED_ORDERING for mr in server.stats["mrs"]) == relaxed


@pytest.mark.rxe
def test_huge_pages(bench):
    reserved = Path("/proc/sys/vm/nr_hugepages")
    before = reserved.read_text()
    try:
        reserved.write_text("0")
        server, _ = bench.pair("ib_write_bw -s 3M -n 5", server="--use_hugepages", status=1)
        assert "2048 KiB: 2 needed, 0 free" in server.stderr
        assert "vm.nr_hugepages=2" in server.stderr
        reserved.write_text("2")
        _, client = bench.pair("ib_write_bw -n 5", server="--use_hugepages")
        assert client.row.iterations == 5
    finally:
        reserved.write_text(before)


@pytest.mark.parametrize("text", [
    b"0x11223344,0xaabbccdd,0x00000005",
    b"\xef\xbb\xbf0X11223344, 0xAABBccdd ,\r\n\r\n\t0x5,\r\n",
    b'"0x11223344";"0xaabbccdd"\n0x5\n\n',
])
def test_payload_arrives_and_the_rest_of_the_file_is_kept(bench, sink, text):
    write_payload(bench, sink, text)
    assert sink.read_bytes() == (PATTERN * SIZE)[:SIZE] + FILLER * 7 * SIZE


@pytest.mark.parametrize("text, message", [
    (b"0x1,\n0x123456789", "line 2: '0x123456789' is not 0x and up to 8 hex digits"),
    (b"12345678", "line 1: '12345678'"),
    (b"0x", "line 1: '0x'"),
    (b"0x12g4", "line 1: '0x12g4'"),
    ("0x1".encode("utf-16"), "byte 0xff is not ASCII"),
    (b"\r\n,\r\n", "has no words"),
])
def test_bad_payload_is_named(bench, tmp_path, text, message):
    (tmp_path / "payload").write_bytes(text)
    result = bench.run(f"ib_write_bw --payload_file_path={tmp_path}/payload", status=2)
    assert message in result.stderr


def test_mapping_starts_at_the_offset(bench, sink):
    bench.pair(f"ib_write_bw -s {SIZE} -n 5", server=f"--mmap={sink} --mmap-offset={2 * SIZE}")
    assert sink.read_bytes() == FILLER * 2 * SIZE + bytes(SIZE) + FILLER * 5 * SIZE


def test_file_is_sent_as_it_stands(bench, sink):
    source = sink.with_name("source")
    content = bytes(range(256)) * (2 * SIZE // 256)
    source.write_bytes(content)
    bench.pair(f"ib_write_bw -s {SIZE} -n 5 -q 2 --mr_per_qp", server=f"--mmap={sink}",
               client=f"--mmap={source}")
    assert source.read_bytes() == content
    assert sink.read_bytes() == content + FILLER * 6 * SIZE


@pytest.mark.parametrize("filler", [0, 1, 255])
def test_old_contents_do_not_pass_for_answers(bench, tmp_path, filler):
    for name in ("a", "b"):
        (tmp_path / name).write_bytes(bytes([filler]) * 4 * SIZE)
    _, client = bench.pair("ib_write_lat -n 20", server=f"--mmap={tmp_path}/a",
                           client=f"--mmap={tmp_path}/b", sim="--latency 1ms")
    assert client.row.t_min >= 990


def test_ping_pong_refuses_one_file_for_both_ends(bench, sink):
    server, client = bench.start_pair(f"ib_write_lat --mmap={sink}")
    client.wait(1)
    assert "another process uses the same part" in client.stderr


@pytest.mark.parametrize("options, status, message", [
    ("--mmap={sink} --mmap-offset=4096", 1, "sink is too short: it has 65536 bytes, .* 69632"),
    ("--mmap={sink}.not", 1, "cannot open .*sink.not"),
    ("--mmap={sink} --mmap-offset=100", 2, "multiple of the page size"),
])
def test_unusable_file_is_named(bench, sink, options, status, message):
    server, _ = bench.pair("ib_write_bw", server=options.format(sink=sink), status=None)
    assert server.status == status and re.search(message, server.stderr)
    assert sink.read_bytes() == FILLER * 8 * SIZE


@pytest.mark.rxe
def test_kernel_writes_to_a_mapped_file(bench):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        sink = Path(directory, "sink")
        sink.write_bytes(FILLER * 2 * SIZE)
        write_payload(bench, sink, b"0x11223344,0xaabbccdd,0x5")
        assert sink.read_bytes() == (PATTERN * SIZE)[:SIZE] + FILLER * SIZE


@pytest.mark.parametrize("program", ["ib_write_bw", "ib_read_lat", "ib_send_bw", "ib_atomic_bw"])
def test_on_demand_paging(bench, program):
    for end in bench.pair(f"{program} -n 20 --odp"):
        assert "odp" in mr_kinds(end)


def test_device_without_paging_is_named(bench):
    result = bench.run("ib_write_bw --odp", sim="--no-odp", status=1)
    assert "--odp: sim0 has no on-demand paging" in result.stderr


def test_null_mr_writes_on_the_null_device(bench):
    _, client = bench.pair("ib_write_bw -s 8 -n 50 --use-null-mr", sim="--null")
    assert client.row.iterations == 50


def test_null_mr_discards_what_is_read(bench, sink):
    _, client = bench.pair(f"ib_read_bw -s {SIZE} -n 5", client=f"--use-null-mr --mmap={sink}")
    assert "null" in mr_kinds(client)
    assert sink.read_bytes() == FILLER * 8 * SIZE


@pytest.mark.parametrize("owner, sim, kind", [("sim0", "", "dmabuf"), ("sim1", "", "dmabuf"),
                                              ("sim0", "--no-dmabuf", "dm")])
def test_adapter_memory_carries_the_payload(bench, sink, owner, sim, kind):
    _, client = write_payload(bench, sink, b"0x11223344,0xaabbccdd,0x5",
                              f"--use_ib_dm_dmabuf={owner}", sim=sim)
    assert kind in mr_kinds(client)
    assert sink.read_bytes()[:SIZE] == (PATTERN * SIZE)[:SIZE]
    assert client.stats["alive"] == {}


def test_adapter_memory_is_validated_at_an_odd_size(bench):
    command = "ib_send_bw -s 67 -n 100 -t 4 -r 4 --data_validation --use_ib_dm_dmabuf=sim0"
    bench.pair(command)
    bench.pair(command, sim="--corrupt 50:66", status=4)


@pytest.mark.parametrize("options, message", [
    ("--use_ib_dm_dmabuf=sim0 -s 64M", r"cannot allocate 67108864 bytes on sim0, which has \d+"),
    ("--use_ib_dm_dmabuf=sim9", "cannot open sim9: No such device"),
    ("--use_ib_dm_dmabuf=sim1", "cannot register the memory of sim1 as a dma-buf"),
])
def test_unusable_adapter_memory_is_named(bench, options, message):
    _, client = bench.pair("ib_write_bw -n 5", client=options, sim="--no-dmabuf", status=1)
    assert re.search(message, client.stderr)
