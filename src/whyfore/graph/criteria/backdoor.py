"""The generalised adjustment criterion (Perković et al., 2018, doi:10.48550/arXiv.1606.06903).

A set is valid when it holds no forbidden node (on or below a proper causal path), and separates x
from y in the proper back-door graph. In an amenable class every member has the same valid sets.
Under selection bias that graph must also separate y from the selected nodes (Correa, Tian and
Bareinboim, 2018), or the selected rows would not stand for the population.
"""

from collections.abc import Collection, Iterable

from whyfore.core.errors import WhyforeError, as_names
from whyfore.graph.members import one_structure, readings
from whyfore.graph.mixed import MixedGraph, Names, require_graph
from whyfore.graph.paths import Explainer, Path, without_loops
from whyfore.graph.primitives.arrays import ARROW, STEPS, TAIL, EdgeArrays
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS, STRUCTURE_KINDS
from whyfore.graph.primitives.reach import (
    ANCESTORS,
    BAYES_BALL,
    DESCENDANTS,
    POSSIBLE_ANCESTORS,
    POSSIBLE_DESCENDANTS,
    Step,
    reached,
    search,
)
from whyfore.graph.question import locate_apart, prepared, require_observed, usable
from whyfore.graph.separation.separators import Cut


class BackDoor:
    """The effect of x on y, as a matter of separation in the graph without its causal paths.

    Attributes:
        edges, cut_edges: one member of the graph's class, with and without those paths.
        causal, forbidden: the nodes on causal paths, and those with their descendants.
    """

    def __init__(
        self, graph: MixedGraph, x: Names | None, y: Names | None, others: Names = ()
    ) -> None:
        x, y = _in_role(require_graph(graph), "exposure", x), _in_role(graph, "outcome", y)
        self.graph = graph = prepared(graph, x, y, others)
        self.x, self.y, self.others = locate_apart(graph, x=x, y=y, adjustment=as_names(others))
        require_observed(graph, self.x + self.y)
        self.selected = graph.locate(graph.selected)
        shared, self.edges = readings(graph)
        if self.selected:
            one_structure(graph, "what selection does")
        if graph.kind in ANCESTRAL_KINDS and (shared.second_marks == TAIL).any():
            raise WhyforeError(
                f"The -- edges of this {graph.kind.upper()} stand for selection on unknown nodes, "
                "which adjustment cannot account for; give a DAG with its [selected] nodes."
            )
        self.causal = causal_nodes(self.edges, self.x, self.y)
        self.forbidden = reached(self.edges, DESCENDANTS, self.causal)
        self.cut_edges = proper_back_door_graph(self.edges, self.x, self.causal)

    def cut(self, among: Names | None = None, included: Iterable[int] = ()) -> Cut:
        allowed, fixed = usable(self.graph, among) - self.forbidden, [*self.selected, *included]
        return Cut(self.graph, self.cut_edges, self.x, self.y, allowed, fixed)

    def open_path(self, start: list[int], end: list[int], given: list[int]) -> Path | None:
        """A path that is open although the causal paths are cut."""
        ball = search(self.cut_edges, BAYES_BALL, start, given, goals=end)
        if not ball.found_goal:
            return None
        return Explainer(self.graph, given).explain(without_loops(ball.walk()))

    def obstacle(self) -> str | None:
        """Why no set can be valid, whichever nodes are measured."""
        names = self.graph.nodes
        if doubtful := non_amenable_edge(self.graph, self.x, self.y):
            node, (other, near, far) = doubtful
            edge = f"{names[node]} {STEPS[near, far]} {names[other]}"
            doubt = "hide a common cause" if " -> " in edge else "point the other way"
            return f"the edge {edge} may start a causal path, but may also {doubt}"
        if self.selected and (path := self.open_path(self.y, self.selected, [])):
            return f"the selection of rows depends on the outcome, by {path.text()}"
        return None


def _in_role(graph: MixedGraph, role: str, names: Names | None) -> tuple[str, ...]:
    """The names given or, in place of None, those that the graph marks with the role."""
    if not (chosen := graph.roles[role] if names is None else as_names(names)):
        raise WhyforeError(f"Name the {role}, or mark a node of the graph as [{role}].")
    return chosen


