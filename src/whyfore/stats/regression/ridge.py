"""Linear and logistic ridge regression whose penalties are learned from the data.

Terms come in groups, and a group's coefficients share one prior variance, set by MacKay's
fixed-point iteration on the marginal likelihood. A group that explains nothing shrinks away.
"""

import copy
from collections.abc import Sequence

import numpy as np

from whyfore.stats.regression.clusters import Clusters
from whyfore.stats.splines import CACHED

FREE = 0  # the group of terms that are not penalised
_MOST_VARIANCE = 9.0  # in standard deviations or log odds; it also tames perfect separation


def logistic(score: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-score.clip(-35, 35)))


class Ridge:
    """A fit that grows: `add` terms, then `solve`. The design is terms by rows."""

    def __init__(
        self,
        target: np.ndarray,
        weights: np.ndarray,
        binary: bool,
        clusters: Clusters | None = None,
    ) -> None:
        self.clusters = clusters
        self.target, self.weights, self.binary = target, weights, binary
        self.size = weights.sum()
        self.inverse: np.ndarray
        self._known = np.zeros((0, 0))  # the Gram matrix so far, if the weights never change
        self.design = np.ones((1, len(target)))
        self.groups, self.roughness = np.array([FREE]), np.ones(1)
        self.variances = np.ones(1)
        mean = np.clip(weights @ target / self.size, 1e-9, 1 - 1e-9)
        self.coefficients = np.array([np.log(mean / (1 - mean)) if binary else 0.0])
        self.noise = 1.0

    def add(self, design: np.ndarray, groups: Sequence[int], roughness: Sequence[float]) -> None:
        """Append terms. Within a group, a term's prior variance is inverse to its roughness."""
        self.design = np.concatenate([self.design, design])
        self.groups = np.concatenate([self.groups, groups]).astype(np.intp)
        self.roughness = np.concatenate([self.roughness, roughness])
        self.coefficients = np.concatenate([self.coefficients, np.zeros(len(design))])
        fresh = self.groups.max() + 1 - len(self.variances)
        self.variances = np.concatenate([self.variances, np.full(fresh, 0.2)])

    def keep(self, kept: np.ndarray) -> None:
        """Drop the terms that this mask leaves out."""
        for name in "design", "groups", "roughness", "coefficients", "penalty":
            setattr(self, name, getattr(self, name)[kept])
        self.inverse, self._known = self.inverse[np.ix_(kept, kept)], np.zeros((0, 0))
        self.variances = self.variances[: self.groups.max() + 1]

    def extended(self, design: np.ndarray) -> "Ridge":
        """A copy that is solved with more terms, which are not penalised."""
        other = copy.copy(self)
        other.add(design, [FREE] * len(design), [1.0] * len(design))
        other.solve(1.0)
        return other

    def refit(
        self, design: np.ndarray, target: np.ndarray, weights: np.ndarray, clusters: Clusters | None
    ) -> None:
        """Solve for the same terms on other rows, starting from the present fit."""
        self.design, self.target, self.weights, self.size = design, target, weights, weights.sum()
        self.clusters, self._known = clusters, np.zeros((0, 0))
        self.solve(len(design) / 4)

    def solve(self, tolerance: float) -> None:
        """Newton's steps, until one gains less than `tolerance` in deviance."""
        self._predict()
        self._inflation = self.design_effects(self.design)
        for _ in range(30):
            gram, before = self._gram(), self.coefficients
            step = self._best_step(gram, self.design @ (self.weights * self.residual))
            gain = step @ gram @ step
            loss = self._loss() if self.binary and gain > 1 else np.inf
            for _ in range(20):
                self.coefficients = before + step
                self._predict()
                if loss == np.inf or self._loss() <= loss:
                    break
                step /= 2
            if not self.binary or gain < tolerance:
                return

    def design_effects(self, lines: np.ndarray) -> np.ndarray | float:
        """How many times less these terms are known than as many independent rows would tell."""
        if self.clusters is None:
            return 1.0
        return self.clusters.design_effects(lines, self.residual, self.weights)

    def offer(self, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For more terms: their Gram matrix net of the fit's, their gradient, their own squares."""
        weighted = lines * (self.weights * self.slope)
        gram, shared = weighted @ lines.T, weighted @ self.design.T
        net = gram - shared @ self.inverse @ shared.T
        return net, lines @ (self.weights * self.residual), gram.diagonal()

    def _gram(self) -> np.ndarray:
        gram, roots = np.zeros((len(self.design),) * 2), np.sqrt(self.weights * self.slope)
        if old := len(self._known):
            gram[old:] = (self.design[old:] * self.weights) @ self.design.T
            gram[:old, :old], gram[:old, old:] = self._known, gram[old:, :old].T
            self._known = gram
            return gram
        for start in range(0, len(roots), CACHED):
            rooted = self.design[:, start : start + CACHED] * roots[start : start + CACHED]
            gram += rooted @ rooted.T
        if not self.binary:
            self._known = gram
        return gram

    def _best_step(self, gram: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Solve the quadratic model of the likelihood, learning the penalties on the way."""
        squares = self.weights @ self.residual**2
        loose = np.full(len(gram), 1 / _MOST_VARIANCE if self.binary else 1e-3 * self.noise)
        loose[0] = 0
        for remaining in reversed(range(3 if self.binary else 8)):
            learned = self.noise * self._inflation * self.roughness / self.variances[self.groups]
            self.penalty = np.where(self.groups == FREE, loose, learned) + 1e-10 * self.size
            self.inverse = np.linalg.inv(gram + np.diag(self.penalty))
            step = self.inverse @ (gradient - self.penalty * self.coefficients)
            if remaining:
                freedom = np.maximum(1 - self.penalty * self.inverse.diagonal(), 1e-9)
                energy = np.bincount(self.groups, self.roughness * (self.coefficients + step) ** 2)
                used = np.maximum(np.bincount(self.groups, freedom), 1e-9)
                self.variances = (energy / used).clip(1e-3 * self.noise / self.size, _MOST_VARIANCE)
                if not self.binary:
                    left = squares - step @ (2 * gradient - gram @ step)
                    self.noise = max(left / max(self.size - freedom.sum(), 1), 1e-10)
        return step

    def _predict(self) -> None:
        self.score = self.coefficients @ self.design
        mean = logistic(self.score) if self.binary else self.score
        self.residual = self.target - mean
        self.slope = mean * (1 - mean) if self.binary else np.ones(len(mean))

    def _loss(self) -> float:
        softplus = np.maximum(self.score, 0) + np.log1p(np.exp(-np.abs(self.score)))
        deviance = 2 * self.weights @ (softplus - self.target * self.score)
        return float(deviance + self.penalty @ self.coefficients**2)
