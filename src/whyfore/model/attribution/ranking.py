"""The likeliest root cause: a mechanism that changed, and whose change reaches the target.

Contributions alone cannot tell. A fault often takes a variable where the baseline never went, so
that no fitted slope carries it on, and its children look as if they had changed too.
"""

import numpy as np
from scipy import special

from whyfore.model.attribution.mechanisms import Mechanism
from whyfore.model.attribution.result import CHANGED

_USUAL = 2.5  # standard deviations, beyond which a parent's effect is poorly known
_UNKNOWN_SLOPE = 0.5  # the standard deviation of a standardised slope out there
_STEEPNESS, _UNREACHED = 6.0, 0.1
_SHORTEST_TAIL, _LONGEST_TAIL = 5, 250  # rows
_USUAL_SHAPE = 0.1  # the prior mean of a tail's shape; 0 is exponential


def rank(
    mechanisms: list[Mechanism], contributions: np.ndarray, split: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each mechanism's z-score for a change of its own, and its score; the scores sum to 1."""
    centred = [own.values - own.values[:split].mean() for own in mechanisms]
    beyond = [
        np.maximum(abs(values) / own.spread - _USUAL, 0) * (not own.levels)
        for own, values in zip(mechanisms, centred)
    ]
    changed, anomalous, unexplained = np.zeros((3, len(mechanisms)))
    for place, own in enumerate(mechanisms):
        seen = ~np.isnan(own.errors)
        if own.levels:
            changed[place] = anomalous[place] = _label_change(np.where(seen, own.values, -1), split)
            unexplained[place] = changed[place]
            continue
        none = np.zeros(len(seen))
        doubt = _UNKNOWN_SLOPE * np.sqrt(sum((beyond[p] ** 2 for p in own.parents), none))
        errors, fit_variance = own.errors / own.spread, own.fit_variance / own.spread**2
        changed[place] = _change(errors, split, doubt, fit_variance)
        unexplained[place] = _change(errors, split, none, fit_variance)
        anomalous[place] = _change(
            np.where(seen, centred[place] / own.spread, np.nan), split, none, 0
        )

    # A path to the target is as strong as its least anomalous variable. The question itself takes
    # the target as anomalous.
    reach = np.zeros(len(mechanisms))
    reach[-1] = 1
    for place in reversed(range(len(mechanisms))):
        parents = list(mechanisms[place].parents)
        through = np.minimum(reach[place], _belief(anomalous[parents]))
        # The effect of a parent that the fit does not read can only show in the residual.
        unread = ~np.isin(parents, mechanisms[place].inputs)
        through[unread] = np.minimum(through[unread], _belief(unexplained[place]))
        reach[parents] = np.maximum(reach[parents], through)
    total = contributions.sum()
    share = np.clip(contributions / total, 0, 1) * _belief(anomalous[-1]) if total else 0
    scores = _belief(changed) * (1 + changed) * (_UNREACHED + reach + share)
    return changed, scores / scores.sum()


def _belief(z: np.ndarray) -> np.ndarray:
    return special.expit(_STEEPNESS * np.log(np.maximum(z, 1e-3) / CHANGED))


def _change(errors: np.ndarray, split: int, doubt: np.ndarray, fit_variance: float) -> float:
    """The z-score of a change in the errors' mean, size or extreme. They are in units of the
    variable's spread, NaN where missing, and `doubt` is what extrapolation may add to each."""
    seen = ~np.isnan(errors)
    errors, doubt, split = errors[seen], doubt[seen], int(seen[:split].sum())
    errors = errors - errors[:split].mean()
    noise, rows = max(errors[:split].std() or 1.0, 1e-3), len(errors) - split
    variance = max(_mean_variance(errors[:split], rows), noise**2 / rows)
    shift = abs(errors[split:].mean()) / np.sqrt(
        variance + fit_variance + doubt[split:].mean() ** 2
    )
    if rows == 1:
        return float(shift)
    # Doubt may explain larger errors, and never smaller ones.
    wider, narrower = (abs(errors) / np.hypot(noise, extra) for extra in (doubt, 0))
    error = np.sqrt(
        max(_mean_variance(narrower[:split], rows), (1 - 2 / np.pi) / rows)
        + narrower[:split].var() / split
    )
    grown, shrunk = (sizes[split:].mean() - sizes[:split].mean() for sizes in (wider, narrower))
    outlier = _outlier(narrower[:split], wider[split:])
    return float(max(shift, grown / error, -shrunk / error, outlier))


def _outlier(baseline: np.ndarray, sizes: np.ndarray) -> float:
    """The z-score of the largest of these sizes, which a mean over many rows would dilute.

    The baseline's tail is taken as generalised Pareto, averaged over the shapes and scales that
    fit it. So a spike is no surprise where the baseline is spiky, or too short to tell.
    """
    tail = np.sort(baseline)[-1 - min(len(baseline) // 2, _LONGEST_TAIL) :]
    excesses = tail[tail > tail[0] + 1e-6] - tail[0]
    if len(excesses) < _SHORTEST_TAIL or sizes.max() <= max(tail[-1], _USUAL):
        return 0.0
    shapes = np.linspace(0.01, 1, 20)[:, None]
    scales = np.median(excesses) * np.geomspace(0.3, 5, 30)
    fits = -(1 + 1 / shapes) * np.log1p((shapes / scales)[..., None] * excesses).sum(axis=2)
    fits -= len(excesses) * np.log(scales) + shapes / _USUAL_SHAPE
    beyond = -np.log1p(shapes / scales * (sizes.max() - tail[0])) / shapes
    log_p = special.logsumexp(fits + beyond) - special.logsumexp(fits)
    log_p += np.log(len(sizes) * len(excesses) / len(baseline))
    return float(-special.ndtri_exp(min(log_p, 0) - np.log(2)))


def _mean_variance(baseline: np.ndarray, rows: int) -> float:
    """That of a mean of so many consecutive rows, which is larger where the baseline drifts."""
    length = max(min(rows, len(baseline) // 10), 1)
    sums = np.concatenate([[0], baseline.cumsum()])
    return float((sums[length:] - sums[:-length]).var() / length / rows)


def _label_change(codes: np.ndarray, split: int) -> float:
    """The z-score of the G-test that the labels' shares are as they were."""
    parts = (part[part >= 0].astype(np.intp) for part in (codes[:split], codes[split:]))
    table = np.array([np.bincount(part, minlength=int(codes.max()) + 1) for part in parts])
    table = table[:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = 2 * special.xlogy(table, table / expected).sum()
    return float(np.sqrt(max(statistic - table.shape[1] + 2, 0)))
