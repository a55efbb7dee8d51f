"""GPU memory: CUDA and ROCm on the stand-ins of tests/standin, and OpenCL on PoCL."""

import re
import struct

import pytest

CUDA, ROCM = "--use_cuda=1", "--use_rocm=1"
CUDA_EXPORT, ROCM_EXPORT = "cuMemGetHandleForAddressRange", "hsa_amd_portable_export_dmabuf"
MANAGED = f"{CUDA} --odp --cuda_mem_type=1"
SIZE = 100000


@pytest.fixture
def gpu(bench, tmp_path):
    """Gives the environment in which the stand-ins are the GPU libraries."""
    for name in ("libcuda.so.1", "libamdhip64.so"):
        (tmp_path / name).symlink_to(bench.build / "tests/standin/.libs/gpu.so")
    return lambda order="": {"LD_LIBRARY_PATH": str(tmp_path), "GPU_STANDIN": order}


def calls(process):
    """The calls that it made, once checked that it released everything."""
    *made, last = (process.directory / "gpu-calls").read_text().splitlines()
    assert last == "alive 0" and process.stats["alive"] == {}
    return made


def mr_kinds(process):
    return {mr["kind"] for mr in process.stats["mrs"]}


def send_payload(bench, directory, options, **keywords):
    """Writes a payload from the client's memory, and checks that it reaches the server's file."""
    (directory / "payload").write_text("0x1,0x2,0x3")
    (directory / "sink").write_bytes(bytes(SIZE * 2))
    _, client = bench.pair(f"ib_write_bw -s {SIZE} -n 5", server=f"--mmap={directory}/sink",
                           client=f"{options} --payload_file_path={directory}/payload --out_json",
                           **keywords)
    assert (directory / "sink").read_bytes()[:SIZE] == (struct.pack("<3I", 1, 2, 3) * SIZE)[:SIZE]
    assert not re.search("error|fail", client.stdout + client.stderr, re.I)
    return client


def method(process):
    text = (process.directory / "perftest_out.json").read_text()
    return re.search(r'"memory_method": "(.*)"', text)[1]


@pytest.mark.parametrize("options, sim, kind, reported, call", [
    (CUDA, "", "peer", "peer memory", "cuPointerSetAttribute 6 1"),
    (CUDA, "--no-peer-memory", "dmabuf", "dma-buf", f"{CUDA_EXPORT} 1 0"),
    (f"{CUDA} --use_cuda_dmabuf", "", "dmabuf", "dma-buf", f"{CUDA_EXPORT} 1 0"),
    (f"{CUDA} --use_cuda_dmabuf --use_cuda_pcie_mapping", "", "dmabuf", "dma-buf",
     f"{CUDA_EXPORT} 1 1"),
    (f"{CUDA} --use_cuda_dmabuf --use_data_direct", "--model connectx", "dmabuf",
     "dma-buf, data direct", f"{CUDA_EXPORT} 1 1"),
    ("--use_cuda_bus_id=0000:3B:00.0", "", "peer", "peer memory", "cuDevicePrimaryCtxRetain 1"),
    (f"{CUDA} --odp", "", "peer", "peer memory", "cuMemAlloc"),
    (MANAGED, "", "odp", "on-demand paging", "cuMemAllocManaged 1"),
    (f"{CUDA} --cuda_mem_type=2", "", "host", "pinned pages", "cuMemHostAlloc"),
    (f"{CUDA} --cuda_mem_type=3", "", "host", "pinned pages", "cuMemHostRegister"),
    (f"{CUDA} --odp --cuda_mem_type=4", "", "odp", "on-demand paging", "cuInit"),
    (ROCM, "", "peer", "peer memory", "hipSetDevice 1"),
    (ROCM, "--no-peer-memory", "dmabuf", "dma-buf", ROCM_EXPORT),
    (f"{ROCM} --use_rocm_dmabuf", "", "dmabuf", "dma-buf", ROCM_EXPORT),
])
def test_kind_and_method(bench, gpu, tmp_path, options, sim, kind, reported, call):
    client = send_payload(bench, tmp_path, options, sim=sim, env=gpu())
    assert kind in mr_kinds(client)
    assert method(client) == reported
    assert call in calls(client)


@pytest.mark.parametrize("option, index", [(CUDA, ["1"]), ("--use_cuda_bus_id=0000:3b:00.0", [])])
def test_json_has_a_device_index_only_if_one_was_given(bench, gpu, option, index):
    _, client = bench.pair("ib_write_bw -n 5", client=f"{option} --out_json_file=-", env=gpu())
    assert re.findall(r'"cuda_device": (\d+)', client.stdout) == index


def test_integrated_gpu_uses_host_memory(bench, gpu, tmp_path):
    assert "cuMemHostAlloc" in calls(send_payload(bench, tmp_path, CUDA, env=gpu("integrated")))


@pytest.mark.parametrize("memory", [CUDA, ROCM])
def test_buffer_starts_as_zeros(bench, gpu, tmp_path, memory):
    (tmp_path / "sink").write_bytes(b"\xff" * 65536)
    bench.pair("ib_write_bw -n 5", server=f"--mmap={tmp_path}/sink", client=memory, env=gpu())
    assert (tmp_path / "sink").read_bytes() == bytes(65536)


