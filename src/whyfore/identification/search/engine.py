"""The one engine for all three rungs: a query on one causal structure becomes an estimand."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from whyfore.core.errors import WhyforeError, listed
from whyfore.graph.graph import Graph
from whyfore.identification.counterfactual.worlds import (
    Copy,
    Unfolding,
    as_events,
    is_plain,
    nil_rule,
)
from whyfore.identification.evidence import Evidence, as_sources
from whyfore.identification.proof.steps import Position, Step
from whyfore.identification.proof.witness import Unidentified
from whyfore.identification.search.c_components import Routes
from whyfore.identification.search.closure import PastLimit
from whyfore.identification.search.ctf_id import Counterfactuals, require_possible
from whyfore.identification.search.derivation import Derivation
from whyfore.identification.search.diagram import Diagram, spread
from whyfore.identification.search.do_search import Search, Searching
from whyfore.identification.search.id_algorithm import Interventions
from whyfore.identification.search.populations import untransportable
from whyfore.identification.search.shortening import shortened
from whyfore.identification.search.sources import completed, in_terms_of
from whyfore.query.formula import ZERO, ValueOf, free_symbols
from whyfore.query.syntax import (
    Atom,
    Difference,
    Event,
    Expectation,
    Level,
    Node,
    Probability,
    Symbol,
    mentions,
    variables,
)


class _Unrecoverable(Exception):
    """A probability that the selected rows do not give."""


class Engine:
    """Identifies one query. `derive` raises `Unidentified` if there is no formula."""

    def __init__(self, graph: Graph, query: Node, evidence: Evidence) -> None:
        self.query, self.evidence = query, evidence
        needed = [*variables(query), *evidence.randomised, *graph.selected]
        for source in evidence.sources:
            events = [event for event in source.outcomes if isinstance(event.value, Level)]
            needed += [item[0] for item in (*events, *source.do, *source.given)]
        if evidence.every_experiment and not evidence.has(()):
            needed += graph.observed
        self.diagram = Diagram.of(graph, needed)
        if evidence.sources and not evidence.regimes:
            named = {name for one in (query, *evidence.sources) for name in variables(one)}
            unmeasured = self.diagram.mask(self.diagram.index.keys() - named)
            self.diagram = self.diagram.without(unmeasured)
        self._searches: dict[tuple[Probability, ...], Search] = {}
        self.selected = self.diagram.mask(graph.selected)
        self.open_values = free_symbols(query)

    def derive(self) -> tuple[Node, tuple[Step, ...]]:
        steps: list[Step] = []
        return self._part(self.query, (), steps), tuple(steps)

    def _part(self, node: Node, at: Position, steps: list[Step]) -> Node:
        if isinstance(node, Atom):
            formula, derivation = self._solved(node, at)
            formula = derivation.with_idle_bound(formula, at)
            steps += derivation.steps
            return formula
        # A difference may be nil even if neither side is identifiable.
        if isinstance(node, Difference) and (rule := nil_rule(self.diagram.parent_names, node)):
            steps.append(Step(rule, node, ZERO, None, at))
            return ZERO
        return node.with_parts([self._part(p, (*at, i), steps) for i, p in enumerate(node.parts)])

    def _solved(self, atom: Atom, at: Position) -> tuple[Node, Derivation]:
        if not self.selected:
            return self._from_sources(atom, at, self.evidence)
        with suppress(_Unrecoverable):
            return self._selected(atom, at)
        names = self.diagram.named(self.selected)
        evidence = as_sources(self.evidence, self.diagram.named(self.diagram.nodes), names)
        try:
            formula, derivation = self._from_sources(atom, at, evidence)
        except (Unidentified, PastLimit):
            raise WhyforeError(
                f"The rows were selected on {listed(names)}, and no estimand was found that "
                f"recovers {atom} from such rows; add data that were not selected as `sources`, "
                f"or ask about the selected rows by adding the condition {names[0]}=1."
            ) from None
        return self._among_selected(formula, at, derivation), derivation

    def _from_sources(self, atom: Atom, at: Position, data: Evidence) -> tuple[Node, Derivation]:
        """By the routes; else a no that holds even with fuller data; else by the search."""
        routes = Routes(self.diagram, data)
        try:
            return self._atom(atom, at, routes)
        except Unidentified:
            if not data.sources:
                raise
        if witness := untransportable(atom, routes):
            raise Unidentified(witness)
        try:
            self._atom(atom, at, Routes(self.diagram, completed(self.diagram, data)))
        except Unidentified as reason:
            raise Unidentified(in_terms_of(reason.witness, data)) from None
        search = self._searches.setdefault(data.sources, Search(routes))
        strata = self._strata(atom)
        for searching in (None, search):
            for nodes in () if searching and is_plain(atom) else strata:
                with suppress(Unidentified, PastLimit):
                    return self._atom(atom, at, routes, searching, nodes)
        return self._atom(atom, at, routes, search)

    def _strata(self, atom: Atom) -> list[int]:
        """Causes of the conditions, within which a condition such as trial entry may drop out."""
        diagram, (outcomes, given) = self.diagram, as_events(atom)
        seen = diagram.mask_of(tuple(event for event in atom.given if not event.world))
        acted = diagram.mask(name for event in outcomes + given for name, _ in event.world)
        free = ~(spread(diagram.children, acted, -1) | diagram.mask(variables(atom)))
        options = diagram.outside_parents(seen), diagram.ancestors(seen)
        return [nodes for nodes in dict.fromkeys(option & free for option in options) if nodes]

    def _atom(
        self,
        atom: Atom,
        at: Position,
        routes: Routes,
        search: Search | None = None,
        strata: int = 0,
        condition: bool = False,
    ) -> tuple[Node, Derivation]:
        """Solve an atom. With `condition`, rule 1 first makes the selected nodes conditions."""
        valued = (Symbol(name) for name, value in mentions(atom) if value is not None)
        derivation, gives = Derivation([*self.open_values, *valued]), routes.evidence.gives
        if condition:
            atom = self._given_selection(atom, at, derivation, "rule 1")
        if is_plain(atom) and gives(atom):
            return atom, derivation
        single = (
            Searching(routes, derivation, search) if search else Interventions(routes, derivation)
        )
        start = self._as_sum(atom, at, derivation) if isinstance(atom, Expectation) else atom
        if strata:
            start = derivation.solve_each(start, at, partial(single.stratified, covariates=strata))
        formula = derivation.solve_each(start, at, Counterfactuals(single).solve)
        return shortened(formula, at, routes.diagram, derivation, gives), derivation

    def _as_sum(self, atom: Expectation, at: Position, derivation: Derivation) -> Node:
        name = atom.term.variable
        if not is_plain(atom):
            (outcome,), given = as_events(atom)
            seen = require_possible(Unfolding(self.diagram.parent_names, [outcome.term], given))
            if not isinstance(known := seen.value(outcome.term), Copy):
                return derivation.rewrite("consistency", atom, ValueOf(name, known), at)
        return derivation.as_sum(atom, at)

    def _selected(self, atom: Atom, at: Position) -> tuple[Node, Derivation]:
        """Solve an atom so that every term is separated from the selection, or conditions on it."""
        names, barred = self.diagram.named(self.selected), None
        for condition in (True,) if set(names) & set(variables(atom)) else (False, True):
            diagram = self.diagram if condition else self.diagram.without(self.selected)
            routes = Routes(diagram, self.evidence)
            try:
                with suppress(_Unrecoverable):
                    formula, derivation = self._atom(atom, at, routes, condition=condition)
                    return self._among_selected(formula, at, derivation), derivation
            except Unidentified as reason:
                barred = barred if condition else reason
        # A selected node with children is no common cause among the rows that it selects.
        if barred and not any(self.diagram.children[self.diagram.index[name]] for name in names):
            raise barred
        raise _Unrecoverable

    def _among_selected(self, node: Node, at: Position, derivation: Derivation) -> Node:
        if isinstance(node, Atom):
            return self._given_selection(node, at, derivation, "selection")
        parts = (self._among_selected(p, (*at, i), derivation) for i, p in enumerate(node.parts))
        return node.with_parts(list(parts))

    def _given_selection(self, atom: Atom, at: Position, derivation: Derivation, rule: str) -> Atom:
        diagram, names = self.diagram, self.diagram.named(self.selected)
        y, w = map(diagram.mask_of, as_events(atom))
        x, missing = diagram.mask_of(atom.do), self.selected & ~w
        summed = any(event.variable in names and event.value != 1 for event in atom.given)
        if summed or (x | y) & self.selected or (missing and not is_plain(atom)):
            raise _Unrecoverable
        if diagram.boundary(y, w | missing, diagram.ancestors(y | w | missing, x)) & missing:
            raise _Unrecoverable
        if rule == "selection":
            given = tuple(event for event in atom.given if event.variable not in names)
            after = replace(atom, given=given, selected=names)
        else:
            added = (Event(name, 1) for name in diagram.named(missing))
            after = replace(atom, given=(*atom.given, *added))
        why = diagram.independence(y, missing, x | w, into=x) if missing else None
        return derivation.rewrite(rule, atom, after, at, why)
