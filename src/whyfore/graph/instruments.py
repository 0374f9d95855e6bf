"""Conditional instrumental variables: nodes that move x, and bear on y only through x.

A node is an instrument given a set when the set holds nothing on or below a causal path, leaves
the node connected to x, and separates it from y once the causal paths are cut. Finding such a set
for a given node is NP-hard in general. It is easy for sets of ancestors of the node and y, and a
graph that has any instrument has one of that kind (van der Zander, Textor and Liśkiewicz, 2015).
Other sets link the node to x only by opening colliders. Those are sought walk by walk, up to a
limit.
"""

from collections.abc import Callable, Iterator
from functools import cache
from math import inf
from typing import NamedTuple

from whyfore.core.errors import WhyforeError, as_names, listed
from whyfore.core.files import FilePath
from whyfore.core.notes import Note
from whyfore.core.progress import task
from whyfore.graph.criteria.backdoor import BackDoor, structural_question
from whyfore.graph.mixed import MixedGraph, Names, require_graph
from whyfore.graph.primitives.arrays import ARROW
from whyfore.graph.primitives.reach import ANCESTORS, BAYES_BALL, MORAL, reached, search
from whyfore.graph.question import locate_apart, usable
from whyfore.graph.separation.separators import Cut, Nodes

MAX_STEPS = 5_000  # of the walks tried for all nodes together, beyond each one's own
_OWN_STEPS = 20

State = tuple[int, bool]  # a node, and whether a walk met it at an arrowhead
Ways = Callable[[State], list[State]]


class Instrument(NamedTuple):
    """A node that is an instrument once the nodes in `given` are adjusted for."""

    instrument: str
    given: frozenset[str]


class Instruments(tuple[Instrument, ...]):
    """A tuple of instruments. `undecided` has the nodes that the search left open at its limit."""

    undecided: tuple[str, ...] = ()

    @property
    def complete(self) -> bool:
        """Whether no other node is an instrument, given any set."""
        return not self.undecided

    @property
    def notes(self) -> tuple[Note, ...]:
        told = (
            f"The listing may be incomplete: the search reached its limit for "
            f"{listed(self.undecided, 8)}. Name fewer nodes in `among`."
        )
        return () if self.complete else (Note("instruments-incomplete", told, self.undecided),)

    def __repr__(self) -> str:
        return "\n# Note: ".join([super().__repr__(), *self.notes])


def instruments(
    graph: MixedGraph | FilePath,
    x: Names | None = None,
    y: Names | None = None,
    *,
    among: Names | None = None,
) -> Instruments:
    """The observed instruments for the effect of x on y, those that need the least given first."""
    graph = require_graph(graph)
    door = _question(graph, x, y)
    graph = door.graph
    allowed = usable(graph, among) - door.forbidden - {*door.x, *door.y}
    candidates, found = allowed & reached(door.edges, MORAL, door.x), []
    spare, undecided, ways = MAX_STEPS, [], _ways(door, allowed)
    with task("Looking for instruments", len(candidates)) as work:
        for node in sorted(candidates, key=graph.nodes.__getitem__):
            cut = Cut(graph, door.cut_edges, door.y, [node], allowed, [])
            for tried, given in enumerate(_trials(door, cut, node, ways)):
                if given is not None:
                    given = _pruned(door, cut, node, given)
                    found.append(Instrument(graph.nodes[node], frozenset(graph.named(given))))
                    break
                if tried >= _OWN_STEPS and (spare := spare - 1) < 0:
                    undecided.append(graph.nodes[node])
                    break
            work.advance()
    listing = Instruments(sorted(found, key=lambda each: (len(each.given), each.instrument)))
    listing.undecided = tuple(undecided)
    return listing


def is_instrument(
    graph: MixedGraph, instrument: str, x: Names, y: Names, given: Names = ()
) -> bool:
    """Whether a node is an instrument for the effect of x on y, given any set."""
    given = as_names(given)
    door = _question(graph, x, y, (instrument, *given))
    (node,), others = locate_apart(door.graph, instrument=[instrument], given=given)
    return (
        usable(door.graph, None).difference(door.forbidden).issuperset([node, *others])
        and _moves_x(door, node, frozenset(others))
        and not search(door.cut_edges, BAYES_BALL, [node], others, goals=door.y).found_goal
    )


