"""CSV and its relatives, as people save them.

The first lines show the layout, and Arrow parses the rest. A column arrives as numbers only where
nothing is in doubt, and otherwise as text. Irregular lines are first made regular, or refused.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from whyfore.core.encodings import utf8_blocks
from whyfore.core.errors import WhyforeError
from whyfore.core.files import without_text_formulas
from whyfore.core.notes import Note
from whyfore.core.parallel import core_count
from whyfore.table.body import under_header
from whyfore.table.header import find_header, holds_numbers, is_blank
from whyfore.table.numbers import is_number, plain_mark, reads_two_ways
from whyfore.table.raw import MAX_COLUMNS, Opening, RawTable
from whyfore.table.records import Splitter, unquoted, usual_width

_SEPARATORS = "\t;|,"  # on a tie the rarer wins, as a comma may be a decimal mark
_HEAD = re.compile(rb"(?:#[^\n]*+\n)*+(?:[^\n]*+\n?){1,100}")
_EMPTY_LINE = re.compile(rb'\n[\t;|,"]*+(?:[\r\n]|\Z)')
_READ_BYTES, _MOST_CHUNK_BYTES, _ARROW_BYTES = 2**20, 2**25, 2**20
_PIECE_BYTES = 2**22  # for each core: a whole file too is parsed in pieces, to reuse memory
_SHOWN_ROWS = 40


class _Piece(NamedTuple):
    """Some rows' cells, the line of each, and whether the file ends with them."""

    cells: pa.Table
    lines: pd.Index
    notes: list[Note]
    quoted: bool
    closes: bool


def delimited_chunks(
    path: Path, rows: int | None, opening: Opening | None = None
) -> Iterator[RawTable]:
    """The file in chunks of about that many rows, or as one."""
    reader = _Reader(path, rows, opening or Opening())
    if rows:
        yield from (reader.joined([piece]) for piece in reader.pieces())
        return
    pieces: list[_Piece] = []
    for piece in reader.pieces():
        if pieces and piece.cells.schema != pieces[0].cells.schema:
            # A later row belies the first ones, so what came as numbers is wanted as text.
            reader = _Reader(path, rows, opening or Opening())
            reader.types = {}
            pieces = list(reader.pieces())
            break
        pieces.append(piece)
    yield reader.joined(pieces)


def _with_line_feeds(block: bytes) -> bytes:
    if re.search(rb"\r[^\n]", block[: 2**16]):
        return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block


