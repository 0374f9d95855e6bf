"""The record that a search keeps: its steps, and the open values that it has used."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from whyfore.core.errors import WhyforeError
from whyfore.identification.proof.steps import Independence, Position, Step
from whyfore.query.formula import AnyValue, Sum, ValueOf, free_symbols
from whyfore.query.syntax import (
    Event,
    Expectation,
    Node,
    Operation,
    Probability,
    Product,
    Quotient,
    Symbol,
)

MAX_STEPS = 50_000

N = TypeVar("N", bound=Node)
Solver = Callable[[Probability, Position], Node]


class Derivation:
    """The steps that turn one probability or expectation of a query into a formula."""

    def __init__(self, reserved: Iterable[Symbol]) -> None:
        self.steps: list[Step] = []
        self.idle: dict[str, Symbol] = {}  # values that were brought in, but do not matter
        self._in_use = set(reserved)
        self._ever_used = set(self._in_use)

    def rewrite(
        self, rule: str, before: Node, after: N, at: Position, why: Independence | None = None
    ) -> N:
        if len(self.steps) >= MAX_STEPS:
            raise WhyforeError(
                f"The estimand for this query takes more than {MAX_STEPS:,} steps, which is the "
                "limit; ask about fewer variables, or add an experiment."
            )
        if after != before:
            self.steps.append(Step(rule, before, after, why, at))
        return after

    def fresh(self, variable: str) -> Symbol:
        """A value to sum over, with as few primes as keep it apart from its neighbours."""
        return self._unused(variable, self._in_use.union(self.idle.values()))

    def any_value(self, variable: str) -> Symbol:
        if variable not in self.idle:
            self.idle[variable] = self._unused(variable, self._ever_used)
        return self.idle[variable]

    def solve_each(self, node: Node, at: Position, solve: Solver) -> Node:
        """`node` with each probability in it solved."""
        if isinstance(node, Probability):
            return solve(node, at)
        if not isinstance(node, Operation):
            parts = [self.solve_each(part, (*at, i), solve) for i, part in enumerate(node.parts)]
            return node.with_parts(parts)
        # The two sides use the same symbols where they can, so that equal factors cancel.
        before = set(self._in_use)
        left = self.solve_each(node.left, (*at, 0), solve)
        on_the_left, self._in_use = self._in_use, before
        right = self.solve_each(node.right, (*at, 1), solve)
        self._in_use |= on_the_left
        return node.with_parts((left, right))

    def as_ratio(self, atom: Probability, at: Position) -> Node:
        """P(a | b) as P(a, b) / P(b)."""
        if not atom.given:
            return atom
        parts = (*atom.outcomes, *atom.given), atom.given
        quotient = Quotient(*(Probability(events, (), atom.do) for events in parts))
        return self.rewrite("probability", atom, quotient, at)

    def as_sum(self, atom: Expectation, at: Position) -> Node:
        """E[Y] as Σ_y y P(y)."""
        symbol = self.fresh(name := atom.term.variable)
        weight = Probability((Event(name, symbol, atom.term.world),), atom.given, atom.do)
        mean = Sum((symbol,), Product((ValueOf(name, symbol), weight)))
        return self.rewrite("probability", atom, mean, at)

    def with_idle_bound(self, formula: Node, at: Position) -> Node:
        """The formula, saying which of its values may be any."""
        if idle := [s for s in self.idle.values() if s in free_symbols(formula)]:
            return self.rewrite("any value", formula, AnyValue(tuple(idle), formula), at)
        return formula

    def _unused(self, variable: str, taken: set[Symbol]) -> Symbol:
        symbol = Symbol(variable)
        while symbol in taken:
            symbol = Symbol(variable, symbol.primes + 1)
        self._in_use.add(symbol)
        self._ever_used.add(symbol)
        return symbol
