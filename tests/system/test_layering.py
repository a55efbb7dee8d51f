"""Includes point one way, as the table in docs/architecture.md says."""

import graphlib
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.unsanitized


def documented():
    page = (SOURCE / "docs/architecture.md").read_text()
    table = page[page.index("| Directory of `src`"):].split("\n\n")[0]
    rows = [line.split("|") for line in table.splitlines()[2:]]
    return {row[1].strip(" `"): set(re.findall(r"`(\w+)`", row[3])) for row in rows}


def includes():
    """Each file of src, with the other files of src that it includes."""
    found = {}
    for path in (SOURCE / "src").rglob("*.[ch]"):
        names = re.findall(r'^#\s*include "([^"]+)"', path.read_text(), re.MULTILINE)
        places = [(start / name).resolve() for name in names
                  for start in (SOURCE / "src", path.parent)]
        found[path.relative_to(SOURCE / "src")] = {
            place.relative_to(SOURCE / "src") for place in places if place.exists()}
    return found


def between_directories(depth):
    edges = {}
    for path, included in includes().items():
        directory = "/".join(path.parent.parts[:depth])
        edges.setdefault(directory, set()).update(
            {"/".join(other.parent.parts[:depth]) for other in included} - {directory})
    return edges


def test_each_directory_includes_only_what_the_table_allows():
    allowed, actual = documented(), between_directories(1)
    assert set(actual) == set(allowed)
    assert {name: actual[name] - allowed[name] for name in actual} == dict.fromkeys(actual, set())


def test_the_table_points_only_downwards():
    table = documented()
    names = list(table)
    for place, name in enumerate(names):
        assert table[name] <= set(names[place + 1:]), name


def test_no_header_includes_itself_by_any_route():
    assert list(graphlib.TopologicalSorter(includes()).static_order())


def test_no_two_tools_include_each_other():
    tools = {name: included for name, included in between_directories(2).items()
             if name.startswith("tools/")}
    assert list(graphlib.TopologicalSorter(tools).static_order())
