"""The routes: the page's own files, and the workbench's calls, each run off the event loop."""

import json
import mimetypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from whyfore.core.errors import WhyforeError
from whyfore.core.progress import on_progress
from whyfore.core.results import plain
from whyfore.table.raw import Opening
from whyfore.web import documents
from whyfore.web.fields import Fields, Malformed
from whyfore.web.files import Handed
from whyfore.web.guard import TABLE_UPLOAD, Guard
from whyfore.web.jobs import sentence_for
from whyfore.web.workbench import Workbench

_STATIC = Path(__file__).parent / "static"
_THEME = Path(__file__).parents[1] / "report" / "assets" / "theme.css"


def build_app(bench: Workbench, secret: str) -> ASGIApp:
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and modules then fail

    def dispatch(functions: dict[str, Any]) -> Callable[[Request], Any]:
        async def endpoint(request: Request) -> Response:
            if (function := functions.get(request.path_params["name"])) is None:
                raise HTTPException(404)
            body = await request.body()
            return await run_in_threadpool(_respond, lambda: function(Fields.decoded(body)))

        return endpoint

    def receive(use: Callable[[Handed, Opening], Any]) -> Callable[[Request], Any]:
        async def endpoint(request: Request) -> Response:
            try:
                told = request.query_params
                name = told.get("name") or "upload"
                opening = Opening(told.get("encoding"), told.get("sheet"))
                with bench.files.arriving(name) as (stream, file):
                    async for chunk in request.stream():
                        stream.write(chunk)
                    stream.close()
                    return await run_in_threadpool(_respond, lambda: use(file, opening))
            except (ClientDisconnect, OSError):
                return _json({"error": "The upload did not arrive whole; try it again."})

        return endpoint

    routes = [
        Route("/", lambda _: FileResponse(_STATIC / "index.html")),
        Route("/theme.css", lambda _: FileResponse(_THEME)),
        Mount("/static", StaticFiles(directory=_STATIC)),
        Route(TABLE_UPLOAD, receive(bench.received), methods=["POST"]),
        Route("/api/open", receive(lambda file, _: documents.from_file(file)), methods=["POST"]),
        Route("/api/download/{name}", dispatch(bench.downloads), methods=["POST"]),
        Route("/api/{name}", dispatch(bench.calls), methods=["POST"]),
    ]
    return Guard(Starlette(routes=[Mount(f"/{secret}", routes=routes)]), secret)


def _respond(answer: Callable[[], Any]) -> Response:
    """A refusal is an ordinary answer, as a half-typed query is no failure of the request."""
    try:
        with on_progress(None):
            result = answer()
        if isinstance(result, Path):
            return FileResponse(result, media_type="application/octet-stream")
        if isinstance(result, str | bytes):
            return Response(result, media_type="application/octet-stream")
        return _json(result)
    except Exception as fault:
        refused = 400 if isinstance(fault, Malformed) else 200
        return _json(
            {"error": sentence_for(fault)}, refused if isinstance(fault, WhyforeError) else 500
        )


def _json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(plain(value)), status, media_type="application/json")
