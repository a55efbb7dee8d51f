"""--trace in the tests, and rdmaperf trace on what they wrote."""

import hashlib
import json
import os
import re
import shlex
import signal
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import PROGRAMS, wait_until

VERSION_1 = Path(__file__).parent / "traces" / "version1.trace"
UNIT_S = {"s": 1, "ms": 1e-3, "us": 1e-6}
STALL = re.compile(r"\d\.  ([\d.]+) (\w+) from ([\d.]+) s.*\n"
                   r" +QP (\w+), thread \d+, request (\d+), (\d+) in flight.*\n((?: {6}.*\n)*)")


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "run.trace"


def view(bench, arguments, **options):
    return bench.run(f"rdmaperf trace {arguments}", sim=None, **options)


def parse_event(line):
    time, name, *pairs = shlex.split(line) if '"' in line else line.split()
    fields = {key: int(value, 0) if value[0].isdigit() else value
              for key, value in (pair.split("=") for pair in pairs)}
    return SimpleNamespace(time=float(time), type=name, **fields)


def events_in(bench, trace, filters=""):
    lines = view(bench, f"dump {filters} {trace}").stdout.splitlines()
    return [parse_event(line) for line in lines if line[0] != "#"]


def stalls_in(bench, trace):
    return [SimpleNamespace(length_s=float(length) * UNIT_S[unit], start_s=float(start),
                            qp=int(qp, 0), request=int(request), depth=int(depth), notes=notes)
            for length, unit, start, qp, request, depth, notes
            in STALL.findall(view(bench, f"report {trace}").stdout)]


def total(events, name):
    return sum(event.count for event in events if event.type == name)


def local_qps(process):
    return [int(qp, 0) for qp in re.findall(r"local address.*QPN (\w+)", process.stdout)]


def start_endless(bench, trace, options=""):
    server, client = bench.start_pair("ib_read_lat -D 60 --latency_gap 200",
                                      client=f"--trace {trace} {options}",
                                      client_wrap="prlimit --core=0")
    client.wait_for("#bytes")
    return server, client


def await_traffic(bench, trace):
    wait_until(lambda: len(events_in(bench, trace, "--event complete")) > 20, "traced traffic")


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_request_is_posted_and_completed(bench, trace, program):
    _, client = bench.pair(f"{program} -n 300", client=f"--trace {trace}")
    events = events_in(bench, trace)
    warm_up = 8 if program.endswith("lat") else 0
    assert total(events, "post") == total(events, "complete") == 300 + warm_up
    assert {event.qp for event in events if event.type == "post"} == set(local_qps(client))
    answers = sum(event.type == "answer" for event in events)
    assert answers == (300 if program in ("ib_send_lat", "ib_write_lat") else 0)


