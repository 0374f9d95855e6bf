"""The peers' learners, and all results in one form: a set of (source, mark, target, lag)."""

from typing import Any

import numpy as np
import pandas as pd

Edge = tuple[str, str, str, int]

_MISSING = -999.0
_MARKS = {"-->": "->", "o->": "o->", "<->": "<->", "x->": "o->"}


def tigramite(runs: list[pd.DataFrame], method: str, **options: Any) -> set[Edge]:
    """Tigramite's `pcmci`, `pcmci+` or `lpcmci`, with its partial-correlation test."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.lpcmci import LPCMCI
    from tigramite.pcmci import PCMCI

    # A missing row keeps lags from joining two runs, and is far faster than its "multiple" mode.
    gap = np.full((1, runs[0].shape[1]), _MISSING)
    values = np.vstack([part for run in runs for part in (gap, run.to_numpy(float))][1:])
    flags = {"missing_flag": _MISSING, "remove_missing_upto_maxlag": True} if len(runs) > 1 else {}
    data = DataFrame(values, **flags)
    learner = (LPCMCI if method == "lpcmci" else PCMCI)(data, ParCorr())
    graph = getattr(learner, f"run_{method.replace('+', 'plus')}")(**options)["graph"]
    names, edges = list(runs[0].columns), set()
    for source, target, lag in np.argwhere(graph != "").tolist():
        drawn = graph[source, target, lag]
        if drawn[0] != "<" or drawn == "<->":
            edges.add((names[source], _MARKS.get(drawn, "--"), names[target], lag))
    return edges


def var_lingam(runs: list[pd.DataFrame], lags: int = 1) -> set[Edge]:
    """The `lingam` package's VAR-LiNGAM. It knows no runs, so they are put end to end."""
    from lingam import VARLiNGAM

    frame = pd.concat(runs)
    fitted = VARLiNGAM(lags).fit((frame - frame.mean()) / frame.std())
    links = np.argwhere(fitted.adjacency_matrices_).tolist()
    return {(frame.columns[a], "->", frame.columns[b], lag) for lag, b, a in links}


def edges_of(discovery: Any) -> set[Edge]:
    """As Tigramite gives them: a same-step edge without a direction appears both ways."""
    edges = set()
    for source, mark, target, lag in discovery.edges[["source", "mark", "target", "lag"]].values:
        mark = "--" if mark == "o-o" else mark
        edges.add((source, mark, target, lag))
        if lag == 0 and mark in ("--", "<->"):
            edges.add((target, mark, source, lag))
    return edges


def joined(edges: set[Edge]) -> set[tuple[str, str, int]]:
    """The links without their marks."""
    return {(a, b, lag) if lag else (min(a, b), max(a, b), 0) for a, _, b, lag in edges}


def f1(found: set, truth: set) -> float:
    return 2 * len(found & truth) / (len(found) + len(truth))
