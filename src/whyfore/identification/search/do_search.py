"""Solving a probability by exhaustive search, where no complete algorithm is known.

Like variables, such as the covariates of a trial, are first joined into clusters. What holds for
clusters holds for their members, the formula is plainer, and a large graph may come within the
limit. Only a search over single variables gives a no.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, permutations

from whyfore.core.bitsets import bits, members
from whyfore.identification.proof.steps import Position
from whyfore.identification.proof.witness import NotFound, Unidentified
from whyfore.identification.search.c_components import Needs, Routes
from whyfore.identification.search.closure import MAX_TERMS, Closure, PastLimit, Profile, Seed, Use
from whyfore.identification.search.derivation import Derivation
from whyfore.identification.search.diagram import Diagram, gather, pared
from whyfore.identification.search.id_algorithm import Interventions, factor_of
from whyfore.identification.search.sources import Values, values_of
from whyfore.query.formula import ONE, product, summed
from whyfore.query.syntax import Event, Indicator, Level, Node, Probability, Quotient

MAX_NODES = 12
_ORDERS = 24  # of a joint probability's outcomes
_VIEWS = 100


class Search:
    """The closures of one problem's sources, each made when it is first needed."""

    def __init__(self, routes: Routes) -> None:
        self.diagram, self.sources = routes.diagram, routes.sources
        self.named: dict[int, list[Level]] = {}
        for name, level in dict.fromkeys(pair for s in self.sources for pair in s.fixed.items()):
            self.named.setdefault(self.diagram.index[name], []).append(level)
        self._made: dict[tuple[int, ...], _Clustered | None] = {}

    def find(self, atom: Probability) -> "tuple[_Clustered, list[Probability]] | None":
        """The coarsest closure that derives a probability, and the links of its chain rule."""
        diagram = self.diagram
        roles = [*diagram.roles(atom), *(part for source in self.sources for part in source[:3])]
        roles += [1 << node for node in (*self.named, *members(_indicators(diagram)))]
        for clusters in dict.fromkeys(_clusterings(diagram, roles)):
            if (clustered := self._closure(clusters)) and (links := clustered.chain(atom)):
                return clustered, links
        return None

    def failure(self, atom: Probability) -> Exception:
        """A no if the search covered every variable, or else a refusal."""
        nodes = members(self.diagram.nodes)
        if self._closure(tuple(1 << node for node in nodes)):
            return Unidentified(NotFound(atom))
        limit = (
            f"takes at most {MAX_NODES} variables, where this has {len(nodes)}; leave some out of "
            "the sources"
            if len(nodes) > MAX_NODES
            else f"stops at {MAX_TERMS:,} terms; name fewer values or variables in the sources"
        )
        return PastLimit(
            f"No quick method gives {atom} from these data, and the full search {limit}."
        )

    def _closure(self, clusters: tuple[int, ...]) -> "_Clustered | None":
        if clusters not in self._made:
            self._made[clusters] = None
            with suppress(PastLimit):
                self._made[clusters] = _Clustered(self, clusters)
        return self._made[clusters]


def _indicators(diagram: Diagram) -> int:
    return diagram.mask(n for n in diagram.named(diagram.nodes) if isinstance(n, Indicator))


def _clusterings(diagram: Diagram, roles: list[int]) -> Iterator[tuple[int, ...]]:
    """Ever finer partitions into clusters of nodes with the same roles, none with a cycle."""
    nodes = members(diagram.nodes)
    kinds = {node: tuple(role >> node & 1 for role in roles) for node in nodes}
    alike: dict[tuple, int] = {}
    for node, kind in kinds.items():
        alike[kind] = alike.get(kind, 0) | 1 << node
    above: dict[int, int] = {}
    for node in nodes:
        above[node] = diagram.parents[node] | gather(above, diagram.parents[node])
    edges = diagram.parents, diagram.children, diagram.siblings
    for relations in ((), (above,), (above, *edges)):
        found: dict[tuple, int] = {}
        for node, kind in kinds.items():
            key = kind, *(links[node] & ~alike[kind] for links in relations)
            found[key] = found.get(key, 0) | 1 << node
        if len(found) <= MAX_NODES and _is_acyclic(diagram, clusters := tuple(found.values())):
            yield clusters
    yield tuple(1 << node for node in nodes)


def _is_acyclic(diagram: Diagram, clusters: tuple[int, ...]) -> bool:
    waiting, placed = {c: diagram.outside_parents(c) for c in clusters}, 0
    while ready := [cluster for cluster, above in waiting.items() if not above & ~placed]:
        for cluster in ready:
            placed |= cluster
            del waiting[cluster]
    return not waiting


