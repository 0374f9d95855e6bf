"""The symmetry of the odds ratio, which follows from Bayes's rule."""

from collections.abc import Mapping

from whyfore.identification.counterfactual.worlds import is_plain
from whyfore.query.formula import ONE
from whyfore.query.syntax import Difference, Event, Level, Node, Probability, Product, Quotient


def risks_in(node: Node) -> tuple[Probability, Probability] | None:
    """The a and b of a (1 - b) / (b (1 - a))."""
    match node:
        case Quotient(Product((Probability() as a, _)), Product((Probability() as b, _))):
            above, below = Product((a, Difference(ONE, b))), Product((b, Difference(ONE, a)))
            return (a, b) if node == Quotient(above, below) else None
    return None


def by_symmetry(node: Node, binary: Mapping[str, tuple[Level, ...]]) -> Node | None:
    """The odds ratio of P(y | x, c) to P(y | x', c), written in P(X | Y, c), for a binary Y."""
    if not (risks := risks_in(node)) or any(r.do or r.selected or not is_plain(r) for r in risks):
        return None
    first, second = risks
    (event, *more), own = first.outcomes, {*first.given} ^ {*second.given}
    levels = binary.get(event.variable, ())
    if more or first.outcomes != second.outcomes or event.value not in levels:
        return None
    if len(own) != 2 or len({arm.variable for arm in own}) != 1:
        return None
    (treated,), (control,) = (own.intersection(risk.given) for risk in risks)
    other = Event(event.variable, levels[event.value == levels[0]])
    rest = tuple(condition for condition in first.given if condition not in own)

    def crossed(case: Event, noncase: Event) -> Node:
        pairs = (case, event), (noncase, other)
        return Product(tuple(Probability((arm,), (outcome, *rest)) for arm, outcome in pairs))

    return Quotient(crossed(treated, control), crossed(control, treated))
