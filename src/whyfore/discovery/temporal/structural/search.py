"""The search for links: the causes of each series in a window."""

from typing import NamedTuple

import numpy as np

from whyfore.discovery.temporal.structural.directions import DIRECTION, direction_terms
from whyfore.discovery.temporal.structural.evidence import Link, links_into, unaided
from whyfore.discovery.temporal.structural.factors import factors_of, move_together, without_factors
from whyfore.discovery.temporal.structural.order import OrderSearch, Pair
from whyfore.discovery.temporal.structural.posterior import log_odds
from whyfore.discovery.temporal.structural.terms import make_terms
from whyfore.discovery.temporal.structural.window import Regression, Size, Window
from whyfore.stats.sample import Sample
from whyfore.table.clock import Clock

_ROUNDS, _MOSTLY_SEEN = 3, 0.97
_HELP = 4.0  # what a true link's χ² commonly gains from the target's other causes


class Candidates(NamedTuple):
    """The links that the search chose, with their log odds before calibration.

    `directions` holds the evidence for the direction of each link within a step, and
    `factors` the columns of hidden factors that each series' regression has.
    """

    window: Window
    links: list[Link]
    log_odds: np.ndarray
    directions: dict[Pair, np.ndarray]
    factors: list[np.ndarray]


def find_links(
    sample: Sample,
    clock: Clock,
    rows: np.ndarray,
    size: Size,
    *knowledge: np.ndarray,
    shapes: int = 3,
) -> Candidates:
    """`knowledge` is the links that are banned, and those demanded; `shapes` is `make_terms`'s."""
    window = _window(sample, clock, rows, size, shapes, *knowledge)
    # Factors join every pair within a step, and hide any true link there.
    if window.has_factors or window.banned[0].all():
        fits, directions = (
            [window.fit(target, ()) for target in range(window.width)],
            dict[Pair, np.ndarray](),
        )
    else:
        # Forecasts in the place of missing values give normal residuals a shape.
        shaped = ~sample.discrete & (window.source.seen.mean(axis=1) > _MOSTLY_SEEN)
        fits, directions = _in_order(OrderSearch(window, shaped))
    links = [link for target, own in enumerate(fits) for link in links_into(window, target, own)]
    factors = [own[0].columns[window.owners[own[0].columns] < 0] for own in fits]
    odds = _unless_overfitted(window, fits, links, log_odds(window, links))
    return Candidates(window, links, odds, directions, factors)


def _unless_overfitted(
    window: Window, fits: list[list[Regression]], links: list[Link], odds: np.ndarray
) -> np.ndarray:
    """The log odds, if some link is probable without the other series' help; else, without it.

    Among many columns and few rows, terms that were picked by luck make each other look clear.
    """
    doubted, cross = [*links], np.array([link.source != link.target for link in links], bool)
    if not (odds[cross] > 0).any():
        return odds
    for at in sorted(np.flatnonzero(cross), key=lambda at: -odds[at]):
        link = links[at]
        statistic = min(unaided(window, fits[link.target], link) + _HELP, link.statistic)
        doubted[at] = link._replace(statistic=statistic, joint=statistic)
        if log_odds(window, [doubted[at]])[0] > 0:  # even as the only link
            return odds
    alone = log_odds(window, doubted)
    return odds if (alone[cross] > 0).any() else alone


def _in_order(search: OrderSearch) -> tuple[list[list[Regression]], dict[Pair, np.ndarray]]:
    """The regressions in the best order, once the links that all the evidence reverses are so."""
    search.search()
    evidence = direction_terms(search)
    for pair in sorted(evidence, key=lambda pair: evidence[pair] @ DIRECTION):
        if evidence[pair] @ DIRECTION < 0:
            search.reverse(*pair)
    fits = [search.family(target, search.order).fits for target in range(search.window.width)]
    return fits, direction_terms(search) if search.reversed else evidence


def _window(
    sample: Sample, clock: Clock, rows: np.ndarray, size: Size, shapes: int, *knowledge: np.ndarray
) -> Window:
    """The window, with any hidden factors taken out of the series and kept as terms of their own.

    Factors that are read from the series hold a little of every lagged effect, and would pass it on
    to all. So they are read again from what the past leaves of the whole series.
    """

    def window_of(
        sample: Sample, factors: np.ndarray, shapes: int, *knowledge: np.ndarray
    ) -> Window:
        terms = make_terms(sample, clock, len(knowledge[0]) - 1, shapes)
        return Window(terms.with_factors(factors), clock.run, rows, size, *knowledge)

    numeric = np.flatnonzero(sample.levels == 0)
    values = make_terms(sample, clock, 0, 0).values[numeric]
    if not move_together(values, clock):
        return window_of(sample, values[:0], shapes, *knowledge)
    factors, free = factors_of(values, clock), np.zeros_like(knowledge[0])
    for _ in range(_ROUNDS):
        window, rest = (
            window_of(without_factors(sample, numeric, factors), factors, 0, free, free),
            values.copy(),
        )
        window.explain(numeric, values)
        for place, target in enumerate(numeric.tolist()):
            _, columns, slopes, _ = window.fit(target, ())[0]
            linked = window.owners[columns] >= 0
            rest[place, rows] -= slopes[linked] @ window.values(columns[linked])
        factors = factors_of(rest, clock)
        del window  # before the next is made
    return window_of(without_factors(sample, numeric, factors), factors, shapes, *knowledge)
