"""The edges that would mend a graph that the data contradict.

The worst failure is often not the missing edge, but one of its echoes. So an edge is tried on each
of the worst pairs, each way, and the one whose graph fails least is added. That is then repeated.
"""

from collections.abc import Iterator
from typing import NamedTuple

from whyfore.core.errors import WhyforeError
from whyfore.core.notes import Note
from whyfore.estimation.checking.examiner import Examiner, Finding
from whyfore.graph.equivalence import equivalent, sample_dags
from whyfore.graph.graph import Graph
from whyfore.graph.members import readings
from whyfore.graph.primitives.kinds import STRUCTURE_KINDS

Edge = tuple[str, str, str]

_MOST_REPAIRS = 10
_PAIRS_TRIED = 6
_MEMBERS_TRIED = 4
_STATEMENTS_AFFORDED = 60_000


class _Trial(NamedTuple):
    misfit: float
    doubt: float  # minus the smallest p-value, to tell apart graphs that both pass
    edge: Edge
    graph: Graph
    failures: list[Finding]


def find_repairs(
    graph: Graph, failures: list[Finding], examiner: Examiner, implied: int
) -> tuple[tuple[Edge, ...], list[Note]]:
    """Edges to add in turn, and notes on them."""
    repairs, notes = list[Edge](), []
    members = _members(graph) if failures else []
    trials_left = min(_STATEMENTS_AFFORDED // max(implied, 1), 120)
    while failures and len(repairs) < _MOST_REPAIRS and (trials_left > 0 or not repairs):
        trials: list[_Trial] = []
        for tried, (member, failure, mark) in enumerate(_candidates(members, failures), 1):
            trials += _try(member, failure, mark, examiner)
            passes = any(not trial.failures for trial in trials)
            if passes or (trials and 2 * tried >= max(trials_left, 4)):
                break
        if not trials:
            break
        trials_left -= len(trials)
        best = min(trials, key=lambda trial: trial[:2])
        twins = [trial for trial in trials if _is_twin(trial, best)]
        if twins:
            best = min([best, *twins], key=lambda trial: graph.index[trial.edge[0]])
            a, _, b = best.edge
            told = f"{b} -> {a} would fit the data as well as {a} -> {b}."
            notes.append(Note("repair-undirected", told, (a, b)))
        repairs.append(best.edge)
        members, failures = [best.graph], best.failures
    if failures:
        told = "Some tests still fail with these repairs; revise the graph and check again."
        notes.append(Note("repairs-incomplete", told))
    return tuple(repairs), notes


def _members(graph: Graph) -> list[Graph]:
    """A few of the structures that a graph stands for, since a repair may suit only some."""
    if graph.kind in STRUCTURE_KINDS:
        return [graph]
    if graph.kind in ("mag", "pag"):
        return [graph.with_edges(readings(graph).member, "mag")]
    return list(dict.fromkeys(sample_dags(graph, 4 * _MEMBERS_TRIED)))[:_MEMBERS_TRIED]


def _candidates(
    members: list[Graph], failures: list[Finding]
) -> Iterator[tuple[Graph, Finding, str]]:
    for mark, most in (("->", _PAIRS_TRIED), ("<->", 2)):
        for failure in failures[:most]:
            yield from ((member, failure, mark) for member in members)


def _try(member: Graph, failure: Finding, mark: str, examiner: Examiner) -> Iterator[_Trial]:
    x, y = failure.x, failure.y
    for edge in [(x, mark, y), (y, mark, x)] if mark == "->" else [(x, mark, y)]:
        if mark == "->" and examiner.lags.get(edge[0], 0) < examiner.lags.get(edge[2], 0):
            continue
        try:
            graph = Graph.from_edges(
                [*member.edges, edge],
                member.nodes,
                kind="mag" if member.kind == "mag" else None,
                latent=member.latent,
                selected=member.selected,
            )
            readings(graph)
        except WhyforeError:  # the edge closes a cycle, or leaves the graph not ancestral
            continue
        findings = examiner.examine(graph)[0]
        failures = [finding for finding in findings if finding.rejected]
        misfit = sum(finding.effect_size**2 for finding in failures)
        doubt = -min((finding.p_value for finding in findings), default=1.0)
        # A hidden cause explains more away, so it must do clearly better than an arrow.
        yield _Trial(misfit * (1 if mark == "->" else 3), doubt, edge, graph, failures)


def _is_twin(trial: _Trial, best: _Trial) -> bool:
    """Whether a trial has the best one's edge the other way round, and implies just the same."""
    return trial.edge == best.edge[::-1] and bool(equivalent(trial.graph, best.graph))
