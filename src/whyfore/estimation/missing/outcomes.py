"""Missing outcomes, doubly robustly.

An estimator runs on a table whose outcomes are imputed, and says how far each row's outcome moves
it. That puts each row's pseudo-outcome in the place of the value used: its prediction from all
else that is known of it, plus its residual over its probability of being observed. The imputed
values cancel, and what is left is AIPW for missing at random (Robins, Rotnitzky and Zhao, 1994,
doi:10.1080/01621459.1994.10476818). It is right if either of those two models is.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.nuisance.fits import Cells, Fit, fit_nuisance
from whyfore.estimation.rows.data import Data, Outcome
from whyfore.estimation.study import Study
from whyfore.stats.regression.fit import Regression
from whyfore.stats.regression.predictors import FIT_ROWS

_ROWS_PER_CELL = 10
_LARGE = 3_000_000  # cells


def is_saturated(study: Study, names: Sequence[str], seen: np.ndarray) -> bool:
    """Whether the variables are discrete, and each of their strata has rows that are `seen`."""
    cells = math.prod(len(study.data.labels(name)) for name in names)
    if not 0 < cells <= study.size / _ROWS_PER_CELL:
        return False
    strata = study.strata(names)
    return len(np.unique(strata[seen])) == len(np.unique(strata))


def predicted_for(fit: Fit, study: Study, names: Sequence[str], rows: np.ndarray) -> np.ndarray:
    """For these rows of the table: cross-fitted in the study's own, and 0 in all others."""
    predicted, data = np.zeros(len(rows)), study.data
    predicted[study.rows] = fit.cross_fitted()
    if (others := rows & ~study.used).any():
        predict = fit.replicated(np.zeros((1, len(study.predictors.fitted))))
        columns, places = [data.coded(name) for name in names], np.flatnonzero(others)
        for part in np.array_split(places, len(places) // FIT_ROWS + 1):
            values = np.array([column[part] for column in columns]).reshape(len(names), len(part))
            predicted[part] = predict(values.T[None])[0]
    return predicted


def probability_observed(study: Study, seen: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """That each of the `rows` is `seen`, given the study's variables. It is truncated."""
    names, target = study.names, seen[study.rows]
    saturated = is_saturated(study, names, np.ones(len(target), bool))
    fit = fit_nuisance(
        study, names, target * 1.0, probability=True, saturated=saturated, robust=True
    )
    size = max(study.size, 30)
    least = 1 / size if isinstance(fit, Cells) else 5 / (math.sqrt(size) * math.log(size))
    least *= min(2 * study.mean(target), 1)
    return np.maximum(predicted_for(fit, study, names, rows), max(least, 1e-9))


class Augmentation:
    """Corrects estimates from the completed `data`, of whose `kept` rows only some were `seen`."""

    def __init__(
        self,
        data: Data,
        known: Sequence[str],
        arms: Sequence[str],
        seen: np.ndarray,
        kept: np.ndarray,
    ) -> None:
        self.data, self.known, self.arms, self.seen, self.kept = data, known, arms, seen, kept
        self._fits: dict[Outcome, tuple[Fit, np.ndarray]] = {}

    @cached_property
    def _everyone(self) -> Study:
        """The regressions use only a part of a very large table, so no more of it is copied."""
        share = FIT_ROWS / self.kept.sum() if self.kept.sum() * len(self.known) > _LARGE else 1
        chosen = np.random.default_rng([self.data.seed, 7]).random(len(self.kept)) < share
        return Study(self.data, self.known, self.kept & chosen)

    @cached_property
    def _observed(self) -> Study:
        return Study(self.data, self.known, self.seen & self._everyone.used)

    @cached_property
    def inverse(self) -> np.ndarray:
        """One over each row's probability of being observed; 0 if it was not."""
        probability = probability_observed(self._everyone, self.seen, self.kept)
        return np.where(self.kept, self.seen / probability, 1)

    def _fit(self, outcome: Outcome) -> tuple[Fit, np.ndarray]:
        """The outcome's regression, and each row's prediction less its value."""
        if outcome not in self._fits:
            study, everyone = self._observed, self._everyone
            target = study.outcome(outcome)
            names = [name for name in study.names if np.ptp(study.values(name))]
            arms = [name for name in self.arms if name in names]
            free = names if study.can_afford(names, target) else ()
            saturated = is_saturated(everyone, names, self.seen[everyone.rows])
            fit = fit_nuisance(
                study, names, target, treatments=arms, free=free, saturated=saturated, robust=True
            )
            shifts = predicted_for(fit, study, names, self.kept) - self.data.outcome(outcome)
            self._fits[outcome] = fit, np.where(self.kept, shifts, 0)
        return self._fits[outcome]

    def corrected(self, estimate: InfluenceEstimate, outcome: Outcome) -> InfluenceEstimate:
        fit, shifts = self._fit(outcome)
        weights = estimate.weights * self.inverse
        # A fit on a part of the rows would load its error on that part.
        if (
            isinstance(fit, Regression)
            and len(fit.predictors.fitted) == (self.seen & self.kept).sum()
        ):
            excess = (self.data.counts * (estimate.weights - weights))[self._everyone.rows]
            tilt = fit.balancing(self._everyone.predictors.values[:, fit.columns], excess)
            weights[self._observed.rows] += fit.predictors.units * tilt
        errors = (estimate.weights - weights) * shifts
        value = estimate.value + float(self.data.counts @ errors)
        return replace(estimate, value=value, errors=estimate.errors + errors, weights=weights)