@pytest.mark.threads
@pytest.mark.parametrize("options", ["", "--use-srq", "--recv_post_list 4 -l 4"])
def test_positions_add_up_on_every_thread(bench, trace, options):
    bench.pair(f"ib_send_bw -b -s 8 -n 1000 -q 4 --threads 2 -t 16 -r 64 -Q 4 {options}",
               server=f"--trace {trace}")
    events = events_in(bench, trace)
    assert [event.time for event in events] == sorted(event.time for event in events)
    assert total(events, "post") == total(events, "complete") == total(events, "receive") == 4000
    assert {event.thread for event in events if event.type == "post"} == {1, 2}
    producer, consumer, stopped, stopped_s = Counter(), Counter(), set(), {}
    shares = []
    for event in events:
        if event.type in ("post", "complete"):
            position = producer if event.type == "post" else consumer
            assert event.seq == position[event.qp] + 1
            position[event.qp] += event.count
            assert (event.producer, event.consumer) == (producer[event.qp], consumer[event.qp])
            assert event.room == 16 - event.producer + event.consumer >= 0
        elif event.type in ("stop", "wake"):
            assert (event.qp in stopped) == (event.type == "wake")
            stopped ^= {event.qp}
            assert event.seq == producer[event.qp] + 1
            if event.type == "stop":
                stopped_s[event.qp] = event.time
            else:
                shares.append((event.time - stopped_s[event.qp]) * 1e9 / event.stopped_ns)
    # A post bears the time of the completion before it, unless a receive came between them.
    assert not stopped and 0.5 < sorted(shares)[len(shares) // 2] < 1.05
    assert all(event.room < 4 for event in events if event.type == "receive_post")


@pytest.mark.parametrize("slow", ["", "--trace-slow 200ms"])
def test_planted_stall(bench, trace, slow):
    # At 1000 requests a second, the 300th is due after 0.3 s.
    _, client = bench.pair("ib_write_bw -s 8 -n 200 -q 2 -t 4 -Q 1",
                           client="--rate_limit=1000 --rate_units=p --rate_limit_type=SW "
                                  f"--burst_size 1 --trace {trace} {slow}",
                           client_sim="--stall 300:400ms")
    worst, *others = stalls_in(bench, trace)
    events = events_in(bench, trace)
    began_s = next(event.time for event in events if event.type == "run_begin")
    assert 0.4 <= worst.length_s < 0.8 and worst.depth == 4
    assert 0.3 <= worst.start_s - began_s < 1
    assert worst.qp in local_qps(client)
    assert all(other.length_s < 0.4 for other in others)
    posts = [event for event in events if event.type == "post"]
    assert any(post.qp == worst.qp and post.seq <= worst.request < post.seq + post.count and
               abs(post.time - worst.start_s) < 1e-5 for post in posts)
    if slow:
        assert posts[0].time > worst.start_s - 0.01
    else:
        requests = [(post.qp, post.seq + i) for post in posts for i in range(post.count)]
        assert requests[299][0] == worst.qp and 0 <= requests[299][1] - worst.request < 4


def test_planted_stall_matches_the_maximum(bench, trace):
    _, client = bench.pair("ib_read_lat -n 1000", client=f"--trace {trace}",
                           client_sim="--stall 500:400ms")
    worst = stalls_in(bench, trace)[0]
    assert (worst.request, worst.qp, worst.depth) == (500, *local_qps(client), 1)
    assert worst.length_s == pytest.approx(client.row.t_max / 1e6, rel=1e-3)


def test_a_stopped_process_shows_as_time_off_the_cpu(bench, trace):
    _, client = bench.start_pair("ib_read_lat -n 5", client=f"--trace {trace}",
                                 client_sim="--stall 10:1s")
    wait_until(lambda: trace.exists() and trace.stat().st_size and
               len(events_in(bench, trace, "--event post")) >= 10, "the held request")
    client.signal(signal.SIGSTOP)
    bench.run("sleep 1.2", sim=None)
    client.signal(signal.SIGCONT)
    client.wait()
    notes = stalls_in(bench, trace)[0].notes
    assert float(re.search(r"off its CPU for ([\d.]+) s ", notes)[1]) >= 1.2
    assert "not this host" not in notes


@pytest.mark.parametrize("program, side", [
    ("ib_read_lat", "client"), ("ib_send_lat", "server"), ("ib_write_lat", "server")])
def test_a_request_that_never_completes(bench, trace, program, side):
    bench.pair(f"{program} -n 100 --timeout 0.5", client=f"--trace {trace} --trace-slow 400ms",
               status=None, **{f"{side}_sim": "--stall 50:60s"})
    assert "request 50, 1 in flight, never completed" in view(bench, f"report {trace}").stdout
    assert stalls_in(bench, trace)[0].length_s >= 0.5


def test_counters_are_sampled(bench, trace):
    counter = trace.parent / "sim0/ports/1/counters/port_xmit_packets"
    counter.parent.mkdir(parents=True)
    counter.write_text("7\n")
    bench.pair("ib_write_bw -s 64 -n 500", client=f"--trace {trace} -W counters/port_xmit_packets",
               client_sim=f"--sysfs {trace.parent}")
    assert sum(event.change for event in events_in(bench, trace, "--event counter")
               if event.name == "counters/port_xmit_packets") == 500


@pytest.mark.rxe
def test_stall_behind_the_router(bench, router, trace):
    # Changing a rule drops no packet, as adding the first one can.
    router.netem(1, "delay 1ms")
    server, client = bench.start_pair("ib_read_lat -D 60 -u 20 --latency_gap 2000",
                                      server="-d rxe1", client=f"-d rxe2 --trace {trace}")
    client.wait_for("#bytes")
    await_traffic(bench, trace)
    before_s = events_in(bench, trace, "--event complete")[-1].time
    router.netem(1, "delay 1500ms")
    wait_until(lambda: events_in(bench, trace, "--slower-than 1.4s"), "a delayed read")
    client.signal(signal.SIGTERM)
    client.wait(128 + signal.SIGTERM)
    server.wait(None)
    worst = stalls_in(bench, trace)[0]
    assert 1.5 <= worst.length_s < 3 and worst.start_s >= before_s
    assert [worst.qp] == local_qps(client)


@pytest.mark.unsanitized
@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT])
def test_a_fatal_signal_flushes_the_last_events(bench, trace, number):
    # With this limit, no request reaches the file before the signal.
    server, client = start_endless(bench, trace, "--trace-slow 1000s")
    wait_until(lambda: events_in(bench, trace, "--event run_begin"), "the run")
    assert not events_in(bench, trace, "--event post,complete")
    client.signal(number)
    client.wait(-number)
    server.wait(None)
    events = events_in(bench, trace)
    assert (events[-1].type, events[-1].number) == ("signal", number)
    assert total(events, "post") + total(events, "complete") > 0
    assert f"died of signal {number.value}" in view(bench, f"report {trace}").stdout


