"""What every request must pass, and the headers that every response gets.

Listening on loopback keeps other machines out, but not other accounts on this one: every address
begins with a secret. It is no cookie, as a browser sends those to every port. Other sites open in
the same browser give themselves away by their Origin or, after rebinding a name, by their Host.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

TABLE_UPLOAD = "/api/upload"
MAX_TABLE_BYTES = 200 * 2**20
MAX_REQUEST_BYTES = 8 * 2**20

_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost)(?::[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_LOCKED = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="color-scheme" content="light dark">
<title>Whyfore workbench</title>
<h1>This address lacks the workbench's secret</h1>
<p>Open the whole address that <code>whyfore serve</code> printed in its terminal.
The secret in it keeps other accounts on this machine out, and changes at each start.</p>
<p>Your studies are kept, and will be there.</p>
</html>
"""


class Guard:
    def __init__(self, app: ASGIApp, secret: str) -> None:
        self.app, self._secret = app, secret

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(scope) or self.app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        given, _, path = scope["path"].removeprefix("/").partition("/")
        closing = {"Connection": "close"}
        if not secrets.compare_digest(given.encode(errors="replace"), self._secret.encode()):
            return HTMLResponse(_LOCKED, 403, closing)
        if objection := _objection(f"/{path}", Headers(scope=scope)):
            return JSONResponse({"error": objection[1]}, objection[0], closing)
        return None


def _objection(path: str, headers: Headers) -> tuple[int, str] | None:
    """The status and the reason, judged from the headers alone so that no body is read."""
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return 403, "The workbench answers only at 127.0.0.1; open the address that it printed."
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "The workbench answers only its own page; open the address that it printed."
    if "transfer-encoding" in headers:
        return 411, "An upload must state its size; send it with a Content-Length."
    limit = MAX_TABLE_BYTES if path == TABLE_UPLOAD else MAX_REQUEST_BYTES
    if int(headers.get("content-length", 0)) > limit:
        return 413, f"This upload is past the limit of {limit >> 20} MB; use the command line."
    return None
