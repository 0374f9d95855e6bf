"""Plots of how an effect varies, and of a policy's gain."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure as Chart

from whyfore.estimation.figures import figure_in
from whyfore.report.charts import MAIN, MUTED, PAPER, SECOND, chart, finished, shortened
from whyfore.report.estimate_plots import MOST_ROWS, forest


def _band(axes: Any, frame: pd.DataFrame, column: str, label: str) -> None:
    axes.axhline(0, color=MUTED, linewidth=0.8)
    axes.fill_between(frame["share"], frame["low"], frame["high"], color=MAIN, alpha=0.18, lw=0)
    axes.plot(frame["share"], frame[column], color=MAIN, linewidth=2, label=label)
    axes.xaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
    axes.set_xlim(-0.01, 1.01)


def effects_plot(found: Any) -> Chart:
    with chart(3.0) as axes:
        label = f"fitted effect, with its {100 * found.level:g}% interval"
        _band(axes, found.distribution, "effect", label)
        average = "average over these rows"
        axes.axhline(found.average, color=SECOND, linestyle="--", linewidth=1.2, label=average)
        axes.set(xlabel=shortened(f"rows, in order of {found.contrast}", 90), ylabel="effect")
        return finished(axes, "Each row's conditional average effect, in rising order")


def modifiers_plot(found: Any) -> Chart | None:
    """The groups of as many modifiers as fit."""
    groups = found.groups.rename(columns={"effect": "value"})
    groups = groups[~groups["variable"].isin(groups["variable"][MOST_ROWS:])]
    rows = [figure_in(row, row["group"]) for row in groups.to_dict("records")]
    return forest(rows, "average effect in each group", found.level, 0.0) if rows else None


def gain_plot(found: Any) -> Chart:
    with chart(3.0) as axes:
        _band(axes, found.curve, "value", "the best fitted effects first")
        axes.plot([0, 1], [0, found.everyone.value], "--", color=MUTED, lw=1.2, label="at random")
        axes.plot([found.share] * 2, found.interval, color=SECOND, linewidth=2)
        axes.plot(found.share, found.value, "D", color=SECOND, mec=PAPER, ms=8, label="the rule")
        net = ", net of cost" * bool(found.cost)
        axes.set(xlabel="share of the rows treated", ylabel=f"held-out gain{net}")
        return finished(axes, "The gain over treating no one, against the share treated")
