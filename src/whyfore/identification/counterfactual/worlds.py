"""Unfolding a graph into the copies of its variables that some counterfactual terms need.

A copy is a variable together with what its mechanism is fed: for each parent, a value or another
copy. Two terms are the same random variable exactly when they unfold to the same copy, which is
how exclusion merges them. Feeding children the values that events state adds consistency.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from whyfore.core.errors import WhyforeError
from whyfore.graph.graph import ARROW, TAIL, Graph
from whyfore.query.syntax import (
    Atom,
    Difference,
    Event,
    Probability,
    Setting,
    Symbol,
    Term,
    Value,
    World,
    as_subscripts,
)

MAX_COPIES = 2_000_000
MEAN = Symbol("")

# Each variable's parents. Parents come before their children among the keys.
Parents = Mapping[str, tuple[str, ...]]


def parents_in(graph: Graph, ancestral: Iterable[str] | None = None) -> Parents:
    """The parents of every node, or of those in an ancestral set.

    Their order does not depend on how the graph was written, so neither does any formula.
    """
    names, arrays = graph.nodes, graph.arrays
    kept = arrays.mask(range(len(names)) if ancestral is None else map(graph.index.get, ancestral))
    edges = arrays.where(arrays.marked(TAIL, ARROW) & kept[arrays.second])
    above: dict[str, list[str]] = {names[v]: [] for v in arrays.order[kept[arrays.order]].tolist()}
    for parent, child in zip(edges.first.tolist(), edges.second.tolist()):
        above[names[child]].append(names[parent])
    depth: dict[str, int] = {}
    for name, found in above.items():
        depth[name] = 1 + max(map(depth.__getitem__, found)) if found else 0
    return {name: tuple(sorted(above[name])) for _, name in sorted(zip(depth.values(), depth))}


def confounded_pairs(graph: Graph) -> list[tuple[str, str]]:
    return [(graph.nodes[a], graph.nodes[b]) for a, b in graph.arrays.pairs(ARROW, ARROW)]


@dataclass(eq=False, slots=True)
class Copy:
    variable: str
    inputs: "tuple[Copy | Value, ...]"
    world: World  # the first world in which it was met


@dataclass(slots=True)
class _World:
    world: World
    settings: dict[str, Value | Term]
    needed: set[str] = field(default_factory=set)
    copies: dict[str, Copy] = field(default_factory=dict)
    # What each variable passes to its children: an input, and the subscripts that it rests on.
    passed: dict[str, tuple[Copy | Value, frozenset[Setting]]] = field(default_factory=dict)
    subscripts: dict[str, frozenset[Setting]] = field(default_factory=dict)


class Unfolding:
    """The copies of the counterfactual ancestors of `terms` and of the terms in `facts`.

    Attributes:
        copies: those copies, parents first.
        values: the value that the facts give to a copy.
        impossible: whether the facts give one copy two different levels.
        undecided: the variables where they would equate an open value with another value.
    """

    def __init__(
        self,
        parents: Parents,
        terms: Iterable[Term] = (),
        facts: Iterable[Event] = (),
        like: "Unfolding | None" = None,
    ) -> None:
        """With `like`, equal copies in the two unfoldings are the same object."""
        self.parents = parents
        self.copies: dict[Copy, None] = {}
        self.values: dict[Copy, Value] = {}
        self.impossible = False
        self.undecided: list[str] = []
        self._known: dict[tuple[str, tuple], Copy] = like._known if like else {}
        self._worlds: dict[World, _World] = {}
        self._needing: dict[str, list[_World]] = {}
        self._size = 0
        stated: dict[str, list[Event]] = {}
        for event in facts:
            stated.setdefault(event.variable, []).append(event)
            self._need(event.term)
        for term in terms:
            self._need(term)
        for variable in parents:
            for world in self._needing.get(variable, ()):
                self._build(variable, world)
            for event in stated.get(variable, ()):
                self._state(event)

    def source(self, term: Term) -> Copy | Value:
        """The copy that a term is, or the value that its own world sets it to."""
        world = self._worlds[term.world]
        if term.variable not in world.settings:
            return world.copies[term.variable]
        value = world.settings[term.variable]
        return self.source(value) if isinstance(value, Term) else value

    def value(self, term: Term) -> Copy | Value:
        """The value that a term is known to have, or else its copy."""
        source = self.source(term)
        return self.values.get(source, source) if isinstance(source, Copy) else source

    def reduced(self, term: Term) -> Term:
        """The term with just the subscripts that act on it: ||Y[x]||, where there are no facts.

        The nearest ancestors whose values the facts state become subscripts too.
        """
        variable, world = term.variable, self._worlds[term.world]
        if variable not in world.settings:
            return Term(variable, tuple(sorted(world.subscripts[variable])))
        value = world.settings[variable]
        if isinstance(value, Term):
            return self.reduced(value)
        return Term(variable, (Setting(variable, value),))

    def _need(self, term: Term) -> None:
        if term.world not in self._worlds:
            self._worlds[term.world] = _World(term.world, dict(term.world))
        world, waiting = self._worlds[term.world], [term.variable]
        while waiting:
            if (variable := waiting.pop()) in world.needed:
                continue
            world.needed.add(variable)
            if variable not in world.settings:
                self._needing.setdefault(variable, []).append(world)
                waiting += self.parents[variable]
                self._size += 1
            elif isinstance(nested := world.settings[variable], Term):
                self._need(nested)
        if self._size > MAX_COPIES:
            raise WhyforeError(
                f"These worlds need more than {MAX_COPIES:,} copies of variables, which is the "
                "limit; ask about fewer worlds."
            )

    def _build(self, variable: str, world: _World) -> None:
        inputs, subscripts = [], frozenset[Setting]()
        for parent in self.parents[variable]:
            fed, resting_on = world.passed.get(parent) or self._pass(parent, world)
            inputs.append(fed)
            if not resting_on <= subscripts:
                subscripts = subscripts | resting_on if subscripts else resting_on
        key = variable, tuple(inputs)
        copy = self._known.get(key) or self._known.setdefault(key, Copy(*key, world.world))
        self.copies[copy] = None
        world.copies[variable], world.subscripts[variable] = copy, subscripts

    def _pass(self, variable: str, world: _World) -> tuple[Copy | Value, frozenset[Setting]]:
        nested = world.settings.get(variable)
        if nested is None:
            copy = world.copies[variable]
            fed = self.values.get(copy, copy)
        else:
            fed = self.value(nested) if isinstance(nested, Term) else nested
        if not isinstance(fed, Copy):
            resting_on = frozenset([Setting(variable, fed)])
        elif isinstance(nested, Term):
            resting_on = frozenset([Setting(variable, self.reduced(nested))])
        else:
            resting_on = world.subscripts[variable]
        world.passed[variable] = fed, resting_on
        return fed, resting_on

    def _state(self, event: Event) -> None:
        known = self.value(event.term)
        if isinstance(known, Copy):
            self.values[known] = event.value
        elif known != event.value:
            if isinstance(known, Symbol) or isinstance(event.value, Symbol):
                self.undecided.append(event.variable)
            else:
                self.impossible = True


def same_event(
    parents: Parents, first: Iterable[Event], second: Iterable[Event], consistency: bool = True
) -> bool:
    """Whether two conjunctions hold of just the same units, in every model of the graph.

    Without `consistency`, each event must be the same on its own, as exclusion makes it.
    """
    if consistency:
        one = Unfolding(parents, facts=first)
        other = Unfolding(parents, facts=second, like=one)
        settled = not (one.undecided or other.undecided or one.impossible or other.impossible)
        return settled and one.values == other.values
    sides = list(first), list(second)
    both = Unfolding(parents, [event.term for side in sides for event in side])
    left, right = ({(both.source(event.term), event.value) for event in side} for side in sides)
    return all(source == value for source, value in left ^ right)


def outcomes_of(atom: Atom) -> tuple[Event, ...]:
    """The outcome of an expectation takes `MEAN`, which stands for each of its values in turn."""
    if isinstance(atom, Probability):
        return atom.outcomes
    return (Event(atom.term.variable, MEAN, atom.term.world),)


def as_events(atom: Atom) -> tuple[tuple[Event, ...], tuple[Event, ...]]:
    """An atom's outcomes and conditions, with its actions as subscripts."""
    atom = as_subscripts(atom)
    return outcomes_of(atom), (*atom.given, *(Event(name, 1, ()) for name in atom.selected))


