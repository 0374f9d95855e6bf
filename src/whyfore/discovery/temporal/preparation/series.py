"""The problem that a time-series learner is given, and how it is prepared."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whyfore.core.errors import WhyforeError, counted, listed, require_whole
from whyfore.core.notes import Note
from whyfore.discovery.knowledge import Knowledge, placed
from whyfore.discovery.learner import Problem
from whyfore.discovery.temporal.preparation.stationarity import (
    Stationary,
    make_stationary,
)
from whyfore.discovery.temporal.structural.length import choose_max_lag
from whyfore.graph.window import node_name
from whyfore.stats.sample import Sample
from whyfore.stats.time_series.lagging import lagged_values
from whyfore.table.clock import Clock

MIN_USABLE_ROWS = 10
MAX_WINDOW_NODES = 8_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Series(Problem):
    """A problem whose sample is stationary, and has a clock.

    Attributes:
        banned, demanded: the knowledge, over [lag, source, target].
        somewhere: the [source, target] that must be linked at some lag.
        original: the rows' values before they were made stationary.
        chosen: in a subsample, the rows that may stand at time t.
    """

    max_lag: int
    stationary: Stationary
    banned: np.ndarray
    demanded: np.ndarray
    somewhere: np.ndarray
    original: np.ndarray
    chosen: np.ndarray | None = None

    @property
    def clock(self) -> Clock:
        return _clock_of(self.sample)

    @property
    def width(self) -> int:
        """The number of series."""
        return len(self.sample.names)

    @cached_property
    def depth(self) -> int:
        """How far back tests look: twice `max_lag`, to see the causes of causes, if rows allow."""
        enough = len(self.rows(self.max_lag)) * 0.9 - self.max_lag
        depths = range(self.max_lag, 2 * self.max_lag + 1)
        kept = [depth for depth in depths if len(self.rows(depth)) >= max(enough, MIN_USABLE_ROWS)]
        return max(kept, default=self.max_lag)

    def rows(self, depth: int) -> np.ndarray:
        """The rows that have `depth` unbroken steps before them."""
        usable = self.clock.history >= depth
        return np.flatnonzero(usable if self.chosen is None else usable & self.chosen)

    def node(self, column: int) -> str:
        """The name of a column of `lagged`."""
        lag, variable = divmod(column, self.width)
        return node_name(self.sample.names[variable], lag)

    def column(self, node: str) -> int:
        variable, lag = placed(node, ())
        return lag * self.width + self.sample.names.index(variable)

    def lagged(self, depth: int) -> Sample:
        """Those rows, with series i at each lag in column `lag * width + i`."""
        rows, names = self.rows(depth), tuple(map(self.node, range(self.width * (depth + 1))))
        values = lagged_values(self.sample.values, rows, depth)
        levels = np.tile(self.sample.levels, depth + 1)
        types = (self.sample.schema.get(name) for name in self.sample.names * (depth + 1))
        schema = {name: own for name, own in zip(names, types) if own}
        return Sample(names, values, levels, clock=self.clock.take(rows), schema=schema)

    def half(self, rng: np.random.Generator) -> "Series":
        """Half of the blocks of time. Each row keeps its own past, so no lag joins two blocks."""
        blocks = self.clock.blocks(max(2, round(len(self.sample.values) ** (1 / 3))))
        half = replace(self, chosen=(rng.permutation(blocks[-1] + 1) % 2 == 0)[blocks])
        if len(half.rows(self.max_lag)) < MIN_USABLE_ROWS:
            raise WhyforeError(f"Under {MIN_USABLE_ROWS} rows are left with a whole past.")
        return half

    def require_numeric(self, method: str) -> None:
        if labels := listed(np.array(self.sample.names)[self.sample.levels > 2]):
            raise WhyforeError(f"{method} cannot use the categories of {labels}; try pcmci+.")

    def require_lagged_only(self, method: str) -> None:
        for source, target in np.argwhere(self.demanded[0]):
            raise WhyforeError(
                f"{method} finds only lagged links, so it cannot have the required "
                f"{self.node(source)} -> {self.node(target)}; use pcmci+."
            )


def _clock_of(sample: Sample) -> Clock:
    return sample.clock or Clock.consecutive(len(sample.values))


def prepare(
    problem: Problem, max_lag: int | None, detrend: bool, may_rank: bool
) -> tuple[Series, list[Note]]:
    """Deal with trends, seasons and unit roots, settle the longest lag, and say what was done."""
    sample, knowledge = problem.sample, problem.knowledge or Knowledge()
    clock, names = _clock_of(sample), sample.names
    if sample.counts is not None or sample.regimes is not None:
        raise WhyforeError("Time-series methods take neither weights nor regimes; leave them out.")
    lags = (placed(a, names)[1] - placed(b, names)[1] for a, b in knowledge.required)
    needed = max(lags, default=0)
    if max_lag is not None:
        require_whole("max_lag", max_lag, 1)
        if needed > max_lag:
            raise WhyforeError(f"The knowledge requires a link at lag {needed}; raise `max_lag`.")
    _require_rows(clock, max_lag or 1)
    notes = [] if sample.clock else [Note("rows-as-time", "The rows are taken as steps of time.")]
    stationary = make_stationary(replace(sample, clock=clock), clock, detrend, may_rank)
    sample, notes = stationary.sample, [*notes, *stationary.notes]
    _require_rows(_clock_of(sample), max_lag or 1)
    if max_lag is None:
        max_lag, examined = choose_max_lag(sample, _clock_of(sample), stationary.size)
        _require_rows(_clock_of(sample), max_lag := max(max_lag, needed))
        text = (
            f"Chose max_lag={max_lag} from the data: no link shows at any longer lag up to "
            f"{max(examined, max_lag)}. Give `max_lag` to look further."
        )
        notes.append(Note("chose-max-lag", text))
    if len(names) * (max_lag + 1) > MAX_WINDOW_NODES:
        raise WhyforeError(
            f"{len(names):,} series at {max_lag + 1:,} times are past the limit of "
            f"{MAX_WINDOW_NODES:,} nodes; lower `max_lag`, or choose fewer series."
        )
    notes += _constant_note(problem.sample, clock.history >= max_lag)
    banned, demanded, somewhere = knowledge.by_lag(names, max_lag)
    series = Series(
        **{**vars(problem), "sample": sample},
        max_lag=max_lag,
        stationary=stationary,
        banned=banned,
        demanded=demanded,
        somewhere=somewhere,
        original=problem.sample.values[clock.history > 0 if stationary.differenced.any() else ...],
    )
    usable = counted(len(series.rows(max_lag)), "usable row")
    return series, [*notes, Note("usable-rows", f"With lags up to {max_lag}, there are {usable}.")]


def _constant_note(sample: Sample, usable: np.ndarray) -> list[Note]:
    """Names the series that vary only before the first usable row of each stretch."""
    values = sample.values[usable]
    names = np.array(sample.names)[~(np.fmax.reduce(values) > np.fmin.reduce(values))].tolist()
    text = (
        f"{listed(names, 5)} is constant but for the first steps of a run, so "
        "the data say nothing of its causes, and next to nothing of its effects."
    )
    return [Note("constant-series", text, names)] if names else []


def _require_rows(clock: Clock, max_lag: int) -> None:
    usable = int(np.count_nonzero(clock.history >= max_lag))
    if usable < MIN_USABLE_ROWS:
        raise WhyforeError(
            f"With max_lag={max_lag}, only {counted(usable, 'row')} would have a whole past, and "
            f"{MIN_USABLE_ROWS} are needed; lower `max_lag`, or bring longer unbroken series."
        )
