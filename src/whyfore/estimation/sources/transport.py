"""Generalising and transporting a study's effect, doubly robustly.

The outcome regression is fitted in the study, and its predictions are averaged over the target. Its
residuals are weighted by the inverse of both the propensity score and the probability, or odds, of
participation. That is right if the regression is, or if both of those are. Where the target lacks
some of the study's covariates, the predictions are regressed again on those that it has.
Dahabreh, Robertson, Steingrimsson, Stuart and Hernán (2020), doi:10.1002/sim.8426.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.names import unused_name
from whyfore.core.notes import Note
from whyfore.estimation.answer import Answer
from whyfore.estimation.contrasts import Shift
from whyfore.estimation.efficient.aipw import Propensity, one_step
from whyfore.estimation.efficient.batches import Batch
from whyfore.estimation.efficient.estimator import Efficient
from whyfore.estimation.efficient.targets import Target, target_of
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.missing.outcomes import is_saturated, predicted_for
from whyfore.estimation.nuisance.fits import fit_nuisance
from whyfore.estimation.nuisance.positivity import PositivityViolation
from whyfore.estimation.rows.data import Data, Values, spelt
from whyfore.estimation.sources.plans import Transfer
from whyfore.estimation.study import Study
from whyfore.stats.regression.fit import Regression
from whyfore.table.schema import BINARY, ColumnType


class Transport:
    """An `Estimator`. Targets with one transfer and subgroup share their fits."""

    def __init__(self, data: Data, transfers: Mapping[Target, Transfer]) -> None:
        assert data.sources is not None
        self.data, self.transfers = data, transfers
        self.marks = data.sources.fixed
        self.within = {
            plan: Efficient(
                data,
                tuple(
                    (self._in_study(t), (plan,)) for t in transfers if transfers[t].study == plan
                ),
            )
            for plan in dict.fromkeys(how.study for how in transfers.values())
        }
        self.stages: dict[tuple[Transfer, Batch], Participation] = {}

    def _in_study(self, target: Target) -> Target:
        given = tuple(pair for pair in target.given if pair[0] not in self.marks)
        return target._replace(given=given, within=())

    def in_study(self, target: Target) -> InfluenceEstimate:
        return self.within[self.transfers[target].study].estimate(self._in_study(target))

    def estimate(self, part: Any) -> InfluenceEstimate:
        target = part if isinstance(part, Target) else target_of(part)
        assert target is not None
        how, own = self.transfers[target], self.in_study(target)
        if how.study.regimes == how.target:
            return own
        given = self._in_study(target).given
        doses = tuple(pair for pair in target.doses if pair[0] in how.study.treatments)
        batch = next(
            one
            for one in self.within[how.study].batches
            if (one.outcome, one.given) == (target.outcome, given) and doses in one.doses
        )
        if (how, batch) not in self.stages:
            self.stages[how, batch] = Participation(batch.study, how, given)
        return self.stages[how, batch].carried(batch, batch.doses.index(doses))

    def account(self) -> Answer:
        answers = [one.account() for one in self.within.values()]
        answer = replace(answers[0], uses=())
        studies = [study for one in answers for study in one.studies]
        if not self.stages:
            return replace(answer, studies=studies)
        stage = next(iter(self.stages.values()))
        doses = (value for target in self.transfers for _, value in target.doses)
        assumed = stage.assumptions(any(isinstance(value, Shift) for value in doses))
        return replace(
            answer,
            method=stage.method,
            studies=studies + [one.target for one in self.stages.values()],
            assumptions=(*answer.assumptions, *assumed),
            notes=(*answer.notes, *stage.notes),
            participation=tuple(self.stages.values()),
        )


class Participation:
    """Who is in the study, given the modifiers; and the weights that make it like the target.

    The study is `nested` if its rows are among the target's, as in a trial inside a cohort.
    """

    def __init__(self, study: Study, how: Transfer, subgroup: Values) -> None:
        data, self.names = study.data, how.modifiers
        self.nested = set(how.study.regimes or ()) <= set(how.target)
        target = data.in_regimes(how.target) & data.matching(subgroup)
        if not target.any():
            raise PositivityViolation(
                f"No row of the target population has {spelt(subgroup)}; bring such rows.",
                dict(subgroup),
            )
        self.target = Study(data, self.names, target)
        data, self.arms = _with_sides(data, study.used, target, self.nested)
        self.everyone = Study(data, [*self.names, self.arms[0][0][0]], study.used | target)
        self.inside = Study(data, self.names, study.used)
        self.propensity = Propensity(self.everyone, self.names)
        self.among = () if self.nested else self.arms[1]
        self.shares, self.weights = np.zeros((2, len(target)))
        population = self.propensity.population(self.among)
        self.propensity.require(self.arms[0], population)
        self.propensity.require_mixing(self.arms[0], population)
        scale = self.everyone.sampling / self.everyone.size
        self.shares[self.everyone.rows] = population * scale
        self.weights[self.everyone.rows] = self.propensity.weights(self.arms[0], self.among)
        self.weights /= self.inside.mean(self.weights[self.inside.rows])

    def carried(self, batch: Batch, dose: int) -> InfluenceEstimate:
        """The target's mean outcome under one of the doses that a batch of the study has."""
        inside, adjusted, counts = self.inside, batch.adjusted, self.inside.data.counts
        own = noisy = batch.target
        if adjusted is not None:
            # With no noise, a regression would follow every wiggle, and the weights with it.
            own = adjusted.projection.steady[:, dose]
            noisy = own + adjusted.projection.residuals
        predicted, weights = self._standardised(noisy)
        left = own - predicted[inside.rows]
        value = (counts * self.shares) @ predicted + inside.mean(weights * left)
        noise, pulls, leverage = weights * left, weights, None
        if adjusted is not None and adjusted.towards is not None:
            found = adjusted.towards(weights)
            pulls, leverage = found.weights[:, dose], found.leverage
            shift = weights * (found.predictions[:, dose] - own)
            value += inside.mean(shift + pulls * found.residuals)
            # Beyond the one-step's, the influence has that of the doses, where they are raised.
            within = one_step(inside, adjusted.projection, np.ones(len(own)))[1]
            noise += pulls * found.noise + weights * (adjusted.influence - within)[:, dose]
        carried = inside.influence(value, noise, pulls, leverage)
        return replace(carried, errors=carried.errors + self.shares * (predicted - value))

    def _standardised(self, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Predictions of `own` in the target, and weights that balance the terms behind them."""
        inside, names, rows = self.inside, self.names, self.everyone.rows
        fit = fit_nuisance(
            inside,
            names,
            own,
            free=names if inside.can_afford(names, own) else (),
            saturated=is_saturated(self.everyone, names, inside.used[rows]),
            robust=True,
        )
        weights = self.weights[inside.rows]
        if isinstance(fit, Regression):
            excess = inside.data.counts * self.shares
            excess[inside.rows] -= inside.weights * weights / inside.size
            values = np.column_stack([inside.data.coded(name)[rows] for name in names])
            weights = weights + fit.balancing(values, excess[rows]) * inside.size
        return predicted_for(fit, inside, names, self.shares > 0), weights

    @property
    def method(self) -> str:
        if self.nested:
            how = "generalisation to all rows, by AIPW with the inverse probability"
        else:
            how = "transport to the target population, by AIPW with the inverse odds"
        return f"{how} of participation (cross-fitted, doubly robust)"

    def assumptions(self, shifted: bool) -> list[str]:
        given = f", given {listed(self.names, None)}" if self.names else ""
        told = [
            "Transportability: the study and the target population have the same mean outcome "
            f"under each treatment{given}.",
            "Positivity of participation: rows of every kind in the target population could have "
            "been in the study.",
        ]
        return told + ["The doses that are raised are those of like rows in the study."] * shifted

    @property
    def notes(self) -> list[Note]:
        return self.propensity.notes[:1]


def _with_sides(
    data: Data, study: np.ndarray, target: np.ndarray, nested: bool
) -> tuple[Data, list[Values]]:
    """The study's rows and the others as two arms: of the population node, if it tells them."""
    assert data.sources is not None
    others, name = target & ~study, data.sources.population
    if data.survey is not None and not nested:  # each sample's weights are on a scale of its own
        scales = [np.average(data.survey[own], weights=data.counts[own]) for own in (study, others)]
        data = replace(data, survey=data.survey / np.where(study, *scales))
    if name is not None:
        sides = [np.unique(data.coded(name)[rows]) for rows in (study, others)]
        if len(sides[0]) == len(sides[1]) == 1 and abs(sides[0] - sides[1]) > 0:
            return data, [((name, data.labels(name)[int(side[0])]),) for side in sides]
    name = unused_name("in study", data.table.frame.columns)
    table = data.table.with_columns({name: study * 1}, ColumnType(BINARY, (0, 1)))
    wider = data.sample.with_column(name, study * 1.0, 2)
    return replace(data, table=table, sample=wider), [((name, 1),), ((name, 0),)]
