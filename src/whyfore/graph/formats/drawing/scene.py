"""A drawing as plain shapes and labels, which SVG, PNG and PDF then show alike.

The colours are Okabe and Ito's, and no meaning rests on colour alone: roles also differ in outline.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, as_names, is_several, require_whole
from whyfore.graph.criteria.backdoor import causal_nodes
from whyfore.graph.formats.layout import FONT_SIZE, labels_of, layout, text_width
from whyfore.graph.formats.layout.arranging import Layout
from whyfore.graph.formats.layout.curves import along, length, shortened
from whyfore.graph.mixed import G, MixedGraph, Names
from whyfore.graph.primitives.arrays import ARROW, CIRCLE, TAIL
from whyfore.graph.primitives.reach import ANY_EDGE, search
from whyfore.graph.window import is_window, timed_nodes

INK, MUTED, LINE, BLUE, ORANGE, PURPLE = (
    "#1f2933", "#616e7c", "#66727f", "#0072b2", "#d55e00", "#b0477f",
)  # fmt: skip
_MARGIN, _SMALL, _MOST_LABELLED = 14.0, 11.0, 90


@dataclass(frozen=True)
class Style:
    stroke: str = "none"
    fill: str = "none"
    width: float = 1.2
    dashed: bool = False


@dataclass(frozen=True, eq=False)
class Line:
    points: np.ndarray
    style: Style


@dataclass(frozen=True, eq=False)
class Box:
    centre: np.ndarray
    size: np.ndarray
    radius: float
    style: Style


@dataclass(frozen=True, eq=False)
class Label:
    centre: np.ndarray
    text: str
    size: float = FONT_SIZE
    colour: str = INK


@dataclass(eq=False)
class Item:
    """Parts that belong together, with the text to show when the pointer rests on them."""

    kind: str
    title: str
    parts: list[Line | Box | Label] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Scene:
    corner: np.ndarray
    size: np.ndarray
    items: list[Item]


# A node's look by its role: the style, how round it is, and the colour of its name.
_LOOKS = {
    "exposure": (Style(BLUE, BLUE), 16.0, "#ffffff"),
    "outcome": (Style(ORANGE, "#fde9da", 2.2), 16.0, INK),
    "latent": (Style("#8793a0", "#ffffff", dashed=True), 16.0, MUTED),
    "selected": (Style("#009e73", "#dff4ec", 2.2), 1.5, INK),
    "adjusted": (Style("#3e4c59", "#e4e8ec", 1.4), 1.5, INK),
    "": (Style("#aab4be", "#f8fafc"), 8.0, INK),
}


def scene(
    graph: MixedGraph,
    most: int,
    probabilities: Mapping[tuple[str, str], float] | None = None,
    highlight: Iterable[Any] = (),
    **roles: Names,
) -> Scene:
    """The drawing of a graph, or of the `most` nodes nearest to those that matter."""
    require_whole("most", most, 1)
    if not isinstance(probabilities, Mapping | None):
        raise WhyforeError('`probabilities` maps edges to numbers, such as {("X", "Y"): 0.8}.')
    pairs = _highlighted(highlight)
    shown = graph.marking(None, **{role: names for role, names in roles.items() if as_names(names)})
    shown = _without_idle_lags(shown)
    whole = len(shown.nodes), len(shown.arrays)
    shown = _focused(shown, most, {name for pair in pairs for name in pair})
    placed = layout(shown)
    role_of = {name: role for role in reversed(_LOOKS) for name in shown.flags.get(role, ())}
    shares = [_probability(probabilities or {}, a, b) for a, _, b in shown.edges]
    items = _edges(shown, placed, shares, pairs)
    if labelled := len(shown.edges) <= _MOST_LABELLED:
        items += _probability_labels(placed, shares)
    texts = labels_of(shown.nodes)
    for name, text, centre, size in zip(shown.nodes, texts, placed.centres, placed.sizes):
        style, radius, colour = _LOOKS[role_of.get(name, "")]
        label = Label(centre, text, colour=colour)
        items.append(Item("node", name, [Box(centre, size, radius, style), label]))
    meaning = "Numbers are edge probabilities." if labelled else "Heavier edges are more probable."
    remarks = [meaning] if any(p is not None for p in shares) else []
    if len(shown.nodes) < whole[0]:
        counts = len(shown.nodes), whole[0], len(shown.arrays), whole[1]
        remarks.append("Showing {:,} of {:,} nodes and {:,} of {:,} edges.".format(*counts))
    low, high = _bounds(items)
    used = [role for role in _LOOKS if role in role_of.values()]
    items.append(_legend(used, remarks, np.array([low[0], high[1] + 26]), high[0] - low[0]))
    low, high = _bounds(items)
    return Scene(low - _MARGIN, high - low + 2 * _MARGIN, items)


def _highlighted(highlight: Iterable[Any]) -> set[frozenset[str]]:
    """The pairs along a path of names, or those of some edges."""
    entries = list(highlight) if is_several(highlight) else as_names(highlight)
    names = [entry for entry in entries if isinstance(entry, str)]
    edges = [as_names(entry) for entry in entries if not isinstance(entry, str)]
    return set(map(frozenset, [*pairwise(names), *(edge[:1] + edge[-1:] for edge in edges)]))


def _probability(probabilities: Mapping[tuple[str, str], float], a: str, b: str) -> float | None:
    p = probabilities.get((a, b), probabilities.get((b, a)))
    if not isinstance(p, Real | None):
        raise WhyforeError(f"The probability of {a} to {b} must be a number, not {p!r}.")
    return None if p is None or not 0 <= float(p) <= 1 else float(p)


def _without_idle_lags(graph: G) -> G:
    if not is_window(graph):
        return graph
    lag_of = {name: lag for name, (_, lag) in timed_nodes(graph).items()}
    busy = [name for a, _, b in graph.edges for name in (a, b)]
    busy += [name for names in graph.roles.values() for name in names]
    lags = {min(lag_of.values()), *(lag_of[name] for name in busy)}
    return graph.subgraph([name for name in graph.nodes if lag_of[name] in lags])


def _focused(graph: G, most: int, wanted: Collection[str]) -> G:
    """The nodes nearest to those with a role, and then to the best connected ones."""
    edges = graph.arrays
    if edges.size <= most and len(edges) <= 8 * most:
        return graph
    degrees = np.diff(edges.adjacency[0])
    marked = [*graph.roles["exposure"], *graph.roles["outcome"], *sorted(wanted)]
    kept = dict.fromkeys(graph.locate([name for name in marked if name in graph.index]))
    seeds, hubs = list(kept), iter(np.argsort(-degrees.astype(int), kind="stable").tolist())
    while len(kept) < min(most, edges.size):
        seeds = seeds or [next(hub for hub in hubs if hub not in kept)]
        met = search(edges, ANY_EDGE, seeds).states[: 2 * most] >> 1 if degrees[seeds].any() else []
        kept.update(dict.fromkeys([*seeds, *map(int, met)]))
        seeds = []
    order = list(kept)[:most]
    while len((part := graph.subgraph(graph.named(order))).arrays) > 8 * most:
        order = order[: len(order) * 3 // 4]
    return part


def _edges(
    graph: MixedGraph, placed: Layout, shares: list[float | None], pairs: set[frozenset[str]]
) -> list[Item]:
    x, y = (graph.locate(graph.roles[role]) for role in ("exposure", "outcome"))
    causal = causal_nodes(graph.arrays, x, y) if x and y else set()
    plain, stressed = list[Item](), list[Item]()
    for edge, row, route, p in zip(graph.edges, graph.arrays.rows(), placed.routes, shares):
        a, b, at_a, at_b = row
        colour, width = LINE, 1.25
        if frozenset(edge[::2]) in pairs:
            colour, width = PURPLE, 2.4
        elif (at_a, at_b) == (TAIL, ARROW) and b in causal and (a in causal or a in x):
            colour, width = BLUE, 2.2
        if p is not None:
            colour, width = _faded(colour, 0.3 + 0.7 * p), width * (0.6 + 0.9 * p)
        style = Style(colour, "none", round(width, 2), dashed=at_a == at_b == ARROW)
        item = Item("edge", " ".join(edge) + ("" if p is None else f" ({p:.0%})"))
        for mark in (at_a, at_b):
            route = _end(item, route, mark, replace(style, dashed=False))[::-1]
        item.parts.insert(0, Line(route, style))
        (plain if width < 2 else stressed).append(item)
    return plain + stressed


def _end(item: Item, route: np.ndarray, mark: int, style: Style) -> np.ndarray:
    """Draw a mark at the start of a route, and give what is left of the route."""
    if mark == TAIL:
        return route
    size = 7.0 + 1.3 * style.width
    middle, base = along(route, [size / 2, size])
    if mark == CIRCLE:
        item.parts.append(
            Box(middle, np.full(2, size - 1), size / 2 - 0.5, replace(style, fill="#ffffff"))
        )
        return shortened(route, size - 0.5)
    tip = route[0]
    aside = np.array([base[1] - tip[1], tip[0] - base[0]]) * 0.4
    head = np.array([tip, base + aside, base + (tip - base) / 5, base - aside])
    item.parts.append(Line(head, Style(fill=style.stroke)))
    return shortened(route, size * 0.7)


def _faded(colour: str, strength: float) -> str:
    channels = (255 - round((255 - channel) * strength) for channel in bytes.fromhex(colour[1:]))
    return "#" + bytes(channels).hex()


def _probability_labels(placed: Layout, shares: list[float | None]) -> list[Item]:
    """Each at the place along its edge that is clearest of nodes, other labels and other edges."""
    size, items = np.array([30.0, 14.0]), []
    centres, sizes = placed.centres, placed.sizes
    traces = [along(route, np.linspace(0, length(route), 30)) for route in placed.routes]
    for number, (trace, p) in enumerate(zip(traces, shares)):
        if p is None:
            continue
        spots = trace[[14, 12, 16, 10, 18, 8, 20, 6, 22]][:, None]
        covered = (np.abs(spots - centres) < (sizes + size) / 2 + 2).all(axis=2).sum(axis=1)
        others = np.reshape(traces[:number] + traces[number + 1 :], (-1, 2))
        crossed = (np.abs(spots - others) < size * 0.6).all(axis=2).sum(axis=1)
        spot = spots[np.argmin(100 * covered + crossed), 0]
        centres, sizes = np.vstack([centres, spot]), np.vstack([sizes, size])
        label = Label(spot, f"{p:.2f}", 10.5, "#3e4c59")
        items.append(Item("probability", "", [Box(spot, size, 7, Style(fill="#ffffff")), label]))
    return items


def _legend(roles: Sequence[str], remarks: list[str], start: np.ndarray, width: float) -> Item:
    legend, at = Item("legend", ""), start.copy()
    for role, text in [*((role, role) for role in roles), *(("", text) for text in remarks)]:
        swatch, needed = 24.0 * bool(role), text_width(text, _SMALL)
        if at[0] > start[0] and at[0] + swatch + needed > start[0] + max(width, 360):
            at = np.array([start[0], at[1] + 20])
        if role:
            style, radius, _ = _LOOKS[role]
            look = min(radius, 6), replace(style, width=min(style.width, 1.5))
            legend.parts.append(Box(at + np.array([9, 0]), np.array([18.0, 12.0]), *look))
        legend.parts.append(Label(at + np.array([swatch + needed / 2, 0]), text, _SMALL, MUTED))
        at = at + np.array([swatch + needed + 16, 0])
    return legend


def _bounds(items: list[Item]) -> tuple[np.ndarray, np.ndarray]:
    corners = []
    for part in (part for item in items for part in item.parts):
        if isinstance(part, Line):
            corners.append(part.points)
        elif isinstance(part, Box):
            corners += [part.centre - part.size / 2, part.centre + part.size / 2]
    for part in items[-1].parts if items else ():
        if isinstance(part, Label):  # other labels lie inside their boxes
            half = np.array([text_width(part.text, part.size), part.size]) / 2
            corners += [part.centre - half, part.centre + half]
    points = np.vstack(corners or [np.zeros(2)])
    return points.min(axis=0), points.max(axis=0)
