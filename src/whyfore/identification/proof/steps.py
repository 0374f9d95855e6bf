"""The steps of a derivation, and the separations that allow them."""

from dataclasses import dataclass
from typing import Any

from whyfore.query.notation import Writer
from whyfore.query.syntax import Node, Term

Position = tuple[int, ...]  # the way down to a part of a formula, through `Node.parts`

RULES = {
    "rule 1": "an observation is added or removed",
    "rule 2": "an action and an observation are exchanged",
    "rule 3": "an action is added or removed",
    "consistency": "setting a variable to the value that it has changes nothing",
    "independence": "a separated condition is added or removed",
    "exclusion": "an action changes nothing that it does not cause",
    "factorisation": "c-components share no hidden cause, so are independent given their parents",
    "notation": "do(x) is a subscript on every variable",
    "probability": "sums, the chain rule and Bayes's rule",
    "binary": "the variable has just two levels",
    "odds ratio": "by Bayes's rule, an odds ratio is the same with its two variables exchanged",
    "any value": "the left side does not depend on these values",
    "selection": "the data hold only the selected rows",
    "adjustment": "the set is a valid adjustment in every structure of the class",
    "no effect": "no structure of the class has a causal path to the outcome",
}


class _Written:
    """Writes itself in each style, from `written`."""

    def written(self, writer: Writer) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.written(Writer("text"))

    def __repr__(self) -> str:
        return str(self)

    def latex(self) -> str:
        return self.written(Writer("latex"))

    def mathml(self) -> str:
        writer = Writer("mathml")
        return writer.style.whole(self.written(writer))


@dataclass(frozen=True, repr=False)
class Independence(_Written):
    """The claim that the groups are separated from each other by `given`.

    It is about the graph without the edges `into` and `out_of` some nodes or, if any term has
    subscripts, about the ancestral multi-world network.
    """

    groups: tuple[tuple[Term, ...], ...]
    given: tuple[Term, ...] = ()
    into: tuple[str, ...] = ()
    out_of: tuple[str, ...] = ()

    def written(self, writer: Writer) -> str:
        style = writer.style
        text = style.sign("⊥").join(writer.joined(map(writer.term, group)) for group in self.groups)
        if self.given:
            text += style.sign("|") + writer.joined(map(writer.term, self.given))
        joint = " without the edges "
        for side, names in (("into ", self.into), ("out of ", self.out_of)):
            if names:
                text += style.phrase(joint + side) + writer.joined(map(style.name, names))
                joint = " and "
        if any(term.world for terms in (*self.groups, self.given) for term in terms):
            text += style.phrase(" in the multi-world network")
        return text


@dataclass(frozen=True, repr=False)
class Step(_Written):
    """`rule` turns `before`, the part of the formula at `position`, into `after`.

    `latex()` and `mathml()` give the equation alone; `str()` adds the reason.
    """

    rule: str
    before: Node
    after: Node
    separation: Independence | None = None
    position: Position = ()

    @property
    def reason(self) -> str:
        """The separation that allows the step, or else what its rule says."""
        return str(self.separation or RULES.get(self.rule, ""))

    def written(self, writer: Writer) -> str:
        return writer.node(self.before) + writer.style.sign("equals") + writer.formula(self.after)

    @property
    def equation(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return f"{self.equation}   [{self.rule}: {self.reason}]"

    def to_dict(self) -> dict[str, Any]:
        separation = str(self.separation) if self.separation else None
        sides = {"before": str(self.before), "after": str(self.after)}
        return {"rule": self.rule, **sides, "separation": separation, "position": [*self.position]}
