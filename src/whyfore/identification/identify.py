"""`identify`: check a question, put it to the engine, and say what the answer rests on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeGuard

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.files import FilePath
from whyfore.core.notes import Note
from whyfore.core.options import verb
from whyfore.graph.graph import Graph, Names, require_graph
from whyfore.graph.members import is_class
from whyfore.graph.window import unroll
from whyfore.identification.classes import derive
from whyfore.identification.counterfactual.multiworld import as_structure
from whyfore.identification.counterfactual.worlds import as_events
from whyfore.identification.evidence import (
    Evidence,
    as_regimes,
    as_sources,
    measuring,
    read_evidence,
    read_sources,
    with_both_levels,
)
from whyfore.identification.proof.steps import Step
from whyfore.identification.proof.witness import Conflict, Unidentified, Untransportable, Witness
from whyfore.identification.result import Identification
from whyfore.query.effects import ESTIMANDS, OPPOSITES, expand, plain_contrast, with_events
from whyfore.query.estimands.estimand import ODDS
from whyfore.query.inequalities import as_indicators, indicators, with_indicators
from whyfore.query.parser import parse_query, shorthand
from whyfore.query.syntax import (
    Effect,
    Event,
    Level,
    Node,
    Product,
    atoms,
    map_leaves,
    map_mentions,
    mentions,
    renamed,
    variables,
    walk,
)


@verb
def identify(
    g: Graph | FilePath,
    query: str | Node,
    experiments: Iterable[Names] | str = (),
    observational: bool = True,
    *,
    binary: Names | Mapping[str, Sequence[Level]] = (),
    sources: Iterable[str | Node] | str | None = None,
) -> Identification:
    """Whether the graph determines a query from the data at hand, with a proof either way.

    Args:
        experiments: the sets of variables that were randomised, `[["X"], ["Z"]]`, or "all".
        observational: whether there are observations with nothing randomised.
        binary: the variables known to have two levels, or a mapping from them to those levels.
        sources: the distributions at hand, in place of the observations, such as
            `["P(Y, Z | do(X), S=1)", "P(Z | S=0)"]`. Each is known only at the values it names.
    """
    g = require_graph(g)
    stated = () if sources is None else read_sources(sources)
    evidence = read_evidence(experiments, observational, binary, stated)
    asked = map_mentions(parse_query(query), shorthand(g.index))
    known = tuple(map_mentions(source, shorthand(g.index)) for source in stated)
    named = [*(name for one in (asked, *known) for name in variables(one)), *evidence.randomised]
    graph = unroll(g, named)
    graph.require([*named, *evidence.binary])
    if stated:
        # Each source says for itself whether its rows were selected.
        evidence = as_sources(replace(evidence, sources=known), graph.observed, graph.selected)
        graph = graph.marking(selected=())
        evidence = as_regimes(evidence, graph.observed)
    odds = (e.outcome for e in walk(asked) if _is_of_odds(e) and not e.outcome_levels)
    evidence = replace(evidence, binary={**dict.fromkeys(odds, ()), **evidence.binary})
    question = map_leaves(asked, lambda leaf: _with_event(leaf, evidence))
    question = expand(question, lambda name, picked: _contrast(name, picked, evidence))
    _require_measured(graph, question, evidence)
    evidence = with_both_levels(replace(evidence, binary=_binary_levels(question, evidence)))
    graph = graph if is_class(graph) else as_structure(graph)
    graph, question = with_indicators(graph, question), as_indicators(question)
    evidence = replace(evidence, sources=tuple(measuring(s, question) for s in evidence.sources))
    formula, steps, witness = None, tuple[Step, ...](), None
    try:
        formula, steps = derive(graph, question, evidence)
    except Unidentified as reason:
        witness = reason.witness
    if added := {str(name): name for name in indicators(asked)}:
        formula, steps = renamed((formula, steps), added)  # so that they print as inequalities
    notes = tuple(_notes(graph, asked, evidence, steps, witness))
    if isinstance(witness, Untransportable):
        notes = (*_askable(graph, question, evidence, witness), *notes)
    return Identification(not witness, question, formula, steps, witness, notes, graph, evidence)


def _is_of_odds(node: Node) -> TypeGuard[Effect]:
    """With no data to say, an odds ratio's outcome is 0 or 1, and a risk ratio's any number."""
    return isinstance(node, Effect) and ESTIMANDS[node.name].ratio_of == ODDS


def _with_event(leaf: Node, evidence: Evidence) -> Node:

    def event(name: str) -> Level | None:
        if (levels := evidence.binary.get(name)) and not any(isinstance(v, str) for v in levels):
            return max(levels)
        level = _contrast(name, (), evidence)[0] if name in evidence.binary else None
        if levels and level not in levels:
            raise WhyforeError(f"Say which level of {name} is the event, as in {name}={levels[0]}.")
        return level

    return with_events(leaf, event)


def _contrast(name: str, picked: tuple[Level, ...], evidence: Evidence) -> tuple[Level, ...]:
    known = evidence.binary.get(name, ())
    chosen = picked or tuple(level for level in (1, "yes", "true") if level in known)[:1]
    if len(chosen) == 1 and chosen[0] in known:
        return chosen[0], known[chosen[0] == known[0]]
    return plain_contrast(name, picked)


def _require_measured(graph: Graph, query: Node, evidence: Evidence) -> None:
    for name in (*variables(Product((query, *evidence.sources))), *evidence.randomised):
        if name in graph.latent:
            raise WhyforeError(
                f"{name} is latent, so no data show or set it; leave it out of the query, the "
                "sources and the experiments, or remove its [latent] mark."
            )
    conditions = [e.variable for a in atoms(query) for e in a.given if e[1:] == (1, ())]
    named = [*(name for name, _ in mentions(query)), *evidence.randomised]
    for name in sorted(graph.selected):
        if named.count(name) > conditions.count(name):
            raise WhyforeError(
                f"The rows were selected on {name}, so it can only be the condition {name}=1; "
                "remove its [selected] mark to ask more about it."
            )


def _binary_levels(query: Node, evidence: Evidence) -> dict[str, tuple[Level, ...]]:
    """Both levels of each binary variable: as given, or as the query shows them."""
    found = {name: dict.fromkeys(levels) for name, levels in evidence.binary.items()}
    for name, value in mentions(Product((query, *evidence.sources))) if found else ():
        if name in found and isinstance(value, Level):
            found[name][value] = None
    for name, levels in found.items():
        if len(levels) > 2:
            raise WhyforeError(
                f"{name} is said to be binary, but has the values {listed(map(repr, levels))}; "
                f"give its two levels in `binary`, and use only those in the query."
            )
        if len(levels) == 1 and (level := next(iter(levels))) in OPPOSITES:
            levels[OPPOSITES[level]] = None
    return {name: tuple(levels) for name, levels in found.items() if len(levels) == 2}


def _askable(graph: Graph, query: Node, evidence: Evidence, witness: Untransportable) -> list[Note]:
    """The populations in which the same question has an answer."""
    population, found = witness.edge[0], []
    for value in witness.elsewhere:
        moved = {(population, witness.value): (population, value)}
        with suppress(Unidentified, WhyforeError):
            derive(graph, map_mentions(query, lambda *pair, to=moved: to.get(pair, pair)), evidence)
            found.append(str(Event(population, value)))
    told = f"The same question can be asked about {listed(found, last='or')}."
    return [Note("other-population", told, population)] if found else []


def _notes(
    graph: Graph, asked: Node, evidence: Evidence, steps: tuple[Step, ...], witness: Witness | None
) -> Iterator[Note]:
    unpicked = [e.treatment for e in walk(asked) if isinstance(e, Effect) and not e.levels]
    if names := [name for name in dict.fromkeys(unpicked) if name not in evidence.binary]:
        text = f"The contrast is 1 against 0 for {listed(names, None)}; it can be any two values."
        yield Note("default-contrast", text, names)
    for added in indicators(asked):
        text = f"The proof adds the node {added}, whose only cause is {added.event.variable}."
        yield Note("indicator-added", text, added.event.variable)
    # The last event in a binary step is the one on the variable that it splits.
    last = (as_events(atoms(s.after)[-1])[0][-1] for s in steps if s.rule == "binary")
    if split := dict.fromkeys(event.variable for event in last):
        text = f"The estimand holds only with two levels in {listed(split, None)}."
        yield Note("binary-assumed", text, split)
    name = witness.variable if isinstance(witness, Conflict) and witness.is_observed else None
    if name and name not in evidence.binary:
        text = f"If {name} has just two levels, more may follow: pass binary={name!r}."
        yield Note("binary-may-identify", text, name)
    held = [{e.variable for e in s.given if isinstance(e.value, Level)} for s in evidence.sources]
    if witness and held and (names := sorted(set.intersection(*held) - {*variables(asked)})):
        text = (
            f"Each source is about one value of {listed(names, None)}, but the query is about all "
            f"together; to ask about one population, add a condition such as {names[0]}=0."
        )
        yield Note("population-unnamed", text, names)
    if not witness and (names := sorted(graph.selected)):
        text = f"Every term is among the rows selected on {listed(names, None)}."
        yield Note("selected-rows", text, names)
    if steps and graph.kind in ("cpdag", "pdag"):
        text = f"The steps are for one DAG of the {graph.kind.upper()}; the estimand holds for all."
        yield Note("steps-for-one-dag", text)
