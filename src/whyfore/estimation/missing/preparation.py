"""Settling the policy on missing values, once for a table and its graph."""

from dataclasses import replace

import numpy as np

from whyfore.core.errors import listed, require_choice
from whyfore.core.notes import Note
from whyfore.estimation.missing.events import Events
from whyfore.estimation.missing.patterns import filled, incomplete, is_missing, usual_value
from whyfore.estimation.missing.unnamed import after_treatment, with_unnamed_columns
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import AUTO, COMPLETE_CASE, Data, Policy
from whyfore.estimation.rows.lagged import LaggedTable
from whyfore.graph.graph import Graph
from whyfore.graph.missingness import indicator_of, missingness_nodes
from whyfore.graph.primitives.kinds import STRUCTURE_KINDS
from whyfore.query.syntax import variables
from whyfore.stats.sample import Sample
from whyfore.table.schema import BINARY, NOMINAL, ColumnType

AT_RANDOM, INDICATOR = "mar", "indicator"
POLICIES = AUTO, AT_RANDOM, INDICATOR, COMPLETE_CASE
_MOST_ADDED = 200_000  # rows
_MOSTLY = 2 / 3


def prepared(
    data: Data,
    graph: Graph,
    question: Question,
    policy: str,
    notes: list[Note],
    stated: bool = False,
) -> tuple[Data, Graph]:
    """The data under the policy, and the graph to reason on. What was done joins the `notes`.

    A graph that is only `stated` by a list of covariates cannot name what follows the treatment.
    """
    require_choice(policy, POLICIES, "a policy on missing values")
    if policy == COMPLETE_CASE or not data.sample.has_missing:
        return data, graph
    if isinstance(data.table, LaggedTable) or data.sources:
        return replace(data, missing=Policy(policy, graph)), graph
    unnamed: list[str] = []
    if stated and policy == AUTO:
        data, unnamed = with_unnamed_columns(data, question)
    data = replace(_one_observation_each(data), missing=Policy(policy, graph))
    covariates = _incomplete_covariates(data, question)
    if policy == INDICATOR:
        data = _with_indicators(data, covariates, notes)
    elif policy == AUTO and graph.kind in STRUCTURE_KINDS:
        causes = graph.ancestors(set(question.outcomes).intersection(graph.nodes))
        rare = [name for name in covariates if name in causes and _seldom_applies(data, name)]
        data = _with_indicators(data, rare, notes)
    graph = data.missing.graph
    wider = after_treatment(graph, unnamed, question)
    events = Events(replace(data, missing=Policy(policy, wider)), question)
    notes += events.notes
    nodes = events.dropouts | missingness_nodes(events.graph)
    data = replace(events.data, missing=Policy(policy, events.graph, nodes))
    return data, graph if unnamed else events.graph


def _one_observation_each(data: Data) -> Data:
    """Counts are split among copies of an incomplete row, so that each has its own imputations."""
    table = data.table
    if table.weights is None:
        return data
    counts = np.where(data.complete(table.columns), 1, data.counts)
    copies = np.ceil(counts * min(_MOST_ADDED / counts.sum(), 1)).astype(np.intp)
    rows = np.repeat(np.arange(len(copies)), copies)
    table = table.take(rows)
    shares = {str(data.table.weights): (data.counts / copies)[rows]}
    table = replace(table, frame=table.frame.assign(**shares))
    survey = None if data.survey is None else data.survey[rows]
    return replace(data, table=table, sample=Sample.from_table(table, table.columns), survey=survey)


def _incomplete_covariates(data: Data, question: Question) -> list[str]:
    graph = data.missing.graph
    after = graph.descendants({*question.treatments, *question.outcomes}.intersection(graph.nodes))
    return incomplete(data, sorted({*graph.observed} - after - {*variables(question.tree)}))


def _seldom_applies(data: Data, name: str) -> bool:
    """Labels that most rows lack, as of a second diagnosis. Imputing them would invent one."""
    return (
        data.table.schema[name].kind == NOMINAL
        and name not in missingness_nodes(data.missing.graph)
        and np.average(is_missing(data, name), weights=data.counts) > _MOSTLY
    )


def _with_indicators(data: Data, names: list[str], notes: list[Note]) -> Data:
    """The missing-indicator method: a covariate becomes what was recorded, and whether it was."""
    graph = data.missing.graph
    if not names:
        return data
    added = {indicator_of(name): is_missing(data, name) * 1 for name in names}
    table = data.table.with_columns(added, ColumnType(BINARY, (0, 1)))
    data = replace(data, table=table, sample=Sample.from_table(table, table.columns))
    data = filled(data, {n: (is_missing(data, n), usual_value(data.numbers(n))) for n in names})
    edges = dict.fromkeys(map(tuple, graph.edges))
    for name in names:
        edges[name, "->", indicator_of(name)] = None
        edges |= {
            (indicator_of(name), "->", c): None for c in graph.children(name) if c not in added
        }
    graph = Graph.from_edges(
        edges, graph.nodes, latent=graph.latent - added.keys(), selected=graph.selected
    )
    told = (
        f"Whether {listed(names, last='or')} is missing was adjusted for as a covariate of its own "
        "(the missing-indicator method). That assumes that a value which was not recorded did not "
        "bear on the treatment."
    )
    notes.append(Note("missing-indicator", told, names))
    return replace(data, missing=replace(data.missing, graph=graph))
