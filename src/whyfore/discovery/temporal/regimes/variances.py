"""A change point in the variance of a series' noise.

Volatility that comes and goes is no change point. So the test is on the logarithm of the noise's
size in each stretch of time, and allows for its autocorrelation from one stretch to the next.
"""

import numpy as np

from whyfore.discovery.temporal.regimes.window import Context

_CELLS, _ROWS_PER_CELL, _FEWEST_CELLS, _SHORTEST = 40, 8, 12, 3
_CRITICAL, _SPELL = 7.0, 400  # in so few rows, one wild spell looks like a lasting change


def variance_changes(errors: np.ndarray, time: Context) -> dict[int, int]:
    """For each series whose variance changes, the first row after its clearest change."""
    bounds = time.cells(min(_CELLS, len(time.order) // _ROWS_PER_CELL))
    if (count := len(bounds) - 1) < _FEWEST_CELLS:
        return {}
    sizes = np.abs(errors[:, time.order])
    sizes = np.minimum(sizes, 5 * (typical := sizes.mean(axis=1, keepdims=True)))
    seen = np.maximum(np.add.reduceat(sizes > 0, bounds[:-1], axis=1), 1)
    logs = np.log(np.add.reduceat(sizes, bounds[:-1], axis=1) / seen + 0.1 * typical + 1e-6)
    logs = np.where(seen > 1, logs - np.log(1.1 * typical + 1e-6), 0)
    logs -= logs.mean(axis=1, keepdims=True)
    before = np.arange(count) < np.arange(_SHORTEST, count - _SHORTEST + 1)[:, None]
    steps = before - before.mean(axis=1, keepdims=True)
    steps /= np.linalg.norm(steps, axis=1, keepdims=True)
    best = steps[np.abs(logs @ steps.T).argmax(axis=1)]
    jump = (logs * best).sum(axis=1)
    left = logs - jump[:, None] * best
    squares = (left * left).sum(axis=1) + 1e-6
    memory = (left[:, 1:] * left[:, :-1]).sum(axis=1) / squares
    memory = (memory + (2 + 6 * memory) / count).clip(0, 0.95)  # the estimate is biased down
    statistic = jump**2 * (count - 2) / squares * (1 - memory) / (1 + memory)
    critical, found = (_CRITICAL + _SPELL / len(time.order)) ** 2 + 4 * np.log(len(errors)), {}
    for series in np.flatnonzero(statistic > critical).tolist():
        bridge = np.cumsum(np.where(sizes[series], sizes[series] - sizes[series].mean(), 0))
        found[series] = int(time.order[min(np.abs(bridge).argmax() + 1, len(bridge) - 1)])
    return found
