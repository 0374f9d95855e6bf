"""The penalty term of the compiled scores, for a family and each of its one-edge changes."""

from typing import NamedTuple

import numpy as np

from whyfore.core.compiling import inlined, separate
from whyfore.stats.scores.protocol import Request


class Penalty(NamedTuple):
    """A family's *extent* is the number of its parents' columns, or of their joint levels."""

    parameter: float
    edge: float
    joint: int  # 1 if the parents' widths multiply, as in a table; 0 if they add
    capacity: int  # the most columns that the parents, or cells that a table, may have
    starts: np.ndarray  # where each variable's columns, or levels, start; the last is their total
    responses: np.ndarray  # how many numbers describe each variable as a child
    shares: np.ndarray  # [variable, variable]: the share of the observations that have both


@inlined
def extent_of(penalty: Penalty, family: np.ndarray) -> float:
    extent = float(penalty.joint)
    for slot in range(1, family[0] + 1):
        width = penalty.starts[family[slot] + 1] - penalty.starts[family[slot]]
        extent = extent * width if penalty.joint else extent + width
    return extent


@inlined
def fits(penalty: Penalty, child: int, extent: float) -> bool:
    return extent * (1 + penalty.joint * penalty.responses[child]) <= penalty.capacity


@separate
def penalise(penalty: Penalty, request: Request, child: int, extent: float, listed: int) -> None:
    """Turn the deviance in `request` into a cost, and the gains in likelihood into savings."""
    family, savings, count = request.family, request.savings, request.family[0]
    own = _penalty(penalty, child, family, extent, count, child)
    for slot in range(listed):
        other = request.others[slot]
        width = penalty.starts[other + 1] - penalty.starts[other]
        step = 1 if slot >= count else -1
        changed = extent + step * width
        if penalty.joint:
            changed = extent * width if step > 0 else extent / width
        relief = own - _penalty(penalty, child, family, changed, count + step, other)
        savings[slot] = step * savings[slot] + relief if fits(penalty, child, changed) else -np.inf
    savings[-1] += own


@inlined
def _penalty(
    penalty: Penalty, child: int, family: np.ndarray, extent: float, edges: int, toggled: int
) -> float:
    """The penalty of a family of `edges` parents: this one, with `toggled` added or taken out."""
    parameters = penalty.responses[child] * (extent - penalty.joint)
    total = parameters * penalty.parameter + edges * penalty.edge
    if len(penalty.shares) == 0:
        return total
    # Imputed values look like evidence, so the penalty rises as the rarest pair's rows thin out.
    share, count = 1.0, family[0]
    for i in range(count + (edges > count)):
        first = family[i + 1] if i < count else toggled
        for j in range(i + 1):
            second = family[j] if j else child
            dropped = edges < count and (first - toggled) * (second - toggled) == 0
            if not dropped and penalty.shares[first, second] < share:
                share = penalty.shares[first, second]
    return total / share
