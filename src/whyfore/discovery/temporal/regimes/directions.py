"""Directing a contemporaneous link by how its ends change with the context.

The two rules are those of CD-NOD (Huang et al., 2020, arXiv:1903.01672), here for a linear model
and not with kernels. A mechanism that changes is a child of the context. So if the cause's changes
and the effect's does not, the context meets the link in a v-structure or a chain. If both change,
they do so independently. Either way the true direction needs the fewer changes: the wrong one
mixes each change into the levels, slope and variances of both ends.
"""

import numpy as np
from scipy.special import chdtrc, fdtrc

from whyfore.discovery.temporal.regimes.window import FEWEST_ROWS, Context, complete, residuals

_CELLS = 8
_CHANGING, _STABLE = 1e-4, 0.01
_SLOPE = 2  # the cost of a change of slope, which two changes of variance can mimic exactly
_FEWEST_UNITS = 8


def points_forward(
    prepared: np.ndarray, original: np.ndarray | None, context: Context
) -> set[bool]:
    """Whether the first series causes the second. It is empty if the changes do not say, and has
    both answers if a change of slope one way is a change of both variances the other way.

    The arrays run over [column, row]: the pair, and then what to condition on. The `original`
    values still have their shifts of level; without them, levels do not count.
    """
    bounds = context.cells(min(_CELLS, len(context.order) // (2 * FEWEST_ROWS)))
    cells = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    kept = complete(prepared)[context.order]
    kept &= np.bincount(cells, kept)[cells] >= FEWEST_ROWS / 2
    cells, rows = np.unique(cells[kept], return_inverse=True)[1], context.order[kept]
    if len(rows) < len(prepared) + 2 * FEWEST_ROWS or not cells.any():
        return set()
    prepared = _within(prepared[:, rows], cells)
    pair = residuals(prepared[2:], prepared[:2])
    if np.linalg.det(pair @ pair.T / len(rows)) < 1e-10:
        return set()
    p_values = []
    for cause, effect in (0, 1), (1, 0):
        own = _changes(pair[cause], pair[effect], cells, context.is_time)
        if original is not None:
            values = original[:, rows]
            own.append(_level(values[cause], values[2:], cells))
            own.append(_level(values[effect], np.delete(values, effect, axis=0), cells))
        p_values.append(np.array(own))
    costs = np.r_[_SLOPE, np.ones(len(p_values[0]) - 1)]
    for forward, (mine, rival) in (True, p_values), (False, p_values[::-1]):
        if costs @ (mine < _STABLE) < costs @ (rival < _CHANGING):
            return {forward}
    for mine, rival in p_values, p_values[::-1]:
        if mine[0] < _STABLE <= mine[1:3].min() and rival[1:3].max() < _STABLE:
            return {True, False}
    return set()


def _within(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Less each cell's mean. The cells are sorted."""
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    return values - (np.add.reduceat(values, starts, axis=-1) / np.bincount(cells))[..., cells]


def _changes(
    cause: np.ndarray, effect: np.ndarray, cells: np.ndarray, is_time: bool
) -> list[float]:
    """P-values for a change in the slope, the cause's variance and the noise's variance; and
    between enough units, for dependence between the cause's variance and the others."""
    sizes, squares = np.bincount(cells), np.bincount(cells, cause**2) + 1e-12
    slopes = np.bincount(cells, cause * effect) / squares
    noise = effect - slopes[cells] * cause
    robust, plain = np.bincount(cells, (cause * noise) ** 2), np.bincount(cells, noise**2)
    variance = np.maximum(robust, squares * plain / sizes) * sizes / (sizes - 4)
    figures = [(slopes, squares**2 / (variance + 1e-300))]
    for one in np.abs(cause), np.abs(noise):
        means = np.bincount(cells, one) / sizes + 1e-12
        figures.append((np.log(means), (sizes - 2) / (np.var(one / means[cells]) + 1e-12)))
    p_values = [
        chdtrc(len(sizes) - 1, precision @ (figure - np.average(figure, weights=precision)) ** 2)
        for figure, precision in figures
    ]
    if not is_time and len(sizes) >= _FEWEST_UNITS:
        spread, mechanism = figures[1][0], [np.ones(len(sizes)), np.abs(slopes), figures[2][0]]
        left = residuals(np.array(mechanism), spread).var() + 1e-12
        freedom = len(sizes) - 3
        p_values.append(fdtrc(2, freedom, max(spread.var() / left - 1, 0) * freedom / 2))
    return p_values


def _level(target: np.ndarray, given: np.ndarray, cells: np.ndarray) -> float:
    """The p-value for one intercept in all cells (analysis of covariance)."""
    whole = np.vstack([target, given])
    pooled, apart = (
        residuals(one[1:], one[0]) for one in (_within(whole, 0 * cells), _within(whole, cells))
    )
    squares, freedom = apart @ apart + 1e-300, len(cells) - len(whole) - cells[-1]
    memory = np.clip(apart[1:] @ apart[:-1] / squares, 0, 0.999)
    ratio = max(pooled @ pooled / squares - 1, 0) * (1 - memory) / (1 + memory)
    return float(fdtrc(cells[-1], freedom, ratio * freedom / cells[-1]))
