"""Starts our programs and stock's, alone or in pairs, on the simulator or on a real device."""

import os
import re
import secrets
import shlex
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from . import ports
from .process import STATS_FILE, ExpectedStatus, Process

Words = str | Sequence[Any]
Value = TypeVar("Value")

SOURCE = Path(__file__).resolve().parents[3]
ROLES = ("server", "client")
RDMA_CM_OPTIONS = {"-R", "--rdma_cm", "-z", "--com_rdma_cm", "--comm_rdma_cm"}
MISCALIBRATED = "Correlation coefficient"
STOCK_RETRIES = 3
SANITIZER_ENV = {
    # The simulator is preloaded, and so comes before the sanitizer's own library.
    "ASAN_OPTIONS": "verify_asan_link_order=0:allocator_may_return_null=1:exitcode=99",
    "UBSAN_OPTIONS": "print_stacktrace=1:halt_on_error=1:exitcode=99",
    "TSAN_OPTIONS": "halt_on_error=1:exitcode=99",
}


def split(words: Words) -> list[str]:
    return shlex.split(words) if isinstance(words, str) else [str(word) for word in words]


def options_for(role: str, options: dict[str, Any]) -> dict[str, Any]:
    """Picks one side's keywords: server_NAME or client_NAME overrides NAME."""
    chosen = {name: value for name, value in options.items() if not name.startswith(ROLES)}
    for name, value in options.items():
        if name.startswith(role):
            chosen[name.removeprefix(f"{role}_")] = value
    return chosen


@dataclass(frozen=True)
class Setup:
    """What the command line chose."""

    name: str
    build: Path
    plain_build: Path
    sanitizer: str | None = None
    device: str = "sim0"
    address: str = "127.0.0.1"


class Pair(NamedTuple):
    server: Process
    client: Process

    def wait(self, status: ExpectedStatus = 0, **per_side: ExpectedStatus) -> "Pair":
        """Waits for both ends; server_status and client_status override status."""
        __tracebackhide__ = True
        self.client.wait(per_side.get("client_status", status))
        self.server.wait(per_side.get("server_status", status))
        return self


