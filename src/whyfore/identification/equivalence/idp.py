"""IDP and CIDP (Jaber, Zhang and Bareinboim, 2019; Jaber, Ribeiro, Zhang and Bareinboim, 2022).

Both are run as steps of the PAG calculus. Regions are split off one bucket at a time, by the chain
rule, and a bucket is eliminated by a single rule where one will do; that keeps the formula short.
With experiments, each region is sought in each distribution, which is sound but not complete.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from whyfore.identification.counterfactual.worlds import as_events
from whyfore.identification.equivalence.marks import NONE, Marks, Nodes, Pair
from whyfore.identification.evidence import Evidence
from whyfore.identification.proof.steps import Independence, Position, Step
from whyfore.identification.search.derivation import Derivation
from whyfore.identification.search.shortening import simplified
from whyfore.query.formula import free_symbols, product, summed
from whyfore.query.syntax import (
    Atom,
    Event,
    Expectation,
    Indicator,
    Node,
    Probability,
    Setting,
    Symbol,
    Term,
    as_seen,
    mentions,
    variables,
)


class Stuck(Exception):
    """No rule applies. `edge` is one whose members differ in a way that stops the search."""

    def __init__(self, edge: Pair | None = None) -> None:
        self.edge = edge


class _Elimination(NamedTuple):
    """Q[rest] follows from Q[rest and bucket]. `below` may descend from the bucket."""

    bucket: Nodes
    rest: Nodes
    below: Nodes


def roles(atom: Atom) -> tuple[Nodes, Nodes, Nodes]:
    """The outcomes, actions and conditions."""
    outcomes, given = as_events(atom)
    y, x, w = (frozenset(item.variable for item in items) for items in (outcomes, atom.do, given))
    return y, x, w


def _among(items: tuple, names: Nodes) -> tuple:
    return tuple(item for item in items if item.variable in names)


def _apart(items: tuple, names: Nodes) -> tuple:
    return tuple(item for item in items if item.variable not in names)


class ClassSearch:
    """Solves one atom about one world. `derive` raises `Stuck` if it finds no formula."""

    def __init__(self, marks: Marks, evidence: Evidence, query: Node, atom: Atom) -> None:
        self.marks, self.evidence, self.atom = marks, evidence, atom
        valued = (Symbol(name) for name, value in mentions(atom) if value is not None)
        self.derivation = Derivation([*free_symbols(query), *valued])
        self.rewrite, self.solve_each = self.derivation.rewrite, self.derivation.solve_each
        self.regimes = [frozenset(regime) for regime in evidence.regimes]
        self.relevant = marks.possible_ancestors(variables(atom))
        self.partial = {roles(source)[1] for source in evidence.sources}
        for source in evidence.sources:
            whole = all(isinstance(value, Symbol) for _, value in mentions(source))
            if whole and not source.given and self.relevant.issubset(variables(source)):
                self.regimes.append(roles(source)[1])

    def derive(self, at: Position) -> tuple[Node, list[Step]]:
        atom = self.atom
        start = self.derivation.as_sum(atom, at) if isinstance(atom, Expectation) else atom
        found = self.solve_each(start, at, self._cidp)
        found = self.rewrite("probability", found, simplified(found, self.evidence.gives), at)
        return self.derivation.with_idle_bound(found, at), self.derivation.steps

    def exchange(self, atom: Atom, names: Nodes) -> Step | None:
        """Rule 2, on actions or on conditions; None if it does not hold."""
        y, x, w = roles(atom)
        if names <= x:
            given = (*as_seen(_among(atom.do, names)), *atom.given)
            after = replace(atom, given=given, do=_apart(atom.do, names))
        else:
            do = (*atom.do, *(Setting(*event[:2]) for event in _among(atom.given, names)))
            after = replace(atom, given=_apart(atom.given, names), do=do)
        x, w = x - names, w - names
        if names.intersection(self.marks.connected(y, w, x, out_of=names)):
            return None
        return Step("rule 2", atom, after, _claim(y, names, x | w, x, names))

    def _toggle(self, atom: Atom, names: Nodes) -> Step | None:
        """Rule 3: drop some actions, or add them at any value."""
        y, x, w = roles(atom)
        idle = map(self.derivation.any_value, sorted(names - x))
        do = (*_apart(atom.do, names), *(Setting(symbol.variable, symbol) for symbol in idle))
        x -= names
        cut = names - self.marks.possible_ancestors(w, x)
        acts = names & self.marks.possible_ancestors(y | w, x)
        if acts and names.intersection(self.marks.connected(y, w, x, into=cut)):
            return None
        return Step("rule 3", atom, replace(atom, do=do), _claim(y, names, x | w, x | cut))

    def _take(self, steps: Iterable[Step | None], at: Position, atom: Probability) -> Probability:
        for step in steps:
            if step is None:
                raise Stuck
            assert isinstance(step.after, Probability)
            atom = self.rewrite(step.rule, step.before, step.after, at, step.separation)
        return atom

    def _idle(self, atom: Atom) -> Nodes:
        """The actions that cannot reach an outcome or a condition, except through the others."""
        y, x, w = roles(atom)
        above = self.marks.possible_ancestors(y | w, x)
        return frozenset(v for v in x if self.marks.possible_descendants([v], above) == {v})

    def _pruned(self, atom: Probability, at: Position) -> Probability:
        """Without the conditions that rule 1 drops."""
        while True:
            y, x, w = roles(atom)
            if not (apart := w.difference(self.marks.connected(y, w, x))):
                return atom
            after = replace(atom, given=_apart(atom.given, apart))
            atom = self.rewrite("rule 1", atom, after, at, _claim(y, apart, x | w - apart, x))

    def _direct(self, atom: Probability, at: Position) -> Probability | None:
        """The atom as one conditional of a distribution at hand, if the three rules get there."""
        if self.evidence.gives(atom):
            return self._pruned(atom, at)
        for regime in self.regimes:
            if (steps := self._moves(atom, regime)) is not None:
                return self._pruned(self._take(steps, at, atom), at)
        for regime in sorted(self.partial, key=sorted):  # a source may lack other variables
            last = (steps := self._moves(atom, regime)) and steps[-1].after
            if steps and isinstance(last, Atom) and self.evidence.gives(last):
                return self._take(steps, at, atom)
        return None

    def _moves(self, atom: Atom, regime: Nodes) -> list[Step] | None:
        y, x, w = roles(atom)
        if y & regime:
            return None
        steps = []
        for rule, choose in (
            (self.exchange, lambda _: w & regime),
            (self._toggle, lambda _: regime - x - w),
            (self._toggle, lambda now: self._idle(now) - regime),
            (self.exchange, lambda now: roles(now)[1] - regime),
        ):
            if names := choose(atom):
                if (step := rule(atom, names)) is None:
                    return None
                assert isinstance(step.after, Atom)
                steps.append(step)
                atom = step.after
        return steps

    def _cidp(self, atom: Probability, at: Position) -> Node:
        if found := self._direct(atom, at):
            return found
        if not atom.given:
            return self._idp(atom, at)
        buckets = self.marks.buckets(self.relevant)

        def straddling() -> list[Nodes]:
            """The actions that share a bucket with a possible ancestor of the other variables."""
            y, x, w = roles(atom)
            above = self.marks.possible_ancestors(y | w, x)
            return [bucket & x for bucket in buckets if bucket & above and bucket & x]

        def conditions() -> list[Nodes]:
            return [names for bucket in buckets if (names := bucket & roles(atom)[2])]

        for options in straddling, conditions:
            while step := next(filter(None, (self.exchange(atom, o) for o in options())), None):
                atom = self._take([step], at, atom)
        try:
            return self._direct(atom, at) or self.solve_each(
                self.derivation.as_ratio(atom, at), at, self._idp
            )
        except Stuck:
            y, x, w = roles(atom)
            for names in straddling():  # name the edge that barred rule 2
                for node, before in self.marks.connected(y, w, x - names, out_of=names).items():
                    if node in names and before not in names:
                        raise Stuck((node, before)) from None
            raise

    def _idp(self, atom: Probability, at: Position) -> Node:
        """A sum over the outcomes' possible ancestors, of a conditional for each bucket."""
        if found := self._direct(atom, at):
            return found
        if idle := self._idle(atom):
            atom = self._take([self._toggle(atom, idle)], at, atom)
        y, x, _ = roles(atom)
        above = self.marks.possible_ancestors(y, x)
        # An inequality joins its variable's bucket, so that the variable can be summed out.
        tests = {v: v.event.variable for v in y if isinstance(v, Indicator)}
        tests = {test: name for test, name in tests.items() if name in above}
        buckets = self.marks.buckets(above.difference(tests))
        groups = [b.union(test for test in tests if tests[test] in b) for b in buckets]
        chain = self._chained(atom, at, groups)
        return self.solve_each(chain, at, self._region)

    def _chained(self, atom: Probability, at: Position, groups: Sequence[Nodes]) -> Node:
        """A joint probability as a sum of one conditional for each group, given the earlier."""
        added = sorted(NONE.union(*groups) - roles(atom)[0])
        over = [self.derivation.fresh(name) for name in added]
        events = (*atom.outcomes, *(Event(symbol.variable, symbol) for symbol in over))
        links, earlier = [], NONE
        for group in filter(None, groups):
            links.append(Probability(_among(events, group), _among(events, earlier), atom.do))
            earlier |= group
        return self.rewrite("probability", atom, summed(over, product(reversed(links))), at)

    def _region(self, atom: Probability, at: Position) -> Node:
        """A bucket's conditional is one of Q[R], where R is its region among the earlier nodes."""
        if found := self._direct(atom, at):
            return found
        y, _, w = roles(atom)
        component = y.union(self.marks.pc_component(y, w))
        region = NONE.union(*(b for b in self.marks.buckets(y | w) if b & component))
        stuck = []
        for regime in (regime for regime in self.regimes if not regime & region):
            try:
                route = self._eliminations(region, self.relevant - regime)
                break
            except Stuck as reason:
                stuck.append(reason)
        else:
            raise stuck[0] if stuck else Stuck()
        if w - region:
            atom = self._take([self.exchange(atom, w - region)], at, atom)
        if added := (self.relevant | regime) - region - roles(atom)[1]:
            atom = self._take([self._toggle(atom, added)], at, atom)
        return self._lifted(atom, at, route)

    def _eliminations(self, goal: Nodes, nodes: Nodes) -> list[_Elimination]:
        """The buckets to take from `nodes` in turn: those with no descendant in a pc-component."""
        route, buckets = list[_Elimination](), self.marks.buckets(nodes)
        while True:
            above = self.marks.possible_ancestors(goal, self.marks.at.keys() - nodes)
            if above != nodes:
                route.append(_Elimination(nodes - above, above, NONE))
            if (nodes := above) == goal:
                return route
            obstacles = []
            for bucket in (b - goal for b in reversed(buckets) if b <= nodes and b - goal):
                below = self.marks.possible_descendants(bucket, nodes) - bucket
                component = self.marks.pc_component(bucket, nodes)
                if not (shared := [edge for node, edge in component.items() if node in below]):
                    route.append(_Elimination(bucket, nodes := nodes - bucket, below))
                    break
                obstacles += shared[-1:]
            else:
                acted_on = roles(self.atom)[1]
                raise Stuck(min(obstacles, key=acted_on.isdisjoint))

    def _lifted(self, atom: Probability, at: Position, route: list[_Elimination]) -> Node:
        """A conditional of the factor at the end of a route, in terms of the one at its start."""
        for done in range(len(route), 0, -1):
            if found := self._direct(atom, at):
                return found
            bucket = route[done - 1].bucket
            if (step := self._toggle(atom, bucket) or self.exchange(atom, bucket)) is None:
                split = partial(self._split, route=route[:done])
                return self.solve_each(self.derivation.as_ratio(atom, at), at, split)
            atom = self._take([step], at, atom)
        return self._pruned(atom, at)

    def _split(self, atom: Probability, at: Position, route: list[_Elimination]) -> Node:
        """The last bucket's non-descendants go by rule 3, and the others given those by rule 2."""
        bucket, rest, below = route[-1]
        y, x, _ = roles(atom)
        before = self.marks.possible_ancestors(y | bucket, x - bucket) & rest - below
        blanket = self.marks.connected(bucket, before, x - bucket, out_of=bucket)
        groups = [before & y.union(blanket), y & below] if y & below else [y]

        def lift(part: Probability, at: Position) -> Node:
            rule = self.exchange if roles(part)[0] & below else self._toggle
            return self._direct(part, at) or self._lifted(
                self._take([rule(part, bucket)], at, part), at, route[:-1]
            )

        return self.solve_each(self._chained(atom, at, groups), at, lift)


def _claim(y: Nodes, z: Nodes, given: Nodes, into: Nodes, out_of: Nodes = NONE) -> Independence:
    first, second, held = (tuple(map(Term, sorted(names))) for names in (y, z, given))
    return Independence((first, second), held, tuple(sorted(into)), tuple(sorted(out_of)))
