"""A counterexample for any query and any data, in the part of the graph that matters.

A model of a subgraph is a model of the graph. So edges go while the answer stays no, and then ever
richer forms of model are handed to `Continuation`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, count, islice

import numpy as np

from whyfore.core.bitsets import bits, members
from whyfore.core.errors import WhyforeError
from whyfore.graph.graph import Graph
from whyfore.identification.counterexamples.continuation import Continuation
from whyfore.identification.counterexamples.tables import Levels, Tables
from whyfore.identification.counterfactual.worlds import Unfolding, as_events
from whyfore.identification.evidence import Evidence, as_sources
from whyfore.identification.proof.witness import Unidentified, Witness
from whyfore.identification.search.diagram import Diagram, pared, spread
from whyfore.identification.search.engine import Engine
from whyfore.identification.search.id_algorithm import factor_of
from whyfore.identification.search.sources import completed, sources_in
from whyfore.model.factors import TooLarge, require_room
from whyfore.query.syntax import (
    Indicator,
    Inequality,
    Level,
    Node,
    Probability,
    Product,
    Symbol,
    Value,
    atoms,
    map_values,
    mentions,
    variables,
)

LEAST_GAP = 1e-6
# The values of a hidden cause, and the least number of levels; 0 adds one to those that sources
# fix.
_FORMS = ((2, 2), (4, 2), (2, 0), (4, 0), (3, 3), (8, 2), (6, 3))
_PARINGS = 600
_SEARCHED = 7  # the most variables for which paring may run the full search each time
_WHOLE = 8  # the most variables in a source that is held as one table
_ATTEMPTS = 60


def numerical_pair(
    graph: Graph, query: Node, evidence: Evidence, witness: Witness, effort: float, clear: float
) -> tuple[str, str] | None:
    """Two models' texts, which differ by `clear` if about `effort` operations get that far."""
    generator, best, widest = np.random.default_rng(0), None, LEAST_GAP
    graph = graph.projection() if graph.latent else graph
    for part, form in islice(_attempts(graph, query, evidence, witness, generator), _ATTEMPTS):
        with suppress(TooLarge):
            path = _continuation(part, query, evidence, form, generator)
            gap, end = path.apart(start := path.model.start(generator), clear)
            if gap > widest:
                best, widest = (path.model.text(start), path.model.text(end)), gap
            effort -= path.work
        effort /= 2 if best else 1  # a wider gap is worth less than a first one
        if widest > clear or effort < 1e6:
            break
    return best


def _attempts(
    graph: Graph, query: Node, evidence: Evidence, witness: Witness, generator: np.random.Generator
) -> Iterator[tuple[Graph, tuple[int, int]]]:
    """Subgraphs, each with forms of model. One paring may go too far, so the whole is tried too."""
    tests = {name for name in variables(query) if isinstance(name, Indicator)}
    fixed = [edge for edge in graph.edges if edge[2] in tests]
    edges = [edge for edge in graph.edges if edge not in fixed]

    def subgraph(kept: int) -> Graph:
        chosen = [*fixed, *(edges[place] for place in members(kept))]
        return Graph.from_edges(chosen, graph.nodes, selected=graph.selected)

    def smaller(kept: int, dropped: int) -> int | None:
        try:
            Engine(subgraph(kept & ~dropped), query, evidence).derive()
        except Unidentified as reason:
            return kept & ~dropped if reason.witness.is_proof >= witness.is_proof else None
        except WhyforeError:
            pass
        return None

    small = (
        witness.is_proof or Engine(graph, query, evidence).diagram.nodes.bit_count() <= _SEARCHED
    )
    order = _farthest_first(graph, edges, query)
    for turn in count():
        if small:
            part = subgraph(pared((1 << len(edges)) - 1, order, smaller, _PARINGS))
            yield from ((part, form) for form in _FORMS)
            order = generator.permutation(order).tolist()
        else:
            part = subgraph(bits(place for place in order if generator.random() < 0.6))
            yield part, _FORMS[turn % 2 * 2]
        yield graph, _FORMS[turn % len(_FORMS)]


def _farthest_first(graph: Graph, edges: Sequence[tuple[str, str, str]], query: Node) -> list[int]:
    """The edges in an order of removal that leaves short paths to the query's outcomes."""
    distance = {e.variable: 0 for atom in atoms(query) for e in as_events(atom)[0]}
    for name in (queue := list(distance)):
        queue += (fresh := sorted(set(graph.parents(name)).difference(distance)))
        distance |= dict.fromkeys(fresh, distance[name] + 1)

    def rank(place: int) -> tuple[bool, int]:
        start, end = (distance.get(name, len(graph.nodes)) for name in edges[place][::2])
        return start > end and edges[place][1] == "->", -start

    return sorted(range(len(edges)), key=rank)