def test_a_killed_process_leaves_a_readable_trace(bench, trace):
    server, client = start_endless(bench, trace)
    await_traffic(bench, trace)
    client.signal(signal.SIGKILL)
    client.wait(-signal.SIGKILL)
    server.wait(None)
    report = view(bench, f"report {trace}")
    assert "cut off" in report.stdout and "last whole record" in report.stderr
    assert STALL.search(report.stdout)


@pytest.mark.unsanitized
def test_a_file_size_limit_ends_the_run(bench, trace):
    server, client = bench.start_pair("ib_read_lat -D 60 --latency_gap 20",
                                      client=f"--trace {trace}")
    client.wait_for("#bytes")
    await_traffic(bench, trace)
    bench.run(f"prlimit --pid {client.pid} --fsize={trace.stat().st_size + 50000}", sim=None)
    assert f"cannot write the trace to {trace}: File too large" in client.wait(1).stderr
    assert not client.rows
    server.wait(None)
    assert_posts_are_consecutive(bench, trace)


@pytest.mark.rxe
def test_a_full_disk_ends_the_run(bench, router, tmp_path):
    # The router's tests always run in the VM, where we may mount.
    disk = tmp_path / "disk"
    disk.mkdir()
    bench.run(f"mount -t tmpfs -o size=16k none {disk}")
    try:
        _, client = bench.pair("ib_read_lat -D 60", client=f"--trace {disk}/run.trace",
                               client_status=1, server_status=None)
        assert "No space left on device" in client.stderr and not client.rows
        assert_posts_are_consecutive(bench, disk / "run.trace")
    finally:
        bench.run(f"umount {disk}")


def assert_posts_are_consecutive(bench, trace):
    numbers = [post.seq for post in events_in(bench, trace, "--event post")]
    assert len(numbers) > 20 and numbers == list(range(1, len(numbers) + 1))


@pytest.mark.parametrize("options, status, message", [
    ("--trace /dev/full", 1, "No space left on device"),
    ("--trace missing/run.trace", 1, "No such file"),
    ("--trace missing/run.trace --keep-serving", 1, "No such file"),
    ("--trace -", 2, "name a file or a pipe"),
    ("--trace-slow 1ms", 2, "needs --trace"),
])
def test_refused_before_waiting_for_a_client(bench, options, status, message):
    command = f"ib_write_bw -p {bench.free_port()} {options}"
    assert message in bench.run(command, status=status).stderr


def test_two_sides_cannot_share_a_file(bench, trace):
    trace.write_bytes(b"an older and longer file" * 10000)
    server = bench.server(f"ib_send_lat --trace {trace}")
    refused = bench.client(f"ib_send_lat --trace {trace}", server.port).wait(1)
    assert "another test is writing it" in refused.stderr
    bench.client("ib_send_lat -n 100", server.port).wait()
    server.wait()
    assert_posts_are_consecutive(bench, trace)


def test_through_a_pipe(bench, trace):
    os.mkfifo(trace)
    reader = bench.start(f"rdmaperf trace dump --event post {trace}", sim=None)
    bench.run(f"ib_read_lat --loopback -n 5000 --trace {trace}")
    assert reader.wait().stdout.count(" post ") == 5008 and not reader.stderr


def test_a_pipe_that_is_not_read_is_no_hang(bench, trace):
    os.mkfifo(trace)
    command = f"ib_read_lat --loopback -D 60 --timeout 1 --trace {trace}"
    assert "has no reader" in bench.run(command, status=1).stderr
    reader = os.open(trace, os.O_RDONLY | os.O_NONBLOCK)
    assert "stopped reading" in bench.run(command, status=1).stderr
    os.close(reader)


