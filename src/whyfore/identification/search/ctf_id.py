"""Identifying a counterfactual probability (Correa, Lee and Bareinboim, 2021, arXiv:2107.03190).

The events and all their counterfactual ancestors split into one ctf-factor for each c-component.
An inconsistent one, which gives a variable two values, is beyond every experiment. Any other is a
c-factor, and `id_algorithm` takes it from there.
"""

from collections.abc import Iterable, Iterator

from whyfore.core.errors import WhyforeError
from whyfore.identification.counterfactual.worlds import Copy, Unfolding, equating_rule, is_plain
from whyfore.identification.proof.steps import Independence, Position
from whyfore.identification.proof.witness import Conflict, Unidentified
from whyfore.identification.search.c_components import Need
from whyfore.identification.search.diagram import Diagram, spread
from whyfore.identification.search.id_algorithm import Interventions, factor_of
from whyfore.query.formula import ONE, ZERO, summed
from whyfore.query.syntax import (
    Addition,
    Difference,
    Event,
    Node,
    Probability,
    Setting,
    Symbol,
    Term,
    Value,
    as_subscripts,
    mentions,
    variables,
)

Events = tuple[Event, ...]


class Counterfactuals:
    """Solves any probability, in one diagram."""

    def __init__(self, single: Interventions, complemented: frozenset[str] = frozenset()) -> None:
        self.single, self.diagram, self.derivation = single, single.diagram, single.derivation
        self.rewrite, self.solve_each = single.rewrite, single.solve_each
        self.complemented = complemented  # the binary variables whose rule has been used

    def solve(self, atom: Probability, at: Position) -> Node:
        if is_plain(atom):
            return self.single.solve(atom, at)
        settled = self._settled(atom, at)
        if not isinstance(settled, Probability):
            return settled
        plain = _in_one_world(settled)
        if plain and equating_rule(self.diagram.parent_names, settled, plain):
            return self.single.solve(self._equate(settled, plain, at), at)
        return self._conditional(settled, at) if settled.given else self._joint(settled, at)

    def _equate(self, before: Probability, after: Probability, at: Position) -> Probability:
        rule = equating_rule(self.diagram.parent_names, before, after)
        sizes = {len(atom.outcomes) + len(atom.given) for atom in (before, after)}
        if rule == "notation" and before.do == after.do and len(sizes) == 1:
            return before  # only the order differs
        return self.rewrite(rule or "", before, after, at)

    def _settled(self, atom: Probability, at: Position) -> Node:
        """The atom without idle subscripts and sure events: a constant if nothing is in doubt."""
        parents, moved = self.diagram.parent_names, as_subscripts(atom)
        assert isinstance(moved, Probability)
        bare = Unfolding(parents, _terms((*moved.outcomes, *moved.given)))
        outcomes, given = _reduced(bare, moved.outcomes), _reduced(bare, moved.given)
        seen = require_possible(Unfolding(parents, _terms(outcomes), given))
        whole = Unfolding(parents, facts=(*given, *outcomes))
        if whole.impossible:
            return self.rewrite("consistency", atom, ZERO, at)
        require_possible(whole)
        given = tuple(event for event in given if isinstance(seen.source(event.term), Copy))
        unsure = tuple(event for event in outcomes if isinstance(seen.value(event.term), Copy))
        if not unsure:
            return self.rewrite("consistency", atom, ONE, at)
        return self._equate(atom, Probability(unsure, given), at)

    def _conditional(self, atom: Probability, at: Position) -> Node:
        """Drop the conditions outside the outcomes' ancestral components, or else divide."""
        seen = Unfolding(self.diagram.parent_names, _terms(atom.outcomes), atom.given)
        joined = _ancestral_component(self.diagram, seen, atom.outcomes)
        if all(event.variable in joined for event in atom.given):
            return self.solve_each(self.single.derivation.as_ratio(atom, at), at, self.solve)
        pinned = Probability(_reduced(seen, atom.outcomes), _reduced(seen, atom.given))
        atom = self._equate(atom, pinned, at)
        after = Probability(atom.outcomes, tuple(e for e in atom.given if e.variable in joined))
        apart = (event for event in atom.given if event.variable not in joined)
        why = Independence((_terms(atom.outcomes), _terms(apart)), _terms(after.given))
        return self.solve(self.rewrite("independence", atom, after, at, why), at)

    def _joint(self, atom: Probability, at: Position) -> Node:
        def needs(diagram: Diagram) -> Iterable[Need] | None:
            unfolding = Unfolding(diagram.parent_names, facts=atom.outcomes)
            found: dict[int, dict[str, Value]] = {}
            for name, component, values in _held(diagram, unfolding):
                if len(values) > 1:
                    return None
                stated = found.setdefault(component, {})
                stated |= {} if isinstance(values[0], Copy) else {name: values[0]}
            return sorted(found.items(), reverse=True)

        if needs(self.diagram) is None:
            return self._despite_conflict(atom, at)
        named = self.diagram.mask(variables(atom))
        acted = self.diagram.mask(name for event in atom.outcomes for name, _ in event.world)
        narrow = Counterfactuals(self.single.narrowed(named, acted, needs))
        over, whole = narrow._with_ancestors(atom)
        marginal = self.rewrite("probability", atom, summed(over, whole), at)
        return self.solve_each(marginal, at, narrow._by_c_components)

    def _with_ancestors(self, atom: Probability) -> tuple[list[Symbol], Probability]:
        """The joint probability with an open value for each ancestor that has none."""
        unfolding = Unfolding(self.diagram.parent_names, facts=atom.outcomes)
        bare = Unfolding(self.diagram.parent_names, _terms(atom.outcomes))
        open_copies = [copy for copy in unfolding.copies if copy not in unfolding.values]
        over = [self.derivation.fresh(copy.variable) for copy in open_copies]
        added = (Event(c.variable, symbol, c.world) for c, symbol in zip(open_copies, over))
        return over, Probability((*atom.outcomes, *_reduced(bare, added)))

    def _by_c_components(self, atom: Probability, at: Position) -> Node:
        unfolding = Unfolding(self.diagram.parent_names, facts=atom.outcomes)
        widened = (
            Event(name, value, tuple({s.variable: s for s in (*world, *by_parents)}.values()))
            for name, value, world in atom.outcomes
            for by_parents in [unfolding.reduced(Term(name, world)).world]
        )
        pinned = Probability(_reduced(unfolding, atom.outcomes))
        atom = self._equate(self._equate(atom, Probability(tuple(widened)), at), pinned, at)
        factors = []
        for component in _c_components(self.diagram, unfolding):
            part = Probability(self.diagram.among(pinned.outcomes, component))
            factors.append(factor_of(self.diagram, component, dict(_values(part))))
        if len(factors) == 1:
            return self.single.factor(self._equate(atom, factors[0], at), at)
        return self.single.factorise(atom, factors, at)

    def _despite_conflict(self, atom: Probability, at: Position) -> Node:
        """Get round a conflict by a binary variable's two levels, or else end the search."""
        unfolding = Unfolding(self.diagram.parent_names, facts=atom.outcomes)
        variable, component, values = next(h for h in _held(self.diagram, unfolding) if h[2][1:])
        levels = self.single.routes.evidence.binary.get(variable, ())
        # Two levels are no help with clashing actions, or with one variable in two worlds.
        copies = {copy.variable: copy for copy in unfolding.copies}
        promising = component & self.diagram.mask([variable]) if levels else 0
        if not promising or len(copies) < len(unfolding.copies) or variable in self.complemented:
            raise Unidentified(self._conflict(atom, variable, component))
        own = unfolding.values.get(copies[variable])
        term = unfolding.reduced(Term(variable, copies[variable].world))
        if own is None:
            cases = ((*atom.outcomes, Event(variable, level, term.world)) for level in levels)
            split = self.rewrite("binary", atom, Addition(*map(Probability, cases)), at)
            return self.solve_each(split, at, self.solve)
        if set(values) != set(levels):
            raise Unidentified(self._conflict(atom, variable, component))
        atom = self._equate(atom, Probability(_reduced(unfolding, atom.outcomes)), at)
        rest = tuple(event for event in atom.outcomes if event.variable != variable)
        other = Event(variable, levels[own == levels[0]], term.world)
        complement = Difference(Probability(rest), Probability((*rest, other)))
        onward = Counterfactuals(self.single, self.complemented | {variable})
        return self.solve_each(self.rewrite("binary", atom, complement, at), at, onward.solve)

    def _conflict(self, atom: Probability, variable: str, component: int) -> Conflict:
        events = self._with_ancestors(atom)[1].outcomes
        pinned = _reduced(Unfolding(self.diagram.parent_names, facts=events), events)
        factor = Probability(self.diagram.among(pinned, component))
        first, second, *_ = (value for name, value in _values(factor) if name == variable)
        return Conflict(variable, (first, second), factor)


