"""Verma constraints: independencies that appear only once some variables are fixed.

To fix a variable is to divide the distribution by its propensity, as if it had been randomised.
The search is Tian and Pearl's (2002) recursion, which by turns sums out descendants and keeps one
c-component. It follows one branch for each pair that no set separates, so it is polynomial.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from whyfore.core.files import FilePath
from whyfore.graph.members import is_class, readings
from whyfore.graph.mixed import MixedGraph, require_graph
from whyfore.graph.primitives.arrays import ARROW, TAIL, EdgeArrays
from whyfore.graph.primitives.reach import ANCESTORS, C_COMPONENT, DESCENDANTS, reached
from whyfore.graph.projection import project
from whyfore.graph.question import prepared
from whyfore.graph.separation.separators import Cut
from whyfore.graph.structure import causal_order


class Fixing(NamedTuple):
    """A variable, and those that its propensity is conditional on."""

    variable: str
    given: tuple[str, ...]


class VermaConstraint(NamedTuple):
    """x and y are independent given `given`, once the variables in `rounds` are fixed.

    Each round's propensities are those in the distribution that the earlier rounds leave.
    """

    x: str
    y: str
    given: frozenset[str]
    rounds: tuple[tuple[Fixing, ...], ...]

    @property
    def fixed(self) -> tuple[str, ...]:
        return tuple(fixing.variable for each in self.rounds for fixing in each)

    @property
    def conditions(self) -> tuple[str, ...]:
        """`given`, and then do(...) for each fixed variable."""
        return *sorted(self.given), *(f"do({name})" for name in sorted(self.fixed))

    def __str__(self) -> str:
        return f"{self.x} ⊥ {self.y} | {', '.join(self.conditions)}"


def verma_constraints(graph: MixedGraph | FilePath) -> Iterator[VermaConstraint]:
    """One for each pair of observed nodes that no set separates but that fixing does, lazily.

    Only hidden causes make them. The members of a class share none, and selection keeps none.
    """
    graph = prepared(require_graph(graph))
    if is_class(graph) or graph.selected:
        return iter(())
    edges = project(readings(graph).member, set(graph.locate(graph.latent)))
    return _Search(graph, edges).constraints() if edges.marked(ARROW, ARROW).any() else iter(())


class _Search:
    def __init__(self, graph: MixedGraph, edges: EdgeArrays) -> None:
        self.graph, self.edges = graph, edges
        order = causal_order(graph, edges, set(graph.locate(graph.observed)))
        self.rank = {node: place for place, node in enumerate(order)}

    def constraints(self) -> Iterator[VermaConstraint]:
        edges, rank = self.edges, self.rank
        for y in (node for node in rank if edges.around(node, ARROW, ARROW)):
            near = _blanket(edges, y, {node for node in rank if rank[node] <= rank[y]})
            near.difference_update(link[0] for link in edges.links(y))
            for x in sorted(near, key=rank.__getitem__):
                if rounds := self._rounds(x, y):
                    yield self._pruned(x, y, rounds)

    def _rounds(self, x: int, y: int) -> list[set[int]]:
        """What to fix in turn, until x leaves y's blanket; nothing if it need not, or cannot."""
        edges, rounds = self.edges, list[set[int]]()
        while x in _blanket(edges, y, nodes := reached(edges, ANCESTORS, [x, y])):
            component = reached(edges, C_COMPONENT, [y], within=nodes)
            if not (fixed := reached(edges, DESCENDANTS, component, within=nodes) - component):
                return []
            rounds.append(fixed)
            edges = _fixing(edges, fixed)
        return rounds

    def _pruned(self, x: int, y: int, rounds: list[set[int]]) -> VermaConstraint:
        """The constraint, with no variable fixed that need not be: each one costs power."""
        found = self._constraint(x, y, rounds)
        assert found is not None
        for node in sorted(set().union(*rounds), key=self.rank.__getitem__):
            fewer = [rest for each in rounds if (rest := each - {node})]
            if smaller := self._constraint(x, y, fewer):
                found, rounds = smaller, fewer
        return found

    def _constraint(self, x: int, y: int, rounds: list[set[int]]) -> VermaConstraint | None:
        """None unless each round can be fixed, and the pair is then separated."""
        edges, names, fixings = self.edges, self.graph.nodes, []
        for place, fixed in enumerate(rounds):
            nodes = reached(edges, ANCESTORS, {x, y}.union(*rounds[place:]))
            below = reached(edges, DESCENDANTS, fixed, within=nodes)
            order, own = sorted(nodes, key=lambda node: (node in below, self.rank[node])), []
            for at, node in ((at, node) for at, node in enumerate(order) if node in fixed):
                # Only the last factors of a c-component can be divided out.
                if reached(edges, C_COMPONENT, [node], within=nodes) - fixed - {*order[:at]}:
                    return None
                given = _blanket(edges, node, set(order[: at + 1]))
                own.append(Fixing(names[node], tuple(sorted(self.graph.named(given)))))
            fixings.append(tuple(own))
            edges = _fixing(edges, fixed)
        held = set().union(*rounds) - {x}
        cut = Cut(self.graph, edges, [x], [y], reached(edges, ANCESTORS, [x, y]), held)
        if (separator := cut.closest()) is None:
            return None
        return VermaConstraint(
            names[x], names[y], frozenset(self.graph.named(separator)), tuple(fixings)
        )


def _blanket(edges: EdgeArrays, node: int, within: set[int]) -> set[int]:
    """The rest of a node's c-component in an ancestral set, and that component's parents."""
    component = reached(edges, C_COMPONENT, [node], within=within)
    return component.union(*(edges.around(each, ARROW, TAIL) for each in component)) - {node}


def _fixing(edges: EdgeArrays, nodes: Iterable[int]) -> EdgeArrays:
    """Without the edges into some nodes."""
    fixed = edges.mask(nodes)
    return edges.where(~(fixed[edges.second] | fixed[edges.first] & (edges.first_marks == ARROW)))
