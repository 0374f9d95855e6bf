"""Directions within a class, where the general score shows them beyond doubt.

An edge that the class leaves open is reversed in the nearest member, and the two DAGs are compared
row by row, as in Vuong's (1989) test of models that are not nested. The lead must also be of some
size: with enough rows, rounding alone makes one direction significantly the better.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from whyfore.graph.primitives.pdag import Pair, Pdag
from whyfore.stats.scores.general.mechanisms import Mechanism, Mechanisms
from whyfore.stats.scores.protocol import Parents

LEAST_Z = 1.645  # a one-sided test at 5%
LEAST_CLASS_Z = 2.326  # at 1% against another class, as the best of many leads partly by luck
LEAST_LEAD, LEAST_TERMS = 0.02, 3  # in deviance for each observation, and in penalties of a term
# A number with a floor or a ceiling is fitted in bins, whose loss alone can favour one direction.
LEAST_BINNED_LEAD = 0.05


class Evidence(NamedTuple):
    """What reversing an edge would cost, the standard errors in that, and the traits at stake."""

    lead: float
    z: float
    traits: tuple[str, ...]
    decisive: bool


def direction_evidence(graph: Pdag, dag: Parents, fit: Mechanisms) -> Mapping[Pair, Evidence]:
    """For each of the DAG's edges that is undirected in its class, `graph`."""
    fitted, found = cache(fit), {}
    for a, b in graph.undirected_pairs():
        tail, head = (a, b) if a in dag[b] else (b, a)
        rival = _reversed(graph, dag, tail, head)
        found[tail, head] = compare(fit, fitted, dag, rival)
    return found


def class_cost(fit: Mechanisms, dag: Parents) -> float:
    """The cost of a good member of the DAG's class: covered edges are reversed while that helps."""
    cost = cache(lambda child, parents: fit(child, parents).cost)
    parents, turned = [frozenset(own) for own in dag], True
    while turned:
        turned = False
        for tail, head in [(a, b) for b, own in enumerate(parents) for a in sorted(own)]:
            if parents[head] == (shared := parents[tail]) | {tail}:
                now = cost(tail, shared) + cost(head, parents[head])
                if cost(head, shared) + cost(tail, shared | {head}) < now - 1:
                    parents[tail], parents[head], turned = shared | {head}, shared, True
    return sum(cost(*family) for family in enumerate(parents))


def _reversed(graph: Pdag, dag: Parents, tail: int, head: int) -> list[set[int]]:
    """The parents in a member with head -> tail, which otherwise follows the DAG where it can."""
    member = graph.copy()
    kept = ((a, b) if a in dag[b] else (b, a) for a, b in graph.undirected_pairs())
    for a, b in [(head, tail), *kept]:
        if b in member.undirected[a]:
            member.orient(a, b)
            member.apply_meek_rules([(a, b)])
    return member.parents


def compare(
    fit: Mechanisms, fitted: Callable[..., Mechanism], dag: Parents, rival: list[set[int]]
) -> Evidence:
    """The DAG's lead over a rival. `fitted` is `fit`, or a cache of it."""
    lead, ratios, weights, traits = 0.0, np.zeros(1), np.zeros(1), dict[str, None]()
    least = LEAST_LEAD
    for child, other in enumerate(rival):
        if other != set(dag[child]):
            if fit.terms.levels[child] and not fit.terms.exact[child]:
                least = LEAST_BINNED_LEAD
            ours, theirs = fitted(child, frozenset(dag[child])), fitted(child, frozenset(other))
            own = fit.weights[fit.groups[child]]
            lead, weights = lead + theirs.cost - ours.cost, np.maximum(weights, own)
            ratios = ratios + (ours.logs - theirs.logs) * (own > 0)
            traits |= dict.fromkeys(ours.traits)
    size = weights.sum() + 1e-9
    error = 2 * math.sqrt(weights @ (ratios - weights @ ratios / size) ** 2) + 1
    decisive = lead > max(LEAST_Z * error, least * size, LEAST_TERMS * fit.prices.term)
    return Evidence(lead, lead / error, tuple(traits), decisive)
