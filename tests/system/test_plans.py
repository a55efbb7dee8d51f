"""Plans as people write and save them, read with --dry-run."""

import random
import shlex

import pytest

PLAN = """\
[global]
duration = 2s
limit_bw = 90%

[write]
test = write_bw
size = 64, 4k
bidirectional = no, yes

[mixed]
test = read_lat, atomic_bw
limit-lat = p99=5us,max=1ms
repeat = 3
"""
LISTING = """\
ib_write_bw --duration=2s --limit_bw=90% --size=64 HOST  # write size=64 bidirectional=no
ib_write_bw --duration=2s --limit_bw=90% --size=64 --bidirectional HOST  # write size=64 \
bidirectional=yes
ib_write_bw --duration=2s --limit_bw=90% --size=4k HOST  # write size=4k bidirectional=no
ib_write_bw --duration=2s --limit_bw=90% --size=4k --bidirectional HOST  # write size=4k \
bidirectional=yes
ib_read_lat --duration=2s --limit-lat=p99=5us,max=1ms HOST  # mixed read_lat, 3 times
ib_atomic_bw --duration=2s --limit_bw=90% HOST  # mixed atomic_bw, 3 times
"""


@pytest.fixture
def dry_run(bench, tmp_path):
    def run(plan, options="", status=0):
        (tmp_path / "plan.ini").write_bytes(plan if isinstance(plan, bytes) else plan.encode())
        return bench.run(f"rdmaperf qualify plan.ini --dry-run {options}", sim=None, cwd=tmp_path,
                         status=status)
    return run


def commands(process):
    return [shlex.split(line, comments=True)[:-1] for line in process.stdout.splitlines()]


SAVED_AS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no last newline": str.rstrip,
    "letter case": lambda text: text.replace("[global]", "[GLOBAL]").replace("limit_", "Limit-")
    .replace("test = write_bw", "TEST = IB_Write_BW"),
    "spaces": lambda text: text.replace(" = ", "\t=  ").replace("[", " [ ").replace("\n", " \n"),
    "no spaces": lambda text: text.replace(" ", ""),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "indented": lambda text: text.replace("\n", "\n\t").replace("\t[", "["),
    "unevenly indented": lambda text: text.replace("size", "  size").replace("rep", "    rep"),
    "colons": lambda text: text.replace(" = ", ": "),
    "dashes": lambda text: text.replace("size", "--size"),
    "quotes": lambda text: text.replace("64, 4k", '"64, 4k"').replace("90%", "'90%'"),
    "comments": lambda text: text.replace("\n", " ; a, b\n# c = d\n").replace("2s", "2s # e"),
    "long comments": lambda text: text.replace("\n", f" # {'x' * 5000}\n;{'y' * 5000}\n"),
    "trailing comma": lambda text: text.replace("4k\n", "4k,\n"),
    "list after a comma": lambda text: text.replace("64, ", "64,\n").replace("us,", "us,\n  "),
    "list in a column": lambda text: text.replace(" 64, ", "\n  64\n  # more\n  "),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_however_it_was_saved(dry_run, form):
    process = dry_run(SAVED_AS[form](PLAN))
    assert (process.stdout, process.stderr) == (LISTING, "")


def test_long_lists_lose_nothing(dry_run):
    chance = random.Random(6)
    for _ in range(5):
        sizes = chance.sample(range(1, 10**7), chance.randrange(30, 400))
        text = "".join(f"{size}{chance.choice([',', ', ', ' , ', '|'] * 20 + [chr(10) + ' '])}"
                       for size in sizes)
        listed = commands(dry_run(f"[a]\ntest = send_bw\nsize = {text}\n"))
        assert listed == [["ib_send_bw", f"--size={size}"] for size in sizes]


