"""The quick first step of the `mixed` test, for those who need thousands of tests.

Each condition acts through a curve of its own, or a mean for each level, so one Gram matrix serves
every test. Interactions, and spreads that change with the conditions, can make it reject a true
independence. So a rejection that matters is put to `Mixed`, which goes back to the rows.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from whyfore.stats.independence.blocks import Block, Blocks
from whyfore.stats.independence.testing import IndependenceTest, Outcome, Pairs
from whyfore.stats.splines import splines_for
from whyfore.table.schema import ORDINAL

if TYPE_CHECKING:
    from whyfore.stats.independence.mixed import Mixed

_MOST_TERMS, _MOST_LEVELS, _MOST_RANKS = 8, 100, 12
_SMOOTH_TERMS, _WEIGHT_OF_CURVES = 3, 0.25
_FEATURES_AFFORDED = 4_000
_SMALL_EFFECT, _SHRUNK, _FELL, _SLIPPED = 0.05, 1 / 3, 0.45, 0.8


class Additive(IndependenceTest):
    """The effect size is the root of the residuals' summed squared correlations."""

    name = "mixed"
    budget = 20_000

    def _prepare(self) -> None:
        sample = self.sample = self.sample.with_ordinal_levels()
        room = max(_FEATURES_AFFORDED // len(sample.names), 2)
        terms = int(np.clip(0.75 * sample.size**0.25, 2, min(_MOST_TERMS, room)))
        most, blocks, counts = min(_MOST_LEVELS, 10 * room), [], sample.weights
        for values, levels, ordinal in zip(sample.values.T, sample.levels, sample.of_kind(ORDINAL)):
            seen = ~np.isnan(values)
            if not seen.any():
                blocks.append(Block(np.zeros_like, 1, np.ones(1)))
            elif levels == 0 or (ordinal and levels > _MOST_RANKS):
                blocks.append(_curves(values[seen], counts[seen], terms))
            else:
                sizes = np.bincount(values[seen].astype(np.intp), counts[seen], levels)
                blocks.append(_contrasts(sizes) if ordinal else _indicators(sizes, most))
        self.blocks = Blocks(sample, blocks)
        if sample.has_missing:  # tests on different rows cannot share a factorisation
            self.budget //= 4
        self._rare = np.array([block.weights[0] < 1 for block in blocks])
        self._coarse = (sample.levels == 0) | (sample.levels > [b.width + 1 for b in blocks])

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        return self.blocks.outcome(x, y, given)

    def dependent_pairs(self, alpha: float) -> Pairs:
        width = len(self.sample.names)
        figures = np.vstack([self.blocks.figures(x, np.arange(x + 1, width)) for x in range(width)])
        pairs = Pairs(*np.triu_indices(width, 1), np.abs(figures[:, 2]))
        return pairs.take(figures[:, 0] <= alpha)

    @cached_property
    def _mixed(self) -> "Mixed":
        from whyfore.stats.independence.mixed import Mixed  # slow to import for a plain search

        return Mixed(self.sample)

    def confirm(
        self, x: int, y: int, given: tuple[int, ...], shared: tuple[int, ...], alpha: float
    ) -> tuple[tuple[int, ...], Outcome] | None:
        outcome = self(x, y, given)
        least = max(_SMALL_EFFECT, _SHRUNK * abs(self(x, y).effect_size))
        weak = outcome.p_value > alpha**3 or abs(outcome.effect_size) < least
        sets = [given] if weak or self._rare[x] or self._rare[y] else []
        # To mislead strongly, both fits must miss the same interaction or the same sharp curve.
        if len(shared) > 1 or any(self._is_rough(x, z) and self._is_rough(y, z) for z in shared):
            sets.append(tuple(sorted({*given, *shared})))
        for conditions in dict.fromkeys(sets):
            careful = self._mixed.by_regression(x, y, conditions)
            # Where a few more terms explain much of the dependence, many more may explain it all.
            coarse = self._coarse[list(conditions)].any()
            if (
                careful.p_value <= alpha
                and coarse
                and _fell(self(x, y, conditions), careful, alpha)
            ):
                careful = self._mixed.refined(x, y, conditions, careful)
            if careful.dof and careful.p_value > alpha:
                return conditions, careful
        return None

    def _is_rough(self, column: int, condition: int) -> bool:
        """Whether a variable may follow a condition in more detail than its block holds."""
        sums, starts, tested = self.blocks.data[:3]
        rough = np.arange(starts[condition] + _SMOOTH_TERMS, starts[condition + 1])
        if self.sample.levels[condition] or len(rough) < 2:
            return bool(self._coarse[condition])
        own = starts[column] + np.arange(tested[column])
        chi_squared = (sums[np.ix_(own, rough)] ** 2 / sums[own, own, None]).sum()
        return bool(chi_squared > 2 * len(own) * len(rough) + 10)


def _fell(quick: Outcome, careful: Outcome, alpha: float) -> bool:
    """Whether most of a very clear dependence has gone."""
    weaker = careful.p_value > max(quick.p_value**0.6, 1e-75)
    # The careful test's robust variance alone can raise the p-value, so the effect must fall too.
    share = _SLIPPED if weaker else _FELL
    return quick.p_value < alpha**9 and abs(careful.effect_size) < share * abs(quick.effect_size)


def _curves(values: np.ndarray, counts: np.ndarray, terms: int) -> Block:
    """A number: its line, and ever rougher splines. The first of those shows a U shape."""
    splines = splines_for(values, 0, counts, terms)
    width = min(terms, len(splines.roughness) + 1)
    weights = np.array([1, _WEIGHT_OF_CURVES])[:width]
    return Block(lambda some: splines.atoms(some, width), width, weights, True)


def _contrasts(sizes: np.ndarray) -> Block:
    """A rating: orthogonal polynomials in its rank, of which the line counts most."""
    seen = np.flatnonzero(sizes)
    table = np.zeros((max(len(seen), 2), len(sizes) + 1))
    roots = np.sqrt(sizes[seen] / sizes.sum())
    powers = np.vander(np.linspace(-1, 1, len(seen)), increasing=True)
    basis, triangle = np.linalg.qr(powers * roots[:, None])
    table[: len(seen), seen] = (basis * np.sign(triangle.diagonal())).T / roots
    weights = np.full(len(table) - 1, _WEIGHT_OF_CURVES)
    weights[0] = 1
    others = np.sort(sizes)[::-1][1 : len(table)] if len(seen) > 1 else sizes.sum()
    return _looked_up(table[1:], weights * _trust(others, sizes.sum()), True)


def _indicators(sizes: np.ndarray, most: int) -> Block:
    """Labels: an indicator of each but the commonest, which also takes in any past `most`."""
    order = np.argsort(-sizes, kind="stable")[: max(min(np.count_nonzero(sizes), most), 2)]
    shown = order[-1:] if len(order) < 3 else order[1:]
    weights = _trust(sizes[shown], sizes.sum())
    if len(sizes) == 2:  # so that the effect's sign is that of the second level
        shown = np.ones(1, int)
    return _looked_up(np.eye(len(sizes) + 1)[shown], weights, False)


def _trust(sizes: np.ndarray, total: float) -> np.ndarray:
    """Weights under which two rare levels that happen to meet once add about 1 to the statistic."""
    return np.atleast_1d(np.clip(sizes / np.sqrt(total), 1e-3, 1))


def _looked_up(table: np.ndarray, weights: np.ndarray, curved: bool) -> Block:
    def features(codes: np.ndarray) -> np.ndarray:
        return table.take(np.fmin(codes, table.shape[1] - 1).astype(np.intp), axis=1)

    return Block(features, len(table), weights, curved)