class Bench:
    """Owns the processes and ports of one test. A command is a string or a list of words."""

    def __init__(self, setup: Setup, directory: Path) -> None:
        self.name = setup.name
        self.build = setup.build
        self.source = SOURCE
        self.sanitizer = setup.sanitizer
        self.device = setup.device
        self.address = setup.address
        self.stock_directory = Path(os.environ.get("RDMAPERF_STOCK", "/usr/bin"))
        self.processes: list[Process] = []
        self._plain_build = setup.plain_build
        self._directory = directory
        self._fabric = secrets.token_hex(4)
        self._port_locks = ExitStack()

    def free_port(self, count: int = 1) -> int:
        """Returns the first of count consecutive ports that are this test's alone."""
        return ports.reserve_ports(count, self._port_locks)

    def program(self, name: str, stock: bool = False) -> str:
        """Finds one of our programs, or with stock=True one of stock's; else any on the PATH."""
        places = [self.stock_directory] if stock else [self.build, SOURCE / "scripts"]
        if stock or not name.startswith(("ib_", "raw_ethernet_", "rdmaperf", "run_perftest_")):
            places += os.get_exec_path()
        path = shutil.which(name, path=os.pathsep.join(map(str, places)))
        assert path, f"{name} is not in {places[0]}; scripts/test installs and builds all it needs"
        return path

    def start(self, command: Words, *, stock: bool = False, sim: Words | None = "",
              wrap: Words = "", env: dict[str, str] | None = None, timeout: float | None = None,
              label: str = "", **popen_options: Any) -> Process:
        """Starts a command as it stands.

        stock    it is stock's program, or another that we did not build
        sim      the simulator's options; None runs it with no simulator
        wrap     a command that runs it in turn, such as "prlimit --memlock=4096"
        env      more environment variables
        timeout  the limit in seconds on each wait for it
        Other keywords go to subprocess.Popen.
        """
        name, *arguments = split(command)
        directory = self._directory / f"{len(self.processes)}-{label or Path(name).name}"
        directory.mkdir()
        program = self.program(name, stock)
        argv = [*split(wrap), program, *arguments]
        if self.name == "sim" and sim is not None:
            # A sanitized simulator cannot be loaded into a program that is not.
            ours = self.build in Path(program).parents
            simulator = self._launcher if ours else self._plain_build / "rdmaperf-sim"
            argv = [str(simulator), "--stats", str(directory / STATS_FILE),
                    "--fabric", self._fabric, *split(sim), *argv]
        timeout = timeout or (30 if self.name == "sim" else 90)
        process = Process(argv, directory, {**os.environ, **SANITIZER_ENV, **(env or {})},
                          timeout, **popen_options)
        process.program = program
        self.processes.append(process)
        return process

    def run(self, command: Words, *, status: ExpectedStatus = 0, **options: Any) -> Process:
        """Runs a command as it stands, to its end."""
        __tracebackhide__ = True
        return self.start(command, **options).wait(status)

    def server(self, command: Words, *, port: int | None = None, listen: bool = True,
               **options: Any) -> Process:
        """Starts a server on a free port and, unless listen is false, waits until it listens."""
        port = port or self.free_port()
        server = self.start(self._addressed(command, port), label="server", **options)
        server.port = port
        if listen:
            server.wait_until(lambda: self.listens(server), f"a listener on port {port}")
        return server

    @staticmethod
    def listens(server: Process) -> bool:
        over_rdma_cm = RDMA_CM_OPTIONS & {*server.argv}
        return (ports.rdma_cm_listens if over_rdma_cm else ports.tcp_listens)(server.port)

    def client(self, command: Words, port: int, *, host: str | None = None,
               **options: Any) -> Process:
        """Starts a client. rdma_cm needs the device's address; TCP goes over loopback."""
        words = self._addressed(command, port)
        host = host or (self.address if RDMA_CM_OPTIONS & {*words} else "127.0.0.1")
        client = self.start([*words, host], label="client", **options)
        client.port = port
        return client

    def start_pair(self, command: Words, *, server: Words = "", client: Words = "",
                   stock: str | None = None, host: str | None = None, **options: Any) -> Pair:
        """Starts a server, then its client, each with the command and its own further arguments.

        stock is "server", "client" or "both". Any keyword of start() or server() applies to both
        sides, or to one if it has the prefix server_ or client_.
        """
        assert stock in (None, "both", *ROLES)
        first = self.server(split(command) + split(server), stock=stock in ("server", "both"),
                            **options_for("server", options))
        client_options = {**options_for("client", options), "port": first.port}
        second = self.client(split(command) + split(client), stock=stock in ("client", "both"),
                             host=host, **client_options)
        return Pair(first, second)

    def pair(self, command: Words, **options: Any) -> Pair:
        """Runs start_pair() to its end. Takes status, server_status and client_status too."""
        __tracebackhide__ = True
        statuses = {name: options.pop(name) for name in list(options) if name.endswith("status")}
        return self.start_pair(command, **options).wait(**statuses)

    def despite_miscalibration(self, action: Callable[[], Value]) -> Value:
        """Calls action again if stock gave up calibrating its clock, as it does when preempted."""
        __tracebackhide__ = True
        for _ in range(STOCK_RETRIES):
            first = len(self.processes)
            try:
                return action()
            except AssertionError:
                if not any(MISCALIBRATED in each.stderr for each in self.processes[first:]):
                    raise
        return action()

    def close(self) -> None:
        for process in self.processes:
            process.close()
        self._port_locks.close()
        for process in self.processes:
            process.check_sanitizers()

    @cached_property
    def _launcher(self) -> Path:
        """The plain launcher, beside this build's library: a sanitized one is slow to start."""
        plain = self._plain_build / "rdmaperf-sim"
        if self._plain_build == self.build:
            return plain
        (self._directory / ".libs").symlink_to(self.build / ".libs")
        return Path(shutil.copy(plain, self._directory))

    def _addressed(self, command: Words, port: int) -> list[str]:
        words = [*split(command), "-p", str(port)]
        names_device = any(re.match(r"-d|--ib.dev", word) for word in words)
        return words if self.name == "sim" or names_device else [*words, "-d", self.device]
