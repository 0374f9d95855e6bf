"""A DAG with an order that it respects, and the ways to edit both.

Each variable takes its parents from those before it. When one variable moves past another, only
the two families can change, and `ties` says beforehand whether they would.
"""

from typing import NamedTuple

import numpy as np

from whyfore.core.compiling import inlined, separate
from whyfore.stats.scores.memo import Memo, copy_family, recall, toggle
from whyfore.stats.scores.protocol import Objective

U = np.uint64  # an index of this type is not checked for counting from the end
UNTIED, WANTED, PARENT = 0, 1, 2
# Rows of `Ordering.marks`
POSITION, ORDER, KEPT_ORDER, UNSETTLED, CHANGED, RELATED, SPARE = range(7)


class Ordering(NamedTuple):
    """One thread's search."""

    marks: np.ndarray  # [row, variable or place]
    families: np.ndarray  # the present ones, the kept ones, then three rows of scratch
    costs: np.ndarray  # of the present families, then of the kept ones
    ties: np.ndarray  # [a, b]: whether a is a parent of b, or wanted as one
    random: np.ndarray  # the state of the random numbers
    edge_costs: np.ndarray


def new_ordering(objective: Objective) -> Ordering:
    count = len(objective.groups)
    return Ordering(
        np.zeros((7, count), np.int64),
        np.zeros((2 * count + 3, min(objective.max_parents, count) + 2), np.int64),
        np.zeros(2 * count),
        np.zeros((count, count), np.uint8),
        np.zeros(1, np.int64),
        objective.edge_costs,
    )


@inlined
def draw(state: Ordering, below: int) -> int:
    """A random whole number, from Knuth's linear congruential generator."""
    state.random[0] = state.random[0] * 6364136223846793005 + 1442695040888963407
    return ((state.random[0] >> 33) & 0x7FFFFFFF) * below >> 31


@separate
def refit(memo: Memo, child: int, family: np.ndarray, position: np.ndarray, limit: int) -> int:
    """Grow and shrink a family greedily among the variables before `limit`. Gives its record."""
    for slot in range(family[0], 0, -1):
        if position[U(family[U(slot)])] >= limit:
            toggle(family, family[slot])
    at = recall(memo, child, family)
    cost, ceiling = memo.savings[at], np.inf
    while True:
        best, ceiling = _best_change(memo, at, position, limit, memo.tolerance, ceiling)
        if best < 0:
            return at
        toggle(family, best)
        at = recall(memo, child, family)
        if memo.savings[at] >= cost:
            # The saving was an estimate, or rounding. It may yet come with a second change.
            needed = memo.savings[at] - cost + memo.tolerance
            second, _ = _best_change(memo, at, position, limit, needed, np.inf)
            if second >= 0 and second != best:
                toggle(family, second)
                at = recall(memo, child, family)
                if memo.savings[at] >= cost:
                    toggle(family, second)
            if memo.savings[at] >= cost:
                toggle(family, best)
                at = recall(memo, child, family)
                continue
        cost, ceiling = memo.savings[at], np.inf


@inlined
def _best_change(
    memo: Memo, at: int, position: np.ndarray, limit: int, floor: float, ceiling: float
) -> tuple[int, float]:
    """The variable of a record whose saving is greatest between two bounds, or -1; and that."""
    best, most = -1, floor
    for item in range(U(at + 1), U(memo.others[at])):
        saving, other = memo.savings[item], memo.others[item]
        if floor < saving < ceiling and position[U(other)] < limit:
            best, most, floor = other, saving, saving + memo.tolerance
    return best, most


@separate
def adopt(memo: Memo, state: Ordering, child: int, family: np.ndarray) -> None:
    """Give a variable a new family."""
    present = state.families[child]
    at = recall(memo, child, present)
    for item in range(at + 1, memo.others[at]):
        state.ties[memo.others[item], child] = UNTIED
    copy_family(family, present)
    at = recall(memo, child, present)
    for item in range(at + 1, memo.others[at]):
        state.ties[memo.others[item], child] = PARENT if item <= at + present[0] else WANTED
    state.costs[child] = memo.savings[at]
    state.marks[CHANGED, child] = 1


@separate
def settle(memo: Memo, state: Ordering, child: int, unsettle: int) -> None:
    """Refit a variable where it stands. A change can `unsettle` it and its parents, old and new."""
    marks, present, trial = state.marks, state.families[child], state.families[-1]
    copy_family(present, trial)
    refit(memo, child, trial, marks[POSITION], marks[POSITION, child])
    same = True
    for slot in range(trial[0] + 1):
        same &= trial[slot] == present[slot]
    if same:
        return
    marks[UNSETTLED, child] |= unsettle
    for slot in range(1, present[0] + 1):
        marks[UNSETTLED, present[slot]] |= unsettle
    for slot in range(1, trial[0] + 1):
        marks[UNSETTLED, trial[slot]] |= unsettle
    adopt(memo, state, child, trial)


@separate
def move(memo: Memo, state: Ordering, node: int, place: int, unsettle: int) -> None:
    """Put a variable at `place`, and refit it and those that it passes."""
    order, position = state.marks[ORDER], state.marks[POSITION]
    origin = position[node]
    step = 1 if place > origin else -1
    for at in range(origin, place, step):
        order[at] = order[at + step]
        position[order[at]] = at
    order[place], position[node] = node, place
    for at in range(origin, place, step):
        if state.ties[node, order[at]] == (PARENT if step > 0 else WANTED):
            settle(memo, state, order[at], unsettle)
    settle(memo, state, node, unsettle)


@separate
def bring_together(state: Ordering, first: int, second: int) -> None:
    """Reorder, keeping the DAG, so that only what must lie between two variables does.

    Everything that is no descendant of `first` comes before it. If `second` is a descendant,
    only its ancestors stay between the two.
    """
    marks, families = state.marks, state.families
    order, related, spare = marks[ORDER], marks[RELATED], marks[SPARE]
    filled, held = marks[POSITION, first], 0
    start = filled
    # Branches here could not be predicted, so each variable is written to both of two lists.
    for at in range(U(start), U(len(order))):
        node = U(order[at])
        below = int(node == U(first))
        for slot in range(U(1), U(families[node, 0] + 1)):
            below |= related[U(families[node, slot])]
        related[node], spare[U(held)], order[U(filled)] = below, node, node
        held, filled = held + below, filled + 1 - below
    related[second] *= 2
    between = 0
    for at in range(held - 1, -1, -1):
        node = U(spare[U(at)])
        if related[node] == 2:
            between += 1
            for slot in range(U(1), U(families[node, 0] + 1)):
                parent = U(families[node, slot])
                related[parent] = 2 * (related[parent] > 0)
    after = filled + between
    for at in range(U(held)):
        node = U(spare[at])
        early = related[node] == 2
        order[U(filled if early else after)], related[node] = node, 0
        filled, after = filled + early, after + 1 - early
    for at in range(U(start), U(len(order))):
        marks[POSITION, U(order[at])] = at
