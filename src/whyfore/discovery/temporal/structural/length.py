"""The length of the window: the longest lag at which a link is probable."""

from itertools import compress

import numpy as np

from whyfore.discovery.temporal.structural.calibration import link_probabilities
from whyfore.discovery.temporal.structural.search import find_links
from whyfore.discovery.temporal.structural.terms import MOST_COLUMNS
from whyfore.discovery.temporal.structural.window import Size
from whyfore.stats.sample import Sample
from whyfore.table.clock import Clock

_USUAL, _LONGEST = 6, 36


def choose_max_lag(sample: Sample, clock: Clock, size: Size) -> tuple[int, int]:
    """That lag (at least 1), and the longest that was examined.

    Links within a step are left out, as they only pass the lagged ones on at the same lags.
    """
    # Each further lag costs a row of every unbroken stretch. A link between two series is worth
    # 15% of the rows, or 35% at the usual lags of long runs that skip steps; and a series' own long
    # memory a tenth.
    shares = 0.1, 0.15, 0.35
    cheap, affordable, dear = np.quantile(clock.history[clock.history > 0], shares).astype(int)
    width, run = len(sample.names), len(clock.run) // len(np.unique(clock.run))
    affordable = max(affordable, min(dear, _USUAL, run // 12))
    limit = max(1, min(_LONGEST, affordable, len(sample.values) // 12, MOST_COLUMNS // width - 1))
    banned, demanded = np.zeros((2, limit + 1, width, width), bool)
    banned[0], rows = True, np.flatnonzero(clock.history >= limit)
    found = find_links(sample, clock, rows, size, banned, demanded, shapes=2)
    probable = (found.log_odds > 0) & (link_probabilities(found) > 0.25)
    lags = [
        link.lag if link.source != link.target else min(link.lag, cheap)
        for link in compress(found.links, probable)
    ]
    return int(max([1, *lags])), int(limit)
