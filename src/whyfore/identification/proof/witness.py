"""Why a query is not identifiable."""

from dataclasses import dataclass
from typing import Any, ClassVar

from whyfore.core.errors import listed
from whyfore.core.results import plain
from whyfore.graph.question import braced
from whyfore.query.notation import Writer
from whyfore.query.syntax import Event, Level, Probability, Value


class Witness:
    """Base of the reasons. `str()` gives one as a sentence."""

    is_proof: ClassVar[bool] = True

    def __repr__(self) -> str:
        return str(self)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": type(self).__name__.lower(), "reason": str(self), **plain(vars(self))}


@dataclass(frozen=True, repr=False)
class Hedge(Witness):
    """The answer needs the c-component `inner` with its parents set, and no data give that.

    `forests` pairs each distribution at hand (the variables randomised in it) with a c-forest: a
    larger set, joined by `<->` and made of ancestors of `inner`. That set is empty where the
    experiment sets a variable of `inner` itself. Where the distributions were stated, `sources`
    has them, and `held` the variables that each fixes at other values than the factor needs.
    """

    inner: tuple[str, ...]
    forests: tuple[tuple[tuple[str, ...], tuple[str, ...]], ...]
    sources: tuple[str, ...] = ()
    held: tuple[tuple[str, ...], ...] = ()

    @property
    def outer(self) -> tuple[str, ...]:
        """The larger set for the first distribution that has one."""
        return next((forest for _, forest in self.forests if forest), ())

    def __str__(self) -> str:
        inner = braced(self.inner)
        needed = f"the c-factor of {inner} (its distribution with its parents set)"
        sentences = [f"The answer needs {needed}."]
        for place, (randomised, forest) in enumerate(self.forests[:8]):
            data = f"With {listed(randomised)} randomised" if randomised else "In the observations"
            why = f"part of {inner} is itself set"
            if self.sources:
                data = f"In {self.sources[place]}"
                if self.held[place]:
                    why = f"the value of {listed(self.held[place])} is not the one needed"
            hedge = f"hidden causes join {braced(forest)} into a hedge that hides it"
            sentences.append(f"{data}, {hedge if forest else why}.")
        return " ".join(sentences)


@dataclass(frozen=True, repr=False)
class Conflict(Witness):
    """An inconsistent ctf-factor: it gives one variable two values, which no experiment can do."""

    variable: str
    values: tuple[Value, Value]
    factor: Probability

    @property
    def is_observed(self) -> bool:
        """Whether one of the two values is the variable's own, and not set by an action."""
        return any(event.variable == self.variable for event in self.factor.outcomes)

    def __str__(self) -> str:
        first, second = map(Writer("text").value, self.values)
        return (
            f"The answer needs {self.factor}, in which {self.variable} is both {first} and "
            f"{second} for the same unit; no experiment can show that."
        )


@dataclass(frozen=True, repr=False)
class Untransportable(Witness):
    """`edge` joins the population's node to one that no source shows where the first is `value`.

    The sources that do show it have the values `elsewhere`.
    """

    edge: tuple[str, str, str]
    value: Level
    elsewhere: tuple[Level, ...]

    def __str__(self) -> str:
        population, mark, name = self.edge
        link = {
            "->": f"{population} points at {name}",
            "<-": f"{name} points at {population}",
            "<->": f"{population} and {name} may share a cause",
        }[mark]
        others = listed(str(Event(population, value)) for value in self.elsewhere)
        return (
            f"{link}, so {name} may differ between the populations, and no source measures it "
            f"where {Event(population, self.value)}. The answer cannot be carried over from "
            f"{others}."
        )


@dataclass(frozen=True, repr=False)
class NotFound(Witness):
    """The search of the do-calculus ended without a formula for `term`, which proves nothing."""

    term: Probability
    is_proof = False

    def __str__(self) -> str:
        return f"A full search of the do-calculus does not derive {self.term} from these data."


@dataclass(frozen=True, repr=False)
class Ambiguity(Witness):
    """The graph stands for several structures, and they do not agree on the answer.

    `edge` is the one that blocks the query, as the graph's `edges` has it, where one does.
    """

    detail: str
    edge: tuple[str, str, str] | None = None

    def __str__(self) -> str:
        return self.detail


class Unidentified(Exception):
    """Ends the search, with its witness."""

    def __init__(self, witness: Witness) -> None:
        self.witness = witness
