"""Structural equations h(y) = f(causes) + noise, fitted on demand and cached.

The monotone h is piecewise linear, with bends at `knots`. With none, the noise is additive;
with some, the variables are normal scores.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whyfore.core.bitsets import members
from whyfore.discovery.functional.likelihood import best_slopes, entropy, gaussian_slopes, residuals
from whyfore.discovery.functional.stepwise import project, select
from whyfore.discovery.functional.terms import tabulate
from whyfore.stats.missing import complete_cases
from whyfore.stats.ranks import normal_scores
from whyfore.stats.sample import Sample
from whyfore.stats.splines import splines_for
from whyfore.stats.standardising import standardised

_DECISIVE = 2  # a difference in log-likelihood of this many times ln n
_EDGE = 2  # a parent's penalty in deviance, as a multiple of ln n
_FEWEST_ROWS = 20
_NO_GRADIENT = np.empty(0, np.float32)


class Mechanism(NamedTuple):
    """A fitted equation: its residuals, its penalised negative log-likelihood, and its causes."""

    noise: np.ndarray
    cost: float
    parents: int


class Fits:
    """Fits of one variable on others, on the complete cases.

    The first `causes` variables can be causes, with at most `products` terms for interactions.
    """

    def __init__(self, sample: Sample, knots: np.ndarray, causes: int, products: int) -> None:
        sample = complete_cases(sample, least=_FEWEST_ROWS)
        self.knots, self.counts, self.size = knots, sample.counts, sample.size
        self.weights = sample.weights
        self.values = standardised(sample.values, sample.counts)
        self.decisive, self.edge = _DECISIVE * math.log(self.size), _EDGE * math.log(self.size)
        self.effects = _untied(sample) if len(knots) else self.values
        columns, shares = self.effects.T, self.weights / self.size
        atoms = [splines_for(one, 0, self.weights).atoms(one) for one in sample.values.T[:causes]]
        ends = np.concatenate([[-np.inf], knots, [np.inf]])[:, None]
        ramps = columns[:, None].clip(ends[:-1], ends[1:]).reshape(-1, len(shares))
        self._terms = tabulate(atoms, products, ramps, shares)
        self._shares, places = shares.astype(np.float32), knots.searchsorted(columns)
        self._on_ramp = [np.bincount(own, shares, len(knots) + 1) for own in places]
        self._bandwidths = [_bandwidth(column, self.weights) for column in columns]
        self._fits: dict[tuple[int, int], Mechanism] = {}
        self._best: dict[tuple[int, int], Mechanism] = {}

    def fit(self, child: int, parents: int) -> Mechanism:
        """The equation on those of `parents` that least squares has a use for."""
        if (found := self._fits.get((child, parents))) is None:
            used, penalty, slopes, (places, mixes, left) = self._select(child, parents, self.edge)
            values, shares = self._terms.values, self._shares
            if used and len(self.knots):
                on_ramp = self._on_ramp[child]
                noise, cost = best_slopes(
                    values,
                    places,
                    mixes,
                    left,
                    slopes,
                    on_ramp,
                    shares,
                    self.size,
                    self._bandwidths[child],
                )
            else:
                noise = residuals(values, places, mixes, np.ones(len(slopes)))
                cost = entropy(noise, shares, self._bandwidths[child], _NO_GRADIENT)
            found = Mechanism(noise, cost * self.size + penalty / 2, used)
            self._fits[child, parents] = found
        return found

    def proposed(self, child: int, allowed: int) -> int:
        """The parents that least squares picks at half the penalty."""
        return self._select(child, allowed, self.edge / 2)[0]

    def best(self, child: int, allowed: int) -> Mechanism:
        """The likeliest equation that is left when proposed parents are dropped one by one."""
        if (found := self._best.get((child, allowed))) is None:
            found = self.fit(child, self.proposed(child, allowed))
            while found.parents:
                fewer = (self.fit(child, found.parents ^ 1 << v) for v in members(found.parents))
                if (other := min(fewer, key=lambda one: one.cost)).cost > found.cost:
                    break
                found = other
            self._best[child, allowed] = found
        return found

    def gain_of_swap(self, shared: int, cause: int, effect: int) -> float:
        """How much likelier the reverse of an edge is, when both ends have `shared` as parents."""

        def cost(a: int, b: int) -> float:
            return self.fit(a, shared).cost + self.fit(b, shared | 1 << a).cost

        return cost(cause, effect) - cost(effect, cause)

    def cost_of(self, child: int, noise: np.ndarray) -> float:
        """The negative log-likelihood of any centred residuals."""
        return self.size * entropy(
            noise.astype(np.float32), self._shares, self._bandwidths[child], _NO_GRADIENT
        )

    def _select(
        self, child: int, allowed: int, edge: float
    ) -> tuple[int, float, np.ndarray, tuple[np.ndarray, ...]]:
        """Choose terms and slopes in turn, as if the noise were Gaussian."""
        _, covariance, variables, penalties = self._terms
        slopes = np.ones(len(self.knots) + 1)
        first = len(variables) + child * len(slopes)
        for _ in range(2 if len(self.knots) else 1):
            chosen, used, penalty = select(
                covariance, variables, penalties, allowed, first, slopes, self.size, edge
            )
            projection = project(covariance, chosen, first, len(slopes))
            if used and len(self.knots):
                slopes = gaussian_slopes(projection[2], self._on_ramp[child], self.size)
        return used, penalty, slopes, projection


def _untied(sample: Sample) -> np.ndarray:
    """Normal scores with ties in a random order, or h would gain by stretching around each tie."""
    values, ordered = sample.values, np.sort(sample.values, axis=0)
    if (tied := (ordered[1:] == ordered[:-1]).any(axis=0)).any():
        jitter = np.empty(values.shape)
        jitter[np.lexsort(values.T)] = np.random.default_rng(0).random(values.shape)
        values = normal_scores(replace(sample, values=values + 1e-7 * jitter * tied), tied).values
    return standardised(values, sample.counts)


def _bandwidth(values: np.ndarray, counts: np.ndarray) -> float:
    """For the density of a variable's noise. Its commonest value must not stand out as a spike."""
    commonest = np.bincount(np.unique(values, return_inverse=True)[1], counts).max()
    return float(max(0.45 * counts.sum() ** -0.2, 3.5 * commonest / counts.sum()))
