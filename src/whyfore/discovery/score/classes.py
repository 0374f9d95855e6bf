"""An equivalence class that can be edited one edge at a time, and stays maximally oriented.

Every operator of GES picks a member DAG in which some node has certain parents, edits one edge of
it, and takes the class of the result. Here only the undirected components at that edge are ever
oriented, and arrows are undone again where nothing protects them (Hauser and Bühlmann, 2012).
"""

from collections.abc import Callable, Collection, Iterable, Iterator

from whyfore.graph.primitives.pdag import Pair, Pdag

Parentage = frozenset[int]

MAX_CLIQUES = 256


class EditableClass(Pdag):
    """`is_known(a, b)` says that knowledge or an experiment directs an edge a -> b."""

    def __init__(
        self, size: int, dag: Iterable[Pair], is_known: Callable[[int, int], bool]
    ) -> None:
        super().__init__(size, dag)
        self.is_known = is_known
        self._before: dict[int, tuple[Parentage, Parentage]] = {}
        self._release(range(size))
        self._before.clear()

    def parentages(self, node: int) -> Iterator[Parentage]:
        """The parents that a node has in the members: those it has here, and a clique.

        Past `MAX_CLIQUES` of the smallest cliques, only a maximal one at each neighbour follows.
        """
        sure, around = frozenset(self.parents[node]), sorted(self.undirected[node])
        if not around:
            yield sure
            return
        cliques: list[tuple[int, ...]] = [()]
        for clique in cliques:
            for other in around if len(cliques) < MAX_CLIQUES else ():
                if (other,) > clique[-1:] and self.adjacent[other].issuperset(clique):
                    cliques.append((*clique, other))
        for first in around if len(cliques) >= MAX_CLIQUES else ():
            clique = (first,)
            for other in around:
                clique += (other,) if self.adjacent[other].issuperset(clique) else ()
            cliques.append(clique)
        for clique in cliques:
            # Under knowledge, a neighbour left out may point into the clique and close a cycle.
            left_out = self.undirected[node].difference(clique)
            if all(left_out.isdisjoint(self.parents[member]) for member in clique):
                yield sure.union(clique)

    def reachable(self, node: int, parents: Parentage, shut: Collection[int] = ()) -> set[int]:
        """What may descend from a node with these parents, by paths that avoid `shut`."""
        seen = {node, *parents, *shut}
        frontier = [node]
        for at in frontier:
            for ahead in self.children[at], self.undirected[at]:
                for other in ahead:
                    if other not in seen:
                        seen.add(other)
                        frontier.append(other)
        return set(frontier)

    def can_turn(self, tail: int, head: int, parents: Parentage) -> bool:
        """Whether tail -> head can be reversed when the tail has these parents."""
        if self.undirected[head] and head in self._component(tail):
            return False  # only under knowledge; the two ends cannot then be oriented separately
        below = self.reachable(tail, parents, self.undirected[head] | {head})
        return self.parents[head] & below == {tail}

    def edit(self, other: int, node: int, parents: Parentage) -> set[int]:
        """In a member where `node` has these parents, delete, turn or insert other -> node.

        Returns the nodes whose parents or neighbours are not what they were.
        """
        turning = other in self.children[node]
        self._before.clear()
        self._fix(node, parents)
        self._fix(other, frozenset() if turning else None)
        self._note(node)
        if other in parents or turning:
            tail, head = (node, other) if turning else (other, node)
            self.children[tail].remove(head)
            self.parents[head].remove(tail)
        if other not in parents:
            self.children[other].add(node)
            self.parents[node].add(other)
        if not turning:
            self.adjacent[node] ^= {other}
            self.adjacent[other] ^= {node}
        self._release([*self._before, *self.children[node], *self.children[other]])
        states = self._before.items()
        return {at for at, was in states if was != (self.parents[at], self.undirected[at])}

    def _component(self, node: int) -> list[int]:
        component, inside = [node], {node}
        for at in component:
            component += sorted(self.undirected[at] - inside)
            inside |= self.undirected[at]
        return component

    def _note(self, node: int) -> None:
        if node not in self._before:
            self._before[node] = frozenset(self.parents[node]), frozenset(self.undirected[node])

    def _fix(self, node: int, parents: Parentage | None) -> None:
        """Orient a node's component as in some member, with these parents among its neighbours."""
        component = self._component(node)
        for at in component:
            self._note(at)
        if parents is not None:
            around = sorted(self.undirected[node])
            edges = [(other, node) if other in parents else (node, other) for other in around]
            for edge in edges:
                self.orient(*edge)
            self.apply_meek_rules(edges)
        for at in component:
            while self.undirected[at]:
                edge = at, min(self.undirected[at])
                self.orient(*edge)
                self.apply_meek_rules([edge])

    def _release(self, nodes: Iterable[int]) -> None:
        """Undirect the arrows into these nodes that nothing protects, and those that follow."""
        pending = set(nodes)
        while pending:
            head = pending.pop()
            parents = self.parents[head]
            for tail in parents:
                if len(parents - self.adjacent[tail]) > 1:  # a v-structure
                    continue
                if not (self.is_forced(tail, head) or self.is_known(tail, head)):
                    self._note(tail)
                    self._note(head)
                    self.undirect([(tail, head)])
                    pending.add(head)
                    pending |= self.children[head]
                    break
