"""An odds ratio whose risks the data do not give, as in a case-control study.

The odds ratio of Y across X is that of X across Y, and so survives selection on Y (Cornfield, 1951;
Bareinboim and Pearl, 2012).
"""

from contextlib import suppress

from whyfore.core.errors import WhyforeError
from whyfore.graph.graph import Graph
from whyfore.identification.evidence import Evidence
from whyfore.identification.proof.odds_ratio import by_symmetry, risks_in
from whyfore.identification.proof.steps import Step
from whyfore.identification.proof.witness import Unidentified
from whyfore.identification.search.engine import Engine
from whyfore.query.syntax import Node


def derive_with_symmetry(
    graph: Graph, query: Node, evidence: Evidence
) -> tuple[Node, tuple[Step, ...]]:
    """As `Engine.derive`; failing that, an odds ratio is turned round."""
    try:
        return Engine(graph, query, evidence).derive()
    except (Unidentified, WhyforeError):
        with suppress(Unidentified, WhyforeError):
            if risks_in(query) and (evidence.sources or graph.selected):
                seen, steps = Engine(graph.marking(selected=()), query, Evidence()).derive()
                if turned := by_symmetry(seen, evidence.binary):
                    formula, rest = Engine(graph, turned, evidence).derive()
                    return formula, (*steps, Step("odds ratio", seen, turned), *rest)
        raise
