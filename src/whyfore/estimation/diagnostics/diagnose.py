"""What goes with an estimate: the unadjusted contrast, overlap, balance, sensitivity, the curve."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError
from whyfore.estimation.answer import Answer
from whyfore.estimation.answering import Answerer
from whyfore.estimation.diagnostics.measures import balance_of, overlap_of
from whyfore.estimation.diagnostics.sensitivity import fitted_in, sensitivity_of
from whyfore.estimation.diagnostics.weighting import propensity_of
from whyfore.estimation.efficient.batches import Batch
from whyfore.estimation.efficient.estimator import Efficient
from whyfore.estimation.efficient.plans import ADJUSTMENT, Plan
from whyfore.estimation.efficient.targets import Target, names_of
from whyfore.estimation.figures import IN_STUDY, Figure
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inference.intervals import Parts, infer, null_value
from whyfore.estimation.nuisance.positivity import PositivityViolation
from whyfore.estimation.rows.data import Values
from whyfore.query.syntax import Atom, atoms
from whyfore.stats.quantiles import quantiles
from whyfore.stats.regression.predictors import FIT_ROWS

_CURVE_POINTS = 21


def diagnose(answerer: Answerer, answer: Answer) -> dict[str, Any]:
    """Those fields of an `Estimate` that apply to this answer."""
    adjusting = [b for b in answer.batches if b.plan.treatments and b.plan.kind == ADJUSTMENT]
    fields: dict[str, Any] = {}
    if adjusting:
        fields["adjustment"] = tuple(sorted({n for b in adjusting for n in b.plan.covariates}))
    if len(answer.readings) > 1 or not answer.identified:
        return fields
    if answer.participation:
        return fields | _transported(answerer, answer)
    if not answerer.data.sources:
        fields["unadjusted"] = _unadjusted(answerer, answer)
    if not answer.batches:
        return fields
    tree, batch = answerer.question.tree, answer.batches[0]
    adjusted, alone = batch.adjusted, len(answer.batches) == 1 and not batch.points
    propensity, arms = propensity_of(batch)
    if propensity and len(arms) == 2 and propensity.covariates:
        fields["overlap"] = overlap_of(propensity, arms, batch.among)
        fields["balance"] = balance_of(propensity, arms, batch.among)
        if (
            adjusted
            and alone
            and fields["overlap"].verdict != "good"
            and len(answerer.targets) == 2
            and not answerer.data.sources
        ):
            fields["overlap"] = replace(fields["overlap"], effect=_in_overlap(answerer, answer))
    parts = answer.parts or {}
    contrast = len(parts) == 2 and null_value(tree, list(parts)) is not None
    observed = not set(batch.plan.treatments) <= set(batch.plan.randomised)
    if adjusted and alone and contrast and observed and len(batch.doses) == 2:
        fitted = fitted_in(batch, batch.study.data is not answerer.data)
        fields["_sensitivity"] = fitted and partial(sensitivity_of, fitted, parts, answerer.level)
    if batch.response and alone and len(batch.plan.treatments) == 1 and not answerer.data.sources:
        fields["curve"] = _curve(answerer, answer)
    return fields


def _transported(answerer: Answerer, answer: Answer) -> dict[str, Any]:
    """The study's own answer; and overlap and balance between it and the target, not the arms."""
    assert answer.runs is not None
    targets, (stage, *others) = answerer.targets, answer.participation
    parts = answer.runs.estimates(lambda run: {a: run.in_study(targets[a]) for a in targets}, None)
    own = infer(answerer.data, answerer.question.tree, parts, answerer.level)
    fields: dict[str, Any] = {"unadjusted": Figure(IN_STUDY, *own[:2])}
    if stage.names and not others:
        fields["overlap"] = overlap_of(stage.propensity, stage.arms, stage.among, judged=1)
        fields["balance"] = balance_of(stage.propensity, [stage.arms[0], stage.among], stage.among)
    return fields


def _by_dose(
    answer: Answer, doses: Sequence[Values], read: Callable[[Batch], Sequence[InfluenceEstimate]]
) -> Mapping[Values, InfluenceEstimate]:
    """More estimates from the answer's one batch, pooled over any imputations."""
    assert answer.runs is not None
    outcomes = dict.fromkeys(doses, answer.batches[0].outcome)
    return answer.runs.estimates(lambda run: dict(zip(doses, read(run.batches[0]))), None, outcomes)


def _in_overlap(answerer: Answerer, answer: Answer) -> Figure | None:
    doses = answer.batches[0].doses
    means = _by_dose(
        answer, doses, lambda own: own.adjusted.in_overlap(doses) if own.adjusted else ()
    )
    with suppress(KeyError, WhyforeError):  # a part may set another treatment too
        parts: Parts = {atom: means[own.doses] for atom, own in answerer.targets.items() if own}
        reading = infer(answerer.data, answerer.question.tree, parts, answerer.level)
        return Figure("Where the arms overlap (ATO)", *reading[:2])
    return None


def _unadjusted(answerer: Answerer, answer: Answer) -> Figure | None:
    """The same query with each action read as an observation, on the same rows."""
    data, targets, case = answerer.data, answerer.targets, answerer.question.tree
    plans = [batch.plan for batch in answer.batches]
    if plans and not any(plan.covariates or plan.mediators for plan in plans):
        return None
    plain: dict[Atom, Target] = {}
    for atom, target in targets.items():
        if target is None or target.mediators or not target.doses:
            return None
        given = tuple(pair for pair in target.given if pair[0] not in names_of(target.doses))
        plain[atom] = target._replace(given=given)

    def plan(target: Target) -> Plan:
        numeric = tuple(n for n, _ in target.given if not data.labels(n) and n not in target.ranged)
        return Plan(ADJUSTMENT, names_of(target.doses), numeric)

    with suppress(PositivityViolation):
        route = tuple((target, (plan(target),)) for target in plain.values())
        crude = Efficient(data, route, np.logical_or.reduce([one.used for one in answer.studies]))
        parts: Parts = {atom: crude.estimate(target) for atom, target in plain.items()}
        return Figure("Unadjusted", *infer(data, case, parts, answerer.level)[:2])
    return None


def _curve(answerer: Answerer, answer: Answer) -> pd.DataFrame:
    """The dose-response over the middle 95% of the doses, with a pointwise band."""
    study, (name,) = answer.batches[0].study, answer.batches[0].plan.treatments
    low, high = quantiles(study.values(name), study.weights, np.array([0.025, 0.975]))
    points = np.unique(np.linspace(low, high, _CURVE_POINTS))
    doses: list[Values] = [((name, point),) for point in points.tolist()]

    def read(batch: Batch) -> Sequence[InfluenceEstimate]:
        if len(study.counts) <= FIT_ROWS:
            assert batch.response is not None
            return batch.response.at(doses, smooth=True).estimates
        rows = np.zeros(len(study.used), bool)  # a drawing does not need every row
        rows[np.flatnonzero(study.used)[study.predictors.fitted[::2]]] = True
        part = Batch(batch.study.data, batch.plan, batch.outcome, (), rows)
        return part.estimate([Target(batch.outcome, dose) for dose in doses])

    estimates = _by_dose(answer, doses, read).values()
    mean = atoms(answerer.question.tree)[0]
    readings = [infer(answerer.data, mean, {mean: one}, answerer.level) for one in estimates]
    lines = [(x, one.value, *(one.interval or (np.nan,) * 2)) for x, one in zip(points, readings)]
    return pd.DataFrame(lines, columns=["dose", "value", "low", "high"])
