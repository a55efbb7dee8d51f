"""A peer that speaks only the control protocol, as any release of stock perftest would."""

import socket
import struct

RECORD = b"0001:0001:000099:123456:00001234:00007f0000000000:00000000\0"
NATIVE_VERSION = b"6.29\0rdmaperf\2\0\0"
BLOCK_FIELDS = struct.Struct(">7I4x2Q8I")
DEFAULT_BLOCK = {
    "mode": 0, "transport": 0, "operation": 2, "kind": 1, "atomic": 0, "end": 0, "unit": 1,
    "size": 65536, "iterations": 5000, "aes": 0, "qps": 1, "duration": 5, "rdma_cm": 0,
    "unused": 0, "no_reorder": 0, "signatures": 0, "validation": 0,
}


def block(length: int, **changes: int) -> bytes:
    """The parameter block of ib_write_bw."""
    fields = BLOCK_FIELDS.pack(*{**DEFAULT_BLOCK, **changes}.values())
    return (fields.ljust(224, b"\0") + struct.pack("=I", 16)).ljust(length, b"\0")


def frame(kind: int, payload: bytes = b"") -> bytes:
    """One of the native protocol."""
    return struct.pack(">II", kind, len(payload)) + payload


class ScriptedPeer:
    def __init__(self, connection: socket.socket, is_client: bool) -> None:
        self.connection = connection
        self.is_client = is_client
        connection.settimeout(30)

    @classmethod
    def calling(cls, port: int) -> "ScriptedPeer":
        return cls(socket.create_connection(("127.0.0.1", port)), is_client=True)

    def __enter__(self) -> "ScriptedPeer":
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def exchange(self, ours: bytes) -> bytes:
        """Like stock, takes the answer in a single read; unlike it, notices one too long."""
        if self.is_client:
            self.connection.sendall(ours)
        theirs = self.connection.recv(4096)
        assert len(theirs) == len(ours), f"sent {ours!r}, and got {theirs!r}"
        if not self.is_client:
            self.connection.sendall(ours)
        return theirs

    def greet(self, version: str) -> float:
        """Returns the version that the other side announced."""
        return float(self.exchange(version.encode().ljust(16, b"\0")).split(b"\0")[0])

    def trade_terms(self, mtu: bytes = b"5") -> None:
        self.exchange(struct.pack(">I", 4096))
        self.exchange(struct.pack(">I", 64))
        self.exchange(mtu + b"\0")

    def trade_records(self, count: int) -> list[bytes]:
        return [self.exchange(RECORD) for _ in range(count)]

    def report(self, size: int, messages: int, peak: float, average: float, rate: float) -> None:
        values = struct.pack(">2Q3d", size, messages, peak, average, rate)
        for at in range(0, len(values), 8):
            self.exchange(values[at:at + 8])

    def rest(self) -> bytes:
        """All that comes until the other side closes."""
        return b"".join(iter(lambda: self.connection.recv(4096), b""))