def require_possible(unfolding: Unfolding) -> Unfolding:
    """Refuse facts that cannot hold, or that hold only if an open value is a certain one."""
    if unfolding.impossible:
        raise WhyforeError(
            "The conditions after the '|' contradict each other in this graph; drop one of them."
        )
    for variable in unfolding.undecided:
        raise WhyforeError(
            f"The query both fixes {variable} and leaves it open; give each mention a value."
        )
    return unfolding


def _terms(events: Iterable[Event]) -> tuple[Term, ...]:
    return tuple(event.term for event in events)


def _values(atom: Probability) -> list[tuple[str, Value]]:
    """Each distinct value that an atom gives to a variable, in an event or in a subscript."""
    return [(name, value) for name, value in dict.fromkeys(mentions(atom)) if value is not None]


def _reduced(unfolding: Unfolding, events: Iterable[Event]) -> Events:
    found = (event._replace(world=unfolding.reduced(event.term).world) for event in events)
    return tuple(dict.fromkeys(found))


def _in_one_world(atom: Probability) -> Probability | None:
    """The only plain probability that the atom could equal."""
    seen = {event.variable for event in (*atom.outcomes, *atom.given)}
    do = tuple(Setting(name, value) for name, value in _values(atom) if name not in seen)
    given = dict.fromkeys(Event(*event[:2]) for event in atom.given)
    outcomes = dict.fromkeys(e for event in atom.outcomes if (e := Event(*event[:2])) not in given)
    single = Probability(tuple(outcomes), tuple(given), do)
    return single if outcomes and is_plain(single) else None


