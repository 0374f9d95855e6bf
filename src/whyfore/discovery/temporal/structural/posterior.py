"""From the links' evidence to their odds, under a prior that the other links revise.

The share of the pairs that are linked, and of the links at each lag, are estimated from the links
themselves (empirical Bayes). A link alone must overcome the whole search, so independent series
seldom get one; among many clear links, a weaker one at a usual lag is believed.
"""

from collections import defaultdict

import numpy as np
from scipy.special import expit

from whyfore.discovery.temporal.structural.evidence import Link
from whyfore.discovery.temporal.structural.window import Window

_LINKS = 0.12  # expected in a table beforehand
_LAG_WEIGHT = 4.0  # the links that the prior over lags is worth
_OWN = 5.0  # the further penalty for drawing a series' link to itself, beyond allowing for it
_ROUNDS = 20


def log_odds(window: Window, links: list[Link]) -> np.ndarray:
    """For each link: that its source acts on its target, and at this lag if a clearer one does."""
    if not links:
        return np.zeros(0)
    lags, sources, targets = np.array([link.place for link in links]).T
    alone, joint = np.array([(link.statistic, link.joint) for link in links]).T
    terms = np.array([window.term_penalties[link.columns].sum() for link in links])
    pair = np.unique(sources * window.width + targets, return_inverse=True)[1]
    lag_penalties = -2 * np.log(window.shares[lags])
    clearest = defaultdict(int, {pair[at]: at for at in np.argsort(alone - terms - lag_penalties)})
    first = np.isin(np.arange(len(links)), [*clearest.values()])
    cross = sources != targets
    further = np.bincount(pair, (terms + lag_penalties) * ~first)[pair]
    shrinkage = -np.expm1(-window.occam)
    evidence = shrinkage * np.where(first, np.maximum(joint - further, alone), alone) - terms
    pairs, believed = window.width * (window.width - 1), np.zeros(len(links))
    for _ in range(_ROUNDS):
        others = believed.sum() - believed
        at_lag = np.bincount(lags, believed)[lags] - believed
        share = (at_lag + _LAG_WEIGHT * window.shares[lags]) / (others + _LAG_WEIGHT)
        # A link within a step may run either way, and the search took the better.
        density = (others + _LINKS) / np.maximum(pairs - others, 1) * np.where(lags, 1, 2)
        odds = evidence / 2 + np.log(np.where(first, density * share, window.shares[lags] / 4))
        odds = np.minimum(odds, np.bincount(pair, odds * first)[pair])
        believed = expit(odds) * (first & cross)
    own = np.array([window.own_penalties[link.columns].sum() for link in links])
    return np.where(cross, odds, (alone - own - _OWN) / 2)
