"""Identifying an interventional distribution, by the do-calculus.

The search tries the shortest estimands first: the three rules alone, then back-door adjustment.
Failing those it runs IDC (Shpitser and Pearl, 2006, arXiv:1206.6876) and the ID algorithm, in
Tian and Pearl's (2002) form and for any number of sources, on as few variables as it can.
"""

import itertools
from collections.abc import Iterator

from whyfore.core.bitsets import members
from whyfore.core.errors import WhyforeError
from whyfore.identification.proof.steps import Independence, Position
from whyfore.identification.search.c_components import (
    Need,
    Needs,
    Route,
    Routes,
    blocks,
    smallest_view,
)
from whyfore.identification.search.derivation import Derivation
from whyfore.identification.search.diagram import Diagram, pared, spread
from whyfore.identification.search.moves import moved
from whyfore.identification.search.sources import Source, Values, reads, values_of
from whyfore.query.formula import product, summed
from whyfore.query.syntax import (
    Event,
    Node,
    Probability,
    Setting,
    Symbol,
    Term,
    as_seen,
    variables,
)

MAX_DEPTH = 11
_TRIES = 60  # at a smaller set of covariates


class Interventions:
    """Solves probabilities that `worlds.is_plain` accepts, in one diagram."""

    def __init__(self, routes: Routes, derivation: Derivation) -> None:
        self.routes, self.diagram, self.derivation = routes, routes.diagram, derivation
        self.rewrite, self.solve_each = derivation.rewrite, derivation.solve_each
        self.among = self.diagram.among

    def solve(self, atom: Probability, at: Position) -> Node:
        if found := self._direct(atom, at):
            return found
        atom = self._drop_idle_actions(atom, at)
        return self._adjusted(atom, at) or (self._idc if atom.given else self._id)(atom, at)

    def factor(self, atom: Probability, at: Position) -> Node:
        """Solve the c-factor of a c-component, for which there must be a route."""
        if found := self._direct(atom, at):
            return found
        route = self.routes.best(self.diagram.mask_of(atom.outcomes), values_of(atom))
        assert route is not None
        return self._by_route(atom, at, route)

    def narrowed(self, fixed: int, treated: int, needs: Needs) -> "Interventions":
        """The solver in a small projection where each needed factor has a route."""
        view = smallest_view(self.routes.serving(fixed, needs), fixed, treated, needs)
        return Interventions(view, self.derivation)

    def _by_route(self, atom: Probability, at: Position, route: Route) -> Node:
        if route.diagram is not self.diagram:
            within = Interventions(Routes(route.diagram, self.routes.evidence), self.derivation)
            return within._by_route(atom, at, route)
        component = self.diagram.mask_of(atom.outcomes)
        if route.depth > MAX_DEPTH:
            raise WhyforeError(
                f"{atom} is identifiable, but its estimand nests {route.depth - 1} ratios, each "
                f"doubling its size, and the limit is {MAX_DEPTH - 1}; add an experiment."
            )
        links, earlier = [], 0
        for run in blocks(self.diagram, component, route.host):
            outcomes, given = (self.among(atom.outcomes, nodes) for nodes in (run, earlier))
            links.append(Probability(outcomes, given, atom.do))
            earlier |= run
        chain = self.rewrite("probability", atom, product(reversed(links)), at)
        return self.solve_each(chain, at, lambda a, at: self._run(a, at, route))

    def factorise(self, whole: Probability, factors: list[Probability], at: Position) -> Node:
        """Split a joint probability into the c-factors of its c-components, and solve each."""
        factors = _with_observed_joined(factors) if self.routes.evidence.has(()) else factors
        groups = tuple(tuple(Term(e.variable, f.do) for e in f.outcomes) for f in factors)
        self.rewrite("factorisation", whole, product(factors), at, Independence(groups))
        return self.solve_each(product(factors), at, self.factor)

    def _direct(self, atom: Probability, at: Position) -> Node | None:
        """The atom as one conditional of a distribution at hand, if the three rules get there."""
        y, x, w = self.diagram.roles(atom)
        essence, values = self.diagram.essence(y, x, w), values_of(atom)
        if (source := self._source(y, x, essence, values)) is None:
            return None
        given = (essence[0] | essence[1] | source.given) & ~source.do
        return self._move(atom, at, source.do, given, source.fixed)

    def _source(self, y: int, x: int, essence: tuple[int, int], values: Values) -> Source | None:
        """A source that gives a probability, by preference one at its own values and actions."""
        sources = self.routes.sources
        if x and self.routes.evidence.every_experiment:
            sources = [Source(~x, x)]

        def distance(source: Source) -> tuple[bool, int]:
            return source.do != x, source.differs(self.diagram, values).bit_count()

        ranked = sorted(sources, key=distance)
        return next((s for s in ranked if reads(self.diagram, s, y, essence, values)), None)

    def _move(self, atom: Probability, at: Position, x: int, w: int, fixed: Values) -> Probability:
        return moved(self.diagram, self.derivation, atom, at, (x, w), fixed)

    def _drop_idle_actions(self, atom: Probability, at: Position) -> Probability:
        y, x, w = self.diagram.roles(atom)
        acting = self.diagram.outside_parents(self.diagram.ancestors(y | w, x))
        return self._move(atom, at, acting, w, {})

    def _adjusted(self, atom: Probability, at: Position) -> Node | None:
        """Σ_z P(y | do(x), w, z) P(z | do(x), w), where each term is read from a source."""
        if not (covariates := next(filter(None, self._adjustments(atom)), None)):
            return None
        return self.solve_each(self.stratified(atom, at, covariates), at, self.solve)

    def stratified(self, atom: Probability, at: Position, covariates: int) -> Node:
        """P(a | b) as Σ_z P(a | b, z) P(z | b)."""
        over = [self.derivation.fresh(name) for name in self.diagram.named(covariates)]
        strata = tuple(Event(symbol.variable, symbol) for symbol in over)
        factors = [Probability(atom.outcomes, (*atom.given, *strata), atom.do)]
        factors += [Probability(strata, atom.given, atom.do)]
        return self.rewrite("probability", atom, summed(over, product(factors)), at)

    def _adjustments(self, atom: Probability) -> Iterator[int | None]:
        """Back-door sets within one experiment, and then covariates that two sources share."""
        diagram, sources, values = self.diagram, self.routes.sources, values_of(atom)
        y, x, w = diagram.roles(atom)
        for source in sources:
            is_whole = source.nodes == diagram.nodes and not (source.given or source.fixed)
            if is_whole and not source.do & ~x:
                yield self._back_door(y, x & ~source.do, w, source.do)

        def serves(z: int) -> bool:
            terms = (y, w | z), (z, w)
            return all(self._source(a, x, diagram.essence(a, x, c), values) for a, c in terms)

        def smaller(z: int, nodes: int) -> int | None:
            return z & ~nodes if serves(z & ~nodes) else None

        stated = [source for source in sources if source.text]
        for barred in (spread(diagram.children, x, -1), x):
            for first, second in itertools.product(stated, repeat=2):
                within = diagram.ancestors(y | x | w | first.given, first.do)
                z = first.nodes & second.outcomes & within & ~(barred | y | w | first.do)
                z &= ~diagram.mask(first.fixed)
                if z and not y & ~first.outcomes and serves(z):
                    z &= sum(diagram.essence(y, x, w | z))
                    yield pared(z, members(z), smaller, _TRIES) if serves(z) else None

    def _back_door(self, y: int, x: int, w: int, regime: int) -> int | None:
        """The smaller of the minimal back-door sets nearest to y and to x, if there is any."""
        diagram, below = self.diagram, spread(self.diagram.children, x, ~regime)
        within = diagram.ancestors(y | x | w, regime)
        covariates = within & ~(below | y | w)
        if w & below or diagram.connected(y, covariates | w | x, within) & x:
            return None

        def near(side: int, nodes: int) -> int:
            return diagram.boundary(side, nodes | w | x, within) & nodes

        return min(near(x, near(y, covariates)), near(y, near(x, covariates)), key=int.bit_count)

    def _idc(self, atom: Probability, at: Position) -> Node:
        """IDC: turn conditions into interventions where rule 2 allows, and then take a ratio."""
        y, x, w = self.diagram.roles(atom)
        if apart := w & ~self.diagram.connected(y, w, self.diagram.ancestors(y | w, x)):
            return self.solve(self._move(atom, at, x | apart, w & ~apart, {}), at)
        return self.solve_each(self.derivation.as_ratio(atom, at), at, self.solve)

    def _id(self, atom: Probability, at: Position) -> Node:
        """ID: a sum over the outcomes' ancestors, of a c-factor for each of their c-components."""
        y, x, _ = self.diagram.roles(atom)

        def needs(diagram: Diagram) -> Iterator[Need]:
            return ((d, values) for d in diagram.c_components(diagram.ancestors(y, x)))

        values = values_of(atom)
        view = self.narrowed(y | x, x, needs)
        marginal = view._as_marginal(atom, at, view.diagram.ancestors(y, x))
        return self.solve_each(marginal, at, view._by_c_components)

    def _as_marginal(self, atom: Probability, at: Position, nodes: int) -> Node:
        """The atom as a sum of the joint probability of `nodes`."""
        names = self.diagram.named(nodes & ~self.diagram.mask_of(atom.outcomes))
        over = [self.derivation.fresh(name) for name in names]
        events = (*atom.outcomes, *(Event(symbol.variable, symbol) for symbol in over))
        return self.rewrite("probability", atom, summed(over, Probability(events, (), atom.do)), at)

    def _by_c_components(self, atom: Probability, at: Position) -> Node:
        components = list(self.diagram.c_components(self.diagram.mask_of(atom.outcomes)))
        if len(components) == 1:
            return self.factor(atom, at)
        values = values_of(atom)
        return self.factorise(atom, [factor_of(self.diagram, d, values) for d in components], at)

    def _run(self, atom: Probability, at: Position, route: Route) -> Node:
        """One conditional of a factor's chain, from the data or else from the host's factor."""
        if found := self._direct(atom, at):
            return found

        def from_host(part: Probability, at: Position) -> Node:
            return self._direct(part, at) or self.solve_each(
                self._as_marginal(part, at, route.host), at, self.factor
            )

        above = self.diagram.outside_parents(route.host)
        bearing = sum(self.diagram.essence(*self.diagram.roles(atom)))
        atom = self._move(atom, at, above, bearing & ~above, route.fixed)
        return self.solve_each(self.derivation.as_ratio(atom, at), at, from_host)


def factor_of(diagram: Diagram, component: int, values: Values) -> Probability:
    """The c-factor Q[component]: the probability of its values, with its parents set to theirs."""
    own, above = (
        [(name, values.get(name, Symbol(name))) for name in diagram.named(nodes)]
        for nodes in (component, diagram.outside_parents(component))
    )
    return Probability(tuple(Event(*e) for e in own), (), tuple(Setting(*s) for s in above))


def _with_observed_joined(factors: list[Probability]) -> list[Probability]:
    """The factors that no action reaches as one observed joint, if another table is as large."""
    seen: dict[Event, None] = {}
    others = []
    for factor in reversed(factors):
        if all(event in seen for event in as_seen(factor.do)):
            seen |= dict.fromkeys(factor.outcomes)
        else:
            others.append(factor)
    names = {event.variable for event in seen}
    if seen and any(names.issubset(variables(factor)) for factor in others):
        return [*reversed(others), Probability(tuple(seen))]
    return factors
