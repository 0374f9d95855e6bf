"""PCMCI: lagged links (Runge et al., 2019, algorithms S1 and S2, doi:10.1126/sciadv.aau4996).

The momentary conditional independence (MCI) test of X(t-k) -> Y(t) is given the likely parents of
both ends, so autocorrelation does not inflate it. Where breaks or short runs would cost over a
tenth of the rows, parents from before `Series.depth` are left out of the conditions.
"""

import numpy as np

from whyfore.core.errors import require_between
from whyfore.core.parallel import parallel_map
from whyfore.discovery.learner import Found
from whyfore.discovery.temporal.links import Links
from whyfore.discovery.temporal.pcmci.pc1 import Conditions, pc1
from whyfore.discovery.temporal.preparation.series import Series
from whyfore.discovery.temporal.testing.significance import fdr_adjusted, level_for
from whyfore.discovery.temporal.testing.testers import NEVER, Tester, is_linear, tester_for

_CHANCE_CONDITIONS = 4  # how many candidates the default first stage keeps by chance, at most


def learn(
    series: Series,
    *,
    alpha: float | None = None,
    pc_alpha: float | None = None,
    test: str = "auto",
    fdr: bool = False,
) -> Found:
    """Find lagged links, assuming no hidden common cause and no contemporaneous link.

    Args:
        alpha: the level of the final tests; with `fdr`, the false discovery rate.
        pc_alpha: the level of the first stage, which chooses the conditions.
        fdr: adjust the p-values by Benjamini and Hochberg's method.
    """
    series.require_lagged_only("pcmci")
    alpha, notes = level_for(series, alpha, fdr)
    tester = tester_for(series, test, series.depth)
    if pc_alpha is None:
        # Each needless condition splits the rows, for any test but the linear one on whole rows.
        cheap = is_linear(series, test)
        candidates = series.width * series.max_lag
        pc_alpha = min(0.2, _CHANCE_CONDITIONS / candidates) if cheap else min(0.01, 1 / candidates)
    require_between("pc_alpha", pc_alpha, 0, 1)
    rows = len(series.rows(series.depth))
    chosen = pc1(tester, series.banned, series.demanded, pc_alpha, rows // 3)
    strength, p_values = mci_tests(tester, chosen, series.banned, series.jobs)
    if fdr:
        p_values = fdr_adjusted(p_values)
    details = {"rows": rows, "test": tester.name, "alpha": alpha, "pc_alpha": pc_alpha}
    notes += tester.notes
    return Links(series, strength, p_values).found(p_values <= alpha, notes, details)


def mci_tests(
    tester: Tester, chosen: Conditions, banned: np.ndarray, jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The effect size and p-value of every lagged link, over [lag, source, target]."""
    width, columns = tester.width, len(banned) * tester.width
    extras = chosen.parents_of(np.arange(columns), tester)
    # Tests that run side by side take as long as the largest.
    order = width + np.argsort((extras[width:] >= 0).sum(axis=1), kind="stable")
    results = np.full((2, columns, width), np.nan)

    def test_sources_of(target: int) -> None:
        sources = order[~banned.reshape(columns, width)[order, target]]
        found = tester.batch(target, chosen.parents[target], sources, extras[sources], NEVER)
        results[:, sources, target] = found.T

    # Threads cost more than they save on a small problem.
    large = columns * width * extras.shape[1] ** 2 > 10**7
    parallel_map(test_sources_of, range(width), jobs if large else 1, "Testing each link")
    return results[0].reshape(banned.shape), results[1].reshape(banned.shape)
