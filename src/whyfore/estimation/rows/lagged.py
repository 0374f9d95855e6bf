"""A time series as an ordinary table, with a column for each node of a window graph.

With the graph unrolled into the past, the usual identification and estimators apply to it. The
table keeps its clock, by which their intervals allow for the dependence between rows.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError, as_names, counted
from whyfore.core.notes import Note
from whyfore.graph import window
from whyfore.graph.graph import Graph
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS
from whyfore.stats.sample import Sample
from whyfore.table.clock import Clock
from whyfore.table.reading import column_names, read_table
from whyfore.table.schema import CONTINUOUS, ColumnType, Schema
from whyfore.table.table import Table

_DERIVED = ColumnType(CONTINUOUS)


@dataclass(frozen=True, repr=False, eq=False)
class LaggedTable(Table):
    """A table of lagged columns.

    Attributes:
        unit_roots: the series that may be random walks.
        terms: columns of trends and seasons, which could not be taken out of discrete series.
    """

    unit_roots: frozenset[str] = frozenset()
    terms: tuple[str, ...] = ()


def lagged_table(data: Any, graph: Graph, names: Iterable[str] = ()) -> tuple[Table, Graph]:
    """The table of lagged columns, and the unrolled graph. `names` are the nodes asked about.

    Trends and seasons are removed, in the series' own units. A value that would be reached across
    a gap or from another run is missing.
    """
    names, places = as_names(names), window.timed_nodes(graph)
    unrolled = window.unroll(graph, names)
    seen = set(column_names(data, window.columns_of(graph))).difference(
        places[node][0] for node in graph.latent
    )
    table = read_table(data, columns=[name for name in window.variables_of(graph) if name in seen])
    if table.weights is not None or table.regime is not None:
        raise WhyforeError("A window graph takes neither weights nor regimes; leave them out.")
    clock = table.clock or Clock.consecutive(len(table.frame))
    reach = max(lag for _, lag in places.values())
    asked = [window.split_name(name) or (name, 0) for name in names]
    earliest, latest = max([0, *(lag for _, lag in asked)]), min([0, *(lag for _, lag in asked)])
    if (
        names
        and clock.run.any()
        and (waves := int(clock.history.max()) + 1) <= earliest + reach - latest
    ):
        return _short_panel(table, clock, graph, range(latest, latest + waves), earliest)
    table, unit_roots, terms = _without_drift(table, clock)

    timed = window.timed_nodes(unrolled)
    lags = [timed[node][1] for node in unrolled.observed]
    # A resampled graph may have a link as long as the window, and then a spare lag.
    reach += bool(unit_roots)
    deepest = max([*lags, *(timed[name][1] + reach for name in names)])
    lagged = _lagged(table, clock, range(min(lags), deepest + 1))
    lagged = replace(lagged, unit_roots=unit_roots, terms=tuple(terms))
    table = lagged.with_columns(terms, _DERIVED)
    return table, unroll_for(table, graph, names)


def _short_panel(
    table: Table, clock: Clock, graph: Graph, lags: range, earliest: int
) -> tuple[Table, Graph]:
    """One row for each unit that has every wave. The first wave has no past, and needs none."""
    if earliest not in lags:
        raise WhyforeError(
            f"The query spans {earliest - lags[0] + 1} waves, and no unit has more than "
            f"{len(lags)} in a row; ask about a shorter lag."
        )
    series, places = window.variables_of(graph), window.timed_nodes(graph)
    hidden = {places[node][0] for node in graph.latent}
    # The step before the first is hidden and has no edge, which marks the graph as unrolled.
    slots = [(name, lag) for lag in range(lags[-1] + 1, lags[0] - 1, -1) for name in series]
    unrolled = Graph.from_edges(
        [
            link.edge(lag)
            for link in window.links_of(graph)
            for lag in lags
            if lag + link.lag in lags
        ],
        [window.node_name(*slot) for slot in slots],
        kind=graph.kind.replace("cpdag", "pdag"),
        latent=[window.node_name(n, lag) for n, lag in slots if n in hidden or lag not in lags],
    )
    lagged, whole = _lagged(table, clock, lags), clock.history == len(lags) - 1
    if short := len(np.unique(clock.run)) - len(np.unique(clock.run[whole])):
        told = f"Left out {counted(short, 'unit')} with fewer than {len(lags)} waves in a row."
        lagged = replace(lagged, notes=(*lagged.notes, Note("incomplete-units", told)))
    return lagged.take(whole), unrolled


def unroll_for(table: Table, graph: Graph, names: Collection[str]) -> Graph:
    """A window graph unrolled, with the further edges that its lagged table calls for.

    An edge too many costs only precision. Any other graph is returned as it is.
    """
    if not isinstance(table, LaggedTable) or graph.kind in ANCESTRAL_KINDS:
        return window.unroll(graph, names)
    if names and window.is_window(graph) and not window.is_unrolled(graph):
        # A random walk may act through its change, which is its level less the one before. With
        # that one too, the estimate is also normally distributed.
        spare = [
            (window.node_name(source, lag + 1), mark, window.node_name(target, 0))
            for source, mark, target, lag in window.links_of(graph)
            if mark == "->" and source in table.unit_roots
        ]
        graph = _with_edges(graph, spare)
    graph = window.unroll(graph, names)
    timed = window.timed_nodes(graph)
    return _with_edges(graph, [(term, "->", node) for term in table.terms for node in timed])


def _with_edges(graph: Graph, more: list[tuple[str, str, str]]) -> Graph:
    if not more:
        return graph
    edges, kind = dict.fromkeys([*graph.edges, *more]), graph.kind.replace("cpdag", "pdag")
    return Graph.from_edges(list(edges), graph.nodes, kind=kind, latent=graph.latent)


def _without_drift(table: Table, clock: Clock) -> tuple[Table, frozenset[str], dict[str, Any]]:
    """The detrended table, its unit roots, and the terms that discrete series still hold."""
    from whyfore.stats.time_series.detrending import MIN_ROWS, DeterministicTerms
    from whyfore.stats.time_series.unit_roots import may_have_unit_root

    sample = Sample.from_table(table, table.columns).with_ordinal_levels()
    numeric = np.flatnonzero(sample.levels == 0)
    if not len(numeric) or np.count_nonzero(clock.history) < MIN_ROWS:
        return table, frozenset(), {}
    names, values = [sample.names[column] for column in numeric], sample.values[:, numeric]
    drift = DeterministicTerms(values, clock)
    table = table.with_columns(dict(zip(names, drift.removed_from(values).T)), _DERIVED)
    table = replace(table, notes=(*table.notes, *drift.note(names)))
    unit_roots = frozenset(compress(names, may_have_unit_root(drift)))
    terms = dict(zip(drift.terms, drift.basis.T))
    return table, unit_roots, terms if len(names) < len(sample.names) else {}


def _lagged(table: Table, clock: Clock, lags: range) -> LaggedTable:
    columns, types = {}, {}
    for lag in lags:
        back = lag - lags[0]
        shifted = table.frame[list(table.columns)].shift(back)
        shifted = shifted.where(np.broadcast_to((clock.history >= back)[:, None], shifted.shape))
        for name, kind in table.schema.items():
            node = window.node_name(name, lag)
            columns[node], types[node] = shifted[name], kind
    return LaggedTable(
        pd.DataFrame(columns), Schema(types), clock=clock, notes=table.notes, _labels=table.labels
    )
