"""Whether one link's slope differs between regimes, and which those are.

The test is a score test from the regression in which nothing changes. Over time it is maximised
over the change points, after Andrews (1993, doi:10.2307/2951764), with a Bonferroni bound in place
of his tables. Stationary series can seem to change in many ways, so the regression has curves and
products, outliers and wild spells get less weight, and the variance is robust to
heteroskedasticity and autocorrelation (HAC).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import chdtrc, chdtri

from whyfore.discovery.temporal.regimes.window import FEWEST_ROWS, Context, complete, residuals

_CELLS, _BINS, _FIXED_PERIODS = 60, 200, 16
_MOST_PERIODS, _MOST_GROUPS = 12, 6
_SHORTEST = 0.04  # of the rows, for a period
_PLACES = 80  # the independent tests that a search for one change point amounts to
_PENALTY = 10.0  # for each further change point
_KNOTS = np.array([-1.5, -0.7, 0, 0.7, 1.5])[:, None]
_ROWS_PER_CURVE = 60
_SPELL = 51  # rows over which the noise's size is averaged
_FAR = 2.5


class Regimes(NamedTuple):
    """`labels` has each row's regime, or -1 for a row that the context does not cover."""

    p_value: float
    context: Context
    labels: np.ndarray


class Scores:
    """Each row's part in the slope of `target` on `source`, given the `others` and `fixed` terms.

    All are standardised, with the rows along the last axis. An incomplete row has no weight.
    """

    def __init__(
        self, source: np.ndarray, target: np.ndarray, others: np.ndarray, fixed: np.ndarray
    ):
        kept = complete(source[None], target[None], others, fixed)
        x, y, others = source[kept], target[kept], others[:, kept]
        bent = others[: len(x) // _ROWS_PER_CURVE].clip(-4, 4)
        curves = np.maximum(x - _KNOTS, 0), np.abs(bent), np.tanh(bent), bent * x
        design = np.vstack([np.ones_like(x), x, others, fixed[:, kept], *curves])
        self.x, self.errors, self.weights = np.zeros((3, len(source)))
        self.inflation, self.least_long_run = len(x) / max(len(x) - len(design), 1), 1.0
        if len(x) < len(design) + FEWEST_ROWS:
            return
        errors, leverage = residuals(design, y), 1 / np.maximum(1, (x / _FAR) ** 2)
        for _ in range(2):
            if (size := np.abs(errors)).mean() < 1e-5:  # the target is determined
                return
            local = uniform_filter1d(np.minimum(size, 5 * size.mean()), _SPELL)
            local = np.maximum(local, 0.3 * size.mean())
            weights = leverage / (local * np.maximum(local, size / _FAR))
            errors = residuals(design, y, weights)
        self.x[kept], self.errors[kept] = x - np.average(x, weights=weights), errors
        self.weights[kept] = weights
        # Where the graph leaves out something slow, the scores' memory outlasts any HAC window.
        memory = math.prod(one[1:] @ one[:-1] / (one @ one + 1e-12) for one in (x, errors))
        self.least_long_run = max(1, (1 + memory) / (1 - memory))

    def regimes(self, context: Context) -> Regimes:
        """The likeliest regimes, with a p-value that allows for the search."""
        labels = np.full(len(self.x), -1)
        if not self.weights[context.order].any():
            return Regimes(1.0, context, labels)
        if context.is_time:
            labels = _labels(context, bounds := self._periods(context), len(self.x))
            points, places = len(bounds) - 2, min(_PLACES, len(context.bounds) - 2)
            searched = max(places**points / math.factorial(points), 1)
            # Fixed periods cost no search, so they show many small changes better.
            fixed = context.cells(min(_FIXED_PERIODS, len(context.order) // FEWEST_ROWS))
            unsearched = self.p_value(context, _labels(context, fixed, len(self.x)))
            p_value = 2 * min(searched * self.p_value(context, labels), unsearched, 0.5)
            return Regimes(p_value if points else 1.0, context, labels)
        units = _labels(context, context.bounds, len(self.x))[context.order]
        slopes, precision = self._by_group(context.order, units, centre=True)
        labels[context.order] = _groups(slopes, precision)[units]
        parts = _deviations(slopes, precision)
        single = parts / np.maximum(1 - precision / precision.sum(), 1e-9)
        p_values = chdtrc(len(parts) - 1, parts.sum()), len(parts) * chdtrc(1, single.max())
        return Regimes(min(1, 2 * min(p_values)), context, labels)

    def p_value(self, context: Context, labels: np.ndarray) -> float:
        """For one slope in all of these regimes, whether or not each has a level of its own."""
        groups = labels[context.order]
        if groups.max() < 1 or not self.weights[context.order].any():
            return 1.0
        fits = (self._by_group(context.order, groups, centre) for centre in (False, True))
        return float(chdtrc(groups.max(), min(_deviations(*fit).sum() for fit in fits)))

    def _by_group(
        self, order: np.ndarray, groups: np.ndarray, centre: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each group's slope, less the common one, and its precision."""
        x, errors, weights = self.x[order], self.errors[order], self.weights[order]

        def sums(values: np.ndarray) -> np.ndarray:
            return np.bincount(groups, values)

        if centre:
            total = sums(weights) + 1e-12
            x, errors = (one - (sums(weights * one) / total)[groups] for one in (x, errors))
        scores, information = weights * x * errors, sums(weights * x * x) + 1e-12
        slopes, variance = sums(scores) / information, sums(scores**2)
        # A group that happens to lack rare events would otherwise seem exact.
        variance = np.maximum(variance, information * variance.sum() / information.sum())
        left = scores - weights * x * x * slopes[groups]
        span = round(2 * len(left) ** (1 / 3))
        long_run = span * np.sum(uniform_filter1d(left, span, mode="constant") ** 2)
        variance *= self.inflation * max(self.least_long_run, long_run / (left @ left + 1e-300))
        return slopes, information**2 / (variance + 1e-12)

    def _periods(self, context: Context) -> np.ndarray:
        """The bounds of the periods in the context's order: the best on a grid, then each moved."""
        weighted = (self.weights * self.x)[context.order]
        scores, information = weighted * (self.errors[context.order], self.x[context.order])
        scale = information.sum() / (scores @ scores + 1e-300)
        sums = np.pad(np.cumsum([scale * scores, scale * information], axis=1), ((0, 0), (1, 0)))
        grid, least = context.cells(_CELLS), max(FEWEST_ROWS, _SHORTEST * len(scores))
        allowed = grid - grid[:, None] >= least
        gains, partitions = _partitions(sums[0, grid], sums[1, grid], allowed, _MOST_PERIODS)
        if not np.isfinite(gains[0]):
            return grid[[0, -1]]
        bounds = grid[partitions[np.argmax(gains - _PENALTY * np.arange(len(gains)))]]
        for place in range(1, len(bounds) - 1):
            start, stop = bounds[place - 1], bounds[place + 1]
            tried = context.bounds[
                (start + least <= context.bounds) & (context.bounds <= stop - least)
            ]
            gain = sum(_gain(*(sums[:, tried] - sums[:, [end]])) for end in (start, stop))
            bounds[place] = tried[np.argmax(gain)]
        return bounds


def _labels(context: Context, bounds: np.ndarray, rows: int) -> np.ndarray:
    labels = np.full(rows, -1)
    labels[context.order] = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    return labels


def _deviations(slopes: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The terms of Cochran's Q."""
    return precision * (slopes - precision @ slopes / precision.sum()) ** 2


def _gain(scores: np.ndarray, information: np.ndarray) -> np.ndarray:
    return scores**2 / (np.abs(information) + 1e-9)


def _partitions(
    scores: np.ndarray, information: np.ndarray, allowed: np.ndarray, most: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """From cumulative sums, the gain and bounds of the best partition into 2 to `most` parts."""
    gain = _gain(scores - scores[:, None], information - information[:, None])
    gain = np.where(allowed, gain, -np.inf)
    best, paths = gain[0], np.column_stack([np.zeros(len(gain), int), np.arange(len(gain))])
    gains, partitions = [], []
    for _ in range(most - 1):
        longer = best[:, None] + gain
        best, paths = longer.max(axis=0), np.column_stack([paths[longer.argmax(0)], paths[:, -1]])
        gains.append(best[-1])
        partitions.append(paths[-1])
    return np.array(gains), partitions


def _groups(slopes: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Each unit's group: the fewest, by rising slope, within which none clearly differs."""
    slopes = slopes - precision @ slopes / precision.sum()
    bins = np.rint(_BINS * slopes / (np.ptp(slopes) + 1e-300))
    bins = np.unique(bins, return_inverse=True)[1]
    sums = [np.r_[0, np.bincount(bins, one).cumsum()] for one in (precision * slopes, precision)]
    allowed = ~np.tri(len(sums[0]), dtype=bool)
    gains, partitions = _partitions(sums[0], sums[1], allowed, min(_MOST_GROUPS, len(slopes)))
    freedom = np.maximum(len(slopes) - np.arange(2, len(gains) + 2), 1)
    enough = precision @ slopes**2 - gains <= chdtri(freedom, 0.001)
    bounds = partitions[np.argmax(enough if enough.any() else gains)]
    return np.searchsorted(bounds[1:-1], bins, "right")
