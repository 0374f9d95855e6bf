"""The report: one HTML file that needs no network."""

import math
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from whyfore.core.errors import WhyforeError, counted, listed
from whyfore.core.names import unused_name
from whyfore.discovery.result import Discovery
from whyfore.estimation.figures import NUMBERS, figure, level, probability
from whyfore.estimation.result import ADDS_UP, Estimate
from whyfore.graph.formats.drawing import svg
from whyfore.graph.graph import Graph
from whyfore.graph.window import is_window, summary_graph
from whyfore.report import (
    charts,
    conditional_plots,
    design_plots,
    estimate_plots,
    graph_plots,
    time_plots,
)
from whyfore.report.findings import Findings
from whyfore.report.frames import arms_of, mediation_of, name_of, tabled
from whyfore.report.methods import Methods, constraints
from whyfore.report.plots import roles_in
from whyfore.report.threats import alarms, cautions
from whyfore.table.table import Table

_MOST_EDGES_AS_TEXT, _MOST_LISTED = 5_000, 200
_MOST_DRAWN = 14  # covariates, past which one node stands for them all
_MARKS_IN_WORDS = {
    "--": "A plain line is an edge whose direction is left open.",
    "<->": "Two arrowheads stand for a hidden common cause.",
    "o": "A circle is an end that is left open.",
}


