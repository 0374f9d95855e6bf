"""How sure the data are that each unshielded triple a - b - c is a v-structure, or is not.

As in PC-Max (Ramsey, 2016, arXiv:1610.00378), a and c are tested given subsets of the neighbours of
each, and the separating set with the largest p-value decides: b is a collider if that set lacks it.
The margin is the log of the ratio between the best p-value without b and the best with it.

The p-values of tests with many degrees of freedom vary more from set to set, and a false collider
can direct a whole component. So under any test but Fisher's z, a collider must win by two to one.
At a hub, some of the many triples favour a collider by accident. So where most of a node's triples
are not v-structures, a collider must overcome those odds, if they are longer.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from whyfore.discovery.constraint.separating_sets import Searches, affordable
from whyfore.discovery.constraint.skeleton import Skeleton

_LEAST_P = 1e-300
# Larger sets add little but cost, and the set that removed an edge counts whatever its size.
_DEPTH, _SLOW_DEPTH = 4, 2


class Triples(NamedTuple):
    """A positive margin says collider. It is 0 if no set separates a and c."""

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    margins: np.ndarray

    def surest_first(self) -> Iterator[tuple[int, int, int, float]]:
        order = np.argsort(-np.abs(self.margins).round(9), kind="stable")
        return zip(*(column[order].tolist() for column in self))


def unshielded_triples(skeleton: Skeleton) -> Triples:
    test, around = skeleton.test, skeleton.neighbours()
    degrees = np.diff(around.starts)
    # Every walk of two steps, grouped by where it starts; each triple is walked both ways.
    steps = degrees[around.nodes]
    a = np.repeat(np.repeat(np.arange(skeleton.size), degrees), steps)
    b = np.repeat(around.nodes, steps)
    offsets = np.repeat(around.starts[around.nodes] - np.cumsum(steps) + steps, steps)
    c = around.nodes[np.arange(len(b)) + offsets]
    apart = (a != c) & ~skeleton.joins(a, c)
    a, b, c = a[apart], b[apart], c[apart]

    # A search's members are its neighbours, as the pool, and then the far ends of its walks.
    walks = np.bincount(a, minlength=skeleton.size)
    slots = np.arange(len(a)) + around.starts[a + 1]
    members = np.insert(around.nodes, around.starts[a + 1], c)
    pivots = np.zeros(len(members), int)
    pivots[slots] = b
    depth = min(_DEPTH if test.name == "fisher-z" else _SLOW_DEPTH, skeleton.max_depth)
    starts = around.starts + np.concatenate([[0], np.cumsum(walks)])
    pools = affordable(test, degrees, walks, depth)
    centres, twins = np.arange(skeleton.size), np.arange(len(members))
    searches = Searches(centres, starts, members, pools, degrees, pivots, twins)
    best = skeleton.best_sets(searches, range(depth + 1), "Testing triples")

    order = np.lexsort((a > c, skeleton.keys(a, c) * skeleton.size + b))
    one_way, other_way = order[::2], order[1::2]
    p_values = np.maximum(best.p_values[:, slots[one_way]], best.p_values[:, slots[other_way]])
    a, b, c = a[one_way], b[one_way], c[one_way]
    recorded, holds = skeleton.separations(a, c, b)
    sides = holds.astype(int), np.arange(len(a))
    p_values[sides] = np.maximum(p_values[sides], recorded)
    without, within = np.log(np.maximum(p_values, _LEAST_P))
    least_odds = 1 + 1e-6 if test.name == "fisher-z" else 2
    wins = without - within > np.log(least_odds)
    colliders, others = (np.bincount(b, mask)[b] for mask in (wins, ~wins))
    margins = without - within - np.log(np.maximum(others / (colliders + 1), least_odds))
    return Triples(a, b, c, np.where(p_values.max(axis=0) > skeleton.alpha, margins, 0.0))
