"""The answers that a graph allows: one for a single structure, several for a class."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from whyfore.core.errors import listed
from whyfore.estimation.answer import Answer, hull
from whyfore.estimation.answering import Answerer
from whyfore.estimation.efficient.plans import PRECISE
from whyfore.estimation.graphs.classes import mediating, orientations
from whyfore.estimation.inference.intervals import Reading
from whyfore.graph.graph import Graph
from whyfore.graph.primitives.kinds import STRUCTURE_KINDS


class Possibility(NamedTuple):
    """An answer, a member of the class that gives it, and the edges supposed on the way there."""

    answer: Answer
    graph: Graph
    supposed: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"If {listed(self.supposed, 6)}" if self.supposed else "As drawn"


def possibilities(answerer: Answerer, graph: Graph, style: str = PRECISE) -> list[Possibility]:
    """One for each distinct way to compute the answer, the smallest value first."""
    question, targets = answerer.question, answerer.targets.values()
    treatments, outcomes = question.treatments, question.outcomes
    pivots: set[str] = set()
    if graph.kind in ("cpdag", "pdag"):
        # Beyond a plain effect, it also matters which other variables the treatments affect.
        if any(target is None or target.mediators for target in targets):
            pivots = {*treatments, *mediating(graph, treatments, outcomes)}
        elif any(target and target.given for target in targets):
            pivots = set(treatments)
    found: dict[Answer, Possibility] = {}
    for member, supposed in orientations(graph, treatments, outcomes, pivots):
        member = _with_factors(member, answerer.factors)
        answer = answerer.answer(member, style)
        found.setdefault(answer, Possibility(answer, member, supposed))
    return sorted(found.values(), key=lambda one: _rank(one.answer))


def _with_factors(member: Graph, factors: Mapping[str, Sequence[str]]) -> Graph:
    """A DAG with its hidden factors drawn. A PAG allows for hidden causes as it is."""
    if not factors or member.kind not in STRUCTURE_KINDS:
        return member
    edges = [(name, "->", child) for name in factors for child in factors[name]]
    nodes, latent = [*member.nodes, *factors], [*member.latent, *factors]
    return Graph.from_edges([*member.edges, *edges], nodes, latent=latent)


def _rank(answer: Answer) -> tuple[bool, float]:
    value = answer.readings[0].value
    return value is None, value or 0


def with_bounds(answerer: Answerer, possibility: Possibility) -> Possibility:
    """The same, with bounds in place of an answer that is not identified."""
    answer = possibility.answer
    if answer.method is not None or answerer.data.sources:
        return possibility
    return possibility._replace(answer=answerer.bounded(possibility.graph, answer.notes[0]))


def merged(readings: Sequence[Reading]) -> Reading:
    """One case over all the possibilities: a value only if they agree, and else their span."""
    values = {reading.value for reading in readings}
    interval = hull([reading.interval for reading in readings])
    if len(values) == 1 and None not in values:
        return readings[0]._replace(interval=interval)
    spans = [one.bounds if one.value is None else (one.value, one.value) for one in readings]
    return Reading(interval=interval, bounds=hull(spans))
