"""Every verb and method on a survey, beside complete numbers and at ten times the rows."""

import contextlib
import io
import tempfile
from pathlib import Path

from benchmarks.harness import Results, alone, duration, timed
from benchmarks.survey_data import OUTCOME, TREATMENT, survey

ROWS, QUERY = 5_000, f"ATE({TREATMENT}, {OUTCOME})"
METHODS = "pc fci ges order order-pag lingam ica-lingam anm pnl notears dagma sortnregress"
SERIES = "auto granger var-lingam pcmci pcmci+ lpcmci"
NEURAL = "notears-mlp dag-gnn gran-dag deci neural-granger"


def calls(frame, graph, folder):
    """By label, the call in Python, and the command's arguments if it has one."""
    import whyfore as wf

    data, drawn = str(folder / "rows.csv"), ["--graph", str(graph)]
    before = sorted(graph.ancestors({TREATMENT, OUTCOME}) - {TREATMENT, OUTCOME})
    others = sorted(set(frame) - graph.descendants(TREATMENT))
    report, baseline = ["-o", str(folder / "report.html")], frame[: len(frame) // 2]

    def estimate(**options):
        return wf.estimate(frame, QUERY, None if options else graph, **options)

    def discover(method, series):
        table = frame.assign(step=range(len(frame))) if series else frame
        flags = ["--method", method, *["--time", "step"] * series]
        source = str(folder / "series.csv") if series else data
        return (
            lambda: (
                wf.discover(wf.read_table(table, time="step") if series else table, method).edges
            ),
            ["discover", source, *flags],
        )

    return {
        "`read_table`": (lambda: wf.read_table(data), None),
        "`independence`": (lambda: wf.independence(frame, TREATMENT, OUTCOME, before[:4]), None),
        "`check`": (lambda: wf.check(frame, graph), ["check", data, *drawn]),
        "`estimate`, with the graph": (estimate, ["estimate", data, QUERY, *drawn]),
        "`estimate`, adjusting for all": (
            lambda: estimate(adjust=others),
            ["estimate", data, QUERY, "--adjust", *others],
        ),
        "`effects` and `heterogeneity`": (lambda: estimate().heterogeneity(), None),
        "`policy`": (lambda: estimate().policy(), None),
        "`refute`": (lambda: estimate().refute(), None),
        "`analyze`, with the graph": (
            lambda: wf.analyze(frame, QUERY, graph=graph).html(),
            ["analyze", data, QUERY, *drawn, *report],
        ),
        "`analyze`, learning it, 8 resamples": (
            lambda: wf.analyze(frame, QUERY, resamples=8).html(),
            ["analyze", data, QUERY, "--resamples", "8", *report],
        ),
        "`fit`": (lambda: wf.fit(frame, graph), None),
        "`attribute`": (lambda: wf.attribute(baseline, frame[-500:], OUTCOME, graph), None),
        "`direction`": (
            lambda: wf.direction(frame, "q3", OUTCOME),
            ["direction", data, "q3", OUTCOME],
        ),
        "`discover`": discover("auto", False),
        **{f"`{method}`": discover(method, False) for method in METHODS.split()},
        **{f"`{method}`, time series": discover(method, True) for method in SERIES.split()},
        **{f"`{method}`": discover(method, "granger" in method) for method in NEURAL.split()},
    }


def prepared(label, rows, kind, folder):
    """The call in Python, and by the command if any. `kind`: "numbers", "all" or "unlabelled"."""
    import whyfore as wf
    from whyfore.cli.app import main

    drawn = survey(rows, seed=2027)
    frame = drawn.numbers if kind == "numbers" else drawn.frame
    graph = wf.Graph.from_edges(drawn.edges, list(frame))
    if kind == "unlabelled":
        frame = frame[[name for name in frame if drawn.kinds[name] != "label"]]
    call, arguments = calls(frame, graph, folder)[label]
    if rows <= ROWS or label == "`read_table`":
        frame.to_csv(folder / "rows.csv", index=False)
        frame.assign(step=range(rows)).to_csv(folder / "series.csv", index=False)

    def command():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert not main(arguments)

    return call, command if arguments else None


def row(label):
    import whyfore as wf

    # A small table loads the code. JAX compiles for each shape, so its times include that.
    with tempfile.TemporaryDirectory() as name:
        folder, kind = Path(name), "all"
        try:
            prepared(label, ROWS // 10, kind, folder)[0]()
        except wf.WhyforeError:
            kind = "unlabelled"
        prepared(label, ROWS // 10, "numbers", folder)[0]()
        plain = timed(prepared(label, ROWS, "numbers", folder)[0], id).seconds
        usual, *command = (
            timed(one, id).seconds for one in prepared(label, ROWS, kind, folder) if one
        )
        large = timed(prepared(label, 10 * ROWS, kind, folder)[0], id)
    return [
        label + " †" * (kind != "all"),
        duration(plain),
        f"{duration(usual)} ({usual / plain:.1f}×)",
        "".join(map(duration, command)),
        f"{duration(large.seconds)} ({large.seconds / usual:.1f}×)",
        f"{large.total_megabytes:,.0f} MB",
    ]


def labels():
    import whyfore as wf

    drawn = survey(50)
    return list(calls(drawn.frame, wf.Graph.from_edges(drawn.edges, list(drawn.frame)), Path()))


def run():
    header = ["call", "complete numbers", "survey", "by the command", "ten times the rows", "peak"]
    yield Results("width", header, [alone(row, label) for label in labels()])