class _Clustered:
    """A closure whose nodes are clusters of a diagram's nodes."""

    def __init__(self, search: Search, clusters: tuple[int, ...]) -> None:
        if len(clusters) > MAX_NODES:
            raise PastLimit
        self.diagram, self.clusters = search.diagram, clusters
        self.names = [self.diagram.named(cluster) for cluster in clusters]
        self.levels = [search.named.get(members(cluster)[0], []) for cluster in clusters]
        parents, siblings = (
            [self.packed(gather(links, cluster) & ~cluster) for cluster in clusters]
            for links in (self.diagram.parents, self.diagram.siblings)
        )
        seeds = [
            Seed(
                self.packed(s.outcomes),
                self.packed(s.do),
                self.packed(s.given),
                self.profile(s.fixed),
            )
            for s in search.sources
        ]
        counts, determined = list(map(len, self.levels)), self.packed(_indicators(self.diagram))
        self.closure = Closure(parents, siblings, counts, seeds, determined)

    def packed(self, nodes: int) -> int:
        return bits(place for place, cluster in enumerate(self.clusters) if cluster & nodes)

    def unpacked(self, places: int) -> int:
        return sum(self.clusters[place] for place in members(places))

    def profile(self, values: Values) -> Profile:
        found = (values.get(names[0]) for names in self.names)
        return tuple(own.index(v) + 1 if v in own else 0 for v, own in zip(found, self.levels))

    def key(self, atom: Probability) -> tuple[int, int, int, Profile]:
        y, x, w = map(self.packed, self.diagram.roles(atom))
        return y.bit_length() - 1, x, w, self.profile(values_of(atom))

    def chain(self, atom: Probability) -> list[Probability] | None:
        """The cheapest way to write an atom by the chain rule, one cluster at a time."""
        best, least = None, math.inf
        outcomes = self.diagram.mask_of(atom.outcomes)
        for order in islice(permutations(c for c in self.clusters if c & outcomes), _ORDERS):
            links, given = [], atom.given
            for cluster in order:
                links.append(
                    Probability(self.diagram.among(atom.outcomes, cluster), given, atom.do)
                )
                given += links[-1].outcomes
            if (cost := sum(self.closure.cost(*self.key(link)) for link in links)) < least:
                best, least = links[::-1], cost
        return best


class Searching(Interventions):
    """Solves by the search whatever has no route."""

    def __init__(self, routes: Routes, derivation: Derivation, search: Search) -> None:
        super().__init__(routes, derivation)
        self.search = search

    def solve(self, atom: Probability, at: Position) -> Node:
        if found := self._direct(atom, at):
            return found
        if not (derived := self.search.find(atom)):
            raise self.search.failure(atom)
        clustered, links = derived
        whole = self._among(self.search.diagram)
        chain = self.rewrite("probability", atom, product(links), at)
        return self.solve_each(chain, at, lambda a, at: whole._derived(a, at, clustered))

    def factor(self, atom: Probability, at: Position) -> Node:
        if route := self.routes.best(self.diagram.mask_of(atom.outcomes), values_of(atom)):
            return self._by_route(atom, at, route)
        return self.solve(atom, at)

    def narrowed(self, fixed: int, treated: int, needs: Needs) -> Interventions:
        """A projection, the smaller the better, in which each factor is found."""
        with suppress(Unidentified):
            return super().narrowed(fixed, treated, needs)

        def smaller(diagram: Diagram, nodes: int) -> Diagram | None:
            return None if needs(trial := diagram.without(nodes)) is None else trial

        optional = members(self.diagram.nodes & ~fixed)
        views = [pared(self.diagram, optional, smaller, _VIEWS), self.diagram]
        views += [self.diagram.without(~(fixed | source.nodes)) for source in self.routes.sources]
        missing = []
        for view in views:
            factors = [factor_of(view, *need) for need in needs(view) or ()]
            missing += (lacking := [f for f in factors if not self.search.find(f)])
            if factors and not lacking:
                return self._among(view)
        raise self.search.failure(missing[0])

    def _among(self, diagram: Diagram) -> "Searching":
        return Searching(Routes(diagram, self.routes.evidence), self.derivation, self.search)

    def _derived(self, atom: Probability, at: Position, clustered: _Clustered) -> Node:
        """The formula for a probability of one cluster, which the closure has derived."""
        if found := self._direct(atom, at):
            return found
        use = clustered.closure.last_step(*clustered.key(atom))
        assert use is not None
        after = self._applied(use, atom, at, clustered)
        return self.solve_each(after, at, lambda a, at: self._derived(a, at, clustered))

    def _applied(self, use: Use, atom: Probability, at: Position, clustered: _Clustered) -> Node:
        law, pair = use.law, (use.a, use.b)
        own, other = pair if law.head in (0, 3) else pair[::-1]
        x, w = map(clustered.unpacked, (use.do, use.given | (law.head % 2) << other))
        named = zip(clustered.names, clustered.levels, use.profile)
        fixed = {names[0]: levels[digit - 1] for names, levels, digit in named if digit}
        atom = self._move(atom, at, x, w, fixed)
        names = clustered.names[other]
        over = [self.derivation.fresh(name) for name in names if law.kind != "ratio"]
        if over:
            partner = tuple(Event(symbol.variable, symbol) for symbol in over)
        elif not (partner := self.among(atom.given, clustered.clusters[other])):
            partner = tuple(
                Event(n, fixed[n] if n in fixed else self.derivation.any_value(n)) for n in names
            )
        a, b = (atom.outcomes, partner) if own == use.a else (partner, atom.outcomes)
        c = self.among(atom.given, ~clustered.clusters[other])
        terms = [Probability(y, g, atom.do) for y, g in ((a, c), (b, c + a), (b, c), (a, c + b))]
        *first, last = body = [terms[part] for part in law.body]
        after = summed(over, product(body) if law.kind == "sum" else Quotient(product(first), last))
        inverse = law.kind == "inverse"
        return self.rewrite("probability", atom, Quotient(ONE, after) if inverse else after, at)
