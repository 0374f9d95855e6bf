"""The default for time series: the links of a structural vector autoregression that are probable.

`structural/` finds them and their probabilities. A link within a step is drawn without a direction
unless one is likely.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import chdtrc, erfc, expit

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.discovery.learner import Found
from whyfore.discovery.temporal.links import Links, separator_by_name
from whyfore.discovery.temporal.preparation.series import Series
from whyfore.discovery.temporal.structural.calibration import link_probabilities
from whyfore.discovery.temporal.structural.directions import DIRECTION
from whyfore.discovery.temporal.structural.evidence import Link
from whyfore.discovery.temporal.structural.search import Candidates, find_links
from whyfore.discovery.temporal.structural.terms import AVERAGE, CURVE, PLAIN
from whyfore.stats.missing import pairwise_notes

DRAWN, DIRECTED = 0.5, 0.75  # the least probability of a link, and of its direction

Pair = tuple[str, str]


def learn(
    series: Series, *, alpha: float | None = None, test: str = "auto", fdr: bool = False
) -> Found:
    """Find the probable links. `alpha`, `test` and `fdr` ask for tests, and so for PCMCI+."""
    if alpha is None and test == "auto" and fdr is False:
        return probable_links(series)
    from whyfore.discovery.temporal.pcmci import pcmci_plus

    found = pcmci_plus.learn(series, alpha=alpha, test=test, fdr=fdr)
    told = Note("chose-method", "Chose pcmci+, as `alpha`, `test` and `fdr` are options of tests.")
    return replace(found, method="pcmci+", notes=(told, *found.notes))


def candidates(series: Series) -> Candidates:
    rows, size = series.rows(series.max_lag), series.stationary.size
    return find_links(series.sample, series.clock, rows, size, series.banned, series.demanded)


def probable_links(series: Series) -> Found:
    found = candidates(series)
    probabilities = np.where(series.demanded, 1, np.full(series.banned.shape, np.nan))
    for link, probability in zip(found.links, link_probabilities(found)):
        probabilities[link.place] = np.fmax(probabilities[link.place], probability)
    present = probabilities > DRAWN
    links = [link for link in found.links if present[link.place]]
    directions = {
        (a, b): 1.0 if series.banned[0, b, a] else float(expit(terms @ DIRECTION))
        for (a, b), terms in found.directions.items()
        if present[0, a, b]
    }
    for (a, b), probability in directions.items():
        present[0, b, a] = probability < DIRECTED
    probabilities[0] = np.fmax(probabilities[0], probabilities[0].T)

    causes: list[list[int]] = [[] for _ in range(series.width)]
    for link in links:
        causes[link.target] += link.columns.tolist()
    named = {(series.node(a), series.node(b)): one for (a, b), one in directions.items()}
    details = {"direction_probabilities": {" -> ".join(pair): one for pair, one in named.items()}}
    if not series.stationary.ranked:  # which have no units
        details["coefficients"] = _coefficients(series, found, causes)
    notes, curved = _notes(series, found, links)
    strength, p_values = _figures(series, found, causes)
    result = Links(series, strength, p_values, probabilities).found(present, notes, details)
    return replace(
        result,
        reason=partial(_reason, result, named, curved),
        separator=partial(separator_by_name, series, partial(_separator, present)),
    )


def _figures(series: Series, found: Candidates, causes: list[list[int]]) -> np.ndarray:
    """Every link's partial correlation given its target's causes, and its p-value."""
    window = found.window
    given = (np.r_[own, found.factors[at]].astype(int) for at, own in enumerate(causes))
    partials = (window.partial_correlations(at, own) for at, own in enumerate(given))
    strength = np.stack([*partials], axis=2)
    p_values = erfc(np.sqrt(-window.size / 2 * np.log1p(-np.minimum(strength**2, 1 - 1e-15))))
    figures, within = np.array([strength, p_values]), np.zeros(strength.shape[1:], bool)
    for link in found.links:
        figures[1][link.place] = chdtrc(len(link.columns), link.statistic)
        within[link.place[1:]] |= not link.lag
    # A pair within a step has one figure: its link's, or else the weaker of the two.
    weaker = np.abs(strength[0]) <= np.abs(strength[0]).T
    figures[:, 0] = np.where(within | weaker & ~within.T, figures[:, 0], figures[:, 0].mT)
    if window.has_factors:
        figures[:, 0, ~series.demanded[0]] = np.nan
    return figures


def _coefficients(series: Series, found: Candidates, causes: list[list[int]]) -> dict[str, float]:
    """The slopes, in the series' units, of the series whose causes all act through their values."""
    window, spread, slopes = found.window, found.window.source.spread, {}
    valued = np.r_[series.sample.levels <= 2, False]
    linear = (window.source.kinds[window.terms] == PLAIN) & valued[window.owners]
    for target, own in enumerate(causes):
        if own and valued[target] and linear[own].all():
            given = np.r_[own, found.factors[target]]
            among = window.correlation[np.ix_(given, given)]
            fitted = np.linalg.lstsq(among, window.correlation[given, target])[0]
            for lag, source, slope in zip(window.lags[own], window.owners[own], fitted):
                edge = f"{series.node(lag * series.width + source)} -> {series.node(target)}"
                slopes[edge] = float(slope * spread[target] / spread[source])
    return slopes


def _notes(series: Series, found: Candidates, links: list[Link]) -> tuple[list[Note], set[Pair]]:
    """The notes, and the links that have a curve."""
    window, names, notes = found.window, series.sample.names, []

    def having(kind: int) -> tuple[list[Pair], list[str]]:
        own = [one for one in links if kind in window.source.kinds[window.terms[one.columns]]]
        pairs = [(series.node(a.lag * series.width + a.source), series.node(a.target)) for a in own]
        return pairs, sorted({names[at] for one in own for at in one.place[1:]})

    if window.has_factors:
        text = (
            "Most series move together within a step, and no one of them explains that. So hidden "
            "factors were estimated and allowed for, and only lagged links were sought."
        )
        notes.append(Note("common-factors", text))
    curved, concerned = having(CURVE)
    if curved:
        links_named = listed(map(" -> ".join, curved), 5)
        text = f"Nonlinear links, whose strength may be that of a curve: {links_named}."
        notes.append(Note("nonlinear-links", text, concerned))
    spread, concerned = having(AVERAGE)
    if spread:
        text = (
            "Distributed lags (effects that fade over several steps, of which the first is drawn): "
            f"{listed(map(' -> '.join, spread), 5)}."
        )
        notes.append(Note("distributed-lags", text, concerned))
    return [*notes, *pairwise_notes(series.sample)], {*curved}


def _separator(present: np.ndarray, pair: tuple[int, int]) -> list[int] | None:
    """The later node's causes; within a step, those of the one that is no cause of the other."""
    from scipy.sparse.csgraph import breadth_first_order

    (earlier, later), causes = pair, present.reshape(-1, present.shape[2])
    if earlier < len(present[0]) and earlier in breadth_first_order(present[0], later)[0]:
        earlier, later = later, earlier
    return None if causes[earlier, later] else np.flatnonzero(causes[:, later]).tolist()


def _reason(found: Found, directions: dict[Pair, float], curved: set[Pair], a: str, b: str) -> str:
    sentences = [found.reason(a, b)] if found.reason else []
    for pair in ((a, b), (b, a)):
        if pair in curved:
            sentences.append("They are joined nonlinearly.")
        if pair in directions:
            sentences.append(
                f"The direction {' -> '.join(pair)} has probability {directions[pair]:.2f}."
            )
    return " ".join(sentences)
