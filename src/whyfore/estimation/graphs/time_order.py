"""What a learned graph leaves to the order of events, which a table seldom shows.

A search drops an edge for lack of evidence, and that is no evidence of no effect. So where the
learned graph has no causal path, the answer comes from the search with that edge required.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.notes import Note
from whyfore.estimation.answering import Answerer
from whyfore.estimation.figures import Figure, figure, span
from whyfore.estimation.graphs.classes import possible_ancestors
from whyfore.estimation.graphs.learned import has_path, with_edge
from whyfore.estimation.graphs.possible import Possibility, merged, possibilities, with_bounds
from whyfore.estimation.graphs.stated import stated_graph
from whyfore.estimation.inference.intervals import null_value
from whyfore.graph.criteria.backdoor import possible_descendants
from whyfore.graph.graph import Graph
from whyfore.graph.window import is_window, split_name
from whyfore.query.syntax import atoms

if TYPE_CHECKING:
    from whyfore.discovery.result import Discovery


class Ordered(NamedTuple):
    """The graph to answer on, its answers, and what must be said with them.

    Attributes:
        supposed: the edge that the graph has and the learned one lacks, if any.
        fields: those of the `Estimate` that this changes.
        reversal: the graph in which the treatment comes first, if the learned one has it come
            second and the data cannot decide between the two.
    """

    graph: Graph
    found: list[Possibility]
    supposed: tuple[str, str] | None
    fields: dict[str, Any]
    notes: list[Note]
    reversal: Graph | None = None


def in_time_order(
    answerer: Answerer, discovery: "Discovery", graph: Graph, found: list[Possibility]
) -> Ordered:
    question, ordered = answerer.question, Ordered(graph, found, None, {}, [])
    if len(question.treatments) != 1 or len(question.outcomes) != 1:
        return ordered
    x, y = pair = question.treatments[0], question.outcomes[0]
    idle = [one for one in found if not has_path(one.graph, x, y)]
    backwards = y in graph.ancestors([x])
    if idle and (backwards or y not in graph.adjacent(x)):
        with suppress(WhyforeError):  # the knowledge may rule the edge out, and then 0 stands
            rival = with_edge(answerer, discovery, pair)
            if backwards and discovery.leaves_open(rival):
                ordered = ordered._replace(reversal=rival)
            kept = [with_bounds(answerer, one) for one in possibilities(answerer, rival)]
            if backwards:
                ordered = ordered._replace(fields=_reversed(x, y, kept))
            elif len(idle) == len(found) or _shows_effect(answerer, kept):
                ordered = _supposing(answerer, discovery, pair, rival, kept, idle[0])
    return _asking(discovery, ordered, x, y, bool(idle))


def _shows_effect(answerer: Answerer, kept: Sequence[Possibility]) -> bool:
    case, interval = answerer.question.cases[0], merged(_firsts(kept)).interval
    null = null_value(case, list(dict.fromkeys(atoms(case))))
    return null is not None and interval is not None and not interval[0] <= null <= interval[1]


def _firsts(found: Sequence[Possibility]) -> list[Any]:
    return [one.answer.readings[0] for one in found]


def _reversed(x: str, y: str, kept: Sequence[Possibility]) -> dict[str, Any]:
    """The search made the outcome a cause of the treatment."""
    fields: dict[str, Any] = {"premise": f"{y} came before {x}, as the search suggests"}
    reading = merged(_firsts(kept))
    if len(kept[0].answer.readings) == 1 and (reading.value is not None or reading.bounds):
        size = f"from {span(reading.bounds)}" if reading.bounds else figure(reading.value or 0)
        within = f" (confidence interval {span(reading.interval)})" if reading.interval else ""
        fields["remarks"] = (f"If {x} came first, it is {size}{within}.",)
    return fields


def _supposing(
    answerer: Answerer,
    discovery: "Discovery",
    pair: tuple[str, str],
    rival: Graph,
    kept: list[Possibility],
    idle: Possibility,
) -> Ordered:
    (x, y), fields = pair, dict[str, Any]()
    told = (
        f"The search found no edge {x} -> {y}, which does not show that there is no effect. The "
        "answer is from the search with that edge required."
    )
    premises = []
    if rival.kind == "pag" and not any(one.answer.identified for one in kept):
        rival = _unconfounded(answerer, idle.graph, x, y)
        kept = [with_bounds(answerer, one) for one in possibilities(answerer, rival)]
        premises.append(f"nothing hidden confounds {x} with {y}")
    if not _is_ordered(discovery, x, y):
        premises.insert(0, f"{x} came before {y}")
        fields["remarks"] = (f"If {y} came first, {x} has no effect on it.",)
        if len(kept) == len(answerer.question.cases) == 1:
            first, second = _firsts([*kept, idle])
            fields["alternatives"] = (
                Figure(f"If {x} came first", *first[:2]),
                Figure(f"If {y} came first", *second[:2]),
            )
    fields["premise"] = listed(premises) or None
    return Ordered(rival, kept, pair, fields, [Note("absent-edge-supposed", told, pair)])


def _unconfounded(answerer: Answerer, graph: Graph, x: str, y: str) -> Graph:
    """A PAG with the edge allows a hidden cause too. This adjusts for what may precede them."""
    before = possible_ancestors(graph, [x, y]) - possible_descendants(graph, [x]) - {y}
    return stated_graph(answerer.question.tree, before & {*graph.observed}, graph.nodes, ()).graph


def _asking(discovery: "Discovery", ordered: Ordered, x: str, y: str, idle: bool) -> Ordered:
    """The same, with a request for the order of whatever could confound or mediate."""
    graph = ordered.graph
    near = sorted(set(graph.adjacent(x)) & _joined(graph, y, x) - {y})
    near = [name for name in near if not _is_ordered(discovery, name, x)]
    later = [name for name in near if name not in graph.parents(x)]
    unsettled = [y] * ((idle or len(ordered.found) > 1) and not _is_ordered(discovery, x, y))
    if not near and not unsettled:
        return ordered
    told = (
        f"The answer depends on the time order of {x} and {listed([*unsettled, *near])}, which "
        "the search only guessed. Give it as tiers in `knowledge`, or list the covariates that "
        f"precede {x} in `adjust`."
    )
    remarks = list(ordered.fields.get("remarks", ()))
    if effects := [name for name in later if name in graph.children(x)]:
        remarks.append(f"The learned graph takes {x} for a cause of {listed(effects, 4)}.")
    if later or unsettled:
        remarks.append(f"Give the time order, or what precedes {x}, to settle this.")
    note = Note("time-order-needed", told, [x, *unsettled, *near])
    fields = {**ordered.fields, "remarks": tuple(remarks)}
    return ordered._replace(fields=fields, notes=[*ordered.notes, note])


def _joined(graph: Graph, start: str, avoided: str) -> set[str]:
    """The nodes with a path of any sort to `start` that does not pass `avoided`."""
    seen, layer = {start}, {start}
    while layer := {n for name in layer for n in graph.adjacent(name)} - seen - {avoided}:
        seen |= layer
    return seen


def _is_ordered(discovery: "Discovery", a: str, b: str) -> bool:
    """Whether the lags or the knowledge rule out one of the two directions."""
    known, pair = discovery.knowledge, {a, b}
    if is_window(discovery.graph) and (first := split_name(a)) and (second := split_name(b)):
        if first[1] != second[1]:
            return True
        pair |= {first[0], second[0]}
    tiers = sum(not pair.isdisjoint(tier) for tier in known.tiers)
    return tiers > 1 or any(pair >= {*edge} for edge in (*known.required, *known.forbidden))
