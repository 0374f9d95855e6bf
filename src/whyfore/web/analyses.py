"""What takes data: checking a graph, learning one, and estimating a query.

Each is a call of `analyze`, made from a result's inputs. The views, the report and the script all
come from that one call.
"""

import threading
from typing import Any

from whyfore.analysis import Analysis, analyze
from whyfore.core.errors import WhyforeError
from whyfore.estimation.checking.check import Check
from whyfore.estimation.figures import figure, span
from whyfore.estimation.result import Estimate
from whyfore.report import estimate_plots
from whyfore.report.charts import svg
from whyfore.web.documents import document
from whyfore.web.fields import Fields
from whyfore.web.files import Files
from whyfore.web.markup import trees
from whyfore.web.options import worded
from whyfore.web.plans import Plan
from whyfore.web.tables import Source

MOST_ROWS_SHOWN = 200
_MOST_HELD = 4


class Analyses:
    """The last few analyses are held. Any other is made again, and the seed makes it the same."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._held: dict[tuple[str, str], Analysis] = {}
        self._lock = threading.Lock()

    def checked(self, inputs: Fields) -> dict[str, Any]:
        source = Source.of(inputs, self._files)
        found = self._made(Plan.of(inputs, source.read).without_roles(), source).check
        assert found is not None
        return _check(found)

    def discovered(self, inputs: Fields) -> dict[str, Any]:
        found = self._analysis(inputs).discovery
        assert found is not None
        columns = ["lag", "strength", "probability", "mark_probability"]
        rows = found.edges.filter(columns).to_dict("records")
        edges = [{"edge": edge, **row} for edge, row in zip(found.graph.edges, rows)]
        for row in edges[:MOST_ROWS_SHOWN]:
            row["why"] = found.why(*row["edge"][::2])
        return {
            "document": document(found.graph, inputs.get("positions", dict, {})),
            "sentence": found.describe().splitlines()[0],
            "edges": edges,
            "notes": list(map(worded, found.notes)),
        }

    def estimated(self, inputs: Fields) -> dict[str, Any]:
        """`document` is the graph that the answer used, where that is not the learned one."""
        inputs.get("query", str)
        analysis = self._analysis(inputs)
        found = analysis.estimate
        assert found is not None
        used = found.graph if analysis.discovery and found.graph != analysis.graph else None
        return {
            "answer": found.answer,
            **_headline(found),
            "facts": list(found.details().items()),
            "assumptions": found.assumptions,
            "check": analysis.check and _check(analysis.check),
            "charts": _charts(found),
            "notes": list(map(worded, analysis.notes)),
            "document": used and document(used, inputs.get("positions", dict, {})),
        }

    def report(self, inputs: Fields) -> str:
        return self._analysis(inputs).html()

    def script(self, inputs: Fields) -> dict[str, str]:
        return {"code": Plan.of(inputs, Source.of(inputs, self._files).read).script()}

    def _analysis(self, inputs: Fields) -> Analysis:
        source = Source.of(inputs, self._files)
        plan = Plan.of(inputs, source.read)
        search = plan.arguments.get("graph")
        if isinstance(search, Plan) and self._made(search, source).graph != inputs.graph():
            raise WhyforeError("The search no longer gives the graph that is shown; learn again.")
        return self._made(plan, source)

    def _made(self, plan: Plan, source: Source) -> Analysis:
        key = source.file.key, plan.script()
        if (analysis := self._held.get(key)) is None:
            arguments: dict[str, Any] = {
                name: self._made(value, source).discovery if isinstance(value, Plan) else value
                for name, value in plan.arguments.items()
            }
            analysis = analyze(source.read(), plan.query, **arguments)
        with self._lock:
            # Each holds its table, so those of other tables go first.
            others = [(k, a) for k, a in self._held.items() if k != key and k[0] == key[0]]
            self._held = dict([*others[1 - _MOST_HELD :], (key, analysis)])
        return analysis


def _check(found: Check) -> dict[str, Any]:
    return {
        "sentence": found.verdict,
        "rejected": found.rejected,
        "harmless": found.harmless,
        "tests": found.tests.head(MOST_ROWS_SHOWN),
        "repairs": found.repairs,
        "notes": list(map(worded, found.notes)),
    }


def _headline(found: Estimate) -> dict[str, str | None]:
    level = f"{100 * (found.level or 0):g}% confidence interval"
    shown = found.bounds and span(found.bounds) if found.value is None else figure(found.value)
    return {"figure": shown, "interval": found.interval and f"{level} {span(found.interval)}"}


def _charts(found: Estimate) -> list[tuple[str, list[Any]]]:
    mark = "The bar spans the bounds" if found.bounds else "A dot is an estimate"
    charts = {
        f"{mark}, and a thin line is the confidence interval.": estimate_plots.interval_plot(found),
        "The dose-response curve: the mean outcome at each dose.": estimate_plots.curve_plot(found),
        "The effect over resampled graphs.": estimate_plots.draws_plot(found),
    }
    return [(caption, trees(drawn)) for caption, chart in charts.items() if (drawn := svg(chart))]
