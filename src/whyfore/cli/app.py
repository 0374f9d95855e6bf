"""The command's entry point. Nothing heavy is imported before a command asks for it."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from whyfore.cli import data_commands, graph_commands, model_commands, serve_command
from whyfore.cli.output import say
from whyfore.core.errors import WhyforeError
from whyfore.core.progress import Display, on_progress

REFUSED, INTERRUPTED = 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise WhyforeError(f"{message[0].upper()}{message[1:]}; see `{self.prog} --help`.")

    def print_help(self, file: Any = None) -> None:
        print(self.format_help(), end="", file=file, flush=True)  # argparse hides a failed write


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"whyfore {version('whyfore')}", flush=True)
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="whyfore",
        description="From a table to a causal answer that can be checked.",
        epilog="GRAPH is a file, or text such as 'Z -> X -> Y; Z -> Y'.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def add(run: Any) -> argparse.ArgumentParser:
        command = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        command.set_defaults(run=run)
        return command

    for group in (data_commands, graph_commands, model_commands, serve_command):
        group.register(add)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    try:
        chosen = parser.parse_args(arguments)
        if "run" not in chosen:
            parser.print_help()
            return 0
        with on_progress(Display(in_logs=True)):
            chosen.run(chosen)
        sys.stdout.flush()
    except WhyforeError as refusal:
        say(f"whyfore: {refusal}")
        return REFUSED
    except MemoryError:
        say("whyfore: This needs more memory than there is; use fewer rows or columns.")
        return REFUSED
    except KeyboardInterrupt:
        say("whyfore: Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        _discard_output()
    except OSError as error:  # such as a full disk behind the standard output
        with suppress(OSError):
            say(f"whyfore: The system stopped this ({error}); check where the output goes.")
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return REFUSED
    return 0


def run() -> NoReturn:
    """The command as a process. Collecting the imports' many objects would take a fifth of it."""
    gc.set_threshold(30_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def _discard_output() -> None:
    """Or Python would try to write it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
