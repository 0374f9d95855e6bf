"""Reading the columns that an estimate needs, and checking its options."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, as_names, is_several, listed, nearest, unknown_name
from whyfore.core.notes import Note
from whyfore.estimation.graphs.classes import possible_ancestors
from whyfore.estimation.graphs.stated import Stated, stated_graph
from whyfore.estimation.instrumental import LINEARITY, MONOTONICITY
from whyfore.estimation.rows.data import Data
from whyfore.estimation.sources.stacking import stacked, tables_in
from whyfore.graph.graph import Graph, require_graph
from whyfore.graph.missingness import hiding_missingness, missingness_nodes
from whyfore.graph.question import require_observed
from whyfore.graph.window import columns_of, is_window, spelt_as, split_name, variables_of
from whyfore.query.inequalities import indicators
from whyfore.query.syntax import Node, renamed, variables
from whyfore.table.reading import column_names, read_table
from whyfore.table.schema import BINARY, ColumnType
from whyfore.table.table import Table


def as_one_table(
    data: Any,
    sources: Any,
    query: Node | None,
    g: Any,
    options: Iterable[Any],
    survey_weights: Any,
    **reading: Any,
) -> Any:
    """Several tables, stacked. `options` are those that may name further columns."""
    if not (tables_in(data) or sources is not None or getattr(data, "regime", None)):
        return data
    graph = None if g is None else require_graph(getattr(g, "graph", g))
    given = [one for one in options if isinstance(one, str) or is_several(one)]
    if graph is None and not given:
        if sources is None and not tables_in(data):
            return data
        raise WhyforeError("To combine tables or sources, give a graph or `adjust`.")
    named = [*(variables(query) if query else ()), *(n for one in given for n in as_names(one))]
    return stacked(data, sources, graph, named, survey_weights, **reading)


def graph_for(
    data: Any, query: Node, adjust: Any, graph: Any, instrument: Any, assume: str | None
) -> Stated:
    """The graph that `adjust` stands for."""
    if graph is not None:
        raise WhyforeError(
            "Both a graph and `adjust` say what to adjust for; give one or the other."
        )
    named = () if isinstance(instrument, bool) else as_names(instrument)
    if not named and (instrument or assume in (LINEARITY, MONOTONICITY)):
        raise WhyforeError("With no graph to find it in, name the instrument's column.")
    adjust = as_names(adjust) if is_several(adjust) else adjust
    asked = [*variables(query), *named, *(adjust if is_several(adjust) else [str(adjust)])]
    return stated_graph(query, adjust, column_names(data, asked), named)


def in_graph_spelling(graph: Graph, query: Node, *options: Any) -> tuple[Any, ...]:
    """The notes, the query and each option, with names in the letter case of the graph's nodes."""

    def names_in(option: Any) -> tuple[str, ...]:
        return (option,) if isinstance(option, str) else option if isinstance(option, tuple) else ()

    names = [*variables(query), *(name for option in options for name in names_in(option))]
    series = variables_of(graph) if is_window(graph) else ()
    spelt, notes = spelt_as([n for n in names if isinstance(n, str)], [*graph.nodes, *series])
    changed = (renamed(one, spelt, True) if names_in(one) else one for one in options)
    return [*graph.notes, *notes], renamed(query, spelt), *changed


