"""How far to trust an adjusted effect: overlap and balance."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from whyfore.estimation.efficient.aipw import Propensity
from whyfore.estimation.findings import Overlap
from whyfore.estimation.rows.data import Values, spelt
from whyfore.stats.quantiles import quantiles

_BINS = 20
_EDGE = 5  # an arm's outermost rows, which cannot support a fit
_MOST_LEVELS_SHOWN = 12


def overlap_of(
    propensity: Propensity, arms: Sequence[Values], among: Values, judged: int = 2
) -> Overlap:
    """The verdict follows the share that weights leave in play, of the first `judged` arms."""
    study = propensity.study
    first, second = (propensity.score(arm) for arm in arms)
    score = first / np.maximum(first + second, 1e-300)
    bins = np.minimum(score * _BINS, _BINS - 1).astype(np.intp)
    shares, effective, kept, unmatched, beyond = [], [], [], 0.0, 0.0
    for arm in arms:
        own, weights = study.matching(arm) * study.weights, propensity.weights(arm, among)
        shares.append(tuple((np.bincount(bins, own, _BINS) / own.sum()).tolist()))
        effective.append(float(study.size / (study.mean(weights**2) or math.inf)))
        kept.append(effective[-1] / own.sum())
        if arm != among and arm in arms[:judged]:
            rare = propensity.score(arm) < 0.1 * study.mean(study.matching(arm))
            unmatched = max(unmatched, study.mean(rare * propensity.population(among)))
            edge = quantiles(propensity.score(arm), own, np.array([min(_EDGE / own.sum(), 0.02)]))
            beyond += study.mean((propensity.score(arm) < edge) * propensity.population(among))
    worst = int(np.argmin(kept[:judged]))
    poor, fair = kept[worst] < 0.2 or unmatched > 0.1, kept[worst] < 0.5 or unmatched > 0.02
    verdict = "poor" if poor else "fair" if fair else "good"
    summary = (
        f"{verdict.capitalize()}: after weighting, the rows with {spelt(arms[worst])} have an "
        f"effective sample size of {effective[worst]:,.0f} ({kept[worst]:.0%} of them)"
    )
    if unmatched >= 0.005:
        summary += f", and {unmatched:.0%} of the population has hardly any like rows in one arm"
    edges = tuple(np.linspace(0, 1, _BINS + 1).tolist())
    names = tuple(map(spelt, arms))
    return Overlap(
        names, edges, tuple(shares), tuple(effective), verdict, f"{summary}.", float(beyond)
    )


def balance_of(propensity: Propensity, arms: Sequence[Values], among: Values) -> pd.DataFrame:
    """Standardised mean differences, before and after weighting."""
    study = propensity.study
    members = [study.matching(arm) for arm in arms]
    weights = np.array([*members, *(propensity.weights(arm, among) for arm in arms)])
    weights *= study.weights
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    lines = []
    for name in propensity.covariates:
        labels, values = study.data.labels(name), study.values(name)
        if len(labels) > 2:
            common = np.argsort(-np.bincount(values.astype(np.intp)))[:_MOST_LEVELS_SHOWN]
            columns = {spelt([(name, labels[k])]): 1.0 * (values == k) for k in sorted(common)}
        else:
            columns = {name: values - values[0]}
        for label, column in columns.items():
            means = weights @ column
            spread = math.sqrt(max(np.mean(weights[:2] @ column**2 - means[:2] ** 2), 0))
            lines.append((label, *((means[::2] - means[1::2]) / (spread or math.inf))))
    return pd.DataFrame(lines, columns=["variable", "before", "after"])
