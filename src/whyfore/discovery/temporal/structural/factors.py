"""Hidden factors that move most series at once, as a market does. Values are series by rows."""

from dataclasses import replace

import numpy as np

from whyfore.stats.sample import Sample
from whyfore.stats.standardising import standardised
from whyfore.stats.time_series.autoregression import Autoregressions
from whyfore.table.clock import Clock

_FEWEST_SERIES, _MOST_FACTORS = 10, 5
_LEAST_EIGENVALUE = 2.0  # as a multiple of the largest that noise gives


def move_together(values: np.ndarray, clock: Clock) -> bool:
    """Whether most pairs of shocks are correlated, also given any one of the most central."""
    width, rows = len(values), np.count_nonzero(clock.history)
    if width < _FEWEST_SERIES or rows < 3 * width:
        return False
    correlation, pairs = _shocks(values, clock)[0], np.triu_indices(width, 1)
    for hub in correlation[np.argsort(-np.abs(correlation).sum(axis=1))[:3]]:
        left = np.sqrt(np.maximum(1 - hub**2, 1e-6))
        partial = (correlation - np.outer(hub, hub)) / np.outer(left, left)
        if np.mean(np.abs(partial[pairs]) > max(0.1, 3 / rows**0.5)) < 0.6:
            return False
    return True


def factors_of(values: np.ndarray, clock: Clock) -> np.ndarray:
    """The principal components of the shocks, each scaled by what the others leave of it."""
    (width, rows), (correlation, spread) = values.shape, _shocks(values, clock)
    scale = np.sqrt(np.linalg.inv(correlation + 1e-6 * np.eye(width)).diagonal())
    sizes, vectors = np.linalg.eigh(correlation * np.outer(scale, scale))
    noise = (1 + np.sqrt(width / rows)) ** 2 / (1 - width / rows)
    count = np.count_nonzero(sizes > _LEAST_EIGENVALUE * noise)
    weights = vectors[:, -np.clip(count, 1, min(_MOST_FACTORS, width // 4)) :].T * scale / spread
    return standardised((weights @ values).T).T


def without_factors(sample: Sample, numeric: np.ndarray, factors: np.ndarray) -> Sample:
    """The sample with the factors regressed out of these series."""
    values = sample.values.copy(order="F")
    for series in numeric:
        seen = factors[:, rows := ~np.isnan(values[:, series])]
        centred = values[rows, series] - values[rows, series].sum() / max(rows.sum(), 1)
        values[:, series] -= np.linalg.lstsq(seen @ seen.T, seen @ centred)[0] @ factors
    return replace(sample, values=values)


def _shocks(values: np.ndarray, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
    """The correlations of what their own pasts leave of the series, and its spread."""
    shocks = Autoregressions(values.T, clock).innovations
    spread = shocks.std(axis=1)
    shocks /= (spread := np.where(spread > 1e-6, spread, np.inf))[:, None]
    correlation = shocks @ shocks.T / shocks.shape[1]
    np.fill_diagonal(correlation, 1)
    return correlation, spread