def _c_components(diagram: Diagram, unfolding: Unfolding) -> list[int]:
    return list(diagram.c_components(diagram.mask(copy.variable for copy in unfolding.copies)))


def _held(diagram: Diagram, unfolding: Unfolding) -> Iterator[tuple[str, int, list]]:
    """Each variable in each ctf-factor, that factor's c-component, and its values there."""
    component_of = {name: d for d in _c_components(diagram, unfolding) for name in diagram.named(d)}
    held: dict[tuple[str, int], dict[Copy | Value, None]] = {}
    for copy in unfolding.copies:
        own = (copy.variable, unfolding.values.get(copy, copy))
        for name, value in (*zip(diagram.parent_names[copy.variable], copy.inputs), own):
            held.setdefault((name, component_of[copy.variable]), {})[value] = None
    return ((*place, list(values)) for place, values in held.items())


def _ancestral_component(diagram: Diagram, unfolding: Unfolding, outcomes: Events) -> set[str]:
    """The variables that noise, or an edge out of a copy with no value, joins to the outcomes."""
    index, links = diagram.index, dict(diagram.siblings)
    for copy in unfolding.copies:
        for source in copy.inputs:
            if isinstance(source, Copy):
                links[index[copy.variable]] |= 1 << index[source.variable]
                links[index[source.variable]] |= 1 << index[copy.variable]
    present = diagram.mask(copy.variable for copy in unfolding.copies)
    return set(diagram.named(spread(links, diagram.mask_of(outcomes), present)))
