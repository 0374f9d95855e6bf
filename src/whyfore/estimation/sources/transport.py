"""Generalising and transporting a study's effect, doubly robustly.

AIPW within the study gives each of its rows a pseudo-outcome, whose mean given the covariates is
the potential outcome's. Those are regressed on the covariates that the target has too, the
predictions are averaged over the target, and the residuals are weighted by the inverse probability
or odds of participation. It is right if, at each of the two stages, either model is.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.names import unused_name
from whyfore.core.notes import Note
from whyfore.estimation.answer import Answer
from whyfore.estimation.efficient.aipw import Propensity
from whyfore.estimation.efficient.estimator import Efficient
from whyfore.estimation.efficient.targets import Target, target_of
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.missing.outcomes import is_saturated, predicted_for
from whyfore.estimation.nuisance.fits import fit_nuisance
from whyfore.estimation.nuisance.positivity import PositivityViolation
from whyfore.estimation.question import Shift
from whyfore.estimation.rows.data import Data, Values, spelt
from whyfore.estimation.sources.plans import Transfer
from whyfore.estimation.study import Study
from whyfore.stats.regression.fit import Regression, Setting
from whyfore.stats.sample import Sample
from whyfore.table.schema import BINARY, ColumnType

_ROWS_PER_SLOPE = 6
_AS_OBSERVED = Setting((), np.empty((1, 0)), np.ones((1, 1)))


class Transport:
    """An `Estimator`. Targets with one transfer and subgroup share their fits."""

    def __init__(self, data: Data, transfers: Mapping[Target, Transfer]) -> None:
        assert data.sources is not None
        self.data, self.transfers = data, transfers
        self.marks = {name for source in data.sources.apart for name in source.fixed}
        route = tuple((self._in_study(t), (how.study,)) for t, how in transfers.items())
        self.within = {plans: Efficient(data, tuple(r for r in route if r[1] == plans)) for _, plans in route}
        self.stages: dict[tuple[Transfer, Values], Participation] = {}

    def _in_study(self, target: Target) -> Target:
        given = tuple(pair for pair in target.given if pair[0] not in self.marks)
        return target._replace(given=given, within=())

    def in_study(self, target: Target) -> InfluenceEstimate:
        return self.within[self.transfers[target].study,].estimate(self._in_study(target))

    def estimate(self, part: Any) -> InfluenceEstimate:
        target = part if isinstance(part, Target) else target_of(part)
        assert target is not None
        how, own = self.transfers[target], self.in_study(target)
        if how.study.regimes == how.target:
            return own
        key = how, self._in_study(target).given
        if key not in self.stages:
            batches = self.within[how.study,].batches
            study = next(one.study for one in batches if one.given == key[1])
            self.stages[key] = Participation(study, *key)
        return self.stages[key].carried(own)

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
            studies=studies + [one.everyone for one in self.stages.values()],
            assumptions=(*answer.assumptions, *assumed),
            notes=(*answer.notes, *stage.notes),
            participation=tuple(self.stages.values()),
        )


class Participation:
    """Who is in the study, given the modifiers; and the weights that make it like the target.

    The study is `nested` if its rows are among the target's, as in a trial inside a cohort.
    """

    def __init__(self, study: Study, how: Transfer, subgroup: Values) -> None:
        data, self.names, self.study = study.data, how.modifiers, study
        self.nested = set(how.study.regimes or ()) <= set(how.target)
        target = data.in_regimes(how.target) & data.matching(subgroup)
        if not target.any():
            raise PositivityViolation(
                f"No row of the target population has {spelt(subgroup)}; bring such rows.",
                dict(subgroup),
            )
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

    def carried(self, own: InfluenceEstimate) -> InfluenceEstimate:
        """From an estimate for the study's rows, that for the target's."""
        inside, names, counts = self.inside, self.names, self.inside.data.counts
        share = inside.sampling / inside.size
        pseudo = own.value + np.divide(own.errors[inside.rows], share)  # type: ignore[index]
        fit = fit_nuisance(
            inside,
            names,
            pseudo,
            free=names if inside.can_afford(names, pseudo, _ROWS_PER_SLOPE) else (),
            saturated=is_saturated(self.everyone, names, inside.used[self.everyone.rows]),
            robust=True,
        )
        weights = self.weights[inside.rows]
        projection = fit.project(_AS_OBSERVED, weights, weights[:, None])
        if isinstance(fit, Regression):
            rows = self.everyone.rows
            excess = counts * self.shares
            excess[inside.rows] -= inside.counts * share * weights
            values = np.column_stack([inside.data.coded(name)[rows] for name in names])
            weights = weights + fit.balancing(values, excess[rows]) * inside.size
        predicted = predicted_for(fit, inside, names, self.shares > 0)
        value = (counts * self.shares) @ predicted + inside.mean(weights * projection.residuals)
        pulls = np.broadcast_to(own.weights, len(counts))[inside.rows] / share
        found = inside.influence(
            value, weights * projection.noise, weights * pulls, projection.leverage
        )
        errors = found.errors + self.shares * (predicted - value)
        leverage = np.maximum(found.leverage, own.leverage)
        return replace(found, errors=errors, leverage=leverage)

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
    name, sample = unused_name("in study", data.table.frame.columns), data.sample
    table = data.table.with_columns({name: study * 1}, ColumnType(BINARY, (0, 1)))
    wider = Sample.from_table(table, table.columns)
    wider = replace(wider, values=np.column_stack([sample.values, study * 1.0]))
    return replace(data, table=table, sample=wider), [((name, 1),), ((name, 0),)]
