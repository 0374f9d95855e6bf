"""The main job: a table, a graph that is given or learned, an answer, and a report."""

from collections.abc import Iterator
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any, cast

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.files import FilePath, as_path, refuse_overwrite, write_file
from whyfore.core.notes import Note
from whyfore.core.options import unknown_option
from whyfore.core.results import Result
from whyfore.discovery.result import Discovery
from whyfore.estimation.checking.check import Check, check
from whyfore.estimation.checking.relevance import judged_for
from whyfore.estimation.designs.request import ASSUMPTIONS
from whyfore.estimation.estimate import estimate
from whyfore.estimation.graphs.searching import search_for
from whyfore.estimation.inputs import as_one_table, graph_for, require_columns
from whyfore.estimation.result import Estimate
from whyfore.estimation.rows.clusters import cluster_column
from whyfore.estimation.rows.units import adjusts_for_unit, without_roles
from whyfore.estimation.sources.notes import without_cell_counts
from whyfore.estimation.sources.stacking import tables_in
from whyfore.graph.formats.dagitty import quoted
from whyfore.graph.formats.drawing import svg
from whyfore.graph.formats.files import as_graph
from whyfore.graph.graph import Graph, require_graph
from whyfore.graph.window import columns_of, node_name, series_of, split_name
from whyfore.query.parser import parse_query
from whyfore.query.syntax import variables
from whyfore.report.findings import Findings
from whyfore.report.saved import save_result
from whyfore.report.threats import alarms
from whyfore.table.pipes import rereadable
from whyfore.table.raw import HEAD_ROWS, Opening
from whyfore.table.reading import column_names, read_table
from whyfore.table.sources import is_path, read_raw
from whyfore.table.table import SET_ASIDE, Table

READING_OPTIONS = ("decimal", "encoding", "sheet", "dayfirst", "missing_codes")
ESTIMATE_OPTIONS = (
    "adjust",
    "level",
    "instrument",
    "assume",
    "running",
    "cutoff",
    "comparison",
    "duration",
    "horizon",
    "cluster",
    "missing",
    "survey_weights",
    "regressor",
    "classifier",
)


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Result):
    """What `analyze` found.

    Attributes:
        check: the test of a given graph on the data; None for a learned one, or with `adjust`.
        discovery: how the graph was learned; None for a given one.
        estimate: the answer; None without a query.
    """

    graph: Graph
    check: Check | None
    discovery: Discovery | None
    estimate: Estimate | None
    notes: tuple[Note, ...]
    _table: Table
    _inputs: tuple[FilePath, ...]
    _stated: bool = False

    @property
    def table(self) -> Table:
        """The data, as they were read."""
        return self._table

    def describe(self) -> str:
        parts = (self.estimate, self.check, self.discovery)
        return "\n\n".join(part.describe() for part in parts if part is not None)

    def html(self) -> str:
        """The report: one page that needs no network."""
        from whyfore.report.page import render

        return render(self._findings())

    def methods(self) -> str:
        """A paragraph on the methods for a paper, then its references."""
        from whyfore.report.methods import Methods

        return str(Methods(self._findings()))

    def warnings(self) -> list[str]:
        """What the estimate's diagnostics hold against it. `check` has the tests of the graph."""
        return alarms(self._findings()._replace(check=None))

    def _findings(self) -> Findings:
        parts = self.graph, self.check, self.discovery, self.estimate, self.notes, self.table
        return Findings(*parts, self._stated)

    def write(self, path: FilePath) -> None:
        """Save the report as `.html`, or the result itself as `.json`, for `read_result`."""
        require_report_name(path)
        refuse_overwrite(path, *self._inputs)
        if Path(path).suffix.lower() == ".json":
            save_result(self, path)
        else:
            write_file(path, self.html())

    def _html_body(self) -> str:
        parts = (self.estimate, self.discovery, self.check)
        drawing = "" if self.discovery else svg(self.graph)
        return "".join(part._html_body() for part in parts if part is not None) + drawing


def require_report_name(path: FilePath) -> None:
    if as_path(path).suffix.lower() not in (".html", ".htm", ".json"):
        raise WhyforeError(f"A report is written as .html or .json, so it cannot be {path}.")


