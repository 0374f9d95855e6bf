"""How strong an unmeasured confounder would have to be to explain an adjusted effect away.

The robustness value and the benchmark bound are Cinelli and Hazlett's (2020), from the
least-squares regression of the outcome on the treatment and the covariates. Where that regression
does not fit, the nuisance models' residuals take the place of its own. The E-value is VanderWeele
and Ding's (2017), with their approximate risk ratio exp(0.91 d) for a numeric outcome.
"""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from whyfore.estimation.contrasts import Shift
from whyfore.estimation.efficient.batches import Batch
from whyfore.estimation.figures import figure
from whyfore.estimation.findings import Benchmark, Sensitivity
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inference.intervals import Interval, Parts, Reading, infer
from whyfore.estimation.rows.data import Data
from whyfore.query.syntax import Difference, Event, Node, Probability, Quotient

_CHUNK = 16_384
_AS_GOOD = 0.98  # the share of the linear fit's error that the flexible fit must leave
_AGREES = 3  # standard errors


class _Linear(NamedTuple):
    """The least-squares regression, with the treatment in units of the contrast.

    Attributes:
        unexplained, spread: the residual variances of the outcome and of the treatment.
        shares: each covariate's partial R² with the treatment and with the outcome.
    """

    slope: float
    unexplained: float
    spread: float
    freedom: float
    shares: dict[str, tuple[float, float]]


class Fitted(NamedTuple):
    """What the analysis needs of a contrast's fits, so that it can wait until it is asked for.

    Attributes:
        dose: the treatment, in units of the contrast.
        unexplained, spread: the nuisance models' residual variances, of outcome and treatment.
        imputed: the data are one completed table, whose own regression would overstate them.
    """

    data: Data
    rows: slice | np.ndarray
    covariates: tuple[str, ...]
    dose: np.ndarray
    outcome: np.ndarray
    weights: np.ndarray
    unexplained: float
    spread: float
    imputed: bool


def fitted_in(batch: Batch, imputed: bool) -> Fitted | None:
    assert batch.adjusted is not None
    if (treatment := _treatment(batch)) is None:
        return None
    study, (dose, expected, weights) = batch.study, treatment
    errors = batch.adjusted.projection.residuals, dose - expected
    unexplained, spread = (float(weights @ own**2 / weights.sum()) for own in errors)
    columns = batch.plan.covariates, dose, batch.target, weights
    return Fitted(study.data, study.rows, *columns, unexplained, spread, imputed)


def sensitivity_of(fitted: Fitted, parts: Parts, level: float | None) -> Sensitivity | None:
    """For the contrast of two means, on whatever scale it was asked."""
    data, unexplained, spread = fitted.data, fitted.unexplained, fitted.spread
    if not np.ptp(fitted.outcome):
        return None
    difference, linear = infer(data, Difference(*parts), parts, level), _least_squares(fitted)
    assert difference.value is not None
    effect, reach = difference.value, _nearest(difference.interval, 0)
    fits = (
        linear.freedom > 1
        and not fitted.imputed
        and unexplained >= _AS_GOOD * linear.unexplained
        and abs(linear.slope - effect) <= _AGREES * (difference.standard_error or math.inf)
    )
    if fits:
        effect, unexplained, spread = linear.slope, linear.unexplained, linear.spread
    scale = math.sqrt(unexplained / spread) if spread > 0 else 0.0
    if not scale > 1e-6 * abs(effect):
        return None
    partial_f = abs(effect) / scale
    significant = None if reach is None else _robustness(abs(reach) / scale)
    if fits and reach and level and data.clusters is None and data.survey is None:
        significant = _robustness_at(partial_f, linear.freedom, level)
    ratio = _risk_ratio(fitted, parts, difference, level)
    nearest = _nearest(ratio.interval, 1)
    found = Sensitivity(
        _robustness(partial_f),
        significant,
        _e_value(ratio.value or 0),
        None if nearest is None else _e_value(nearest),
        scale,
        "",
        _benchmark(linear.shares, effect, scale),
    )
    return replace(found, summary=_in_words(found))


