"""PC (Spirtes, Glymour and Scheines, 2000, doi:10.7551/mitpress/1754.001.0001), as PC-stable.

Tests find the skeleton and the v-structures, and Meek's rules direct what follows. Two departures
make the result a legal class even when tests err: a v-structure is decided by the separating set
with the largest p-value, and of findings that conflict the surer is kept.
"""

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.discovery.constraint.directions import Directions
from whyfore.discovery.constraint.explanation import Explanation
from whyfore.discovery.constraint.interventions import choose_test, intervention_arrows
from whyfore.discovery.constraint.skeleton import Skeleton
from whyfore.discovery.constraint.spouses import restore_false_spouses
from whyfore.discovery.constraint.v_structures import unshielded_triples
from whyfore.discovery.learner import Found, Problem
from whyfore.graph.graph import ARROW, TAIL, Graph
from whyfore.graph.orientation import class_under
from whyfore.graph.primitives.pdag import Pair


def learn(
    problem: Problem,
    *,
    alpha: float | None = None,
    test: str = "auto",
    max_depth: int | None = None,
) -> Found:
    """The class of DAGs that tests at level `alpha` leave, given at most `max_depth` variables."""
    return orient(Skeleton(problem, choose_test(problem, test), alpha, max_depth))


def orient(skeleton: Skeleton) -> Found:
    problem, names = skeleton.problem, skeleton.problem.sample.names
    restore_false_spouses(skeleton)
    known, notes = _known_arrows(skeleton)
    directions = Directions(skeleton.size, skeleton.pairs())
    directions.direct(*known)
    revealed = [arrow for arrow in intervention_arrows(skeleton) if directions.direct(arrow)]
    triples = unshielded_triples(skeleton)
    for a, b, c, margin in triples.surest_first():
        if margin > 0:
            directions.direct((a, b), (c, b))
        else:
            directions.exclude_v_structure(a, b, c, -margin)
    causes, effects = np.array(sorted(directions.finish()), int).reshape(-1, 2).T
    dag = Graph.from_arrays(names, causes, effects, TAIL, ARROW)
    settled = problem.required
    if revealed:
        settled = np.zeros((skeleton.size,) * 2, bool) if settled is None else settled.copy()
        settled[tuple(np.transpose(revealed))] = True
    graph = class_under(dag, problem.forbidden, settled)
    return Explanation(graph, skeleton, triples, set(revealed)).found(notes)


def _known_arrows(skeleton: Skeleton) -> tuple[list[Pair], list[Note]]:
    """The arrows that the knowledge leaves no choice on. Edges that fit neither way are dropped."""
    forbidden, required = skeleton.problem.forbidden, skeleton.problem.required
    if forbidden is None or required is None:
        return [], []
    pairs, arrows = skeleton.pairs(), []
    trial, gone = Directions(skeleton.size, pairs), np.zeros(len(pairs), bool)
    demanded = (required | required.T)[skeleton.edges[:2]]
    for edge in np.lexsort((-skeleton.edges.strength, skeleton.p_values, ~demanded)).tolist():
        allowed = [pair for pair in (pairs[edge], pairs[edge][::-1]) if not forbidden[pair]]
        if len(allowed) == 1 and trial.direct(*allowed):
            arrows += allowed
        else:
            gone[edge] = len(allowed) < 2
    skeleton.drop(gone)
    names = skeleton.problem.sample.names
    dropped = [(names[a], names[b]) for (a, b), lost in zip(pairs, gone) if lost]
    edges, ends = listed(map(" - ".join, dropped), 5), sorted(set().union(*dropped))
    text = f"No test separated {edges}, but the knowledge leaves no room for an edge."
    return arrows, [Note("knowledge-removed-edges", text, ends)] if dropped else []
