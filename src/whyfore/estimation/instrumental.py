"""Effects through instruments, which need one assumption beyond the graph.

Under linearity the estimate is two-stage least squares. Under monotonicity it is the local average
treatment effect (LATE), on compliers: the ratio of the instrument's two AIPW effects.
Either interval inverts the Anderson-Rubin test (1949, doi:10.1214/aoms/1177730090) with robust
variances, so it stays valid however weak the instrument is. If the test rejects every effect, the
instruments disagree, and there is no estimate.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.notes import Note
from whyfore.estimation.anderson_rubin import WEAK, AndersonRubin, wald_statistic
from whyfore.estimation.answer import Answer, Design, hull
from whyfore.estimation.contrasts import Shift
from whyfore.estimation.efficient.aipw import adjust_arms
from whyfore.estimation.efficient.targets import names_of, target_of
from whyfore.estimation.figures import Figure, figure
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inference.intervals import Reading
from whyfore.estimation.inference.variance import standard_error
from whyfore.estimation.missing.handling import runs_of
from whyfore.estimation.missing.recovery import Needs
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import Data, Outcome, Values, spelt
from whyfore.estimation.study import Study
from whyfore.graph.graph import Graph
from whyfore.graph.instruments import instruments, is_instrument
from whyfore.query.syntax import Atom, Difference, Inequality
from whyfore.stats.regression.clusters import Clusters, leave_clusters_out
from whyfore.stats.standardising import standardised

LINEARITY, MONOTONICITY = "linearity", "monotonicity"
_USUAL = 0.95  # a lower level would often find that valid instruments disagree
_METHODS = {
    LINEARITY: "instrumental variable under linearity (two-stage least squares)",
    MONOTONICITY: "instrumental variable under monotonicity (LATE, the effect on compliers)",
}


class _Contrast(NamedTuple):
    treatment: str
    treated: object
    control: object
    outcome: Outcome
    subgroup: Values


def by_instrument(
    data: Data,
    question: Question,
    graph: Graph,
    named: Sequence[str],
    assume: str,
    level: float | None,
) -> Answer:
    """With no instrument `named`, the graph's simplest is used."""
    contrast = _contrast_of(question, data)
    x, y = contrast.treatment, contrast.outcome.names[0]
    chosen, covariates = _choose(graph, data, x, y, named, names_of(contrast.subgroup))
    covariates += [name for name, value in contrast.subgroup if isinstance(value, Inequality)]
    plain = [
        place for place, aim in enumerate(data.table.targets.values()) if set(aim) <= {*chosen}
    ]

    def fitted(data: Data) -> tuple[Study, list[InfluenceEstimate]]:
        rows = data.in_regimes(plain if data.table.regime else None)
        rows &= data.matching(contrast.subgroup)
        study = Study(data, [*chosen, *covariates], rows, [x, y], chosen)
        dose, outcome = _dose(study, contrast), study.outcome(contrast.outcome)
        if assume == MONOTONICITY:
            moved, effect, _ = _compliers(study, contrast, chosen, covariates, dose, outcome)
        else:
            moved, effect, _ = _two_stage(study, chosen, covariates, dose, outcome)
        return study, moved + effect

    subgroup, averaged = names_of(contrast.subgroup), covariates if assume == MONOTONICITY else ()
    needs = Needs([*chosen, *covariates, *subgroup, x, y], [x, y], averaged, subgroup)
    runs = runs_of(data, needs, question, fitted)
    study, rows = runs.first[0], runs.first[0].eligible
    dose, outcome = _dose(study, contrast), study.outcome(contrast.outcome)
    both = list(runs.estimates(lambda run: dict(enumerate(run[1])), None).values())
    moved, effect, ratio = _stages(data, both[: len(both) // 2], both[len(both) // 2 :], chosen)
    assumed = f"Linearity: each unit of {x} changes {y} by the same amount for everyone."
    if assume == MONOTONICITY:
        assumed = (
            f"Monotonicity: {chosen[0]} moves nobody's {x} the opposite way. The answer is the "
            f"effect on those whose {x} it moves, {abs(moved[0].value):.0%} of the rows."
        )
    strength = wald_statistic(data, moved) / len(moved)
    told = f"The first stage's F statistic for {listed(chosen)} is {figure(strength)}."
    notes = [
        Note("instrument-assumption", assumed, [*chosen, x, y]),
        Note("first-stage", told, chosen),
    ]
    if strength < WEAK:
        told = "The instrument is weak: rely on the interval, not on the point estimate."
        notes.append(Note("weak-instrument", told, chosen))
    fields: dict[str, Any] = _on_compliers(contrast) if assume == MONOTONICITY else {}
    test, reading = AndersonRubin(data, moved, effect, ratio), Reading(ratio.value)
    if test.interval(max(level or 0, _USUAL)) is None:
        each = [
            _alone(study, one, sorted({*covariates, *chosen} - {one}), dose, outcome, level)
            for one in (chosen if len(chosen) > 1 else ())
        ]
        reading = Reading(interval=hull([one.interval for one in each]))
        fields["alternatives"] = tuple(each)
        told = (
            f"The instruments disagree: no effect fits all the values of {listed(chosen)} (the "
            f"Anderson-Rubin set is empty). One of them bears on {y} by another path, or the "
            "effect differs between the people whom they move. Keep those that you can defend."
        )
        notes.insert(0, Note("instruments-disagree", told, chosen))
    elif level is not None:
        reading = Reading(ratio.value, test.widened(level), test.error)
        fields["p_value"] = test.p_value()
    given = f", given {listed(covariates, None)}" if covariates else ""
    exclusion = (
        f"Exclusion restriction: {listed(chosen, None)} bears on {y} only through {x}{given}."
    )
    return Answer(
        _METHODS[assume],
        [study],
        (exclusion, assumed),
        tuple(notes),
        readings=(reading,),
        parts={question.tree: ratio},
        fields=fields,
        handled=runs.handled,
        design=Design(
            chosen[0],
            y,
            (*covariates, *chosen[1:]),
            rows,
            event=next((value for _, value in contrast.outcome.events), None),
            subgroup=names_of(contrast.subgroup),
            instruments=tuple(chosen),
        ),
    )


def _on_compliers(contrast: _Contrast) -> dict[str, str]:
    """The estimand's names, since it is not the average effect that the query names."""
    x, outcome = contrast.treatment, contrast.outcome
    change = " against ".join(spelt([(x, arm)]) for arm in (contrast.treated, contrast.control))
    y = outcome.variable or f"the probability that {spelt(outcome.events)}"
    where = f" where {spelt(contrast.subgroup)}" if contrast.subgroup else ""
    return {
        "contrast": f"the complier effect (LATE) of {change} on {y}{where}",
        "estimand": f"Complier effect (LATE) of {x} on {outcome.names[0]}",
    }


def _alone(
    study: Study,
    name: str,
    covariates: list[str],
    dose: np.ndarray,
    outcome: np.ndarray,
    level: float | None,
) -> Figure:
    """One instrument's answer, with the others adjusted for."""
    try:
        stages = _two_stage(study, [name], covariates, dose, outcome)
    except WhyforeError:  # it adds nothing to the others
        return Figure(f"By {name} alone", None)
    interval = AndersonRubin(study.data, *stages).widened(level) if level else None
    return Figure(f"By {name} alone", stages[2].value, interval)


def _contrast_of(question: Question, data: Data) -> _Contrast:
    tree = question.tree
    parts = tree.parts if isinstance(tree, Difference) and not question.symbols else ()
    targets = [target_of(part) for part in parts if isinstance(part, Atom)]
    if len(targets) == 2 and (first := targets[0]) and (second := targets[1]):
        alike = first._replace(doses=()) == second._replace(doses=()) and not first.mediators
        picking = {n for n, _ in first.given if data.labels(n)} | first.ranged
        subgroup = picking - set(question.treatments) == set(names_of(first.given))
        single = len(first.doses) == len(second.doses) == len(question.treatments) == 1
        if alike and subgroup and single and len(first.outcome.names) == 1:
            (name, treated), (_, control) = *first.doses, *second.doses
            return _Contrast(name, treated, control, first.outcome, first.given)
    raise WhyforeError(
        "An instrument gives the effect of one treatment on one outcome, as a difference and "
        "for no "
        "arm in particular; ask for ATE(X, Y)."
    )


def _choose(
    graph: Graph, data: Data, x: str, y: str, named: Sequence[str], subgroup: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The instruments, and as covariates every usable cause of them or the outcome, if valid."""
    usable = set(graph.observed).intersection(data.table.types)
    offered = dict(instruments(graph, x, y, among=usable))
    chosen = list(named or list(offered)[:1])
    causes = graph.cut(out_of=x).ancestors([y, *chosen]) - graph.descendants([x, y, *chosen])
    needed = {name for one in chosen for name in offered.get(one, ())}
    for given in usable & causes | needed, needed:
        given = (given | set(subgroup)) - set(chosen)
        if (
            chosen
            and not {x, y} & {*chosen}
            and all(is_instrument(graph, one, x, y, given) for one in chosen)
        ):
            return chosen, sorted(given - set(subgroup))
    advice = f"use {listed(offered, last='or')}" if offered else "it has none, so check its edges"
    subject = f"{listed(chosen)} is no" if named else "There is no"
    raise WhyforeError(f"{subject} instrument for {x} on {y} in this graph; {advice}.")


def _dose(study: Study, contrast: _Contrast) -> np.ndarray:
    """The treatment, in units of the contrast."""
    name, table = contrast.treatment, study.data.table
    if len(table.levels.get(name, ())) == 2:
        return study.matching(((name, contrast.treated),)) * 1.0
    if table.schema[name].has_text:
        raise WhyforeError(f"An instrument needs a binary or numeric {name}; merge its levels.")
    step = 1 if isinstance(contrast.treated, Shift) else contrast.treated - contrast.control  # type: ignore[operator]
    return study.outcome(Outcome(name)) / (step or math.inf)


Stages = tuple[
    list[InfluenceEstimate], list[InfluenceEstimate], InfluenceEstimate
]  # on the treatment, on the outcome; their ratio


def _compliers(
    study: Study,
    contrast: _Contrast,
    chosen: list[str],
    covariates: list[str],
    dose: np.ndarray,
    outcome: np.ndarray,
) -> Stages:
    labels = study.data.labels(chosen[0])
    if len(chosen) > 1 or len(labels) != 2 or len(study.data.labels(contrast.treatment)) != 2:
        raise WhyforeError(
            "Monotonicity needs one binary instrument and a binary treatment; "
            "pass assume='linearity'."
        )
    arms = [((chosen[0], label),) for label in labels]
    pairs = (adjust_arms(study, one, covariates, arms, ()).estimates for one in (dose, outcome))
    moved, effect = (second - first for first, second in pairs)
    return [moved], [effect], _ratio(study.data, effect, moved, chosen)


def _two_stage(
    study: Study, chosen: list[str], covariates: list[str], dose: np.ndarray, outcome: np.ndarray
) -> Stages:
    root = np.sqrt(study.weights / study.size)[:, None]

    def orthonormal(columns: np.ndarray) -> np.ndarray:
        vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
        return vectors[:, sizes > 1e-7]

    controls = orthonormal(
        root * np.column_stack([np.ones(len(root)), *_linear(study, covariates)])
    )
    rest = root * np.column_stack([dose, outcome, *_linear(study, chosen)])
    rest -= controls @ (controls.T @ rest)
    levers = orthonormal(rest[:, 2:])
    turn, triangle = np.linalg.qr(levers.T @ rest[:, 2:])
    levers = levers @ turn * np.copysign(1, triangle.diagonal())  # alike in each imputation
    slopes = levers.T @ rest[:, :2]
    freedom = max(study.size - controls.shape[1] - levers.shape[1], 1)
    residuals = (rest[:, :2] - levers @ slopes) / root * math.sqrt(study.size / freedom)
    leverage = None
    if study.clusters is not None:
        clusters, design = Clusters(study.clusters), (np.hstack([controls, levers]) / root).T
        shares, identity = root[:, 0] ** 2, np.eye(len(design))
        residuals = (rest[:, :2] - levers @ slopes) / root
        for residual in residuals.T:
            left = leave_clusters_out(clusters, design, identity, shares, shares * residual, 0.99)
            residual += (left.corrections[:, study.clusters] * design).sum(axis=0)
        leverage = left.leverage[study.clusters]
    moved, effect = (
        [
            study.influence(slope, lever * residual, lever, leverage)
            for slope, lever in zip(own, (levers / root).T)
        ]
        for own, residual in zip(slopes.T, residuals.T)
    )
    return _stages(study.data, moved, effect, chosen)


def _stages(
    data: Data, moved: list[InfluenceEstimate], effect: list[InfluenceEstimate], chosen: list[str]
) -> Stages:
    if len(moved) == 1:
        return moved, effect, _ratio(data, effect[0], moved[0], chosen)
    above, below = (
        sum(
            (InfluenceEstimate(lever.value) * one for lever, one in zip(moved, side)),
            InfluenceEstimate(0),
        )
        for side in (effect, moved)
    )
    return moved, effect, _ratio(data, above, below, chosen)


def _linear(study: Study, names: Sequence[str]) -> list[np.ndarray]:
    """Standardised numbers, and an indicator for each level of a category."""
    data, columns = study.data, []
    for name in names:
        if len(levels := data.table.levels.get(name, ())) > 2:
            columns += [1.0 * (study.values(name) == code) for code in range(len(levels))]
        else:
            columns.append(standardised(data.numbers(name)[study.rows]))
    return columns


def _ratio(
    data: Data, above: InfluenceEstimate, below: InfluenceEstimate, chosen: Sequence[str]
) -> InfluenceEstimate:
    if abs(below.value) <= 1e-9 * standard_error(data, below):
        raise WhyforeError(
            f"In these rows {listed(chosen)} does not move the treatment at all; use another "
            "instrument."
        )
    return above / below
