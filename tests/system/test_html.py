"""rdmaperf report: what the page says, and what a browser makes of it."""

import html
import json
import os
import re
import shlex
from html.parser import HTMLParser

import pytest
from pytest import approx

from made_up import (FIXTURES, case, document, fabric, failure, qualification, repeats, run, save,
                     series)

GB = 1e9
HOSTILE = "\"'></title></svg><img src=x onerror=alert(1)><script>alert(1)</script>&amp;%s%n"
ELEMENTS = set("""html head meta link title style body header footer section div span p b small sup
    code h1 h2 h3 table thead tbody tr th td ul li figure figcaption svg g path polyline polygon
    rect circle text""".split())


class Page(HTMLParser):
    """The elements, and the text of each section."""

    def __init__(self, source):
        super().__init__()
        self.source, self.elements, self.sections, self.section = source, [], {}, None
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        if tag == "section":
            self.section = dict(attrs)["id"]
        self.elements.append((tag, dict(attrs), self.section))

    def handle_endtag(self, tag):
        if tag == "section":
            self.section = None

    def handle_data(self, data):
        self.sections[self.section] = self.sections.get(self.section, "") + data + " "

    def find(self, tag, section):
        return [attrs for name, attrs, where in self.elements if (name, where) == (tag, section)]

    @property
    def verdict(self):
        return self.sections["verdict"].split()[0]


@pytest.fixture
def report(bench, tmp_path):
    def write_page(*results, baseline=None, options=()):
        paths = [save(tmp_path / f"{i}.json", content) for i, content in enumerate(results)]
        if baseline:
            paths += ["--baseline", save(tmp_path / "baseline.json", baseline)]
        bench.run(["rdmaperf", "report", *paths, *options, "-o", str(tmp_path / "page.html")],
                  sim=None)
        return Page((tmp_path / "page.html").read_text())
    return write_page


def sweep(factor=1, name="write", **keys):
    return qualification([
        case(f"{name} size={size}", repeats(figure * GB * (factor if size == 4096 else 1),
                                            size=size), **keys)
        for size, figure in ((64, 1), (4096, 5), (262144, 10))])


def test_a_printed_command_can_be_pasted(report):
    value = "it's $(here); a b"
    page = report(document(repeats(GB), {"payload_file_path": value}))
    command = html.unescape(re.search("<code>(.*?)</code>", page.source)[1])
    assert shlex.split(command) == ["ib_write_bw", f"--payload_file_path={value}"]


def test_a_limit_that_was_not_judged_is_not_met(report):
    page = report(document(repeats(GB), limits=[{"name": "p99", "unit": "ns", "at_most": 5}]))
    assert page.verdict == "Inconclusive" and "Every limit" not in page.sections["verdict"]


def hostile_results():
    host = dict.fromkeys(["host", "device", "driver", "firmware", "kernel"], HOSTILE)
    limit = {"name": HOSTILE, "unit": "ns", "at_most": 5, "worst": 4}
    plan = sweep(name=HOSTILE, host=host, command=HOSTILE, options={HOSTILE: HOSTILE},
                 limits=[limit], started=HOSTILE)
    plan["plan"] = HOSTILE
    plan["cases"] += [case(HOSTILE, outcome="failed", reason=HOSTILE, command=HOSTILE),
                      case(HOSTILE + "2", repeats(900, test="ib_send_lat", transport=HOSTILE))]
    return plan, fabric(4, slow_rank=1, host=HOSTILE)


@pytest.mark.parametrize("results, baseline, verdict, words", [
    (sweep(), None, "Passed", "figures were not judged"),
    (sweep(), sweep(), "Passed", "No regression beyond 5%"),
    (document([run(GB)]), document([run(GB)]), "Passed,", "the noise is unknown"),
    (sweep(0.8), sweep(), "Regressed", "1 case regressed"),
    (sweep(), document(repeats(GB, size=1)), "Inconclusive", "no case is in both"),
    (document([]), None, "Inconclusive", "Nothing was measured"),
    (document([run(GB, finished=False)]), None, "Incomplete", "did not finish"),
    (document(repeats(GB), verdict=failure("bad data")), None, "Failed", "1 case failed"),
], ids=range(8))
def test_verdict_comes_first(report, results, baseline, verdict, words):
    page = report(results, baseline=baseline)
    assert [section for section in page.sections if section][0] == "verdict"
    assert page.verdict == verdict
    assert words in page.sections["verdict"]


