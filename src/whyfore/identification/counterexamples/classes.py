"""Two models from members of a class that agree on the data, and differ on a query.

In a MAG or PAG both come from a member with a hedge. In a CPDAG or PDAG they come from two DAGs
that differ in one covered edge at a treatment, which Bayes's rule reverses.
"""

import random
from collections.abc import Iterator, Mapping

from whyfore.core.errors import WhyforeError
from whyfore.graph.graph import Graph
from whyfore.graph.members import readings
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS
from whyfore.graph.primitives.pdag import Pair, Pdag
from whyfore.identification.counterexamples.parity import literal
from whyfore.identification.counterexamples.search import clearest, counterexample, levels_in
from whyfore.identification.equivalence.hedged import hedged_member
from whyfore.identification.evidence import Evidence
from whyfore.identification.proof.witness import Ambiguity
from whyfore.model.language.grammar import quoted
from whyfore.model.scm import SCM
from whyfore.query.syntax import Level, Node, acted_on, variables

_TRIES = 24


def class_counterexample(
    graph: Graph, query: Node, evidence: Evidence, witness: Ambiguity
) -> tuple[SCM, SCM]:
    ends = witness.edge[::2] if witness.edge else ()
    if ends and graph.kind not in ANCESTRAL_KINDS:
        if (levels := levels_in(query)) is None:
            raise WhyforeError(
                f"The two models for a {graph.kind.upper()} are binary; ask about two values of "
                "each "
                "variable, with no inequality."
            )
        if pair := clearest(_reversals(graph, query, levels, graph.locate(ends)), query):
            return pair
    elif found := hedged_member(graph, query, evidence, ends):
        return counterexample(found[0], query, evidence, found[1])
    raise WhyforeError(
        f"No two models were found in this {graph.kind.upper()}; `witness` gives the reason why "
        "the query "
        "is not identifiable."
    )


def _reversals(
    graph: Graph, query: Node, levels: Mapping[str, tuple[Level, Level]], blocking: list[int]
) -> Iterator[list[str]]:
    shared, rng = Pdag.of(readings(graph).shared), random.Random(0)
    treatments = set(graph.locate(acted_on(query)))
    asked = set(graph.locate(variables(query))) - treatments
    edges = [(x, v) for x in sorted(treatments) for v in sorted(shared.undirected[x])]
    edges.sort(key=lambda edge: {*edge} != {*blocking})
    for trial in range(max(_TRIES, 2 * len(edges))):
        # Each edge is tried on the shortest paths to the outcomes alone, and then on all edges.
        x, v = edge = edges[trial // 2 % len(edges)]
        dag = _covering(shared, edge, asked, treatments, rng if trial >= 2 * len(edges) else None)
        if dag.parents[v] == dag.parents[x] | {x}:
            parents = dag.parents if trial % 2 else _path(dag, v, asked, treatments)
            yield _Writer(graph, parents, levels, rng).pair(x, v)


def _covering(
    shared: Pdag, edge: Pair, asked: set[int], treatments: set[int], rng: random.Random | None
) -> Pdag:
    """A member in which the edge's two ends have the same other parents, as far as can be."""
    dag = shared.copy()

    def direct(a: int, b: int) -> None:
        if b in dag.undirected[a]:
            dag.orient(a, b)
            dag.apply_meek_rules([(a, b)])

    direct(*edge)
    x, v = edge
    for other in sorted(dag.undirected[x] | dag.undirected[v]):
        above = other in dag.parents[x] | dag.parents[v] or (rng and rng.random() < 0.3)
        for end in edge:
            direct(*((other, end) if above else (end, other)))
    queue, seen = sorted(asked), asked | treatments
    for node in queue:  # towards the outcomes, so that the edge starts a causal path
        for other in sorted((dag.parents[node] | dag.undirected[node]) - seen):
            direct(*((node, other) if rng and rng.random() < 0.3 else (other, node)))
            if other in dag.parents[node]:
                seen.add(other)
                queue.append(other)
    for pair in dag.undirected_pairs():
        direct(*pair)
    return dag


def _path(dag: Pdag, start: int, asked: set[int], treatments: set[int]) -> list[set[int]]:
    """Each node's parents, in a tree of the shortest paths from `start` to those asked about."""
    parents, queue = [set[int]() for _ in dag.parents], [start]
    for node in queue:
        for child in sorted(dag.children[node] - treatments):
            if not parents[child] and not asked <= {*queue}:
                parents[child].add(node)
                queue.append(child)
    return parents


class _Writer:
    """Binary models in which each probability is linear in the node's parents."""

    def __init__(
        self,
        graph: Graph,
        parents: list[set[int]],
        levels: Mapping[str, tuple[Level, Level]],
        rng: random.Random,
    ) -> None:
        self.names, self.parents, self.levels, self.rng = graph.nodes, parents, levels, rng

    def pair(self, x: int, v: int) -> list[str]:
        """One with x -> v, and one with the same distribution and v -> x."""
        nodes = range(len(self.names))
        forward = {n: self._linear(n, 0.8) if self.parents[n] else "0.5" for n in nodes}
        prior = forward[x]
        base = self._linear(v, 0.3, x) if self.parents[v] - {x} else "0.1"
        rise = 0.5 if self.parents[v] - {x} else 0.8
        forward[v] = f"{base} + {rise} * {self._bit(x)}"
        margin = f"({base} + {rise} * ({prior}))"
        high, low = f"({base} + {rise}) / {margin}", f"(1 - ({base} + {rise})) / (1 - {margin})"
        posterior = f"({prior}) * ({high} if {self._bit(v)} else {low})"
        return [self._text(forward), self._text(forward | {v: margin, x: posterior})]

    def _linear(self, node: int, span: float, without: int | None = None) -> str:
        shares = {p: self.rng.uniform(1, 2) for p in sorted(self.parents[node]) if p != without}
        total = sum(shares.values())
        terms = (f"{span * share / total:.3g} * {self._bit(p)}" for p, share in shares.items())
        return " + ".join(["0.1", *terms])

    def _bit(self, node: int) -> str:
        name = self.names[node]
        if name not in self.levels:
            return quoted(name)
        return f"({quoted(name)} == {literal(self.levels[name][1])})"

    def _text(self, probabilities: Mapping[int, str]) -> str:
        lines = []
        for node, probability in probabilities.items():
            name, draw = self.names[node], f"Bernoulli({probability})"
            if name in self.levels:
                low, high = map(literal, self.levels[name])
                draw = f"{high} if {draw} else {low}"
            lines.append(f"{quoted(name)} = {draw}")
        return "\n".join(lines)
