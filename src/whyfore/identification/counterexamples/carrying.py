"""Carrying a difference between two models along a graph's edges, to a query's own variables.

For an effect the first variations are a direct construction. For a question about several worlds
none is known, and the later variations are random.
"""

import random
from itertools import pairwise

from whyfore.core.bitsets import members
from whyfore.identification.counterexamples.cores import Core, shortest_path
from whyfore.identification.counterexamples.parity import Feeds
from whyfore.identification.counterfactual.worlds import as_events
from whyfore.identification.search.diagram import Diagram
from whyfore.query.syntax import Atom, mentions

_DIRECT = 8


class Carrier:
    """Chooses inputs under which a core's parity becomes a parity of one atom's variables."""

    def __init__(self, diagram: Diagram, atom: Atom) -> None:
        self.diagram, self.generator = diagram, random.Random(0)
        self.outcomes, self.given = map(diagram.mask_of, as_events(atom))
        self.ends = self.outcomes | self.given
        valued = diagram.mask(name for name, value in mentions(atom) if value is not None)
        self.region = diagram.ancestors(self.ends, valued & ~self.ends)
        self.causes = members(diagram.outside_parents(self.region) | self.given)

    def feeds(self, core: Core, variation: int) -> Feeds:
        feeds: Feeds = {node: set() for node in members(core.nodes)}
        if self.given and variation % 2 == 0:
            self._link(feeds)
        if variation >= _DIRECT and variation % 3 == 0:
            self._wander(feeds)
            return feeds
        if variation >= _DIRECT:
            self._scatter(feeds, core)
        if variation < _DIRECT or variation % 3 == 1:
            # A contrast between two actions shows only a difference that depends on the action.
            self._complete(feeds, core, self.causes[variation // 2 :][:1])
        return feeds

    def _link(self, feeds: Feeds) -> None:
        """Feed the nodes along an open path from the core to an outcome."""
        diagram, children = self.diagram, self.diagram.children

        def onward(node: int) -> int:
            below = 0 if self.given >> node & 1 else children[node]
            above = diagram.parents[node] & ~self.given
            return (above | below | diagram.siblings[node]) & self.region

        path = shortest_path(self.generator.sample(list(feeds), len(feeds)), self.outcomes, onward)
        for early, late in map(sorted, pairwise(path)):
            if children[early] >> late & 1 and not self.given >> early & 1:
                feeds.setdefault(late, set()).add(early)
            else:
                for node in (early, late):
                    feeds.setdefault(node, set()).add((early, late, 0))

    def _wander(self, feeds: Feeds) -> None:
        """Feed the nodes along two random directed paths from the core."""
        for node in self.generator.choices(list(feeds), k=2):
            while children := members(self.diagram.children[node] & self.region):
                feeds.setdefault(child := self.generator.choice(children), set()).add(node)
                node = child

    def _scatter(self, feeds: Feeds, core: Core) -> None:
        for node in members(self.region):
            parents = members(self.diagram.parents[node])
            inputs = [parent for parent in parents if self.generator.random() < 0.6]
            if self.generator.random() < (0.2 if core.costly >> node & 1 else 0.8):
                feeds.setdefault(node, set()).symmetric_difference_update(inputs)

    def _complete(self, feeds: Feeds, core: Core, causes: list[int]) -> None:
        """Pass each node that would stay in the overall parity to a child, which cancels it."""
        cost: dict[int, float] = {}

        def cheapest(node: int) -> int | None:
            children = members(self.diagram.children[node] & self.region)
            return min(children, key=cost.__getitem__, default=None)

        for node in reversed(members(self.region)):
            child = None if self.ends >> node & 1 else cheapest(node)
            own = 1e9 if core.costly >> node & 1 else 1e5 if self.given >> node & 1 else 1
            cost[node] = 0 if node in feeds else own + (0 if child is None else cost[child])
        for node in (*causes, *members(self.region & ~self.ends)):
            users = members(self.diagram.children[node])
            uses = (node in feeds) + sum(node in feeds.get(user, ()) for user in users)
            if (uses % 2 or node in causes) and (child := cheapest(node)) is not None:
                feeds.setdefault(child, set()).symmetric_difference_update({node})
