"""Chooses the bench, selects the tests that belong on it, and provides the fixtures."""

import inspect
import re
import signal
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from harness.bench import SOURCE, Bench, Setup
from harness.router import Router

SETUP = pytest.StashKey[Setup]()
BENCHES_OF_MARKER = {"sim": {"sim"}, "rxe": {"rxe"}, "router": {"rxe"}, "both": {"sim", "rxe"}}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rdmaperf")
    group.addoption("--bench", choices=("sim", "rxe"), default="sim",
                    help="the simulator (default), or the kernel's device")
    group.addoption("--build", type=Path, default=SOURCE / "build/plain", metavar="DIR",
                    help="the build directory under test (default: build/plain)")
    group.addoption("--plain-build", type=Path, metavar="DIR",
                    help="with a sanitized --build, the build whose simulator runs stock")
    group.addoption("--device", default="rxe0", help="the device of --bench=rxe")
    group.addoption("--address", default="10.77.0.1", help="that device's IP address")


def pytest_configure(config: pytest.Config) -> None:
    # A shell makes its background jobs ignore SIGINT, and stock would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    option = config.option
    build = option.build.resolve()
    if not (build / "Makefile").exists():
        raise pytest.UsageError(f"{build} is not a build directory; name one with --build=DIR")
    flags = re.search(r"^CFLAGS = .*-fsanitize=(\w+)", (build / "Makefile").read_text(), re.M)
    device = {} if option.bench == "sim" else {"device": option.device, "address": option.address}
    config.stash[SETUP] = Setup(option.bench, build, (option.plain_build or build).resolve(),
                                flags and flags[1], **device)


def belongs(item: pytest.Item, setup: Setup) -> bool:
    if setup.sanitizer and item.get_closest_marker("unsanitized"):
        return False
    closest = next((m.name for m in item.iter_markers() if m.name in BENCHES_OF_MARKER), "sim")
    return setup.name in BENCHES_OF_MARKER[closest]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    kept, others = [], []
    for item in items:
        if "router" in item.fixturenames:
            item.add_marker("router", append=False)
        if "undisturbed" in item.function.__code__.co_names:
            item.add_marker("quiet")
        (kept if belongs(item, config.stash[SETUP]) else others).append(item)
    config.hook.pytest_deselected(items=others)
    # The router's devices stay once made, so the tests that expect one device go first.
    items[:] = sorted(kept, key=lambda item: "router" in item.fixturenames)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """Runs a test again if stock gave up on calibrating its clock."""
    bench = pyfuncitem.funcargs.get("bench")
    if not bench:
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    arguments = {name: pyfuncitem.funcargs[name] for name in names}
    bench.despite_miscalibration(lambda: pyfuncitem.obj(**arguments))
    return True


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """Shows the command and output of a failed test's last processes."""
    report = (yield).get_result()
    if report.failed and report.when == "call" and "bench" in item.funcargs:
        for process in item.funcargs["bench"].processes[-4:]:
            report.sections.append((process.directory.name, process.describe()))


@pytest.fixture
def bench(pytestconfig: pytest.Config, tmp_path: Path) -> Iterator[Bench]:
    setup = pytestconfig.stash[SETUP]
    if setup.name == "rxe" and not Path("/sys/class/infiniband", setup.device).exists():
        pytest.exit(f"there is no device {setup.device}: run this under scripts/rxe-vm", 1)
    opened = Bench(setup, tmp_path)
    yield opened
    opened.close()


@pytest.fixture
def router() -> Iterator[Router]:
    opened = Router(SOURCE / "scripts")
    yield opened
    opened.restore()
