"""PCMCI+: lagged and contemporaneous links (Runge, 2020, algorithms 1 and 2, arXiv:2003.03685).

PC1 finds a superset of each series' lagged parents. The PC algorithm then runs over the
contemporaneous neighbours only, with MCI tests: each is also given the lagged parents of both ends.

Colliders go by the majority rule. A triple whose vote ties is ambiguous, and directs nothing.

Departures from the paper: a conflict is drawn as `--` and named in a note, there being no `x-x`
mark; and arrows that form a cycle count as conflicts too.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from whyfore.core.errors import listed, require_between
from whyfore.core.notes import Note
from whyfore.core.progress import task
from whyfore.discovery.learner import Found
from whyfore.discovery.temporal.links import Links, separator_by_name
from whyfore.discovery.temporal.pcmci.contemporaneous import Triple, orient
from whyfore.discovery.temporal.pcmci.pc1 import pc1
from whyfore.discovery.temporal.preparation.series import Series
from whyfore.discovery.temporal.testing.significance import fdr_adjusted, level_for
from whyfore.discovery.temporal.testing.testers import Tester, is_linear, tester_for
from whyfore.graph.primitives.pdag import Pair


def learn(
    series: Series,
    *,
    alpha: float | None = None,
    pc_alpha: float | None = None,
    test: str = "auto",
    fdr: bool = False,
) -> Found:
    """Find lagged and contemporaneous links, assuming no hidden common cause.

    Args:
        alpha: the level of the final links; with `fdr`, the false discovery rate.
        pc_alpha: the level of the first stage. Either level stands for both if given alone.
        fdr: adjust the p-values by Benjamini and Hochberg's method.
    """
    if pc_alpha is not None:
        require_between("pc_alpha", pc_alpha, 0, 1)
    alpha, pc_alpha = (pc_alpha if alpha is None else alpha), pc_alpha or alpha
    alpha, notes = level_for(series, alpha, fdr)
    # A link that the first stage drops is lost for good, so by default that stage is lenient.
    pc_alpha = pc_alpha or (min(0.05, 10 * alpha) if is_linear(series, test) else alpha)
    tester = tester_for(series, test, series.depth)
    rows = len(series.rows(series.depth))
    skeleton = Skeleton(tester, series.banned, series.demanded, pc_alpha, rows // 3)
    skeleton.thin(alpha)
    strength, p_values = skeleton.figures()
    if fdr:
        p_values = fdr_adjusted(p_values)
        skeleton.drop(p_values > alpha)
    present, conflicts = skeleton.oriented(alpha)
    disputed = [(series.sample.names[a], series.sample.names[b]) for a, b in conflicts]
    if disputed:
        pairs = listed([f"{a} -- {b}" for a, b in disputed], 3)
        text = (
            f"The tests conflict about the contemporaneous direction of {pairs}; it is left "
            "open. Chance can do this, or a hidden cause, which lpcmci allows."
        )
        notes.append(Note("conflicting-tests", text, sorted(set().union(*disputed))))
    details = {"rows": rows, "test": tester.name, "alpha": alpha, "conflicts": disputed}
    found = Links(series, strength, p_values).found(present, [*notes, *tester.notes], details)
    return replace(found, separator=partial(separator_by_name, series, skeleton.separator))


class Skeleton:
    """The links that are left: `sources[target]` holds columns, lagged or contemporaneous."""

    def __init__(
        self, tester: Tester, banned: np.ndarray, demanded: np.ndarray, pc_alpha: float, most: int
    ) -> None:
        self.tester, self.width = tester, tester.width
        self.banned, self.demanded = banned, demanded
        self.chosen = pc1(tester, banned, demanded, pc_alpha, most)
        self.effect, self.p_value = self.chosen.effect.copy(), self.chosen.p_value.copy()
        possible = ~(banned[0] & banned[0].T)
        self.sources = [
            {*parents.tolist(), *np.flatnonzero(row).tolist()}
            for parents, row in zip(self.chosen.parents, possible)
        ]
        self.kept = demanded.copy()
        self.kept[0] |= demanded[0].T
        self._separators: dict[Pair, list[int]] = {}
        for target, sources in enumerate(self.sources):
            self.p_value[target, list(sources)] = -1  # only the MCI tests count for these

    def thin(self, alpha: float) -> None:
        """The PC algorithm, with the neighbours fixed during each size of set."""
        with task("Testing each link") as work:
            for target in range(self.width):
                self._test_all(target, alpha)
                work.advance()
            for size in range(1, self.width):
                pools = [self._neighbours(target) for target in range(self.width)]
                for target in (target for target, pool in enumerate(pools) if len(pool) >= size):
                    for source in sorted(self.sources[target]):
                        pool = [near for near in pools[target] if near != source]
                        if len(pool) >= size:
                            self._test_subsets(source, target, pool, size, alpha)
                    work.advance()
                if max(map(len, pools)) <= size:
                    break

    def _test_all(self, target: int, alpha: float) -> None:
        sources = np.array(sorted(s for s in self.sources[target] if s > target), np.int64)
        extras = self.chosen.parents_of(sources, self.tester)
        results = self.tester.batch(target, self.chosen.parents[target], sources, extras, 1.0)
        for source, (effect, p_value) in zip(sources.tolist(), results.tolist()):
            self._record(source, target, effect, p_value, alpha)

    def _test_subsets(
        self, source: int, target: int, pool: list[int], size: int, alpha: float
    ) -> None:
        fixed, sizes = self._pasts(source, target), range(size, size + 1)
        sets, results = self.tester.subsets(source, target, fixed, pool, sizes, alpha)
        effect, p_value = results[results[:, 1].argmax()].tolist()
        self._record(source, target, effect, p_value, alpha)
        if p_value > alpha:
            self._separators[max(source, target), min(source, target)] = sets[-1].tolist()

    def _record(
        self, source: int, target: int, effect: float, p_value: float, alpha: float
    ) -> None:
        lag, variable = divmod(source, self.width)
        for near, far in [(target, source)] if lag else [(target, source), (source, target)]:
            if p_value > self.p_value[near, far]:
                self.effect[near, far], self.p_value[near, far] = effect, p_value
            if p_value > alpha and not self.kept[lag, variable, target]:
                self.sources[near].discard(far)

    def _neighbours(self, target: int) -> list[int]:
        """The contemporaneous neighbours, strongest first."""
        near = sorted(source for source in self.sources[target] if source < self.width)
        return sorted(near, key=lambda source: -abs(self.effect[target, source]))

    def _pasts(self, source: int, target: int) -> list[int]:
        own = self.chosen.parents_of(np.array([source]), self.tester)[0]
        return sorted({*self.chosen.parents[target].tolist(), *own.tolist()} - {source, -1})

    def separator(self, pair: Pair) -> list[int] | None:
        """The set that separated a pair in an MCI test."""
        source, target = pair
        tested = source < self.width or source in self.chosen.parents[target]
        if source in self.sources[target] or not tested or np.isnan(self.p_value[target, source]):
            return None
        return self._pasts(source, target) + self._separators.get(pair, [])

    def figures(self) -> tuple[np.ndarray, np.ndarray]:
        """Over [lag, source, target], each link's test with the largest p-value."""
        return self.effect.T.reshape(self.banned.shape), self.p_value.T.reshape(self.banned.shape)

    def drop(self, weak: np.ndarray) -> None:
        for source, target in np.argwhere((weak & ~self.kept).reshape(-1, self.width)).tolist():
            self.sources[target].discard(source)

    def oriented(self, alpha: float) -> tuple[np.ndarray, list[Pair]]:
        """The links over [lag, source, target], and the pairs whose direction was disputed."""
        apart: dict[Pair, list[int]] = {}
        for target in range(self.width):
            for middle in self._neighbours(target):
                for source in sorted(self.sources[middle] - self.sources[target]):
                    if source > target:
                        apart.setdefault((source, target), []).append(middle)
        shares: dict[Triple, float] = {}
        with task("Orienting contemporaneous links", len(apart)) as work:
            for (source, target), middles in apart.items():
                sets = self._all_separators(source, target, alpha)
                for middle in middles:
                    votes = [middle in given for given in sets]
                    shares[source, middle, target] = sum(votes) / len(votes) if votes else 0.5
                work.advance()
        colliders = [triple for triple, share in shares.items() if share < 0.5]
        ambiguous = {triple for triple, share in shares.items() if share == 0.5}
        return orient(self.sources, colliders, ambiguous, self.banned, self.demanded)

    def _all_separators(self, source: int, target: int, alpha: float) -> set[frozenset[int]]:
        """The subsets of either end's contemporaneous neighbours that separate the pair."""
        fixed, found = self._pasts(source, target), set[frozenset[int]]()
        for end in (target, source) if source < self.width else (target,):
            pool = self._neighbours(end)
            sets, results = self.tester.subsets(source, target, fixed, pool, range(len(pool) + 1))
            found |= {frozenset(given) - {-1} for given in sets[results[:, 1] > alpha].tolist()}
        return found
