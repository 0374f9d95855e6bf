"""The tree of a query: counterfactual terms, events about them, and arithmetic on the answers.

`Y[X=1]` is the term "Y, had X been 1", and its subscripts are its world. A `do(...)` sets one
world for a whole probability. Formulas (see `formula`) are trees of the same nodes.
"""

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast

from whyfore.core.errors import WhyforeError

Level = int | float | str
WRITERS: dict[str, Callable[[Any], str]] = {}  # by style; `notation` fills it in on import


class Symbol(NamedTuple):
    """A value of `variable` that is left open. Primes tell two such values apart."""

    variable: str
    primes: int = 0


RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "!=": operator.ne,
}


@dataclass(frozen=True)
class Inequality:
    """An event's value when it is any that passes these (relation, limit) tests, as in `Y > 0`."""

    tests: tuple[tuple[str, Level], ...]

    def holds(self, values: Any, number: Callable[[Level], float] = float) -> Any:
        """Which values pass; a missing one does not. `number` puts a limit on their scale."""
        passed = (RELATIONS[relation](values, number(limit)) for relation, limit in self.tests)
        return functools.reduce(operator.and_, passed, values == values)

    @property
    def needs_order(self) -> bool:
        return any(relation != "!=" for relation, _ in self.tests)


Value = Level | Symbol | Inequality


class Setting(NamedTuple):
    """One action. A term as the value nests a world: the `M[X=0]` of `Y[X=1, M[X=0]]`."""

    variable: str
    value: "Value | Term"


World = tuple[Setting, ...]


class Term(NamedTuple):
    """A variable in a world. In the empty world it is the variable as observed."""

    variable: str
    world: World = ()

    def __str__(self) -> str:
        return WRITERS["text"](self)


class Event(NamedTuple):
    """A term taking a value."""

    variable: str
    value: Value
    world: World = ()

    @property
    def term(self) -> Term:
        return Term(self.variable, self.world)

    def __str__(self) -> str:
        return WRITERS["text"](self)


class Indicator(str):
    """The name of a variable that is 1 where the inequality `event` holds, and else 0."""

    event: Event


class Node:
    """Base of all that stands for a number: a query, a formula, or a part of either."""

    @property
    def parts(self) -> tuple["Node", ...]:
        """The nodes directly below this one."""
        return ()

    def with_parts(self, parts: Sequence["Node"]) -> Self:
        """The same node over other parts."""
        return self

    def __str__(self) -> str:
        return WRITERS["text"](self)

    __repr__ = __str__

    def latex(self) -> str:
        """LaTeX for math mode, with names escaped."""
        return WRITERS["latex"](self)

    def mathml(self) -> str:
        """A `<math>` element, which browsers typeset with no script. Names are escaped."""
        return WRITERS["mathml"](self)

    def _repr_latex_(self) -> str:
        return f"${self.latex()}$"


@dataclass(frozen=True, repr=False)
class Probability(Node):
    """P(outcomes | do(do), given).

    In a formula, `selected` names the selection nodes that hold of every row of the data.
    """

    outcomes: tuple[Event, ...]
    given: tuple[Event, ...] = ()
    do: World = ()
    selected: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Expectation(Node):
    """E[term | do(do), given], with `selected` as in `Probability`."""

    term: Term
    given: tuple[Event, ...] = ()
    do: World = ()
    selected: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Effect(Node):
    """A named effect, which `effects.expand` writes out in probabilities and expectations."""

    name: str
    treatment: str
    outcome: str
    mediators: tuple[str, ...] = ()
    levels: tuple[Level, ...] = ()  # treated, then control, as far as the query picks them
    outcome_levels: tuple[Value, ...] = ()  # the outcome that counts, then the other one
    given: tuple[Event, ...] = ()  # a subgroup
    held: World = ()  # the mediators that a controlled effect sets


@dataclass(frozen=True, repr=False)
class Constant(Node):
    value: float


@dataclass(frozen=True, repr=False)
class Product(Node):
    factors: tuple[Node, ...]

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.factors

    def with_parts(self, parts: Sequence[Node]) -> Self:
        return type(self)(tuple(parts))


@dataclass(frozen=True, repr=False)
class Operation(Node):
    """Arithmetic on two nodes. `apply` does it to two numbers or arrays."""

    left: Node
    right: Node
    apply: ClassVar[Any]

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.left, self.right

    def with_parts(self, parts: Sequence[Node]) -> Self:
        return type(self)(*parts)


class Addition(Operation):
    apply = staticmethod(operator.add)


class Difference(Operation):
    apply = staticmethod(operator.sub)


class Quotient(Operation):
    apply = staticmethod(operator.truediv)


