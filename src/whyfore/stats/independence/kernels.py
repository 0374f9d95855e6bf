"""Kernel tests of conditional independence, which find dependence of any shape.

`kci` is KCI (Zhang, Peters, Janzing and Schölkopf 2011, arXiv:1202.3775), and HSIC (Gretton et al.
2007) when nothing is given. Departures: each kernel matrix is replaced by a pivoted Cholesky
factor, and the null distribution allows for each row's leverage, without which it rejects too often
given several variables. `kci-paper` keeps the paper's null distribution.

`rff` is RCoT (Strobl, Zhang and Visweswaran 2019, doi:10.1515/jci-2018-0017), on random Fourier
features. Departures, which hold its level under strongly nonlinear relations: each condition also
has features of its own, and those of x and y are taken after their regression on the conditions.
"""

import math

import numpy as np
from scipy.special import ndtri

from whyfore.core.errors import WhyforeError
from whyfore.stats.features import coordinates, kernel_factor
from whyfore.stats.independence.residuals import cross_covariance_test, normalised, residual_test
from whyfore.stats.independence.testing import IndependenceTest, Outcome, untestable
from whyfore.stats.smoothing import Smoother, gram, linear_residuals
from whyfore.stats.standardising import centred, mean, standardised

MAX_KCI_ROWS = 50_000
_RIDGE = 1e-3
_MOST_RANK = 600
_SQUARED_WIDTH = 0.9  # of HSIC's kernel: the median distance between two standard normal values
_STEP = 0.9
_CENTRES = _STEP * np.arange(-6, 7, dtype=np.float32)[:, None]
_HEIGHT = math.sqrt(_STEP / math.sqrt(math.pi * _SQUARED_WIDTH / 2))  # the kernel's peak is then 1

_Counts = np.ndarray | None
# The features of x and of y, and the regression on those of any conditions.
_Features = tuple[np.ndarray, np.ndarray, Smoother | None]


def hsic(a: np.ndarray, b: np.ndarray, counts: _Counts = None) -> Outcome:
    """The HSIC test of two variables. The statistic is n times HSIC."""
    return cross_covariance_test(hsic_features(a, counts).T, hsic_features(b, counts).T, counts)


def hsic_features(values: np.ndarray, counts: _Counts = None) -> np.ndarray:
    """Centred features of a Gaussian kernel, by rows. HSIC is their cross-covariance's norm.

    The kernel is the integral of a product of two bumps over their centre, here summed on a grid.
    """
    bumps = standardised(values, counts).clip(-5, 5).astype(np.float32) - _CENTRES
    bumps *= bumps
    bumps *= -1 / _SQUARED_WIDTH
    bumps += math.log(_HEIGHT)
    np.exp(np.maximum(bumps, -20, out=bumps), out=bumps)  # subnormal numbers are very slow
    bumps -= np.average(bumps, 1, counts, keepdims=True).astype(np.float32)
    return bumps


class _KernelTest(IndependenceTest):
    """The effect size is the root of the features' normalised cross-covariance."""

    allows_for_leverage = True
    skewed = False

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        rows = self.complete_rows([x, y, *given])
        counts = None if self.sample.counts is None else self.sample.counts[rows]
        size = float(len(self.sample.values[rows, x]) if counts is None else counts.sum())
        if size < len(given) + 6:
            return untestable(size)
        a, b, *rest = (
            coordinates(self.sample.values[rows, column], self.sample.levels[column], counts)
            for column in (x, y, *given)
        )
        conditions = np.hstack(rest) if rest else a[:, :0]
        left = linear_residuals(np.hstack([a, b]), conditions, counts)
        left_a, left_b = np.hsplit(left, [a.shape[1]])
        if min(np.square(left_a).mean(), np.square(left_b).mean()) < 1e-11:
            return untestable(size)
        a, b, ridge = self._features((a, b, conditions), len(given), size, counts)
        if ridge is None:
            a, b = centred(a, counts), centred(b, counts)
            outcome = cross_covariance_test(a, b, counts, self.skewed)
        else:
            outcome = self._test_residuals(a, b, ridge, all(self.sample.levels[[x, y]]))
        if left_a.shape[1] == left_b.shape[1] == 1:
            trend = mean((left_a * left_b)[:, 0], counts)
            outcome = outcome._replace(effect_size=math.copysign(outcome.effect_size, trend))
        return outcome

    def _features(self, points: tuple, depth: int, size: float, counts: _Counts) -> _Features:
        raise NotImplementedError

    def _test_residuals(
        self, a: np.ndarray, b: np.ndarray, ridge: Smoother, discrete: bool
    ) -> Outcome:
        a, b, counts = ridge.residuals(a), ridge.residuals(b), ridge.counts
        own = [gram(block, counts) / ridge.size for block in (a, b)]
        spreads = [float(covariance.trace()) for covariance in own]
        if min(spreads) < 1e-7:
            return untestable(ridge.size)
        if not self.allows_for_leverage:
            return normalised(residual_test(a, b, counts, np.ones(len(a)), skewed=False), *own)
        kept, floor = 1 - ridge.leverage(), discrete * math.prod(spreads)
        return normalised(residual_test(a, b, counts, kept, floor, self.skewed), *own)


