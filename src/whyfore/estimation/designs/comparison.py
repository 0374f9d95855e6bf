"""What every design starts from: the table, one treatment and one outcome."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whyfore.core.errors import (
    WhyforeError,
    as_names,
    is_several,
    require_choice,
    unknown_name,
)
from whyfore.core.notes import Note
from whyfore.estimation.contrasts import Shift
from whyfore.estimation.designs.request import Request
from whyfore.estimation.efficient.targets import target_of
from whyfore.estimation.inputs import survey_of
from whyfore.estimation.missing.handling import IMPUTATION
from whyfore.estimation.missing.preparation import POLICIES
from whyfore.estimation.question import doses_in, numbered_arms, pose
from whyfore.estimation.rows.clusters import cluster_column
from whyfore.estimation.rows.data import COMPLETE_CASE, Data, Values, spelt, unused_model_notes
from whyfore.graph.graph import Graph, require_graph
from whyfore.graph.window import series_of
from whyfore.query.syntax import Effect, Node, atoms, renamed, variables
from whyfore.table.reading import column_names, read_table
from whyfore.table.table import Table


@dataclass(frozen=True, eq=False)
class Comparison:
    """A query's columns as numbers, with NaN where a value is missing.

    Attributes:
        dose: 1 for the treated level and 0 for the control; or a numeric treatment itself.
        arms: those two levels; empty for a numeric treatment.
        rows: those of the subgroup that the query asks about.
        words: the effect, as in "of X = 1 against X = 0 on Y".
    """

    data: Data
    effect: Effect
    covariates: tuple[str, ...]
    dose: np.ndarray
    outcome: np.ndarray
    arms: tuple[Any, ...]
    rows: np.ndarray
    words: str
    notes: list[Note]

    @property
    def weights(self) -> np.ndarray:
        data = self.data
        return data.counts if data.survey is None else data.counts * data.survey / data.survey.max()

    def fields(self, request: Request, used: float, lost: float) -> dict[str, Any]:
        """The fields of an `Estimate` that do not depend on the design."""
        unused = unused_model_notes(request, self.data.asked)
        imputed = any(note.code == IMPUTATION for note in self.notes)
        return {
            "query": str(request.query),
            "level": request.level,
            "null": 0.0,
            "rows": round(used),
            "rows_lost": round(lost),
            "missing": IMPUTATION if imputed else COMPLETE_CASE if lost else None,
            "treatments": (self.effect.treatment,),
            "outcomes": (self.effect.outcome,),
            "notes": tuple(dict.fromkeys([*self.notes, *unused])),
        }


def effect_in(request: Request, names: Collection[str], refusal: str) -> Effect:
    """The query, if it is one of these named effects and no option rules the design out."""
    require_choice(request.missing, POLICIES, "a policy on missing values")
    for option in ("instrument", "knowledge"):
        if getattr(request, option) not in (None, False):
            raise WhyforeError(f"`{option}` has no part in this design; leave it out.")
    if not isinstance(request.query, Effect) or request.query.name not in names:
        raise WhyforeError(refusal)
    return request.query


def at_present(effect: Effect, columns: Collection[str]) -> Node:
    """The effect with `X(t)` written as X."""
    timed = (name for name in variables(effect) if name not in columns and name.endswith("(t)"))
    return renamed(effect, {name: series_of(name) for name in timed})


def covariates_of(request: Request, effect: Effect, besides: Collection[Any]) -> tuple[str, ...]:
    """Those of `adjust`; or in a graph, the two variables' causes that neither of them affects."""
    if request.graph is None:
        adjust = () if request.adjust is None else request.adjust
        if not (isinstance(adjust, str) or is_several(adjust)):
            raise WhyforeError(f"`adjust` is a list of columns, not {adjust!r:.60}.")
        for name in {effect.treatment, effect.outcome}.intersection(as_names(adjust)):
            raise WhyforeError(f"{name} is in the query, so take it out of `adjust`.")
        return tuple(name for name in as_names(adjust) if name not in besides)
    if request.adjust is not None:
        raise WhyforeError(
            "Both a graph and `adjust` say what to adjust for; give one or the other."
        )
    graph = require_graph(getattr(request.graph, "graph", request.graph))
    asked = {series_of(name).casefold() for name in (effect.treatment, effect.outcome)}
    own = [node for node in graph.nodes if series_of(node).casefold() in asked]
    for name in sorted(asked - {series_of(node).casefold() for node in own}):
        raise unknown_name(name, graph.nodes, "a node of the graph")
    after = {series_of(node) for node in graph.descendants(own)} | {*besides}
    causes = {one for node in own for one in (*graph.parents(node), *graph.spouses(node))}
    return tuple(sorted({series_of(one) for one in causes - graph.latent} - after))


