"""`estimate` with a `duration`: the query is about the risk of an event by a horizon."""

from dataclasses import replace
from typing import Any

import pandas as pd

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.notes import Note
from whyfore.estimation.assembly import assemble
from whyfore.estimation.dependence import Answered, allowing_for_clusters
from whyfore.estimation.designs.request import Request
from whyfore.estimation.designs.source import Fixed
from whyfore.estimation.designs.survival.answering import SurvivalAnswerer
from whyfore.estimation.designs.survival.estimator import Asked
from whyfore.estimation.designs.survival.follow_up import FollowUp, event_of, with_one_outcome
from whyfore.estimation.efficient.targets import target_of
from whyfore.estimation.figures import Figure, figure
from whyfore.estimation.graphs.possible import merged, possibilities
from whyfore.estimation.inputs import graph_for, in_graph_spelling, survey_of, table_for
from whyfore.estimation.missing.preparation import prepared
from whyfore.estimation.question import Question, pose
from whyfore.estimation.result import Estimate
from whyfore.estimation.rows.clusters import cluster_column
from whyfore.estimation.rows.data import Data, spelt, unused_model_notes
from whyfore.graph.graph import Graph
from whyfore.graph.window import is_window
from whyfore.query.effects import ESTIMANDS
from whyfore.query.syntax import Effect, Inequality, Node, atoms, variables

_NUMBERS = ["value", "low", "high"]


def by_duration(request: Request) -> Estimate | None:
    """None without a duration."""
    if (duration := request.duration) is None:
        return None
    _require_options(request)
    stated = None
    if request.adjust is not None:
        stated = graph_for(request.data, request.query, request.adjust, request.graph, None, None)
    drawn, learned = (stated.graph, []) if stated else request.drawn()
    if is_window(drawn):
        raise WhyforeError(
            "A window graph reads follow-up from the rows of a long table; leave `duration` out."
        )
    if duration in variables(request.query) or (stated and duration in drawn.observed):
        raise WhyforeError(
            f"{duration} is the duration, so it is neither asked about nor adjusted for; the "
            "query's outcome is the column that says whether the event came."
        )
    drawn = with_one_outcome(drawn, event_of(request.query), duration)
    notes, query, survey, cluster = in_graph_spelling(
        drawn, request.query, request.survey_weights, request.cluster
    )
    extra = [duration, *[survey] * isinstance(survey, str)]
    table, graph, read = table_for(
        request.data, drawn, variables(query), extra, cluster_column(cluster)
    )
    table.require([duration])
    fitting = {"classifier": request.classifier, "seed": request.seed, "clusters": None}
    data = Data.of(table, survey=survey_of(table, survey), **fitting)
    result = _answer(replace(request, query=query, cluster=cluster), data, graph, duration)
    notes += unused_model_notes(request, ["classifier"])
    if stated and result.assumptions:
        result = replace(result, assumptions=(stated.assumption, *result.assumptions[1:]))
    told = tuple(dict.fromkeys([*result.notes, *read, *notes, *learned]))
    return replace(result, query=str(query), graph=drawn, notes=told)


def _require_options(request: Request) -> None:
    if not isinstance(request.duration, str):
        raise WhyforeError(
            f"`duration` names the column of follow-up times, not {request.duration!r:.60}."
        )
    options = {"instrument": request.instrument, "assume": request.assume}
    options["knowledge"] = request.knowledge
    if given := [f"`{name}`" for name, value in options.items() if value not in (None, False)]:
        raise WhyforeError(f"A risk curve is estimated by adjustment; leave {listed(given)} out.")
    if request.graph is None and request.adjust is None:
        raise WhyforeError(
            "No graph can be learned from censored times; give a graph, or name the confounders "
            "in `adjust` ([] for a randomised trial)."
        )


