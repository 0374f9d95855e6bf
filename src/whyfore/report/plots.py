"""Which plots each result has. Only fields are read, so a saved result has them too."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from whyfore.core.errors import WhyforeError, listed
from whyfore.graph.formats.drawing.picture import figure_of
from whyfore.graph.graph import Graph
from whyfore.graph.window import is_window, summary_graph
from whyfore.report import conditional_plots, design_plots, estimate_plots, graph_plots, time_plots
from whyfore.report.charts import with_fonts
from whyfore.report.frames import main_part

# By name, the usual one first. One that does not apply gives None.
Plots = dict[str, Callable[[], Figure | None]]


# An estimate's plots that need its rows: the method that is called, and that result's plot.
_ON_REQUEST = {
    "effects": ("heterogeneity", "effects"),
    "heterogeneity": ("heterogeneity", None),
    "policy": ("policy", None),
}


def plot_of(result: Any, kind: str | None) -> Figure:
    if result._kind == "Estimate" and str(kind) in _ON_REQUEST:
        method, kind = _ON_REQUEST[str(kind)]
        result = getattr(result, method)()
    plots = _plots(result)
    for name, draw in plots.items():
        if (kind is None or str(kind) == name) and (figure := draw()) is not None:
            return with_fonts(figure) if figure.get_label() else figure  # a graph sets its own
    if offered := [repr(name) for name, draw in plots.items() if draw() is not None]:
        raise WhyforeError(f"This result has no plot {kind!r}; choose {listed(offered, 12, 'or')}.")
    raise WhyforeError("This result has nothing to plot; print it, or use to_frame().")


def _plots(result: Any) -> Plots:
    return _PLOTS.get(result._kind, lambda _: {})(result)


def roles_in(estimate: Any, graph: Graph) -> dict[str, Any]:
    """The estimate's variables, as a drawing marks them."""
    cast = estimate.treatments, estimate.outcomes, estimate.adjustment or ()
    roles = zip(("exposure", "outcome", "adjusted"), cast)
    return {role: [name for name in names if name in graph.index] for role, names in roles}


def _estimate(found: Any) -> Plots:
    return {
        "mediation": lambda: estimate_plots.mediation_plot(found),
        "curve": lambda: time_plots.risk_plot(found) or estimate_plots.curve_plot(found),
        "effect": lambda: estimate_plots.interval_plot(found),
        "support": lambda: time_plots.support_plot(found),
        "arms": lambda: estimate_plots.arms_plot(found),
        "draws": lambda: estimate_plots.draws_plot(found),
        "overlap": lambda: estimate_plots.overlap_plot(found.overlap),
        "balance": lambda: estimate_plots.balance_plot(found.balance),
        "sensitivity": lambda: (
            estimate_plots.sensitivity_plot(found) or design_plots.violations_plot(found)
        ),
        "density": lambda: design_plots.density_plot(found),
        "graph": lambda: figure_of(found.graph, **roles_in(found, found.graph)),
    }


def _discovery(found: Any) -> Plots:
    shares = zip(found.graph.edges, found.edges["probability"])
    probabilities = {(a, b): share for (a, _, b), share in shares if pd.notna(share)}
    plots: Plots = {
        "graph": lambda: figure_of(found.graph, probabilities=probabilities or None),
        "edges": lambda: graph_plots.edges_plot(found.edges),
    }
    if is_window(found.graph):
        plots["summary"] = lambda: figure_of(summary_graph(found.graph))
    if "strength_by_lag" in found.details:
        plots["lags"] = lambda: graph_plots.lag_plot(found.details["strength_by_lag"], found.edges)
    plots["changes"] = lambda: time_plots.changes_plot(getattr(found, "changes", None))
    return plots


def _analysis(found: Any) -> Plots:
    plots = _plots(main_part(found))
    for part in (found.discovery, found.check):
        plots |= {} if part is None else _plots(part)
    plots.setdefault("graph", lambda: figure_of(found.graph))
    return plots


def _table(table: Any) -> Plots:
    return {
        "series": lambda: None if table.time is None else graph_plots.series_plot(table),
        "distributions": lambda: graph_plots.distributions_plot(table),
    }


def _path(path: Any) -> Plots:
    if path is None:
        return {}
    edges = list(zip(path.nodes, path.marks, path.nodes[1:]))
    return {"graph": lambda: figure_of(Graph.from_edges(edges))}


def _factorisation(found: Any) -> Plots:
    edges = [(other, node) for node, given in found.factors for other in given]
    return {"graph": lambda: figure_of(Graph.from_edges(edges, [n for n, _ in found.factors]))}


def _identification(found: Any) -> Plots:
    return {"graph": lambda: figure_of(found._graph)} if hasattr(found, "_graph") else {}


_PLOTS: dict[str, Callable[[Any], Plots]] = {
    "Estimate": _estimate,
    "Analysis": _analysis,
    "Discovery": _discovery,
    "Table": _table,
    "Check": lambda found: {"tests": lambda: graph_plots.check_plot(found.tests)},
    "Independence": lambda found: {"test": lambda: graph_plots.independence_plot(found)},
    "Attribution": lambda found: {"contributions": lambda: graph_plots.attribution_plot(found)},
    "Direction": lambda found: {"evidence": lambda: graph_plots.direction_plot(found)},
    "Comparison": lambda found: {"comparison": lambda: graph_plots.comparison_plot(found)},
    "Refutation": lambda found: {"tests": lambda: estimate_plots.refutation_plot(found.tests)},
    "Heterogeneity": lambda found: {
        "modifiers": lambda: conditional_plots.modifiers_plot(found),
        "effects": lambda: conditional_plots.effects_plot(found),
    },
    "Policy": lambda found: {"gain": lambda: conditional_plots.gain_plot(found)},
    "UnitCheck": lambda found: {
        "standard": lambda: figure_of(found.standard),
        "raw": lambda: figure_of(found.raw),
    },
    "Identification": _identification,
    "Factorisation": _factorisation,
    "Path": _path,
    "AdjustmentCheck": lambda found: _path(found.path),
    "Separation": lambda found: _path(found.explain() if hasattr(found, "explain") else None),
}
