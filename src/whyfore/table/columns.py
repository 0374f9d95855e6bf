"""One column's cells become numbers or labels, and get a type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_complex_dtype, is_numeric_dtype

from whyfore.core.errors import WhyforeError
from whyfore.core.notes import Note
from whyfore.table.codes import (
    Taken,
    as_written,
    codes_note,
    evident_codes,
    floor_among,
    may_be_top_code,
)
from whyfore.table.groups import MOST_GROUPS
from whyfore.table.raw import RawTable
from whyfore.table.schema import (
    BINARY,
    CONTINUOUS,
    COUNT,
    DECLARABLE,
    NOMINAL,
    ORDINAL,
    ColumnType,
    are_counts,
    kind_of,
)
from whyfore.table.spellings import truth_of
from whyfore.table.text import TextReader, refuse_first

FINGERPRINT_ROWS = 256
MAX_SIZE = 1e150

Declared = str | Sequence[Any] | None


@dataclass(frozen=True, eq=False)
class Column:
    """`pattern` numbers the first cells' values in order of appearance, whatever they are."""

    values: pd.Series
    type: ColumnType
    distinct: int
    missing: int
    pattern: np.ndarray
    may_be_groups: bool


class _Tally(NamedTuple):
    """Numbers in order, with the number of observations of each."""

    distinct: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray | None) -> "_Tally":
        whole = weights is None and values.dtype.kind == "i"
        if whole and int(values.max()) - (low := int(values.min())) < 2**12:
            counts = np.bincount(values.astype(np.intp, copy=False) - low)
            return cls(np.flatnonzero(counts) + low, counts[counts > 0])
        seen = values == values
        if weights is None:
            return cls(*np.unique(values if seen.all() else values[seen], return_counts=True))
        distinct, places = np.unique(values[seen], return_inverse=True)
        return cls(distinct, np.bincount(places, weights[seen]))


def holds_labels(declared: Declared) -> bool:
    if declared is None or isinstance(declared, str):
        return DECLARABLE.get(str(declared)) == NOMINAL
    return any(isinstance(level, str) for level in declared)


