"""An answer that allows for dependent rows: as declared, or as a first answer's errors show."""

from collections.abc import Callable

import numpy as np

from whyfore.core.notes import Note
from whyfore.estimation.answering import Answerer
from whyfore.estimation.graphs.possible import Possibility
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inference.intervals import combined
from whyfore.estimation.inference.variance import degrees_of_freedom
from whyfore.estimation.nuisance.positivity import PositivityViolation
from whyfore.estimation.question import Question
from whyfore.estimation.rows.clusters import (
    Dependence,
    candidates_in,
    declared_clusters,
    evident_dependence,
    measured_once,
    or_duplicates,
    with_clusters,
)
from whyfore.estimation.rows.data import Data
from whyfore.estimation.rows.lagged import LaggedTable
from whyfore.query.syntax import variables
from whyfore.stats.standardising import centred, standardised

Answered = tuple[Answerer, list[Possibility]]


def allowing_for_clusters(
    answer: Callable[[Data], Answered], data: Data, question: Question, cluster: str | bool | None
) -> tuple[Answered, list[Note]]:
    """`cluster` is the user's option; the table already holds the column that it names."""
    if cluster is False:
        return answer(data), []
    asked, notes = variables(question.tree), []
    if (clusters := declared_clusters(data.table)) is None:
        try:
            first = answer(data)
        except PositivityViolation:  # a cluster's own covariates can seem to decide its treatment
            if not (shown := or_duplicates(data.table, _dependence(data, question, None))):
                raise
        else:
            shown = _dependence(data, question, _influence(question, first))
            if not (shown := or_duplicates(data.table, shown)):
                return first, []
        clusters, notes = shown.clusters, [shown.note]
    found = answer(with_clusters(data, clusters, asked))
    return found, notes + _notes(found[0].data, _influence(question, found))


def _notes(data: Data, whole: InfluenceEstimate | None) -> list[Note]:
    """How many clusters an interval rests on, or that they are too few for one."""
    name = data.table.cluster or data.table.unit
    if data.clusters is None:
        return []
    if whole is not None and not degrees_of_freedom(data, whole):
        told = (
            "One cluster holds nearly all of an arm, so the effect cannot be told from what else "
            "sets that cluster apart, and the interval is unbounded. Bring more clusters."
        )
        return [Note("one-cluster", told, filter(None, [name]))]
    if name is None or isinstance(data.table, LaggedTable):
        return []
    told = f"The interval takes the {data.clusters.max() + 1:,} groups of {name} as clusters."
    return [Note("clustered", told, name)]


def _influence(question: Question, found: Answered) -> InfluenceEstimate | None:
    parts = found[1][-1].answer.parts
    if not parts or any(one.replicated for one in parts.values()):
        return None
    whole = combined(question.cases[-1], parts, InfluenceEstimate)
    return whole if np.isfinite(whole.errors).all() else None


def _dependence(
    data: Data, question: Question, whole: InfluenceEstimate | None
) -> Dependence | None:
    """What the answer's influence function shows; without one, that of a crude association."""
    if not (candidates := candidates_in(data.table)):
        return None
    if whole and (shown := evident_dependence(candidates, whole.errors, whole.weights)):
        return shown
    x, y = (
        np.nan_to_num(standardised(data.numbers(names[0]))) if names else 1.0
        for names in (question.treatments, question.outcomes)
    )
    shown = evident_dependence(candidates, centred(np.asarray(x * y)), x)
    # A curve in a cluster's own measurement can pass through each cluster, and hide its error.
    return shown if shown and (whole is None or any(measured_once(data, shown.clusters))) else None
