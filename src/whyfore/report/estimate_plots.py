"""Plots of an estimate, and of how far to trust it."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Chart
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from whyfore.estimation.figures import IN_STUDY, Figure, figure, figure_in, span
from whyfore.estimation.findings import Overlap
from whyfore.estimation.result import Estimate
from whyfore.report.charts import (
    INK,
    MAIN,
    MUTED,
    PAPER,
    SECOND,
    chart,
    finished,
    label_rows,
    label_values,
    shortened,
)
from whyfore.report.design_plots import design_plot
from whyfore.report.frames import arms_of, figures_of, mediation_of, name_of

MOST_ROWS = 20


def interval_plot(estimate: Estimate) -> Chart | None:
    rows = figures_of(estimate)
    label = name_of(estimate) + f" (first {MOST_ROWS} of {len(rows)})" * (len(rows) > MOST_ROWS)
    rows = rows[:MOST_ROWS]
    rows = [row for row in rows if row.value is not None or row.interval or estimate.bounds]
    null = getattr(estimate, "null", 0.0)  # older files lack it
    return forest(rows, label, estimate.level, null, estimate.bounds)


def arms_plot(estimate: Estimate) -> Chart | None:
    label = f"mean of {', '.join(estimate.outcomes)}, had the treatment been set"
    return forest(arms_of(estimate), label, estimate.level, None)


def mediation_plot(estimate: Estimate) -> Chart | None:
    label = f"effect on {', '.join(estimate.outcomes)}"
    return forest(mediation_of(estimate)[:-1], label, estimate.level, 0.0)


def forest(
    rows: list[Figure],
    label: str,
    level: float | None,
    null: float | None,
    bounds: tuple[float, float] | None = None,
) -> Chart | None:
    """Dots with intervals. A ratio's axis is logarithmic, and an arrowhead marks a cut end."""
    numbers = [end for row in rows for end in (row.value, *(row.interval or ())) if end is not None]
    numbers = [number for number in [*numbers, *(bounds or ())] if math.isfinite(number)]
    if not numbers:
        return None
    ratio = null == 1 and min(numbers) > 0
    if null is not None:
        numbers.append(null)
    low, high = (math.log(end) if ratio else end for end in (min(numbers), max(numbers)))
    limits = np.array([low, high]) + np.array([-1, 1]) * (0.08 * (high - low) or 1)
    limits = np.exp(limits) if ratio else limits
    with chart(0.75 + 0.36 * len(rows)) as axes:
        if null is not None:
            axes.axvline(null, color=MUTED, linewidth=0.8)
        if bounds:
            ends = np.clip(bounds, *limits)
            axes.plot(ends, [0, 0], color=MAIN, linewidth=8, solid_capstyle="butt")
        for place, row in enumerate(rows):
            colour = MUTED if row.label in ("Unadjusted", IN_STUDY) else MAIN
            if row.interval:
                axes.plot(np.clip(row.interval, *limits), [place] * 2, color=colour, linewidth=2)
                for end, limit, marker in zip(row.interval, limits, "<>"):
                    if math.isinf(end):
                        axes.plot(limit, place, marker, color=colour, clip_on=False)
            if row.value is not None:
                axes.plot(row.value, place, "o", color=colour, markersize=8, markeredgecolor=PAPER)
        label_rows(axes, [row.label for row in rows])
        if ratio:
            _logarithmic(axes, limits[1] / limits[0])
        else:
            axes.locator_params("x", nbins=6)
        axes.set_xlim(limits)
        shown = level and any(row.interval for row in rows)
        within = f", with {100 * level:g}% intervals" if shown and level else ""
        axes.set_xlabel(shortened(label, 90 - len(within)) + within)
        words = [_in_words(row) for row in rows]
        if bounds:
            words[0] = span(bounds) + f"  ({words[0]})" * bool(rows[0].interval)
        label_values(axes, words)
        return finished(axes, "The estimates with their intervals")


def _logarithmic(axes: Any, reach: float) -> None:
    axes.set_xscale("log")
    steps = (1,) if reach > 200 else (1, 2, 5) if reach > 6 else (1, 1.5, 2, 3, 5, 7)
    axes.xaxis.set_major_locator(LogLocator(subs=steps) if reach > 2.5 else MaxNLocator(6))
    axes.xaxis.set_major_formatter(lambda ratio, _: f"{ratio:g}")
    axes.xaxis.set_minor_locator(NullLocator())


def refutation_plot(tests: pd.DataFrame) -> Chart | None:
    """The checks differ in their units, so each is drawn in those of its own interval."""
    shown = tests[np.isfinite(tests["high"] - tests["low"])].reset_index(drop=True)
    if shown.empty:
        return None
    scale = ((shown["high"] - shown["low"]) / 2).replace(0, 1)
    value, low, high = (shown[name] / scale for name in ("value", "low", "high"))
    with chart(1.0 + 0.3 * len(shown)) as axes:
        axes.axvline(0, color=MUTED, linewidth=0.8)
        for failed, marker, colour in (False, "o", MAIN), (True, "D", SECOND):
            if len(rows := shown.index[shown["rejected"] == failed]):
                axes.hlines(rows, low[rows], high[rows], color=colour, linewidth=2)
                label = "failed" if failed else "passed"
                axes.plot(value[rows], rows, marker, color=colour, label=label)
        names = shown["check"].str.replace("negative-", "") + " " + shown["variable"]
        label_rows(axes, names.tolist())
        label_values(axes, [_in_words(figure_in(row)) for row in shown.to_dict("records")])
        axes.set_xlabel("effect where there should be none, in half-widths of its interval")
        return finished(axes, "Placebo and negative-control checks")


