"""A graph's implied independencies, tested on one table, with Holm's correction."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from whyfore.core.notes import Note
from whyfore.core.progress import task
from whyfore.estimation.checking.populations import populations_in
from whyfore.estimation.checking.verma import MAX_CONSTRAINTS, verma_test
from whyfore.graph.graph import Graph
from whyfore.graph.structure import Independence, implied_independencies
from whyfore.graph.verma import VermaConstraint, verma_constraints
from whyfore.graph.window import split_name
from whyfore.stats.independence.choice import default_test, make_test
from whyfore.stats.independence.clustered import Clustered
from whyfore.stats.independence.mixed import Mixed
from whyfore.stats.independence.testing import IndependenceTest, Outcome
from whyfore.stats.multiplicity import holm
from whyfore.stats.ranks import long_tailed, normal_scores
from whyfore.stats.sample import Sample
from whyfore.table.table import Table

_FEW, _MOST_FITTED = 60, 10_000
_DOUBTFUL = 0.01
_WILD = 30  # past this kurtosis a few rows decide a test, and ranks have far more power


class Finding(NamedTuple):
    x: str
    y: str
    given: tuple[str, ...]
    effect_size: float
    p_value: float
    adjusted_p_value: float
    rejected: bool
    rows: int
    dof: float


class Examiner:
    """Tests are remembered, so a graph that differs by one edge is quick to examine too."""

    def __init__(
        self, table: Table, names: Sequence[str], test: str, alpha: float, seed: int
    ) -> None:
        sample = Sample.from_table(table, sorted(names))
        self.column = {name: column for column, name in enumerate(sample.names)}
        self.lags = {name: timed[1] for name in names if (timed := split_name(name))}
        if len(self.lags) < len(names) or 0 not in self.lags.values():
            self.lags = {}
        self.always: tuple[int, ...] = ()
        self.populations = None if self.lags else populations_in(table, sorted(names))
        by_node = self.populations is not None and self.populations.regimes
        if sample.regimes is not None and len(table.targets) > 1 and not by_node:
            # An experiment only cuts edges, so each regime on its own obeys the graph.
            self.always = (len(sample.names),)
            sample = sample.with_column(str(table.regime), sample.regimes, len(table.targets))
        if test == "auto":  # Fisher's z would take a curved relation for a missing edge
            test = "g2" if default_test(sample) == "g2" else "mixed"
            if (tailed := long_tailed(sample, _WILD)).any():
                sample = normal_scores(sample, tailed)
        doubtful = 20 * alpha / len(names) ** 2  # well above what the correction will reject
        self.test, self.alpha = make_test(sample, test, seed, doubtful), alpha
        self.clusters: np.ndarray | None = None
        self._reweighted: dict[VermaConstraint, Outcome] = {}

    def allow_for(self, clusters: np.ndarray) -> None:
        self.test, self.clusters = Clustered(self.test, clusters), clusters
        self._reweighted.clear()

    def residuals(self, finding: Finding) -> np.ndarray:
        """Those of the two variables that are most correlated; 0 in rows that the test lacks."""
        lines = np.zeros((2, len(self.test.sample.values)))
        named = (finding.x, finding.y, *finding.given)
        x, y, *given = (self.column[name] for name in named if name in self.column)
        if found := Mixed(self.test.sample).features(x, y, (*given, *self.always)):
            rows, a, b = found
            first, second = np.unravel_index(np.abs(a.T @ b).argmax(), (a.shape[1], b.shape[1]))
            lines[:, rows] = a[:, first], b[:, second]
        return lines

    def examine(self, graph: Graph) -> tuple[list[Finding], int]:
        """The findings, worst first, and how many independencies the graph implies."""
        statements = list(implied_independencies(graph))
        if self.lags:  # in a time series, the others are shifts of those that end now
            statements = [s for s in statements if 0 in (self.lags[s[0]], self.lags[s[1]])]
        if populations := self.populations:
            statements = [s for s in statements if populations.allow(graph, s)]
        implied = len(statements)
        if implied > _MOST_FITTED and self.test.name not in ("g2", "fisher-z"):
            quick = self._run(self._additive, statements)
            statements = sorted(quick, key=lambda key: quick[key].p_value)[:_MOST_FITTED]
        outcomes = self._outcomes(statements) | (verma := self._verma(graph))
        implied += len(verma)
        # The untestable do not count; those screened out count as p-values of 1.
        tested = [key for key, outcome in outcomes.items() if outcome.dof]
        p_values = [outcomes[key].p_value for key in tested] + [1.0] * (implied - len(outcomes))
        adjusted = dict(zip(tested, holm(np.array(p_values)).tolist()))
        findings = []
        for (x, y, given), (p_value, _, effect, dof, rows) in outcomes.items():
            held = adjusted.get((x, y, given), 1.0)
            figures = effect, p_value, held, held <= self.alpha, round(rows), dof
            findings.append(Finding(x, y, tuple(sorted(given)), *figures))
        findings.sort(key=lambda f: (not f.rejected, -round(abs(f.effect_size), 9), f.x, f.y))
        return findings, implied

    def population_notes(self, graph: Graph) -> list[Note]:
        if not (populations := self.populations):
            return []
        barred = [s for s in implied_independencies(graph) if not populations.allow(graph, s)]
        return [populations.note(barred)] if barred else []

    def _verma(self, graph: Graph) -> dict[Independence, Outcome]:
        """The first of the Verma constraints, each with do(...) among its conditions."""
        outcomes = {}
        for each in () if self.lags else islice(verma_constraints(graph), MAX_CONSTRAINTS):
            if each not in self._reweighted:
                rows = self.always, self.clusters
                self._reweighted[each] = verma_test(self.test.sample, graph, each, *rows)
            outcomes[each.x, each.y, frozenset(each.conditions)] = self._reweighted[each]
        return outcomes

    def _outcomes(self, statements: list[Independence]) -> dict[Independence, Outcome]:
        """Where tests can share few regressions, only the doubtful go past the additive test."""
        sample = self.test.sample
        shared = not (sample.has_missing or sample.levels[: len(self.column)].any())
        if self.test.name != "mixed" or shared or len(statements) <= _FEW:
            return self._run(self.test, statements)
        outcomes = self._run(self._additive, statements)
        numbers = {name for name, column in self.column.items() if not sample.levels[column]}
        doubtful = [
            (x, y, given)
            for (x, y, given), quick in outcomes.items()
            if quick.p_value < max(_DOUBTFUL, self.alpha / 5)
            or not quick.dof
            or numbers.isdisjoint((x, y, *given))  # G² is quick, and sees interactions
        ]
        return outcomes | self._run(self.test, doubtful)

    @cached_property
    def _additive(self) -> IndependenceTest:
        from whyfore.stats.independence.additive import Additive

        return Additive(self.test.sample)

    def _run(
        self, test: IndependenceTest, statements: list[Independence]
    ) -> dict[Independence, Outcome]:
        groups, outcomes = defaultdict(list), {}
        for x, y, given in statements:
            groups[given].append((x, y))
        with task("Testing the graph", len(statements)) as work:
            for given, pairs in groups.items():
                columns = [(self.column[x], self.column[y]) for x, y in pairs]
                conditions = (*(self.column[name] for name in given), *self.always)
                for (x, y), outcome in zip(pairs, test.each(columns, conditions)):
                    outcomes[x, y, given] = outcome
                    work.advance()
        return outcomes
