"""Conditional effects on one table that has no missing value."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError, listed
from whyfore.estimation.conditional.comparison import Comparison
from whyfore.estimation.conditional.surface import Surface
from whyfore.estimation.efficient.aipw import Propensity
from whyfore.estimation.nuisance.fits import fit_nuisance, is_binary
from whyfore.estimation.rows.data import Data, Outcome
from whyfore.estimation.study import Study
from whyfore.stats.quantiles import quantiles
from whyfore.stats.regression.fit import Setting

_FEWEST, _FEWEST_IN_ARM = 20, 5
_NODES = 16
_LEAST = 0.25  # of its mean, for a conditional variance or a first stage that is divided by


class Scores(NamedTuple):
    """For each row of a study, from fits that left it out.

    Attributes:
        effects, residuals: the conditional effect, and the outcome less its prediction.
        moved: the treatment less what the covariates predict, in units of the comparison.
        lever: the part of that which is as good as random.
        weights: they turn a residual into an error of the effect (the Riesz representer).
    """

    effects: np.ndarray
    residuals: np.ndarray
    moved: np.ndarray
    lever: np.ndarray
    weights: np.ndarray

    @property
    def doubly_robust(self) -> np.ndarray:
        """An unbiased stand-in for the row's own effect."""
        return self.effects + self.weights * self.residuals


class Learner:
    """The fits behind the effects. Rows of covariates are in the order of `names`, and coded."""

    def __init__(self, data: Data, comparison: Comparison, rows: np.ndarray) -> None:
        x, levers = comparison.treatment, comparison.instruments
        self.comparison, self.names = comparison, sorted(comparison.covariates)
        self.arms = [((x, arm),) for arm in (comparison.treated, comparison.control)]
        self.discrete = len(data.labels(x)) == 2 or bool(data.labels(x) and not levers)
        if self.discrete:
            rows = rows & (data.matching(self.arms[0]) | data.matching(self.arms[1]))
        others = [x, *levers, *comparison.outcome.names]
        data = replace(data, regressor=None, classifier=None)
        self.study = study = Study(data, self.names, rows, others)
        self.target = study.outcome(comparison.outcome)
        self.dose = (
            study.matching(self.arms[0]) * 1.0 if self.discrete else study.outcome(Outcome(x))
        )
        self._require_rows()
        self.step = 1.0
        if not (self.discrete or comparison.is_shift):
            self.step = comparison.treated - comparison.control
        self.surface = self._by_instrument() if levers else self._by_adjustment()

    def _require_rows(self) -> None:
        counts = self.study.counts
        rarer = min(counts @ (self.dose > self.dose.min()), counts @ (self.dose < self.dose.max()))
        if counts.sum() < _FEWEST or rarer < _FEWEST_IN_ARM:
            raise WhyforeError(
                f"Conditional effects need at least {_FEWEST} rows, with {_FEWEST_IN_ARM} in each "
                f"arm of {self.comparison.treatment}, and a policy twice that; bring more."
            )

    def _by_adjustment(self) -> Surface:
        comparison, mix = self.comparison, np.array([1.0, -1.0])
        grid = np.array([1, 0] if self.discrete else [comparison.treated, comparison.control])
        if comparison.is_shift:
            doses = quantiles(self.dose, self.study.weights, (np.arange(_NODES) + 0.5) / _NODES)
            grid, mix = np.append(doses + 1, doses), mix.repeat(_NODES) / _NODES
        binary = is_binary(self.target) and np.ptp(self.target) > 0
        return self._fit(self.target, self.dose, grid, mix, self.discrete, binary)

    def _by_instrument(self) -> Surface:
        """Two stages. The first gives how far the instruments move each row's treatment."""
        study, ends = self.study, np.array([1.0, -1.0])
        surprises = np.column_stack([one - self._mean_of(one) for one in self._instruments()])
        root, received = np.sqrt(study.weights), self.dose - self._mean_of(self.dose)
        push = surprises @ np.linalg.lstsq(surprises * root[:, None], received * root)[0]
        first = self._fit(self.dose, push, np.array([1.0, 0.0]), ends, True)
        compliance = first.effects(first.predictors.values)[0]
        self._lever = compliance * push
        self._moved = received
        self._weights = push / self._spread_of(push) / compliance.clip(_LEAST)
        # Without what the rest of the treatment did, the residuals are the structural ones.
        rest, pulls = received - self._lever, study.weights * self._lever
        slopes = pulls @ (self.target - self._mean_of(self.target)) / (pulls @ received)
        for _ in range(2):
            target = self.target - slopes * rest
            second = self._fit(target, self._lever, np.array([self.step, 0.0]), ends, True)
            slopes = second.effects(second.predictors.values)[0] / self.step
        return second

    def _instruments(self) -> list[np.ndarray]:
        study, columns = self.study, []
        for name in self.comparison.instruments:
            if levels := study.data.table.levels.get(name):
                columns += [study.matching(((name, level),)) * 1.0 for level in levels[1:]]
            else:
                columns.append(study.outcome(Outcome(name)))
        if not any(map(np.ptp, columns)):
            raise WhyforeError(
                f"{listed(self.comparison.instruments)} is constant; bring more rows."
            )
        return columns

    def _mean_of(self, values: np.ndarray) -> np.ndarray:
        return fit_nuisance(self.study, self.names, values, robust=True).cross_fitted()

    def _spread_of(self, centred: np.ndarray) -> np.ndarray:
        return self._mean_of(centred**2).clip(_LEAST * self.study.mean(centred**2))

    def _fit(
        self,
        target: np.ndarray,
        dose: np.ndarray,
        grid: np.ndarray,
        mix: np.ndarray,
        straight: bool,
        binary: bool = False,
    ) -> Surface:
        study, count = self.study, len(self.names)
        given = study.predictors
        values = np.vstack([given.values.T, dose]).T
        levels = np.append(given.levels, 2 * straight)  # a column with levels has no curves
        predictors = replace(
            given, values=values, levels=levels, groups={}, indices={}, _bases={}, _atoms={}
        )
        return Surface(
            predictors,
            range(count),
            target,
            Setting([count], grid[:, None].astype(float), mix[:, None]),
            binary=binary,
            free=range(count) if study.can_afford(self.names, target) else (),
        )

    @cached_property
    def scores(self) -> Scores:
        rows = len(self.dose)
        fit = self.surface.project(self.surface.contrast, np.ones(rows), np.zeros((rows, 1)))
        if self.comparison.instruments:
            moved, lever, weights = self._moved, self._lever, self._weights
        elif self.discrete:
            propensity = Propensity(self.study, self.names)
            propensity.tabular = False  # a cell may be too small to hold both arms
            lever = moved = self.dose - propensity.score(self.arms[0])
            weights = propensity.inverse(self.arms[0]) - propensity.inverse(self.arms[1])
        else:
            lever = moved = self.dose - self._mean_of(self.dose)
            weights = moved / self._spread_of(moved)
        step = self.step
        return Scores(fit.steady[:, 0], fit.noise, moved / step, lever / step, weights * step)
