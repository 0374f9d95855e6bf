"""Reading the sources off a table: its regimes, its population, and what is filled where."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from whyfore.core.names import unused_name
from whyfore.estimation.efficient.targets import target_of
from whyfore.estimation.missing.patterns import incomplete, is_missing, strata_without
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import Data
from whyfore.estimation.rows.lagged import LaggedTable
from whyfore.estimation.rows.sources import Source, Sources, distribution
from whyfore.graph.criteria.backdoor import possible_descendants
from whyfore.graph.graph import Graph
from whyfore.graph.primitives.kinds import STRUCTURE_KINDS
from whyfore.query.parser import parse_query
from whyfore.query.syntax import Probability, Symbol, atoms, map_values, variables
from whyfore.stats.sample import Sample
from whyfore.stats.strata import strata

_LARGE = 0.05  # of the rows; a smaller stratum that lacks something is a matter of missing values
_MOST_POPULATIONS, _FEW = 30, 30  # values of a node; rows of a regime


def with_sources(data: Data, graph: Graph, question: Question) -> Data:
    """The data with a regime for each source, unless all rows show the same variables alike."""
    table = data.table
    if isinstance(table, LaggedTable):
        return data
    if not (table.regime or data.sample.has_missing or _may_borrow(graph, question)):
        return data
    names = [name for name in graph.observed if name in table.schema]
    population = _population(data, graph, question, names)
    keys = [data.regimes]
    if not table.sources:
        keys += [np.nan_to_num(data.coded(population) + 1)] if population else []
        asked = [*question.treatments, *question.outcomes]
        if not table.regime and not data.complete(asked).any():  # as when two files are stacked
            keys += [is_missing(data, name) for name in asked]
    regimes = np.unique(strata(keys, len(data.counts)), return_inverse=True)[1]
    found = [
        _source(data, graph, question, regimes == at, names, population)
        for at in range(regimes.max() + 1)
    ]
    # An experiment's own variable may be left empty, and a small regime may lack some by chance.
    kinds = {
        Source(one, ()).recorded
        for at, one in enumerate(found)
        if np.average(regimes == at, weights=data.counts) > _LARGE
        or data.counts @ (regimes == at) > _FEW
    }
    if not (table.sources or population or len(kinds) > 1):
        return data
    apart = tuple(Source(one, (at,)) for at, one in enumerate(found))
    regime = table.regime or unused_name("source", table.frame.columns)
    table = replace(
        table,
        frame=table.frame.assign(**{regime: regimes}),
        regime=regime,
        targets={at: tuple(sorted(source.randomised)) for at, source in enumerate(apart)},
    )
    sources = Sources(apart, population, _pooled(graph, apart, population))
    sample = Sample.from_table(table, table.columns)
    return replace(data, table=table, sample=sample, sources=sources)


def _population(data: Data, graph: Graph, question: Question, names: list[str]) -> str | None:
    """The variable at some of whose values the study was not done."""
    if data.table.sources:
        fixed = (Source(_parsed(text), ()).fixed for text in data.table.sources.values())
        return next((name for own in fixed for name in own if name in names), None)
    aims = list(data.table.targets.values())
    acted = {*question.treatments, *(name for aim in aims for name in aim)}.intersection(names)
    later = possible_descendants(graph, acted).union(question.outcomes)
    candidates = [
        name
        for name in names
        if name not in later
        and 1 < len(data.labels(name)) <= _MOST_POPULATIONS
        and not incomplete(data, [name])
    ]
    asked = [name for name in candidates if name in variables(question.tree)]
    shares: dict[str, float] = {}
    for seen, among in _designed(data, graph, question, candidates, asked):
        lacking = list(strata_without(data, seen, among))
        for name in dict(lacking):
            rows = np.logical_or.reduce([data.matching((p,)) for p in lacking if p[0] == name])
            share = np.average(rows, weights=data.counts) + (name in asked)
            shares[name] = max(share, shares.get(name, 0))
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] >= _LARGE else None


def _designed(
    data: Data, graph: Graph, question: Question, candidates: list[str], asked: list[str]
) -> Iterator[tuple[np.ndarray, list[str]]]:
    """Kinds of row that a population may lack, each with the variables that may then be it.

    An outcome alone may be lost by dropping out, which is a matter of missing values.
    """
    if question.treatments:
        yield np.logical_or.reduce([~is_missing(data, x) for x in question.treatments]), candidates
    if experiments := [at for at, aim in enumerate(data.table.targets.values()) if aim]:
        yield data.in_regimes(experiments), candidates
    # A table that was given apart, or that the graph lets borrow, may lack an arm.
    if borrowing := [n for n in asked if data.table.regime or n in _may_borrow(graph, question)]:
        doses = (t.doses for case in question.cases for t in map(target_of, atoms(case)) if t)
        arms = {pair for own in doses for pair in own if data.labels(pair[0])}
        yield from ((data.matching((arm,)), borrowing) for arm in arms)
    for name in incomplete(data, data.table.columns) if asked else ():
        wanted = {pair[:2] for case in question.cases for a in atoms(case) for pair in a.given}
        seen = ~is_missing(data, name)
        needed = name in question.outcomes or data.table.regime
        if needed and wanted.intersection(strata_without(data, seen, asked)):
            yield seen, asked


def _may_borrow(graph: Graph, question: Question) -> set[str]:
    """The query's conditions that have no edge with an outcome."""
    given = {event.variable for atom in atoms(question.tree) for event in atom.given}
    if not given or graph.kind not in STRUCTURE_KINDS:
        return set()
    near = {
        a if b in question.outcomes else b
        for a, _, b in graph.edges
        if {a, b} & {*question.outcomes}
    }
    return given.difference(near, question.treatments)


