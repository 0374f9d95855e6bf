"""The adjacency search of PC-stable (Colombo and Maathuis, 2014, JMLR 15, algorithm 4.1).

Round d tries every set of d neighbours of either end of each edge. Edges are removed only between
rounds, so the result does not depend on the order of the variables.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError, require_between, require_whole
from whyfore.discovery.constraint.blankets import markov_blankets, searches_for
from whyfore.discovery.constraint.non_ancestors import non_ancestors
from whyfore.discovery.constraint.separating_sets import (
    NONE,
    Best,
    Searches,
    affordable,
    best_sets,
    is_gaussian,
)
from whyfore.discovery.constraint.subsets import FEW_LEFT
from whyfore.discovery.learner import Problem
from whyfore.stats.independence.testing import IndependenceTest, Outcome, Pairs

MAX_DEPENDENT_PAIRS = 20_000_000
MOST_INVERTED = 4_000
_MOST_SHARED = 4
# A hub has so many neighbours, or so many variables that are this close to it.
_HUB, _CLOSE = 10, 0.8
_PAIRS_REVISITED = 200_000


class Removed(NamedTuple):
    """Pairs by increasing key, each with the set that separated it and that test's p-value."""

    keys: np.ndarray
    sets: np.ndarray
    p_values: np.ndarray


class Neighbours(NamedTuple):
    """Each node's neighbours, from `starts[node]` on, with the edge to each and its other entry."""

    starts: np.ndarray
    nodes: np.ndarray
    edges: np.ndarray
    twins: np.ndarray

    def lists(self) -> list[list[int]]:
        return [part.tolist() for part in np.split(self.nodes, self.starts[1:-1])]


