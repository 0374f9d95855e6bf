"""The vector autoregression that Granger's tests and VAR-LiNGAM start from."""

from typing import NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError, counted
from whyfore.discovery.temporal.preparation.series import Series
from whyfore.stats.independence.blocks import DETERMINED
from whyfore.stats.missing import complete_rows
from whyfore.stats.standardising import moments
from whyfore.stats.time_series.lagging import lagged_correlation, lagged_values

_SPARE_ROWS = 5


def window_correlation(
    series: Series, depth: int, values: np.ndarray, method: str
) -> tuple[np.ndarray, np.ndarray]:
    """The lagged correlations of some of its `values`, and the complete cases behind them."""
    rows, predictors = series.rows(depth), values.shape[1] * depth
    if series.sample.has_missing:
        lacking = np.r_[0, np.cumsum(~complete_rows(values))]
        rows = rows[lacking[rows + 1] == lacking[rows - depth]]
    if len(rows) < predictors + series.stationary.used_dof + _SPARE_ROWS:
        raise WhyforeError(
            f"{method} fits {counted(predictors, 'lagged predictor')} at once, too many for "
            f"{counted(len(rows), 'complete case')}; lower `max_lag`, or use pcmci."
        )
    return lagged_correlation(np.nan_to_num(values), rows, depth), rows


class Regression:
    """Least squares of some columns of a correlation matrix on others.

    Attributes:
        slopes: over [predictor, target].
        covariance: of the targets' residuals.
        left: the share of each target's variance that is not explained.
        precision: the inverse of the predictors' correlations.
    """

    def __init__(self, correlation: np.ndarray, predictors: np.ndarray, targets: np.ndarray):
        # The ridge gives a predictor that repeats others no significance, in place of an error.
        among = correlation[np.ix_(predictors, predictors)] + DETERMINED * np.eye(len(predictors))
        across = correlation[np.ix_(predictors, targets)]
        solved = np.linalg.solve(among, np.hstack([across, np.eye(len(predictors))]))
        self.slopes, self.precision = np.hsplit(solved, [len(targets)])
        self.covariance = correlation[np.ix_(targets, targets)] - across.T @ self.slopes
        self.left = np.maximum(self.covariance.diagonal(), DETERMINED)

    def traces(self, places: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Pillai's trace of these predictors, for each block of targets from one of `starts` to the
        next. For a single target that is their partial R²."""
        slopes, precision = self.slopes[places], self.precision[np.ix_(places, places)]
        solved = np.linalg.solve(precision, slopes)
        explained = np.einsum("ij,ij->j", slopes, solved)
        found = (explained / (explained + self.left))[starts[:-1]]
        for target in np.flatnonzero(np.diff(starts) > 1):
            own = slice(starts[target], starts[target + 1])
            among = slopes[:, own].T @ solved[:, own]
            whole = among + self.covariance[own, own] + DETERMINED * np.eye(len(among))
            found[target] = np.linalg.solve(whole, among).trace()
        return found

    def partial_correlations(self) -> np.ndarray:
        """Over [predictor, target], each given the other predictors."""
        noise = np.outer(self.precision.diagonal(), self.left)
        return self.slopes / np.sqrt(self.slopes**2 + noise)


class Residuals(NamedTuple):
    """`shocks` are standardised, or zero for a series that its past determines. `spread` holds
    the standard deviation of each lagged column."""

    shocks: np.ndarray
    correlation: np.ndarray
    spread: np.ndarray


def residuals(series: Series, method: str) -> Residuals:
    """What the past of all the series leaves of each."""
    width, depth = series.width, series.max_lag
    correlation, rows = window_correlation(series, depth, series.sample.values, method)
    values = lagged_values(series.sample.values, rows, depth)
    mean, spread = moments(values)
    values -= mean
    values /= (spread := np.maximum(spread, 1e-300))
    fit = Regression(correlation, np.arange(width, len(correlation)), np.arange(width))
    shocks = values[:, :width] - values[:, width:] @ fit.slopes
    size = shocks.std(axis=0)
    return Residuals(shocks / np.where(size > 1e-5, size, np.inf), correlation, spread)
