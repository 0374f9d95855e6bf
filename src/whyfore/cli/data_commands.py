"""The commands that read a table."""

import json
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

import whyfore as wf
from whyfore.cli.conditional import add_conditional, check_conditional, show_conditional
from whyfore.cli.output import AddCommand, add_graph_format, given, graph_from, say, show
from whyfore.core.encodings import read_text
from whyfore.core.errors import WhyforeError
from whyfore.core.files import refuse_overwrite, require_folder

_SEARCHING = ("alpha", "test", "penalty", "restarts", "scale", "max_lag")
_LEARNING = (*_SEARCHING, "knowledge", "resamples", "client")
_ESTIMATING = (
    "duration",
    "horizon",
    "adjust",
    "sources",
    "level",
    "instrument",
    "assume",
    "missing",
    "survey_weights",
    "cluster",
    "running",
    "cutoff",
    "comparison",
)
_RUNNING = ("seed", "jobs")
_KINDS = {
    ("--continuous", "--numeric"): "measurements",
    ("--count",): "numbers of events",
    ("--ordinal",): "points on a scale",
    ("--nominal", "--category"): "categories with no order",
    ("--binary",): "two-valued",
}


def analyze(arguments: Namespace) -> None:
    """Answer a query on a given or learned graph, and write a report."""
    from whyfore.analysis import require_report_name

    if arguments.output is not None:
        _guard_output(arguments)
        require_report_name(arguments.output)
    graph = graph_from(arguments.graph, arguments.graph_format)
    options = {**_learning(arguments), **given(arguments, *_ESTIMATING, *_RUNNING)}
    result = wf.analyze(_tables(arguments, graph), arguments.query, graph=graph, **options)
    if arguments.output:
        result.write(arguments.output)
    show(arguments, result)
    if arguments.output:
        say(f"Wrote {arguments.output}")


def discover(arguments: Namespace) -> None:
    """Learn a graph from a table."""
    from whyfore.graph.formats.writing import written_format

    if arguments.output is not None:
        _guard_output(arguments)
        written_format(arguments.output)
    result = wf.discover(_table(arguments), **_learning(arguments), **given(arguments, *_RUNNING))
    show(arguments, result)  # first, so that a file that cannot be written loses no work
    if arguments.output:
        result.write(arguments.output)
        say(f"Wrote {arguments.output}")


def estimate(arguments: Namespace) -> None:
    """Estimate a query, with a confidence interval, from a table and a graph or covariates."""
    check_conditional(arguments)
    graph, options = (
        graph_from(arguments.graph, arguments.graph_format),
        given(arguments, "knowledge", *_ESTIMATING, *_RUNNING),
    )
    show_conditional(
        arguments, wf.estimate(_tables(arguments, graph), arguments.query, graph, **options)
    )


def check(arguments: Namespace) -> None:
    """Test whether a table contradicts a graph."""
    graph, options = (
        graph_from(arguments.graph, arguments.graph_format),
        given(arguments, "alpha", "test", "seed", "cluster"),
    )
    show(arguments, wf.check(_table(arguments, graph), graph, **options))


def direction(arguments: Namespace) -> None:
    """Say which of two variables is the likelier cause."""
    arguments.columns = arguments.columns or [arguments.x, arguments.y]
    show(arguments, wf.direction(_table(arguments), arguments.x, arguments.y))


def register(add: AddCommand) -> None:
    for run in (analyze, discover, estimate, check):
        command = add(run)
        command.add_argument("data", metavar="DATA", help="a CSV, Excel, Parquet or Stata file")
        if run in (analyze, estimate):
            needed = None if run is estimate else "?"
            command.add_argument("query", metavar="QUERY", nargs=needed, help="such as 'ATE(X, Y)'")
        if run is not discover:
            command.add_argument(
                "--no-cluster",
                dest="cluster",
                action="store_const",
                const=False,
                help="the rows are independent",
            )
            command.add_argument("--graph", required=run is check, help="a file, or its text")
            add_graph_format(command, "--format")
        if run in (analyze, discover):
            what = "the report (.html)" if run is analyze else "the graph, or a drawing (.svg)"
            command.add_argument("-o", "--output", metavar="FILE", help=f"where to write {what}")
            _add_learning(command)
        if run is estimate:
            command.add_argument("--knowledge", metavar="FILE", help="for a graph that is learned")
            add_conditional(command)
        else:
            command.add_argument("--alpha", type=float, help="the tests' significance level")
            command.add_argument("--test", help="fisher-z, g2, mixed, kci or rff")
        if run in (analyze, estimate):
            _add_estimating(command)
        if run is not check:
            command.add_argument(
                "--jobs", type=int, metavar="N", help="cores to use (default: all)"
            )
        command.add_argument("--seed", type=int, metavar="N", help="for all that is random")
        _add_table(command)
    command = add(direction)
    command.add_argument("data", metavar="DATA", help="a CSV, Excel, Parquet or Stata file")
    command.add_argument("x", metavar="X", help="a column")
    command.add_argument("y", metavar="Y", help="another column")
    _add_table(command)


