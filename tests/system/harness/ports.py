"""Finds free ports, and sees listeners without connecting: a port check kills a stock server."""

import random
import re
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

# Below the ephemeral range, so that no outgoing connection takes a port before its server does.
PORTS = range(20000, 32000)
TCP_LISTEN = "0A"


def reserve_ports(count: int, locks: ExitStack) -> int:
    """Returns the first of some free ports, which other test runs avoid until locks closes."""
    while True:
        first = random.SystemRandom().choice(PORTS)
        with suppress(OSError), ExitStack() as attempt:
            for port in range(first, first + count):
                attempt.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0rdmaperf-test-{port}")
                with socket.socket() as probe:
                    probe.bind(("", port))
            locks.push(attempt.pop_all())
            return first


def tcp_listens(port: int) -> bool:
    for table in Path("/proc/net").glob("tcp*"):
        if re.search(rf":{port:04X} 0+:0000 {TCP_LISTEN} ", table.read_text()):
            return True
    return False


def rdma_cm_listens(port: int) -> bool:
    ids = subprocess.run(["rdma", "resource", "show", "cm_id"], check=True, text=True,
                         stdout=subprocess.PIPE, timeout=30).stdout
    return bool(re.search(rf"state LISTEN .*src-addr \S*:{port}\b", ids))
