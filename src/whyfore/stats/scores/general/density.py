"""The likelihood of some residuals: normal, or of any shape if that fits clearly better.

The shape is a kernel density estimate on an arcsinh scale, which draws long tails in. Its
likelihood leaves each row out, so it pays for its own freedom, and chooses the bandwidth.
"""

import math

import numpy as np

from whyfore.core.compiling import separate
from whyfore.stats.scores.general.arithmetic import ONE, F, deviation, dot, log, vector
from whyfore.stats.scores.general.work import BINS, EXPLAIN, LOGS, TEMP, Work

WIDTH, FLOOR = 0.02, 0.006  # of a bin; and the observations that an empty one is granted
SMOOTHINGS = 5


@vector
def _squeeze(
    values: np.ndarray, centre: float, unit: float, places: np.ndarray, logs: np.ndarray
) -> None:
    """Each value's place among the bins, and the logarithm of the map's slope there."""
    middle, scale, base = F(centre), F(1 / unit), F(-math.log(unit * WIDTH))
    for row in range(len(values)):
        x = (values[row] - middle) * scale
        root = np.sqrt(ONE + x * x)
        far = min(log(abs(x) + root) * F(1 / WIDTH), F(BINS / 2 - 40))
        places[row] = F(BINS / 2) + (far if x > 0 else -far)
        logs[row] = base - log(root)


@vector
def _smooth(source: np.ndarray, stride: int, spare: np.ndarray) -> None:
    """Two passes each with strides of 1, 2, 4... leave a cubic kernel that doubles in width."""
    before, after, inside = source[: -2 * stride], source[2 * stride :], source[stride:-stride]
    for at in range(len(inside)):
        spare[at] = 0.25 * (before[at] + after[at]) + 0.5 * inside[at]
    for at in range(len(inside)):
        inside[at] = spare[at]


@vector
def _left_out(
    counts: np.ndarray, smooth: np.ndarray, own: float, size: float, out: np.ndarray
) -> float:
    total = 0.0
    for at in range(len(counts)):
        out[at] = log(F((max(smooth[at] - own, 0.0) + FLOOR) / size))
        total += counts[at] * out[at]
    return total


@separate
def deviance_of(
    work: Work, weights: np.ndarray, values: np.ndarray, grain: float, price: float
) -> tuple[float, bool]:
    """-2 log likelihood and penalty, and whether the shape is other than normal.

    Values that are rounded to steps of `grain` get no bandwidth fine enough to show that. When
    explaining, each row's log density is left in `LOGS`.
    """
    size, places, logs = dot(weights, work.terms[0]), work.lines[TEMP], work.lines[LOGS]
    centre = mean = dot(weights, values) / size
    _, unit, variance = deviation(weights, values, mean, 1e30)
    unit, variance = unit / size + 1e-6, variance / size + 1e-10
    normal = size * (math.log(2 * math.pi * variance) + 1)
    for _ in range(2):
        shift, spread, _ = deviation(weights, values, centre, 3 * unit)
        centre, unit = centre + shift / size, spread / size + 1e-6
    _squeeze(values, centre, 1.5 * unit, places, logs)
    cells = work.cells
    counts, smooth, spare = cells[:BINS], cells[BINS : 2 * BINS], cells[2 * BINS : 3 * BINS]
    table = cells[3 * BINS : 4 * BINS]
    for at in range(BINS):
        counts[at] = 0.0
    for row in range(len(values)):
        cell = np.uint32(places[row])
        upper = weights[row] * (places[row] - F(cell))
        counts[cell] += weights[row] - upper
        counts[cell + np.uint32(1)] += upper
    for at in range(BINS):
        smooth[at] = counts[at]
    best = -np.inf
    for step in range(SMOOTHINGS):
        _smooth(smooth, 1 << step, spare)
        _smooth(smooth, 1 << step, spare)
        reach = 2 << step
        if reach * WIDTH * unit > 1.2 * grain or step == SMOOTHINGS - 1:
            own = (2 / 3 - 0.06 / reach) / reach
            fit = _left_out(counts, smooth, own, size - 1 + FLOOR * BINS, spare)
            if fit > best:
                best = fit
                for at in range(BINS):
                    table[at] = spare[at]
    shaped = price - 2 * (best + dot(weights, logs))
    for row in range(len(values) if work.state[EXPLAIN] else 0):
        if shaped < normal:
            at = int(places[row])
            logs[row] += table[at] + (places[row] - at) * (table[at + 1] - table[at])
        else:
            logs[row] = (
                -(math.log(2 * math.pi * variance) + (values[row] - mean) ** 2 / variance) / 2
            )
    return min(shaped, normal), shaped < normal
