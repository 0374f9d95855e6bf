"""What takes data: checking a graph, learning one, estimating a query, and what follows on those.

Each starts from a call of `analyze`, made from a result's inputs. The views, the report and the
script all come from that one call.
"""

import threading
from typing import Any

from whyfore.analysis import Analysis, analyze
from whyfore.core.errors import WhyforeError
from whyfore.estimation.checking.check import Check
from whyfore.estimation.figures import figure, span
from whyfore.estimation.result import Estimate
from whyfore.report import design_plots, estimate_plots, time_plots
from whyfore.table.table import Table
from whyfore.table.writing import csv_text
from whyfore.web import causes, followups, shown
from whyfore.web.documents import document
from whyfore.web.fields import Fields
from whyfore.web.files import Files
from whyfore.web.followups import FollowUp
from whyfore.web.plans import Plan
from whyfore.web.shown import MOST_ROWS_SHOWN
from whyfore.web.situation import ATTRIBUTING, Situation
from whyfore.web.wording import worded

_MOST_HELD = 4


class Analyses:
    """The last few analyses are held. Any other is made again, and the seed makes it the same."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._held: dict[tuple[str, ...], Analysis] = {}
        self._lock = threading.Lock()

    def checked(self, inputs: Fields) -> dict[str, Any]:
        found = self._made(Plan.of(inputs, self._files).without_roles()).check
        assert found is not None
        return _check(found)

    def discovered(self, inputs: Fields) -> dict[str, Any]:
        found = self._made(self._plan(inputs)).discovery
        assert found is not None
        columns = ["lag", "strength", "probability", "mark_probability"]
        rows = found.edges.filter(columns).to_dict("records")
        edges = [{"edge": edge, **row} for edge, row in zip(found.graph.edges, rows)]
        for row in edges[:MOST_ROWS_SHOWN]:
            row["why"] = found.why(*row["edge"][::2])
        caption = "Each link's coefficient in each period, or group of units."
        return {
            "document": document(found.graph, inputs.get("positions", dict, {})),
            "sentence": found.describe().splitlines()[0],
            "edges": edges,
            "changes": shown.sheet(found.shown_changes().drop(columns=["strength", "p_value"])),
            "charts": shown.charts({caption: time_plots.changes_plot(found.changes)}),
            "notes": shown.notes(found),
        }

    def estimated(self, inputs: Fields) -> dict[str, Any]:
        """`document` is the graph that the answer used, where that is not the learned one."""
        analysis, found = self._answered(inputs)
        used = found.graph if analysis.discovery and found.graph != analysis.graph else None
        warnings = analysis.warnings()
        return {
            "answer": worded(found.answer),
            **_headline(found),
            "warnings": list(map(worded, warnings)),
            "facts": list(found.details().items()),
            "assumptions": found.assumptions,
            "check": analysis.check and _check(analysis.check),
            "charts": _charts(found),
            "notes": [worded(note) for note in analysis.notes if note not in warnings],
            "document": used and document(used, inputs.get("positions", dict, {})),
            "followUps": followups.offered(found),
        }

    def diagnostics(self, inputs: Fields) -> dict[str, Any]:
        return {"charts": _diagnostics(self._answered(inputs)[1])}

    def followed(self, inputs: Fields) -> dict[str, Any]:
        asked, found, table = self._follow_up(inputs)
        return asked.view(found, table)

    def rows(self, inputs: Fields) -> bytes:
        asked, found, table = self._follow_up(inputs)
        return csv_text(asked.rows(found, table)).encode("utf-8-sig")  # or Excel misreads it

    def attributed(self, inputs: Fields) -> dict[str, Any]:
        plan = self._plan(inputs)
        now = Situation(inputs, plan.source.read)
        search = causes.Search.of(now, plan.source, self._files)
        return search.view(now.table, self._argument(plan.arguments.get("graph")))

    def report(self, inputs: Fields) -> str:
        return self._made(self._plan(inputs)).html()

    def script(self, inputs: Fields) -> dict[str, str]:
        plan = Plan.of(inputs, self._files)
        now, lines = Situation(inputs, plan.source.read), plan.script()
        if "followUp" in inputs.values:
            lines += FollowUp.of(now).script()
        elif ATTRIBUTING in inputs.values:
            lines = causes.Search.of(now, plan.source, self._files).script(plan)
        return {"code": "\n".join([*lines, ""])}

    def _answered(self, inputs: Fields) -> tuple[Analysis, Estimate]:
        inputs.get("query", str)
        analysis = self._made(self._plan(inputs))
        assert analysis.estimate is not None
        return analysis, analysis.estimate

    def _follow_up(self, inputs: Fields) -> tuple[FollowUp, Estimate, Table]:
        """With the rows that the estimate numbers: the user's own, unless sources were stacked."""
        (analysis, found), plan = self._answered(inputs), self._plan(inputs)
        now = Situation(inputs, plan.source.read)
        is_stacked = analysis.table.regime != now.table.regime
        return FollowUp.of(now), found, analysis.table if is_stacked else now.table

    def _plan(self, inputs: Fields) -> Plan:
        plan = Plan.of(inputs, self._files)
        search = plan.arguments.get("graph")
        if isinstance(search, Plan) and self._made(search).graph != inputs.graph():
            raise WhyforeError("The search no longer gives the graph that is shown; learn again.")
        return plan

    def _argument(self, value: Any) -> Any:
        return self._made(value).discovery if isinstance(value, Plan) else value

    def _made(self, plan: Plan) -> Analysis:
        key = (*(source.file.key for source in plan.sources.values()), *plan.script())
        if (analysis := self._held.get(key)) is None:
            arguments = {name: self._argument(value) for name, value in plan.arguments.items()}
            analysis = analyze(plan.data(), plan.query, **arguments)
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
        "notes": shown.notes(found),
    }


def _headline(found: Estimate) -> dict[str, str | None]:
    level = f"{100 * (found.level or 0):g}% confidence interval"
    text = found.bounds and span(found.bounds) if found.value is None else figure(found.value)
    return {"figure": text, "interval": found.interval and f"{level} {span(found.interval)}"}


def _charts(found: Estimate) -> list[tuple[str, list[Any]]]:
    mark = "The bar spans the bounds" if found.bounds else "A dot is an estimate"
    curve = found.design and design_plots.CAPTIONS.get(found.design.name)
    charts = {
        f"{mark}, and a thin line is the confidence interval.": estimate_plots.interval_plot(found),
        curve or "The mean outcome at each dose.": estimate_plots.curve_plot(found),
        "The curve had everyone been in each arm.": time_plots.risk_plot(found),
        "The total effect, and its parts.": estimate_plots.mediation_plot(found),
        "The effect over resampled graphs.": estimate_plots.draws_plot(found),
    }
    return shown.charts(charts)


def _diagnostics(found: Estimate) -> list[tuple[str, list[Any]]]:
    plots = estimate_plots
    charts = {
        "The mean outcome under each arm.": plots.arms_plot(found),
        "Overlap: each arm needs rows wherever the other has.": plots.overlap_plot(found.overlap),
        "Balance: weighting should bring each below 0.1.": plots.balance_plot(found.balance),
        "A hidden confounder in the shade could explain it all.": plots.sensitivity_plot(found),
        "The interval, as trends are allowed to part.": design_plots.violations_plot(found),
        "If no one picked their side, the curves meet.": design_plots.density_plot(found),
        "The units that still follow each strategy.": time_plots.support_plot(found),
    }
    return shown.charts(charts)
