"""A class of graphs as its search reads it: buckets, pc-components and manipulations.

The terms are Jaber, Zhang and Bareinboim's (2019). A CPDAG or PDAG is read as a PAG whose `--`
edges have circles, and whose arrows are all visible.
"""

from collections.abc import Iterable, Set

from whyfore.graph.criteria.backdoor import visible_edges
from whyfore.graph.graph import ARROW, CIRCLE, TAIL, Graph
from whyfore.graph.members import has_knowledge, readings
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS

Nodes = frozenset[str]
Pair = tuple[str, str]
NONE: Nodes = frozenset()


class Marks:
    """`at[a][b]` is the mark at a on its edge with b."""

    def __init__(self, graph: Graph) -> None:
        names = graph.nodes
        self.at: dict[str, dict[str, int]] = {name: {} for name in names}
        for a, b, at_a, at_b in readings(graph).shared.rows():
            if at_a == at_b == TAIL and graph.kind not in ANCESTRAL_KINDS:
                at_a = at_b = CIRCLE
            self.at[names[a]][names[b]], self.at[names[b]][names[a]] = at_a, at_b
        self.visible = {(names[a], names[b]) for a, b in visible_edges(graph)}
        self.under_knowledge = has_knowledge(graph)

    def possible_ancestors(self, start: Iterable[str], without: Set[str] = NONE) -> Nodes:
        queue = list(found := set(start))
        for node in queue:
            for other in self.at[node]:
                if other not in found and other not in without and self.at[other][node] != ARROW:
                    found.add(other)
                    queue.append(other)
        return frozenset(found)

    def possible_descendants(self, start: Iterable[str], within: Set[str]) -> Nodes:
        queue = list(found := set(start))
        for node in queue:
            for other, mark in self.at[node].items():
                if other not in found and other in within and mark != ARROW:
                    found.add(other)
                    queue.append(other)
        return frozenset(found)

    def buckets(self, nodes: Nodes) -> list[Nodes]:
        """The sets that circles leave unordered among `nodes`, in a partial topological order."""
        outside, groups = self.at.keys() - nodes, dict[Nodes, list[str]]()
        for node in sorted(nodes):
            groups.setdefault(self.possible_ancestors([node], outside), []).append(node)
        return [frozenset(groups[above]) for above in sorted(groups, key=len)]

    def pc_component(self, start: Nodes, within: Set[str]) -> dict[str, Pair]:
        """The other nodes that may share a c-component with `start`.

        A path of colliders with no visible edge leads to each. It comes with one edge of that
        path: the first that is not `<->`, if there is any.
        """
        steps = [(node, node) for node in sorted(start)]
        named: dict[Pair, Pair] = {}
        for before, node in steps:
            for after in sorted(self.at[node]):
                step = node, after
                if after in start or after not in within or step in named or after == before:
                    continue
                if step in self.visible or step[::-1] in self.visible:
                    continue
                if before == node or self._roles(before, node, after, after in self.at[before])[0]:
                    a, b = earlier = named.get((before, node), step)
                    named[step] = step if self.at[a][b] == self.at[b][a] == ARROW else earlier
                    steps.append(step)
        return {step[1]: edge for step, edge in reversed(named.items())}

    def connected(
        self, y: Nodes, given: Nodes, held: Nodes, into: Nodes = NONE, out_of: Nodes = NONE
    ) -> dict[str, str]:
        """Each node that an open walk of definite status leads to from y, with the one before it.

        The graph lacks the nodes `held` by actions, the edges `into` some nodes, and the visible
        edges `out_of` others.
        """

        def joined(a: str, b: str) -> bool:
            return b in self.at[a] and not any(
                c in held
                or (c in into and self.at[c][d] == ARROW)
                or (c in out_of and (c, d) in self.visible)
                for c, d in ((a, b), (b, a))
            )

        steps = [(a, b) for a in sorted(y) for b in self.at[a] if b not in y and joined(a, b)]
        seen = set(steps)
        for before, node in steps:
            for after in self.at[node]:
                if (node, after) in seen or after in y or not joined(node, after):
                    continue
                shielded = before == after or joined(before, after)
                collides, passes = self._roles(before, node, after, shielded)
                if collides if node in given else passes and before != after:
                    seen.add((node, after))
                    steps.append((node, after))
        return {node: before for before, node in reversed(steps)}

    def _roles(self, a: str, b: str, c: str, shielded: bool) -> tuple[bool, bool]:
        """Whether b counts as a collider between a and c, and whether as a non-collider."""
        first, second = self.at[b][a], self.at[b][c]
        if first == second == ARROW:
            return True, False
        if TAIL in (first, second):
            return False, True
        if self.under_knowledge:  # paths of definite status no longer stand for the others
            return a == c or c in self.at[a], True
        return False, first == second and not shielded
