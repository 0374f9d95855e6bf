"""Forward selection of a regression's terms, from their covariances alone."""

import math

import numpy as np

from whyfore.core.compiling import kernel

_MOST_TERMS = 100
_PRECISION = 1e-5  # of covariances in single precision: a smaller share of a variance is none


@kernel(fastmath=True)
def select(
    covariance: np.ndarray,
    variables: np.ndarray,
    penalties: np.ndarray,
    allowed: int,
    first: int,
    slopes: np.ndarray,
    size: float,
    edge: float,
) -> tuple[np.ndarray, int, float]:
    """Add the term that lowers the penalised deviance most, until none does.

    The target is the responses from `first` on, times `slopes`. Terms may use the `allowed`
    variables, and each one used costs `edge`. Gives the terms, their variables and their penalty.
    """
    places, count = np.empty(len(variables), np.int64), 0
    for at in range(len(variables)):
        places[count] = at
        count += not variables[at] & ~allowed
    most = min(_MOST_TERMS, count, int(size / 4))
    rows, chosen = np.empty((most, count)), np.empty(most, np.int64)
    own, left, shared, due = np.empty(count), np.empty(count), np.zeros(count), np.empty(count)
    variance = 0.0
    for k in range(len(slopes)):
        for j in range(len(slopes)):
            variance += slopes[k] * slopes[j] * covariance[first + k, first + j]
        for at in range(count):
            shared[at] += slopes[k] * covariance[first + k, places[at]]
    for at in range(count):
        own[at] = left[at] = covariance[places[at], places[at]] + 1e-9
    floor, used, priced, total, depth = _PRECISION * variance, 0, -1, 0.0, 0
    while depth < most and variance > floor:
        if used != priced:
            _price(due, places, variables, penalties, used, edge)
        gains, priced = rows[depth], used
        for at in range(count):
            share = shared[at] ** 2 / (max(left[at], 0.0) + 10 * _PRECISION * own[at]) / variance
            gains[at] = (size - depth - 2) * share * (1 + share / 2) - due[at]  # -log(1 - share)
        best = gains.argmax()
        if gains[best] <= 0 or left[best] <= _PRECISION * own[best]:
            break
        row, source, scale = rows[depth], covariance[places[best]], 1 / math.sqrt(left[best])
        for at in range(count):
            row[at] = source[places[at]] * scale
        for step in range(depth):
            earlier, weight = rows[step], rows[step, best] * scale
            for at in range(count):
                row[at] -= weight * earlier[at]
        explained = shared[best] * scale
        for at in range(count):
            left[at] -= row[at] * row[at]
            shared[at] -= explained * row[at]
        chosen[depth] = places[best]
        used |= variables[places[best]]
        variance, total, depth = variance - explained**2, total + due[best], depth + 1
    return chosen[:depth], used, total


@kernel
def _price(
    due: np.ndarray,
    places: np.ndarray,
    variables: np.ndarray,
    penalties: np.ndarray,
    used: int,
    edge: float,
) -> None:
    """Each candidate's own penalty, and `edge` for each of its variables that is not yet used."""
    for at in range(len(due)):
        due[at], new = penalties[places[at]], variables[places[at]] & ~used
        while new:
            due[at] += edge
            new &= new - 1


@kernel(fastmath=True)
def project(
    covariance: np.ndarray, chosen: np.ndarray, first: int, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regress `count` responses on the chosen terms.

    Gives the places of the terms and responses, the mix of those that is each residual, and the
    residuals' covariance.
    """
    depth = len(chosen)
    places = np.empty(depth + count, np.int64)
    for at in range(depth + count):
        places[at] = chosen[at] if at < depth else first + at - depth
    matrix = np.empty((depth + count, depth + count))
    for i in range(depth + count):
        for j in range(depth + count):
            matrix[i, j] = covariance[places[i], places[j]]
    eliminate(matrix, depth)
    mixes, left = np.zeros((count, depth + count)), np.empty((count, count))
    for k in range(count):
        mixes[k, depth + k] = 1
        for at in range(depth):
            mixes[k, at] = -matrix[at, depth + k]
        for j in range(count):
            left[k, j] = matrix[depth + k, depth + j]
    return places, mixes, left


@kernel(fastmath=True)
def eliminate(matrix: np.ndarray, pivots: int) -> None:
    """Gauss-Jordan elimination in place. Only the columns past the pivots are of use afterwards."""
    for at in range(pivots):
        pivot, scale = matrix[at, at + 1 :], 1 / max(matrix[at, at], 1e-30)
        for j in range(len(pivot)):
            pivot[j] *= scale
        for i in range(len(matrix)):
            row, weight = matrix[i, at + 1 :], matrix[i, at]
            for j in range(len(pivot) if i != at else 0):
                row[j] -= weight * pivot[j]
