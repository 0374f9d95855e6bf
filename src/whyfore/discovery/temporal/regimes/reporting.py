"""The links that change, as a table with a row for each regime, and as notes."""

from dataclasses import replace

import numpy as np

from whyfore.core.errors import counted, listed
from whyfore.core.notes import Note
from whyfore.discovery.learner import Found
from whyfore.discovery.temporal.preparation.series import Series
from whyfore.discovery.temporal.regimes.links import ChangingLinks
from whyfore.stats.standardising import moments


def reported(found: Found, series: Series, links: ChangingLinks) -> Found:
    names, spread = series.sample.names, moments(series.sample.values)[1]
    clock, rows = series.clock.take(links.window.rows), []
    told: dict[bool, list[tuple[str, str, str]]] = {True: [], False: []}
    for link, regimes in sorted(links.found.items(), key=lambda item: item[1].p_value):
        (lag, source), target = divmod(link[0], series.width), link[1]
        is_time, order, starts = regimes.context.is_time, regimes.context.order, []
        for label, (slope, strength) in enumerate(links.fits(link)):
            own = order[regimes.labels[order] == label]
            start, end = (clock.label(own[at(clock.step[own])]) for at in (np.argmin, np.argmax))
            units = () if is_time else tuple(map(clock.unit, np.unique(clock.run[own])))
            slope *= spread[target] / spread[source]
            place, where = (names[source], names[target], lag), (start, end, units, len(own))
            rows.append((*place, *where, slope, strength, regimes.p_value))
            starts.append(start)
        what = f"the relation of {names[target]} to {names[source]} at lag {lag}"
        what = f"near {listed(starts[1:], 3)}, in {what}" if is_time else what
        told[is_time].append((what, names[source], names[target]))

    def some(is_time: bool) -> tuple[str, list[str]]:
        whats, more = [what for what, *_ in told[is_time]], len(told[is_time]) - 3
        whats[3:] = [f"and in {counted(more, 'more link')}"] * (more > 0)
        concerned = dict.fromkeys(name for _, *ends in told[is_time] for name in ends)
        return "; ".join(whats), list(concerned)

    notes, advice = found.notes, "An effect estimated from all the rows averages over them."
    if told[True]:
        text = f"There is evidence of a change point {some(True)[0]}. `changes` has the periods."
        notes += (Note("change-point", f"{text} {advice}", some(True)[1]),)
    if told[False]:
        text = f"The units differ in {some(False)[0]}. `changes` has the groups of units."
        notes += (Note("links-differ", f"{text} {advice}", some(False)[1]),)
    return replace(found, notes=notes, changes=tuple(rows))
