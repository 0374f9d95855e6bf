"""The log odds that a link within a step runs the way that the order has it.

They are a logistic regression, fitted by `benchmarks/fit_series.py`, on what the reverse would lose
in likelihood, and on the third-order asymmetry of the two series (Hyvärinen and Smith, 2013, JMLR
14). That asymmetry outlasts smoothing and measurement noise, which mislead the likelihood. Its sign
is that of the shocks' skewness, which is taken to be positive unless the series show otherwise.
"""

import math

import numpy as np
from scipy.special import chdtrc, expit, ndtri

from whyfore.discovery.temporal.structural.evidence import autocorrelations
from whyfore.discovery.temporal.structural.order import OrderSearch, Pair

DIRECTION = np.array([1.22, 0.74, 2.64])
_SLOPE = 0.56  # of `x * _size(x)` on a normal x; taking it out leaves a contrast for skewness
_ENDLESS = 1e6  # stands for the loss of a reverse that the knowledge rules out
_UPWARD = 0.5  # a saturating sensor can leave upward bursts with this much negative skewness


def direction_terms(search: OrderSearch) -> dict[Pair, np.ndarray]:
    """For each link within a step, the terms that `DIRECTION` weighs. Each changes sign with it."""
    values, pairs = search.window.source.values, [*search.links()]
    numeric = [pair for pair in pairs if search.numeric[[*pair]].all()]
    asymmetries = {(a, b): _asymmetry(values[a], values[b]) for a, b in numeric}
    skewed = _skewed(values[np.unique(numeric)], [*asymmetries.values()]) if numeric else 0.0
    terms = {}
    for pair in pairs:
        loss, gaussian, _ = search.rival(*pair)
        if pair in asymmetries:
            margin, asymmetry = np.arcsinh([min(loss, _ENDLESS) / 4, asymmetries[pair]])
            terms[pair] = np.array([margin * (1 - skewed), margin * skewed, asymmetry * skewed])
        else:  # with labels or missing values the fit is rough, so only a wide margin counts
            terms[pair] = np.array([math.asinh(min(gaussian, _ENDLESS) / 16), 0, 0])
    return terms


def _skewed(values: np.ndarray, asymmetries: list[float]) -> float:
    """From 0 to 1: how clearly these series or their links are skewed. If not, those are noise."""
    excess = -ndtri(chdtrc(len(asymmetries), np.square(asymmetries).sum()))
    odd = np.mean(values * (_size(values) - _SLOPE), axis=0)
    return float(expit(2.5 * (max(excess, abs(_z(odd)) - 0.3) - 2)))


def _asymmetry(x: np.ndarray, y: np.ndarray) -> float:
    """A z statistic that is positive if x, standardised like y, is the cause."""
    alike = x @ y > 0
    y = y if alike else -y
    skewness = (x**2 @ x + y**2 @ y) / (2 * len(x)) + _UPWARD * alike
    return _z(_size(x) * y - _size(y) * x) * math.tanh(3 * skewness)


def _z(values: np.ndarray) -> float:
    """Their mean over its standard error, which allows for autocorrelation."""
    centred = values - values.mean()
    variance = centred @ centred * max(1 + 2 * autocorrelations(centred)[:5].sum(), 1)
    return values.sum() / math.sqrt(variance + 1e-12)


def _size(values: np.ndarray) -> np.ndarray:
    """Like a square near 0, but it grows only as fast as the value, so an outlier counts little."""
    sizes = np.sqrt(1 + values**2)
    return sizes - sizes.mean(axis=-1, keepdims=True)
