"""What the pattern of missing values shows: what predicts it, and what decides it."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from whyfore.estimation.rows.data import Data
from whyfore.query.syntax import Indicator

_CHANCE = 1e-5
Cells = Mapping[str, tuple[np.ndarray, np.ndarray | float]]  # for a variable, rows and values


def is_missing(data: Data, name: str) -> np.ndarray:
    return np.isnan(data.numbers(name))


def incomplete(data: Data, names: Iterable[str]) -> list[str]:
    """Those of the variables that have a missing value."""
    lacking = dict(zip(data.sample.names, data.sample.incomplete))
    return [name for name in names if lacking.get(name)]


def with_placeholders(data: Data) -> Data:
    """A value in each cell that its source does not measure, and that no term will read."""
    lacking = incomplete(data, data.table.columns if data.sources else ())
    cells = {name: (data.unrecorded(name), np.nanmin(data.numbers(name))) for name in lacking}
    return filled(data, cells) if cells else data


def usual_value(column: np.ndarray) -> float:
    """The commonest of the observed values, or the middle one if none is common."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    middle = np.searchsorted(counts.cumsum(), counts.sum() / 2)
    return float(values[counts.argmax() if counts.max() > counts.sum() / 5 else middle])


def filled(data: Data, *parts: Cells) -> Data:
    """The data with these rows of each variable set to these values, as in `Table.matrix`."""
    values, names = data.sample.values.astype(float, order="F"), data.sample.names
    for name, (rows, own) in (item for cells in parts for item in cells.items()):
        values[rows, names.index(name)] = own
    data = replace(data, sample=replace(data.sample, values=values))
    for place, name in enumerate(names):
        if isinstance(name, Indicator):  # of an inequality
            known = ~is_missing(data, name.event.variable)
            values[known, place] = data.matching((name.event[:2],))[known]
    return data


def association(data: Data, missing: np.ndarray, other: str, eligible: np.ndarray) -> float:
    """The p-value of missingness against a variable's levels, or against its quartiles."""
    column = data.coded(other)
    rows = eligible & ~np.isnan(column)
    column, counts, missing = column[rows], data.counts[rows], missing[rows]
    if missing.all() or not missing.any():
        return 1.0
    if not data.labels(other):
        column = np.searchsorted(np.quantile(column, [0.25, 0.5, 0.75]), column)
    groups, share = column.astype(np.intp), counts @ missing / counts.sum()
    sizes, excess = np.bincount(groups, counts), np.bincount(groups, counts * (missing - share))
    statistic = np.sum(excess[sizes > 0] ** 2 / sizes[sizes > 0]) / (share * (1 - share))
    return float(chdtrc(max(np.count_nonzero(sizes) - 1, 1), statistic))


def empty_strata(data: Data, names: Iterable[str], others: Iterable[str]) -> dict[str, list[Any]]:
    """For each variable, the pairs of another and its value with which it is never observed.

    A stratum that chance could have emptied does not count.
    """
    codes = {other: _codes(data, other) for other in others if data.labels(other)}
    return {name: list(_empty(data, ~is_missing(data, name), codes)) for name in names}


def strata_without(data: Data, rows: np.ndarray, others: Iterable[str]) -> list[tuple[str, Any]]:
    """The same, for the pairs that none of some rows has."""
    return list(_empty(data, rows, {other: _codes(data, other) for other in others}))


def _codes(data: Data, name: str) -> tuple[np.ndarray, np.ndarray]:
    codes = np.nan_to_num(data.coded(name) + 1).astype(np.int32)
    return codes, np.bincount(codes, data.counts, len(data.labels(name)) + 1)[1:]


def _empty(
    data: Data, seen: np.ndarray, codes: dict[str, tuple[np.ndarray, np.ndarray]]
) -> Iterator[tuple[str, Any]]:
    for other, (column, sizes) in codes.items():
        observed = np.bincount(column, data.counts * seen, len(sizes) + 1)[1:]
        if observed.any():
            rarity = math.log(max(1 - observed.sum() / sizes.sum(), 1e-300))
            for level in np.flatnonzero((observed == 0) & (sizes * rarity < math.log(_CHANCE))):
                yield other, data.labels(other)[level]
