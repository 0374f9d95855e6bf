"""RESIT, regression with subsequent independence test (Peters et al. 2014, arXiv:1309.6779).

The last variable of the causal order is the one whose residual on the others depends least on them.
Departure: the order is then improved, and edges are pruned, by the likelihood.
"""

import itertools
import math
from dataclasses import replace

import numpy as np

from whyfore.core.bitsets import bits
from whyfore.core.errors import WhyforeError, listed
from whyfore.core.notes import Note
from whyfore.core.progress import task
from whyfore.discovery.functional.fits import Fits
from whyfore.discovery.functional.pair import direct_pair
from whyfore.discovery.functional.parents import equation
from whyfore.discovery.functional.pipeline import identified_part, precedence
from whyfore.discovery.knowledge import Pair
from whyfore.discovery.learner import Found, Problem
from whyfore.graph.graph import Graph
from whyfore.stats.independence.kernels import hsic_features
from whyfore.stats.thinning import thinned

MAX_VARIABLES = 40
MAX_ROWS = 5_000  # past this, a random part of the rows is used
_MOST_EQUIVALENT = 500
_MOST_PRODUCTS = 2_400


def learn_by_residuals(problem: Problem, knots: np.ndarray, alpha: float) -> Found:
    sample, notes = problem.sample, tuple[Note, ...]()
    if len(sample.names) > MAX_VARIABLES:
        raise WhyforeError(
            f"This method takes at most {MAX_VARIABLES} variables, not {len(sample.names)}; "
            "choose some with `columns`, or use `auto`."
        )
    if len(sample.values) > MAX_ROWS:
        problem = replace(problem, sample=thinned(sample, MAX_ROWS, problem.seed))
        notes = (Note("subsampled", f"The equations were fitted on {MAX_ROWS:,} random rows."),)
    if len(sample.names) == 2:
        found = direct_pair(problem, Fits(problem.sample, knots, 2, 0), alpha)
    else:
        found = _many(problem, knots, alpha)
    return replace(found, notes=notes + found.notes)


def _many(problem: Problem, knots: np.ndarray, alpha: float) -> Found:
    names, before = problem.sample.names, precedence(problem)
    barred, required = (
        [0] * len(names) if rules is None else [bits(np.flatnonzero(own)) for own in rules.T]
        for rules in (problem.forbidden, problem.required)
    )
    fits = Fits(problem.sample, knots, len(names), min(250 + 5 * len(names) ** 2, _MOST_PRODUCTS))
    order = _improved(_resit_order(fits, before, barred), fits, before, barred)
    arrows, gaussian, misfits = np.zeros_like(before), np.zeros(len(names), bool), []
    with task("Pruning edges", len(order)) as work:
        for place, child in enumerate(order):
            earlier = bits(order[:place]) & ~barred[child]
            start = fits.proposed(child, earlier)
            own = equation(problem.sample, knots, child, start, earlier, required[child])
            arrows[own.parents, child], gaussian[child] = True, own.linear_gaussian
            if own.p_value * len(names) ** 2 < alpha:
                misfits.append(names[child])
            work.advance()
    found = identified_part(problem, arrows, gaussian)
    if not gaussian.all():  # or the BIC has replaced the whole DAG by a class
        found = _leaving_open(found, _reversible(problem, fits, arrows))
    text = (
        f"The residuals of {listed(misfits)} still depend on their causes, so the model does not "
        "fit there, and those directions are in doubt."
    )
    note = Note("dependent-residuals", text, misfits)
    return replace(found, notes=(*found.notes, note)) if misfits else found


def _reversible(problem: Problem, fits: Fits, arrows: np.ndarray) -> set[Pair]:
    """The arrows that a Markov equivalent DAG reverses at no clear cost in likelihood.

    Nonlinear equations can hide such an edge: one that is linear Gaussian given the other parents.
    """
    names = problem.sample.names
    level, seen = [(arrows, 0.0)], {arrows.tobytes()}
    for dag, cost in itertools.islice(level, _MOST_EQUIVALENT):
        for a, b in np.argwhere(dag).tolist():
            shared, turned = bits(np.flatnonzero(dag[:, a])), dag.copy()
            turned[a, b], turned[b, a] = False, True
            covered = np.array_equal(dag[:, a], turned[:, b])
            allowed = problem.forbidden is None or not problem.forbidden[b, a]
            if covered and allowed and turned.tobytes() not in seen:
                seen.add(turned.tobytes())
                total = cost - fits.gain_of_swap(shared, a, b)
                if total < fits.decisive:
                    level.append((turned, total))
    return {(names[a], names[b]) for dag, _ in level for a, b in np.argwhere(arrows & ~dag)}


def _leaving_open(found: Found, arrows: set[Pair]) -> Found:
    graph = found.graph
    edges = [(a, "--" if (a, b) in arrows else mark, b) for a, mark, b in graph.edges]
    opened = [edge for edge, was in zip(edges, graph.edges) if edge != was]
    if not opened:
        return found
    which = listed(map(" ".join, opened))
    text = f"The direction of {which} is not identified, as either fits about as well."
    note = Note("reversible-edges", text, sorted({end for a, _, b in opened for end in (a, b)}))
    return Found(Graph.from_edges(edges, graph.nodes), (*found.notes, note))


def _resit_order(fits: Fits, before: np.ndarray, barred: list[int]) -> list[int]:
    left, order = list(range(len(before))), []
    features = np.vstack([hsic_features(one, fits.counts) for one in fits.values.T])
    features *= fits.weights
    known: dict[tuple[int, int], np.ndarray] = {}

    def dependence(child: int) -> float:
        others = [other for other in left if other != child]
        noise, _, parents = fits.best(child, bits(others) & ~barred[child])
        if (child, parents) not in known:  # HSIC with every variable, in one product
            squares = np.square(features @ hsic_features(noise, fits.counts).T)
            known[child, parents] = squares.reshape(len(before), -1).sum(axis=1)
        return known[child, parents][others].sum()

    with task("Ordering the variables", len(left)) as work:
        while left:
            last = min((one for one in left if not before[one, left].any()), key=dependence)
            left.remove(last)
            order.append(last)
            work.advance()
    return order[::-1]


def _improved(order: list[int], fits: Fits, before: np.ndarray, barred: list[int]) -> list[int]:
    """Move each variable to the place where the whole model is likeliest, until none moves."""

    def cost(earlier: int, first: int, second: int) -> float:
        if before[second, first]:
            return math.inf
        both = (first, earlier), (second, earlier | 1 << first)
        return sum(fits.best(child, among & ~barred[child]).cost for child, among in both)

    with task("Improving the order") as work:
        for _ in range(len(order)):
            start = order
            for node in start:
                place, rest = order.index(node), [other for other in order if other != node]
                prefixes = itertools.accumulate((1 << other for other in rest), initial=0)
                steps = [cost(p, node, v) - cost(p, v, node) for v, p in zip(rest, prefixes)]
                back = -np.cumsum(steps[:place][::-1])[::-1]
                gains = np.concatenate([back, [1e-3], np.cumsum(steps[place:])])
                order = [*rest[: gains.argmax()], node, *rest[gains.argmax() :]]
                work.advance()
            if order == start:
                break
    return order
