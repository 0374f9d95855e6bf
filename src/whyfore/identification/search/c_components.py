"""Which c-factors the data determine, by the Identify recursion of Tian and Pearl (2002).

A c-component S is a set that `<->` edges hold together, and its c-factor Q[S] is its distribution
with all its parents set. From Q[T], the laws of probability give the c-factor of any ancestral part
of T, and of any c-component of that part. Where that stalls, there is a hedge.

Each factor may come from another source. That is complete for experiments (Kivva et al., 2022), and
for populations that differ by root nodes (Lee, Correa and Bareinboim, 2020), whose factors are
shared unless such a node is a parent.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from whyfore.core.bitsets import members
from whyfore.identification.evidence import Evidence
from whyfore.identification.proof.witness import Hedge, Unidentified
from whyfore.identification.search.diagram import Diagram, gather, pared, spread
from whyfore.identification.search.sources import Source, Values, sources_in

# Bounds the search for a short formula or a small witness, in nodes visited; never the verdict.
_EFFORT = 150_000


Need = tuple[int, Values]  # a c-component, and the values at which its factor is needed
Needs = Callable[[Diagram], Iterable[Need] | None]  # those of a projection; None if they conflict


class Route(NamedTuple):
    """Q[S] is a product of conditionals of Q[host], which lies `depth - 1` c-components deep.

    That is so in `diagram`, the projection onto what the source measures.
    """

    depth: int
    host: int
    diagram: Diagram
    fixed: Values


class Routes:
    """The ways to get factors in one diagram from the distributions at hand."""

    def __init__(self, diagram: Diagram, evidence: Evidence) -> None:
        self.diagram, self.evidence = diagram, evidence
        self.sources = sources_in(diagram, evidence)
        self._onto = cache(lambda nodes: diagram.without(~nodes))

    def best(self, component: int, values: Values) -> Route | None:
        """The shallowest route to a c-component's factor, if there is any."""
        if self.evidence.every_experiment and (above := self.diagram.outside_parents(component)):
            return Route(1, self.diagram.nodes & ~above, self.diagram, {})
        found = None
        for source in self.sources:
            route = self._from(source, component, values)
            if isinstance(route, Route) and (found is None or route.depth < found.depth):
                found = route
        return found

    def hardest(self, needs: Iterable[Need] | None) -> int | None:
        """The greatest depth among the c-components' routes, or None if one has no route."""
        depth = 0
        for need in needs or ():
            if (route := self.best(*need)) is None:
                return None
            depth = max(depth, route.depth)
        return None if needs is None else depth

    def serving(self, fixed: int, needs: Needs) -> "Routes":
        """These routes or those among one source's variables, whichever give every factor.

        If none do, this ends the search.
        """
        if not (lacking := next((n for n in needs(self.diagram) or () if not self.best(*n)), None)):
            return self
        for nodes in dict.fromkeys(source.nodes | fixed for source in self.sources):
            if nodes != self.diagram.nodes:
                routes = Routes(self._onto(nodes), self.evidence)
                if routes.hardest(needs(routes.diagram)) is not None:
                    return routes
        component, values = lacking
        named, forests, held = self.diagram.named, [], []
        family = component | self.diagram.outside_parents(component)
        for source in self.sources:
            forest = self._from(source, component, values) and self.c_forest(component, source.do)
            forests.append((named(source.do), named(forest)))
            if source.text:
                held.append(
                    named(family & source.differs(self.diagram, values) | component & source.given)
                )
        stated = tuple(source.text for source in self.sources if source.text)
        raise Unidentified(Hedge(named(component), tuple(forests), stated, tuple(held)))

    def _from(self, source: Source, component: int, values: Values) -> Route | int:
        """The route from one source, or the hedge that bars it, or 0 if it lacks the factor."""
        if component & ~source.outcomes:
            return 0
        family = component | self.diagram.outside_parents(component) if source.text else 0
        if family & (~source.nodes | source.differs(self.diagram, values)):
            return 0
        diagram = self._onto(source.nodes)
        depth, host = 1, diagram.nodes & ~source.do
        if source.given:
            # Conditioning distorts the factor of each c-component that holds an ancestor of it.
            above = diagram.ancestors(source.given, source.do)
            within = above | diagram.ancestors(component, source.do)
            if (inner := spread(diagram.siblings, component, within)) & above:
                return 0
            depth, host = (depth, host) if inner == component else (2, inner)
        deeper, host = _identify(diagram, component, host)
        return host if deeper is None else Route(depth + deeper, host, diagram, source.fixed)

    def c_forest(self, component: int, regime: int) -> int:
        """A hedge around the c-component from which no node can go, or 0 if there is none."""

        def smaller(forest: int, nodes: int) -> int | None:
            if not nodes & forest:
                return forest
            depth, found = _identify(self.diagram, component, forest & ~nodes)
            return found if depth is None else None

        depth, hull = _identify(self.diagram, component, self.diagram.nodes & ~regime)
        if regime & component or depth is not None:
            return 0
        direct = self.diagram.outside_parents(component) & gather(self.diagram.siblings, component)
        if direct & hull:
            return component | 1 << (direct & hull).bit_length() - 1
        return pared(hull, members(hull & ~component), smaller, _EFFORT // hull.bit_count())


def _identify(diagram: Diagram, component: int, host: int) -> tuple[int | None, int]:
    """How many c-components lie between a host and the factor, and the last of them.

    Where the recursion stalls it gives None, and the largest hedge.
    """
    depth = 0
    if not gather(diagram.siblings, component) & host & ~component:
        return depth, host
    while True:
        inner = spread(diagram.siblings, component, spread(diagram.parents, component, host))
        if inner == component:
            return depth, host
        if inner == host:
            return None, host
        depth, host = depth + 1, inner


def smallest_view(routes: Routes, fixed: int, treated: int, needs: Needs) -> Routes:
    """The routes in a projection that hides every variable which the formula can do without.

    Hiding a variable must not make a route deeper. Mediators go first, then the most distant
    causes, which leaves the covariates that a textbook would choose.
    """
    diagram = routes.diagram
    deepest = routes.hardest(needs(diagram)) or 0

    def smaller(current: Routes, nodes: int) -> Routes | None:
        trial = Routes(current.diagram.without(nodes), current.evidence)
        depth = trial.hardest(needs(trial.diagram))
        return trial if depth is not None and depth <= deepest else None

    optional = diagram.nodes & ~fixed
    mediators = spread(diagram.children, treated, optional) & optional
    order = members(mediators)[::-1] + members(optional & ~mediators)
    return pared(routes, order, smaller, _EFFORT // diagram.nodes.bit_count())


def blocks(diagram: Diagram, component: int, host: int) -> list[int]:
    """The c-component in the fewest runs, such that no other node of `host` lies inside a run."""
    found, left = [], component
    others = spread(diagram.parents, component, host) & ~component
    while left:
        entered = spread(diagram.children, left, others | left) & others
        waiting = spread(diagram.children, entered, others | left) & left
        found.append(left & ~waiting)
        left = waiting
    return found
