"""A table as the user has asked for it to be read, and its audit."""

import json
import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from whyfore.core.errors import listed
from whyfore.estimation.figures import figure
from whyfore.query.notation import Text
from whyfore.table.reading import column_names, read_table
from whyfore.table.table import Table
from whyfore.web.fields import Fields
from whyfore.web.files import Files, Handed
from whyfore.web.options import READING, Situation, arguments, worded

MOST_COLUMNS_SHOWN, MOST_LABELS_RANKED = 300, 100

_reading = threading.Lock()  # two requests for one table read it once


@dataclass(frozen=True)
class Source:
    """A file, and the options of `read_table` for it."""

    file: Handed
    options: dict[str, Any]

    @classmethod
    def of(cls, inputs: Fields, files: Files) -> "Source":
        table = inputs.part("table")
        file = files.named(table.get("key", str), table.get("name", str))
        return cls(file, arguments(Situation(inputs, cls(file, {}).read), READING))

    def read(self) -> Table:
        with _reading:
            return _read(self.file, json.dumps(self.options))


@lru_cache(maxsize=1)
def _read(file: Handed, options: str) -> Table:
    with file.by_its_name() as path:
        return replace(read_table(path, **json.loads(options)), source=file.name)


def described(file: Handed) -> dict[str, Any]:
    """The study's `table`."""
    with file.by_its_name() as path:
        return {"key": file.key, "name": file.name, "header": column_names(path), "options": {}}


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
