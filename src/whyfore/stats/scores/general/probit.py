"""Ordered levels as a normal variable cut at thresholds: the ordered probit model.

It fits ratings, rounded numbers, counts and numbers with a floor alike, as no monotone map of the
levels changes it.
"""

import math
from typing import Any

import numpy as np

from whyfore.core.compiling import separate
from whyfore.stats.scores.general import work as w
from whyfore.stats.scores.general.arithmetic import (
    ONE,
    F,
    cross,
    dot,
    exp,
    fill,
    log,
    multiply,
    scalar,
    vector,
)
from whyfore.stats.scores.general.newton import MAX_STEPS, RIDGE, SETTLED, halve, newton_step
from whyfore.stats.scores.general.selection import MEAN_TERMS, combine, solve
from whyfore.stats.scores.general.work import Work

FAR = 9.0  # stands for an infinite threshold
AT_ZERO = 8 / math.pi  # the square of the slope of the normal distribution's log odds


@scalar
def _tail(x: Any) -> Any:
    """The normal distribution function and density, from log odds of x √(8/π + x²/4).

    That is right to 0.0003, and has the right tails.
    """
    root = np.sqrt(F(AT_ZERO) + F(0.25) * x * x)
    odds = exp(-x * root)
    below = ONE / (ONE + odds)
    return below, below * (odds * below) * (root + F(0.25) * x * x / root)


@vector
def _bounds(
    low: np.ndarray,
    high: np.ndarray,
    mean: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    logs: np.ndarray,
) -> None:
    """Centre each row's thresholds, and give its log probability and their densities over that."""
    for row in range(len(mean)):
        a, b = (
            min(max(low[row] - mean[row], F(-FAR)), F(7)),
            min(max(high[row] - mean[row], F(-7)), F(FAR)),
        )
        sign = ONE if a + b < 0 else -ONE  # two probabilities near 1 would cancel
        (first, before), (second, after) = _tail(sign * a), _tail(sign * b)
        share = max(sign * (second - first), F(1e-12))
        low[row], high[row], logs[row] = a, b, log(share)
        lows[row], highs[row] = before / share, after / share


@vector
def _derivatives(
    low: np.ndarray,
    high: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    slope: np.ndarray,
    both: np.ndarray,
) -> None:
    """The slope in the mean. `low` and `high` become the curvatures in it and each threshold."""
    for row in range(len(slope)):
        slope[row] = lows[row] - highs[row]
        low[row] = max(lows[row] * (slope[row] - low[row]), F(0))
        high[row] = max(highs[row] * (high[row] - slope[row]), F(0))
        both[row] = low[row] + high[row]


@vector
def _at_threshold(
    low: np.ndarray, high: np.ndarray, codes: np.ndarray, cut: int, out: np.ndarray
) -> None:
    """Each row's curvature in the mean and one threshold, which bounds just two levels."""
    under, over = np.uint8(cut), np.uint8(cut + 1)
    for row in range(len(out)):
        out[row] = high[row] * F(codes[row] == under) + low[row] * F(codes[row] == over)


