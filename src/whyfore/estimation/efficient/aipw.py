"""Augmented inverse probability weighting (AIPW), cross-fitted, for discrete treatments.

The estimate is the outcome regression's mean prediction, plus its residuals weighted by the
inverse of each row's propensity score (IPW). It is doubly robust: right if either nuisance model
is, and efficient if both are. Robins, Rotnitzky and Zhao (1994),
doi:10.1080/01621459.1994.10476818.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from whyfore.core.errors import counted, listed
from whyfore.core.notes import Note
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.nuisance.fits import Cells, Fit, fit_nuisance, is_binary
from whyfore.estimation.nuisance.positivity import (
    PositivityViolation,
    missing_stratum,
    require_arm,
    threshold_advice,
    truncation,
)
from whyfore.estimation.rows.data import Values, spelt
from whyfore.estimation.study import Study
from whyfore.stats.regression.fit import Forced, Projection, Regression, Setting
from whyfore.stats.standardising import standardised

_FEWEST = 3  # observations of an arm, for a fit that leaves one out
_MOST_ARMS, _ROWS_PER_POWER = 8, 30
_CHOICE = 1.5
_FEW_DRAWS = 6  # clusters in an arm, from which no propensity score can be learned


class Propensity:
    """The propensity score: each arm's probability given some covariates, fitted lazily."""

    def __init__(self, study: Study, covariates: Sequence[str]) -> None:
        self.study, self.covariates = study, covariates
        self.tabular = 0 < math.prod(len(study.data.labels(name)) for name in covariates) < 2**40
        self.notes: list[Note] = []
        self._scores: dict[Values, np.ndarray] = {}
        self.fit: Fit | None = None  # the latest

    def require(self, arm: Values, population: np.ndarray) -> None:
        """Check that the arm occurs throughout the population. This comes before any fit."""
        if note := missing_stratum(self.study, arm, self.covariates, population):
            self.tabular = False
            self.notes.append(note)
        if not self.tabular and (size := self.study.counts @ self.study.matching(arm)) < _FEWEST:
            raise PositivityViolation(
                f"Only {counted(size, 'row')} had {spelt(arm)}, too few to adjust; bring more.",
                dict(arm),
            )

    def score(self, arm: Values) -> np.ndarray:
        if arm not in self._scores:
            member = self.study.matching(arm)
            for other, score in self._scores.items():
                if (member != self.study.matching(other)).all():
                    return 1 - score
            draws = self.study.assignments(member)
            few = (
                self.study.clusters is not None
                and min(draws @ member, draws @ ~member) < _FEW_DRAWS
            )
            fit = fit_nuisance(
                self.study,
                () if few and not self.tabular else self.covariates,
                member * 1.0,
                probability=True,
                saturated=self.tabular,
                robust=True,
            )
            self._scores[arm], self.fit = fit.cross_fitted(), fit
        return self._scores[arm]

    def require_mixing(self, arm: Values, population: np.ndarray) -> None:
        """Refuse an arm that the covariates all but decide, as a threshold on one of them does."""
        study, member, score = self.study, self.study.matching(arm), self.score(arm)
        if self.tabular or study.independent < 50 or member.all():
            return
        shared = (score >= score[member].min()) & (score <= score[~member].max())
        apart = np.ptp(score) > 0.9 and study.mean(shared * population) < 0.1
        if (apart and 0.05 < study.mean(member) < 0.95) or self._is_cut(member):
            raise PositivityViolation(
                f"Whether {spelt(arm)} is all but decided by {listed(self.covariates)}, so hardly "
                "any like rows can be compared; bring rows in which it is not."
                + threshold_advice(study, member, self.covariates),
                [*dict(arm), *self.covariates],
            )

    def _is_cut(self, member: np.ndarray) -> bool:
        """Whether one number parts the arm from the rest, however small either is."""
        if min(member.sum(), (~member).sum()) < _FEW_DRAWS:
            return False
        numbers = (self.study.values(n) for n in self.covariates if not self.study.data.labels(n))
        sides = ((line[member], line[~member]) for line in numbers)
        return any(own.min() > rest.max() or own.max() < rest.min() for own, rest in sides)

    def truncation(self, arm: Values) -> float:
        return truncation(self.study.size, self.study.mean(self.study.matching(arm)))

    def inverse(self, arm: Values) -> np.ndarray:
        """One over the arm's score in its own rows, and 0 in the others."""
        score = self.score(arm)
        least = 1e-300 if isinstance(self.fit, Cells) else self.truncation(arm)
        return self.study.matching(arm) / np.maximum(score, least)

    def population(self, among: Values) -> np.ndarray:
        """Weights, with mean 1, that pick out the rows of an arm; all rows for none."""
        rows = require_arm(self.study, among)
        return rows / self.study.mean(rows)

    def weights(self, arm: Values, among: Values = ()) -> np.ndarray:
        """Weights, with mean 1, under which the arm's rows resemble the population `among`."""
        if arm == among:
            return self.population(among)
        weights = self.inverse(arm) * (self.score(among) if among else 1)
        return weights / (self.study.mean(weights) or 1)