@pytest.mark.parametrize("memory", [CUDA, ROCM])
@pytest.mark.parametrize("command", [
    "ib_send_lat -s 2", "ib_write_lat --write_with_imm", "ib_read_lat", "ib_atomic_bw",
    "ib_send_bw -s 8 -c UD", "ib_write_bw -s 8 -b -q 2 --mr_per_qp", "ib_write_bw -s 8 -c UC",
])
def test_cpu_never_touches_it(bench, gpu, command, memory):
    for end in bench.pair(f"{command} -n 50 {memory}", sim="--model connectx", env=gpu()):
        assert calls(end) and "peer" in mr_kinds(end)


def test_rocm_ping_pong_polls_through_copies(bench, gpu):
    server, client = bench.pair(f"ib_write_lat -n 20 {ROCM}", sim="--latency 1ms", env=gpu())
    assert client.row.t_min >= 990
    assert calls(server).count("hipMemcpy") >= 20


@pytest.mark.threads
@pytest.mark.parametrize("program", ["ib_write_bw", "ib_read_bw", "ib_send_bw"])
def test_validation_copies_through_the_driver(bench, gpu, program):
    command = f"{program} -s 1000 -n 200 -q 2 --threads 2 --data_validation {CUDA}"
    pair = bench.pair(command, env=gpu())
    assert "cuMemcpyDtoH" in calls(pair.server) + calls(pair.client)
    bench.pair(command, env=gpu(), sim="--corrupt 50:7", status=4)


def test_rocm_prints_the_line_that_scripts_need(bench, gpu):
    for end in bench.pair(f"ib_write_bw -n 5 {ROCM}", env=gpu()):
        assert re.search(r"allocated \d+ bytes of GPU buffer at 0x[0-9a-f]+0000\n", end.stdout)


@pytest.mark.parametrize("options, sim, order, messages", [
    (CUDA, "--no-peer-memory --no-dmabuf", "",
     ["as peer memory (Bad address)", "sim0 cannot import it", "nvidia-peermem", "Linux 5.12"]),
    (CUDA, "--no-peer-memory", CUDA_EXPORT, ["cannot export it", "open kernel modules"]),
    (f"{ROCM} --use_rocm_dmabuf", "", ROCM_EXPORT, ["cannot export it", "CONFIG_PCI_P2PDMA"]),
    ("--use_cuda=2", "", "", ["no device 2: CUDA sees 2"]),
    ("--use_rocm=2", "", "", ["no device 2: ROCm sees 2"]),
    ("--use_cuda_bus_id=0000:01:00.0", "", "", ["no CUDA device at 0000:01:00.0"]),
    (f"{CUDA} --odp --cuda_mem_type=4 --gpu_touch=once", "", "", ["cannot reach pageable"]),
])
def test_what_is_missing_is_named(bench, gpu, options, sim, order, messages):
    server, client = bench.pair("ib_write_bw", client=options, sim=sim, env=gpu(order), status=1)
    assert all(message in client.stderr for message in messages)
    assert messages[0] in server.stderr
    calls(client)


@pytest.mark.parametrize("options", [f"{MANAGED} --gpu_touch=once", f"{CUDA} --cuda_mem_type=3",
                                     f"{CUDA} --use_cuda_dmabuf", ROCM])
def test_each_failed_call_ends_cleanly(bench, gpu, options):
    command = f"ib_write_bw -n 5 {options}"
    made = {line.split()[0] for line in calls(bench.pair(command, env=gpu()).client)}
    for name in sorted(name for name in made if not re.search("Free|Destroy|Un", name)):
        _, client = bench.pair("ib_write_bw -n 5", client=options, env=gpu(name), status=1)
        assert "the stand-in refuses" in client.stderr, name
        calls(client)


def test_library_that_is_not_the_driver_is_named(bench, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(bench.build / "tests/standin/.libs/umad.so")
    _, client = bench.pair("ib_write_bw", client=CUDA, env={"LD_LIBRARY_PATH": str(tmp_path)},
                           status=1)
    assert "it lacks cuInit" in client.stderr


def test_touch_once_covers_the_buffer(bench, gpu):
    _, client = bench.pair("ib_write_bw -s 1M -n 5", client=f"{MANAGED} --gpu_touch=once",
                           env=gpu())
    assert [call for call in calls(client) if "Launch" in call] == ["cuLaunchKernel 1048576"]


@pytest.mark.threads
def test_touch_goes_on_through_the_run(bench, gpu):
    _, client = bench.pair("ib_read_lat -n 100", client=f"{MANAGED} --gpu_touch=infinite",
                           sim="--latency 3ms", env=gpu())
    assert sum("Launch" in call for call in calls(client)) > 2


@pytest.mark.unsanitized
@pytest.mark.parametrize("touch", ["", "--gpu_touch=infinite"])
def test_opencl(bench, tmp_path, touch):
    pocl = {"OCL_ICD_VENDORS": "pocl.icd", "POCL_CACHE_DIR": str(tmp_path / "cache")}
    client = send_payload(bench, tmp_path, f"--odp --use_opencl=0 {touch}", env=pocl)
    assert "odp" in mr_kinds(client)
    # PoCL makes machine code of a kernel when it is first launched.
    assert any(tmp_path.glob("cache/**/touch.so")) == bool(touch)


@pytest.mark.unsanitized
@pytest.mark.parametrize("options, message", [("--use_opencl=9", "no device 9"),
                                              ("--use_opencl=0 --opencl_platform_id=9",
                                               "no platform 9")])
def test_missing_opencl_device_is_named(bench, tmp_path, options, message):
    _, client = bench.pair("ib_write_bw", client=f"--odp {options}", status=1,
                           env={"POCL_CACHE_DIR": str(tmp_path)})
    assert message in client.stderr
