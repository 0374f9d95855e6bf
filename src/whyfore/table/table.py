"""A table that has been read and typed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError, counted, listed, unknown_name
from whyfore.core.notes import Note
from whyfore.core.results import Result
from whyfore.table.codes import Taken
from whyfore.table.copies import Copies, keep_one_of_each
from whyfore.table.schema import KINDS, ColumnType, Schema
from whyfore.table.spellings import truth_of

if TYPE_CHECKING:
    from whyfore.table.clock import Clock


SET_ASIDE = "unusable-column"


@dataclass(frozen=True, repr=False, eq=False)
class Table(Result):
    """Rows of data, with a type for each variable.

    Attributes:
        frame: every column that was read, including those of weights, regime, time and unit.
        schema: each variable's type, which every verb obeys.
        weights, regime, time, unit: the names of the columns with those roles, or None.
        targets: for each value of the regime column, the variables that were set there.
        set_aside: why discovery leaves out a variable, such as a constant or a row ID.
        copies: groups of variables that hold the same data, of which discovery keeps one.
        clock: the run and step of each row, when there is a time or a unit.
        cluster: the column whose groups are independent of each other, if `unit` is not.
        missing_codes: by column, each number that was taken as missing, and in how many rows.
        source: the file that was read, if any.
        sources: for a regime, the distribution that its rows are a sample of, where that was
            stated.
    """

    frame: pd.DataFrame
    schema: Schema
    weights: str | None = None
    regime: str | None = None
    targets: Mapping[Any, tuple[str, ...]] = field(default_factory=dict)
    time: str | None = None
    unit: str | None = None
    set_aside: Mapping[str, Note] = field(default_factory=dict)
    copies: Copies = ()
    clock: "Clock | None" = None
    source: str | None = None
    notes: tuple[Note, ...] = ()
    cluster: str | None = None
    missing_codes: Mapping[str, Taken] = field(default_factory=dict)
    sources: Mapping[Any, str] = field(default_factory=dict)
    _unread: pd.DataFrame | None = None
    _labels: pd.Index | None = None

    _DERIVED = ("rows", "types", "levels", "declared")

    @cached_property
    def types(self) -> Mapping[str, str]:
        """The schema in coarser words: "numeric", "binary" or "category" for each variable."""
        return {name: column.family for name, column in self.schema.items()}

    @cached_property
    def levels(self) -> Mapping[str, tuple[Any, ...]]:
        """The labels of each binary or categorical variable."""
        return {name: own.levels for name, own in self.schema.items() if not own.is_numeric}

    @property
    def declared(self) -> frozenset[str]:
        """The variables whose type the user gave."""
        return frozenset(name for name, column in self.schema.items() if column.declared)

    @property
    def columns(self) -> tuple[str, ...]:
        """The variables' names."""
        return tuple(self.schema)

    @property
    def counts(self) -> np.ndarray | None:
        """How many observations each row stands for; None when each stands for one."""
        return None if self.weights is None else self.frame[self.weights].to_numpy(float)

    @property
    def rows(self) -> int:
        """The number of observations, which for a table of counts is their sum."""
        counts = self.counts
        return len(self.frame) if counts is None else round(counts.sum())

    @property
    def regimes(self) -> np.ndarray | None:
        """For each row, the position of its regime in `targets`; None without regimes."""
        if self.regime is None:
            return None
        return pd.Index(list(self.targets), dtype=object).get_indexer(self.frame[self.regime])

    @cached_property
    def clusters(self) -> np.ndarray | None:
        """Each row's cluster, numbered from 0. A row that names none is one by itself."""
        if (name := self.cluster or self.unit) is None:
            return None
        codes, known = pd.factorize(self.frame[name])
        return np.where(codes < 0, len(known) + np.cumsum(codes < 0) - 1, codes)

    @property
    def unread(self) -> pd.DataFrame | None:
        """The cells, as they came, of the source's columns that were not chosen."""
        return self._unread

    @property
    def labels(self) -> pd.Index:
        """Each row's label in the data frame that was read; for a file, its position from 0."""
        return self.frame.index if self._labels is None else self._labels

    def require(self, names: Iterable[str]) -> None:
        """Refuse the first name that is not a variable, with the nearest that is."""
        for name in names:
            if name not in self.types:
                raise unknown_name(name, self.types, "a variable of the table")

    def matrix(self, names: Iterable[str]) -> np.ndarray:
        """The variables as floats, column by column in memory. Levels are codes; missing is NaN."""
        names = list(names)
        self.require(names)
        if not any(name in self.levels for name in names):
            chosen = self.frame if names == self.frame.columns.tolist() else self.frame[names]
            return np.asfortranarray(chosen.to_numpy(float))
        values = np.empty((len(self.frame), len(names)), order="F")
        for position, name in enumerate(names):
            if name in self.levels and not self._is_coded(name):
                places, found = pd.factorize(self.frame[name].values)
                code_of = {level: code for code, level in enumerate(self.levels[name])}
                codes = [code_of.get(level, np.nan) for level in found.tolist()]
                values[:, position] = np.array([*codes, np.nan])[places]  # missing is -1
            else:
                values[:, position] = self.frame[name].to_numpy(float)
        return values

    def _is_coded(self, name: str) -> bool:
        """Whether a column's numbers are their own codes, as 0 and 1 are."""
        return self.levels[name] == (0, 1) and self.frame[name].dtype in (np.int64, bool, float)

    def code(self, name: str, value: Any) -> float:
        """What `value`, as a query spells it, is in `matrix`: a level's code or a number."""
        self.require([name])
        if name not in self.levels:
            if isinstance(value, str):
                raise WhyforeError(f"{name} is numeric, so it cannot be {value!r}; give a number.")
            return float(value)
        levels = self.levels[name]
        spelt = [str(level).casefold() for level in levels]
        if value in levels:
            return float(levels.index(value))
        if spelt.count(str(value).casefold()) == 1:
            return float(spelt.index(str(value).casefold()))
        truths = [truth_of(level) for level in levels]
        if None not in truths and truths.count(truth_of(value)) == 1:
            return float(truths.index(truth_of(value)))
        raise WhyforeError(f"{name} is never {value!r}; its values are {listed(levels, 12)}.")

    def with_columns(self, cells: Mapping[str, Any], column_type: ColumnType) -> "Table":
        """The table with more variables, all of one type."""
        schema = Schema({**self.schema, **dict.fromkeys(cells, column_type)})
        return replace(self, frame=self.frame.assign(**cells), schema=schema)

    def take(self, rows: np.ndarray) -> "Table":
        """The rows picked by a mask or by positions, with the same types and levels."""
        clock = None if self.clock is None else self.clock.take(rows)
        frame = self.frame.iloc[rows].reset_index(drop=True)
        return replace(self, frame=frame, clock=clock, _unread=None, _labels=self.labels[rows])

    @property
    def reading_notes(self) -> tuple[Note, ...]:
        """The notes, less those on what discovery would set aside."""
        return tuple(note for note in self.notes if note.code != SET_ASIDE)

    @property
    def name_notes(self) -> tuple[Note, ...]:
        """The notes on names that matched a column in another letter case."""
        return tuple(note for note in self.notes if note.code == "name-case")

    def audited(self) -> "Table":
        """The table with a note on each variable that discovery would set aside."""
        reasons = {**self.set_aside, **keep_one_of_each(self.copies)}
        aside = (
            Note(SET_ASIDE, f"Discovery sets aside {name}: it {why}.", name)
            for name, why in reasons.items()
        )
        return replace(self, notes=(*self.reading_notes, *aside))

    def describe(self) -> str:
        kinds = {
            kind: [name for name, own in self.schema.items() if own.kind == kind] for kind in KINDS
        }
        size = f"Table of {counted(self.rows, 'row')} and {counted(len(self.types), 'variable')}"
        lines = [f"  {kind}: {listed(names, 12)}" for kind, names in kinds.items() if names]
        return "\n".join([size, *lines])
