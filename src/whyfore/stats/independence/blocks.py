"""Tests from one Gram matrix, in which each variable is a block of features. Compiled.

The features of x and y are regressed on those of the conditions, and the squared correlations of
the residuals are summed. With one feature each, this is Fisher's z. Test-wise deletion subtracts
the incomplete rows from the whole sample's sums of products.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from whyfore.core.compiling import kernel
from whyfore.stats.independence.g_squared import tail
from whyfore.stats.independence.testing import Outcome
from whyfore.stats.sample import Sample
from whyfore.stats.smoothing import gram

# A variable with less than this share of its variance left is a function of the others.
DETERMINED = 1e-11
NEARLY_ONE = 1 - 1e-15
_CELLS_AT_ONCE, _CELLS_KEPT = 1 << 21, 1 << 24
_MOST_PATTERNS, _COMMON = 62, 20


class Block(NamedTuple):
    """One variable's features. All serve when it is a condition, and the first few when tested.

    Attributes:
        features: from values, features by rows on a scale of about 1. Any number where missing.
        weights: of each tested feature's squared correlations.
        curved: whether the features after the first are curves in it.
    """

    features: Callable[[np.ndarray], np.ndarray]
    width: int
    weights: np.ndarray
    curved: bool = False


class Sums(NamedTuple):
    """A sample's sums of products, as the compiled functions take them.

    Attributes:
        gram: the features' Gram matrix.
        starts, tested: where each variable's features start, and how many of them are tested.
        weights, curves: each feature's weight, and whether it is a curve.
        rows, counts: the incomplete rows' features, and their counts.
        lacking, lacked: which of those rows each variable lacks, as starts in a list, and the list.
        lost, places: if there is room, the Gram matrix of each such list, and each variable's.
        skipped, bits: the Gram matrix of each pattern of variables that many rows lack together, as
            skipped questions are; and for each variable, a bit for each pattern that lacks it.
    """

    gram: np.ndarray
    starts: np.ndarray
    tested: np.ndarray
    weights: np.ndarray
    curves: np.ndarray
    rows: np.ndarray
    counts: np.ndarray
    lacking: np.ndarray
    lacked: np.ndarray
    lost: np.ndarray
    places: np.ndarray
    skipped: np.ndarray
    bits: np.ndarray


class Blocks:
    """Each variable's block of features, as `Sums`."""

    def __init__(self, sample: Sample, blocks: Sequence[Block]) -> None:
        starts = np.cumsum([1, *(block.width for block in blocks)])  # the first feature is 1
        tested = np.array([len(block.weights) for block in blocks])
        weights, curves = np.zeros(starts[-1]), np.zeros(starts[-1], bool)
        for start, block in zip(starts.tolist(), blocks):
            weights[start : start + len(block.weights)] = block.weights
            curves[start + 1 : start + block.width] = block.curved
        sums, rows, counts, missing = _sums(sample, blocks, starts)
        patterns = _common_patterns(missing)[: min(_CELLS_KEPT // sums.size, _MOST_PATTERNS)]
        skipped, bits = np.empty((len(patterns), *sums.shape)), np.zeros(len(blocks), np.int64)
        for place, own in enumerate(patterns):
            skipped[place] = gram(rows[own], counts[own])
            bits[missing[own[0]]] |= 1 << place
            missing[own] = False
        lacking = np.cumsum([0, *missing.sum(axis=0)]), np.nonzero(missing.T)[1].copy()
        lost = np.empty((0, *sums.shape))
        if sample.incomplete.sum() * sums.size <= _CELLS_KEPT:
            parts = [gram(rows[own], counts[own]) for own in missing.T[sample.incomplete]]
            lost = np.array(parts).reshape(-1, *sums.shape)
        places = np.cumsum(sample.incomplete) - 1
        incomplete = rows, counts, *lacking, lost, places, skipped, bits
        self.data = Sums(sums, starts, tested, weights, curves, *incomplete)

    def figures(self, x: int, others: np.ndarray, given: Sequence[int] = ()) -> np.ndarray:
        """A row of an `Outcome`'s fields for x with each of the others."""
        figures = np.empty((len(others), len(Outcome._fields)))
        _test_each(self.data, np.array([*given, x, x]), others, figures)
        return figures

    def outcome(self, x: int, y: int, given: Sequence[int]) -> Outcome:
        return Outcome(*self.figures(x, np.array([y]), given)[0].tolist())


def _sums(sample: Sample, blocks: Sequence[Block], starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """The Gram matrix; and the incomplete rows' features, counts and missing cells."""
    missing = np.isnan(sample.values)
    incomplete = missing.any(axis=1)
    sums, rows = np.zeros((starts[-1],) * 2), np.empty((incomplete.sum(), starts[-1]))
    step, kept = max(_CELLS_AT_ONCE // starts[-1], 1_000), 0
    for start in range(0, len(missing), step):
        part = slice(start, start + step)
        features = np.empty((starts[-1], len(missing[part])))
        features[0] = 1
        for column, block in enumerate(blocks):
            own = features[starts[column] : starts[column + 1]]
            own[:] = block.features(sample.values[part, column])
            if sample.incomplete[column]:
                own[:, missing[part, column]] = 0
        sums += gram(features.T, None if sample.counts is None else sample.counts[part])
        found = features.T[incomplete[part]]
        rows[kept : kept + len(found)] = found
        kept += len(found)
    return sums, rows, sample.weights[incomplete].astype(float), missing[incomplete]


def _common_patterns(missing: np.ndarray) -> list[np.ndarray]:
    """The rows of each pattern of several missing cells that many share, commonest first."""
    rows = np.flatnonzero(missing.sum(axis=1) > 1)
    if len(rows) < _COMMON:
        return []
    packed = np.ascontiguousarray(np.packbits(missing[rows], axis=1))
    keys = packed.view(f"V{packed.shape[1]}")[:, 0]
    _, which, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    commonest = np.argsort(-sizes, kind="stable")[:_MOST_PATTERNS]
    return [rows[which == pattern] for pattern in commonest if sizes[pattern] >= _COMMON]


@kernel
def workspace(data: Sums, variables: int) -> tuple:
    """Room for tests of up to so many variables. Each test reuses what it shares with the last.

    It holds: the Cholesky factor; its scales, and one row's features; the features in use; the
    last test's columns, where each ends, its numbers of columns and of rows dropped, and its
    patterns; and those rows, with how often to subtract each, and a tally for all.
    """
    starts, rows, widest = data.starts, len(data.counts), 1
    for column in range(len(starts) - 1):
        widest = max(widest, starts[column + 1] - starts[column])
    size = 1 + variables * widest
    state = np.zeros((3, variables + 1), np.int64)
    features, dropped = np.zeros(size, np.uint64), np.zeros((3, rows), np.int64)
    return np.zeros((size, size)), np.zeros((2, size)), features, state, dropped


@kernel
def _test_each(data: Sums, columns: np.ndarray, others: np.ndarray, figures: np.ndarray) -> None:
    work = workspace(data, len(columns))
    for place in range(len(others)):
        columns[-1] = others[place]
        found = block_test(data, work, columns)
        for field in range(figures.shape[1]):
            figures[place, field] = found[field]


_fast = kernel(_nrt=False, no_cpython_wrapper=True, fastmath={"reassoc", "contract"})


@_fast
def block_test(data: Sums, work: tuple, columns: np.ndarray) -> tuple[float, ...]:
    """An `Outcome`'s fields, then the number of features. The last two columns are x and y."""
    sums, weights, curves = data.gram, data.weights, data.curves
    factor, scales, features, ends = work[0], work[1][0], work[2], work[3][1]
    first = _gather(data, work, columns)
    x, y, size = ends[len(columns) - 2], ends[len(columns) - 1], ends[len(columns)]
    _factorise(factor, scales, first, x, y, size, DETERMINED * sums[0, 0])
    rows = factor[0, 0]
    bent = _is_bent(sums, curves, features[x:y], features[y:size])
    total = plain = count = mean = squares = cubes = 0.0
    for j in range(y, size):
        curve_j = curves[features[j]]
        for i in range(x, y):
            curve_i = curves[features[i]]
            alive = scales[i] * scales[j] > 0
            alive &= not ((curve_i and scales[x] == 0) or (curve_j and scales[y] == 0))
            if alive and (bent or not (curve_i and curve_j)):
                weight, square = weights[features[i]] * weights[features[j]], factor[j, i] ** 2
                weight = math.sqrt(weight) if curve_i and curve_j else weight
                total, plain, count = total + weight * square, plain + square, count + 1
                mean, squares, cubes = mean + weight, squares + weight**2, cubes + weight**3
    left = rows - x
    if count == 0 or left <= 2:
        return 1.0, 0.0, 0.0, 0.0, rows, float(size)
    effect = math.sqrt(min(max(plain - (count - 1) / left, 0.0), 1.0))
    if factor[y, x] < -effect / 2 and (y - x == 1 or curves[features[x + 1]]):
        effect *= -1 if size - y == 1 or curves[features[y + 1]] else 1
    if count == 1:
        z = math.sqrt(left - 2) * math.atanh(max(-NEARLY_ONE, min(NEARLY_ONE, effect)))
        return math.erfc(abs(z) / math.sqrt(2)), z, effect, left - 2, rows, float(size)
    dof = squares**3 / cubes**2  # three cumulants are matched, as in `residuals`
    p_value = tail(dof + (left * total - mean) * math.sqrt(dof / squares), dof, dof)
    return p_value, left * total, effect, dof, rows, float(size)


@_fast
def _is_bent(sums: np.ndarray, curves: np.ndarray, own_x: np.ndarray, own_y: np.ndarray) -> bool:
    """Whether a pair's dependence, given nothing, is clear and mainly between their curves.

    Only then are curves tested against curves: any two shared causes make them correlate, through
    a product that no block holds.
    """
    excess = 0.0
    for i in own_x[1:]:
        for j in own_y[1:]:
            excess += curves[i] * curves[j] * (sums[i, j] ** 2 / sums[0, 0] - 2)
    return excess > max(sums[own_x[0], own_y[0]] ** 2 / sums[0, 0], 10)


@_fast
def _gather(data: Sums, work: tuple, columns: np.ndarray) -> int:
    """Put the test's sums of products in `work`. Gives the first row that the last test lacks."""
    sums, starts, tested, lacking = data.gram, data.starts, data.tested, data.lacking
    factor, features, last, ends, sizes = work[0], work[2], work[3][0], work[3][1], work[3][2]
    count, same, patterns = len(columns), 0, 0
    for column in columns:
        patterns |= data.bits[column]
    fresh, sizes[2] = sizes[0] != count or sizes[2] != patterns, patterns
    while same < count - 1 and last[same] == columns[same]:
        same += 1
    for place in range(same, count):
        for column in (last[place], columns[place]):
            fresh |= lacking[column + 1] > lacking[column]
    if fresh:
        same, sizes[0], ends[0] = 0, count, 1
        sizes[1] = _list_incomplete(data, columns, work[4])
    for place in range(same, count):
        column = last[place] = columns[place]
        width = starts[column + 1] - starts[column] if place < count - 2 else tested[column]
        ends[place + 1] = ends[place] + width
        for step in range(width):
            features[ends[place] + step] = starts[column] + step
    first, size = 0 if fresh else ends[same], ends[count]
    for i in range(first, size):
        target, source = factor[i], sums[features[i]]
        for j in range(i + 1):
            target[j] = source[features[j]]
    _subtract_incomplete(data, work, columns, first, size)
    return first


@_fast
def _list_incomplete(data: Sums, columns: np.ndarray, dropped: np.ndarray) -> int:
    """List the rows that lack any of the columns and must be taken singly. Gives how many.

    Where each column's rows are subtracted at once, a row that lacks several is added back.
    """
    starts, rows, at_once = data.lacking, data.lacked, len(data.lost) > 0
    found, times, tally, count, lacking = dropped[0], dropped[1], dropped[2], 0, 0
    for column in columns:
        lacking += starts[column + 1] > starts[column]
    if at_once and lacking < 2:
        return 0
    for column in columns:
        for row in rows[starts[column] : starts[column + 1]]:
            tally[row] += 1
    for column in columns:
        for row in rows[starts[column] : starts[column + 1]]:
            if tally[row] > at_once:
                found[count], times[count] = row, 1 - at_once * tally[row]
                count += 1
            tally[row] = 0
    return count


@_fast
def _subtract_incomplete(
    data: Sums, work: tuple, columns: np.ndarray, first: int, size: int
) -> None:
    rows, counts, lacking = data.rows, data.counts, data.lacking
    lost, places, skipped = data.lost, data.places, data.skipped
    factor, line, features, dropped = work[0], work[1][1], work[2], work[4]
    for column in columns:
        if len(lost) and lacking[column + 1] > lacking[column]:
            _subtract(factor, lost[places[column]], features, first, size)
    for pattern in range(len(skipped)):
        if work[3][2, 2] >> pattern & 1:
            _subtract(factor, skipped[pattern], features, first, size)
    for entry in range(work[3][2, 1]):
        source, weight = rows[dropped[0, entry]], dropped[1, entry] * counts[dropped[0, entry]]
        for j in range(size):
            line[j] = source[features[j]]
        for i in range(first, size):
            if line[i] != 0:
                target, value = factor[i], weight * line[i]
                for j in range(i + 1):
                    target[j] -= value * line[j]


@_fast
def _subtract(
    factor: np.ndarray, sums: np.ndarray, features: np.ndarray, first: int, size: int
) -> None:
    for i in range(first, size):
        target, source = factor[i], sums[features[i]]
        for j in range(i + 1):
            target[j] -= source[features[j]]


@_fast
def _factorise(
    factor: np.ndarray, scales: np.ndarray, first: int, x: int, y: int, size: int, least: float
) -> None:
    """Cholesky's factor from row `first` on, with 1 / its diagonal in `scales` and not in place.

    The rows from `y` are not regressed on those from `x`. They end with the correlations between
    the two blocks' orthonormal residuals.
    """
    for i in range(first, size):
        row = factor[i]
        for j in range(i + 1):
            other, value = factor[j], row[j]
            for k in range(j if j < y else x):
                value -= row[k] * other[k]
            for k in range(j - y):
                value -= row[np.uint64(y + k)] * other[np.uint64(y + k)]
            if j < i:
                row[j] = value * scales[j]
            else:
                scales[i] = 1 / math.sqrt(value) if value > least else 0.0
        if i >= y:
            own = row[x:y]
            for j in range(y, i):
                share, other = row[j], factor[j, x:y]
                for k in range(y - x):
                    own[k] -= share * other[k]
            for k in range(y - x):
                own[k] *= scales[i]
