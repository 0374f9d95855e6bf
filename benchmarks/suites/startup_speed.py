"""How long the command takes to start, beside importing andrey, and a newcomer's first runs."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import Results, duration

EXAMPLES = Path(__file__).parents[2] / "examples"


def seconds(*arguments, **environment):
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    environment |= {"PYTHONDONTWRITEBYTECODE": ""}  # an installed package has its bytecode
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - start


def usual(*arguments):
    return statistics.median(seconds(*arguments) for _ in range(7))


def run():
    peer = usual("-c", "import andrey")
    rows = [['`python -c "import andrey"`', duration(peer), "1"]]
    for label, *arguments in [["--help", "--help"], ["separated", "separated", "A -> B", "A", "B"]]:
        ours = usual("-m", "whyfore", *arguments)
        rows.append([f"`whyfore {label}`", duration(ours), f"{ours / peer:.2f}"])
    yield Results("startup", ["command", "time", "share of the first row's"], rows)

    rows = []
    for label, *arguments in [
        ["NHEFS, with its graph", EXAMPLES / "nhefs.csv", "--graph", EXAMPLES / "nhefs.dag"],
        ["Sachs, learning the graph", EXAMPLES / "sachs.csv"],
    ]:
        with tempfile.TemporaryDirectory() as cache:
            command = "-m", "whyfore", "analyze", *arguments, "-o", Path(cache, "report.html")
            rows.append(
                [label, *(duration(seconds(*command, NUMBA_CACHE_DIR=cache)) for _ in "12")]
            )
    yield Results("first_run", ["`whyfore analyze`", "first run, compiling", "second run"], rows)
