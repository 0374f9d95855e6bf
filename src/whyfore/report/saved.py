"""Results in a plain, versioned file. docs/reference/saved-results.md has the format.

A file names no class of ours and runs no code, so it still opens when the classes change.
"""

import dataclasses
import inspect
import json
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NoReturn, cast

from whyfore.core.encodings import read_text
from whyfore.core.errors import WhyforeError
from whyfore.core.files import FilePath, write_file
from whyfore.core.notes import Note
from whyfore.core.results import Result, plain, public_fields
from whyfore.graph.formats.files import parse_graph
from whyfore.graph.graph import Graph

FORMAT, VERSION = "whyfore-result", 2
# Every other public property is a field. These hold rows of data, or a model fitted to them.
UNSAVED = {
    "Analysis": ("table",),
    "Discovery": ("model",),
    "Estimate": ("propensity", "weights"),
    "Table": ("counts", "regimes", "labels", "unread"),
}


class SavedResult(Result):
    """A result as it was saved: the same fields, text, table and plots, but no data."""

    def __init__(self, kind: str, text: str, fields: Mapping[str, Any], truth: bool = True) -> None:
        vars(self).update({"notes": (), **fields, "_saved": (kind, text, dict(fields), truth)})

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"A saved result has no {name!r}; it holds fields, not methods or rows of data."
        )

    @property
    def _kind(self) -> str:
        return str(self._saved[0])

    def refute(self, **options: Any) -> NoReturn:
        """Refused, since it needs the rows."""
        raise WhyforeError(
            "Refutation needs the data, which a saved result does not hold; run estimate on the "
            "table again, and refute that."
        )

    def effects(self, *arguments: Any, **options: Any) -> NoReturn:
        """Refused, since it needs the rows."""
        raise WhyforeError(
            "Conditional effects need the data and their fits, which a saved result does not "
            "hold; run estimate on the table again."
        )

    heterogeneity = policy = treat = effects

    def supports(self, method: str) -> bool:
        """False, since each such method needs the rows."""
        return False

    def derivation(self) -> str:
        """An identification's steps, as numbered lines of text."""
        from whyfore.identification.result import Identification

        return Identification.derivation(cast(Identification, self))

    def __reduce__(self) -> tuple[Any, ...]:
        return SavedResult, self._saved

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A result cannot be changed.")

    def __bool__(self) -> bool:
        return bool(self._saved[3])

    def describe(self) -> str:
        return str(self._saved[1])

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self._saved[2]))


def save_result(result: Result, path: FilePath) -> None:
    """Write any result to a JSON file that `read_result` opens."""
    if not isinstance(result, Result):
        kind = type(result).__name__
        raise WhyforeError(f"A {kind} is no result; graphs and models have write().")
    content = {"format": FORMAT, "version": VERSION, "result": _encoded(result)}
    write_file(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def read_result(path: FilePath) -> SavedResult:
    """Open a file that `save_result` wrote."""
    text = read_text(path)
    with suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
        if (content := json.loads(text))["format"] == FORMAT:
            if content["version"] > VERSION:
                raise WhyforeError(f"{path} is from a newer Whyfore; upgrade to open it.")
            if isinstance(found := _decoded(content["result"]), SavedResult):
                return found
    raise WhyforeError(f"{path} is not a saved result, or is damaged; name one that Whyfore wrote.")


def _encoded(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": str(float(value))}
    if isinstance(value, Note):
        return {"note": str(value), "code": value.code, "variables": list(value.variables)}
    if isinstance(value, Graph):
        return {"graph": str(value)}
    if hasattr(value, "itertuples"):
        return _encoded_frame(value)
    if hasattr(value, "tolist"):
        return _encoded(value.tolist())
    if isinstance(value, Mapping):
        return {"map": [[_encoded(key), _encoded(item)] for key, item in value.items()]}
    if isinstance(value, set | frozenset):
        return {"set": _encoded(sorted(value, key=str))}
    if fields := _fields_of(value):
        kind = value._kind if isinstance(value, Result) else type(value).__name__
        text = value.describe() if isinstance(value, Result) else str(value)
        fields = {name: _encoded(item) for name, item in fields.items()}
        return {"record": kind, "text": text, "truth": bool(value), "fields": fields}
    return [_encoded(item) for item in value] if isinstance(value, list | tuple) else plain(value)


def _encoded_frame(frame: Any) -> dict[str, Any]:
    import pandas as pd

    def column(name: Any, cells: Any) -> tuple[Any, str, list[Any]]:
        plain = [None if cell is pd.NA or cell is pd.NaT else cell for cell in cells.tolist()]
        return name, str(cells.dtype), plain

    encoded = {"frame": _encoded([column(*item) for item in frame.items()])}
    if not frame.index.equals(pd.RangeIndex(len(frame))):
        encoded["index"] = _encoded(column(frame.index.name, frame.index))
    return encoded


def _fields_of(value: Any) -> dict[str, Any]:
    """A record's public fields. A formula is no record: it is saved as its text."""
    if isinstance(value, SavedResult):
        return dict(value._saved[2])
    if dataclasses.is_dataclass(value) and not hasattr(value, "parts"):
        return public_fields(value) | _properties_of(value)
    return {name: getattr(value, name) for name in getattr(value, "_fields", ())}


def _properties_of(value: Any) -> dict[str, Any]:
    unsaved = [name for kind in type(value).__mro__ for name in UNSAVED.get(kind.__name__, ())]
    found = {}
    for name, member in inspect.getmembers(type(value)):
        if (
            isinstance(member, property | cached_property)
            and name[0] != "_"
            and name not in unsaved
        ):
            with suppress(WhyforeError):  # one that this result refuses is no field of it
                found[name] = getattr(value, name)
    return found


def _decoded(value: Any) -> Any:
    match value:
        case list():
            return tuple(map(_decoded, value))
        case {"number": word}:
            return float(word)
        case {"note": str(text), "code": str(code), "variables": list(names)}:
            return Note(code, text, names)
        case {"graph": text}:
            return parse_graph(text, "dagitty")
        case {"set": items}:
            return frozenset(_decoded(items))
        case {"map": pairs}:
            return dict(_decoded(pairs))
        case {"frame": columns}:
            import pandas as pd

            series = {name: pd.Series(cells, dtype=kind) for name, kind, cells in _decoded(columns)}
            if "index" not in value:
                return pd.DataFrame(series)
            name, kind, labels = _decoded(value["index"])
            return pd.DataFrame(series).set_axis(pd.Index(list(labels), kind, name=name))
        case dict():
            fields = {name: _decoded(item) for name, item in value["fields"].items()}
            if "notes" in fields:  # version 1 kept only their sentences
                notes = (n if isinstance(n, Note) else Note("unknown", n) for n in fields["notes"])
                fields["notes"] = tuple(notes)
            return SavedResult(value["record"], value["text"], fields, value["truth"])
    return value
