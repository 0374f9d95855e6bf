"""The clock of a time series: which run each row belongs to, and at which step.

Rows are never invented. A skipped date is a jump in `step`, and whatever looks back by a lag asks
the clock for that row, so no lag spans a gap or two runs.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError, counted, listed
from whyfore.core.notes import Note
from whyfore.table.dates import read_times

_DAY = 86400.0
_SPANS: dict[str, dict[str, float]] = {
    "second": {"week": 7 * _DAY, "day": _DAY, "hour": 3600, "minute": 60, "second": 1},
    "month": {"year": 12, "quarter": 3, "month": 1},
}


@dataclass(frozen=True, eq=False)
class Clock:
    """The run and step of each row. Rows are sorted by run, then by step.

    Attributes:
        length: the length of a step in words, such as "1 day".
        cycles: the calendar's cycles, such as ("weekly", 7.0), with their lengths in steps.
        times: each row's date or number, where the table had one.
        units: the name of each run, where the table had a column of them.
    """

    run: np.ndarray
    step: np.ndarray
    length: str = "1 row"
    cycles: tuple[tuple[str, float], ...] = ()
    times: np.ndarray | None = None
    units: np.ndarray | None = None

    @classmethod
    def consecutive(cls, rows: int) -> "Clock":
        """The clock of rows that follow each other in one run."""
        return cls(np.zeros(rows, np.int64), np.arange(rows))

    def take(self, rows: np.ndarray) -> "Clock":
        """The rows picked by a mask or by positions."""
        times = None if self.times is None else self.times[rows]
        return replace(self, run=self.run[rows], step=self.step[rows], times=times)

    @cached_property
    def history(self) -> np.ndarray:
        """For each row, how many steps before it are there without a break."""
        rows = np.arange(len(self.run))
        starts = np.ones(len(rows), bool)
        starts[1:] = (np.diff(self.run) != 0) | (np.diff(self.step) != 1)
        return rows - np.maximum.accumulate(np.where(starts, rows, 0))

    def blocks(self, length: int | None = None) -> np.ndarray:
        """Number the rows by stretches of time, which resampling may take as independent.

        A stretch has `length` rows (by default the root of their number), or is a whole run.
        """
        rows = np.arange(len(self.run))
        length = length or max(1, round(len(rows) ** 0.5))
        new_run = np.diff(self.run, prepend=-1) != 0
        within = rows - np.maximum.accumulate(np.where(new_run, rows, 0))
        return np.cumsum(within % length == 0) - 1

    def label(self, row: int) -> str:
        """A row's time, for a sentence."""
        return f"row {self.step[row] + 1}" if self.times is None else _spelt(self.times[row])

    def named(self, units: pd.Series) -> "Clock":
        """The clock with its runs' names, from each row's."""
        firsts = np.flatnonzero(np.diff(self.run, prepend=-1))
        names = np.empty(self.run.max(initial=-1) + 1, object)
        names[self.run[firsts]] = units.iloc[firsts].tolist()
        return replace(self, units=names)

    def unit(self, run: int) -> str:
        """A run's name."""
        return str(run + 1 if self.units is None else self.units[run])


def put_on_clock(
    frame: pd.DataFrame, time: str | None, unit: str | None, dayfirst: bool | None = None
) -> tuple[pd.DataFrame, Clock, list[Note]]:
    """The rows in order of run and time, indexed by their old places; their clock; and notes."""
    frame, notes = frame.reset_index(drop=True), list[Note]()
    if unit is not None and time is not None and (merged := _respelt_units(frame, unit, time)):
        frame = frame.assign(**{unit: frame[unit].map(lambda name: merged.get(name, name))})
        pairs = listed((f"{label!r} as {usual!r}" for label, usual in merged.items()), 3)
        notes.append(Note("labels-merged", f"In {unit}, read {pairs}.", unit))
    run = _runs(frame, unit)
    if time is None:
        order = np.argsort(run, kind="stable")
        step = pd.Series(run[order]).groupby(run[order]).cumcount().to_numpy()
        return frame.iloc[order], Clock(run[order], step), notes
    frame = frame.assign(**{time: read_times(frame[time], dayfirst)})
    times = frame[time].to_numpy()
    dated = np.flatnonzero(frame[time].notna())
    if len(dated) < len(frame):
        told = f"Left out {counted(len(frame) - len(dated), 'row')} with no {time}."
        notes.append(Note("rows-without-time", told, time))
    if len(dated) == len(frame) and (clock := _already_regular(times, run)):
        return frame, clock, [_summary(clock, time)]
    order = dated[np.lexsort((times[dated], run[dated]))]
    if (np.diff(order)[np.diff(run[order]) == 0] < 0).any():
        notes.append(Note("rows-sorted", f"The rows were sorted by {time}.", time))
    _refuse_repeats(times[order], run[order], time, unit)
    clock, kept = _on_grid(times[order], run[order], time)
    if not kept.all():
        between = listed(map(_spelt, times[order][~kept]), 3)
        told = f"Left out {counted((~kept).sum(), 'row')} between two steps: {between}."
        notes.append(Note("rows-off-grid", told, time))
    return frame.iloc[order[kept]], clock, [*notes, _summary(clock, time)]


