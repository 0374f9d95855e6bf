"""Bounds on a discrete query, by linear programming over response types.

Manski's, Balke and Pearl's (1997, doi:10.1080/01621459.1997.10474074), and Tian and Pearl's bounds
are special cases. Where the whole graph gives too large a programme, or strata too thin to trust,
distant variables are left out: the bounds stay valid, and say that they may not be sharp.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.notes import Note
from whyfore.core.progress import task
from whyfore.estimation.bounds.layout import Layout, Names, district_of
from whyfore.estimation.bounds.programme import Programme, bounds_interval
from whyfore.estimation.bounds.query import OutOfReach, Ratio, as_ratios
from whyfore.estimation.bounds.shares import Shares
from whyfore.estimation.bounds.types import Types, Undetermined
from whyfore.estimation.discrete.tally import Tally
from whyfore.estimation.inference.intervals import Interval
from whyfore.estimation.inference.ranges import range_of
from whyfore.estimation.rows.data import Data
from whyfore.estimation.study import Study
from whyfore.graph.graph import Graph
from whyfore.model.factors import TooLarge
from whyfore.query.effects import expand
from whyfore.query.syntax import Node, Symbol, mentions, variables

_MOST_OTHERS = 12
_FEW_STRATA, _ROWS_IN_STRATUM = 16, 30
_CONTRADICTION = 6.0


class Bounded(NamedTuple):
    """`interval` covers the whole range that the population's bounds span."""

    bounds: Interval
    interval: Interval | None
    sharp: bool
    study: Study
    method: str
    notes: tuple[Note, ...]


class _Solved(NamedTuple):
    low: float
    high: float
    below: float
    above: float
    misfit: float


def bound(data: Data, graph: Graph, query: Node, level: float | None) -> Bounded:
    """The least and greatest value of `query` over the models that fit the graph and the table."""
    query = expand(query)
    _require_reach(data, graph, query)
    ratios = as_ratios(query)
    graph, asked = graph.projection(), variables(query)
    with task("Bounding"):
        types, losses = _largest_programme(data, graph, asked, ratios)
        others = _smaller_programmes(data, graph, asked, ratios, types.layout)
        solved = [_solve(own, level) for own in (types, *others)]
    least, most = range_of(query, data.table.schema)
    lower, upper = max(solved, key=lambda s: s.low), min(solved, key=lambda s: s.high)
    low, high = sorted(float(np.clip(end, least, most)) + 0.0 for end in (lower.low, upper.high))
    interval = None
    if level is not None:
        interval = (
            float(max(min(lower.below, low), least)),
            float(min(max(upper.above, high), most)),
        )
    if sum(any(piece.events for piece in r.numerator) for r in ratios) > 1:
        losses.append("parts with different conditions were bounded apart")
    if losses:
        text = f"These are outer bounds: valid, but perhaps not sharp, as {listed(losses)}."
        verdict = Note("outer-bounds", text, asked)
    else:
        text = "The bounds are sharp: some model that fits the graph and data reaches each of them."
        verdict = Note("sharp-bounds", text, asked)
    method = f"{'outer' if losses else 'sharp'} bounds by linear programming over response types"
    notes = (verdict, *_misfit_notes(solved[0].misfit, types.layout))
    return Bounded((low, high), interval, not losses, types.shares.tally.study, method, notes)


def _require_reach(data: Data, graph: Graph, query: Node) -> None:
    if graph.selected:
        raise OutOfReach("Rows that were selected give no bounds on the whole population.")
    for name, value in mentions(query):
        if isinstance(value, Symbol):
            raise OutOfReach(f"Bounds are on one number; give {name} a value with =.")
        if not data.labels(name):
            raise OutOfReach(f"Bounds need discrete variables; group {name} into a few levels.")


def _largest_programme(
    data: Data, graph: Graph, asked: Sequence[str], ratios: list[Ratio]
) -> tuple[Types, list[str]]:
    """The types for as much of the graph as is within reach, and why they may not be sharp."""
    relevant = _relevant(graph, asked)
    usable = [name for name in relevant if name in data.table.types and data.labels(name)]
    failure = None
    for kept in _choices(graph, asked, usable):
        try:
            types = _types(data, graph, kept, ratios)
        except TooLarge as error:
            failure = error
            continue
        if len(kept) == len(asked) or not _is_thin(types):
            losses = [] if types.layout.sharp else ["not every independence in the graph was used"]
            if left := [name for name in relevant if name not in kept]:
                losses.append(f"{listed(left)} had to be left out")
            return types, losses
    raise OutOfReach(str(failure))


