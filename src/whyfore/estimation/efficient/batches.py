"""Running one plan, for the targets that share its nuisance models."""

from collections.abc import Sequence

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.estimation.efficient.aipw import Adjusted, adjust_arms
from whyfore.estimation.efficient.continuous_treatment import DoseResponse
from whyfore.estimation.efficient.mediation import Mediated
from whyfore.estimation.efficient.plans import ADJUSTMENT, FRONT_DOOR, Plan
from whyfore.estimation.efficient.targets import Target, names_of
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.nuisance.fits import Cells
from whyfore.estimation.nuisance.positivity import PositivityViolation
from whyfore.estimation.rows.data import Data, Outcome, Values, spelt
from whyfore.estimation.study import Study
from whyfore.query.syntax import Inequality


class Batch:
    """Targets with one plan, outcome and population, and the fits that estimate them.

    Attributes:
        among: the arm whose rows are the population, for an effect on the treated.
        points: the values of the numeric variables that define a subgroup.
        adjusted, response, mediated: whichever fits were made.
    """

    def __init__(
        self, data: Data, plan: Plan, outcome: Outcome, given: Values, rows: np.ndarray | None
    ) -> None:
        self.plan, self.outcome, self.given = plan, outcome, given
        self.among = tuple(pair for pair in given if pair[0] in plan.treatments)
        exact = (pair for pair in given if not isinstance(pair[1], Inequality))
        self.points = tuple(pair for pair in exact if pair[0] in plan.covariates)
        subgroup = tuple(pair for pair in given if pair not in self.among + self.points)
        eligible = data.in_regimes(plan.regimes) & data.matching(subgroup)
        if not eligible.any():
            raise PositivityViolation(
                f"No usable row has {spelt(subgroup)}, so the data say nothing about that "
                "stratum; bring such rows.",
                dict(subgroup),
            )
        names = [*plan.treatments, *plan.covariates, *plan.mediators]
        eligible = eligible if rows is None else eligible & rows
        self.study = Study(data, names, eligible, outcome.names, plan.treatments)
        self.target = self.study.outcome(outcome)
        self.doses: list[Values] = []
        self.adjusted: Adjusted | None = None
        self.response: DoseResponse | None = None
        self.mediated: Mediated | None = None

    def estimate(self, targets: Sequence[Target]) -> list[InfluenceEstimate]:
        study, plan = self.study, self.plan
        doses = [tuple(p for p in target.doses if p[0] in plan.treatments) for target in targets]
        self.doses = list(dict.fromkeys(doses))
        if plan.kind != ADJUSTMENT:
            return self._mediate(targets, doses)
        if not plan.treatments:
            return [self._in_subgroup(self.target)] * len(targets)
        if all(study.data.labels(name) for name in plan.treatments):
            self.adjusted = adjust_arms(study, self.target, plan.covariates, self.doses, self.among)
        else:
            self.response = DoseResponse(study, self.target, plan.treatments, plan.covariates)
            self.adjusted = self.response.at(self.doses)
        if self.points:
            # Value plus influence is an unbiased stand-in for the row's own potential outcome.
            stand_ins = self.adjusted.values + self.adjusted.influence
            estimates = [self._in_subgroup(column) for column in stand_ins.T]
        else:
            estimates = self.adjusted.estimates
        return [estimates[self.doses.index(dose)] for dose in doses]

    def _in_subgroup(self, values: np.ndarray) -> InfluenceEstimate:
        if not self.points:
            study, cells = self.study, Cells(self.study, (), values)
            return study.influence(study.mean(values), cells.noise(), 1.0, cells.leverage())
        response = DoseResponse(self.study, values, names_of(self.points), ())
        return response.at([self.points]).estimates[0]

    def _mediate(
        self, targets: Sequence[Target], doses: Sequence[Values]
    ) -> list[InfluenceEstimate]:
        plan, among = self.plan, self.among
        (treatment,) = plan.treatments
        fits = Mediated(self.study, self.target, treatment, plan.mediators, plan.covariates)
        self.mediated = fits
        if plan.kind == FRONT_DOOR:
            for dose in doses:
                for own in [among] if among else fits.arms:
                    fits.require(own, dose, own)
            return [fits.front_door(dose, among) for dose in doses]
        pairs = [(dose, target.indirect or dose) for dose, target in zip(doses, targets)]
        for pair in pairs:
            fits.require(*pair, ())
        return [fits.nested_mean(*pair) for pair in pairs]

    @property
    def notes(self) -> list[Note]:
        fitted = [self.mediated.before, self.mediated.after] if self.mediated else []
        fitted += [self.adjusted.propensity] if self.adjusted and self.adjusted.propensity else []
        notes = [note for propensity in fitted for note in propensity.notes[:1]]
        found = self.study.predictors.groups if self.plan.covariates else ()
        if names := [self.study.names[column] for column in sorted(found)]:
            told = (
                f"Each value of {listed(names)} got an effect of its own, as no curve in it fits."
            )
            notes.append(Note("group-effects", told, names))
        return notes
