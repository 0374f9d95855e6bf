"""One running workbench: the studies, tables and jobs that it holds, and the page's calls."""

import hashlib
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from whyfore.core.errors import WhyforeError, unknown_name
from whyfore.core.files import is_file
from whyfore.graph.graph import Graph
from whyfore.table.raw import Opening
from whyfore.web import (
    documents,
    examples,
    followups,
    lessons,
    meter,
    options,
    questions,
    reasons,
    released,
    study,
    tables,
)
from whyfore.web.analyses import Analyses
from whyfore.web.fields import Fields
from whyfore.web.files import Files, Handed
from whyfore.web.guard import MAX_REQUEST_BYTES, MAX_TABLE_BYTES
from whyfore.web.jobs import Jobs
from whyfore.web.situation import Situation
from whyfore.web.store import Store, study_id


class Workbench:
    """Work is kept in `folder`. The page opens with `graph`, from `origin`, and with `data`.

    An `origin` with no graph is a saved study.

    Attributes:
        calls, downloads: by name, the functions that answer with data, and with a file's content.
    """

    def __init__(
        self, folder: Path, graph: Graph | None, origin: str | None, data: str | None
    ) -> None:
        self.files, self.store = Files(folder / "tables"), Store(folder / "studies")
        self.jobs, analyses = Jobs(), Analyses(self.files)
        self.files.sweep(self.store.tables())
        named = [
            Path(name).resolve() if name and is_file(name) else name for name in (origin, data)
        ]
        saved = Path(origin).resolve() if origin and graph is None else None
        if saved:  # a file that has changed is another study
            with saved.open("rb") as content:
                named.append(hashlib.file_digest(content, "sha256").hexdigest())
        self._opening = any(named) and {
            "id": study_id(*map(str, named)),  # the same arguments find the same study again
            "saved": saved and saved.name,
            "launch": secrets.token_hex(8),  # tells a new launch from a reload
            "document": None if graph is None else documents.document(graph),
            "table": data and tables.described(self.files.take(data)),
        }
        self._works: dict[str, Callable[[Fields], Any]] = {
            "check": analyses.checked,
            "learned": analyses.discovered,
            "estimate": analyses.estimated,
            "wayOut": questions.way_out,
            "causes": analyses.attributed,
            **dict.fromkeys(followups.NAMES, analyses.followed),
        }
        self.calls: dict[str, Callable[[Fields], Any]] = {
            "start": self._start,
            "ping": lambda _: {},
            "load": self.store.load,
            "sync": self.store.sync,
            "studies": lambda _: {"studies": list(self.store.listing())},
            "forget": self._forget,
            "study": study.from_file,
            "migrate": lambda fields: released.migrated(fields, self.files),
            "text": documents.from_text,
            "picture": documents.from_picture,
            "derived": documents.derived,
            "paths": reasons.explained_paths,
            "implications": reasons.implications,
            "detours": reasons.detours,
            "answer": questions.answer,
            "worlds": questions.worlds,
            "meter": meter.reading,
            "example": lambda fields: examples.opened(fields.get("key", str), self.files),
            "lesson": lambda fields: lessons.lesson(fields.get("key", str)),
            "audit": lambda fields: tables.audit(tables.Source.of(fields, self.files)),
            "offered": self._offered,
            "populations": self._populations,
            "header": lambda fields: tables.header(tables.Source.of(fields, self.files)),
            "regimes": lambda fields: tables.regimes(fields, self.files),
            "diagnostics": analyses.diagnostics,
            "script": analyses.script,
            "run": self._run,
            "progress": lambda fields: self.jobs[fields.get("key", str)].status(),
            "cancel": self._cancel,
        }
        self.downloads: dict[str, Callable[[Fields], str | bytes | Path]] = {
            "graph": documents.exported,
            "report": analyses.report,
            "rows": analyses.rows,
            **({"saved": lambda _: saved} if saved else {}),
            "table": lambda fields: tables.Source.of(fields, self.files).file.path,
        }

    def received(self, file: Handed, opening: Opening) -> dict[str, Any]:
        """A dropped file, which is kept if it is a table."""
        if documents.holds_a_graph(file.path):
            return {"document": documents.from_file(file)}
        table = tables.described(file, opening)
        return {"table": table | {"key": self.files.keep(file).key}}

    def _start(self, _: Fields) -> dict[str, Any]:
        return {
            "opening": self._opening or None,
            "current": self.store.last_changed,
            "latest": self.store.latest(),
            "whyfore": version("whyfore"),
            "studyFile": {"format": study.FORMAT, "version": study.VERSION},
            "examples": examples.menu(),
            "formats": documents.WRITABLE,
            "graphSuffixes": documents.READABLE,
            "options": options.declared(),
            "limits": {
                "table": MAX_TABLE_BYTES,
                "graph": MAX_REQUEST_BYTES,
                "meter": meter.MAX_METER_NODES,
            },
        }

    def _forget(self, fields: Fields) -> dict[str, Any]:
        self.store.forget(fields.get("id", str))
        self.files.sweep(self.store.tables(), at_once=True)
        return {}

    def _situation(self, fields: Fields) -> Situation:
        return Situation(fields, lambda: tables.Source.of(fields, self.files).read())

    def _offered(self, fields: Fields) -> dict[str, Any]:
        return {"offered": options.offered(self._situation(fields), fields.get("group", str))}

    def _populations(self, fields: Fields) -> dict[str, Any]:
        with suppress(WhyforeError):  # the estimate itself will say what is wrong
            return {"populations": self._situation(fields).populations()}
        return {"populations": []}

    def _run(self, fields: Fields) -> dict[str, Any]:
        if (work := fields.get("work", str)) not in self._works:
            raise unknown_name(work, self._works, "a kind of job")
        return self.jobs.start(partial(self._works[work], fields)).status()

    def _cancel(self, fields: Fields) -> dict[str, Any]:
        job = self.jobs[fields.get("key", str)]
        job.cancelled = True
        return job.status()
