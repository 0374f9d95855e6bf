"""Series beside their own past: the lagged rows, their correlations, and regressions on them.

Throughout, column `lag * N + i` holds series i of N at that lag.
"""

import numpy as np

from whyfore.core.compiling import kernel
from whyfore.stats.independence.blocks import DETERMINED
from whyfore.stats.standardising import standardised


def lagged_values(values: np.ndarray, rows: np.ndarray, depth: int) -> np.ndarray:
    """For each of `rows`, every series at the lags 0 to `depth`."""
    width = values.shape[1]
    lagged = np.empty((len(rows), width * (depth + 1)), order="F")
    for lag in range(depth + 1):
        lagged[:, lag * width : (lag + 1) * width] = values[rows - lag]
    return lagged


def lagged_correlation(values: np.ndarray, rows: np.ndarray, depth: int) -> np.ndarray:
    """The correlations of `lagged_values`, without building it.

    Moving both lags back by a step changes a sum of products only at the ends of each unbroken
    stretch of rows, so one pass for each difference of lags is enough.
    """
    values = np.ascontiguousarray(values - values.mean(axis=0))
    width, size = values.shape[1], values.shape[1] * (depth + 1)
    used = np.zeros(len(values))
    used[rows] = 1
    breaks = np.diff(rows) > 1
    entering = lagged_values(values, rows[np.r_[True, breaks]] - 1, depth - 1)
    leaving = lagged_values(values, rows[np.r_[breaks, True]], depth - 1)
    ends, signed = np.vstack([entering, leaving]), np.vstack([entering, -leaving])

    products, sums = np.empty((size, size)), np.empty(size)
    present = (values * used[:, None])[depth:]
    for lag in range(depth + 1):
        earlier = values[depth - lag : len(values) - lag]
        products[:width, lag * width : (lag + 1) * width] = present.T @ earlier
        sums[lag * width : (lag + 1) * width] = used[depth:] @ earlier
    products[width:, :width] = products[:width, width:].T
    for start in range(0, size - width, width):
        block = slice(start, start + width)
        moved = products[start + width : start + 2 * width, width:]
        np.matmul(signed[:, block].T, ends, out=moved)
        moved += products[block, :-width]

    variance = products.diagonal() - sums * sums / len(rows)
    varies = variance > 1e-13 * products.diagonal()
    _standardise(products, sums / len(rows) ** 0.5, np.where(varies, variance, np.inf) ** -0.5)
    return products


@kernel
def _standardise(products: np.ndarray, sums: np.ndarray, scale: np.ndarray) -> None:
    """Sums of products to correlations, in one pass over a matrix that may outgrow the cache."""
    for a in range(len(products)):
        row, own_sum, own_scale = products[a], sums[a], scale[a]
        for b in range(len(row)):
            row[b] = (row[b] - own_sum * sums[b]) * (own_scale * scale[b])
        row[a] = 1.0


def interpolated_scores(values: np.ndarray) -> np.ndarray:
    """Standardised series, with missing values interpolated. Only for diagnosis."""
    values = np.array(values, order="F")
    for column in np.flatnonzero(np.isnan(values.sum(axis=0))):
        if len(seen := np.flatnonzero(~np.isnan(values[:, column]))):
            values[:, column] = np.interp(np.arange(len(values)), seen, values[seen, column])
        else:
            values[:, column] = 0
    return standardised(values)


@kernel
def select_forward(
    correlation: np.ndarray,
    target: int,
    forced: np.ndarray,
    candidates: np.ndarray,
    least_share: float,
    most: int,
) -> np.ndarray:
    """Forward selection: after `forced`, candidates that explain `least_share` of what is left."""
    size = len(correlation)
    chosen = np.empty(len(forced) + most, np.int64)
    factor = np.empty((len(chosen), size))
    variance, covariance = np.ones(size), correlation[target].copy()
    count = 0
    while count < len(chosen):
        best, best_gain = -1, least_share * variance[target]
        for column in candidates:
            if variance[column] > DETERMINED:
                gain = covariance[column] ** 2 / variance[column]
                if gain > best_gain:
                    best, best_gain = column, gain
        if count < len(forced):
            best = forced[count]
        elif best < 0 or variance[target] <= DETERMINED:
            break
        row, scale = factor[count], variance[best] ** -0.5 if variance[best] > DETERMINED else 0.0
        for column in range(size):
            row[column] = correlation[best, column] * scale
        for earlier in range(count):
            weight = factor[earlier, best] * scale
            for column in range(size):
                row[column] -= weight * factor[earlier, column]
        for column in range(size):
            variance[column] -= row[column] ** 2
            covariance[column] -= row[column] * row[target]
        chosen[count] = best
        count += 1
    return chosen[len(forced) : count]
