"""Rows that are one observation several times, as after a join or a bootstrap."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from whyfore.core.notes import Note
from whyfore.table.audit import fault
from whyfore.table.schema import CONTINUOUS, COUNT
from whyfore.table.table import Table

_FEWEST_DISTINCT, _FEWEST_REPEATED, _MOST_COLUMNS = 25, 5, 16
_PARTS = 4  # of the numbers, each of which is left out in turn
_NOTICEABLE = 1.1  # a design effect


def observations(table: Table) -> np.ndarray | None:
    """Which observation each row is, numbered from 0; None unless many rows are duplicates.

    Counts, a unit or a clock say what a row is, so with those there are none.
    """
    if table.weights is not None or table.clock is not None:
        return None
    measured = _numbers(table)
    numbers, others = list(measured.values()), (*table.schema, table.regime)
    names = [n for n in others if n and n not in measured and n not in table.set_aside]
    found = _duplicates(numbers, table.frame, names)
    if found is None and len(numbers) < 2 and table.unread is not None:
        unread = table.unread.select_dtypes("floating").iloc[:, :_MOST_COLUMNS]
        if unread.shape[1]:
            return _duplicates([*numbers, *unread.to_numpy(float).T], table.frame, names)
    return found


def counted_once(table: Table) -> tuple[Table, list[Note]]:
    """The table with one row for each observation, and a note if that is fewer."""
    if (found := observations(table)) is None:
        return table, _counts_note(table)
    once = table.take(np.sort(np.unique(found, return_index=True)[1]))
    # A row ID shows itself only now that it no longer repeats.
    faults = {
        name: fault(once, once.frame[name], once.frame[name].nunique()) for name in once.types
    }
    aside = {name: why for name, why in faults.items() if why and why.code == "row-id"}
    remedy = "counts once. If the rows are independent, read the table with `weights` of 1"
    return replace(once, set_aside={**once.set_aside, **aside}), [duplicates_note(found, remedy)]


def duplicates_note(found: np.ndarray, remedy: str) -> Note:
    return Note(
        "duplicate-rows",
        "Rows repeat, as after a join or a bootstrap, in numbers that are too fine to agree by "
        f"chance. The {len(found):,} rows hold {found.max() + 1:,} observations. Each {remedy}.",
    )


def _counts_note(table: Table) -> list[Note]:
    """A sentence if the counts repeat rows that could not recur, as survey weights would."""
    if (counts := table.counts) is None or len(counts) < _FEWEST_DISTINCT:
        return []
    numbers, repeated = _numbers(table), counts >= 2
    if len(numbers) < 2 or repeated.mean() < 0.1:
        return []
    if not _fine(list(numbers.values()), np.zeros(len(counts)), repeated).any():
        return []
    told = (
        "`weights` are read as counts, so they repeat rows whose numbers are too fine to agree by "
        "chance. That makes false edges and directions. If they are survey weights, omit them."
    )
    return [Note("duplicate-rows", told)]


def _numbers(table: Table) -> dict[str, np.ndarray]:
    kinds = {name: own.kind for name, own in table.schema.items() if name not in table.set_aside}
    names = [name for name, kind in kinds.items() if kind in (CONTINUOUS, COUNT)]
    return {name: table.frame[name].to_numpy(float) for name in names[:_MOST_COLUMNS]}


def _duplicates(
    numbers: list[np.ndarray], frame: pd.DataFrame, names: list[str]
) -> np.ndarray | None:
    if not numbers or not np.any(np.diff(np.sort(np.nan_to_num(numbers[0]))) == 0):
        return None
    if _unique(keys := _keys(numbers)).all():
        return None
    levels = _keys([np.zeros(len(keys)), *(pd.factorize(frame[name])[0] for name in names)])
    groups = pd.factorize(_keys([keys, levels]))[0]
    sizes = np.bincount(groups)
    if len(sizes) < _FEWEST_DISTINCT:
        return None
    rows = np.empty(len(sizes), np.intp)
    rows[groups] = np.arange(len(groups))
    fine = _fine([line[rows] for line in numbers], levels[rows], sizes > 1)
    copies = sizes[fine]
    if np.sum(copies > 1) < _FEWEST_REPEATED or copies @ copies < _NOTICEABLE * copies.sum():
        return None
    # Coarse rows, such as all zeros, also agree by chance. They are taken to be copied as often.
    parts = np.where(fine, 1, np.rint(sizes / copies.mean()).clip(1)).astype(np.intp)
    turns = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    return (np.cumsum(parts) - parts)[groups] + turns % parts[groups]


def _fine(numbers: list[np.ndarray], levels: np.ndarray, repeated: np.ndarray) -> np.ndarray:
    """Which distinct rows could not recur by chance. If too few are so, none is trusted.

    Where rows agree by chance, many of them agree in all but a few columns.
    """
    lines = [np.nan_to_num(line) for line in numbers]
    lines.sort(key=lambda line: len(pd.unique(line)))
    fine = np.any([(line != 0) & (line > line.min()) & (line < line.max()) for line in lines], 0)
    parts, alone = min(len(lines), _PARTS), _unique(_keys(lines))
    for part in range(parts if parts > 1 else 0):
        fine &= _unique(_keys(line for at, line in enumerate(lines) if at % parts != part))
    fine &= alone
    least = max(0.5 * repeated.sum(), 3 * np.sum(~alone))
    trusted = fine.mean() > 0.5 and np.sum(fine & repeated) > least
    if len(lines) == 1:  # its chance ties would differ in their levels as often as neighbours do
        differing = np.mean(np.diff(levels[np.argsort(lines[0])]) != 0) * repeated.sum()
        trusted &= differing > 10 * (1 + np.sum(~alone))
    return fine & trusted


def _keys(lines: Iterable[np.ndarray]) -> np.ndarray:
    """A 64-bit hash of each row."""
    frame = pd.DataFrame(dict(enumerate(lines)), copy=False)
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def _unique(keys: np.ndarray) -> np.ndarray:
    return ~pd.Series(keys).duplicated(keep=False).to_numpy()
