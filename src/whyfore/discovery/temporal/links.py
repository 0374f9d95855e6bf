"""From a learner's arrays over [lag, source, target] to its result."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from whyfore.core.notes import Note
from whyfore.discovery.learner import Found
from whyfore.discovery.temporal.preparation.series import Series
from whyfore.graph.graph import ARROW, TAIL, Graph
from whyfore.graph.window import node_name

Details = Mapping[str, Any]
Marks = tuple[np.ndarray, np.ndarray]


def separator_by_name(
    series: Series, lookup: Callable[[tuple[int, int]], Iterable[int] | None], a: str, b: str
) -> frozenset[str] | None:
    """The separating set that `lookup` gives for two columns (earlier, later at time t)."""
    later, earlier = sorted(map(series.column, (a, b)))
    offset = later - later % series.width
    given = lookup((earlier - offset, later - offset))
    return None if given is None else frozenset(series.node(node + offset) for node in given)


class Links:
    """Each link's effect size, p-value and probability. NaN stands for one that is not known."""

    def __init__(
        self,
        series: Series,
        strength: np.ndarray,
        p_values: np.ndarray | None,
        probabilities: np.ndarray | None = None,
    ) -> None:
        self.probabilities = probabilities
        self.series, self.strength, self.has_p = series, strength.copy(), p_values is not None
        self.p_values = np.full(strength.shape, np.nan) if p_values is None else p_values.copy()

    def found(self, present: np.ndarray, notes: Iterable[Note], details: Details) -> Found:
        """The result for the links `present`. A contemporaneous one both ways is undirected."""
        present = present & ~self.series.banned | self.series.demanded
        heads, tails = np.where(present, ARROW, 0), np.where(present, TAIL, 0)
        heads[0] = np.where(present[0].T, TAIL, heads[0])
        tails[0] = heads[0].T
        kind = "pdag" if (present[0] & present[0].T).any() else "dag"
        return self.marked((tails, heads), kind, notes, details)

    def marked(self, marks: Marks, kind: str, notes: Iterable[Note], details: Details) -> Found:
        """The result for links with these marks at their sources and targets; 0 for no link."""
        series, (at_source, at_target) = self.series, marks
        # A differenced series' level is its last value plus its change.
        walks = np.flatnonzero(series.stationary.differenced & ~series.banned[1].diagonal())
        for array, value in zip((*marks, self.strength, self.p_values), (TAIL, ARROW, 1, np.nan)):
            array[1, walks, walks] = value
        assumed = np.zeros(at_source.shape, bool)
        assumed[1, walks, walks] = True
        # A link that is required at no particular lag, and was not found, takes its strongest.
        for source, target in np.argwhere(series.somewhere):
            pair = np.s_[:, source, target]
            if not ((at_source[pair] == TAIL) & (at_target[pair] == ARROW)).any():
                score = np.nan_to_num(np.abs(self.strength[pair])) + (at_source[pair] > 0)
                link = 1 + np.where(series.banned[pair], -1, score)[1:].argmax(), source, target
                at_source[link], at_target[link], assumed[link] = TAIL, ARROW, True

        self.joined, drawn = at_source > 0, at_source > 0
        drawn[0] = np.triu(drawn[0])
        links = lags, sources, targets = np.nonzero(drawn)
        names, width, last = series.sample.names, series.width, series.max_lag
        nodes = [node_name(name, lag) for lag in range(last, -1, -1) for name in names]
        first, second = (last - lags) * width + sources, last * width + targets
        pairs = [(nodes[a], nodes[b]) for a, b in zip(first.tolist(), second.tolist())]
        probabilities = {}
        if self.probabilities is not None:  # a link that was not found, but assumed, is certain
            known = np.where(assumed, 1, self.probabilities)[links]
            probabilities = dict(zip(pairs, known.tolist()))
        common = {"max_lag": last, "rows": len(series.rows(last))}
        return Found(
            Graph.from_arrays(nodes, first, second, at_source[links], at_target[links], kind=kind),
            tuple(notes),
            strengths=dict(zip(pairs, self.strength[links].tolist())),
            probabilities=probabilities,
            p_values=dict(zip(pairs, self.p_values[links].tolist())) if self.has_p else {},
            reason=self._reason,
            details={**common, "strength_by_lag": self._by_lag(), **details},
        )

    def _by_lag(self) -> pd.DataFrame:
        series, strength = self.series, self.strength
        at = lags, sources, targets = np.nonzero(self.joined | ~series.banned & ~np.isnan(strength))
        names = pd.array(series.sample.names, dtype="str")
        columns = {"source": names.take(sources), "target": names.take(targets), "lag": lags}
        columns |= {"strength": strength[at], "significant": self.joined[at]}
        frame = pd.DataFrame(columns | ({"p_value": self.p_values[at]} if self.has_p else {}))
        # A learner that has no contemporaneous links may leave zeros there.
        return frame if strength[0].any() else frame[lags > 0].reset_index(drop=True)

    def _reason(self, a: str, b: str) -> str:
        series = self.series
        later, earlier = sorted(map(series.column, (a, b)))
        (lag, source), (offset, target) = divmod(earlier, series.width), divmod(later, series.width)
        link = lag - offset, source, target
        joined, strength, p_value = self.joined[link], self.strength[link], self.p_values[link]
        pair = f"{a} and {b} are {'joined' if joined else 'not joined'}"
        if series.demanded[link] or (series.banned[link] and not joined):
            return f"{pair}, as the knowledge demands."
        if np.isnan(strength):
            return f"{pair}: the method does not look at that link."
        figure = "" if np.isnan(p_value) else f", p = {p_value:.2g}"
        return f"{pair}: given the rest of their past, the strength is {strength:.2f}{figure}."
