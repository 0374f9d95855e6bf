"""The commands that use a structural model."""

import os
import sys
import warnings
from argparse import Namespace
from typing import Any

import whyfore as wf
from whyfore.cli.output import AddCommand, add_graph_format, given, graph_from, say, show
from whyfore.core.errors import WhyforeError, listed
from whyfore.core.files import is_file, refuse_overwrite, require_folder
from whyfore.core.notes import Note

_RANDOM = ("variables", "degree", "kind", "noise", "hidden", "max_lag")


def query(arguments: Namespace) -> None:
    """Answer an observational, interventional or counterfactual query from a structural model."""
    model = _model(arguments.model)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # shown as a note
        answer = model.query(arguments.query, **given(arguments, "draws", "seed"))
    result = {"value": answer, "exact": answer.exact, "error": answer.error}
    told = f"Simulated, with a Monte Carlo standard error of {answer.error:.2g}."
    notes = [*answer.notes, *[Note("monte-carlo-error", told)] * (not answer.exact)]
    text = f"{answer:.10g}" if answer.exact else f"{answer:.5g}"
    show(arguments, {"query": arguments.query, **result}, text, notes)


def simulate(arguments: Namespace) -> None:
    """Draw rows from a structural model, or from a random one."""
    from whyfore.table.writing import csv_text, write_table

    shape, seed = given(arguments, *_RANDOM), given(arguments, "seed")
    if arguments.model is not None and shape:
        raise WhyforeError(f"{listed(shape)} only shapes a random model; leave MODEL or it out.")
    outputs = given(arguments, "output", "truth").values()
    for output in outputs:
        require_folder(output)
        refuse_overwrite(output, arguments.model)
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise WhyforeError("The rows and the graph need a file each.")
    model = wf.simulate(**shape, **seed) if arguments.model is None else _model(arguments.model)
    rows = model.sample(arguments.rows, dict(map(_setting, arguments.do)) or None, **seed)
    if arguments.truth:
        model.graph.write(arguments.truth)
    if arguments.output:
        write_table(rows, arguments.output)
        say(f"Wrote {arguments.output}")
    if arguments.json:
        summary = {"rows": len(rows), "file": arguments.output, "graph": model.graph}
        show(arguments, summary if arguments.output else {**summary, "frame": rows})
    elif not arguments.output:
        sys.stdout.write(csv_text(rows))


def attribute(arguments: Namespace) -> None:
    """Find the root cause of an anomalous row, or of a change between two tables."""
    graph = graph_from(arguments.graph, arguments.graph_format)
    options = given(arguments, "level", "seed")
    show(
        arguments,
        wf.attribute(arguments.baseline, arguments.rows, arguments.target, graph, **options),
    )


def register(add: AddCommand) -> None:
    command = add(attribute)
    option = command.add_argument
    option("baseline", metavar="BASELINE", help="a table from normal times")
    option("rows", metavar="ROWS", help="a table of the rows to explain")
    option("target", metavar="TARGET", help="the column that differs")
    option("--graph", required=True, help="a file, or its text")
    add_graph_format(command, "--format")
    option("--level", type=float, help="of the confidence intervals (default: 0.95)")
    option("--seed", type=int, metavar="N", help="for the sampled Shapley values")

    option = add(query).add_argument
    option("model", metavar="MODEL", help="a model's file (text, BIF or JSON), or its text")
    option("query", metavar="QUERY", help="such as 'P(Y[X=1]=1 | X=0)'")
    option("--draws", type=int, metavar="N", help="draws for an answer that must be simulated")
    option("--seed", type=int, metavar="N", help="for those draws")

    command = add(simulate)
    option = command.add_argument
    option("model", metavar="MODEL", nargs="?", help="a model's file or text (default: random)")
    option("-n", "--rows", type=int, default=1000, metavar="ROWS", help="default: 1000")
    option("-o", "--output", metavar="FILE", help=".csv, .tsv or .parquet (default: print CSV)")
    option("--truth", metavar="FILE", help="where to write the model's graph")
    option("--do", nargs="+", default=[], metavar="X=VALUE", help="set these variables")
    option("--seed", type=int, metavar="N", help="for all that is random")
    option = command.add_argument_group("a random model").add_argument
    option("--variables", type=int, metavar="N", help="default: 10")
    option("--degree", type=float, help="the mean number of edges at a variable (default: 2)")
    option("--kind", help="linear, nonlinear, discrete or mixed")
    option("--noise", help="normal, uniform, laplace, exponential, gumbel or student")
    option(
        "--hidden", type=int, metavar="N", help="the number of latent confounders (hidden causes)"
    )
    option("--max-lag", type=int, metavar="K", help="make a time series with lags up to this")


def _model(source: str) -> Any:
    typed = not is_file(source) and ("=" in source or "~" in source)
    return wf.SCM(source) if typed else wf.read_model(source)


def _setting(text: str) -> tuple[str, float | str]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise WhyforeError(f"--do takes NAME=VALUE, not {text!r}.")
    try:
        return name, float(value)
    except ValueError:
        return name, value
