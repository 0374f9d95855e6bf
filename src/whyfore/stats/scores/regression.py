"""The likelihood of a regression, and what every other variable would add to it, in one pass.

Each variable is a block of columns: one for a number, indicators for a category, a spline basis
for a curve. Cholesky rows for the parents' columns, then for the child's, are taken across *all*
columns. They hold each candidate's variance given the parents, with and without the child, and
the ratio of the two is the likelihood ratio of adding that candidate.
"""

import math
from typing import NamedTuple

import numpy as np

from whyfore.core.compiling import separate
from whyfore.stats.scores.bic import Penalty, extent_of, fits, penalise
from whyfore.stats.scores.callback import Callback, compiled_callback
from whyfore.stats.scores.protocol import Request

# Added to each variance, so that collinear columns have a finite likelihood.
RIDGE = 1e-10


class Scratch(NamedTuple):
    """The sufficient statistics, and one thread's working space."""

    correlations: np.ndarray  # [group, column, column]
    sizes: np.ndarray  # [group]
    groups: np.ndarray
    rows: np.ndarray  # a Cholesky factor over all columns
    places: np.ndarray  # its pivots
    square: np.ndarray
    block: np.ndarray
    line: np.ndarray  # variances of the columns


class _State(NamedTuple):
    penalty: Penalty
    scratch: Scratch
    request: Request


def bind(
    penalty: Penalty, moments: np.ndarray, sizes: np.ndarray, groups: np.ndarray, request: Request
) -> Callback:
    columns, widest = moments.shape[1], int(np.diff(penalty.starts).max())
    depth = penalty.capacity + widest
    factor = np.empty((depth, columns)), np.empty(depth, np.int32)
    spare = map(np.empty, [(depth, depth), (widest + 1, widest), 2 * columns])
    scratch = Scratch(moments, sizes, groups, *factor, *spare)
    return compiled_callback(_answer, _State(penalty, scratch, request))


@separate
def _answer(state: _State, child: int) -> int:
    penalty, scratch, request = state.penalty, state.scratch, state.request
    starts, family, places, rows = penalty.starts, request.family, scratch.places, scratch.rows
    extent = extent_of(penalty, family)
    if not fits(penalty, child, extent):
        request.savings[-1] = np.inf
        return 0
    given = 0
    for slot in range(1, family[0] + 1):
        for column in range(starts[family[slot]], starts[family[slot] + 1]):
            places[given] = column
            given += 1
    depth = given + penalty.responses[child]
    for step in range(given, depth):
        places[step] = starts[child] + step - given
    group = scratch.groups[child]
    correlation, size = scratch.correlations[group], scratch.sizes[group]
    _factor(correlation, places, depth, rows)
    deviance = 0.0
    for step in range(given, depth):
        deviance += 2 * size * math.log(rows[step, places[step]])
    _list_parents(starts, scratch, request, given, depth, size)
    listed = _list_candidates(penalty, scratch, request, child, given, depth)
    request.savings[-1] = deviance
    penalise(penalty, request, child, extent, listed)
    return listed


@separate
def _factor(correlation: np.ndarray, places: np.ndarray, depth: int, rows: np.ndarray) -> None:
    for step in range(depth):
        pivot, row = places[step], rows[step]
        source = correlation[pivot]
        variance = 1.0 + RIDGE
        for earlier in range(step):
            variance -= rows[earlier, pivot] * rows[earlier, pivot]
        spread = math.sqrt(variance if variance > RIDGE else RIDGE)
        scale = 1 / spread
        for column in range(len(row)):
            row[column] = source[column] * scale
        for earlier in range(0, step - 1, 2):  # two at a time, to halve the stores
            first, second = rows[earlier], rows[earlier + 1]
            a, b = first[pivot] * scale, second[pivot] * scale
            for column in range(len(row)):
                row[column] -= a * first[column] + b * second[column]
        if step % 2:
            first = rows[step - 1]
            a = first[pivot] * scale
            for column in range(len(row)):
                row[column] -= a * first[column]
        row[pivot] = spread


