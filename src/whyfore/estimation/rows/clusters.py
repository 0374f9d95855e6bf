"""Which rows are independent of each other: as declared, or as an unnamed column shows."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc, ndtr

from whyfore.core.errors import WhyforeError
from whyfore.core.notes import Note
from whyfore.estimation.rows.data import Data
from whyfore.estimation.rows.lagged import LaggedTable
from whyfore.stats.strata import strata
from whyfore.table.clock import Clock
from whyfore.table.dates import read_times
from whyfore.table.duplicates import duplicates_note, observations
from whyfore.table.schema import BINARY, ORDINAL
from whyfore.table.spellings import MISSING_WORDS
from whyfore.table.table import Table

_FEWEST, _FEW_EFFECTIVE, _MANY = 4, 10, 30  # groups
_ALPHA, _NOTICEABLE = 1e-3, 1.15  # over all the columns tried; a design effect
_HEAD = 200
_GROUP_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key)\d*$|^id[\W_]|cluster|unit|subject|patient|person|participant|user"
    r"|customer|household|family|site|cent(er|re)|clinic|hospital|school|class|village|city|town"
    r"|county|district|state|country|firm|store|batch|psu)|[a-z]I[Dd]$"
)
_TIME_NAME = re.compile(r"(?i)(^|[\W_])(date|time|timestamp|day|week|month|period|t)$|^date")
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}(\1\d{1,4}([ T].*)?)?")


class Dependence(NamedTuple):
    clusters: np.ndarray
    design_effect: float
    p_value: float
    note: Note


def cluster_column(cluster: str | bool | None) -> str | None:
    """The column that the option names, if any."""
    if cluster is True:
        raise WhyforeError("`cluster` is the name of a column, or False for independent rows.")
    return None if cluster is False else cluster


def declared_clusters(table: Table) -> np.ndarray | None:
    """Each row's cluster; for one long series, its stretch of time."""
    clusters, clock = table.clusters, table.clock
    if isinstance(table, LaggedTable) and clock is not None:
        # Given their own past, a series' rows hardly depend on each other.
        runs = clock.run if clock.run.max() >= _MANY else clock.blocks()
        return np.unique(runs, return_inverse=True)[1]
    if clock is not None and table.cluster is None and (clusters is None or not clusters.any()):
        return _stretches(clock.step)
    return clusters


