"""The search that every phase shares: which subset of some candidates is the best separating set?

A search has a centre and members. Each subset of its first few members, the pool, is tried as the
conditions between the centre and every other member. A pool whose subsets would cost more than the
test's budget is cut short, so members come in order of promise.
"""

from collections import defaultdict
from functools import cache, partial
from itertools import chain, combinations, count, zip_longest
from math import comb, prod
from typing import Any, NamedTuple

import numpy as np

from whyfore.core.parallel import parallel_map
from whyfore.discovery.constraint.gaussian import search_gaussian
from whyfore.discovery.constraint.subsets import ROWS_PER_CELL, search_subsets
from whyfore.stats.independence.additive import Additive
from whyfore.stats.independence.fisher import FisherZ
from whyfore.stats.independence.g_squared import GSquared
from whyfore.stats.independence.testing import IndependenceTest
from whyfore.stats.independence.unintervened import Unintervened

NONE = -1
NO_ORDER = np.zeros((0, 0), bool)
_GAUSSIAN_BUDGET = 2_000_000
_BATCH = 30_000_000  # Gaussian tests, or as much work, between reports of progress


class Searches(NamedTuple):
    """Search i has the members from `starts[i]` up to `starts[i + 1]`.

    Attributes:
        pools: how many of a search's first members may be conditions.
        skipped: how many of its first members need no separating from the centre.
        pivots: for each member, a node or NONE. Sets with that node are ranked apart.
        twins: for each member, where its own search has the centre; or its own place.
    """

    centres: np.ndarray
    starts: np.ndarray
    members: np.ndarray
    pools: np.ndarray
    skipped: np.ndarray
    pivots: np.ndarray
    twins: np.ndarray


class Best(NamedTuple):
    """`[0]` is of the sets without the pivot and `[1]` of those with it, for each member.

    Attributes:
        p_values: the largest found, or -1 if no set could be tested.
        sets: the nodes that gave it, padded with NONE.
    """

    p_values: np.ndarray
    sets: np.ndarray


def is_gaussian(test: IndependenceTest) -> bool:
    """Whether the whole search can run on one correlation matrix."""
    return isinstance(test, FisherZ) and not test.sample.has_missing


