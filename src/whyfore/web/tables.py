"""A table as the user has asked for it to be read, and its audit."""

import json
import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from whyfore.core.errors import WhyforeError, listed
from whyfore.estimation.figures import figure
from whyfore.query.notation import Text
from whyfore.table.raw import Opening
from whyfore.table.reading import column_names, read_table
from whyfore.table.table import Table
from whyfore.web.fields import Fields
from whyfore.web.files import Files, Handed
from whyfore.web.options import arguments
from whyfore.web.situation import READING, Situation
from whyfore.web.wording import worded

MOST_COLUMNS_SHOWN, MOST_LABELS_RANKED, MOST_REGIMES = 300, 100, 100

_reading = threading.Lock()  # two requests for one table read it once


@dataclass(frozen=True)
class Source:
    """A file, and the options of `read_table` for it."""

    file: Handed
    options: dict[str, Any]
    is_main: bool = True

    @classmethod
    def of(cls, inputs: Fields, files: Files) -> "Source":
        table = inputs.part("table")
        file = files.named(table.get("key", str), table.get("name", str))
        return cls(file, arguments(Situation(inputs, cls(file, {}).read), READING))

    def like(self, table: Fields, files: Files) -> "Source":
        """A further table, whose values are read as this one's are."""
        names, options = table.get("header", list), dict[str, Any]()
        for name in (
            name for name in ("decimal", "types", "missing_codes") if name in self.options
        ):
            own = self.options[name]
            options[name] = {k: own[k] for k in own if k in names} if isinstance(own, dict) else own
        file = files.named(table.get("key", str), table.get("name", str))
        return Source(file, options, is_main=False)

    def read(self) -> Table:
        """Only the main table is held, so that another does not put it out."""
        with _reading:
            return (_read if self.is_main else _read.__wrapped__)(
                self.file, json.dumps(self.options)
            )


@lru_cache(maxsize=1)
def _read(file: Handed, options: str) -> Table:
    with file.by_its_name() as path:
        return replace(read_table(path, **json.loads(options)), source=file.name)


def described(file: Handed, opening: Opening | None = None) -> dict[str, Any]:
    """The study's `table`."""
    opening = opening or Opening()
    with file.by_its_name() as path:
        names = column_names(path, (), opening)
    options = {name: value for name, value in opening._asdict().items() if value}
    return {"key": file.key, "name": file.name, "header": names, "options": options}


def header(source: Source) -> dict[str, Any]:
    """The columns, which another sheet or encoding may change."""
    opening = Opening(source.options.get("encoding"), source.options.get("sheet"))
    return {"header": described(source.file, opening)["header"]}


def regimes(inputs: Fields, files: Files) -> dict[str, Any]:
    """The values of a column that is to name each row's regime."""
    source, name = Source.of(inputs, files), inputs.get("column", str)
    opening = {key: source.options[key] for key in ("encoding", "sheet") if key in source.options}
    reading = {"columns": [name], "types": {name: "nominal"}, "missing_codes": []}
    values = Source(source.file, opening | reading, is_main=False).read().schema[name].levels
    if len(values) > MOST_REGIMES:
        raise WhyforeError(
            f"{name} has {len(values):,} values, and the page takes {MOST_REGIMES} regimes at "
            "most; choose the column that names each row's experiment."
        )
    return {"values": list(map(str, values))}


def audit(source: Source) -> dict[str, Any]:
    table = source.read()
    levels = {name: table.schema[name].levels for name in table.columns}
    return {
        "rows": table.rows,
        "variables": table.columns,
        "spellings": [Text().name(name) for name in table.columns],
        "columns": [_column(table, name) for name in table.columns[:MOST_COLUMNS_SHOWN]],
        "binary": {name: own for name, own in levels.items() if len(own) == 2},
        "discrete": [name for name, own in levels.items() if own],
        "notes": list(map(worded, table.notes)),
    }


def _column(table: Table, name: str) -> dict[str, Any]:
    cells, own = table.frame[name], table.schema[name]
    if own.levels:
        values = listed(own.levels, 3, "or")
    else:
        values = f"{figure(cells.min())} to {figure(cells.max())}" if cells.count() else ""
    labels = own.levels if own.has_text and len(own.levels) <= MOST_LABELS_RANKED else None
    facts = {"type": own.kind, "values": values, "labels": labels, "missing": cells.isna().sum()}
    return {"name": name, **facts}
