"""Centring and standardising a variable, or each column of a matrix.

`counts` says how many observations each row stands for; None means one each.
"""

import numpy as np


def mean(values: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """The mean of the values that are not missing; 0 if there are none."""
    counts = np.ones(len(values)) if counts is None else counts
    totals, sizes = counts @ values, counts.sum()
    if np.isnan(totals).any():
        seen = ~np.isnan(values)
        totals, sizes = counts @ np.where(seen, values, 0), counts @ seen
    return totals / np.maximum(sizes, 1e-300)


def centred(values: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    return values - mean(values, counts)


def moments(values: np.ndarray, counts: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation, which is exactly 0 for a constant."""
    centre = mean(values, counts)
    squares = values - centre
    squares *= squares
    deviation = np.sqrt(mean(squares, counts))
    # Rounding in a constant's mean leaves it a deviation of a few units in the last place.
    constant = deviation <= 1e-9 * np.abs(centre)
    if constant.any() and len(values):
        constant &= ~(np.fmax.reduce(values) > np.fmin.reduce(values))
    return centre, np.where(constant, 0, deviation)


def standardised(values: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """Mean 0 and variance 1. A constant becomes 0, and missing values stay NaN."""
    centre, deviation = moments(values, counts)
    scores = values - centre
    scores /= np.where(deviation > 0, deviation, np.inf)
    return scores


def whitening(covariance: np.ndarray, least: float) -> np.ndarray:
    """What makes variables orthonormal, less the directions with at most `least` variance."""
    variances, axes = np.linalg.eigh(covariance)
    return axes[:, variances > least] / np.sqrt(variances[variances > least])
