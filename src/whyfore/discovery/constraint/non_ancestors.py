"""Which variables the knowledge keeps from being ancestors of which.

A minimal separating set holds only ancestors of its pair, in a DAG or a MAG. So a test given any
other variable is never needed, and can only remove a true edge, when paths happen to cancel. With
tiers this is the rule of tiered PC: condition on nothing that is later than both ends.
"""

import numpy as np

from whyfore.discovery.constraint.separating_sets import NO_ORDER
from whyfore.discovery.learner import Problem


def non_ancestors(problem: Problem) -> np.ndarray:
    """`[a, b]` says that a is no ancestor of b. Empty without knowledge."""
    if problem.forbidden is None or problem.required is None:
        return NO_ORDER
    later = ~_paths(~problem.forbidden) | _paths(problem.required).T
    np.fill_diagonal(later, False)
    return np.ascontiguousarray(later)


def _paths(steps: np.ndarray) -> np.ndarray:
    """Where any number of steps lead. Nodes with the same steps, as in a tier, share the work."""
    size = len(steps)
    bits = np.packbits(steps | np.eye(size, dtype=bool), axis=1)
    reached: dict[bytes, np.ndarray] = {}
    for row in bits:
        if row.tobytes() not in reached:
            seen = front = row
            while front.any():
                further = np.bitwise_or.reduce(bits[np.flatnonzero(np.unpackbits(front))])
                seen, front = seen | further, further & ~seen
            reached[row.tobytes()] = seen
    return np.unpackbits([reached[row.tobytes()] for row in bits], axis=1, count=size).view(bool)
