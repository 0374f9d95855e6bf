"""Edges at hubs that a cancellation removed, found from the partial correlations given all else.

In a DAG, two variables that are dependent given all the others are adjacent or have a common child,
and no set that separates them holds that child. A separated pair that has no possible common child
thus contradicts its test. Among a hub's many sets, one easily cancels an edge by accident.
"""

from statistics import NormalDist

import numpy as np

from whyfore.discovery.constraint.separating_sets import is_gaussian
from whyfore.discovery.constraint.skeleton import MOST_INVERTED, Skeleton

_ROWS_PER_COLUMN = 3
_CLEAR = 0.15  # a curved relation elsewhere easily leaves a smaller partial correlation
_WIDE_BLANKET, _FEWEST_COLUMNS = 6, 10


def restore_false_spouses(skeleton: Skeleton) -> None:
    """Join the pairs at hubs that only a common child could explain, but that can have none."""
    sample, size = skeleton.problem.sample, skeleton.size
    most = min(MOST_INVERTED, sample.size / _ROWS_PER_COLUMN, skeleton.max_depth + 2)
    independent_rows = sample.clusters is None
    if not (_FEWEST_COLUMNS <= size <= most and is_gaussian(skeleton.test) and independent_rows):
        return
    precision = np.linalg.inv(sample.correlation + 1e-10 * np.eye(size))
    least = -NormalDist().inv_cdf(skeleton.alpha**2 / 2) / np.sqrt(sample.size - size)
    scale = np.sqrt(np.abs(precision.diagonal()))
    partial = np.abs(precision / scale / scale[:, None])
    moral = partial > least
    np.fill_diagonal(moral, False)
    hubs = moral.sum(axis=0) >= _WIDE_BLANKET
    first, second = np.nonzero(np.triu(moral & (hubs | hubs[:, None])))
    apart = ~skeleton.joins(first, second)
    # Strongest first, since an edge that returns may give another pair its common child.
    order = np.argsort(-partial[first, second][apart], kind="stable")
    first, second = first[apart][order], second[apart][order]
    around, back = [set(near) for near in skeleton.neighbours(strongest_first=False).lists()], []
    for x, y, given in zip(first.tolist(), second.tolist(), skeleton.separators(first, second)):
        childless = given is not None and around[x] & around[y] <= {*given}
        if childless and partial[x, y] > _CLEAR and _least_partial(precision, x, y) > least / 2:
            around[x].add(y)
            around[y].add(x)
            back.append(x * size + y)
    skeleton.restore(np.array(back, np.int64))


def _least_partial(precision: np.ndarray, x: int, y: int) -> float:
    """The least partial correlation given all but one, which may be a child that lost an edge."""
    others = np.delete(np.arange(len(precision)), [x, y])
    a, b = precision[[x, y]][:, others] / np.sqrt(precision[others, others])
    spreads = (precision[x, x] - a * a) * (precision[y, y] - b * b)
    return float(np.min(np.abs(precision[x, y] - a * b) / np.sqrt(np.abs(spreads))))