def _answer(request: Request, data: Data, graph: Graph, duration: str) -> Estimate:
    query, event = request.query, event_of(request.query)
    follow_up = FollowUp.of(data, duration, event)
    question = pose(follow_up.about_events(query), data)
    arms = _arms(question, data, event)
    horizon, notes = follow_up.horizon(data, request.horizon, arms)
    averaged = isinstance(query, Effect) and ESTIMANDS[query.name].timed
    asked = Asked(follow_up, follow_up.grid(data, horizon), averaged)
    question = replace(question, contrast=_in_words(query, question, asked))
    # A missing covariate is imputed from the time as well as from the event.
    timed = Graph.from_edges(
        [*graph.edges, (event, "->", duration)],
        graph.nodes,
        kind=graph.kind.replace("cpdag", "pdag"),
        latent=graph.latent,
        selected=graph.selected,
    )
    data, graph = prepared(data, timed, question, request.missing, notes)

    def answered(data: Data) -> Answered:
        answerer = SurvivalAnswerer(data, question, request.level, asked)
        return answerer, possibilities(answerer, graph)

    (answerer, found), clustered = allowing_for_clusters(answered, data, question, request.cluster)
    readings = [merged(case) for case in zip(*(one.answer.readings for one in found))]
    result = assemble(answerer, graph, found, readings, [*notes, *clustered])
    table, weighting = found[0].answer.fields.get("_source", (None, None))
    if averaged and table is not None:
        table = table.assign(**{name: table[name] * horizon for name in _NUMBERS})
    if result._source is not None:
        result = replace(result, _source=Fixed.like(result._source, table, weighting))
        result = replace(result, _uses=found[0].answer.uses)
    told = (
        *follow_up.notes,
        *_competing(follow_up),
        *(n for n in result.notes if n.variables != (duration,) or n.code != "outliers"),
    )
    result = replace(result, notes=told)
    return _in_time(result, horizon) if averaged else result


def _arms(question: Question, data: Data, event: str) -> list[Any]:
    """The arms, once the question is known to be one that risk curves answer."""
    for name in (name for name in question.treatments if not data.labels(name)):
        raise WhyforeError(
            f"Risk curves compare arms, and {name} is numeric; group it into a few doses."
        )
    targets = [target_of(atom) for case in question.cases for atom in atoms(case)]
    for target in targets:
        if target is None or target.outcome.names != (event,) or event in dict(target.given):
            raise WhyforeError(
                "With `duration`, each part of the query is the risk under one arm; ask for "
                "ATE(X, Y), RR(X, Y), RMST(X, Y) or P(Y=1 | do(X=1))."
            )
        for name, value in target.given:
            if not (data.labels(name) or isinstance(value, Inequality)):
                raise WhyforeError(
                    f"A risk curve is for a group of rows, and {name} is numeric; give it a range, "
                    f"as in {name} >= 50."
                )
    return list(dict.fromkeys(target.doses for target in targets if target))


def _in_words(query: Node, question: Question, asked: Asked) -> str:
    follow_up = asked.follow_up
    when = f"{follow_up.duration} = {figure(asked.grid[-1])}"
    if not (isinstance(query, Effect) and question.effect):
        return f"{question.contrast} by {when}"
    event = spelt([(follow_up.event, question.effect.outcome_levels[0])])
    words = question.contrast.replace(f"the probability that {event}", f"the risk of {event}")
    if question.effect.outcome_levels[0] in follow_up.none:
        return f"{question.contrast} at {when}"
    if not asked.averaged:
        return f"{words} by {when}"
    events = query.outcome_levels or follow_up.causes * bool(follow_up.notes)
    free = spelt((follow_up.event, one) for one in events) or follow_up.event
    words = words.replace(f"on the risk of {event}", f"on the time free of {free}")
    usual, own = (ESTIMANDS[name].words.partition(" of {")[0] for name in ("ATE", query.name))
    return f"{words.replace(usual, own, 1)} up to {when}"


def _competing(follow_up: FollowUp) -> list[Note]:
    event, causes = follow_up.event, follow_up.causes
    if len(causes) < 2:
        return []
    values = listed((spelt([(event, one)]) for one in follow_up.none), last="or")
    censored = f"{values} is" if follow_up.none else "No row is"
    told = (
        f"{censored} taken as censored, and {listed(causes)} as competing events. A risk is the "
        "cumulative incidence of one, which the others can forestall. To pick it, write "
        f"{event}={causes[1]!r} in the query.".replace("'", '"')
    )
    return [Note("competing-events", told, event)]


def _in_time(result: Estimate, horizon: float) -> Estimate:
    """An answer in shares of the horizon, in the duration's own units."""

    def scaled(value: Any) -> Any:
        if isinstance(value, Figure):
            return Figure(value.label, scaled(value.value), scaled(value.interval))
        if isinstance(value, pd.DataFrame):
            return value.assign(**{name: value[name] * horizon for name in _NUMBERS})
        if isinstance(value, tuple):
            return tuple(map(scaled, value))
        return None if value is None else value * horizon

    names = ["value", "interval", "standard_error", "bounds", "possible", "frame"]
    names += ["alternatives", "unadjusted"]
    return replace(result, **{name: scaled(getattr(result, name)) for name in names})
