"""What a point estimator is, and what one graph says about a question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from whyfore.core.notes import Note
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inference.intervals import Interval, Parts, Reading
from whyfore.estimation.study import Study
from whyfore.query.syntax import Node

if TYPE_CHECKING:
    from whyfore.estimation.efficient.batches import Batch
    from whyfore.estimation.efficient.plans import Plan
    from whyfore.estimation.efficient.targets import Target
    from whyfore.estimation.missing.handling import Runs
    from whyfore.estimation.sources.transport import Participation


class Design(NamedTuple):
    """The comparison that an answer rests on, which a refutation repeats on other variables.

    Attributes:
        treatment: what is taken to be as good as random: the treatment, or its instrument.
        arms: its treated and control values, if the query has two.
        event: the outcome's value that counts, if the answer is about its probability.
        subgroup: the variables that picked the `rows`.
        unconfounded: whether the answer assumes that the covariates hold all confounding.
        instruments: all of them, if the answer is through some.
        causal: False if the graph gives the treatment no path to the outcome.
    """

    treatment: str
    outcome: str
    covariates: tuple[str, ...]
    rows: np.ndarray
    arms: tuple[Any, ...] = ()
    event: Any = None
    subgroup: tuple[str, ...] = ()
    unconfounded: bool = True
    instruments: tuple[str, ...] = ()
    causal: bool = True


class Handled(NamedTuple):
    """What was done about missing values, for the result to say."""

    policy: str | None = None
    assumptions: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, eq=False)
class Answer:
    """`readings` has one entry for each case of the question. `method` is None with no method.

    `parts` holds the estimates behind the last reading. `fields` are those of the `Estimate` that
    the method sets itself. `runs` has the estimator on each table in which missing values were
    imputed; `studies` and `batches` are from the first. `uses` has the efficient estimators' plans.
    `participation` has the models that carry a study's answer to another population.
    """

    method: str | None
    studies: Sequence[Study] = ()
    assumptions: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    batches: Sequence["Batch"] = ()
    readings: tuple[Reading, ...] = ()
    parts: Parts | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    design: Design | None = None
    runs: "Runs[Any] | None" = None
    handled: Handled | None = None
    uses: tuple[tuple["Target", "Plan"], ...] = ()
    participation: Sequence["Participation"] = ()

    @property
    def identified(self) -> bool:
        return any(reading.value is not None for reading in self.readings)


class Estimator(Protocol):
    """A point estimator. `inference/` makes the interval from what it returns."""

    def estimate(self, part: Node) -> InfluenceEstimate:
        """A probability or mean of the query; or all of it, if it is identified only as a whole."""

    def account(self) -> Answer:
        """The method, rows, assumptions and notes behind the estimates so far."""


def hull(intervals: Sequence[Interval | None]) -> Interval | None:
    """The least interval that holds them all; None if any is unknown."""
    known = [interval for interval in intervals if interval is not None]
    if not known or len(known) < len(intervals):
        return None
    return min(low for low, _ in known), max(high for _, high in known)
