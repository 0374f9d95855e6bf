"""Why an answer by adjustment leaves out a covariate of the outcome that the graph has."""

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.estimation.efficient.plans import ADJUSTMENT
from whyfore.estimation.efficient.targets import names_of
from whyfore.estimation.graphs.possible import Possibility
from whyfore.estimation.rows.data import Data
from whyfore.graph.optimal import efficient_set
from whyfore.graph.primitives.kinds import STRUCTURE_KINDS


def unused_covariates(data: Data, found: Possibility) -> list[Note]:
    graph, uses = found.graph.marking(selected=()), found.answer.uses
    uses = tuple(use for use in uses if use[1].kind == ADJUSTMENT and use[1].treatments)
    if not uses or graph.kind not in STRUCTURE_KINDS:
        return []
    target, plan = uses[0]
    x, y, graph = plan.treatments, target.outcome.names, graph.cut(into=plan.randomised)
    usable = set(graph.observed).intersection(data.table.types)
    used = {*names_of(target.given), *(name for _, one in uses for name in one.covariates)}
    best = set(efficient_set(graph, x, y, among=usable) or ()) - used
    incomplete = {name for name in best if np.isnan(data.numbers(name)).any()}
    trial = graph.ancestors(x) == set(x) and not any(map(graph.spouses, x))
    remote = usable & graph.ancestors(y) - graph.descendants(x) - used - best if trial else set()
    reasons = {
        "adjusting would lose the rows with missing values": incomplete,
        "some stratum would then lack an arm": best - incomplete,
        "in this graph the other covariates give all the precision there is": remote,
    }
    return [
        Note(
            "covariates-unused",
            f"The answer needs no adjustment for {listed(sorted(names))}, and makes none: {why}.",
            sorted(names),
        )
        for why, names in reasons.items()
        if names
    ]
