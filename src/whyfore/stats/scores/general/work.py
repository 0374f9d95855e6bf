"""What the general score's kernels read, and one thread's working space."""

from typing import NamedTuple

import numpy as np

from whyfore.stats.scores.general.terms import MAX_BINS, MOST_UNORDERED, Terms
from whyfore.stats.scores.protocol import Request

MAX_PARENTS, MAX_BUILT, MAX_EXTRA, MAX_PARAMETERS, MAX_CELLS, BINS = 24, 40, 24, 130, 2**16, 576
# Rows of `Work.lines`
RESIDUAL, STANDARD, LOG_SPREAD, WEIGHTS, SPREAD, LOGS, BEST_LOGS, TEMP, SPARE, MEAN = range(10)
# Items of `Work.state`. The last five describe the best fit so far.
EXPLAIN, BUILT, RESPONSES, SCALE, EXTRA, UNEVEN, SHAPED = range(7)


class Prices(NamedTuple):
    """The penalties: of an edge, of each of its parameters, and of a term that was selected."""

    edge: float
    parameter: float
    term: float


class Setting(NamedTuple):
    weights: np.ndarray  # [group, row]
    groups: np.ndarray
    joint: np.ndarray  # [child, other]: 1 if the other may act on it together with a third


class Screen(NamedTuple):
    """The terms that are tested against a fit's residuals, and their χ²."""

    tested: np.ndarray
    in_spread: np.ndarray  # for each of those, 1 if it is tested in the spread as in the mean
    in_products: np.ndarray
    gains: np.ndarray  # [3, term]: in the mean, in the spread, and in a product with a parent


class Work(NamedTuple):
    """`terms` are those of `Terms`, and then `built`, which are made for the family in hand."""

    terms: np.ndarray
    built: np.ndarray
    lines: np.ndarray  # [line, row]
    levels: np.ndarray  # [3, level, row]: probabilities, residuals, and the best fit's residuals
    picks: np.ndarray  # the mean's terms, the spread's, their pool, factors, and each product's two
    matrix: np.ndarray
    vectors: np.ndarray
    cells: np.ndarray  # a histogram, or a table of counts
    places: np.ndarray  # [row]: in `cells`
    known: np.ndarray  # [key, wrapped round]: a key, and the entry of the Gram matrix that it names
    marginals: np.ndarray  # [variable, scale]: the deviance with no parent; NaN until needed
    state: np.ndarray
    products: np.ndarray  # of some lines with others
    counting: np.ndarray  # 0, 1, 2...
    fitters: np.ndarray  # [variable]: the address of the kernel that fits it


class Bound(NamedTuple):
    """All that the score's kernels are given."""

    terms: Terms
    work: Work
    prices: Prices
    setting: Setting
    screen: Screen
    request: Request


def new_screen(terms: Terms) -> Screen:
    """The roughest curves seldom act alone, and are left out."""
    mean, spread, products = list[int](), list[int](), list[int]()
    for start, stop, width, low in zip(terms.starts, terms.starts[1:], terms.widths, terms.low):
        mean += range(start, stop if width else min(stop, low[2] + 5))
        spread += range(start, stop) if width else range(low[1], min(stop, low[2] + 1))
        products += range(start, start + min(width, 3)) if width else [low[1]]
    lists = np.array(mean, np.int64), np.isin(mean, spread) * 1.0, np.array(products, np.int64)
    return Screen(*lists, np.zeros((3, len(terms.values))))


def new_work(terms: Terms) -> Work:
    rows, blocks = terms.values.shape[1], np.sort(np.diff(terms.starts))[-MAX_PARENTS:]
    levels = max(int(terms.widths.max()) + 1, int(terms.levels.max()), MOST_UNORDERED)
    side = max(int(blocks.sum()) + MAX_BUILT + MAX_EXTRA, MAX_PARAMETERS) + levels + MAX_BINS
    return Work(
        room := np.pad(terms.values, ((0, MAX_BUILT), (0, 0))),
        room[-MAX_BUILT:],
        np.zeros((10, rows), np.float32),
        np.zeros((3, levels, rows), np.float32),
        np.zeros((5, side), np.int64),
        np.zeros((side + levels, side)),
        np.zeros((6, side)),
        np.zeros(2 * MAX_CELLS),
        np.zeros(rows, np.int32),
        np.zeros((2**17, 2)),
        np.full((len(terms.levels), 3), np.nan),
        np.zeros(7, np.int64),
        np.zeros((side + 1, max(side, len(terms.values)) + 3)),
        np.arange(max(side, len(terms.values))),
        np.zeros(len(terms.levels), np.int64),
    )
