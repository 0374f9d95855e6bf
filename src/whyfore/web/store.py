"""The studies on disk, which every tab and every launch of the workbench shares.

A tab sends only the parts that it changed, with the revision that it last saw. Changes to different
parts merge. Where two tabs changed one part, the later tab goes on in a copy, so neither loses.
"""

import hashlib
import json
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from whyfore.core.errors import WhyforeError, counted
from whyfore.web.fields import Fields, Malformed
from whyfore.web.private import private_folder, scratch_file
from whyfore.web.study import FORMAT, INPUTS, PARTS, VERSION, require_readable

_MOST_TABS_RECALLED, _MOST_LISTED = 50, 100


def study_id(*origin: object) -> str:
    return hashlib.sha256(ascii(origin).encode()).hexdigest()[:16]


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = private_folder(folder)
        self._lock = threading.Lock()
        self.last_changed: str | None = None

    def sync(self, fields: Fields) -> dict[str, Any]:
        """Take a tab's `changes`, and give it those that others made since the revision `seen`.

        `turn` counts the tab's changes, so that a message which is sent twice counts once.
        """
        key, seen = fields.get("id", str), fields.get("seen", int)
        writer, turn = fields.get("writer", str), fields.get("turn", int)
        changes = {part: new for part, new in fields.get("changes", dict).items() if part in PARTS}
        with self._lock:
            kept = self._read(key)
            if turn <= kept["turns"].get(writer, 0):
                changes = {}
            theirs = {
                part: kept["study"][part]
                for part, (revision, author) in kept["authors"].items()
                if revision > seen and author != writer
            }
            if any(theirs.get(part, new) != new for part, new in changes.items() if part in INPUTS):
                key = study_id(key, writer, seen)
            if changes:
                kept["revision"] += 1
                kept["study"] |= changes
                kept["authors"] |= dict.fromkeys(changes, (kept["revision"], writer))
                turns = [*kept["turns"].items(), (writer, turn)]
                self._write(key, kept | {"turns": dict(turns[-_MOST_TABS_RECALLED:])})
        news = {part: value for part, value in theirs.items() if part not in changes}
        return {"id": key, "revision": kept["revision"], "changes": news}

    def load(self, fields: Fields) -> dict[str, Any]:
        kept = self._read(fields.get("id", str))
        return {"revision": kept["revision"], "study": kept["study"]}

    def listing(self) -> Iterator[dict[str, Any]]:
        """The studies that are not blank, the last changed first."""
        for path, study in self._studies(_MOST_LISTED):
            drawing, table = study.get("drawing") or {}, study.get("table") or {}
            nodes = drawing.get("graph", {}).get("nodes", [])
            names = [table.get("name"), nodes and counted(len(nodes), "node"), study.get("query")]
            if title := " · ".join(filter(None, names)) or drawing.get("text"):
                yield {"id": path.stem, "title": title[:80], "changed": path.stat().st_mtime}

    def latest(self) -> str | None:
        return next((path.stem for path, _ in self._studies(1)), None)

    def forget(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def tables(self) -> set[str]:
        """The keys of the tables in use. The text is searched, so a damaged study keeps its own."""
        texts = (path.read_text(errors="replace") for path in self._folder.glob("*.json"))
        return {key for text in texts for key in re.findall(r'"key": "([^"]+)"', text)}

    def _studies(self, most: int) -> Iterator[tuple[Path, dict[str, Any]]]:
        paths = sorted(self._folder.glob("*.json"), key=lambda path: -path.stat().st_mtime_ns)
        for path in paths[:most]:
            with suppress(WhyforeError):
                yield path, self._read(path.stem)["study"]

    def _path(self, key: str) -> Path:
        if not re.fullmatch("[0-9a-f]{16}", key):
            raise Malformed("The address names no study; choose one under Open.")
        return self._folder / f"{key}.json"

    def _read(self, key: str) -> dict[str, Any]:
        blank = {"revision": 0, "study": {}, "authors": {}, "turns": {}}
        if not (path := self._path(key)).exists():
            return {"format": FORMAT, "version": VERSION, **blank}
        try:
            kept = json.loads(path.read_bytes())
        except (OSError, ValueError):
            kept = None
        require_readable(kept, str(path), {name: type(value) for name, value in blank.items()})
        return kept

    def _write(self, key: str, kept: dict[str, Any]) -> None:
        try:
            with scratch_file(self._folder) as (stream, path):
                stream.write(json.dumps(kept).encode())
                stream.close()
                path.replace(self._path(key))
        except OSError as error:
            raise WhyforeError(
                f"The study cannot be kept in {self._folder} ({error.strerror}); use Save."
            ) from None
        self.last_changed = key
