"""The unit as a confounder in the graph: two-way fixed effects, which compare within units."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.notes import Note
from whyfore.estimation.designs.comparison import (
    Comparison,
    compared,
    confounded,
    covariates_of,
    effect_in,
    linear_terms,
)
from whyfore.estimation.designs.panel.imputing import IMPUTING, completed_terms
from whyfore.estimation.designs.panel.layout import numbered
from whyfore.estimation.designs.panel.within import Within
from whyfore.estimation.designs.request import Request
from whyfore.estimation.designs.summary import FIXED_EFFECTS, StudyDesign
from whyfore.estimation.designs.uncertainty import (
    FEW_TREATED,
    Uncertainty,
    by_placebos,
    by_rubins_rules,
    in_place_of,
    interval_notes,
)
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inputs import in_graph_spelling
from whyfore.estimation.result import Estimate
from whyfore.estimation.rows.data import Data
from whyfore.estimation.rows.units import adjusts_for_unit, lagged, role_nodes, without_roles
from whyfore.estimation.study import Study
from whyfore.graph.adjustment import adjustment_sets
from whyfore.graph.graph import Graph, require_graph
from whyfore.graph.window import is_window, links_of, node_name, series_of, split_name, unroll
from whyfore.query.syntax import Effect, renamed
from whyfore.stats.splines import spline_basis
from whyfore.table.table import Table

_SPLINE_TERMS, _ROWS_PER_TERM, _MOST_PRODUCTS = 4, 20, 28
_FEWEST_PERIODS = 6  # for a jackknife, whose halves each lose some to lags


def fixed_effects(request: Request) -> Estimate | None:
    if (drawn := _graph_with_unit(request)) is None:
        return None
    table: Table = request.data
    effect = effect_in(
        request,
        ("ATE", "ETT", "ATT"),
        f"With {table.unit} in the graph the answer is a difference in means; ask for "
        "ATE(treatment, outcome).",
    )
    notes, effect = in_graph_spelling(drawn, effect)
    graph = without_roles(table, drawn)
    lags, covariates, dynamic = _adjustment(graph, drawn, effect, table)
    plain = renamed(effect, {name: series_of(name) for name in (effect.treatment, effect.outcome)})
    assert isinstance(plain, Effect)
    extra = sorted({series_of(name) for name in covariates})
    found = compared(request, plain, (), extra)
    found.notes.extend(notes)
    table = found.data.table
    assert table.clock is not None
    dose = lagged(found.dose, table.clock, lags[effect.treatment])
    terms = _terms(found.data, {name: lags[name] for name in covariates})
    used = found.rows & ~np.isnan(dose + found.outcome)
    for name in covariates:  # earlier treatments and outcomes are not imputed
        asked = series_of(name) in (plain.treatment, plain.outcome)
        line = found.data.numbers(series_of(name)) if asked else np.zeros(len(dose))
        used &= ~np.isnan(lagged(line, table.clock, lags[name]))
    tables = completed_terms(found, dose, terms, used) if request.missing in IMPUTING else [terms]
    early = table.clock.history < max(lags.values())
    clusters = table.clock.run if request.cluster is False else table.clusters
    assert clusters is not None
    data = replace(found.data, clusters=clusters, survey=None)
    values, each = [], []
    for own in tables:
        fit = Within(found, dose, own, used & ~np.isnan(own.sum(axis=0)))
        value, errors, pulls = fit.value, fit.pulls * fit.residuals, fit.pulls
        if dynamic:
            value, errors, pulls = _jackknifed(found, dose, own, fit)
        uncertainty, changing = _uncertainty(data, fit, value, errors, pulls, dynamic)
        values.append(value)
        each.append(uncertainty)
    (value, uncertainty), used = by_rubins_rules(values, each), fit.used
    name = str(table.unit if request.cluster is False else table.cluster or table.unit)
    found.notes.extend(interval_notes(uncertainty, name, changing, len(np.unique(clusters))))
    found.notes.extend(_adoption_note(found, dose, used))
    effects = [str(name) for name in (table.unit, table.time) if name]
    delay = f", {lags[effect.treatment]} steps later".replace(" 1 steps", " one step")
    shared = found.fields(request, data.counts @ used, data.counts @ (found.rows & ~used & ~early))
    shared |= {"treatments": (effect.treatment,), "outcomes": (effect.outcome,)}
    return Estimate(
        contrast=f"the effect {found.words}{delay * bool(lags[effect.treatment])}, within each "
        f"{table.unit},",
        method=f"{'two-way ' * bool(table.time)}fixed effects for {listed(effects)}"
        + ", with the split-panel jackknife" * dynamic,
        premise="units differ only by fixed effects",
        assumptions=(
            "The graph is right: it leaves out no common cause and no edge.",
            f"Fixed effects: each {listed(effects, last='and each')} adds a constant to "
            f"{plain.outcome}.",
            "The effect is the same in every unit and period. If it is not, this is a weighted "
            "mean "
            "of the effects, in which some weights may be negative.",
        ),
        adjustment=(*effects, *covariates),
        graph=drawn,
        design=StudyDesign(FIXED_EFFECTS, {}),
        **uncertainty.fields(value, request.level),
        **shared,
    )


def _graph_with_unit(request: Request) -> Graph | None:
    """The graph, or the one that `adjust` stands for, if the unit or the time is in it."""
    table, query = request.data, request.query
    if not isinstance(table, Table) or table.unit is None:
        return None
    if request.graph is None and isinstance(query, Effect):
        if not adjusts_for_unit(table, request.adjust):
            return None
        return confounded(covariates_of(request, query, ()), query)
    if request.graph is None or request.adjust is not None:
        return None
    graph = require_graph(getattr(request.graph, "graph", request.graph))
    return graph if role_nodes(table, graph) else None


def _adjustment(
    graph: Graph, drawn: Graph, effect: Effect, table: Table
) -> tuple[dict[str, int], tuple[str, ...], bool]:
    """The lags behind the outcome; the covariates; and whether the outcome feeds them."""
    x, y, window = effect.treatment, effect.outcome, is_window(graph)
    for node in role_nodes(table, drawn):
        if drawn.ancestors(node) & {x, y}:
            raise WhyforeError(f"{node} is fixed beforehand, so remove the arrows into it.")
    links = links_of(graph) if window else ()
    if window and not (split_name(x) and split_name(y)):
        if any(link.lag and link.source in (x, y) and link.target != x for link in links):
            raise WhyforeError(
                f"The graph lets {x} act with a delay, so say when, as in ATE({node_name(x, 0)}, "
                f"{node_name(y, 0)})."
            )
        x, y = node_name(series_of(x), 0), node_name(series_of(y), 0)
    whole = unroll(graph, (x, y))
    chosen = next(adjustment_sets(whole, x, y, "optimal"), None)
    chosen = next(adjustment_sets(whole, x, y, "smallest"), None) if chosen is None else chosen
    if chosen is None:
        raise WhyforeError(
            f"Even within one {table.unit}, no set of covariates holds the confounding of {x} and "
            f'{y}; measure the hidden cause, or use assume="parallel-trends".'
        )
    last = (split_name(y) or (y, 0))[1] if window else 0
    lags = {
        name: (split_name(name) or (name, 0))[1] - last if window else 0 for name in (x, *chosen)
    }
    if min(lags.values()) < 0:
        raise WhyforeError(f"{x} comes after {y}, so it has no effect on it; swap their times.")
    lags[effect.treatment] = lags[x]
    fed = _reached(
        series_of(y), [(link.source, link.target) for link in links if link.mark == "->"]
    )
    return lags, tuple(sorted(chosen)), bool(fed & {*map(series_of, lags)})


def _reached(start: str, arrows: Iterable[tuple[str, str]]) -> set[str]:
    """The series that a path of one or more links leads to."""
    found, arrows = set[str](), list(arrows)
    while new := {to for source, to in arrows if source == start or source in found} - found:
        found |= new
    return found


def _terms(data: Data, lags: dict[str, int]) -> np.ndarray:
    """Terms by rows. Where the rows afford them, numbers get splines, and pairs their products."""
    clock, lines = data.table.clock, [np.empty((0, len(data.counts)))]
    assert clock is not None
    curves, plain = [], []
    for node, lag in lags.items():
        name = node if node in data.table.schema else series_of(node)
        own = np.where(np.isnan(data.numbers(name)), np.nan, linear_terms(data, [name]))
        lines.append(own := lagged(own, clock, lag))
        plain += [own[0] - np.nanmean(own[0])] if len(own) == 1 else []
        if not data.labels(name):
            curves.append(spline_basis(own[0], None, _SPLINE_TERMS).T[1:])
    if len(plain) * (len(plain) - 1) // 2 <= _MOST_PRODUCTS:
        curves += [(one * other)[None] for at, one in enumerate(plain) for other in plain[:at]]
    spare = len(data.counts) - int(clock.run.max())
    return np.concatenate(
        lines + curves * (_ROWS_PER_TERM * sum(map(len, lines + curves)) <= spare)
    )


def _jackknifed(
    found: Comparison, dose: np.ndarray, terms: np.ndarray, whole: Within
) -> tuple[float, np.ndarray, np.ndarray]:
    """Twice the estimate, less the mean of each half's.

    When the outcome feeds later regressors, the within estimate has a bias of about one over the
    number of periods (Nickell's). Each half has twice that, so it cancels.
    """
    table = found.data.table
    assert table.clock is not None
    steps = np.unique(table.clock.step[whole.used])
    if len(steps) < _FEWEST_PERIODS:
        raise WhyforeError(
            f"The graph lets {found.effect.outcome} act on what follows, and then fixed effects "
            f"need {_FEWEST_PERIODS} periods to remove their bias; bring more."
        )
    middle = np.median(steps)
    sides = table.clock.step <= middle, table.clock.step >= middle
    fits = [whole, *(Within(found, dose, terms, whole.used & side) for side in sides)]
    mix = np.array([2, -0.5, -0.5])
    pulls, residuals = np.array([fit.pulls for fit in fits]), [fit.residuals for fit in fits]
    return float(mix @ [fit.value for fit in fits]), mix @ (pulls * residuals), mix @ pulls


def _uncertainty(
    data: Data, fit: Within, value: float, errors: np.ndarray, pulls: np.ndarray, dynamic: bool
) -> tuple[Uncertainty, int]:
    """With the number of clusters in which the treatment changes; if they are few, by placebos."""
    clusters, clock = data.clusters, data.table.clock
    assert clusters is not None and clock is not None
    changing = np.unique(clusters[fit.changing])
    if len(changing) < FEW_TREATED and data.table.time and not dynamic:
        periods = numbered(clock.step)[1]
        weights, totals, sizes = (
            csr_array((line, (periods, clusters))).toarray()
            for line in (pulls, fit.residuals * fit.weights, fit.weights)
        )
        with np.errstate(invalid="ignore"):
            residuals = np.delete(totals / sizes, changing, axis=1)
        squares = (weights**2).sum(axis=0)
        placebos = [in_place_of(weights[:, cluster], residuals) for cluster in changing]
        if found := by_placebos(placebos, squares.sum() / squares[changing].sum(), data.seed):
            return found, len(changing)
    study = Study(data, (), data.complete(()))
    scale = study.size / data.counts
    estimate: InfluenceEstimate = study.influence(value, errors * scale, pulls * scale)
    return Uncertainty.of(data, estimate), len(changing)


def _adoption_note(found: Comparison, dose: np.ndarray, used: np.ndarray) -> list[Note]:
    table = found.data.table
    assert table.clock is not None
    changes = np.diff(dose[used]) * (np.diff(table.clock.run[used]) == 0)
    starts = np.unique(table.clock.step[used][1:][changes > 0])
    if not found.arms or not table.time or (changes < 0).any() or len(starts) < 2:
        return []
    told = (
        f"Units adopt {found.effect.treatment} at different times, so fixed effects compare later "
        'adopters with earlier ones. assume="parallel-trends" lets the effect change over time.'
    )
    return [Note("staggered-adoption", told, found.effect.treatment)]
