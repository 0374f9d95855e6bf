"""What more can be asked of an estimate: each row's effect, a policy, and refutation.

Each is one call of a method of the estimate, so the view and the script agree.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from whyfore.core.errors import require_choice
from whyfore.core.names import unused_name
from whyfore.estimation.result import Estimate
from whyfore.report import conditional_plots, estimate_plots
from whyfore.table.table import Table
from whyfore.web import shown
from whyfore.web.options import arguments
from whyfore.web.plans import call, keywords
from whyfore.web.situation import REFUTING, TREATING, Situation
from whyfore.web.wording import worded

_MOST_COVARIATES_SHOWN = 3
_ENDS = {"low": "Low", "high": "High"}


@dataclass(frozen=True)
class FollowUp:
    """`estimate.method(**arguments)`, under the `name` that the study keeps it by."""

    name: str
    method: str
    arguments: dict[str, Any]

    @classmethod
    def of(cls, now: Situation) -> "FollowUp":
        require_choice(name := now.inputs.get("followUp", str), _KINDS, "a follow-up")
        method, group, _ = _KINDS[name]
        return cls(name, method, arguments(now, group) if group else {})

    def script(self) -> list[str]:
        lines = [call(f"more = answer.estimate.{self.method}", keywords(self.arguments))]
        rows = ["effects = answer.estimate.effects()", "print(effects)"] * (self.name == "effects")
        return [*lines, "print(more)", *rows]

    def view(self, estimate: Estimate, table: Table) -> dict[str, Any]:
        found = getattr(estimate, self.method)(**self.arguments)
        return {**_KINDS[self.name][2](found, estimate, table), "notes": shown.notes(found)}

    def rows(self, estimate: Estimate, table: Table) -> pd.DataFrame:
        """The table's rows, each with its effect and, for a policy, whether that treats it."""
        added = estimate.effects()
        if self.name == "policy":
            rows = table.frame.set_axis(table.labels).loc[added.index]
            added = added.assign(treat=estimate.policy(**self.arguments).treat(rows).to_numpy())
        return _beside(table, list(table.frame), added)


def offered(estimate: Estimate) -> list[str]:
    """Those that apply. With no covariates, every row has the same effect."""
    useful = {"refutation"} if estimate.adjustment == () else _KINDS
    return [name for name in useful if estimate.supports(_KINDS[name][0])]


def _beside(table: Table, columns: list[str], added: pd.DataFrame) -> pd.DataFrame:
    """Rows are numbered from 1. A name of the table's own is never taken from it."""
    places = table.labels.get_indexer(added.index)
    rows = table.frame[columns].iloc[places].reset_index(drop=True)
    rows.insert(0, unused_name("row", columns), added.index + 1)
    return rows.assign(**{unused_name(n, columns): added[n].to_numpy() for n in map(str, added)})


def _effects(found: Any, estimate: Estimate, table: Table) -> dict[str, Any]:
    telling = dict.fromkeys([*found.frame["variable"], *(estimate.adjustment or ())])
    columns = [name for name in telling if name in table.frame][:_MOST_COVARIATES_SHOWN]
    plots = {
        "Each row's conditional average effect (CATE).": conditional_plots.effects_plot(found),
        "The effect modifiers, group by group.": conditional_plots.modifiers_plot(found),
    }
    rows = shown.sheet(_beside(table, columns, estimate.effects()))
    return {"verdict": found.verdict, "charts": shown.charts(plots), "rows": rows}


def _policy(found: Any, *_: Any) -> dict[str, Any]:
    names = {"rule": "Who", "treat": "Treat", "share": "Share", "effect": "Effect", **_ENDS}
    leaves = found.frame.assign(treat=found.frame["treat"].map({True: "yes", False: "no"}))
    caption = "The gain over treating no one, on rows that did not choose the rule."
    return {
        "verdict": found.rule,
        "lines": [line.strip() for line in found.describe()[len(found.rule) + 1 :].splitlines()],
        "charts": shown.charts({caption: conditional_plots.gain_plot(found)}),
        "table": shown.sheet(leaves[[*names]].rename(columns=names)),
    }


def _refutation(found: Any, *_: Any) -> dict[str, Any]:
    tests = found.tests
    plots = {"Each check should find no effect.": estimate_plots.refutation_plot(tests)}
    return {
        "verdict": found.verdict,
        "look": "warning" if found.rejected else "good" if tests["p_value"].count() else "info",
        "lines": [
            f"{row.check.capitalize()} {row.variable}. {worded(row.verdict)}"
            for row in tests.itertuples()
        ],
        "charts": shown.charts(plots),
    }


# The method, its group of options, and its view.
_KINDS: dict[str, tuple[str, str | None, Callable[..., dict[str, Any]]]] = {
    "effects": ("heterogeneity", None, _effects),
    "policy": ("policy", TREATING, _policy),
    "refutation": ("refute", REFUTING, _refutation),
}
NAMES = tuple(_KINDS)
