"""The search for separating sets under Fisher's z, compiled.

Subsets are walked depth first. Adding a node to the set adds one row to a Cholesky factor, which
updates the partial covariance of the centre with all the members at once. Sets are ranked by the
squared correlation times the degrees of freedom, and only the best gets a p-value.
"""

import math

import numpy as np

from whyfore.core.compiling import inlined, kernel
from whyfore.stats.independence.blocks import DETERMINED


@kernel
def search_gaussian(
    correlation: np.ndarray,
    rows: float,
    later: np.ndarray,
    searches: tuple[np.ndarray, ...],
    smallest: int,
    best: tuple[np.ndarray, ...],
    batch: np.ndarray,
) -> None:
    """Fill `best` for the searches in `batch`; see `separating_sets`."""
    (centres, starts, members, pools, skipped, pivots, _), (p_values, sets) = searches, best
    deepest = math.ceil(min(sets.shape[2], rows - 4))
    inside = np.zeros(len(correlation) + 1, np.int64)  # the last entry stands for no pivot
    for search in batch:
        start, width = starts[search], starts[search + 1] - starts[search]
        nodes, pool = members[start : start + width], pools[search]
        # One more column, the last, holds the centre.
        covariances = np.empty((sets.shape[2] + 1, width + 1))
        variances = np.ones((sets.shape[2] + 1, width + 1))
        factor = np.empty((sets.shape[2] + 1, width + 1))
        scores = np.full((2, width), math.inf)
        path = np.zeros(sets.shape[2] + 1, np.int64)
        for slot in range(width):
            covariances[0, slot] = correlation[centres[search], nodes[slot]]
        depth, fresh = 0, True
        while deepest >= depth >= 0:
            if fresh and depth >= smallest and variances[depth, width] > DETERMINED:
                scale = (rows - depth - 3) / variances[depth, width]
                for slot in range(skipped[search], width):
                    side, variance = inside[pivots[start + slot]], variances[depth, slot]
                    excess = scale * covariances[depth, slot] ** 2
                    if variance > DETERMINED and excess < scores[side, slot] * variance:
                        scores[side, slot] = excess / variance
                        for step in range(sets.shape[2]):
                            node = nodes[path[step]] if step < depth else -1
                            sets[side, start + slot, step] = node
            added = path[depth]
            fresh = depth < deepest and added + max(smallest - depth, 1) <= pool
            if fresh:
                _condition(
                    correlation[nodes[added]], nodes, added, depth, factor, covariances, variances
                )
                if len(later) and later[nodes[added], centres[search]]:
                    _bar(later[nodes[added]], nodes, variances[depth + 1])
                inside[nodes[added]] = 1
                depth += 1
                path[depth] = added + 1
            else:
                depth -= 1
                if depth >= 0:
                    inside[nodes[path[depth]]] = 0
                    path[depth] += 1
        for side in range(2):
            for slot in range(width):
                if scores[side, slot] < math.inf:
                    found = sets[side, start + slot]
                    p_values[side, start + slot] = _p_value(scores[side, slot], found, rows)


@kernel
def _condition(
    correlations: np.ndarray,
    nodes: np.ndarray,
    added: int,
    depth: int,
    factor: np.ndarray,
    covariances: np.ndarray,
    variances: np.ndarray,
) -> None:
    """From the figures given `depth` nodes, those given member `added` as well."""
    width, row = len(nodes), factor[depth]
    for slot in range(width):
        row[slot] = correlations[np.uint64(nodes[slot])]
    for earlier in range(depth):
        weight, other = factor[earlier, added], factor[earlier]
        for slot in range(width):
            row[slot] -= weight * other[slot]
    # A node that the others determine adds nothing.
    scale = 1 / math.sqrt(variances[depth, added]) if variances[depth, added] > DETERMINED else 0.0
    shared = covariances[depth, added] * scale
    for slot in range(width):
        row[slot] *= scale
        covariances[depth + 1, slot] = covariances[depth, slot] - shared * row[slot]
        variances[depth + 1, slot] = variances[depth, slot] - row[slot] * row[slot]
    variances[depth + 1, width] = variances[depth, width] - shared * shared
    variances[depth + 1, added] = 0


@inlined
def _bar(barred: np.ndarray, nodes: np.ndarray, variances: np.ndarray) -> None:
    """Leave these members no variance, so that no larger set is tried on them either."""
    for slot in range(len(nodes)):
        variances[slot] *= not barred[nodes[slot]]


@kernel
def _p_value(score: float, nodes: np.ndarray, rows: float) -> float:
    dof = rows - 3
    for node in nodes:
        dof -= node >= 0
    correlation = math.sqrt(min(score / dof, 1 - 1e-15))
    return ranked(math.erfc(math.sqrt(dof / 2) * math.atanh(correlation)), score)


@inlined
def ranked(p_value: float, statistic: float) -> float:
    """The p-value, kept from underflow so that the strongest dependence still has the least."""
    return max(p_value, 1e-280 / (1 + abs(statistic)))