class Skeleton:
    """The pairs that no test has separated yet, and how each of the others was separated.

    Attributes:
        p_values: for each edge, the largest over the sets tried on it so far.
        confirmed: the outcomes of the pairs that only a test's more careful form separated.
        crowded: the nodes for which only the most promising sets could be tried.
        restored: the keys of the pairs at hubs whose separation was overruled.
    """

    def __init__(
        self, problem: Problem, test: IndependenceTest, alpha: float | None, max_depth: int | None
    ) -> None:
        self.size = len(problem.sample.names)
        if alpha is None:  # in a wide table, 0.01 would join each node to many others by chance
            alpha = min(0.01, 0.2 / self.size)
        require_between("alpha", alpha, 0, 1)
        if max_depth is not None:
            require_whole("max_depth", max_depth)
        clusters = problem.sample.clusters
        self._clusters = clusters if clusters is not None and clusters.any() else None
        self._confirms = test.name == "mixed" or self._clusters is not None
        self.problem, self.test, self.alpha = problem, test, float(alpha)
        self._later = non_ancestors(problem)
        self.max_depth = self.size if max_depth is None else max_depth
        self.edges = self._dependent = self._with_required(test.dependent_pairs(self.alpha))
        if len(self.edges.first) > MAX_DEPENDENT_PAIRS:
            raise WhyforeError(
                f"{len(self.edges.first):,} pairs are dependent, past the limit of "
                f"{MAX_DEPENDENT_PAIRS:,}; lower alpha, or use fewer columns."
            )
        self.p_values = np.zeros(len(self.edges.first))
        self.removed: list[Removed] = []
        self.crowded: set[int] = set()
        self.restored: set[int] = set()
        self.confirmed: dict[tuple[int, int], Outcome] = {}
        self._closest: dict[int, tuple[int, ...]] = {}  # by key, the set with the largest p-value
        for depth in range(1, self.max_depth + 1):
            if not self._run_round(depth):
                break
        close = self._dependent.take(self._dependent.strength > _CLOSE)
        seen, stand_ins = np.zeros(self.size, bool), self._degrees(close)
        while (hubs := (np.maximum(self._degrees(self.edges), stand_ins) >= _HUB) & ~seen).any():
            self._revisit(hubs)
            seen |= hubs
        if self._confirms:
            self._confirm()

    def _with_required(self, pairs: Pairs) -> Pairs:
        if self.problem.required is None:
            return pairs
        required = self.keys(*np.nonzero(self.problem.required))
        every = np.concatenate([self.keys(pairs.first, pairs.second), required])
        keys, places = np.unique(every, return_index=True)
        strength = np.concatenate([pairs.strength, np.zeros(len(required))])[places]
        return Pairs(*np.divmod(keys, self.size), strength)

    def keys(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """One number for each pair, whichever way round."""
        return np.minimum(a, b) * self.size + np.maximum(a, b)

    def joins(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return _find(self.keys(self.edges.first, self.edges.second), self.keys(a, b))[0]

    def pairs(self) -> list[tuple[int, int]]:
        return list(zip(self.edges.first.tolist(), self.edges.second.tolist()))

    def neighbours(self, strongest_first: bool = True) -> Neighbours:
        first, second, strength = self.edges
        edges = np.arange(len(first))
        if strongest_first and self.crowded and self._precision is not None:
            edges = np.argsort(-np.abs(self._precision[first, second]), kind="stable")
        elif strongest_first:
            edges = np.lexsort((-strength, self.p_values))
        ends = np.column_stack([first[edges], second[edges]])
        order = np.argsort(ends.ravel().astype(np.uint16), kind="stable")  # a radix sort
        starts = np.concatenate([[0], np.cumsum(np.bincount(ends.ravel(), minlength=self.size))])
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return Neighbours(starts, ends.ravel()[order ^ 1], edges[order >> 1], places[order ^ 1])

    @cached_property
    def _precision(self) -> np.ndarray | None:
        """Partial correlations given all else, which pick a node's own causes from a crowd."""
        sample = self.problem.sample
        if self.size > MOST_INVERTED or (sample.levels > 2).any():
            return None
        ridge = self.size / sample.size / 10 * np.eye(self.size)
        inverse = np.linalg.inv(sample.correlation + ridge)
        scale = np.sqrt(np.abs(inverse.diagonal()))
        return inverse / scale / scale[:, None]

    def _degrees(self, pairs: Pairs) -> np.ndarray:
        return np.bincount(np.concatenate(pairs[:2]), minlength=self.size)

    def _run_round(self, depth: int) -> bool:
        """Try the sets of one size. False if no node has so many neighbours to spare."""
        degrees = self._degrees(self.edges)
        pools = np.where(degrees > depth, affordable(self.test, degrees, degrees, depth), 0)
        cut = np.flatnonzero((degrees > depth) & (pools < degrees))
        self.crowded.update(cut.tolist())
        if not (pools >= depth).any():
            return False
        around = self.neighbours(strongest_first=bool(len(cut)) or not is_gaussian(self.test))
        no_pivots = np.full(len(around.nodes), NONE)
        ends = np.arange(self.size), around.starts, around.nodes
        searches = Searches(*ends, pools, 0 * pools, no_pivots, around.twins)
        self.try_sets(searches, depth, "sets", around.edges)
        return True

    def may_separate(self, node: int, x: int, y: int) -> bool:
        """Whether the knowledge lets `node` be an ancestor of x or y."""
        return not (len(self._later) and self._later[node, x] and self._later[node, y])

    def best_sets(self, searches: Searches, sizes: range, label: str, enough: float = 1.0) -> Best:
        return best_sets(self.test, searches, sizes, label, self.problem.jobs, enough, self._later)

    def try_sets(
        self, searches: Searches, depth: int, kind: str, edges: np.ndarray, at: Any = np.s_[:]
    ) -> None:
        """Try the sets of one size, and drop those `edges`, of the members `at`, that they cut."""
        label, sizes = f"Testing {kind} of {depth}", range(depth, depth + 1)
        best = self.best_sets(searches, sizes, label, self.alpha)
        self._cut(edges, best.p_values[0, at], best.sets[0, at])

    def _cut(self, edges: np.ndarray, p_values: np.ndarray, sets: np.ndarray) -> None:
        """Take in these tests of these edges, and drop those that are separated."""
        before = self.p_values.copy()
        np.maximum.at(self.p_values, edges, p_values)
        gone = self.p_values > self.alpha
        if (required := self.problem.required) is not None:
            gone &= ~(required[self.edges[:2]] | required.T[self.edges[:2]])
        winners, slots = np.flatnonzero(p_values == self.p_values[edges]), np.zeros(len(gone), int)
        slots[edges[winners]] = winners
        keys = self.keys(*self.edges[:2])
        self.removed.append(Removed(keys[gone], sets[slots[gone]], self.p_values[gone]))
        if self._confirms:
            closer = (self.p_values > before) & ~gone
            self._closest.update(
                zip(keys[closer].tolist(), map(tuple, sets[slots[closer]].tolist()))
            )
        self.drop(gone)

    def _revisit(self, hubs: np.ndarray) -> None:
        """Restore the edges that these hubs lost.

        A hub's other neighbours stand in for it. Given enough of them little of it is left to
        test, and among so many sets some cancel its effect. So a pair is decided again from its
        other end, by the subsets of that end's Markov blanket, which holds no such stand-ins.
        """
        first, second, strength = self._dependent
        lost, ties = ~self.joins(first, second), np.zeros(self.size)
        for hub, other in (first, second), (second, first):
            np.maximum.at(ties, other[lost & hubs[hub]], strength[lost & hubs[hub]])
        most = min(np.count_nonzero(ties), max(_PAIRS_REVISITED // self.size, 50))
        related = {
            node: [*first[second == node].tolist(), *second[first == node].tolist()]
            for node in np.argsort(-ties, kind="stable")[:most].tolist()
        }
        blankets = markov_blankets(self.test, related, self.alpha, self.problem.jobs)
        around = self.neighbours(strongest_first=False).lists()
        plan = {
            node: (blanket, sorted(set(around[node]).difference(blanket)))
            for node, blanket in blankets.items()
            if (size := len(blanket)) <= self.max_depth + 1
            and affordable(self.test, np.array(size), np.array(size), size) == size
        }
        if not plan:
            return
        searches = searches_for(plan)
        sizes = range(min(searches.pools.max(), self.max_depth) + 1)
        best = self.best_sets(searches, sizes, "Testing at hubs")
        p_values, sets = best.p_values[0], best.sets[0]
        keys = self.keys(np.repeat(searches.centres, np.diff(searches.starts)), searches.members)
        # To overrule the test that removed an edge, the evidence must be far stronger than usual.
        back = keys[(p_values >= 0) & (p_values <= self.alpha**2)]
        self.restore(np.setdiff1d(back, keys[p_values > self.alpha]))
        joined, edges = _find(self.keys(*self.edges[:2]), keys)
        self._cut(edges, p_values[joined], sets[joined])

    def restore(self, keys: np.ndarray) -> None:
        """Join these pairs again. Each must be dependent given nothing."""
        self.restored.update(keys[~np.isin(keys, self.keys(*self.edges[:2]))].tolist())
        now, every = self.keys(*self.edges[:2]), self.keys(*self._dependent[:2])
        kept = np.isin(every, np.append(now, keys))
        p_values = np.zeros(np.count_nonzero(kept))
        p_values[np.searchsorted(every[kept], now)] = self.p_values
        self.edges, self.p_values = self._dependent.take(kept), p_values
        self.removed = [
            Removed(*(part[~np.isin(one.keys, keys)] for part in one)) for one in self.removed
        ]

    def _confirm(self) -> None:
        """Drop the edges that the test's more careful form separates, or the clusters' totals."""
        around, required = self.neighbours(strongest_first=False).lists(), self.problem.required
        tests = [self.test]
        if self._clusters is not None:
            from whyfore.stats.independence.clustered import Clustered

            tests.append(Clustered(self.test, self._clusters))
        p_values, sets = self.p_values.copy(), np.full((len(self.p_values), 1), NONE)
        # A condition that lacks many rows would remove edges through loss of power alone.
        full = {*np.flatnonzero(self.test.filled >= FEW_LEFT).tolist()}
        for edge, (x, y) in enumerate(self.pairs()):
            if required is not None and (required[x, y] or required[y, x]):
                continue
            closest = tuple(sorted(full & {*self._closest.get(x * self.size + y, ())}))
            common = (z for z in full & {*around[x]} & {*around[y]} if self.may_separate(z, x, y))
            shared = tuple(sorted(common))[: min(self.max_depth, _MOST_SHARED)]
            for test in tests:
                found = test.confirm(x, y, closest, shared, self.alpha)
                if found and len(given := found[0]) <= self.max_depth:
                    self.confirmed[x, y], p_values[edge] = found[1], found[1].p_value
                    wider = max(len(given) - sets.shape[1], 0)
                    sets = np.pad(sets, ((0, 0), (0, wider)), constant_values=NONE)
                    sets[edge, : len(given)] = given
                    break
        if self.confirmed:
            self._cut(np.arange(len(p_values)), p_values, sets)

    def drop(self, gone: np.ndarray) -> None:
        self.edges, self.p_values = self.edges.take(~gone), self.p_values[~gone]

    def separations(
        self, a: np.ndarray, b: np.ndarray, middle: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For pairs that a set of one or more separated: its p-value, and if it holds `middle`."""
        p_values, holds, keys = np.full(len(a), -1.0), np.zeros(len(a), bool), self.keys(a, b)
        for removed in self.removed:
            found, places = _find(removed.keys, keys)
            p_values[found] = removed.p_values[places]
            holds[found] = (removed.sets[places] == middle[found, None]).any(axis=1)
        return p_values, holds

    def separator(self, a: int, b: int) -> tuple[int, ...] | None:
        """The separating set of two nodes, or None if none was found."""
        given = self.separators(np.array([a]), np.array([b]))[0]
        return given if given is not None or self.test(a, b).p_value <= self.alpha else ()

    def separators(self, a: np.ndarray, b: np.ndarray) -> list[tuple[int, ...] | None]:
        """The set that removed each pair's edge; None for a pair that never had one, or has."""
        keys, sets = self.keys(a, b), dict[int, tuple[int, ...]]()
        for removed in self.removed:
            found, places = _find(removed.keys, keys)
            for key, nodes in zip(keys[found].tolist(), removed.sets[places].tolist()):
                sets[key] = tuple(node for node in nodes if node != NONE)
        return [sets.get(key) for key in keys.tolist()]


def _find(ordered: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of `wanted` are in `ordered`, and where those are."""
    places = np.searchsorted(ordered, wanted)
    found = places < len(ordered)
    found[found] = ordered[places[found]] == wanted[found]
    return found, places[found]
