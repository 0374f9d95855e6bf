"""The command that opens the workbench."""

from argparse import Namespace
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from whyfore.cli.output import AddCommand, add_graph_format, graph_from, say, show
from whyfore.core.errors import WhyforeError


def serve(arguments: Namespace) -> None:
    """Open the workbench in a browser: draw a graph, drop in a table, and see every answer."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise WhyforeError(
            "The workbench needs Whyfore's extra `web`; in a clone of Whyfore, run: "
            'pip install ".[web]"'
        )
    from whyfore.web import server, study
    from whyfore.web.private import usual_store
    from whyfore.web.workbench import Workbench

    def announce(url: str, port: int) -> None:
        show(arguments, {"url": url, "port": port}, f"The workbench is at {url}")
        say(f"The address holds a secret, so keep it to yourself. Studies are kept in {store}.")
        say("Press Ctrl-C to stop it.")

    store = Path(arguments.store) if arguments.store else usual_store()
    with suppress(KeyboardInterrupt):  # the usual way to stop
        is_study = arguments.graph is not None and study.is_saved(arguments.graph)
        graph = None if is_study else graph_from(arguments.graph, arguments.graph_format)
        bench = Workbench(store, graph, arguments.graph, arguments.data)
        server.serve(bench, arguments.port, announce, not arguments.no_browser)


def register(add: AddCommand) -> None:
    add_graph_format(command := add(serve), "--format")
    option = command.add_argument
    option("graph", nargs="?", metavar="GRAPH", help="a graph's file or text, or a saved study")
    option("--data", metavar="DATA", help="a table to open")
    option("--port", type=int, metavar="N", help="the port on 127.0.0.1; 0 takes any free one")
    option("--store", metavar="FOLDER", help="where studies and their tables are kept")
    option("--no-browser", action="store_true", help="only print the address")
