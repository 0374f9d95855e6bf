"""An interval for a learned graph, which covers the search, the orientation and the sample.

It is the least interval that holds four things:

- The middle of the effects over the resampled graphs, each with its sampling error. Within one
  graph's class no orientation is likelier, so its lowest effect counts towards the lower end and
  its highest towards the upper.
- The learned graph's own effects, also when adjusted for the treatment's parents as well, in case
  the search missed a weak edge from one of them to the outcome.
- If the search found no edge between treatment and outcome, the effects when it is made to keep
  one. A confounder's path can cancel that edge, and then every resample misses it too.
- If it put the outcome first and the data cannot rule out the reverse, the first two again
  with that edge required. Halves show fewer weak edges, so all may prefer the same wrong order.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import ndtri

from whyfore.core.errors import WhyforeError, counted
from whyfore.core.notes import Note
from whyfore.core.progress import task
from whyfore.estimation.answer import hull
from whyfore.estimation.answering import Answerer
from whyfore.estimation.efficient.plans import CAUTIOUS
from whyfore.estimation.figures import span
from whyfore.estimation.graphs.classes import possible_ancestors
from whyfore.estimation.graphs.possible import Possibility, merged, possibilities
from whyfore.estimation.inference.intervals import Interval, Reading
from whyfore.graph.graph import Graph
from whyfore.graph.window import is_window, split_name
from whyfore.query.syntax import variables
from whyfore.stats.quantiles import quantiles

if TYPE_CHECKING:
    from whyfore.discovery.result import Discovery

RESAMPLES, DRAWS = 50, 2000
REVERSED_RESAMPLES = 10
_POINTS = 400

Readings = Sequence[Sequence[Reading]]  # for each possibility, each case's reading


class Doubt(NamedTuple):
    intervals: list[Interval | None]  # for each case
    draws: tuple[float, ...]
    notes: list[Note]


def doubt_of(
    answerer: Answerer,
    discovery: "Discovery",
    graph: Graph,
    main: Sequence[Possibility],
    jobs: int | None,
    supposed: tuple[str, str] | None = None,
    reversal: Graph | None = None,
) -> Doubt:
    """`main` holds the possibilities of `graph`: the learned one, with any edge `supposed`.

    `reversal` is the rival in which the treatment comes first, if the data leave that open.
    """
    level, seed = answerer.level or 0, answerer.data.seed
    graphs = Counter(discovery.graphs or discovery.resample(RESAMPLES, seed=seed, jobs=jobs))
    if supposed:  # a graph with no such path says nothing about the effect along it
        graphs = Counter(g for g in graphs.elements() if has_path(_as_used(answerer, g), *supposed))
    groups = [drawn := _in_each(answerer, graphs, supposed)]
    total, usable = graphs.total(), sum(times for _, times in drawn)
    told = f"The interval covers the search, over {counted(total, 'drawn graph')}, as well."
    notes = [Note("search-covered", told)] if total else []
    if usable < total:
        told = f"In {total - usable} of them the answer is not identified; it omits those."
        notes.append(Note("resamples-not-identified", told))
    own = [possibility.answer.readings for possibility in main]
    rivals = [*own, *_identified(answerer, graph, CAUTIOUS)]
    for cause, effect, kept in _with_edges_kept(answerer, discovery, graph):
        rivals += kept
        if len(kept[0]) == 1 and (reach := hull([readings[0].interval for readings in kept])):
            told = (
                f"The search found no edge {cause} -> {effect}. Other paths can cancel one, so the "
                f"interval also covers the answer with that edge, {span(reach)}."
            )
            notes.append(Note("absent-edge-covered", told, (cause, effect)))
    unbounded = False
    if reversal is not None:
        pair = answerer.question.treatments[0], answerer.question.outcomes[0]
        turned = [*_identified(answerer, reversal), *_identified(answerer, reversal, CAUTIOUS)]
        rivals, unbounded = rivals + turned, not turned
        with suppress(WhyforeError):  # half of the rows may be too few
            times = min(total, REVERSED_RESAMPLES)
            again = discovery.resample(times, seed=seed, jobs=jobs, required=[pair])
            groups.append(_in_each(answerer, Counter(again), pair))
        so = "the interval also covers that case" if turned else "there is no interval"
        told = f"The data cannot rule out {pair[0]} -> {pair[1]}, so {so}."
        notes.append(Note("reversal-covered", told, pair))
    intervals = []
    for case in range(len(answerer.question.cases)):
        spans = [merged([readings[case] for readings in rivals]).interval]
        for group in groups:
            known = [([one[case] for one in readings], times) for readings, times in group]
            known = [entry for entry in known if all(one.interval for one in entry[0])]
            spans += [_middle(known, level)] if known else []
        intervals.append(None if unbounded else hull(spans))
    single = len(intervals) == 1 and drawn
    return Doubt(intervals, _draws(drawn, level, seed) if single else (), notes)


def has_path(graph: Graph, cause: str, effect: str) -> bool:
    """Whether some member of the class has a causal path between the two."""
    return cause in possible_ancestors(graph, [effect])


def with_edge(answerer: Answerer, discovery: "Discovery", edge: tuple[str, str]) -> Graph:
    """What the search finds when it must keep this edge. One beyond its lags is just added."""
    cause, effect = map(split_name, edge)
    if is_window(discovery.graph) and cause and effect:
        lags = [place[1] for place in map(split_name, discovery.graph.nodes) if place]
        if cause[1] - effect[1] > max(lags):
            graph = _as_used(answerer, discovery.graph)
            return Graph.from_edges([*graph.edges, edge], graph.nodes, latent=graph.latent)
    return _as_used(answerer, discovery.relearn(seed=answerer.data.seed, required=[edge]))


def _as_used(answerer: Answerer, graph: Graph) -> Graph:
    if not is_window(graph):
        return graph
    from whyfore.estimation.rows.lagged import unroll_for

    return unroll_for(answerer.data.table, graph, variables(answerer.question.tree))


def _identified(
    answerer: Answerer, graph: Graph, *style: str, path: tuple[str, str] | None = None
) -> Readings:
    """A graph's identified answers. One that the data cannot serve has none."""
    with suppress(WhyforeError):
        found = possibilities(answerer, _as_used(answerer, graph), *style)
        found = [one for one in found if not path or has_path(one.graph, *path)]
        return [one.answer.readings for one in found if one.answer.identified]
    return []


