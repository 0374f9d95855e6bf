"""A number given its parents: on some scale, a mean, plus noise times a spread."""

import math

import numpy as np

from whyfore.core.compiling import separate
from whyfore.stats.scores.general import work as w
from whyfore.stats.scores.general.arithmetic import (
    ONE,
    F,
    add,
    clip,
    copy,
    deviation,
    dot,
    exp,
    fill,
    vector,
)
from whyfore.stats.scores.general.density import deviance_of
from whyfore.stats.scores.general.selection import (
    MEAN_TERMS,
    POOL,
    SPREAD_TERMS,
    UNCACHED,
    best_scale,
    combine,
    extend,
    list_linear,
    select,
    solve,
)
from whyfore.stats.scores.general.terms import Terms
from whyfore.stats.scores.general.work import Bound, Work

# A selected term pays this for each further parent: it was picked from more, and where many terms
# are needed, more fall just short, for which any variable nearby could stand in.
CROWDING = 1.0
FEW = 2
HUBER = 2.5  # mean absolute residuals, past which a row's weight falls
LONG_TAILED = 1.8  # the mean square over the squared mean size; π/2 if normal


@vector
def _divide(
    residual: np.ndarray, log_spread: np.ndarray, standard: np.ndarray, excess: np.ndarray
) -> None:
    for row in range(len(residual)):
        standard[row] = residual[row] * exp(-log_spread[row])
        excess[row] = min(abs(standard[row]), F(5)) - ONE


@vector
def _reweigh(
    weights: np.ndarray, log_spread: np.ndarray, standard: np.ndarray, level: float, out: np.ndarray
) -> None:
    middle = F(level)
    for row in range(len(out)):
        precision = min(exp(F(2) * (middle - log_spread[row])), F(100))
        out[row] = weights[row] * precision * min(F(HUBER) / (abs(standard[row]) + F(1e-9)), ONE)


@separate
def _fit_mean(
    work: Work, weights: np.ndarray, group: int, count: int, fixed: int, target: int, price: float
) -> int:
    chosen, lines = work.picks[MEAN_TERMS], work.lines
    count = solve(work, weights, group, chosen[: count + 1], fixed, target, price)
    fill(0.0, lines[w.MEAN])
    combine(work, chosen[:count], work.vectors[0], 1.0, lines[w.MEAN])
    copy(work.terms[target], lines[w.RESIDUAL])
    add(-1.0, lines[w.MEAN], lines[w.RESIDUAL])
    return count


@separate
def _fit_spread(
    terms: Terms, work: Work, weights: np.ndarray, group: int, family: np.ndarray, price: float
) -> int:
    """A log-linear model of the residuals' size, by Fisher scoring. Gives its number of terms."""
    lines, chosen, pool = work.lines, work.picks[SPREAD_TERMS], work.picks[POOL]
    excess, size = work.built[-2], dot(weights, work.terms[0])
    fill(
        math.log(deviation(weights, lines[w.RESIDUAL], 0.0, 1e30)[1] / size + 1e-6),
        lines[w.LOG_SPREAD],
    )
    _divide(lines[w.RESIDUAL], lines[w.LOG_SPREAD], lines[w.STANDARD], excess)
    count, pooled, pool[0] = 1, 1, 0
    for slot in range(1, family[0] + 1):
        parent = family[slot]
        for step in range(terms.widths[parent] or 4):
            at = terms.starts[parent] + step
            if not terms.widths[parent]:  # the ranks, the sigmoid, the bowl, and the first curve
                at = terms.low[parent, 1] + step - 1 + (step == 3)
            if at < terms.starts[parent + 1]:
                pool[pooled], pooled = at, pooled + 1
    if family[0] > 1:
        first, _, second = deviation(weights, lines[w.MEAN], 0.0, 1e30)
        spread = math.sqrt(max(second / size - (first / size) ** 2, 1e-12))
        clip(lines[w.MEAN], first / size, spread, 2.5, work.built[-1])
        pool[pooled], pooled = len(work.terms) - 1, pooled + 1
    if family[0] and price < np.inf:
        count = select(work, weights, group, chosen, count, pooled, work.built[-2:-1], price)
    for _ in range(4 if count > 1 else 0):
        solve(work, weights, group, chosen[: count + 1], count, len(work.terms) - 2, 0.0)
        combine(work, chosen[:count], work.vectors[0], 1.0, lines[w.LOG_SPREAD])
        _divide(lines[w.RESIDUAL], lines[w.LOG_SPREAD], lines[w.STANDARD], excess)
    return count - 1


