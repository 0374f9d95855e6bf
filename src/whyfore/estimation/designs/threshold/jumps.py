"""Each column's jump at the cutoff, plain and bias-corrected, as weights on the rows."""

import math

import numpy as np

from whyfore.estimation.designs.threshold.bandwidth import bandwidths
from whyfore.estimation.designs.threshold.local_polynomial import Side, adjusted
from whyfore.estimation.figures import Figure
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inference.variance import covariance
from whyfore.estimation.rows.data import Data


class Jumps:
    """`sides` are the rows below the cutoff, then those above.

    Attributes:
        plain, corrected: each column's jump, by the local lines, and less their estimated bias.
        mixes: of the columns, the outcome and the treatment adjusted for the covariates.
    """

    def __init__(self, data: Data, sides: list[Side]) -> None:
        self.data, self.sides = data, sides
        self.bandwidths = narrow, wide = bandwidths(sides)
        self.lines = [side.fit(narrow, 1) for side in sides]
        self.curves = [side.fit(wide, 2) for side in sides]
        self.mixes, self.pulls = adjusted(sides, self.lines), list[np.ndarray]()
        self.plain, self.corrected = np.zeros((2, sides[0].columns.shape[1]))
        self.first_stage: Figure | None = None
        for sign, side, line, curve in zip((-1, 1), sides, self.lines, self.curves):
            own, curvature = sign * line.operator[0], curve.operator[2]
            pulls = np.zeros(max(len(own), len(curvature)))
            pulls[: len(own)] = own
            pulls[: len(curvature)] -= own @ side.positions[: len(own)] ** 2 * curvature
            self.plain += own @ side.columns[: len(own)]
            self.corrected += pulls @ side.columns[: len(pulls)]
            self.pulls.append(pulls)

    def estimate(self, mix: np.ndarray) -> InfluenceEstimate:
        """The bias-corrected jump of a mix of the columns. Its error counts the correction's."""
        data = self.data
        errors, weights, leverage = np.zeros((3, len(data.counts)))
        for side, curve, pulls in zip(self.sides, self.curves, self.pulls):
            rows, line = side.rows[: len(pulls)], side.columns[: len(pulls)] @ mix
            if side.clusters is None:
                noise = side.noise(line)
            else:
                coefficients = curve.operator @ line[: len(curve.kernel)]
                noise = line - np.polyval(coefficients[::-1], side.positions[: len(pulls)])
                clusters = side.clusters[: len(pulls)]
                squares = np.bincount(clusters, pulls**2)
                leverage[rows] = (squares / squares.sum())[clusters]
                noise /= np.sqrt(1 - leverage[rows].clip(max=0.99))
            weights[rows], errors[rows] = pulls, pulls * noise
        return InfluenceEstimate(float(mix @ self.corrected), errors, weights, leverage=leverage)

    def anderson_rubin(self, critical: float) -> tuple[float, float]:
        """The hull of the effects at which the outcome, less the effect's part, has no jump."""
        both = [self.estimate(mix) for mix in self.mixes]
        values = np.array([one.value for one in both])
        (c, b), (_, a) = np.outer(values, values) - critical**2 * covariance(self.data, both)
        if not a > 0:
            return -math.inf, math.inf
        root = math.sqrt(max(b * b - a * c, 0))
        return float((b - root) / a), float((b + root) / a)
