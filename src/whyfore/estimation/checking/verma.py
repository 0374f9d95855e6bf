"""A test of a Verma constraint: are two variables independent once others are fixed?

The rows are reweighted by the inverse of each fixed variable's propensity. The weights are its
Riesz representer (Chernozhukov, Newey and Singh, 2022, doi:10.3982/ECTA18515) on a basis of cells,
curves and products: for categories that is the inverse propensity itself, and for numbers it needs
no density. The weighted covariances of the two variables' residuals are tested for a mean of zero,
with the influence function that allows for estimating the weights.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from whyfore.graph.graph import Graph
from whyfore.graph.verma import VermaConstraint
from whyfore.stats.independence.testing import Outcome, untestable
from whyfore.stats.missing import complete_rows
from whyfore.stats.quantiles import quantiles
from whyfore.stats.sample import Sample
from whyfore.stats.splines import splines_for
from whyfore.stats.standardising import whitening
from whyfore.stats.strata import strata
from whyfore.stats.thinning import random_rows

MAX_CONSTRAINTS = 100
_MOST_ROWS = 20_000
_MOST_TERMS = 300
_ROWS_PER_TERM = 8
_MOST_LOST = 0.1
_LEAST_EFFECTIVE = 1  # rows, after weighting
_MOST_LEVELS = 6  # of x and of y, that are told apart
_DOSES = np.array([0.2, 0.35, 0.5, 0.65, 0.8])  # the quantiles at which a number is fixed

Basis = Callable[[np.ndarray], np.ndarray]


class _Step(NamedTuple):
    """One variable's fixing: `weights` are `base` times a function of the `terms`."""

    terms: np.ndarray  # at the rows' own values; orthonormal under `base`
    fixed_terms: np.ndarray  # averaged over the values at which the variable is fixed
    base: np.ndarray
    weights: np.ndarray
    lost: float  # the observations that fixing would put in strata with no rows


def verma_test(
    sample: Sample,
    graph: Graph,
    constraint: VermaConstraint,
    always: Sequence[int] = (),
    clusters: np.ndarray | None = None,
) -> Outcome:
    """The effect size is the largest weighted correlation. `always` are given throughout."""
    read = {name for each in constraint.rounds for fixing in each for name in fixing.given}
    names = sorted(read.union(constraint[:2], constraint.given, constraint.fixed))
    columns = [*map(sample.names.index, names), *always]
    rows = np.flatnonzero(complete_rows(sample.values, columns))
    rows = rows[random_rows(len(rows), _MOST_ROWS, 0)]
    table = _Rows(sample.values[:, columns][rows], sample.levels[columns], sample.weights[rows])
    if table.size < 5 * _ROWS_PER_TERM:
        return untestable(table.size)
    place, extra = names.index, list(range(len(names), len(columns)))
    x, y, fixed = place(constraint.x), place(constraint.y), set(constraint.fixed)
    # A fixed variable that leads to neither x nor a condition is independent of them.
    above = graph.cut(into=fixed).ancestors([constraint.x, *constraint.given]) - {constraint.x}
    given = [*map(place, sorted(constraint.given | above & fixed)), *extra]
    rounds, weights = [], table.counts
    for each in constraint.rounds:
        # Earlier variables leave a propensity as it is, and let the basis follow the residuals.
        later = graph.descendants(fixing.variable for fixing in each)
        history = {*extra, *map(place, {constraint.x, *constraint.given} - later)}
        base, steps = weights, []
        for variable, causes in each:
            history.update(map(place, (variable, *causes)))
            if (step := table.fixing(place(variable), sorted(history), x, base, weights)) is None:
                return untestable(table.size)
            steps.append(step)
            weights = step.weights
        rounds.append(steps)
    a, b = table.residuals(x, y, given, [place(n) for n in sorted(fixed - {constraint.x})], weights)
    if not (a.size and b.size):
        return untestable(table.size)
    products = (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)
    mean = weights @ products / table.size
    influence, unseen = _influence(products - mean, rounds, table.counts)
    groups = None if clusters is None else np.unique(clusters[rows], return_inverse=True)[1]
    statistic, dof, p_value = _tested(mean * table.size, influence, unseen, table.counts, groups)
    effect = min(float(np.linalg.svdvals(mean.reshape(a.shape[1], -1))[0]), 1)
    return Outcome(p_value, statistic, effect, dof, table.size)


