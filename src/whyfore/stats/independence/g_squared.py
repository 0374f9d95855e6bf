"""The G² likelihood-ratio test (Wilks 1938, doi:10.1214/aoms/1177732360), for categories.

Each stratum of the conditions adds the degrees of freedom of the levels seen in it. Where a stratum
expects fewer than five rows in some cell, G² is not chi-squared, so its null distribution is fitted
to its mean over all tables with the same margins.
"""

import math

import numpy as np

from whyfore.core.compiling import entry, inlined, inner, kernel
from whyfore.core.errors import WhyforeError, listed
from whyfore.core.progress import task
from whyfore.stats.independence.testing import IndependenceTest, Outcome, Pairs, untestable
from whyfore.stats.sample import Sample
from whyfore.stats.strata import strata
from whyfore.table.schema import COUNT

_MOST_COUNTS = 50  # distinct ones, past which their table is too sparse
_FEW = 5.0
_DENSE_CELLS = 1 << 16
_K_LOG_K = np.array([k * math.log(max(k, 1)) for k in range(48)])


class GSquared(IndependenceTest):
    """The effect size is the correlation of a Gaussian pair that shares as much information."""

    name = "g2"
    budget = 20_000

    def _prepare(self) -> None:
        sample = self.sample = self.sample.with_ordinal_levels(COUNT)
        unfit = np.flatnonzero(
            (sample.levels == 0) | sample.of_kind(COUNT) & (sample.levels > _MOST_COUNTS)
        )
        if len(unfit):
            raise WhyforeError(
                f"G² needs a few categories in each column, unlike "
                f"{listed(sample.names[column] for column in unfit)}; use test='mixed'."
            )
        # A missing value is one more level, whose cells are never read.
        self.levels = sample.levels
        self.radices = sample.levels + sample.incomplete
        self.codes = _codes(sample, np.uint8 if self.radices.max(initial=0) <= 256 else np.uint16)
        self.places = np.arange(len(self.codes))
        self.counts = np.empty(0) if sample.counts is None else np.asarray(sample.counts, float)
        self._data = self.codes, self.counts, self.places, self.levels, self.radices

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        columns = np.array([*given, x, y])
        sums = dense_sums(*self._data, columns)
        statistic, dof, mean, rows, trend = sums if sums[0] >= 0 else self._sparse_sums(columns)
        if dof == 0:
            return untestable(rows)
        p_value = tail(statistic, dof, mean)
        effect = _effect(statistic, mean, rows)
        signed = trend < 0 and self.levels[x] == self.levels[y] == 2
        return Outcome(p_value, statistic, -effect if signed else effect, dof, rows)

    def dependent_pairs(self, alpha: float) -> Pairs:
        if self.radices.max() ** 2 >= _DENSE_CELLS:
            return super().dependent_pairs(alpha)
        strengths = np.zeros((len(self.codes),) * 2)
        with task("Testing each pair", len(self.codes)) as work:
            for x in range(len(self.codes)):
                _test_later_columns(self._data, x, alpha, strengths[x])
                work.advance()
        first, second = np.divmod(np.flatnonzero(strengths), len(strengths))
        return Pairs(first, second, strengths[first, second])

    def _sparse_sums(self, columns: np.ndarray) -> tuple[float, ...]:
        """The same sums when most strata are empty, from only those that occur."""
        codes = self.codes[columns]
        rows = np.flatnonzero((codes < self.levels[columns, None]).all(axis=0))
        stratum = strata(codes[:-2, rows], len(rows))
        order = np.argsort(stratum, kind="stable")
        rows, stratum = rows[order], stratum[order]
        counts = self.counts[rows] if len(self.counts) else np.ones(len(rows))
        shape = self.levels[columns[-2:]]
        return tuple(_sorted_sums(stratum, codes[-2, rows], codes[-1, rows], counts, *shape))


