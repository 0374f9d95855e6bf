"""Putting an `Estimate` together from the answers that a graph allows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.estimation.answering import Answerer
from whyfore.estimation.diagnostics.diagnose import diagnose
from whyfore.estimation.diagnostics.missing import handling_of
from whyfore.estimation.diagnostics.significance import null_of, p_value_of
from whyfore.estimation.diagnostics.source import Source
from whyfore.estimation.figures import Figure
from whyfore.estimation.graphs.possible import Possibility
from whyfore.estimation.inference.intervals import Reading
from whyfore.estimation.question import Question
from whyfore.estimation.result import Estimate
from whyfore.estimation.rows.data import AtMost
from whyfore.graph.graph import Graph
from whyfore.query.syntax import variables
from whyfore.stats.outliers import find_outliers, outlier_note

_GRAPH_IS_RIGHT = "The graph is right: it leaves out no common cause and no edge."


def assemble(
    answerer: Answerer,
    graph: Graph,
    found: Sequence[Possibility],
    readings: Sequence[Reading],
    notes: list[Note],
) -> Estimate:
    """`readings` holds each case over all the possibilities `found`."""
    data, question = answerer.data, answerer.question
    answers = [possibility.answer for possibility in found]
    studies = max((one.studies for one in answers), key=lambda own: sum(len(s.needed) for s in own))
    names = sorted({name for study in studies for name in study.needed} or variables(question.tree))
    eligible, used = data.complete(()), data.complete(names)
    if studies:
        eligible &= np.logical_or.reduce([study.eligible for study in studies])
        used = np.logical_or.reduce([study.used for study in studies])
    elif data.sources:  # no rows are expected to have every variable
        used = eligible
    lost = round(data.counts @ (eligible & ~used))
    fields: dict[str, Any] = {"method": "each effect that the graph's class allows"}
    if len(found) == 1:
        fields = {"method": answers[0].method or "not identified", **diagnose(answerer, answers[0])}
    if question.symbols:
        fields["frame"] = _frame(question, readings)
    else:
        fields |= readings[0]._asdict() | _possible(found, readings[0])
        fields["p_value"] = p_value_of(answerer, answers, readings[0])
    if len(found) == 1:
        fields |= answers[0].fields
        fields["_source"] = Source.of(answerer, found[0].graph, answers[0])
    own = [note for answer in answers for note in answer.notes]
    own += _no_path(answerer, found) + _poor_overlap(fields, question)
    handled = handling_of(answers, data, names, eligible, lost)
    own += handled.notes
    own += outlier_note(
        find_outliers(data.sample.select(map(data.sample.names.index, names))).names
    )
    assumed = [_GRAPH_IS_RIGHT] * bool(question.treatments)
    assumed += answers[0].assumptions if len(found) == 1 else ()
    assumed += handled.assumptions
    return Estimate(
        query=str(question.tree),
        rows=round(data.counts @ used),
        rows_lost=lost,
        missing=handled.policy,
        level=answerer.level,
        null=null_of(question.tree),
        treatments=question.treatments,
        outcomes=question.outcomes,
        assumptions=tuple(assumed),
        notes=tuple(dict.fromkeys([*own, *question.notes, *notes])),
        _identify=answerer.identifier(graph, question.tree),
        **{"contrast": question.contrast, **fields},
    )


def _possible(found: Sequence[Possibility], reading: Reading) -> dict[str, Any]:
    if reading.value is not None or len(found) == 1:
        return {"possible": () if reading.value is None else (reading.value,)}
    figures = [Figure(one.label, *one.answer.readings[0][:2]) for one in found]
    values = tuple(dict.fromkeys(figure.value for figure in figures))
    return {"possible": values, "alternatives": tuple(figures)}


def _frame(question: Question, readings: Sequence[Reading]) -> pd.DataFrame:
    names = [symbol.variable + "'" * symbol.primes for symbol in question.symbols]
    lines = [
        [value.limit if isinstance(value, AtMost) else value for value in combination]
        for combination in question.combinations
    ]
    figures = [
        (one.value, *(one.interval or (None, None)), *(one.bounds or (None, None)))
        for one in readings
    ]
    numbers = pd.DataFrame(figures, columns=["value", "low", "high", "least", "most"], dtype=float)
    if numbers["least"].isna().all():
        numbers = numbers.drop(columns=["least", "most"])
    names = [f"{name}_" if name in numbers.columns else name for name in names]
    return pd.concat([pd.DataFrame(lines, columns=names), numbers], axis=1)


def _no_path(answerer: Answerer, found: Sequence[Possibility]) -> list[Note]:
    question, batches = answerer.question, found[0].answer.batches
    idle = set(question.treatments).difference(*(batch.plan.treatments for batch in batches))
    idle -= set(answerer.data.missing.indicators.values())
    if len(found) > 1 or not batches or not idle:
        return []
    told = f"In this graph {listed(sorted(idle))} has no effect on {listed(question.outcomes)}."
    return [Note("no-causal-path", told, [*sorted(idle), *question.outcomes])]


def _poor_overlap(fields: dict[str, Any], question: Question) -> list[Note]:
    overlap = fields.get("overlap")
    if overlap is None or overlap.verdict != "poor":
        return []
    told = "Overlap is poor, so the answer rests on few rows and on the regression's shape."
    return [Note("poor-overlap", told, question.treatments)]
