"""Follow-up times and their events: reading them, the horizon, and the times of the curve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, counted, listed
from whyfore.core.notes import Note
from whyfore.estimation.designs.survival.censoring import censored_values, is_about_surviving
from whyfore.estimation.figures import figure
from whyfore.estimation.graphs.stated import roles_in
from whyfore.estimation.rows.data import Data, Values, spelt
from whyfore.graph.graph import Graph
from whyfore.query.effects import ESTIMANDS
from whyfore.query.syntax import (
    Effect,
    Event,
    Expectation,
    Inequality,
    Node,
    Probability,
    map_leaves,
    walk,
)
from whyfore.stats.quantiles import quantiles

_MOST_TIMES, _THINNED, _FEWEST_TIMES, _CELLS = 200, 100, 20, 5_000_000
_FEWEST_AT_RISK, _SHARE_AT_RISK = 10, 0.1


def event_of(query: Node) -> str:
    """The query's one outcome."""
    roles = roles_in(query)
    if len(roles.outcomes) != 1 or roles.mediators or not roles.treatments:
        raise WhyforeError(
            "With `duration`, the query is a treatment's total effect on one event; ask for "
            "ATE(X, Y), RR(X, Y), RMST(X, Y) or P(Y=1 | do(X=1))."
        )
    return roles.outcomes[0]


def with_one_outcome(graph: Graph, event: str, duration: str) -> Graph:
    """A time and its event are one outcome, so a graph may draw either or both."""
    if duration not in graph.index:
        return graph
    name = {duration: event}
    edges = [(name.get(a, a), mark, name.get(b, b)) for a, mark, b in graph.edges]
    return Graph.from_edges(
        dict.fromkeys(edge for edge in edges if edge[0] != edge[2]),
        dict.fromkeys(name.get(node, node) for node in graph.nodes),
        kind=graph.kind.replace("cpdag", "pdag"),
        latent=graph.latent,
        selected=graph.selected,
    )


