"""JAX's persistent compilation cache, beside the kernels, for as long as a fit runs.

Its settings are global, so they are put back afterwards: no other program of the user's is stored.
A fit's data are always arguments of its programs, never constants.
"""

import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from whyfore.core.kernel_cache import cache_folders, evict
from whyfore.discovery.continuous.neural.extra import compilation_cache, jax

_LEAST_TIME, _JAX_LEAST_TIME = "jax_persistent_cache_min_compile_time_secs", 1.0
_FAULT = r"Error \w+ persistent compilation cache entry for '(\w+)'"

_lock, _settings, _fits = threading.Lock(), ExitStack(), 0


@contextmanager
def cached_compilation() -> Iterator[None]:
    """Decorates a learner. Fits in several threads share the settings, until the last one ends."""
    global _fits
    with _lock:
        if jax.config.values["jax_compilation_cache_dir"] is None:
            _settings.enter_context(_caching())
        _fits += 1
    try:
        yield
    finally:
        with _lock:
            _fits -= 1
            if not _fits:
                _settings.close()


@contextmanager
def _caching() -> Iterator[None]:
    folder, least = _folder(), jax.config.values[_LEAST_TIME]

    def configure(path: str | None, seconds: float) -> None:
        compilation_cache.set_cache_dir(path)
        jax.config.update(_LEAST_TIME, seconds)
        compilation_cache.reset_cache()

    configure(str(folder), 0.0 if least == _JAX_LEAST_TIME else least)
    try:
        with _repairing(folder):
            yield
    finally:
        configure(None, least)
        with suppress(OSError):
            evict(folder.glob("*-cache"))


def _folder() -> Path:
    """The first of the kernels' folders that can be written to, else the last."""
    for parent in cache_folders(__file__, os.environ.get("NUMBA_CACHE_DIR", "")):
        with suppress(OSError):
            (parent / "jax").mkdir(parents=True, exist_ok=True)
        if os.access(parent / "jax", os.W_OK):
            break
    return parent / "jax"


@contextmanager
def _repairing(folder: Path) -> Iterator[None]:
    """JAX warns of a damaged entry but never replaces it, so its warning deletes it instead."""
    show = warnings.showwarning

    def handle(message: Warning | str, *place: Any) -> None:
        if not (fault := re.match(_FAULT, str(message))):
            show(message, *place)
            return
        with suppress(OSError):
            for path in folder.glob(f"{fault[1]}-*"):
                path.unlink()

    with warnings.catch_warnings():
        warnings.filterwarnings("always", _FAULT)
        warnings.showwarning = handle  # type: ignore[assignment]
        yield