def setting_of(study: Study, arms: Sequence[Values]) -> Setting:
    """One average for each arm."""
    names = [name for name, _ in arms[0]]
    grid = np.array([[study.data.code(*pair) for pair in arm] for arm in arms])
    return Setting(study.columns(names), grid, np.eye(len(arms)))


@dataclass(frozen=True, eq=False)
class Adjusted:
    """The mean outcome under each dose, with the parts that diagnostics and subgroups need.

    Attributes:
        values: one for each dose.
        influence: rows by doses.
        towards: the projection for the rows under other weights, whose mean is 1.
    """

    study: Study
    values: np.ndarray
    influence: np.ndarray
    projection: Projection
    propensity: Propensity | None = None
    towards: Callable[[np.ndarray], Projection] | None = None

    @property
    def estimates(self) -> list[InfluenceEstimate]:
        parts = zip(self.values, self.influence.T, self.projection.weights.T)
        return [self.study.influence(*own, self.projection.leverage) for own in parts]

    def in_overlap(self, arms: Sequence[Values]) -> list[InfluenceEstimate]:
        """Two arms' means where they overlap: under overlap weights, which give the ATO.

        Li, Morgan and Zaslavsky (2018), doi:10.1080/01621459.2016.1260466.
        """
        assert self.propensity is not None
        study, projection = self.study, self.projection
        members = np.array([study.matching(arm) for arm in arms]).T
        scores = np.array([self.propensity.score(arm) for arm in arms]).T
        weights = members * (1 - scores / scores.sum(axis=1, keepdims=True))
        population = np.square(weights).sum(axis=1)
        size = study.mean(population)
        tilted = replace(projection, weights=weights / size)
        return Adjusted(study, *one_step(study, tilted, population / size), tilted).estimates


def one_step(
    study: Study, projection: Projection, population: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each average's one-step (doubly robust) estimate, and each row's influence on it."""
    population = population[:, None]
    correction = projection.weights * projection.residuals[:, None]
    values = study.mean(population * projection.predictions + correction)
    influence = population * (projection.steady - values)
    return values, influence + projection.weights * projection.noise[:, None]


def _in_propensity(
    propensity: Propensity, arms: Sequence[Values], target: np.ndarray
) -> Forced | None:
    """A quadratic in the propensity's log odds, in each arm, for the outcome regression to hold.

    It costs next to nothing where the arms overlap. Where they do not, it makes the interval
    cover a curve that the data can hardly show.
    """
    study, fit = propensity.study, propensity.fit
    members = np.array([study.matching(arm) for arm in arms], float)
    draws = study.assignments(members[0])
    telling = min(members @ draws)
    if is_binary(target):
        telling = 3 * (members @ (draws * np.array([target, 1 - target])).T).min()
    degree = int(min(telling // _ROWS_PER_POWER, 2))
    if not isinstance(fit, Regression) or len(arms) > _MOST_ARMS or not degree:
        return None
    powers = standardised(fit.log_odds(), study.weights) ** np.arange(1, degree + 1)[:, None]
    own, points = members.repeat(degree, axis=0), np.eye(len(arms)).repeat(degree, axis=0)
    return Forced(own, points, np.tile(powers, (len(arms), 1)))


def adjust_arms(
    study: Study,
    target: np.ndarray,
    covariates: Sequence[str],
    arms: Sequence[Values],
    among: Values,
) -> Adjusted:
    """The mean of `target` had everyone, or everyone in the arm `among`, been in each arm."""
    propensity = Propensity(study, covariates)
    population = propensity.population(among)
    for arm in arms:
        propensity.require(arm, population)
    for arm in arms:
        propensity.require_mixing(arm, population)
    treatments = [name for name, _ in arms[0]]
    fit = fit_nuisance(
        study,
        [*treatments, *covariates],
        target,
        treatments=treatments,
        free=covariates if study.can_afford(covariates, target) else (),
        saturated=propensity.tabular,
        robust=True,
    )
    weights = np.column_stack([propensity.weights(arm, among) for arm in arms])
    setting, forced, widening = (
        setting_of(study, arms),
        _in_propensity(propensity, arms, target),
        1.0,
    )
    if isinstance(fit, Regression) and isinstance(propensity.fit, Regression):
        # The one-step's remainder is the product of the two fits' errors. It is of the order of
        # the standard error where the outcome is too tangled for its terms, so it is counted.
        # Choosing and shrinking each fit's terms adds a little, which shows with few rows.
        own, other = fit.freedom(), propensity.fit.freedom()
        remainder = (fit.freedom(tangled=True) * other + _CHOICE * (own + other)) / study.size
        widening = math.sqrt(1 + remainder)

    def towards(shares: np.ndarray) -> Projection:
        found = fit.project(setting, population * shares, weights * shares[:, None], forced)
        return replace(found, noise=found.noise * widening)

    projection = towards(np.ones(len(target)))
    return Adjusted(
        study, *one_step(study, projection, population), projection, propensity, towards
    )
