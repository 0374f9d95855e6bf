"""The likelihood of a contingency table, and what every other variable would add to it.

Each row falls in a cell of the family's table, and one tally over the rows splits every cell
by every other variable at once. Only entries off their variable's commonest level are
stored and counted; that level's count is the remainder.
"""

import math
from typing import NamedTuple

import numpy as np

from whyfore.core.compiling import inlined, separate
from whyfore.stats.scores.bic import Penalty, extent_of, fits, penalise
from whyfore.stats.scores.callback import Callback, compiled_callback
from whyfore.stats.scores.protocol import Request

TALLIES = 2**19  # counted in one pass over the rows


class Rows(NamedTuple):
    starts: np.ndarray
    groups: np.ndarray
    codes: np.ndarray  # [variable, row]: levels, the commonest being 0
    weights: np.ndarray  # [group, row]
    row_starts: np.ndarray  # where each row starts in `uncommon`
    uncommon: np.ndarray  # row by row, start + code of each entry whose code is not 0


class Scratch(NamedTuple):
    tallies: np.ndarray  # [cell, level]
    table: np.ndarray  # a family's table, then a margin of it
    cell_of: np.ndarray  # [row]
    sums: np.ndarray  # [variable]


class _State(NamedTuple):
    penalty: Penalty
    rows: Rows
    scratch: Scratch
    request: Request


def bind(penalty: Penalty, rows: Rows, request: Request) -> Callback:
    levels, (count, length) = int(rows.starts[-1]), rows.codes.shape
    tallies, table = np.empty((TALLIES // levels + 1, levels)), np.empty(2 * penalty.capacity)
    scratch = Scratch(tallies, table, np.empty(length, np.int32), np.empty(count))
    return compiled_callback(_answer, _State(penalty, rows, scratch, request))


@separate
def _answer(state: _State, child: int) -> int:
    penalty, data, scratch, request = state.penalty, state.rows, state.scratch, state.request
    starts, family, gains, sums = data.starts, request.family, request.savings, scratch.sums
    extent = extent_of(penalty, family)
    if not fits(penalty, child, extent):
        gains[-1] = np.inf
        return 0
    levels = starts[child + 1] - starts[child]
    cells = _fill_table(data, scratch, child, family)
    table, margin = scratch.table[:cells], scratch.table[penalty.capacity :]
    deviance = _deviance(table, levels)
    _split_cells(data, scratch, child, cells)
    sums[child], listed, stride = np.inf, 0, levels
    for slot in range(1, family[0] + 1):
        width = starts[family[slot] + 1] - starts[family[slot]]
        for cell in range(cells // width):
            margin[cell] = 0.0
        for cell in range(cells):
            margin[cell // (stride * width) * stride + cell % stride] += table[cell]
        request.others[listed], sums[family[slot]] = family[slot], np.inf
        gains[listed] = _deviance(margin[: cells // width], levels) - deviance
        listed, stride = listed + 1, stride * width
    for other in range(len(sums)):
        if deviance - sums[other] > penalty.parameter + penalty.edge:
            request.others[listed], gains[listed] = other, deviance - sums[other]
            listed += 1
    gains[-1] = deviance
    penalise(penalty, request, child, extent, listed)
    return listed


@separate
def _fill_table(data: Rows, scratch: Scratch, child: int, family: np.ndarray) -> int:
    """Find each row's cell, fill the family's table, and give the number of cells."""
    cell_of, table, weights = scratch.cell_of, scratch.table, data.weights[data.groups[child]]
    for row in range(len(cell_of)):
        cell_of[row] = 0
    cells = 1
    for slot in range(family[0] + 1):
        member = family[slot] if slot else child
        codes = data.codes[member]
        for row in range(len(cell_of)):
            cell_of[row] += cells * codes[row]
        cells *= data.starts[member + 1] - data.starts[member]
    for cell in range(cells):
        table[cell] = 0.0
    for row in range(len(cell_of)):
        table[np.uint32(cell_of[row])] += weights[row]
    return cells


@separate
def _split_cells(data: Rows, scratch: Scratch, child: int, cells: int) -> None:
    """Put in `sums` the deviance with each variable as one more parent."""
    table, tallies, sums = scratch.table, scratch.tallies, scratch.sums
    levels, stratum = data.starts[child + 1] - data.starts[child], tallies[-1]
    for other in range(len(sums)):
        sums[other] = 0.0
    for level in range(len(stratum)):
        stratum[level] = 0.0
    batch, total = len(tallies) - 1, 0.0
    for cell in range(cells):
        if cell % batch == 0:
            _tally(data, scratch, child, cell, min(batch, cells - cell))
        if table[cell] > 0:
            tally, total = tallies[cell % batch], total + table[cell]
            for level in range(len(tally)):
                stratum[level] += tally[level]
            _spend(tally, table[cell], data.starts, sums, -2.0)
        if (cell + 1) % levels == 0 and total > 0:
            _spend(stratum, total, data.starts, sums, 2.0)
            total = 0.0


@separate
def _tally(data: Rows, scratch: Scratch, child: int, first: int, number: int) -> None:
    """Count the uncommon levels in some cells of the family's table."""
    weights, uncommon = data.weights[data.groups[child]], data.uncommon
    for cell in range(number):
        for level in range(scratch.tallies.shape[1] if scratch.table[first + cell] > 0 else 0):
            scratch.tallies[cell, level] = 0.0
    for row in range(len(weights)):
        cell, weight = scratch.cell_of[row] - first, weights[row]
        if 0 <= cell < number and weight > 0:
            tally = scratch.tallies[cell]
            for at in range(data.row_starts[row], data.row_starts[row + 1]):
                tally[uncommon[np.uint64(at)]] += weight


@separate
def _spend(
    tally: np.ndarray, total: float, starts: np.ndarray, sums: np.ndarray, factor: float
) -> None:
    """Add `factor` times each variable's sum of n log n to `sums`, and clear the tally."""
    whole = _n_log_n(total)
    for other in range(len(sums)):
        rest, value = total, 0.0
        for level in range(starts[other] + 1, starts[other + 1]):
            rest -= tally[level]
            value += _n_log_n(tally[level])
            tally[level] = 0.0
        sums[other] += factor * (whole if rest == total else value + _n_log_n(rest))


@separate
def _deviance(table: np.ndarray, levels: int) -> float:
    value = 0.0
    for base in range(0, len(table), levels):
        total = 0.0
        for cell in range(base, base + levels):
            total += table[cell]
            value -= _n_log_n(table[cell])
        value += _n_log_n(total)
    return 2 * value


@inlined
def _n_log_n(count: float) -> float:
    return count * math.log(count) if count > 0 and count != 1 else 0.0