def test_points_lie_where_the_axes_say(report):
    page = report(sweep(0.5), baseline=sweep())
    labels = re.findall(r'class="grid" d="M\d+ ([\d.]+)H\d+"/><text[^>]*>([\d.]+)<', page.source)
    (zero_y, _), (tick_y, tick) = [(float(y), float(value)) for y, value in labels[:2]]
    old, new = [[tuple(map(float, point.split(","))) for point in line["points"].split()]
                for line in page.find("polyline", "bandwidth")[:2]]
    for points, gbits in ((old, [8, 40, 80]), (new, [8, 20, 80])):
        drawn = [(y - zero_y) / (tick_y - zero_y) * tick for _, y in points]
        assert drawn == approx(gbits, rel=0.02)
        assert points[1][0] == approx((points[0][0] + points[2][0]) / 2, abs=0.1)
    flag = page.find("circle", "bandwidth")[0]
    assert (float(flag["cx"]), float(flag["cy"])) == new[1]
    assert re.search(r"write +4 KiB .* -(49|50)\.\d%", page.sections["regressions"])


def test_version_1_files_fill_the_page(bench):
    page = Page(bench.run(["rdmaperf", "report", str(FIXTURES), "-o-"], sim=None).stdout)
    assert page.verdict == "Passed" and "simulated device" in page.sections["verdict"]
    for section in ("bandwidth", "tail", "series"):
        assert page.find("polyline", section)
    assert "met" in page.sections["limits"] and "sim0" in page.sections["setup"]
    assert not re.search(r"\b(nan|inf)\b", page.source)