def _parsed(text: str) -> Probability:
    return cast(Probability, parse_query(text))


def _source(
    data: Data,
    graph: Graph,
    question: Question,
    rows: np.ndarray,
    names: Collection[str],
    population: str | None,
) -> Probability:
    table, first = data.table, int(rows.argmax())

    def level(name: str, value: Any) -> Any:
        if isinstance(value, Symbol) or name not in table.levels:
            return value
        return _level(data, name, table.code(name, value))

    label = list(table.targets)[data.regimes[first]] if table.regime else None
    if label in table.sources:
        return cast(Probability, map_values(_parsed(table.sources[label]), level))
    recorded = {name for name in names if not is_missing(data, name)[rows].all()}
    # The study is the selected sample. A table that lacks a part of it is data from outside.
    study = [*question.outcomes, *question.treatments]
    study = study if data.complete(set(study).intersection(names)).any() else [*question.outcomes]
    fixed: dict[str, Any] = dict.fromkeys(
        sorted(graph.selected) if recorded.issuperset(study) else (), 1
    )
    if population in recorded:
        fixed[population] = _level(data, population, data.coded(population)[first])
    return distribution(recorded, set(table.targets.get(label, ())).intersection(names), fixed)


def _level(data: Data, name: str, code: float) -> Any:
    level = data.labels(name)[int(code)]
    return level.item() if isinstance(level, np.generic) else level


def _pooled(graph: Graph, apart: tuple[Source, ...], population: str | None) -> Source | None:
    """Together the rows show each population's share, and what all record and none changed."""
    if population is None or any(one.fixed.keys() != {population} for one in apart):
        return None
    changed = possible_descendants(graph, {name for one in apart for name in one.randomised})
    shared = frozenset.intersection(*(one.recorded for one in apart)) - changed
    if population in changed:
        return None
    if any(one.stratified for one in apart) or len({one.fixed[population] for one in apart}) < 2:
        return None
    return Source(distribution(shared), tuple(range(len(apart))))


def without_direct_role(graph: Graph, data: Data, question: Question) -> Graph:
    """For a list of covariates: populations differ in the outcome only by way of those.

    Beside a trial that has them all, a survey's own treatment is not taken to be unconfounded.
    """
    if data.sources is None or (population := data.sources.population) is None:
        return graph
    kept = [e for e in graph.edges if e[0] != population or e[2] not in question.outcomes]
    x, y = question.treatments, question.outcomes
    studies = [one for one in data.sources.apart if one.recorded.issuperset([*x, *y])]
    trials = [
        one
        for one in studies
        if one.recorded.issuperset(graph.observed)
        and {setting[0] for setting in one.distribution.do if isinstance(setting[1], Symbol)}
        >= {*x}
    ]
    if trials and any(not one.randomised for one in studies):
        kept += [(treatment, "<->", outcome) for treatment in x for outcome in y]
    return Graph.from_edges(kept, graph.nodes, latent=graph.latent)
