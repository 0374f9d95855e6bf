"""Replaying a derivation. Nothing here knows how the steps were found.

Each step must apply to the formula as it then stands, and be an identity by its rule. The last
formula must be the one claimed, and may use only distributions that are at hand.
"""

from collections.abc import Iterable, Iterator

from whyfore.graph.graph import Graph
from whyfore.identification.counterfactual.worlds import (
    Unfolding,
    as_events,
    equating_rule,
    is_plain,
    nil_rule,
    parents_in,
    same_event,
)
from whyfore.identification.evidence import Evidence
from whyfore.identification.proof.normal_form import normal_form
from whyfore.identification.proof.odds_ratio import by_symmetry
from whyfore.identification.proof.rules import demand, open_path
from whyfore.identification.proof.steps import Independence, Position, Step
from whyfore.query.formula import ONE, ZERO, AnyValue, ValueOf, free_symbols
from whyfore.query.syntax import (
    Addition,
    Atom,
    Difference,
    Event,
    Expectation,
    Node,
    Probability,
    Product,
    atoms,
    variables,
)


class Checker:
    def __init__(self, graph: Graph, query: Node, evidence: Evidence) -> None:
        self.query, self.evidence = query, evidence
        self.observed, self.selected = set(graph.observed), graph.selected
        # The rules are about the whole population; only the last formula must fit the data.
        self.graph = graph.marking(selected=()) if graph.selected else graph
        self.parents = parents_in(graph)
        self.leaves = {position for position, _ in leaves(query)}

    def accepts(self, steps: Iterable[Step], formula: Node) -> bool:
        current: Node | None = self.query
        for step in steps:
            current = current and rewritten(current, step, step.position)
            if current is None or not self.is_sound(step):
                return False
            if step.rule == "odds ratio":
                self.leaves = {position for position, _ in leaves(current)}
        closed = free_symbols(formula) <= free_symbols(self.query)
        return current == formula and closed and all(map(self._is_at_hand, atoms(formula)))

    def _is_at_hand(self, atom: Atom) -> bool:
        measured = self.observed.issuperset(variables(atom)) and self.selected == {*atom.selected}
        return measured and is_plain(atom) and self.evidence.gives(atom)

    def is_sound(self, step: Step) -> bool:
        rule, before, after = step.rule, step.before, step.after
        if rule == "odds ratio":
            whole = not step.position and step.separation is None
            return whole and by_symmetry(before, self.evidence.binary) == after
        if not any(step.position[:n] in self.leaves for n in range(len(step.position) + 1)):
            return self._cancels(step)
        if rule == "factorisation":
            return self._holds(self._independent_factors(before, after), step.separation)
        if isinstance(before, Atom) and isinstance(after, Atom) and rule != "probability":
            return self._equates(rule, before, after, step.separation)
        if step.separation is not None:
            return False
        if rule == "probability":
            return normal_form(before) == normal_form(after)
        if rule == "any value":
            idle = isinstance(after, AnyValue) and free_symbols(self.query).isdisjoint(after.over)
            return idle and after.parts == (before,) and step.position in self.leaves
        if rule == "binary":
            return self._splits_in_two(before, after)
        settled = isinstance(before, Atom) and self._is_certain(before, after)
        return rule == "consistency" and settled

    def _equates(self, rule: str, before: Atom, after: Atom, stated: Independence | None) -> bool:
        if (rule == "selection") != (before.selected != after.selected):
            return False
        if rule == "selection":
            rule = "rule 1" if stated else "notation"
        if stated is None:
            return equating_rule(self.parents, before, after) == rule
        return self._holds(demand(self.graph, rule, before, after), stated)

    def _holds(self, needed: Independence | None, stated: Independence | None) -> bool:
        def unordered(claim: Independence) -> list[set]:
            return [*map(set, (*claim.groups, claim.given, claim.into, claim.out_of))]

        if needed is None or stated is None or unordered(needed) != unordered(stated):
            return False
        return not open_path(self.graph, self.parents, needed)

    def _cancels(self, step: Step) -> bool:
        """Whether the step says rightly that a difference in the query is nil."""
        if not isinstance(step.before, Difference) or step.after != ZERO or step.separation:
            return False
        return nil_rule(self.parents, step.before) == step.rule

    def _independent_factors(self, before: Node, after: Node) -> Independence | None:
        """The claim that makes a product equal to a joint probability of the same events."""
        sides = [_joint_events(node) for node in (before, *after.parts)]
        if not isinstance(after, Product) or not all(sides):
            return None
        if not same_event(self.parents, sides[0], [e for side in sides[1:] for e in side]):
            return None
        return Independence(tuple(tuple(event.term for event in side) for side in sides[1:]))

    def _splits_in_two(self, before: Node, after: Node) -> bool:
        """Whether the equation is P(a) = P(a, x) + P(a, x'), in either arrangement."""
        if not isinstance(after, Addition | Difference):
            return False
        order = (before, after.left) if isinstance(after, Addition) else (after.left, before)
        whole, one, other = (set(_joint_events(node)) for node in (*order, after.right))
        if not (whole and whole <= one & other and len(one) == len(other) == len(whole) + 1):
            return False
        (first,), (second,) = one - whole, other - whole
        levels = set(self.evidence.binary.get(first.variable, ()))
        return first.term == second.term and {first.value, second.value} == levels

    def _is_certain(self, atom: Atom, value: Node) -> bool:
        """Whether the conditions alone settle the atom."""
        outcomes, given = as_events(atom)
        seen = Unfolding(self.parents, [event.term for event in outcomes], given)
        known = [seen.value(event.term) for event in outcomes]
        if isinstance(atom, Expectation):
            stated = [value.variable, value.value] if isinstance(value, ValueOf) else None
            return stated == [atom.term.variable, *known]
        if value == ONE:
            return known == [event.value for event in outcomes]
        return value == ZERO and Unfolding(self.parents, facts=given + outcomes).impossible


def _joint_events(node: Node) -> tuple[Event, ...]:
    outcomes, given = as_events(node) if isinstance(node, Probability) else ((), ())
    return () if given else outcomes


def leaves(node: Node, at: Position = ()) -> Iterator[tuple[Position, Atom]]:
    if isinstance(node, Atom):
        yield at, node
    for place, part in enumerate(node.parts):
        yield from leaves(part, (*at, place))


def rewritten(node: Node, step: Step, way: Position) -> Node | None:
    """`node` after the step, or None if the step is about something that is not there."""
    if not way:
        return step.after if node == step.before else None
    parts, place = list(node.parts), way[0]
    changed = rewritten(parts[place], step, way[1:]) if 0 <= place < len(parts) else None
    return changed and node.with_parts([*parts[:place], changed, *parts[place + 1 :]])