@pytest.mark.parametrize("plan, options, expected", [
    ("[global]\ntest=read_lat\n[a]\n[b]\n", "", ["ib_read_lat", "ib_read_lat"]),
    ("[global]\nqp=2\n[a]\ntest=read_bw\nqp=default,3\n", "", ["ib_read_bw", "ib_read_bw --qp=3"]),
    ("[global]\ntest=read_bw\nqp=2\n[a]\n[global]\nqp=3\n[b]\n", "",
     ["ib_read_bw --qp=2", "ib_read_bw --qp=3"]),
    ("[a]\ntest=read_bw\nbidirectional\nsize=2:8M\n", "",
     ["ib_read_bw --bidirectional --size=2:8M"]),
    ("[a]\ntest=read_lat\nload=no,yes,4k\n", "",
     ["ib_read_lat", "ib_read_lat --load", "ib_read_lat --load=4k"]),
    ("[a]\ntest=read_bw\nib-dev=a,b | c\n", "",
     ["ib_read_bw --ib-dev=a,b", "ib_read_bw --ib-dev=c"]),
    ("[a]\ntest=read_bw,atomic_bw\nsize=1,2\n", "",
     ["ib_read_bw --size=1", "ib_read_bw --size=2", "ib_atomic_bw"]),
    ("[a]\ntest=read_bw,read_lat\nsize=1,2\n", "-s 9 -q2",
     ["ib_read_bw --size=9 --qp=2", "ib_read_lat --size=9"]),
    ("[a]\ntest=read_bw\nsize=64,128\n", "", ["ib_read_bw --size=64", "ib_read_bw --size=128"]),
    ("[a]\ntest=read_bw\nduration=2s\nmargin=0\nall\nqp=2\n", "-n 9 -s 8",
     ["ib_read_bw --qp=2 --size=8 --iters=9"]),
    ("[global]\ntest=read_bw\nduration=2s\n[a]\niters=9\n[b]\niters=default\n", "",
     ["ib_read_bw --iters=9", "ib_read_bw --duration=2s"]),
    ("[a]\ntest=send_bw\nconnection=UD,UC\n", "-R",
     ["ib_send_bw --connection=UD --rdma_cm", "ib_send_bw --connection=UC --comm_rdma_cm"]),
    ("[global]\ntest=read_lat\nlimit-lat=max=1ms\n[a]\nlimit-lat=p99=5us\n[b]\nlimit-lat=max=2ms\n"
     "[c]\nlimit-lat=default\n", "",
     ["ib_read_lat --limit-lat=max=1ms,p99=5us", "ib_read_lat --limit-lat=max=2ms", "ib_read_lat"]),
    ("[global]\nlimit-lat=max=1ms\n[global]\nlimit-lat=avg=2\n[a]\ntest=read_lat\n",
     "--limit-lat p99=5", ["ib_read_lat --limit-lat=max=1ms,avg=2,p99=5"]),
    ("[a]\ntest=read_lat\nlimit-lat=p99=1 | p99=2\n", "--limit-lat p99=3",
     ["ib_read_lat --limit-lat=p99=3"]),
])
def test_what_keys_mean(dry_run, plan, options, expected):
    assert [" ".join(words) for words in commands(dry_run(plan, options))] == expected


def test_a_limit_that_the_command_line_replaces_is_named_once(dry_run):
    plan = PLAN.replace("p99=5us,max", "median=2us, p99=5us,max")
    process = dry_run(plan, "--limit-lat P50=3us,min=1 --limit_bw 80%")
    assert "--limit-lat=p99=5us,max=1ms,P50=3us,min=1 " in process.stdout
    assert process.stderr.splitlines() == [
        "plan.ini:3: warning: --limit_bw on the command line replaces the limit 90%",
        "plan.ini:12: warning: --limit-lat on the command line replaces the limit median=2us"]


def test_commands_are_quoted_for_a_shell(dry_run):
    name = "it's $(x) `y` \"z\""
    assert commands(dry_run(f"[a]\ntest=read_bw\nib-dev={name}\n")) == [
        ["ib_read_bw", f"--ib-dev={name}"]]


def test_a_name_stays_in_its_comment(dry_run):
    listing = dry_run("[a]\ntest=write_bw\n", "--payload_file_path='a\nstray|b'").stdout
    assert "stray" not in shlex.split(listing, comments=True)


@pytest.mark.parametrize("files, cause", [("--json ./plan.ini", "is the plan"),
                                          ("--json x --junit ./x", "cannot both be")])
def test_one_file_is_not_taken_for_two(bench, tmp_path, files, cause):
    (tmp_path / "plan.ini").write_text(PLAN)
    assert cause in bench.run(f"rdmaperf qualify plan.ini --loopback {files}", cwd=tmp_path,
                              status=2).stderr
    assert (tmp_path / "plan.ini").read_text() == PLAN