class _Rows:
    """The complete cases of one test. Columns are named by their positions."""

    def __init__(self, values: np.ndarray, levels: np.ndarray, counts: np.ndarray) -> None:
        self.values, self.levels, self.counts = values.astype(float), levels, counts.astype(float)
        self.size = float(counts.sum())
        self.room = int(min(_MOST_TERMS, self.size / _ROWS_PER_TERM))

    def fixing(
        self, column: int, history: list[int], x: int, base: np.ndarray, weights: np.ndarray
    ) -> _Step | None:
        """None if too many rows are in strata that lack some value of the variable (positivity)."""
        if (basis := self._basis(history, x)) is None:
            return None
        terms, line = basis(self.values), self.values[:, column]
        if self.levels[column]:
            doses, codes = np.unique(line, return_inverse=True)
            shares = np.bincount(codes, self.counts) / self.size
        else:
            doses, shares = (
                quantiles(line, self.counts, _DOSES),
                np.full(len(_DOSES), 1 / len(_DOSES)),
            )
        fixed_terms, changed = np.zeros_like(terms), self.values.copy()
        lost = 0.0
        for dose, share in zip(doses, shares):
            changed[:, column] = dose
            fixed_terms += share * (at_dose := basis(changed))
            lost += share * self.counts @ ~at_dose.any(axis=1)
        if lost > _MOST_LOST * self.size:
            return None
        whitening = _whitening(terms, base)
        own, wanted = terms @ whitening, weights @ fixed_terms
        weights = base * (own @ (wanted @ whitening))
        # A number that its causes determine leaves the terms unbalanced, or the weights wild.
        imbalance = np.abs(weights @ terms - wanted) - 0.1 * np.sqrt(
            self.size * self.counts @ terms**2
        )
        if (
            imbalance.max() > 1e-6
            or self.size**2 < _LEAST_EFFECTIVE * (weights**2 / self.counts).sum()
        ):
            return None
        return _Step(own, fixed_terms @ whitening, base, weights, lost)

    def residuals(
        self, x: int, y: int, given: list[int], fixed: list[int], weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Features of x and of y, each orthonormal and free of the conditions under `weights`."""
        first, second = self._features(x)(self.values), self._features(y)(self.values)
        second = second if self.levels[y] else second[:, :1]
        conditions, causes = self._basis(given), self._basis(sorted({*given, *fixed}))
        if conditions is None or causes is None:
            return first[:, :0], second[:, :0]
        second = _left(second, causes(self.values), self.counts)
        # x may bear on y at some values of a fixed category, and not on average.
        ways = [self._features(c)(self.values) for c in fixed if 0 < self.levels[c] <= _MOST_LEVELS]
        if ways and (1 + ways[0].shape[1]) * first.shape[1] * second.shape[1] <= 12:
            way = ways[0] - self.counts @ ways[0] / self.size
            second = np.hstack([second, *(second * line[:, None] for line in way.T)])
        a, b = (_left(each, conditions(self.values), weights) for each in (first, second))
        a, b = (each @ _whitening(each, self.counts / self.size) for each in (a, b))
        return a, b

    def _features(self, column: int) -> Basis:
        """A number and its size, or indicators of the commonest categories but one."""
        line = self.values[:, column]
        if self.levels[column]:
            seen, codes = np.unique(line, return_inverse=True)
            common = seen[np.argsort(-np.bincount(codes, self.counts), kind="stable")]
            return lambda values: 1.0 * (values[:, [column]] == common[1:_MOST_LEVELS])
        centre = self.counts @ line / self.size
        scale = math.sqrt(self.counts @ (line - centre) ** 2 / self.size) or 1

        def features(values: np.ndarray) -> np.ndarray:
            standard = (values[:, column] - centre) / scale
            return np.column_stack([standard, np.sqrt(1 + standard**2)])

        return features

    def _basis(self, columns: list[int], x: int | None = None) -> Basis | None:
        """A mean and slopes for each cell of categories, and curves and products of the numbers.

        Those are multiplied by x's features too. None if the rows are too few.
        """
        discrete = [column for column in columns if self.levels[column]]
        numeric = [column for column in columns if not self.levels[column]]
        codes = strata(self.values.T[discrete], len(self.values))
        cells = self.values[np.unique(codes, return_index=True)[1]][:, discrete]
        crossed = self._features(x) if x is not None and x in columns else None
        width = 1 + (crossed(self.values[:1]).shape[1] if crossed else 0)
        own = (1 + len(numeric)) * len(cells) * (width if x in numeric else 1)
        if own > min(2 * self.room, _MOST_TERMS):
            return None
        pairs = list(combinations(range(len(numeric)), 2))
        spare = max(self.room - own, 0) // width
        pairs = pairs if len(pairs) <= spare // 3 else []
        knots = min((spare - len(pairs)) // max(len(numeric), 1), round(self.size**0.25))
        splines = [splines_for(self.values[:, c], 0, self.counts, max(knots, 1)) for c in numeric]

        def basis(values: np.ndarray) -> np.ndarray:
            inside = np.ones((len(values), len(cells)), bool)
            for column, levels in zip(discrete, cells.T):
                inside &= values[:, [column]] == levels
            atoms = [each.atoms(values[:, c], knots + 1).T for each, c in zip(splines, numeric)]
            lines = [np.ones((len(values), 1)), *(each[:, :1] for each in atoms)]
            curves = [each[:, 1:] for each in atoms] + [
                lines[i + 1] * lines[j + 1] for i, j in pairs
            ]
            plain = [inside * line for line in lines]
            scaled = [*curves, *(plain if x in numeric else [])]
            ways: list[np.ndarray] = [*crossed(values).T] if crossed else []
            terms = [*plain, *curves, *(term * way[:, None] for way in ways for term in scaled)]
            return np.hstack(terms) * inside.any(axis=1, keepdims=True)

        return basis


def _whitening(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What makes the terms orthonormal, less the directions that the weights leave empty."""
    sizes = np.sqrt(np.abs(weights) @ terms**2)
    scale = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 1e-9)
    return scale[:, None] * whitening(((terms * scale).T * weights) @ (terms * scale), 1e-9)


