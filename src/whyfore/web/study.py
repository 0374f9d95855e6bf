"""The study: its parts, and the check of one that comes from a file.

`static/js/state.js` has each part's blank value. A result is `{inputs, value}`: what it was
computed from, and what came out.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from whyfore.core.errors import WhyforeError
from whyfore.core.files import is_file, reading
from whyfore.web import documents, followups
from whyfore.web.fields import Fields
from whyfore.web.options import require_kinds
from whyfore.web.situation import (
    ATTRIBUTING,
    DESIGNS,
    ESTIMATING,
    READING,
    REFUTING,
    SEARCH,
    TREATING,
)

FORMAT, VERSION, SUFFIX = "whyfore-study", 1, ".whyfore.json"

# A shape is a type, a tuple of choices, [the shape of each item] or {key: its shape}.
_NUMBER = int | float
_LAYOUT = {"text": str, "positions": dict}
_LINK = {"from": int, "to": int, "on": bool, "weight": _NUMBER}
_TABLE = {"key": str, "name": str, "header": [str], "options": dict}
_GROUPS = SEARCH, ESTIMATING, TREATING, REFUTING, ATTRIBUTING
_RESULT = {"inputs": dict, "value": dict}

INPUTS: dict[str, Any] = {
    "drawing": {**_LAYOUT, "pictured": (None, str), "pinned": (None, bool)},
    "table": _TABLE,
    "others": [_TABLE],
    "unusual": _TABLE,
    "query": str,
    "experiments": [[str]],
    "binary": [str],
    "sources": [str],
    "knowledge": {"required": [[str]], "forbidden": [[str]], "tiers": (None, [[str]])},
    **dict.fromkeys(_GROUPS, dict),
    "design": DESIGNS,
    "basis": ("drawn", "learned"),
    "meter": {"kind": str, "names": [str], "places": [[_NUMBER]], "links": [_LINK]},
}
# Two tabs may change these others at once, and the later one stands.
PARTS = INPUTS | {
    **dict.fromkeys(
        ["check", "learned", "estimate", "wayOut", "causes", *followups.NAMES], _RESULT
    ),
    "hint": {"title": str, "hint": str, "tab": str},
    "launched": dict,
    "tab": str,
}


def conforms(value: Any, shape: Any) -> bool:
    if isinstance(shape, tuple):
        return any(conforms(value, choice) for choice in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(conforms(item, shape[0]) for item in value)
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(conforms(value.get(k), shape[k]) for k in shape)
    return value == shape if shape is None or isinstance(shape, str) else isinstance(value, shape)


def require_readable(content: Any, name: str, shape: dict[str, Any]) -> None:
    is_study = conforms(content, {"format": FORMAT, "version": int})
    if is_study and content["version"] > VERSION:
        raise WhyforeError(
            f"{name} is from a newer Whyfore: its format is version {content['version']}, and "
            f"this one reads up to {VERSION}. Upgrade Whyfore to open it."
        )
    if not is_study or not conforms(content, shape):
        raise WhyforeError(f"{name} is damaged, or is not a study; open another copy.")


def is_saved(name: str) -> bool:
    """Whether a command's argument is a study's file, by its name or by how it begins."""
    if not name.endswith(SUFFIX) and not is_file(name):
        return False
    with reading(name), Path(name).open("rb") as file:
        return name.endswith(SUFFIX) or f'"{FORMAT}"'.encode() in file.read(200)


def from_file(fields: Fields) -> dict[str, Any]:
    """The parts of a saved study. The page has taken the table's bytes out, to upload them."""
    content, name = fields.get("content", dict, {}), fields.get("name", str)
    require_readable(content, name, {"study": dict})
    return {"study": checked(content["study"], name)}


def checked(parts: dict[str, Any], name: str) -> dict[str, Any]:
    """Pictures are made afresh, so that they cannot differ from what they stand for."""
    study = {part: parts[part] for part in PARTS if parts.get(part) is not None}
    for part, value in study.items():
        try:
            if not conforms(value, PARTS[part]):
                raise WhyforeError("It has the wrong form.")
            study[part] = _remade(part, value)
        except WhyforeError:
            raise WhyforeError(
                f"{name} is damaged: its part {part!r} cannot be read. Open another copy."
            ) from None
    return study


def _remade(part: str, value: Any) -> Any:
    if part == "drawing":
        return _drawing(value)
    if part == "table":
        require_kinds(READING, value["options"])
    if part in _GROUPS:
        require_kinds(part, value)
    if part == "meter" and not _is_whole_meter(value):
        raise WhyforeError("Its nodes, places and links do not match.")
    if part == "learned" or (part == "estimate" and value["value"].get("document") is not None):
        shown = documents.from_picture(Fields(value["value"]).part("document"))
        return value | {"value": value["value"] | {"document": shown}}
    return value


def _is_whole_meter(meter: dict[str, Any]) -> bool:
    size = len(meter["names"])
    ends = {link[end] for link in meter["links"] for end in ("from", "to")}
    return list(map(len, meter["places"])) == [2] * size and ends <= set(range(size))


def _drawing(saved: dict[str, Any]) -> dict[str, Any]:
    """Text that does not parse stays, with its error, beside the last picture that it had."""
    own = {"text": saved["text"], "pinned": saved.get("pinned") is not False}
    try:
        return documents.from_text(Fields(saved)) | own
    except WhyforeError as refusal:
        own["error"] = str(refusal)
    with suppress(WhyforeError):
        return documents.from_text(Fields(saved | {"text": saved.get("pictured")})) | own
    return own