Atom = Probability | Expectation


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, each before its parts."""
    waiting = [node]
    while waiting:
        yield (current := waiting.pop())
        waiting.extend(reversed(current.parts))


def atoms(node: Node) -> list[Atom]:
    """The probabilities and expectations in a tree, from left to right."""
    return [found for found in walk(node) if isinstance(found, Atom)]


def acted_on(node: Node) -> set[str]:
    """The variables in any do(...) of a tree."""
    return {setting.variable for atom in atoms(node) for setting in atom.do}


def outcome_terms(atom: Atom) -> list[Term]:
    """What an atom asks about."""
    return [atom.term] if isinstance(atom, Expectation) else [e.term for e in atom.outcomes]


def map_leaves(node: Node, change: Callable[[Node], Node]) -> Node:
    """The tree with each leaf replaced by `change(leaf)`."""
    if not node.parts:
        return change(node)
    return node.with_parts([map_leaves(part, change) for part in node.parts])


def mentions(node: Node) -> Iterator[tuple[str, Value | None]]:
    """Each variable that a tree names, with the value that it has there, if it has one."""

    def in_world(world: World) -> Iterator[tuple[str, Value | None]]:
        for variable, value in world:
            if isinstance(value, Term):
                yield variable, None
                yield from in_world(value.world)
            else:
                yield variable, value

    for leaf in walk(node):
        if isinstance(leaf, Effect):
            yield from ((name, None) for name in (leaf.treatment, leaf.outcome, *leaf.mediators))
            yield from ((leaf.treatment, level) for level in leaf.levels)
            yield from ((leaf.outcome, level) for level in leaf.outcome_levels)
            yield from in_world(leaf.held)
        if isinstance(leaf, Expectation):
            yield leaf.term.variable, None
            yield from in_world(leaf.term.world)
        for event in (*getattr(leaf, "outcomes", ()), *getattr(leaf, "given", ())):
            yield event.variable, event.value
            yield from in_world(event.world)
        yield from in_world(getattr(leaf, "do", ()))


def variables(node: Node) -> tuple[str, ...]:
    """The variables that a query or formula names, in the order of their first mention."""
    return tuple(dict.fromkeys(variable for variable, _ in mentions(node)))


_NAMING = ("variable", "treatment", "outcome", "mediators", "selected")


def renamed(part: Any, names: Mapping[str, str], naming: bool = False) -> Any:
    """A tree with other names for some variables. Labels stay, even where one is spelt alike."""
    if dataclasses.is_dataclass(part) or hasattr(part, "_fields"):
        fields = part._asdict() if hasattr(part, "_fields") else vars(part)
        return type(part)(**{k: renamed(v, names, k in _NAMING) for k, v in fields.items()})
    if isinstance(part, tuple):
        return tuple(renamed(item, names, naming) for item in part)
    return names.get(part, part) if naming else part


N = TypeVar("N", bound=Node)
Change = Callable[[str, Any], tuple[str, Any]]


def map_world(world: World, change: Change) -> World:
    """`world` with `change` applied to each (variable, value), nested worlds included."""
    changed = tuple(
        Setting(variable, Term(variable, map_world(value.world, change)))
        if isinstance(value, Term)
        else Setting(*change(variable, value))
        for variable, value in world
    )
    if len(dict(changed)) < len(changed):
        raise WhyforeError(f"{Term('...', world)} sets one variable twice; keep one of its values.")
    return changed


def map_mentions(node: N, change: Change) -> N:
    """The tree with `change` applied to each (variable, value) of an event or an action."""

    def events(old: tuple[Event, ...]) -> tuple[Event, ...]:
        return tuple(Event(*change(v, value), map_world(world, change)) for v, value, world in old)

    def changed(leaf: Node) -> Node:
        if isinstance(leaf, Effect):
            return dataclasses.replace(leaf, given=events(leaf.given))
        if not isinstance(leaf, Atom):
            return leaf
        rest = events(leaf.given), map_world(leaf.do, change), leaf.selected
        if isinstance(leaf, Probability):
            return Probability(events(leaf.outcomes), *rest)
        return Expectation(Term(leaf.term.variable, map_world(leaf.term.world, change)), *rest)

    return cast(N, map_leaves(node, changed))


def map_values(node: Node, change: Callable[[str, Value], Value]) -> Node:
    """The tree with the value of each event and action replaced by `change(variable, value)`."""
    return map_mentions(node, lambda variable, value: (variable, change(variable, value)))


def within(world: World, do: World) -> World:
    """The world of a term under a `do`. The term's own subscripts come first."""
    if not do:
        return world
    own = {variable for variable, _ in world}
    nested = (
        Setting(name, Term(name, within(value.world, do)) if isinstance(value, Term) else value)
        for name, value in world
    )
    return (*nested, *(setting for setting in do if setting.variable not in own))


def as_seen(do: World) -> tuple[Event, ...]:
    """The events that the variables have the values to which `do` would set them."""
    return tuple(Event(name, value) for name, value in do if not isinstance(value, Term))


def as_subscripts(atom: Atom) -> Atom:
    """The same quantity with no `do`: P(Y | do(X), W) becomes P(Y[X] | W[X])."""

    def moved(events: tuple[Event, ...]) -> tuple[Event, ...]:
        return tuple(event._replace(world=within(event.world, atom.do)) for event in events)

    if isinstance(atom, Probability):
        return Probability(moved(atom.outcomes), moved(atom.given), (), atom.selected)
    term = Term(atom.term.variable, within(atom.term.world, atom.do))
    return Expectation(term, moved(atom.given), (), atom.selected)
