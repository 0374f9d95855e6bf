"""A structure of a class in which a query is not identifiable, which proves a no for the class.

For a MAG or PAG, the treatments are put first among their circles, and hidden causes are added to
invisible edges for as long as the MAG stays the same.
"""

import random
from collections.abc import Iterable, Iterator
from itertools import islice

from whyfore.core.errors import WhyforeError
from whyfore.graph.criteria.backdoor import visible_edges
from whyfore.graph.graph import ARROW, CIRCLE, TAIL, Graph
from whyfore.graph.members import readings
from whyfore.graph.primitives.arrays import EdgeArrays
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS
from whyfore.graph.primitives.pdag import Pdag
from whyfore.identification.evidence import Evidence
from whyfore.identification.proof.witness import Unidentified, Witness
from whyfore.identification.search.engine import Engine
from whyfore.query.syntax import Node, acted_on, variables

MAX_MEMBERS = 200
_ORDERS = 40


def hedged_member(
    graph: Graph, query: Node, evidence: Evidence, first: Iterable[str] = ()
) -> tuple[Graph, Witness] | None:
    """The member, and why it fails; None if none was found. Edges at `first` are tried first."""
    ancestral = graph.kind in ANCESTRAL_KINDS
    for member in islice(
        _confounded(graph, query, first) if ancestral else graph.dags(), MAX_MEMBERS
    ):
        try:
            Engine(member, query, evidence).derive()
        except Unidentified as reason:
            if reason.witness.is_proof:
                return member, reason.witness
    return None


def _confounded(graph: Graph, query: Node, first: Iterable[str]) -> Iterator[Graph]:
    whole, rng, seen = graph.marking(latent=()), random.Random(0), set()
    treatments = set(graph.locate(acted_on(query)))
    favoured = set(graph.locate(first))
    for trial in range(_ORDERS):
        # The first tries follow the witness; the later ones are ever more at random.
        rank = [
            trial / 8 * rng.random() - (node in treatments) - (node in favoured) / 2
            for node in range(len(graph.nodes))
        ]
        mag = _mag_by(whole, rank)
        relevant = set(graph.locate(mag.ancestors(variables(query))))
        arrows = set(mag.arrays.pairs(TAIL, ARROW)) - visible_edges(mag)
        rows, closed = mag.arrays.rows(), mag.mag()
        turn = {
            pair: trial / 8 * rng.random() - (pair[0] in treatments) - (favoured == {*pair})
            for pair in sorted(arrows)
        }
        for a, b in sorted(turn, key=turn.__getitem__):
            if b in relevant:
                edges = EdgeArrays.of_rows(len(rank), [*rows, (a, b, ARROW, ARROW)])
                if whole.with_edges(edges).mag() == closed:
                    rows = edges.rows()
        if (member := graph.with_edges(EdgeArrays.of_rows(len(rank), rows))) not in seen:
            seen.add(member)
            yield member


def _mag_by(graph: Graph, rank: list[float]) -> Graph:
    """Zhang's (2008) member, with the edges between circles leading from the lower ranks."""
    shared, member = readings(graph)
    circles = Pdag(shared.size, (), shared.pairs(CIRCLE, CIRCLE))
    for node in sorted(range(shared.size), key=rank.__getitem__):
        outward = [(node, other) for other in sorted(circles.undirected[node])]
        for pair in outward:
            circles.orient(*pair)
        circles.apply_meek_rules(outward)
    rest = shared.where(shared.second_marks != CIRCLE).rows()
    rows = [(a, b, TAIL if at_a == CIRCLE else at_a, at_b) for a, b, at_a, at_b in rest]
    known = graph.with_edges(member, "mag")
    try:
        mag = graph.with_edges(
            EdgeArrays.of_rows(shared.size, rows + circles.arrays().rows()), "mag"
        )
        return mag if mag.pag() == known.pag() else known
    except WhyforeError:  # under knowledge, not every order gives a member
        return known