@separate
def _fit_on_scale(
    terms: Terms,
    work: Work,
    price: float,
    weights: np.ndarray,
    group: int,
    family: np.ndarray,
    target: int,
) -> tuple[int, int]:
    """Fit the mean and the spread. Gives the terms that each has beyond the plain ones."""
    lines, best = work.lines, best_scale(terms, work, weights, group, family, target)
    count = fixed = list_linear(terms, work, family, best)
    work.state[w.BUILT], residual = 0, lines[w.RESIDUAL : w.RESIDUAL + 1]
    _fit_mean(work, weights, group, count, fixed, target, 0.0)
    for turn in range(min(family[0], 2) if price < np.inf else 0):
        fitted = lines[w.MEAN, : len(weights) * turn]
        more = extend(terms, work, weights, group, family, count, residual, fitted, price)
        if more == count:
            break
        count = _fit_mean(work, weights, group, more, fixed, target, price)
    uneven, size = 0, dot(weights, work.terms[0])
    for turn in range(2):
        uneven = _fit_spread(terms, work, weights, group, family, price)
        _, sizes, squares = deviation(weights, lines[w.STANDARD], 0.0, 1e30)
        if turn or not family[0] or not (uneven or squares * size > LONG_TAILED * sizes**2):
            break
        level = dot(weights, lines[w.LOG_SPREAD]) / size
        _reweigh(weights, lines[w.LOG_SPREAD], lines[w.STANDARD], level, lines[w.WEIGHTS])
        _rescale(size / (dot(lines[w.WEIGHTS], work.terms[0]) + 1e-30), lines[w.WEIGHTS])
        count = _fit_mean(work, lines[w.WEIGHTS], UNCACHED, count, fixed, target, price)
    return count - fixed, uneven


@vector
def _rescale(factor: float, out: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] *= F(factor)


@separate
def fit_number(bound: Bound, child: int) -> int:
    """Answer with the least cost over the scales, less the parents' penalty.

    Each scale's deviance is taken from that of the same scale with no parent. The Jacobian cancels,
    so the scales can be compared, and a linear Gaussian family costs n log(1 - R²) on any.
    """
    terms, work, prices, family = bound.terms, bound.work, bound.prices, bound.request.family
    group = bound.setting.groups[child]
    weights = bound.setting.weights[group]
    lines, state, least = work.lines, work.state, np.inf
    doubtful = False
    for attempt in range(0 if family[0] else 4, 6):
        scale, plain = attempt // 2, attempt % 2
        target, price = terms.scales[child, scale], np.inf if plain else prices.term
        if (scale and family[0] and target == terms.scales[child, 0]) or (plain and not doubtful):
            continue
        grain = terms.grain[child, scale]
        extra, uneven = _fit_on_scale(terms, work, price, weights, group, family, target)
        level = dot(weights, lines[w.LOG_SPREAD]) / dot(weights, work.terms[0])
        coarse = grain * math.exp(-level)
        cost, shaped = deviance_of(work, weights, lines[w.STANDARD], coarse, prices.parameter)
        # Least squares may pick a term by luck that blurs a sharp edge of the noise.
        doubtful = shaped and 0 < extra + uneven <= FEW
        cost += 2 * dot(weights, lines[w.LOG_SPREAD]) + prices.term * (extra + uneven)
        cost += CROWDING * extra * (family[0] - 1)
        if state[w.EXPLAIN] or np.isnan(work.marginals[child, scale]):
            copy(lines[w.LOGS], lines[w.SPARE])
            own, _ = deviance_of(work, weights, work.terms[target], grain, prices.parameter)
            work.marginals[child, scale] = min(own, terms.ceilings[child, scale])
            add(-1.0, lines[w.LOGS], lines[w.SPARE])
            add(-1.0, lines[w.LOG_SPREAD], lines[w.SPARE])
        cost -= work.marginals[child, scale]
        if cost < least:
            least, state[w.RESPONSES] = cost, 1
            state[w.SCALE], state[w.EXTRA], state[w.UNEVEN], state[w.SHAPED] = (
                scale,
                extra,
                uneven,
                shaped,
            )
            clip(lines[w.STANDARD], 0.0, 1.0, 4.0, work.levels[2, 0])
            copy(work.built[-2], lines[w.SPREAD])
            copy(lines[w.SPARE], lines[w.BEST_LOGS])
    bound.request.savings[-1] = least if family[0] else 0.0
    return 0
