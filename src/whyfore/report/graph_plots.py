"""Plots of a table, and of the evidence for a graph."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from whyfore.estimation.figures import probability
from whyfore.report.charts import (
    MAIN,
    MUTED,
    SECOND,
    chart,
    finished,
    label_rows,
    label_values,
    shortened,
)
from whyfore.stats.independence.independence import statement
from whyfore.table.table import Table

MOST_TESTS, MOST_PANELS, MOST_SERIES, MOST_POINTS = 16, 9, 6, 600
MOST_EDGES, MOST_HISTOGRAMS = 25, 16


def check_plot(tests: pd.DataFrame) -> Figure | None:
    """The implied independencies that the data strain most."""
    if tests.empty:
        return None
    shown = tests.head(MOST_TESTS).reset_index(drop=True)
    with chart(1.0 + 0.23 * len(shown)) as axes:
        axes.axvline(0, color=MUTED, linewidth=0.8)
        kinds = (True, "D", SECOND, "contradicted"), (False, "o", MAIN, "consistent with the data")
        for rejected, marker, colour, label in kinds:
            sizes = shown.loc[shown["rejected"] == rejected, "effect_size"]
            if len(sizes):
                axes.hlines(sizes.index, 0, sizes, color=colour, linewidth=1)
                axes.plot(sizes, sizes.index, marker, color=colour, markersize=5.5, label=label)
        label_rows(axes, [statement(*test) for test in zip(shown["x"], shown["y"], shown["given"])])
        reach = max(0.2, 1.1 * shown["effect_size"].abs().max())
        axes.set(xlim=(-reach, reach), xlabel="dependence found, where the graph says 0")
        return finished(axes, "Tests of the graph's implied independencies")


def independence_plot(test: Any) -> Figure | None:
    if not test.dof:
        return None
    with chart(1.1) as axes:
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.plot([0, test.effect_size], [0, 0], color=MAIN, marker="o", markevery=[1])
        label_rows(axes, [statement(test.x, test.y, test.given)])
        label_values(axes, [f"{test.effect_size:.2f}  (p-value {probability(test.p_value)})"])
        axes.set(
            xlim=(-1, 1),
            xticks=np.linspace(-1, 1, 5),
            xlabel="dependence, on the scale of a correlation",
        )
        return finished(axes, "The dependence found")


def direction_plot(found: Any) -> Figure:
    terms = [*found.evidence["log_odds"], found.evidence["log_odds"].sum()]
    x, y, reach = shortened(found.x, 18), shortened(found.y, 18), 1.1 * max(1, *map(abs, terms))
    with chart(2.6) as axes:
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.barh(range(len(terms)), terms, 0.6, color=[MAIN if t > 0 else SECOND for t in terms])
        label_rows(axes, [*found.evidence["evidence"], "all together"])
        total = f"{terms[-1]:+.1f}  (probability {found.probability:.2f})"
        label_values(axes, [*(f"{term:+.1f}" for term in terms[:-1]), total])
        axes.set(xlim=(-reach, reach), xlabel=f"log odds of {x} → {y} against {y} → {x}")
        return finished(axes, "The evidence for each direction")


def attribution_plot(found: Any) -> Figure:
    """The likeliest root causes, with their contributions."""
    shown = found.frame.head(MOST_TESTS)
    colours = [SECOND if name == found.root_cause else MAIN for name in shown["variable"]]
    with chart(1 + 0.26 * len(shown)) as axes:
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.barh(range(len(shown)), shown["contribution"], 0.6, color=colours)
        axes.hlines(range(len(shown)), shown["low"], shown["high"], color=MUTED)
        label_rows(axes, [shortened(name, 28) for name in shown["variable"]])
        label_values(axes, [f"z = {z:.1f}" for z in shown["z"]])
        axes.set_xlabel(f"contribution to the change in {shortened(found.target, 28)}")
        return finished(axes, "Likeliest root cause first")


def edges_plot(edges: pd.DataFrame) -> Figure | None:
    """The strongest edges, with how often they were found."""
    known = edges.dropna(subset="strength")
    shown = known.sort_values("strength", key=abs, ascending=False).head(MOST_EDGES)
    if shown.empty:
        return None
    with chart(0.8 + 0.24 * len(shown)) as axes:
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.barh(range(len(shown)), shown["strength"], 0.6, color=MAIN)
        names = [
            f"{shortened(source, 14)}{f'(t-{lag})' * bool(lag)} {mark} {shortened(target, 14)}"
            for source, mark, target, lag in shown[["source", "mark", "target", "lag"]].to_numpy()
        ]
        label_rows(axes, names)
        if shown["probability"].notna().all():
            label_values(axes, [f"probability {share:.0%}" for share in shown["probability"]])
        axes.set_xlabel("strength")
        return finished(axes, "The strongest edges")


def comparison_plot(found: Any) -> Figure:
    """How much of the truth was found, beside the errors that make up the SHD."""
    with chart(2.2, 1, 2, width_ratios=(3, 2)) as (rates, errors):
        names, kinds = ["precision", "recall", "f1"], ["missing", "extra", "misoriented"]
        series = ("adjacency_", -0.19, MUTED, "adjacencies"), ("", 0.19, MAIN, "edges with marks")
        for prefix, shift, colour, label in series:
            values = [getattr(found, prefix + name) for name in names]
            bars = rates.barh(np.arange(3) + shift, values, 0.34, color=colour, label=label)
            rates.bar_label(bars, fmt="%.2f", padding=3, fontsize=8.5)
        label_rows(rates, ["precision", "recall", "F1"])
        rates.set(xlim=(0, 1.12), xticks=np.linspace(0, 1, 5), xlabel="rate")
        counts = [len(getattr(found, name)) for name in kinds]
        errors.bar_label(errors.barh(range(3), counts, 0.5, color=SECOND), padding=3, fontsize=8.5)
        label_rows(errors, kinds)
        errors.set(xlim=(0, 1.2 * max(*counts, 1)), xlabel=f"wrong edges (SHD {found.shd})")
        errors.locator_params("x", integer=True, nbins=4)
        for axes in rates, errors:
            axes.grid(False)
        return finished(rates, "The found graph against the true one")


def distributions_plot(table: Table) -> Figure | None:
    """The first few variables' distributions."""
    if not (names := list(table.types)[:MOST_HISTOGRAMS]):
        return None
    across = min(len(names), 4)
    down = -(-len(names) // across)
    counts = pd.Series(
        1.0 if table.weights is None else table.frame[table.weights], table.frame.index
    )
    with chart(0.3 + 1.4 * down, down, across, squeeze=False) as panels:
        for axes, name in zip(panels.flat, names):
            cells = table.frame[name].dropna()
            if name in table.levels:
                sizes = counts[cells.index].groupby(cells, observed=True).sum()
                sizes = sizes[sizes.index.isin(sizes.nlargest(6).index)]
                axes.barh(range(len(sizes)), sizes, 0.7, color=MAIN)
                label_rows(axes, [shortened(str(level), 10) for level in sizes.index])
            else:
                bins: Any = 24
                if len(cells) and (cells % 1 == 0).all() and np.ptp(cells) <= bins:
                    bins = np.arange(cells.min() - 0.5, cells.max() + 1)
                weights = counts[cells.index]
                axes.hist(cells.astype(float), bins, weights=weights, color=MAIN, rwidth=0.9)
                axes.set_yticks([])
                axes.spines["left"].set_visible(False)
            axes.locator_params("x", nbins=3, integer=True)
            axes.set_title(shortened(name, 20), loc="left", fontsize=9.5)
        for spare in panels.flat[len(names) :]:
            spare.remove()
        return finished(axes, "The variables' distributions")


def lag_plot(strengths: pd.DataFrame, edges: pd.DataFrame) -> Figure | None:
    """Strength by lag for the strongest pairs of series; links of a series to itself come last."""
    links = set(zip(edges["source"], edges["target"], edges["lag"]))
    tested = zip(strengths["source"], strengths["target"], strengths["lag"])
    strengths = strengths.assign(significant=[link in links for link in tested])
    own, size = strengths["source"] == strengths["target"], strengths["strength"].abs()
    ranked = strengths.assign(own=own, size=size)
    ranked = ranked.sort_values(["significant", "own", "size"], ascending=[False, True, False])
    found = ranked[ranked["significant"]] if ranked["significant"].any() else ranked
    pairs = list(dict.fromkeys(zip(found["source"], found["target"])))[:MOST_PANELS]
    if not pairs:
        return None
    across = min(len(pairs), 3)
    down = -(-len(pairs) // across)
    with chart(0.5 + 1.5 * down, down, across, sharey=True, squeeze=False) as panels:
        for axes, (source, target) in zip(panels.flat, pairs):
            rows = strengths[(strengths["source"] == source) & (strengths["target"] == target)]
            colours = [MAIN if kept else MUTED for kept in rows["significant"]]
            widths = np.where(rows["significant"], 0.7, 0.25)
            axes.bar(rows["lag"], rows["strength"], widths, color=colours)
            axes.axhline(0, color=MUTED, linewidth=0.8)
            axes.set_xlim(strengths["lag"].min() - 0.6, strengths["lag"].max() + 0.6)
            axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
            axes.set_title(f"{shortened(source, 14)} → {shortened(target, 14)}", fontsize=9.5)
        for spare in panels.flat[len(pairs) :]:
            spare.remove()
        axes.figure.supxlabel("lag, in steps", color=MUTED, fontsize=9.5)
        axes.figure.supylabel("strength", color=MUTED, fontsize=9.5)
        return finished(axes, "Strength by lag")


def series_plot(table: Table) -> Figure | None:
    """The first few series as they were read, thinned to what a page can show."""
    names = [name for name in table.types if name not in table.levels][:MOST_SERIES]
    if not names:
        return None
    rows = table.frame.iloc[:: -(-len(table.frame) // MOST_POINTS)]
    dated = table.time is not None and table.unit is None
    times = rows[table.time] if dated else rows.index
    with chart(0.4 + 0.95 * len(names), len(names), sharex=True, squeeze=False) as panels:
        for axes, name in zip(panels.flat, names):
            axes.plot(times, rows[name], color=MAIN, linewidth=0.9)
            axes.set_title(shortened(name), loc="left", fontsize=9.5)
        if times.dtype.kind == "M":
            axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
        axes.set_xlabel(table.time if dated else "row")
        return finished(axes, "The series")
