"""Root causes: why a variable in some rows differs from the baseline."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, counted
from whyfore.model.attribution.attribute import attribute
from whyfore.report.graph_plots import attribution_plot
from whyfore.table.table import Table
from whyfore.web import shown
from whyfore.web.files import Files
from whyfore.web.options import arguments
from whyfore.web.plans import Plan, reading, spelled
from whyfore.web.situation import ATTRIBUTING, Situation
from whyfore.web.tables import Source

_NAMES = {"variable": "Variable", "contribution": "Contribution", "low": "Low", "high": "High"}


@dataclass(frozen=True)
class Search:
    """The unusual rows are another table, or a mask of the table's, with the code that makes it."""

    target: str
    other: Source | None = None
    mask: np.ndarray | None = None
    code: str = ""

    @classmethod
    def of(cls, now: Situation, source: Source, files: Files) -> "Search":
        chosen = arguments(now, ATTRIBUTING)
        if "target" not in chosen:
            raise WhyforeError("Choose a node that the table has under `target`.")
        if chosen.get("picking") == "table":
            return cls(chosen["target"], source.like(now.inputs.part("unusual"), files))
        return cls(chosen["target"], None, *_picked(now.table, chosen))

    def script(self, plan: Plan) -> list[str]:
        making, graph = spelled("graph", plan.arguments["graph"])
        if self.other:
            parting = ["baseline = table", reading("rows", self.other)]
        else:
            parting = [self.code, "baseline, rows = table.take(~unusual), table.take(unusual)"]
        asking = f"answer = wf.attribute(baseline, rows, {self.target!r}, {graph})"
        return [*plan.opening(), *making, *parting, asking, "print(answer)"]

    def view(self, table: Table, graph: Any) -> dict[str, Any]:
        if self.other:
            found = attribute(table, self.other.read(), self.target, graph)
        else:
            assert self.mask is not None
            found = attribute(table.take(~self.mask), table.take(self.mask), self.target, graph)
        caption = (
            "The contributions add up to the difference. The likeliest root cause is first: z is "
            "the evidence that a variable's own mechanism changed, in standard errors."
        )
        return {
            "verdict": found.describe().splitlines()[0],
            "target": found.target,
            "cause": found.root_cause,
            "charts": shown.charts({caption: attribution_plot(found)}),
            "table": shown.sheet(found.frame[[*_NAMES, "z"]].rename(columns=_NAMES)),
            "notes": shown.notes(found),
        }


def _picked(table: Table, chosen: dict[str, Any]) -> tuple[np.ndarray, str]:
    if "mark" in chosen:
        name, value = chosen["marker"], chosen["mark"]
        mask = table.frame[name].isin([value]).to_numpy()
        return mask, f"unusual = table.frame[{name!r}].isin([{value!r}]).to_numpy()"
    if "first" not in chosen:
        raise WhyforeError("Say which rows are unusual, under `picking`.")
    first, last, size = chosen["first"], chosen.get("last", chosen["first"]), len(table.frame)
    if first % 1 or last % 1 or not 1 <= first <= last <= size or last - first + 1 == size:
        raise WhyforeError(
            f"The table has {counted(size, 'row')}, numbered from 1. Choose some of them, from "
            "`first` to `last`, and leave the others as the baseline."
        )
    ends = int(first) - 1, int(last)
    return table.labels.isin(range(*ends)), f"unusual = table.labels.isin(range{ends})"