def _whole_lines(blocks: Iterator[bytes], rows: int | None) -> Iterator[tuple[bytes, bool]]:
    """Pieces that end with a record, and whether each is the last."""
    held = next(blocks, b"")
    line = len(held) / (held.count(b"\n") + 1)
    whole = max(_PIECE_BYTES * core_count(None), 500 * line)
    wanted = int(max(rows, 200) * line if rows else whole)
    size = max(min(wanted, _MOST_CHUNK_BYTES), 1)
    while True:
        # A margin keeps all the closing rows in the last piece.
        more = list(
            itertools.islice(blocks, max(size + size // 4 - len(held), 0) // _READ_BYTES + 1)
        )
        held = b"".join([held, *more])
        while len(held) > size + size // 4 and (end := _end_of_record(held, size)):
            yield held[:end], False
            held = held[end:]
        if not more:
            yield held, True
            return


def _end_of_record(text: bytes, size: int) -> int:
    """The first line end past `size` outside quotes or, after a stray quote, just the first."""
    first = end = text.find(b"\n", size) + 1
    quotes = text.count(b'"', 0, end) if b'"' in text else 0
    for _ in range(200):
        if quotes % 2 == 0 or not (following := text.find(b"\n", end) + 1):
            break
        quotes, end = quotes + text.count(b'"', end, following), following
    return first if quotes % 2 else end


def _as_values(text: bytes) -> bytes:
    plain = b"=" not in text or b'="' not in text  # one byte is far quicker to look for
    return text if plain else without_text_formulas(text.decode()).encode()


def _decoded(text: bytes) -> str:
    return text.decode().replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


class _Reader:
    """One file's layout. `line` counts the lines before the next piece."""

    def __init__(self, path: Path, length: int | None, opening: Opening) -> None:
        source, self.notes = str(path), list[Note]()
        blocks = utf8_blocks(path, opening.encoding, _READ_BYTES, self.notes)
        lines = _whole_lines(map(_with_line_feeds, blocks), length)
        texts = ((_as_values(text), closes) for text, closes in lines)
        text, closes = next(texts)
        self._texts = itertools.chain([(text, closes)], texts)
        head = _decoded(_HEAD.match(text)[0])  # type: ignore[index]
        if "\0" in head.partition("\n")[0]:
            raise WhyforeError(
                f"{source} is not text; save it as CSV, or give it its proper suffix."
            )
        self.source, self.separator = source, _find_separator(head)
        self.splitter = Splitter(self.separator, head)
        if self.splitter.width > MAX_COLUMNS:
            width = self.splitter.width
            raise WhyforeError(
                f"{source} has {width:,} columns, past the limit of {MAX_COLUMNS:,}."
            )
        records = list(self.splitter.records(head))
        plain = unquoted if '"' in head else str.strip
        rows = [list(map(plain, record.cells)) for record in records]
        titled = [_less_comment(row, self.splitter.width) for row in rows]
        for at in range(_comments_in_prose([record.cells for record in records])):
            titled[at] = rows[at][:1]
        header = find_header(titled, source)
        shown = [row for row in rows[header.end : header.end + _SHOWN_ROWS] if any(row)]
        names = header.names[: len(rows[header.at])]
        self.splitter.width = width = usual_width([names, *shown, *shown])
        if _omits_row_label(names, shown):
            names = ["", *names]
        elif len(names) > width and not names[width]:  # a comment beside the names
            names = names[:width]
        elif len(names) < width:  # cells past the header's end must be empty
            self.splitter.width = len(names)
        self.width, self.line = max(len(names), 1), records[header.end - 1].last
        self.header = header._replace(names=names, end=self.line)
        self.named = max((at + 1 for at, name in enumerate(names) if name), default=1)

        body = "\n".join(head.split("\n")[self.line :])
        self.needs_care = self.separator == " " or f'{self.separator} "' in body
        # R quotes every label, so a bare NA is never one.
        written = records[header.at].cells
        self.quotes_labels = '"' in body and all(cell[:1] == '"' for cell in written if cell)
        self.word = "" if self.quotes_labels else _missing_word(shown)
        self._has_empty_lines = False
        self.mark, self.types = self._evident_types(shown, opening)

    @property
    def _nulls(self) -> list[str]:
        return ["", "NA"] if self.quotes_labels else [self.word]

    def _evident_types(
        self, shown: list[list[str]], opening: Opening
    ) -> tuple[str, dict[int, pa.DataType]]:
        """The decimal mark and the columns of numbers that the first rows leave in no doubt."""
        marks = {}
        columns = zip(*(row for row in shown if len(row) == self.width))
        for at, (name, column) in enumerate(zip(self.header.names, columns)):
            cells = list(itertools.filterfalse(self._nulls.__contains__, column))
            mark = None if name.casefold() in opening.verbatim else plain_mark(cells)
            if mark == "" or (mark and not reads_two_ways(cells)):
                marks[at] = mark
        decimal = max(".,", key=list(marks.values()).count)
        kinds = {"": pa.int64(), decimal: pa.float64()}
        return decimal, {at: kinds[mark] for at, mark in marks.items() if mark in kinds}

    def pieces(self) -> Iterator[_Piece]:
        above = re.compile(rb"(?:[^\n]*+\n?){%d}" % self.line)
        for number, (text, closes) in enumerate(self._texts):
            start = 0 if number else above.match(text).end()  # type: ignore[union-attr]
            end = len(text)
            while end > start and text[end - 1] in b"\r\n\x1a":
                end -= 1
            if self.quotes_labels and _EMPTY_LINE.search(text, max(start - 1, 0), end):
                self._has_empty_lines = True
            body, quoted = pa.py_buffer(text)[start:end], text.find(b'"', start) >= 0
            cells = None if self.needs_care or not body.size else self._parse(body, quoted)
            if cells is None or (quoted and _joins_lines(body, cells.num_rows)):
                yield self._made_regular(_decoded(text[start:]), quoted, closes)
                self.line += text.count(b"\n", start)
            else:
                yield _Piece(cells, pd.RangeIndex(len(cells)) + self.line + 1, [], quoted, closes)
                self.line += len(cells) - 1 + text.count(b"\n", end)

    def _made_regular(self, text: str, quoted: bool, closes: bool) -> _Piece:
        regular, lines, notes = self.splitter.regular(
            text, self.line + 1, self.named, self.width, closes, self.source
        )
        cells = self._parse(pa.py_buffer(regular.encode()), True, True)
        if cells is None or len(cells) != max(len(lines), 1):  # no rows leave one empty line
            raise WhyforeError(f"{self.source} is not a table; check its quote marks.")
        return _Piece(cells[: len(lines)], pd.Index(lines, dtype=int), notes, quoted, closes)

    def joined(self, pieces: list[_Piece]) -> RawTable:
        table = pa.concat_tables(piece.cells for piece in pieces)
        for at, kind in enumerate(table.schema.types if self.word else ()):
            if kind == pa.string() and pc.any(empty := pc.equal(table[at], "")).as_py():
                table = table.set_column(at, str(at), pc.if_else(empty, None, table[at]))
        cells = table.to_pandas(types_mapper={pa.string(): pd.ArrowDtype(pa.string())}.get)
        lines = pieces[0].lines.append([piece.lines for piece in pieces[1:]])
        # Where a word marks missing numbers, an empty line would have made them come as text.
        marked = bool(self.word) and any(kind != pa.string() for kind in table.schema.types)
        empty_rows = self._has_empty_lines if self.quotes_labels else not marked
        raw = under_header(cells, self.header, lines, pieces[-1].closes, empty_rows)
        # Between commas, and with no quote marks, a decimal mark can only be a point.
        pointed = self.separator == "," and not any(piece.quoted for piece in pieces)
        return replace(
            raw,
            notes=(*self.notes, *raw.notes, *(note for piece in pieces for note in piece.notes)),
            separator=self.separator,
            marks=frozenset(self.mark * (pointed or pa.float64() in table.schema.types)),
            missing_word=self.word,
        )

    def _parse(self, body: pa.Buffer, quoted: bool, spans: bool = False) -> pa.Table | None:
        """The cells, as text if a later row belies the first; None if the lines are irregular."""
        names = list(map(str, range(self.width)))
        block = body.size + 1 if spans else max(_ARROW_BYTES, 2**13 * self.width)
        for types in [self.types, {}] if self.types else [{}]:
            try:
                return csv.read_csv(
                    body,
                    csv.ReadOptions(
                        column_names=names,
                        block_size=min(block, 2**30),
                        use_threads=core_count(None) > 1,
                    ),
                    csv.ParseOptions(
                        delimiter=self.separator,
                        quote_char=quoted and '"',
                        newlines_in_values=spans,
                        ignore_empty_lines=False,
                    ),
                    csv.ConvertOptions(
                        column_types={name: types.get(int(name), pa.string()) for name in names},
                        null_values=self._nulls,
                        strings_can_be_null=not self.word,
                        quoted_strings_can_be_null=not self.quotes_labels,
                        decimal_point=self.mark,
                        check_utf8=False,
                    ),
                )
            except pa.ArrowInvalid:
                continue
        return None


def _joins_lines(body: pa.Buffer, rows: int) -> bool:
    """Whether a quote mark is left open at the end of some line."""
    letters = np.frombuffer(body, np.uint8)
    starts = range(0, len(letters), 2**18)
    lines, quotes = (
        sum(np.count_nonzero(letters[at : at + 2**18] == mark) for at in starts) for mark in b'\n"'
    )
    return bool(lines + 1 != rows or quotes % 2)


def _find_separator(head: str) -> str:
    """The mark that the most lines have equally often."""
    if told := re.match(r'"?sep=([\t;|,])', head):
        return told[1]
    if '"' in head:
        head = re.sub(r'(?<![^\t;|, \n])"(?:[^"]++|"")*+"(?![^\t;|, \n])', "x", head)
    lines = [line for line in head.split("\n") if line.strip()]
    lines = [line for line in lines if not line.startswith("# ")] or lines
    if _is_one_column(lines):
        return ";"

    def agreement(counts: Iterator[int]) -> int:
        return max(Counter(filter(None, counts)).values(), default=0)

    def count(line: str, mark: str) -> int:
        rival = mark == "," and any(other in line for other in "\t;|")
        return 0 if rival and not re.search(r"\D,|,\D", line) else line.count(mark)

    agreed = {mark: agreement(count(line, mark) for line in lines) for mark in _SEPARATORS}
    best = max(agreed, key=agreed.__getitem__)
    if agreed[best] >= len(lines) / 2:
        return best
    aligned = agreement(len(line.split()) - 1 for line in lines) > max(
        0.7 * len(lines), agreed[best]
    )
    return " " if aligned and re.search(r"\d|  ", head) else best if agreed[best] else ","


def _is_one_column(lines: list[str]) -> bool:
    """Whether one name stands over numbers, whose commas then part no cells."""
    if not lines or lines[-1].count(",") > 1:
        return False
    start = next((at for at, line in enumerate(lines) if is_number(line.strip())), 0)
    cells = [line.strip() for line in lines[start:]]
    if not start or re.search(r"[\t;|,]", lines[start - 1]) or "," not in "".join(cells):
        return False
    numbered = all(cell.startswith(f"{row},") for row, cell in enumerate(cells, 1))  # as by R
    return not numbered and all(
        is_blank(cell) or (is_number(cell) and cell.count(",") < 2) for cell in cells
    )


def _missing_word(rows: list[list[str]]) -> str:
    """The word that these rows write in place of an empty cell, if it is one and a usual one."""
    words = {"", "NA", "N/A", "n/a", "#N/A", "#NV", "NULL", "NaN", "nan", "."}
    columns = (own for own in zip(*rows) if not words.isdisjoint(own) and holds_numbers(own))
    found = words.intersection(itertools.chain.from_iterable(columns))
    return found.pop() if len(found) == 1 else ""


def _less_comment(row: list[str], width: int) -> list[str]:
    """A comment, or Excel's `sep=` line, as a one-cell title. A column may be called "#"."""
    titled = row and (row[0] == "sep=" or (row[0].startswith("#") and len(row) != width))
    return row[:1] if titled else row


def _comments_in_prose(rows: list[list[str]]) -> int:
    """How many comments open the file, over a header that has no spaces after its separators."""
    count = next((at for at, row in enumerate(rows) if not row or row[0][:2] != "# "), 0)
    if not count or any(cell[:1] == " " or is_number(cell) for cell in rows[count]):
        return 0
    return count * all(cell[:1] == " " for cell in rows[count - 1][1:])


def _omits_row_label(names: list[str], body: list[list[str]]) -> bool:
    """R writes one name fewer than cells, as its row labels have none."""
    longer = len(body) > 1 and all(len(row) == len(names) + 1 for row in body)
    return longer and any(row[-1] for row in body) and len({row[0] for row in body}) == len(body)
