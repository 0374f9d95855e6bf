"""One member of a class, on which to ask the questions that all its members answer alike."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.graph.mixed import G, MixedGraph, require_graph
from whyfore.graph.orientation import meek, member_dag, require_unconfounded
from whyfore.graph.primitives.arrays import ARROW, CIRCLE, TAIL, EdgeArrays
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS, STRUCTURE_KINDS
from whyfore.graph.primitives.pag_rules import ALL_RULES, ARROWHEAD_RULES, Pag
from whyfore.graph.primitives.pdag import Pdag
from whyfore.graph.primitives.reach import ANCESTORS, DESCENDANTS, reached
from whyfore.graph.window import is_window

MAX_MEMBERS_TRIED = 300


class _Fault(NamedTuple):
    wording: str
    nodes: tuple[int, ...]


_UNDIRECTABLE = _Fault("has circles that cannot be settled without a cycle or a v-structure", ())


class Readings(NamedTuple):
    shared: EdgeArrays  # the marks that every member has
    member: EdgeArrays  # one DAG, ADMG or ancestral graph


# By a graph's edges, and then by whether they are read as an ancestral graph.
_readings: WeakKeyDictionary[EdgeArrays, dict[bool, Readings]] = WeakKeyDictionary()


def readings(graph: MixedGraph) -> Readings:
    """What a graph stands for. One that is cyclic, or stands for nothing, is refused."""
    require_graph(graph).require_acyclic()
    edges = graph.arrays
    if graph.kind in STRUCTURE_KINDS:
        return Readings(edges, edges)
    known, ancestral = _readings.setdefault(edges, {}), graph.kind in ANCESTRAL_KINDS
    if ancestral not in known:
        # A copy, as a value that held its key would keep it alive.
        copy = graph.with_edges(edges.where(np.s_[:]), graph.kind)
        if ancestral:
            known[ancestral] = _read_ancestral(copy)
        elif graph.kind == "pdag" and is_window(graph) and not Pdag.of(edges).extension():
            known[ancestral] = _read_conflicting(copy)
        else:
            known[ancestral] = Readings(meek(copy).arrays, member_dag(copy).arrays)
    return known[ancestral]


def is_class(graph: MixedGraph) -> bool:
    """Whether the graph stands for more than one causal structure."""
    return bool(readings(graph).shared.marked(TAIL, TAIL).any()) or graph.kind in ANCESTRAL_KINDS


def one_structure(graph: MixedGraph, wanted: str) -> EdgeArrays:
    """The edges of a graph that stands for a single causal structure; others are refused."""
    if is_class(graph):
        raise WhyforeError(
            f"A {graph.kind} stands for many structures, which may differ in {wanted}; "
            "give a graph with only -> and <-> edges."
        )
    return readings(graph).member


def invariant_marks(mag: EdgeArrays, rules: Sequence[int] = ALL_RULES) -> EdgeArrays:
    """The PAG of a MAG."""
    tails = {(a, b) for a, b, at_a, _ in mag.rows() if at_a == TAIL}
    tails |= {(b, a) for a, b, _, at_b in mag.rows() if at_b == TAIL}
    circles = np.full(len(mag), CIRCLE, np.int8)
    skeleton = EdgeArrays(mag.size, mag.first, mag.second, circles, circles)
    marks = Pag(skeleton, lambda a, b, c: (b, a) in tails or (b, c) in tails)
    return marks.orient_v_structures().apply_rules(rules).arrays()


def without_knowledge(graph: G) -> G:
    """The PAG of the whole equivalence class that a MAG or PAG lies in, with the same flags."""
    return graph.with_edges(invariant_marks(readings(graph).member), "pag")


def has_knowledge(graph: MixedGraph) -> bool:
    """Whether a PAG has circles, and also marks that equivalence alone does not give."""
    shared, member = readings(graph)
    circled = bool((shared.first_marks == CIRCLE).any())
    return circled and bool(unsettled(invariant_marks(member), shared))


def unsettled(marks: EdgeArrays, invariant: EdgeArrays) -> list[tuple[int, int]]:
    """The pairs at which `marks` lacks a mark that `invariant`, on the same skeleton, has."""
    return [
        (node, other)
        for node in range(marks.size)
        for (other, near, _), (_, wanted, _) in zip(marks.links(node), invariant.links(node))
        if wanted not in (CIRCLE, near)
    ]


def _read_conflicting(graph: MixedGraph) -> Readings:
    """Time series leave a link open where the evidence on it conflicts, and then either direction
    makes a v-structure. Such a graph stands for every way to direct its edges without a cycle."""
    require_unconfounded(graph)
    edges = graph.arrays
    rank = np.argsort(edges.order)
    pairs = ((a, b) if rank[a] < rank[b] else (b, a) for a, b, _, _ in edges.rows())
    return Readings(edges, Pdag(edges.size, pairs).arrays())


def _read_ancestral(graph: MixedGraph) -> Readings:
    edges = graph.arrays
    if not (edges.first_marks == CIRCLE).any():
        if fault := _not_ancestral(edges):
            raise _invalid(graph, fault)
        return Readings(edges, edges)
    shared = _closed(edges)
    pending, faults = [shared], []
    # Zhang's member is the first try, and always works unless knowledge has added marks.
    for _ in range(MAX_MEMBERS_TRIED):
        marks = pending.pop()
        member = _direct_circles(marks)
        fault = _UNDIRECTABLE if member is None else _not_ancestral(member) or _open(shared, member)
        if fault is None:
            assert member is not None
            return Readings(shared, member)
        faults.append(fault)
        if not marks.cycle() and not _not_ancestral(marks):
            pending += _refinements(marks, member, fault)
        if not pending:
            break
    raise _invalid(graph, faults[0])


def _closed(edges: EdgeArrays) -> EdgeArrays:
    """A PAG with the marks that follow from its others. Rule 4 alone needs more than those."""

    def separates(a: int, b: int, c: int) -> bool:
        """A PAG shows every v-structure, so any other unshielded triple is not one."""
        return not marks.at[a][b] == marks.at[c][b] == ARROW

    marks = Pag(edges, separates)
    return marks.apply_rules([rule for rule in ALL_RULES if rule != 4]).arrays()


def _direct_circles(marks: EdgeArrays) -> EdgeArrays | None:
    """Zhang's (2008) member: no new `<->`, `--` or v-structure."""
    fixed, directed, undirected = [], [], []
    for a, b, at_a, at_b in marks.rows():
        if at_a == at_b == CIRCLE:
            undirected.append((a, b))
        elif at_a == at_b:
            fixed.append((a, b, at_a, at_b))
        else:
            directed.append((a, b) if at_b == ARROW else (b, a))
    dag = Pdag(marks.size, directed, undirected).extension()
    return None if dag is None else EdgeArrays.of_rows(marks.size, fixed + dag.arrays().rows())


