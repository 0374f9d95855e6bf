"""Compiled kernels on disk, each named by a digest of all that went into it.

Numba's own cache watches only a kernel's file, so it runs stale code once a callee or a constant
elsewhere changes, and fails on a damaged file or a full disk. Here those only cost a compilation.
"""

import hashlib
import inspect
import os
import sys
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.core.files import write_file

MAX_FOLDER_BYTES = 64 * 2**20  # several times all of the kernels
_VERSIONED = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}


def digest(value: Any, names: tuple[str, ...] = (), within: tuple[int, ...] = ()) -> str:
    """A hash of a value. A function brings in its code, and every global and function it names."""
    return hashlib.sha256(repr(_described(value, names, within)).encode()).hexdigest()[:20]


def _described(value: Any, names: tuple[str, ...], within: tuple[int, ...]) -> Any:
    """`names` are the attributes that may be read from a module; `within` stops recursion."""

    def each(parts: Iterable[Any]) -> list[Any]:
        return [_described(part, names, (*within, id(value))) for part in parts]

    if id(value) in within:
        return within[::-1].index(id(value))
    if isinstance(value, tuple | list):
        return getattr(value, "_fields", None), each(value)
    if isinstance(value, dict | set | frozenset):
        return sorted(map(repr, each(value.items() if isinstance(value, dict) else value)))
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, CodeType):
        layout = value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames
        return layout, each(value.co_consts)
    if inspect.ismodule(value):
        versioned = value.__name__.partition(".")[0] in _VERSIONED
        return value.__name__ if versioned else each(vars(value).get(name) for name in names)
    return source_digest(value, within) if callable(value) else repr(value)


def source_digest(value: Any, within: tuple[int, ...] = ()) -> str:
    """The digest of a function or class. A kernel keeps the one that it was compiled from."""
    if frozen := getattr(value, "compiled_from", None):
        return frozen
    source = inspect.unwrap(value)
    if not inspect.isfunction(source):
        members = getattr(source, "_fields", None) or getattr(source, "__members__", None)
        return digest((repr(source), members))
    label = source.__module__, source.__qualname__
    if source.__module__.partition(".")[0] in _VERSIONED:
        return digest(label)
    names = _names_in(source.__code__)
    cells = [cell.cell_contents for cell in source.__closure__ or ()]
    named = [source.__globals__.get(name) for name in names]
    parts = source.__code__, source.__defaults__, cells, named, getattr(value, "targetoptions", 0)
    return digest((label, parts), names, (*within, id(value)))


def _names_in(code: CodeType) -> tuple[str, ...]:
    nested = (_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType))
    return sum(nested, code.co_names)


def cache_folders(source: str, chosen: str) -> list[Path]:
    """The folder that the user chose; else one beside the source, then the user's own."""
    if chosen:
        return [Path(chosen, "whyfore")]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return [Path(source).parent / "__pycache__", Path(home, "whyfore")]


def read_entry(folders: list[Path], name: str) -> bytes | None:
    """What was written under a name, if it is whole."""
    for path in (folder / f"{name}.kernel" for folder in folders):
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[4:] and stored[:4] == zlib.crc32(stored[4:]).to_bytes(4):
                with suppress(OSError):
                    os.utime(path)
                return stored[4:]
    return None


def write_entry(folders: list[Path], name: str, content: bytes) -> None:
    """Write to the first folder that takes it, if any, and drop the least recently used entries."""
    for folder in folders:
        with suppress(OSError, WhyforeError):
            folder.mkdir(parents=True, exist_ok=True)
            write_file(folder / f"{name}.kernel", zlib.crc32(content).to_bytes(4) + content)
            evict(folder.glob("*.kernel"))
            return


def evict(paths: Iterable[Path]) -> None:
    """Delete the least recently used of these entries, until the rest fit the limit."""
    entries, total = {path: path.stat() for path in paths}, 0
    for path in sorted(entries, key=lambda path: -entries[path].st_mtime_ns):
        if (total := total + entries[path].st_size) > MAX_FOLDER_BYTES:
            path.unlink(missing_ok=True)