@pytest.mark.unsanitized
def test_a_ring_that_overflows_counts_what_it_lost(bench, trace, tmp_path):
    # Nothing is read until the run is over, and its events would fill the ring twice.
    os.mkfifo(trace)
    with open(os.open(trace, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        _, client = bench.start_pair("ib_read_lat -n 1000000 --timeout 30", sim="--null",
                                     client=f"--trace {trace}")
        client.wait_for("1000000")
        os.set_blocking(pipe.fileno(), True)
        (tmp_path / "copy").write_bytes(pipe.read())
    client.wait()
    report = view(bench, f"report {tmp_path}/copy").stdout
    kept, lost = map(int, re.search(r"(\d+) events in .*, (\d+) lost", report).groups())
    assert lost > 100_000 and 0 < kept + lost - 2 * 1_000_008 < 5000


def test_a_signal_gives_up_on_a_stuck_pipe(bench, trace):
    os.mkfifo(trace)
    with open(os.open(trace, os.O_RDONLY | os.O_NONBLOCK), "rb"):
        _, client = bench.start_pair("ib_read_lat -n 300000 --timeout 60", sim="--null",
                                     client=f"--trace {trace}")
        client.wait_for(r"300000(?s:.*)---")
        client.signal(signal.SIGINT)
        assert "stopped by signal" in client.wait(128 + signal.SIGINT).stderr


def test_each_client_of_a_server_has_its_own_file(bench, trace):
    server = bench.server(f"ib_send_bw --keep-serving --trace {trace}")
    for count in (100, 200):
        bench.client(f"ib_send_bw -n {count}", server.port).wait()
    server.signal(signal.SIGTERM)
    server.wait(None)
    files = trace.parent.glob("run.trace*")
    assert sorted(total(events_in(bench, file), "receive") for file in files) == [100, 200]


@pytest.mark.parametrize("program", ["raw_ethernet_lat", "raw_ethernet_burst_lat"])
def test_raw_ethernet(bench, trace, program):
    macs = "02:00:00:00:00:01", "02:00:00:00:00:02"
    server = bench.start(f"{program} -n 100 --server -d sim1 -B {macs[0]} -E {macs[1]} "
                         f"--trace {trace}.server", sim="--link roce")
    server.wait_for("#bytes" if "burst" not in program else "(?s)Data ex.*---")
    bench.run(f"{program} -n 100 --client -d sim0 -B {macs[1]} -E {macs[0]} --trace {trace}",
              sim="--link roce")
    server.wait()
    for file in (trace, f"{trace}.server"):
        events = events_in(bench, file)
        assert total(events, "post") == total(events, "complete") == 100
        assert total(events, "receive") >= 99


def test_version_1_still_reads(bench):
    with VERSION_1.open("rb") as file:
        dump = view(bench, "dump -", stdin=file).stdout
    assert hashlib.sha256(dump.encode()).hexdigest() == (
        "86f63bf9767996432a5819ab88bc730a9a066ece1dbf406d0aebd49562a8af80")
    assert 0.05 <= stalls_in(bench, VERSION_1)[0].length_s


def test_version_2_still_reads(bench):
    dump = view(bench, f"dump {VERSION_1.with_name('version2.trace')}").stdout
    assert hashlib.sha256(dump.encode()).hexdigest() == (
        "ac54dc7b0516fe4c1110c858501f1f9f818c90a973849a55ede9afa86862c9fc")


def test_export(bench):
    entries = json.loads(view(bench, f"export {VERSION_1}").stdout)["traceEvents"]
    begins, ends = ({entry["id"]: entry for entry in entries if entry["ph"] == phase}
                    for phase in "be")
    assert begins.keys() == ends.keys()
    lengths = [ends[key]["ts"] - begin["ts"] for key, begin in begins.items()
               if begin["name"].endswith("complete")]
    completions = events_in(bench, VERSION_1, "--event complete")
    assert lengths == pytest.approx([event.latency_ns / 1000 for event in completions], abs=0.01)


def test_filters(bench):
    events = events_in(bench, VERSION_1)
    posts = [event for event in events if event.type == "post"]
    middle = posts[len(posts) // 2]
    wanted = [post for post in posts if post.qp == middle.qp and post.time >= middle.time]
    filters = f"--qp {middle.qp:#x} --event POST --from {round(middle.time * 1e9)}ns"
    assert events_in(bench, VERSION_1, filters) == wanted


def test_a_resource_that_is_never_released(bench, trace):
    # Records by hand: two CQs allocated, the second released, and the end.
    records = bytes([6, 26, 0, 0, 0, 10, 32, 6, 26, 0, 0, 0, 0, 32, 6, 27, 0, 0, 0, 10, 64, 1, 4])
    trace.write_bytes(b"RDMATRC\n\1\0\0\0P" + len(records).to_bytes(3, "little") + records)
    assert view(bench, f"report {trace}").stdout.endswith(
        "Resources never released:\n      CQ 0x10, allocated at 0.000000000 s\n")


@pytest.mark.parametrize("arguments, status, message", [
    ("report", 2, "one file"),
    ("dump --event posts x", 2, "post, complete"),
    ("dump --frm 1 x", 2, "unknown option --frm"),
    ("report missing", 1, "No such file"),
    (f"export {__file__}", 1, "not a trace"),
])
def test_bad_input(bench, arguments, status, message):
    result = view(bench, arguments, status=status)
    assert message in result.stderr and not result.stdout
