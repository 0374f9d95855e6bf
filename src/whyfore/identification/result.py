"""The answer to "can the data tell?", with its proof either way."""

import html
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from whyfore.core.errors import WhyforeError
from whyfore.core.notes import Note
from whyfore.core.results import Result
from whyfore.graph.graph import Graph
from whyfore.identification.classes import holds, settling_experiment
from whyfore.identification.counterfactual.worlds import is_plain
from whyfore.identification.evidence import Evidence
from whyfore.identification.proof.steps import Step
from whyfore.identification.proof.typesetting import Typeset, typeset
from whyfore.identification.proof.witness import Ambiguity, Witness
from whyfore.identification.search.cancelling import may_cancel
from whyfore.identification.search.experiments import smallest_experiment
from whyfore.query.syntax import Difference, Node, atoms

if TYPE_CHECKING:
    from whyfore.model.scm import SCM


@dataclass(frozen=True, repr=False)
class Identification(Result):
    """Whether the graph and the distributions at hand determine a query.

    Attributes:
        query: the query, with its named effects written out.
        formula: the estimand, the answer in terms of those distributions; None if there is none.
        steps: the derivation, each step with its rule and the separation that allows it.
        witness: why there is no formula; None if there is one.
    """

    identifiable: bool
    query: Node
    formula: Node | None
    steps: tuple[Step, ...]
    witness: Witness | None
    notes: tuple[Note, ...]
    _graph: Graph = field(compare=False)
    _evidence: Evidence = field(compare=False)
    _DERIVED = ("proved",)

    def __bool__(self) -> bool:
        return self.identifiable

    @cached_property
    def proved(self) -> bool:
        """Whether the verdict is proved: by the steps, by a theorem, or by a counterexample.

        It is False where a formula was only not found.
        """
        if self.witness is None or isinstance(self.witness, Ambiguity):
            return self.identifiable or not self._evidence.sources
        # The theorems are about one probability, and for several worlds allow any number of levels.
        parts = atoms(self.query)
        free = not self._evidence.binary or all(map(is_plain, parts))
        pair = (
            len(parts) == 2 and isinstance(self.query, Difference) and self.query.parts == (*parts,)
        )
        single = self.query in parts or (pair and not may_cancel(self._graph, *parts))
        if self.witness.is_proof and single and free:
            return True
        from whyfore.identification.counterexamples.search import has_counterexample

        return has_counterexample(self._graph, self.query, self._evidence, self.witness)

    @property
    def _no(self) -> tuple[str, str]:
        """The verdict, as words to follow the query, and the reason."""
        assert self.witness is not None
        if not self.proved:
            doubt = "That does not prove that there is none."
            return "was not identified: no estimand was found.", f"{self.witness} {doubt}"
        models = " Two models that agree on the data and differ on the query prove the no."
        return "is not identifiable.", f"{self.witness}{models * (not self.witness.is_proof)}"

    def describe(self) -> str:
        if self.identifiable:
            return f"{self.query} is identifiable, with the estimand:\n  {self.formula}"
        return "{} {}\n{}".format(self.query, *self._no)

    def derivation(self) -> str:
        """The steps as numbered lines of text."""
        if not self.steps:
            return "The data give this as it stands." if self.identifiable else str(self.witness)
        return "\n".join(
            f"{number:>3}. {step.equation}\n       by {step.rule}: {step.reason}"
            for number, step in enumerate(self.steps, 1)
        )

    def typeset(self) -> Typeset:
        """The formula (or else the query) and the steps in MathML, shortened to fit a page."""
        return typeset(self.formula or self.query, self.steps)

    def verify(self) -> bool:
        """Whether the steps, replayed by a separate checker, lead from the query to the formula.

        It is False where there is no formula.
        """
        if not self.identifiable or self.formula is None:
            return False
        try:
            return holds(self._graph, self.query, self._evidence, (self.formula, self.steps))
        except (WhyforeError, LookupError, AttributeError, TypeError, ValueError):
            return False  # a step that is malformed, or names what the graph lacks, proves nothing

    def counterexample(self) -> "tuple[SCM, SCM]":
        """Two models of the graph that agree on all the data and differ on the query."""
        from whyfore.identification.counterexamples.classes import class_counterexample
        from whyfore.identification.counterexamples.search import counterexample

        witness = self._obstacle("a counterexample")
        if isinstance(witness, Ambiguity):
            return class_counterexample(self._graph, self.query, self._evidence, witness)
        return counterexample(self._graph, self.query, self._evidence, witness)

    def smallest_experiment(self) -> tuple[str, ...] | None:
        """The fewest variables that one more experiment must randomise to settle the query.

        None means that no experiments can, and () that plain observation would.
        """
        if isinstance(self._obstacle("an experiment"), Ambiguity):
            return settling_experiment(self._graph, self.query, self._evidence)
        return smallest_experiment(self._graph, self.query, self._evidence)

    def _obstacle(self, wanted: str) -> Witness:
        if self.witness is None:
            raise WhyforeError(f"{self.query} is identifiable, so it has no use for {wanted}.")
        return self.witness

    def _html_body(self) -> str:
        if self.formula is None:
            verdict, reason = map(html.escape, self._no)
            return f"<p>{self.query.mathml()} {verdict} {reason}</p>"
        estimand = f"<p>{self.formula.mathml()}</p>"
        return f"<p>{self.query.mathml()} is identifiable, with the estimand:</p>{estimand}"
