"""The two ways in which a design's error is known: its influence function, or placebos."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from whyfore.core.errors import counted
from whyfore.core.notes import Note
from whyfore.estimation.figures import probability
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inference.variance import degrees_of_freedom, standard_error
from whyfore.estimation.rows.data import Data

FEW_TREATED = 6  # below this, the treated clusters' own scatter hardly shows their noise
_DRAWS = 4000


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """A symmetric error: Student's, or that of `placebos`, their sizes in rising order."""

    error: float
    freedom: float
    placebos: np.ndarray | None = None

    @classmethod
    def of(cls, data: Data, estimate: InfluenceEstimate) -> "Uncertainty":
        return cls(standard_error(data, estimate), degrees_of_freedom(data, estimate))

    def reach(self, level: float) -> float:
        """Half the interval's width. Placebos too few for the level give only their spread."""
        if not self.freedom:
            return math.inf
        if self.placebos is not None:
            rank = math.ceil((len(self.placebos) + 1) * level - 1e-9)
            if rank <= len(self.placebos):
                return float(self.placebos[rank - 1])
        student = self.error * float(stdtrit(self.freedom, (1 + level) / 2))
        return student if self.placebos is None else max(student, float(self.placebos[-1]))

    def p_value(self, value: float) -> float:
        """Two-sided, against 0. Past every placebo, Student's tail continues their ranks."""
        if not self.freedom or not value:
            return 1.0
        student = float(2 * stdtr(self.freedom, -abs(value) / self.error)) if self.error else 0.0
        if self.placebos is None:
            return student
        as_large = np.count_nonzero(self.placebos >= abs(value))
        rank = (as_large + 1) / (len(self.placebos) + 1)
        return rank if as_large else min(rank, student)

    def fields(self, value: float, level: float | None, centre: float | None = None) -> Any:
        """Those of an `Estimate`. The interval is about `centre`, if that is not the value."""
        if level is None:
            return {"value": value}
        centre, reach = value if centre is None else centre, self.reach(level)
        return {
            "value": value,
            "interval": (centre - reach, centre + reach),
            "standard_error": self.error if self.freedom else math.inf,
            "p_value": self.p_value(centre),
        }


def by_rubins_rules(
    values: Sequence[float], each: Sequence[Uncertainty]
) -> tuple[float, Uncertainty]:
    """One value and its uncertainty, from those of one or more completed tables."""
    first, count = each[0], len(values)
    within = float(np.mean([one.error**2 for one in each]))
    if count == 1 or not first.freedom or not first.error:
        return float(np.mean(values)), first
    between = float(np.var(values, ddof=1)) * (1 + 1 / count)
    error, share = math.sqrt(within + between), between / (within + between)
    freedom = 1 / (share**2 / (count - 1) + (1 - share) ** 2 / first.freedom + 1e-12)
    placebos = None if first.placebos is None else first.placebos * error / first.error
    return float(np.mean(values)), Uncertainty(error, freedom, placebos)


def in_place_of(weights: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The error that each donor would bring, had it a treated cluster's `weights`.

    `residuals` is periods by donors. Periods that a donor lacks are made up by its others.
    """
    seen, total = ~np.isnan(residuals), np.zeros(residuals.shape[1])
    for part in weights.clip(min=0), weights.clip(max=0):
        if part.any():
            with np.errstate(invalid="ignore"):
                total += part.sum() * (part @ np.nan_to_num(residuals)) / (part @ seen)
    return total


def by_placebos(errors: Sequence[np.ndarray], inflation: float, seed: int) -> Uncertainty | None:
    """Conley and Taber (2011), doi:10.1162/REST_a_00049, with allowance for few donors.

    `errors` has, for each treated cluster, what each donor would bring in its place. `inflation`
    is the estimate's variance over the treated clusters' part of it.
    """
    pools = [line[~np.isnan(line)] for line in errors]
    if (donors := min(map(len, pools))) < 2:
        return None
    pools = [(pool - pool.mean()) * math.sqrt(inflation / (1 - 1 / len(pool))) for pool in pools]
    draws = pools[0]
    if len(pools) > 1:  # sums hide how few the donors are, so the doubt in their spread is drawn
        rng = np.random.default_rng(seed)
        draws = np.sum([rng.choice(np.sort(pool), _DRAWS) for pool in pools], axis=0)
        draws /= np.sqrt(rng.chisquare(donors - 1, _DRAWS) / (donors - 1))
    error = math.sqrt(sum(np.mean(pool**2) for pool in pools))
    return Uncertainty(error, donors - 1, np.sort(np.abs(draws)))


def interval_notes(uncertainty: Uncertainty, name: str, treated: int, clusters: int) -> list[Note]:
    """What the interval rests on. `name` is the clusters' column."""
    if not uncertainty.freedom:
        told = (
            f"One side of the comparison is nearly all one {name}, so the effect cannot be told "
            "from what else sets it apart, and the interval is unbounded. Bring more of them."
        )
        return [Note("one-cluster", told, name)]
    if uncertainty.placebos is None:
        told = f"The interval takes the {clusters:,} groups of {name} as clusters."
        return [Note("clustered", told, name)]
    told = (
        f"With only {counted(treated, 'treated value')} of {name}, the interval comes from "
        "placebos: untreated ones put in that place. It assumes that they are as noisy."
    )
    return [Note("placebo-interval", told, name)]


def p_in_words(p_value: float) -> str:
    return f"p = {probability(p_value)}".replace("= <", "<")
