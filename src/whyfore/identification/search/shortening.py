"""Shortening a formula by the laws of probability.

Rule 1 first adds the conditions that let factors chain: P(a) P(b) becomes P(a) P(b | a). The tree
is then opened into one list of factors. Variables are summed out, conditionals are chained and
cancelled, and each sum closes again round the factors that need it.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from whyfore.identification.proof.steps import Position
from whyfore.identification.search.derivation import Derivation
from whyfore.identification.search.diagram import Diagram
from whyfore.query.formula import ONE, ZERO, Sum, ValueOf, free_symbols, product
from whyfore.query.syntax import (
    Addition,
    Difference,
    Event,
    Expectation,
    Node,
    Probability,
    Product,
    Quotient,
    Symbol,
    atoms,
    variables,
)

Allowed = Callable[[Probability], bool]


def shortened(
    formula: Node, at: Position, diagram: Diagram, derivation: Derivation, allowed: Allowed
) -> Node:
    """The formula as short as it gets with terms that are `allowed`; the steps go on record."""
    changes: dict[Position, Node] = {}

    def rebuilt(part: Node, place: Position, in_product: bool) -> Node:
        if isinstance(part, Product) and not in_product:
            changes.update(_paddings(part, place, diagram, derivation, allowed))
        inner = isinstance(part, Product)
        parts = [rebuilt(below, (*place, i), inner) for i, below in enumerate(part.parts)]
        return changes.get(place) or part.with_parts(parts)

    aligned = rebuilt(formula, at, False)
    return derivation.rewrite("probability", aligned, simplified(aligned, allowed), at)


def _placed(node: Node, at: Position) -> list[tuple[Probability, Position]]:
    if isinstance(node, Product):
        return [found for i, part in enumerate(node.parts) for found in _placed(part, (*at, i))]
    return [(node, at)] if isinstance(node, Probability) else []


def _paddings(
    node: Product, at: Position, diagram: Diagram, derivation: Derivation, allowed: Allowed
) -> dict[Position, Node]:
    """Add separated conditions to the factors that would then chain with earlier ones.

    A chain may not outgrow the largest table that the product needs anyway.
    """
    tables = [diagram.mask(variables(atom)) for atom in atoms(node)]
    chains: list[tuple[frozenset, list[Event]]] = []  # each multiplies to P(events | conditions)
    changes: dict[Position, Node] = {}
    for atom, place in sorted(_placed(node, at), key=lambda f: diagram.mask_of(f[0].outcomes)):
        y, x, w = diagram.roles(atom)
        own = frozenset((*atom.do, *atom.given))
        covers = [table for table in tables if not (y | w) & ~table]
        for conditions, outcomes in chains:
            if not (conditions <= own and (own - conditions).issubset(outcomes)):
                continue
            missing = [event for event in outcomes if event not in own]
            z = diagram.mask_of(missing)
            if z & (y | x | w) or all(z & ~table for table in covers):
                continue
            if z and diagram.boundary(y, w | z, diagram.ancestors(y | w | z, x)) & z:
                continue
            padded = Probability(atom.outcomes, (*atom.given, *missing), atom.do)
            held = tuple(event for event in atom.given if event in conditions)
            if not allowed(Probability((*outcomes, *atom.outcomes), held, atom.do)):
                continue
            changes[place] = padded
            why = diagram.independence(y, z, x | w, into=x)
            derivation.rewrite("rule 1", atom, changes[place], place, why)
            outcomes += atom.outcomes
            break
        else:
            chains.append((own, list(atom.outcomes)))
    return changes


def simplified(node: Node, allowed: Allowed) -> Node:
    """An equal formula with no more terms. No two sums in one product may share a symbol."""
    if not node.parts:
        return node
    node = node.with_parts([simplified(part, allowed) for part in node.parts])
    if isinstance(node, Addition | Difference):
        if node.left == ZERO and isinstance(node, Addition):
            return node.right
        return node.left if node.right == ZERO else node
    return _Open(_cancelled(node) if isinstance(node, Quotient) else node, allowed).closed()


def _factors(node: Node) -> tuple[list[Node], list[Node]]:
    """What multiplies and what divides."""
    if isinstance(node, Quotient):
        (above, below), divisors = _factors(node.left), node.right
        return above, [*below, *(divisors.factors if isinstance(divisors, Product) else [divisors])]
    if isinstance(node, Product):
        split = [_factors(factor) for factor in node.factors]
        return [f for above, _ in split for f in above], [f for _, below in split for f in below]
    return [node], []


def _fraction(above: Iterable[Node], below: list[Node]) -> Node:
    return Quotient(product(above), product(below)) if below else product(above)


def _cancelled(quotient: Quotient) -> Node:
    left, right = _factors(quotient.left), _factors(quotient.right)
    for ours, theirs in zip(left, right):
        for factor in list(ours):
            if factor in theirs:
                ours.remove(factor)
                theirs.remove(factor)
    if any(factor.parts for factor in right[1]):
        return Quotient(_fraction(*left), _fraction(*right))
    return _fraction(left[0] + right[1], left[1] + right[0])


class _Factor(NamedTuple):
    node: Node
    symbols: frozenset[Symbol]
    divides: bool = False


def _factor(node: Node, divides: bool = False) -> _Factor:
    return _Factor(node, free_symbols(node), divides)


class _Open:
    """A sum of a product, with each bound symbol's rank among the sums that it came from."""

    def __init__(self, node: Node, allowed: Allowed) -> None:
        self.allowed = allowed
        self.ranks: dict[Symbol, int] = {}
        self.factors: list[_Factor] = []
        self._absorb(node)

    def closed(self) -> Node:
        if any(factor.node == ZERO and not factor.divides for factor in self.factors):
            return ZERO
        while self._sum_out() or self._chain() or self._divide() or self._take_mean():
            self.factors = [factor for factor in self.factors if factor.node != ONE]
        return _nested(self.factors, self.ranks)

    def _absorb(self, node: Node) -> None:
        above, below = _factors(node)
        self.factors += [_factor(divisor, True) for divisor in below if divisor != ONE]
        for factor in above:
            if isinstance(factor, Sum):
                self.ranks |= dict.fromkeys(factor.over, len(self.ranks))
                self._absorb(factor.body)
            elif factor != ONE:
                self.factors.append(_factor(factor))

    def _atoms(self, divides: bool = False) -> list[tuple[int, Probability]]:
        found = ((i, f.node) for i, f in enumerate(self.factors) if f.divides == divides)
        return [(i, node) for i, node in found if isinstance(node, Probability)]

    def _put(
        self, place: int, outcomes: Iterable[Event], given: tuple[Event, ...], like: Probability
    ) -> None:
        events = tuple(outcomes)
        self.factors[place] = _factor(Probability(events, given, like.do) if events else ONE)

    def _sum_out(self) -> bool:
        """Σ_a P(a, b | c) = P(b | c)."""
        uses = Counter(symbol for factor in self.factors for symbol in factor.symbols)
        alone = {symbol for symbol in self.ranks if uses[symbol] == 1}
        before = len(self.ranks)
        for place, atom in self._atoms():
            if gone := [event for event in atom.outcomes if event.value in alone]:
                self._put(place, (e for e in atom.outcomes if e not in gone), atom.given, atom)
                for symbol in alone.intersection(event.value for event in gone):
                    del self.ranks[symbol]
        return len(self.ranks) < before

    def _chain(self) -> bool:
        """P(a | b, c) P(b | c) = P(a, b | c)."""
        found = sorted(self._atoms(), key=lambda item: len(item[1].given))
        ends: dict[frozenset, tuple[int, Probability]] = {}
        merged = False
        for place, atom in found:
            if start := ends.get(key := _key(atom, atom.given)):
                joint = Probability((*start[1].outcomes, *atom.outcomes), start[1].given, atom.do)
                if self.allowed(joint):
                    self.factors[ends.pop(key)[0]] = _factor(ONE)
                    atom, self.factors[place], merged = joint, _factor(joint), True
            ends[_key(atom, (*atom.outcomes, *atom.given))] = place, atom
        return merged

    def _divide(self) -> bool:
        """P(a, b | c) / P(b | c) = P(a | b, c)."""
        for under, divisor in self._atoms(divides=True):
            known = divisor.outcomes
            for place, atom in self._atoms():
                alike = _key(atom, atom.given) == _key(divisor, divisor.given)
                if alike and set(known) <= set(atom.outcomes):
                    rest = (event for event in atom.outcomes if event not in known)
                    self._put(place, rest, (*known, *atom.given), atom)
                    self.factors[under] = _factor(ONE)
                    return True
        return False

    def _take_mean(self) -> bool:
        """Σ_y y P(y, b | c) = E[Y | b, c] P(b | c)."""
        weight = next((f for f in self.factors if isinstance(f.node, ValueOf)), None)
        if weight is None or not weight.symbols & self.ranks.keys():
            return False
        (symbol,) = weight.symbols
        users = [f for f in self.factors if symbol in f.symbols and f is not weight]
        if len(users) != 1 or users[0].divides:
            return False
        node, place = users[0].node, self.factors.index(users[0])
        if isinstance(node, Addition | Difference):
            sums = (Sum((symbol,), Product((weight.node, part))) for part in node.parts)
            means = [simplified(part, self.allowed) for part in sums]
            self.factors[place] = _factor(node.with_parts(means))
        elif (
            isinstance(node, Probability)
            and (own := Event(symbol.variable, symbol)) in node.outcomes
        ):
            rest = tuple(event for event in node.outcomes if event != own)
            self._put(place, rest, node.given, node)
            self.factors.insert(place, _factor(Expectation(own.term, rest + node.given, node.do)))
        else:
            return False
        self.factors.remove(weight)
        del self.ranks[symbol]
        return True


