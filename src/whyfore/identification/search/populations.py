"""A quick proof that a probability cannot be carried over to the population that it is about.

Let a node be adjacent to the population's, and reach an outcome along a path that no source shows
there. Take a model in which each node on the path copies the last, and all else is independent. To
change that node's distribution in this one population changes the answer, and none of the data.
"""

from whyfore.core.bitsets import bits, members
from whyfore.identification.counterfactual.worlds import as_events, in_one_world, is_plain
from whyfore.identification.proof.witness import Untransportable
from whyfore.identification.search.c_components import Routes
from whyfore.identification.search.diagram import Diagram, gather, spread
from whyfore.query.syntax import Atom, Indicator, Level


def untransportable(atom: Atom, routes: Routes) -> Untransportable | None:
    diagram, evidence = routes.diagram, routes.evidence

    def below(names: list[str]) -> tuple[str, ...]:
        return diagram.named(spread(diagram.children, diagram.mask(names), -1))

    atom = in_one_world(atom, below) or atom
    if not is_plain(atom) or evidence.regimes or evidence.every_experiment:
        return None
    y, x = diagram.mask_of(as_events(atom)[0]), diagram.mask_of(atom.do)
    held = x | _with_variables(diagram, diagram.mask_of(atom.given))
    for name, value, _ in atom.given:
        if not isinstance(value, Level) or isinstance(name, Indicator):
            continue
        node, shown, acted, elsewhere = diagram.index[name], held, x, []
        for source in routes.sources:
            acted |= source.do
            if source.given >> node & 1 and source.fixed.get(name, value) != value:
                elsewhere.append(source.fixed[name])
            else:
                shown |= source.outcomes | source.given
        hidden = spread(diagram.parents, y & ~shown, ~shown)
        # How a cause varies with the population also shows in what acts on that cause.
        causes = diagram.parents[node] & ~spread(diagram.children, acted, -1)
        links = {"->": diagram.children[node], "<->": diagram.siblings[node], "<-": causes}
        for mark, near in links.items() if elsewhere else ():
            for differing in diagram.named(near & hidden)[::-1]:
                return Untransportable((name, mark, differing), value, (*dict.fromkeys(elsewhere),))
    return None


def _with_variables(diagram: Diagram, nodes: int) -> int:
    """With the variable of each inequality among them."""
    tests = (node for node in members(nodes) if isinstance(diagram.names[node], Indicator))
    return nodes | gather(diagram.parents, bits(tests))
