"""Fit the probabilities of the default for time series: `python -m benchmarks.fit_series`.

It prints `LINK` and `DIRECTION`. The search itself reads `DIRECTION`, so run it until that settles.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.series_families import FAMILIES, simulate
from whyfore import read_table
from whyfore.discovery.learner import Problem
from whyfore.discovery.preparation import prepare_sample
from whyfore.discovery.temporal.auto import candidates
from whyfore.discovery.temporal.preparation.series import prepare
from whyfore.discovery.temporal.structural.calibration import link_terms

SEEDS = range(50)
FITTED = [family for family in FAMILIES if family != "telemetry"]  # which is held out


def examples(family, seed):
    """The terms of each link and whether it is true; and the same for the directions."""
    frame, arrows, _ = simulate(family, seed)
    table = read_table(frame, time="step", unit="run" if "run" in frame else None)
    series = prepare(Problem(prepare_sample(table)[0]), None, True, True)[0]
    found, names = candidates(series), series.sample.names
    links, directions = [], []
    for (a, b), terms in link_terms(found).items():
        forward, backward = (names[a], names[b]) in arrows, (names[b], names[a]) in arrows
        links.append((terms, forward or (backward and (a, b) in found.directions)))
        if (a, b) in found.directions and forward != backward:
            directions.append((found.directions[a, b], forward))
    return links, directions


def fitted(rows):
    terms, true = map(np.array, zip(*rows))
    return LogisticRegression(C=10, fit_intercept=False).fit(terms, true).coef_[0].round(2)


if __name__ == "__main__":
    found = [examples(family, seed) for family in FITTED for seed in SEEDS]
    for name, part in zip(("LINK", "DIRECTION"), zip(*found)):
        print(name, fitted([row for rows in part for row in rows]).tolist())