def _key(atom: Probability, events: tuple[Event, ...]) -> frozenset:
    return frozenset((*atom.do, *events))


def _nested(factors: list[_Factor], ranks: dict[Symbol, int]) -> Node:
    """The product, with each sum round just the factors that its symbols join."""
    outside = [factor for factor in factors if factor.symbols.isdisjoint(ranks)]
    left = [factor for factor in factors if not factor.symbols.isdisjoint(ranks)]
    sums: list[Node] = []
    while left:
        symbols, size = ranks.keys() & left[0].symbols, 0
        while size < len(symbols):
            size = len(symbols)
            for factor in (*left, *reversed(left)):
                if not symbols.isdisjoint(factor.symbols):
                    symbols |= {symbol for symbol in factor.symbols if symbol in ranks}
        inside = [factor for factor in left if not symbols.isdisjoint(factor.symbols)]
        left = [factor for factor in left if symbols.isdisjoint(factor.symbols)]
        first = min(ranks[symbol] for symbol in symbols)
        over = tuple(s for s in ranks if s in symbols and ranks[s] == first)
        inner = {s: rank for s, rank in ranks.items() if s in symbols and rank != first}
        sums.append(Sum(over, _nested(inside, inner)))
    above = [factor.node for factor in outside if not factor.divides]
    below = [factor.node for factor in outside if factor.divides]
    # A weight stays outside a ratio of sums: where it is zero, the ratio need not be defined.
    if below and sums:
        return product([*above, _fraction(sums, below)])
    return _fraction(above + sums, below)
