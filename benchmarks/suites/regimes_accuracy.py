"""Links that change: false alarms, what is found, and the directions that changes show."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import whyfore as wf
from benchmarks import regime_data
from benchmarks.harness import Results
from benchmarks.series_peers import edges_of, joined

SEEDS = range(10_000, 10_060)  # on which nothing was chosen


def discover(frame: pd.DataFrame) -> wf.Discovery:
    return wf.discover(wf.read_table(frame, time="time", unit="unit"), jobs=1)


def alarms(family: str, seed: int) -> tuple[bool, bool]:
    found = discover(regime_data.stationary(family, seed))
    return not found.changes.empty, any(
        note.code in ("change-point", "links-differ") for note in found.notes
    )


def recovery(family: str, seed: int) -> tuple[bool, bool, bool, float]:
    frame, (source, target, lag), weight = regime_data.changing(family, seed)
    found, true = discover(frame), joined({(source, "->", target, lag)})
    changes, fitted = found.changes, np.full(weight.shape, weight.mean())
    listed = joined({(a, "->", b, k) for a, b, k in changes[["source", "target", "lag"]].values})
    for one in changes.itertuples():
        if (one.source, one.target, one.lag) == (source, target, lag):
            units = [int(unit[1:]) for unit in one.units] or slice(None)
            fitted[int(one.start) : int(one.end) + 1, units] = one.coefficient
    explained = 1 - np.mean((fitted - weight) ** 2) / weight.var()
    return (
        true <= listed,
        (source, "->", target, lag) in edges_of(found),
        bool(listed - true),
        explained,
    )


def direction(mechanism: str, seed: int) -> tuple[bool, bool]:
    frame, (cause, effect) = regime_data.pair(mechanism, seed)
    edges = edges_of(discover(frame))
    return (cause, "->", effect, 0) in edges, (effect, "->", cause, 0) in edges


def _rows(measure, families, seeds) -> list[list[str]]:
    means = (np.mean([measure(family, seed) for seed in seeds], axis=0) for family in families)
    return [[family, *(f"{share:.0%}" for share in own)] for family, own in zip(families, means)]


def run() -> Iterator[Results]:
    header = ["stationary series", "a link is said to change", "a link or a variance is"]
    yield Results("regimes_alarms", header, _rows(alarms, regime_data.STATIONARY, SEEDS))
    header = ["the link", "listed", "drawn", "another is listed", "R² of its coefficient's course"]
    families = *regime_data.OVER_TIME, *regime_data.BETWEEN_UNITS
    yield Results("regimes_found", header, _rows(recovery, families, SEEDS[:30]))
    header = ["what changes", "directed rightly", "wrongly"]
    yield Results(
        "regimes_directions", header, _rows(direction, regime_data.MECHANISMS, SEEDS[:30])
    )