def analyze(
    data: Any,
    query: str | None = None,
    *,
    graph: Graph | Discovery | FilePath | None = None,
    format: str | None = None,
    knowledge: Any = None,
    seed: int = 0,
    jobs: int | None = None,
    **options: Any,
) -> Analysis:
    """Answer a query from data, on a graph that is checked or, if none is given, learned.

    Args:
        query: with none, the effect of the graph's marked exposure on its outcome, if it has those.
        graph: a `Graph`, its text or its file; or a `Discovery` that was made beforehand.
        format: how that text or file is written, as in `read_graph`.
        options: those of `estimate`; those of `read_table` that say what a file leaves open, and
            its `unit` and `time`; and, when the graph is learned, those of `discover`.
    """
    parsed = None if query is None else parse_query(query)
    asked = list(variables(parsed)) if parsed else []
    estimating = {name: options.pop(name) for name in ESTIMATE_OPTIONS if name in options}
    estimating |= {name: list(own) for name, own in estimating.items() if isinstance(own, Iterator)}
    named = map(estimating.get, ("survey_weights", "duration"))
    weighting = [name for name in named if isinstance(name, str)]
    inputs = tuple(map(str, filter(is_path, (*(tables_in(data) or [data]), graph, knowledge))))
    reading = {name: options.pop(name) for name in READING_OPTIONS if name in options}
    layout: dict[str, Any] = {
        name: options.pop(name) for name in ("unit", "time") if name in options
    }
    _refuse_reading(options)
    data, sources = rereadable(data), options.pop("sources", None)
    graph = _in_format(graph, format)
    columns = map(estimating.get, ("duration", "running", "cluster", "instrument", "adjust"))
    head = as_one_table(
        data, sources, parsed, graph, columns, estimating.get("survey_weights"), **reading
    )
    data, reading = head, reading if head is data else {}
    if (
        graph is None
        and estimating.get("adjust") is None
        and not _names_a_design(data, graph, estimating)
    ):
        options |= layout
    elif layout:
        head = data = read_table(data, **layout, **reading)
        reading = {}
    if is_path(data) and reading:
        head = read_raw(data, HEAD_ROWS, Opening(reading.get("encoding"), reading.get("sheet")))
    if _names_a_design(data, graph, estimating):
        if unused := [*options, *["knowledge"] * (knowledge is not None)]:
            raise WhyforeError(f"This design learns no graph, so leave out {listed(unused)}.")
        table = read_table(data, **reading) if reading else data
        return _by_design(table, query, graph, {**estimating, "seed": seed}, inputs)
    checked, found, notes = None, None, list[Note]()
    adjust = estimating.pop("adjust", None)
    if adjust is not None:
        if parsed is None:
            raise WhyforeError("`adjust` can only apply to a query; give one.")
        estimating["adjust"] = adjust
        through = estimating.get("instrument"), estimating.get("assume")
        graph = graph_for(head, parsed, adjust, graph, *through).graph
    clustering = estimating.pop("cluster", None)
    cluster = cluster_column(clustering)
    if graph is None:
        table = read_table(data, cluster=cluster, **reading)
        options |= {"knowledge": knowledge, "seed": seed, "jobs": jobs}
        found = search_for(table, asked, estimating.get("survey_weights"), **options)
        graph = found.graph
    else:
        if unused := [*options, *["knowledge"] * (knowledge is not None)]:
            raise WhyforeError(
                f"With {'a graph' if adjust is None else '`adjust`'} given, none is learned, so "
                f"{listed(unused)} would have no effect; leave out one or the other."
            )
        found = graph if isinstance(graph, Discovery) else None
        graph = graph.graph if isinstance(graph, Discovery) else require_graph(graph)
        needed = _columns(without_roles(data, graph), data)
        needed += [name for name in asked if estimating.get("duration") and name not in needed]
        require_columns(needed, column_names(head, needed))
        table = read_table(data, columns=[*needed, *weighting], cluster=cluster, **reading)
        query = query or _marked_effect(graph, notes)
    if estimating and query is None:
        raise WhyforeError(f"{listed(estimating)} can only apply to a query; give one.")
    estimating["cluster"] = clustering
    basis = (found or graph) if adjust is None else None
    answer = query and estimate(table, query, basis, seed=seed, jobs=jobs, **estimating)
    if found is None and adjust is None:
        try:
            checked = check(
                table, _checkable(graph, answer, estimating, table), cluster=clustering, seed=seed
            )
            checked = judged_for(answer, checked) if answer else checked
        except WhyforeError as refusal:
            if not answer:
                raise
            notes.append(Note("graph-not-checked", f"The graph was not checked. {refusal}"))
    # A discovery already carries the table's notes, and a given graph sets no column aside.
    parts = (table, found, checked, answer or None)
    notes += [
        note for part in parts if part is not None for note in part.notes if note.code != SET_ASIDE
    ]
    inputs += (table.source,) if table.source else ()
    told = without_cell_counts(notes)
    return Analysis(graph, checked, found, answer or None, told, table, inputs, adjust is not None)


