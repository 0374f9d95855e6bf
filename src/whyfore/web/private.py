"""Folders and files that only their owner can read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from whyfore.core.errors import WhyforeError


def usual_store() -> Path:
    home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(home, "whyfore")


def private_folder(path: Path) -> Path:
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.mkdir(0o700, exist_ok=True)
        path.chmod(0o700)
    except OSError as error:
        raise WhyforeError(
            f"Cannot keep studies in {path.parent} ({error.strerror}); give --store another folder."
        ) from None
    return path


@contextmanager
def scratch_file(folder: Path, suffix: str = "") -> Iterator[tuple[IO[bytes], Path]]:
    """A new file, open for writing, and its path. It is removed unless the block moves it."""
    with NamedTemporaryFile(dir=folder, prefix="part-", suffix=suffix, delete=False) as stream:
        try:
            yield stream, Path(stream.name)
        finally:
            stream.close()
            Path(stream.name).unlink(missing_ok=True)
