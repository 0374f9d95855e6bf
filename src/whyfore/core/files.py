"""Reading and writing users' files, with refusals in place of tracebacks."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from whyfore.core.errors import WhyforeError

FilePath = str | os.PathLike[str]

_TEXT_FORMULA = re.compile(r'(?<![^\t;|,\n])(")?="(?(1)")([^"\n]*)"(?(1)"")(?![^\t;|,\r\n])')
_CELL_IN_QUOTES = re.compile(_TEXT_FORMULA.pattern + r'|(?<![^\t;|,\n])"(?:[^"]++|"")*+"')
_FORMULA = re.compile(r"'*[-=+@\t\r]")


def as_path(path: object) -> Path:
    """The argument of a public function, if it can name a file."""
    name = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(name, str) or not name or "\0" in name:
        given = repr(name) if isinstance(name, str) else f"a {type(name).__name__}"
        raise WhyforeError(f"Expected a file's path, not {given}; name the file.")
    return Path(name)


@contextmanager
def reading(path: FilePath) -> Iterator[None]:
    """Turn the ways in which opening or decoding `path` can fail into refusals."""
    try:
        yield
    except UnicodeDecodeError:
        raise WhyforeError(f"{path} is not UTF-8 text; save it again as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise WhyforeError(f"Cannot read {path} ({reason}); check the path and file.") from None


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Give a scratch file to write, which becomes `path` only if the block ends well."""
    target = Path(os.path.realpath(as_path(path)))  # `resolve` raises on a loop of links
    try:
        if target.exists() and not target.is_file():
            raise WhyforeError(f"{path} is not a plain file; name a file to write.")
        with TemporaryDirectory(dir=target.parent, prefix=".whyfore-") as folder:
            scratch = Path(folder, target.name)
            yield scratch
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
    except OSError as error:
        raise WhyforeError(f"Cannot write {path} ({error.strerror}); check the folder.") from None


def require_folder(path: FilePath) -> None:
    """Refuse, before long work begins, an output whose folder does not exist."""
    if not is_file(as_path(path).parent):
        raise WhyforeError(f"Cannot write {path}, as its folder does not exist; make it first.")


def write_file(path: FilePath, content: str | bytes) -> None:
    """Write all of `content` or, on any failure, leave what was there."""
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def is_file(source: FilePath) -> bool:
    """Whether something exists at this path. Unlike `Path.exists`, it accepts any text."""
    return os.path.exists(source)  # noqa: PTH110


def refuse_overwrite(output: FilePath, *inputs: FilePath | None) -> None:
    """Refuse an output that is one of the files just read, or one in a folder just read."""
    if not is_file(target := as_path(output)):
        return
    for source in inputs:
        if source and is_file(source) and any(map(Path(source).samefile, (target, target.parent))):
            raise WhyforeError(f"{output} is also an input; write to another file.")


def guarded(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a user's text as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def without_text_formulas(text: str) -> str:
    """A CSV's text with "007" for each cell ="007", as exports write it to keep the zeros."""
    if not _TEXT_FORMULA.search(text):
        return text
    return _CELL_IN_QUOTES.sub(
        lambda cell: f'"{cell[2]}"' if cell[2] is not None else cell[0], text
    )