def _in_each(
    answerer: Answerer, graphs: Counter[Graph], path: tuple[str, str] | None
) -> list[tuple[Readings, int]]:
    """The answers in each graph that has any, and how often it was drawn."""
    drawn = []
    with task("Estimating in each graph", len(graphs)) as work:
        for graph, times in graphs.items():
            if readings := _identified(answerer, graph, path=path):
                drawn.append((readings, times))
            work.advance()
    return drawn


def _with_edges_kept(
    answerer: Answerer, discovery: "Discovery", graph: Graph
) -> list[tuple[str, str, Readings]]:
    found, question = [], answerer.question
    for cause in question.treatments:
        for effect in set(question.outcomes) - {cause, *graph.adjacent(cause)}:
            with suppress(WhyforeError):  # the knowledge may forbid the edge
                rival = with_edge(answerer, discovery, (cause, effect))
                if readings := _identified(answerer, rival):
                    found.append((cause, effect, readings))
    return sorted(found, key=lambda one: one[:2])


def _spread(reading: Reading, level: float, normals: np.ndarray) -> np.ndarray:
    """Values whose quantiles are the reading's interval, from standard normal ones."""
    assert reading.value is not None and reading.interval is not None
    low, high = reading.interval
    reach = np.where(normals < 0, reading.value - low, high - reading.value)
    return reading.value + reach * normals / ndtri((1 + level) / 2)


def _middle(graphs: Sequence[tuple[list[Reading], int]], level: float) -> Interval:
    normals = ndtri((np.arange(_POINTS) + 0.5) / _POINTS)
    spreads = [np.array([_spread(one, level, normals) for one in found]) for found, _ in graphs]
    weights = np.repeat([float(times) for _, times in graphs], _POINTS)
    tails = np.array([(1 - level) / 2, (1 + level) / 2])
    low = quantiles(np.concatenate([one.min(axis=0) for one in spreads]), weights, tails)[0]
    high = quantiles(np.concatenate([one.max(axis=0) for one in spreads]), weights, tails)[1]
    return float(low), float(high)


def _draws(drawn: Sequence[tuple[Readings, int]], level: float, seed: int) -> tuple[float, ...]:
    """For plotting: a graph at random, one of its effects at random, and a sampling error."""
    shares = [(one[0], times / len(readings)) for readings, times in drawn for one in readings]
    probabilities, rng = np.array([share for _, share in shares]), np.random.default_rng([seed, 3])
    counts = rng.multinomial(DRAWS, probabilities / probabilities.sum())
    parts = [_spread(one, level, rng.normal(size=n)) for (one, _), n in zip(shares, counts)]
    return tuple(np.sort(np.concatenate(parts)).tolist())
