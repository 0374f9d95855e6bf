"""Which independencies a table can test, where its rows are from several populations."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.graph.graph import Graph
from whyfore.graph.primitives.kinds import STRUCTURE_KINDS
from whyfore.graph.separation import separated
from whyfore.graph.structure import Independence
from whyfore.stats.independence.independence import statement
from whyfore.table.table import Table

_FEWEST = 30  # rows; fewer may all lack a variable by accident


class Populations(NamedTuple):
    """A node whose value says which regime a row is from, or which variables it has.

    Attributes:
        filled: for each variable, the node's values at which some row has it.
        regimes: whether it says the regime, so that it stands in for that column.
        randomised: the variables that some regime set.
    """

    name: str
    filled: dict[str, frozenset[int]]
    regimes: bool
    randomised: frozenset[str]

    def allow(self, graph: Graph, claim: Independence) -> bool:
        """Whether a claim is still implied, and can fail, in the rows that have its variables."""
        x, y, given = claim
        values = frozenset.intersection(*(self.filled[name] for name in (x, y, *given)))
        if self.name in (x, y) and len(values) < 2:
            return False
        if self.name in given or not values:
            return True
        # The population decides who is randomised, which is a cause that the graph does not draw.
        decided = sorted(self.randomised - graph.ancestors([self.name]))
        if len(values) > 1 and decided:
            if graph.kind not in STRUCTURE_KINDS:
                return False
            edges = [*graph.edges, *((self.name, "->", name) for name in decided)]
            graph = Graph.from_edges(
                edges, graph.nodes, latent=graph.latent, selected=graph.selected
            )
        partly = values != self.filled[self.name] and self.name not in (x, y)
        return not (partly or decided) or bool(
            separated(graph, x, y, [*given, *[self.name] * partly])
        )

    def note(self, claims: Iterable[Independence]) -> Note:
        named = listed((statement(x, y, tuple(sorted(given))) for x, y, given in claims), 5)
        told = (
            f"These were not tested, as the values of {self.name} differ in what was measured or "
            f"randomised: {named}."
        )
        return Note("populations-untested", told, self.name)


def populations_in(table: Table, names: Sequence[str]) -> Populations | None:
    present = table.frame[list(names)].notna()
    lacking = [name for name in names if not present[name].all()]
    regimes = table.regimes if len(table.targets) > 1 else None
    for name in names if lacking or regimes is not None else ():
        if name in lacking or not table.schema[name].levels:
            continue
        codes = pd.factorize(table.frame[name])[0]
        sizes, seen = np.bincount(codes, table.counts), present.groupby(codes).any()
        aims = frozenset(node for aim in table.targets.values() for node in aim if node in names)
        decides = regimes is not None and name not in aims
        decides = decides and bool(pd.Series(regimes).groupby(codes).nunique().max() == 1)
        if decides or not seen[sizes >= _FEWEST].all(axis=None):
            filled = {own: frozenset(seen.index[seen[own]]) for own in names}
            return Populations(name, filled, decides, aims if decides else frozenset())
    return None