@separate
def _list_parents(
    starts: np.ndarray, scratch: Scratch, request: Request, given: int, depth: int, size: float
) -> None:
    """A parent's gain is the ratio of its precision with the child to that without."""
    inverse, rows, places, family = scratch.square, scratch.rows, scratch.places, request.family
    for step in range(depth):
        pivot, row = places[step], inverse[step]
        scale = 1 / rows[step, pivot]
        for column in range(depth):
            row[column] = 0.0
        row[step] = scale
        for earlier in range(step):
            weight = rows[earlier, pivot] * scale
            for column in range(earlier + 1):
                row[column] -= weight * inverse[earlier, column]
    first = 0
    for slot in range(family[0]):
        parent = family[slot + 1]
        width = starts[parent + 1] - starts[parent]
        if width == 1:
            without, more = 0.0, 0.0
            for step in range(first, given):
                without += inverse[step, first] ** 2
            for step in range(given, depth):
                more += inverse[step, first] ** 2
            change = math.log(1 + more / without)
        else:
            for i in range(width):
                for j in range(i + 1):
                    scratch.block[i, j] = 0.0
            change = _log_ratio(scratch.block, inverse, first, width, given, depth, 1.0)
        request.others[slot] = parent
        request.savings[slot] = size * change
        first += width


@separate
def _list_candidates(
    penalty: Penalty, scratch: Scratch, request: Request, child: int, given: int, depth: int
) -> int:
    """List after the parents each variable that gains more than the least penalty of an edge."""
    starts, family, group = penalty.starts, request.family, scratch.groups[child]
    correlation, size = scratch.correlations[group], scratch.sizes[group]
    rows, columns, least = scratch.rows, scratch.rows.shape[1], penalty.parameter + penalty.edge
    left, shared = scratch.line[:columns], scratch.line[columns:]
    for column in range(columns):
        left[column], shared[column] = 1.0 + RIDGE, 0.0
    for step in range(depth):
        row, total, sign = rows[step], (left if step < given else shared), 1 - 2 * (step < given)
        for column in range(columns):
            total[column] += sign * row[column] * row[column]
    left[starts[child]] = np.inf
    for slot in range(1, family[0] + 1):
        left[starts[family[slot]]] = np.inf
    listed, threshold, plain = family[0], -math.expm1(-least / size), columns == len(starts) - 1
    for other in range(len(starts) - 1):
        if plain and shared[other] <= threshold * left[other]:
            continue
        first, width = starts[other], starts[other + 1] - starts[other]
        if left[first] == np.inf:
            continue
        for i in range(width):
            for j in range(i):
                scratch.block[i, j] = correlation[first + i, first + j]
            scratch.block[i, i] = 1.0 + RIDGE
        if width == 1:
            rest = left[first] - shared[first]
            change = math.log((rest if rest > RIDGE else RIDGE) / left[first])
        else:
            change = _log_ratio(scratch.block, rows, first, width, given, depth, -1.0)
        if -size * change > least:
            request.others[listed], request.savings[listed] = other, -size * change
            listed += 1
    return listed


@separate
def _log_ratio(
    block: np.ndarray, rows: np.ndarray, first: int, width: int, given: int, depth: int, sign: float
) -> float:
    """log det(B ± R'R) over `depth` rows, less the same over `given` rows.

    B is the lower triangle of `block`, and R is `width` columns of `rows`. After one elimination,
    each further row is a rank-one change of the factors LDL', which are kept in `block`.
    """
    for i in range(width):
        for j in range(i + 1):
            total = block[i, j]
            for step in range(given):
                total += sign * rows[step, first + i] * rows[step, first + j]
            for k in range(j):
                total -= block[i, k] * block[j, k] * block[k, k]
            block[i, j] = total / block[j, j] if j < i else (total if total > RIDGE else RIDGE)
    change, vector = 0.0, block[len(block) - 1]
    for step in range(given, depth):
        weight = sign
        for i in range(width):
            vector[i] = rows[step, first + i]
        for j in range(width):
            lead, old = vector[j], block[j, j]
            new = old + weight * lead * lead
            new = new if new > RIDGE else RIDGE
            block[j, j] = new
            for i in range(j + 1, width):
                vector[i] -= lead * block[i, j]
                block[i, j] += weight * lead / new * vector[i]
            weight *= old / new
        change += math.log(sign / weight)
    return change
