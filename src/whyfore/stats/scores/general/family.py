"""A family's cost, and a screen of the variables that might lower it.

Fitting every one-edge change would cost p fits. Score tests on the one fit's residuals estimate
their savings instead, and the search fits only those that its order allows and that promise most.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from whyfore.core.compiling import separate
from whyfore.stats.scores.callback import (
    Callback,
    Kernel,
    call,
    compiled_callback,
    compiled_callbacks,
)
from whyfore.stats.scores.general import work as w
from whyfore.stats.scores.general.arithmetic import clip, cross, deviation, dot, multiply
from whyfore.stats.scores.general.levels import fit_levels
from whyfore.stats.scores.general.numbers import fit_number
from whyfore.stats.scores.general.selection import MEAN_TERMS, POOL, list_linear, solve, unexplained
from whyfore.stats.scores.general.terms import Terms
from whyfore.stats.scores.general.work import Bound, Prices, Setting, Work
from whyfore.stats.scores.protocol import Request

DOUBT = 0.6  # a test that shows this share of a change's penalty earns it a fit
MOST_ADJUSTED = 30  # terms of the parents, for a test to allow for them
SLIGHT = 1e-3  # the saving promised for a change that only a fit can judge


def bind(terms: Terms, prices: Prices, setting: Setting, request: Request) -> Callback:
    return bind_with(w.new_work(terms), terms, prices, setting, request)


def bind_with(
    work: Work, terms: Terms, prices: Prices, setting: Setting, request: Request
) -> Callback:
    bound = Bound(terms, work, prices, setting, w.new_screen(terms), request)
    fitters = _fitters(terms)
    answer, *fitting = compiled_callbacks([_answer, *fitters], bound)
    for callback, children in zip(fitting, fitters.values()):
        work.fitters[children] = callback.function
    return answer


def compile_steps(terms: Terms, prices: Prices, setting: Setting) -> list[Callable[[], object]]:
    """What `bind` compiles, in parts that can be compiled side by side."""
    parts = terms, w.new_work(terms), prices, setting, w.new_screen(terms)
    bound = Bound(*parts, Request.blank(len(terms.widths)))
    return [partial(compiled_callback, kernel, bound) for kernel in (*_fitters(terms), _answer)]


def _fitters(terms: Terms) -> dict[Kernel, np.ndarray]:
    """The kernels that this table needs, each with a mask of the variables that it fits."""
    kinds = {fit_number: terms.levels == 0, fit_levels: terms.levels > 0}
    return {fitter: children for fitter, children in kinds.items() if children.any()}


@separate
def _answer(bound: Bound, child: int) -> int:
    terms, work, prices = bound.terms, bound.work, bound.prices
    setting, request = bound.setting, bound.request
    family, group = request.family, setting.groups[child]
    weights, count = setting.weights[group], family[0]
    for slot in range(count):
        request.others[slot], request.savings[slot] = family[slot + 1], SLIGHT * (2 + slot / count)
    penalty = count * (prices.edge + prices.parameter)
    if count > w.MAX_PARENTS or dot(weights, work.terms[0]) < 2 * count + 2:
        request.savings[-1] = 1e12 * count  # finite, so that required parents can be borne
        return count
    call(work.fitters[child], bound, child)
    cost = request.savings[-1]
    for slot in range(1, 0 if terms.levels[child] else count + 1):
        cost += prices.parameter * max(terms.widths[family[slot]] - 1, 0)
    request.savings[-1] = cost + penalty if cost < 1e12 else 1e12 * count
    if work.state[w.EXPLAIN] or not cost < 1e12:
        return count
    _test_terms(bound, weights)
    return _list_candidates(bound, child)


@separate
def _test_terms(bound: Bound, weights: np.ndarray) -> None:
    """χ² for each term: in the mean, in the spread, and at best in a product with a parent."""
    terms, work, screen, family = bound.terms, bound.work, bound.screen, bound.request.family
    gains, lines, responses = screen.gains, work.levels[0], work.state[w.RESPONSES]
    size, line, products = dot(weights, work.terms[0]), work.lines[w.TEMP], work.products
    lows, count = work.picks[POOL, : family[0]], responses
    for slot in range(len(lows)):
        lows[slot] = terms.low[family[slot + 1], 0 if terms.widths[family[slot + 1]] else 1]
    for term in screen.in_products:
        gains[2, term] = 0.0
    for k in range(responses + 1):
        residual = work.levels[2, k] if k < responses else work.lines[w.SPREAD]
        first, _, squares = deviation(weights, residual, 0.0, 1e30)
        squares -= first**2 / size
        unit = math.sqrt(squares) if squares > 1e-9 else np.inf
        clip(residual, first / size, unit, 1e30, lines[k])
        if k == responses:
            count += squares > 1e-9
            break
        multiply(weights, lines[k], line)
        cross(line, work.terms, screen.in_products, work.terms, lows, products, False)
        for at, term in enumerate(screen.in_products):
            for slot in range(len(lows)):
                gains[2, term] = max(gains[2, term], products[slot, at] ** 2)
    cross(weights, work.terms, screen.tested, lines, work.counting[:count], products, False)
    for at, term in enumerate(screen.tested):
        gains[0, term] = 0.0
        for k in range(responses):
            gains[0, term] += products[k, at] ** 2
        gains[1, term] = screen.in_spread[at] * products[responses, at] ** 2 * (count > responses)


@separate
def _list_candidates(bound: Bound, child: int) -> int:
    terms, work, prices = bound.terms, bound.work, bound.prices
    setting, request = bound.setting, bound.request
    family, gains, group = request.family, bound.screen.gains, setting.groups[child]
    weights, listed, slot, responses = setting.weights[group], family[0], 1, work.state[w.RESPONSES]
    count, size = list_linear(terms, work, family, 2), dot(weights, work.terms[0])
    picks = work.picks[MEAN_TERMS, : count + 1]
    if count < MOST_ADJUSTED:
        solve(work, weights, group, picks, count, 0, 0.0)
    for other in range(len(terms.widths)):
        if slot <= family[0] and family[slot] == other:
            slot += 1
            continue
        plain = richer = 0.0
        for at in range(terms.starts[other], terms.starts[other + 1]):
            richer = max(richer, gains[0, at], gains[1, at], gains[2, at])
            if terms.widths[other]:
                plain += gains[0, at]
            elif at < terms.low[other, 1]:
                plain = max(plain, gains[0, at])
        # What the parents explain of it cannot show in a residual.
        if plain > 0.5 and count < MOST_ADJUSTED:
            left = unexplained(work, weights, group, picks[:count], terms.scales[other, 2])
            plain *= max(size / left, 1.0)
        parameters = responses * max(terms.widths[other], 1)
        saving = max(
            plain - DOUBT * (prices.edge + prices.parameter * parameters),
            richer
            - DOUBT * (prices.edge + prices.term + prices.parameter * (responses + parameters - 1)),
            SLIGHT * setting.joint[child, other] * (1 + other / len(terms.widths)),
        )
        if saving > 0 and other != child:
            request.others[listed], request.savings[listed] = other, saving
            listed += 1
    return listed
