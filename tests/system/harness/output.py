"""Reads the banner and the table that a benchmark prints."""

import re
from types import SimpleNamespace

COLUMN_NAMES = {
    "#bytes": "size", "#iterations": "iterations", "#sl": "sl", "#flows": "flows",
    "BW peak": "peak", "BW average": "average", "MsgRate": "rate", "CPU_Util": "cpu_util",
    "99% percentile": "p99", "99.9% percentile": "p99_9", "tps average": "tps",
}
NUMBER = re.compile(r"-?(\d+(\.\d+)?|nan|inf)")


def column_name(title: str) -> str:
    title = title.partition("[")[0]
    return COLUMN_NAMES.get(title, title.lower().replace(" ", "_"))


def parse_rows(text: str) -> list[SimpleNamespace]:
    """Returns every row of every table, with an attribute for each column of its header."""
    names: list[str] = []
    rows = []
    for line in text.splitlines():
        fields = line.split()
        if fields and fields[0] in ("#bytes", "#flows"):
            names = [column_name(title) for title in re.split(r"\s{2,}|\t| (?=#)", line.strip())]
        elif names and len(fields) > 1 and all(NUMBER.fullmatch(field) for field in fields):
            assert len(fields) == len(names), f"{line!r} does not fit the columns {names}"
            values = [int(field) if field.isdigit() else float(field) for field in fields]
            rows.append(SimpleNamespace(**dict(zip(names, values))))
    return rows


def parse_banner(text: str) -> dict[str, str]:
    """Returns the banner's values by name, and its title under "title"."""
    found = re.search(r"^ {20}(\S.*Test)$(.*?)^-{87}", text, re.MULTILINE | re.DOTALL)
    assert found, f"no banner in:\n{text}"
    pairs = re.findall(r"([^\s:][^\t\n:]*?)\s*: ([^\t\n]*)", found[2])
    return {"title": found[1], **{name: value.strip() for name, value in pairs}}
