"""Markov blankets, by forward-backward selection with early dropping.

A variable's blanket is the least set given which it is independent of all the others. If any set
separates it from another variable, then a subset of its blanket does, in a DAG or a MAG.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from whyfore.discovery.constraint.separating_sets import NONE, Searches, best_sets
from whyfore.stats.independence.testing import IndependenceTest

_LARGEST = 12
Plan = Mapping[int, tuple[list[int], list[int]]]  # for each centre, its pool and its other members


def searches_for(plan: Plan, skip_pools: bool = False) -> Searches:
    members = np.array([node for pool, rest in plan.values() for node in (*pool, *rest)], np.int64)
    pools, rests = np.array([(len(pool), len(rest)) for pool, rest in plan.values()]).T.copy()
    starts, slots = np.append(0, np.cumsum(pools + rests)), np.arange(len(members))
    no_pivots = np.full_like(slots, NONE)
    return Searches(np.array([*plan]), starts, members, pools, pools * skip_pools, no_pivots, slots)


def markov_blankets(
    test: IndependenceTest,
    related: Mapping[int, list[int]],
    alpha: float,
    jobs: int | None,
) -> dict[int, list[int]]:
    """The blankets of the nodes in `related`, save those that are too large to test.

    `related` gives the nodes that depend on each, given nothing.
    """

    def p_values(plan: Plan, spared: int) -> Iterator[tuple[int, np.ndarray]]:
        """Of the others given the whole pool; or, with one `spared`, of each given the rest."""
        by_size: defaultdict[int, dict] = defaultdict(dict)
        for node, entry in plan.items():
            by_size[len(entry[0]) - spared][node] = entry
        for size, part in by_size.items():
            searches = searches_for(part, not spared)
            found = best_sets(test, searches, range(size, size + 1), "Testing at hubs", jobs)
            ends = zip((searches.starts[:-1] + searches.skipped).tolist(), searches.starts[1:])
            yield from zip(part, (found.p_values[0, start:stop] for start, stop in ends))

    everyone, grown = set(range(len(test.sample.names))), {}
    growing: Plan = {node: ([], others) for node, others in related.items()}
    restarted: set[tuple[int, int]] = set()
    while growing:
        following = {}
        for node, found in p_values(growing, 0):
            chosen, others = growing[node]
            kept = np.flatnonzero(found <= alpha)
            alive = [others[place] for place in kept[np.argsort(found[kept], kind="stable")]]
            if (found < 0).any() or len(chosen) > _LARGEST:
                continue
            if alive[1:]:
                following[node] = [*chosen, alive[0]], alive[1:]
            elif alive or (node, len(chosen)) not in restarted:  # a spouse shows only now
                restarted.add((node, len(chosen := chosen + alive)))
                following[node] = chosen, sorted(everyone.difference(chosen, [node]))
            else:
                grown[node] = chosen
        growing = following

    shrinking: Plan = {node: (chosen, []) for node, chosen in grown.items()}
    while shrinking:
        worst = {
            node: found.argmax() for node, found in p_values(shrinking, 1) if found.max() > alpha
        }
        for node, place in worst.items():
            del grown[node][place]
        shrinking = {node: (grown[node], []) for node in worst if grown[node]}
    return {node: found for node, found in grown.items() if found}
