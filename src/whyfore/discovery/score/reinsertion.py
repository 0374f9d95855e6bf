"""Local search over orders: take one variable out, and put it back where the cost is least.

This is the move of BOSS (Andrews et al., 2023, arXiv:2310.17679), with the warm-started parents of
FLOP (Wienöbst et al., 2025). Both stall when unrelated variables clog the order. So before a
variable moves, the order is rearranged around it and one of its children, keeping the DAG. Every
edge is then tried from its tail, and variables need only ever move later.
"""

import numpy as np

from whyfore.core.compiling import exported, inlined, separate
from whyfore.discovery.score.ordering import (
    CHANGED,
    KEPT_ORDER,
    ORDER,
    PARENT,
    POSITION,
    UNSETTLED,
    UNTIED,
    Ordering,
    adopt,
    bring_together,
    draw,
    move,
    refit,
    settle,
)
from whyfore.stats.scores.memo import Memo, copy_family
from whyfore.stats.scores.protocol import REQUIRED

# A variable stops looking further once the cost has risen by the penalty of this many edges.
REACH = 8
MAX_MENDING = 1000  # visits after one throw


@separate
def _load(memo: Memo, state: Ordering, families: np.ndarray) -> None:
    """Take on these families, and note their costs."""
    count = len(state.ties)
    for node in range(count):
        adopt(memo, state, node, families[node])
        state.costs[count + node] = state.costs[node]


@separate
def _place_next(memo: Memo, state: Ordering, start: int, stop: int) -> None:
    """Fill these places of a first order, each with the variable that the earlier explain best.

    A variable that has no place yet stands at the end, and waits for its required parents.
    """
    order, position, count = state.marks[ORDER], state.marks[POSITION], len(state.ties)
    for place in range(start, stop):
        best, most = 0, -np.inf
        for node in range(count):
            saving = state.costs[count + node] - state.costs[node]
            if saving > most and position[node] == count and _is_ready(state, node):
                best, most = node, saving + memo.tolerance
        order[place], position[best] = best, place
        for node in range(count):
            waiting = state.ties[best, node] != UNTIED and position[node] == count
            if waiting and _is_ready(state, node):
                settle(memo, state, node, 1)


@separate
def _is_ready(state: Ordering, node: int) -> bool:
    for slot in range(1, state.families[node, 0] + 1):
        if state.marks[POSITION, state.families[node, slot]] == len(state.ties):
            return False
    return True


@separate
def _descend(memo: Memo, state: Ordering, visits: int) -> bool:
    """Reinsert unsettled variables, at most `visits` of them. True when none is left."""
    unsettled, count = state.marks[UNSETTLED], len(state.ties)
    node, quiet = draw(state, count), 0
    while quiet < count and visits > 0:
        node, quiet = (node + 1 if node + 1 < count else 0), quiet + 1
        if unsettled[node]:
            unsettled[node], quiet, visits = 0, 0, visits - 1
            bring_together(state, node, node)
            settle(memo, state, node, 1)
            for child in range(count):
                if state.ties[node, child] == PARENT:
                    bring_together(state, node, child)
                    _reinsert(memo, state, node)
    return quiet == count


@separate
def _reinsert(memo: Memo, state: Ordering, node: int) -> None:
    """Move a variable to its best later place. Equals are drawn by lot, to wander in a class."""
    order, position = state.marks[ORDER], state.marks[POSITION]
    best_own, own, trial = state.families[-3], state.families[-2], state.families[-1]
    origin, own_cost = position[node], state.costs[node]
    reach = REACH * state.edge_costs[node]
    best, change, least, equals, wanted_at = origin, 0.0, 0.0, 1, origin + 1
    copy_family(state.families[node], own)
    position[node] = len(order)
    for place in range(origin + 1, len(order)):
        other, before = order[place], own_cost
        is_child = state.ties[node, other] == PARENT
        if change > least + reach or (is_child and _is_required(memo, node, other)):
            break
        if is_child:
            copy_family(state.families[other], trial)
            change += memo.savings[refit(memo, other, trial, position, place)]
            change -= state.costs[other]
        if place == wanted_at:
            at = refit(memo, node, own, position, place + 1)
            own_cost, wanted_at = memo.savings[at], len(order)
            change += own_cost - before
            for item in range(at + 1 + own[0], memo.others[at]):
                if place < position[memo.others[item]] < wanted_at:
                    wanted_at = position[memo.others[item]]
        if (is_child or own_cost != before) and change < least + memo.tolerance:
            equals = 1 if change < least - memo.tolerance else equals + 1
            if draw(state, equals) == 0:
                best, least = place, (change if equals == 1 else least)
                copy_family(own, best_own)
    position[node] = origin
    if best != origin:
        gained = np.int64(least < 0)
        state.marks[UNSETTLED, node] |= gained
        adopt(memo, state, node, best_own)
        move(memo, state, node, best, gained)


@inlined
def _is_required(memo: Memo, parent: int, child: int) -> bool:
    return len(memo.rules) > 0 and memo.rules[child, parent] == REQUIRED


@separate
def _throw(memo: Memo, state: Ordering) -> None:
    """Throw a variable to a random place and mend the order. Fall back if the cost has risen."""
    marks, count = state.marks, len(state.ties)
    for other in range(count):
        if marks[CHANGED, other]:
            copy_family(state.families[other], state.families[count + other])
            state.costs[count + other] = state.costs[other]
        marks[KEPT_ORDER, other] = marks[ORDER, other]
        marks[CHANGED, other] = marks[UNSETTLED, other] = 0
    node = draw(state, count)
    move(memo, state, node, _landing(memo, state, node), 1)
    for late in range(2):  # first let the others adapt, or it would only go straight back
        marks[UNSETTLED, node] = late
        _descend(memo, state, min(20 * count, MAX_MENDING))
    change = 0.0
    for other in range(count):
        change += state.costs[other] - state.costs[count + other]
    for other in range(count if change > memo.tolerance else 0):
        if marks[CHANGED, other]:
            adopt(memo, state, other, state.families[count + other])
        marks[ORDER, other] = marks[KEPT_ORDER, other]
        marks[POSITION, marks[ORDER, other]] = other


@separate
def _landing(memo: Memo, state: Ordering, node: int) -> int:
    """A random place, half the time an end of the order, but past no required parent or child."""
    order, place = state.marks[ORDER], state.marks[POSITION, node]
    aim = draw(state, 2 * len(order)) - len(order) // 2
    while 0 < place > aim and not _is_required(memo, order[place - 1], node):
        place -= 1
    while len(order) - 1 > place < aim and not _is_required(memo, node, order[place + 1]):
        place += 1
    return place


load, place_next, descend, throw = map(exported, (_load, _place_next, _descend, _throw))