def affordable(
    test: IndependenceTest, pools: np.ndarray, targets: np.ndarray, depth: int
) -> np.ndarray:
    """The pools, cut so that no size of set up to `depth` costs more than the budget."""
    budget = _GAUSSIAN_BUDGET if is_gaussian(test) else test.budget
    subsets = _subset_counts(depth)
    most = np.searchsorted(subsets, np.maximum(budget // np.maximum(targets, 1), 10), "right") - 1
    return np.minimum(pools, most)


@cache
def _subset_counts(depth: int) -> np.ndarray:
    """For each size of pool, its subsets of the commonest size up to `depth`."""
    sizes = range({0: 1, 1: 2_000}.get(depth, 300) + 1)
    return np.array([min(comb(size, min(depth, size // 2)), 10**15) for size in sizes])


def best_sets(
    test: IndependenceTest,
    searches: Searches,
    sizes: range,
    label: str,
    jobs: int | None,
    enough: float = 1.0,
    later: np.ndarray = NO_ORDER,
) -> Best:
    """The best sets of these sizes. A slow test stops at the first p-value above `enough`.

    No pair is tested given a node that is `later` than both; see `non_ancestors`.
    """
    slots, deepest = len(searches.members), sizes[-1]
    best = Best(np.full((2, slots), -1.0), np.full((2, slots, deepest), NONE, np.int32))
    active = np.flatnonzero(searches.pools >= sizes[0])
    # Small searches first: an edge that one of them removes is spared the large one.
    active = active[np.argsort(searches.pools[active], kind="stable")]
    task = later, tuple(searches), sizes[0], tuple(best)
    inner, tested, in_turn = test, np.arange(len(test.sample.names)), np.zeros(slots, bool)
    centres = np.repeat(searches.centres, np.diff(searches.starts))
    if isinstance(test, Unintervened):
        inner, tested, in_turn = test.inner, test.tested, test.scarce[centres, searches.members]

    def split(active: np.ndarray, flagged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The searches that have a flagged member, and the others."""
        has = np.diff(np.concatenate([[0], np.cumsum(flagged)])[searches.starts])[active] > 0
        return active[has], active[~has]

    def run(active: np.ndarray, cost: float, search: Any, *data: Any) -> None:
        if len(active):
            tests = _subset_counts(deepest)[searches.pools] * np.diff(searches.starts)
            work = np.cumsum(tests[active]) * cost // _BATCH
            batches = np.split(active, np.flatnonzero(np.diff(work)) + 1)
            parallel_map(partial(search, *data, *task), batches, jobs, label)

    slow, active = split(active, in_turn | (not isinstance(inner, FisherZ | GSquared | Additive)))
    if len(slow):
        # Each set is taken up once, for all who want it, as its regression is most of the cost.
        wanted = _searches_by_set(searches, slow.tolist(), sizes).items()
        parallel_map(partial(_try_set, test, searches, enough, later, best), wanted, 1, label)
    if isinstance(inner, FisherZ):
        incomplete = inner.sample.incomplete[tested]
        active, whole = split(active, incomplete[centres] | incomplete[searches.members])
        run(whole, 1, search_gaussian, inner.sample.correlation, inner.sample.size)
    if isinstance(inner, GSquared):
        tables = inner.codes, inner.counts, inner.levels, inner.radices, inner.sample.size
        cost = max(inner.codes.shape[1] / 10, 200)
        run(active, cost, search_subsets, tables, None, tested, inner.filled, enough)
    elif isinstance(inner, FisherZ | Additive) and len(active):
        run(active, 500, search_subsets, None, inner.blocks.data, tested, inner.filled, enough)
    return best


def _searches_by_set(
    searches: Searches, active: list[int], sizes: range
) -> dict[tuple[int, ...], list[int]]:
    """The searches that want each set. Every search's most promising sets come first."""
    pools = (searches.members[searches.starts[s] :][: searches.pools[s]].tolist() for s in active)
    subsets = [chain.from_iterable(map(partial(combinations, pool), sizes)) for pool in pools]
    wanted = defaultdict(list)
    for turn in zip_longest(*subsets):
        for search, given in zip(active, turn):
            if given is not None:
                wanted[tuple(sorted(given))].append(search)
    return wanted


def _try_set(
    test: IndependenceTest,
    searches: Searches,
    enough: float,
    later: np.ndarray,
    best: Best,
    wanted: tuple[tuple[int, ...], list[int]],
) -> None:
    given, slots, pairs = wanted[0], [], []
    levels = test.sample.levels
    counted = test.name == "g2" and len(given) > 1
    cells = counted and prod(levels[list(given)].tolist())
    for search in wanted[1]:
        centre, (start, end) = int(searches.centres[search]), searches.starts[search : search + 2]
        span = slice(start + searches.skipped[search], end)
        largest = np.maximum(best.p_values[0, span], best.p_values[0, searches.twins[span]])
        members, needed = searches.members[span].tolist(), ROWS_PER_CELL * cells * levels[centre]
        for slot, member, p_value in zip(count(span.start), members, largest.tolist()):
            sparse = needed and needed * levels[member] > test.sample.size
            barred = len(later) and any(later[z, centre] and later[z, member] for z in given)
            if p_value <= enough and member not in given and not (sparse or barred):
                slots.append(slot)
                pairs.append((centre, member))
    for slot, outcome in zip(slots, test.each(pairs, given)):
        side = int(int(searches.pivots[slot]) in given)
        if outcome.dof and outcome.p_value > best.p_values[side, slot]:
            best.p_values[side, slot] = outcome.p_value
            best.sets[side, slot] = given + (NONE,) * (best.sets.shape[2] - len(given))
