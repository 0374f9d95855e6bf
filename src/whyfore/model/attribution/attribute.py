"""`attribute`: root cause analysis of an anomaly, or of a change of distribution."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from whyfore.core.errors import (
    WhyforeError,
    counted,
    listed,
    require_between,
    require_whole,
    unknown_name,
)
from whyfore.core.names import match_notes, matches
from whyfore.core.notes import Note
from whyfore.core.options import verb
from whyfore.graph.graph import Graph, require_graph
from whyfore.model.attribution.columns import Column, read_columns
from whyfore.model.attribution.mechanisms import Mechanism, learn
from whyfore.model.attribution.ranking import rank
from whyfore.model.attribution.result import Attribution
from whyfore.model.attribution.shapley import contributions
from whyfore.model.fitting.structure import drawn_graph
from whyfore.model.inference.actions import beyond_range

_FEWEST_ROWS = 10


@verb
def attribute(
    baseline: Any, rows: Any, target: str, g: Any, *, level: float = 0.95, seed: int = 0
) -> Attribution:
    """Why `target` in `rows` differs from the baseline, likeliest root cause first.

    Args:
        baseline: a table from normal times, which the mechanisms are learned from.
        rows: one anomalous row, which may be a mapping, or a table whose distribution changed.
        g: a DAG, a `Discovery`, or a model, whose graph is used. Nodes may have no column.
    """
    require_whole("seed", seed)
    require_between("level", level, 0, 1)
    nodes = require_graph(getattr(g, "graph", g)).nodes
    matched = matches([target], nodes) if isinstance(target, str) else {}
    if not isinstance(target, str) or (target := matched.get(target, target)) not in nodes:
        raise unknown_name(str(target), nodes, "a node of the graph")
    graph, notes = drawn_graph(g, [target])
    names = _ancestors(graph, target)
    columns, read = read_columns(baseline, rows, [n for n in names if n not in graph.latent])
    columns = _usable(columns, target)
    split, places = len(columns[target].baseline), {name: at for at, name in enumerate(columns)}
    mechanisms: list[Mechanism] = []
    sources: dict[str, set[int]] = {}
    for name in names:
        # A node with no column hands its parents on to its children.
        sources[name] = {place for parent in graph.parents(name) for place in sources[parent]}
        if own := columns.get(name):
            values = np.concatenate([own.baseline, own.rows])
            mechanisms.append(learn(values, own.levels, sorted(sources[name]), mechanisms, split))
            sources[name] = {places[name]}
    values, errors = contributions(mechanisms, split, np.random.default_rng(seed))
    z, scores = rank(mechanisms, values, split)
    margins = special.ndtri((1 + level) / 2) * errors
    frame = pd.DataFrame({"variable": list(columns), "contribution": values})
    frame = frame.assign(low=values - margins, high=values + margins, z=z, score=scores)
    notes += [*match_notes(matched), *read, *_notes(graph, names, columns, mechanisms)]
    return Attribution(
        target,
        float(columns[target].baseline.mean()),
        float(columns[target].rows.mean()),
        frame.sort_values("score", ascending=False, kind="stable", ignore_index=True),
        len(columns[target].rows),
        level,
        tuple(notes),
    )


def _ancestors(graph: Graph, target: str) -> list[str]:
    """The target's ancestors, each after its parents, and then the target."""
    graph.require_acyclic()
    names = {target, *graph.ancestors(target)}
    open_edges = [
        f"{a} {mark} {b}"
        for a, mark, b in graph.edges
        if mark not in ("->", "<->") and names & {a, b}
    ]
    if open_edges:
        raise WhyforeError(
            f"attribute needs the causes of {target}, but the graph leaves {listed(open_edges)} "
            "open; orient those edges."
        )
    return [name for name in graph.topological_order() if name in names]


def _usable(columns: dict[str, Column], target: str) -> dict[str, Column]:
    """The rows that have the target, and the columns with enough values in them."""
    if (own := columns.get(target)) is None:
        raise WhyforeError(f"The baseline and the rows must both have a column {target}; add it.")
    if own.levels:
        raise WhyforeError(
            f"{target} has labels, and so no mean to explain; make a column that is 1 for the "
            "label that matters and 0 for the others."
        )
    first, second = ~np.isnan(own.baseline), ~np.isnan(own.rows)
    if first.sum() < _FEWEST_ROWS or not second.any():
        raise WhyforeError(
            f"{target} has {counted(first.sum(), 'value')} in the baseline and {second.sum():,} in "
            f"the rows; give at least {_FEWEST_ROWS} and 1."
        )
    kept = {n: Column(c.baseline[first], c.rows[second], c.levels) for n, c in columns.items()}
    return {
        name: column
        for name, column in kept.items()
        if np.isfinite(column.baseline).sum() >= _FEWEST_ROWS and np.isfinite(column.rows).any()
    }


def _notes(
    graph: Graph, ancestors: list[str], columns: dict[str, Column], mechanisms: list[Mechanism]
) -> list[Note]:
    notes, by_name = [], dict(zip(columns, mechanisms))
    if names := [name for name in ancestors if name not in columns]:
        told = (
            f"No column, or too few values, for {listed(names)}: a change there is credited to "
            "the nearest descendants that have data."
        )
        notes.append(Note("unmeasured-nodes", told, names))
    if names := [name for name in columns if columns.keys() & graph.spouses(name)]:
        told = f"A change in a hidden cause of {listed(names)} is credited to those variables."
        notes.append(Note("hidden-cause-credited", told, names))
    if names := [name for name, own in by_name.items() if np.isnan(own.errors).any()]:
        told = f"Missing values of {listed(names)} were filled in from their parents."
        notes.append(Note("filled-from-parents", told, names))
    if names := [name for name, own in by_name.items() if own.levels and own.parents]:
        told = f"A change in the labels of {listed(names)} is credited there, not to their parents."
        notes.append(Note("labels-as-roots", told, names))
    if names := [name for name in list(columns)[:-1] if _leaves_range(columns[name])]:
        told = (
            f"The rows take {listed(names)} beyond the baseline's range, where effects are "
            "extrapolated, or unknown if the baseline is constant. The ranking allows for that; "
            "contributions and their intervals do not."
        )
        notes.append(Note("outside-fitted-range", told, names))
    return notes


def _leaves_range(column: Column) -> bool:
    return bool(
        beyond_range(column.rows, np.nanmin(column.baseline), np.nanmax(column.baseline)).any()
    )
