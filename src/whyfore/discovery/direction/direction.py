"""The verb `direction`."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from whyfore.core.errors import WhyforeError, as_names, counted, listed
from whyfore.core.notes import Note
from whyfore.core.options import verb
from whyfore.discovery.direction.measures import MEANINGS, measured, plain_criteria
from whyfore.discovery.direction.pairs import (
    MOST_ROWS,
    Pair,
    gaussian_p_value,
    independence_p_value,
    on_normal_scores,
    standard_pair,
)
from whyfore.discovery.direction.result import Direction
from whyfore.discovery.direction.weighing import log_odds_terms, parts_of, pooled, stored_weights
from whyfore.stats.missing import complete_cases, incomplete
from whyfore.stats.outliers import find_outliers, left_out_note
from whyfore.stats.sample import Sample
from whyfore.table.duplicates import counted_once
from whyfore.table.reading import read_table
from whyfore.table.schema import NOMINAL
from whyfore.table.table import Table

FEWEST_ROWS = 20
_ROWS_PER_CATEGORY = 5
_WORTH_A_CAUTION = 1  # in log odds
_NO_SIGN, _CLEAR_SIGN = 0.05, 0.0005  # p-values, between which the evidence comes to count
_LEANING = 0.08  # a share of the evidence that keeps its sign, and is too small to name a cause


@verb
def direction(data: Any, x: str, y: str) -> Direction:
    """The probability that x causes y, given that one of the two causes the other.

    It is read from the shape of their joint distribution, and calibrated on simulated pairs.
    """
    if len(as_names(x)) != 1 or len(as_names(y)) != 1:
        raise WhyforeError("A direction is between one variable as x and one as y; name one each.")
    (x,), (y,) = as_names(x), as_names(y)
    if x == y:
        raise WhyforeError(f"{x!r} is both x and y; name two different variables.")
    sample, notes = _usable_rows(read_table(data, columns=sorted([x, y])))
    sample = sample.select(map(sample.names.index, (x, y)))
    terms, told = _evidence(sample)
    log_odds = np.array(list(terms.values()))
    evidence = pd.DataFrame(
        {
            "evidence": list(terms),
            "favours": pd.array([x if t > 0 else y if t < 0 else None for t in log_odds], "str"),
            "log_odds": log_odds,
            "meaning": [MEANINGS[kind] for kind in terms],
        }
    ).sort_values("log_odds", key=abs, ascending=False, kind="stable", ignore_index=True)
    if abs(log_odds.sum()) >= _WORTH_A_CAUTION:
        text = (
            "The probability is calibrated on simulated pairs, and real ones are harder. "
            "What you know of the order in time should overrule it."
        )
        told.append(Note("calibrated-on-simulations", text, (x, y)))
    probability = float(expit(log_odds.sum()))
    return Direction(x, y, probability, evidence, round(sample.size), (*notes, *told))


def _usable_rows(table: Table) -> tuple[Sample, list[Note]]:
    """The complete rows without outliers, in an order of their own."""
    table, repeated = counted_once(table)
    whole = Sample.from_table(table, sorted(table.columns))
    notes = [*table.reading_notes, *repeated]
    if whole.targets is not None and whole.targets.any():
        raise WhyforeError(
            f"An experiment set {listed(np.compress(whole.targets.any(axis=0), whole.names))}, "
            "which shows more than a distribution's shape can; use discover on these columns."
        )
    sample = complete_cases(whole)
    if sample.size < FEWEST_ROWS:
        raise WhyforeError(
            f"A direction needs {FEWEST_ROWS} rows that have both "
            f"{listed(map(repr, whole.names))}, "
            f"but has {sample.size:,.0f}; give more rows."
        )
    if whole.has_missing:
        text = f"Missing values: used the {sample.size:,.0f} complete cases of {whole.size:,.0f}."
        notes.append(Note("complete-case", text, incomplete(whole)))
    sample = sample.take(np.lexsort(sample.values.T))
    if (outliers := find_outliers(sample)).names:
        notes.append(left_out_note(sample.weights[outliers.rows].sum(), outliers.names))
        sample = sample.take(~outliers.rows)
    for name, values, nominal in zip(sample.names, sample.values.T, sample.of_kind(NOMINAL)):
        if values.min() == values.max():
            raise WhyforeError(
                f"{name!r} is constant in the rows that can be used; choose a variable that varies."
            )
        if nominal and (count := len(np.unique(values))) * _ROWS_PER_CATEGORY > min(
            sample.size, MOST_ROWS
        ):
            raise WhyforeError(
                f"{name!r} has {count:,} categories, too many for "
                f"{counted(min(sample.size, MOST_ROWS), 'row')}; "
                "merge some, or declare its type if it holds numbers."
            )
    if table.clock is not None or table.clusters is not None:
        text = "The rows are taken as independent, so the probability may be too far from a half."
        notes.append(Note("rows-taken-as-independent", text, sample.names))
    return sample, notes


def _evidence(sample: Sample) -> tuple[dict[str, float], list[Note]]:
    """The log odds that each kind of evidence gives for the first variable."""
    terms, names = dict.fromkeys(MEANINGS, 0.0), sample.names
    nominal = sample.of_kind(NOMINAL)
    two_valued = [np.isin(one, [one.min(), one.max()]).all() for one in sample.values.T]
    if (nominal | two_valued).all():
        text = (
            f"{listed(names)} are both categories, and any table of counts fits either direction."
        )
        return terms, [Note("pair-categorical", text, names)]
    pair = standard_pair(sample.values, sample.weights, nominal)
    share, notes = _identified(pair, names)
    if share:
        kinds, measures = measured(pair)
        learned = log_odds_terms(*parts_of(pair, measures), stored_weights())
        for kind, term in pooled(zip(kinds, learned), plain_criteria(pair)):
            terms[kind] += share * pair.turn * term
    return terms, notes


def _identified(pair: Pair, names: tuple[str, ...]) -> tuple[float, list[Note]]:
    """The share of the evidence that counts: none for an independent or linear Gaussian pair.

    Little counts if only the scales keep it from being Gaussian, since those are a convention.
    """
    scores = on_normal_scores(pair)
    p_values = independence_p_value(pair), gaussian_p_value(pair), gaussian_p_value(scores)
    bounded = np.clip(p_values, _CLEAR_SIGN, _NO_SIGN)
    dependent, shaped, beyond_scales = np.log(bounded / _NO_SIGN) / np.log(_CLEAR_SIGN / _NO_SIGN)
    notes = []
    if dependent < 0.5:
        text = (
            f"{listed(names)} show little sign of dependence (p = {p_values[0]:.2g}), so perhaps "
            "neither causes the other."
        )
        notes.append(Note("pair-independent", text, names))
    elif shaped < 0.5:
        text = (
            f"{listed(names)} look like a straight line with Gaussian noise or none, which fits "
            "either direction equally well."
        )
        notes.append(Note("pair-linear-gaussian", text, names))
    elif beyond_scales < 0.5:
        text = (
            f"{listed(names)} look like a straight line with Gaussian noise, seen on curved, "
            "rounded or cut-off scales. That fits either direction."
        )
        notes.append(Note("pair-linear-gaussian", text, names))
    return float(dependent * shaped * max(beyond_scales, _LEANING)), notes
