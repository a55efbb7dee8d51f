"""Runs a pair with one chosen call failing on one side."""

import re
import signal
import subprocess
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .bench import ROLES, Bench, Words, split
from .process import Process, wait_until

LOG = "calls.log"


@dataclass(frozen=True)
class Fault:
    """A verbs call of the simulator's, or a call that tests/fault/failing_calls.c logged."""

    verbs_call: str = ""  # as --fail-call takes it
    library_call: str = ""  # "NAME STACK"
    nth: int = 1


NO_FAULT = Fault()


def library_calls(process: Process) -> Counter[str]:
    return Counter((process.directory / LOG).read_text().splitlines())


def failed_function(process: Process) -> str | None:
    """Names the call that was failed. Timing can keep a run from reaching the chosen one."""
    found = (re.search(r"failing call \d+, (\w+)", process.stderr)
             or re.search(r"^(\w+) \S+ failed$", (process.directory / LOG).read_text(), re.M))
    return found and found[1]


def source_lines(process: Process, calls: Iterable[str]) -> dict[str, list[str]]:
    """Gives each library call's stack as FILE:LINE, which is the same in every program."""
    stacks = {call: [frame for frame in call.partition(" ")[2].split(",") if frame]
              for call in calls}
    frames = list({frame for stack in stacks.values() for frame in stack})
    # A return address belongs to the line after the call.
    lines = subprocess.run(["addr2line", "--basenames", "--exe", process.program],
                           input="".join(f"{int(frame, 16) - 1:x}\n" for frame in frames),
                           text=True, stdout=subprocess.PIPE, check=True).stdout
    line_of = dict(zip(frames, re.findall(r"^\S+", lines, re.M), strict=True))
    return {call: [line_of[frame] for frame in stack] for call, stack in stacks.items()}


def call_paths(process: Process) -> dict[str, str]:
    """Names each library call by its function and stack, without the program's own main."""
    main = Path(process.program).name.removeprefix("ib_") + ".c:"
    return {call: " ".join([call.split()[0], *(at for at in lines if not at.startswith(main))])
            for call, lines in source_lines(process, library_calls(process)).items()}


def describe(fault: Fault, victim: Process) -> str:
    if fault.verbs_call:
        return f"{failed_function(victim)} (--fail-call {fault.verbs_call})"
    call = fault.library_call
    places = " < ".join(source_lines(victim, [call])[call][:3])
    return f"{call.split()[0]} at {places} (call {fault.nth} from there)"


def options_with(bench: Bench, program: str, sim: Words, fault: Fault) -> dict[str, Any]:
    library = bench.build / "tests/fault/.libs/failing_calls.so"
    assert library.exists(), f"{library} is missing: run make check"
    return {
        "sim": split(sim) + (["--fail-call", fault.verbs_call] if fault.verbs_call else []),
        "env": {"LD_PRELOAD": str(library), "FAULT_PROGRAM": program, "FAULT_LOG": LOG,
                "FAULT_CALL": fault.library_call, "FAULT_NTH": str(fault.nth)},
    }


def run_with_fault(bench: Bench, command: str, sim: Words, role: str,
                   fault: Fault) -> dict[str, Process]:
    """Returns the ended processes by role. There is no client if the server never listened."""
    program = command.split()[0]
    options = {side: options_with(bench, program, sim, fault if side == role else NO_FAULT)
               for side in ROLES}
    server = bench.server(command, listen=False, **options["server"])

    def ended_or_listens() -> bool:
        return not server.running or bench.listens(server)

    wait_until(ended_or_listens, "the server to listen or end", server.timeout)
    if not server.running:
        return {"server": server.wait(None)}
    # The client of a server that has failed would retry for seconds.
    patience = "--connect-timeout=0.3" if role == "server" and fault != NO_FAULT else ""
    client = bench.client(f"{command} {patience}", server.port, **options["client"]).wait(None)
    if client.status:
        # A server stops listening when it takes a client; one that has not is right to wait on.
        wait_until(ended_or_listens, "the server to end too", server.timeout)
        if server.running:
            server.signal(signal.SIGTERM)
    return {"server": server.wait(None), "client": client}
