"""What the functional causal models share: they claim a direction only where it is identified.

A linear Gaussian equation could be reversed without a trace, so the edges among such variables are
left to the BIC, and come back as an equivalence class (Hoyer et al. 2008, arXiv:1206.3260).
Discrete variables have no additive noise: with them, the BIC gives the CPDAG, and the method
directs its edges between numbers.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, counted, listed
from whyfore.core.notes import Note
from whyfore.discovery.knowledge import Knowledge
from whyfore.discovery.learner import Found, Problem
from whyfore.discovery.score import order
from whyfore.graph.graph import ARROW, TAIL, Graph
from whyfore.graph.orientation import meek
from whyfore.stats.missing import complete_cases, deletion_notes
from whyfore.stats.sample import Sample
from whyfore.stats.smoothing import linear_residuals

# The probability that Gaussian data are given any direction at all.
GAUSSIAN_LEVEL = 0.002

Fit = Callable[[Problem], Found]


def learn_from_noise(problem: Problem, fit: Fit, penalty: float | None = None) -> Found:
    """Run `fit`, which takes numeric observations, on any table."""
    sample, notes = problem.sample, tuple[Note, ...]()
    if sample.regimes is not None and sample.targets is not None:
        sample = sample.take(sample.targets.sum(axis=1)[sample.regimes] == 0)
        if sample.size < 10:
            raise WhyforeError("This method needs observational rows; use `order` or `pc`.")
        text = f"Only the {counted(sample.size, 'observational row')} were used."
        notes = (Note("observational-rows-only", text),)
        problem = replace(problem, sample=replace(sample, regimes=None, targets=None))
    found = _with_discrete(problem, fit, penalty) if sample.discrete.any() else fit(problem)
    notes += deletion_notes(sample)
    return replace(found, notes=notes + found.notes, details={**found.details, "rows": sample.size})


def precedence(problem: Problem) -> np.ndarray:
    """`[i, j]` says that the knowledge puts i before j in the causal order."""
    if problem.knowledge is None:
        size = len(problem.sample.names)
        return np.zeros((size, size), bool) if problem.required is None else problem.required
    ordering = Knowledge(problem.knowledge.required, tiers=problem.knowledge.tiers)
    return ordering.matrices(problem.sample.names)[0].T


def best_graph(
    problem: Problem, forbidden: np.ndarray, required: np.ndarray, **options: Any
) -> Found:
    """The BIC's choice under further constraints."""
    if problem.forbidden is not None and problem.required is not None:
        forbidden, required = forbidden | problem.forbidden, required | problem.required
    if forbidden.any() or required.any():
        problem = replace(problem, forbidden=forbidden | required.T, required=required)
    return order.learn(problem, **options)


def identified_part(
    problem: Problem, arrows: np.ndarray, gaussian: np.ndarray, penalty: float | None = None
) -> Found:
    """The DAG of `arrows`, less the directions that the `gaussian` equations cannot show."""
    names = problem.sample.names
    if gaussian.sum() < 2:
        causes, effects = np.nonzero(arrows)
        return Found(Graph.from_arrays(names, causes, effects, TAIL, ARROW))
    settled = ~gaussian
    graph = best_graph(problem, ~arrows & settled, arrows & settled, penalty=penalty).graph
    if not any(mark == "--" for _, mark, _ in graph.edges):
        graph = graph.with_edges(graph.arrays, "dag")
    among = np.array(names)[gaussian].tolist()
    which = "every variable" if gaussian.all() else listed(among)
    text = (
        f"The equation of {which} looks linear with Gaussian noise, so the directions among them "
        "are not identified by this method; only those that independencies imply are drawn."
    )
    return Found(graph, (Note("gaussian-noise", text, among),))


def _with_discrete(problem: Problem, fit: Fit, penalty: float | None) -> Found:
    import networkx as nx

    sample, found = problem.sample, order.learn(problem, penalty=penalty)
    graph, column = found.graph, {name: at for at, name in enumerate(sample.names)}
    numeric = {name for name, discrete in zip(sample.names, sample.discrete) if not discrete}
    open_edges = [(a, b) for a, mark, b in graph.edges if mark == "--" and {a, b} <= numeric]
    for part in sorted(map(sorted, nx.connected_components(nx.Graph(open_edges)))):
        beside = [name for node in part for name in found.graph.neighbours(node)]
        shared = {name for name in beside if beside.count(name) > 1}
        context = sorted(shared.union(*map(found.graph.parents, part)).difference(part))
        residuals = _given(sample, [column[name] for name in part], [column[v] for v in context])
        for a, mark, b in fit(Problem(residuals, seed=problem.seed)).graph.edges:
            if mark == "->" and b in graph.neighbours(a):
                graph = meek(graph, required=[(a, b)])
    discrete = sorted(column.keys() - numeric)
    text = (
        f"Discrete variables ({listed(discrete)}) have no additive noise, "
        "so the BIC found the edges, and this method directed only those between numbers."
    )
    return Found(graph, (*found.notes, Note("discrete-variables", text, discrete)))


def _given(sample: Sample, columns: list[int], context: list[int]) -> Sample:
    """The columns, less what the context explains of them linearly."""
    sample = complete_cases(sample, context).with_ordinal_levels()
    design = [sample.values[:, :0]]
    for values, levels in zip(sample.values.T[context, :, None], sample.levels[context]):
        design.append(values == np.arange(levels) if levels else values)
    part = sample.select(columns)
    left = [linear_residuals(values, np.hstack(design), part.counts) for values in part.values.T]
    return replace(part, values=np.array(left).T)
