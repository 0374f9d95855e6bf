"""Stepwise regression on a correlation matrix, with a penalty for each column and each group."""

import math

import numpy as np

from whyfore.core.compiling import kernel

_COLLINEAR, _EXACT = 1e-7, 1e-9
_LENIENCY = 0.5  # of the penalties at first, as some columns pay only together


@kernel
def _sweep(
    correlation: np.ndarray,
    column: int,
    chosen: np.ndarray,
    count: int,
    slopes: np.ndarray,
    left: np.ndarray,
) -> int:
    """Add a column to the first `count` chosen, unless they determine it; gives the new count.

    `slopes[k]` holds every column's slope on the kth. `left` holds each column's residual
    variance, its residual covariance with the target, and the diagonal of the chosen's inverse.
    """
    variance, covariance, inverse = left[0], left[1], left[2]
    pivot, shared, row = variance[column], covariance[column], slopes[count]
    if pivot < _COLLINEAR:
        return count
    for at in range(len(row)):
        row[at] = correlation[column, at] / pivot
    for k in range(count):
        weight, other = correlation[column, chosen[k]] / pivot, slopes[k]
        for at in range(len(row)):
            row[at] -= weight * other[at]
    for k in range(count):
        weight, other = slopes[k, column], slopes[k]
        inverse[k] += weight**2 / pivot
        for at in range(len(row)):
            other[at] -= weight * row[at]
    for at in range(len(row)):
        variance[at] -= row[at] ** 2 * pivot
        covariance[at] -= row[at] * shared
    chosen[count], inverse[count] = column, 1 / pivot
    return count + 1


@kernel
def _best_addition(
    left: np.ndarray,
    residual: float,
    size: float,
    penalties: np.ndarray,
    groups: np.ndarray,
    unpaid: np.ndarray,
) -> int:
    """The column that saves most, or -1. `unpaid` holds the penalties of the unused groups."""
    best, gain = -1, 1e-9
    for at in range(len(penalties)):
        penalty = penalties[at] + unpaid[groups[at]]
        share = min(left[1, at] ** 2 / (left[0, at] * residual), 1 - _EXACT)
        # That bound on the saving spares nearly every logarithm.
        if left[0, at] > _COLLINEAR and size * share > (penalty + gain) * (1 - share):
            saving = -size * math.log(1 - share) - penalty
            if saving > gain:
                best, gain = at, saving
    return best


@kernel
def stepwise(
    correlation: np.ndarray,
    target: int,
    forced: np.ndarray,
    penalties: np.ndarray,
    groups: np.ndarray,
    group_penalties: np.ndarray,
    size: float,
    most: int,
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
    """Lower `size` times the log residual variance, plus the penalties, one column at a time.

    A column with an infinite penalty is never chosen. Gives the chosen, with `forced` first; their
    slopes; that cost; and each column's partial correlation with the target given the chosen.
    """
    width, room = len(correlation), len(forced) + most
    chosen, slopes, left = np.empty(room, np.int64), np.empty((room, width)), np.empty((3, width))
    members, start, leniency = np.zeros(len(group_penalties), np.int64), forced, _LENIENCY
    count, fixed = -1, -1
    for _ in range(8 * most + 8):
        if count < 0:  # a removal is rare, so the fit is made afresh after it
            count = 0
            left[0, :], members[:] = 1.0, 0
            left[1, :] = correlation[target]
            for column in start:
                count = _sweep(correlation, column, chosen, count, slopes, left)
                members[groups[column]] += 1
            fixed = count if fixed < 0 else fixed
        residual, best, gain = max(left[0, target], _EXACT), -1, 1e-9
        for k in range(fixed, count if leniency == 1 else 0):
            group = groups[chosen[k]]
            saving = penalties[chosen[k]] + group_penalties[group] * (members[group] == 1)
            saving -= size * math.log(1 + slopes[k, target] ** 2 / left[2, k] / residual)
            if saving > gain:
                best, gain = k, saving
        if best >= 0:
            chosen[best] = chosen[count - 1]
            start, count = chosen[: count - 1].copy(), -1
            continue
        if count < room and residual > _EXACT:
            best = _best_addition(
                left, residual, size / leniency, penalties, groups, group_penalties * (members == 0)
            )
        if best >= 0:
            count = _sweep(correlation, best, chosen, count, slopes, left)
            members[groups[best]] += 1
        elif leniency < 1:
            leniency = 1.0
        else:
            break
    residual, partial = max(left[0, target], _EXACT), np.zeros(width)
    cost, count = size * math.log(residual), max(count, 0)
    for at in range(width):
        if left[0, at] > _COLLINEAR:
            partial[at] = left[1, at] / math.sqrt(left[0, at] * residual)
    for k in range(count):
        column, slope = chosen[k], slopes[k, target]
        partial[column] = slope / math.sqrt(slope**2 + left[2, k] * residual)
        members[groups[column]] -= 1
        if k >= fixed:
            cost += penalties[column] + group_penalties[groups[column]] * (
                members[groups[column]] == 0
            )
    return chosen[:count], slopes[:count, target].copy(), cost, partial
