"""The search for separating sets by one compiled test at a time: G², or a test on blocks.

A search involves few columns, so under G² its rows repeat. They are merged first, and each test
then counts the distinct ones alone.
"""

import math

import numpy as np

from whyfore.core.compiling import inlined, inner, kernel
from whyfore.discovery.constraint.gaussian import ranked
from whyfore.stats.independence.blocks import block_test, workspace
from whyfore.stats.independence.g_squared import dense_sums, tail

# Given two or more variables, a table with fewer rows than this for each cell has too little power
# for its silence to remove an edge (Spirtes, Glymour and Scheines, 2000, ask for ten).
ROWS_PER_CELL = 5
# Nor does a test that lost over a quarter of its rows to one condition's missing values, unless the
# dependence without that condition would have had this p-value on so few rows.
FEW_LEFT, _CLEAR = 0.75, 1e-10
_HASH_BITS = 20


@kernel
def search_subsets(
    tables: tuple | None,
    blocks: tuple | None,
    tested: np.ndarray,
    filled: np.ndarray,
    enough: float,
    later: np.ndarray,
    searches: tuple[np.ndarray, ...],
    smallest: int,
    best: tuple[np.ndarray, ...],
    batch: np.ndarray,
) -> None:
    """Fill `best` for the searches in `batch`; see `separating_sets`.

    One of `tables` and `blocks` is None, and its branches are not compiled. `tested` gives the
    column that stands for each node when it is not a condition, and `filled` the share of the rows
    that have it.
    """
    (centres, starts, members, pools, skipped, pivots, twins), (p_values, sets) = searches, best
    settled = np.zeros(len(members), np.bool_)
    if blocks is not None:
        work = workspace(blocks, sets.shape[2] + 2)
    for search in batch:
        start, stop, node = starts[search], starts[search + 1], centres[search]
        centre = tested[node]
        if tables is not None:
            work = _merged(tables, _used(members[start:stop], tested, centre))
        for depth in range(smallest, min(sets.shape[2], pools[search]) + 1):
            chosen, columns, going = np.arange(depth), np.empty(depth + 2, np.int64), True
            while going:
                for step in range(depth):
                    columns[step] = members[start + chosen[step]]
                fewer = _without_emptiest(columns, filled)
                for slot in range(start + skipped[search], stop):
                    if settled[slot] or _is_barred(later, columns, depth, node, members[slot]):
                        continue
                    side = int(_holds(columns, depth, pivots[slot]))
                    columns[depth], columns[depth + 1] = centre, tested[members[slot]]
                    p_value, rows, _ = _test(tables, blocks, work, columns)
                    doubted = len(fewer) < len(columns) and p_value > p_values[side, slot]
                    if doubted and p_value > _CLEAR:
                        fewer[-2], fewer[-1] = columns[-2], columns[-1]
                        faint = _is_faint(_test(tables, blocks, work, fewer), rows)
                        p_value = -1.0 if faint else p_value
                    if p_value > p_values[side, slot]:
                        p_values[side, slot] = p_value
                        settled[slot] = settled[twins[slot]] = p_value > enough
                        for step in range(depth):
                            sets[side, slot, step] = columns[step]
                going = _advance(chosen, pools[search])