def _codes(sample: Sample, kind: type) -> np.ndarray:
    """Variables by rows. A streamed table already holds its codes so, and is not copied."""
    if sample.values.dtype == kind:
        return np.ascontiguousarray(sample.values.T)
    codes: np.ndarray = np.empty(sample.values.shape[::-1], kind)
    for column, levels in enumerate(sample.levels.tolist()):
        codes[column] = np.fmin(sample.values[:, column], levels)
    return codes


@kernel
def _effect(statistic: float, mean: float, rows: float) -> float:
    return math.sqrt(-math.expm1(-max(statistic - mean + 1, 0) / rows))


@kernel
def _test_later_columns(data: tuple, x: int, alpha: float, strengths: np.ndarray) -> None:
    columns = np.full(2, x)
    for y in range(x + 1, len(strengths)):
        columns[1] = y
        statistic, dof, mean, rows, _ = dense_sums(*data, columns)
        if dof > 0 and tail(statistic, dof, mean) <= alpha:
            strengths[y] = _effect(statistic, mean, rows)


@kernel
def tail(statistic: float, dof: float, mean: float) -> float:
    """The p-value from a chi-squared with that mean, widened where rare levels skew G²."""
    scale = 2 * max(1.0, math.sqrt(dof / mean))
    shape, x = mean / scale, statistic / scale
    if x <= 0:
        return 1.0
    front = math.exp(shape * math.log(x) - x - math.lgamma(shape))
    if x < shape + 1:  # the incomplete gamma function, by its series
        term, total, step = 1 / shape, 1 / shape, 1
        while term > 1e-16 * total:
            term *= x / (shape + step)
            total, step = total + term, step + 1
        return max(1 - front * total, 0.0)
    fraction = 0.0  # or by its continued fraction, from the far end
    for step in range(12 + int(100 / x + 10 * math.sqrt(shape) / (1 + (x - shape) / 50)), 0, -1):
        fraction = step * (step - shape) / (x + 2 * step + 1 - shape - fraction)
    return front / (x + 1 - shape - fraction)


