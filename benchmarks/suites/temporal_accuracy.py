"""The default for time series beside its peers, on simulated families and on real tables."""

import tempfile
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory

import whyfore as wf
from benchmarks.harness import Results, shared_data
from benchmarks.series_families import FAMILIES, simulate
from benchmarks.series_peers import Edge, edges_of, f1, tigramite, var_lingam

FOLDERS = ["rivers", "it-monitoring", "netsim", "finance", "dream3"]
SEEDS, INDEPENDENT_SEEDS = range(1000, 1010), range(1000, 1100)  # the settings were fitted below
CLOSE = dict.fromkeys(["short", "counts", "binary"], range(1000, 1030))  # ten cannot rank these
CONTESTANTS = [
    "`auto`",
    "Tigramite's PCMCI",
    "its PCMCI+",
    "`lingam`'s VAR-LiNGAM",
    "complete graph",
]

# The peers take minutes on these, and their answers do not change between runs.
remembered = Memory(Path(tempfile.gettempdir(), "whyfore-benchmarks"), verbose=0).cache

Arrows = set[tuple[str, str]]


def arrows_of(edges: set[Edge]) -> Arrows:
    return {(a, b) for a, _, b, _ in edges if a != b}


def table_of(frame: pd.DataFrame) -> wf.Table:
    time = next((name for name in ("date", "timestamp", "step") if name in frame), "step")
    frame = frame if time in frame else frame.assign(step=range(len(frame)))
    return wf.read_table(frame, time=time, unit="run" if "run" in frame else None)


def peer_scores(
    frame: pd.DataFrame, truth: Arrows, max_lag: int | None, dense: bool
) -> list[float]:
    """With `max_lag`, the peers get that window and a level of 0.01; otherwise their defaults."""
    names = [name for name in frame if name not in ("date", "timestamp", "step", "run")]
    runs = [run[names] for _, run in (frame.groupby("run") if "run" in frame else [(0, frame)])]
    window = {"tau_max": max_lag} if max_lag else {}
    level = {"alpha_level": 0.01, "pc_alpha": 0.05} if max_lag else {}
    found = [
        remembered(tigramite)(runs, "pcmci", **window, **level),
        # Under a common driver nearly all pairs are joined, and PCMCI+ tries every subset.
        None if dense else remembered(tigramite)(runs, "pcmci+", **window),
        remembered(var_lingam)(runs, max_lag or 1),
    ]
    scores = [np.nan if edges is None else f1(arrows_of(edges), truth) for edges in found]
    return [*scores, f1(set(permutations(names, 2)), truth)]


def our_arrows(frame: pd.DataFrame) -> Arrows:
    return arrows_of(edges_of(wf.discover(table_of(frame), jobs=1)))


def means(scores: list[list[float]]) -> list[str]:
    return ["not run" if np.isnan(one) else f"{one:.2f}" for one in np.mean(scores, axis=0)]


def family_row(family: str) -> list[object]:
    seeds = CLOSE.get(family, SEEDS)
    scores = [
        [f1(our_arrows(frame), truth), *peer_scores(frame, truth, max_lag, family == "market")]
        for frame, truth, max_lag in (simulate(family, seed) for seed in seeds)
    ]
    false = [bool(our_arrows(simulate(family, seed, False).frame)) for seed in INDEPENDENT_SEEDS]
    return [family, *means(scores), f"{np.mean(false):.0%}"]


def real_tables(folder: str) -> Iterator[tuple[pd.DataFrame, Arrows]]:
    for path in sorted((shared_data() / folder).rglob("data*.csv*")):
        lines = (path.parent / "truth.dag").read_text(encoding="utf-8").splitlines()
        yield pd.read_csv(path), {tuple(line.split(" -> ")) for line in lines if "->" in line}


def real_row(folder: str) -> list[object]:
    scores = [
        [f1(our_arrows(frame), truth), *peer_scores(frame, truth, None, folder == "finance")]
        for frame, truth in real_tables(folder)
    ]
    return [folder, len(scores), *means(scores)]


def run() -> Iterator[Results]:
    header = ["family", *CONTESTANTS, "independent series with a link"]
    yield Results("temporal_families", header, [family_row(family) for family in FAMILIES])
    header = ["data", "tables", *CONTESTANTS]
    yield Results("temporal_accuracy", header, [real_row(folder) for folder in FOLDERS])
