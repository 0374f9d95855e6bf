"""The lagged series as regressions need them, and the contexts in which their rows may differ."""

from dataclasses import dataclass

import numpy as np

from whyfore.graph.graph import Graph
from whyfore.graph.window import split_name
from whyfore.table.clock import Clock

FEWEST_ROWS = 20  # of a regime
Link = tuple[int, int]  # the source's column, `lag * width + series`, and the target


@dataclass(frozen=True, eq=False)
class Context:
    """Time or the unit: the variable on which a changing mechanism depends.

    Attributes:
        order: the rows that it covers, sorted by it.
        bounds: where in `order` each step or unit starts, and the last one ends.
    """

    is_time: bool
    order: np.ndarray
    bounds: np.ndarray

    def cells(self, most: int) -> np.ndarray:
        """The bounds of each unit, or of at most so many stretches of time of like size."""
        if not self.is_time:
            return self.bounds
        wanted = np.linspace(0, len(self.order), max(most, 2) + 1)
        return np.unique(self.bounds[np.searchsorted(self.bounds, wanted)])


def contexts_of(clock: Clock) -> list[Context]:
    found, long = [], np.bincount(clock.run)[clock.run] >= FEWEST_ROWS
    for is_time, labels, order in (
        (True, clock.step, np.argsort(clock.step, kind="stable")),
        (False, clock.run, np.flatnonzero(long)),
    ):
        starts = np.flatnonzero(np.diff(labels[order])) + 1
        if len(starts) and len(order) >= 2 * FEWEST_ROWS:
            found.append(Context(is_time, order, np.r_[0, starts, len(order)]))
    return found


@dataclass(frozen=True, eq=False)
class Window:
    """`values` runs over [series, row] in C order, and `rows` are those that stand at time t."""

    values: np.ndarray
    rows: np.ndarray

    def __getitem__(self, columns: list[int]) -> np.ndarray:
        """Over [column, row]."""
        lags, series = np.divmod(np.array(columns, np.int64), len(self.values))
        return self.values.take((series * self.values.shape[1] - lags)[:, None] + self.rows)


class Neighbours:
    """For each series at time t, as columns: its `parents`, the contemporaneous series whose edge
    with it has no arrow (`open`), and all the `contemporaneous` ones that are joined to it."""

    def __init__(self, graph: Graph, names: tuple[str, ...]) -> None:
        self.width, places = len(names), {name: place for place, name in enumerate(names)}
        self.parents, self.open, self.contemporaneous = (
            [set[int]() for _ in names] for _ in range(3)
        )
        for a, mark, b in graph.edges:
            (source, lag), (target, _) = (split_name(node) or (node, 0) for node in (a, b))
            self.add((lag * self.width + places[source], places[target]), mark == "->")

    def add(self, link: Link, directed: bool) -> None:
        source, target = link
        if source < self.width:
            for near, far in link, link[::-1]:
                self.contemporaneous[near].add(far)
                (self.open[near].discard if directed else self.open[near].add)(far)
        if directed or source >= self.width:
            self.parents[target].add(source)

    def remove(self, link: Link) -> None:
        for near, far in (link, link[::-1]) if link[0] < self.width else (link,):
            for sets in self.parents, self.open, self.contemporaneous:
                sets[far].discard(near)

    def has(self, link: Link) -> bool:
        return link[0] in self.parents[link[1]] or link[0] in self.contemporaneous[link[1]]

    def predictors(self, target: int) -> set[int]:
        return self.parents[target] | self.open[target]


def residuals(
    design: np.ndarray, targets: np.ndarray, weights: np.ndarray | float = 1
) -> np.ndarray:
    """Of weighted least squares, with the rows along the last axis."""
    weighted = design * weights
    gram = weighted @ design.T
    gram[np.diag_indices(len(gram))] += 1e-9 * (gram.diagonal() + 1e-9)
    return targets - np.linalg.solve(gram, weighted @ targets.T).T @ design


def complete(*blocks: np.ndarray) -> np.ndarray:
    """A mask of the rows that are missing from none of these arrays over [column, row]."""
    return ~np.isnan(sum(block.sum(axis=0) for block in blocks))
