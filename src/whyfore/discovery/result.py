"""What `discover` returns."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whyfore.core.errors import counted, listed, require_whole
from whyfore.core.files import FilePath, refuse_overwrite
from whyfore.core.notes import Note
from whyfore.core.results import Result
from whyfore.discovery.calibration import calibrated
from whyfore.discovery.knowledge import Knowledge, Pair
from whyfore.discovery.learner import Found
from whyfore.discovery.search import Search, subsample
from whyfore.discovery.strengths import edge_strengths
from whyfore.graph.graph import Graph
from whyfore.graph.window import split_name, summary_graph
from whyfore.stats.sample import Sample
from whyfore.table.reading import read_table
from whyfore.table.table import Table

_PRINTING: dict[str, Any] = {"index": False, "max_rows": 60, "float_format": "{:.2g}".format}
_FAINT = 0.1  # a partial correlation that reads as none
_CHANGES: dict[str, Any] = {"source": "str", "target": "str", "lag": int, "start": "str"}
_CHANGES |= {"end": "str", "units": object, "rows": int}
_CHANGES |= {"coefficient": float, "strength": float, "p_value": float}
_SYMMETRIC = ("--", "<->", "o-o")


@dataclass(frozen=True, repr=False, eq=False)
class Discovery(Result):
    """A learned graph.

    Attributes:
        method: the learner that ran; for `auto`, the one that it chose.
        rows: the number of observations given to it.
        details: further figures, which depend on the method.
    """

    graph: Graph
    method: str
    rows: int
    details: Mapping[str, Any]
    notes: tuple[Note, ...]
    _found: Found
    _resampled: tuple[Graph, ...]
    _search: Search
    _inputs: tuple[str, ...]
    _DERIVED = ("edges", "changes")

    @cached_property
    def edges(self) -> pd.DataFrame:
        """One row for each edge.

        `strength` is a signed effect size. `probability` is the share of resamples, or of a
        posterior, that joins the pair; it is NaN without them. Resampling adds `mark_probability`,
        the share that has this very mark. For `auto` both are calibrated, and the plain share that
        joins the pair is `frequency`.
        """
        found, graphs, timed = self._found, self._resampled, self._search.timed
        edges, sample = found.graph.edges, self._search.sample

        def looked_up(known: Mapping[tuple[str, str], float]) -> np.ndarray:
            return np.array([known.get((a, b), known.get((b, a), np.nan)) for a, _, b in edges])

        ends = [[(timed and split_name(name)) or (name, 0) for name in e[::2]] for e in edges]
        own = found.strengths or timed
        columns = {
            "source": pd.array([source for (source, _), _ in ends], dtype="str"),
            "mark": pd.array([mark for _, mark, _ in edges], dtype="str"),
            "target": pd.array([target for _, (target, _) in ends], dtype="str"),
            "lag": np.array([earlier - later for (_, earlier), (_, later) in ends], int),
            "strength": looked_up(found.strengths) if own else edge_strengths(self.graph, sample),
            "probability": looked_up(found.probabilities),
        }
        if graphs:
            drawn = [edge for graph in graphs for edge in graph.edges]
            joined = Counter(frozenset((a, b)) for a, _, b in drawn)
            marked = Counter(drawn) + Counter((b, m, a) for a, m, b in drawn if m in _SYMMETRIC)
            columns["probability"] = [joined[frozenset((a, b))] / len(graphs) for a, _, b in edges]
            columns["mark_probability"] = [marked[edge] / len(graphs) for edge in edges]
            if found.support:
                columns["frequency"] = columns["probability"]
                figures = (
                    columns["frequency"],
                    columns["mark_probability"],
                    [marked[b, "->", a] / len(graphs) for a, _, b in edges],
                    [found.support(a, b) for a, _, b in edges],
                    [mark == "->" for _, mark, _ in edges],
                )
                both = calibrated(*map(np.array, figures))
                columns["probability"], columns["mark_probability"] = both
        if found.p_values:
            columns["p_value"] = looked_up(found.p_values)
        return pd.DataFrame(columns)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """The links of a time series that change: one row for each link in each regime.

        A regime is the period from `start` to `end`, or a group of `units`. `coefficient` and
        `strength` are the link's slope and partial correlation there. `p_value` is for the link
        being the same throughout, adjusted for the search.
        """
        return pd.DataFrame(list(self._found.changes), columns=list(_CHANGES)).astype(_CHANGES)

    @property
    def graphs(self) -> tuple[Graph, ...]:
        """The graph from each resample, or draws from the method's posterior."""
        return self._resampled or self._found.graphs

    @property
    def summary(self) -> Graph:
        """The graph with one node for each variable, whatever the lags."""
        return summary_graph(self.graph) if self._search.timed else self.graph

    @property
    def knowledge(self) -> Knowledge:
        """What the search was told beforehand."""
        return self._search.knowledge or Knowledge()

    @property
    def model(self) -> Any:
        """The fitted model, for a method that can simulate interventions."""
        return self._found.model

    @property
    def probabilities(self) -> dict[tuple[str, str], float]:
        """The known probabilities of the graph's edges, by the names of their nodes."""
        known = zip(self.graph.edges, self.edges["probability"])
        return {(a, b): share for (a, _, b), share in known if not np.isnan(share)}

    def relearn(
        self, table: Table | None = None, seed: int = 0, *, required: Iterable[Pair] = ()
    ) -> Graph:
        """What the same search finds on another table, or with more edges required."""
        require_whole("seed", seed)
        search = self._requiring(required)
        if table is not None:
            names = search.sample.names
            sample = Sample.from_table(read_table(table, columns=names), names)
            search = replace(search, sample=sample)
        return search.learn(search.pose(seed, 1)[0]).graph

    def resample(
        self, times: int, *, seed: int = 0, jobs: int | None = None, required: Iterable[Pair] = ()
    ) -> tuple[Graph, ...]:
        """What the same search finds on that many random halves, with any more edges required."""
        require_whole("times", times, 1)
        require_whole("seed", seed)
        search = self._requiring(required)
        return subsample(search.learn, search.pose(seed, jobs)[0], times)[0]

    def _requiring(self, edges: Iterable[Pair]) -> Search:
        if not (required := Knowledge(edges).required):
            return self._search
        known = self.knowledge
        wider = Knowledge([*known.required, *required], known.forbidden, known.tiers)
        return replace(self._search, knowledge=wider)

    def leaves_open(self, other: Graph) -> bool:
        """Whether a score search fails to rule out another graph. False for other methods."""
        return self._found.rules_out is not None and not self._found.rules_out(other)

    def separator(self, a: str, b: str) -> frozenset[str] | None:
        """The separating set: that given which a method's tests found two nodes independent."""
        self.graph.require([a, b])
        return self._found.separator(a, b) if self._found.separator else None

    def why(self, a: str, b: str) -> str:
        """Why two nodes are joined, or why they are not."""
        for note in self.notes:
            if note.code == "set-aside" and not {a, b}.isdisjoint(note.variables):
                return str(note)
        self.graph.require([a, b])
        if self._found.reason:
            sentences = [self._found.reason(a, b)]
        else:
            pairs = [{first, second} for first, _, second in self.graph.edges]
            sentences = [f"{self.method} found no direct link between {a} and {b}."]
            if {a, b} in pairs:
                strength = self.edges["strength"].iloc[pairs.index({a, b})]
                sentences = [f"{self.method} joins {a} and {b}, with strength {strength:.2f}."]
        if self.graphs:
            joined = sum(b in graph.adjacent(a) for graph in self.graphs)
            sentences.append(f"They are joined in {joined} of {len(self.graphs)} drawn graphs.")
        return " ".join(sentences)

    def write(self, path: FilePath) -> None:
        """Save the graph in the format that the suffix names. A drawing shows the probabilities."""
        refuse_overwrite(path, *self._inputs)
        drawn = Path(path).suffix.lower() in (".svg", ".png", ".pdf")
        options: dict[str, Any] = {"probabilities": self.probabilities or None} if drawn else {}
        self.graph.write(path, **options)

    def _headline(self) -> str:
        return (
            f"{self.graph.kind.upper()} with {counted(len(self.graph.nodes), 'node')} and "
            f"{counted(len(self.edges), 'edge')}, learned by {self.method} from "
            f"{counted(self.rows, 'row')}"
        )

    def shown_edges(self) -> pd.DataFrame:
        """`edges`, less the columns that say nothing."""
        shown = self.edges.dropna(axis=1, how="all") if len(self.edges) else self.edges
        return shown if shown["lag"].any() else shown.drop(columns="lag")

    def shown_changes(self) -> pd.DataFrame:
        """`changes`, with each regime in words."""
        changes = self.changes
        regimes = zip(changes["start"], changes["end"], changes["units"])
        words = [
            listed(units, 4) if units else f"{start} to {end}" for start, end, units in regimes
        ]
        shown = changes.drop(columns=["end", "units"]).assign(start=words)
        return shown.rename(columns={"start": "regime"})

    def describe(self) -> str:
        lines = [self._headline()]
        if not self.edges.empty:
            lines.append(self.shown_edges().to_string(**_PRINTING))
        if self.details.get("score") == "general" and (self.edges["strength"].abs() < _FAINT).any():
            lines.append(
                "Strength measures a straight line. A curve, an interaction or an effect on the "
                "spread can be strong with a strength near 0; `why` gives an edge's evidence."
            )
        if self._found.changes:
            lines += ["Links that change:", self.shown_changes().to_string(**_PRINTING)]
        return "\n".join(lines)

    def _html_body(self) -> str:
        from whyfore.graph.formats.drawing import svg

        drawing = svg(self.graph, probabilities=self.probabilities)
        table = "" if self.edges.empty else self.shown_edges().to_html(border=0, **_PRINTING)
        if self._found.changes:
            table += "<p>Links that change:</p>" + self.shown_changes().to_html(
                border=0, **_PRINTING
            )
        return f"<p><b>{self._headline()}</b></p>{drawing}{table}"
