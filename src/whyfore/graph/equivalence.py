"""Markov equivalence, and the DAGs of a class: listed lazily, counted, and drawn uniformly.

Chain components (nodes joined by `--`) can be directed independently. One with no knowledge in it
is counted by Clique-Picking.
"""

import math
import random
from collections.abc import Iterator
from itertools import combinations, islice

from whyfore.core.errors import WhyforeError, require_whole
from whyfore.core.files import FilePath
from whyfore.graph.members import readings
from whyfore.graph.mixed import G, MixedGraph, require_graph
from whyfore.graph.orientation import cpdag, require_unconfounded
from whyfore.graph.primitives.arrays import ARROW, TAIL
from whyfore.graph.primitives.clique_picking import count_orientations
from whyfore.graph.primitives.kinds import STRUCTURE_KINDS
from whyfore.graph.primitives.pdag import Pair, Pdag
from whyfore.graph.projection import pag

# Counting under knowledge is #P-hard, so such a component is listed, up to this many ways.
MAX_LISTED = 50_000


def equivalent(graph: MixedGraph | FilePath, other: MixedGraph | FilePath) -> bool:
    """Whether two graphs have the same observed nodes, and the same separations among them."""
    graph, other = require_graph(graph), require_graph(other)
    members = [readings(each).member for each in (graph, other)]
    if set(graph.observed) != set(other.observed):
        return False
    hides = any(each.latent or each.selected for each in (graph, other))
    if hides or not all(member.marked(TAIL, ARROW).all() for member in members):
        return pag(graph) == pag(other)
    return cpdag(graph.with_edges(members[0])) == cpdag(other.with_edges(members[1]))


def members(graph: G) -> Iterator[G]:
    """The DAGs of a class, or those equivalent to a DAG, with polynomial delay."""
    pdag = _class_of(graph)
    return (
        graph.with_edges(pdag.arrays(), "dag") for _ in _directings(pdag, pdag.undirected_pairs())
    )


def count_dags(graph: MixedGraph | FilePath) -> int:
    """How many DAGs `graph.dags()` lists, without listing them."""
    graph = require_graph(graph)
    return math.prod(group.count for group in _chain_components(_class_of(graph)))


def sample_dags(graph: G | FilePath, count: int = 1, *, seed: int = 0) -> tuple[G, ...]:
    """Independent uniform draws from `graph.dags()`."""
    graph = require_graph(graph)
    require_whole("count", count)
    require_whole("seed", seed)
    pdag, generator = _class_of(graph), random.Random(int(seed))
    groups, draws = _chain_components(pdag), []
    for _ in range(count):
        directed, pending = pdag.directed_pairs(), list(groups)
        while pending:
            pairs, inner = pending.pop().draw(generator)
            directed += pairs
            pending += inner
        draws.append(graph.with_edges(Pdag(pdag.size, directed).arrays(), "dag"))
    return tuple(draws)


def _class_of(graph: MixedGraph) -> Pdag:
    require_unconfounded(require_graph(graph))
    return Pdag.of(cpdag(graph).arrays if graph.kind in STRUCTURE_KINDS else readings(graph).shared)


def _direct(pdag: Pdag, pairs: list[Pair]) -> list[Pair]:
    """Direct some edges and all that follows from them. Returns every edge directed."""
    for a, b in pairs:
        pdag.orient(a, b)
    return pairs + pdag.apply_meek_rules(pairs)


def _directings(pdag: Pdag, pairs: list[Pair]) -> Iterator[None]:
    """Put `pdag` in each state that directs all `pairs`. After Meek's rules, either way is open."""
    trail: list[tuple[int, list[Pair], bool]] = []
    place = 0
    while True:
        for later in range(place, len(pairs)):
            a, b = pairs[later]
            if b in pdag.undirected[a]:
                trail.append((later, _direct(pdag, [(a, b)]), False))
        yield
        turned = True
        while turned:
            if not trail:
                return
            place, directed, turned = trail.pop()
            pdag.undirect(directed)
        trail.append((place, _direct(pdag, [pairs[place][::-1]]), True))


class _ChainComponent:
    """Nodes joined by undirected edges, as a graph of their own. `labels` are their positions."""

    def __init__(self, pdag: Pdag, labels: list[int]) -> None:
        self.pdag, self.labels, self.pairs = pdag, labels, pdag.undirected_pairs()
        self.listed: list[list[Pair]] = []
        self.rooted: list[tuple[int, list[Pair], list[_ChainComponent]]] = []
        self.complete = 2 * len(self.pairs) == pdag.size * (pdag.size - 1)
        if any(pdag.parents):
            self._list()
        self.count = len(self.listed) or self._count()

    def _list(self) -> None:
        for _ in islice(_directings(self.pdag, self.pairs), MAX_LISTED + 1):
            children = self.pdag.children
            self.listed.append([(a, b) if b in children[a] else (b, a) for a, b in self.pairs])
        if len(self.listed) > MAX_LISTED:
            raise WhyforeError(
                f"Under knowledge one part of this class has over {MAX_LISTED:,} DAGs, too many to "
                "count or sample exactly; use its cpdag(), or list them lazily with dags()."
            )

    def _count(self) -> int:
        if self.complete:
            return math.factorial(self.pdag.size)
        return count_orientations(self.pdag.undirected)

    def draw(self, generator: random.Random) -> tuple[list[Pair], list["_ChainComponent"]]:
        """Some edges directed at random, and the groups that those leave to direct."""
        inner: list[_ChainComponent] = []
        if self.listed:
            pairs = generator.choice(self.listed)
        elif self.complete:
            pairs = list(combinations(generator.sample(range(self.pdag.size), self.pdag.size), 2))
        else:
            pairs, inner = self._draw_source(generator.randrange(self.count))
        return [(self.labels[a], self.labels[b]) for a, b in pairs], inner

    def _draw_source(self, ticket: int) -> tuple[list[Pair], list["_ChainComponent"]]:
        """Each DAG has one source. Pick it in proportion to the DAGs that have it."""
        for source in range(self.pdag.size):
            if source == len(self.rooted):
                outward = [(source, other) for other in sorted(self.pdag.undirected[source])]
                directed = _direct(self.pdag, outward)
                inner = _chain_components(self.pdag, self.labels)
                self.pdag.undirect(directed)
                self.rooted.append((math.prod(group.count for group in inner), directed, inner))
            count, directed, inner = self.rooted[source]
            if (ticket := ticket - count) < 0:
                break
        return directed, inner


def _chain_components(pdag: Pdag, labels: list[int] | None = None) -> list[_ChainComponent]:
    groups = []
    for nodes in Pdag(pdag.size, (), pdag.undirected_pairs()).arrays().components(TAIL):
        local = {node: place for place, node in enumerate(nodes)}
        directed, undirected = (
            [(local[a], local[b]) for a in nodes for b in sets[a] if b in local]
            for sets in (pdag.children, pdag.undirected)
        )
        named = nodes if labels is None else [labels[node] for node in nodes]
        groups.append(_ChainComponent(Pdag(len(nodes), directed, undirected), named))
    return groups
