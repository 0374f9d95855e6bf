"""The tables that the user handed over. A request names one by its content, never by a path."""

import hashlib
import re
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from whyfore.core.errors import WhyforeError
from whyfore.core.files import reading
from whyfore.web.guard import MAX_TABLE_BYTES
from whyfore.web.private import private_folder, scratch_file

_SUFFIXES = r"(?:\.[A-Za-z0-9]{1,12}){0,2}\Z"
_KEY = re.compile("[0-9a-f]{64}" + _SUFFIXES)
_SECONDS_FOR_UNDO = 24 * 3600


@dataclass(frozen=True)
class Handed:
    """`name` is what the user calls the file, and `path` is where its bytes are."""

    key: str
    name: str
    path: Path

    @contextmanager
    def by_its_name(self) -> Iterator[Path]:
        """Give the path, and have refusals speak of the name."""
        try:
            yield self.path
        except WhyforeError as refusal:
            raise WhyforeError(str(refusal).replace(str(self.path), self.name)) from None


class Files:
    """A table's key is its SHA-256, and the suffix that tells its format."""

    def __init__(self, folder: Path) -> None:
        self._folder = private_folder(folder)
        self._lent: dict[str, Path] = {}

    @contextmanager
    def arriving(self, name: str) -> Iterator[tuple[IO[bytes], Handed]]:
        """A file to fill, which is gone after the block unless it is kept."""
        with scratch_file(self._folder, _suffix(name)) as (stream, path):
            yield stream, Handed("", name, path)

    def keep(self, file: Handed) -> Handed:
        with file.path.open("rb") as stream:
            key = hashlib.file_digest(stream, "sha256").hexdigest() + _suffix(file.name)
        return Handed(key, file.name, file.path.replace(self._folder / key))

    def copy(self, name: str, content: IO[bytes]) -> Handed:
        with self.arriving(name) as (stream, file):
            shutil.copyfileobj(content, stream)
            stream.close()
            return self.keep(file)

    def take(self, name: str) -> Handed:
        """A table from the command line. A folder, or a very large file, is read where it lies."""
        path = Path(name)
        with reading(name):
            if path.is_file() and path.stat().st_size <= MAX_TABLE_BYTES:
                with path.open("rb") as content:
                    return self.copy(name, content)
            self._lent[key := _lent_key(path)] = path
        return Handed(key, name, path)

    def named(self, key: str, name: str) -> Handed:
        if _KEY.match(key) and (path := self._folder / key).is_file():
            return Handed(key, name, path)
        with suppress(OSError):
            if key in self._lent and key == _lent_key(self._lent[key]):
                return Handed(key, name, self._lent[key])
        raise WhyforeError(
            "The workbench does not hold this study's table, or the file has changed. Drop it in "
            "again, or give it with --data; the settings and results stay."
        )

    def sweep(self, used: Collection[str], at_once: bool = False) -> None:
        """Remove the tables that no study uses. Unless `at_once`, undo has a day to want them."""
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                is_old = time.time() - path.stat().st_mtime > _SECONDS_FOR_UNDO
                if path.name not in used and (is_old or (at_once and _KEY.match(path.name))):
                    path.unlink()


def _suffix(name: str) -> str:
    return re.findall(_SUFFIXES, name)[0]


def _lent_key(path: Path) -> str:
    parts = sorted(path.rglob("*")) if path.is_dir() else [path]
    stamps = [(part.resolve(), part.stat().st_size, part.stat().st_mtime_ns) for part in parts]
    return "lent-" + hashlib.sha256(ascii(stamps).encode()).hexdigest()