def _treatment(batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The treatment in units of the contrast, its expected value, and the rows' weights."""
    study, (treated, control) = batch.study, batch.doses
    if batch.adjusted and (propensity := batch.adjusted.propensity):
        first, second = propensity.score(treated), propensity.score(control)
        weights = study.weights * (study.matching(treated) | study.matching(control))
        return study.matching(treated) * 1.0, first / np.maximum(first + second, 1e-300), weights
    if batch.response is None or len(treated) > 1:
        return None
    (name, high), (_, low) = *treated, *control
    step = high.step - low.step if isinstance(high, Shift) else high - low
    return study.values(name) / step, batch.response.expected[name] / step, study.weights


def _least_squares(fitted: Fitted) -> _Linear:
    data, used, names, dose, outcome, weights = fitted[:6]
    widths = [max(len(data.table.levels.get(name, ())) - 1, 1) for name in names]
    sources = [data.numbers(name)[used] for name in names]
    size, moments = float(weights.sum()), np.zeros((sum(widths) + 3,) * 2)
    for start in range(0, len(weights), _CHUNK):
        rows = slice(start, start + _CHUNK)
        lines = [
            cells[rows] == np.arange(1, width + 1)[:, None] if width > 1 else cells[rows] - cells[0]
            for cells, width in zip([*sources, dose, outcome], [*widths, 1, 1])
        ]
        block = np.vstack([*lines, np.ones(len(weights[rows]))])
        moments += (block * (weights[rows] / size)) @ block.T
    gram = moments[:-1, :-1] - np.outer(moments[-1, :-1], moments[-1, :-1])
    deviations = np.sqrt(gram.diagonal().clip(1e-300))
    gram = gram / deviations / deviations[:, None]
    ends = np.cumsum([0, *widths])
    blocks = [slice(*pair) for pair in pairwise(ends)]
    _, spread, _, on_dose = _regress(gram[:-1, :-1], blocks)
    slopes, unexplained, rank, on_outcome = _regress(gram, blocks)
    return _Linear(
        float(slopes[-1] * deviations[-1] / deviations[-2]),
        float(unexplained * deviations[-1] ** 2),
        float(spread * deviations[-2] ** 2),
        size - rank - 1,
        dict(zip(names, zip(on_dose, on_outcome))),
    )


def _regress(gram: np.ndarray, blocks: list[slice]) -> tuple[np.ndarray, float, int, list[float]]:
    """The last column on the rest: slopes, what is left, the rank, and each block's partial R²."""
    sizes, axes = np.linalg.eigh(gram[:-1, :-1])
    kept = sizes > 1e-10
    inverse = (axes[:, kept] / sizes[kept]) @ axes[:, kept].T
    slopes = inverse @ gram[:-1, -1]
    left = max(float(gram[-1, -1] - slopes @ gram[:-1, -1]), 0)

    def gain(block: slice) -> Any:
        own, variance = slopes[block], inverse[block, block]
        if len(own) == 1:
            return own[0] ** 2 / (variance[0, 0] or math.inf)
        return own @ np.linalg.pinv(variance, hermitian=True) @ own

    shares = [float(one / (one + left + 1e-300)) for one in map(gain, blocks)]
    return slopes, left, int(kept.sum()), shares


def _robustness(partial_f: float) -> float:
    return 2 / (1 + math.sqrt(1 + 4 / partial_f**2)) if partial_f > 1e-150 else 0.0


def _robustness_at(partial_f: float, freedom: float, level: float) -> float:
    """The share that makes the regression's t test fail, at alpha = 1 - level."""
    critical = float(stdtrit(freedom - 1, (1 + level) / 2)) / math.sqrt(freedom - 1)
    if partial_f > max(critical, 1 / critical):  # explaining less of the outcome then does more
        return (partial_f**2 - critical**2) / (1 + partial_f**2)
    return _robustness(partial_f - critical)


def _benchmark(
    shares: dict[str, tuple[float, float]], effect: float, scale: float
) -> Benchmark | None:
    """The covariate whose unmeasured equal would bias the effect most."""
    found = []
    for name, (on_dose, on_outcome) in shares.items():
        if on_dose >= 0.5 or on_outcome >= 1:  # no second variable can explain as much again
            continue
        treatment = on_dose / (1 - on_dose)
        outcome = min((1 + treatment) / (1 - treatment) * on_outcome / (1 - on_outcome), 1)
        bias = scale * math.sqrt(outcome * treatment / (1 - treatment))
        found.append((bias, name, treatment, outcome))
    if not found:
        return None
    bias, name, treatment, outcome = max(found)
    return Benchmark(name, treatment, outcome, effect - math.copysign(bias, effect))


def _risk_ratio(fitted: Fitted, parts: Parts, difference: Reading, level: float | None) -> Reading:
    target = fitted.outcome
    low, high = float(target.min()), float(target.max())
    if ((target == low) | (target == high)).all():
        risks: dict[Node, InfluenceEstimate] = {
            Probability((Event("arm", place),)): replace(
                one, value=(one.value - low) / (high - low), errors=one.errors / (high - low)
            )
            for place, one in enumerate(parts.values())
        }
        if max(risk.value for risk in risks.values()) <= 0:
            return Reading(1.0, difference.interval and (0.0, math.inf))
        return infer(fitted.data, Quotient(*risks), risks, level)
    deviation = math.sqrt(np.cov(target, aweights=fitted.weights, ddof=0))
    numbers = np.array([difference.value, *(difference.interval or ())], float)
    value, *ends = np.exp(np.clip(0.91 * numbers / deviation, -50, 50)).tolist()
    return Reading(value, (ends[0], ends[1]) if ends else None)


def _nearest(interval: Interval | None, null: float) -> float | None:
    return None if interval is None else min(max(null, interval[0]), interval[1])


def _e_value(ratio: float) -> float:
    ratio = max(ratio, 1 / ratio) if ratio > 0 else math.inf
    return ratio + math.sqrt(ratio * (ratio - 1))


def _in_words(found: Sensitivity) -> str:
    text = (
        f"Robustness value {found.robustness_value:.1%}: an unmeasured confounder would erase the "
        "effect if it explained that much of the residual variance of both treatment and outcome"
    )
    if found.robustness_value_interval:
        text += f" ({found.robustness_value_interval:.1%} for the interval to reach no effect)"
    if one := found.benchmark:
        text += f". One as strong as {one.variable} could move the difference to "
        text += figure(one.value)
    text += f". E-value {figure(found.e_value)}"
    if found.e_value_interval:
        text += f" ({figure(found.e_value_interval)} for the interval)"
    return f"{text}."
