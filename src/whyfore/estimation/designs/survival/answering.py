"""Answering a question about a time to an event in one graph."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError
from whyfore.core.notes import Note
from whyfore.estimation.answer import Answer
from whyfore.estimation.answering import Answerer
from whyfore.estimation.designs.survival.estimator import Asked, Survival
from whyfore.estimation.diagnostics.measures import balance_of, overlap_of
from whyfore.estimation.efficient.plans import ADJUSTMENT, MINIMAL, PRECISE, Plan
from whyfore.estimation.efficient.targets import Target, names_of
from whyfore.estimation.figures import Figure
from whyfore.estimation.inference.bands import Bands
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inference.intervals import Reading, combined, infer
from whyfore.estimation.missing.handling import runs_of
from whyfore.estimation.missing.recovery import Needs, NotRecoverable
from whyfore.estimation.nuisance.positivity import PositivityViolation
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import Data, spelt
from whyfore.graph.graph import Graph
from whyfore.query.syntax import Difference, Node, Quotient, atoms

Estimates = Mapping[Any, InfluenceEstimate]
_CONTRASTS: dict[type, str] = {Difference: "difference", Quotient: "ratio"}


class SurvivalAnswerer(Answerer):
    """By adjustment, or not at all. Readings of a mean over time are shares of the horizon."""

    def __init__(self, data: Data, question: Question, level: float | None, asked: Asked) -> None:
        super().__init__(data, question, level)
        self.asked = asked
        self.means = {atom: target for atom, target in self.targets.items() if target}

    def answer(self, graph: Graph, style: str = PRECISE) -> Answer:
        try:
            return self._adjusted(graph, style)
        except PositivityViolation:
            return self._adjusted(graph, MINIMAL)
        except NotRecoverable:
            return self._not_identified(
                "By the graph, values are missing in a way that the observed ones cannot make up "
                'for. To assume that they are missing at random, pass missing="mar".'
            )

    def _adjusted(self, graph: Graph, style: str) -> Answer:
        route, event = self._route(graph, style), self.asked.follow_up.event
        plans = {target: own[0] for target, own in route or ()}
        if not plans or any(plan.kind != ADJUSTMENT for plan in plans.values()):
            return self._not_identified(
                f"No set of measured covariates holds all the confounding of {event}, and a risk "
                "curve is estimated by adjustment."
            )
        asked = {name for target in plans for name in names_of((*target.doses, *target.given))}
        # Censoring may go by any cause of the event, also one that follows the treatment.
        others = tuple(sorted({*graph.parents(event)}.intersection(self.data.table.schema) - asked))
        others = others if self.asked.follow_up.none else ()
        return self._once((route, others), partial(self._estimated, plans, others))

    def _estimated(self, plans: Mapping[Target, Plan], others: Sequence[str]) -> Answer:
        data, follow_up, cases = self.data, self.asked.follow_up, self.question.cases
        names = {follow_up.event, follow_up.duration, *others}
        for target, plan in plans.items():
            names.update(plan.treatments, plan.covariates, names_of(target.given))
        make = partial(Survival, asked=self.asked, plans=plans, others=others)
        runs = runs_of(data, Needs(names), self.question, make)
        found: dict[Any, InfluenceEstimate] = {}
        readings, parts = [], dict[Node, InfluenceEstimate]()
        for case in cases:
            own = {atom: self.means[atom] for atom in atoms(case)}
            found |= runs.estimates(partial(Survival.estimates, targets=own), case)
            parts = {atom: found[atom] for atom in own}
            readings.append(infer(data, case, parts, self.level))
        runs.finish()
        account = runs.first.account()
        fields = self._fields(runs.first, found) | {"unadjusted": self._unadjusted(plans)}
        return replace(
            account,
            readings=tuple(readings),
            parts=parts,
            fields=fields,
            handled=runs.handled,
            uses=tuple(plans.items()),
        )

    def _fields(self, first: Survival, found: Estimates) -> dict[str, Any]:
        group, *more = first.groups.values()
        arms = [
            (target, infer(self.data, atom, {atom: found[atom]}, self.level))
            for atom, target in self.means.items()
        ]
        fields = {
            "adjustment": tuple(sorted({n for p in first.plans.values() for n in p.covariates})),
            "curve": self._curve(first, found),
            "_source": (None if more else _arms(arms), first.weighting()),
        }
        if not more and len(group.arms) == 2 and group.plan.covariates:
            fields["overlap"] = overlap_of(group.propensity, group.arms, group.among)
            fields["balance"] = balance_of(group.propensity, group.arms, group.among)
        return fields

    def _unadjusted(self, plans: Mapping[Target, Plan]) -> Figure | None:
        """The same contrast of the arms' own Kaplan-Meier curves."""
        if self.question.symbols or not any(plan.covariates for plan in plans.values()):
            return None
        plain = {
            atom: own._replace(given=tuple(p for p in own.given if p[0] not in dict(own.doses)))
            for atom, own in self.means.items()
        }
        crude = {own: Plan(ADJUSTMENT, names_of(own.doses)) for own in plain.values()}
        # Without covariates, the answer needs no finer grid than its horizon.
        asked = replace(self.asked, grid=self.asked.grid[-1:])
        with suppress(WhyforeError):
            found = Survival(self.data, asked, crude, ()).estimates(plain)
            parts: Estimates = {atom: found[atom] for atom in plain}
            return Figure(
                "Unadjusted", *infer(self.data, self.question.tree, parts, self.level)[:2]
            )
        return None

    def _curve(self, first: Survival, found: Estimates) -> pd.DataFrame:
        """Each arm's curve, and then the contrast's."""
        grid, means = self.asked.grid, self.means
        curves: dict[Node, list[InfluenceEstimate]] = {
            atom: [found[atom, step] for step in range(len(grid))] for atom in means
        }
        values: dict[Node, np.ndarray] = {
            atom: _monotone([one.value for one in curves[atom]], first.group(target).survival)
            for atom, target in means.items()
        }
        bands = self.level and Bands(self.data, curves, values, self.level)
        alike = len({(target.outcome, target.given) for target in means.values()}) == 1
        lines: dict[Node, tuple[str, Any]] = {
            atom: (spelt(target.doses) if alike else str(atom), first.at_risk(target, grid))
            for atom, target in means.items()
        }
        case = self.question.tree
        if not self.question.symbols and len(means) == 2:
            lines[case] = _CONTRASTS.get(type(case), "contrast"), np.nan
        frames = []
        for node, (arm, at_risk) in lines.items():
            with np.errstate(all="ignore"):
                value = combined(node, values, np.float64)
            low, high = bands.around(node) if bands else (np.nan, np.nan)
            own = {"value": value, "low": low, "high": high, "at_risk": at_risk}
            frames.append(pd.DataFrame({"time": grid, "arm": arm, **own}))
        return pd.concat(frames, ignore_index=True)

    def bounded(self, graph: Graph, reason: Note) -> Answer:
        return self._nothing(reason)


def _monotone(values: Sequence[float], falling: bool) -> np.ndarray:
    """The monotone curve midway between the nearest above and below. It keeps the last value."""
    line = np.clip(values, 0, 1) * (sign := -1 if falling else 1)
    above = np.minimum(np.maximum.accumulate(line), line[-1])
    return sign * (above + np.minimum.accumulate(line[::-1])[::-1]) / 2


def _arms(arms: Sequence[tuple[Target, Reading]]) -> pd.DataFrame:
    lines = [
        (own.doses[0][1] if len(own.doses) == 1 else spelt(own.doses), one.value, *limits)
        for own, one in arms
        for limits in [one.interval or (np.nan, np.nan)]
    ]
    return pd.DataFrame(lines, columns=["arm", "value", "low", "high"])
