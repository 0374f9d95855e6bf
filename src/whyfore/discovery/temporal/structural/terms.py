"""The terms through which a series may act: its value or its labels, two curves (a valley and a
step), and a moving average, for an effect that is spread over the lags (a distributed lag)."""

from typing import NamedTuple

import numpy as np

from whyfore.stats.sample import Sample
from whyfore.stats.standardising import moments, standardised
from whyfore.table.clock import Clock

PLAIN, CURVE, AVERAGE, FACTOR = range(4)
MOST_COLUMNS = 2_500  # terms times lags, as far as the plain terms allow
_MOST_LABELS, _DECAY = 12, 0.7


class Terms(NamedTuple):
    """Standardised terms by rows. Term i is the value of series i, or its commonest label.

    Attributes:
        owners: each term's series; -1 for a hidden factor.
        kinds: what each term is.
        seen: series by rows, False where a value was missing and the terms hold a forecast.
        spread: each series' standard deviation.
    """

    values: np.ndarray
    owners: np.ndarray
    kinds: np.ndarray
    seen: np.ndarray
    spread: np.ndarray

    def responses(self, series: int) -> np.ndarray:
        """The terms that stand for a series as an effect. The last label follows from the rest."""
        own = np.flatnonzero((self.owners == series) & (self.kinds == PLAIN))
        return own[: max(len(own) - 1, 1)]

    def with_factors(self, factors: np.ndarray) -> "Terms":
        return self._replace(
            values=np.vstack([self.values, factors]),
            owners=np.r_[self.owners, np.full(len(factors), -1)],
            kinds=np.r_[self.kinds, np.full(len(factors), FACTOR)],
        )


def make_terms(sample: Sample, clock: Clock, depth: int, shapes: int = 3) -> Terms:
    """The plain terms, and as many other shapes as a window of this depth has room for."""
    seen = ~np.isnan(sample.values.T)
    plain, owners = [*sample.values.T], [*range(len(seen))]
    for series in np.flatnonzero(sample.levels > 2).tolist():
        codes, counts = np.unique(plain[series][seen[series]], return_counts=True)
        common = codes[np.argsort(-counts, kind="stable")[:_MOST_LABELS], None]
        plain[series], *others = np.where(seen[series], plain[series] == common, np.nan)
        plain += others
        owners += [series] * len(others)
    blocks, kinds = [standardised(np.array(plain).T).T], [PLAIN] * len(plain)
    scores = blocks[0][numeric := np.flatnonzero(sample.levels == 0)]
    room = (MOST_COLUMNS // (depth + 1) - len(plain)) // max(len(numeric), 1)
    makers = (
        (CURVE, lambda: _less_its_line(np.sqrt(0.25 + np.minimum(scores**2, 16)), scores)),
        (AVERAGE, lambda: _moving_averages(_with_forecasts(scores.copy(), clock), clock)),
        (CURVE, lambda: _less_its_line(np.tanh(2 * scores), scores)),
    )
    for kind, make in makers[: np.clip(room, 0, shapes) if len(numeric) else 0]:
        blocks.append(make())
        owners += numeric.tolist()
        kinds += [kind] * len(numeric)
    values = _with_forecasts(np.ascontiguousarray(np.vstack(blocks)), clock)
    return Terms(values, np.array(owners), np.array(kinds), seen, moments(sample.values)[1])


def _moving_averages(scores: np.ndarray, clock: Clock) -> np.ndarray:
    """Exponential moving averages, which start afresh after each break in time."""
    from scipy.signal import lfilter

    averages = lfilter([1 - _DECAY], [1, -_DECAY], scores)
    starts = np.arange(scores.shape[1]) - clock.history
    return averages + _DECAY**clock.history * (scores - averages)[:, starts]


def _less_its_line(curves: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """What the curves add to a line, which is nothing where a series has only two values."""
    slopes, _ = moments((curves * scores).T)
    rest = (curves - slopes[:, None] * scores).T
    centre, spread = moments(rest)
    return ((rest - centre) / np.where(spread > 1e-4, spread, np.inf)).T


def _with_forecasts(values: np.ndarray, clock: Clock) -> np.ndarray:
    """Fill in missing values from the last one seen. Interpolation would leak the future."""
    rows = np.arange(values.shape[1])
    for term in (values[at] for at in np.flatnonzero(np.isnan(values).any(axis=1))):
        seen = ~np.isnan(term)
        last = np.maximum.accumulate(np.where(seen, rows, 0))
        term[~seen] = 0
        memory = term[1:] @ term[:-1] / max(term[:-1] ** 2 @ seen[1:], 1e-9)
        steps = (rows - last)[~seen]
        forecasts = term[last[~seen]] * np.clip(memory, -1, 1) ** steps
        term[~seen] = forecasts * (steps <= clock.history[~seen])
    return values