def _stretches(times: np.ndarray) -> np.ndarray:
    """A few long ones, since dependence across their edges is missed (Bester and others, 2011)."""
    steps = np.unique(times, return_inverse=True)[1]
    count = int(steps.max()) + 1
    return Clock.consecutive(count).blocks(-(-count // max(round(1.5 * count ** (1 / 3)), 8)))[
        steps
    ]


def measured_once(data: Data, clusters: np.ndarray) -> Iterator[str]:
    """The numeric variables that have one value for each cluster."""
    first = np.unique(clusters, return_index=True)[1][clusters]
    for name, own in data.table.schema.items():
        measured = own.is_numeric and own.kind != BINARY and name != data.table.cluster
        if measured and np.array_equal((line := data.numbers(name))[first], line, equal_nan=True):
            yield name


def with_clusters(data: Data, clusters: np.ndarray | None, asked: Collection[str]) -> Data:
    """The data in these clusters. A cluster's own measurement is a number, however few they are."""
    if clusters is None:
        return data
    schema, count = data.table.schema, clusters.max() + 1
    measured = {
        name
        for name in measured_once(data, clusters)
        if schema[name].kind == ORDINAL and not schema[name].declared and name not in asked
        if 3 * len(schema[name].levels) > count
    }
    return replace(data, clusters=clusters, doses=data.doses | measured)


class Candidate(NamedTuple):
    """A column that nothing names: each row's place in time, and its group, if it can be either."""

    name: str
    numeric: bool
    steps: np.ndarray | None
    codes: np.ndarray | None


def candidates_in(table: Table) -> list[Candidate]:
    found, regimes = [], table.regimes
    for name, cells in () if table.unread is None or table.weights else table.unread.items():
        # Of several sources, only one may have the column.
        held = cells.notna().groupby(regimes).transform("any") if regimes is not None else None
        own = cells if held is None else cells[held.to_numpy()]
        head, numeric = own.head(_HEAD).dropna(), cells.dtype.kind in "iuf"
        if head.empty or cells.dtype.kind in "bc" or (numeric and (head % 1 != 0).any()):
            continue
        dated = cells.dtype.kind == "M" or (not numeric and _DATE.fullmatch(str(head.iloc[0])))
        steps = _steps(cells) if dated or _TIME_NAME.search(str(name)) else None
        found.append(Candidate(str(name), numeric, steps, _codes(cells, numeric, len(own))))
    return [one for one in found if one.steps is not None or one.codes is not None]


def _codes(cells: pd.Series, numeric: bool, rows: int) -> np.ndarray | None:
    try:
        codes, values = pd.factorize(cells, sort=numeric)
    except TypeError:  # cells that are lists or the like
        return None
    kept = np.ones(len(values), bool)
    if not numeric:  # a file's cells come as they were spelt
        kept = ~values.astype(str).str.casefold().isin([*MISSING_WORDS, ""])
        codes = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[codes]
    # A column that is often empty, as a date of death is, records an outcome and not a group.
    return (
        codes if _FEWEST <= kept.sum() <= 0.9 * rows and (codes >= 0).sum() > 0.8 * rows else None
    )


def evident_dependence(
    candidates: Sequence[Candidate], errors: np.ndarray | float, weights: np.ndarray | float
) -> Dependence | None:
    """The candidate along which the errors most clearly agree."""
    errors = np.asarray(errors)
    if errors.ndim == 0 or not errors.any():
        return None
    used = errors != 0
    weights = (weights * np.ones(len(errors)))[used]
    tried = [found for one in candidates for found in _tests(one, used, errors[used], weights)]
    clear = [
        one
        for one in tried
        if one.p_value < _ALPHA / len(tried) and one.design_effect > _NOTICEABLE
    ]
    return max(clear, key=lambda one: one.design_effect, default=None)


def or_duplicates(table: Table, shown: Dependence | None) -> Dependence | None:
    """The dependence that was shown, unless its clusters part the copies of a duplicate row."""
    if (found := observations(table)) is None:
        return shown
    first = np.unique(found, return_index=True)[1][found]
    if shown and (shown.clusters[first] == shown.clusters).all():
        return shown
    note = duplicates_note(
        found, "is taken as a cluster. If they are not copies, pass cluster=False"
    )
    return Dependence(found, float(np.bincount(found)[found].mean()), 0.0, note)


def _tests(
    candidate: Candidate, used: np.ndarray, errors: np.ndarray, weights: np.ndarray
) -> Iterator[Dependence]:
    name, numeric, steps, codes = candidate
    advice = "If the rows are independent, pass cluster=False."
    if steps is not None:
        # Neighbours in time are compared, since a few long stretches would give a weak test.
        totals = np.bincount(steps[used], errors)
        products = totals[1:] * totals[:-1]
        score = products.sum() / (np.sqrt(products @ products) + 1e-300)
        effect = (totals @ totals + 2 * products.sum()) / (errors @ errors)
        told = f"Rows close in {name} are correlated, so long stretches of it are taken as "
        note = Note("dependent-rows", f"{told}clusters. {advice}", name)
        yield Dependence(_stretches(steps), float(effect), float(ndtr(-score)), note)
    if codes is None:
        return
    clusters = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
    groups = strata([clusters[used]], len(errors))
    known = codes[used] >= 0  # rows with no value would pass for many small groups
    labelled = groups[known]  # which are numbered before those
    if known.any() and _names_groups(name, numeric, labelled, errors[known], weights[known]):
        told = f"Rows that share a value of {name} are correlated, so its "
        note = Note(
            "dependent-rows",
            f"{told}{labelled.max() + 1:,} groups are taken as clusters. {advice}",
            name,
        )
        totals = np.bincount(groups, errors)
        effect = float(totals @ totals / (errors @ errors))
        yield Dependence(clusters, effect, _p_value(labelled, errors[known]), note)
        if hidden := _within_arms(groups, errors, weights):
            yield Dependence(clusters, *hidden, note)


def _within_arms(
    groups: np.ndarray, errors: np.ndarray, weights: np.ndarray
) -> tuple[float, float] | None:
    """The design effect and p-value from all residuals alike, if a few groups make up an arm.

    That arm's mean absorbs what its groups share, so only the other groups can show it.
    """
    squares = np.bincount(groups, weights) ** 2
    together = squares.sum() / (weights @ weights + 1e-300)
    if (
        together <= 1
        or not weights.all()
        or squares.sum() ** 2 > _FEW_EFFECTIVE * squares @ squares
    ):
        return None
    residuals, sizes = errors / weights, np.bincount(groups)
    totals = np.bincount(groups, residuals)
    products = (totals @ totals - residuals @ residuals) / (sizes @ (sizes - 1))
    correlation = products / np.mean(residuals**2)
    return float(1 + correlation * (together - 1)), _p_value(groups, residuals)


def _steps(cells: pd.Series) -> np.ndarray | None:
    """Each row's place in time, if the column is a long enough clock."""
    try:
        steps, times = pd.factorize(read_times(cells.reset_index(drop=True)), sort=True)
    except WhyforeError:
        return None
    return steps if len(times) >= _MANY and steps.min() >= 0 else None


def _names_groups(
    name: str, numeric: bool, groups: np.ndarray, errors: np.ndarray, weights: np.ndarray
) -> bool:
    """Whether a column labels groups. A measurement, such as a mediator, also predicts errors."""
    sizes = np.bincount(groups)
    if numeric and not _GROUP_NAME.search(name):  # along a measurement, errors change smoothly
        pairs = np.minimum(sizes[1:], sizes[:-1])
        for line in errors, errors * np.sign(weights):
            means = np.bincount(groups, line) / sizes
            if pairs @ np.diff(means) ** 2 < 0.7 * pairs @ (means[1:] ** 2 + means[:-1] ** 2):
                return False
    in_runs = np.count_nonzero(np.diff(groups)) < len(sizes)
    if in_runs or len(sizes) >= _MANY or _GROUP_NAME.search(name):
        return True
    return len(sizes) >= 10 and _p_value(groups, weights) < _ALPHA


def _p_value(groups: np.ndarray, values: np.ndarray) -> float:
    """Analysis of variance, on values pulled in so that no few rows decide."""
    values = values.clip(*np.quantile(values, [0.02, 0.98]))
    values, sizes = values - values.mean(), np.bincount(groups)
    between = (np.bincount(groups, values) ** 2 / sizes).sum()
    within, free = values @ values - between, (len(sizes) - 1, len(values) - len(sizes))
    if min(free) < 1 or between == 0:
        return 1.0
    plain = fdtrc(*free, between / free[0] / (max(within, 1e-12 * between) / free[1]))
    # Groups that only differ in spread mislead that test, but not one against random signs.
    squares = np.bincount(groups, values**2)
    variance = 2 * (squares @ squares - (values**4).sum()) + 1e-300
    dof, totals = 2 * squares.sum() ** 2 / variance, np.bincount(groups, values)
    return float(max(plain, chdtrc(dof, dof * (totals @ totals) / squares.sum())))