@pytest.mark.parametrize("plan, line, cause", [
    ("[a]\ntest=read_bw\nsise=4\n", 3, "unknown key 'sise'"),
    ("[a]\ntest=read_bw\nsize 4\n", 3, "KEY = VALUE"),
    ("[a]\r\ntest=read_bw\r\n\r\nqp=1,0\r\n", 4, "not '0'"),
    ("[a]\ntest=read\n", 2, "not 'read'"),
    ("[a]\ntest=read_bw\nsize=\n", 3, "needs a value"),
    ("[a]\ntest=read_bw\nbidirectional=maybe\n", 3, "yes or no"),
    ("[a]\ntest=read_bw\nsize=1,024\n", 3, "without one"),
    ("[a]\ntest=read_bw\nsize=64, 65,536\n", 3, "without one"),
    ("[a]\ntest=read_bw\nlimit_bw=20,500\n", 3, "not '20,500'"),
    ("[a]\ntest=read_lat\nlimit_bw=90%\n", 3, "applies to none"),
    ("[a]\ntest=read_bw\n[global]\nlimit_bw=90%\n", 4, "applies to none"),
    ("[a]\ntest=read_lat\nlimit-lat=max=1ms\nlimit-lat=p99=5us\n", 4, "already set on line 3"),
    ("[a]\ntest=read_bw\nrun_infinitely\n", 3, "cannot be set"),
    ("[a]\ntest=read_bw\nout_json_file=x\n", 3, "cannot be set"),
    ("[a]\ntest=read_bw\nrepeat=1,2\n", 3, "one value"),
    ("[a]\ntest=read_bw\n\n[b]\ntest=read_bw\nconnection=RC,UD\n", 4, "--connection=UD"),
    ("[a]\ntest=read_bw\n[a]\ntest=send_bw\n", 3, "line 1"),
    ("[a]\ntest=read_bw\nqp=2,2\n", 1, "a qp=2"),
    ("[a]\nqp=2\n", 1, "test = "),
    ("test=read_bw\n", 1, "before any section"),
    ("[a\ntest=read_bw\n", 1, "[NAME]"),
    ("[ ]\ntest=read_bw\n", 1, "1 to 49"),
    (f"[{'n' * 50}]\ntest=read_bw\n", 1, "1 to 49"),
    ("[a\x1b]\ntest=read_bw\n", 1, "control character"),
    (f"[a]\ntest=read_bw\nmmap={'p' * 300}\n", 3, "no comma"),
    ("[a]\ntest=read_bw\n" + "".join(f"{key}={','.join(map(str, range(1, 50)))}\n"
                                     for key in ("size", "qp", "iters")), 1, "more than 100000"),
], ids=lambda value: str(value)[-24:])
def test_a_mistake_is_named_by_line(dry_run, plan, line, cause):
    process = dry_run(plan, status=2)
    assert process.stderr.startswith(f"plan.ini:{line}: error: ")
    assert cause in process.stderr and not process.stdout


def test_all_bad_values_are_named_at_once(dry_run):
    stderr = dry_run("[a]\ntest=read_bw\nqp=x\n[b]\ntest=read_bw\nsize=y\n", status=2).stderr
    assert [line.split(": ")[0] for line in stderr.splitlines()] == ["plan.ini:3", "plan.ini:6"]


@pytest.mark.parametrize("plan, cause", [
    (b"", "no case"), (b"[global]\nqp=2\n", "no case"), (PLAN.encode("utf-16"), "UTF-8"),
    (b"#" * 2**21, "1 MiB"),
], ids=["empty", "only global", "utf-16", "huge"])
def test_a_file_that_is_no_plan(dry_run, plan, cause):
    assert cause in dry_run(plan, status=2).stderr


def test_a_key_without_effect_is_named_once(dry_run):
    stderr = dry_run("[a]\ntest=bandwidth\nduration=1\niters=5\n").stderr
    assert stderr == "plan.ini:4: warning: in [a], --iters has no effect with --duration\n"


@pytest.mark.parametrize("arguments, cause", [
    ("", "name a plan"), ("smoke", "--loopback"), ("smoek --loopback", "full, smoke, soak"),
    ("./smoke --loopback", "No such file"), ("smoke --loopback --out_json", "does not apply"),
    ("smoke --loopback --json x --junit x", "both"), ("smoke --loopback -q 0", "--qp takes"),
])
def test_bad_usage(bench, arguments, cause):
    assert cause in bench.run(f"rdmaperf qualify {arguments}", status=2, sim=None).stderr


@pytest.mark.unsanitized
def test_an_installed_program_finds_its_plans(bench, tmp_path):
    bench.run(["make", "-C", bench.build, f"DESTDIR={tmp_path}/root", "install-dist_planDATA"],
              sim=None)
    plans = next(tmp_path.glob("root/**/share/rdmaperf/plans"))
    (plans.parents[2] / "bin").mkdir()
    bench.run(["cp", bench.program("rdmaperf"), plans.parents[2] / "bin"], sim=None)
    for name in ("smoke", "Full", "soak"):
        listed = bench.run([plans.parents[2] / "bin/rdmaperf", "qualify", name, "--dry-run"],
                           sim=None)
        assert "ib_write_bw " in listed.stdout