def _continuation(
    graph: Graph,
    query: Node,
    evidence: Evidence,
    form: tuple[int, int],
    generator: np.random.Generator,
) -> Continuation:
    engine = Engine(graph, query, evidence)
    diagram = Diagram.of(graph, engine.diagram.names)
    asked = diagram.mask(variables(query))
    links = {
        v: diagram.parents[v] | diagram.children[v] | diagram.siblings[v] for v in diagram.parents
    }
    diagram = diagram.without(~spread(links, asked, diagram.nodes))
    levels = _levels(graph, query, evidence, *form)
    fixed = {pair for source in evidence.sources for pair in mentions(source)}

    def a_level(name: str, value: Value) -> Value:
        ranked = sorted(levels[name], key=lambda level: (name, level) not in fixed)[::-1]
        return ranked[value.primes % len(ranked)] if isinstance(value, Symbol) else value

    query, repeated = map_values(query, a_level), set()
    for outcomes, given in map(as_events, atoms(query)):
        worlds = Unfolding(diagram.parent_names, [event.term for event in outcomes + given])
        repeated |= {n for n, k in Counter(c.variable for c in worlds.copies).items() if k > 1}
    model = Tables(diagram, levels, form[0], repeated, generator)
    data = _data(engine.diagram.without(~diagram.nodes), evidence, graph)
    return Continuation(model, diagram.parent_names, data, query)


def _data(diagram: Diagram, evidence: Evidence, graph: Graph) -> list[Probability]:
    """Distributions of the diagram's variables that determine all that the data say of them."""
    diagram = diagram.without(diagram.mask(n for n in diagram.names if isinstance(n, Indicator)))
    names, found = diagram.named(diagram.nodes), []
    if evidence.every_experiment:
        for district in map(members, diagram.c_components(diagram.nodes)):
            require_room(len(district), _WHOLE)
            subsets = (part for k in range(len(district)) for part in combinations(district, k + 1))
            found += [factor_of(diagram, bits(part), {}) for part in subsets]
        return [one for one in found if evidence.has(()) or len(one.outcomes) < len(graph.nodes)]
    for source in as_sources(evidence, names, graph.selected).sources:
        y, w = (tuple(e for e in part if e[0] in names) for part in (source.outcomes, source.given))
        found.append(Probability(y, w, tuple(s for s in source.do if s.variable in names)))
    if any(len(variables(source)) > _WHOLE for source in found):
        fuller = sources_in(
            diagram, completed(diagram, replace(Evidence(()), sources=tuple(found)))
        )
        found = [
            factor_of(diagram, district, source.fixed)
            for source in fuller
            for district in diagram.c_components(source.outcomes)
        ]
    return [source for source in dict.fromkeys(found) if source.outcomes]


def _levels(graph: Graph, query: Node, evidence: Evidence, states: int, least: int) -> Levels:
    """The values that the question names for each variable, and as many more as the form asks."""
    named: dict[str, dict[Level, None]] = {name: {} for name in (*variables(query), *graph.nodes)}
    for name, value in mentions(Product((query, *evidence.sources))):
        if isinstance(value, Level):
            named[name][value] = None
        if isinstance(name, Indicator) and isinstance(name.event.value, Inequality):
            for _, limit in name.event.value.tests:
                near = [limit] if isinstance(limit, str) else [limit - 1, limit, limit + 1]
                named[name.event.variable] |= dict.fromkeys(near)
    fixed = {n for s in evidence.sources for n, value in mentions(s) if isinstance(value, Level)}
    measured = variables(Product((query, *evidence.sources))) if evidence.sources else graph.nodes
    levels = {}
    for name, own in named.items():
        wanted = max(2, least or len(own) + (name in fixed)) if name in measured else states
        if name in evidence.binary or isinstance(name, Indicator):
            own, wanted = dict.fromkeys(evidence.binary.get(name, (0, 1))), 2
        labelled = any(isinstance(level, str) for level in own)
        spare = (f"other {number}" if labelled else number for number in count())
        own |= dict.fromkeys(islice((v for v in spare if v not in own), max(0, wanted - len(own))))
        levels[name] = sorted(own, key=lambda level: (isinstance(level, str), level))
    return levels
