"""The analysis sample: the complete cases of the variables that one estimator needs."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, listed
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.rows.data import Data, Outcome, Values
from whyfore.stats.regression.predictors import Predictors
from whyfore.stats.strata import strata
from whyfore.table.schema import COUNT

MAX_WIDTH = 1000
_MOST_FREE = 20  # of more covariates most are idle, and shrinking finds which
_ROWS_PER_SLOPE = 6
_LARGEST = 1e60  # fourth powers must stay finite


class Study:
    """The rows of `eligible` that have all the named variables and the `outcomes`.

    `predictors` holds the named ones in order. `arms` are the ones whose rare values matter.
    """

    def __init__(
        self,
        data: Data,
        names: Iterable[str],
        eligible: np.ndarray,
        outcomes: Collection[str] = (),
        arms: Collection[str] = (),
    ) -> None:
        self.data, self.names, self.eligible = data, sorted(set(names)), eligible
        self.needed = sorted({*self.names, *outcomes})
        self.used = eligible & data.complete(self.needed)
        self.rows: slice | np.ndarray = slice(None) if self.used.all() else self.used
        self.counts = data.counts[self.rows]
        if self.counts.sum() < 2:
            missing = {name: np.isnan(data.numbers(name))[eligible].sum() for name in self.needed}
            worst = sorted(filter(missing.__getitem__, missing), key=lambda name: -missing[name])
            raise WhyforeError(
                f"Fewer than two of the rows needed have a value for {listed(worst or self.needed)}"
                "; fill in the missing values or bring more rows."
            )
        for name in self.needed:
            size = max(np.fmax.reduce(column := data.numbers(name)), -np.fmin.reduce(column))
            if size and not 1 / _LARGEST < size < _LARGEST:
                raise WhyforeError(f"{name} has numbers of size {size:.0e}; change its unit.")
        self.sampling = data.sampling(self.rows)
        self.weights = self.counts * self.sampling
        self.size = float(self.weights.sum())
        self._matches: dict[Values, np.ndarray] = {}
        self._arms = [name for name in arms if data.labels(name)]

    @cached_property
    def clusters(self) -> np.ndarray | None:
        clusters = self.data.clusters
        return None if clusters is None else np.unique(clusters[self.rows], return_inverse=True)[1]

    @property
    def independent(self) -> float:
        """The number of observations or, if they are clustered, of clusters."""
        return self.size if self.clusters is None else float(self.clusters.max() + 1)

    @cached_property
    def predictors(self) -> Predictors:
        values = np.empty((len(self.counts), len(self.names)), order="F")
        for place, name in enumerate(self.names):
            values[:, place] = self.data.coded(name)[self.rows]
        levels = [len(self.data.labels(name)) for name in self.names]
        if sum(count if count > 2 else 1 for count in levels) > MAX_WIDTH:
            raise WhyforeError(
                f"This needs more than the limit of {MAX_WIDTH:,} variables and levels, of which "
                f"{self.names[int(np.argmax(levels))]} has the most; merge or drop some."
            )
        strata = values[:, self.names.index(self._arms[0])].astype(np.intp) if self._arms else None
        schema = self.data.table.schema
        counted = self.columns(name for name in self.names if schema[name].kind == COUNT)
        seed = self.data.seed
        predictors = Predictors.of(
            values, levels, self.counts, self.sampling, strata, seed, counted
        )
        # A cluster that is adjusted for cannot be predicted without its own rows.
        adjusted = self.data.table.cluster in self.names
        return predictors if adjusted else replace(predictors, clusters=self.clusters)

    def columns(self, names: Iterable[str]) -> list[int]:
        return [self.names.index(name) for name in names]

    def values(self, name: str) -> np.ndarray:
        return self.predictors.values[:, self.names.index(name)]

    def outcome(self, outcome: Outcome) -> np.ndarray:
        return self.data.outcome(outcome)[self.rows]

    def matching(self, values: Values) -> np.ndarray:
        if values not in self._matches:
            self._matches[values] = self.data.matching(values)[self.rows]
        return self._matches[values]

    def strata(self, names: Sequence[str]) -> np.ndarray:
        """For each row, a number for its combination of these discrete variables."""
        return strata(map(self.values, names), len(self.counts))

    def assignments(self, member: np.ndarray) -> np.ndarray:
        """What each row counts for as a draw of the arm: less where clusters go together."""
        if self.clusters is None or member.all():
            return self.counts
        sizes = np.bincount(self.clusters, self.counts)
        shares = np.bincount(self.clusters, self.counts * member) / sizes
        overall = np.average(member, weights=self.counts)
        within = sizes @ (shares * (1 - shares)) / max(sizes.sum() - len(sizes), 1)
        correlation = max(1 - within / (overall * (1 - overall)), 0)
        return self.counts / (1 + (sizes[self.clusters] - 1) * correlation)

    def can_afford(
        self, names: Iterable[str], target: np.ndarray, rows_each: float = _ROWS_PER_SLOPE
    ) -> bool:
        """Whether slopes of all these variables can go unshrunk. Shrinking leaves confounding."""
        slopes = sum(max(len(self.data.labels(name)) - 1, 1) for name in names)
        size = self.size
        if ((target == 0) | (target == 1)).all():
            size *= min(self.mean(target), 1 - self.mean(target))
        return slopes <= min(size / rows_each, _MOST_FREE)

    def mean(self, values: np.ndarray) -> Any:
        return self.weights @ values / self.size

    def influence(
        self,
        value: float,
        influence: np.ndarray,
        weights: np.ndarray | float = 0.0,
        leverage: np.ndarray | float | None = None,
    ) -> InfluenceEstimate:
        """An estimate whose error is the mean of `influence` over these rows.

        `weights`, on the same scale, are what it multiplies each row's outcome by. `leverage`
        comes with residuals that are already bias-reduced for clusters; others are reduced here.
        """
        errors, pulls, own = np.zeros((3, len(self.used)))
        errors[self.rows] = influence * self.sampling / self.size
        pulls[self.rows] = weights * self.sampling / self.size
        if self.clusters is None:
            return InfluenceEstimate(float(value), errors, pulls)
        # Any fit follows a cluster at least by its share of the squared weights.
        squares = np.bincount(self.clusters, self.counts * pulls[self.rows] ** 2)
        shares = (squares / (squares.sum() or 1))[self.clusters]
        if leverage is None:
            errors[self.rows] /= np.sqrt(1 - shares.clip(max=0.99))
        own[self.rows] = np.maximum(shares, 0 if leverage is None else leverage) * (
            pulls[self.rows] != 0
        )
        return InfluenceEstimate(float(value), errors, pulls, leverage=own)

    def average(self, values: np.ndarray) -> InfluenceEstimate:
        return self.influence(mean := self.mean(values), values - mean)
