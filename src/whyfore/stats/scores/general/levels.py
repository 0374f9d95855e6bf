"""A level given its parents: the best of a table, an ordered probit and a logistic regression."""

import math

import numpy as np

from whyfore.core.compiling import separate
from whyfore.stats.scores.general import work as w
from whyfore.stats.scores.general.arithmetic import copy, dot, fill
from whyfore.stats.scores.general.logistic import fit_logistic
from whyfore.stats.scores.general.probit import fit_probit, start_probit
from whyfore.stats.scores.general.selection import (
    MEAN_TERMS,
    best_scale,
    extend,
    list_linear,
    solve,
)
from whyfore.stats.scores.general.terms import MOST_UNORDERED, Terms
from whyfore.stats.scores.general.work import Bound, Work


@separate
def _table(
    terms: Terms, work: Work, weights: np.ndarray, child: int, family: np.ndarray
) -> tuple[float, int]:
    """The deviance of the full table, if the parents make one, and its number of strata."""
    levels, places, cells, strata = terms.levels[child], work.places, work.cells, 1
    for slot in range(1, family[0] + 1):
        strata *= terms.levels[family[slot]] * terms.exact[family[slot]]
        if not 0 < strata * (levels + 1) <= w.MAX_CELLS:
            return np.inf, 0
    for row in range(len(places)):
        places[row] = 0
    for slot in range(1, family[0] + 1):
        codes, width = terms.codes[family[slot]], terms.levels[family[slot]]
        for row in range(len(places)):
            places[row] = places[row] * width + codes[row]
    for cell in range(strata * (levels + 1)):
        cells[cell] = 0.0
    own, deviance = terms.codes[child], 0.0
    for row in range(len(places)):
        cells[places[row] * levels + own[row]] += weights[row]
    for first in range(0, strata * levels, levels):
        total = 0.0
        for cell in range(first, first + levels):
            total += cells[cell]
        for cell in range(first, first + levels):
            deviance -= 2 * cells[cell] * math.log(cells[cell] / total) if cells[cell] else 0.0
            cells[cell] = (cells[cell] + 0.1 / levels) / (total + 0.1)
    for k in range(levels):
        residual = work.levels[1, k]
        for row in range(len(places)):
            residual[row] = (own[row] == k) - cells[places[row] * levels + k]
    for row in range(len(places) if work.state[w.EXPLAIN] else 0):
        work.lines[w.LOGS, row] = math.log(cells[places[row] * levels + own[row]])
    return deviance, strata


@separate
def _keep(work: Work, codes: np.ndarray, residuals: np.ndarray, extra: int) -> None:
    """Note the fit as the best so far."""
    state = work.state
    state[w.RESPONSES], state[w.EXTRA] = len(residuals), extra
    state[w.SCALE] = state[w.UNEVEN] = state[w.SHAPED] = 0
    fill(0.0, work.lines[w.SPREAD])
    for k in range(len(residuals)):
        copy(residuals[k], work.levels[2, k])
    for row in range(len(codes) if state[w.EXPLAIN] else 0):
        work.lines[w.BEST_LOGS, row] = work.lines[w.LOGS, row] - work.cells[-1 - codes[row]]


@separate
def _alone(work: Work, weights: np.ndarray, codes: np.ndarray, levels: int) -> float:
    """The deviance with no parent. The levels' log shares stay at the end of `cells`."""
    logs, size, deviance = work.cells[-levels:], dot(weights, work.terms[0]), 0.0
    for k in range(levels):
        logs[k] = 1e-3
    for row in range(len(codes)):
        logs[levels - 1 - codes[row]] += weights[row]
    for k in range(levels):
        deviance -= 2 * (logs[k] - 1e-3) * math.log(logs[k] / size)
        logs[k] = math.log(logs[k] / size)
    return deviance


@separate
def _disorder(
    terms: Terms, work: Work, weights: np.ndarray, group: int, child: int, count: int
) -> float:
    """Roughly, what the parents say of ordered levels beyond their order: of its curves."""
    total, picks, size = 0.0, work.picks[MEAN_TERMS, : count + 1], dot(weights, work.terms[0])
    for at in range(terms.low[child, 2] + 2, terms.starts[child + 1]):
        solve(work, weights, group, picks, count, at, 0.0)
        total += size - work.vectors[0, count]
    return total


@separate
def fit_levels(bound: Bound, child: int) -> int:
    """Answer with the least cost over the forms, less one parameter's penalty for each parent."""
    terms, work, prices, family = bound.terms, bound.work, bound.prices, bound.request.family
    group = bound.setting.groups[child]
    weights = bound.setting.weights[group]
    levels, codes, ordered = terms.levels[child], terms.codes[child], terms.widths[child] <= 1
    alone, least, strata = _alone(work, weights, codes, levels), np.inf, 0
    if levels <= MOST_UNORDERED or not ordered:
        least, strata = _table(terms, work, weights, child, family)
    if strata:
        least += prices.parameter * ((strata - 1) * (levels - 1) - family[0])
        _keep(work, codes, work.levels[1, 1:levels], 0)
    if strata and (not family[0] or (family[0] == 1 and terms.widths[family[1]] and not ordered)):
        bound.request.savings[-1] = (least - alone) * family[0]  # the table is that regression
        return 0
    for shared in range(1 if ordered else 0, -1, -1):
        count = fixed = list_linear(terms, work, family, 2)
        slopes, work.state[w.BUILT] = 1 if shared else levels - 1, 0
        residuals = work.lines[w.RESIDUAL : w.RESIDUAL + 1] if shared else work.levels[1, 1:levels]
        price = prices.term + prices.parameter * (slopes - 1)
        if shared:
            count = list_linear(
                terms,
                work,
                family,
                best_scale(terms, work, weights, group, family, terms.scales[child, 2]),
            )
            start_probit(work, weights, group, levels, count, terms.scales[child, 2])
        for turn in range(2):
            if shared:
                cost = fit_probit(work, weights, codes, levels, count)
            else:
                cost = fit_logistic(work, weights, codes, levels, count)
            cost += prices.parameter * ((fixed - 1) * slopes - family[0]) + price * (count - fixed)
            if cost < least:
                least = cost
                _keep(work, codes, residuals, count - fixed)
            if turn or cost == np.inf or not family[0]:
                break
            count = extend(
                terms, work, weights, group, family, count, residuals, work.lines[w.MEAN, :0], price
            )
            if count == fixed:
                break
            for at in range(fixed, count):
                work.vectors[4, levels - 2 + at] = 0.0
        if not (shared and terms.exact[child] and 2 < levels <= MOST_UNORDERED):
            break
        # Numbers may be the codes of a category.
        if _disorder(terms, work, weights, group, child, fixed) < prices.parameter * (
            levels - 2
        ) * (fixed - 1):
            break
    bound.request.savings[-1] = least - alone if family[0] else 0.0
    return 0