@dataclass(frozen=True, eq=False)
class FollowUp:
    """The outcome's two columns.

    Attributes:
        none: the event column's values in censored rows; empty if every row has an event.
        causes: its other values. Several are competing events.
    """

    duration: str
    event: str
    none: tuple[Any, ...]
    causes: tuple[Any, ...]
    notes: tuple[Note, ...]

    @classmethod
    def of(cls, data: Data, duration: str, event: str) -> "FollowUp":
        if data.table.schema[duration].has_text:
            raise WhyforeError(
                f"{duration} holds text or dates; give each follow-up's length as a number."
            )
        times = data.amounts(duration, data.numbers(duration))[data.complete([duration])]
        if not len(times):
            raise WhyforeError(f"{duration} is empty in every row; fill in the follow-up times.")
        if times.min() < 0:
            raise WhyforeError(
                f"{duration} is negative in {counted((times < 0).sum(), 'row')}, as low as "
                f"{times.min():g}; a follow-up time counts from the start of treatment, so mend "
                "those rows or leave them out."
            )
        none, notes = censored_values(data, duration, event)
        levels = data.table.schema[event].levels
        if not (causes := tuple(level for level in levels if level not in none)):
            raise WhyforeError(f"No row has an event in {event}, so there is no risk to compare.")
        found = cls(duration, event, none, causes, tuple(notes))
        censored, timed = found.censored(data), data.complete([duration])
        ended = data.complete([event]) & ~censored
        for rows, which in (censored, "that is censored"), (ended, "with an event"):
            if rows.sum() >= _FEWEST_AT_RISK and not (rows & timed).any():
                raise WhyforeError(
                    f"{duration} is empty in every row {which}; fill in how long each was "
                    "followed, to its event or to when it was last seen."
                )
        return found

    @property
    def usual(self) -> Any:
        """The value that a query is about, if it picks none."""
        surviving = self.notes and self.none and is_about_surviving(self.event)
        return self.none[0] if surviving else self.causes[0]

    def about_events(self, query: Node) -> Node:
        """The query in probabilities of events. An RMST becomes that of having had none."""
        timed = [e for e in walk(query) if isinstance(e, Effect) and ESTIMANDS[e.name].timed]
        if timed and timed != [query]:
            raise WhyforeError("RMST takes no arithmetic; ask for it alone, and see its `arms`.")

        def picked(leaf: Node) -> Node:
            if isinstance(leaf, Expectation):
                event = Event(self.event, self.usual, leaf.term.world)
                return Probability((event,), leaf.given, leaf.do)
            if not isinstance(leaf, Effect):
                return leaf
            if not timed:
                return replace(leaf, outcome_levels=leaf.outcome_levels or (self.usual,))
            if not all(level in self.causes for level in leaf.outcome_levels):
                raise WhyforeError(
                    f"RMST is the time free of an event; name one of {listed(self.causes)}, or "
                    "none."
                )
            events: Any = leaf.outcome_levels or self.causes
            free = Inequality(tuple(("!=", one) for one in events))
            return replace(leaf, name="ATE", outcome_levels=(free,))

        return map_leaves(query, picked)

    def times(self, data: Data) -> np.ndarray:
        times = data.amounts(self.duration, data.numbers(self.duration))
        return np.where(np.isnan(data.numbers(self.duration)), np.nan, times.clip(0))

    def censored(self, data: Data) -> np.ndarray:
        each = (data.matching(((self.event, value),)) for value in self.none)
        return np.logical_or.reduce([~data.matching(()), *each])

    def horizon(self, data: Data, asked: Any, arms: Sequence[Values]) -> tuple[float, list[Note]]:
        """As asked, if every arm is followed that long; by default, while enough are at risk."""
        times, known = self.times(data), data.complete([self.duration, self.event])
        members = {arm: rows for arm in arms if (rows := data.matching(arm) & known).any()}
        if asked is None:
            horizon = min(_latest(times[rows], data.counts[rows]) for rows in members.values())
            if not horizon:
                raise WhyforeError(
                    f"{self.duration} is 0 in most rows of an arm; give a `horizon`."
                )
            told = (
                f"No horizon was given, so it is {self.duration} = {figure(horizon)}, the last "
                "time "
                "with enough rows at risk in each arm."
            )
            return horizon, [Note("default-horizon", told, self.duration)]
        try:
            horizon = math.nan if isinstance(asked, bool) else float(asked)
        except (TypeError, ValueError):
            horizon = math.nan
        if not 0 < horizon < math.inf:
            raise WhyforeError(
                f"`horizon` is a time above 0, in the units of {self.duration}, not {asked!r:.60}."
            )
        ends = {(): np.nanmax(times)} | {
            arm: times[rows].max()
            for arm, rows in members.items()
            if (self.censored(data) & rows & (times == times[rows].max())).any()
        }
        for arm, end in ends.items():
            if horizon > end:
                where = f" where {spelt(arm)}" if arm else ""
                raise WhyforeError(
                    f"The horizon {horizon:g} is past the end of follow-up: the longest "
                    f"{self.duration}{where} is {end:g}. Choose a horizon of at most "
                    f"{min(ends.values()):g}."
                )
        return horizon, []

    def grid(self, data: Data, horizon: float) -> np.ndarray:
        """Every time of an event or a censoring up to the horizon; of very many, quantiles."""
        times = self.times(data)
        rows = data.complete([self.duration, self.event]) & (times <= horizon)
        most = max(min(_MOST_TIMES, _CELLS // len(times)), _FEWEST_TIMES)
        if len(grid := np.unique(times[rows])) > most:
            count = min(most, _THINNED)
            # Round times join the quantiles, so that numbers at risk can be read there.
            shares = np.arange(1, count * 4 // 5) / (count * 4 // 5)
            step = 10.0 ** math.floor(math.log10(horizon / 6))
            even = np.arange(0, horizon * (1 - 1e-9), step * (5 if horizon >= 30 * step else 1))
            grid = np.append(quantiles(times[rows], data.counts[rows], shares), even)
        return np.unique(np.append(grid, [0, horizon]))


def _latest(times: np.ndarray, counts: np.ndarray) -> float:
    order, total = np.argsort(-times), counts.sum()
    needed = min(max(_FEWEST_AT_RISK, _SHARE_AT_RISK * total), total / 2)
    return float(times[order][np.searchsorted(np.cumsum(counts[order]), needed)])
