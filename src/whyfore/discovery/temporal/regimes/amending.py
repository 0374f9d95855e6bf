"""The default's graph, once the changes are allowed for."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.discovery.constraint.directions import closure
from whyfore.discovery.learner import Found
from whyfore.discovery.temporal.preparation.series import Series
from whyfore.discovery.temporal.regimes.links import ChangingLinks
from whyfore.discovery.temporal.regimes.window import Link, Window
from whyfore.graph.graph import Graph
from whyfore.graph.window import series_of
from whyfore.stats.standardising import standardised

_CLEAR, _FAINT = 3.0, 2.5  # t statistics
_DECISIVE = 10.0  # twice a log-likelihood ratio


def amended(found: Found, series: Series, links: ChangingLinks, uneven: np.ndarray) -> Found:
    """Add the links that change, drop those that they explain, and direct by the changes.

    `uneven` marks the series whose noise differs in size between contexts.
    """
    marks = {(series.column(a), series.column(b)): mark for a, mark, b in found.graph.edges}
    size, reasons, notes = series.width * (series.max_lag + 1), {}, found.notes
    added = [
        link for link in links.found if link[0] < size and not marks.keys() & {link, link[::-1]}
    ]
    for link in added:
        marks[link] = "->" if link[0] >= series.width else "--"
        reasons[link] = "joined: the link changes, which hides it in all the rows together"
    demanded = series.demanded.any(axis=0) | series.somewhere
    for link in _explained_away(links):
        if not (demanded | demanded.T)[link[0] % series.width, link[1]]:
            del marks[link if link in marks else link[::-1]]
            links.neighbours.remove(link)
            reasons[link] = "not joined: a link that changes explains their dependence"
    arrows, opened = _direct(series, links, uneven, marks)
    reasons |= dict.fromkeys(opened, "joined, and their changes fit either direction")
    if arrows:
        text = (
            f"Directed {listed([' -> '.join(map(series.node, one)) for one in arrows], 4)} by how "
            "the series change: with those changes, the other direction fits worse or needs more."
        )
        names = sorted({series_of(series.node(end)) for arrow in arrows for end in arrow})
        notes += (Note("directed-by-changes", text, names),)
        reasons |= dict.fromkeys(set(arrows) - set(added), "joined, and directed by their changes")
    for link in [link for link in links.found if marks.get(link[::-1]) == "->"]:
        links.found[link[::-1]] = links.found.pop(link)
    if not reasons:
        return found

    def named(link: Link) -> tuple[str, str]:
        return series.node(link[0]), series.node(link[1])

    is_open = "--" in marks.values()
    edges = [(series.node(a), mark, series.node(b)) for (a, b), mark in marks.items()]
    regimes = {link: links.found[link] for link in links.found if {link, link[::-1]} & {*added}}
    p_values = {named(link): one.p_value for link, one in regimes.items()}
    strengths = {named(one): max((r for _, r in links.fits(one)), key=abs) for one in regimes}
    probabilities = {pair: 1 - p_value for pair, p_value in p_values.items()}
    has_probabilities = "direction_probabilities" in found.details  # the search ran, and not tests
    stale = {" -> ".join(named(one)) for link in reasons for one in (link, link[::-1])}
    details = dict(found.details)
    for name in details.keys() & {"coefficients", "direction_probabilities"}:
        details[name] = {edge: one for edge, one in details[name].items() if edge not in stale}
    told = {named(link): why for link, why in reasons.items()}
    if (table := details.get("strength_by_lag")) is not None:
        places = {name: place for place, name in enumerate(series.sample.names)}
        sources = table["source"].map(places) + series.width * table["lag"]
        pairs = zip(sources.tolist(), table["target"].map(places).tolist())
        joined = [pair in marks or pair[::-1] in marks for pair in pairs]
        details["strength_by_lag"] = table.assign(significant=joined)
    return replace(
        found,
        graph=Graph.from_edges(edges, found.graph.nodes, kind="pdag" if is_open else "dag"),
        notes=notes,
        strengths={**found.strengths, **strengths},
        p_values={**found.p_values, **p_values},
        probabilities={**found.probabilities, **probabilities} if has_probabilities else {},
        reason=partial(_reason, found.reason, told),
        separator=partial(_separator, found.separator, told),
        details=details,
    )


def _explained_away(links: ChangingLinks) -> Iterator[Link]:
    """The steady links that a line shows clearly, but no longer once the changes are in it."""
    width = links.width
    for target in sorted({end for link in links.found for end in link if end < width}):
        for source in sorted(links.neighbours.predictors(target)):
            if links.found.keys() & {(source, target), (target, source)}:
                continue
            before, after = links.t_statistics((source, target))
            if before > _CLEAR and after < _FAINT:
                yield source, target


def _direct(
    series: Series, links: ChangingLinks, uneven: np.ndarray, marks: dict[Link, str]
) -> tuple[list[Link], list[Link]]:
    """Direct in `marks` the edges on which all the evidence agrees, and open the arrows that have
    only the shape of the noise to go on, against changes that fit both ways. Gives both lists.

    Besides the open edges, that is those that change or have an uneven end: a learner takes mixed
    regimes for non-Gaussian noise. Levels are too often shifted by a sensor to overrule an arrow.
    """
    neighbours, arrows, opened, width = links.neighbours, [], [], series.width
    original = Window(np.ascontiguousarray(standardised(series.original).T), links.window.rows)
    for a, b in [link for link in marks if link[0] < width]:
        changes = bool(links.found.keys() & {(a, b), (b, a)})
        known = bool(series.banned[0, a, b] or series.banned[0, b, a])
        is_open = marks[a, b] == "--"
        if not is_open and (known or not (changes or uneven[a] or uneven[b])):
            continue
        verdicts: set[bool] = set()
        if known:
            verdicts.add(bool(series.banned[0, b, a]))
        elif not series.sample.discrete[[a, b]].any():
            verdicts = links.verdicts((a, b), original if is_open else None)
            if changes and abs(lead := links.lead((a, b))) > _DECISIVE:
                verdicts = {lead > 0} if len(verdicts) == 2 else verdicts | {lead > 0}
        no_v_structure = neighbours.parents[a] == neighbours.parents[b] - {a}
        if len(verdicts) == 2 and not is_open and no_v_structure:
            marks[a, b] = "--"
            neighbours.remove((a, b))
            neighbours.add((a, b), directed=False)
            opened.append((a, b))
        if len(verdicts) != 1:
            continue
        cause, effect = arrow = (a, b) if verdicts.pop() else (b, a)
        above = [{one for one in own if one < width} for own in neighbours.parents]
        above[cause].discard(effect)
        if marks.get(arrow) != "->" and effect not in closure(above, cause):
            del marks[a, b]
            marks[arrow] = "->"
            neighbours.remove(arrow)
            neighbours.add(arrow, directed=True)
            arrows += [] if known else [arrow]
    return arrows, opened


def _reason(
    usual: Callable[[str, str], str] | None, reasons: dict[tuple[str, str], str], a: str, b: str
) -> str:
    if why := reasons.get((a, b), reasons.get((b, a))):
        return f"{a} and {b} are {why}."
    return usual(a, b) if usual else ""


def _separator(
    usual: Callable[[str, str], frozenset[str] | None] | None,
    reasons: dict[tuple[str, str], str],
    a: str,
    b: str,
) -> frozenset[str] | None:
    return None if usual is None or reasons.keys() & {(a, b), (b, a)} else usual(a, b)
