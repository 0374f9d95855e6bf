"""The one graph that a model is fitted on."""

from collections.abc import Collection
from itertools import islice
from typing import Any

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.graph.graph import Graph, require_graph

_MEMBERS_TRIED = 500


def drawn_graph(g: Any, aims: Collection[str] = ()) -> tuple[Graph, list[Note]]:
    """The graph of a `Discovery` or a model, or `g` itself, with what to know about it.

    Open edges are directed so that `aims` have as many causes as they can, since none is ruled out.
    """
    graph = require_graph(getattr(g, "graph", g))
    undirected = [(a, b) for a, mark, b in graph.edges if mark == "--"]
    if not (hasattr(g, "graph") and undirected) or graph.kind in ("mag", "pag"):
        return graph, list(graph.notes)
    members = islice(graph.dags(), _MEMBERS_TRIED if aims else 1)
    member = max(members, key=lambda one: len(one.ancestors(aims)), default=graph)
    chosen = (f"{a} -> {b}" if a in member.parents(b) else f"{b} -> {a}" for a, b in undirected)
    told = (
        f"The data left some edges undirected, which were taken as {listed(chosen)}. Answers about "
        "interventions depend on that choice; orient them yourself if you know better."
    )
    names = dict.fromkeys(name for pair in undirected for name in pair)
    return member, [*graph.notes, Note("member-of-class", told, names)]
