"""The neural methods beside gCastle's and causica's, on one core.

Ours run twice, each in a new process, and the second is timed: it loads what the first compiled.

WHYFORE_CAUSICA names the Python of an environment that has causica. Without it, `deci` is timed
beside gCastle's GraN-DAG.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.continuous_data import (
    SPEED_HEADER,
    our_contestant,
    peer_contestant,
    simulated,
    speed_row,
)
from benchmarks.harness import Measure, Results, measure
from benchmarks.linear_data import shd

NETWORK, PROCESS = ("network", 8, 3, 0), ("process", 8, 3, 1)
# gCastle's NOTEARS-MLP is the one whose time depends much on the data.
CASES = [
    ("notears-mlp", NETWORK),
    ("notears-mlp", PROCESS),
    ("dag-gnn", NETWORK),
    ("gran-dag", NETWORK),
]
CAUSICA_EPOCHS = 500  # a quarter of its default, which favours its time


def causica(python: str, data: tuple) -> Measure:
    """`measure` has set the thread limits, which the script inherits."""
    frame, truth = simulated(*data)
    script = Path(__file__).parent.parent / "causica_peer.py"
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "data.csv"), index=False)
        command = [python, "-P", str(script), "data.csv", str(CAUSICA_EPOCHS)]
        printed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    outcome = json.loads(printed.splitlines()[-1])
    memory = outcome["megabytes"]
    return Measure(outcome["seconds"], memory, memory, shd(outcome["edges"], truth))


def ours(method: str, data: tuple) -> Measure:
    measure(our_contestant, method, data, "standard")
    return measure(our_contestant, method, data, "standard")


def run() -> Iterator[Results]:
    rows = []
    for method, data in CASES:
        theirs = measure(peer_contestant, method, data, "standard")
        rows.append(speed_row(method, data, ours(method, data), theirs))
    python = os.environ.get("WHYFORE_CAUSICA")
    theirs = causica(python, NETWORK) if python else theirs
    row = speed_row("deci", NETWORK, ours("deci", NETWORK), theirs)
    row[0] = f"`deci`, beside {'causica' if python else 'that GraN-DAG'}"
    yield Results("continuous_neural_speed", SPEED_HEADER, [*rows, row])
