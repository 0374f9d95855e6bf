"""The graph being drawn: its text and its picture, each made from the other, and its files."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from whyfore.core.encodings import read_text
from whyfore.core.errors import WhyforeError, counted
from whyfore.graph.equivalence import count_dags
from whyfore.graph.formats.dagitty import WRAPPER
from whyfore.graph.formats.files import export_graph, parse_graph, read_graph, recognised
from whyfore.graph.formats.plain import parse_json
from whyfore.graph.formats.writing import FORMATS
from whyfore.graph.graph import Edge, Graph
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS
from whyfore.graph.window import columns_of, is_window
from whyfore.query.notation import Text
from whyfore.web.fields import Fields, drawable
from whyfore.web.files import Handed
from whyfore.web.guard import MAX_REQUEST_BYTES
from whyfore.web.placing import placed

WRITABLE = {name: each.suffixes[0] for name, each in FORMATS.items() if each.writer}
READABLE = [suffix for each in FORMATS.values() if each.reader for suffix in each.suffixes] + [
    ".bif"
]


def document(graph: Graph, known: dict[str, Any] | None = None) -> dict[str, Any]:
    """What the page needs to show a graph. `source` is its text without positions."""
    graph = placed(drawable(graph), known or {})
    return {
        "graph": graph.to_dict(),
        "source": str(graph.marking({})),
        "spellings": [Text().name(name) for name in graph.observed],
        "columns": columns_of(graph),
        "timed": is_window(graph),
        "cyclic": edges_on_cycles(graph) if graph.kind == "cyclic" else [],
    }


def edges_on_cycles(graph: Graph) -> list[Edge]:
    """The arrows whose two ends lie in one strongly connected component."""
    from scipy.sparse.csgraph import connected_components

    arrows = [edge for edge in graph.edges if edge[1] == "->"]
    matrix = np.zeros((len(graph.nodes),) * 2, bool)
    for a, _, b in arrows:
        matrix[graph.index[a], graph.index[b]] = True
    group = dict(zip(graph.nodes, connected_components(matrix, connection="strong")[1]))
    return [edge for edge in arrows if group[edge[0]] == group[edge[2]]]


def from_text(fields: Fields) -> dict[str, Any]:
    text = fields.get("text", str)
    is_blank = "".join(text.split()) in ("", "dag{}")
    graph = Graph.from_edges([]) if is_blank else parse_graph(text)
    return document(graph, fields.get("positions", dict, {}))


def from_picture(fields: Fields) -> dict[str, Any]:
    """The graph after an edit. A node without a position is given one."""
    graph = _pictured(fields)
    return document(graph.marking({}), {name: list(at) for name, at in graph.positions.items()})


def from_file(file: Handed) -> dict[str, Any]:
    with file.by_its_name() as path:
        return document(read_graph(path))


def holds_a_graph(path: Path) -> bool:
    """Whether a `.txt`, as DAGitty and Tetrad write one, is a graph and not a table."""
    if path.suffix.lower() == ".txt" and path.stat().st_size <= MAX_REQUEST_BYTES:
        with suppress(WhyforeError):
            text = read_text(path)
            is_sheet = recognised(text, None) == "edgelist"
            return bool(WRAPPER.match(text) or (not is_sheet and parse_graph(text).edges))
    return False


def exported(fields: Fields) -> str | bytes:
    return export_graph(_pictured(fields), fields.get("format", str))


def _pictured(fields: Fields) -> Graph:
    draft = parse_json(json.dumps(fields.get("graph", dict)))
    return drawable(Graph.from_draft(draft, cycles=True))


def derived(fields: Fields) -> dict[str, Any]:
    """The moral graph or the equivalence class, with a sentence on how to read it."""
    graph, view = fields.graph(), fields.get("view", str)
    if view not in ("moral", "class"):
        raise WhyforeError(f"{view!r} is not a view; choose 'moral' or 'class'.")
    if view == "moral":
        shown = graph.moral()
        caption = "Parents of a common child are joined, and directions are dropped."
    elif _hides_causes(graph):
        shown = graph.pag()
        caption = "The PAG of the observed nodes. A circle is an end that data cannot settle."
    else:
        shown = graph.cpdag()
        members = count_dags(shown)
        size = counted(members, "DAG") if members < 10**12 else "over a trillion DAGs"
        caption = f"A class of {size}. A plain line is an edge that independencies cannot direct."
    shown = drawable(shown).marking({}, **_flags_within(graph, shown))
    return {"graph": placed(shown, fields.get("positions", dict, {})).to_dict(), "caption": caption}


def _hides_causes(graph: Graph) -> bool:
    return graph.kind in ("admg", *ANCESTRAL_KINDS) or len(graph.observed) < len(graph.nodes)


def _flags_within(graph: Graph, shown: Graph) -> dict[str, list[str]]:
    return {flag: [n for n in names if n in shown.index] for flag, names in graph.flags.items()}
