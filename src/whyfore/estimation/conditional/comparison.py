"""Which effect of an estimate is wanted row by row."""

from typing import Any, NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.estimation.answer import Design
from whyfore.estimation.contrasts import Shift
from whyfore.estimation.efficient.targets import target_of
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import Outcome, spelt
from whyfore.query.syntax import atoms


class Comparison(NamedTuple):
    """The difference in the outcome's mean between two values of a treatment, given covariates."""

    treatment: str
    treated: Any
    control: Any
    outcome: Outcome
    covariates: tuple[str, ...]
    instruments: tuple[str, ...]
    rows: np.ndarray

    @property
    def is_shift(self) -> bool:
        return isinstance(self.treated, Shift)

    @property
    def action(self) -> str:
        """What treating a row means."""
        x = self.treatment
        if self.is_shift:
            return f"raising {x} by 1"
        return f"{spelt([(x, self.treated)])} against {spelt([(x, self.control)])}"

    @property
    def subject(self) -> str:
        return self.outcome.variable or f"the probability that {spelt(self.outcome.events)}"

    def __str__(self) -> str:
        return f"the effect of {self.action} on {self.subject}"


def comparison_of(question: Question, design: Design | None) -> Comparison:
    targets = [target_of(atom) for atom in dict.fromkeys(atoms(question.cases[-1]))]
    plain = [one for one in targets if one and len(one.doses) == 1 and not one.mediators]
    arms = list(dict.fromkeys(one.doses[0][1] for one in plain))
    if design is None or question.symbols or len(plain) < len(targets) or len(arms) != 2:
        raise WhyforeError(
            "Conditional effects are for one treatment's total effect on one outcome, between two "
            "of its values; ask for ATE(X, Y), and name the two arms if it has more."
        )
    (x,), instruments = question.treatments, design.instruments
    if not design.unconfounded:
        raise WhyforeError(
            f"Conditional effects need an adjustment set or an instrument for {x}, and this "
            "answer used neither; give `adjust` or `instrument`."
        )
    if not design.causal:
        raise WhyforeError(
            f"In this graph {x} has no effect on {design.outcome}, in any row; add the edge if it "
            "may have one."
        )
    covariates = tuple(name for name in design.covariates if name not in instruments)
    return Comparison(x, arms[0], arms[1], plain[0].outcome, covariates, instruments, design.rows)