class ColumnReader:
    """Types the columns of one table.

    Attributes:
        codes: the numbers that were taken for missing values, with their counts, by column.
    """

    def __init__(
        self, raw: RawTable, types: Mapping[str, Any], decimal: str | None, missing_codes: Any
    ) -> None:
        labels = {name for name, declared in types.items() if holds_labels(declared)}
        self.raw, self._text = raw, TextReader(raw, decimal, labels)
        self.notes, self.codes = self._text.notes, dict[str, Taken]()
        self._missing_codes = missing_codes

    def given_codes(self, name: Any) -> list[Any] | None:
        """What the user said is missing in this column; None leaves it to the values."""
        given = self._missing_codes
        given = (given.get(name) if given else []) if isinstance(given, Mapping) else given
        return None if given is None else list(given)

    def values(self, cells: pd.Series, wanted: str) -> pd.Series:
        """A column with a role, as numbers or as labels. No number in it is a missing code."""
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype(object)
        values = self._values(cells, wanted, None)[0]
        if wanted == CONTINUOUS:
            values = values if values.dtype.kind in "iuf" else values.astype(float)
            self._refuse_extremes(values, np.sort(values.dropna().to_numpy()))
        return values

    def read(
        self,
        cells: pd.Series,
        declared: Declared = None,
        counts: np.ndarray | None = None,
        names_groups: bool = False,
    ) -> Column:
        """`declared` is a type's name, or an ordinal variable's levels in order.

        In a column that `names_groups`, such as clusters, 999 is a name and 042 is not 42.
        """
        order: list[Any] = [] if declared is None or isinstance(declared, str) else list(declared)
        kind = ORDINAL if order else DECLARABLE.get(str(declared))
        labels, given = holds_labels(declared), self.given_codes(cells.name)
        if cells.name in self.raw.coded:
            as_codes = kind in (CONTINUOUS, COUNT) or bool(order and not labels)
            cells = self._decoded(str(cells.name), given, kind != NOMINAL, as_codes)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            order = order or (cells.cat.categories.tolist() if cells.cat.ordered else [])
            order = [level for level in order if level not in (given or ())]
            if kind in (CONTINUOUS, COUNT) and holds_labels(order) and not _as_numbers(order):
                cells, order = self._ranks(cells, order), []
            else:
                labels, cells = labels or kind in (None, ORDINAL), cells.astype(object)
        exact = labels or (names_groups and self.raw.separator is not None)
        values, found = self._values(cells, NOMINAL if exact else kind, given)
        if kind in (CONTINUOUS, COUNT) and values.dtype.kind not in "iuf":
            values, found = values.astype(float), None
        numbers = values.dtype.kind in "iuf"
        if numbers:
            order = _as_numbers(order) or order
            values, tally = self._without_codes(
                values, given, labels or names_groups or bool(order), counts
            )
            distinct, seen = tally.distinct, tally.counts.sum()
        else:
            distinct = np.asarray(values.dropna().unique() if found is None else found, object)
            seen = len(values)
        if kind is None:
            kind = kind_of(distinct.astype(object) if labels else distinct, seen, bool(order))
        else:
            self._require_fit(values, kind, len(distinct), order)
        levels = () if kind in (CONTINUOUS, COUNT) else _levels(distinct.tolist(), order)
        ranks = tuple(map(order.index, levels)) if order and set(levels) <= set(order) else ()
        whole = (
            not (declared or levels) and len(distinct) <= MOST_GROUPS and not (distinct % 1).any()
        )
        pattern = values.array[:FINGERPRINT_ROWS].factorize()[0]
        facts = len(distinct), int(pd.isna(values.array).sum()), pattern, whole
        return Column(values, ColumnType(kind, levels, declared is not None, ranks), *facts)

    def _decoded(self, name: str, given: Any, guess: bool, as_codes: bool) -> pd.Series:
        coded = self.raw.coded[name]
        if taken := coded.taken(missing := coded.missing(given, guess)):
            self.codes[name] = tuple(taken.items())
            self.notes.append(coded.note(name, taken))
        return coded.cells(missing, as_codes).rename(name)

    def _ranks(self, cells: pd.Series, order: list[Any]) -> pd.Series:
        told = f"{cells.name} is read by the ranks of its levels, from 1 for {order[0]!r} to "
        self.notes.append(Note("ranks-used", f"{told}{len(order)} for {order[-1]!r}.", cells.name))
        ranks = cells.cat.set_categories(order).cat.codes + 1.0
        return ranks.where(ranks > 0).astype(float).rename(cells.name)

    def _without_codes(
        self, values: pd.Series, given: list[Any] | None, labels: bool, counts: np.ndarray | None
    ) -> tuple[pd.Series, _Tally]:
        """Numbers with their missing codes made missing, and the tally of the rest."""
        name, array = str(values.name), values.to_numpy()
        tally = _Tally.of(array, counts)
        self._refuse_extremes(values, tally.distinct)
        distinct = as_written(tally.distinct)
        if given is not None:
            codes = [number for code in given for number in _as_numbers([code])]
        else:
            codes = [] if labels else evident_codes(distinct, tally.counts)
            if codes and (floor := floor_among(codes, distinct, name)) is not None:
                codes.remove(floor)
            if name in self.raw.coded:  # a code that its label has let stand is a value
                codes = [code for code in codes if code not in self.raw.coded[name].labels]
            if codes and codes[-1] == distinct[-1] and may_be_top_code(distinct, tally.counts):
                told = (
                    f"In {name}, {codes.pop():.12g} is kept, as it may cap the largest amounts. If "
                    "it marks a missing value, name it in `missing_codes`."
                )
                self.notes.append(Note("missing-code-kept", told, name))
        if not codes or not (coded := np.isin(distinct, codes)).any():
            return values, tally
        taken = dict(zip(distinct[coded].tolist(), tally.counts[coded].tolist()))
        self.codes[name] = (*self.codes.get(name, ()), *taken.items())
        self.notes.append(codes_note(name, taken, evident=given is None))
        kept = values.astype(float).mask(np.isin(array, tally.distinct[coded]))
        return kept, _Tally(tally.distinct[~coded], tally.counts[~coded])

    def _require_fit(self, values: pd.Series, kind: str, distinct: int, order: list[Any]) -> None:
        """Refuse values that their declared type cannot hold."""
        seen = values.dropna()
        if kind == BINARY and distinct > 2:
            raise WhyforeError(f"{values.name!r} cannot be binary: it has {distinct} values.")
        if kind == COUNT:
            refuse_first(self.raw, seen, ~are_counts(seen.to_numpy(float)), "is not a count")
        if kind == ORDINAL and (order or values.dtype.kind not in "iufb"):
            advice = "has no place in the order; give `types` the list of its levels, lowest first"
            refuse_first(self.raw, seen, ~seen.isin(order).to_numpy(), advice)

    def _refuse_extremes(self, values: pd.Series, distinct: np.ndarray) -> None:
        """A column whose squares overflow or vanish would seem to be related to nothing."""
        largest = np.abs(distinct[[0, -1]].astype(float)).max() if len(distinct) else 0
        if largest == 0 or 1 / MAX_SIZE <= largest <= MAX_SIZE:
            return
        sizes = np.abs(values.to_numpy(float))
        advice = "to compute with; correct it, or change the column's unit"
        for wrong, complaint in [
            (np.isinf(sizes), "is not a finite number; correct or empty it"),
            (sizes > MAX_SIZE, f"is too large {advice}"),
            (sizes > 0, f"is too small {advice}"),
        ]:
            refuse_first(self.raw, values, wrong, complaint)

    def _values(
        self, cells: pd.Series, wanted: str | None, given: list[Any] | None
    ) -> tuple[pd.Series, list[str] | None]:
        if cells.dtype == object:
            cells = cells.infer_objects() if not _has_long_integers(cells) else cells
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
            return cells, None
        if infer_dtype(cells) == "boolean":
            return cells.astype("boolean" if cells.hasnans else bool), None
        if is_complex_dtype(cells):
            raise WhyforeError(f"{cells.name!r} holds complex numbers; split it into two columns.")
        if cells.dtype.kind == "m":
            told = f"{cells.name} is a duration, read as days."
            self.notes.append(Note("duration-in-days", told, cells.name))
            return cells.dt.total_seconds() / 86_400, None
        if wanted not in (CONTINUOUS, COUNT) and _has_long_integers(cells):
            return cells.astype(object).where(cells.notna(), None), None
        if is_numeric_dtype(cells):
            return cells.astype(float), None
        words = None if given is None else [_spelt(code) for code in given]
        noted = len(self.notes)
        values, found = self._text.read(cells, wanted, words)
        others = [word for word in words or () if not _as_numbers([word])]
        if values.dtype.kind in "iuf" and len(others) < len(words or ()):
            # Codes among numbers are left to be counted and noted, as in any such column.
            del self.notes[noted:]
            return self._text.read(cells, wanted, others or None)
        return values, found


def _has_long_integers(cells: pd.Series) -> bool:
    """Whether these are IDs that floats, which missing values call for, could not tell apart."""
    return (
        infer_dtype(cells) == "integer" and cells.hasnans and (cells.dropna().abs() > 2**53).any()
    )


def _spelt(code: Any) -> str:
    return code.strip() if isinstance(code, str) else f"{code:.15g}"


def _as_numbers(levels: Sequence[Any]) -> list[float]:
    """The levels as numbers if they all are, as on a command line; else nothing."""
    try:
        return [float(level) for level in levels]
    except (TypeError, ValueError):
        return []


def _levels(found: list[Any], order: list[Any]) -> tuple[Any, ...]:
    found = [int(v) if isinstance(v, float) and v.is_integer() else v for v in found]
    if len(found) == 2 and {truth_of(level) for level in found} == {True, False}:
        return tuple(sorted(found, key=lambda level: bool(truth_of(level))))
    if set(found) <= set(order):
        return tuple(sorted(found, key=order.index))
    return tuple(sorted(found, key=lambda v: (v.casefold(), v) if isinstance(v, str) else (v,)))
