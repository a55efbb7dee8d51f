"""One child process, with a deadline, in a directory and a process group of its own."""

import json
import os
import re
import select
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Container
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .output import parse_banner, parse_rows

ExpectedStatus = int | Container[int] | None

POLL_S = 0.003
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|: runtime error: ")
STATS_FILE = "simulator-stats.json"


def wait_until(condition: Callable[[], Any], what: str, timeout: float = 30) -> Any:
    """Returns condition()'s first true value; fails the test if there is none in time."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s in vain for {what}"
        time.sleep(POLL_S)
    return value


class Process:
    """Output goes to files, so it can be read at any time and never blocks the child."""

    def __init__(self, argv: list[str], directory: Path, env: dict[str, str], timeout: float,
                 **popen_options: Any) -> None:
        self.argv = argv
        self.directory = directory
        self.timeout = timeout
        self.program = argv[0]  # the command itself, without its launchers
        self.port: int | None = None
        self.status: int | None = None  # -N if signal N killed it
        self.elapsed_s = 0.0  # from the start until wait() saw the end
        self._started = time.monotonic()
        with open(directory / "stdout", "wb") as out, open(directory / "stderr", "wb") as err:
            options = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err, "cwd": directory}
            self.popen = subprocess.Popen(argv, env=env, start_new_session=True,
                                          **{**options, **popen_options})
        self.pid = self.popen.pid
        self._pidfd = os.pidfd_open(self.pid)

    def __repr__(self) -> str:
        return f"<{self.directory.name}>"

    def describe(self) -> str:
        return (f"$ {shlex.join(self.argv)}\nstatus: {self.status}\n"
                f"stdout:\n{self.stdout[-4000:]}\nstderr:\n{self.stderr[-8000:]}")

    @property
    def stdout(self) -> str:
        return (self.directory / "stdout").read_bytes().decode(errors="replace")

    @property
    def stderr(self) -> str:
        return (self.directory / "stderr").read_bytes().decode(errors="replace")

    @property
    def rows(self) -> list[SimpleNamespace]:
        return parse_rows(self.stdout)

    @property
    def row(self) -> SimpleNamespace:
        rows = self.rows
        assert len(rows) == 1, f"{self} printed {len(rows)} rows, not one"
        return rows[0]

    @property
    def banner(self) -> dict[str, str]:
        return parse_banner(self.stdout)

    @property
    def json(self) -> Any:
        """What --out_json wrote under its default name."""
        return json.loads((self.directory / "perftest_out.json").read_text())

    @property
    def all_stats(self) -> list[Any]:
        """The simulator's --stats of this process and its children, in the order of their ends."""
        path = self.directory / STATS_FILE
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    @property
    def stats(self) -> Any:
        every = self.all_stats
        assert every, f"the simulator wrote no statistics for {self}"
        return every[-1]

    @property
    def running(self) -> bool:
        return not self._ends_within(0)

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def wait_until(self, condition: Callable[[], Any], what: str) -> Any:
        """Like wait_until(), but fails at once if this process ends first."""
        def met() -> Any:
            was_running = self.running
            value = condition()
            assert value or was_running, f"{self} ended before {what}"
            return value

        return wait_until(met, f"{what} from {self}", self.timeout)

    def wait_for(self, pattern: str) -> re.Match[str]:
        """Waits until the regular expression matches stdout or stderr."""
        return self.wait_until(lambda: re.search(pattern, self.stdout + self.stderr),
                               repr(pattern))

    def wait(self, status: ExpectedStatus = 0, timeout: float | None = None) -> "Process":
        """Waits for the end, and checks the status: one value, one of several, or None for any."""
        __tracebackhide__ = True
        timeout = timeout or self.timeout
        ended = self._ends_within(timeout)
        self.close()
        assert ended, f"{self} still ran after {timeout} s"
        self.check_sanitizers()
        allowed = [status] if isinstance(status, int) else status
        assert allowed is None or self.status in allowed, (
            f"{self} ended with status {self.status}, not {status}: {self.stderr[-500:]}")
        return self

    def check_sanitizers(self) -> None:
        __tracebackhide__ = True
        assert not SANITIZER_REPORT.search(self.stderr), f"sanitizer report:\n{self.describe()}"

    def close(self) -> None:
        """Kills what is left of the process group. Its id is ours until the leader is reaped."""
        if self.status is not None:
            return
        self.elapsed_s = time.monotonic() - self._started
        if self.popen.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
        self.status = self.popen.wait()
        os.close(self._pidfd)

    def _ends_within(self, timeout: float) -> bool:
        if self.status is not None:
            return True
        poller = select.poll()
        poller.register(self._pidfd, select.POLLIN)
        return bool(poller.poll(timeout * 1000))
