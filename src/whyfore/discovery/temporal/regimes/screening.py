"""A cheap look at every possible link, for the few that may change.

While a link stays the same, or stays absent, its source is uncorrelated with the target's residuals
in every stretch of time and every unit. One matrix product for each gives those correlations.
"""

from statistics import NormalDist

import numpy as np

from whyfore.discovery.temporal.regimes.window import (
    FEWEST_ROWS,
    Context,
    Neighbours,
    Window,
    complete,
)

_CELLS = 16
_FAR = 3.5  # standard deviations
_LENIENCE = 20  # the full test places a change better, and so may see more
_CUSUM_SEARCH = 0.55  # about what choosing among the cells' bounds adds to a normal deviate
_CLEAR, _UNEVEN = 5.0, 3.3


def residuals_of(window: Window, neighbours: Neighbours) -> np.ndarray:
    """Over [series, row], what a line in its predictors leaves of each series; 0 if missing."""
    errors = np.empty((len(window.values), len(window.rows)))
    for target in range(len(errors)):
        block = window[[target, *sorted(neighbours.predictors(target))]]
        if np.isnan((gram := block @ block.T).trace()):
            block[:, ~complete(block)] = 0
            gram = block @ block.T
        gram.flat[:: len(gram) + 1] += 1e-6
        errors[target] = block[0] - np.linalg.solve(gram[1:, 1:], gram[0, 1:]) @ block[1:]
    return errors


def screen(
    window: Window, errors: np.ndarray, lags: int, context: Context
) -> tuple[np.ndarray, np.ndarray]:
    """Over [column, target], normal deviates: for a change, and for dependence in all the rows."""
    bounds = context.cells(min(_CELLS, len(context.order) // FEWEST_ROWS))
    rows, sizes = window.rows[context.order], np.diff(bounds)
    values = np.nan_to_num(window.values.T.astype(np.float32, order="C")).clip(-_FAR, _FAR)
    errors = errors.T[context.order].astype(np.float32)
    errors /= np.repeat(np.add.reduceat(np.abs(errors), bounds[:-1]), sizes, axis=0) + 1e-6
    errors = (errors * np.repeat(sizes, sizes)[:, None].astype(np.float32)).clip(-_FAR, _FAR)
    total, squares = np.zeros((2, (lags + 1) * len(errors.T), len(errors.T)), np.float32)
    partial_sums, looks = [], rows[:, None] - np.arange(lags + 1)
    for start, stop in zip(bounds.tolist(), bounds[1:].tolist()):
        past, left = values[looks[start:stop]].reshape(stop - start, -1), errors[start:stop]
        deviates = past.T @ (left * np.sqrt((stop - start) / (_squares(left) + 1e-6)))
        deviates /= np.sqrt(_squares(past) + 1e-6)[:, None]
        squares += deviates * deviates
        total = total + deviates * ((stop - start) / len(rows)) ** 0.5
        if context.is_time and stop < len(rows):
            partial_sums.append((stop / len(rows), total))
        elif not context.is_time:
            partial_sums = [(0, np.maximum(abs(deviates), partial_sums[0][1] if start else 0))]
    change = _deviate(squares - total * total, len(sizes) - 1)
    for share, sums in partial_sums:
        if context.is_time:
            single = np.abs(sums - share * total) / (share * (1 - share)) ** 0.5 - _CUSUM_SEARCH
        else:
            single = np.sqrt(np.maximum(sums * sums - 2 * np.log(len(sizes)), 0))
        np.maximum(change, single, out=change)
    return change, total


def uneven(errors: np.ndarray, context: Context) -> np.ndarray:
    """A mask of the series whose noise differs in size between the cells, lastingly or not."""
    bounds = context.cells(min(_CELLS // 2, len(context.order) // FEWEST_ROWS))
    sizes, counts = np.abs(errors[:, context.order]), np.diff(bounds)
    means = np.add.reduceat(sizes, bounds[:-1], axis=1) / counts
    between = (means - sizes.mean(axis=1, keepdims=True)) ** 2 @ counts
    return _deviate(between / (sizes.var(axis=1) + 1e-12), len(counts) - 1) > _UNEVEN


def _deviate(chi_square: np.ndarray, freedom: int) -> np.ndarray:
    """Wilson and Hilferty's cube root makes a chi-square normal."""
    spread = 2 / (9 * freedom)
    return (np.cbrt(chi_square / freedom) - 1 + spread) / spread**0.5


def _squares(block: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", block, block)


def worth_testing(change: np.ndarray, level: float) -> np.ndarray:
    return change > -NormalDist().inv_cdf(min(_LENIENCE * level, 0.02) / 2)


def left_out_on_purpose(pooled: np.ndarray) -> np.ndarray:
    """Over [source, target], the contemporaneous pairs whose dependence no learner would overlook.

    If they are not joined, it seeks lagged links only, or puts them down to a hidden driver.
    """
    return np.abs(pooled[: pooled.shape[1]]) > _CLEAR
