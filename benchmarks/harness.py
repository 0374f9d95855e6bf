"""Timing one contestant in a process of its own, and printing tables."""

import gc
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A contestant does its imports and set-up, then returns the call to time and a function that
# turns the call's result into a small accuracy figure.
Contestant = Callable[..., tuple[Callable[[], Any], Callable[[Any], Any]]]

_THREAD_LIMITS = ["OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"]


@dataclass(frozen=True)
class Measure:
    seconds: float  # the median of the timed calls
    megabytes: float  # peak memory during them, beyond what imports and set-up hold
    total_megabytes: float  # the whole process's peak during them
    accuracy: Any


@dataclass(frozen=True)
class Results:
    """A table, which replaces the one after `<!-- benchmark: name -->` in the docs."""

    name: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __str__(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def measure(
    contestant: Contestant, *arguments: Any, repeats: int = 1, warm: bool = False, cores: int = 1
) -> Measure:
    """Time a contestant. With `warm`, one untimed call first loads its code and caches."""
    return alone(_run, contestant, arguments, repeats, warm, cores=cores)


def alone(function: Callable[..., Any], *arguments: Any, cores: int = 1) -> Any:
    """Call a function in a fresh process, which has only so many cores."""
    os.environ.update({f"{library}_NUM_THREADS": str(cores) for library in _THREAD_LIMITS})
    pinned = 0, sorted(os.sched_getaffinity(0))[-cores:]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, os.sched_setaffinity, pinned) as pool:
        return pool.submit(function, *arguments).result()


def _run(contestant: Contestant, arguments: tuple, repeats: int, warm: bool) -> Measure:
    call, score = contestant(*arguments)
    if warm:
        call()
    return timed(call, score, repeats)


def timed(call: Callable[[], Any], score: Callable[[Any], Any] = bool, repeats: int = 1) -> Measure:
    gc.collect()  # or a sweep of the imports' objects, a tenth of a second, lands in the timing
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times = _megabytes("VmRSS"), []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    peak = _megabytes("VmHWM")
    return Measure(statistics.median(times), peak - before, peak, score(result))


def _megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def ratio(ours: Measure, peer: Measure) -> str:
    """How many times as fast we are."""
    times = peer.seconds / ours.seconds
    return f"{times:.1f}×" if times < 100 else f"{times:,.0f}×"


def shared_data() -> Path:
    """The folder of real data sets."""
    if "WHYFORE_SHARED" not in os.environ:
        raise SystemExit("This suite needs WHYFORE_SHARED to name the folder of real data sets.")
    return Path(os.environ["WHYFORE_SHARED"], "data")