def _add_learning(command: ArgumentParser) -> None:
    option = command.add_argument_group("learning a graph").add_argument
    option("--method", metavar="M", help="auto, pc, fci, ges, ...; pc,ges gives their consensus")
    option("--knowledge", metavar="FILE", help="required and forbidden edges, and tiers")
    option("--resamples", type=int, metavar="N", help="searches to run for edge probabilities")
    option("--max-lag", type=int, metavar="K", help="the longest lag in a time series")
    option("--penalty", type=float, help="the multiple of BIC's ln n for each parameter")
    option("--restarts", type=int, metavar="N", help="further starts of order or deci")
    option("--scale", help="standard or raw, for the continuous methods")
    option("--scheduler", dest="client", metavar="ADDRESS", help="run on this Dask cluster")
    option("--no-detrend", action="store_true", help="leave trends and seasons in a time series")
    option(
        "--option", action="append", default=[], metavar="NAME=VALUE", help="any other, as fdr=true"
    )


def _add_estimating(command: ArgumentParser) -> None:
    option = command.add_argument_group("estimating").add_argument
    trial = "in place of a graph: covariates that hold all confounding; none for a randomised trial"
    option("--missing", metavar="POLICY", help="auto, mar, indicator or complete-case")
    option("--adjust", nargs="*", metavar="COL", help=trial)
    option("--with", dest="others", nargs="+", default=[], metavar="DATA", help="further tables")
    sources = "the distribution that each table, or part of one, is a sample of"
    option("--sources", nargs="+", metavar="P", help=sources)
    option("--level", type=float, help="the confidence level (default: 0.95)")
    option("--instrument", nargs="+", metavar="Z", help="use these instruments")
    assumptions = (
        "parallel-trends (difference-in-differences) or continuity (regression discontinuity); "
        "with an instrument, linearity (2SLS) or monotonicity (the LATE)"
    )
    option("--assume", help=assumptions)
    option("--comparison", metavar="UNITS", help="never-treated or not-yet-treated")
    option("--running", metavar="COL", help="the column whose cutoff decides the treatment")
    option("--cutoff", type=_number_or_date, help="the value or date of --running at which it does")
    option("--duration", metavar="COL", help="follow-up times; the outcome is then their event")
    option("--horizon", metavar="TIME", help="the time of the risk, or the wave of the outcome")
    option("--survey-weights", metavar="COL", help="a column of sampling weights")