def structural_question(
    graph: MixedGraph, x: Names | None, y: Names | None, wanted: str, others: Names = ()
) -> BackDoor:
    """An effect in one known structure with no selection, as some criteria need."""
    one_structure(graph, f"their {wanted}")
    if graph.selected:
        raise WhyforeError(
            f"The criterion for {wanted} does not account for selection; use adjustment_sets, or "
            "remove [selected] if the rows are a fair sample."
        )
    return BackDoor(graph, x, y, others)


def causal_nodes(edges: EdgeArrays, x: list[int], y: list[int]) -> set[int]:
    """The nodes, other than x, on directed paths from x to y that do not meet x again."""
    return reached(edges, DESCENDANTS, x) & reached(edges, ANCESTORS, y, avoiding=x)


def proper_back_door_graph(edges: EdgeArrays, x: list[int], causal: set[int]) -> EdgeArrays:
    """Without the first edge of each causal path, so that only the other paths are left."""
    first_steps = edges.mask(x)[edges.first] & edges.mask(causal)[edges.second]
    return edges.where(~(first_steps & edges.marked(TAIL, ARROW)))


def possible_descendants(graph: MixedGraph, names: Names) -> frozenset[str]:
    """The names, and every node that descends from one of them in some member of the class."""
    edges, nodes = readings(graph).shared, graph.locate(names)
    if graph.kind == "pdag":
        return frozenset(graph.named(_led_to(edges, nodes, ())))
    if graph.kind in ANCESTRAL_KINDS:
        edges = edges.where(edges.second_marks != TAIL)  # here `--` is selection, not a cause
    return frozenset(graph.named(reached(edges, POSSIBLE_DESCENDANTS, nodes)))


def non_amenable_edge(graph: MixedGraph, x: list[int], y: list[int]) -> tuple[int, Step] | None:
    """An edge that may start a causal path from x to y, and may also carry confounding.

    A graph with none is called amenable. With one, no set is valid in all its members.
    """
    if graph.kind in STRUCTURE_KINDS:
        return None
    edges = readings(graph).shared
    leading = reached(edges, POSSIBLE_ANCESTORS, y, avoiding=x)
    for node in x:
        for link in edges.links(node):
            other, near, far = link
            if near == ARROW or other not in leading:
                continue
            if (near, far) == (TAIL, ARROW):
                doubtful = graph.kind in ANCESTRAL_KINDS and not is_visible(edges, node, other)
            else:
                barred = {*x, *edges.around(node, ARROW, TAIL)}
                doubtful = graph.kind == "pag" or not _led_to(edges, [other], barred).isdisjoint(y)
            if doubtful:
                return node, link
    return None


def visible_edges(graph: MixedGraph) -> set[tuple[int, int]]:
    """The arrows that no member of a class doubles with a hidden common cause."""
    edges, ancestral = readings(graph).shared, graph.kind in ANCESTRAL_KINDS
    return {pair for pair in edges.pairs(TAIL, ARROW) if not ancestral or is_visible(edges, *pair)}


def is_visible(edges: EdgeArrays, cause: int, effect: int) -> bool:
    """Whether a MAG's or PAG's edge rules out a hidden common cause (Zhang, 2008).

    It does when a node apart from the effect points at the cause, perhaps by way of colliders that
    are all parents of the effect.
    """
    adjacent = {other for other, _, _ in edges.links(effect)}
    queue, parents = [cause], set(edges.around(effect, ARROW, TAIL)) - {cause}
    for node in queue:
        for other, near, far in edges.links(node):
            if near == ARROW and other not in adjacent:
                return True
            if near == far == ARROW and other in parents:
                parents.remove(other)
                queue.append(other)
    return False


def _led_to(edges: EdgeArrays, sources: list[int], barred: Collection[int]) -> set[int]:
    """Possible descendants under knowledge, where only an unshielded path is sure to be possible.

    That depends on the last two nodes, so this cannot be a rule of the one search.
    """
    steps = [(source, source) for source in sources]
    seen = set(steps)
    for before, node in steps:
        shields = {link[0] for link in edges.links(before)} | {before} if before != node else ()
        for after, near, _ in edges.links(node):
            if near == TAIL and after not in shields and after not in barred:
                if (node, after) not in seen:
                    steps.append((node, after))
                seen.add((node, after))
    return {node for _, node in steps}
