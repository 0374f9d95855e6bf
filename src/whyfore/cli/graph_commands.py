"""The commands that need only a graph."""

import sys
from argparse import Namespace
from itertools import islice
from typing import Any

import whyfore as wf
from whyfore.cli.output import AddCommand, add_graph_format, given, graph_from, say, show
from whyfore.core.errors import WhyforeError, require_whole
from whyfore.core.files import refuse_overwrite
from whyfore.core.notes import Note


def separated(arguments: Namespace) -> None:
    """Say whether X and Y are d-separated (made independent), and show an open path if not."""
    graph = _graph(arguments.graph, arguments.graph_format)
    show(arguments, wf.separated(graph, arguments.x, arguments.y, arguments.given))


def implied(arguments: Namespace) -> None:
    """List what data can test in a graph: its independencies, and its Verma constraints."""
    from whyfore.stats.independence.independence import statement

    graph, most = _graph(arguments.graph, arguments.graph_format), arguments.most
    require_whole("--most", most, 1)
    listings = wf.implied_independencies(graph, **given(arguments, "kind"))
    constraints = wf.verma_constraints(graph)
    plain = [(x, y, sorted(names)) for x, y, names in islice(listings, min(most, sys.maxsize))]
    verma = list(islice(constraints, min(most, sys.maxsize)))
    more = bool(next(listings, None) or next(constraints, None))
    result = {
        "independencies": [{"x": x, "y": y, "given": names} for x, y, names in plain],
        "verma": [{"x": c.x, "y": c.y, "given": sorted(c.given), "fixed": c.fixed} for c in verma],
        "more": more,
    }
    lines = [*(statement(*each) for each in plain), *map(str, verma)]
    notes = [Note("more-sets", f"These are the first {most}; --most shows more.")] * more
    show(arguments, result, "\n".join(lines) or "The graph implies no such constraint.", notes)


def adjust(arguments: Namespace) -> None:
    """List the adjustment sets for the effect of X on Y, or test one."""
    from whyfore.graph.adjustment import check_adjustment, why_no_adjustment
    from whyfore.graph.question import braced

    graph = _graph(arguments.graph, arguments.graph_format)
    question = graph, _names(graph, arguments.x), _names(graph, arguments.y)
    effect = given(arguments, "effect")
    if arguments.given is not None:
        if arguments.kind or arguments.most:
            raise WhyforeError("--given tests one set, so leave out --kind and --most.")
        show(arguments, check_adjustment(*question, arguments.given, **effect))
        return
    most = 20 if arguments.most is None else arguments.most
    require_whole("--most", most, 1)
    found = wf.adjustment_sets(*question, **given(arguments, "kind", "effect"))
    sets = [sorted(names) for names in islice(found, min(most, sys.maxsize))]
    more = next(found, None) is not None
    reason = (
        None
        if sets
        else why_no_adjustment(*question, **effect) or "No one set is best in every model."
    )
    lines = [braced(names) if names else "{} (no adjustment is needed)" for names in sets]
    notes = [Note("more-sets", f"These are the first {most}; --most shows more.")] * more
    result = {"sets": sets, "more": more, "reason": reason}
    show(arguments, result, reason or "\n".join(lines), notes)


def identify(arguments: Namespace) -> None:
    """Say whether a query is identified, with its formula or the reason why not."""
    graph = _graph(arguments.graph, arguments.graph_format)
    experiments: Any = arguments.experiment
    if experiments == [["all"]] and "all" not in graph.nodes:
        experiments = "all"
    observational = not arguments.no_observation
    result = wf.identify(
        graph,
        arguments.query,
        experiments,
        observational,
        binary=arguments.binary,
        sources=arguments.sources,
    )
    text, data = result.describe(), result.to_dict()
    if result.formula is not None and arguments.latex:
        text = data["latex"] = result.formula.latex()
        if arguments.steps:
            text = " \\\\\n".join([*(step.latex() for step in result.steps), text])
    elif result.formula is not None and arguments.steps:
        text += f"\n\n{result.derivation()}"
    show(arguments, data, text, result.notes)


