"""A smallest experiment that makes a query identifiable.

Any experiment that helps must randomise a node of each hedge, outside its inner set. So the search
grows a set one such node at a time, breadth first. The problem is NP-hard, hence the limit.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from whyfore.core.errors import WhyforeError
from whyfore.core.progress import task
from whyfore.graph.graph import Graph
from whyfore.identification.evidence import Evidence
from whyfore.identification.proof.witness import Hedge, Unidentified, Witness
from whyfore.identification.search.engine import Engine
from whyfore.query.syntax import Node, variables

MAX_TRIALS = 2_000


def within_limit(trials: Iterable[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    """Experiments that come smallest first, until they are too many."""
    for count, names in enumerate(trials):
        if count == MAX_TRIALS:
            raise WhyforeError(
                f"No experiment on fewer than {len(names)} variables settles this, and the "
                f"search stops at {MAX_TRIALS:,} trials; test your own as `experiments`."
            )
        yield names


def smallest_experiment(graph: Graph, query: Node, evidence: Evidence) -> tuple[str, ...] | None:
    """The fewest variables to randomise together; None if no experiments at all would do."""

    def obstacle(more: Evidence) -> Witness | None:
        try:
            Engine(graph, query, more).derive()
        except Unidentified as reason:
            # Where the search failed, the new experiment's own hedge says what to try next.
            alone = Evidence(more.regimes, binary=more.binary)
            return reason.witness if reason.witness.is_proof else obstacle(alone)
        return None

    if obstacle(evidence.unlimited):
        return None
    asked = variables(query)
    trials: list[tuple[str, ...]] = [()]
    with task("Trying experiments") as work:
        for names in within_limit(trials):
            work.advance()
            witness = obstacle(replace(evidence, regimes=(names, *evidence.regimes)))
            if not isinstance(witness, Hedge):
                return names
            options = set(witness.forests[0][1]).difference(witness.inner)
            for name in sorted(options, key=lambda name: (name not in asked, name)):
                if (larger := tuple(sorted((*names, name)))) not in trials:
                    trials.append(larger)
    raise WhyforeError(
        'No single experiment settles this, but several do; identify with experiments="all" '
        "gives an estimand that names them."
    )
