"""The evidence for each chosen link, from the rows themselves.

The Gram matrix takes the noise for independent and of one size. Here each link's likelihood-ratio
statistic is divided by its variance inflation, as in a sandwich estimator, so that spikes that
coincide, shared spells of volatility and a memory that the window misses make no link.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from whyfore.core.compiling import kernel
from whyfore.discovery.temporal.structural.window import Regression, Window

_MEMORY = 15  # the lags over which autocorrelation inflates a variance
_FEWEST_RUNS = 4
_PERSISTENCE = 3.0  # near a unit root a t statistic has Dickey and Fuller's wider tails


class Link(NamedTuple):
    """`statistic` is the robust χ² of its `columns`, and `joint` that of its source at all lags."""

    lag: int
    source: int
    target: int
    columns: np.ndarray
    statistic: float
    joint: float

    @property
    def place(self) -> tuple[int, int, int]:
        return self.lag, self.source, self.target


def links_into(window: Window, target: int, fits: list[Regression]) -> list[Link]:
    """The links of a series' regressions. With labels, each has its clearest label's evidence."""
    links = (link for fit in fits for link in _links(window, target, fit))
    return [*{link.place: link for link in sorted(links, key=lambda link: link.joint)}.values()]


def unaided(window: Window, fits: list[Regression], link: Link) -> float:
    """A link's χ² given only its target's own past, and any hidden factors."""
    statistics = []
    for fit in (fit for fit in fits if np.isin(link.columns, fit.columns).all()):
        kept = fit.columns[np.isin(window.owners[fit.columns], (-1, link.target))]
        columns = np.r_[link.columns, np.union1d(kept, window.own_past(link.target))]
        test = _Tests(window, link.target, fit.response, columns)
        statistics.append(test(np.arange(len(link.columns))))
    return max(statistics)


def _links(window: Window, target: int, fit: Regression) -> Iterator[Link]:
    owners, lags = window.owners[fit.columns], window.lags[fit.columns]
    guarded = plain = _Tests(window, target, fit.response, fit.columns)
    # Another series must not stand in for a part of the target's own past that was too faint to
    # pick.
    if np.any((owners != target) & (owners >= 0)):
        columns = np.array(
            [*dict.fromkeys(fit.columns.tolist() + window.own_past(target).tolist())]
        )
        guarded = _Tests(window, target, fit.response, columns)
    for source in sorted({*owners.tolist()} - {-1}):
        own = (owners == source) & ((lags > 0) | (source != target))
        used, test = sorted({*lags[own].tolist()}), plain if source == target else guarded
        joint = test(np.flatnonzero(own)) if source != target else 0.0
        for lag in used:
            among = np.flatnonzero(own & (lags == lag))
            alone = joint if len(used) == 1 and source != target else test(among)
            yield Link(lag, source, target, fit.columns[among], alone, joint or alone)


class _Tests:
    """Robust tests of some of a regression's columns, given the others."""

    def __init__(self, window: Window, target: int, response: int, columns: np.ndarray) -> None:
        self.window, self.target, self.columns = window, target, columns
        values = window.values(np.append(columns, response))
        self.values, self.response = values[:-1], values[-1]
        among = window.correlation[columns[:, None], columns]
        self.inverse = np.linalg.inv(among + 1e-10 * np.eye(len(columns)))
        self.slopes = self.inverse @ window.correlation[columns, response]
        self.residuals = self.response - self.slopes @ self.values
        self.memory = _memory(autocorrelations(self.response))

    def __call__(self, places: np.ndarray) -> float:
        """On the rows where the response and those columns, of one source, were observed."""
        window, inverse, columns = self.window, self.inverse, self.columns[places]
        weights = np.linalg.solve(inverse[places][:, places], self.slopes[places])
        explained = inverse[:, places] @ weights @ self.values
        without, source = explained + self.residuals, window.owners[columns[0]]
        rows = window.source.seen[self.target].take(window.rows)
        for lag in set(window.lags[columns].tolist()):
            rows &= window.source.seen[source].take(window.rows - lag)
        correlations = autocorrelations(explained)
        inflation = max(1 + 2 * correlations @ autocorrelations(without), 1)
        if source != self.target:
            inflation = max(inflation, _between_runs(explained * without, window.starts))
            memory = min(_memory(correlations), self.memory)
            inflation *= 1 + _PERSISTENCE * (memory - 1) / len(rows)
        size = np.count_nonzero(rows) - len(rows) + window.freedom - len(self.columns) - 1.5
        return _robust(explained[rows], without[rows], size) / inflation


def _between_runs(products: np.ndarray, starts: np.ndarray) -> float:
    """The inflation of a sum's variance when each run is a cluster."""
    if len(starts) < _FEWEST_RUNS:
        return 1.0
    centred = products - products.mean()
    sums = np.add.reduceat(centred, starts)
    return sums @ sums / (centred @ centred + 1e-300) * len(starts) / (len(starts) - 1)


def _memory(correlations: np.ndarray) -> float:
    """The integrated autocorrelation time."""
    first = min(correlations[0], 0.999)
    return max((1 + first) / (1 - first), 1 + 2 * correlations.sum(), 1)


@kernel(fastmath=True)
def autocorrelations(values: np.ndarray) -> np.ndarray:
    products = np.empty(min(_MEMORY, len(values) // 8 + 1) + 1)
    for lag in range(len(products)):
        total, later = 0.0, values[lag:]
        for row in range(len(later)):
            total += later[row] * values[row]
        products[lag] = total if lag == 0 else total / max(products[0], 1e-300)
    return products[1:]


@kernel(fastmath=True)
def _robust(x: np.ndarray, y: np.ndarray, size: float) -> float:
    """The χ² of a correlation, over the inflation of its variance by uneven spread."""
    if size < 2:
        return 0.0
    x_sum = y_sum = xx = yy = xy = squares = 0.0
    for row in range(len(x)):
        x_sum, y_sum = x_sum + x[row], y_sum + y[row]
    for row in range(len(x)):
        a, b = x[row] - x_sum / len(x), y[row] - y_sum / len(x)
        xx, yy, xy, squares = xx + a * a, yy + b * b, xy + a * b, squares + (a * b) ** 2
    scale = xx * yy + 1e-300
    explained = min(max(xy, 0.0) ** 2 / scale, 1 - 1e-9)
    # For normal variables the mean squared product is 1 + 2r².
    inflation = len(x) * squares / scale / (1 + 2 * explained)
    return -size * math.log1p(-explained) / max(inflation, 1.0)
