"""What `make install` installs: a man page and a completion for every command, and no litter."""

import os
import re
import subprocess

import pytest

from conftest import SETUP
from harness import PROGRAMS

pytestmark = pytest.mark.unsanitized

# Presses tab as an interactive bash does, after loading the completion by the command's name.
TAB = r"""
source /usr/share/bash-completion/bash_completion
compopt() { :; }
COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2))
_completion_loader "$2"
read -r _ _ function _ < <(complete -p "$2")
"$function" "$2" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\n' "${COMPREPLY[@]}"
"""


def make(build, target, root):
    subprocess.run(["make", "-s", "-C", build, target, f"DESTDIR={root}"], check=True, timeout=300)


@pytest.fixture(scope="module")
def prefix(pytestconfig, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    make(pytestconfig.stash[SETUP].build, "install", root)
    return next(root.rglob("bin")).parent


def offers(bench, prefix, line, **options):
    words = re.findall(r"[=:]|[^=: ]+", line) + [""] * line.endswith(" ")
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "XDG_DATA_DIRS": f"{prefix}/share"}
    shell = bench.run(["bash", "-c", TAB, "-", line, *words], sim=None, env=env, **options)
    assert not shell.stderr
    return sorted(shell.stdout.split())


def commands(bench, prefix):
    names = [path.name for path in (prefix / "bin").iterdir()]
    listed = bench.run([prefix / "bin/rdmaperf", "--help"], sim=None).stdout
    names += [f"rdmaperf {name}" for name in re.findall(r"^  (\w+) ", listed, re.M)]
    assert {*PROGRAMS, "rdmaperf serve", "rdmaperf-fabric", "run_perftest_loopback"} < {*names}
    return names


def test_each_command_has_a_man_page_and_each_page_a_command(bench, prefix):
    pages = {path.name: path.read_text() for path in (prefix / "share/man/man1").iterdir()}
    assert {*pages} == {f"{name.replace(' ', '-')}.1" for name in commands(bench, prefix)}
    for name, page in pages.items():
        title = re.search(r"^\.(?:TH|Dt) (\S+)", page, re.M)[1].replace("\\", "")
        assert f"{title.lower()}.1" == name


def test_each_command_completes_the_options_of_its_help(bench, prefix):
    for name in commands(bench, prefix):
        text = bench.run(f"{prefix}/bin/{name} --help", sim=None).stdout
        listed = re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", text, re.M)
        assert {"--help", *listed} <= {*offers(bench, prefix, f"{name} --")}, name


@pytest.mark.parametrize("line, offered", [
    ("ib_read_lat --limit-l", "--limit-lat --limit-loss"),
    ("ib_read_lat -c ", "DC RC SRD XRC"),
    ("ib_read_lat --connection=X", "XRC"),
    ("ib_read_lat --size ", ""),
    ("ib_read_lat --out_json_file=r", "run.json"),
    ("ib_atomic_bw -A F", "FETCH_AND_ADD"),
    ("rdmaperf c", "check compare"),
    ("rdmaperf check --lo", "--loopback"),
    ("rdmaperf check --gid", "--gid-index"),
    ("rdmaperf qualify -p 1 s", "smoke soak"),
    ("rdmaperf qualify m", "mine.ini"),
    ("rdmaperf qualify smoke --limit_b", "--limit_bw"),
    ("rdmaperf compare old.json r", "run.json"),
    ("rdmaperf report -o r", "run.json"),
    ("rdmaperf trace ", "dump export report"),
    ("rdmaperf trace dump r", "run.json"),
    ("rdmaperf-fabric --patt", "--pattern"),
    ("rdmaperf-sim --link ", "ib iwarp roce"),
    ("rdmaperf-sim --null ib_read_l", "ib_read_lat"),
    ("rdmaperf-sim --stall 5:1ms --link=ib ib_read_lat -c X", "XRC"),
    ("run_perftest_loopback 0 1 ib_send_lat --loo", "--loopback"),
    ("run_perftest_multi_devices --c", "--cmd --cores"),
])
def test_completion(bench, prefix, tmp_path, line, offered):
    (tmp_path / "run.json").touch()
    (tmp_path / "mine.ini").touch()
    assert sorted({*offers(bench, prefix, line, cwd=tmp_path)}) == offered.split()


def test_the_installed_programs_run_with_their_simulator_and_plans(bench, prefix):
    bench.run([bench.source / "tests/installed", "--plans", prefix / "bin"], sim=None)


def test_no_libtool_archive_is_installed(prefix):
    assert [path.name for path in prefix.glob("lib*/**/*.*")] == ["librdmaperf-sim.so"]


def test_uninstall_leaves_only_shared_directories(bench, tmp_path):
    root = tmp_path / "root"
    make(bench.build, "install", root)
    make(bench.build, "uninstall", root)
    assert [path for path in root.rglob("*") if not path.is_dir() or "perf" in path.name] == []


@pytest.mark.parametrize("file, pattern", [
    ("debian/changelog", r"\((\S+)\)"),
    ("packaging/rdmaperf.spec", r"Version: +(\S+)"),
])
def test_each_package_has_the_version_of_the_programs(bench, file, pattern):
    found = re.search(pattern, (bench.source / file).read_text())
    assert bench.run("rdmaperf --version", sim=None).stdout == f"rdmaperf {found[1]}\n"
