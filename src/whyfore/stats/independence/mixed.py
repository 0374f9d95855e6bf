"""A test for any mix of numeric and categorical variables, whose relations may be nonlinear.

Both variables are regressed on the conditions, and their residuals are tested for correlation, as
in the generalised covariance measure (Shah and Peters 2020, doi:10.1214/19-AOS1857). It holds its
level if either regression is right. A category enters as its indicators. A number enters as its
residual and, at less weight, that residual's size, which shows a U shape or heteroskedasticity.
A rejection may be confirmed on more terms. Among categorical variables alone, the test is G².
"""

import math
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from whyfore.stats.features import coordinates, kernel_factor
from whyfore.stats.independence.choice import make_test
from whyfore.stats.independence.residuals import residual_test
from whyfore.stats.independence.testing import DOUBTFUL, IndependenceTest, Outcome, untestable
from whyfore.stats.sample import Sample
from whyfore.stats.smoothing import Smoother
from whyfore.stats.splines import splines_for
from whyfore.stats.standardising import standardised
from whyfore.stats.strata import strata

_WEIGHT_OF_SIZE = 0.5
_TRUST_IN_SPREADS = 0.85  # so that the floor on the null mean binds only when the rows mislead
_ROWS_PER_TERM = 5
_TERMS, _MORE_TERMS = 30, (100, 400)
_STILL_FALLING = 0.9
_KEPT_NUMBERS = 10_000_000


