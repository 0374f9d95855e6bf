"""What the first workbench kept in the browser, under `whyfore.1.`, as a study."""

from contextlib import suppress
from typing import Any

from whyfore.core.errors import WhyforeError
from whyfore.web import examples
from whyfore.web.fields import Fields
from whyfore.web.files import Files
from whyfore.web.store import study_id
from whyfore.web.study import PARTS, checked, conforms

_RESULTS = ("check", "learned", "estimate", "wayOut")
_STEPS = {"past": [dict], "future": [dict]}
_KNOWN = ("required", "forbidden")


def migrated(fields: Fields, files: Files) -> dict[str, Any]:
    """The study, and its steps of undo, each of which holds some of its parts."""
    kept = fields.get("kept", dict)
    steps = kept["steps"] if conforms(kept.get("steps"), _STEPS) else {}
    return {
        "id": study_id(sorted(kept.items())),
        "study": _parts(kept, files),
        "steps": {
            way: [_parts(step, files) for step in steps.get(way, [])] for way in ("past", "future")
        },
    }


def _parts(kept: dict[str, Any], files: Files) -> dict[str, Any]:
    """Each part stands alone, so that one which cannot be read costs no other."""
    study: dict[str, Any] = {}
    for name, value in kept.items():
        if value is None:
            study |= {name: None} if name in PARTS else {}
            continue
        with suppress(WhyforeError, AttributeError, LookupError, TypeError):
            study |= checked(_renewed(name, value, kept, files), name)
    return study


def _renewed(name: str, value: Any, kept: dict[str, Any], files: Files) -> dict[str, Any]:
    if name == "drawing":
        layout = {"positions": value["graph"]["positions"], "pictured": value["source"]}
        return {name: value | layout}
    if name == "table":
        return {name: _table(value, files)}
    if name == "search":
        return _searching(value)
    if name == "instrument":
        return {"estimating": {"instrument": True} if value else {}}
    if name in _RESULTS:
        inputs = _inputs(name, value["fields"], kept, files)
        result = value["ended"]["result"]
        if name == "wayOut":
            result = result | {"experiments": list(filter(None, [result["experiment"]]))}
        return {name: {"inputs": inputs, "value": result}}
    return {name: value}


def _table(table: dict[str, Any], files: Files) -> dict[str, Any]:
    """An example's table is made again. An upload went with the server that held it."""
    if table["key"] in examples.EXAMPLES:
        return table | {"key": examples.table_of(table["key"], files).key}
    return table


def _searching(search: dict[str, Any]) -> dict[str, Any]:
    settings = {name: value for name, value in search.items() if name not in _KNOWN}
    return {"search": settings, "knowledge": {kind: search[kind] for kind in _KNOWN}}


def _inputs(work: str, asked: dict[str, Any], kept: dict[str, Any], files: Files) -> dict[str, Any]:
    inputs: dict[str, Any] = {"whyfore": "the first workbench"}
    inputs |= {name: asked[name] for name in ("source", "query", "experiments") if name in asked}
    if "table" in asked:
        name = (kept.get("table") or {}).get("name", "table.csv")
        inputs["table"] = _table(asked["table"], files) | {"name": name}
    if work == "learned":
        inputs |= _searching(asked["search"])
    elif work == "estimate":
        inputs["estimating"] = {"instrument": True} if asked.get("instrument") else {}
        if "search" in asked:
            inputs["learning"] = _searching(asked["search"])
    return inputs