def _respelt_units(frame: pd.DataFrame, unit: str, time: str) -> dict[str, str]:
    """Names that differ from an earlier one only in case or spaces, if no such two share a time."""
    if pd.api.types.is_numeric_dtype(frame[unit]):
        return {}
    firsts: dict[str, str] = {}
    names = (name for name in frame[unit].unique() if isinstance(name, str))
    usual = {name: firsts.setdefault(" ".join(name.casefold().split()), name) for name in names}
    if len(firsts) == len(usual):
        return {}
    rows = frame[[unit, time]].dropna().drop_duplicates()
    if rows.assign(**{unit: rows[unit].astype(object).map(usual)}).dropna().duplicated().any():
        return {}
    return {name: first for name, first in usual.items() if name != first}


def _already_regular(times: np.ndarray, run: np.ndarray) -> Clock | None:
    """The clock of rows that are in order and count up by 1, as most panels' do."""
    if times.dtype.kind == "M" or len(times) < 2:
        return None
    moves = np.diff(run)
    if moves.min() != 0 or not ((moves > 0) | (np.diff(times) == 1)).all():
        return None
    step = (since := times - times.min()).astype(np.int64)
    return Clock(run, step, "1", (), times) if (step == since).all() else None


def _runs(frame: pd.DataFrame, unit: str | None) -> np.ndarray:
    if unit is None:
        return np.zeros(len(frame), np.int64)
    if frame[unit].dtype == np.int64 and frame[unit].is_monotonic_increasing:
        labels = frame[unit].to_numpy()
        firsts = np.flatnonzero(labels[1:] != labels[:-1]) + 1
        return np.repeat(np.arange(len(firsts) + 1), np.diff(firsts, prepend=0, append=len(labels)))
    run = pd.factorize(frame[unit], sort=True)[0]
    if (run < 0).any():
        raise WhyforeError(f"Row {run.argmin() + 1} has no {unit}; say which run it belongs to.")
    return run.astype(np.int64)


def _spelt(time: np.generic) -> str:
    if isinstance(time, np.datetime64):
        return str(pd.Timestamp(time)).removesuffix(" 00:00:00")
    return f"{time:.15g}"


def _refuse_repeats(times: np.ndarray, run: np.ndarray, time: str, unit: str | None) -> None:
    same_run = np.diff(run) == 0
    repeated = np.unique(times[1:][same_run & (times[1:] == times[:-1])])
    if len(repeated):
        where = f" within one {unit}" if unit else ""
        other = "" if unit else ", or give as `unit` the column that tells the runs apart"
        raise WhyforeError(
            f"{time} has duplicate times{where}: {listed(map(_spelt, repeated), 4)}; "
            f"keep one row for each time{other}."
        )
    if not same_run.any():
        raise WhyforeError(f"No run has two values of {time}; a time series needs several.")


