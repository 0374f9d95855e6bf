"""A query put to the graph: its formula and steps, or the witness that there is none."""

from contextlib import suppress
from typing import Any

from whyfore.core.errors import WhyforeError, listed
from whyfore.graph.graph import Graph
from whyfore.identification.counterfactual.multiworld import amwn, reduced_term
from whyfore.identification.identify import identify
from whyfore.identification.proof.typesetting import wrapping
from whyfore.identification.proof.witness import Ambiguity, Conflict, Hedge, Witness
from whyfore.identification.result import Identification
from whyfore.query.parser import parse_query
from whyfore.query.syntax import (
    Level,
    Term,
    as_subscripts,
    atoms,
    mentions,
    outcome_terms,
    variables,
)
from whyfore.web.fields import Fields, drawable
from whyfore.web.markup import trees
from whyfore.web.placing import placed
from whyfore.web.reasons import oriented
from whyfore.web.wording import worded

MOST_STEPS = 60


def _identified(fields: Fields, graph: Graph, experiments: Any = None) -> Identification:
    query = fields.get("query", str)
    experiments = experiments or fields.get("experiments", list, [])
    sources = fields.get("sources", list, None) or None
    return identify(graph, query, experiments, binary=_binary(fields, graph), sources=sources)


def _binary(fields: Fields, graph: Graph) -> dict[str, Any]:
    """The query's variables that have two levels, in the table or by the user's word.

    The query may write them as the table does, or in its own way, which the graph cannot mind.
    """
    known, written = fields.get("binary", dict, {}), dict[str, list[Any]]()
    for name, value in mentions(parse_query(fields.get("query", str))):
        if name in known and name in graph.index:
            written.setdefault(name, []).extend([value] if isinstance(value, Level) else [])
    pairs = {}
    for name, values in written.items():
        own = [*dict.fromkeys(values)]
        choices = [known[name] if own else None, [0, 1], ["no", "yes"], own, [*own, "other"]]
        fitting = (c for c in choices if isinstance(c, list) and len(c) == 2)
        pairs[name] = next((pair for pair in fitting if all(v in pair for v in own)), None)
    return {name: pair for name, pair in pairs.items() if pair}


def answer(fields: Fields) -> dict[str, Any]:
    graph = fields.graph()
    found = _identified(fields, graph)
    typeset = found.typeset()
    return {
        "identifiable": found.identifiable,
        "query": trees(wrapping(found.query)),
        "formula": trees(typeset.formula),
        "text": found.formula and str(found.formula),
        "latex": found.formula and found.formula.latex(),
        "legend": [
            f"{key} stands for {listed(names, 60)}." for key, names in typeset.legend.items()
        ],
        "steps": [(trees(equation), reason) for equation, reason in typeset.steps[:MOST_STEPS]],
        "stepCount": len(found.steps),
        "witness": found.witness and _drawn(found.witness, graph),
        "counterfactual": any(term.world for term in _terms(found, actions=False)),
        "variables": variables(found.query),
        "notes": [*oriented(graph), *map(worded, found.notes)],
    }


def _drawn(witness: Witness, graph: Graph) -> dict[str, Any]:
    """The nodes at the heart of the obstacle, those around them, and the edges that make it."""
    inner: set[str] = set()
    outer: set[str] = set()
    if isinstance(witness, Hedge):
        inner, outer = set(witness.inner), set(witness.outer)
    elif isinstance(witness, Conflict):
        inner, outer = {witness.variable}, {event.variable for event in witness.factor.outcomes}
    elif isinstance(witness, Ambiguity) and witness.edge:
        inner = {witness.edge[0], witness.edge[2]}
    named = (inner | outer).intersection(graph.nodes)
    # A witness speaks of observed nodes; a hidden one takes part if it leads to two of them.
    hidden = {name for name in graph.latent if len(_first_observed(graph, name) & named) > 1}
    drawn = named | hidden
    return {
        "sentence": str(witness),
        "kind": type(witness).__name__.lower(),
        "inner": inner,
        "outer": drawn - inner,
        "edges": [edge for edge in graph.edges if edge[0] in drawn and edge[2] in drawn],
    }


def _first_observed(graph: Graph, hidden: str) -> frozenset[str]:
    return graph.cut(out_of=graph.observed).descendants(hidden)


def _terms(found: Identification, actions: bool) -> list[Term]:
    """The query's terms. With `actions`, each `do` counts as a subscript."""
    terms = []
    for atom in map(as_subscripts, atoms(found.query)) if actions else atoms(found.query):
        terms += outcome_terms(atom)
        terms += [event.term for event in atom.given]
    return list(dict.fromkeys(terms))


def worlds(fields: Fields) -> dict[str, Any]:
    """The ancestral multi-world network of the query's terms."""
    graph = fields.graph()
    terms = _terms(_identified(fields, graph), actions=True)
    names = [str(term) if term.world else term.variable for term in terms]
    network = amwn(graph, names)
    noise = " A shared U ties worlds together." * any(n not in graph.index for n in network.latent)
    return {
        "graph": placed(drawable(network), {}).to_dict(),
        "asked": [reduced_term(graph, name) for name in names],
        "caption": f"The query's terms and their ancestors.{noise}",
    }


def way_out(fields: Fields) -> dict[str, Any]:
    """For a query with no formula: experiments that give one, and two models that differ."""
    graph = fields.graph()
    found = _identified(fields, graph)
    result: dict[str, Any] = {"experiments": _settling(fields, graph, found), "models": []}
    with suppress(WhyforeError):  # the models are a bonus, and the search has a limit on size
        result["models"] = [str(model) for model in found.counterexample()]
    return result


def _settling(fields: Fields, graph: Graph, found: Identification) -> list[list[str]]:
    """The smallest experiment. Failing that, several, none of which the rest make needless."""
    with suppress(WhyforeError):
        return [list(names)] if (names := found.smallest_experiment()) else []
    if (formula := _identified(fields, graph, "all").formula) is None:
        return []
    at_hand = fields.get("experiments", list, [])
    used = {tuple(sorted(name for name, _ in atom.do)) for atom in atoms(formula) if atom.do}
    needed = sorted(map(list, used))
    for names_ in list(needed):
        rest = [other for other in needed if other != names_]
        if rest and _identified(fields, graph, [*at_hand, *rest]):
            needed = rest
    return needed
