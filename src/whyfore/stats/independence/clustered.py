"""Any test of independence on rows that are independent only between clusters.

The products of the two variables' residuals are summed within each cluster, and those totals are
tested for a mean of zero: by a t test for one product, and Satterthwaite's F for several.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import fdtrc

from whyfore.stats.independence.mixed import Mixed
from whyfore.stats.independence.testing import IndependenceTest, Outcome
from whyfore.stats.regression.clusters import Clusters

_MOST_FEATURES = 16  # of each variable


class Clustered(IndependenceTest):
    """`inner`'s outcome, with the larger of its p-value and that of the clusters' totals."""

    def __init__(self, inner: IndependenceTest, clusters: np.ndarray) -> None:
        super().__init__(inner.sample)
        self.inner, self.name = inner, inner.name
        self.clusters = Clusters(np.unique(clusters, return_inverse=True)[1])
        self.residuals = inner if isinstance(inner, Mixed) else Mixed(inner.sample)

    def each(self, pairs: list[tuple[int, int]], given: Iterable[int]) -> Iterator[Outcome]:
        given = tuple(given)
        for (x, y), _ in zip(pairs, self.inner.each(pairs, given)):
            yield self(x, y, given)

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        outcome = self.inner(x, y, given)
        if not outcome.dof or (found := self.residuals.features(x, y, given)) is None:
            return outcome
        rows, a, b = found
        clusters = self.clusters if isinstance(rows, slice) else Clusters(self.clusters.codes[rows])
        weighted = b.T[:_MOST_FEATURES] * self.sample.weights[rows]
        totals = np.vstack([clusters.totals(line * weighted) for line in a.T[:_MOST_FEATURES]])
        totals = totals[:, np.bincount(clusters.codes) > 0]
        return outcome._replace(p_value=max(outcome.p_value, _p_value(totals)))

    def confirm(
        self, x: int, y: int, given: tuple[int, ...], shared: tuple[int, ...], alpha: float
    ) -> tuple[tuple[int, ...], Outcome] | None:
        found = ((one, self(x, y, one)) for one in ((), given, shared))
        return next((pair for pair in found if pair[1].dof and pair[1].p_value > alpha), None)


def _p_value(totals: np.ndarray) -> float:
    count, mean = totals.shape[1], totals.mean(axis=1)
    spread = (totals - mean[:, None]) @ (totals - mean[:, None]).T
    if count < 2 or not spread.trace() > 0:
        return 1.0
    dof = spread.trace() ** 2 / np.square(spread).sum()
    return float(fdtrc(dof, dof * (count - 1), count * (count - 1) * mean @ mean / spread.trace()))
