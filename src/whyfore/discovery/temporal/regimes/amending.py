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
from whyfore.discovery.temporal.regimes.directions import points_forward
from whyfore.discovery.temporal.regimes.links import ChangingLinks
from whyfore.discovery.temporal.regimes.window import Context, Link, Window
from whyfore.graph.graph import Graph
from whyfore.graph.window import series_of
from whyfore.stats.standardising import standardised

_CLEAR, _FAINT = 3.0, 2.5  # t statistics
_DECISIVE = 10.0  # twice a log-likelihood ratio


def amended(found: Found, series: Series, links: ChangingLinks, contexts: list[Context]) -> Found:
    """Add the links that change, drop those that they explain, and direct open edges."""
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
        if not (
            demanded[link[0] % series.width, link[1]] or demanded[link[1], link[0] % series.width]
        ):
            marks.pop(link, None), marks.pop(link[::-1], None)
            links.neighbours.remove(link)
            reasons[link] = "not joined: a link that changes explains their dependence"
    if arrows := _direct(series, links, contexts, marks):
        text = (
            f"Directed {listed([' -> '.join(map(series.node, one)) for one in arrows], 4)} by how "
            "the series change: with those changes, the other direction fits worse or needs more."
        )
        names = sorted({series_of(series.node(end)) for arrow in arrows for end in arrow})
        notes += (Note("directed-by-changes", text, names),)
    if not reasons and not arrows:
        return found

    def named(link: Link) -> tuple[str, str]:
        return series.node(link[0]), series.node(link[1])

    edges = [(series.node(a), mark, series.node(b)) for (a, b), mark in marks.items()]
    p_values = {named(link): links.found[link].p_value for link in added}
    strengths = {named(one): max((r for _, r in links.fits(one)), key=abs) for one in added}
    details = dict(found.details)
    if (table := details.get("strength_by_lag")) is not None:
        places = {name: place for place, name in enumerate(series.sample.names)}
        sources = table["source"].map(places) + series.width * table["lag"]
        pairs = zip(sources.tolist(), table["target"].map(places).tolist())
        joined = [pair in marks or pair[::-1] in marks for pair in pairs]
        details["strength_by_lag"] = table.assign(significant=joined)
    return replace(
        found,
        graph=Graph.from_edges(
            edges, found.graph.nodes, kind="pdag" if "--" in marks.values() else None
        ),
        notes=notes,
        strengths={**found.strengths, **strengths},
        p_values={**found.p_values, **p_values} if found.p_values else {},
        probabilities={**found.probabilities, **{pair: 1 - p for pair, p in p_values.items()}}
        if found.probabilities
        else {},
        reason=partial(_reason, found.reason, {named(one): why for one, why in reasons.items()}),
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
    series: Series, links: ChangingLinks, contexts: list[Context], marks: dict[Link, str]
) -> list[Link]:
    """Direct in `marks` the edges on which all the evidence agrees. Those are the open edges, and
    the ones that change, whose direction came from a model in which they do not."""
    neighbours, arrows, width = links.neighbours, [], series.width
    original = Window(np.ascontiguousarray(standardised(series.original).T), links.window.rows)
    for a, b in [link for link in marks if link[0] < width]:
        changes = bool(links.found.keys() & {(a, b), (b, a)})
        known = bool(series.banned[0, a, b] or series.banned[0, b, a])
        if marks[a, b] != "--" and (known or not changes):
            continue
        verdicts: set[bool | None] = set()
        if known:
            verdicts.add(bool(series.banned[0, b, a]))
        elif not series.sample.discrete[[a, b]].any():
            given = frozenset(neighbours.parents[a] | neighbours.parents[b]) - {a, b}
            terms, columns = links.terms((a, b), given), [a, b, *sorted(given)]
            now, before = (np.vstack([one[columns], terms]) for one in (links.window, original))
            verdicts = {points_forward(now, before, context) for context in contexts} - {None}
            if changes and abs(lead := links.lead((a, b))) > _DECISIVE:
                verdicts.add(lead > 0)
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
    return arrows


def _reason(
    usual: Callable[[str, str], str] | None, reasons: dict[tuple[str, str], str], a: str, b: str
) -> str:
    if why := reasons.get((a, b), reasons.get((b, a))):
        return f"{a} and {b} are {why}."
    return usual(a, b) if usual else ""
