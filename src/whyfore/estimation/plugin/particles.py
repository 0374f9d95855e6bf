"""The value of any formula under fitted conditionals, by sequential importance sampling.

A sum draws its variables from those of its own factors that are their distributions, and the other
factors weigh the particles. A quotient gives each particle a cloud of its own for either side.
Draws are stratified, and depend only on the variable drawn, so that the two sides of a contrast
share their luck. Each array runs over replicates (or has length 1 there) and then particles.
"""

import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.estimation.contrasts import Shift
from whyfore.estimation.plugin.conditionals import Conditionals
from whyfore.estimation.rows.data import Data, Outcome
from whyfore.query.formula import Binder, Sum, ValueOf
from whyfore.query.syntax import (
    Atom,
    Constant,
    Event,
    Expectation,
    Node,
    Operation,
    Probability,
    Product,
    Quotient,
    Symbol,
    map_leaves,
    map_values,
)

Drawn = dict[Any, np.ndarray]
Given = tuple[tuple[str, ...], np.ndarray]  # names, and their values in each particle

ANY = float("inf")  # as the value of an action: whatever value the experiment gave it


def observed_dose(variable: str) -> Symbol:
    """The symbol that a `Shift` is measured from."""
    return Symbol(variable, -1)


def quotient_depth(node: Node) -> int:
    """How many quotients of sums lie one inside another."""
    below = max(map(quotient_depth, node.parts), default=0)
    return below + (isinstance(node, Quotient) and _has_sum(node))


def _has_sum(node: Node) -> bool:
    return isinstance(node, Binder) or any(map(_has_sum, node.parts))


