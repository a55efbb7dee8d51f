"""Faults on the links between the Soft-RoCE devices that scripts/rxe-hosts makes."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HOSTS = 3


def run(command: str) -> None:
    subprocess.run(command.split(), check=True, timeout=60)


class Router:
    """Host I, from 1 to HOSTS, has the device rxeI and the address 10.78.I.1."""

    def __init__(self, scripts: Path) -> None:
        self._impaired: set[int] = set()
        self._down: set[int] = set()
        if not Path(f"/sys/class/infiniband/rxe{HOSTS}").exists():
            subprocess.run([scripts / "rxe-hosts", str(HOSTS)], check=True, timeout=120)
        self._scripts = scripts

    @staticmethod
    def address(host: int) -> str:
        return f"10.78.{host}.1"

    def netem(self, host: int, rule: str) -> None:
        """Impairs the packets towards a host, with a rule such as "loss 5%" or "delay 2ms"."""
        self._impaired.add(host)
        run(f"tc -n router qdisc replace dev p{host} root netem {rule}")

    @contextmanager
    def tcp_through(self, source: int, target: int) -> Iterator[None]:
        """Sends what is addressed to a host from no given address through the router too."""
        route = (f"{self.address(target)} via 10.78.{source}.254 dev h{source} "
                 f"src {self.address(source)} table 99")
        rule = f"pref 20 to {self.address(target)} lookup 99"
        run(f"ip route add {route}")
        run(f"ip rule add {rule}")
        try:
            yield
        finally:
            run(f"ip rule del {rule}")
            run(f"ip route del {route}")

    def link_down(self, host: int) -> None:
        self._down.add(host)
        run(f"ip link set h{host} down")

    def restore(self) -> None:
        while self._impaired:
            run(f"tc -n router qdisc del dev p{self._impaired.pop()} root")
        while self._down:
            subprocess.run([self._scripts / "rxe-hosts", "--up", str(self._down.pop())],
                           check=True, timeout=60)
