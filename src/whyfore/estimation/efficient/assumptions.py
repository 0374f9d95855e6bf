"""Each efficient estimator's name and assumptions, in words."""

from collections.abc import Sequence

from whyfore.core.errors import listed
from whyfore.estimation.efficient.batches import Batch
from whyfore.estimation.efficient.plans import ADJUSTMENT, FRONT_DOOR, MEDIATION, Plan

_MOST_NAMED = 20


def method_of(batches: Sequence[Batch]) -> str:
    plans = [batch.plan for batch in batches]
    if any(plan.kind == MEDIATION for plan in plans):
        return "mediation formula, by a cross-fitted, multiply robust one-step estimator"
    if any(plan.kind == FRONT_DOOR for plan in plans):
        return "front-door adjustment, by a cross-fitted, multiply robust one-step estimator"
    if any(plan.treatments and plan.covariates for plan in plans):
        if any(batch.response for batch in batches):
            return "back-door adjustment, by cross-fitted debiased machine learning (doubly robust)"
        return (
            "back-door adjustment, by cross-fitted AIPW (augmented inverse probability weighting, "
            "doubly robust)"
        )
    if any(plan.treatments for plan in plans):
        return "back-door adjustment for the empty set"
    return "regression" if any(plan.covariates for plan in plans) else "means of the rows"


def assumptions_of(batches: Sequence[Batch]) -> tuple[str, ...]:
    sentences = [
        sentence
        for batch in batches
        if batch.plan.treatments
        for sentence in _assumed(batch.plan, listed(batch.outcome.names, None))
    ]
    return tuple(dict.fromkeys(sentences))


def _assumed(plan: Plan, outcome: str) -> list[str]:
    treatment, mediators = listed(plan.treatments, None), listed(plan.mediators, None)
    given = f", given {listed(plan.covariates, None)}" if plan.covariates else ""
    if len(plan.covariates) > _MOST_NAMED and plan.kind == ADJUSTMENT:
        given = f", given the {len(plan.covariates)} covariates that were adjusted for"
    if plan.kind == FRONT_DOOR:
        main = (
            f"Front-door criterion: all of the effect of {treatment} on {outcome} passes through "
            f"{mediators}, and nothing hidden joins {mediators} to either{given}."
        )
    elif plan.kind == MEDIATION:
        main = (
            f"Sequential ignorability: nothing confounds {treatment}, {mediators} and {outcome} "
            f"with each other{given}, and no effect of {treatment} confounds {mediators} with "
            f"{outcome}."
        )
    elif set(plan.treatments) <= set(plan.randomised):
        main = (
            f"Randomisation: the experiments set {treatment} at random, and changed nothing else."
        )
    else:
        main = (
            f"Exchangeability (no unmeasured confounding): nothing confounds {treatment} with "
            f"{outcome}{given}."
        )
    return [
        main,
        f"Positivity (overlap): rows of every kind could have had each value of {treatment} that "
        "is compared.",
        f"No interference: one row's {treatment} does not affect another row's {outcome}.",
    ]
