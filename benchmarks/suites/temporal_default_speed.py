"""The default for time series, on tables of every kind and size, on one core."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Results, duration, measure, ratio
from benchmarks.series_data import random_series
from benchmarks.series_peers import edges_of, f1, joined
from benchmarks.suites.temporal_speed import tigramites

MAX_LAG = 5


def _a_fifth(data, coded):
    return data.assign(**{name: coded(data[name]) for name in data.columns[::5]})


KINDS = {
    "numbers": lambda data: data,
    "a tenth missing": lambda data: data.mask(np.random.default_rng(0).random(data.shape) < 0.1),
    "a fifth labels": lambda data: _a_fifth(data, lambda x: pd.qcut(x, 4, [*"abcd"]).astype(str)),
    "a fifth binary": lambda data: _a_fifth(data, lambda x: x > 0),
    "20 units": lambda data: data.assign(unit=np.arange(len(data)) * 20 // len(data)),
}

# The series, steps and kind of table.
WORK = [
    *((30, 1_000, kind) for kind in KINDS),
    (100, 1_000, "numbers"),
    (100, 1_000, "a fifth binary"),
    (300, 5_000, "numbers"),
]


def ours(series, steps, kind, max_lag=None):
    import whyfore as wf

    data, truth = random_series(series, steps, MAX_LAG, 0, 0.3)
    data = KINDS[kind](data).assign(step=range(steps))
    table = wf.read_table(data, time="step", unit="unit" if "unit" in data else None)
    links = joined({(a, "->", b, lag) for a, b, lag in truth})
    return (
        lambda: wf.discover(table, max_lag=max_lag, jobs=1),
        lambda found: f1(joined(edges_of(found)), links),
    )


def run() -> Iterator[Results]:
    peer, rows = measure(tigramites, "pcmci+", 30, 1_000, MAX_LAG), []
    for window, max_lag in ("5 lags", MAX_LAG), ("no option set", None):
        mine = measure(ours, 30, 1_000, "numbers", max_lag, repeats=5, warm=True)
        times = duration(mine.seconds), duration(peer.seconds), ratio(mine, peer)
        scores = f"{mine.accuracy:.2f} / {peer.accuracy[1]:.2f}"
        rows.append([f"30 × 1,000, {window}", *times, scores])
    header = ["work", "`auto`", "Tigramite's PCMCI+", "speed", "F1, ours / peer's"]
    yield Results("temporal_default_peer", header, rows)

    rows = []
    for series, steps, kind in WORK:
        one = measure(ours, series, steps, kind, repeats=3 if series < 300 else 1, warm=True)
        figures = duration(one.seconds), f"{one.total_megabytes:,.0f} MB", f"{one.accuracy:.2f}"
        rows.append([f"{series} × {steps:,}", kind, *figures])
    header = ["size", "table", "time", "the process's peak memory", "F1"]
    yield Results("temporal_default_scale", header, rows)
