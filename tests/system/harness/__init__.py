"""Runs the programs under test as real processes. docs/testing.md shows how to use it."""

from .bench import Bench, Pair
from .output import parse_banner, parse_rows
from .process import Process, wait_until
from .router import Router

BANDWIDTH_PROGRAMS = ("ib_write_bw", "ib_read_bw", "ib_send_bw", "ib_atomic_bw")
LATENCY_PROGRAMS = ("ib_write_lat", "ib_read_lat", "ib_send_lat", "ib_atomic_lat")
PROGRAMS = BANDWIDTH_PROGRAMS + LATENCY_PROGRAMS

__all__ = [
    "BANDWIDTH_PROGRAMS", "LATENCY_PROGRAMS", "PROGRAMS",
    "Bench", "Pair", "Process", "Router", "parse_banner", "parse_rows", "wait_until",
]