class KCI(_KernelTest):
    name = "kci"
    budget = 200

    def _prepare(self) -> None:
        if (rows := len(self.sample.values)) > MAX_KCI_ROWS:
            raise WhyforeError(
                f"The kci test takes at most {MAX_KCI_ROWS:,} rows, not {rows:,}; use test='rff'."
            )

    def _features(self, points: tuple, depth: int, size: float, counts: _Counts) -> _Features:
        x, y, conditions = points
        band = int(size >= 200) + int(size >= 1200)
        width = (1.2, 0.7, 0.4)[band] * math.sqrt(depth) if depth else (0.8, 0.5, 0.3)[band]
        width *= math.sqrt(size / (size - 1))  # the paper's unit is the sample standard deviation
        b = kernel_factor(y / width, 1e-5, _MOST_RANK)
        if not depth:
            return kernel_factor(x / width, 1e-5, _MOST_RANK), b, None
        a = kernel_factor(np.hstack([x, conditions / 2]) / width, 4e-3, _MOST_RANK)
        return a, b, Smoother(kernel_factor(conditions / width, 1e-4, _MOST_RANK), counts, _RIDGE)


class PaperKCI(KCI):
    name = "kci-paper"
    allows_for_leverage = False


class RandomFeatures(_KernelTest):
    name = "rff"
    skewed = True
    _last: tuple | None = None  # a search tests many pairs in a row given the same conditions

    def _features(self, points: tuple, depth: int, size: float, counts: _Counts) -> _Features:
        x, y, conditions = points
        random, ridge = np.random.default_rng(self.seed), None
        if depth:
            key: tuple = depth, conditions, counts
            last = self._last
            if last is None or not all(map(np.array_equal, key, last[0])):
                last = self._last = None  # frees its memory first
                waves = int(max(2, min(25 * depth**2, 150, size / 8)))
                each = max(1, min(16, waves // conditions.shape[1]))
                jointly = fourier_features(conditions, waves, 0.6 * depth**0.5, random)
                singly = [
                    fourier_features(line[:, None], each, 0.4, random) for line in conditions.T
                ]
                ridge = Smoother(np.vstack([jointly, *singly, conditions.T]).T, counts, _RIDGE)
                last = self._last = key, ridge, random.bit_generator.state
            _, ridge, random.bit_generator.state = last
            x, y = (_unit(ridge.residuals(side), counts) for side in (x, y))
        a, b = (fourier_features(side, 4, 1, random).T.astype(float) / 2 for side in (x, y))
        return a, b, ridge


def fourier_features(
    points: np.ndarray, waves: int, width: float, random: np.random.Generator
) -> np.ndarray:
    """Random Fourier features by rows, in single precision."""
    # One frequency from each slice of the Gaussian, so that a few already cover it.
    slices = np.tile(np.arange(waves), (points.shape[1], 1))
    shares = (random.permuted(slices, axis=1) + random.random(slices.shape)) / waves
    frequencies = ndtri((1 + shares) / 2) * random.choice([-1, 1], slices.shape)
    angles = (frequencies.T @ points.T / width).astype(np.float32)
    return np.vstack([np.cos(angles), np.sin(angles)])


def _unit(block: np.ndarray, counts: _Counts) -> np.ndarray:
    return block / math.sqrt(float(mean(np.square(block), counts).sum()) + 1e-6)
