"""The places in a graph where two models may differ unseen, read off a witness."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from whyfore.core.bitsets import members
from whyfore.identification.counterexamples.parity import (
    Feeds,
    Mechanisms,
    flipped_pair,
    hedge_pair,
)
from whyfore.identification.evidence import Evidence
from whyfore.identification.proof.witness import Conflict, Hedge, Witness
from whyfore.identification.search.c_components import Routes
from whyfore.identification.search.diagram import Diagram, gather, pared, spread

_MOST = 4
_TRIES = 300


class Core(NamedTuple):
    nodes: int  # their parity is what differs
    costly: int  # each of these that has to carry the difference weakens it
    pair: Callable[[Feeds], list[Mechanisms]]


def cores(diagram: Diagram, evidence: Evidence, witness: Witness, region: int) -> list[Core]:
    """A few cores among `region`, the nodes that bear on one probability; the cheapest first."""
    regimes = [diagram.mask(names) for names in evidence.regimes]
    found: list[Core] = []
    if isinstance(witness, Hedge):
        routes = Routes(diagram, evidence)
        barred = [d for d in diagram.c_components(region) if routes.best(d, {}) is None]
        for component in dict.fromkeys([diagram.mask(witness.inner), *barred[:_MOST]]):
            found += _around_c_component(routes, component, regimes)
    elif isinstance(witness, Conflict):
        found += _around_conflict(diagram, witness, regimes, evidence.every_experiment)
    within = (core for core in found if not core.nodes & ~region)
    return sorted(within, key=lambda core: (core.costly & region).bit_count())[:_MOST]


def shortest_path(starts: list[int], goals: int, onward: Callable[[int], int]) -> list[int]:
    """The nodes from one of `starts` to one of `goals`, last first; nothing if there is no path."""
    previous: dict[int, int | None] = dict.fromkeys(starts)
    for node in (queue := list(starts)):
        if goals >> node & 1:
            path = [node]
            while (before := previous[path[-1]]) is not None:
                path.append(before)
            return path
        fresh = [other for other in members(onward(node)) if other not in previous]
        previous |= dict.fromkeys(fresh, node)
        queue += fresh
    return []


def _hedge(diagram: Diagram, inner: int, outer: int) -> Core:
    return Core(inner, outer & ~inner, partial(hedge_pair, diagram, inner, outer))


def _hides(diagram: Diagram, inner: int, outer: int, regimes: list[int]) -> bool:
    """Whether `hedge_pair` on these sets gives models that agree in every regime."""
    joined = all(n and spread(diagram.siblings, n & -n, n) == n for n in (inner, outer))
    leading = not outer & ~inner & ~gather(diagram.parents, outer)
    return joined and leading and all(regime & inner or not regime & outer for regime in regimes)


def _around_c_component(routes: Routes, component: int, regimes: list[int]) -> list[Core]:
    diagram, randomised = routes.diagram, 0
    for regime in regimes:
        randomised |= 0 if regime & component else regime
    if not (forest := routes.c_forest(component, randomised)):
        return []

    def smaller(outer: int, nodes: int) -> int | None:
        rest = outer & ~nodes
        return rest if _hides(diagram, rest & component, rest, regimes) else None

    outer = pared(forest, members(component)[::-1], smaller, _TRIES)
    return [_hedge(diagram, outer & component, outer)]


def _around_conflict(
    diagram: Diagram, witness: Conflict, regimes: list[int], every_experiment: bool
) -> Iterator[Core]:
    cause, events = diagram.index[witness.variable], witness.factor.outcomes
    component = diagram.mask_of(events)
    fed = [
        (diagram.index[event.variable], value)
        for event in events
        for name, value in event.world
        if name == witness.variable
    ][: 2 * _MOST]

    def joining(start: int, end: int) -> int:
        path = shortest_path([start], 1 << end, lambda node: diagram.siblings[node] & component)
        return sum(1 << node for node in path)

    for ends in sorted({(a, b) for a, x in fed for b, other in fed if x != other and a <= b}):
        path = joining(*ends)
        yield Core(path, 0, partial(flipped_pair, diagram, path, set(ends), cause))
    for node in dict(fed) if witness.is_observed and not every_experiment else ():
        outer = joining(cause, node)
        if _hides(diagram, outer ^ 1 << cause, outer, regimes):
            yield _hedge(diagram, outer ^ 1 << cause, outer)
