"""Identification in a graph that stands for many structures: an estimand must hold in all.

For effects and conditional effects from observations the verdict is exact, and no member is
listed: in a CPDAG or PDAG by Perković (2020) and by LaPlante and Perković (2025,
arXiv:2507.15842), and in a PAG by IDP and CIDP. Elsewhere a no needs a member that shows it.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations, islice

from whyfore.core.errors import WhyforeError
from whyfore.core.progress import task
from whyfore.graph.adjustment import adjustment_sets
from whyfore.graph.criteria.backdoor import non_amenable_edge, possible_descendants
from whyfore.graph.graph import Graph
from whyfore.graph.members import has_knowledge, is_class, readings, without_knowledge
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS
from whyfore.identification.counterfactual.worlds import in_one_world, is_plain
from whyfore.identification.equivalence.hedged import MAX_MEMBERS, hedged_member
from whyfore.identification.equivalence.idp import ClassSearch, Stuck, roles
from whyfore.identification.equivalence.marks import Marks, Pair
from whyfore.identification.evidence import Evidence
from whyfore.identification.proof.checker import Checker, leaves, rewritten
from whyfore.identification.proof.class_calculus import (
    ClassChecker,
    adjustment_formula,
    has_selection_edges,
)
from whyfore.identification.proof.normal_form import normal_form
from whyfore.identification.proof.steps import Position, Step
from whyfore.identification.proof.witness import Ambiguity, Unidentified
from whyfore.identification.search.engine import Engine
from whyfore.identification.search.experiments import within_limit
from whyfore.identification.search.odds_ratio import derive_with_symmetry
from whyfore.query.syntax import Atom, Node, acted_on, atoms, variables

Derived = tuple[Node, tuple[Step, ...]]


def derive(graph: Graph, query: Node, evidence: Evidence) -> Derived:
    """An estimand for every member, with its derivation."""
    if not is_class(graph):
        return derive_with_symmetry(graph, query, evidence)
    try:
        return _search(graph, query, evidence)
    except Stuck as stuck:
        raise Unidentified(_why(graph, query, evidence, stuck.edge)) from None


def holds(graph: Graph, query: Node, evidence: Evidence, proof: Derived) -> bool:
    """Whether a derivation from `derive` is sound, for every member."""
    formula, steps = proof
    if not is_class(graph):
        return Checker(graph, query, evidence).accepts(steps, formula)
    checker = ClassChecker(graph, query, evidence)
    if (accepted := checker.accepts(steps, formula)) or graph.kind in ANCESTRAL_KINDS or not steps:
        return accepted
    # Steps that hold in the class may lead to a query on which all members agree.
    current: Node | None = query
    for done, step in enumerate(steps):
        if current and _is_amenable(graph, current, evidence):
            return Checker(_member(graph), current, Evidence()).accepts(steps[done:], formula)
        if not (current and checker.is_sound(step)):
            break
        current = rewritten(current, step, step.position)
    first, *others = _members(graph)
    for member in others:
        own, own_steps = Engine(member, query, evidence).derive()
        if not (_same(own, formula) and Checker(member, query, evidence).accepts(own_steps, own)):
            return False
    return Checker(first, query, evidence).accepts(steps, formula)


def settling_experiment(graph: Graph, query: Node, evidence: Evidence) -> tuple[str, ...] | None:
    """The fewest variables to randomise for `derive` to succeed; None if none would do."""
    if not all(map(is_plain, atoms(query))) and hedged_member(graph, query, evidence.unlimited):
        return None
    treatments = acted_on(query)
    above = Marks(graph).possible_ancestors(variables(query)).intersection(graph.observed)
    options = sorted(above, key=lambda name: (name not in treatments, name))
    trials = (names for size in range(len(options) + 1) for names in combinations(options, size))
    with task("Trying experiments") as work:
        for names in within_limit(trials):
            work.advance()
            regime = tuple(sorted(names))
            with suppress(Stuck, Unidentified, WhyforeError):
                _search(graph, query, replace(evidence, regimes=(*evidence.regimes, regime)))
                return regime
    raise WhyforeError(
        "No single experiment was found that settles this in every structure of the "
        f"{graph.kind.upper()}; "
        'try experiments="all", or direct more of its edges.'
    )


def _search(graph: Graph, query: Node, evidence: Evidence) -> Derived:
    below = partial(possible_descendants, graph)
    moved = {at: (atom, in_one_world(atom, below)) for at, atom in leaves(query)}
    steps = [Step("exclusion", a, b, None, at) for at, (a, b) in moved.items() if b]
    if not all(map(is_plain, atoms(plain := _after(query, steps)))) or graph.selected:
        return _as_written(graph, query, evidence)
    formula, rest = _as_written(graph, plain, evidence)
    return formula, (*steps, *rest)


def _as_written(graph: Graph, query: Node, evidence: Evidence) -> Derived:
    wanted = _wanted(query, evidence)
    if not wanted and not graph.selected:
        return query, ()
    if _only_observed(evidence) and not graph.selected and not has_knowledge(graph):
        for atom in wanted:
            if is_plain(atom) and not atom.given and (edge := _doubt(graph, atom)):
                raise Unidentified(_ambiguity(graph, edge))
    in_calculus = all(map(is_plain, atoms(query))) and not graph.selected
    if graph.kind in ANCESTRAL_KINDS:
        if in_calculus and not has_selection_edges(graph):
            return _by_calculus(graph, query, evidence)
        raise WhyforeError(
            f"On a {graph.kind.upper()} only effects in one world, from unselected rows, are "
            "identified, "
            f"so not {query}; draw the hidden causes in a dag or an admg instead."
        )
    if in_calculus and not graph.latent:
        try:
            if evidence.has(()):
                return _by_exchange(graph, query)
        except Stuck:
            if _only_observed(evidence):
                raise
        with suppress(Stuck):
            return _by_calculus(graph, query, evidence)
    return _in_every_member(graph, query, evidence)


def _wanted(query: Node, evidence: Evidence) -> list[Atom]:
    """The atoms that the data do not give as they stand."""
    return [a for a in atoms(query) if not (is_plain(a) and evidence.gives(a))]


def _only_observed(evidence: Evidence) -> bool:
    return evidence == Evidence(binary=evidence.binary)


def _doubt(graph: Graph, atom: Atom) -> Pair | None:
    """An edge that may start a causal path to an outcome or a condition, and may not."""
    y, x, w = (graph.locate(sorted(names)) for names in roles(atom))
    found = non_amenable_edge(graph, x, y + w)
    return found and (graph.nodes[found[0]], graph.nodes[found[1][0]])


def _ambiguity(graph: Graph, pair: Pair, detail: str | None = None) -> Ambiguity:
    hidden = " or hide a common cause" if graph.kind in ANCESTRAL_KINDS else ""
    detail = detail or (
        f"In this {graph.kind.upper()} the edge between {pair[0]} and {pair[1]} may start a "
        "causal path to "
        f"the outcome, but may also run the other way{hidden}, and the answer depends on which."
    )
    return Ambiguity(detail, next(edge for edge in graph.edges if {*edge[::2]} == {*pair}))


def _why(graph: Graph, query: Node, evidence: Evidence, pair: Pair | None) -> Ambiguity:
    """Why the search stopped. Where it is not complete, a member must show that it had to."""
    edge = pair and f"the edge between {pair[0]} and {pair[1]}"
    if pair and graph.kind not in ANCESTRAL_KINDS:
        kind = graph.kind.upper()
        told = f"In this {kind}, {edge} may run either way, and the answer depends on which."
        return _ambiguity(graph, pair, told)
    complete = _only_observed(evidence) and not graph.latent and graph == without_knowledge(graph)
    if pair and complete:
        told = (
            f"In some structure of this {graph.kind.upper()}, hidden causes along {edge} make a "
            "hedge: "
            "they join a variable that the answer must set to one of its effects."
        )
        return _ambiguity(graph, pair, told)
    if found := hedged_member(graph, query, evidence, pair or ()):
        by = f", because of {edge}" if pair else ""
        told = f"One structure of this {graph.kind.upper()} does not identify it{by}. {found[1]}"
        return _ambiguity(graph, pair, told) if pair else Ambiguity(told)
    raise WhyforeError(
        f"No estimand was found for {query} in this {graph.kind.upper()}, nor a structure that "
        "rules one "
        "out; draw the hidden causes in a dag or an admg instead."
    )


def _is_amenable(graph: Graph, query: Node, evidence: Evidence) -> bool:
    """Whether all members agree, so that one member's formula serves for all."""
    if graph.latent or graph.selected or not evidence.has(()):
        return False
    return all(is_plain(atom) and not _doubt(graph, atom) for atom in atoms(query))


