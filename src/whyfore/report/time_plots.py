"""Plots over time: risk curves, support wave by wave, and the links that change."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Chart
from matplotlib.ticker import MaxNLocator

from whyfore.core.errors import listed
from whyfore.graph.window import node_name
from whyfore.report.charts import INK, MAIN, MUTED, SECOND, chart, finished, shortened

_MOST_ARMS = _MOST_LINKS = 6
_STYLES = [(colour, line) for line in ("-", "--") for colour in (MAIN, SECOND, INK)]


def has_risk_curves(estimate: Any) -> bool:
    return estimate.curve is not None and "at_risk" in estimate.curve


def risk_plot(estimate: Any) -> Chart | None:
    """Each arm's curve, the contrast below them, and then how many rows were still at risk."""
    if not has_risk_curves(estimate):
        return None
    lines = dict(list(estimate.curve.groupby("arm", sort=False)))
    arms = dict([one for one in lines.items() if one[1]["at_risk"].notna().all()][:_MOST_ARMS])
    contrast = {name: own for name, own in lines.items() if own["at_risk"].isna().all()}
    heights = [2.4, *[1.2] * len(contrast), 0.1 + 0.22 * len(arms)]
    with chart(sum(heights) + 0.9, len(heights), 1, sharex=True, height_ratios=heights) as panels:
        risks, counts, end = panels[0], panels[-1], estimate.curve["time"].max()
        falling = all(own["value"].iloc[0] > own["value"].iloc[-1] for own in arms.values())
        for (name, own), (colour, line) in zip(arms.items(), cycle(_STYLES)):
            _steps(risks, own, colour, float(falling), linestyle=line, label=f" {shortened(name)}")
        event = shortened(", ".join(estimate.outcomes), 20)
        risks.set_ylabel(f"share free of {event}" if falling else f"risk of {event}")
        for name, own in contrast.items():
            _contrast(panels[1], name, own, estimate.null)
        ticks = np.array(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, end))
        _at_risk(counts, arms, ticks[(ticks >= 0) & (ticks <= end * (1 + 1e-9))])
        banded = estimate.level and estimate.curve["low"].notna().any()
        shaded = f"; shaded: simultaneous {100 * estimate.level:g}% bands" if banded else ""
        counts.set(xlim=(-0.04 * end, 1.04 * end), xlabel=f"time of follow-up{shaded}")
        return finished(risks, "Risk curves under each arm")


def _steps(axes: Any, own: pd.DataFrame, colour: str, start: float, **style: Any) -> None:
    time = np.append(0, own["time"])
    value, low, high = (np.append(start, own[name]) for name in ("value", "low", "high"))
    axes.fill_between(time, low, high, step="post", color=colour, alpha=0.16, linewidth=0)
    axes.step(time, value, where="post", color=colour, linewidth=1.8, **style)
    axes.grid(True)


