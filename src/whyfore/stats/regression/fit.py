"""The default regressor: penalised splines and their products, chosen from the data.

It has nothing to tune and is solved in closed form, which also gives each row's prediction from
the fit without that observation (exactly for numbers, by one Newton step for probabilities). That
is cross-fitting with as many folds as observations, at the cost of one fit and with no random
split. Where rows are clustered, whole clusters are left out.
"""

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whyfore.stats.regression.basis import Hinges
from whyfore.stats.regression.clusters import LeftOut, leave_clusters_out
from whyfore.stats.regression.predictors import Predictors
from whyfore.stats.regression.ridge import Ridge, logistic
from whyfore.stats.regression.search import Search

_CHUNK = 8192
_FEW_CLUSTERS = 20  # leaving one of so few out adds more noise than it removes bias
# From values (replicates or 1, rows, columns) to predictions (replicates, rows).
Replicated = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Setting:
    """Weighted averages of predictions in which some columns are set to chosen values.

    Attributes:
        grid: the values, one row for each point and one column for each of `columns`.
        mix: for each point and each average, the point's weight.
    """

    columns: Sequence[int]
    grid: np.ndarray
    mix: np.ndarray


@dataclass(frozen=True, eq=False)
class Projection:
    """A setting's averages row by row, from fits that left the row out.

    Attributes:
        predictions: rows by averages.
        means: the population's mean prediction at each point of the grid.
        residuals: the target less its prediction at the row's own values.
        weights: rows by averages; the weights that turn residuals into a correction.
        noise, steady: the residuals, and the predictions, as they should enter a variance.
        leverage: how far the fit follows each row's cluster, if `noise` allows for that.
    """

    predictions: np.ndarray
    means: np.ndarray
    residuals: np.ndarray
    weights: np.ndarray
    noise: np.ndarray
    steady: np.ndarray
    leverage: np.ndarray | float | None = None


class Forced(NamedTuple):
    """Further terms that join the fit, whatever the data say of them, and are hardly shrunk.

    Each is a function of the columns that are set, times one of the rest.

    Attributes:
        own, points: terms by rows, and by points of the grid: the first function.
        rest: terms by rows: the second.
    """

    own: np.ndarray
    points: np.ndarray
    rest: np.ndarray