def test_heat_map_shows_the_slow_rank_and_the_failed_pair(report):
    page = report(fabric(8, slow_rank=5, failed=[10]))
    shades = [cell["class"] for cell in page.find("rect", "fabric")[:64]]
    slow = {i for i in range(64) if (i // 8 == 5) != (i % 8 == 5)}
    assert {i for i, shade in enumerate(shades) if shade in ("h5", "h6")} == slow
    assert [i for i, shade in enumerate(shades) if shade == "h7"] == [10]
    assert "node05 is slow" in page.sections["findings"]
    assert page.verdict == "Failed"


def test_a_fabric_has_no_client_or_server(report):
    page = report(fabric(4) | {"untested": "no rank tests nic1", "hosts": {
        "local": {"device": "nic0", "link_bits_per_s": 4e11}, "remote": {}}})
    assert page.sections["setup"].split() == ["Set-up", "rank", "0", "device", "nic0"]
    assert "no rank tests nic1" in page.sections["findings"]
    assert "rdmaperf-fabric --test=write_bw --pattern=all-pairs" in page.source
    assert "Highest" not in page.source


@pytest.mark.parametrize("samples, percentiles", [(50, 4), (100, 5), (1000, 6), (10**6, 8)])
def test_the_tail_ends_where_its_samples_do(report, samples, percentiles):
    entry = run(1000, test="ib_send_lat")
    entry["latency"]["samples"] = samples
    page = report(document([entry]))
    assert len(page.find("polyline", "tail")[0]["points"].split()) == percentiles
    assert ("2.60 µs" in page.sections["latency-cases"]) == (samples >= 1000)


def test_the_worst_repeats_series_is_drawn_whole(report):
    page = report(document([run(figure, series=series(figure, count))
                            for figure, count in ((2 * GB, 10), (GB, 300), (3 * GB, 20))]))
    assert len(page.find("polyline", "series")[0]["points"].split()) == 300


def test_results_that_cannot_be_read_leave_no_old_verdict(bench, report, tmp_path):
    assert report(sweep()).verdict == "Passed"
    bench.run(f"rdmaperf report <absent> -o {tmp_path}/page.html", sim=None, status=1)
    page = Page((tmp_path / "page.html").read_text())
    assert page.verdict == "No" and "cannot read <absent>" in page.sections["verdict"]


def test_largest_heat_map_stays_small(report):
    page = report(fabric(128, slow_rank=70, ranks_per_cell=32))
    assert "groups of 32 ranks" in page.sections["fabric"]
    assert len(page.source) < 50_000


def test_many_curves_keep_the_regression_in_view(report):
    def plan(factor):
        return qualification([entry for i in range(70)
                              for entry in sweep(factor if i == 69 else 1, f"curve{i}")["cases"]])
    page = report(plan(0.5), baseline=plan(1))
    assert "curve69" in page.sections["bandwidth"]
    assert "Another 10" in page.sections["bandwidth"]
    assert len(page.find("tr", "bandwidth-cases")) == 1 + 70 * 4


def assert_only_our_markup(page):
    assert {tag for tag, _, _ in page.elements} <= ELEMENTS
    for _, attrs, _ in page.elements:
        assert not [name for name in attrs if name.startswith("on") or name in ("src", "style")]
        assert attrs.get("href", "data:,") == "data:,"
    for section in (None, "findings", "setup", "fabric", "bandwidth", "tail", "limits"):
        assert HOSTILE in page.sections[section]


def test_hostile_names_stay_text(report):
    page = report(*hostile_results(), baseline=sweep(2), options=["--title", HOSTILE])
    assert_only_our_markup(page)
    assert "url(" not in page.source and "@import" not in page.source


def test_unwritable_page(bench):
    result = bench.run(["rdmaperf", "report", str(FIXTURES), "-o", "/dev/full"], sim=None, status=1)
    assert "No space left" in result.stderr


# The page allows no script, so a page around it looks in.
INSPECTOR = """<iframe src="page.html" width="1200" height="900"></iframe><script>
onload = () => {
  const page = frames[0].document, box = (node) => node.getBoundingClientRect();
  const within = (inner, outer) => inner.left >= outer.left - 1 && inner.right <= outer.right + 1 &&
                                   inner.top >= outer.top - 1 && inner.bottom <= outer.bottom + 1;
  const facts = {
    markup: page.documentElement.outerHTML,
    background: frames[0].getComputedStyle(page.body).backgroundColor,
    loaded: frames[0].performance.getEntriesByType("resource").length,
    verdict_bottom: box(page.querySelector("#verdict")).bottom,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    chart_widths: [...page.querySelectorAll(".chart")].map((chart) => box(chart).width),
    clipped: [...page.querySelectorAll(".chart polyline, #bandwidth .chart text")]
      .filter((node) => !within(box(node), box(node.closest("svg")))).length,
  };
  document.body.textContent = "FACTS " + [...JSON.stringify(facts)].map((c) => c.codePointAt(0));
};
</script>"""


@pytest.mark.unsanitized
@pytest.mark.parametrize("scheme, background", [(1, "rgb(255, 255, 255)"), (0, "rgb(18, 22, 28)")],
                         ids=["light", "dark"])
def test_in_chromium(bench, report, tmp_path, scheme, background):
    report(*hostile_results(), baseline=sweep(2), options=["--title", HOSTILE])
    (tmp_path / "inspector.html").write_text(INSPECTOR)
    browser = bench.run(
        [os.environ.get("CHROMIUM", "chromium"), "--headless", "--disable-gpu", "--disable-quic",
         "--no-first-run", "--disable-background-networking", "--disable-component-update",
         "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}",
         *(["--no-sandbox"] if os.geteuid() == 0 else []), "--allow-file-access-from-files",
         f"--blink-settings=preferredColorScheme={scheme}", "--dump-dom",
         (tmp_path / "inspector.html").as_uri()], sim=None, timeout=120)
    codes = re.search(r"FACTS ([\d,]+)", browser.stdout)[1].split(",")
    facts = json.loads("".join(chr(int(code)) for code in codes))
    assert_only_our_markup(Page(facts["markup"]))
    assert facts["background"] == background
    assert facts["loaded"] == facts["overflow"] == facts["clipped"] == 0
    assert facts["verdict_bottom"] < 400
    assert len(facts["chart_widths"]) == 4 and min(facts["chart_widths"]) > 400