def table_for(
    data: Any, graph: Graph, names: Collection[str], extra: Collection[str], cluster: str | None
) -> tuple[Table, Graph, list[Note]]:
    """The table, the graph to reason on, and notes on both.

    The graph's nodes and `extra` are read. Of the nodes, `names` and their causes must be there.
    """
    graph.require_acyclic()
    present = column_names(data, [*graph.observed, *columns_of(graph)])
    if is_window(graph) and not set(graph.observed) <= set(present):
        from whyfore.estimation.rows.lagged import lagged_table

        if extra:
            raise WhyforeError("A window graph takes no survey weights; leave them out.")
        if cluster:
            raise WhyforeError(
                "A window graph takes its clusters from `unit`; leave `cluster` out."
            )
        hidden = {place[0] for place in map(split_name, graph.latent) if place}
        require_columns(set(variables_of(graph)) - hidden, present)
        table, graph = lagged_table(data, graph, names)
        require_observed(graph, graph.locate(names))
        return table, graph, list(table.notes)
    # Whether a value is missing is a column of its own only if it causes something, or is asked.
    nodes = missingness_nodes(graph)
    acting = {
        node: name
        for name, node in nodes.items()
        if name in graph.observed and (node in names or {*graph.children(node)} - {*nodes.values()})
    }
    graph = hiding_missingness(graph, frozenset(acting))
    present = (*present, *acting)
    require_columns(acting.values(), present)
    require_observed(graph, graph.locate(set(names) - graph.selected))
    needed = possible_ancestors(graph, {*names, *graph.selected}).intersection(graph.observed)
    absent = sorted(set(graph.observed).difference(present))
    # A node that bears on nothing may still be a misspelling that cut off one of the edges.
    require_columns(needed | {name for name in absent if nearest(name, present)}, present)
    wanted = set(graph.observed).difference(absent, acting)
    wanted |= (entries := graph.selected.intersection(present))
    table = read_table(data, columns=[*sorted(wanted), *extra], cluster=cluster)
    if ordinary := {name for name in entries if _has_both_sides(table, name, names)}:
        graph = graph.marking(selected=graph.selected - ordinary)
    if acting:
        cells = {node: table.frame[name].isna() * 1 for node, name in acting.items()}
        table = table.with_columns(cells, ColumnType(BINARY, (0, 1)))
    table = _with_selection(table, graph.selected.intersection(names))
    notes = list(table.name_notes if isinstance(data, Table) else table.reading_notes)
    if isinstance(data, Table):  # values were dropped that the user may have meant
        coded = (note for note in table.notes if note.code == "missing-codes")
        notes += [note for note in coded if note.variables[0] in table.schema]
    if absent:
        told = f"The table lacks {listed(absent)}, which this answer does not need."
        notes.append(Note("columns-absent", told, absent))
    return table, graph, notes


def _has_both_sides(table: Table, selection: str, asked: Collection[str]) -> bool:
    """Whether the rows that were not selected are there too, as the rest of a trial's cohort."""
    if len(table.schema[selection].levels) != 2:
        return False
    seen = table.frame[[name for name in asked if name in table.schema]].notna()
    return not seen.groupby(table.frame[selection], observed=True).any().all(axis=None)


def _with_selection(table: Table, names: Collection[str]) -> Table:
    """A query may name the selection, which is 1 in every row."""
    if not names:
        return table
    return table.with_columns(dict.fromkeys(names, 1), ColumnType(BINARY, (0, 1)))


def with_indicator_columns(data: Data, query: Node) -> Data:
    """The data with a column for each inequality, which a formula or a bound may name."""
    cells: dict[str, np.ndarray] = {}
    for name in indicators(query):
        source = np.where(np.isnan(data.numbers(name.event.variable)), np.nan, 1)
        cells[name] = source * data.matching((name.event[:2],))
    if not cells:
        return data
    table = data.table.with_columns(cells, ColumnType(BINARY, (0, 1)))
    return replace(data, table=table, sample=Data.of(table).sample)


def require_columns(nodes: Collection[str], present: Collection[str]) -> None:
    for name in sorted(set(nodes).difference(present)):
        refusal = unknown_name(name, present, "a column of the table")
        raise WhyforeError(f"The graph's node {refusal} If it was not measured, mark it [latent].")


def survey_of(table: Table, weights: Any) -> np.ndarray | None:
    """Survey weights from a column's name, or from one number for each row."""
    if weights is None:
        return None
    if isinstance(weights, str) and weights == table.weights:
        raise WhyforeError(f"{weights} is already the table's counts; use it as one or the other.")
    try:
        survey = np.array(table.frame[weights] if isinstance(weights, str) else weights, float)
    except (TypeError, ValueError):
        raise WhyforeError("survey_weights must be numbers, or name a column of them.") from None
    if survey.shape != (len(table.frame),):
        raise WhyforeError(
            f"survey_weights needs one number for each of the {len(table.frame):,} rows; "
            "pass a column's name."
        )
    if (bad := np.flatnonzero(~(np.isfinite(survey) & (survey >= 0)))).size:
        raise WhyforeError(
            f"The survey weight of row {bad[0] + 1} is {survey[bad[0]]}; give every row a weight "
            "of 0 or more."
        )
    if not survey.any():
        raise WhyforeError("Every survey weight is 0; give some rows a weight.")
    return survey


def require_estimator(role: str, estimator: Any) -> None:
    method = "predict_proba" if role == "classifier" else "predict"
    usable = all(hasattr(estimator, name) for name in ("fit", "get_params", method))
    if estimator is not None and (isinstance(estimator, type) or not usable):
        raise WhyforeError(
            f"{role} must be a scikit-learn estimator with fit and {method}, not {estimator!r:.60}."
        )