def _on_grid(times: np.ndarray, run: np.ndarray, time: str) -> tuple[Clock, np.ndarray]:
    """The clock of the rows that lie on a regular grid, and which rows those are."""
    ticks, tick, cycles = _ticks(times, run)
    size = _step_size(_intervals(ticks, run))
    kept = np.ones(len(ticks), bool)
    while True:
        steps = np.diff(ticks[kept]) / size
        same_run = np.diff(run[kept]) == 0
        early = same_run & (steps < 0.51)
        uneven = same_run & (np.abs(steps - np.rint(steps)) > 0.35)
        if not early.any() or kept.mean() < 0.9:
            break
        early[1:] &= ~early[:-1]
        kept[np.flatnonzero(kept)[1:][early]] = False
    if kept.mean() < 0.9 or uneven.sum() > 0.15 * same_run.sum() or np.ptp(ticks) > size * 2**50:
        raise WhyforeError(
            f"The times in {time} are not evenly spaced, so a lag has no one length; resample "
            "the rows to a regular step, or leave the time out to take them as consecutive."
        )
    ticks, run = ticks[kept], run[kept]
    # Rounding each interval, not each time, lets a logger's clock drift.
    walked = np.concatenate([[0], np.cumsum(np.rint(steps))])
    first = np.searchsorted(run, run)
    step = walked - walked[first] + np.rint((ticks[first] - ticks.min()) / size)
    size = float(_intervals(ticks, run).sum() / np.rint(steps)[same_run].sum())
    in_steps = tuple((name, span / size) for name, span in cycles.items() if span >= 2 * size)
    return Clock(run, step.astype(np.int64), _in_words(size, tick), in_steps, times[kept]), kept


def _intervals(ticks: np.ndarray, run: np.ndarray) -> np.ndarray:
    return np.diff(ticks)[np.diff(run) == 0]


def _ticks(times: np.ndarray, run: np.ndarray) -> tuple[np.ndarray, str, dict[str, float]]:
    """The times as a count of the calendar unit that suits them, that unit, and its cycles."""
    if times.dtype.kind != "M":
        return (times - times.min()).astype(float), "", {}
    dates = pd.DatetimeIndex(times)
    seconds = (times - times.min()) / np.timedelta64(1, "s")
    days = _intervals(seconds, run) / _DAY
    same_day = min(np.ptp(dates.day), np.ptp(dates.days_in_month - dates.day)) <= 4
    if days.min() >= 25 and same_day and (days % 7 != 0).any():
        return np.asarray(dates.year * 12 + dates.month, float), "month", {"yearly": 12}
    week = np.isin(np.arange(7), dates.day_of_week)
    daily = days.min() > 0.7 and np.median(days) < 1.3
    if daily and 4 <= (per_week := int(week.sum())) < 7 and np.ptp(seconds) >= 21 * _DAY:
        day = times.astype("datetime64[D]")
        count = np.busday_count(day.min(), day, weekmask=week).astype(float)
        return count, "working day", {"weekly": per_week, "yearly": per_week * 365.25 / 7}
    return seconds, "second", {"daily": _DAY, "weekly": 7 * _DAY, "yearly": 365.25 * _DAY}


def _step_size(intervals: np.ndarray) -> float:
    """The commonest interval, give or take jitter."""
    ordered = np.sort(intervals)
    near = np.searchsorted(ordered, ordered * 1.2, "right") - np.searchsorted(
        ordered, ordered / 1.2
    )
    # Where many rows are skipped, twice the step can be as common as the step itself.
    size = ordered[np.argmax(near >= 0.6 * near.max())]
    for _ in range(3):
        size = np.median(ordered[np.abs(ordered / size - 1) < 0.45])
    return float(size)


def _in_words(size: float, tick: str) -> str:
    for name, span in _SPANS.get(tick, {tick: 1}).items():
        if name and size >= 0.98 * span and abs(size / span - round(size / span)) < 0.02:
            return counted(round(size / span), name)
    return f"{size:.6g} {tick}s" if tick else f"{size:.6g}"


def _summary(clock: Clock, time: str) -> Note:
    jumps = np.flatnonzero((np.diff(clock.run) == 0) & (np.diff(clock.step) > 1))
    runs = int(np.count_nonzero(np.diff(clock.run))) + 1
    sentence = f"One step of {time} is {clock.length}"
    if runs > 1:
        sentence += f", in {counted(runs, 'run')} that no lag crosses"
    if len(jumps):
        skipped = counted((np.diff(clock.step)[jumps] - 1).sum(), "step")
        sentence += (
            f"; it skips {skipped} in {counted(len(jumps), 'gap')}, the first after "
            f"{clock.label(jumps[0])}, and no lag spans a gap"
        )
    return Note("time-step", f"{sentence}.", time)
