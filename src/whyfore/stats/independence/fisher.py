"""Fisher's z test of a partial correlation (Kalisch and Bühlmann 2007, arXiv:math/0510436).

Complete data need only their correlation matrix. With missing values it does test-wise deletion,
as the simplest case of `blocks`.
"""

import math
from functools import cached_property, partial
from statistics import NormalDist

import numpy as np

from whyfore.core.compiling import kernel
from whyfore.core.errors import WhyforeError, listed
from whyfore.stats.independence.blocks import DETERMINED, NEARLY_ONE, Block, Blocks
from whyfore.stats.independence.testing import IndependenceTest, Outcome, Pairs, untestable
from whyfore.stats.standardising import moments


class FisherZ(IndependenceTest):
    """The effect size is the partial correlation."""

    name = "fisher-z"
    budget = 50_000

    def _prepare(self) -> None:
        sample = self.sample
        if unordered := [sample.names[column] for column in np.flatnonzero(sample.levels > 2)]:
            raise WhyforeError(
                f"Fisher's z needs numeric or binary columns, not the categories of "
                f"{listed(unordered)}; use test='mixed'."
            )

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        if self.sample.has_missing:
            return self.blocks.outcome(x, y, given)
        if self._constant[x] or self._constant[y]:
            return untestable(self.sample.size)
        columns = np.array([*given, x, y])
        return _outcome(_partial(self.sample.correlation, columns), self.sample.size, len(given))

    def dependent_pairs(self, alpha: float) -> Pairs:
        correlation = self.sample.correlation
        sizes = self.sample.pair_sizes if self.sample.has_missing else self.sample.size
        critical = -NormalDist().inv_cdf(alpha / 2)
        least = np.tanh(critical / np.sqrt(np.maximum(sizes - 3, 1e-9)))
        least = np.broadcast_to(np.where(sizes > 3, least, np.inf), correlation.shape)
        seconds = [
            np.flatnonzero(np.abs(correlation[x, x + 1 :]) >= least[x, x + 1 :]) + (x + 1)
            for x in range(len(correlation))
        ]
        first = np.repeat(np.arange(len(seconds)), [len(row) for row in seconds])
        second = np.concatenate(seconds)
        return Pairs(first, second, np.abs(correlation[first, second]))

    @cached_property
    def _constant(self) -> np.ndarray:
        return np.ptp(self.sample.values, axis=0) == 0

    @cached_property
    def blocks(self) -> Blocks:
        lines = (partial(_line, *pair) for pair in zip(*moments(self.sample.values)))
        return Blocks(self.sample, [Block(line, 1, np.ones(1)) for line in lines])


def _line(centre: float, deviation: float, values: np.ndarray) -> np.ndarray:
    return (values - centre) / (deviation or math.inf)


def _outcome(correlation: float, rows: float, conditions: int) -> Outcome:
    dof = rows - conditions - 3
    if dof <= 0 or math.isnan(correlation):
        return untestable(rows)
    z = math.sqrt(dof) * math.atanh(max(-NEARLY_ONE, min(NEARLY_ONE, correlation)))
    return Outcome(math.erfc(abs(z) / math.sqrt(2)), z, max(-1.0, min(1.0, correlation)), dof, rows)


@kernel
def _partial(covariance: np.ndarray, columns: np.ndarray) -> float:
    """The correlation of the last two columns given the rest; NaN if either is determined."""
    size = len(columns)
    left = np.empty((size, size))
    for i in range(size):
        for j in range(i + 1):
            left[i, j] = covariance[columns[i], columns[j]]
    for pivot in range(size - 2):
        if left[pivot, pivot] > DETERMINED:
            for i in range(pivot + 1, size):
                slope = left[i, pivot] / left[pivot, pivot]
                for j in range(pivot + 1, i + 1):
                    left[i, j] -= slope * left[j, pivot]
    x, y = size - 2, size - 1
    if left[x, x] <= DETERMINED or left[y, y] <= DETERMINED:
        return math.nan
    return left[y, x] / math.sqrt(left[x, x] * left[y, y])
