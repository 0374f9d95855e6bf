"""The Anderson-Rubin test (1949, doi:10.1214/aoms/1177730090), valid for weak instruments."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, chdtri, fdtrc, fdtri, stdtr, stdtrit

from whyfore.estimation.answer import hull
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inference.intervals import Interval
from whyfore.estimation.inference.variance import covariance, degrees_of_freedom, standard_error
from whyfore.estimation.rows.data import Data

WEAK = 10  # the usual threshold for the first stage's F statistic


def wald_statistic(data: Data, parts: Sequence[InfluenceEstimate]) -> float:
    values, spread = np.array([part.value for part in parts]), covariance(data, parts)
    return float(values @ np.linalg.pinv(spread) @ values) if spread.any() else math.inf


class AndersonRubin:
    """For each effect b, the test that the instruments show no effect on outcome - b × dose."""

    def __init__(
        self,
        data: Data,
        moved: list[InfluenceEstimate],
        effect: list[InfluenceEstimate],
        ratio: InfluenceEstimate,
    ) -> None:
        self.value, self.error, self.count = ratio.value, standard_error(data, ratio), len(moved)
        self.freedom = min(degrees_of_freedom(data, one, True) for one in effect)
        self.strength = wald_statistic(data, moved)  # the statistic of an infinite effect
        left = [one - InfluenceEstimate(ratio.value) * lever for one, lever in zip(effect, moved)]
        values, slopes = (np.array([part.value for part in parts]) for parts in (left, moved))
        (own, cross), (_, levers) = (
            np.hsplit(h, 2) for h in np.vsplit(covariance(data, left + moved), 2)
        )
        # Fine near the estimate, and reaching far out. The last one is no effect.
        steps = np.append(self.error * np.sinh(np.linspace(-14, 14, 28_001)), -ratio.value)
        away, b = values - steps[:, None] * slopes, steps[:, None, None]
        spread = own - b * (cross + cross.T) + b * b * levers
        self.effects, self.statistics = ratio.value + steps, np.where(steps, np.inf, 0)
        if self.error and self.freedom >= self.count:
            solved = np.linalg.solve(spread, away[..., None])[..., 0]
            self.statistics = (away * solved).sum(axis=1)

    def interval(self, level: float) -> Interval | None:
        """The span of the effects that the test keeps; None if it keeps none."""
        count, spare = self.count, self.freedom - self.count + 1
        critical = chdtri(count, 1 - level) if spare >= 1 else math.inf
        if 1 <= spare < math.inf:  # Hotelling's, for few clusters
            critical = count * self.freedom / spare * fdtri(count, spare, level)
        if self.strength <= critical:
            return -math.inf, math.inf
        kept = self.effects[self.statistics <= critical]
        return (float(kept.min()), float(kept.max())) if len(kept) else None

    def widened(self, level: float) -> Interval | None:
        """With Wald's interval too if there are several instruments, whose set can be tiny."""
        spans = [self.interval(level)]
        if self.count > 1 and self.freedom:
            reach = float(stdtrit(self.freedom, (1 + level) / 2)) * self.error
            spans.append((self.value - reach, self.value + reach))
        return hull([one for one in spans if one])

    def p_value(self) -> float:
        """One less the level at which `widened` just reaches no effect."""
        count, spare = self.count, self.freedom - self.count + 1
        if spare < 1:
            return 1.0
        least = min(self.strength, self.statistics[self.effects * self.value <= 0].min())
        found = chdtrc(count, least)
        if spare < math.inf:
            found = fdtrc(count, spare, least * spare / (count * self.freedom))
        if count > 1 and self.error:
            found = max(found, 2 * stdtr(self.freedom, -abs(self.value) / self.error))
        return float(found)
