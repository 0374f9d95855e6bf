"""Running the workbench on a loopback port until it is stopped."""

import gc
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import gettempdir

import uvicorn

from whyfore.core.errors import WhyforeError
from whyfore.web.app import build_app
from whyfore.web.private import scratch_file
from whyfore.web.workbench import Workbench

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8713  # a steady port finds what a page could not save before the last stop
_YOUNG_OBJECTS = 700  # between collections, as Python 3.11 has it


def serve(
    bench: Workbench, port: int | None, announce: Callable[[str, int], None], browse: bool
) -> None:
    """`announce` gets the address and the port once they accept connections."""
    # The command collects garbage seldom, which suits a short run but costs a server 100 MB.
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    # Uvicorn passes a signal on after it stops. Leaving by an exception removes the redirect.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with _listening(port) as listener, ExitStack() as stack:
        secret = secrets.token_hex(24)
        config = uvicorn.Config(
            build_app(bench, secret),
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        port = listener.getsockname()[1]
        address = f"http://{LOOPBACK}:{port}/{secret}/"
        announce(address, port)
        if browse:
            _browse(address, stack)
        try:
            uvicorn.Server(config).run([listener])
        finally:
            bench.jobs.cancel_all()


def _browse(address: str, stack: ExitStack) -> None:
    """Any account can list a browser's arguments, so it gets a private file that redirects."""
    stream, path = stack.enter_context(scratch_file(Path(gettempdir()), ".html"))
    redirect = f'<meta http-equiv="refresh" content="0;url={address}">'
    stream.write(f'<!doctype html>{redirect}<a href="{address}">The workbench</a>'.encode())
    stream.close()
    threading.Thread(target=webbrowser.open, args=(path.as_uri(),), daemon=True).start()


def _listening(port: int | None) -> socket.socket:
    if port is not None and not 0 <= port < 2**16:
        raise WhyforeError(f"--port must be from 1 to 65535, or 0 for any free one, not {port}.")
    try:
        listener = socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError:
        if port is None:
            return _listening(0)
        raise WhyforeError(f"Port {port} is in use or not allowed; give --port another.") from None
    # Without this, a small answer waits 40 ms for the browser to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
