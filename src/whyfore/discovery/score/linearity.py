"""Whether a table is linear and Gaussian, so that the general score would keep its plainest form.

These are the score tests of that score's further terms, for all variables at once. They need a few
matrix products and nothing compiled. A false alarm costs only time.
"""

import math

import numpy as np

from whyfore.stats.sample import Sample
from whyfore.stats.scores.general.terms import jarque_bera
from whyfore.stats.scores.protocol import Parents
from whyfore.stats.standardising import standardised
from whyfore.stats.thinning import systematic_rows

MOST_ROWS, MOST_CELLS, ALL_PAIRS, ALL_TRIPLES = 5_000, 100_000, 300, 30


def is_linear_gaussian(sample: Sample, dag: Parents) -> bool:
    values = _some_rows(sample)
    return _looks_normal(values) and _looks_linear(values, sample.correlation, dag)


def has_normal_columns(sample: Sample) -> bool:
    """The part of that which needs no DAG."""
    return _looks_normal(_some_rows(sample))


def _some_rows(sample: Sample) -> np.ndarray:
    most = min(MOST_ROWS, max(MOST_CELLS // len(sample.names), 1_000))
    rows = systematic_rows(sample.weights, most)
    return standardised(sample.values.T[:, rows].T).astype(np.float32)


def _looks_normal(values: np.ndarray) -> bool:
    """Whether no column has the skew or tails that a curve or a distorted scale leaves."""
    # The statistic's tail is longer than that of its limit, whose level would be 2 ln(1/alpha).
    return bool(jarque_bera(values).max() < 4 * math.log(500 * values.shape[1]))


def _looks_linear(values: np.ndarray, correlation: np.ndarray, dag: Parents) -> bool:
    """Whether a linear DAG's residuals are normal, and go with no curve, spread or product."""
    count, lines, residuals = len(dag), values.T, values.T.copy()
    for child, own in enumerate(dag):
        if own:
            among = correlation[own][:, own] + 1e-9 * np.eye(len(own))
            residuals[child] -= np.linalg.solve(among, correlation[own, child]) @ lines[own]
    if not _looks_normal(residuals := standardised(residuals.T).astype(np.float32)):
        return False
    residuals = residuals.T
    sizes, bowls = _unit(np.abs(residuals)), _unit(np.exp(-lines * lines / 2))
    waves = _unit(np.sin(2 * lines) - np.float32(2 * math.exp(-2)) * lines)  # with no line in it
    residuals, lines = np.nan_to_num(residuals), np.nan_to_num(lines)
    tails, heads = np.array([(a, b) for b, own in enumerate(dag) for a in own] or [(0, 0)]).T
    tests = [
        np.einsum("ij,ij->i", left[heads], right[tails]) * (tails != heads)
        for left, right in ((residuals, bowls), (residuals, waves), (sizes, lines), (sizes, bowls))
    ]
    if count <= ALL_PAIRS:  # odd moments, which vanish for any two jointly normal variables
        tests += [residuals @ bowls.T, sizes @ lines.T]
    for first in range(count - 1 if count <= ALL_TRIPLES else 0):
        products = lines[first] * lines[first + 1 :]
        moments = products @ residuals.T
        tests += [moments * np.sqrt(len(values) / ((products**2) @ (residuals**2).T + 1e-9))]
    sums = np.concatenate([test.ravel() for test in tests])
    return bool((sums**2).max() / len(values) < 2 * math.log(500 * len(sums)))


def _unit(lines: np.ndarray) -> np.ndarray:
    """Each line standardised, with 0 for a missing value."""
    if (absent := np.isnan(lines)).any():
        return np.where(absent, 0, standardised(lines.T).T).astype(np.float32)
    lines -= lines.mean(axis=1, keepdims=True)
    return lines / (np.sqrt((lines * lines).mean(axis=1, keepdims=True)) + np.float32(1e-9))