def _left(targets: np.ndarray, terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    terms = terms @ _whitening(terms, weights)
    return targets - terms @ ((terms.T * weights) @ targets)


def _influence(
    values: np.ndarray, rounds: list[list[_Step]], counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each observation's effect on the weighted total, back through the fixings.

    The second result is the variance that residuals cannot show: that of rows that decide their
    own fit, and of strata with no rows.
    """
    unseen = np.zeros((values.shape[1],) * 2)
    for steps in reversed(rounds):
        total = np.zeros_like(values)
        for terms, fixed_terms, base, weights, lost in reversed(steps):
            fit = (terms.T * base) @ values
            left, ratio = (
                values - terms @ fit,
                np.divide(weights, base, out=0 * base, where=base != 0),
            )
            leverage = np.clip(np.square(terms).sum(axis=1) * base / counts, 0, 1)
            total += ratio[:, None] * left / np.sqrt(1 - np.minimum(leverage, 0.5))[:, None]
            pooled = (left.T * counts) @ left / counts.sum()
            unseen += weights**2 / counts @ leverage * pooled
            unseen += lost**2 * (values.T * counts) @ values / counts.sum()
            values = fixed_terms @ fit
        values = values + total
    return values, unseen


def _tested(
    totals: np.ndarray,
    influence: np.ndarray,
    unseen: np.ndarray,
    counts: np.ndarray,
    groups: np.ndarray | None,
) -> tuple[float, float, float]:
    """The totals' squared length, its degrees of freedom and its p-value, by Satterthwaite's F.

    The denominator's degrees of freedom count the rows or clusters that carry the variance.
    """
    if groups is not None:
        influence = np.column_stack([np.bincount(groups, counts * line) for line in influence.T])
        counts = np.ones(len(influence))
    spread = (influence.T * counts) @ influence + unseen
    shares = np.square(influence).sum(axis=1)
    if not counts @ shares > 1e-9:
        return 0.0, 0.0, 1.0
    dof = float(spread.trace() ** 2 / np.square(spread).sum())
    statistic = float(totals @ totals / spread.trace())
    carrying = (counts @ shares) ** 2 / (counts @ shares**2)
    return statistic * dof, dof, float(fdtrc(dof, dof * carrying, statistic))
