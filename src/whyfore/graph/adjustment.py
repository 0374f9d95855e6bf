"""What to adjust for: list the valid sets, or test one and say why it fails."""

from collections.abc import Iterator
from dataclasses import dataclass

from whyfore.core.errors import WhyforeError, as_names, listed, require_choice
from whyfore.core.files import FilePath
from whyfore.core.notes import Note
from whyfore.core.results import Result
from whyfore.graph.criteria.backdoor import BackDoor
from whyfore.graph.criteria.single_door import SingleDoor
from whyfore.graph.mixed import MixedGraph, Names, require_graph
from whyfore.graph.optimal import optimal_sets
from whyfore.graph.paths import Path
from whyfore.graph.primitives.kinds import STRUCTURE_KINDS
from whyfore.graph.primitives.reach import ANCESTORS, search
from whyfore.graph.question import braced
from whyfore.graph.separation.separators import KINDS, require_usable

_CRITERIA = {"total": BackDoor, "direct": SingleDoor}


def _criterion(effect: str) -> type[BackDoor]:
    require_choice(effect, _CRITERIA, "a kind of effect")
    return _CRITERIA[effect]


def adjustment_sets(
    graph: MixedGraph | FilePath,
    x: Names | None = None,
    y: Names | None = None,
    kind: str = "minimal",
    *,
    among: Names | None = None,
    including: Names = (),
    effect: str = "total",
) -> Iterator[frozenset[str]]:
    """Sets whose adjustment gives the effect of x on y, lazily. If none does, nothing is yielded.

    x and y default to the graph's [exposure] and [outcome]. `kind` is `minimal`, `all`, `smallest`
    (one set of the least size) or `optimal` (the one that gives the least variance in every model,
    if there is one). Each set holds `including`, and otherwise only observed nodes from `among`.
    With `effect="direct"` the sets hold the mediators too, and give the controlled direct effect.
    """
    graph = require_graph(graph)
    require_choice(kind, (*KINDS, "optimal"), "a kind of adjustment set")
    including = as_names(including)
    if including and kind == "optimal":
        raise WhyforeError("The optimal set is fixed by the graph; leave `including` out.")
    if effect == "direct" and kind == "optimal":
        raise WhyforeError("The optimal set is for a total effect; ask for the minimal sets.")
    door = _criterion(effect)(graph, x, y, including)
    require_usable(door.graph, including)
    cut = door.cut(among, door.others)
    if door.obstacle() or door.forbidden.intersection(door.others):
        return iter(())
    found = optimal_sets(door, cut) if kind == "optimal" else cut.sets(kind)
    return (frozenset(door.graph.named(nodes) + including) for nodes in found)


@dataclass(frozen=True, repr=False)
class AdjustmentCheck(Result):
    """True in an `if` when the set is valid. Otherwise `reason` says why not.

    Attributes:
        forbidden: the members of the set that are latent, or on or below a causal path.
        path: a path that is not causal, and that the set leaves open.
    """

    valid: bool
    x: tuple[str, ...]
    y: tuple[str, ...]
    adjustment: tuple[str, ...]
    reason: str | None = None
    forbidden: tuple[str, ...] = ()
    path: Path | None = None
    notes: tuple[Note, ...] = ()
    effect: str = "total"

    def __bool__(self) -> bool:
        return self.valid

    def describe(self) -> str:
        effect = "direct effect" if self.effect == "direct" else "effect"
        claim = f"adjustment set for the {effect} of {listed(self.x)} on {listed(self.y)}"
        if self.valid:
            return f"{braced(self.adjustment)} is a valid {claim}."
        verdict = f"{braced(self.adjustment)} is not a valid {claim}: {self.reason}."
        return "\n".join([verdict, *(self.path.reasons() if self.path else ())])


def check_adjustment(
    graph: MixedGraph | FilePath,
    x: Names | None = None,
    y: Names | None = None,
    adjustment: Names | None = None,
    *,
    effect: str = "total",
) -> AdjustmentCheck:
    """Test a set by the generalised criterion. All three default to the graph's roles."""
    graph = require_graph(graph)
    marked = graph.roles["adjusted"]
    door = _criterion(effect)(graph, x, y, marked if adjustment is None else adjustment)
    graph = door.graph
    chosen = graph.named(door.others)
    forbidden = tuple(
        name for name in chosen if name in graph.latent or graph.index[name] in door.forbidden
    )
    reason, path = door.obstacle(), None
    if not reason and forbidden:
        reason = _why_forbidden(door, forbidden[0])
    if not reason and (path := door.open_path(door.x, door.y, door.others + door.selected)):
        reason = (
            f"it leaves open the {'' if effect == 'direct' else 'non-causal '}path {path.text()}"
        )
    names = graph.named(door.x), graph.named(door.y), chosen
    return AdjustmentCheck(not reason, *names, reason, forbidden, path, effect=effect)


def why_no_adjustment(
    graph: MixedGraph,
    x: Names | None = None,
    y: Names | None = None,
    *,
    among: Names | None = None,
    effect: str = "total",
) -> str | None:
    """A sentence on why no set is valid, or None if one is."""
    door = _criterion(effect)(graph, x, y)
    if obstacle := door.obstacle():
        return f"No set is valid: {obstacle}."
    cut = door.cut(among)
    path = door.open_path(door.x, door.y, [*cut.allowed & cut.region, *cut.fixed])
    if path is None:
        return None
    return f"No set is valid: adjusting for all usable ancestors leaves {path.text()} open."


def _why_forbidden(door: BackDoor, name: str) -> str:
    graph = door.graph
    if name in graph.latent:
        return f"{name} is latent"
    if isinstance(door, SingleDoor):
        verb = "descends" if graph.kind in STRUCTURE_KINDS else "may descend"
        return f"{name} {verb} from the outcome"
    if graph.kind not in STRUCTURE_KINDS:
        return f"{name} may lie on a causal path, or descend from a node on one"
    if graph.index[name] in door.causal:
        return f"{name} lies on a causal path, so adjusting for it removes part of the effect"
    above = search(door.edges, ANCESTORS, graph.locate(name), goals=door.causal).states[-1] >> 1
    return f"{name} descends from {graph.nodes[above]}, which lies on a causal path"