@kernel
def dense_sums(
    codes: np.ndarray,
    counts: np.ndarray,
    places: np.ndarray,
    levels: np.ndarray,
    radices: np.ndarray,
    columns: np.ndarray,
) -> tuple[float, float, float, float, float]:
    """The sums of `_add_stratum` over all strata. The first is -1 if there are too many cells.

    A column's codes are in `codes[places[column]]`, and the last two columns are x and y.
    """
    cells, lacking = 1, False
    for column in columns:
        lacking |= radices[column] > levels[column]
        cells *= radices[column]
        if cells >= _DENSE_CELLS:
            return -1.0, 0.0, 0.0, 0.0, 0.0
    cell = np.zeros(codes.shape[1], np.uint16)
    for column in columns:
        radix, code = np.uint16(radices[column]), codes[places[column]]
        for row in range(len(cell)):
            cell[row] = cell[row] * radix + code[row]
    table = _tabulate(cell, counts, cells)
    x, y = columns[-2], columns[-1]
    sums, margins = np.zeros(6), np.zeros(levels[x] + levels[y])
    for careful in range(2):
        for stratum in range(cells // (radices[x] * radices[y])):
            rest, complete = stratum, True
            for place in range(len(columns) - 3 if lacking else -1, -1, -1):
                complete &= rest % radices[columns[place]] < levels[columns[place]]
                rest //= radices[columns[place]]
            if complete:
                start = stratum * radices[x] * radices[y]
                _add_stratum(
                    table, start, radices[y], levels[x], levels[y], careful > 0, margins, sums
                )
        # The exact mean is slow to find, and cannot rescue a statistic so far above it.
        if careful or not sums[5] or sums[0] > 4 * sums[1] + 80:
            break
    return max(sums[0], 0.0), sums[1], sums[2], sums[3], sums[4]


@kernel
def _tabulate(cell: np.ndarray, counts: np.ndarray, cells: int) -> np.ndarray:
    rows, table = len(cell), np.zeros(cells)
    if len(counts):
        for row in range(rows):
            table[cell[row]] += counts[row]
        return table
    # Four tallies, so that a run of rows in one cell does not wait on one counter.
    tallies, whole = np.zeros((4, cells), np.uint32), rows - rows % 4
    for quad in range(rows // 4):
        for lane in range(4):
            tallies[lane, cell[np.uint64(4 * quad + lane)]] += np.uint32(1)
    for row in range(whole, rows):
        table[cell[row]] += 1
    for lane in range(4):
        for index in range(cells):
            table[index] += tallies[lane, index]
    return table


@kernel
def _sorted_sums(
    stratum: np.ndarray, x: np.ndarray, y: np.ndarray, counts: np.ndarray, high: int, wide: int
) -> tuple[float, float, float, float, float]:
    table, sums, margins, start = np.zeros(high * wide), np.zeros(6), np.zeros(high + wide), 0
    for row in range(len(stratum)):
        table[x[row] * wide + y[row]] += counts[row]
        if row + 1 == len(stratum) or stratum[row + 1] != stratum[row]:
            for careful in range(2):
                _add_stratum(table, np.int64(0), wide, high, wide, careful > 0, margins, sums)
            for done in range(start, row + 1):
                table[x[done] * wide + y[done]] = 0
            start = row + 1
    return max(sums[0], 0.0), sums[1], sums[2], sums[3], sums[4]


@inner
def _add_stratum(
    table: np.ndarray,
    start: int,
    stride: int,
    high: int,
    wide: int,
    careful: bool,
    margins: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add one table's G², degrees of freedom, null mean, rows, and excess in its first cell.

    The sixth sum counts the sparse tables. A second, `careful` call corrects their null means.
    """
    total = 0.0
    for index in range(high + wide):
        margins[index] = 0
    for i in range(high):
        for j in range(wide):
            margins[i] += table[start + i * stride + j]
            margins[high + j] += table[start + i * stride + j]
        total += margins[i]
    sums[3] += 0 if careful else total
    seen_x, least_x = _seen(margins, np.int64(0), high)
    seen_y, least_y = _seen(margins, high, high + wide)
    if seen_x < 2 or seen_y < 2:
        return
    sparse, dof = least_x * least_y < _FEW * total, (seen_x - 1) * (seen_y - 1)
    if careful:
        for i in range(high if sparse else 0):
            for j in range(wide):
                if margins[i] * margins[high + j] > 0:
                    sums[2] += _cell_mean(margins[i], margins[high + j], total)
        sums[2] -= sparse * dof
        return
    for i in range(high):
        for j in range(wide):
            count = table[start + i * stride + j]
            if count > 0:
                sums[0] += 2 * count * math.log(count * total / (margins[i] * margins[high + j]))
    sums[1] += dof
    sums[2] += dof
    sums[4] += table[start] - margins[0] * margins[high] / total
    sums[5] += sparse


@inlined
def _seen(margins: np.ndarray, start: int, stop: int) -> tuple[int, float]:
    """How many entries are positive, and the least of them."""
    seen, least = 0, math.inf
    for index in range(start, stop):
        if margins[index] > 0:
            seen, least = seen + 1, min(least, margins[index])
    return seen, least


@entry
def _cell_mean(row: float, column: float, total: float) -> float:
    """The mean of 2 k ln(k / expected) for a hypergeometric count k with these margins."""
    expected, share_row, share_column = row * column / total, row / total, column / total
    whole = row == math.floor(row) and column == math.floor(column) and total == math.floor(total)
    if not whole:
        return (1 - share_row) * (1 - share_column)
    if expected >= _FEW:  # Taylor's series, to the fourth moment
        spread = (1 - share_row) * (1 - share_column) * total / (total - 1)
        skew = (1 - 2 * share_row) * (1 - 2 * share_column)
        return spread * (1 + (spread / 2 - skew / 3) / expected)
    weight, weights, weighted = 1.0, 0.0, 0.0
    for k in range(int(max(0.0, row + column - total)), len(_K_LOG_K)):
        weights += weight
        weighted += weight * _K_LOG_K[k]
        weight *= (row - k) * (column - k) / ((k + 1) * (total - row - column + k + 1))
        if weight < 1e-7 * weights:
            break
    return 2 * (weighted / weights - expected * math.log(expected))
