"""The steps of the do-calculus between two probabilities with the same `Diagram.essence`."""

from collections.abc import Iterator
from itertools import pairwise

from whyfore.identification.proof.steps import Position
from whyfore.identification.search.derivation import Derivation
from whyfore.identification.search.diagram import Diagram
from whyfore.identification.search.sources import Values, values_of
from whyfore.query.syntax import Event, Probability, Setting

Context = tuple[int, int]  # the actions and the conditions


def moved(
    diagram: Diagram,
    derivation: Derivation,
    atom: Probability,
    at: Position,
    goal: Context,
    fixed: Values,
) -> Probability:
    """The atom with other actions and conditions. Those in `fixed` take these values, and last."""
    y, x, w = diagram.roles(atom)
    own = values_of(atom)
    stale = diagram.mask(name for name in fixed if own.get(name, fixed[name]) != fixed[name])
    for actions, conditions in _contexts(diagram, y, (x, w), goal, stale):
        values = values_of(atom)
        for name in diagram.named((actions | conditions) & ~(x | w)):
            values[name] = fixed[name] if name in fixed else derivation.any_value(name)
        order = [name for name in values if actions >> diagram.index[name] & 1]
        do = tuple(Setting(name, values[name]) for name in order)
        order = [name for name in values if conditions >> diagram.index[name] & 1]
        given = tuple(Event(name, values[name]) for name in sorted(order, key=fixed.__contains__))
        acted, seen, into = x ^ actions, w ^ conditions, x & actions
        held = into | w & conditions
        if acted and seen:
            rule, why = "rule 2", diagram.independence(y, seen, held, into, seen)
        elif acted:
            cut = into | acted & ~diagram.ancestors(w, into)
            rule, why = "rule 3", diagram.independence(y, acted, held, cut)
        else:
            rule, why = "rule 1", diagram.independence(y, seen, held, into)
        atom = derivation.rewrite(rule, atom, Probability(atom.outcomes, given, do), at, why)
        x, w = actions, conditions
    return atom


def _contexts(
    diagram: Diagram, y: int, start: Context, goal: Context, stale: int
) -> Iterator[Context]:
    """The way to the goal, one rule at a time. The nodes in `stale` must go and come back."""
    (x, w), (actions, conditions) = start, goal
    essence = diagram.essence(y, x, w)
    while stale or (x, w) != goal:
        kept, absent = (actions | conditions) & ~stale, ~(x | w)
        to_act, to_see = w & actions & ~stale, x & conditions & ~stale
        options = [
            (x | to_act, w & ~to_act),
            (x | actions & absent, w),
            (x & kept, w),
            (x & ~to_see, w | to_see),
            (x, w & kept),
            (x, w | conditions & absent),
        ]
        allowed = (o for o in options if o != (x, w) and diagram.essence(y, *o) == essence)
        if (step := next(allowed, None)) is None:
            # Every condition outside the essence may be an action, and such actions come and go.
            held = essence[1]
            ways = (x | w, (x | w) & kept, actions | conditions)
            way = [(x, w), *((nodes & ~held, held) for nodes in ways), goal]
            yield from (after for before, after in pairwise(way) if after != before)
            return
        yield step
        x, w = step
        stale &= x | w
