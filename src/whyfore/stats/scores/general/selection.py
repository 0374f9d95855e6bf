"""Least squares on a family's terms: stepwise selection, by way of their Gram matrix."""

import math

import numpy as np

from whyfore.core.compiling import inlined, separate
from whyfore.stats.scores.general.arithmetic import (
    add,
    clip,
    cross,
    deviation,
    dot,
    multiply,
    sweep,
    weighted_dot,
)
from whyfore.stats.scores.general.terms import Terms
from whyfore.stats.scores.general.work import BUILT, MAX_BUILT, MAX_EXTRA, SPARE, Work

COLLINEAR = 2e-5  # single precision cannot tell a term with less of its variance left from none
MEAN_TERMS, SPREAD_TERMS, POOL, FACTORS, MADE_OF = range(5)
UNCACHED = -1  # in place of a group, for weights of the moment


@separate
def gram(
    work: Work, weights: np.ndarray, group: int, one: int, others: np.ndarray, out: np.ndarray
) -> None:
    """One term's weighted products with others. Those of the table's own terms are remembered."""
    count = len(work.terms) - len(work.built)
    for at in range(len(others)):
        # In a fixed order, so that what is remembered changes no digit.
        low, high = min(one, others[at]), max(one, others[at])
        key = (group * count * (count + 1) + high * (high + 1)) // 2 + low + 1
        slot = work.known[key & (len(work.known) - 1)]
        if high < count and slot[0] == key:
            out[at] = slot[1]
            continue
        out[at] = weighted_dot(weights, work.terms[low], work.terms[high])
        if high < count:
            slot[0], slot[1] = key, out[at]


@separate
def list_linear(terms: Terms, work: Work, family: np.ndarray, scale: int) -> int:
    """Start the mean's terms: the constant, and each parent's line or indicators."""
    chosen, count = work.picks[MEAN_TERMS], 1
    chosen[0] = 0
    for slot in range(1, family[0] + 1):
        for step in range(max(terms.widths[family[slot]], 1)):
            chosen[count] = terms.scales[family[slot], scale] + step
            count += 1
    return count


@separate
def solve(
    work: Work,
    weights: np.ndarray,
    group: int,
    picks: np.ndarray,
    fixed: int,
    target: int,
    price: float,
) -> int:
    """Regress a term on `picks`, less any past the first `fixed` that gains under `price`.

    Gives how many are left. Their coefficients, then the residual sum of squares, are put in the
    first of `vectors`. The last of `picks` is only room for the target.
    """
    matrix, out, count = work.matrix, work.vectors[0], len(picks) - 1
    picks[count] = target
    if group == UNCACHED:
        cross(weights, work.terms, picks, work.terms, picks, matrix, True)
    for i in range(count + 1):
        if group != UNCACHED:
            gram(work, weights, group, picks[i], picks[: i + 1], matrix[i])
        for j in range(i):
            matrix[j, i] = matrix[i, j]
        out[i] = matrix[i, i]
    size, floor = matrix[0, 0], COLLINEAR * out[count] + 1e-30
    for i in range(count):
        out[i] = 1.0 if matrix[i, i] > COLLINEAR * out[i] + 1e-20 else 0.0
        if out[i]:
            sweep(matrix, count + 1, i, 1.0)
        for j in range(0 if out[i] else count + 1):
            matrix[i, j] = matrix[j, i] = 0.0
    while True:
        weakest, least = -1, max(matrix[count, count], floor) * math.expm1(price / size)
        for i in range(fixed, count):
            if out[i] and -(matrix[i, count] ** 2) / matrix[i, i] < least:
                weakest, least = i, -(matrix[i, count] ** 2) / matrix[i, i]
        if weakest < 0:
            break
        sweep(matrix, count + 1, weakest, -1.0)
        out[weakest] = 0.0
    kept = 0
    for i in range(count):
        if out[i] or i < fixed:
            picks[kept], out[kept] = picks[i], out[i] * matrix[i, count]
            kept += 1
    out[kept] = max(matrix[count, count], floor)
    return kept


@separate
def unexplained(work: Work, weights: np.ndarray, group: int, picks: np.ndarray, term: int) -> float:
    """A term's residual sum of squares on the `picks` that were last solved for."""
    products = work.vectors[1]
    gram(work, weights, group, term, picks, products)
    whole = left = weighted_dot(weights, work.terms[term], work.terms[term])
    for i in range(len(picks)):
        for j in range(len(picks)):
            left += products[i] * work.matrix[i, j] * products[j]
    return max(left, COLLINEAR * whole + 1e-30)