def compared(
    request: Request, effect: Effect, covariates: Sequence[str], extra: Sequence[str] = ()
) -> Comparison:
    """Read the query's columns, the covariates and the `extra` ones."""
    source, survey = request.data, request.survey_weights
    extra = [*extra, *([survey] if isinstance(survey, str) else [])]
    query = at_present(effect, column_names(source, variables(effect)))
    cluster = cluster_column(request.cluster)
    cluster = None if isinstance(source, Table) and source.cluster == cluster else cluster
    names = as_names([*variables(query), *covariates, *extra])
    ready = isinstance(source, Table) and not cluster and set(names) == set(source.columns)
    table = source if ready else read_table(source, columns=names, cluster=cluster)
    notes = list(table.name_notes if isinstance(source, Table) else table.reading_notes)
    table.require([*variables(query), *covariates])
    return comparison_in(request, table, query, covariates, notes)


def comparison_in(
    request: Request, table: Table, query: Any, covariates: Sequence[str], notes: list[Note]
) -> Comparison:
    if table.regime is not None:
        raise WhyforeError("This design takes no regimes; read the table without them.")
    data = Data.of(
        table,
        survey=survey_of(table, request.survey_weights),
        regressor=request.regressor,
        classifier=request.classifier,
        seed=request.seed,
        clusters=None,
        doses=doses_in(query, table) | numbered_arms(query, table),
    )
    question = pose(query, data)
    targets = [target for atom in atoms(question.cases[0]) if (target := target_of(atom))]
    if question.symbols or len(targets) != 2:
        raise WhyforeError(
            f"This design answers one contrast at a time; pick two levels of {query.treatment}, "
            "and a value for each variable of a subgroup."
        )
    x, (first, second) = query.treatment, targets
    arms = first.doses[0][1], second.doses[0][1]
    dose, change = data.numbers(x), f"raising {x} by 1"
    if not isinstance(arms[0], Shift):
        treated, control = (data.matching(((x, arm),)) for arm in arms)
        dose = np.where(treated | control, treated, np.nan)
        change = " against ".join(spelt([(x, arm)]) for arm in arms)
    outcome = np.where(np.isnan(data.numbers(query.outcome)), np.nan, data.outcome(first.outcome))
    events = first.outcome.events
    subgroup: Values = tuple(pair for pair in first.given if pair[0] != x)
    words = f"of {change} on " + (
        f"the probability that {spelt(events)}" if events else query.outcome
    )
    return Comparison(
        data,
        query,
        tuple(covariates),
        dose,
        outcome,
        () if isinstance(arms[0], Shift) else arms,
        data.matching(subgroup) & data.complete(()),
        words + (f" where {spelt(subgroup)}" if subgroup else ""),
        [*notes, *(note for note in question.notes if note.code != "extrapolation")],
    )


def linear_terms(data: Data, names: Sequence[str]) -> np.ndarray:
    """Terms by rows: each number, and an indicator for each label but the first."""
    terms = [np.empty((0, len(data.counts)))]
    for name in names:
        column, count = data.numbers(name), len(data.table.levels.get(name, ()))
        terms.append(column == np.arange(1, count)[:, None] if count else column[None])
    return np.concatenate(terms)


def confounded(causes: Sequence[str], effect: Effect) -> Graph:
    """The graph that a design stands for."""
    x, y = effect.treatment, effect.outcome
    return Graph.from_edges([*((cause, to) for cause in causes for to in (x, y)), (x, y)])
