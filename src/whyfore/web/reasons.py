"""Why two nodes are connected or not, and what else the graph implies."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, listed
from whyfore.graph.adjustment import adjustment_sets, check_adjustment, why_no_adjustment
from whyfore.graph.criteria.frontdoor import frontdoor_sets
from whyfore.graph.graph import Edge, Graph
from whyfore.graph.instruments import instruments
from whyfore.graph.members import readings
from whyfore.graph.paths import Path, paths
from whyfore.graph.primitives.arrays import MARKS, SYMBOLS
from whyfore.graph.primitives.kinds import STRUCTURE_KINDS
from whyfore.graph.structure import implied_independencies
from whyfore.graph.verma import verma_constraints
from whyfore.graph.window import is_window
from whyfore.identification.separation import separated
from whyfore.web.fields import Fields

MOST_PATHS, MOST_SETS, MOST_FRONT_DOORS, MOST_INDEPENDENCIES = 120, 12, 3, 40
MOST_FURTHER_OPEN = 10
_MOST_PATHS_IN_A_LARGE_GRAPH, _LARGE = 4, 30


def explained_paths(fields: Fields) -> dict[str, Any]:
    """The paths from treatment to outcome, given the adjusted nodes, and the verdict on those."""
    graph = fields.graph()
    x, y, given = (graph.roles[role] for role in ("exposure", "outcome", "adjusted"))
    separation = separated(graph, x, y, given)
    most = MOST_PATHS if len(graph.nodes) <= _LARGE else _MOST_PATHS_IN_A_LARGE_GRAPH
    found = list(islice(paths(graph, x, y, given), most + 1))
    try:
        check = check_adjustment(graph)
        verdict, biasing = {"valid": check.valid, "sentence": _first_line(check)}, check.path
    except WhyforeError as refusal:
        verdict, biasing = {"valid": False, "sentence": str(refusal)}, None
    # The paths that decide the verdicts are shown even when the list is cut short.
    deciding = [path for path in (biasing, separation.explain()) if path is not None]
    further = islice(open_paths(graph), MOST_FURTHER_OPEN if len(found) > most else 0)
    distinct = {(path.nodes, path.marks): path for path in [*further, *found[:most], *deciding]}
    ranked = sorted(distinct.values(), key=lambda p: (p.open is False, p.causal, len(p.nodes)))
    return {
        "separated": separation.separated,
        "sentence": _first_line(separation),
        "notes": [*oriented(graph), *separation.notes],
        "adjustment": verdict,
        "paths": [_path(path, graph) for path in ranked],
        "more": len(found) > most,
    }


def open_paths(graph: Graph) -> Iterator[Path]:
    """Open paths that differ, without going through the blocked ones, which are far more.

    Each is found after cutting an edge of the last. In one causal structure, a path that is open
    with fewer edges is open with all of them; a class or a window graph gives no such promise.
    """
    if graph.kind not in STRUCTURE_KINDS or is_window(graph):
        return
    question = [graph.roles[role] for role in ("exposure", "outcome", "adjusted")]
    while path := separated(graph, *question).explain():
        yield path
        edges = _edges(path)
        cut = edges[len(edges) // 2]
        kept = np.array([edge not in (cut, cut[::-1]) for edge in graph.edges])
        graph = graph.with_edges(graph.arrays.where(kept))


def oriented(graph: Graph) -> list[str]:
    """A sentence on the edges that are drawn open, but that the rest of the graph directs."""
    if graph.kind in STRUCTURE_KINDS:
        return []
    settled = graph.with_edges(readings(graph).shared, graph.kind).edges
    drawn = {*graph.edges, *(edge[::-1] for edge in graph.edges if edge[1] in ("--", "o-o", "<->"))}
    edges = [" ".join(edge) for edge in settled if edge not in drawn]
    told = (
        f"The rest of the graph settles {listed(edges)}, though the drawing leaves that open: any "
        "other reading would make a cycle, or a v-structure that is not drawn."
    )
    return [told] * bool(edges)


def _first_line(result: Any) -> str:
    return result.describe().splitlines()[0]


def _path(path: Path, graph: Graph) -> dict[str, Any]:
    return {
        "nodes": path.nodes,
        "marks": path.marks,
        "edges": [_as_drawn(edge, graph) for edge in _edges(path)],
        "open": path.open,
        "causal": path.causal,
        "passages": [{**vars(step), "sentence": step.sentence()} for step in path.passages],
    }


def _as_drawn(edge: Edge, graph: Graph) -> Edge:
    """In a class, a path may show an arrow that `oriented` speaks of."""
    if graph.kind in STRUCTURE_KINDS:
        return edge
    return next((own for own in graph.edges if {*own[::2]} == {*edge[::2]}), edge)


def _edges(path: Path) -> list[Edge]:
    return list(map(_edge, path.nodes, path.marks, path.nodes[1:]))


def _edge(a: str, step: str, b: str) -> Edge:
    """A step along a path, as `Graph.edges` writes it."""
    marks = MARKS[step]
    return (a, step, b) if marks in SYMBOLS else (b, SYMBOLS[marks[::-1]], a)


def implications(fields: Fields) -> dict[str, Any]:
    """Lists that stand apart: where one is refused for this kind of graph, the rest still show."""
    graph = fields.graph()
    graph.require_acyclic()
    found = {"independencies": _some(lambda: implied_independencies(graph), MOST_INDEPENDENCIES)}
    if graph.roles["exposure"] and graph.roles["outcome"]:
        found["adjustment"] = _adjustments(graph)
    return found


def detours(fields: Fields) -> dict[str, Any]:
    """What takes longer to list. Direct effects matter only where there is a mediator."""
    graph = fields.graph()
    found = {"verma": _some(lambda: map(str, verma_constraints(graph)), MOST_SETS)}
    if (x := graph.roles["exposure"]) and (y := graph.roles["outcome"]):
        found["frontdoor"] = _some(lambda: frontdoor_sets(graph), MOST_FRONT_DOORS)
        found["instruments"] = _some(lambda: some_instruments(graph), MOST_SETS)
        if (graph.descendants(x) & graph.ancestors(y)) - {*x, *y}:
            found["direct"] = _some(lambda: adjustment_sets(graph, effect="direct"), MOST_SETS)
    return found


def some_instruments(graph: Graph) -> Iterable[Any]:
    """In a large graph the ancestors mostly fill the list, and the others take far longer."""
    if len(graph.nodes) > _LARGE:
        asked = {*graph.roles["exposure"], *graph.roles["outcome"]}
        among = graph.ancestors(asked).intersection(graph.observed) - asked
        if len(found := instruments(graph, among=among)) > MOST_SETS:
            return found
    return instruments(graph)


def _adjustments(graph: Graph) -> dict[str, Any]:
    found = _some(lambda: adjustment_sets(graph), MOST_SETS)
    if found["items"]:
        best = _some(lambda: adjustment_sets(graph, kind="optimal"), 1)["items"]
        is_minimal = any(
            names in found["items"] or (found["more"] and _is_minimal(graph, names))
            for names in best
        )
        return found | {"optimal": best, "optimalIsMinimal": is_minimal}
    return found | {"reason": found.get("reason") or why_no_adjustment(graph)}


def _is_minimal(graph: Graph, names: Any) -> bool:
    """A valid set is minimal if no one node can be left out."""
    x, y = graph.roles["exposure"], graph.roles["outcome"]
    return not any(check_adjustment(graph, x, y, set(names) - {name}) for name in names)


def _some(listing: Callable[[], Iterable[Any]], most: int) -> dict[str, Any]:
    try:
        items = list(islice(listing(), most + 1))
    except WhyforeError as refusal:
        return {"items": [], "reason": str(refusal)}
    return {"items": items[:most], "more": len(items) > most}
