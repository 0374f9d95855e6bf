"""Which series have a unit root (are like random walks), and which of those are cointegrated.

The first is the augmented Dickey-Fuller test (Said and Dickey, 1984, doi:10.1093/biomet/71.3.599).
For the second, each series' change is regressed on the levels, in an error-correction model (Engle
and Granger, 1987, doi:10.2307/1913236). Doubt favours levels over differences: tests that are given
each series' own past stay valid on a random walk, and only lose some power.
"""

import math

import numpy as np

from whyfore.stats.time_series.detrending import DeterministicTerms
from whyfore.stats.time_series.lagging import lagged_correlation, select_forward

_MOST_PREDICTORS = 8


def may_have_unit_root(terms: DeterministicTerms) -> np.ndarray:
    """The series that forget slowly, and whose unit root is not rejected at about 1%."""
    return (terms.past.root > 0.8) & _not_rejected(terms, 11.8)


def has_unit_root(terms: DeterministicTerms) -> np.ndarray:
    """Those whose unit root is not rejected even at about 10%."""
    return (terms.past.root > 0.9) & _not_rejected(terms, 6.6)


def _not_rejected(terms: DeterministicTerms, plain: float) -> np.ndarray:
    """The square of a Dickey-Fuller critical value grows about evenly with each added term."""
    return terms.past.dickey_fuller > -math.sqrt(plain + 3.4 * terms.degree)


def cointegrated(terms: DeterministicTerms, unit_root: np.ndarray) -> np.ndarray:
    """The series with a unit root whose level helps to predict the change in some series."""
    past, width = terms.past, len(unit_root)
    changes = np.diff(terms.rest, axis=0, prepend=terms.rest[:1])
    order = max(past.order - 1, 1)
    correlation = lagged_correlation(np.hstack([changes, terms.rest]), past.rows, order)
    levels = 3 * width + np.arange(width)  # one step back
    # The changes compete, or a level would stand in for the change that is really linked.
    candidates = np.r_[levels, np.add.outer(2 * width * np.arange(1, order + 1), range(width)).flat]
    share = (10 + 4 * math.log(width)) / len(past.rows)
    tied = np.zeros(width, bool)
    for series in range(width):
        own = np.array([levels[series], *(2 * width * np.arange(1, past.order) + series)])
        chosen = select_forward(correlation, series, own, candidates, share, _MOST_PREDICTORS)
        if len(partners := np.intersect1d(chosen, levels)):
            tied[[series, *(partners - levels[0])]] = True
    return tied & unit_root
