"""A family's cost, and a screen of the variables that might lower it.

Fitting every one-edge change would cost p fits. Score tests on the one fit's residuals estimate
their savings instead, and the search fits only those that its order allows and that promise most.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from whyfore.core.compiling import separate
from whyfore.stats.scores.callback import Callback, address_of, call, compiled_callback
from whyfore.stats.scores.general import work as w
from whyfore.stats.scores.general.arithmetic import clip, cross, deviation, dot, fill, multiply
from whyfore.stats.scores.general.levels import fit_levels
from whyfore.stats.scores.general.numbers import fit_number
from whyfore.stats.scores.general.selection import MEAN_TERMS, POOL, list_linear, solve
from whyfore.stats.scores.general.terms import Terms
from whyfore.stats.scores.general.work import Bound, Prices, Setting, Work
from whyfore.stats.scores.protocol import Request

DOUBT = 0.6  # a test that shows this share of a change's penalty earns it a fit
SLIGHT = 1e-3  # the saving promised for a change that only a fit can judge


def bind(terms: Terms, prices: Prices, setting: Setting, request: Request) -> Callback:
    return bind_with(w.new_work(terms), terms, prices, setting, request)


def bind_with(
    work: Work, terms: Terms, prices: Prices, setting: Setting, request: Request
) -> Callback:
    bound = Bound(terms, work, prices, setting, w.new_screen(terms), request)
    for fitter, children in _fitters(terms):
        work.fitters[children] = address_of(fitter, bound)
    return compiled_callback(_answer, bound)


def compile_steps(terms: Terms, prices: Prices, setting: Setting) -> list[Callable[[], object]]:
    """What `bind` compiles, in parts that can be compiled side by side."""
    parts = terms, w.new_work(terms), prices, setting, w.new_screen(terms)
    bound = Bound(*parts, Request.blank(len(terms.widths)))
    fitting = (partial(address_of, fitter, bound) for fitter, _ in _fitters(terms))
    return [*fitting, partial(compiled_callback, _answer, bound)]


def _fitters(terms: Terms) -> list[tuple[Callable[..., int], np.ndarray]]:
    """The kernels that this table needs, each with a mask of the variables that it fits."""
    kinds = (fit_number, terms.levels == 0), (fit_levels, terms.levels > 0)
    return [(fitter, children) for fitter, children in kinds if children.any()]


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
    size, lows, line = (
        dot(weights, work.terms[0]),
        work.picks[POOL, : family[0]],
        work.lines[w.TEMP],
    )
    for at in range(gains.shape[1]):
        gains[0, at] = gains[1, at] = gains[2, at] = 0.0
    for slot in range(len(lows)):
        lows[slot] = terms.low[family[slot + 1], 0 if terms.widths[family[slot + 1]] else 1]
    for k in range(responses + 1):
        residual = work.levels[2, k] if k < responses else work.lines[w.SPREAD]
        first, _, squares = deviation(weights, residual, 0.0, 1e30)
        squares -= first**2 / size
        if squares < 1e-9:
            fill(0.0, lines[k])
            continue
        clip(residual, first / size, math.sqrt(squares), 1e30, lines[k])
        if k == responses:
            _test(work, weights, screen.in_spread, lines, work.counting[k : k + 1], gains[1], 1.0)
        else:
            multiply(weights, lines[k], line)
            _test(work, line, screen.in_products, work.terms, lows, gains[2], 0.0)
    _test(work, weights, screen.in_mean, lines, work.counting[:responses], gains[0], 1.0)


@separate
def _test(
    work: Work,
    weights: np.ndarray,
    tested: np.ndarray,
    lines: np.ndarray,
    picks: np.ndarray,
    gains: np.ndarray,
    kept: float,
) -> None:
    """Take in the squared products of terms with some lines: their sum if `kept`, or the most."""
    cross(weights, work.terms, tested, lines, picks, work.products, False)
    for at in range(len(tested)):
        gain = gains[tested[at]]
        for k in range(len(picks)):
            gain = max(gain, kept * gain + work.products[k, at] ** 2)
        gains[tested[at]] = gain


@separate
def _list_candidates(bound: Bound, child: int) -> int:
    terms, work, prices = bound.terms, bound.work, bound.prices
    setting, request = bound.setting, bound.request
    family, gains, group = request.family, bound.screen.gains, setting.groups[child]
    weights, listed, slot, responses = setting.weights[group], family[0], 1, work.state[w.RESPONSES]
    count, size = list_linear(terms, work, family, 2), dot(weights, work.terms[0])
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
        if plain > 0.5 and count < 30:  # what the parents explain of it cannot show in a residual
            picks = work.picks[MEAN_TERMS, : count + 1]
            solve(work, weights, group, picks, count, terms.scales[other, 2], 0.0)
            plain *= max(size / work.vectors[0, count], 1.0)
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