def _refuse_reading(options: dict[str, Any]) -> None:
    """Refuse what is left of `read_table`'s options, which is none of `discover`'s."""
    for option in sorted(options.keys() & signature(read_table).parameters.keys()):
        raise unknown_option(option, (), "analyze")


def _in_format(graph: Any, format: str | None) -> Any:
    if format is None:
        return graph
    if not is_path(graph):
        raise WhyforeError("`format` applies only to a graph's file or text; leave it out.")
    return as_graph(cast(FilePath, graph), format)


def _names_a_design(data: Any, graph: Any, options: dict[str, Any]) -> bool:
    """Whether an assumption, or a panel's unit among the covariates, stands in for a graph."""
    named = [options.get(name) is not None for name in ("running", "cutoff", "comparison")]
    adjust = options.get("adjust")
    by_unit = graph is None and adjusts_for_unit(data, options.get("adjust"))
    censored = graph is None and adjust is None and options.get("duration") is not None
    return any(named) or by_unit or censored or str(options.get("assume")) in ASSUMPTIONS


def _by_design(
    data: Any, query: str | None, graph: Any, options: dict[str, Any], inputs: tuple[str, ...]
) -> Analysis:
    """A design is judged by its own tests, so a graph only names its covariates."""
    if query is None:
        raise WhyforeError("A design can only apply to a query; give one.")
    answer = estimate(data, query, graph, **options)
    assert answer.graph is not None
    table = read_table(data, columns=answer.graph.nodes)
    notes = tuple(dict.fromkeys([*table.reading_notes, *answer.notes]))
    inputs += (table.source,) if table.source else ()
    return Analysis(answer.graph, None, None, answer, notes, table, inputs, True)


def _columns(graph: Graph, data: Any) -> list[str]:
    """On a panel, a graph may have baseline variables beside its series."""
    if not isinstance(data, Table) or data.unit is None:
        return columns_of(graph)
    names = (name if name in data.frame else series_of(name) for name in columns_of(graph))
    return [name for name in dict.fromkeys(names) if name not in (data.unit, data.time)]


def _checkable(graph: Graph, answer: Any, estimating: dict[str, Any], table: Table) -> Graph:
    """The graph, with what its check cannot test marked as latent."""
    if (duration := estimating.get("duration")) is not None:
        # A censored outcome also depends on what censored it.
        return graph.marking(latent=graph.latent | {duration, *answer.outcomes} & {*graph.nodes})
    baseline = {node for node in graph.nodes if not split_name(node)}
    if not answer or answer.support is None or baseline <= {table.unit, table.time}:
        return graph
    name = {node: node_name(node, 0) if node in baseline else node for node in graph.nodes}
    edges = [(name[a], mark, name[b]) for a, mark, b in graph.edges]
    edges += [(node_name(node, 1), "->", name[node]) for node in sorted(baseline)]
    latent = [*map(name.__getitem__, graph.latent - baseline)]
    latent += [node_name(node, lag) for node in baseline for lag in (0, 1)]
    return Graph.from_edges(edges, name.values(), latent=latent)


def _marked_effect(graph: Graph, notes: list[Note]) -> str | None:
    exposure, outcome = graph.roles["exposure"], graph.roles["outcome"]
    if len(exposure) != 1 or len(outcome) != 1:
        return None
    query = f"ATE({quoted(exposure[0])}, {quoted(outcome[0])})"
    told = f"No query was given, so the graph's exposure and outcome gave {query}."
    notes.append(Note("query-from-graph", told, [*exposure, *outcome]))
    return query
