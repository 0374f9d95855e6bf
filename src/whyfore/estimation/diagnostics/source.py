"""What an estimate keeps of its making, for the tables and checks that are computed on request."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError
from whyfore.estimation.answer import Answer, Design
from whyfore.estimation.answering import Answerer
from whyfore.estimation.contrasts import Shift
from whyfore.estimation.diagnostics.decomposition import decomposition, means_of
from whyfore.estimation.diagnostics.weighting import weighting_of
from whyfore.estimation.efficient.plans import FRONT_DOOR
from whyfore.estimation.efficient.targets import names_of, target_of
from whyfore.estimation.findings import Refutation
from whyfore.estimation.inference.intervals import Parts, infer
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import Data, spelt
from whyfore.graph.graph import Graph
from whyfore.query.syntax import atoms

if TYPE_CHECKING:
    from whyfore.estimation.conditional.heterogeneity import Heterogeneity
    from whyfore.estimation.conditional.model import EffectModel
    from whyfore.estimation.conditional.policy import Policy


@dataclass(frozen=True, eq=False)
class Source:
    """The data and the question, without the fitted models."""

    data: Data
    question: Question
    graph: Graph
    level: float | None
    parts: Parts
    weighting: pd.DataFrame | None
    design: Design | None

    @classmethod
    def of(cls, answerer: Answerer, graph: Graph, answer: Answer) -> "Source":
        question = answerer.question
        weighting = weighting_of(answer.batches, bool(question.effect or not question.symbols))
        if weighting is not None and answer.participation:
            weighting["weight"] *= np.sum([one.weights for one in answer.participation], 0)[
                weighting.index
            ]
        design = answer.design or _design(answerer, graph, answer)
        parts = answer.parts or {}
        data = answerer.data
        if answer.runs:  # further means come from the same completed tables, so that they add up
            data = replace(data, missing=replace(data.missing, imputations=answer.runs.imputations))
        return cls(data, question, graph, answerer.level, parts, weighting, design)

    def by_row(self, column: str) -> "pd.Series | None":
        if self.weighting is None:
            return None
        return self.weighting[column].set_axis(self.data.table.labels[self.weighting.index])

    def arms(self) -> pd.DataFrame | None:
        """None unless the query's parts differ in nothing but the treatment's value."""
        means = list(dict.fromkeys(atom for case in self.question.cases for atom in atoms(case)))
        targets = [target_of(mean) for mean in means]
        plain = [target for target in targets if target and target.doses and not target.mediators]
        if len(plain) < len(targets) or len({one._replace(doses=()) for one in plain}) != 1:
            return None
        parts = self.parts
        if parts and self.question.symbols:  # only the last case's were kept
            parts = means_of(self.data, self.question, self.graph, self.level, means)
        if not parts.keys() >= set(means):
            return None
        lines = []
        for mean, target in zip(means, plain):
            found = infer(self.data, mean, {mean: parts[mean]}, self.level)
            arm = target.doses[0][1] if len(target.doses) == 1 else spelt(target.doses)
            arm = str(arm) if isinstance(arm, Shift) else arm
            lines.append((arm, found.value, *(found.interval or (np.nan, np.nan))))
        return pd.DataFrame(lines, columns=["arm", "value", "low", "high"])

    def mediation(self) -> pd.DataFrame | None:
        return decomposition(self.data, self.question, self.graph, self.level)

    def require(self, method: str) -> None:
        """Refuse a method of the estimate that cannot apply, before anything is fitted."""
        from whyfore.estimation.conditional.comparison import comparison_of

        if method != "refute":
            comparison_of(self.question, self.design)
        elif self.design is None:
            raise WhyforeError(
                "Refutation needs the effect of one treatment on one outcome; ask for ATE(X, Y)."
            )
        if method == "policy" and self.data.sources:
            raise WhyforeError(
                "A policy's gain is measured on one population's rows; estimate on the study's "
                "table alone, and apply its rule to the others with `treat`."
            )

    @cached_property
    def conditional(self) -> "EffectModel":
        """The fits behind each row's effect, which are made once."""
        from whyfore.estimation.conditional.model import effect_model

        return effect_model(self.data, self.question, self.design, self.level)

    def heterogeneity(self, alpha: float) -> "Heterogeneity":
        from whyfore.estimation.conditional.heterogeneity import heterogeneity_of

        return heterogeneity_of(self.conditional, alpha)

    def policy(self, *options: Any) -> "Policy":
        from whyfore.estimation.conditional.policy import policy_of, require_options

        require_options(*options)
        return policy_of(self.conditional, *options)

    def refute(
        self, outcomes: Sequence[str], exposures: Sequence[str], alpha: float, seed: int
    ) -> Refutation:
        from whyfore.estimation.diagnostics.refutation import refute

        assert self.design is not None
        population = self.data.sources and self.data.sources.population
        graph = (
            self.graph.marking(latent={*self.graph.latent, population})
            if population
            else self.graph
        )
        return refute(self.data, graph, self.design, outcomes, exposures, alpha, seed)


def _design(answerer: Answerer, graph: Graph, answer: Answer) -> Design | None:
    data, question = answerer.data, answerer.question
    if len(question.treatments) != 1 or len(question.outcomes) != 1:
        return None
    (x,), (y,) = question.treatments, question.outcomes
    if x == y or (data.sources and not answer.batches):
        return None
    targets = [target for atom in atoms(question.cases[-1]) if (target := target_of(atom))]
    arms = tuple(dict.fromkeys(v for t in targets for _, v in (*t.doses, *t.indirect)))
    events = [value for target in targets for _, value in target.outcome.events]
    plans = [b.plan for b in answer.batches if b.plan.treatments and b.plan.kind != FRONT_DOOR]
    covariates = {name for plan in plans for name in plan.covariates}
    if not plans:
        covariates = set(graph.parents(x)).intersection(data.table.types) - {y}
    given = {name for target in targets for name in names_of(target.given)} - {x, y}
    given -= {data.sources.population} if data.sources else set()
    if question.symbols:  # the subgroups are pooled
        covariates |= given
    studies = [batch.study for batch in answer.batches] if data.sources else answer.studies
    rows = np.logical_or.reduce([one.eligible for one in studies] or [data.complete(())])
    return Design(
        x,
        y,
        tuple(sorted(covariates)),
        rows,
        arms if len(arms) == 2 else (),
        events[0] if events else None,
        tuple(sorted(given - covariates)),
        bool(answer.batches) and all(b.plan.kind != FRONT_DOOR for b in answer.batches),
        causal=bool(plans),
    )
