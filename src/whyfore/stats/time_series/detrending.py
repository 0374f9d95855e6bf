"""Deterministic terms: trends, seasonality, level shifts, and each run's own level (fixed effect).

Terms are added one kind at a time, the best supported first. A term that any series needs is
taken out of all of them, which is the same as adding it to every regression: the relations
between the series, and their units, stay as they were.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.stats.time_series.autoregression import Autoregressions
from whyfore.stats.time_series.lagging import interpolated_scores
from whyfore.stats.time_series.periodogram import dominant_period
from whyfore.table.clock import Clock

MIN_ROWS = 20
_MAX_DEGREE = 8
_MAX_HARMONICS = 12
_MAX_ROUNDS = 12


class _Term(NamedTuple):
    """`margin` says, for each series, how far the evidence is past what chance gives."""

    description: str
    margin: np.ndarray
    columns: np.ndarray | None  # None stands for the runs' own levels
    degree: int = 0


class DeterministicTerms:
    """The terms that some series need, found when it is made.

    Attributes:
        degree: that of the polynomial trend.
        found: for each term, in words, the series that showed it.
        terms: each column of `basis`, in words.
        rest, past: the standardised series without the terms, and their autoregressions.
    """

    def __init__(self, values: np.ndarray, clock: Clock) -> None:
        self.clock, self.degree, self.by_run = clock, 0, False
        self.found: dict[str, np.ndarray] = {}
        self.basis, self.terms = np.empty((len(values), 0)), list[str]()
        self.rest = interpolated_scores(values)
        self.past = Autoregressions(self.rest, clock)
        self._by_chance = 2 * math.log(values.shape[1])  # the best of many series scores this more
        for _ in range(_MAX_ROUNDS):
            best = max(self._candidates(), key=lambda term: term.margin.max(), default=None)
            if best is None or best.margin.max() <= 0 or self.basis.shape[1] > len(values) / 4:
                break
            seen = self.found.get(best.description, False)
            self.found[best.description] = seen | (best.margin > 0)
            self._add(best.columns, best.degree, best.description)

    @property
    def size(self) -> int:
        """The degrees of freedom that the terms use up."""
        return self.basis.shape[1] + self.by_run * (len(np.unique(self.clock.run)) - 1)

    def allow_for_line(self) -> None:
        """Take out a straight line even without evidence, as a test for a unit root must."""
        if not self.degree:
            self._add(self._powers(1), 1, "a trend")

    def removed_from(self, values: np.ndarray) -> np.ndarray:
        """The series without the terms, about their old means. Missing values stay missing."""
        if not self.size:
            return values
        means = np.nanmean(values, axis=0)
        rest = self._without_terms(values - means)
        for column in np.flatnonzero(np.isnan(rest).any(axis=0)):
            seen = ~np.isnan(values[:, column])
            both = self._centred(np.column_stack([values[:, column], self.basis])[seen], seen)
            own, terms = both[:, 0], both[:, 1:]
            rest[seen, column] = own - terms @ np.linalg.lstsq(terms, own)[0]
            rest[~seen, column] = np.nan
        return np.asfortranarray(rest + means)

    def note(self, names: Sequence[str]) -> list[Note]:
        """A sentence on what was found, if anything was."""
        seen = {term: listed(np.array(names)[series], 3) for term, series in self.found.items()}
        terms = [f"{term} (seen in {where})" for term, where in seen.items()]
        reason = "from every series, since series that share one look linked when they are not"
        return [Note("detrended", f"Removed {listed(terms)} {reason}.", names)] if terms else []

    def _add(self, columns: np.ndarray | None, degree: int, description: str) -> None:
        if degree:
            powers = range(self.degree + 1, degree + 1)
            self.terms += [f"a trend of degree {k}" if k > 1 else "a linear trend" for k in powers]
        elif columns is not None and columns.shape[1] > 1:
            harmonics = range(1, columns.shape[1] // 2 + 1)
            waves = (f"{wave} {k}" for k in harmonics for wave in ("cosine", "sine"))
            self.terms += [f"{description} ({wave})" for wave in waves]
        elif columns is not None:
            self.terms.append(description.removeprefix("a change point, "))
        self.degree, self.by_run = max(self.degree, degree), self.by_run or columns is None
        terms = self.basis if columns is None else np.hstack([self.basis, columns])
        self.basis = _orthonormal(self._centred(terms))
        self.terms = list(compress(self.terms, map(np.any, self.basis.T)))
        self.basis = self.basis[:, self.basis.any(axis=0)]
        self.rest = np.asfortranarray(self._without_terms(self.rest))
        self.past = Autoregressions(self.rest, self.clock)

    def _centred(self, columns: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        if not self.by_run:
            return columns - columns.mean(axis=0)
        starts, lengths = _stretches(self.clock.run[rows])
        means = np.add.reduceat(columns, starts) / lengths[:, None]
        return columns - np.repeat(means, lengths, axis=0)

    def _without_terms(self, columns: np.ndarray) -> np.ndarray:
        columns = self._centred(columns)
        return columns - self.basis @ (self.basis.T @ columns)

    def _gains(self, columns: np.ndarray) -> np.ndarray:
        terms = self._without_terms(columns)[self.past.rows]
        return self.past.gains(self.past.project(_orthonormal(terms - terms.mean(axis=0))))

    def _candidates(self) -> Iterator[_Term]:
        """Each threshold lets through about one table in 500 that has no such term."""
        if self.degree < min(_MAX_DEGREE, np.ptp(self.clock.step) // 8) or not self.degree:
            yield self._trend()
        span = np.ptp(self.clock.step) + 1
        for name, period in self.clock.cycles:
            if span >= 1.5 * period:
                yield self._season(f"a {name} season", period, 10)
        if steps := dominant_period(self.past, self.clock):
            yield self._season(f"a season of {steps:.4g} steps", steps, 10 + 2 * math.log(span))
        if self.clock.run[0] == self.clock.run[-1]:
            yield self._shift()
        elif not self.by_run:
            yield self._run_levels()

    def _powers(self, degree: int) -> np.ndarray:
        time = 2 * (self.clock.step - self.clock.step.min()) / np.ptp(self.clock.step) - 1
        return np.polynomial.legendre.legvander(time, degree)[:, self.degree + 1 :]

    def _trend(self) -> _Term:
        columns = self._powers(min(self.degree + 4, _MAX_DEGREE))
        margins = self._gains(columns) - 6 * np.arange(1, columns.shape[1] + 1)
        more = int(margins.max(axis=0).argmax()) + 1
        margin = margins[:, :more].max(axis=1) - 5 - self._by_chance
        return _Term("a trend", margin, columns[:, :more], self.degree + more)

    def _season(self, description: str, period: float, threshold: float) -> _Term:
        count = max(1, min(int(period / 2 + 1e-6), _MAX_HARMONICS, len(self.rest) // 10))
        angles = np.outer(self.clock.step % period, np.arange(1, count + 1) * 2 * np.pi / period)
        columns = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(angles), -1)
        margins = self._gains(columns)[:, 1::2] - 4 * np.arange(1, count + 1)
        harmonics = int(margins.max(axis=0).argmax()) + 1
        margin = margins[:, :harmonics].max(axis=1) - threshold - self._by_chance
        return _Term(description, margin, columns[:, : 2 * harmonics])

    def _shift(self) -> _Term:
        """Each series is tried at the point where its means before and after differ most."""
        total, rows = len(self.rest), self.past.rows
        before = np.arange(1, total)
        inside = (before > 0.08 * total) & (before < 0.92 * total)
        weights = inside / np.sqrt(before * (total - before))
        points = np.abs(np.cumsum(self.rest.T, axis=1)[:, :-1] * weights).argmax(axis=1) + 1
        steps = self._without_terms((np.arange(total)[:, None] >= points).astype(float))[rows]
        steps -= steps.mean(axis=0)
        steps /= np.maximum(np.linalg.norm(steps, axis=0), 1e-6)
        margin = self.past.gains((self.past.lags @ steps.T[:, :, None]).mT)[:, 0]
        point = points[margin.argmax()]
        margin = np.where(np.abs(points - point) <= 0.02 * total, margin, 0) - 30 - self._by_chance
        description = f"a change point, a shift of level at {self.clock.label(point)}"
        return _Term(description, margin, (np.arange(total) >= point)[:, None].astype(float))

    def _run_levels(self) -> _Term:
        starts, lengths = _stretches(self.clock.run[self.past.rows])
        sums = np.add.reduceat(self.past.lags, starts, axis=2) / np.sqrt(lengths)
        # A random walk gains about 3 for each run that gets its own mean.
        chance = 3.5 * len(starts) + 6 * math.sqrt(len(starts)) + self._by_chance
        return _Term("each run's own level", self.past.gains(sums.mT)[:, -1] - chance, None)


def _stretches(run: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run starts, and its length."""
    starts = np.flatnonzero(np.diff(run, prepend=-1))
    return starts, np.diff(starts, append=len(run))


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Gram-Schmidt, in order. A column that adds nothing becomes zero."""
    basis = np.array(columns, order="F")
    for position in range(basis.shape[1]):
        column, earlier = basis[:, position], basis[:, :position]
        for _ in range(2):  # the second pass removes the rounding errors of the first
            column -= earlier @ (earlier.T @ column)
        length = math.sqrt(column @ column)
        column *= 1 / length if length > 1e-6 else 0
    return basis