def _by_exchange(graph: Graph, query: Node) -> Derived:
    """Rule 2 must turn each treatment with an edge in doubt into a condition."""
    steps = []
    for at, atom in list(leaves(query)):
        while edge := _doubt(graph, atom):
            search = ClassSearch(Marks(graph), Evidence(), query, atom)
            if (step := search.exchange(atom, frozenset(edge[:1]))) is None:
                raise Stuck(edge)
            assert isinstance(step.after, Atom)
            steps.append(replace(step, position=at))
            query, atom = _after(query, steps[-1:]), step.after
    formula, rest = Engine(_member(graph), query, Evidence()).derive()
    return formula, (*steps, *rest)


def _after(node: Node, steps: list[Step]) -> Node:
    for step in steps:
        node = rewritten(node, step, step.position) or node
    return node


def _member(graph: Graph) -> Graph:
    return graph.with_edges(readings(graph).member)


def _members(graph: Graph) -> list[Graph]:
    found = list(islice(graph.dags(), MAX_MEMBERS + 1))
    if len(found) > MAX_MEMBERS:
        raise WhyforeError(
            f"This query must be put to each DAG of the {graph.kind.upper()}, and there are "
            "more than "
            f"{MAX_MEMBERS}; direct more of its edges."
        )
    return found


