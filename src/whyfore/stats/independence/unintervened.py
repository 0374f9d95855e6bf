"""Any test on rows from several regimes. An intervention cuts a variable from its causes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from whyfore.stats.independence.testing import IndependenceTest, Outcome, untestable
from whyfore.stats.sample import Sample

_FEW_ROWS = 20
_MOST_KEPT = 16


class Unintervened(IndependenceTest):
    """A test on the rows where neither variable was set.

    If those are too few, as for a treatment that was always randomised, the pair is dependent when
    it is so where only one of them was set.

    Attributes:
        inner: the test on a sample that also has a copy of each target, missing where it was set.
        tested: for each variable, its copy, or else itself.
        scarce: for each pair, whether too few rows have neither set.
    """

    def __init__(self, sample: Sample, make: Callable[[Sample], IndependenceTest]) -> None:
        super().__init__(sample)
        assert sample.targets is not None and sample.regimes is not None
        self.make, self.targets, self.regimes = make, sample.targets, sample.regimes
        self.was_set, width = self.targets.T[:, self.regimes], len(sample.names)
        aimed = np.flatnonzero(self.was_set.any(axis=1) & ~self.was_set.all(axis=1))
        wider = sample.select([*range(width), *aimed])
        values = wider.values.astype(float, order="F", copy=False)
        values[:, width:][self.was_set[aimed].T] = np.nan
        self.inner = make(replace(wider, values=values))
        self.name, self.budget = self.inner.name, self.inner.budget
        self.tested = np.arange(width)
        self.tested[aimed] = width + np.arange(len(aimed))
        free, sizes = ~self.targets, np.bincount(self.regimes, sample.counts, len(self.targets))
        neither = (free.T * sizes) @ free
        self.scarce = (neither < max(_FEW_ROWS, sample.size / 20)) & (neither < sizes.sum())
        self._parts: dict[bytes, IndependenceTest | None] = {}

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        if not self.scarce[x, y]:
            return self.inner.compute(int(self.tested[x]), int(self.tested[y]), given)
        set_x, set_y = self.targets[:, x], self.targets[:, y]
        parts = map(self._within, (~set_x & ~set_y, set_x & ~set_y, set_y & ~set_x))
        return bonferroni([part(x, y, given) if part else untestable(0) for part in parts])

    def confirm(
        self, x: int, y: int, given: tuple[int, ...], shared: tuple[int, ...], alpha: float
    ) -> tuple[tuple[int, ...], Outcome] | None:
        if self.scarce[x, y]:
            return None
        return self.inner.confirm(int(self.tested[x]), int(self.tested[y]), given, shared, alpha)

    def _within(self, regimes: np.ndarray) -> IndependenceTest | None:
        """The test on the rows of these regimes, if there are any."""
        if (key := regimes.tobytes()) not in self._parts:
            if len(self._parts) >= _MOST_KEPT:
                self._parts.clear()
            rows = regimes[self.regimes]
            self._parts[key] = self.make(self.sample.take(rows)) if rows.any() else None
        return self._parts[key]


def bonferroni(outcomes: list[Outcome]) -> Outcome:
    """The strongest of several tests, with Bonferroni's correction."""
    tested = [outcome for outcome in outcomes if outcome.dof]
    best = min(tested or outcomes)
    return best._replace(p_value=min(best.p_value * max(len(tested), 1), 1.0))