class Mixed(IndependenceTest):
    """The effect size is the largest correlation between the two variables' residuals."""

    name = "mixed"

    def _prepare(self) -> None:
        self.sample = self.sample.with_ordinal_levels()
        discrete = np.flatnonzero(self.sample.levels).tolist()
        self._discrete = {column: place for place, column in enumerate(discrete)}
        self._fits: dict[tuple, _Fit] = {}
        self._splines: dict[int, dict] = {}  # by column, then by size
        self.budget = int(np.clip(5e6 / len(self.sample.values), 200, 2_000))

    @cached_property
    def _g_squared(self) -> IndependenceTest:
        return make_test(self.sample.select(self._discrete), "g2")

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        if all(column in self._discrete for column in (x, y, *given)):
            x, y, *places = (self._discrete[column] for column in (x, y, *given))
            return self._g_squared.compute(x, y, tuple(places))
        outcome = self.by_regression(x, y, given)
        if outcome.p_value < self.confirm_below and not self.sample.levels[list(given)].all():
            return self.refined(x, y, given, outcome)
        return outcome

    def by_regression(self, x: int, y: int, given: tuple[int, ...], terms: int = _TERMS) -> Outcome:
        """The test, even where all the variables are categorical."""
        return self._test(x, y, self._fit(x, y, given, terms))

    def refined(self, x: int, y: int, given: tuple[int, ...], outcome: Outcome) -> Outcome:
        """The test again on ever more terms, for as long as they explain the dependence away."""
        for terms in _MORE_TERMS:
            before, outcome = outcome, self.by_regression(x, y, given, terms)
            stalled = abs(outcome.effect_size) >= _STILL_FALLING * abs(before.effect_size)
            if stalled or outcome.p_value >= DOUBTFUL:
                break
        return outcome

    def features(
        self, x: int, y: int, given: tuple[int, ...]
    ) -> tuple[np.ndarray | slice, np.ndarray, np.ndarray] | None:
        """The rows of a test, and each variable's residual features; None with too few rows."""
        if (fit := self._fit(x, y, given, _TERMS)).size - fit.terms < 3:
            return None
        a, b = (self._residuals_of(column, fit).features for column in (x, y))
        return (fit.rows, a, b) if a.size and b.size else None

    def _test(self, x: int, y: int, fit: "_Fit") -> Outcome:
        if fit.size - fit.terms < 3:
            return untestable(fit.size)
        a, b = (self._residuals_of(column, fit) for column in (x, y))
        expected = fit.counts @ (a.spread * b.spread) / (fit.size - fit.terms)
        floor = _TRUST_IN_SPREADS * expected
        outcome = residual_test(a.features, b.features, fit.counts, fit.kept, floor)
        if not outcome.dof:
            return outcome
        correlations = (a.features.T * fit.counts) @ b.features / fit.size
        correlations /= np.outer(a.weights, b.weights)
        # Less what the largest of so many correlations would be by chance.
        bias = (sum(map(math.sqrt, correlations.shape)) ** 2 - 4) / (fit.size - fit.terms)
        effect = math.sqrt(min(max(np.linalg.svdvals(correlations)[0] ** 2 - bias, 0), 1))
        # A U shape has no direction, so it stays positive.
        if self.sample.levels[[x, y]].max() <= 2 and correlations[0, 0] < -effect / 2:
            effect = -effect
        return outcome._replace(effect_size=effect)

    def _fit(self, x: int, y: int, given: tuple[int, ...], most: int) -> "_Fit":
        """The regression on `given`, over the rows that have x and y too."""
        key = (given, tuple(column for column in (x, y) if self.sample.incomplete[column]), most)
        fit = self._fits.pop(key, None)
        if fit is None:
            rows = self.complete_rows([*given, *key[1]])
            splines = self._splines if isinstance(rows, slice) else {}  # the same on the same rows
            fit = _Fit(self.sample, rows, list(given), most, splines)
            held = sum(other.numbers for other in self._fits.values())
            while held > _KEPT_NUMBERS or len(self._fits) > 8:
                held -= self._fits.pop(next(iter(self._fits))).numbers
        self._fits[key] = fit
        return fit

    def _prefetch(self, columns: list[int], given: tuple[int, ...]) -> None:
        plain = [c for c in columns if not (self.sample.levels[c] or self.sample.incomplete[c])]
        if plain and (fit := self._fit(plain[0], plain[0], given, _TERMS)).size - fit.terms >= 3:
            self._regress_numbers([column for column in plain if column not in fit.left], fit)

    def _residuals_of(self, column: int, fit: "_Fit") -> "_Residuals":
        if column not in fit.left:
            if levels := self.sample.levels[column]:
                points = coordinates(self.sample.values[fit.rows, column], levels, fit.counts)
                features = Smoother(fit.residuals(points), fit.counts).basis * math.sqrt(fit.size)
                spread = fit.fitted_variance(np.square(features).sum(axis=1, keepdims=True))[:, 0]
                fit.keep(column, _Residuals(features, np.ones(features.shape[1]), spread))
            else:
                self._regress_numbers([column], fit)
        return fit.left[column]

    def _regress_numbers(self, columns: list[int], fit: "_Fit") -> None:
        points = standardised(self.sample.values[:, columns][fit.rows], fit.counts)
        residuals = fit.scaled(fit.residuals(points))
        sizes = fit.residuals(np.sqrt(1 + residuals**2))
        sizes -= residuals * (fit.counts @ (residuals * sizes) / fit.size)
        sizes = _WEIGHT_OF_SIZE * fit.scaled(sizes)
        spreads = fit.fitted_variance(residuals**2 + sizes**2)
        for place, column in enumerate(columns):
            features = np.array([residuals[:, place], sizes[:, place]]).T
            weights = np.array([1, _WEIGHT_OF_SIZE])
            fit.keep(column, _Residuals(features, weights, spreads[:, place].copy()))


class _Residuals(NamedTuple):
    """A variable's residual features, and each row's expected squared length."""

    features: np.ndarray
    weights: np.ndarray
    spread: np.ndarray


