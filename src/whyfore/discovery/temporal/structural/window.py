"""Each series regressed on its causes in the window, chosen by one criterion.

The criterion is -2 log posterior, roughly: n times the log residual variance, an Occam penalty for
each term, and the log prior odds of each cause and of its lag. The prior falls with the lag, so a
longer window hardly raises the bar for a short link. Only the Gram matrix of the terms is read.
"""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from whyfore.discovery.temporal.structural.stepwise import stepwise
from whyfore.discovery.temporal.structural.terms import AVERAGE, CURVE, FACTOR, PLAIN, Terms
from whyfore.stats.standardising import standardised
from whyfore.stats.time_series.lagging import lagged_correlation

EFFECT = 0.25  # a typical link's partial correlation
_SAME_STEP = 0.4  # the prior share of the links that act within a step
_CURVE, _AVERAGE = 5.0, 2.5  # the further penalties of those terms
_SLACK = 2.0  # the search is this much more lenient than the prior, which the links then revise
_MOST_TERMS = 30


class Size(NamedTuple):
    """The share of a row that detrending leaves free, and that shared volatility leaves of that."""

    free: float
    effective: float


class Regression(NamedTuple):
    """One response on its chosen columns, which are `lag * terms + term`."""

    response: int
    columns: np.ndarray
    slopes: np.ndarray
    cost: float


class Window:
    """The terms at every lag on some rows. `banned` and `demanded` run over [lag, source, target].

    Attributes:
        freedom, size: the degrees of freedom, and the effective sample size.
        lags, owners, terms: what each column holds.
        starts: where each run begins among the rows.
        shares: the prior share of the links at each lag.
    """

    def __init__(
        self,
        terms: Terms,
        runs: np.ndarray,
        rows: np.ndarray,
        size: Size,
        banned: np.ndarray,
        demanded: np.ndarray,
    ) -> None:
        self.source, self.rows, self.freedom = terms, rows, len(rows) * size.free
        self.size = max(self.freedom * size.effective - 4, 3.0)
        self.starts = np.flatnonzero(np.diff(runs[rows], prepend=-1))
        self.banned, self.demanded = banned, demanded
        depth, self.width = len(banned) - 1, banned.shape[1]
        self.correlation = lagged_correlation(terms.values.T, rows, depth)
        self.lags, self.terms = np.divmod(np.arange(len(self.correlation)), len(terms.owners))
        self.owners = terms.owners[self.terms]
        self.groups = self.owners + 1
        lags = np.arange(1, depth + 1)
        self.shares = np.r_[_SAME_STEP, (1 - _SAME_STEP) / (lags * (lags + 1))]
        self.occam = math.log1p(self.size * EFFECT**2)
        choices = np.bincount(terms.owners[terms.kinds == PLAIN] + 1).clip(1)[self.groups]
        kinds = terms.kinds[self.terms]
        self.term_penalties = self.occam + np.where(kinds == CURVE, _CURVE, 2 * np.log(choices))
        self.term_penalties[kinds == AVERAGE] += np.where(self.lags == 1, _AVERAGE, np.inf)[
            kinds == AVERAGE
        ]
        self.cross_penalties = self.term_penalties - 2 * np.log(self.shares[self.lags])
        self.own_penalties = self.term_penalties + 6 * np.log(np.maximum(self.lags, 1))
        self.own_penalties[kinds == AVERAGE] = np.inf
        self.responses = [terms.responses(series).tolist() for series in range(self.width)]
        self.has_factors = FACTOR in terms.kinds
        self.cross_penalties[kinds == FACTOR] = self.own_penalties[kinds == FACTOR]

    def fit(self, target: int, same_step: Collection[int]) -> list[Regression]:
        """The best causes of a series among the past, and among these series at its own step."""
        allowed = np.zeros((len(self.banned), self.width + 1), bool)
        allowed[1:], allowed[0, list(same_step)] = True, True
        allowed[:, :-1] &= ~self.banned[..., target]
        penalties = np.where(self.owners == target, self.own_penalties, self.cross_penalties)
        penalties[~allowed[self.lags, self.owners]] = np.inf
        lags, sources = np.nonzero(self.demanded[..., target])
        return [
            fit
            for fit, _ in self._regress(target, lags * len(self.source.owners) + sources, penalties)
        ]

    def partial_correlations(self, target: int, columns: np.ndarray) -> np.ndarray:
        """Over [lag, source]: that of its strongest term with the series, given these columns."""
        fits = self._regress(target, columns, np.full(len(self.lags), np.inf))
        partials = np.array([partial for _, partial in fits])
        partial = partials[np.abs(partials).argmax(axis=0), np.arange(len(self.lags))]
        plain = self.source.kinds[self.terms] == PLAIN
        shown = np.union1d(np.flatnonzero(plain), columns[self.owners[columns] >= 0])
        shown = shown[np.argsort(np.abs(partial[shown]), kind="stable")]
        found = np.zeros((len(self.banned), self.width))
        found[self.lags[shown], self.owners[shown]] = partial[shown]
        return found

    def _regress(
        self, target: int, forced: np.ndarray, penalties: np.ndarray
    ) -> Iterator[tuple[Regression, np.ndarray]]:
        responses = self.responses[target]
        odds = 2 * math.log(max(self.width - 2, 1) * len(responses)) - _SLACK
        group_penalties = np.full(self.width + 1, max(odds, 0.0))
        group_penalties[[0, target + 1]] = 0
        most = int(min(_MOST_TERMS, self.size / 5 + 1))
        for place, response in enumerate(responses):
            given = np.concatenate([np.array(responses[:place], int), forced])
            arguments = given, penalties, self.groups, group_penalties, self.size, most
            columns, slopes, cost, partial = stepwise(self.correlation, response, *arguments)
            yield Regression(response, columns, slopes, cost), partial

    def explain(self, series: np.ndarray, values: np.ndarray) -> None:
        """From now on, regress these values on the past in the place of those series."""
        scores = standardised(values[:, self.rows].T).T / len(self.rows)
        for lag in range(1, len(self.banned)):
            columns = np.flatnonzero(self.lags == lag)
            self.correlation[series[:, None], columns] = products = scores @ self.values(columns).T
            self.correlation[columns, series[:, None]] = products

    def own_past(self, target: int) -> np.ndarray:
        """The columns of a series' last few values, and of their moving average."""
        kinds = self.source.kinds[self.terms]
        recent = np.where(kinds == PLAIN, self.lags <= 2, (kinds == AVERAGE) & (self.lags == 1))
        return np.flatnonzero((self.owners == target) & (self.lags > 0) & recent)

    def values(self, columns: np.ndarray) -> np.ndarray:
        """The columns by the rows, standardised as the Gram matrix has them."""
        values = self.source.values
        starts = self.terms[columns] * values.shape[1] - self.lags[columns]
        found = values.take(starts[:, None] + self.rows)
        found -= found.sum(axis=1, keepdims=True) / len(self.rows)
        squares = np.einsum("ij,ij->i", found, found) / len(self.rows)
        found *= (np.maximum(squares, 1e-20) ** -0.5 * (squares > 1e-13))[:, None]
        return found

    def residuals(self, fit: Regression) -> np.ndarray:
        values = self.values(np.append(fit.columns, fit.response))
        return values[-1] - fit.slopes @ values[:-1]
