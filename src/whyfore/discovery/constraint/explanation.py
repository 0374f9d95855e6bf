"""What PC and FCI tell the user: why each pair is joined or apart, and what went wrong."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from whyfore.core.errors import WhyforeError, counted, listed
from whyfore.core.notes import Note
from whyfore.discovery.constraint.skeleton import Skeleton
from whyfore.discovery.constraint.v_structures import Triples
from whyfore.discovery.learner import Found
from whyfore.graph.graph import ARROW, Graph
from whyfore.graph.primitives.pdag import Pair
from whyfore.stats.missing import deletion_notes

_SURE = 2.0  # a smaller margin is a near tie, and going against it is no conflict


@dataclass(frozen=True, eq=False)
class Explanation:
    """`revealed` are the arrows that experiments gave."""

    graph: Graph
    skeleton: Skeleton
    triples: Triples
    revealed: Collection[Pair] = ()

    @cached_property
    def _heads(self) -> set[Pair]:
        """The pairs whose edge has an arrowhead at the second."""
        rows = list(self.graph.arrays.rows())
        heads = {(a, b) for a, b, _, mark in rows if mark == ARROW}
        return heads | {(b, a) for a, b, mark, _ in rows if mark == ARROW}

    def found(self, own: Sequence[Note]) -> Found:
        graph, skeleton = self.graph, self.skeleton
        notes = (*own, *self._conflict_notes(), *deletion_notes(skeleton.problem.sample))
        if crowded := [graph.nodes[node] for node in sorted(skeleton.crowded)]:
            text = (
                f"{listed(crowded, 5)} had too many neighbours to try every conditioning set, so "
                "only sets of the strongest were tried; an edge there may be indirect."
            )
            notes += (Note("sets-limited", text, crowded),)
        details = {"test": skeleton.test.name, "alpha": skeleton.alpha}
        return Found(graph, notes, reason=self.reason, separator=self.separator, details=details)

    def _conflict_notes(self) -> list[Note]:
        names, heads = self.graph.nodes, self._heads
        overruled = [
            (names[a], names[b], names[c])
            for a, b, c, margin in zip(*(column.tolist() for column in self.triples))
            if (margin > 0) != ((a, b) in heads and (c, b) in heads) and abs(margin) > _SURE
        ]
        text = (
            "The tests conflict with each other or the knowledge, so that no graph obeys them all. "
            f"The surest were kept, and the graph goes against {counted(len(overruled), 'finding')}"
            f" on v-structures, at {listed(map(' - '.join, overruled), 3)}. Directions near there "
            "are doubtful."
        )
        return [Note("conflicting-tests", text, sorted(set().union(*overruled)))] * bool(overruled)

    def separator(self, a: str, b: str) -> frozenset[str] | None:
        nodes = None if b in self.graph.adjacent(a) else self.skeleton.separator(*self._pair(a, b))
        return None if nodes is None else frozenset(self.graph.nodes[node] for node in nodes)

    def reason(self, a: str, b: str) -> str:
        x, y = self._pair(a, b)
        if b in self.graph.adjacent(a):
            directed = [*self._why_directed(x, y), *self._why_directed(y, x)]
            return " ".join([self._why_joined(x, y), *directed])
        given = self.skeleton.separator(x, y)
        if given is None:
            return f"No test separated {a} and {b}, but the knowledge leaves no room for an edge."
        outcome = self.skeleton.confirmed.get((min(x, y), max(x, y))) or self.skeleton.test(
            x, y, given
        )
        if not outcome.dof:
            return f"{a} and {b} vary together in too few rows to be tested."
        conditions = listed(sorted(self.graph.nodes[node] for node in given), 20) or "nothing"
        return (
            f"{a} and {b} are separated given {conditions} ({self.skeleton.test.name} test, "
            f"p = {outcome.p_value:.2g}, {counted(outcome.rows, 'row')})."
        )

    def _pair(self, a: str, b: str) -> Pair:
        if a == b:
            raise WhyforeError(f"{a!r} is named twice; name two different variables.")
        return self.graph.index[a], self.graph.index[b]

    def _why_joined(self, x: int, y: int) -> str:
        skeleton, names = self.skeleton, self.graph.nodes
        required = skeleton.problem.required
        for a, b in ((x, y), (y, x)):
            if required is not None and required[a, b]:
                return f"The knowledge requires {names[a]} -> {names[b]}."
        if (pair := (min(x, y), max(x, y))) not in skeleton.pairs():
            return f"A test separated {names[x]} and {names[y]}, but the other edges rule that out."
        if pair[0] * skeleton.size + pair[1] in skeleton.restored:
            return (
                f"A test separated {names[x]} and {names[y]}, but one is a hub, where paths easily "
                "cancel, and they are clearly dependent given the Markov blanket of one of them."
            )
        largest = skeleton.p_values[skeleton.pairs().index(pair)]
        largest = max(largest, skeleton.test(x, y).p_value)
        return (
            f"{names[x]} and {names[y]} stay dependent given every set tried "
            f"({skeleton.test.name} test, p at most {largest:.2g})."
        )

    def _why_directed(self, x: int, y: int) -> list[str]:
        """Why the edge has an arrowhead at y, if it has."""
        names, forbidden = self.graph.nodes, self.skeleton.problem.forbidden
        if (x, y) not in self._heads:
            return []
        start = f"The edge points at {names[y]} because"
        if forbidden is not None and forbidden[y, x]:
            return [f"{start} the knowledge rules out {names[y]} -> {names[x]}."]
        if (x, y) in self.revealed:
            return [f"{start} the experiments show it."]
        for a, b, c, margin in self.triples.surest_first():
            if margin > 0 and b == y and x in (a, c) and {(a, b), (c, b)} <= self._heads:
                return [f"{start} {names[a]} and {names[c]} are best separated without it."]
        return [f"{start} the other way would make a cycle, or a v-structure that the tests deny."]
