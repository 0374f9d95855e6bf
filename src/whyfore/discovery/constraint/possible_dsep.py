"""FCI's Possible-D-SEP phase: only nodes far from a pair may be able to separate it.

If x and y are apart in the true MAG, D-SEP(x, y) separates them, and so does D-SEP(y, x). The first
holds the nodes that x reaches by colliders that are all ancestors of x or y (Spirtes, Glymour and
Scheines, 2000; see `pc`). Possible-D-SEP here keeps that demand on ancestry, which the published
one drops. Nothing is lost, and most edges then need no further test.
"""

import numpy as np

from whyfore.discovery.constraint.directions import closure
from whyfore.discovery.constraint.separating_sets import NONE, Searches, affordable, is_gaussian
from whyfore.discovery.constraint.skeleton import Skeleton
from whyfore.discovery.constraint.v_structures import Triples

# A compiled search here serves one edge where a round of the skeleton serves all of a node's.
_THRIFT = 20
_Search = tuple[int, int, list[int]]  # an edge's ends, and the nodes that may separate them


def possible_dsep_phase(skeleton: Skeleton, triples: Triples) -> bool:
    """Remove the edges that a subset of Possible-D-SEP separates. Says whether any went."""
    reach, searches = _PossibleDSep(skeleton, triples), []
    for pair in skeleton.pairs():
        sides = [(x, y, reach.possible_dsep(x, y)) for x, y in (pair, pair[::-1])]
        # If either set lies among the neighbours, the first search has tried it.
        if all(not set(pool) <= set(reach.adjacent[x]) for x, _, pool in sides):
            searches.append(min(sides, key=lambda side: len(side[2])))
    before, depth = len(skeleton.p_values), 0
    while searches and (depth := depth + 1) <= skeleton.max_depth:
        searches = _run_round(skeleton, searches, depth)
    return len(skeleton.p_values) < before


def _run_round(skeleton: Skeleton, searches: list[_Search], depth: int) -> list[_Search]:
    """Try the sets of one size. Gives the searches that have larger sets left to try."""
    xs, ys, whole = np.array([(x, y, len(pool)) for x, y, pool in searches]).T
    thrift = _THRIFT if is_gaussian(skeleton.test) else 1
    pools = affordable(skeleton.test, whole, whole * thrift, depth)
    skeleton.crowded.update(xs[pools < whole].tolist())
    members = np.concatenate([[*pool[:size], y] for (_, y, pool), size in zip(searches, pools)])
    starts = np.concatenate([[0], np.cumsum(pools + 1)])
    slots = np.arange(len(members))
    batch = Searches(xs.copy(), starts, members, pools, pools, np.full_like(slots, NONE), slots)
    edges = np.searchsorted(skeleton.keys(*skeleton.edges[:2]), skeleton.keys(xs, ys))
    skeleton.try_sets(batch, depth, "Possible-D-SEP sets", edges, starts[1:] - 1)
    return [searches[place] for place in np.flatnonzero(skeleton.joins(xs, ys) & (pools > depth))]


class _PossibleDSep:
    """A skeleton that may hold too many edges, with the arrowheads that are sound even so."""

    def __init__(self, skeleton: Skeleton, triples: Triples) -> None:
        self.adjacent = [dict.fromkeys(near) for near in skeleton.neighbours().lists()]
        self.may_separate = skeleton.may_separate
        self.heads: set[tuple[int, int]] = set()
        for a, b, c, margin in triples.surest_first():
            if margin <= 0 or {(a, b), (c, b)} <= self.heads:
                continue
            # b causes neither a nor c if it depends on both given a set that separates them.
            given = skeleton.separator(a, c)
            if given is not None and b not in given:
                outcomes = (skeleton.test(end, b, given) for end in (a, c))
                if all(outcome.p_value <= skeleton.alpha for outcome in outcomes):
                    self.heads |= {(a, b), (c, b)}
        uppers = [
            {upper for upper in near if (lower, upper) not in self.heads}
            for lower, near in enumerate(self.adjacent)
        ]
        self.above = [closure(uppers, node) for node in range(skeleton.size)]  # possible ancestors

    def possible_dsep(self, x: int, y: int) -> list[int]:
        """The nodes that may be in D-SEP(x, y), nearest first."""
        above_x, above_y = self.above[x], self.above[y]

        def counts(node: int) -> bool:
            above = node in above_x or node in above_y
            return above and node not in (x, y) and self.may_separate(node, x, y)

        found = dict.fromkeys(filter(counts, self.adjacent[x]))
        # x points at the first collider, which can then only be an ancestor of y.
        queue = [(x, node) for node in found if node in above_y]
        seen = set(queue)
        for before, node in queue:
            for after in filter(counts, self.adjacent[node]):
                shielded = after in self.adjacent[before]
                collider = (before, node) in self.heads and (after, node) in self.heads
                if after != before and (shielded or collider) and (node, after) not in seen:
                    seen.add((node, after))
                    queue.append((node, after))
                    found[after] = None
        return list(found)
