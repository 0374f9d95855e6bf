"""Every verb and method on a survey, beside complete numbers and at ten times the rows."""

import contextlib
import io
import tempfile
from pathlib import Path

from benchmarks.harness import Results, duration, measure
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

    def discover(method, timed):
        table = frame.assign(step=range(len(frame))) if timed else frame
        flags = ["--method", method, *["--time", "step"] * timed]
        source = str(folder / "series.csv") if timed else data
        return (
            lambda: (
                wf.discover(wf.read_table(table, time="step") if timed else table, method).edges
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
        "`analyze`, learning it": (
            lambda: wf.analyze(frame, QUERY).html(),
            ["analyze", data, QUERY, *report],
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


def prepared(label, rows, kind, command, folder):
    import whyfore as wf
    from whyfore.cli.app import main

    drawn = survey(rows, seed=2027)
    frame = getattr(drawn, kind)
    call, arguments = calls(frame, wf.Graph.from_edges(drawn.edges, list(frame)), folder)[label]
    if command or label == "`read_table`":
        frame.to_csv(folder / "rows.csv", index=False)
        frame.assign(step=range(rows)).to_csv(folder / "series.csv", index=False)

    def quietly():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            if main(arguments):
                raise wf.WhyforeError("refused")

    return (quietly if arguments else None) if command else call


def contestant(label, rows, kind, command):
    """Its accuracy figure says whether it ran: a method may refuse such a table."""
    import whyfore as wf

    folder = tempfile.TemporaryDirectory()

    def attempt(call):
        try:
            return call is not None and (call(), folder) is not None
        except wf.WhyforeError:
            return False

    warm = ROWS if label.strip("`") in NEURAL.split() else ROWS // 10  # JAX compiles for each shape
    attempt(prepared(label, warm, kind, command, Path(folder.name)))
    call = prepared(label, rows, kind, command, Path(folder.name))
    return lambda: attempt(call), bool


def labels():
    import whyfore as wf

    drawn = survey(50)
    return list(calls(drawn.frame, wf.Graph.from_edges(drawn.edges, list(drawn.frame)), Path()))


def run():
    rows = []
    for label in labels():
        plain, usual = (measure(contestant, label, ROWS, k, False) for k in ("numbers", "frame"))
        if not usual.accuracy:
            rows.append([label, duration(plain.seconds), "refused", "", "", "", ""])
            continue
        command = measure(contestant, label, ROWS, "frame", True)
        large = measure(contestant, label, 10 * ROWS, "frame", False)
        rows.append(
            [
                label,
                duration(plain.seconds),
                f"{duration(usual.seconds)} ({usual.seconds / plain.seconds:.1f}×)",
                duration(command.seconds) if command.accuracy else "",
                f"{duration(large.seconds)} ({large.seconds / usual.seconds:.1f}×)",
                f"{large.total_megabytes:,.0f} MB",
            ]
        )
    header = [
        "call",
        "complete numbers",
        "survey",
        "by the command",
        "ten times the rows",
        "its peak",
    ]
    yield Results("width", header, [row[: len(header)] for row in rows])