def _smaller_programmes(
    data: Data, graph: Graph, asked: Sequence[str], ratios: list[Ratio], layout: Layout
) -> Iterator[Types]:
    """Leaving a variable out can show an independence that its district's types had hidden."""
    if layout.sharp:
        return
    kept = Names(layout.graph.nodes)
    choices = [kept & graph.ancestors(asked), kept.difference(*layout.core), Names()]
    for fewer in dict.fromkeys(names.union(asked) for names in choices):
        if fewer != kept:
            with suppress(TooLarge):
                yield _types(data, graph, sorted(fewer), ratios)


def _relevant(graph: Graph, asked: Sequence[str]) -> list[str]:
    """The variables that can tell of the query: causes, and those that share hidden ones."""
    found = Names(asked)
    while True:
        wider = graph.ancestors(Names().union(*(district_of(graph, n, graph.index) for n in found)))
        if wider == found:
            return sorted(found)
        found = wider


def _choices(graph: Graph, asked: Sequence[str], usable: list[str]) -> Iterator[list[str]]:
    """Ever fewer variables. Causes go last, and of those the nearest that may be instruments."""
    causes, distance = graph.ancestors(asked), dict.fromkeys(asked, 0)
    reached = list(asked)
    for name in reached:
        for other in graph.adjacent(name):
            if other not in distance:
                distance[other] = distance[name] + 1
                reached.append(other)
    last = {name for name in asked if graph.descendants([name]).isdisjoint({*asked} - {name})}

    def rank(name: str) -> tuple[bool, int, bool, str]:
        return name not in causes, distance[name], not last.isdisjoint(graph.adjacent(name)), name

    others = sorted(set(usable).difference(asked), key=rank)
    for count in dict.fromkeys([len(others), *range(min(len(others), _MOST_OTHERS), -1, -1)]):
        yield [*asked, *others[:count]]


def _types(data: Data, graph: Graph, kept: list[str], ratios: list[Ratio]) -> Types:
    tally = Tally.of(Study(data, kept, data.matching(())))
    causes, projected = graph.ancestors(kept), graph.projection(kept)
    regimes = {
        at: targets.intersection(kept)
        for at, targets in enumerate(map(frozenset, data.table.targets.values() or [()]))
        if targets & causes <= {*kept} and targets <= graph.index.keys()
    }
    sums = [pieces for ratio in ratios for pieces in ratio]
    pieces = [piece for own in sums for piece in own]
    forced: list[str] = []
    stratify = False
    while True:
        try:
            layout = Layout(projected, pieces, tally, regimes, forced, stratify)
            return Types(layout, Shares(tally), sums)
        except Undetermined as error:
            forced += error.args
        except TooLarge:
            if stratify:
                raise
            stratify = True


def _is_thin(types: Types) -> bool:
    """Whether strata are so many and small that noise alone would narrow the bounds."""
    strata = types.shares.most_strata
    return strata > _FEW_STRATA and types.shares.tally.weights.sum() < _ROWS_IN_STRATUM * strata


def _misfit_notes(misfit: float, layout: Layout) -> tuple[Note, ...]:
    names = listed(sorted(layout.inner))
    if misfit > _CONTRADICTION:
        raise WhyforeError(
            f"The data contradict the graph: no mechanisms for {names} come within {misfit:.0f} "
            "standard errors of them; check its missing edges, above all those of any instrument, "
            "and that the regimes share one population."
        )
    note = (
        f"No mechanisms for {names} fit the data exactly, so the nearest that do, {misfit:.2g} "
        "standard errors away, were used; much over 2 casts doubt on the graph."
    )
    return (Note("graph-misfit", note, sorted(layout.inner)),) if misfit > 0.05 else ()


def _solve(types: Types, level: float | None) -> _Solved:
    programme = Programme(types, types.shares.observed)
    low, high = programme.end(1).value, programme.end(-1).value
    below, above = (low, high) if level is None else bounds_interval(types, level)
    return _Solved(low, high, below, above, programme.misfit)
