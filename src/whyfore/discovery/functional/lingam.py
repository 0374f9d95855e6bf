"""DirectLiNGAM (Shimizu et al. 2011, arXiv:1101.2489), with pairwise likelihood ratios.

In a linear model with non-Gaussian noise, only an exogenous variable is independent of the others'
residuals on it. It is found by Hyvärinen and Smith's (2013) ratios and regressed out, and the
search repeats. Edges are pruned by the BIC, where the authors' package uses the adaptive lasso.
"""

import math

import numpy as np

from whyfore.core.compiling import kernel
from whyfore.core.progress import task
from whyfore.discovery.functional.negentropy import gaussian_p_value, mixture_negentropy
from whyfore.discovery.functional.pipeline import (
    GAUSSIAN_LEVEL,
    best_graph,
    identified_part,
    learn_from_noise,
    precedence,
)
from whyfore.discovery.learner import Found, Problem
from whyfore.graph.graph import ARROW, TAIL
from whyfore.stats.smoothing import linear_residuals
from whyfore.stats.standardising import standardised

_FEWEST_SHARED_ROWS = 10


def learn(problem: Problem, *, penalty: float | None = None) -> Found:
    def fit(part: Problem) -> Found:
        order = causal_order(part.sample.values, precedence(part), part.sample.counts)
        return graph_for_order(part, order, penalty)

    return learn_from_noise(problem, fit, penalty)


def graph_for_order(problem: Problem, order: list[int], penalty: float | None) -> Found:
    """Each variable's parents are those of its predecessors that the BIC keeps."""
    sample, rank = problem.sample, np.argsort(order)
    backward = rank[:, None] > rank
    pruned = best_graph(problem, backward, np.zeros_like(backward), penalty=penalty, restarts=0)
    marks = pruned.graph.marks()
    arrows = (marks == ARROW) & (marks.T == TAIL)
    counts, p_values = sample.weights, []
    for child, parents in enumerate(arrows.T):
        noise = linear_residuals(sample.values[:, child], sample.values[:, parents], sample.counts)
        seen = ~np.isnan(noise)
        p_values.append(gaussian_p_value(noise[seen], counts[seen]))
    gaussian = np.array(p_values) > GAUSSIAN_LEVEL / len(order)
    return identified_part(problem, arrows, gaussian, penalty)


def causal_order(
    values: np.ndarray, before: np.ndarray | None = None, counts: np.ndarray | None = None
) -> list[int]:
    """The columns of `values`, causes first. `before[i, j]` demands that i come before j."""
    counts = np.ones(len(values)) if counts is None else counts
    before = np.zeros((values.shape[1],) * 2, bool) if before is None else before
    step = _pairwise_step if np.isnan(values).any() else _step
    series = np.ascontiguousarray(standardised(values, counts).T)
    left, order = list(range(len(series))), []
    with task("Ordering the variables", len(left)) as work:
        while len(left) > 1:
            waiting = before[np.ix_(left, left)].any(axis=0)
            first, series = step(series, counts, np.where(waiting, np.inf, 0.0))
            order.append(left.pop(first))
            work.advance()
    return order + left


def _step(series: np.ndarray, counts: np.ndarray, against: np.ndarray) -> tuple[int, np.ndarray]:
    """The exogenous one of some standardised series, and the others' residuals on it."""
    shares = counts / counts.sum()
    rooted = series * np.sqrt(shares)
    correlation = (rooted @ rooted.T).clip(-1 + 1e-12, 1 - 1e-12)
    partners = np.argsort(-np.abs(correlation), axis=1, kind="stable")
    first = _most_exogenous(series, shares, correlation, partners, against, 0.0)
    slopes, rest = np.delete(correlation[first], first)[:, None], np.delete(series, first, axis=0)
    rest -= slopes * series[first]
    rest /= np.sqrt(1 - slopes**2)
    return first, rest


@kernel
def _ratio_of_noises(x: np.ndarray, y: np.ndarray, slope: float, shares: np.ndarray) -> float:
    """The negentropy of y's residual on x, less that of x's residual on y."""
    scale = 1 / math.sqrt(1 - slope * slope)
    forward = mixture_negentropy(x, y, -slope * scale, scale, shares)
    return forward - mixture_negentropy(x, y, scale, -slope * scale, shares)


