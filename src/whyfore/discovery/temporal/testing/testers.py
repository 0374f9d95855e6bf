"""Tests of conditional independence between lagged series, in batches."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from whyfore.core.notes import Note
from whyfore.discovery.temporal.preparation.series import Series
from whyfore.discovery.temporal.testing.block_tests import block_tests
from whyfore.discovery.temporal.testing.partial_correlation import partial_tests
from whyfore.stats.independence.additive import Additive
from whyfore.stats.independence.choice import default_test, make_test
from whyfore.stats.independence.fisher import FisherZ
from whyfore.stats.independence.testing import Outcome
from whyfore.stats.missing import deletion_notes
from whyfore.stats.time_series.lagging import lagged_correlation

NEVER = 2.0  # no p-value is above it


@dataclass
class Tester:
    """Tests on the columns `lag * width + i`, for lags up to `depth`.

    Attributes:
        batch: `partial_tests` from its `target` on, or the same for another test.
        budget: the most sets of one size that are tried for one link.
    """

    batch: Callable[[int, np.ndarray, np.ndarray, np.ndarray, float], np.ndarray]
    width: int
    depth: int
    name: str
    budget: int
    notes: tuple[Note, ...] = ()
    over_budget: bool = False

    def subsets(
        self,
        source: int,
        target: int,
        fixed: Sequence[int],
        pool: Sequence[int],
        sizes: range,
        stop: float = NEVER,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Test one pair given `fixed` and subsets of `pool`: the sets tried, and their results."""
        picks, complete = _picks(len(pool), sizes, self.budget)
        extras = np.array([*pool, -1])[picks]
        sources = np.full(len(picks), source)
        results = self.batch(target, np.array(fixed, np.int64), sources, extras, stop)
        if not complete and len(results) == len(picks) and not self.over_budget:
            text = (
                f"Some links had too many conditioning sets, so only {self.budget:,} of each size "
                "were tried, from the strongest neighbours; a few links may be spurious."
            )
            self.over_budget, self.notes = True, (*self.notes, Note("sets-limited", text))
        return extras[: len(results)], results


def one_by_one(
    test: Callable[[int, int, list[int]], Outcome],
    target: int,
    fixed: np.ndarray,
    sources: np.ndarray,
    extras: np.ndarray,
    stop: float,
) -> np.ndarray:
    results = []
    for source, more in zip(sources.tolist(), extras.tolist()):
        outcome = test(source, target, sorted({*fixed.tolist(), *more} - {source, -1}))
        results.append((outcome.effect_size, outcome.p_value))
        if outcome.p_value > stop:
            break
    return np.array(results, float).reshape(-1, 2)


def is_linear(series: Series, name: str) -> bool:
    """Whether the test called `name` needs only the series' lagged correlations."""
    sample = series.sample
    name = default_test(sample) if name == "auto" else name
    return name == "fisher-z" and not sample.has_missing and sample.levels.max() <= 2


def tester_for(series: Series, name: str, depth: int) -> Tester:
    """The test called `name`, on the rows that have `depth` steps before them."""
    if is_linear(series, name):
        rows, values, prepared = series.rows(depth), series.sample.values, series.stationary
        size = len(rows) * (1 - prepared.used_dof / len(values)) * prepared.effective_share
        batch = partial(partial_tests, lagged_correlation(values, rows, depth), size)
        return Tester(batch, series.width, depth, "fisher-z", 2_000)
    lagged, notes = series.lagged(depth), deletion_notes(series.sample)
    quick = name == "auto" and default_test(lagged) == "mixed"
    test = Additive(lagged) if quick else make_test(lagged, name, series.seed)
    if isinstance(test, Additive | FisherZ):
        batch = partial(block_tests, test.blocks.data)
        return Tester(batch, series.width, depth, test.name, 200, notes)
    budget = max(20, test.budget // 20)
    return Tester(partial(one_by_one, test), series.width, depth, test.name, budget, notes)


@lru_cache(maxsize=512)
def _picks(count: int, sizes: range, budget: int) -> tuple[np.ndarray, bool]:
    """Subsets of range(count), padded with -1, and whether those are all of them."""
    rows, complete = [], True
    for size in sizes:
        subsets = list(itertools.islice(itertools.combinations(range(count), size), budget + 1))
        complete &= len(subsets) <= budget
        rows += [(*subset, *[-1] * (sizes[-1] - size)) for subset in subsets[:budget]]
    return np.array(rows, np.int64).reshape(len(rows), sizes[-1]), complete
