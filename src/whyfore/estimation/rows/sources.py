"""The distributions that a table's rows were drawn from, and the rows behind each term."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from whyfore.identification.evidence import is_part_of, left_open, measuring
from whyfore.query.syntax import (
    Atom,
    Event,
    Node,
    Probability,
    Setting,
    Symbol,
    map_leaves,
    mentions,
    variables,
)


class Source(NamedTuple):
    """A distribution, and the regimes whose rows are a sample of it."""

    distribution: Probability
    regimes: tuple[int, ...]

    @property
    def randomised(self) -> frozenset[str]:
        return frozenset(name for name, _ in self.distribution.do)

    @property
    def fixed(self) -> dict[str, Any]:
        """The values that say which population or sample this is."""
        given = self.distribution.given
        return {name: value for name, value, _ in given if not isinstance(value, Symbol)}

    @property
    def stratified(self) -> frozenset[str]:
        """The variables that it is conditional on, whose own distribution it does not show."""
        return frozenset(event.variable for event in self.distribution.given).difference(self.fixed)

    @property
    def recorded(self) -> frozenset[str]:
        return frozenset(variables(self.distribution))

    def gives(self, term: Atom) -> bool:
        """Whether it gives the term, or its share of one that spans several sources' values."""
        free = [name for name, value in mentions(term) if isinstance(value, Symbol)]
        return is_part_of(term, measuring(left_open(self.distribution, free), term))


def distribution(
    recorded: Iterable[str], randomised: Iterable[str] = (), fixed: dict[str, Any] | None = None
) -> Probability:
    do, fixed = sorted(randomised), fixed or {}
    seen = sorted(set(recorded).difference(do, fixed))
    return Probability(
        tuple(Event(name, Symbol(name)) for name in seen),
        tuple(Event(*pair) for pair in fixed.items()),
        tuple(Setting(name, Symbol(name)) for name in do),
    )


@dataclass(frozen=True)
class Sources:
    """`apart` has one source for each regime of the table.

    Attributes:
        population: the node whose values tell the populations apart, if there is one.
        pooled: what all the rows together show, if every row has a population.
    """

    apart: tuple[Source, ...]
    population: str | None = None
    pooled: Source | None = None

    def __iter__(self) -> Iterator[Source]:
        return iter((*self.apart, *filter(None, [self.pooled])))

    @property
    def fixed(self) -> frozenset[str]:
        """The variables whose values say which source a row is from."""
        return frozenset(name for source in self.apart for name in source.fixed)

    @property
    def texts(self) -> list[str]:
        return list(dict.fromkeys(str(source.distribution) for source in self))

    def located(self, formula: Node) -> Node:
        """The formula with each term's regimes as `selected`, in place of their fixed values."""

        def locate(term: Node) -> Node:
            if not isinstance(term, Atom):
                return term
            term = replace(term, given=(*term.given, *(Event(s, 1) for s in term.selected)))
            giving = [source for source in self if source.gives(term)]
            regimes = sorted({regime for source in giving for regime in source.regimes})
            given = tuple(
                event
                for event in term.given
                if any(self.apart[at].fixed.get(event.variable) != event.value for at in regimes)
            )
            return replace(term, given=given, selected=tuple(map(str, regimes)))

        return map_leaves(formula, locate)
