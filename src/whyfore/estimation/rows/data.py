"""A table as the estimators see it: one numeric sample, its weights, and the user's choices."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.estimation.rows.sources import Sources
from whyfore.graph.graph import Graph
from whyfore.query.syntax import Atom, Expectation, Inequality, Node, Probability
from whyfore.stats.sample import Sample
from whyfore.table.table import Table

Values = tuple[tuple[str, Any], ...]  # variables, each with a value
AUTO, COMPLETE_CASE = "auto", "complete-case"


class AtMost(str):
    """A value that stands for every number up to a limit."""

    @property
    def limit(self) -> float:
        return float(self.removeprefix("≤"))


class Outcome(NamedTuple):
    """What is averaged: a variable, or else whether some events all hold."""

    variable: str | None = None
    events: Values = ()

    @property
    def names(self) -> tuple[str, ...]:
        return (self.variable,) if self.variable else tuple(name for name, _ in self.events)


def unused_model_notes(given: Any, asked: Collection[str]) -> list[Note]:
    """For a classifier or regressor of `given` that no fit asked for."""
    return [
        Note("option-unused", f"This answer needed no {role}.")
        for role in ("classifier", "regressor")
        if getattr(given, role) is not None and role not in asked
    ]


def spelt(values: Iterable[tuple[str, Any]]) -> str:
    """Variables and values in words: "X = 1 and Z = low"."""
    return listed(
        f"{name} ≤ {value.limit:g}"
        if isinstance(value, AtMost)
        else listed(f"{name} {relation} {limit}" for relation, limit in value.tests)
        if isinstance(value, Inequality)
        else f"{name} = {format(value, 'g' if isinstance(value, float) else '')}"
        for name, value in values
    )


@dataclass(frozen=True, eq=False)
class Policy:
    """What to do about missing values.

    Attributes:
        graph: it orders the variables, and may say why their values are missing.
        indicators: for a variable, the node of the graph that says whether it is missing.
        imputations: how many completed tables to pool; 0 for as many as are needed.
    """

    name: str = COMPLETE_CASE
    graph: Graph = field(default_factory=lambda: Graph.from_edges(()))
    indicators: Mapping[str, str] = field(default_factory=dict)
    imputations: int = 0


@dataclass(frozen=True, eq=False)
class Data:
    """What every fit of one call shares.

    Attributes:
        survey: each row's sampling weight, or None.
        clusters: each row's cluster, numbered from 0; None if the rows are independent.
        doses: ordinal numbers that the query moves between or beyond their levels.
        asked: which of "regressor" and "classifier" some fit has called for.
        sources: what each regime is a sample of, if they differ in population or in variables.
    """

    table: Table
    sample: Sample
    survey: np.ndarray | None = None
    regressor: Any = None
    classifier: Any = None
    seed: int = 0
    clusters: np.ndarray | None = None
    doses: frozenset[str] = frozenset()
    asked: set[str] = field(default_factory=set)
    missing: Policy = field(default_factory=Policy)
    sources: Sources | None = None

    @classmethod
    def of(cls, table: Table, **choices: Any) -> "Data":
        choices = choices if "clusters" in choices else {**choices, "clusters": table.clusters}
        return cls(table, Sample.from_table(table, table.columns), **choices)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.sample.weights

    @cached_property
    def regimes(self) -> np.ndarray:
        regimes = self.sample.regimes
        return np.zeros(len(self.counts), int) if regimes is None else regimes

    def sampling(self, rows: np.ndarray | slice) -> np.ndarray:
        """These rows' survey weights, adding up to Kish's effective size, which penalties need."""
        counts = self.counts[rows]
        if self.survey is None:
            return np.ones(len(counts))
        survey = self.survey[rows] / self.survey.max()
        return survey * (counts @ survey) / (counts @ survey**2)

    def numbers(self, name: str) -> np.ndarray:
        """The column as in `Table.matrix`."""
        return self.sample.values[:, self.sample.names.index(name)]

    def labels(self, name: str) -> tuple[Any, ...]:
        """A discrete variable's values; nothing for any other."""
        return () if name in self.doses else self.table.schema[name].levels

    def is_two_valued(self, node: Node) -> bool:
        """Whether the node is a probability, or the mean of a variable with two values."""
        if isinstance(node, Expectation):
            return len(self.table.schema[node.term.variable].levels) == 2
        return isinstance(node, Probability)

    def coded(self, name: str) -> np.ndarray:
        """The column, with a discrete variable's values as positions in `labels`."""
        column = self.numbers(name)
        if name in self.table.levels or not self.labels(name):
            return column
        return np.where(np.isnan(column), np.nan, np.searchsorted(self.labels(name), column))

    def code(self, name: str, value: Any) -> float:
        labels = self.labels(name)
        return float(labels.index(value) if labels else value)

    def matching(self, values: Values) -> np.ndarray:
        """The rows in which all the variables have these values."""
        rows = np.ones(len(self.counts), bool)
        for name, value in values:
            if isinstance(value, AtMost):
                rows &= self.numbers(name) <= value.limit
            elif isinstance(value, Inequality):
                rows &= self.passing(name, value, self.numbers(name))
            else:
                rows &= self.numbers(name) == self.table.code(name, value)
        return rows

    def passing(self, name: str, test: Inequality, column: np.ndarray) -> np.ndarray:
        """Where a column, as in `Table.matrix`, satisfies an inequality."""

        def number(limit: Any) -> float:
            if isinstance(limit, str) or self.table.schema[name].has_text:
                return float(self.amounts(name, np.array(self.table.code(name, limit))))
            return float(limit)

        return test.holds(self.amounts(name, column), number) & ~np.isnan(column)

    def in_regimes(self, regimes: Iterable[int] | None) -> np.ndarray:
        """The rows of some regimes; for None, all."""
        return self.matching(()) if regimes is None else np.isin(self.regimes, list(regimes))

    def regimes_for(self, term: Atom) -> tuple[int, ...]:
        """Those that a formula's term is read from. With sources, it has been `located`."""
        if self.sources:
            return tuple(map(int, term.selected))
        aims, randomised = self.table.targets.values() or [()], {name for name, _ in term.do}
        return tuple(place for place, aim in enumerate(aims) if set(aim) == randomised)

    def unrecorded(self, name: str) -> np.ndarray:
        """The rows whose source does not measure the variable. It is not missing there."""
        apart = self.sources.apart if self.sources else ()
        return self.in_regimes(at for at, one in enumerate(apart) if name not in one.recorded)

    def complete(self, names: Iterable[str]) -> np.ndarray:
        """The complete cases: the rows that have all these variables, and some weight."""
        rows = np.ones(len(self.counts), bool) if self.survey is None else self.survey > 0
        for name in names if self.sample.has_missing else ():
            rows &= ~np.isnan(self.numbers(name))
        return rows

    def outcome(self, outcome: Outcome) -> np.ndarray:
        """The number to average in each row."""
        if outcome.variable is None:
            return self.matching(outcome.events).astype(float)
        return self.amounts(outcome.variable, self.numbers(outcome.variable))

    def amounts(self, name: str, column: np.ndarray) -> np.ndarray:
        """A column as in `Table.matrix`, with each level as what it counts for in a mean."""
        if name not in self.table.levels:
            return column
        return np.array(self.table.schema[name].amounts)[np.nan_to_num(column).astype(np.intp)]