def _in_words(row: Figure) -> str:
    if row.value is None:
        return span(row.interval) if row.interval else "not identified"
    has_width = row.interval and row.interval[0] < row.interval[1]
    return figure(row.value) + (f"  ({span(row.interval)})" if row.interval and has_width else "")


def draws_plot(estimate: Estimate) -> Chart | None:
    draws = np.array([draw for draw in estimate.draws if math.isfinite(draw)])
    if len(draws) < 2:
        return None
    with chart(2.3) as axes:
        axes.hist(draws, 50, weights=np.full(len(draws), 100 / len(draws)), color=MAIN, rwidth=0.9)
        for end in filter(math.isfinite, estimate.interval or ()):
            axes.axvline(end, color=SECOND, linestyle="--", linewidth=1.2)
        axes.set(xlabel=shortened(name_of(estimate), 70), ylabel="% of draws")
        return finished(axes, "The effect over resampled graphs")


def curve_plot(estimate: Estimate) -> Chart | None:
    if getattr(estimate, "design", None) is not None:  # older files lack it
        return design_plot(estimate)
    curve = estimate.curve
    if curve is None or "dose" not in curve:
        return None
    with chart(2.8) as axes:
        band = (curve[end].astype(float) for end in ("low", "high"))
        axes.fill_between(curve["dose"], *band, color=MAIN, alpha=0.2, linewidth=0)
        axes.plot(curve["dose"], curve["value"], color=MAIN, linewidth=2)
        axes.set_xlabel(f"{shortened(', '.join(estimate.treatments))}, if it were set")
        axes.set_ylabel(f"mean of {shortened(', '.join(estimate.outcomes), 24)}")
        axes.grid()
        return finished(axes, "The dose-response curve")


def overlap_plot(overlap: Overlap | None) -> Chart | None:
    if overlap is None:
        return None
    with chart(2.6) as axes:
        edges = np.array(overlap.edges)
        middles, widths = (edges[1:] + edges[:-1]) / 2, 0.9 * np.diff(edges)
        for arm, shares, sign, colour in zip(overlap.arms, overlap.shares, (1, -1), (MAIN, SECOND)):
            heights = 100 * sign * np.array(shares)
            axes.bar(middles, heights, widths, color=colour, label=f" {shortened(arm)}")
        axes.axhline(0, color=MUTED, linewidth=0.8)
        axes.yaxis.set_major_formatter(lambda share, _: f"{abs(share):g}")
        score = f"propensity score: the probability of {shortened(overlap.arms[0])}"
        axes.set(xlim=(0, 1), xlabel=score, ylabel="% of the arm's rows")
        return finished(axes, "Overlap of the arms")


def balance_plot(balance: pd.DataFrame | None) -> Chart | None:
    if balance is None or balance.empty:
        return None
    shown = balance.sort_values("before", key=abs, ascending=False).head(MOST_ROWS)
    with chart(1.0 + 0.22 * len(shown)) as axes:
        places = range(len(shown))
        before, after = shown["before"].abs(), shown["after"].abs()
        axes.axvline(0.1, color=MUTED, linestyle="--", linewidth=0.8)
        axes.plot(before, places, "D", color=SECOND, markersize=5, label="before weighting")
        axes.plot(after, places, "o", color=MAIN, label="after weighting", clip_on=False)
        label_rows(axes, list(shown["variable"]))
        axes.set_xlim(left=-0.02 * max(before.max(), 0.1))
        axes.set_xlabel("absolute standardised mean difference")
        return finished(axes, "Balance of the covariates")


def sensitivity_plot(estimate: Estimate) -> Chart | None:
    sensitivity = estimate.sensitivity
    if sensitivity is None or not 0 < (value := sensitivity.robustness_value) < 1:
        return None
    benchmark = getattr(sensitivity, "benchmark", None)
    marked = (benchmark.treatment_share, benchmark.outcome_share) if benchmark else ()
    reach = min(max(2.5 * value, 0.02, *(1.15 * share for share in marked)), 0.99)
    shares = np.geomspace(reach / 2000, reach, 160)

    def needed(robustness: float) -> np.ndarray:
        """The share of the outcome that does as much as that share of both."""
        return np.minimum(100 * robustness**2 / (1 - robustness) * (1 - shares) / shares, 200)

    with chart(2.8) as axes:
        axes.fill_between(100 * shares, needed(value), 200, color=SECOND, alpha=0.16, linewidth=0)
        axes.plot(100 * shares, needed(value), color=SECOND, label="no effect")
        if significant := sensitivity.robustness_value_interval:
            label = "not significant"
            axes.plot(100 * shares, needed(significant), "--", color=MAIN, label=label)
        point = 100 * sensitivity.robustness_value
        axes.plot(point, point, "o", color=INK, label="robustness value")
        if benchmark:
            label = f" as strong as {shortened(benchmark.variable, 20)}"
            axes.plot(*(100 * np.array(marked)), "D", color=MUTED, label=label, clip_on=False)
        axes.set(
            xlim=(0, 100 * reach),
            xlabel="% of the treatment's residual variance that a hidden confounder explains",
        )
        axes.set(ylim=(0, 100 * reach), ylabel="% of the outcome's")
        return finished(axes, "Sensitivity to a hidden confounder")
