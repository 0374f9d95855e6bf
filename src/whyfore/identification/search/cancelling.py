"""Whether two terms, neither of them identified, may still be equal."""

from whyfore.graph.graph import Graph
from whyfore.identification.counterfactual.worlds import is_plain, outcomes_of
from whyfore.identification.search.diagram import Diagram
from whyfore.query.syntax import Atom, Probability, variables


def may_cancel(graph: Graph, first: Atom, second: Atom) -> bool:
    """Whether the three rules equate two terms about one world."""
    if not (
        is_plain(first) and is_plain(second) and {*outcomes_of(first)} == {*outcomes_of(second)}
    ):
        return False
    diagram = Diagram.of(graph, [*variables(first), *variables(second)])

    def least_form(atom: Atom) -> list[set[tuple]]:
        essence = diagram.essence(
            *diagram.roles(Probability(outcomes_of(atom), atom.given, atom.do))
        )
        return [{v[:2] for v in diagram.among((*atom.do, *atom.given), part)} for part in essence]

    return least_form(first) == least_form(second)