@separate
def best_scale(
    terms: Terms, work: Work, weights: np.ndarray, group: int, family: np.ndarray, target: int
) -> int:
    """The parents' scale on which a line fits a term best."""
    best, least = 0, np.inf
    for scale in range(3):
        new = scale == 0
        for parent in family[1 : family[0] + 1]:
            new |= terms.scales[parent, scale] != terms.scales[parent, 0]
        if not new:
            continue
        count = list_linear(terms, work, family, scale)
        solve(work, weights, group, work.picks[MEAN_TERMS, : count + 1], count, target, 0.0)
        if work.vectors[0, count] < least:
            best, least = scale, work.vectors[0, count]
    return best


@separate
def combine(
    work: Work, picks: np.ndarray, factors: np.ndarray, sign: float, out: np.ndarray
) -> None:
    for at in range(len(picks)):
        add(sign * factors[at], work.terms[picks[at]], out)


@separate
def select(
    work: Work,
    weights: np.ndarray,
    group: int,
    chosen: np.ndarray,
    count: int,
    pooled: int,
    residuals: np.ndarray,
    price: float,
) -> int:
    """Forward selection for some residuals, from a pool that starts with the `count` chosen."""
    pool, matrix, responses = work.picks[POOL, :pooled], work.matrix, len(residuals)
    left, floor, squares = work.vectors[1], work.vectors[2], work.vectors[3]
    for at in range(pooled):
        gram(work, weights, group, pool[at], pool[at : at + 1], left[at:])
        floor[at] = 20 * COLLINEAR * left[at] + 1e-20
    size = left[0]
    for k in range(responses):
        squares[k] = weighted_dot(weights, residuals[k], residuals[k]) + 1e-20
    cross(weights, work.terms, pool, residuals, work.counting[:responses], matrix, False)
    total = count
    for step in range(min(count + MAX_EXTRA // 2, pooled)):
        best, most = (step if step < count else -1), -math.expm1(-price / size)
        for at in range(count, pooled if step >= count else 0):
            gain = 0.0
            for k in range(responses if left[at] > floor[at] else 0):
                gain += matrix[k, at] ** 2 / (left[at] * squares[k])
            if gain > most:
                best, most = at, gain
        if best < 0:
            break
        row, scale = (
            matrix[responses + step],
            (left[best] ** -0.5 if left[best] > floor[best] else 0.0),
        )
        gram(work, weights, group, pool[best], pool, row)
        for earlier in range(responses, responses + step):
            factor, other = matrix[earlier, best], matrix[earlier]
            for at in range(pooled):
                row[at] -= factor * other[at]
        for at in range(pooled):
            row[at] *= scale
            left[at] -= row[at] ** 2
        for k in range(responses):
            factor = matrix[k, best] * scale
            squares[k] = max(squares[k] - factor**2, 1e-4 * squares[k])
            for at in range(pooled):
                matrix[k, at] -= factor * row[at]
        chosen[step], total = pool[best], max(total, step + 1)
    return total


@separate
def pool_curves(terms: Terms, work: Work, family: np.ndarray, count: int) -> int:
    """Fill the pool with the mean's terms so far, and with all of each parent's."""
    pool = work.picks[POOL]
    for at in range(count):
        pool[at] = work.picks[MEAN_TERMS, at]
    for slot in range(1, family[0] + 1):
        parent = family[slot]
        for at in range(
            terms.starts[parent], 0 if terms.widths[parent] else terms.starts[parent + 1]
        ):
            pool[count] = at
            count += 1
    return count


@separate
def _pool_products(
    work: Work,
    weights: np.ndarray,
    family: np.ndarray,
    place: int,
    factor: np.ndarray,
    pooled: int,
    residuals: np.ndarray,
    least: float,
) -> int:
    """Add the products of `factor` with low terms of later parents that promise.

    `place` is the factor's among the `FACTORS`, or 0 if it is of no one parent.
    """
    weighted, gains, squares = work.lines[SPARE], work.vectors[1], work.vectors[3]
    slot = place // 3 + 1
    lows = work.picks[FACTORS, 3 * slot : 3 * family[0] + 3]
    multiply(weights, factor, weighted)
    cross(
        weighted, work.terms, lows, residuals, work.counting[: len(residuals)], work.products, False
    )
    for first in range(0, len(lows), 3):
        best = first
        for at in range(first, first + 3):
            gains[at] = 0.0
            for k in range(len(residuals) if lows[at] else 0):
                gains[at] += work.products[k, at] ** 2 / squares[k]
            if gains[at] > gains[best]:
                best = at
        if gains[best] > least and work.state[BUILT] < MAX_BUILT - 3:
            multiply(factor, work.terms[lows[best]], work.built[work.state[BUILT]])
            made = work.picks[MADE_OF, 2 * work.state[BUILT] :]
            made[0], made[1] = place, 3 * slot + best
            pooled = pool_built(work, pooled)
    return pooled


@separate
def _pool_curve_products(
    work: Work,
    weights: np.ndarray,
    factor: np.ndarray,
    curves: np.ndarray,
    pooled: int,
    residuals: np.ndarray,
    least: float,
) -> int:
    """Add the products of `factor` with all of a parent's `curves`, if any of them promises."""
    weighted, most = work.lines[SPARE], 0.0
    multiply(weights, factor, weighted)
    cross(weighted, work.terms, curves, residuals, work.counting[:1], work.products, False)
    for at in range(len(curves)):
        most = max(most, work.products[0, at] ** 2 / work.vectors[3, 0])
    if most > least and work.state[BUILT] + len(curves) < MAX_BUILT - 6:
        for at in range(len(curves)):
            multiply(factor, work.terms[curves[at]], work.built[work.state[BUILT]])
            pooled = pool_built(work, pooled)
    return pooled


@inlined
def pool_built(work: Work, pooled: int) -> int:
    work.picks[POOL, pooled] = (len(work.terms) - len(work.built)) + work.state[BUILT]
    work.state[BUILT] += 1
    return pooled + 1


@separate
def extend(
    terms: Terms,
    work: Work,
    weights: np.ndarray,
    group: int,
    family: np.ndarray,
    count: int,
    residuals: np.ndarray,
    fitted: np.ndarray,
    price: float,
) -> int:
    """Add to the mean's terms the curves and products that pay.

    A `fitted` mean, if not empty, is a factor too, which reaches three parents and more at once.
    Each factor of a product in that mean is then also tried with the other parent's curves.
    """
    pooled, least = pool_curves(terms, work, family, count), 0.7 * price
    for k in range(len(residuals)):
        work.vectors[3, k] = weighted_dot(weights, residuals[k], residuals[k]) + 1e-20
    for at in range(3, 3 * family[0] + 3):
        work.picks[FACTORS, at] = terms.low[family[at // 3], at % 3]
    for at in range(2 * count if len(fitted) else 0):
        made = 2 * (work.picks[MEAN_TERMS, at // 2] - len(terms.values)) + at % 2
        if made < 0:
            continue
        factor = work.terms[work.picks[FACTORS, work.picks[MADE_OF, made]]]
        parent = family[work.picks[MADE_OF, made ^ 1] // 3]
        if not terms.widths[parent]:
            curves = work.counting[terms.starts[parent] : terms.starts[parent + 1]]
            pooled = _pool_curve_products(work, weights, factor, curves, pooled, residuals, price)
    for at in range(3, 3 * family[0]):
        if work.picks[FACTORS, at]:
            factor = work.terms[work.picks[FACTORS, at]]
            pooled = _pool_products(work, weights, family, at, factor, pooled, residuals, least)
    if len(fitted) and work.state[BUILT] < MAX_BUILT - 6:
        square, cube, index = (
            work.built[work.state[BUILT]],
            work.built[work.state[BUILT] + 1],
            work.built[-1],
        )
        size = dot(weights, work.terms[0])
        first, _, second = deviation(weights, fitted, 0.0, 1e30)
        clip(
            fitted,
            first / size,
            math.sqrt(max(second / size - (first / size) ** 2, 1e-12)),
            2.5,
            index,
        )
        multiply(index, index, square)
        multiply(square, index, cube)
        pooled = pool_built(work, pool_built(work, pooled))
        pooled = _pool_products(work, weights, family, 0, index, pooled, residuals, least)
    return select(work, weights, group, work.picks[MEAN_TERMS], count, pooled, residuals, price)
