"""What every test of conditional independence takes and gives."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.core.progress import task
from whyfore.stats.missing import complete_rows
from whyfore.stats.sample import Sample

DOUBTFUL = 0.2  # a p-value below this may come from too coarse a regression

MAX_LEVELS = 1_000
_REMEMBERED = 500_000
_AT_ONCE = 24


class Outcome(NamedTuple):
    """One test's result.

    Attributes:
        effect_size: on the scale of a correlation; signed where each variable is numeric or binary.
        dof: the degrees of freedom. With none, the rows say nothing either way and p_value is 1.
        rows: the observations that have every variable of the test.
    """

    p_value: float
    statistic: float
    effect_size: float
    dof: float
    rows: float


def untestable(rows: float) -> Outcome:
    return Outcome(1.0, 0.0, 0.0, 0.0, rows)


class Pairs(NamedTuple):
    """Pairs of columns in increasing order, with `first < second`, and the size of each effect."""

    first: np.ndarray
    second: np.ndarray
    strength: np.ndarray

    def take(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(self.first[chosen], self.second[chosen], self.strength[chosen])


class IndependenceTest:
    """Tests on the columns of one sample: `test(x, y, given)`, all by position.

    Attributes:
        budget: how many tests a search can afford for one variable and one size of set.
        confirm_below: a p-value under this is worth a slower and more careful fit.
    """

    name: str
    budget = 1_000

    def __init__(self, sample: Sample, seed: int = 0, confirm_below: float = 0) -> None:
        self.sample, self.seed, self.confirm_below = sample, seed, confirm_below
        self._outcomes: dict[tuple[int, int, tuple[int, ...]], Outcome] = {}
        for column in np.flatnonzero(sample.levels > MAX_LEVELS):
            raise WhyforeError(
                f"{sample.names[column]!r} has more than {MAX_LEVELS:,} categories, too many to "
                "test; group them, or leave it out."
            )
        self._prepare()

    def _prepare(self) -> None:
        """Refuse a sample that does not suit the test, and do the work that all tests share."""

    def __call__(self, x: int, y: int, given: Iterable[int] = ()) -> Outcome:
        key = (x, y, tuple(sorted(given))) if x < y else (y, x, tuple(sorted(given)))
        outcome = self._outcomes.get(key)
        if outcome is None:
            if len(self._outcomes) >= _REMEMBERED:
                self._outcomes.clear()
            outcome = self._outcomes[key] = self.compute(*key)
        return outcome

    def each(self, pairs: list[tuple[int, int]], given: Iterable[int]) -> Iterator[Outcome]:
        """The tests of many pairs given one set."""
        given = tuple(sorted(given))
        for start in range(0, len(pairs), _AT_ONCE):
            batch = pairs[start : start + _AT_ONCE]
            fresh = (pair for pair in batch if (min(pair), max(pair), given) not in self._outcomes)
            self._prefetch(sorted({column for pair in fresh for column in pair}), given)
            yield from (self(x, y, given) for x, y in batch)

    def _prefetch(self, columns: list[int], given: tuple[int, ...]) -> None:
        """Do at once any work that tests of these columns will need."""

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        raise NotImplementedError

    def confirm(
        self, x: int, y: int, given: tuple[int, ...], shared: tuple[int, ...], alpha: float
    ) -> tuple[tuple[int, ...], Outcome] | None:
        """A set that separates x and y after all, if this test has a more careful form.

        `given` came closest to separating them, and `shared` are adjacent to both.
        """
        return None

    def dependent_pairs(self, alpha: float) -> Pairs:
        """The pairs whose independence, given nothing, is rejected at level `alpha`."""
        width, found = len(self.sample.names), []
        with task("Testing each pair", width * (width - 1) // 2) as work:
            for x, y in combinations(range(width), 2):
                outcome = self(x, y)
                if outcome.p_value <= alpha:
                    found.append((x, y, abs(outcome.effect_size)))
                work.advance()
        first, second, strength = np.array(found).reshape(-1, 3).T
        return Pairs(first.astype(np.int64), second.astype(np.int64), strength)

    @cached_property
    def filled(self) -> np.ndarray:
        """For each column, the share of the observations that have it."""
        sample, shares = self.sample, np.ones(len(self.sample.names))
        for column in np.flatnonzero(sample.incomplete):
            shares[column] = np.average(~np.isnan(sample.values[:, column]), weights=sample.counts)
        return shares

    def complete_rows(self, columns: list[int]) -> np.ndarray | slice:
        """The rows that have all of these columns."""
        if self.sample.incomplete[columns].any():
            return np.flatnonzero(complete_rows(self.sample.values, columns))
        return slice(None)
