"""The terms that every regression chooses from, and their covariances, computed once.

A term is one of a variable's spline functions (atoms), or a product of atoms of several variables.
Together they are a sparse tensor-product basis, which holds interactions with no main effect.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import combinations, combinations_with_replacement, permutations
from typing import NamedTuple

import numpy as np

from whyfore.core.compiling import kernel

_MOST_FACTORS, _ROUGHEST_FACTOR = 4, 7


class Terms(NamedTuple):
    """The terms, followed by each variable's responses, of which a mix is what is predicted."""

    values: np.ndarray  # centred, by rows
    covariance: np.ndarray
    variables: np.ndarray  # each term's, as bits
    penalties: np.ndarray  # in deviance


def tabulate(
    atoms: Sequence[np.ndarray], most: int, responses: np.ndarray, shares: np.ndarray
) -> Terms:
    """Every atom, at `most` so many products, and the responses. The rows' `shares` sum to 1."""
    sizes = np.array([len(own) for own in atoms], np.int64)
    owners, ranks = _factors(len(atoms), int(sizes.max(initial=0)), most)
    exists = (ranks <= sizes[owners]).all(axis=1)
    owners, ranks = owners[exists], ranks[exists]
    table = np.vstack([np.ones(len(shares)), *atoms, responses], dtype=np.float32)
    places = np.zeros((len(ranks) + len(responses), _MOST_FACTORS), np.int64)
    places[: len(ranks)] = np.where(ranks, (sizes.cumsum() - sizes)[owners] + ranks, 0)
    places[len(ranks) :, 0] = np.arange(len(table) - len(responses), len(table))
    values = _centred_products(table, places, shares.astype(np.float32))
    rooted = values if np.ptp(shares) == 0 else values * np.sqrt(shares / shares[0], dtype="f")
    covariance = rooted @ rooted.T
    covariance *= shares[0]
    present = np.sign(ranks)
    penalties = 2 * present.sum(axis=1) + 2 * np.log((ranks + 1).prod(axis=1) / 2)
    return Terms(values, covariance, (present << owners).sum(axis=1), penalties)


@cache
def _factors(count: int, roughest: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Each term's variables, and their atoms' ranks: 1 for the straight line, 0 for no factor.

    The smoothest products come first. A shape comes whole or not at all, so names do not matter.
    """
    lengths, ranks = range(2, min(count, _MOST_FACTORS) + 1), range(1, _ROUGHEST_FACTOR + 1)
    shapes = [one for size in lengths for one in combinations_with_replacement(ranks, size)]
    terms: list[list[tuple[int, ...]]] = []
    for shape in [(rank,) for rank in range(1, roughest + 1)] + sorted(shapes, key=_roughness):
        orders, spare = sorted(set(permutations(shape))), (0,) * (_MOST_FACTORS - len(shape))
        if len(terms) + math.comb(count, len(shape)) * len(orders) > count * roughest + most:
            break
        groups = combinations(range(count), len(shape))
        terms += [[group + spare, order + spare] for group in groups for order in orders]
    table = np.array(terms, np.int64).reshape(-1, 2, _MOST_FACTORS)
    return table[:, 0], table[:, 1]


def _roughness(ranks: tuple[int, ...]) -> int:
    return math.prod(rank + 1 for rank in ranks)


@kernel(fastmath=True)
def _centred_products(table: np.ndarray, factors: np.ndarray, shares: np.ndarray) -> np.ndarray:
    values = np.empty((len(factors), len(shares)), np.float32)
    for at in range(len(factors)):
        a, b = table[factors[at, 0]], table[factors[at, 1]]
        c, d = table[factors[at, 2]], table[factors[at, 3]]
        term, mean = values[at], np.float32(0)
        for row in range(len(term)):
            term[row] = a[row] * b[row] * c[row] * d[row]
            mean += shares[row] * term[row]
        for row in range(len(term)):
            term[row] -= mean
    return values
