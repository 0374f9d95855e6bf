"""Heavy tails and heteroskedasticity, under which a linear test sees too little or too much."""

import math
from dataclasses import replace

import numpy as np

from whyfore.stats.ranks import long_tailed, normal_scores
from whyfore.stats.sample import Sample
from whyfore.stats.time_series.autoregression import Autoregressions
from whyfore.stats.time_series.lagging import (
    interpolated_scores,
    lagged_correlation,
    select_forward,
)
from whyfore.table.clock import Clock

_NORMAL_KURTOSIS = 4.5
_LEAD = 0.15  # ranks can gain a little even where heavy-tailed shocks act linearly
_LAGS, _MOST_COLUMNS, _MOST_PREDICTORS = 5, 2_000, 6
_LEAST_INFLATION = 1.25
_FAR = 2.3  # or a glitch that hits every series at once would still tie them


def ranked_if_clearer(sample: Sample, clock: Clock) -> tuple[Sample, list[str]]:
    """Heavy-tailed series as the normal scores of their ranks, if the others then predict more.

    That is so when the tails come from faulty readings or a distorted scale, and not when large
    shocks travel along the links. Also gives the names of the series that were changed.
    """
    if not (tailed := long_tailed(sample, _NORMAL_KURTOSIS)).any():
        return sample, []
    values, ranked = interpolated_scores(sample.values), normal_scores(sample, tailed).values
    ranked[:, tailed] = ranked[:, tailed].clip(-_FAR, _FAR)
    before, after = (_information(one, clock) for one in (values, interpolated_scores(ranked)))
    if (after - before).sum() < _LEAD * before[tailed].sum() + 10 * tailed.sum() / len(values):
        return sample, []
    return replace(sample, values=ranked), [sample.names[at] for at in np.flatnonzero(tailed)]


def _information(values: np.ndarray, clock: Clock) -> np.ndarray:
    """For each series, -log(1 - R²) on its few best predictors, at its own step or before."""
    width, usual = values.shape[1], int(np.median(clock.history))
    lags = max(min(_LAGS, usual // 2, _MOST_COLUMNS // width), 1)
    rows = np.flatnonzero(clock.history >= lags)
    correlation = lagged_correlation(values, rows, lags)
    every, least = np.arange(len(correlation)), 2 * math.log(len(correlation)) + 6
    found = np.zeros(width)
    for target in range(width):
        chosen = select_forward(
            correlation,
            target,
            every[:0],
            every[every != target],
            least / len(rows),
            _MOST_PREDICTORS,
        )
        shared = correlation[chosen, target]
        explained = shared @ np.linalg.solve(correlation[np.ix_(chosen, chosen)], shared)
        found[target] = -math.log(max(1 - explained, 1e-12))
    return found


def effective_share(past: Autoregressions) -> float:
    """The effective sample size for each row: under 1 if the series are calm and wild together.

    The variance of a correlation between unrelated series is the mean product of their squares.
    The median pair gives it, since linked pairs overstate it.
    """
    squares = np.square(past.innovations)
    squares /= np.maximum(squares.mean(axis=1, keepdims=True), 1e-300)
    width, rows = squares.shape
    if width < 2:
        return 1.0
    products = (squares[:, :-1] @ squares[:, 1:].T)[~np.eye(width, dtype=bool)] / (rows - 1)
    inflation = np.quantile(products, 0.5, method="lower")
    return 1 / inflation if inflation > max(_LEAST_INFLATION, 1 + 3 * math.sqrt(8 / rows)) else 1.0
