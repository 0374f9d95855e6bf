"""Where a drawing puts its nodes and edges. Units are points, and y runs down the page.

A graph keeps the positions that its author gave it, and a window graph lies on a grid of series by
lag. Any other is arranged from its edges.
"""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from whyfore.graph.formats.layout.arranging import NODE_HEIGHT, PAGE, Layout, arranged, extent
from whyfore.graph.formats.layout.curves import routed
from whyfore.graph.mixed import MixedGraph
from whyfore.graph.primitives.arrays import EdgeArrays
from whyfore.graph.window import is_window, timed_nodes, variables_of

FONT_SIZE = 14.0

_MOST_SPREAD, _MOST_ENLARGED = 500, 3.0
_LEAST_SPAN_IN_PIXELS = 60  # DAGitty's own positions span a few units


def label_of(name: str, longest: int = 80) -> str:
    """A name on one line, without the characters that no page can hold."""
    shown = "".join(
        " " if unicodedata.category(letter) in ("Cc", "Cs", "Cn") else letter for letter in name
    )
    return shown if len(shown) <= longest else shown[: longest - 1] + "…"


def labels_of(names: Sequence[str], longest: int = 80) -> list[str]:
    """Names that would be cut alike lose their middles instead or, failing that, nothing."""
    whole = [label_of(name, len(name)) for name in names]
    labels, half = [label_of(name, longest) for name in whole], longest // 2
    ends = [f"{name[:half]}…{name[1 - half :]}" if len(name) > longest else name for name in whole]
    for others in (ends, whole):
        uses = Counter(labels)
        labels = [other if uses[label] > 1 else label for label, other in zip(labels, others)]
    return labels


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """An estimate that is wide enough for the common sans-serif fonts."""
    return size * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF" or letter in "mwMW@%":
        return 1.0
    if letter in " iljtfrI.,:;!|'()[]-":
        return 0.37
    return 0.72 if letter.isupper() else 0.0 if unicodedata.combining(letter) else 0.62


def layout(graph: MixedGraph) -> Layout:
    widths = [max(text_width(label) + 22, 40) for label in labels_of(graph.nodes)]
    sizes = np.column_stack([widths, np.full(len(widths), NODE_HEIGHT)])
    if len(graph.positions) == len(graph.nodes):
        centres = _spread(np.reshape([graph.positions[n] for n in graph.nodes], (-1, 2)), sizes)
    elif is_window(graph):
        centres = _time_grid(graph, sizes)
    else:
        return _automatic(graph.arrays, sizes)
    return Layout(centres, sizes, routed(graph.arrays, centres, sizes))


def node_positions(graph: MixedGraph) -> dict[str, tuple[float, float]]:
    """The centre of each node in the graph's drawing."""
    return dict(zip(graph.nodes, map(tuple, layout(graph).centres.round(1).tolist())))


def in_pixels(points: np.ndarray) -> bool:
    """Whether positions are places on a screen or page, whose proportions are meant."""
    return bool(_LEAST_SPAN_IN_PIXELS <= np.ptp(points, axis=0).max() < 1e6)


def _spread(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """An author's positions, enlarged until the nodes stand clear of each other.

    Pixels keep their proportions. Other units fill a page, as they fill DAGitty's window.
    """
    if len(points) < 2:
        return np.zeros_like(points)
    page = np.array([190, 125]) * math.sqrt(len(points))
    if keeps_shape := in_pixels(points):
        points = points - points.min(axis=0)
        points = points * min(1.0, 2 * page[0] / points.max())
    else:
        points = points / max(np.abs(points).max(), 1e-300)
        span = np.ptp(points, axis=0)
        points = (
            page * (points - points.min(axis=0)) / np.maximum(span, max(span.max() / 3, 1e-300))
        )
    if len(points) > _MOST_SPREAD:
        return points
    a, b = np.triu_indices(len(points), 1)
    room = (sizes[a] + sizes[b]) / 2 + 14
    clearance = (np.abs(points[a] - points[b]) / room).max(axis=1).min()
    if clearance > 1 or (keeps_shape and clearance * _MOST_ENLARGED > 1):
        return points / min(clearance, 1.0)
    return _pushed_apart(points, sizes, clearance)


def _pushed_apart(points: np.ndarray, sizes: np.ndarray, clearance: float) -> np.ndarray:
    """Stretch a little, then move each node down past any that it still covers."""
    points = points / max(clearance, 0.7)
    order = np.argsort(points[:, 1], kind="stable")
    for place, node in enumerate(order):
        above = order[:place]
        beside = np.abs(points[above, 0] - points[node, 0]) < (sizes[above, 0] + sizes[node, 0]) / 2
        points[node, 1] = np.max(
            points[above[beside], 1] + NODE_HEIGHT + 10, initial=points[node, 1]
        )
    return points


def _time_grid(graph: MixedGraph, sizes: np.ndarray) -> np.ndarray:
    places = timed_nodes(graph)
    row = {variable: place for place, variable in enumerate(variables_of(graph))}
    lags = sorted({lag for _, lag in places.values()}, reverse=True)
    cells = [(lags.index(lag), row[variable]) for variable, lag in places.values()]
    return np.array(cells) * [sizes[:, 0].max() + 90 + 4 * min(len(row), 20), NODE_HEIGHT + 34]


def _automatic(edges: EdgeArrays, sizes: np.ndarray) -> Layout:
    """Lay out the nodes that have edges, and put the others in rows beneath them."""
    joined = edges.mask(np.concatenate([edges.first, edges.second]))
    inner = edges.renumbered(joined.cumsum() - 1, int(joined.sum()))
    centres, sizes, routes = np.zeros_like(sizes), sizes.copy(), []
    if len(inner):
        best = arranged(inner, sizes[joined])
        centres[joined], sizes[joined], routes = best.centres, best.sizes, best.routes
    left, top, width = 0.0, 0.0, max(PAGE[0] * 0.6, math.sqrt(sizes.prod(axis=1).sum()) * 1.6)
    if len(inner):
        left = (centres - sizes / 2)[joined, 0].min()
        top = centres[joined, 1].max() + 2 * NODE_HEIGHT
        width = max(width, extent(centres[joined], sizes[joined])[0])
    across = 0.0
    for node in np.flatnonzero(~joined):
        if across and across + sizes[node, 0] > width:
            across, top = 0.0, top + NODE_HEIGHT + 12
        centres[node] = left + across + sizes[node, 0] / 2, top
        across += sizes[node, 0] + 12
    return Layout(centres, sizes, routes)
