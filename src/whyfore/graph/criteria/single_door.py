"""The single-door criterion for a direct effect (Pearl, 2009, Theorem 5.3.1).

A set is valid when it holds no descendant of y, and separates x from y once the edges from x to y
are cut. So it blocks the paths through mediators, as well as the back-door paths.
"""

from whyfore.graph.criteria.backdoor import BackDoor, possible_descendants, proper_back_door_graph
from whyfore.graph.members import one_structure, readings
from whyfore.graph.mixed import MixedGraph, Names
from whyfore.graph.primitives.arrays import TAIL
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS


class SingleDoor(BackDoor):
    """A `BackDoor` whose only causal paths are the edges from x to y."""

    def __init__(
        self, graph: MixedGraph, x: Names | None, y: Names | None, others: Names = ()
    ) -> None:
        if graph.kind in ANCESTRAL_KINDS:
            one_structure(graph, "which effects are direct")
        super().__init__(graph, x, y, others)
        below = possible_descendants(self.graph, self.graph.named(self.y))
        self.causal, self.forbidden = set(self.y), set(self.graph.locate(below))
        self.cut_edges = proper_back_door_graph(self.edges, self.x, self.causal)

    def obstacle(self) -> str | None:
        names, shared = self.graph.nodes, readings(self.graph).shared
        for y in self.y:
            if any(link[0] in self.x for link in shared.links(y)):
                for other in sorted(set(shared.around(y, TAIL, TAIL)).difference(self.y)):
                    return f"the edge {names[other]} -- {names[y]} may point either way"
        for node in sorted(self.forbidden.intersection(self.selected)):
            return f"the rows were selected on {names[node]}, which descends from the outcome"
        return None
