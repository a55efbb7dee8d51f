"""Times rdmaperf compare and report on made-up results. Usage: analysis.py PATH/TO/rdmaperf"""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "system"))

from made_up import case, document, qualification, repeats  # noqa: E402

ROUNDS = 3
SHAPES = [(True, 1000, 1), (True, 10000, 1), (True, 1000, 5), (False, 1000, 5)]


def write_side(path: Path, cases: int, count: int, plan: bool) -> str:
    """Half of the cases are of latency. A plan has a whole document for each repeat."""
    rng = random.Random(path.name)
    runs = [entry for i in range(cases) for entry in
            repeats(1e6, count, 0.03, rng, size=1 << i % 20, qps=1 + i // 40,
                    test="ib_send_lat" if i // 20 % 2 else "ib_write_bw")]
    content = document(runs) if not plan else qualification(
        [case(f"{entry['test']} size={entry['size_bytes']} qp={entry['qps']}", [entry])
         for entry in runs])
    text = json.dumps(content, separators=(",", ":"))
    # The programs write ten digits.
    path.write_text(re.sub(r"\d+\.\d{4,}", lambda number: f"{float(number[0]):.10g}", text))
    return str(path)


def measure(argv: list[str]) -> str:
    """CPU time, which other load on the machine hardly changes, and memory."""
    results = [subprocess.run(["time", "-q", "-f", "%U %S %M", *argv], stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True).stderr.split()[-3:]
               for _ in range(ROUNDS)]
    seconds = statistics.median(float(user) + float(system) for user, system, _ in results)
    return f"{seconds:5.2f} s {int(results[0][2]) // 1024:5} MiB"


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        for plan, cases, count in SHAPES:
            old, new = (write_side(Path(directory, side), cases, count, plan)
                        for side in ("old", "new"))
            compare = measure([sys.argv[1], "compare", old, new])
            report = measure([sys.argv[1], "report", new, "-o-", "--baseline", old])
            print(f"{'plan' if plan else 'runs'} {cases:5} cases x {count}, "
                  f"{os.path.getsize(new) / 1e6:5.1f} MB a side: "
                  f"compare {compare}, report {report}", flush=True)


if __name__ == "__main__":
    main()
