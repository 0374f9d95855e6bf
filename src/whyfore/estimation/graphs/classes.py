"""One graph for each answer that a class of graphs allows, found by orienting only what matters.

In a CPDAG or PDAG an effect is settled once no undirected edge may start a causal path from a
treatment, so only those edges are tried both ways (Guo and Perković, 2021). In a PAG each way to
settle the circles at the treatment is tried, after Wang, Qin and Zhou (2022).
"""

from collections.abc import Collection, Iterator
from itertools import combinations

from whyfore.core.errors import WhyforeError, listed
from whyfore.graph.criteria.backdoor import non_amenable_edge, possible_descendants
from whyfore.graph.graph import Graph
from whyfore.graph.members import readings
from whyfore.graph.primitives.arrays import ARROW, CIRCLE, TAIL
from whyfore.graph.primitives.pag_rules import RULES_WITHOUT_SELECTION, Pag
from whyfore.graph.primitives.pdag import Pdag
from whyfore.graph.primitives.reach import POSSIBLE_ANCESTORS, reached

MAX_ORIENTATIONS = 1024

Supposed = tuple[Graph, tuple[str, ...]]  # a graph, and the edges supposed in order to reach it


def possible_ancestors(graph: Graph, names: Collection[str]) -> frozenset[str]:
    return frozenset(graph.named(reached(graph.arrays, POSSIBLE_ANCESTORS, graph.locate(names))))


def orientations(
    graph: Graph, treatments: Collection[str], outcomes: Collection[str], pivots: Collection[str]
) -> list[Supposed]:
    """Graphs that between them give every effect; each edge at a pivot is tried both ways too."""
    x, y = graph.locate(treatments), graph.locate(set(outcomes).difference(treatments))
    if graph.kind in ("cpdag", "pdag"):
        found = _directed(graph, x, y, graph.locate(pivots))
    elif graph.kind == "pag" and len(x) == 1 and non_amenable_edge(graph, x, y):
        found = _settled(graph, x[0])
    else:
        return [(graph, ())]
    graphs = []
    for supposed in found:
        graphs.append(supposed)
        if len(graphs) > MAX_ORIENTATIONS:
            raise WhyforeError(
                f"The edges at {listed(treatments)} can be directed in more than "
                f"{MAX_ORIENTATIONS:,} ways; direct some of them, or give them as knowledge."
            )
    return graphs or [(graph, ())]


def mediating(graph: Graph, treatments: Collection[str], outcomes: Collection[str]) -> set[str]:
    """The nodes that may lie on a causal path, with its ends."""
    return set(possible_descendants(graph, treatments) & possible_ancestors(graph, outcomes))


def _directed(graph: Graph, x: list[int], y: list[int], pivots: list[int]) -> Iterator[Supposed]:
    names = graph.nodes
    waiting: list[tuple[Graph, tuple[str, ...]]] = [(graph, ())]
    while waiting:
        partial, supposed = waiting.pop()
        pdag = Pdag.of(readings(partial).shared)
        edges = [(a, b) for a in pivots for b in pdag.undirected[a]]
        if not edges and non_amenable_edge(partial, x, y):
            edges = _nearest_to_outcome(pdag, x, y)
        if not edges:
            yield graph.with_edges(readings(partial).member, "dag"), supposed
            continue
        a, b = min(edges, key=lambda edge: (names[edge[0]], names[edge[1]]))
        for cause, effect in (b, a), (a, b):
            branch = pdag.copy()
            branch.orient(cause, effect)
            if not (arrays := branch.arrays()).cycle():
                arrow = f"{names[cause]} -> {names[effect]}"
                waiting.append((graph.with_edges(arrays, "pdag"), (*supposed, arrow)))


def _nearest_to_outcome(pdag: Pdag, x: list[int], y: list[int]) -> list[tuple[int, int]]:
    """The treatments' undirected edges that start the shortest possibly causal paths."""
    layer, seen = set(y), {*x, *y}
    while layer:
        if edges := [(a, b) for a in x for b in pdag.undirected[a] & layer]:
            return edges
        layer = {a for b in layer for a in pdag.parents[b] | pdag.undirected[b]} - seen
        seen |= layer
    return []


def _settled(graph: Graph, x: int) -> Iterator[Supposed]:
    """Each way to turn the circles at x into arrowheads and tails, with what follows from it."""
    shared, names = readings(graph).shared, graph.nodes
    circles = sorted((v for v, near, _ in shared.links(x) if near == CIRCLE), key=names.__getitem__)
    if 2 ** len(circles) > 16 * MAX_ORIENTATIONS:
        raise WhyforeError(
            f"{names[x]} has {len(circles)} circle marks, too many to try each way; settle some."
        )
    base = Pag(shared, lambda *_: None).at

    def separates(a: int, b: int, c: int) -> bool:
        """Unshielded colliders are all shown; a discriminated node left open is not a collider."""
        return not base[a].get(b) == base[c].get(b) == ARROW

    for size in range(len(circles) + 1):
        for into in combinations(circles, size):
            if any(b not in base[a] for a, b in combinations(into, 2)):
                continue
            marks, out = Pag(shared, separates), [v for v in circles if v not in into]
            wanted = [(v, x, ARROW) for v in into] + [(v, x, TAIL) for v in out]
            marks.settle(0, *wanted, *((x, v, ARROW) for v in out if base[x][v] == CIRCLE))
            if marks.apply_rules(RULES_WITHOUT_SELECTION).conflicts:
                continue
            try:
                settled = graph.with_edges(marks.arrays(), "pag")
                readings(settled)
            except WhyforeError:  # no member of the class has these marks
                continue
            supposed = [f"{names[x]} -> {names[v]}" for v in out]
            yield settled, (*supposed, *(f"{names[x]} does not cause {names[v]}" for v in into))