@kernel
def _without_emptiest(columns: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """A test's columns less the condition that lacks most rows, if any lacks many."""
    emptiest, least = -1, FEW_LEFT
    for step in range(len(columns) - 2):
        if filled[columns[step]] < least:
            emptiest, least = step, filled[columns[step]]
    if emptiest < 0:
        return columns
    fewer = np.empty(len(columns) - 1, np.int64)
    for step in range(len(fewer)):
        fewer[step] = columns[step + (step >= emptiest)]
    return fewer


@inlined
def _is_faint(found: tuple[float, float, float], rows: float) -> bool:
    """Whether `rows` are far fewer than a test used, and too few to show its dependence."""
    p_value, used, chi_squared = found
    logarithm = math.log(abs(p_value)) if abs(p_value) > 1e-250 else -chi_squared / 2
    return rows < FEW_LEFT * used and logarithm * rows / used > math.log(_CLEAR)


@inlined
def _holds(columns: np.ndarray, depth: int, node: int) -> bool:
    found = False
    for step in range(depth):
        found |= columns[step] == node
    return found


@inlined
def _is_barred(later: np.ndarray, columns: np.ndarray, depth: int, x: int, y: int) -> bool:
    """Whether the conditions hold y, or a node that is later than both x and y."""
    found = _holds(columns, depth, y)
    for step in range(depth if len(later) else 0):
        found |= later[columns[step], x] & later[columns[step], y]
    return found


@kernel(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)
def _test(
    tables: tuple | None, blocks: tuple | None, work: tuple, columns: np.ndarray
) -> tuple[float, float, float]:
    found = -1.0, 0.0, 0.0
    if tables is not None:
        found = _by_table(tables, work, columns)
    if blocks is not None:
        found = _by_blocks(blocks, work, columns)
    return found


@kernel
def _by_table(tables: tuple, merged: tuple, columns: np.ndarray) -> tuple[float, float, float]:
    """The p-value of G², or -1 if its silence would mean nothing; the rows used; and G²."""
    _, _, levels, radices, size = tables
    floor = float(ROWS_PER_CELL) if len(columns) > 3 else 0.0
    for column in columns:
        floor *= levels[column]
    if floor > size:
        return -1.0, 0.0, 0.0
    statistic, dof, mean, rows, _ = dense_sums(*merged, levels, radices, columns)
    if dof == 0 or rows < floor:
        return -1.0, rows, 0.0
    return ranked(tail(statistic, dof, mean), statistic), rows, statistic


@inner
def _by_blocks(blocks: tuple, work: tuple, columns: np.ndarray) -> tuple[float, float, float]:
    """The same for blocks."""
    p_value, statistic, effect, dof, rows, features = block_test(blocks, work, columns)
    if dof == 0 or (3 < len(columns) < features - 1 and rows < ROWS_PER_CELL * features):
        return -1.0, rows, 0.0
    return ranked(p_value, statistic), rows, rows * effect**2


@kernel
def _used(members: np.ndarray, tested: np.ndarray, centre: int) -> np.ndarray:
    """The columns that a search reads, each once."""
    wanted, used, count = (
        np.zeros(2 * len(tested), np.bool_),
        np.empty(2 * len(tested), np.int64),
        0,
    )
    wanted[centre] = True
    for member in members:
        wanted[member] = wanted[tested[member]] = True
    for column in range(len(wanted)):
        if wanted[column]:
            used[count], count = column, count + 1
    return used[:count]


@kernel
def _advance(chosen: np.ndarray, pool: int) -> bool:
    """Step to the next subset of the same size, if there is one."""
    for place in range(len(chosen) - 1, -1, -1):
        if chosen[place] < pool - len(chosen) + place:
            chosen[place] += 1
            for later in range(place + 1, len(chosen)):
                chosen[later] = chosen[later - 1] + 1
            return True
    return False


@kernel
def _merged(tables: tuple, used: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows of the `used` columns, their counts, and where each column now is.

    If too many rows are distinct for that to pay, the data are given back as they are.
    """
    codes, counts, _, radices, _ = tables
    rows, places, cells = codes.shape[1], np.arange(len(codes)), 1.0
    for column in used:
        cells *= radices[column]
    if cells > 2.0**32:
        return codes, counts, places
    keys = np.zeros(rows, np.uint32)
    for column in used:
        radix, code = np.uint32(radices[column]), codes[column]
        for row in range(rows):
            keys[row] = keys[row] * radix + code[row]
    bits = 4
    while bits < _HASH_BITS and 1 << bits < min(4 * cells, rows):
        bits += 1
    most, found = 1 << (bits - 1), 0
    table, firsts, merged = np.zeros(2 * most, np.uint32), np.empty(most, np.uint64), np.zeros(most)
    for row in range(rows):
        slot = np.uint64(np.uint32(keys[row] * np.uint32(2654435761))) >> np.uint64(32 - bits)
        while table[slot] and keys[firsts[table[slot] - np.uint32(1)]] != keys[row]:
            slot = (slot + np.uint64(1)) & np.uint64(2 * most - 1)
        if not table[slot]:
            if found == most:
                return codes, counts, places
            firsts[found], table[slot] = row, found + 1
            found += 1
        merged[table[slot] - np.uint32(1)] += counts[row] if len(counts) else 1.0
    distinct = np.empty((len(used), found), codes.dtype)
    for place in range(len(used)):
        places[used[place]] = place
        for row in range(found):
            distinct[place, row] = codes[used[place], firsts[row]]
    return distinct, merged[:found], places