def _question(graph: MixedGraph, x: Names | None, y: Names | None, others: Names = ()) -> BackDoor:
    door = structural_question(graph, x, y, "instruments", others)
    if len(door.x) > 1 or len(door.y) > 1:
        raise WhyforeError("An instrument is for one exposure and one outcome; name one of each.")
    return door


def _trials(door: BackDoor, cut: Cut, node: int, ways: Ways) -> Iterator[Nodes | None]:
    """Sets that make the node an instrument, and None for each step that finds none.

    Of the sets that separate it from y, the one nearest y blocks least on the way to x.
    """
    if (nearest := cut.nearest(cut.x, cut.y, cut.allowed)) is None:
        return
    simple = [frozenset(), nearest] if cut.separates(frozenset()) else [nearest]
    yield from (given for given in simple if _moves_x(door, node, given))
    yield from _walks(door, cut, node, _distances(node, ways))


def _walks(
    door: BackDoor, cut: Cut, start: int, distance: dict[State, int]
) -> Iterator[Nodes | None]:
    """Walk back from x, for as long as some separator holds the colliders and no other node.

    A set links the node to x just when it opens a walk, so nothing is missed.
    """
    none = frozenset[int]()
    stack: list[tuple[State, Nodes, Nodes, frozenset[State]]] = [
        ((door.x[0], False), none, none, frozenset())
    ]
    while stack:
        (node, pointed_at), colliders, passed, seen = stack.pop()
        if node == start:
            yield cut.find(colliders, cut.allowed - passed)
            continue
        onward = []
        for entered in False, True:
            collides = entered and pointed_at
            barred = node in passed or node not in cut.allowed if collides else node in colliders
            if barred or (node, entered) not in distance:
                continue
            sets = (colliders | {node}, passed) if collides else (colliders, passed | {node})
            yield None
            if _can_block(cut, (node, entered), *sets):
                for other, near, far in door.edges.links(node):
                    state = other, far == ARROW
                    away = min(distance.get((other, way), inf) for way in (False, True))
                    if (near == ARROW) == entered and state not in seen and away < inf:
                        onward += [(away, (state, *sets, seen | {state}))] * (other not in door.x)
        stack += (step for _, step in sorted(onward, key=lambda each: -each[0]))


def _can_block(cut: Cut, state: State, colliders: Nodes, passed: Nodes) -> bool:
    """Whether such a set can keep y from the instrument, and from a walk of its that gets here."""
    node, entered = state
    ends = [*cut.x, *cut.y, *colliders, *([] if entered else [node])]
    given = colliders | (cut.allowed - passed) & reached(cut.edges, ANCESTORS, ends)
    ball = search(cut.edges, BAYES_BALL, cut.x, given, goals=cut.y)
    met = [bool(each & 1) for each in ball.states.tolist() if each >> 1 == node]
    return not ball.found_goal and not any((entered and way) == (node in given) for way in met)


def _ways(door: BackDoor, allowed: set[int]) -> Ways:
    """The steps from a state that some set allows while it keeps the walk from y."""
    cut, none = Cut(door.graph, door.cut_edges, door.y, [], allowed, []), frozenset[int]()
    barred = door.forbidden.union(door.y)

    @cache
    def ways(state: State) -> list[State]:
        node, entered = state
        own = frozenset([node])
        passes = node not in door.x and _can_block(cut, state, none, own)
        collides = entered and node in allowed and _can_block(cut, state, own, none)
        return [
            (other, far == ARROW)
            for other, near, far in door.edges.links(node)
            if other not in barred and (collides if entered and near == ARROW else passes)
        ]

    return ways


def _distances(start: int, ways: Ways) -> dict[State, int]:
    queue = [(start, False)]
    distance = dict.fromkeys(queue, 0)
    for state in queue:
        for after in ways(state):
            if after[0] != start and after not in distance:
                distance[after] = distance[state] + 1
                queue.append(after)
    return distance


def _moves_x(door: BackDoor, node: int, given: Nodes) -> bool:
    return search(door.edges, BAYES_BALL, [node], given, goals=door.x).found_goal


def _pruned(door: BackDoor, cut: Cut, node: int, given: Nodes) -> Nodes:
    """`given` without the nodes that the instrument does not need."""
    least = cut.nearest(cut.y, cut.x, given)
    if least is not None and _moves_x(door, node, least):
        return least
    for other in sorted(given, key=cut.order):
        if cut.separates(given - {other}) and _moves_x(door, node, given - {other}):
            given -= {other}
    return given
