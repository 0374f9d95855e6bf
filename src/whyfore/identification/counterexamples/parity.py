"""Pairs of binary models that no data can tell apart, built from parities.

A node is the exclusive or of some inputs, with some probability, and otherwise a fair coin. Fair
hidden bits along a tree of `<->` edges hide every term of the distribution but the one on the
whole tree. Two models that match in that term match everywhere.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import combinations

from whyfore.core.bitsets import members
from whyfore.core.names import unused_name
from whyfore.identification.search.diagram import Diagram
from whyfore.model.language.grammar import enclosed, quoted
from whyfore.query.syntax import Level

STRENGTH = 0.8

Input = int | tuple[int, int, int]  # a parent, or a hidden bit: (its two nodes, which bit it is)
Feeds = dict[int, set[Input]]  # the inputs of the nodes that carry the difference to the query
Mechanisms = dict[int, list[tuple[float, set[Input]]]]  # each parity, with its probability


def hedge_pair(diagram: Diagram, inner: int, outer: int, feeds: Feeds) -> list[Mechanisms]:
    """Models whose factors for `outer` agree and whose factors for `inner` do not.

    The first hides the parity of `inner` behind all of `outer`; in the second it stands alone. A
    node of `outer` that also carries the difference onward doubles the terms to match.
    """
    anchor, *_ = core = members(inner)
    rest = members(outer & ~inner)
    carriers = [node for node in rest if node in feeds]
    cases = [set(c) for size in range(len(carriers) + 1) for c in combinations(carriers, size)]
    first, second = _carried(feeds, inner), _carried(feeds, inner)
    for node in carriers:
        first[node], second[node] = [(0.5, feeds[node])], [(0.5, feeds[node])]
    scale = STRENGTH / 1.5 ** len(carriers)
    for number, case in enumerate(cases, 1):
        inputs = {
            node: set(feeds[node] if node in case or node in core else ()) for node in core + rest
        }
        for node in set(rest) - case:
            inputs[members(diagram.children[node] & outer)[0]] ^= {node}
        for node, bits in _tree(diagram, outer, number).items():
            p = (0.5 if node in carriers else 1) / len(cases)
            p = scale * 0.5 ** len(case) if node == anchor else p
            first.setdefault(node, []).append((p, inputs[node] | bits))
    matched = scale * 0.5 ** len(carriers) / len(cases) ** (outer.bit_count() - 1)
    for node, bits in _tree(diagram, inner, 1).items():
        second[node] = [(matched if node == anchor else 1, feeds[node] | bits)]
    return [first, second]


def flipped_pair(
    diagram: Diagram, path: int, ends: set[int], cause: int, feeds: Feeds
) -> list[Mechanisms]:
    """Models that agree in every experiment, though only in one do `ends` respond to `cause`.

    Within one world the response is lost in a fair coin, or cancels between the two ends.
    """
    pair = [_carried(feeds, path), _carried(feeds, path)]
    for node, bits in _tree(diagram, path, 1).items():
        inputs = feeds[node] | (bits or {(node, node, 1)})
        p = STRENGTH if bits and node == min(ends) else 1
        pair[0][node] = [(p, inputs)]
        pair[1][node] = [(p, inputs ^ {cause} if node in ends else inputs)]
    return pair


def _carried(feeds: Feeds, core: int) -> Mechanisms:
    # The noise is shared out, so that a long path does not drown the difference.
    strength = round(STRENGTH ** min(1, 3 / len(feeds)), 4)
    return {node: [(strength, inputs)] for node, inputs in feeds.items() if not core >> node & 1}


def _tree(diagram: Diagram, nodes: int, number: int) -> dict[int, set[Input]]:
    """For each node, the hidden bits on its edges in a spanning tree of `<->` edges."""
    order = members(nodes)[:1]
    bits: dict[int, set[Input]] = {order[0]: set()}
    for node in order:
        for other in members(diagram.siblings[node] & nodes):
            if other not in bits:
                bits[other] = {(min(node, other), max(node, other), number)}
                bits[node] |= bits[other]
                order.append(other)
    return bits


class ModelText:
    """Writes mechanisms as a model's text. `levels` renames the 0 and 1 of some variables."""

    def __init__(
        self, diagram: Diagram, everyone: Collection[str], levels: Mapping[str, tuple[Level, Level]]
    ) -> None:
        self.diagram, self.everyone, self.levels = diagram, everyone, levels

    def of(self, mechanisms: Mechanisms) -> str:
        self._noise: dict[object, str] = {}
        self._lines: list[str] = []
        self._taken = set(self.everyone)
        named = {self.diagram.names[node]: found for node, found in mechanisms.items()}
        equations = [self._equation(name, named.get(name, [])) for name in self.everyone]
        return "\n".join(self._lines + equations)

    def _equation(self, name: str, parities: list[tuple[float, set[Input]]]) -> str:
        if len(parities) == 1:
            p, inputs = parities[0]
            flip = f"Bernoulli({(1 - p) / 2:.15g})"
            bit = self._parity(inputs, [self._draw(name, [name], flip)] if p < 1 else [])
        else:
            bit = self._draw(name, [name], "Bernoulli(0.5)")
        if len(parities) > 1:
            shares = [p for p, _ in parities]
            weights = ", ".join(map(repr, [*shares, max(0.0, 1 - sum(shares))]))
            choice = self._draw((name,), [name, "choice"], f"Categorical({weights})")
            for number, (_, inputs) in enumerate(parities):
                bit = f"({self._parity(inputs)}) if {choice} == {number} else {bit}"
        if name in self.levels:
            low, high = map(literal, self.levels[name])
            bit = f"{high} if ({bit}) else {low}"
        return f"{quoted(name)} = {bit}"

    def _parity(self, inputs: set[Input], more: Iterable[str] = ()) -> str:
        names = self.diagram.names
        terms = [self._bit(names[node]) for node in sorted(i for i in inputs if isinstance(i, int))]
        for bit in sorted(i for i in inputs if isinstance(i, tuple)):
            ends = dict.fromkeys((names[bit[0]], names[bit[1]]))
            terms.append(self._draw(bit, ends, "Bernoulli(0.5)"))
        return " xor ".join([*terms, *more]) or "0"

    def _bit(self, name: str) -> str:
        if name not in self.levels:
            return quoted(name)
        return f"({quoted(name)} == {literal(self.levels[name][1])})"

    def _draw(self, key: object, names: Iterable[str], distribution: str) -> str:
        if key not in self._noise:
            self._taken.add(name := unused_name("_".join(["U", *names]), self._taken))
            self._noise[key] = quoted(name)
            self._lines.append(f"{quoted(name)} ~ {distribution}")
        return self._noise[key]


def literal(level: Level) -> str:
    return enclosed(level, "'") if isinstance(level, str) else repr(level)
