"""One variable's parents among its predecessors, from fits of its own.

With few variables these can afford rougher interactions than the search for an order, and where
values are missing they have more rows.
"""

from typing import NamedTuple

import numpy as np

from whyfore.core.bitsets import bits, members
from whyfore.discovery.functional.fits import Fits
from whyfore.discovery.functional.negentropy import gaussian_p_value
from whyfore.discovery.functional.pipeline import GAUSSIAN_LEVEL
from whyfore.stats.independence.kernels import hsic
from whyfore.stats.missing import complete_rows
from whyfore.stats.sample import Sample
from whyfore.stats.smoothing import linear_residuals

_MOST_PRODUCTS = 300
_MOST_SUSPECTS = 3


class Equation(NamedTuple):
    """`p_value` is the least from HSIC's tests of the residuals against each parent."""

    parents: list[int]
    linear_gaussian: bool
    p_value: float


def equation(
    sample: Sample, knots: np.ndarray, child: int, start: int, earlier: int, required: int
) -> Equation:
    """Prune the parents in `start`, and try any `earlier` one on which the residuals depend."""
    parents, fits, noise = _pruned(sample, knots, child, members(start | required), required)
    rows = complete_rows(sample.values, [*parents, child])
    others = members(earlier & ~bits(parents) & ~start)
    tests = sorted((_p_value(sample.values[rows, v], noise, fits.counts), v) for v in others)
    if suspects := [v for p, v in tests[:_MOST_SUSPECTS] if p * len(others) < GAUSSIAN_LEVEL]:
        parents, fits, noise = _pruned(sample, knots, child, sorted(parents + suspects), required)
    causes = fits.values.T[:-1]
    linear = linear_residuals(fits.effects[:, -1], fits.values[:, :-1], fits.counts)
    cost = fits.cost_of(len(causes), linear) + len(causes) * fits.edge / 2
    nonlinear = cost - fits.fit(len(causes), bits(range(len(causes)))).cost > fits.decisive
    gaussian = gaussian_p_value(linear, fits.weights) > GAUSSIAN_LEVEL / len(sample.names)
    p_value = min((_p_value(cause, noise, fits.counts) for cause in causes), default=1)
    return Equation(parents, gaussian and not nonlinear, p_value)


def _pruned(
    sample: Sample, knots: np.ndarray, child: int, parents: list[int], required: int
) -> tuple[list[int], Fits, np.ndarray]:
    """The parents that stay, fits on just those and then the child, and the child's residuals."""
    while True:
        fits = Fits(sample.select([*parents, child]), knots, len(parents), _MOST_PRODUCTS)
        best = fits.best(len(parents), bits(range(len(parents))))
        kept = [v for at, v in enumerate(parents) if (best.parents >> at | required >> v) & 1]
        if kept == parents:
            return parents, fits, best.noise
        parents = kept


def _p_value(values: np.ndarray, noise: np.ndarray, counts: np.ndarray | None) -> float:
    seen = ~np.isnan(values)
    return hsic(values[seen], noise[seen], None if counts is None else counts[seen]).p_value