class _Fit(Smoother):
    """A regression on some conditions: a mean for each cell of categories, plus smooth terms."""

    counts: np.ndarray

    def __init__(
        self, sample: Sample, rows: np.ndarray | slice, given: list[int], most: int, splines: dict
    ):
        conditions, levels = sample.values[:, given][rows], sample.levels[given]
        counts = sample.weights[rows]
        self.rows, self.counts, self.size = rows, counts, float(counts.sum())
        self.left: dict[int, _Residuals] = {}
        self.terms = self.numbers = 0
        if self.size < 3:
            return
        crossed = _crossed(conditions, levels, self.size / _ROWS_PER_TERM)
        self.cells = strata(conditions.T[crossed], len(counts))
        sizes = np.bincount(self.cells, counts)[self.cells]
        self.averaging = csr_array((counts / sizes, self.cells, np.arange(len(counts) + 1))).T
        room = int(min(most, self.size / (_ROWS_PER_TERM if most == _TERMS else 2.5)))
        own = [splines.setdefault(column, {}) for column in given]
        super().__init__(_terms(conditions, levels, crossed, counts, room, own), counts)
        self.kept = 1 - self.leverage() - (1 / sizes - 1 / self.size)
        self.terms = self.averaging.shape[0] + self.basis.shape[1]
        self.numbers = self.basis.size + 4 * len(counts)

    def centred(self, targets: np.ndarray) -> np.ndarray:
        if self.averaging.shape[0] == 1:
            return super().centred(targets)
        return np.asfortranarray(targets - (self.averaging @ targets)[self.cells])

    def fitted_variance(self, squares: np.ndarray) -> np.ndarray:
        return np.maximum(squares - self.residuals(squares), 0)

    def keep(self, column: int, left: _Residuals) -> None:
        while self.numbers > _KEPT_NUMBERS and len(self.left) > 30:
            self.numbers -= self.left.pop(next(iter(self.left))).features.size
        self.left[column] = left
        self.numbers += left.features.size

    def scaled(self, columns: np.ndarray) -> np.ndarray:
        """Each column with variance 1, or 0 if only rounding is left of it."""
        variances = self.counts @ columns**2 / self.size
        return columns * ((variances > 1e-11) / np.sqrt(np.maximum(variances, 1e-11)))


def _crossed(conditions: np.ndarray, levels: np.ndarray, most_cells: float) -> list[int]:
    """The categorical conditions whose every combination can have a mean of its own."""
    crossed: list[int] = []
    for column in np.argsort(-levels, kind="stable")[: np.count_nonzero(levels)]:
        codes = conditions.T[[*crossed, column]]
        if not crossed or strata(codes, len(conditions)).max() < most_cells:
            crossed.append(column)
    return crossed


def _terms(
    conditions: np.ndarray,
    levels: np.ndarray,
    crossed: list[int],
    counts: np.ndarray,
    room: int,
    splines: list[dict],
) -> np.ndarray:
    """Linear terms and then, as `room` allows, curves, products and joint bumps."""
    points = [coordinates(values, level, counts) for values, level in zip(conditions.T, levels)]
    numeric = np.flatnonzero(levels == 0).tolist()
    terms = [block for column, block in enumerate(points) if column not in crossed]
    if not numeric:
        return np.hstack([conditions[:, :0], *terms])
    share = room if len(points) == 1 else 0.5 * room
    each = int(min(share / len(numeric), 4 * counts.sum() ** (1 / 3)))
    for column in numeric:
        line, known = points[column][:, 0], splines[column]
        if each not in known:
            known[each] = splines_for(line, 0, counts, max(each - 1, 1))
        terms.append(known[each].atoms(line)[1:].T)
        # Natural splines run straight past their last knots, and would miss the extreme rows.
        bends = np.column_stack([line**2, line * np.abs(line)])[:, : max(each - 1, 0)]
        terms.append(standardised(bends, counts))
    room -= each * len(numeric)
    pairs = [pair for pair in combinations(range(len(points)), 2) if not levels[list(pair)].all()]
    for first, second in pairs:
        if (width := points[first].shape[1] * points[second].shape[1]) <= room:
            terms.append(points[first] * points[second])
            room -= width
    if len(points) > 1 and room > 10:
        bumps = kernel_factor(np.hstack(points) / math.sqrt(len(points) * 0.7), 1e-9, room)
        terms.append(bumps)
    return np.hstack(terms)
