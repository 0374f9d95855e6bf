"""Columns that `adjust` does not list, but that explain why outcomes are missing."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.estimation.missing.events import same_event
from whyfore.estimation.missing.patterns import association, empty_strata, incomplete, is_missing
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import Data
from whyfore.graph.graph import Graph
from whyfore.stats.sample import Sample
from whyfore.table.reading import read_table
from whyfore.table.table import Table

_NOTICEABLE, _NEARLY_ALL = 0.05, 0.9  # shares of the rows
_ALPHA = 1e-3
_MOST_TRIED, _MOST_USED, _MOST_LEVELS = 200, 10, 10
_LEAST_OBSERVED = 0.02  # in any level of a column, or tenth of its values


def with_unnamed_columns(data: Data, question: Question) -> tuple[Data, list[str]]:
    """The data with those unread columns that go with both an outcome and its being missing."""
    unread, lacking = data.table.unread, incomplete(data, question.outcomes)
    if unread is None or len(lacking) != 1 or not question.treatments:
        return data, []
    # Rows that lack the treatment too, as outside a trial, are still part of the population.
    rows = data.complete(question.treatments) | is_missing(data, lacking[0])
    if data.counts @ (rows & is_missing(data, lacking[0])) <= _NOTICEABLE * (data.counts @ rows):
        return data, []
    found: list[tuple[float, str, Table]] = []
    for name in unread.columns[:_MOST_TRIED].difference(data.table.frame.columns):
        with suppress(WhyforeError):  # faults in a column that nothing names must not matter
            own = read_table(unread[[name]])
            if own.columns == (name,):
                pair = _joined(data, [own], lacking)
                found.append((_p_value(pair, name, lacking[0], rows), name, own))
    best = [one for one in sorted(found)[:_MOST_USED] if one[0] < _ALPHA]
    if not best:
        return data, []
    return _joined(data, [own for *_, own in best]), [name for _, name, _ in best]


def after_treatment(graph: Graph, names: Sequence[str], question: Question) -> Graph:
    """The graph with these columns where they are never adjusted for."""
    if not names:
        return graph
    edges = [*graph.edges, *((x, "->", name) for x in question.treatments for name in names)]
    return Graph.from_edges(edges, graph.nodes, latent=graph.latent)


def _joined(data: Data, others: Sequence[Table], only: Sequence[str] = ()) -> Data:
    """With the others' columns. Of its own, the sample has `only` these, if any are given."""
    table, added = data.table, [own.columns[0] for own in others]
    for name, own in zip(added, others):
        table = table.with_columns({name: own.frame[name].array}, own.schema[name])
    sample = Sample.from_table(table, (*only, *added) if only else table.columns)
    return replace(data, table=table, sample=sample)


def _p_value(data: Data, name: str, outcome: str, rows: np.ndarray) -> float:
    """The larger of those against missingness and against the outcome; 1 if it cannot serve."""
    gone, seen, levels = is_missing(data, outcome), ~is_missing(data, name), len(data.labels(name))
    parts = rows & gone, rows & ~gone
    if levels > _MOST_LEVELS or any(seen[part].sum() <= _NEARLY_ALL * part.sum() for part in parts):
        return 1.0
    if levels == 2 and empty_strata(data, [outcome], [name])[outcome]:
        return float(not (len(data.labels(outcome)) == 2 and same_event(name, outcome)))
    # A column that decides who is observed, as time in the study does, leaves none to weight.
    column = data.coded(name)[rows & seen]
    cuts = np.unique(column) if levels else np.quantile(column, np.linspace(0.1, 0.9, 9))
    groups = np.searchsorted(cuts, column)
    observed, sizes = np.bincount(groups, ~gone[rows & seen]), np.bincount(groups)
    if sizes[observed < _LEAST_OBSERVED * sizes].sum() > gone[rows].sum() / 2:
        return 1.0
    values = data.coded(outcome)
    middle = np.nanmedian(values)
    high = values > middle if (values > middle).any() else values >= middle
    return max(association(data, gone, name, rows), association(data, high, name, rows & ~gone))
