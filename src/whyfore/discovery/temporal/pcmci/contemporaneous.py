"""PCMCI+'s collider and rule phases (Runge, 2020, algorithms S2 and S3, arXiv:2003.03685)."""

from collections.abc import Callable, Collection, Iterable

import numpy as np

from whyfore.discovery.constraint.directions import Directions, closure
from whyfore.graph.primitives.pdag import Pair, Pdag

Triple = tuple[int, int, int]  # unshielded, with the middle second


def orient(
    sources: list[set[int]],
    colliders: Iterable[Triple],
    ambiguous: Collection[Triple],
    banned: np.ndarray,
    demanded: np.ndarray,
) -> tuple[np.ndarray, list[Pair]]:
    """The links over [lag, source, target], and the pairs whose directions conflict.

    Time and knowledge come first. A link that is left without a direction is marked both ways.
    """
    width, size = len(sources), len(banned) * len(sources)
    pairs = [(a, b) for b in range(width) for a in sorted(sources[b])]
    known = [(a, b) for a, b in pairs if a < width and banned[0, b, a]]
    known.sort(key=lambda pair: not demanded[0][pair])
    trial = Directions(width, known)
    # The knowledge may leave a link no direction but one that closes a cycle.
    known = [pair for pair in known if trial.direct(pair)]
    free = [(a, b) for a, b in pairs if a < b and not banned[0, a, b] and not banned[0, b, a]]
    graph = Pdag(size, [*known, *((a, b) for a, b in pairs if a >= width)], free)
    conflicts: set[Pair] = set()

    def direct(arrows: set[Pair]) -> bool:
        """An edge that is wanted both ways stays adjacent, but no rule reads or directs it."""
        arrows = {(a, b) for a, b in arrows if b in graph.undirected[a]}
        for a, b in arrows:
            if (b, a) in arrows:
                graph.undirected[a].remove(b)
                conflicts.add((min(a, b), max(a, b)))
            else:
                graph.orient(a, b)
        return bool(arrows)

    def rule1(a: int, b: int) -> bool:
        apart = graph.parents[a] - graph.adjacent[b]
        return any((max(b, c), a, min(b, c)) not in ambiguous for c in apart)

    def apply(rule: Callable[[int, int], bool]) -> bool:
        return direct({(a, b) for a in range(width) for b in graph.undirected[a] if rule(a, b)})

    direct({(end, middle) for a, middle, c in colliders for end in (a, c)})
    while sum(map(apply, (rule1, graph.meek_rule2, graph.meek_rule3))):
        pass
    for a, b in free:
        if a in closure(graph.children, b) and b in closure(graph.children, a):
            conflicts.add((a, b))
    present = _marked(graph, width)
    for a, b in conflicts:
        present[a, b] = present[b, a] = True
    return present.reshape(banned.shape), sorted(conflicts)


def class_of(dag: Pdag, known: set[Pair], width: int) -> np.ndarray:
    """Over [column, target], the arrows of the DAGs with these v-structures and `known` arrows."""
    arrows = dag.directed_pairs()
    fixed = known | {(a, b) for a, b in arrows if len(dag.parents[b] - dag.adjacent[a]) > 1}
    graph = Pdag(dag.size, fixed, (pair for pair in arrows if pair not in fixed))
    graph.apply_meek_rules()
    return _marked(graph, width)


def _marked(graph: Pdag, width: int) -> np.ndarray:
    present = np.zeros((graph.size, width), bool)
    for target in range(width):
        present[[*graph.parents[target], *graph.undirected[target]], target] = True
    return present
