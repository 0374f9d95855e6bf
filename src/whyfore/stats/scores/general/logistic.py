"""Levels with no order: multinomial logistic regression."""

import numpy as np

from whyfore.core.compiling import separate
from whyfore.stats.scores.general import work as w
from whyfore.stats.scores.general.arithmetic import (
    ONE,
    ZERO,
    F,
    add,
    copy,
    cross,
    dot,
    exp,
    fill,
    log,
    multiply,
    vector,
)
from whyfore.stats.scores.general.newton import (
    MAX_STEPS,
    RIDGE,
    SETTLED,
    halve,
    newton_step,
    still_promised,
)
from whyfore.stats.scores.general.selection import MEAN_TERMS, combine
from whyfore.stats.scores.general.work import Work


@vector
def _softmax(
    odds: np.ndarray, codes: np.ndarray, residuals: np.ndarray, logs: np.ndarray, total: np.ndarray
) -> None:
    """Turn log odds into probabilities, and give the residuals and each row's log probability."""
    copy(odds[0], total)
    for k in range(1, len(odds)):
        line = odds[k]
        for row in range(len(total)):
            total[row] = max(total[row], line[row])
    fill(0.0, logs)
    for k in range(len(odds)):
        line = odds[k]
        for row in range(len(total)):
            line[row] = exp(max(line[row] - total[row], F(-25)))
            logs[row] += line[row]
    fill(0.0, total)
    for k in range(len(odds)):
        line, residual, code = odds[k], residuals[k], np.uint8(k)
        for row in range(len(total)):
            line[row] /= logs[row]
            seen = ONE if codes[row] == code else ZERO
            residual[row] = seen - line[row]
            total[row] += seen * line[row]
    for row in range(len(total)):
        logs[row] = log(total[row])


@separate
def _gradient(work: Work, weights: np.ndarray, levels: int, count: int) -> None:
    """Put it after the matrix, for each level's coefficients in turn."""
    chosen, out = work.picks[MEAN_TERMS, :count], work.matrix[(levels - 1) * count]
    cross(
        weights, work.levels[1], work.counting[1:levels], work.terms, chosen, work.products, False
    )
    for at in range((levels - 1) * count):
        a, i = divmod(at, count)
        out[at] = work.products[i, a] - RIDGE * work.vectors[4, at] * (i > 0)


@separate
def _information(work: Work, weights: np.ndarray, levels: int, count: int) -> None:
    """Fill the matrix. The probabilities are spoilt."""
    chosen, matrix, shares = work.picks[MEAN_TERMS], work.matrix, work.levels[0]
    pull, line = work.lines[w.WEIGHTS], work.lines[w.SPARE]
    for a in range(levels - 1, 0, -1):
        first, others = (a - 1) * count, work.counting[1 : a + 1]
        multiply(weights, shares[a], pull)
        add(-1.0, work.terms[0], shares[a])
        for i in range(count):
            multiply(pull, work.terms[chosen[i]], line)
            if a > i:  # `cross` is quicker with the longer list first
                cross(line, shares, others, work.terms, chosen[: i + 1], work.products, False)
            else:
                cross(line, work.terms, chosen[: i + 1], shares, others, work.products, False)
            for b in range(a):
                for j in range(i + 1):
                    entry = -(work.products[j, b] if a > i else work.products[b, j])
                    matrix[first + i, b * count + j] = matrix[first + j, b * count + i] = entry


@separate
def fit_logistic(
    work: Work, weights: np.ndarray, codes: np.ndarray, levels: int, count: int
) -> float:
    """The least deviance. Its residuals are left in the second of `levels`."""
    values, odds, lines = work.vectors[4], work.levels[0, :levels], work.lines
    size, least = (levels - 1) * count, np.inf
    for i in range(size if size <= w.MAX_PARAMETERS else 0):
        values[i] = 0.0 if i % count else work.cells[-2 - i // count] - work.cells[-1]
    for _ in range(MAX_STEPS if size <= w.MAX_PARAMETERS else 0):
        for k in range(levels):
            fill(0.0, odds[k])
            if k:
                combine(
                    work, work.picks[MEAN_TERMS, :count], values[(k - 1) * count :], 1.0, odds[k]
                )
        _softmax(odds, codes, work.levels[1], lines[w.LOGS], lines[w.TEMP])
        deviance = -2 * dot(weights, lines[w.LOGS])
        if deviance > least + SETTLED:
            halve(work, size)
            continue
        _gradient(work, weights, levels, count)
        promised = still_promised(work, size) if least < np.inf else np.inf
        if promised < SETTLED / 2:
            return deviance - promised
        least = deviance
        _information(work, weights, levels, count)
        promised = newton_step(work, size)
        if promised < SETTLED:
            return deviance - promised
    return least
