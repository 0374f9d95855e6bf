"""The do-calculus on a class of graphs, for the checker. Nothing here searches.

The three rules are Pearl's, with separation read over the paths of definite status: in a PAG by
Jaber, Ribeiro, Zhang and Bareinboim (2022), and in a PDAG by LaPlante and Perković (2025,
arXiv:2507.15842). Rule 2 removes only the visible edges, and rule 3 goes by possible ancestors.
Where knowledge has added marks to a PAG, every path that may be open counts, as in Zhang (2008).
"""

from collections import Counter
from dataclasses import replace
from functools import cached_property, partial

from whyfore.graph.adjustment import check_adjustment
from whyfore.graph.criteria.backdoor import possible_descendants, visible_edges
from whyfore.graph.graph import ARROW, CIRCLE, TAIL, Graph
from whyfore.graph.members import has_knowledge, readings, without_knowledge
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS
from whyfore.graph.primitives.reach import POSSIBLE_ANCESTORS, reached
from whyfore.identification.counterfactual.worlds import as_events, in_one_world, is_plain
from whyfore.identification.proof.checker import Checker
from whyfore.identification.proof.rules import demand
from whyfore.identification.proof.steps import Independence, Step
from whyfore.query.formula import Sum, free_symbols, summed
from whyfore.query.syntax import Atom, Event, Node, Probability, Product, Symbol, as_seen


class ClassChecker(Checker):
    """Accepts just the rules that hold in every structure of a class."""

    def is_sound(self, step: Step) -> bool:
        before, after = step.before, step.after
        if step.rule in ("probability", "any value"):
            return super().is_sound(step)
        if not isinstance(before, Atom) or self._may_select:
            return False
        if not is_plain(before):
            excluded = step.rule == "exclusion" and step.separation is None
            return (
                excluded
                and in_one_world(before, partial(possible_descendants, self.graph)) == after
            )
        if step.rule in ("adjustment", "no effect"):
            return step.separation is None and self._adjusts(step.rule, before, after)
        if step.rule not in ("rule 1", "rule 2", "rule 3") or not isinstance(after, Atom):
            return False
        needed, stated = demand(self.graph, step.rule, before, after), step.separation
        if needed is None or stated is None or before.selected != after.selected:
            return False
        return any(reading.allows(step.rule, needed, stated) for reading in self._readings)

    @cached_property
    def _may_select(self) -> bool:
        return bool(self.selected) or has_selection_edges(self.graph)

    @cached_property
    def _readings(self) -> list["_Reading"]:
        """What holds in the whole class holds in the part of it that knowledge leaves."""
        wider = [without_knowledge(self.graph)] if has_knowledge(self.graph) else []
        return [_Reading(graph) for graph in (self.graph, *wider)]

    def _adjusts(self, rule: str, atom: Atom, after: Node) -> bool:
        outcomes, given = as_events(atom)
        x, y, w = ([item.variable for item in items] for items in (atom.do, outcomes, given))
        below = possible_descendants(self.graph, x)
        if rule == "no effect":
            return below.isdisjoint(y + w) and after == replace(atom, do=())
        z = [symbol.variable for symbol in after.over] if isinstance(after, Sum) else []
        shaped = after == adjustment_formula(self.query, atom, z)
        return shaped and below.isdisjoint(w) and bool(check_adjustment(self.graph, x, y, z + w))


def has_selection_edges(graph: Graph) -> bool:
    """Whether a MAG or PAG has `--` or `o--`, which only selection makes."""
    return graph.kind in ANCESTRAL_KINDS and bool((graph.arrays.second_marks == TAIL).any())


def adjustment_formula(query: Node, atom: Atom, covariates: list[str]) -> Node:
    taken = Counter(symbol.variable for symbol in free_symbols(query))
    over = [Symbol(name, taken[name]) for name in covariates]
    strata = tuple(Event(symbol.variable, symbol) for symbol in over)
    outcome = replace(atom, given=(*as_seen(atom.do), *atom.given, *strata), do=())
    return summed(over, Product((outcome, Probability(strata, atom.given)))) if over else outcome


class _Reading:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.edges = graph, readings(graph).shared
        self.visible, self.under_knowledge = visible_edges(graph), has_knowledge(graph)

    def allows(self, rule: str, needed: Independence, stated: Independence) -> bool:
        """Whether the stated claim is the rule's, and true. `needed` is the rule's in a DAG."""
        y, z, given, into, out_of = self._sets(needed)
        if rule == "rule 3":
            held = into - z
            into = held | z - self._above(given - held, held)
            idle = z.isdisjoint(self._above(y | given - held, held))
        else:
            held, idle = into, False
        if self._sets(stated) != [y, z, given, into, out_of]:
            return False
        return idle or not self._is_open(z, y, given, self._manipulated(held, into, out_of))

    def _sets(self, claim: Independence) -> list[set[int]]:
        names = [[term.variable for term in terms] for terms in (*claim.groups, claim.given)]
        return [set(self.graph.locate(each)) for each in (*names, claim.into, claim.out_of)]

    def _above(self, nodes: set[int], held: set[int]) -> set[int]:
        return reached(self.edges, POSSIBLE_ANCESTORS, nodes, avoiding=held)

    def _manipulated(
        self, held: set[int], into: set[int], out_of: set[int]
    ) -> list[dict[int, int]]:
        """Each node's marks, by neighbour. A node that an action holds blocks every path."""
        marks: list[dict[int, int]] = [{} for _ in self.graph.nodes]
        for a, b, at_a, at_b in self.edges.rows():
            pointed_at = (a in into and at_a == ARROW) or (b in into and at_b == ARROW)
            if a in held or b in held or pointed_at or (a in out_of and (a, b) in self.visible):
                continue
            marks[a][b], marks[b][a] = (CIRCLE, CIRCLE) if at_a == at_b == TAIL else (at_a, at_b)
        return marks

    def _is_open(
        self, start: set[int], end: set[int], given: set[int], marks: list[dict[int, int]]
    ) -> bool:
        def passes(a: int, b: int, c: int) -> bool:
            around = {marks[b][a], marks[b][c]}
            if a == c and b not in given:
                return False
            if around == {ARROW} or TAIL in around:
                return (b in given) == (around == {ARROW})
            if self.under_knowledge:
                return b not in given or a == c or any(v == c for v, *_ in self.edges.links(a))
            return b not in given and around == {CIRCLE} and c not in marks[a]

        met = frontier = {(a, b) for a in start for b in marks[a]}
        while frontier and not any(b in end for _, b in frontier):
            onward = ((a, b, c) for a, b in frontier if b not in start for c in marks[b])
            frontier = {(b, c) for a, b, c in onward if (b, c) not in met and passes(a, b, c)}
            met = met | frontier
        return bool(frontier)
