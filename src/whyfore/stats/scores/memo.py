"""Local scores, remembered with every one-edge change that matters.

A family's *record* lists what dropping each parent would save (mostly less than nothing), then
each other variable that it *wants*: one that would lower its cost as one more parent. That does
not depend on the rest of the graph, so a search mostly follows records and seldom meets the data.

Records are written round a ring, and the oldest are lost. Each is a function of its family alone,
so what is remembered changes the speed of a search and never its result.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from whyfore.core.compiling import exported, inlined, separate
from whyfore.stats.scores.callback import Callback, call
from whyfore.stats.scores.protocol import FORBIDDEN, REQUIRED, Objective, Parents, Request

_MIX = -7046029254386353131  # 2**64 over the golden ratio


class Memo(NamedTuple):
    """One thread's records. One that starts `at` has its end and its cost there, then its list."""

    slots: np.ndarray  # [hash]: a family's key and when it was written; then the clock and a fault
    others: np.ndarray
    savings: np.ndarray
    request: Request
    rules: np.ndarray
    tolerance: float
    function: int = 0  # these two are a `Callback`'s
    state: int = 0


class Record(NamedTuple):
    """A local score, and what dropping each parent, or adding each wanted variable, saves."""

    cost: float
    dropping: Mapping[int, float]
    adding: Mapping[int, float]


class LocalScores:
    """One thread's access to an objective. It is sent to another process without its records."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective

    def __reduce__(self) -> Any:
        return LocalScores, (self.objective,)

    @cached_property
    def _bound(self) -> tuple[Memo, Callback]:
        memo = blank_memo(self.objective)
        callback = self.objective.bind(memo.request)
        return memo._replace(function=callback.function, state=callback.state), callback

    @contextmanager
    def memo(self) -> Iterator[Memo]:
        """The memo, for kernels. What a score raises under them is raised again here."""
        memo, callback = self._bound
        yield memo
        if memo.slots[-1, 1]:  # only Ctrl-C can strike a callback before it starts to catch errors
            del self._bound
            raise [KeyboardInterrupt(), *callback.errors][-1]

    def record(self, child: int, parents: Collection[int]) -> Record:
        """A family too large to be scored costs infinitely much."""
        with self.memo() as memo:
            at = _look_up(memo, child, np.array([len(parents), *sorted(parents)]))
        end, split = memo.others[at], len(parents) + 1
        others, savings = memo.others[at:end].tolist(), memo.savings[at:end].tolist()
        dropping = dict(zip(others[1:split], savings[1:split]))
        return Record(savings[0], dropping, dict(zip(others[split:], savings[split:])))

    def cost(self, dag: Parents) -> float:
        return sum(self.record(*family).cost for family in enumerate(dag))


def blank_memo(objective: Objective) -> Memo:
    """A memo that lacks its callback, and so can only show the types of one."""
    count = len(objective.groups)
    bits = min(max((count * count * 8).bit_length(), 8), 18 if count <= 2000 else 21)
    slots = np.zeros((2**bits + 1, 2), np.int64)
    ring = np.empty(8 << bits, np.int32), np.empty(8 << bits)
    return Memo(slots, *ring, Request.blank(count), objective.rules, objective.tolerance)


@inlined
def recall(memo: Memo, child: int, family: np.ndarray) -> int:
    """Where the family's record starts. It may be overwritten by the next call."""
    key = (child + 1) * _MIX
    for slot in range(np.uint64(1), np.uint64(family[0] + 1)):
        key = (key ^ (key >> 29) ^ family[slot]) * _MIX
    slots, ring = memo.slots, len(memo.others)
    last = len(slots) - 1
    slot = (key >> 40) & (last - 1)
    if slots[slot, 0] == key and slots[last, 0] - slots[slot, 1] <= ring:
        return slots[slot, 1] & (ring - 1)
    return _write(memo, child, family, key, slot)


_look_up = exported(recall)


@separate
def _write(memo: Memo, child: int, family: np.ndarray, key: int, slot: int) -> int:
    """Ask the score. Once it has failed to answer, records are empty, so the search soon ends."""
    slots, ring, last = memo.slots, len(memo.others), len(memo.slots) - 1
    clock = slots[last, 0]
    at = clock & (ring - 1)
    if at + len(memo.request.others) >= ring:
        clock, at = clock + ring - at, 0
    request, end = memo.request, at + 1
    copy_family(family, request.family)
    request.savings[-1] = np.nan
    listed = 0 if slots[last, 1] else call(memo.function, memo.state, child)
    if np.isnan(request.savings[-1]):
        slots[last, 1], request.savings[-1], listed = 1, 0.0, 0
    for item in range(listed):
        other, saving = request.others[item], request.savings[item]
        rule = memo.rules[child, other] if len(memo.rules) else 0
        if item < family[0] or (saving > memo.tolerance and rule != FORBIDDEN):
            kept = item < family[0] and rule == REQUIRED
            memo.others[end], memo.savings[end] = other, (-np.inf if kept else saving)
            end += 1
    memo.others[at], memo.savings[at] = end, request.savings[-1]
    slots[slot, 0], slots[slot, 1], slots[last, 0] = key, clock, clock + end - at
    return at


@separate
def toggle(family: np.ndarray, other: int) -> None:
    """Make `other` a parent, or if it is one, drop it."""
    count, slot = family[0], 1
    while slot <= count and family[slot] < other:
        slot += 1
    if slot <= count and family[slot] == other:
        for later in range(slot, count):
            family[later] = family[later + 1]
        family[0] -= 1
    else:
        for later in range(count, slot - 1, -1):
            family[later + 1] = family[later]
        family[slot] = other
        family[0] += 1


@separate
def copy_family(source: np.ndarray, target: np.ndarray) -> None:
    for slot in range(source[0] + 1):
        target[slot] = source[slot]