def _refinements(marks: EdgeArrays, member: EdgeArrays | None, fault: _Fault) -> list[EdgeArrays]:
    """`marks` with one edge's circles settled in each way. The edge is as near the fault as any."""
    near = set(fault.nodes)
    if member is not None:
        near |= reached(member, DESCENDANTS, near) & reached(member, ANCESTORS, near)
    rows = marks.rows()
    circled = [row for row in rows if row[2] == CIRCLE]
    if not circled:
        return []
    chosen = max(circled, key=lambda row: (len(near.intersection(row[:2])), row[3]))
    rows.remove(chosen)
    ways = {TAIL: [(ARROW, TAIL)], ARROW: [(ARROW, ARROW), (TAIL, ARROW)]}
    settled = ways.get(chosen[3], ways[ARROW] + ways[TAIL])
    return [
        _closed(EdgeArrays.of_rows(marks.size, [*rows, (*chosen[:2], *way)])) for way in settled
    ]


def _not_ancestral(edges: EdgeArrays) -> _Fault | None:
    """No arrowhead may point at an ancestor, or at a node of an undirected edge."""
    pointed_at = set(edges.second[edges.second_marks == ARROW].tolist())
    pointed_at.update(edges.first[edges.first_marks == ARROW].tolist())
    for a, b in edges.pairs(TAIL, TAIL):
        if a in pointed_at or b in pointed_at:
            return _Fault("has an arrowhead that meets {} -- {}", (a, b))
    for node in (node for component in edges.components(ARROW) for node in component):
        for sibling in reached(edges, ANCESTORS, [node]).intersection(
            edges.around(node, ARROW, ARROW)
        ):
            return _Fault("has {0} <-> {1}, though {0} is an ancestor of {1}", (sibling, node))
    return None


def _open(shared: EdgeArrays, member: EdgeArrays) -> _Fault | None:
    """The members agree on separation only if the PAG has every mark that bears on it."""
    for pair in unsettled(shared, invariant_marks(member, ARROWHEAD_RULES)):
        return _Fault("does not settle the mark at {} on its edge with {}", pair)
    return None


def _invalid(graph: MixedGraph, fault: _Fault) -> WhyforeError:
    problem = fault.wording.format(*(graph.nodes[node] for node in fault.nodes))
    return WhyforeError(f"This is not a valid {graph.kind.upper()}: it {problem}; check its marks.")
