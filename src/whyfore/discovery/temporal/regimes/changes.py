"""The step after a time-series learner: find what changes, say so, and mend the default's graph."""

from dataclasses import replace

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.discovery.learner import Found, Learner
from whyfore.discovery.temporal.preparation.series import Series
from whyfore.discovery.temporal.regimes import screening
from whyfore.discovery.temporal.regimes.variances import variance_changes
from whyfore.discovery.temporal.regimes.window import (
    Context,
    Link,
    Neighbours,
    Window,
    contexts_of,
)
from whyfore.stats.standardising import standardised

ALPHA = 0.015  # family-wise, once for the graph's links and once for all the others
LOOKS_BACK = 5  # a link that cancels out does not show in the choice of the longest lag
MOST_SUSPECTS = 300


def learn_with_changes(learn: Learner, series: Series, *, amend: bool, look_back: bool) -> Found:
    """What `learn` finds, with the links that change.

    Args:
        amend: add those links to the graph, and direct its edges by the changes.
        look_back: also seek them past the graph's longest lag, where they are only listed.
    """
    found = learn(series)
    if series.chosen is not None and not amend:
        return found
    lags, enough = series.max_lag, 0.9 * len(series.rows(1))
    while look_back and lags < LOOKS_BACK and len(series.rows(lags + 1)) > enough:
        lags += 1
    rows, names = series.rows(lags), series.sample.names
    clock = series.clock.take(rows)
    if not (contexts := contexts_of(clock)):
        return found
    window = Window(np.ascontiguousarray(standardised(series.sample.values).T), rows)
    neighbours = Neighbours(found.graph, names)
    errors = screening.residuals_of(window, neighbours)
    uneven = np.zeros(series.width, bool)
    if any(neighbours.contemporaneous):
        uneven = np.any([screening.uneven(errors, context) for context in contexts], axis=0)
    suspects = _suspects(series, window, errors, uneven, neighbours, lags, contexts)
    points = variance_changes(errors, contexts[0]) if contexts[0].is_time else {}
    if suspects or (amend and any(neighbours.open)):
        from whyfore.discovery.temporal.regimes.amending import amended
        from whyfore.discovery.temporal.regimes.links import ChangingLinks
        from whyfore.discovery.temporal.regimes.reporting import reported

        links = ChangingLinks(window, neighbours, contexts)
        links.search(suspects, ALPHA)
        found = reported(amended(found, series, links, uneven) if amend else found, series, links)
        points = {at: row for at, row in points.items() if all(at != b for _, b in links.found)}
    if points := {at: row for at, row in points.items() if not series.sample.discrete[at]}:
        when = listed([f"{names[at]} near {clock.label(row)}" for at, row in points.items()], 4)
        text = f"There is evidence of a change point in the variance of {when}."
        note = Note("change-point", text, [names[at] for at in points])
        found = replace(found, notes=(*found.notes, note))
    return found


def _suspects(
    series: Series,
    window: Window,
    errors: np.ndarray,
    uneven: np.ndarray,
    neighbours: Neighbours,
    lags: int,
    contexts: list[Context],
) -> dict[Link, int]:
    """The links that are worth the full test, likeliest first, each with its family's size."""
    width, numeric = series.width, series.sample.levels <= 2
    screens = [screening.screen(window, errors, lags, context) for context in contexts]
    change = np.maximum.reduce([one for one, _ in screens])
    beyond = [series.banned[1:].all(axis=0)] * (lags - series.max_lag)
    allowed = ~np.vstack([*series.banned, *beyond]) & numeric
    allowed &= np.tile(numeric, lags + 1)[:, None]
    allowed[:width] &= ~screening.left_out_on_purpose(screens[0][1])
    drawn = np.zeros_like(allowed)
    for target in range(width):
        allowed[list(neighbours.contemporaneous[target]), target] = False
        drawn[list(neighbours.predictors(target)), target] = True
    drawn &= numeric & np.tile(numeric, lags + 1)[:, None]
    suspects = {}
    for family in drawn, allowed & ~drawn:
        tests = len(contexts) * max(int(np.count_nonzero(family)), 1)
        for source, target in np.argwhere(family & screening.worth_testing(change, ALPHA / tests)):
            suspects[int(source), int(target)] = tests
    # A link that changes, and is drawn the wrong way round, may show only as uneven noise.
    tests = len(contexts) * max(int(np.count_nonzero(drawn)), 1)
    for a, b in np.argwhere(drawn[:width] & (uneven | uneven[:, None])).tolist():
        suspects[a, b] = suspects[b, a] = tests
    change[:width][drawn[:width] < drawn[:width].T] = -np.inf  # after the way that is drawn
    likeliest = sorted(suspects, key=lambda link: -change[link])[:MOST_SUSPECTS]
    return {link: suspects[link] for link in likeliest}
