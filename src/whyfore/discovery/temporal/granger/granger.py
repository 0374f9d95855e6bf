"""Granger causality (Granger, 1969, doi:10.2307/1912791): does a series' past predict another?

An F-test compares the vector autoregression with and without all the lags of the source. Series
that may have a unit root get one more lag, which is not tested, so that the statistic keeps its
distribution (Toda and Yamamoto, 1995, doi:10.1016/0304-4076(94)01616-8). Unordered labels enter
as indicators, which are tested together by Pillai's trace.
"""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from whyfore.core.errors import require_between, require_flag
from whyfore.core.notes import Note
from whyfore.core.progress import task
from whyfore.discovery.learner import Found
from whyfore.discovery.temporal.granger import vector_autoregression as var
from whyfore.discovery.temporal.links import Links
from whyfore.discovery.temporal.preparation.series import Series
from whyfore.stats.independence.fisher import DETERMINED
from whyfore.stats.missing import complete_case_notes, deletion_notes
from whyfore.stats.multiplicity import benjamini_hochberg, holm

_FEWEST_TOGETHER = 3  # the rows on which two labels are expected to meet by chance


class _Tests(NamedTuple):
    statistic: np.ndarray  # over [source, target], for all lags together
    p_value: np.ndarray
    strength: np.ndarray  # over [lag, source, target]
    lag_p_value: np.ndarray


def learn(
    series: Series, *, alpha: float | None = None, pairwise: bool = False, fdr: bool = False
) -> Found:
    """Test every ordered pair of series. One that passes is drawn at its significant lags.

    Args:
        alpha: the family-wise error rate (Holm); with `fdr`, the false discovery rate.
        pairwise: condition on the target's own past alone, and not on the other series.
        fdr: adjust by Benjamini and Hochberg's method.
    """
    require_flag("pairwise", pairwise)
    require_flag("fdr", fdr)
    alpha = (0.05 if fdr else 0.01) if alpha is None else alpha
    require_between("alpha", alpha, 0, 1)
    series.require_lagged_only("granger")
    width, shape = series.width, series.banned.shape
    tests = _Tests(*np.full((2, width, width), np.nan), *np.full((2, *shape), np.nan))
    groups = list(itertools.combinations(range(width), 2) if pairwise else [range(width)])
    if pairwise:  # last, so that a series' link to its own past is tested given nothing else
        groups += [(one,) for one in range(width)]
    rows, numbers = (
        len(series.rows(series.max_lag)),
        list(map(_as_numbers, series.sample.values.T, series.sample.levels)),
    )
    with task("Testing each pair of series", len(groups)) as work:
        for group in groups:
            rows = min(rows, _test_group(series, np.array(group), numbers, tests))
            work.advance()

    tested = ~np.isnan(tests.p_value)
    adjusted = np.ones((width, width))
    adjusted[tested] = (benjamini_hochberg if fdr else holm)(tests.p_value[tested])
    sizes = np.nan_to_num(np.abs(tests.strength), nan=-1)
    lags = (tests.lag_p_value <= alpha / series.max_lag) | (sizes == sizes.max(axis=0))
    pairs, names = np.nonzero(tested), np.array(series.sample.names)
    columns = {"source": names[pairs[0]], "target": names[pairs[1]], "f": tests.statistic[pairs]}
    columns |= {"p_value": tests.p_value[pairs], "adjusted_p_value": adjusted[pairs]}
    text = (
        f"Each p-value is that of the F-test over all lags, corrected for {tested.sum():,} tests "
        f"by {'Benjamini and Hochberg' if fdr else 'Holm'}'s method."
    )
    given = "its own past alone" if pairwise else "the past of all series"
    notes = [prediction_note(given), Note("multiple-testing", text)]
    sample = series.sample
    notes += deletion_notes(sample) if pairwise else complete_case_notes(sample, "granger", rows)
    details = {"rows": rows, "alpha": alpha, "tests": pd.DataFrame(columns)}
    p_values = np.broadcast_to(adjusted, shape)
    present = lags & (p_values <= alpha)
    return Links(series, tests.strength, p_values).found(present, notes, details)


def prediction_note(given: str) -> Note:
    text = (
        "Granger causality is about prediction: a link says that the source's past helps to "
        f"predict the target given {given}, which a hidden common cause can also bring about."
    )
    return Note("granger-prediction", text)


def _as_numbers(values: np.ndarray, levels: int) -> np.ndarray:
    """A series as columns. Rare labels go with the commonest, as no F-test holds for them."""
    if levels <= 2:
        return values[:, None]
    sizes = np.bincount(values[~np.isnan(values)].astype(int), minlength=levels)
    count = max(np.count_nonzero(sizes**2 >= _FEWEST_TOGETHER * sizes.sum()), 2)
    shown = np.argsort(-sizes, kind="stable")[1:count]
    return np.where(np.isnan(values)[:, None], np.nan, values[:, None] == shown)


def _test_group(series: Series, group: np.ndarray, numbers: list[np.ndarray], tests: _Tests) -> int:
    """Fill in the tests among some series, given all of them. Returns the rows used."""
    from scipy.special import betainc, fdtrc

    values, last = np.hstack([numbers[one] for one in group]), series.max_lag
    starts = np.cumsum([0, *(numbers[one].shape[1] for one in group)])
    widths, width = np.diff(starts), starts[-1]
    spare = bool(series.stationary.unit_root[group].any())
    correlation, rows = var.window_correlation(series, last + spare, values, "granger")
    wanted = np.zeros((last + 1 + spare, width), bool)
    wanted[1:] = True
    wanted[last + 1 :] = np.repeat(series.stationary.unit_root[group], widths)
    predictors = np.flatnonzero(wanted)
    # A forbidden link is not tested, but its source is still worth conditioning on.
    fit = var.Regression(correlation, predictors, np.arange(width))
    freedom = len(rows) - len(predictors) - 1.0 - series.stationary.used_dof
    freedom *= series.stationary.effective_share

    def f_test(place: int, lags: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each target: the root of the trace, F, and its p-value."""
        places = np.add.outer(lags * width, range(starts[place], starts[place + 1])).ravel()
        trace, rank = fit.traces(places, starts), np.minimum(len(places), widths)
        above, below = len(places) * widths, rank * (freedom - widths + rank)
        f = trace / np.maximum(rank - trace, DETERMINED) * below / above
        return np.sqrt(trace.clip(0, 1)), f, fdtrc(above, below, f)

    strength = fit.partial_correlations()[: last * width].reshape(last, width, width)
    strength = strength[:, starts[:-1]][..., starts[:-1]]
    p_values = betainc(freedom / 2, 0.5, 1 - strength**2)  # t-tests
    for place, source in enumerate(group):
        labelled = series.sample.levels[group].clip(series.sample.levels[source]) > 2
        for lag in range(last if labelled.any() else 0):
            size, _, p_value = f_test(place, np.array([lag]))
            strength[lag, place, labelled] = size[labelled]
            p_values[lag, place, labelled] = p_value[labelled]
        allowed = ~series.banned[1:, source, group].T
        for lags in filter(any, set(map(tuple, allowed.tolist()))):
            targets = (allowed == lags).all(axis=1)
            _, f, p_value = f_test(place, np.flatnonzero(lags))
            pairs = source, group[targets]
            tests.statistic[pairs], tests.p_value[pairs] = f[targets], p_value[targets]
    block = np.ix_(np.arange(1, last + 1), group, group)
    tests.strength[block] = np.where(series.banned[block], np.nan, strength)
    tests.lag_p_value[block] = np.where(series.banned[block], np.nan, p_values)
    return len(rows)
