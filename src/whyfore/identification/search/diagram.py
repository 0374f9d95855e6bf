"""An ADMG as bit masks, for a search that tries many cuts and projections of one graph.

A set of nodes is an integer with one bit for each. Lower bits come earlier in the causal order.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from whyfore.core.bitsets import members
from whyfore.core.errors import WhyforeError
from whyfore.graph.graph import Graph
from whyfore.identification.counterfactual.worlds import Parents, confounded_pairs, parents_in
from whyfore.identification.proof.steps import Independence
from whyfore.query.syntax import Event, Probability, Setting, Term

MAX_NODES = 20_000

Links = Mapping[int, int]  # each node's parents, children or siblings
State = TypeVar("State")


def gather(links: Links, nodes: int) -> int:
    """All that `links` joins to any of `nodes`."""
    found = 0
    while nodes:
        last = nodes.bit_length() - 1
        found |= links[last]
        nodes ^= 1 << last
    return found


def spread(links: Links, start: int, within: int) -> int:
    """`start`, and all that `links` leads to from it by way of `within`."""
    found = frontier = start
    while frontier:
        frontier = gather(links, frontier) & within & ~found
        found |= frontier
    return found


@dataclass(frozen=True, eq=False)
class Diagram:
    """A graph on `nodes`. Its projections share its numbering, so their sets can be compared."""

    names: tuple[str, ...]
    index: Mapping[str, int]
    nodes: int
    parents: Links
    children: Links
    siblings: Links

    @classmethod
    def of(cls, graph: Graph, needed: Iterable[str]) -> "Diagram":
        """The graph on the ancestors of `needed`, with its latent nodes projected out."""
        # A graph's names are plain strings, and those of inequalities must stay `Indicator`s.
        spelt = {name: name for name in needed}
        relevant = graph.ancestors(list(spelt))
        if len(relevant) > MAX_NODES:
            raise WhyforeError(
                f"The query has {len(relevant):,} ancestors in the graph, past the limit of "
                f"{MAX_NODES:,}; project the graph onto fewer nodes first."
            )
        named = parents_in(graph, relevant)
        index = {spelt.get(name, name): node for node, name in enumerate(named)}
        parents, children, siblings = (dict.fromkeys(range(len(index)), 0) for _ in range(3))
        for child, above in enumerate(named.values()):
            for parent in map(index.__getitem__, above):
                parents[child] |= 1 << parent
                children[parent] |= 1 << child
        for a, b in confounded_pairs(graph):
            if a in index and b in index:
                siblings[index[a]] |= 1 << index[b]
                siblings[index[b]] |= 1 << index[a]
        whole = cls(tuple(index), index, (1 << len(index)) - 1, parents, children, siblings)
        return whole.without(whole.mask(graph.latent & relevant))

    def mask(self, names: Iterable[str]) -> int:
        nodes = 0
        for name in names:
            nodes |= 1 << self.index[name]
        return nodes

    def mask_of(self, items: Iterable[Event | Setting]) -> int:
        return self.mask([item.variable for item in items])

    def roles(self, atom: Probability) -> tuple[int, int, int]:
        """The outcomes, interventions and conditions."""
        return self.mask_of(atom.outcomes), self.mask_of(atom.do), self.mask_of(atom.given)

    def among(self, items: tuple, nodes: int) -> tuple:
        """The events or settings that are about `nodes`."""
        return tuple(item for item in items if nodes >> self.index[item.variable] & 1)

    def named(self, nodes: int) -> tuple[str, ...]:
        return tuple(map(self.names.__getitem__, members(nodes)))

    @cached_property
    def parent_names(self) -> Parents:
        return {self.names[node]: self.named(above) for node, above in self.parents.items()}

    def ancestors(self, start: int, cut: int = 0) -> int:
        """The ancestors of `start` once the nodes in `cut` are set, and so left out."""
        return spread(self.parents, start, ~cut)

    def outside_parents(self, nodes: int) -> int:
        return gather(self.parents, nodes) & ~nodes

    def c_components(self, nodes: int) -> Iterator[int]:
        """The parts of `nodes` that `<->` edges among them hold together, latest first."""
        while nodes:
            yield (component := spread(self.siblings, 1 << nodes.bit_length() - 1, nodes))
            nodes &= ~component

    def connected(self, start: int, given: int, within: int) -> int:
        """What any edges join to `start` in an ancestral set, once those out of `given` are gone.

        Just the nodes outside it are separated from `start` by `given`.
        """
        found = frontier = start
        while frontier:
            near = gather(self.parents, frontier) & ~given
            near |= gather(self.children, frontier & ~given)
            frontier = (near | gather(self.siblings, frontier)) & within & ~found
            found |= frontier
        return found

    def boundary(self, start: int, given: int, within: int) -> int:
        """The part of `given` that separates `start` from the rest of it."""
        component = self.connected(start, given, within)
        return (component | gather(self.parents, component)) & given

    def essence(self, y: int, x: int, w: int) -> tuple[int, int]:
        """The actions and conditions of the least form of P(y | do(x), w).

        Rule 2 makes an action of every condition that it can, and rule 3 drops the idle actions.
        The three rules equate two probabilities of y just when these are the same.
        """
        found = self.connected(y, w, self.ancestors(y | w, x))
        return self.outside_parents(found), found & w

    def independence(self, y: int, z: int, given: int, into: int, out_of: int = 0) -> Independence:
        first, second, held = (tuple(map(Term, self.named(nodes))) for nodes in (y, z, given))
        return Independence((first, second), held, self.named(into), self.named(out_of))

    def without(self, hidden: int) -> "Diagram":
        """The latent projection that hides some nodes."""
        if not (hidden := hidden & self.nodes):
            return self
        kept = self.nodes & ~hidden
        parents, children, siblings = (dict[int, int]() for _ in range(3))
        for node in reversed(tuple(self.children)):
            near = self.children[node]
            through = near & hidden
            children[node] = near & kept | gather(children, through) if through else near
        for node, above in self.parents.items():
            shared = self.siblings[node]
            if shared & hidden:
                shared = shared & kept | gather(children, shared & hidden)
            if hidden >> node & 1:
                shared |= children[node]
            if through := above & hidden:
                above = above & kept | gather(parents, through)
                shared |= gather(siblings, through)
            parents[node], siblings[node] = above, shared
        order = members(kept)
        every = parents, children, siblings
        links = ({node: found[node] & ~(1 << node) for node in order} for found in every)
        return Diagram(self.names, self.index, kept, *links)


def pared(
    state: State, nodes: list[int], drop: Callable[[State, int], State | None], tries: int
) -> State:
    """`state` after dropping all the nodes that `drop` lets go, the earlier ones by preference.

    Halving the groups that must stay takes about k log(n / k) tries to keep k of n nodes.
    """
    waiting = [nodes] if nodes else []
    while waiting and tries > 0:
        group, tries = waiting.pop(), tries - 1
        if (smaller := drop(state, sum(1 << node for node in group))) is not None:
            state = smaller
        elif half := len(group) // 2:
            waiting += [group[half:], group[:half]]
    return state