def _number_or_date(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _add_table(command: ArgumentParser) -> None:
    option = command.add_argument_group("reading the table").add_argument
    option("--columns", nargs="+", metavar="COL", help="use only these variables")
    for flags, gloss in _KINDS.items():
        option(*flags, nargs="+", action="extend", default=[], metavar="COL", help=f"are {gloss}")
    ranked = "an ordinal column, then its labels from lowest to highest"
    option("--ranked", nargs="+", action="append", default=[], metavar=("COL", "L"), help=ranked)
    option("--decimal", metavar="MARK", help="'.' or ',', where the file leaves it open")
    option(
        "--encoding", metavar="NAME", help="a text file's, such as cp1250, if the guess is wrong"
    )
    option("--sheet", metavar="NAME", help="a workbook's sheet, by name or position")
    option("--dayfirst", action=BooleanOptionalAction, help="read --time 01/02/2024 as 1 February")
    codes = "values that mean missing, as -9 or dose=99; none keeps all, and dose= all of dose's"
    option("--missing-codes", nargs="*", action="extend", metavar="[COL=]CODE", help=codes)
    option("--weights", metavar="COL", help="a column of frequency weights (counts of rows)")
    option("--regime", metavar="COL", help="a column that names each row's experiment")
    option("--targets", metavar="JSON", help="what each regime set: a JSON file, or its text")
    option("--time", metavar="COL", help="the clock of a time series")
    option("--unit", metavar="COL", help="a column that tells runs or subjects apart")
    option("--cluster", metavar="COL", help="a column of groups that are independent of each other")


def _guard_output(arguments: Namespace) -> None:
    require_folder(arguments.output)
    sources = (getattr(arguments, name, None) for name in ("data", "graph", "knowledge", "targets"))
    refuse_overwrite(arguments.output, *sources, *getattr(arguments, "others", ()))


def _learning(arguments: Namespace) -> dict[str, Any]:
    options = given(arguments, *_LEARNING)
    if arguments.no_detrend:
        options["detrend"] = False
    if arguments.method is not None:
        options["method"] = [name.strip().lower() for name in arguments.method.split(",")]
    for setting in arguments.option:
        name, equals, value = setting.partition("=")
        if not equals or name in (*_RUNNING, "data", "query", "graph", "keep"):
            raise WhyforeError(f"--option takes a method's NAME=VALUE, not {setting!r}.")
        try:
            options[name.replace("-", "_")] = json.loads(value.lower())
        except ValueError:
            options[name.replace("-", "_")] = value
    return options


def _types(arguments: Namespace) -> dict[str, Any]:
    kinds = [flags[0].removeprefix("--") for flags in _KINDS]
    declared = [(name, kind) for kind in kinds for name in getattr(arguments, kind)]
    declared += [(name, levels or "ordinal") for name, *levels in arguments.ranked]
    types = dict(declared)
    if twice := [name for name, kind in declared if types[name] != kind]:
        raise WhyforeError(f"{twice[0]} is declared as two types; keep one.")
    return types


def _missing_codes(words: list[str]) -> list[str] | dict[str, list[str]]:
    if not any("=" in word for word in words):
        return words
    codes: dict[str, list[str]] = {}
    for name, equals, code in (word.rpartition("=") for word in words):
        if not equals:
            raise WhyforeError(f"--missing-codes names columns, so write {code!r} as COL={code}.")
        codes.setdefault(name, []).extend(filter(None, code.split(",")))
    return codes


def _tables(arguments: Namespace, graph: "wf.Graph | None") -> Any:
    """The first table as the options describe it, and any others as they come."""
    from pathlib import Path

    first, paths = _table(arguments, graph), [arguments.data, *arguments.others]
    if not arguments.others:
        return first
    tables = dict(zip((Path(path).name.partition(".")[0] for path in paths), [first, *paths[1:]]))
    return tables if len(tables) == len(paths) else [first, *paths[1:]]


def _table(arguments: Namespace, graph: "wf.Graph | None" = None) -> Any:
    """The table, or just its path when nothing was said about how to read it."""
    from whyfore.graph.window import columns_of
    from whyfore.table.pipes import rereadable
    from whyfore.table.raw import Opening
    from whyfore.table.reading import column_names

    options = given(
        arguments, "columns", "decimal", "weights", "regime", "targets", "time", "unit", "cluster"
    )
    options = {name: value for name, value in options.items() if value is not False}
    options |= given(arguments, "encoding", "sheet", "dayfirst")
    if arguments.missing_codes is not None:
        options["missing_codes"] = _missing_codes(arguments.missing_codes)
    types = _types(arguments)
    if not (options or types):
        return arguments.data
    data, opening = rereadable(arguments.data), Opening(arguments.encoding, arguments.sheet)
    if graph is not None and arguments.columns is None:
        # Faults in the columns that the graph does not name must not matter.
        extra = (
            getattr(arguments, name, None) for name in ("survey_weights", "running", "duration")
        )
        named = [*columns_of(graph), *filter(None, extra)]
        if set(named) <= set(column_names(data, named, opening)):
            options["columns"] = named
    if arguments.targets is not None:
        text = arguments.targets
        try:
            options["targets"] = json.loads(text if text.startswith("{") else read_text(text))
        except (ValueError, RecursionError) as error:
            example = '{"control": [], "dosed": ["X"]}'
            raise WhyforeError(f"--targets is not JSON ({error}); write {example}.") from None
    return wf.read_table(data, types=types, **options)