@kernel
def _most_exogenous(
    series: np.ndarray,
    shares: np.ndarray,
    correlation: np.ndarray,
    partners: np.ndarray,
    against: np.ndarray,
    least: float,
) -> int:
    """The series with the least sum of squared likelihood ratios against it.

    With missing values, `least` is the share of the rows that a pair must have to count; else 0.

    The sums only grow, so it is enough to extend whichever is least until one is complete. With
    the most correlated partners first, most series are ruled out by one or two pairs.
    """
    size = len(series)
    own, tried, known = np.empty(size), np.zeros(size, np.int64), np.zeros((size, size), np.bool_)
    for i in range(0 if least else size):
        own[i] = mixture_negentropy(series[i], series[i], 1.0, 0.0, shares)
    while True:
        i = 0
        for other in range(size):
            i = other if against[other] < against[i] else i
        if tried[i] == size:
            return i
        j = partners[i, tried[i]]
        tried[i] += 1
        if i != j and not known[i, j]:
            known[i, j] = known[j, i] = True
            x, y, slope, weights = series[i], series[j], correlation[i, j], shares
            if least:
                x, y, weights, slope, share = _on_shared_rows(x, y, shares)
                if share < least:
                    continue
                own[i] = mixture_negentropy(x, x, 1.0, 0.0, weights)
                own[j] = mixture_negentropy(y, y, 1.0, 0.0, weights)
            ratio = own[i] - own[j] + _ratio_of_noises(x, y, slope, weights)
            against[i if ratio < 0 else j] += ratio * ratio


@kernel(fastmath={"reassoc", "contract"})
def _on_shared_rows(
    first: np.ndarray, second: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, float]:
    """Both standardised on the rows that have both, those rows' weights, the slope, their share."""
    x, y, weights = np.empty(len(shares)), np.empty(len(shares)), np.empty(len(shares))
    share, sum_x, sum_y, xx, yy, xy = 1e-300, 0.0, 0.0, 0.0, 0.0, 0.0
    for row in range(len(shares)):
        a, b, weight = first[row], second[row], shares[row]
        if math.isnan(a + b):
            a = b = weight = 0.0
        x[row], y[row], weights[row] = a, b, weight
        share, sum_x, sum_y = share + weight, sum_x + weight * a, sum_y + weight * b
        xx, yy, xy = xx + weight * a * a, yy + weight * b * b, xy + weight * a * b
    mean_x, mean_y, whole = sum_x / share, sum_y / share, 1 / share
    scale_x = 1 / math.sqrt(max(xx / share - mean_x**2, 1e-12))
    scale_y = 1 / math.sqrt(max(yy / share - mean_y**2, 1e-12))
    for row in range(len(shares)):
        x[row], y[row] = (x[row] - mean_x) * scale_x, (y[row] - mean_y) * scale_y
        weights[row] *= whole
    slope = (xy / share - mean_x * mean_y) * scale_x * scale_y
    return x, y, weights, min(max(slope, -1 + 1e-12), 1 - 1e-12), share


def _pairwise_step(
    series: np.ndarray, counts: np.ndarray, against: np.ndarray
) -> tuple[int, np.ndarray]:
    """The same, each pair on the rows that it shares.

    Regressing passes the cause's missing values on, so it is done only for a significant slope.
    """
    size, filled = counts.sum(), np.where(np.isnan(series), 0, series)
    shares, least, rough = counts / size, (_FEWEST_SHARED_ROWS - 0.5) / size, filled @ filled.T
    partners = np.argsort(-np.abs(rough), axis=1, kind="stable")
    first = _most_exogenous(series, shares, rough, partners, against, least)
    rest = np.delete(series, first, axis=0)
    for one in rest:
        slope, share = _on_shared_rows(series[first], one, shares)[3:]
        if share >= least and slope**2 * share * size > 9:
            one[:] = standardised(one - slope * series[first], counts)
    return first, rest