def _same(first: Node, second: Node) -> bool:
    return first == second or normal_form(first) == normal_form(second)


def _in_every_member(graph: Graph, query: Node, evidence: Evidence) -> Derived:
    try:
        first, *others = (Engine(member, query, evidence).derive() for member in _members(graph))
    except Unidentified as reason:
        detail = f"One DAG of this {graph.kind.upper()} does not identify it. {reason.witness}"
        raise Unidentified(Ambiguity(detail)) from None
    for formula, _ in others:
        if not _same(formula, first[0]):
            raise WhyforeError(
                f"The DAGs of this {graph.kind.upper()} give different formulas for {query}; "
                "direct more "
                "of its edges, or ask about each of `dags()`."
            )
    return first


def _by_calculus(graph: Graph, query: Node, evidence: Evidence) -> Derived:
    wanted, steps = _wanted(query, evidence), list[Step]()
    for at, atom in leaves(query):
        if atom in wanted:
            adjusted = _adjusted(graph, query, atom, at) if evidence.has(()) else None
            steps += [adjusted] if adjusted else _searched(graph, query, evidence, atom, at)
    return _after(query, steps), tuple(steps)


def _adjusted(graph: Graph, query: Node, atom: Atom, at: Position) -> Step | None:
    """Adjustment gives the shortest formulas, so it is tried first."""
    y, x, w = map(sorted, roles(atom))
    below = possible_descendants(graph, x)
    if not below.isdisjoint(w):
        return None
    if below.isdisjoint(y):
        return Step("no effect", atom, replace(atom, do=()), None, at)
    if (covariates := next(adjustment_sets(graph, x, y, including=w), None)) is None:
        return None
    after = adjustment_formula(query, atom, sorted(covariates.difference(w)))
    return Step("adjustment", atom, after, None, at)


def _searched(
    graph: Graph, query: Node, evidence: Evidence, atom: Atom, at: Position
) -> list[Step]:
    edges = []
    for wider in _widenings(graph):
        try:
            formula, steps = ClassSearch(Marks(wider), evidence, query, atom).derive(at)
            if graph.latent.isdisjoint(variables(formula)):
                return steps
        except Stuck as stuck:
            edges.append(stuck.edge)
    raise Stuck(next(filter(None, edges), None))


def _widenings(graph: Graph) -> Iterator[Graph]:
    """The graph and then, as only there is the search complete, the PAG before any knowledge."""
    yield graph
    if has_knowledge(graph):
        yield without_knowledge(graph)