@dataclass
class Particles:
    """One evaluation.

    Attributes:
        regime: the conditionals of the rows that an atom is about.
        rank: each variable's place in a causal order, which the chain rule follows.
        events: the values of numeric variables whose probability is wanted, not their density.
        centre: taken off the outcome, so that its size adds no noise.
        step: what a raised dose is raised by.
        every: whether to work out every bootstrap replicate, or only the estimate.
        run: which of several independent simulations this is.
    """

    data: Data
    regime: Callable[[Atom], Conditionals]
    rank: Mapping[str, int]
    events: Collection[tuple[str, Any]]
    centre: float
    step: float
    every: bool
    run: int
    _draws: Counter[str] = field(default_factory=Counter)
    _fresh: Iterator[int] = field(default_factory=lambda: count(1000))

    def value(self, node: Node, drawn: Drawn, size: int, budget: float) -> Any:
        """An unbiased value for each of `size` particles, spending `budget` more on each."""
        if isinstance(node, Constant):
            return np.full((1, 1), float(node.value))
        if isinstance(node, Sum):
            return self._sum(node, drawn, size, budget)
        if isinstance(node, Operation):
            before = self._draws.copy()
            left = self.value(node.left, drawn, size, budget)
            before, self._draws = self._draws, before
            right = self.value(node.right, drawn, size, budget)
            self._draws |= before
            return node.apply(left, right)
        if isinstance(node, ValueOf):
            return self._number(node, drawn) - self.centre
        if isinstance(node, Expectation):
            outcome, given = Outcome(node.term.variable), self._given(node, drawn, size)
            return self.regime(node).predict("mean", outcome, *given, self.every) - self.centre
        result = np.ones((1, 1))
        for factor in self._factors(node, []):
            if isinstance(factor, Probability):
                result = result * self._likelihood(factor, drawn, size)
            else:
                result = result * self.value(factor, drawn, size, budget)
        return result

    def _factors(self, node: Node, bound: list[Symbol] | None) -> list[Node]:
        """The factors of a product, with joint probabilities split by the chain rule.

        Given the list of a sum's symbols, inner sums are merged into it under fresh names.
        """
        if isinstance(node, Product):
            return [factor for part in node.factors for factor in self._factors(part, bound)]
        if isinstance(node, Sum) and bound:
            fresh = {symbol: Symbol(symbol.variable, next(self._fresh)) for symbol in node.over}
            bound += fresh.values()
            return self._factors(_renamed(node.body, fresh), bound)
        if not isinstance(node, Probability):
            return [node]
        exact = tuple(event for event in node.outcomes if event[:2] in self.events)
        chain = sorted(set(node.outcomes) - set(exact), key=lambda event: self.rank[event.variable])
        parts = [(event,) for event in chain] + [exact] * bool(exact)
        return [
            replace(node, outcomes=part, given=(*node.given, *chain[:place]))
            for place, part in enumerate(parts)
        ]

    def _sum(self, node: Sum, drawn: Drawn, size: int, budget: float) -> np.ndarray:
        # A quotient's noise becomes bias, so its clouds get more than an even share.
        copies = max(round(budget ** (1 / (1 + 1.5 * quotient_depth(node.body)))), 1)
        drawn = {symbol: values.repeat(copies, axis=1) for symbol, values in drawn.items()}
        pending = list(node.over)
        factors, weight = self._factors(node.body, pending), np.ones((1, size * copies))
        while pending:
            factor: Any = next((one for one in factors if _draws(one, pending, drawn)), None)
            first = min(pending, key=lambda symbol: self.rank[symbol.variable])
            symbol = first if factor is None else factor.outcomes[0].value
            uniforms = self._uniforms(symbol.variable, size, copies)
            if factor is None:
                weight = weight * self._propose(symbol, uniforms, drawn)
            elif factor.given or any(value != ANY for _, value in factor.do):
                weight = weight * self._draw(factor, uniforms, drawn)
                factors.remove(factor)
            else:
                weight = weight * self._draw_rows(factor, factors, pending, uniforms, drawn)
            pending = [symbol for symbol in pending if symbol not in drawn]
        rest = self.value(Product(tuple(factors)), drawn, size * copies, budget / copies)
        return (weight * rest).reshape(-1, size, copies).mean(axis=2)

    def _uniforms(self, variable: str, size: int, copies: int) -> np.ndarray:
        self._draws[variable] += 1
        name = zlib.crc32(variable.encode(errors="replace"))
        rng = np.random.default_rng([self.data.seed, self.run, name, self._draws[variable]])
        shape = (size, copies) if copies > 1 else (1, size)
        strata = rng.permuted(np.broadcast_to(np.arange(shape[1]), shape), axis=1)
        return ((strata + rng.random(shape)) / shape[1]).ravel()

    def _draw_rows(
        self, first: Any, factors: list[Any], pending: list[Symbol], uniforms: Any, drawn: Drawn
    ) -> Any:
        """Draw a marginal from the data's rows, with all the factors that carry on its chain."""
        events: list[Event] = []
        factor = first
        while factor is not None:
            events += factor.outcomes
            factors.remove(factor)
            following = (f for f in factors if _draws(f, pending, [e.value for e in events]))
            alike = (f for f in following if (f.do, f.selected) == (first.do, first.selected))
            chained = (f for f in alike if set(f.given) == set(events))
            factor = next(chained, None)
        names = [event.variable for event in events]
        values, weight = self.regime(first).rows(names, uniforms, self.every)
        drawn.update({event.value: column[None] for event, column in zip(events, values.T)})
        return weight

    def _draw(self, factor: Any, uniforms: np.ndarray, drawn: Drawn) -> Any:
        (name, symbol, _), fits = factor.outcomes[0], self.regime(factor)
        given = self._given(factor, drawn, len(uniforms))
        if not self.data.labels(name):
            mean, spread = self._location(fits, name, given)
            drawn[symbol] = mean + spread * fits.noise(name, given[0]).quantiles(uniforms)
            return 1.0
        # Replicates keep the estimate's levels and reweight them, so that none jumps.
        probabilities = fits.probabilities(name, *given, self.every)
        levels = (probabilities[:-1, 0].cumsum(axis=0) < uniforms).sum(axis=0)
        drawn[symbol] = levels[None].astype(float)
        picked = np.take_along_axis(probabilities, levels[None, None], axis=0)[0]
        return picked / picked[0]

    def _propose(self, symbol: Symbol, uniforms: np.ndarray, drawn: Drawn) -> Any:
        """Draw a variable whose distribution is buried in the formula, from a wide stand-in."""
        if levels := len(self.data.labels(symbol.variable)):
            drawn[symbol] = np.floor(uniforms * levels)[None]
            return levels
        column = self.data.numbers(symbol.variable)
        scale = 0.7 * np.nanstd(column)
        drawn[symbol] = np.nanmean(column) + scale * np.log(uniforms / (1 - uniforms))[None]
        return scale / (uniforms * (1 - uniforms))

    def _likelihood(self, factor: Probability, drawn: Drawn, size: int) -> np.ndarray:
        (name, value, _), fits = factor.outcomes[0], self.regime(factor)
        given = self._given(factor, drawn, size)
        if (name, value) in self.events:
            outcome = Outcome(events=tuple(event[:2] for event in factor.outcomes))
            return fits.predict("mean", outcome, *given, self.every)
        seen = self._code(name, value, drawn)
        if self.data.labels(name):
            probabilities = fits.probabilities(name, *given, self.every)
            return np.take_along_axis(probabilities, seen[None].astype(np.intp), axis=0)[0]
        mean, spread = self._location(fits, name, given)
        return fits.noise(name, given[0]).density((seen - mean) / spread) / spread

    def _location(self, fits: Conditionals, name: str, given: Given) -> list[np.ndarray]:
        return [
            fits.predict(part, Outcome(name), *given, self.every) for part in ("mean", "spread")
        ]

    def _code(self, name: str, value: Any, drawn: Drawn) -> np.ndarray:
        if isinstance(value, Symbol):
            return drawn[value]
        if isinstance(value, Shift):
            return drawn[observed_dose(name)] + value.step * self.step
        if (name, value) in self.events:
            raise WhyforeError(
                f"This formula conditions on an event of the numeric {name}; ask for its mean."
            )
        return np.full((1, 1), self.data.code(name, value))

    def _number(self, node: ValueOf, drawn: Drawn) -> np.ndarray:
        code, labels = self._code(node.variable, node.value, drawn), self.data.labels(node.variable)
        numbered = labels and not any(isinstance(label, str) for label in labels)
        return np.array(labels, float)[code.astype(np.intp)] if numbered else code

    def _given(self, atom: Atom, drawn: Drawn, size: int) -> Given:
        """The names that an atom conditions on, and their values in each particle."""
        pairs = dict(sorted((item[:2] for item in (*atom.do, *atom.given)), key=lambda p: p[0]))
        columns = [self._code(name, value, drawn) for name, value in pairs.items()]
        values = np.empty((max(map(len, columns), default=1), size, len(columns)))
        for place, column in enumerate(columns):
            values[..., place] = column
        return tuple(pairs), values


def _draws(factor: Node, pending: Collection[Symbol], known: Collection[Any]) -> Any:
    """Whether a factor is the distribution of a pending symbol, given only what is known."""
    if not isinstance(factor, Probability) or factor.outcomes[0].value not in pending:
        return False
    own = factor.outcomes[0].value
    needs = [
        observed_dose(name) if isinstance(value, Shift) else value
        for name, value, *_ in (*factor.given, *factor.do)
    ]
    return own not in known and all(need in known for need in needs if isinstance(need, Symbol))


def _renamed(node: Node, fresh: Mapping[Any, Symbol]) -> Node:
    def number(leaf: Node) -> Node:
        if not isinstance(leaf, ValueOf):
            return leaf
        return replace(leaf, value=fresh.get(leaf.value, leaf.value))

    return map_leaves(map_values(node, lambda _, value: fresh.get(value, value)), number)
