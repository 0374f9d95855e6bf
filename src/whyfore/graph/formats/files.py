"""Graphs to and from files and text. The content tells the format, whose code loads when used."""

import os
import re
import unicodedata
from typing import Any

from whyfore.core.encodings import read_text
from whyfore.core.errors import WhyforeError
from whyfore.core.files import FilePath, is_file
from whyfore.core.notes import Note
from whyfore.graph.formats.dagitty import QUOTED, WRAPPER
from whyfore.graph.formats.formulas import are_formulas
from whyfore.graph.formats.legacy import NODE_LINE
from whyfore.graph.formats.modelstring import START
from whyfore.graph.formats.sheets import is_spaced
from whyfore.graph.formats.tetrad import HEADING
from whyfore.graph.formats.writing import FORMATS, format_of, function_of, written
from whyfore.graph.graph import Graph, require_graph

_PREAMBLE = r"(?:\s|(?:\#|//|(?:Creator|Version)\s)[^\n]*|/\*.*?\*/)*+"
_OPENINGS = {
    "graphml": r"<",
    "json": r'\{\s*"[^"\n]*"\s*:',
    "gml": r"graph\s*\[(?!\s*(?:latent|selected|exposure|outcome|adjusted|pos)\b)",
    "dot": rf"(?:strict\s+)?(?:di)?graph\b\s*+(?:{QUOTED}|[^\s{{\"]+)?{_PREAMBLE}\{{",
    "bif": rf"(?:network|variable)\s++(?:{QUOTED}|[^{{}}\n>]*+)\s*\{{",
}


def read_graph(path: FilePath, format: str | None = None) -> Graph:
    """The graph in a file of any format. One with a cycle has the kind `cyclic`.

    `format` is for a convention that the file cannot show, such as "pcalg".
    """
    if not isinstance(path, str | os.PathLike):
        raise WhyforeError(f"read_graph takes a file's path, not a {type(path).__name__}.")
    by_suffix = format_of(str(path).removesuffix(".gz"))
    if by_suffix and not FORMATS[by_suffix].reader:
        raise WhyforeError(f"{path} is a drawing, which cannot be read; use the graph's own file.")
    text = read_text(path, notes := list[Note]())
    try:
        return _parsed(text, format, by_suffix, notes)
    except WhyforeError as error:
        raise WhyforeError(f"{path}: {error}") from None


def as_graph(source: Graph | FilePath, format: str | None = None) -> Graph:
    """A graph, from itself, its file or its text. One word with a suffix or a slash is a file."""
    if isinstance(source, Graph):
        return source
    if not isinstance(source, str) or is_file(source):
        return read_graph(source, format)
    is_text = re.search(r'->|<-|--|[o@]-[o@]\s|[→←↔;{["\n]|[\w`)]\s*[=<]?~', source)
    read = read_graph if re.search(r"[./\\]", source) and not is_text else parse_graph
    return read(source, format)


def parse_graph(text: str, format: str | None = None) -> Graph:
    """The graph in text of any format, as `read_graph` would give it."""
    if not isinstance(text, str):
        raise WhyforeError(f"parse_graph takes text, not a {type(text).__name__}; use read_graph.")
    return _parsed(text, format, None, [])


def _parsed(text: str, format: str | None, by_suffix: str | None, notes: list[Note]) -> Graph:
    # Names are spelt as a table's columns are, however a letter or a space was encoded.
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r\n", "\n")
    text = re.sub(r"(?m)^```\w*$", "", text.removeprefix("\ufeff"))  # pasted from Markdown
    reader = function_of(recognised(text, by_suffix) if format is None else format, "reader")
    if not text.strip() or not (draft := reader(text)).index:
        raise WhyforeError("The graph is empty; write its edges, such as A -> B.")
    if format is not None:
        draft.notes = [note for note in draft.notes if note.code != "matrix-convention"]
    draft.notes += notes
    return Graph.from_draft(draft, cycles=True)


def recognised(text: str, by_suffix: str | None) -> str:
    if HEADING.match(text):  # before DOT, whose `graph name {` a first node such as {x} imitates
        return "tetrad"
    for name, opening in _OPENINGS.items():
        if re.match(_PREAMBLE + opening, text, re.IGNORECASE | re.DOTALL):
            # DAGitty also takes `digraph` as a wrapper, around edges that DOT does not have.
            return "dagitty" if name == "dot" and "<->" in _bare(text) else name
    if WRAPPER.match(text):
        return "dagitty"
    if HEADING.search(text[:10_000]):
        return "tetrad"
    if by_suffix in ("adjacency", "edgelist", "tsv"):
        return by_suffix
    if is_spaced(text):
        return "edgelist"
    if START.match(text):
        return "modelstring"
    bare = _bare(text[:100_000]).strip()
    node = NODE_LINE.match(bare)  # or lavaan's `level: 1`
    if node and not node[1].endswith(":") and ("\t" not in bare or "@" in bare):
        return "dagitty-legacy"
    if are_formulas(text) and not re.match(r"[^~(\n,\t]+[,\t][^~\n]*\n", bare):  # no table's header
        return "lavaan"
    if re.search(r"(?<![,;<o-])(?:[-<@o]-|->|[→←↔])(?![-<>o]*[,;])|[\[{]", bare):
        return "dagitty"
    return "edgelist" if re.search(r"\S[,\t]|\S;\S", bare) else "dagitty"


def _bare(text: str) -> str:
    """The text with its quoted names blanked and its comments gone."""
    # A quote that is never closed goes too, or each one in its line would start a new search.
    hidden = rf"{QUOTED}?|(?:\#|//)[^\n]*|/\*.*?(?:\*/|\Z)"
    return re.sub(hidden, lambda found: '""' * (found[0][0] == '"'), text, flags=re.DOTALL)


def export_graph(graph: Graph | FilePath, format: str = "dagitty", **options: Any) -> str | bytes:
    """What `Graph.write` puts in the file: text, or bytes for `png` and `pdf`."""
    return written(require_graph(graph), format, options)
