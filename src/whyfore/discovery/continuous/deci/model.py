"""A fitted DECI model, which simulates interventions in each graph drawn from its posterior."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, listed, require_choice, require_whole
from whyfore.discovery.continuous.deci import network
from whyfore.discovery.continuous.neural.rows import Rows
from whyfore.graph.graph import Graph

_CENTRING_ROWS = 4000


@dataclass(frozen=True, eq=False, repr=False)
class DeciModel:
    """Graphs drawn from the chains in turn, each simulated by its chain's networks and noise."""

    names: tuple[str, ...]
    graphs: tuple[Graph, ...]
    _chains: tuple["Chain", ...]

    @property
    def distinct(self) -> Counter[int]:
        """The first index of each distinct pair of a graph and a chain, and how often it came."""
        first: dict[tuple[Graph, int], int] = {}
        pairs = zip(self.graphs, cycle(range(len(self._chains))))
        return Counter(first.setdefault(pair, at) for at, pair in enumerate(pairs))

    def simulate(
        self,
        graph_index: int,
        do: Mapping[str, Any] | None = None,
        rows: int = 2000,
        seed: int = 0,
        shift: Mapping[str, float] | None = None,
    ) -> dict[str, np.ndarray]:
        """Rows from one of `graphs`, in the table's units; a level is its code.

        `do` sets variables, each to one value or to one for each row, and `shift` adds to the
        values that they would have had. A seed gives the same noise under every intervention.
        """
        do, shift = do or {}, shift or {}
        for name in (*do, *shift):
            require_choice(name, self.names, "a variable of the model")
        require_whole("rows", rows, 1)
        require_whole("graph_index", graph_index)
        if graph_index >= len(self.graphs):
            raise WhyforeError(f"graph_index must be below {len(self.graphs)}, the graphs drawn.")
        chain = self._chains[graph_index % len(self._chains)]
        columns = chain.simulate(self.graphs[graph_index], do, shift, rows, seed)
        return {name: columns[name] for name in self.names}


@dataclass(frozen=True, eq=False, repr=False)
class Chain:
    """One chain's networks and noise. Simulation runs in NumPy."""

    _weights: network.Weights
    _rows: Rows

    def simulate(
        self, graph: Graph, do: Mapping[str, Any], shift: Mapping[str, float], rows: int, seed: int
    ) -> dict[str, np.ndarray]:
        normal = np.random.default_rng(seed).standard_normal((len(graph.nodes), rows))
        sent = np.zeros((*normal.shape, self._centres.shape[-1]), np.float32)
        columns = {}
        for name in graph.topological_order():
            at, parents = graph.index[name], list(graph.locate(graph.parents(name)))
            if name in do:
                values = np.zeros(rows) + do[name]
            else:
                received = np.tensordot(self._weights["edge weight"][parents, at], sent[parents], 1)
                values = self._draw(at, received, normal[at])
            columns[name] = values + shift.get(name, 0)
            if graph.children(name):
                sent[at] = self._message(at, self._coded(at, name, columns[name]))
                sent[at] -= self._centres[at]
        return columns

    def _draw(self, at: int, received: np.ndarray, normal: np.ndarray) -> np.ndarray:
        """A variable's values, from its parents' messages and standard normal noise."""
        from scipy.special import ndtr, softmax

        outputs = network.outputs(np, self._weights, received[None], slice(at, at + 1))[0]
        if len(labels := self._rows.labels[at]):
            below = softmax(outputs[:, : len(labels)], axis=1).cumsum(axis=1)[:, :-1]
            return labels[(ndtr(normal)[:, None] > below).sum(axis=1)]
        noise = normal
        if "spline" in self._weights:
            noise = np.interp(normal, self._spline[1][at], self._spline[0])
        standard = outputs[:, 0] + noise * np.exp(self._weights["log deviation"][at])
        return self._rows.centres[at] + self._rows.units[at] * standard

    def _coded(self, at: int, name: str, values: np.ndarray) -> np.ndarray:
        if not len(labels := self._rows.labels[at]):
            return (values - self._rows.centres[at]) / self._rows.units[at]
        matches = values[:, None] == labels
        if not matches.any(axis=1).all():
            seen = listed(f"{label:g}" for label in np.sort(labels))
            raise WhyforeError(
                f"deci knows {name} only at {seen}; ask about those values, or give "
                "the discovery's `.graph` in its place."
            )
        return matches.argmax(axis=1)

    def _message(self, at: int, coded: np.ndarray) -> np.ndarray:
        which, slots = slice(at, at + 1), self._weights["intercept"].shape[-1]
        inputs = network.slotted(np, coded[None], self._rows.levels[which], slots)
        return network.messages(np, self._weights, inputs.astype(np.float32), which)[0]

    @cached_property
    def _centres(self) -> np.ndarray:
        """Each variable's mean message, which training takes from the minibatch."""
        rows = self._rows
        if len(rows.counts) > _CENTRING_ROWS:
            values, counts = rows.draw(np.random.default_rng(0), 5 * _CENTRING_ROWS)[0], None
        else:
            values, counts = rows.values.T, rows.counts
        sent = (self._message(at, column) for at, column in enumerate(values))
        return np.array([np.average(messages, axis=0, weights=counts) for messages in sent])

    @cached_property
    def _spline(self) -> tuple[np.ndarray, np.ndarray]:
        """A fine grid of noise, and each variable's spline on it: the table that inverts them."""
        grid = np.linspace(-2 * network.REACH, 2 * network.REACH, 4001)
        tiled = np.tile(grid, (len(self._rows.labels), 1))
        return grid, network.to_gaussian(np, self._weights["spline"], tiled)[0]