def render(analysis: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("whyfore.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(cell=_cell)
    table, estimate, discovery = analysis.table, analysis.estimate, analysis.discovery
    own = {note for part in (estimate, discovery, analysis.check) if part for note in part.notes}
    own -= {*table.notes}
    about_data = [note for note in analysis.notes if note not in own or note.code == "set-aside"]
    learning = [note for note in (discovery.notes if discovery else ()) if note not in about_data]
    identification = estimate and estimate.identification
    warnings, threats = alarms(analysis), list(cautions(analysis))
    learning = [note for note in learning if note not in (*warnings, *threats)]
    told = {
        *about_data,
        *warnings,
        *threats,
        *(discovery.notes if discovery else ()),
        str(getattr(identification, "witness", None)),
    }
    page = environment.get_template("report.html").render(
        **_graph_section(analysis),
        headline=_headline(analysis),
        warnings=warnings,
        cautions=threats,
        methods=Methods(analysis),
        constraints=constraints(discovery.knowledge, _MOST_LISTED) if discovery else [],
        source=table.source and Path(table.source).name,  # the folder is nobody else's business
        estimate=estimate,
        **_tables(estimate),
        varying=_varying(estimate),
        estimate_notes=[note for note in estimate.notes if note not in told] if estimate else [],
        identification=identification,
        assumptions=estimate.assumptions if estimate else list(_assumptions_of(discovery)),
        discovery=discovery,
        discovery_notes=learning,
        edges=None if discovery is None else _strongest_first(discovery.shown_edges()),
        check=analysis.check,
        stated=analysis.stated,
        table=table,
        data_notes=about_data,
        variables=_variables(table),
        plots=_plots(analysis),
        version=version("whyfore"),
        counted=counted,
        listed=listed,
    )
    return page.lstrip()


def _tables(estimate: Estimate | None) -> dict[str, Any]:
    if estimate is None:
        return {}
    return {
        "name": name_of(estimate),
        "p_value": None if estimate.p_value is None else probability(estimate.p_value),
        "arms": tabled(arms_of(estimate)).rename(columns={"quantity": "arm", "value": "mean"}),
        "mediation": tabled(mediation_of(estimate)).rename(columns={"quantity": "effect"}),
        "adds_up": ADDS_UP,
        "most_plotted": estimate_plots.MOST_ROWS,
        "cases": None if estimate.frame is None else _cases(estimate.frame),
        "design_caption": estimate.design and design_plots.CAPTIONS.get(estimate.design.name),
    }


def _cases(frame: pd.DataFrame) -> pd.DataFrame:
    """A value that names a case is no measurement, so a year keeps its digits."""
    return frame.assign(**{name: frame[name].map(level) for name in frame if name not in NUMBERS})


def _varying(estimate: Estimate | None) -> dict[str, Any] | None:
    if estimate is None:
        return None
    try:
        found = estimate.heterogeneity()
    except WhyforeError:  # the answer has no conditional effects
        return None
    return {
        "found": found,
        "effects": charts.svg(conditional_plots.effects_plot(found)),
        "modifiers": charts.svg(conditional_plots.modifiers_plot(found)),
    }


def _headline(analysis: Findings) -> str:
    if analysis.estimate:
        return analysis.estimate.answer
    if analysis.check is not None:
        return analysis.check.verdict
    graph = summary_graph(analysis.graph) if is_window(analysis.graph) else analysis.graph
    directed = sum(mark == "->" for _, mark, _ in graph.edges)
    return (
        f"The data suggest {counted(len(graph.edges), 'direct link')} among "
        f"{counted(len(graph.nodes), 'variable')}, and give the direction of {directed:,}."
    )


def _assumptions_of(discovery: Discovery | None) -> Iterator[str]:
    if discovery is None:
        return
    if discovery.graph.kind != "pag" and "factors" not in discovery.details:
        yield "Causal sufficiency: no two variables share a hidden cause."
    yield "Faithfulness: causes do not cancel, so the graph shows each independence in the data."
    yield "The relations have a form that the method's test or score can detect."


def _graph_section(analysis: Findings) -> dict[str, Any]:
    graph, discovery = analysis.graph, analysis.discovery
    marks = {mark for _, mark, _ in graph.edges}
    signs = [sign for sign in _MARKS_IN_WORDS if any(mark.startswith(sign) for mark in marks)]
    caption = ["An arrow leads from cause to effect.", *map(_MARKS_IN_WORDS.__getitem__, signs)]
    probabilities = discovery.probabilities if discovery else {}
    if discovery and probabilities:
        source = f", from {len(discovery.graphs)} drawn graphs" if discovery.graphs else ""
        caption.append(f"Each number is the probability of that link{source}.")
    roles = roles_in(analysis.estimate, graph) if analysis.estimate else {}
    whole = Markup(svg(graph, probabilities=probabilities or None, **roles))
    drawing, timed = whole, is_window(graph)
    if timed:
        drawing, caption = (
            Markup(svg(summary_graph(graph))),
            ["Which series drives which, at any lag."],
        )
    elif len(roles.get("adjusted", ())) > _MOST_DRAWN:
        outline, name = _outline(graph, roles)
        roles["adjusted"] = [name]
        drawing = Markup(svg(outline, **roles))
        caption = ["An outline: one node stands for all the covariates that were adjusted for."]
    return {
        "drawing": drawing,
        "window": whole if timed else None,
        "whole": None if timed or drawing is whole or analysis.stated else whole,
        "graph_caption": " ".join(caption),
        "graph_text": str(graph) if len(graph.edges) <= _MOST_EDGES_AS_TEXT else None,
    }


def _outline(graph: Graph, roles: dict[str, list[str]]) -> tuple[Graph, str]:
    """The treatments and outcomes, with what lies between them and one node for the covariates."""
    x, y, covariates = roles["exposure"], roles["outcome"], set(roles["adjusted"])
    name = unused_name(f"{len(covariates)} covariates", graph.nodes)
    kept = {*x, *y, *graph.descendants(x) & graph.ancestors(y)} - covariates
    edges = [edge for edge in graph.edges if {edge[0], edge[2]} <= kept]
    edges += [(name, "->", node) for node in sorted(kept) if covariates & {*graph.adjacent(node)}]
    return Graph.from_edges(edges, [name, *sorted(kept)], latent=graph.latent & kept), name


def _plots(analysis: Findings) -> dict[str, Markup | None]:
    plots = {}
    if estimate := analysis.estimate:
        plots["interval"] = estimate_plots.interval_plot(estimate)
        plots["curve"] = estimate_plots.curve_plot(estimate)
        plots["violations"] = design_plots.violations_plot(estimate)
        plots["density"] = design_plots.density_plot(estimate)
        plots["risk"] = time_plots.risk_plot(estimate)
        plots["support"] = time_plots.support_plot(estimate)
        plots["draws"] = estimate_plots.draws_plot(estimate)
        plots["sensitivity"] = estimate_plots.sensitivity_plot(estimate)
        plots["overlap"] = estimate_plots.overlap_plot(estimate.overlap)
        plots["balance"] = estimate_plots.balance_plot(estimate.balance)
    if analysis.check is not None:
        plots["check"] = graph_plots.check_plot(analysis.check.tests)
    if (found := analysis.discovery) and "strength_by_lag" in found.details:
        plots["lags"] = graph_plots.lag_plot(found.details["strength_by_lag"], found.edges)
    if found:
        plots["changes"] = time_plots.changes_plot(found.changes)
    if is_window(analysis.graph) and not plots.get("support"):
        plots["series"] = graph_plots.series_plot(analysis.table)
    return defaultdict(lambda: None, {name: charts.svg(one) for name, one in plots.items()})


def _strongest_first(edges: pd.DataFrame) -> pd.DataFrame:
    edges = edges.sort_values("strength", key=abs, ascending=False) if len(edges) else edges
    return edges.rename(columns=lambda name: name.replace("_", " "))


def _variables(table: Table) -> pd.DataFrame:
    """Types and missing values. Labels are only counted, since they may identify people."""
    missing = table.frame[list(table.columns)].isna().sum()
    types = table.schema.items()
    rows = [
        (name, own.kind + " (declared)" * own.declared, len(own.levels) or None, missing[name])
        for name, own in types
    ]
    return pd.DataFrame(rows, columns=["variable", "type", "levels", "missing"])


def _cell(value: Any, column: str) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if math.isnan(value):
        return ""
    if column == "p value":
        return probability(value)
    return f"{value:.2f}" if column.endswith(("strength", "probability")) else figure(value)
