"""Finds free ports, and sees listeners without connecting: a port check kills a stock server."""

import random
import re
import socket
import subprocess
from pathlib import Path

# Below the ephemeral range, so that no outgoing connection takes a port before its server does.
PORTS = range(20000, 32000)
TCP_LISTEN = "0A"


def reserve_port() -> tuple[int, socket.socket]:
    """Returns a free port, and a lock that keeps other test runs off it while it is open."""
    while True:
        port = random.SystemRandom().choice(PORTS)
        lock = socket.socket(socket.AF_UNIX)
        try:
            lock.bind(f"\0rdmaperf-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("", port))
            return port, lock
        except OSError:
            lock.close()


def tcp_listens(port: int) -> bool:
    for table in Path("/proc/net").glob("tcp*"):
        if re.search(rf":{port:04X} 0+:0000 {TCP_LISTEN} ", table.read_text()):
            return True
    return False


def rdma_cm_listens(port: int) -> bool:
    ids = subprocess.run(["rdma", "resource", "show", "cm_id"], check=True, text=True,
                         stdout=subprocess.PIPE, timeout=30).stdout
    return bool(re.search(rf"state LISTEN .*src-addr \S*:{port}\b", ids))
