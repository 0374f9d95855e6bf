"""Trying pairs of models until one shows a clear difference on the query."""

from collections.abc import Iterable, Iterator

from whyfore.core.errors import WhyforeError
from whyfore.graph.graph import Graph
from whyfore.identification.counterexamples.carrying import Carrier
from whyfore.identification.counterexamples.cores import cores
from whyfore.identification.counterexamples.numerical import LEAST_GAP, numerical_pair
from whyfore.identification.counterexamples.parity import Mechanisms, ModelText
from whyfore.identification.evidence import Evidence
from whyfore.identification.proof.witness import Witness
from whyfore.identification.search.diagram import Diagram
from whyfore.model.scm import SCM
from whyfore.query.syntax import (
    Indicator,
    Level,
    Node,
    Symbol,
    Value,
    atoms,
    map_values,
    mentions,
    variables,
)

MAX_CARRIERS = 5
_EFFORT = 1_500  # pairs tried, times the nodes in each
_CLEAR = 0.05  # a difference that ends the search
_BRIEF, _THOROUGH = 1e9, 4e10  # operations in the numerical search


def counterexample(
    graph: Graph, query: Node, evidence: Evidence, witness: Witness
) -> tuple[SCM, SCM]:
    """Two models that agree on the data and differ on the query."""
    if pair := _by_parities(graph, query, evidence, witness):
        return pair
    if texts := numerical_pair(graph, query, evidence, witness, _THOROUGH, _CLEAR):
        return SCM(texts[0]), SCM(texts[1])
    raise WhyforeError(
        "No two models were found that agree on the data and differ on this query, among those "
        "small enough to try; `proved` and `witness` say what is known."
    )


def has_counterexample(graph: Graph, query: Node, evidence: Evidence, witness: Witness) -> bool:
    """Whether a brief try finds the two models."""
    problem = graph, query, evidence, witness
    return bool(numerical_pair(*problem, _BRIEF, LEAST_GAP) or _by_parities(*problem))


def _by_parities(
    graph: Graph, query: Node, evidence: Evidence, witness: Witness
) -> tuple[SCM, SCM] | None:
    """Binary models that agree on whole experiments by construction, and differ by `SCM.query`."""
    levels = levels_in(query)
    if evidence.sources or levels is None:
        return None
    diagram = Diagram.of(graph, [*variables(query), *evidence.randomised])
    writer = ModelText(diagram, [*graph.observed, *sorted(graph.selected)], levels)
    texts = (map(writer.of, pair) for pair in _pairs(diagram, query, evidence, witness))
    return clearest(texts, query)


def clearest(pairs: Iterable[Iterable[str]], query: Node) -> tuple[SCM, SCM] | None:
    """Of pairs of binary models, the first that clearly differs on the query, or else the best."""
    if (levels := levels_in(query)) is None:
        return None

    def a_level(name: str, value: Value) -> Value:
        return (
            levels.get(name, (0, 1))[1 - value.primes % 2] if isinstance(value, Symbol) else value
        )

    question, best, widest = map_values(query, a_level), None, 1e-9
    for pair in pairs:
        first, second = map(SCM, pair)
        if (gap := _gap(first, second, question)) > widest:
            best, widest = (first, second), gap
        if widest > _CLEAR:
            break
    return best


def _gap(first: SCM, second: SCM, question: Node) -> float:
    try:
        a, b = (model.query(question, draws=100) for model in (first, second))
    except WhyforeError:
        return 0  # the query's conditions cannot occur in these two
    return abs(a - b) / max(abs(a), abs(b)) if a.exact and b.exact and abs(a - b) > 1e-12 else 0


def levels_in(query: Node) -> dict[str, tuple[Level, Level]] | None:
    """What stands for 0 and 1 where the query gives other values.

    None if it gives a variable three values, or has an inequality.
    """
    if any(isinstance(name, Indicator) for name in variables(query)):
        return None
    used: dict[str, dict[Level, None]] = {}
    for name, value in mentions(query):
        if isinstance(value, Level):
            used.setdefault(name, {})[value] = None
    levels = {}
    for name, (high, *others) in used.items():
        if len(others) > 1:
            return None
        if not {high, *others} <= {0, 1}:
            spare: Level = f"not {high}" if isinstance(high, str) else 0
            levels[name] = others[0] if others else spare, high
    return levels


def _pairs(
    diagram: Diagram, query: Node, evidence: Evidence, witness: Witness
) -> Iterator[list[Mechanisms]]:
    carriers = [Carrier(diagram, atom) for atom in atoms(query)]
    options = [(c, core) for c in carriers for core in cores(diagram, evidence, witness, c.region)]
    tries = max(2 * len(options), min(150, _EFFORT // diagram.nodes.bit_count()))
    for number in range(tries if options else 0):
        variation, (carrier, core) = number // len(options), options[number % len(options)]
        feeds = carrier.feeds(core, variation)
        if sum(core.costly >> node & 1 for node in feeds) <= MAX_CARRIERS:
            yield core.pair(feeds)
