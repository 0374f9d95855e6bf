"""Where the page puts each node. Nodes stay where the user has seen them, as far as they can."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from whyfore.graph.formats.layout import in_pixels, node_positions
from whyfore.graph.graph import Graph
from whyfore.graph.primitives.draft import Draft

Point = tuple[float, float]

_ROOM = np.array([120.0, 64.0])  # that a node needs to itself
_MOST_ON_A_RING = 24
_LOOSENING = np.array([1.3, 1.25])


def placed(graph: Graph, known: Mapping[str, Any]) -> Graph:
    """The graph with a position in pixels for each node: its own, a known one, or a new one."""
    if not graph.nodes:
        return graph
    if len(graph.positions) == len(graph.nodes):
        points = np.array(list(graph.positions.values()))
        return graph if in_pixels(points) else graph.marking(node_positions(graph))
    draft = Draft()
    for name in graph.nodes:
        if isinstance(point := known.get(name), list) and len(point) == 2:
            draft.place(name, *point)
    positions = draft.positions
    if 2 * len(positions) < len(graph.nodes):
        return _arranged(graph)
    for name in (name for name in graph.nodes if name not in positions):
        near = [positions[other] for other in graph.adjacent(name) if other in positions]
        taken = np.array(list(positions.values()))
        positions[name] = _free_spot(np.mean(near or taken, axis=0), taken)
    return graph.marking(positions)


def _arranged(graph: Graph) -> Graph:
    """A printed drawing's layout, loosened to leave room for the page's labels and knobs."""
    if not graph.edges and 2 < (size := len(graph.nodes)) <= _MOST_ON_A_RING:
        # On a ring, any edge that the user then draws has a clear way.
        turns = np.arange(size) * 2 * np.pi / size
        ring = np.column_stack([np.sin(turns), -np.cos(turns)]) * [27, 19] * max(size, 6)
        return graph.marking(dict(zip(graph.nodes, ring.round())))
    positions = node_positions(graph)
    return graph.marking({n: np.rint(_LOOSENING * at) for n, at in positions.items()})


def _free_spot(centre: np.ndarray, taken: np.ndarray) -> Point:
    """The first point of a spiral around `centre` that has room."""
    spots = (
        centre + _ROOM * (1 + turn / 12) * np.array([math.sin(turn), math.cos(turn)])
        for turn in itertools.count()
    )
    x, y = next(spot for spot in spots if (np.abs(taken - spot) >= _ROOM).any(axis=1).all())
    return round(x), round(y)
