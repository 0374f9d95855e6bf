"""The probability of each link.

The model's own odds are too sure where it is slightly wrong: measurement noise, coarse sampling or
a hidden driver leaves faint links beside the strong ones. A logistic regression, fitted by
`benchmarks/fit_series.py` on simulated series with all those faults, corrects them.
"""

import numpy as np
from scipy.special import expit

from whyfore.discovery.temporal.structural.search import Candidates

LINK = np.array([0.21, 0.97, -0.73, -0.22, -0.47, -1.07, -1.73])
_PATH, _BESIDE = 0.7, 0.15  # shares of those links' evidence
_MANY_ROWS = 1_000  # more rows than this raise no further doubt of a faint link


def _evidence(found: Candidates) -> np.ndarray:
    """Over [source, target], the χ² of the links between two series."""
    evidence = np.zeros((found.window.width,) * 2)
    for link in found.links:
        evidence[link.source, link.target] = max(link.joint, 1) * (link.source != link.target)
    return evidence


def _beyond_echo(evidence: np.ndarray, a: int, b: int) -> float:
    """From 0 to 1: how far a link stands above what the error in estimated factors would leave.

    That error is measurement noise in every series, so it makes a weaker link along each path of
    two, and a faint one beside each strong link.
    """
    path = np.minimum(evidence[a], evidence[:, b]).max()
    beside = max(evidence[a].max(), evidence[:, b].max())
    return 1 / (1 + (max(_PATH * path, _BESIDE * beside) / evidence[a, b]) ** 4)


def link_terms(found: Candidates) -> dict[tuple[int, int], np.ndarray]:
    """For each source and target with a link at some lag, the terms that `LINK` weighs."""
    window, odds = found.window, dict[tuple[int, int], float]()
    evidence = _evidence(found)
    for link, own in zip(found.links, found.log_odds):
        if (pair := (link.source, link.target))[0] != link.target:
            odds[pair] = max(odds.get(pair, -np.inf), own)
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
    evidence = _evidence(found)
    pairs = [(link.source, link.target) for link in found.links]
    clearest = {pairs[at]: at for at in np.argsort(found.log_odds, kind="stable")}
    if any(found.log_odds[clearest[pair]] > 0 for pair in terms):
        for at, pair in enumerate(pairs):
            if pair in terms:
                most = 1 if clearest[pair] == at else probabilities[at]
                clear = _beyond_echo(evidence, *pair) if found.window.has_factors else 1
                probabilities[at] = min(expit(terms[pair] @ LINK) * clear, most)
    return probabilities
