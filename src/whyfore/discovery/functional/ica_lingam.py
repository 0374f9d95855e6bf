"""ICA-LiNGAM (Shimizu et al. 2006, JMLR 7): a causal order from the unmixing matrix of ICA.

Edges are pruned by the BIC, where the paper uses Wald tests. ICA needs complete rows, so for that
step alone a missing value is imputed by its linear prediction from the rest of its row.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from whyfore.core.errors import WhyforeError
from whyfore.core.notes import Note
from whyfore.core.progress import task
from whyfore.discovery.functional.lingam import graph_for_order
from whyfore.discovery.functional.pipeline import learn_from_noise, precedence
from whyfore.discovery.learner import Found, Problem
from whyfore.stats.sample import Sample
from whyfore.stats.standardising import standardised

_MOST_ITERATIONS = 500
_ROWS_AT_ONCE = 2_000


def learn(problem: Problem, *, penalty: float | None = None) -> Found:
    def fit(part: Problem) -> Found:
        sample = part.sample
        if len(sample.values) <= len(sample.names):
            raise WhyforeError("ica-lingam needs more rows than variables; use `lingam` or `auto`.")
        scores, shares = standardised(_imputed(sample), sample.counts), sample.weights / sample.size
        unmixing, converged = _fast_ica(scores.T, shares, part.seed)
        found = graph_for_order(part, _causal_order(unmixing, precedence(part)), penalty)
        text = "ICA did not converge, as happens when several noises are near Gaussian."
        note = Note("not-converged", text, sample.names)
        return found if converged else replace(found, notes=(*found.notes, note))

    return learn_from_noise(problem, fit, penalty)


def _imputed(sample: Sample) -> np.ndarray:
    scores = standardised(sample.values, sample.counts)
    variances, axes = np.linalg.eigh(sample.correlation)
    precision = (axes / np.maximum(variances, max(-variances[0], 1e-9))) @ axes.T
    for start in range(0, len(scores) * sample.has_missing, _ROWS_AT_ONCE):
        part = scores[start : start + _ROWS_AT_ONCE]
        missing = np.isnan(part)
        pulls, totals = np.where(missing, 0, part) @ precision, missing.sum(axis=1)
        for total in np.unique(totals[totals > 0]):  # rows that lack as many are solved together
            rows = np.flatnonzero(totals == total)[:, None]
            columns = missing[rows[:, 0]].nonzero()[1].reshape(-1, total)
            blocks = precision[columns[:, :, None], columns[:, None]]
            part[rows, columns] = -np.linalg.solve(blocks, pulls[rows, columns, None])[..., 0]
    return scores


def _fast_ica(scores: np.ndarray, shares: np.ndarray, seed: int) -> tuple[np.ndarray, bool]:
    """Symmetric FastICA with the log cosh contrast (Hyvärinen 1999, doi:10.1109/72.761722)."""
    variances, axes = np.linalg.eigh((scores * shares) @ scores.T)
    whitening = (axes / np.sqrt(np.maximum(variances, 1e-12))) @ axes.T
    white = whitening @ scores
    start = np.random.default_rng(seed).normal(scale=0.01, size=whitening.shape)
    rotation = _orthogonal(np.eye(len(white)) + start)
    with task("Unmixing the noises") as work:
        for _ in range(_MOST_ITERATIONS):
            bent = np.tanh(rotation @ white)
            update = (bent * shares) @ white.T - ((1 - bent**2) @ shares)[:, None] * rotation
            previous, rotation = rotation, _orthogonal(update)
            if np.abs((rotation * previous).sum(axis=1)).min() > 1 - 1e-8:
                return rotation @ whitening, True
            work.advance()
    return rotation @ whitening, False


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def _causal_order(unmixing: np.ndarray, before: np.ndarray) -> list[int]:
    """The order under which the largest weight that points backward is smallest."""
    rows, columns = linear_sum_assignment(1 / np.maximum(np.abs(unmixing), 1e-12))
    matched = unmixing[rows[np.argsort(columns)]]
    incoming = np.abs(matched / matched.diagonal()[:, None])
    np.fill_diagonal(incoming, 0)
    incoming[before.T] = np.inf
    left, order = list(range(len(incoming))), []
    while left:
        order.append(left.pop(int(incoming[np.ix_(left, left)].max(axis=1).argmin())))
    return order
