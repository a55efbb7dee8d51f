"""Finds free ports, and sees listeners without connecting: a port check kills a stock server."""

import random
import re
import socket
import struct
import subprocess
from contextlib import ExitStack, suppress

# Below the ephemeral range, so that no outgoing connection takes a port before its server does.
PORTS = range(20000, 32000)

# From linux/netlink.h and linux/inet_diag.h.
NETLINK_SOCK_DIAG, TCPDIAG_GETSOCK, DUMP_REQUEST, TCP_LISTEN = 4, 18, 0x301, 10
NLMSG_ERROR, NLMSG_DONE = 2, 3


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
    """Asks for that port's listeners alone: /proc/net/tcp takes longer to read than a short run."""
    query = struct.pack("=4x2s46xI4x", port.to_bytes(2, "big"), 1 << TCP_LISTEN)
    header = struct.pack("=IHH8x", 16 + len(query), TCPDIAG_GETSOCK, DUMP_REQUEST)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_SOCK_DIAG) as kernel:
        kernel.send(header + query)
        (kind,) = struct.unpack_from("=4xH", kernel.recv(4096))
    assert kind != NLMSG_ERROR, "the kernel lists no sockets: it needs the module tcp_diag"
    return kind != NLMSG_DONE


def rdma_cm_listens(port: int) -> bool:
    ids = subprocess.run(["rdma", "resource", "show", "cm_id"], check=True, text=True,
                         stdout=subprocess.PIPE, timeout=30).stdout
    return bool(re.search(rf"state LISTEN .*src-addr \S*:{port}\b", ids))