class Regression:
    """E[target | columns].

    Args:
        binary: the target is 0 or 1, and the fit is logistic.
        free: the columns whose slopes are not shrunk.
        stepped: the columns in which the fit may jump.
        settable: the columns that `project` may set, which no index may hold.
        robust: another fit makes up for this one's small errors. Doubtful terms are then let in,
            and are chosen on a part of a long table; see `Predictors.sketch`.
    """

    search = Search

    def __init__(
        self,
        predictors: Predictors,
        columns: Sequence[int],
        target: np.ndarray,
        binary: bool = False,
        free: Collection[int] = (),
        stepped: Collection[int] = (),
        settable: Collection[int] = (),
        robust: bool = False,
    ) -> None:
        self.predictors, self.columns, self.target = predictors, list(columns), target
        self.binary, self.centre, self.scale = binary, 0.0, 1.0
        used, weights = target[predictors.fitted], predictors.weights
        if not binary:
            self.centre = np.average(used, weights=weights)
            self.scale = np.sqrt(np.average((used - self.centre) ** 2, weights=weights)) or 1.0
        sketch = predictors.sketch if robust else predictors
        self.ridge = Ridge(
            (target[sketch.fitted] - self.centre) / self.scale,
            sketch.weights,
            binary,
            sketch.fitted_clusters,
        )
        self.terms = self.search(
            sketch, self.columns, free, stepped, settable, robust, self.ridge
        ).run()
        if sketch is not predictors:
            self.ridge.refit(
                predictors.design(self.terms),
                (used - self.centre) / self.scale,
                weights,
                predictors.fitted_clusters,
            )

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Predictions at rows of values of `columns`."""
        return self._predict(values, self.ridge.coefficients)

    def _predict(self, values: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        scores = np.empty((*coefficients.shape[:-1], len(values)))
        for start in range(0, len(values), _CHUNK):
            part = values[start : start + _CHUNK]
            scores[..., start : start + _CHUNK] = coefficients @ self.design_at(part)
        return self._mean(scores)

    def freedom(self, tangled: bool = False) -> float:
        """The effective number of parameters; or only of those that `tangled` columns share."""
        each, basis = 1 - self.ridge.penalty * self.ridge.inverse.diagonal(), self.predictors.basis
        shared = [
            sum(len(basis(c).roughness) > 0 for c, _ in term) > 1
            or any(isinstance(basis(c), Hinges) for c, _ in term)
            for term in self.terms
        ]
        return float((each[shared] if tangled else each).sum())

    def log_odds(self) -> np.ndarray:
        """The whole fit's linear predictor in each row, which is a function of `columns` alone."""
        return self._on_rows(self.ridge.coefficients)

    def _on_rows(self, coefficients: np.ndarray) -> np.ndarray:
        scores = np.empty(len(self.target))
        scores[self.predictors.fitted] = coefficients @ self.ridge.design
        for rows, values in self._other_rows(self.columns):
            scores[rows] = coefficients @ self.predictors.design_at(self.terms, values, len(rows))
        return scores

    def design_at(self, values: np.ndarray) -> np.ndarray:
        """The terms at rows of values of `columns`."""
        return self.predictors.design_at(self.terms, dict(zip(self.columns, values.T)), len(values))

    def cross_fitted(self) -> np.ndarray:
        """Each row's prediction by the fit without it, or without its cluster."""
        result, fitted = np.empty(len(self.target)), self.predictors.fitted
        reach = np.einsum("ij,ij->j", self._leverage[0], self.ridge.design)
        score = self.ridge.score - self._pull * reach
        if self._left_out:
            score = np.einsum("ij,ij->j", self._coefficients(fitted), self.ridge.design)
        if self.binary:  # averaged over its own uncertainty, so that no outlier's is extreme
            score = score / np.sqrt(1 + np.pi / 8 * reach / (1 - self._leverage[1]))
        result[fitted] = self._mean(score)
        for rows, values in self._other_rows(self.columns):
            design = self.predictors.design_at(self.terms, values, len(rows))
            result[rows] = self._mean((self._coefficients(rows) * design).sum(axis=0))
        return result

    def cross_fitted_at(self, values: np.ndarray) -> np.ndarray:
        """For each row, the prediction at other values of `columns` by the fit without it."""
        design, fitted = self.design_at(values), self.predictors.fitted
        score = (self._coefficients(np.arange(len(values))) * design).sum(axis=0)
        if not self._left_out:
            score[fitted] -= self._pull * np.einsum(
                "ij,ij->j", self._leverage[0], design[:, fitted]
            )
        return self._mean(score)

    def project(
        self,
        setting: Setting,
        population: np.ndarray,
        weights: np.ndarray,
        forced: Forced | None = None,
    ) -> Projection:
        """Predict under a setting, for the rows weighted by `population` (whose mean is 1).

        `weights` is a first guess at the correcting weights, such as inverse propensities. They
        come back tilted so as to balance the fit's own terms, which makes them account for the
        fit's error where it extrapolates.
        """
        fit = self
        if forced is not None:
            fit = copy.copy(self)
            fit.ridge = self.ridge.extended((forced.own * forced.rest)[:, self.predictors.fitted])
            for name in "_leverage", "_pull", "_left_out":
                vars(fit).pop(name, None)
        return fit._project(setting, population, weights, forced)

    def _project(
        self, setting: Setting, population: np.ndarray, weights: np.ndarray, forced: Forced | None
    ) -> Projection:
        predictors, ridge, fitted = self.predictors, self.ridge, self.predictors.fitted
        grid = dict(zip(setting.columns, setting.grid.T))
        points = predictors.design_at(self.terms, grid, len(setting.grid))
        rest = predictors.design(self.terms, without=setting.columns)
        if forced is not None:
            points, rest = (
                np.vstack([points, forced.points]),
                np.vstack([rest, forced.rest[:, fitted]]),
            )
        tilt = self._tilt(points, rest, setting.mix, population[fitted], weights[fitted])
        left_out, predictions, residuals = (
            self._left_out,
            np.empty(weights.shape),
            self.target.copy(),
        )
        spare = (residuals.copy(), predictions.copy()) if left_out else (residuals, predictions)
        leverage = left_out and self._of_rows(left_out.leverage, slice(None))
        means = np.zeros(len(setting.grid))
        result = Projection(predictions, means, residuals, weights.copy(), *spare, leverage)
        shares = population * predictors.counts * predictors.sampling
        shares /= shares.sum()

        def record(rows: np.ndarray, design: np.ndarray, rest: np.ndarray, fit: np.ndarray) -> None:
            if left_out and len(left_out.leverage) < _FEW_CLUSTERS:
                fit = ridge.coefficients[:, None]
            predicted = self._mean((rest * fit).T @ points)
            result.predictions[rows] = predicted @ setting.mix
            result.means[:] += shares[rows] @ predicted
            result.residuals[rows] -= self._mean((design * fit).sum(axis=0))
            result.weights[rows] += design.T @ tilt
            if left_out:
                whole = ridge.coefficients[:, None]
                reduced = whole - self._of_rows(left_out.corrections, rows)
                result.noise[rows] -= self._mean((design * reduced).sum(axis=0))
                result.steady[rows] = self._mean((rest * whole).T @ points) @ setting.mix

        own = 0 if left_out else self._leverage[0] * self._pull
        record(fitted, ridge.design, rest, self._coefficients(fitted) - own)
        for rows, values in self._other_rows(self.columns):
            chosen = {column: values.pop(column) for column in setting.columns}
            rest = predictors.design_at(self.terms, values, len(rows))
            seen = predictors.design_at(self.terms, chosen, len(rows))
            if forced is not None:
                rest = np.vstack([rest, forced.rest[:, rows]])
                seen = np.vstack([seen, forced.own[:, rows]])
            record(rows, rest * seen, rest, self._coefficients(rows))
        return result

    def balancing(self, values: np.ndarray, excess: np.ndarray) -> np.ndarray:
        """A weight for each row, under which the terms add up as `excess` weighs them at `values`.

        Added to other weights, it makes an average of predictions carry the fit's own error.
        """
        gap = np.zeros(len(self.terms))
        for start in range(0, len(excess), _CHUNK):
            design = self.design_at(values[start : start + _CHUNK])
            mean = self._mean(self.ridge.coefficients @ design)
            gap += design @ (
                excess[start : start + _CHUNK] * (mean - mean**2 if self.binary else 1)
            )
        return self._on_rows(self.ridge.inverse @ gap)

    def replicated(self, multipliers: np.ndarray) -> Replicated:
        """Refits under the multiplier bootstrap, each by one Newton step.

        `multipliers` is replicates by fitted rows.
        """
        solved, leverage = self._leverage
        spread = np.sqrt(self.predictors.weights * self.predictors.units / (1 - leverage))
        residuals = self.ridge.residual
        if self._left_out:
            corrections = self._of_rows(self._left_out.corrections, self.predictors.fitted)
            residuals = residuals + self.ridge.slope * (corrections * self.ridge.design).sum(axis=0)
            spread = self.predictors.weights
        refits = self.ridge.coefficients + multipliers @ (solved * (spread * residuals)).T

        def predict(values: np.ndarray) -> np.ndarray:
            if len(values) == 1:
                return self._predict(values[0], refits)
            return np.array([self._predict(*pair) for pair in zip(values, refits)])

        return predict

    def _tilt(
        self,
        points: np.ndarray,
        rest: np.ndarray,
        mix: np.ndarray,
        population: np.ndarray,
        weights: np.ndarray,
    ) -> np.ndarray:
        ridge = self.ridge
        wanted = (ridge.weights * population)[:, None]
        if self.binary:
            probability = logistic(rest.T @ (points * ridge.coefficients[:, None]))
            wanted = wanted * probability * (1 - probability)
        balanced = ridge.design @ ((ridge.weights * ridge.slope)[:, None] * weights)
        return ridge.inverse @ ((rest @ wanted * points) @ mix - balanced)

    @cached_property
    def _left_out(self) -> LeftOut | None:
        ridge = self.ridge
        if ridge.clusters is None:
            return None
        curvature, pulls = ridge.weights * ridge.slope, ridge.weights * ridge.residual
        most = 0.9 if self.binary else 0.99
        return leave_clusters_out(
            ridge.clusters, ridge.design, ridge.inverse, curvature, pulls, most
        )

    def _of_rows(self, by_cluster: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        """Each row's entry; 0 where its cluster had no part in the fit."""
        assert self.predictors.clusters is not None
        codes, known = self.predictors.clusters[rows], by_cluster.shape[-1]
        return by_cluster[..., codes.clip(max=known - 1)] * (codes < known)

    def _coefficients(self, rows: np.ndarray) -> np.ndarray:
        """Terms by rows: those of the fit without each row's cluster, or else the whole fit's."""
        whole = self.ridge.coefficients[:, None]
        return whole - self._of_rows(self._left_out.shifts, rows) if self._left_out else whole

    @cached_property
    def _leverage(self) -> tuple[np.ndarray, np.ndarray]:
        """The inverse Hessian times the design, and the leverage of one observation of each row."""
        solved = self.ridge.inverse @ self.ridge.design
        reach = np.einsum("ij,ij->j", solved, self.ridge.design)
        most = 0.95 if self.binary else 1 - 1e-9  # one Newton step cannot be trusted that far
        return solved, np.minimum(self.predictors.units * self.ridge.slope * reach, most)

    @cached_property
    def _pull(self) -> np.ndarray:
        """How hard each observation pulls the coefficients towards itself."""
        return self.predictors.units * self.ridge.residual / (1 - self._leverage[1])

    def _other_rows(self, columns: Sequence[int]) -> Iterator[tuple[np.ndarray, dict]]:
        """The rows that were not fitted, a chunk at a time."""
        others = np.delete(np.arange(len(self.target)), self.predictors.fitted)
        for start in range(0, len(others), _CHUNK):
            rows = others[start : start + _CHUNK]
            yield rows, {column: self.predictors.values[:, column][rows] for column in columns}

    def _mean(self, score: np.ndarray) -> np.ndarray:
        return logistic(score) if self.binary else self.centre + self.scale * score


def regress(
    values: np.ndarray,
    levels: Sequence[int] | np.ndarray,
    target: np.ndarray,
    *,
    binary: bool = False,
    weights: np.ndarray | None = None,
) -> Regression:
    """Regress `target` on complete columns that are as in a `Sample`. `weights` are counts."""
    return Regression(Predictors.of(values, levels, weights), range(len(levels)), target, binary)