def convert(arguments: Namespace) -> None:
    """Write a graph in the format that the file's suffix names, or draw it."""
    from whyfore.graph.formats.writing import FORMATS

    refuse_overwrite(arguments.output, arguments.graph)
    reading, writing = arguments.graph_format, arguments.format
    if reading is None and writing in FORMATS and not FORMATS[writing].writer:
        reading, writing = writing, None
    graph = _graph(arguments.graph, reading)
    graph.write(arguments.output, writing)
    if arguments.json:
        show(arguments, graph)
    say(f"Wrote {arguments.output}")


def compare(arguments: Namespace) -> None:
    """Measure how far a graph is from the true one."""
    found = _graph(arguments.found, arguments.graph_format)
    show(arguments, wf.compare(found, _graph(arguments.truth, arguments.truth_format)))


def register(add: AddCommand) -> None:
    commands = {run: add(run) for run in (separated, implied, adjust, identify, convert)}
    for run, command in commands.items():
        add_graph_format(command, *["--format"] * (run is not convert))
        command.add_argument("graph", metavar="GRAPH", help="a file, or the graph's text")

    option = commands[separated].add_argument
    option("x", metavar="X", help="a node, or a counterfactual such as 'Y[X=1]'")
    option("y", metavar="Y")
    option("--given", nargs="+", action="extend", default=[], metavar="Z", help="held fixed")

    option = commands[implied].add_argument
    option("--kind", help="basis (the default: one for each pair) or minimal (every minimal set)")
    option("--most", type=int, default=200, metavar="N", help="of each sort (default: 200)")

    option = commands[adjust].add_argument
    option("x", metavar="X", nargs="?", help="the treatment, or A,B (default: the [exposure])")
    option("y", metavar="Y", nargs="?", help="the outcome (default: the [outcome])")
    option("--kind", help="minimal (the default), all, smallest or optimal")
    option("--effect", help="total (the default), or direct: with the mediators held fixed")
    option("--most", type=int, metavar="N", help="how many sets to list (default: 20)")
    option("--given", nargs="*", action="extend", metavar="Z", help="test this set instead")

    option = commands[identify].add_argument
    option("query", metavar="QUERY", help="such as 'P(Y | do(X))'")
    option(
        "--experiment",
        nargs="+",
        action="append",
        default=[],
        metavar="X",
        help="variables that were randomised together; repeat for each experiment, or say all",
    )
    option(
        "--sources",
        "--source",
        nargs="+",
        action="extend",
        metavar="P",
        help="the distributions at hand, such as 'P(Y, Z | do(X), S=1)' 'P(Z | S=0)'",
    )
    option("--no-observation", action="store_true", help="there are only the experiments")
    option("--binary", nargs="+", default=[], metavar="X", help="variables with just two levels")
    option("--steps", action="store_true", help="show the derivation")
    option("--latex", action="store_true", help="print the formula as LaTeX")

    option = commands[convert].add_argument
    option(
        "-o", "--output", metavar="FILE", required=True, help=".dag, .dot, .gml, .svg, .tex, ..."
    )
    option("--format", help="the format, where the suffix does not say it")

    add_graph_format(command := add(compare), "--format")
    option = command.add_argument
    option("--truth-format", metavar="FORMAT", help="the same, for TRUTH")
    option("found", metavar="FOUND", help="a graph's file or text")
    option("truth", metavar="TRUTH")


def _graph(source: str, format: str | None) -> Any:
    graph = graph_from(source, format)
    for note in graph.notes:
        say(f"Note: {note}")
    return graph


def _names(graph: "wf.Graph", text: str | None) -> Any:
    return text if text is None or text in graph.index else [v.strip() for v in text.split(",")]
