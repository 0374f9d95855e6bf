"""Reading a discontinuity design: its running variable, and the rows on each side."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError, counted
from whyfore.core.notes import Note
from whyfore.estimation.designs.comparison import (
    Comparison,
    compared,
    covariates_of,
    effect_in,
    linear_terms,
)
from whyfore.estimation.designs.request import Request
from whyfore.estimation.designs.threshold.local_polynomial import Side
from whyfore.estimation.nuisance.positivity import evident_threshold
from whyfore.estimation.rows.data import Data
from whyfore.stats.standardising import standardised
from whyfore.table.dates import read_times
from whyfore.table.table import Table

_FEWEST_VALUES, _FEWEST_ROWS, _MOST_ROWS = 5, 10, 5_000_000


def read_design(request: Request) -> tuple[Comparison, str, np.ndarray]:
    """The comparison, the running variable, and each row's distance above the cutoff."""
    effect = effect_in(
        request,
        ("ATE", "ETT", "ATT"),
        "Continuity gives the difference in means at the cutoff; ask for ATE(treatment, outcome).",
    )
    running, cutoff, source = request.running, request.cutoff, request.data
    if not isinstance(running, str):
        raise WhyforeError(
            "Regression discontinuity needs `running`, the name of the column that decides the "
            "treatment, and `cutoff`, the value at which it does."
        )
    if running in (effect.treatment, effect.outcome):
        raise WhyforeError(f"{running} is in the query, so it cannot be `running`; name another.")
    if isinstance(source, Table) and source.weights is not None:
        request = replace(request, data=_expanded(source))
    found = compared(request, effect, covariates_of(request, effect, [running]), [running])
    table = found.data.table
    is_clock = isinstance(source, Table) and running == table.time
    if not (table.frame[running].dtype.kind in "iuf" and (is_clock or running in table.schema)) or (
        running in table.levels
    ):
        days = _days_from(table.frame[running], cutoff)
        told = f"{running} holds dates, so it is measured in days from {cutoff}."
        found.notes.append(Note("running-dates", told, running))
        return found, running, days
    scores = table.frame[running].to_numpy(float)
    if isinstance(cutoff, bool) or not isinstance(cutoff, Real) or not math.isfinite(cutoff):
        seen = ~np.isnan(scores + found.dose)
        guess = found.arms and evident_threshold(scores[seen], found.dose[seen] == 1)
        raise WhyforeError(
            f"`cutoff` is the value of {running} at which the treatment changes; give that number."
            + (f" It seems to be {guess[0]:g}." if guess else "")
        )
    return found, running, scores - float(cutoff)


def _days_from(column: pd.Series, cutoff: Any) -> np.ndarray:
    try:
        dates = read_times(column)
    except WhyforeError:
        dates = column
    if dates.dtype.kind != "M":
        raise WhyforeError(
            f"{column.name} is not numeric, so it has no cutoff; name a score, or a column of "
            "dates such as 2024-01-31."
        )
    start = pd.to_datetime(str(cutoff), format="ISO8601", errors="coerce")
    if isinstance(cutoff, Real) or pd.isna(start):
        raise WhyforeError(f"{column.name} holds dates; give `cutoff` as one, such as 2024-01-31.")
    return ((dates - start.tz_localize(None)) / pd.Timedelta(days=1)).to_numpy(float)


def _expanded(table: Table) -> Table:
    """A table of counts with a row for each observation, since neighbours are observations."""
    counts = table.frame[table.weights].to_numpy(float)
    if (counts % 1).any() or counts.sum() > _MOST_ROWS:
        raise WhyforeError(
            f"Regression discontinuity takes whole counts, up to {_MOST_ROWS:,} in all; give "
            f"{table.weights} as `survey_weights` instead."
        )
    rows = table.take(np.repeat(np.arange(len(counts)), counts.astype(int)))
    return replace(rows, frame=rows.frame.drop(columns=table.weights), weights=None)


def sides_of(
    found: Comparison,
    running: str,
    cutoff: float,
    positions: np.ndarray,
    usable: np.ndarray,
    clusters: np.ndarray | None,
) -> tuple[Data, list[Side]]:
    """The rows below the cutoff, and those above."""
    data, rows = found.data, np.flatnonzero(usable)
    positions, dose = positions[rows], found.dose[rows]
    above = (positions > 0) | ((positions == 0) & _cutoff_is_above(positions, dose))
    terms = linear_terms(data, found.covariates)[:, rows]
    columns = np.column_stack([found.outcome[rows], dose, *map(standardised, terms)])
    weights = found.weights[rows]
    sides = []
    for word, own in ("below", ~above), ("above", above):
        own = np.flatnonzero(own)[np.argsort(np.abs(positions[own]), kind="stable")]
        groups = None if clusters is None else clusters[rows[own]]
        sides.append(side := Side(positions[own], columns[own], weights[own], groups, rows[own]))
        if len(own) < _FEWEST_ROWS or len(side.distinct) < _FEWEST_VALUES:
            raise WhyforeError(
                f"{running} has {counted(len(side.distinct), 'distinct value')} {word} the cutoff "
                f"{cutoff:g}, in {counted(len(own), 'row')}; each side needs {_FEWEST_VALUES} "
                f"values and {_FEWEST_ROWS} rows. Check the cutoff, or bring a finer score."
            )
    if found.arms:
        _require_own_cutoff(found.effect.treatment, running, cutoff, positions, dose == 1, above)
    return replace(data, clusters=clusters), sides


def _require_own_cutoff(
    x: str, running: str, cutoff: float, positions: np.ndarray, arm: np.ndarray, above: np.ndarray
) -> None:
    """A sharp design at another value would pass for a fuzzy one at this."""
    for upper in arm, ~arm:
        if upper.all() or not upper.any() or (upper == above).all():
            continue
        if (start := positions[upper].min()) > positions[~upper].max():
            raise WhyforeError(
                f"{x} does not change at {running} = {cutoff:g}, but exactly where {running} "
                f"reaches {cutoff + start:g}; check the cutoff."
            )


def _cutoff_is_above(positions: np.ndarray, dose: np.ndarray) -> bool:
    """Rows at the cutoff go above it, unless they are clearly treated as those just below."""
    at, below, above = positions == 0, positions < 0, positions > 0
    if not (at.any() and below.any() and above.any()):
        return True
    near = [
        np.abs(positions[own]) <= np.quantile(np.abs(positions[own]), 0.1) for own in (below, above)
    ]
    low, high = (dose[own][close] for own, close in zip((below, above), near))
    mean, error = dose[at].mean(), np.sqrt((low.var() + high.var()) / 2 / at.sum())
    return bool(abs(mean - high.mean()) - abs(mean - low.mean()) <= 2 * error)