def equating_rule(parents: Parents, first: Atom, second: Atom) -> str | None:
    """The weakest of notation, exclusion and consistency that makes two atoms equal, if any."""
    (outcomes, given), (other_outcomes, other_given) = as_events(first), as_events(second)
    sides = (given, other_given), (outcomes + given, other_outcomes + other_given)

    def unordered(events: tuple[Event, ...]) -> set[tuple]:
        return {(variable, value, frozenset(world)) for variable, value, world in events}

    if all(unordered(one) == unordered(other) for one, other in sides):
        return "notation"
    for rule in ("exclusion", "consistency"):
        if all(same_event(parents, *side, rule == "consistency") for side in sides):
            return rule
    return None


def nil_rule(parents: Parents, difference: Difference) -> str | None:
    """The rule that makes a difference of two atoms zero, if any."""
    left, right = difference.parts
    if isinstance(left, Atom) and isinstance(right, Atom):
        return equating_rule(parents, left, right)
    return None


def is_plain(atom: Atom) -> bool:
    """Whether an atom is in the do-calculus's language: one world, and each variable once."""
    terms = (*outcomes_of(atom), *atom.given)
    names = [*(item[0] for item in (*terms, *atom.do)), *atom.selected]
    nested = any(isinstance(value, Term) for _, value in atom.do)
    return not nested and not any(term.world for term in terms) and len(set(names)) == len(names)


def in_one_world(atom: Atom, below: Callable[[list[str]], Collection[str]]) -> Atom | None:
    """P(Y[x] | W) as P(Y | do(x), W), if W is not among the variables `below` X."""
    worlds = {event.world for event in outcomes_of(atom)}
    if atom.do or len(worlds) > 1 or not (world := worlds.pop()):
        return None
    if isinstance(atom, Probability):
        plain: Atom = replace(atom, outcomes=tuple(Event(*e[:2]) for e in atom.outcomes), do=world)
    else:
        plain = replace(atom, term=Term(atom.term.variable), do=world)
    changed = below([setting.variable for setting in world])
    return plain if is_plain(plain) and not any(e.variable in changed for e in atom.given) else None
