"""Graphs as tables: a list of edges, or an adjacency matrix."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.files import guarded, unguarded, without_text_formulas
from whyfore.core.names import match_notes, matches
from whyfore.core.notes import Note
from whyfore.graph.formats.conventions import drafted_matrix, edges_of
from whyfore.graph.formats.legacy import NODE_LINE
from whyfore.graph.mixed import MixedGraph
from whyfore.graph.primitives.arrays import ARROW, MARKS, TAIL
from whyfore.graph.primitives.draft import Draft
from whyfore.graph.window import node_name

MAX_MATRIX_NODES = 10_000

_SOURCES = ("source", "from", "cause", "parent", "src", "tail", "node1", "node 1")
_TARGETS = ("target", "to", "effect", "child", "dst", "head", "node2", "node 2")
_SPACED_HEADERS = [(source, [target]) for source, target in zip(_SOURCES, _TARGETS)]
_MARK_COLUMNS = ("mark", "edge", "type", "edge type", "edge_type", "interaction")
# In words where a spreadsheet would take the symbol for a formula.
_WORDS = {"->": "directed", "<->": "bidirected", "--": "undirected"}
_SPELLINGS = {
    **MARKS,
    **{word: MARKS[mark] for mark, word in _WORDS.items()},
    "-->": MARKS["->"],
    "<--": MARKS["<-"],
    "---": MARKS["--"],
    "": MARKS["->"],
}
_CELL_WORDS = {"": 0.0, ".": 0.0, "false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}
_CELL = re.compile(r'"((?:[^"\\]|\\.)*)"|(\S+)')
_UNNAMED = re.compile(r"\[(?:,(\d+)|(\d+),)\]")  # how R prints a row or column with no name
_SPACED_ROW = re.compile(r'(?:"[^"]*"|[^\s,;]+)?(?: +(?:-?[\d.]+(?:e[-+]\d+)?|TRUE|FALSE))++')
_PCALG_TITLE = re.compile(r"\s*Adjacency Matrix .amat. .*of type .(\w+).:\n")


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    def fault(self, column: int, problem: str) -> WhyforeError:
        return WhyforeError(f"Syntax error at line {self.line}, column {column + 1}: {problem}.")


def is_spaced(text: str) -> bool:
    """Whether this is a matrix or a list of edges with spaces between cells, as R writes them."""
    if _PCALG_TITLE.match(text):
        return True
    header, *lines = _UNNAMED.sub("V", text[:1_000_000]).strip().split("\n", 3)[:3]
    words = header.replace('"', "").lower().split(" ")
    if len(words) < 4 and len(lines) and (words[0], words[1:2]) in _SPACED_HEADERS:
        return not re.search(r"[-<>,;]", re.sub(r'"[^"]*"', "", lines[0]))
    legacy = NODE_LINE.match(header) and any(len(line.split()) < 3 for line in lines)
    return bool(lines) and not legacy and all(_SPACED_ROW.fullmatch(line.strip()) for line in lines)


def parse_adjacency(text: str) -> Draft:
    return parse_sheet(text, "adjacency")


def parse_pcalg(text: str) -> Draft:
    return parse_sheet(text, "pcalg")


def parse_causal_learn(text: str) -> Draft:
    return parse_sheet(text, "causal-learn")


def parse_sheet(text: str, convention: str | None = None) -> Draft:
    """Either layout. Empty rows and columns, and titles above the header, are passed over."""
    if title := _PCALG_TITLE.match(text):
        text, convention = "\n" * title[0].count("\n") + text[title.end() :], "pcalg"
    rows = _spaced_rows(text) if title or is_spaced(text) else _rows(text)
    width = max((len(row.cells) for row in rows), default=0)
    if len(rows) == width > 1 and all(_is_entry(cell) for cell in rows[0].cells + rows[-1].cells):
        return _matrix(_Row(0, [f"V{at + 1}" for at in range(width)]), rows, convention)
    for place, row in enumerate(rows[:20]):
        header, body = [cell.lower() for cell in row.cells], rows[place + 1 :]
        labels = [each.cells[0] for each in body]
        if len(body) > 1 and sorted(labels) == sorted(row.cells[1:]):
            return _matrix(row, body, convention)
        if _column(header, _SOURCES) is not None and _column(header, _TARGETS) is not None:
            if body and all(len(e.cells) == len(header) + 1 and e.cells[0].isdigit() for e in body):
                header = ["", *header]  # R's write.table leaves no cell over its row numbers
            return _edge_list(header, body, text)
        if len(header) > min(width - 1, 1) and len(header) >= width - 1 and _holds_numbers(body):
            return _matrix(row, body, convention)
    # With no header, the first row shows itself to be an edge by sharing a name with another.
    later = {cell for row in rows[1:] for cell in row.cells}
    if width in (2, 3) and not later.isdisjoint(rows[0].cells[:: width - 1]):
        marked = width == 3 and rows[0].cell(1) in _SPELLINGS
        return _edge_list(
            ["source", "mark", "target"] if marked else ["source", "target"], rows, text
        )
    raise WhyforeError(
        "This table is neither a square matrix of numbers under a row of names, nor a list of "
        "edges; head a list's columns with source and target."
    )


def _is_entry(cell: str) -> bool:
    return bool(cell) and _number(cell) is not None


def _spaced_rows(text: str) -> list[_Row]:
    lines = enumerate(_UNNAMED.sub(r"V\1\2", text).split("\n"), 1)
    cells = (
        (at, [a.replace('\\"', '"') or b for a, b in _CELL.findall(line)]) for at, line in lines
    )
    return [_Row(*row) for row in cells if row[1]]


def _rows(text: str) -> list[_Row]:
    unquoted = re.sub(r'"[^"]*"', "", text[:200_000]).splitlines()
    # The separator is on most lines; a decimal comma loses a tie.
    delimiter = max("\t;,|", key=lambda mark: sum(mark in line for line in unquoted))
    reader = csv.reader(
        io.StringIO(without_text_formulas(text)), delimiter=delimiter, skipinitialspace=True
    )
    rows = []
    try:
        for cells in reader:
            cells = [unguarded(cell.strip()) for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(_Row(reader.line_num, cells))
    except csv.Error as error:
        raise _Row(reader.line_num, []).fault(0, f"{error}; check its quotes") from None
    starts = (next(at for at, cell in enumerate(row.cells) if cell) for row in rows)
    margin = min(starts, default=0)
    return [_Row(row.line, row.cells[margin:]) for row in rows] if margin else rows


def _column(header: list[str], names: tuple[str, ...]) -> int | None:
    return next((header.index(name) for name in names if name in header), None)


def _without_na(rows: list[_Row], ends: list[int | None], text: str, draft: Draft) -> list[_Row]:
    """The rows with NA as an empty cell, unless it names a node, as it may for sodium.

    It does in quote marks. In a file with none, it does if it has a child, or if a parent of it has
    another: R's NA only stands beside a node that has no edge to list.
    """
    pairs = [(row.cell(ends[0]), row.cell(ends[1])) for row in rows]
    parents = {a for a, b in pairs if b != "NA"}
    childless = {a for a, b in pairs if b == "NA"}
    joined = "NA" in parents or not parents or not parents.isdisjoint(childless)
    quoted = any(f'"{name}"' in text for name in pairs[0] if name) if pairs else False
    named = '"NA"' in text or (joined and not quoted)
    if childless and not named:
        told = 'Took NA as an empty cell. If it is a node, write it in quote marks, as "NA".'
        draft.notes += [Note("missing-words", told)]
    kept = ends if named else []
    return [
        _Row(line, ["" if cell == "NA" and at not in kept else cell for at, cell in enumerate(own)])
        for line, own in rows
    ]


def _edge_list(header: list[str], rows: list[_Row], text: str) -> Draft:
    source, target, mark = (_column(header, names) for names in (_SOURCES, _TARGETS, _MARK_COLUMNS))
    draft = Draft()
    rows = _without_na(rows, [source, target], text, draft) if "NA" in text else rows
    symbols = {row.cell(mark).lower() for row in rows} - {""}
    if "mark" not in header and symbols.isdisjoint(_SPELLINGS):
        mark = None  # a type such as "activates" is no mark
    lag, weight = _column(header, ("lag",)), _column(header, ("weight",))
    timed = any(_number(row.cell(lag)) for row in rows)
    usual = _usual_spellings([(row.cell(source), row.cell(target)) for row in rows], draft, timed)
    for row in rows:
        a, b = (usual.get(name, name) for name in (row.cell(source), row.cell(target)))
        symbol = row.cell(mark).lower()
        if [cell.lower() for cell in row.cells] == header:
            continue
        if symbol not in _SPELLINGS:
            raise row.fault(mark or 0, f"{symbol!r} is no mark; write {listed(MARKS, 9, 'or')}")
        if timed:
            steps = _number(row.cell(lag))
            if steps is None or steps < 0 or steps % 1:
                raise row.fault(lag or 0, f"{row.cell(lag)!r} is no lag; write a whole number")
            a, b = a and node_name(a, int(steps)), b and node_name(b, 0)
        # As in a matrix, a weight of 0 is no edge.
        if a and b and not (row.cell(weight) and _number(row.cell(weight)) == 0):
            draft.edge(a, b, _SPELLINGS[symbol])
        else:
            for name in filter(None, (a, b)):
                draft.node(name)
    return draft


def _usual_spellings(pairs: list[tuple[str, str]], draft: Draft, timed: bool) -> dict[str, str]:
    """As among a table's labels, AGE and age are one name, but a and A are two.

    So are spellings that share an edge, or that each have a row to themselves.
    """
    counts = Counter(name for pair in pairs for name in pair if name)
    alone = Counter(name.casefold() for name in {a or b for a, b in pairs if not (a and b)})
    apart = {name for name, spellings in alone.items() if spellings > 1}
    apart |= {
        a.casefold() for a, b in pairs if a != b and a.casefold() == b.casefold() and not timed
    }
    first: dict[str, str] = {}
    usual = {name: first.setdefault(name.casefold(), name) for name, _ in counts.most_common()}
    usual = {a: b for a, b in usual.items() if a != b and len(a) > 2 and a.casefold() not in apart}
    draft.notes += match_notes(usual)
    return usual


def _number(cell: str) -> float | None:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return _CELL_WORDS.get(cell.lower())
    return number if abs(number) < 1e300 else None


def _holds_numbers(rows: list[_Row]) -> bool:
    cells = [cell for row in rows[:20] for cell in row.cells[1:] or row.cells]
    first = rows and all(_number(cell) is not None for cell in rows[0].cells[1:3])
    return bool(first) and sum(_number(cell) is not None for cell in cells) > 0.7 * len(cells)


def _matrix(header: _Row, rows: list[_Row], convention: str | None) -> Draft:
    size, names = len(rows), header.cells[-len(rows) :]
    labelled = len(header.cells) > size or max(len(row.cells) for row in rows) > size
    if len(header.cells) not in (size, size + 1) or "" in names or len(set(names)) < size:
        raise header.fault(0, f"a matrix of {size} rows needs {size} distinct names above it")
    spelt = matches((row.cells[0] for row in rows), names) if labelled else {}
    labels = [spelt.get(row.cells[0], row.cells[0]) for row in rows]
    if labelled and set(labels) == set(names):
        rows = list(map(dict(zip(labels, rows)).__getitem__, names))
    elif labelled and not all(label.isdigit() for label in labels):
        odd = next((row for row, label in zip(rows, labels) if label not in names), rows[-1])
        raise odd.fault(0, f"the row {odd.cells[0]!r} has no column of its own; name them alike")
    values = np.zeros((size, size))
    for cause, row in enumerate(rows):
        for effect, cell in enumerate(row.cells[labelled:]):
            number = 0 if cell == "0" else _number(cell)
            if number is None or effect >= size:
                raise row.fault(
                    effect + labelled, f"{cell!r} is no entry; write 0 or 1 under a name"
                )
            values[cause, effect] = number
    return drafted_matrix(names, values, convention)


def _text(rows: Iterable[Iterable[object]], delimiter: str) -> str:
    output = io.StringIO()
    writer = csv.writer(
        output, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
    )
    writer.writerows(rows)
    return output.getvalue()


def write_edge_list(graph: MixedGraph, delimiter: str = ",") -> str:
    """A node with no edges has a row to itself. Marks get a column only if some are not `->`."""
    rows = [[guarded(a), guarded(b), _WORDS.get(mark, mark)] for a, mark, b in graph.edges]
    cases = Counter(name.casefold() for name in graph.nodes)
    joined = {name for a, _, b in graph.edges for name in (a, b)}
    rows += [
        [guarded(name), "", ""]
        for name in graph.nodes
        if name not in joined or cases[name.casefold()] > 1
    ]
    width = 2 if graph.arrays.marked(TAIL, ARROW).all() else 3
    return _text((row[:width] for row in [["source", "target", "mark"], *rows]), delimiter)


def write_matrix(graph: MixedGraph) -> str:
    if len(graph.nodes) > MAX_MATRIX_NODES:
        raise WhyforeError(
            f"A matrix holds at most {MAX_MATRIX_NODES:,} nodes; write a list of edges."
        )
    values = np.zeros((len(graph.nodes),) * 2, np.int8)
    undirected = graph.arrays.where(graph.arrays.marked(TAIL, TAIL))
    values[graph.arrays.first, graph.arrays.second] = 1
    values[undirected.second, undirected.first] = 1
    if set(edges_of(values).keys().tolist()) != set(graph.arrays.keys().tolist()):
        raise WhyforeError(
            "A matrix holds -- only in a CPDAG, as it looks like a cycle; write .dag."
        )
    names = [guarded(name) for name in graph.nodes]
    return _text([["", *names], *([name, *row.tolist()] for name, row in zip(names, values))], ",")


def write_tab_list(graph: MixedGraph) -> str:
    return write_edge_list(graph, "\t")
