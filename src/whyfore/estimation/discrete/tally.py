"""Discrete rows, counted: each distinct row once, so that cost follows patterns and not rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.study import Study
from whyfore.stats.strata import strata


@dataclass(frozen=True, eq=False)
class Tally:
    """The distinct complete rows of some variables.

    Attributes:
        levels, codes: each variable's values, and each row's position among them.
        regimes: each row's regime.
        weights, squares: the sum of the weights of a row's observations, and of their squares.
        origins: for each row of the table, which distinct row it is; -1 if it is not used.
    """

    study: Study
    levels: Mapping[str, tuple[Any, ...]]
    codes: Mapping[str, np.ndarray]
    regimes: np.ndarray
    weights: np.ndarray
    squares: np.ndarray
    origins: np.ndarray

    @classmethod
    def of(cls, study: Study) -> "Tally":
        data, names, used = study.data, study.needed, study.used
        levels, codes = {}, {}
        for name in names:
            levels[name], column = data.table.levels.get(name, ()), data.numbers(name)[used]
            if not levels[name]:
                distinct, column = np.unique(column, return_inverse=True)
                levels[name] = tuple(int(v) if v.is_integer() else v for v in distinct.tolist())
            codes[name] = column.astype(np.int32)
        regimes = data.regimes[used]
        which = strata([regimes, *codes.values()], len(regimes))
        example = np.empty(which.max() + 1, np.intp)
        example[which] = np.arange(len(which))
        counts, origins = data.counts[used], np.full(len(used), -1)
        origins[used] = which
        unit = 1.0 if data.survey is None else data.survey[used] / data.survey[used].mean()
        return cls(
            study,
            levels,
            {name: column[example] for name, column in codes.items()},
            regimes[example],
            np.bincount(which, counts * unit),
            np.bincount(which, counts * unit**2),
            origins,
        )

    def cells(self, names: Sequence[str]) -> np.ndarray:
        """Each row's place in a flattened table with an axis for each name."""
        cells = np.zeros(len(self.weights), np.intp)
        for name in names:
            cells = cells * len(self.levels[name]) + self.codes[name]
        return cells

    def shape(self, names: Iterable[str]) -> tuple[int, ...]:
        return tuple(len(self.levels[name]) for name in names)

    def numbers(self, name: str) -> np.ndarray:
        """What each level counts for in a mean."""
        column = self.study.data.table.schema[name]
        if not column.has_evident_order:
            raise WhyforeError(f"{name} has labels with no evident order, so it has no mean.")
        return np.array(column.amounts if column.has_text else self.levels[name], float)

    def influence(
        self, value: float, slopes: np.ndarray, weights: np.ndarray | float = 0.0
    ) -> InfluenceEstimate:
        """An estimate with these derivatives in each distinct row's weight, and in its outcome."""
        rows, total = self.origins[self.study.rows], self.weights.sum()
        weights = np.broadcast_to(weights, slopes.shape)
        return self.study.influence(value, total * slopes[rows], total * weights[rows])
