"""The probability of each link.

The model's own odds are too sure where it is slightly wrong: measurement noise, coarse sampling or
a hidden driver leaves faint links beside the strong ones. A logistic regression, fitted by
`benchmarks/fit_series.py` on simulated series with all those faults, corrects them.
"""

import numpy as np
from scipy.special import expit

from whyfore.discovery.temporal.structural.search import Candidates

LINK = np.array([0.21, 0.97, -0.73, -0.22, -0.47, -1.07, -1.73])
_MANY_ROWS = 1_000  # more rows than this raise no further doubt of a faint link


def link_terms(found: Candidates) -> dict[tuple[int, int], np.ndarray]:
    """For each source and target with a link at some lag, the terms that `LINK` weighs."""
    window, odds = found.window, dict[tuple[int, int], float]()
    evidence = np.zeros((window.width, window.width))
    for link, own in zip(found.links, found.log_odds):
        if (pair := (link.source, link.target))[0] != link.target:
            evidence[pair], odds[pair] = max(link.joint, 1), max(odds.get(pair, -np.inf), own)
    either = np.maximum(evidence, evidence.T)
    memory = window.correlation.diagonal(len(window.source.owners))
    return {
        (a, b): np.array(
            [
                1,
                np.arcsinh(own / 2),
                np.log1p(np.minimum(either[a], either[b]).max() / evidence[a, b]),  # by a third
                np.log1p(evidence[b, a] / evidence[a, b]),
                np.log(min(window.size, _MANY_ROWS) / _MANY_ROWS),
                memory[a] * memory[b],
                window.has_factors,
            ]
        )
        for (a, b), own in odds.items()
    }


def link_probabilities(found: Candidates) -> np.ndarray:
    """A pair's clearest link has the pair's probability, and no other link of it has more.

    The correction was fitted on series that have links, so it waits for one that is probable.
    """
    probabilities, terms = expit(found.log_odds), link_terms(found)
    pairs = [(link.source, link.target) for link in found.links]
    clearest = {pairs[at]: at for at in np.argsort(found.log_odds, kind="stable")}
    if any(found.log_odds[clearest[pair]] > 0 for pair in terms):
        for at, pair in enumerate(pairs):
            if pair in terms:
                most = 1 if clearest[pair] == at else probabilities[at]
                probabilities[at] = min(expit(terms[pair] @ LINK), most)
    return probabilities