def _contrast(axes: Any, name: str, own: pd.DataFrame, null: float | None) -> None:
    if null == 1:  # a ratio of the first few events has no limits, so the later times set the axis
        later = own[["low", "value", "high"]].iloc[len(own) // 4 :].to_numpy()
        later = np.append(later[np.isfinite(later) & (later > 0)], 1)
        limits = later.min() / 1.2, later.max() * 1.2
        own = own.assign(**{end: own[end].clip(*limits) for end in ("low", "high")})
        axes.set(yscale="log", ylim=limits)
        axes.set_yticks(
            [
                t
                for t in 2.0 ** np.arange(-9, 10, 1 + (limits[1] > 40 * limits[0]))
                if limits[0] <= t <= limits[1]
            ]
        )
        axes.yaxis.set_major_formatter(lambda ratio, _: f"{ratio:g}")
        axes.minorticks_off()
    _steps(axes, own, INK, np.nan if null is None else null)
    if null is not None:
        axes.axhline(null, color=MUTED, linewidth=0.8)
    axes.set_ylabel(name)


def _at_risk(axes: Any, arms: dict[str, pd.DataFrame], ticks: np.ndarray) -> None:
    for row, (own, (colour, _)) in enumerate(zip(arms.values(), cycle(_STYLES))):
        places = np.searchsorted(own["time"], ticks * (1 - 1e-9)).clip(max=len(own) - 1)
        for tick, count in zip(ticks, own["at_risk"].to_numpy()[places]):
            axes.text(tick, row, f"{count:,.0f}", color=colour, ha="center", va="center")
    axes.set_yticks(range(len(arms)), [shortened(name, 16) for name in arms])
    axes.set(xticks=ticks, ylim=(len(arms) - 0.5, -0.5))
    axes.set_title("number at risk", loc="left", color=MUTED, fontsize="medium", pad=2)
    axes.tick_params(axis="y", length=0, pad=8)
    axes.spines["left"].set_visible(False)


def support_plot(estimate: Any) -> Chart | None:
    """How many units still follow each strategy, and what they are worth once weighted."""
    if (support := getattr(estimate, "support", None)) is None:  # older files lack it
        return None
    widest = max((own for _, own in support.groupby("strategy")), key=len)
    waves = list(dict.fromkeys([*widest["wave"], *support["wave"]]))
    with chart(3.0) as axes:
        places = [waves.index(wave) for wave in widest["wave"]]
        axes.bar(places, widest["units"], 0.6, color=MUTED, alpha=0.2, label="units at risk")
        for (name, own), (colour, _) in zip(
            support.groupby("strategy", sort=False), cycle(_STYLES)
        ):
            places = [waves.index(wave) for wave in own["wave"]]
            axes.plot(places, own["following"], "o-", color=colour, label=f" {shortened(name, 30)}")
            axes.plot(places, own["effective"], ".--", color=colour, linewidth=1)
        axes.set_xticks(range(len(waves))[:: (every := -(-len(waves) // 8))], waves[::every])
        axes.set(ylim=(0, None), ylabel="units")
        axes.set_xlabel(
            "wave; solid: still following the strategy; dashed: their effective sample size"
        )
        axes.grid(axis="y")
        return finished(axes, "Support for each strategy, wave by wave")


def changes_plot(changes: pd.DataFrame | None) -> Chart | None:
    """A panel for each link, with its coefficient in each regime, as wide as its rows."""
    if changes is None or changes.empty:  # older files lack them
        return None
    links = list(changes.groupby(["source", "target", "lag"], sort=False))
    shown = links[:_MOST_LINKS]
    with chart(0.4 + 1.3 * len(shown), len(shown), 1, squeeze=False) as panels:
        for axes, ((source, target, lag), own) in zip(panels[:, 0], shown):
            bounds = np.append(0, own["rows"].cumsum())
            axes.stairs(own["coefficient"], bounds, fill=True, color=MAIN, alpha=0.16)
            axes.hlines(own["coefficient"], bounds[:-1], bounds[1:], color=MAIN, linewidth=1.8)
            axes.axhline(0, color=MUTED, linewidth=0.8)
            ticks, labels, room = bounds, [*own["start"], own["end"].iloc[-1]], 0.11
            if own["units"].iloc[0]:
                ticks, room = (bounds[:-1] + bounds[1:]) / 2, 0.2
                labels = [shortened(listed(units, 2), 26) for units in own["units"]]
            last = -np.inf
            for place, tick in enumerate(ticks / bounds[-1]):
                labels[place], last = ("", last) if tick - last < room else (labels[place], tick)
            axes.set_xticks(ticks, labels)
            link = (
                f"{node_name(shortened(source, 30), lag)} on {node_name(shortened(target, 30), 0)}"
            )
            axes.set_title(link, loc="left", fontsize="medium")
            axes.set(xlim=(0, bounds[-1]), ylabel="coefficient")
        if len(shown) < len(links):
            axes.set_xlabel(f"the {len(shown)} clearest of {len(links)} links that change")
        return finished(axes, "Each changing link's coefficient in each regime")
