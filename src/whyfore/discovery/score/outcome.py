"""What the score searches share: structural EM, and turning a DAG into a finding."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.discovery.learner import Found, Problem
from whyfore.discovery.score.directions import LEAST_CLASS_Z, Evidence, compare, direction_evidence
from whyfore.graph.graph import ARROW, TAIL, Graph
from whyfore.graph.members import readings
from whyfore.graph.orientation import class_under
from whyfore.graph.primitives.pdag import Pair, Pdag
from whyfore.stats.missing import em_notes
from whyfore.stats.scores.general.mechanisms import Mechanisms
from whyfore.stats.scores.general.score import GeneralScore
from whyfore.stats.scores.memo import LocalScores
from whyfore.stats.scores.protocol import FORBIDDEN, FREE, REQUIRED, Objective, Parents, Score
from whyfore.stats.scores.registry import make_score

Search = Callable[[Objective, Parents | None], Parents]  # from a DAG, or afresh


def score_for(problem: Problem, name: str, penalty: float | None) -> Score:
    knowledge = problem.forbidden, problem.required
    return make_score(problem.sample, name, penalty, *knowledge, problem.seed)


@dataclass(frozen=True, eq=False)
class Fit:
    """The best DAG that a search found, and the score that it was found by."""

    score: Score
    objective: Objective
    parents: Parents

    @classmethod
    def by(cls, search: Search, score: Score, start: Parents | None = None) -> "Fit":
        """Run a search. Where the objective depends on the DAG, the two alternate."""
        parents, skeletons = start, []
        for _ in range(score.turns):
            objective = score.objective(parents)
            parents = search(objective, start and parents)
            skeletons.append({frozenset((a, b)) for b, own in enumerate(parents) for a in own})
            if skeletons[-1] in skeletons[:-1] or not score.is_outdated(objective, parents):
                break
        return cls(score, objective, parents or [])

    @cached_property
    def families(self) -> LocalScores:
        return LocalScores(self.objective)

    @cached_property
    def dag(self) -> Graph:
        pairs = [(parent, child) for child, own in enumerate(self.parents) for parent in own]
        causes, effects = np.array(pairs, np.int64).reshape(-1, 2).T
        return Graph.from_arrays(self.score.sample.names, causes, effects, TAIL, ARROW)

    def _class(self, shown: Iterable[Pair] = ()) -> Graph:
        score = self.score
        forbidden = (score.rules == FORBIDDEN).T if len(score.rules) else None
        required = (score.rules == REQUIRED).T if len(score.rules) else None
        if score.groups.any():
            # Setting one end of an edge and not the other reveals it (Hauser and Bühlmann, 2012).
            revealed = score.groups[:, None] != score.groups
            required = revealed if required is None else required | revealed
        for pair in shown:
            required = np.zeros((len(self.parents),) * 2, bool) if required is None else required
            required[pair] = True
        return class_under(self.dag, forbidden, required)

    def mechanisms(self) -> Mechanisms | None:
        """Fits any family as the search did, if that was with the general score."""
        general = isinstance(self.score, GeneralScore)
        return GeneralScore.mechanisms(self.objective) if general else None

    @cached_property
    def directions(self) -> Mapping[Pair, Evidence]:
        """What the mechanisms say of each edge that the class leaves open."""
        if not (fit := self.mechanisms()):
            return {}
        return direction_evidence(Pdag.of(self._class().arrays), self.parents, fit)

    @cached_property
    def graph(self) -> Graph:
        return self._class(pair for pair, shown in self.directions.items() if shown.decisive)

    def found(self, notes: tuple[Note, ...] = (), method: str | None = None) -> Found:
        """The DAG's class, with the directions that knowledge and the data settle."""
        score, notes = self.score, notes + self.score.notes + em_notes(self.score.sample)
        details = {"score": score.name, "rows": score.sample.size}
        details["parameter_penalty"], details["edge_penalty"] = score.penalties
        graph = self.graph
        if self.score.context:
            *names, regime = graph.nodes
            graph = graph.subgraph(names)
            if shifted := self.dag.children(regime):
                text = (
                    f"The regimes shift {listed(shifted)} beyond what their targets explain. The "
                    "search allowed for that; check that the targets are complete."
                )
                notes += (Note("off-target-shift", text, shifted),)
        found = Found(graph, notes, details=details, method=method)
        return replace(
            found, reason=self.reason, separator=self.separator, rules_out=self.rules_out
        )

    def rules_out(self, other: Graph) -> bool:
        """Whether the mechanisms decide against another class, as they would against a direction.

        Without them, any order fits as well given a few more edges, which may only be weak.
        """
        index, fit = self.dag.index, self.mechanisms()
        if not fit or other.kind == "pag" or not index.keys() >= {*other.nodes}:
            return False
        member = other.with_edges(readings(other).member, "dag")
        rival = [set(own) for own in self.parents]
        drawn = {index[name] for name in other.nodes}  # all but the regime and hidden factors
        for name in other.nodes:
            rival[index[name]] -= drawn
            rival[index[name]] |= {index[parent] for parent in member.parents(name)}
        evidence = compare(fit, fit, self.parents, rival)
        return evidence.decisive and evidence.z > LEAST_CLASS_Z

    def reason(self, a: str, b: str) -> str:
        """Why two variables are joined or not, by what one change to the best DAG would cost."""
        parent, child = self._earlier_and_later(a, b)
        names, own = self.dag.nodes, set(self.parents[child])
        if self.rule(parent, child) == REQUIRED:
            return f"The knowledge requires {names[parent]} -> {names[child]}."
        if self.rule(parent, child) == FORBIDDEN:
            if self.rule(child, parent) == FORBIDDEN:
                return f"The knowledge forbids an edge between {a} and {b}."
            cause = f"The knowledge forbids {names[parent]} -> {names[child]}"
            if names[child] in self.dag.descendants(names[parent]):
                return f"{cause}, and the reverse would close a cycle."
            parent, child, own = child, parent, set(self.parents[parent])
        rise = self.families.record(child, own ^ {parent}).cost
        rise -= self.families.record(child, own).cost
        others = listed(names[other] for other in sorted(own - {parent}))
        claim = f"{names[parent]} helps" if parent in own else f"{names[parent]} does too little"
        change = "dropping the edge" if parent in own else "adding an edge"
        effect = f"worsen the BIC by {rise:,.1f}" if rise >= 0 else f"gain {-rise:,.1f} in BIC"
        effect = effect if math.isfinite(rise) else "pass the limit on a variable's parents"
        beyond = f" beyond {others}" if others else ""
        text = f"{claim} to predict {names[child]}{beyond}: {change} would {effect}."
        return f"{text} {self._direction(parent, child)}".strip()

    def _direction(self, parent: int, child: int) -> str:
        if (shown := self.directions.get((parent, child))) is None:
            return ""
        cause, effect = self.dag.nodes[parent], self.dag.nodes[child]
        figures = f"worsen the BIC by {shown.lead:,.1f} (z = {shown.z:.1f})"
        if shown.decisive:
            traits = f", with {listed(shown.traits)}" if shown.traits else ""
            return f"The data show {cause} -> {effect}{traits}: the reverse would {figures}."
        if effect in self.graph.children(cause):
            return "Its direction follows from those that the data show for other edges."
        return f"The data do not show its direction: {effect} -> {cause} would only {figures}."

    def separator(self, a: str, b: str) -> frozenset[str] | None:
        """The parents of the later of two variables, if given them it has no use for the other."""
        parent, child = self._earlier_and_later(a, b)
        own = self.parents[child]
        if parent in own or (self.score.context and len(self.parents) - 1 in own):
            return None
        with_it, without = (self.families.record(child, own + more) for more in ([parent], []))
        return None if with_it.cost < without.cost else frozenset(self.dag.nodes[at] for at in own)

    def _earlier_and_later(self, a: str, b: str) -> tuple[int, int]:
        first, second = (b, a) if b in self.dag.ancestors(a) else (a, b)
        return self.dag.index[first], self.dag.index[second]

    def rule(self, parent: int, child: int) -> int:
        return self.score.rules[child, parent] if len(self.score.rules) else FREE
