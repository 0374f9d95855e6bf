"""What a graph implies about a distribution: independencies, blankets and factors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

from whyfore.core.errors import WhyforeError, as_names, require_choice
from whyfore.core.files import FilePath
from whyfore.core.notes import Note
from whyfore.core.results import Result
from whyfore.graph.members import readings
from whyfore.graph.mixed import G, MixedGraph, Names, require_graph
from whyfore.graph.paths import held_fixed
from whyfore.graph.primitives.arrays import ARROW, TAIL, EdgeArrays
from whyfore.graph.primitives.draft import require_edge_count
from whyfore.graph.primitives.reach import ANTERIOR, MORAL, reached
from whyfore.graph.question import locate_apart, prepared, usable
from whyfore.graph.separation.separators import Cut, moral_cliques

Independence = tuple[str, str, frozenset[str]]


def implied_independencies(
    graph: MixedGraph | FilePath, kind: str = "basis"
) -> Iterator[Independence]:
    """`(x, y, given)` for the pairs of observed nodes that some observed set separates, lazily.

    A `basis` has one statement a pair, given the later node's parents (and what stands in for its
    hidden ones). `minimal` has one for each minimal separator of each pair.
    """
    graph = require_graph(graph)
    require_choice(kind, ("basis", "minimal"), "a kind of list of independencies")
    graph = prepared(graph)
    return _independencies(graph, readings(graph).member, kind)


def _independencies(graph: MixedGraph, edges: EdgeArrays, kind: str) -> Iterator[Independence]:
    observed, selected = usable(graph, None), graph.locate(graph.selected)
    order = causal_order(graph, edges, observed)
    biased = reached(edges, ANTERIOR, selected)
    for place, late in enumerate(order):
        parents = None if late in biased else _plain_parents(edges, late, observed)
        adjacent = {other for other, _, _ in edges.links(late)}
        for early in (node for node in order[:place] if node not in adjacent):
            found: Iterable[frozenset[int] | None] = [parents]
            if kind == "minimal" or parents is None:
                cut = Cut(graph, edges, [late], [early], observed, selected)
                minimal = kind == "minimal"
                found = cut.minimal() if minimal else [cut.nearest(cut.x, cut.y, cut.allowed)]
            for given in (each for each in found if each is not None):
                yield graph.nodes[early], graph.nodes[late], frozenset(graph.named(given))


def _plain_parents(edges: EdgeArrays, node: int, observed: set[int]) -> frozenset[int] | None:
    """A node's parents, if they are all observed and nothing else bears on it."""
    links = [link for link in edges.links(node) if link[1:] != (TAIL, ARROW)]
    plain = all(link[1:] == (ARROW, TAIL) and link[0] in observed for link in links)
    return frozenset(link[0] for link in links) if plain else None


def causal_order(graph: MixedGraph, edges: EdgeArrays, nodes: set[int]) -> list[int]:
    """By generation and then by name, so that the order of the nodes changes nothing."""
    depth = [0] * edges.size
    for node in edges.order.tolist():
        depth[node] = max((depth[p] + 1 for p in edges.around(node, ARROW, TAIL)), default=0)
    return sorted(nodes, key=lambda node: (depth[node], graph.nodes[node]))


def markov_blanket(graph: MixedGraph | FilePath, x: Names) -> frozenset[str]:
    """The least set of observed nodes that separates x from all the other observed nodes."""
    graph = require_graph(graph)
    x = as_names(x)
    graph = prepared(graph, x)
    (nodes,), observed = locate_apart(graph, x=x), usable(graph, None)
    given = observed.union(held_fixed(graph, [], nodes))
    return frozenset(graph.named(_blanket(readings(graph).member, nodes, given) & observed))


def _blanket(edges: EdgeArrays, nodes: list[int], others: set[int]) -> set[int]:
    region = reached(edges, ANTERIOR, others.union(nodes))
    return others.intersection(reached(edges, MORAL, nodes, others, within=region)) - set(nodes)


@dataclass(frozen=True, repr=False)
class Factorisation(Result):
    """The joint distribution of the observed nodes, as a product of (node, given) factors."""

    factors: tuple[tuple[str, tuple[str, ...]], ...]
    notes: tuple[Note, ...] = ()

    def describe(self) -> str:
        return " ".join(
            f"P({node}|{','.join(given)})" if given else f"P({node})"
            for node, given in self.factors
        )


def factorisation(graph: MixedGraph | FilePath) -> Factorisation:
    """Each observed node given the earlier ones that bear on it: in a DAG, its parents."""
    graph = require_graph(graph)
    edges = readings(graph).member
    if graph.selected:
        raise WhyforeError(
            "Selection changes every factor above it; remove [selected] to factorise."
        )
    observed, earlier, factors = usable(graph, None), set[int](), []
    for node in causal_order(graph, edges, observed):
        parents = _plain_parents(edges, node, observed)
        given = _blanket(edges, [node], earlier) if parents is None else parents
        factors.append((graph.nodes[node], tuple(sorted(graph.named(given)))))
        earlier.add(node)
    return Factorisation(tuple(factors))


def moral_graph(graph: G, names: Names | None = None) -> G:
    """Nodes joined when adjacent or linked by colliders; with `names`, among their ancestors only.

    The result is a MAG of undirected edges, so `separated` on it is plain graph separation.
    """
    edges = readings(graph).member
    region = set(range(edges.size))
    if names is not None:
        region = reached(edges, ANTERIOR, graph.locate(names) + graph.locate(graph.selected))
    cliques = list(moral_cliques(edges, region))
    require_edge_count(sum(len(clique) * (len(clique) - 1) // 2 for clique in cliques))
    rows = [(a, b, TAIL, TAIL) for clique in cliques for a, b in combinations(sorted(clique), 2)]
    return graph.with_edges(EdgeArrays.of_rows(edges.size, rows), "mag", region)