@separate
def _information(work: Work, weights: np.ndarray, codes: np.ndarray, cuts: int, count: int) -> None:
    """Fill the matrix for the thresholds and then the slopes, with the gradient after them."""
    lines, matrix, chosen, size = work.lines, work.matrix, work.picks[MEAN_TERMS], cuts + count - 1
    low, high, lows, highs = (
        lines[w.STANDARD],
        lines[w.LOG_SPREAD],
        lines[w.WEIGHTS],
        lines[w.SPARE],
    )
    slope, both, sums = lines[w.RESIDUAL], lines[w.MEAN], work.cells
    _derivatives(low, high, lows, highs, slope, both)
    for i in range(size + 1):
        for j in range(size + 1):
            matrix[i, j] = 0.0
    for k in range(5 * cuts + 5):
        sums[k] = 0.0
    multiply(weights, low, low)
    multiply(weights, high, high)
    for row in range(len(codes)):
        at, upper = np.uint64(codes[row]) * np.uint64(5), weights[row] * highs[row]
        sums[at] += weights[row] * lows[row]
        sums[at + np.uint64(1)] += upper
        sums[at + np.uint64(2)] += upper * lows[row]
        sums[at + np.uint64(3)] += low[row]
        sums[at + np.uint64(4)] += high[row]
    for k in range(cuts):
        under, over = 5 * k, 5 * k + 5
        matrix[size, k] = sums[under + 1] - sums[over]
        matrix[k, k] = sums[under + 4] + sums[under + 2] + sums[over + 3] + sums[over + 2]
        if k:
            matrix[k, k - 1] = -sums[under + 2]
    multiply(weights, both, both)
    slopes, pulls, products = chosen[1:count], work.levels[0], work.products
    for k in range(cuts):
        _at_threshold(low, high, codes, k, pulls[k])
    multiply(weights, slope, pulls[cuts])
    cross(work.terms[0], work.terms, slopes, pulls, work.counting[: cuts + 1], products, False)
    for i in range(len(slopes)):
        for k in range(cuts):
            matrix[cuts + i, k] = -products[k, i]
        matrix[size, cuts + i] = products[cuts, i] - RIDGE * work.vectors[4, cuts + i]
    cross(both, work.terms, slopes, work.terms, slopes, products, True)
    for i in range(len(slopes)):
        for j in range(i + 1):
            matrix[cuts + i, cuts + j] = products[i, j]


@separate
def start_probit(
    work: Work, weights: np.ndarray, group: int, levels: int, count: int, ranks: int
) -> None:
    """First coefficients, from the levels' shares and a regression of the term `ranks`."""
    values, size, below = work.vectors[4], dot(weights, work.terms[0]), 0.0
    solve(work, weights, group, work.picks[MEAN_TERMS, : count + 1], count, ranks, 0.0)
    stretch = min(math.sqrt(size / work.vectors[0, count]), 6.0)
    for k in range(levels - 1):
        below += math.exp(work.cells[-1 - k])
        odds = math.log(min(below, 1 - 1e-7) / max(1 - below, 1e-7))
        square = 2 * (math.sqrt(AT_ZERO**2 + odds**2) - AT_ZERO)
        values[k] = stretch * (math.copysign(math.sqrt(square), odds) + 1e-4 * k)
    for i in range(1, count):
        values[levels - 2 + i] = stretch * work.vectors[0, i]


@separate
def fit_probit(
    work: Work, weights: np.ndarray, codes: np.ndarray, levels: int, count: int
) -> float:
    """The least deviance, from the coefficients in hand. Its residuals are left in `RESIDUAL`."""
    lines, values, cuts, least = work.lines, work.vectors[4], levels - 1, np.inf
    low, high, ends = lines[w.STANDARD], lines[w.LOG_SPREAD], work.vectors[3]
    for _ in range(MAX_STEPS):
        ends[0], ends[levels] = -1e9, 1e9
        for k in range(cuts):
            ends[k + 1] = max(values[k], ends[k] + 1e-4)
        for row in range(len(codes)):
            low[row], high[row] = ends[codes[row]], ends[np.uint64(codes[row]) + np.uint64(1)]
        fill(0.0, lines[w.MEAN])
        combine(work, work.picks[MEAN_TERMS, 1:count], values[cuts:], 1.0, lines[w.MEAN])
        _bounds(low, high, lines[w.MEAN], lines[w.WEIGHTS], lines[w.SPARE], lines[w.LOGS])
        deviance = -2 * dot(weights, lines[w.LOGS])
        if deviance > least + SETTLED:
            halve(work, cuts + count - 1)
            continue
        least = deviance
        _information(work, weights, codes, cuts, count)
        promised = newton_step(work, cuts + count - 1)
        if promised < SETTLED:
            return deviance - promised
    return least
