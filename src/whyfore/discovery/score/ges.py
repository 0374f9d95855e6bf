"""`ges`: greedy equivalence search (Chickering, 2002, doi:10.1162/153244303321897717).

The operators come in the order of XGES (Nazaret and Blei, 2024): the best deletion that lowers the
score, else the best reversal, else the best insertion. There are two departures. XGES's extended
search is not run. An operator that a path blocks is tried again when its node changes or nothing
else is left, and not as soon as the path is gone.
"""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from heapq import heappop, heappush

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.core.progress import task
from whyfore.discovery.learner import Found, Problem
from whyfore.discovery.score.classes import EditableClass, Parentage
from whyfore.discovery.score.outcome import Fit, score_for
from whyfore.graph.graph import Graph
from whyfore.graph.primitives.pdag import Pair, Pdag
from whyfore.stats.scores.memo import LocalScores, Record
from whyfore.stats.scores.protocol import FORBIDDEN, REQUIRED, Objective, Parents

DELETE, TURN, INSERT = range(3)
# With missing values, a class's members differ a little in cost, so operators could cycle.
MAX_TRIES = 8


def learn(problem: Problem, *, penalty: float | None = None, score: str = "auto") -> Found:
    """Search over classes. The options are those of `order`, less its `restarts`."""
    chosen = score_for(problem, score, penalty)
    if not chosen.equivalent:
        raise WhyforeError(f"The {score} score is not score equivalent; use it with `order`.")
    return Fit.by(lambda objective, _: search_classes(objective), chosen).found()


def pruned(problem: Problem, dag: np.ndarray) -> Graph:
    """The class that deletions alone reach from a DAG, whose `[i, j]` says i -> j."""
    start = list(zip(*(ends.tolist() for ends in dag.nonzero())))
    kind = "mixed" if problem.sample.levels.max() > 2 else "gaussian"
    score = score_for(problem, kind, None)
    return Fit.by(lambda objective, _: _Search(objective, start, DELETE).run(), score).found().graph


def search_classes(objective: Objective) -> Parents:
    """A DAG of the best class found. Knowledge can bar the way there, so it gets two starts."""
    required = [(a, b) for b, a in np.argwhere(objective.rules == REQUIRED).tolist()]
    direct = _Search(objective, required, INSERT)
    found = direct.run()
    if len(objective.rules) and (start := _start_without_rules(direct, required)):
        other = _Search(objective, start, INSERT).run()
        if direct.families.cost(other) < direct.families.cost(found) - objective.tolerance:
            return other
    return found


def _start_without_rules(ruled: "_Search", required: list[Pair]) -> list[Pair] | None:
    """The DAG found without the knowledge, turned and cut to obey it, if that makes no cycle."""
    rules = ruled.objective.rules
    free = _Search(replace(ruled.objective, rules=rules[:0, :0].copy()), (), INSERT)
    free.run()
    for a, b in free.graph.undirected_pairs():
        for tail, head in ((a, b), (b, a)):
            if head in free.graph.undirected[tail] and ruled.graph.is_known(tail, head):
                free.graph.orient(tail, head)
                free.graph.apply_meek_rules([(tail, head)])
    arrows = ((a, b) for b, parents in enumerate(free.member()) for a in parents)
    start = sorted({*required, *((a, b) for a, b in arrows if rules[b, a] != FORBIDDEN)})
    return start if Pdag(len(rules), start).extension() else None


class _Search:
    """A queue of operators, up to the `last` kind. A node's operators lapse when it changes."""

    def __init__(self, objective: Objective, dag: Iterable[Pair], last: int) -> None:
        self.objective, self.last, self.families = objective, last, LocalScores(objective)
        self.groups: list[int] = objective.groups.tolist()
        self.graph = EditableClass(len(self.groups), dag, self._is_known)
        self.records: list[dict[Parentage, Record]] = [{} for _ in self.groups]
        self.versions = [0] * len(self.groups)
        self.queue: list[tuple[int, int, int, int, int, int, Parentage]] = []
        self.tickets = itertools.count()
        self.tries: Counter[Pair] = Counter()

    def run(self) -> Parents:
        with task("Searching over classes") as work:
            changed = True
            while changed:
                changed = False
                self._refresh(range(self.graph.size))
                while self.queue:
                    if self._step():
                        changed = True
                        work.advance()
        return self.member()

    def member(self) -> Parents:
        member = self.graph.extension()
        assert member is not None
        return [sorted(parents) for parents in member.parents]

    def _is_known(self, tail: int, head: int) -> bool:
        rules = self.objective.rules
        ruled = len(rules) and (rules[head, tail] == REQUIRED or rules[tail, head] == FORBIDDEN)
        return bool(ruled) or self.groups[tail] != self.groups[head]

    def _refresh(self, nodes: Iterable[int]) -> None:
        """Queue the operators at these nodes afresh."""
        nodes, graph = dict.fromkeys(nodes), self.graph
        for node in nodes:
            self.versions[node] += 1
            old = self.records[node]
            self.records[node] = {
                parents: old.get(parents) or self.families.record(node, parents)
                for parents in graph.parentages(node)
            }
        for node in nodes:
            for parents, record in self.records[node].items():
                for other, saving in record.dropping.items():
                    if saving > 0:  # seldom, so the call is spared
                        self._offer(DELETE, saving, other, node, parents)
                self._offer_insertion(node, parents, graph.adjacent[node])
            for child in sorted(graph.children[node]):
                self._offer_turns(node, child)
            for parent in sorted(graph.parents[node].difference(nodes)):
                self._offer_turns(parent, node)

    def _offer(self, kind: int, saving: float, other: int, node: int, parents: Parentage) -> None:
        if saving > self.objective.tolerance and kind <= self.last:
            # Equivalent operators save the same but for rounding, which must not choose among them.
            rank = -round(saving / (1000 * self.objective.tolerance))
            version = self.versions[node] + (self.versions[other] if kind == TURN else 0)
            heappush(self.queue, (kind, rank, node, other, next(self.tickets), version, parents))

    def _offer_insertion(self, node: int, parents: Parentage, barred: set[int]) -> None:
        adding = self.records[node][parents].adding
        best = max(
            itertools.filterfalse(barred.__contains__, adding), key=adding.__getitem__, default=-1
        )
        if best >= 0:
            self._offer(INSERT, adding[best], best, node, parents)

    def _offer_turns(self, tail: int, head: int) -> None:
        for parents, record in self.records[tail].items():
            if head in record.adding:
                dropping = self.records[head][frozenset(self.graph.parents[head])].dropping
                self._offer(TURN, record.adding[head] + dropping.get(tail, 0), head, tail, parents)

    def _step(self) -> bool:
        """Apply the best operator, unless it has lapsed or a path blocks it."""
        kind, _, node, other, _, version, parents = heappop(self.queue)
        graph = self.graph
        if version != self.versions[node] + (self.versions[other] if kind == TURN else 0):
            return False
        if kind == INSERT and other in (below := graph.reachable(node, parents)):
            self._offer_insertion(node, parents, below | graph.adjacent[node])
            return False
        if kind == TURN and not graph.can_turn(node, other, parents):
            return False
        self.tries[other, node] += kind != DELETE
        if kind != DELETE and self.tries[other, node] > MAX_TRIES:
            return False
        # An edge between two of a node's neighbours changes its cliques.
        shared = graph.undirected[node] & graph.undirected[other]
        self._refresh(sorted(graph.edit(other, node, parents) | shared | {node, other}))
        return True
