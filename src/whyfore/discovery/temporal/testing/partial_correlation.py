"""Many partial correlations with one target, from a correlation matrix.

The conditions that the tests share are regressed out of every variable once. What remains of each
test is a small Cholesky factorisation, and many run side by side: the tests lie along the last
axis of each array, so that the innermost loops are long enough for vector instructions.

A source that is itself a shared condition needs no factor of its own. It stands as a variable with
covariance 1 with that condition and 0 with all else, itself included. Regressing the conditions out
of that leaves minus the source's precision, and minus its slope for the target.
"""

import math

import numpy as np

from whyfore.core.compiling import kernel
from whyfore.stats.independence.blocks import DETERMINED

_SIDE_BY_SIDE = 32


@kernel
def partial_tests(
    correlation: np.ndarray,
    rows: float,
    target: int,
    fixed: np.ndarray,
    sources: np.ndarray,
    extras: np.ndarray,
    stop_above: float,
) -> np.ndarray:
    """(partial correlation, p-value) of each source, given `fixed` and its row of `extras`.

    The source itself, and any extra below 0, is no condition. The batch ends with the first
    p-value above `stop_above`. P-values follow Student's t, by Wallace's normal approximation.
    """
    heads, places, rank = _regressed(correlation, target, fixed, sources, extras)
    size, lanes = extras.shape[1] + 2, max(min(len(sources), _SIDE_BY_SIDE), 1)
    nodes, results = np.empty((size, lanes), np.int64), np.empty((len(sources), 2))
    factor, scales = np.empty((size, len(fixed) + size, lanes)), np.empty((size, lanes))
    for first in range(0, len(sources), lanes):
        tests = range(first, min(first + lanes, len(sources)))
        nodes[:], most = -1, 0
        for lane, test in enumerate(tests):
            count = 0
            for node in extras[test]:
                if node >= 0 and node != sources[test] and places[node] >= len(fixed):
                    nodes[count, lane], count = node, count + 1
            most = max(most, count)
        for lane, test in enumerate(tests):
            nodes[most, lane], nodes[most + 1, lane] = sources[test], target
        _factorise(correlation, heads, places, nodes[: most + 2], factor, scales)
        for lane, test in enumerate(tests):
            last, freedom = len(fixed) + most, rows - 2 - rank
            variance, covariance = factor[most, last, lane], factor[most + 1, last, lane]
            left = factor[most + 1, last + 1, lane]
            for place in range(most):
                freedom -= scales[place, lane] > 0
            if places[sources[test]] < len(fixed) and variance < 0:
                variance, covariance = -1 / variance, covariance / variance
                left, freedom = left + covariance**2 / variance, freedom + 1
            effect, p_value = 0.0, 1.0
            if min(variance, left) > DETERMINED and freedom >= 1:
                effect = max(-1.0, min(1.0, covariance / math.sqrt(variance * left)))
                z = math.sqrt(-freedom * math.log1p(-effect * effect))
                p_value = math.erfc(z * (8 * freedom + 1) / (8 * freedom + 3) / math.sqrt(2))
            results[test, 0], results[test, 1] = effect, p_value
            if p_value > stop_above:
                return results[: test + 1]
    return results


@kernel(fastmath=True)
def _regressed(
    correlation: np.ndarray, target: int, fixed: np.ndarray, sources: np.ndarray, extras: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Over [place, condition], each variable's row of the shared conditions' Cholesky factor; each
    variable's place, with those conditions first; and their rank."""
    places, shared = np.full(len(correlation), -1), len(fixed)
    nodes, count = np.empty(len(correlation), np.int64), 0
    for group in (fixed.copy(), np.full(1, target), sources.copy(), extras.copy().ravel()):
        for node in group:
            if node >= 0 and places[node] < 0:
                places[node], nodes[count], count = count, node, count + 1
    # The conditions come twice: as the sources that stand for them, and last as themselves.
    heads, rank = np.zeros((shared, count + shared)), 0
    for pivot in range(shared):
        row, own = heads[pivot], correlation[fixed[pivot]]
        row[pivot] = 1
        for place in range(shared, count):
            row[place] = own[nodes[place]]
        for place in range(shared):
            row[count + place] = own[fixed[place]]
        for before in range(pivot):
            other, weight = heads[before], heads[before, count + pivot]
            for place in range(len(row)):
                row[place] -= weight * other[place]
        scale = row[count + pivot] ** -0.5 if row[count + pivot] > DETERMINED else 0.0
        rank += scale > 0
        for place in range(len(row)):
            row[place] *= scale
    return heads.T.copy(), places, rank


@kernel(fastmath=True, _nrt=False)
def _factorise(
    correlation: np.ndarray,
    heads: np.ndarray,
    places: np.ndarray,
    nodes: np.ndarray,
    factor: np.ndarray,
    scales: np.ndarray,
) -> None:
    """Fill in `factor`, over [node, condition, test]. The last two nodes are no conditions, so
    their corner is left with their covariances. A node below 0 is absent."""
    shared, size, lanes = heads.shape[1], len(nodes), nodes.shape[1]
    for i in range(size):
        own = factor[i]
        _gather(correlation, heads, places, nodes, i, own)
        for j in range(i + 1):
            cell, row, known = own[shared + j], factor[j], shared + min(j, size - 2)
            for k in range(0, known - 3, 4):
                a, b, c, d = own[k], own[k + 1], own[k + 2], own[k + 3]
                e, f, g, h = row[k], row[k + 1], row[k + 2], row[k + 3]
                for t in range(lanes):
                    cell[t] -= a[t] * e[t] + b[t] * f[t] + c[t] * g[t] + d[t] * h[t]
            for k in range(known - known % 4, known):
                a, e = own[k], row[k]
                for t in range(lanes):
                    cell[t] -= a[t] * e[t]
            scale = scales[j]
            if j == i:
                for t in range(lanes):
                    scale[t] = (cell[t] > DETERMINED) / math.sqrt(max(cell[t], DETERMINED))
            elif j < size - 2:
                for t in range(lanes):
                    cell[t] *= scale[t]


@kernel(_nrt=False)
def _gather(
    correlation: np.ndarray,
    heads: np.ndarray,
    places: np.ndarray,
    nodes: np.ndarray,
    i: int,
    own: np.ndarray,
) -> None:
    """Start the i-th node's row: its head, and its covariances with the nodes up to it."""
    shared, size, lanes = heads.shape[1], len(nodes), nodes.shape[1]
    for lane in range(lanes):
        node = nodes[i, lane]
        if node < 0:
            own[: shared + i + 1, lane] = 0
            continue
        head, real = heads[places[node]], correlation[node]
        for k in range(shared):
            own[k, lane] = head[k]
        for j in range(i + 1):
            own[shared + j, lane] = real[np.uint64(max(nodes[j, lane], 0))]
        if places[node] < shared:
            own[shared : shared + i + 1, lane] = 0
        if i == size - 1 and places[nodes[i - 1, lane]] < shared:
            own[shared + i - 1, lane] = 0
