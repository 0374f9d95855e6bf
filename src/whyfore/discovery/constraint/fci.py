"""FCI (Spirtes, Meek and Richardson, 1995), which allows for hidden causes and selection.

It has rules R1 to R10 of Zhang (2008, doi:10.1016/j.artint.2008.08.001), and the departures of
`pc`. The marks are completed to one MAG, whose PAG is returned, so it is legal even when tests err.
"""

from functools import cache

import numpy as np

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.notes import Note
from whyfore.discovery.constraint.ancestry import Ancestry
from whyfore.discovery.constraint.directions import closure
from whyfore.discovery.constraint.explanation import Explanation
from whyfore.discovery.constraint.interventions import choose_test
from whyfore.discovery.constraint.possible_dsep import possible_dsep_phase
from whyfore.discovery.constraint.skeleton import Skeleton
from whyfore.discovery.constraint.v_structures import Triples, unshielded_triples
from whyfore.discovery.learner import Found, Problem
from whyfore.graph.graph import ARROW, TAIL, Graph
from whyfore.graph.members import invariant_marks
from whyfore.graph.primitives.pag_rules import Pag
from whyfore.graph.primitives.pdag import Pair, Pdag
from whyfore.graph.projection import member_mag


def learn(
    problem: Problem,
    *,
    alpha: float | None = None,
    test: str = "auto",
    max_depth: int | None = None,
) -> Found:
    """The PAG that tests at level `alpha` leave, given at most `max_depth` variables."""
    for a, _, c in _forbidden_paths(problem, _required(problem)):
        first, last = problem.sample.names[a], problem.sample.names[c]
        raise WhyforeError(
            f"In a PAG, forbidding {first} -> {last} says that {first} is no ancestor of {last}, "
            "but the required edges make it one; drop one of those demands."
        )
    return orient(Skeleton(problem, choose_test(problem, test), alpha, max_depth))


def orient(skeleton: Skeleton) -> Found:
    problem, names = skeleton.problem, skeleton.problem.sample.names
    triples = unshielded_triples(skeleton)
    if possible_dsep_phase(skeleton, triples):
        triples = unshielded_triples(skeleton)
    # A forbidden edge also forbids a directed path, which can only be seen in the result.
    cuts: set[Pair] = set()
    graph = _settle(skeleton, triples, cuts)
    while paths := _forbidden_paths(problem, Pdag.of(graph.arrays).directed_pairs()):
        cuts |= {(effect, cause) for _, (cause, effect), _ in paths}
        graph = _settle(skeleton, triples, cuts)
    edges = [(names[cause], names[effect]) for effect, cause in sorted(cuts)]
    cut = listed(map(" -> ".join, edges), 5)
    text = f"The tests suggest {cut}, on a path that the knowledge forbids."
    notes = [Note("knowledge-cut-path", text, sorted(set().union(*edges)))] if cuts else []
    return Explanation(graph, skeleton, triples).found(notes)


def _required(problem: Problem) -> list[Pair]:
    if problem.required is None:
        return []
    return [(a, b) for a, b in np.argwhere(problem.required).tolist()]


def _settle(skeleton: Skeleton, triples: Triples, cuts: set[Pair]) -> Graph:
    """The PAG of a MAG that obeys the knowledge, the arrowheads in `cuts` and the surest tests."""
    problem, pairs = skeleton.problem, skeleton.pairs()
    arrows, heads = _required(problem), sorted(cuts)
    if (forbidden := problem.forbidden) is not None:
        heads += [end for pair in pairs for end in (pair, pair[::-1]) if forbidden[end[::-1]]]
    ancestry = Ancestry(skeleton.size, pairs)
    ancestry.mark(heads, arrows)
    for a, b, c, margin in triples.surest_first():
        if margin > 0:
            ancestry.mark(heads=[(a, b), (c, b)])
        else:
            ancestry.exclude_v_structure(a, b, c, -margin)
    adjacent = Pdag(skeleton.size, (), pairs).adjacent

    @cache
    def separates(a: int, b: int, c: int) -> bool | None:
        if a in adjacent[b]:
            return c in ancestry.exclusions.get((a, b), ()) or None
        return _is_needed(skeleton, a, b, c)

    ancestral = ancestry.complete(Pag(ancestry.arrays(), separates).apply_rules())
    mag = member_mag(Graph.from_edges((), problem.sample.names).with_edges(ancestral, "mag"))
    shared = invariant_marks(mag.arrays)
    if heads or arrows:
        member = Pag(mag.arrays, separates).at
        marks = Pag(shared, lambda a, b, c: TAIL in (member[a].get(b), member[c].get(b)))
        marks.settle(0, *((a, b, ARROW) for a, b in heads), *((b, a, TAIL) for a, b in arrows))
        shared = marks.apply_rules().arrays()
    return mag.with_edges(shared, "pag")


def _is_needed(skeleton: Skeleton, a: int, b: int, c: int) -> bool | None:
    """For rule 4: whether a and c are better separated with b than without it."""
    given = skeleton.separator(a, c)
    if given is None:
        return None
    if b not in given and (len(given) >= skeleton.max_depth or not skeleton.may_separate(b, a, c)):
        return False
    without, within = (skeleton.test(a, c, nodes) for nodes in ({*given} - {b}, {*given, b}))
    return within.p_value * bool(within.dof) >= without.p_value


def _forbidden_paths(problem: Problem, arrows: list[Pair]) -> list[tuple[int, Pair, int]]:
    """For directed paths from a to c where a -> c is forbidden: a, an edge to give up, and c."""
    if problem.forbidden is None or problem.required is None:
        return []
    size, found = len(problem.forbidden), []
    children, fixed = Pdag(size, arrows).children, Pdag(size, _required(problem)).children
    below = [closure(children, node) for node in range(size)]
    for a in range(size):
        if ends := sorted(node for node in below[a] - {a} if problem.forbidden[a, node]):
            starts = sorted(closure(fixed, a))
            steps = [(u, v) for u in starts for v in sorted(children[u] - fixed[u])]
            found += [(a, next((s for s in steps if c in below[s[1]]), (a, c)), c) for c in ends]
    return found
