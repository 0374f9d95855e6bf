"""`estimate`: a table, a query and a graph become a number with an interval."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from whyfore.core.errors import (
    WhyforeError,
    as_names,
    is_several,
    listed,
    require_between,
    require_choice,
    require_whole,
)
from whyfore.core.files import FilePath
from whyfore.core.notes import Note
from whyfore.core.options import verb
from whyfore.core.parallel import core_count
from whyfore.estimation.answer import hull
from whyfore.estimation.answering import Answerer
from whyfore.estimation.arms import lies_on_a_line, with_slope
from whyfore.estimation.assembly import assemble
from whyfore.estimation.checking.units import with_unit_warning
from whyfore.estimation.dependence import allowing_for_clusters
from whyfore.estimation.designs.choose import by_design
from whyfore.estimation.designs.request import ASSUMPTIONS, Request
from whyfore.estimation.graphs.learned import doubt_of
from whyfore.estimation.graphs.possible import Possibility, merged, possibilities, with_bounds
from whyfore.estimation.graphs.simulated import simulate_effects
from whyfore.estimation.graphs.time_order import Ordered, in_time_order
from whyfore.estimation.graphs.unused import unused_covariates
from whyfore.estimation.inference.intervals import Reading
from whyfore.estimation.inputs import (
    as_one_table,
    graph_for,
    in_graph_spelling,
    require_estimator,
    survey_of,
    table_for,
    with_indicator_columns,
)
from whyfore.estimation.instrumental import LINEARITY, MONOTONICITY, by_instrument
from whyfore.estimation.missing.preparation import prepared
from whyfore.estimation.question import doses_in, numbered_arms, pose
from whyfore.estimation.result import Estimate
from whyfore.estimation.rows.clusters import cluster_column
from whyfore.estimation.rows.data import Data, unused_model_notes
from whyfore.estimation.sources.notes import source_notes, unrandomised_hint, without_cell_counts
from whyfore.estimation.sources.reading import with_sources, without_direct_role
from whyfore.graph.graph import Graph, require_graph
from whyfore.graph.instruments import instruments
from whyfore.graph.window import is_window
from whyfore.query.parser import parse_query
from whyfore.query.syntax import Node, variables
from whyfore.table.pipes import rereadable
from whyfore.table.reading import read_table

if TYPE_CHECKING:
    from whyfore.discovery.result import Discovery


@verb
def estimate(
    data: Any,
    query: str | Node,
    g: "Graph | Discovery | FilePath | None" = None,
    *,
    adjust: str | Iterable[str] | None = None,
    sources: str | Iterable[str] | None = None,
    knowledge: Any = None,
    level: float | None = 0.95,
    instrument: str | Iterable[str] | bool | None = None,
    assume: str | None = None,
    running: str | None = None,
    cutoff: Any = None,
    comparison: str | None = None,
    duration: str | None = None,
    horizon: Any = None,
    cluster: str | bool | None = None,
    missing: str = "auto",
    survey_weights: Any = None,
    regressor: Any = None,
    classifier: Any = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Estimate:
    """Estimate a query from a table, as far as the graph allows.

    Args:
        data: a table; or several, in a list or by the name of their population or source.
        g: any graph, its text or path; or a `Discovery`, whose interval covers the search too.
        adjust: in place of a graph, covariates that precede the treatment and hold all
            confounding. `[]` is a randomised trial.
        sources: the distributions that the tables or rows are samples of, as in `identify`. By
            default they are read from the regimes, the population and the empty cells.
        knowledge: as in `discover`. With neither `g` nor `adjust`, a graph is learned.
        level: the confidence level; None skips it.
        instrument: the instruments to estimate through, or True for the graph's simplest.
        assume: what they rest on: "linearity" (the default) or "monotonicity". Or a design that
            needs no graph: "parallel-trends", for difference-in-differences on a table with a
            unit and a time; or "continuity", for regression discontinuity.
        running, cutoff: the column that decides the treatment, and the value at which it does.
        comparison: under parallel trends, the "never-treated" or the "not-yet-treated" units.
        duration: the column of follow-up times. The outcome then says which event ended each.
        horizon: the time by which the risk is asked; on a long table, the wave of the outcome.
        cluster: the column whose groups are independent of each other. By default it is the
            table's, or any other column that clearly shows dependence. False means none.
        missing: "auto" uses every row, by imputation and weighting, as far as the graph allows;
            "mar" does so whatever the graph says; "indicator" adjusts for whether a covariate is
            missing; "complete-case" uses only the rows that have every variable needed.
        survey_weights: a column of sampling weights, or one for each row. They are not counts.
        regressor, classifier: scikit-learn estimators for the nuisance models (the outcome
            regression and the propensity score), in place of the default.
    """
    _check_options(level, assume, regressor, classifier, seed, jobs)
    parsed, data = parse_query(query), rereadable(data)
    adjust = list(adjust) if is_several(adjust) else adjust  # an iterator would be spent
    columns = (duration, running, cluster, instrument, adjust)
    data = as_one_table(data, sources, parsed, g, columns, survey_weights)
    request = Request(
        data,
        parsed,
        g,
        adjust=adjust,
        knowledge=knowledge,
        level=level,
        instrument=instrument,
        assume=assume,
        running=running,
        cutoff=cutoff,
        comparison=comparison,
        duration=duration,
        horizon=horizon,
        cluster=cluster,
        missing=missing,
        survey_weights=survey_weights,
        regressor=regressor,
        classifier=classifier,
        seed=seed,
    )
    if (designed := by_design(request)) is not None:
        return designed
    named = () if isinstance(instrument, bool) else as_names(instrument)
    instrumented = bool(named or instrument is True or assume)
    read: list[Note] = []
    stated = None if adjust is None else graph_for(data, parsed, adjust, g, instrument, assume)
    if stated is None and g is None:
        from whyfore.estimation.graphs.searching import search_for

        data = read_table(data, cluster=cluster_column(cluster))
        learning = {"knowledge": knowledge, "seed": seed, "jobs": jobs}
        g = search_for(data, variables(parsed), survey_weights, **learning)
        read = list(g.notes)
    elif knowledge is not None:
        raise WhyforeError(
            "`knowledge` is for learning a graph, so leave out the one or the other."
        )
    discovery, drawn = _graph_of(stated.graph if stated else g)
    named = () if named == ("auto",) and "auto" not in drawn.index else named
    spelling, parsed, named, cluster = in_graph_spelling(drawn, parsed, named, cluster)
    extra = [survey_weights] if isinstance(survey_weights, str) else []
    table, graph, notes = table_for(
        data, drawn, [*variables(parsed), *named], extra, cluster_column(cluster)
    )
    notes += [*spelling, *read]
    view = Data.of(
        table,
        survey=survey_of(table, survey_weights),
        regressor=regressor,
        classifier=classifier,
        seed=seed,
        clusters=None,
        doses=doses_in(parsed, table),
    )
    through = (named, assume or LINEARITY) if instrumented else None
    call = _Call(parsed, graph, discovery, level, through, cluster, missing, jobs, bool(stated))
    arms = numbered_arms(parsed, table)
    as_dose = replace(view, doses=view.doses | arms)
    result = _answer(call, as_dose if instrumented else view)  # linearity makes it a dose
    if arms and not instrumented:
        tested = result if level else _answer(call._replace(level=0.95), view)
        if lies_on_a_line(parsed, tested):
            result = with_slope(result, _answer(call, as_dose))
    notes += unused_model_notes(view, view.asked)
    if stated and result.assumptions:
        result = replace(result, assumptions=(stated.assumption, *result.assumptions[1:]))
    told = without_cell_counts([*result.notes, *notes])
    result = replace(result, query=str(parsed), graph=result.graph or drawn, notes=told)
    return with_unit_warning(result, data)


class _Call(NamedTuple):
    """What was asked. `through` holds the instruments and their assumption, if they are used."""

    query: Node
    graph: Graph
    discovery: "Discovery | None"
    level: float | None
    through: tuple[tuple[str, ...], str] | None
    cluster: str | bool | None
    missing: str
    jobs: int | None
    stated: bool


def _answer(call: _Call, view: Data) -> Estimate:
    question, discovery, notes = pose(call.query, view), call.discovery, list[Note]()
    view = with_indicator_columns(view, call.query)
    graph = call.graph
    if discovery is None and not call.through:
        view = with_sources(view, graph, question)
        graph = without_direct_role(graph, view, question) if call.stated else graph
        notes += source_notes(view, graph, question)
    view, graph = prepared(view, graph, question, call.missing, notes, call.stated)

    def answered(view: Data) -> tuple[Answerer, list[Possibility]]:
        answerer = Answerer(view, question, call.level)
        answerer.factors = discovery.details.get("factors", {}) if discovery else {}
        if call.through:
            answer = by_instrument(view, question, graph, *call.through, call.level)
            return answerer, [Possibility(answer, graph, ())]
        return answerer, [with_bounds(answerer, one) for one in possibilities(answerer, graph)]

    (answerer, found), clustered = allowing_for_clusters(answered, view, question, call.cluster)
    notes += clustered
    changes: dict[str, Any] = {}
    if discovery is not None and not call.through:
        ordered = in_time_order(answerer, discovery, graph, found)
        graph, found, notes = ordered.graph, ordered.found, [*ordered.notes, *notes]
        readings, changes = _with_search(answerer, discovery, ordered, notes, call.jobs)
    else:
        readings = _readings(found)
    if discovery is not None and call.through:
        told = "The interval takes the learned graph's instrument as certain."
        notes.append(Note("search-not-covered", told))
    if len(found) == 1 and not call.through:
        notes += _instrument_hint(answerer, found) + unused_covariates(answerer.data, found[0])
        if not (found[0].answer.identified or call.stated):
            notes += unrandomised_hint(view, graph, question)
        changes["_uses"] = found[0].answer.uses
    return replace(assemble(answerer, graph, found, readings, notes), **changes)


def _readings(found: list[Possibility]) -> list[Reading]:
    return [merged(case) for case in zip(*(one.answer.readings for one in found))]


def _check_options(
    level: Any, assume: Any, regressor: Any, classifier: Any, seed: Any, jobs: Any
) -> None:
    if level is not None:
        require_between("level", level, 0, 1)
    if assume is not None:
        require_choice(assume, (LINEARITY, MONOTONICITY, *ASSUMPTIONS), "an assumption")
    require_estimator("regressor", regressor)
    require_estimator("classifier", classifier)
    require_whole("seed", seed)
    core_count(jobs)


def _graph_of(g: Any) -> tuple["Discovery | None", Graph]:
    if not isinstance(g, Graph):
        from whyfore.discovery.result import Discovery

        if isinstance(g, Discovery):
            return g, g.graph
    return None, require_graph(g)


def _instrument_hint(answerer: Answerer, found: list[Possibility]) -> list[Note]:
    effect = answerer.question.effect
    if (
        not (found[0].answer.identified or answerer.data.sources)
        and effect
        and effect.name == "ATE"
    ):
        with suppress(WhyforeError):  # the criterion is not for every kind of graph
            if offered := instruments(found[0].graph, effect.treatment, effect.outcome):
                names = [one.instrument for one in offered]
                told = (
                    f"The graph offers {listed(names, 4, 'or')} as an instrument. To assume "
                    "linearity or monotonicity and get a number, use the option `instrument`."
                )
                return [Note("instrument-available", told, names)]
    return []


def _with_search(
    answerer: Answerer,
    discovery: "Discovery",
    ordered: Ordered,
    notes: list[Note],
    jobs: int | None,
) -> tuple[list[Reading], dict[str, Any]]:
    """The readings with the search's doubt added, and the other fields that it changes."""
    readings, changes = _readings(ordered.found), dict(ordered.fields)
    if ordered.supposed and not is_window(ordered.graph):
        changes["graph"] = ordered.graph
    if answerer.level is not None:
        rivals = ordered.supposed, ordered.reversal
        doubt = doubt_of(answerer, discovery, ordered.graph, ordered.found, jobs, *rivals)
        readings = [one._replace(interval=wide) for one, wide in zip(readings, doubt.intervals)]
        changes |= {"draws": doubt.draws}
        notes += doubt.notes
    if discovery.model is None or ordered.supposed:
        return readings, changes
    try:
        effects = simulate_effects(discovery.model, answerer.data, answerer.question)
    except WhyforeError as reason:
        told = f"The answer is from regressions, not the {discovery.method} model. {reason}"
        notes.append(Note("model-unused", told))
        return readings, changes
    # The model's chains share their rows, so the regressions' interval stands in for its sampling
    # error.
    tails = np.array([-0.5, 0.5]) * (answerer.level or 0) + 0.5
    readings = [
        Reading(float(own.mean()), hull([one.interval, tuple(np.quantile(own, tails).tolist())]))
        for one, own in zip(readings, effects.T)
    ]
    changes["method"] = f"simulation of the {discovery.method} model in each drawn graph"
    if len(readings) == 1:
        changes |= {"draws": tuple(np.sort(effects[:, 0]).tolist())}
    return readings, changes | {"_sensitivity": None, "_source": None}
