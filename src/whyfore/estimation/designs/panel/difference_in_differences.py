"""`assume="parallel-trends"`: the effect on the treated, under staggered adoption."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError, counted, listed, require_choice
from whyfore.core.notes import Note
from whyfore.estimation.designs.comparison import (
    Comparison,
    compared,
    confounded,
    covariates_of,
    effect_in,
)
from whyfore.estimation.designs.panel.aggregates import EVENTS, OVERALL, Aggregates
from whyfore.estimation.designs.panel.group_time import Cells, cells_of
from whyfore.estimation.designs.panel.imputing import IMPUTING, completed_units
from whyfore.estimation.designs.panel.layout import Group, Panel, lay_out
from whyfore.estimation.designs.panel.nuisance import Baselines
from whyfore.estimation.designs.panel.trends import earlier_trends, violations
from whyfore.estimation.designs.request import PARALLEL_TRENDS, Request
from whyfore.estimation.designs.summary import PANEL, StudyDesign
from whyfore.estimation.designs.uncertainty import (
    FEW_TREATED,
    Uncertainty,
    interval_notes,
    p_in_words,
)
from whyfore.estimation.figures import figure, span
from whyfore.estimation.result import Estimate
from whyfore.table.table import Table

NEVER, NOT_YET = "never-treated", "not-yet-treated"
_ALPHA, _POOR_OVERLAP = 0.05, 0.1  # the latter of the comparisons' effective size, unadjusted


def difference_in_differences(request: Request) -> Estimate | None:
    if request.assume != PARALLEL_TRENDS:
        return None
    found = _read(request)
    found, *others = completed_units(found) if request.missing in IMPUTING else [found]
    table, effect = found.data.table, found.effect
    panel = _with_long_base(lay_out(found, request.cluster is not False))
    comparison = _comparison(found, panel, request.comparison)
    last = len(panel.steps) - 1

    def pool_of(group: Group) -> slice:
        return panel.after(last if comparison == NEVER else group.start)

    def aggregates(own: Comparison) -> Aggregates:
        baselines = Baselines(own, panel, pool_of(panel.groups[0])) if own.covariates else None

        def compare(group: Group) -> Cells:
            baseline = baselines.at(group.base) if baselines else None
            return cells_of(panel, group, pool_of(group), baseline)

        return Aggregates(own.data, panel, compare)

    means = aggregates(found)
    if not means.totals[OVERALL]:
        raise _no_comparison(found)
    known = means.pooled(map(aggregates, others))
    cohorts, exposure = _cohorts(table, panel, means)
    design, remarks = _judged(found, means, known, request.level, cohorts, exposure)
    _add_notes(found, panel, means, known[OVERALL])
    given = f", given {listed(found.covariates)}" * bool(found.covariates)
    method = "doubly robust " * bool(given) + "difference-in-differences "
    long_base = panel.groups[0].span > 1
    method += "from the mean before adoption" if long_base else "(Callaway and Sant'Anna)"
    return Estimate(
        contrast=f"the average effect on the treated {found.words}",
        method=f"{method}, against {comparison} units",
        premise="trends are parallel",
        remarks=remarks,
        assumptions=(
            f"Parallel trends: without the treatment, the mean of {effect.outcome} would have "
            f"changed as much in treated as in {comparison} units{given}.",
            "No anticipation: the treatment has no effect before it starts.",
            f"No spillover: one {table.unit}'s treatment does not affect another.",
        ),
        adjustment=found.covariates or None,
        curve=_event_study(means, known, request.level),
        graph=confounded([str(table.unit), str(table.time), *found.covariates], effect),
        design=design,
        **known[OVERALL].fields(float(means.values[OVERALL]), request.level),
        **found.fields(request, int(np.count_nonzero(means.used)), panel.lost),
    )


def _read(request: Request) -> Comparison:
    effect = effect_in(
        request,
        ("ETT", "ATT"),
        "Parallel trends give only the effect on the treated; ask for ATT(treatment, outcome).",
    )
    table = request.data
    if not isinstance(table, Table) or table.unit is None or table.time is None:
        raise WhyforeError(
            "Difference-in-differences follows units over time; name the two columns with "
            "read_table(..., unit=, time=), or --unit and --time."
        )
    found = compared(request, effect, covariates_of(request, effect, (table.unit, table.time)))
    if not found.arms:
        raise WhyforeError(
            f"{found.effect.treatment} has more than two values, and adoption needs a treated and "
            f"an untreated one; make it 1 from the period in which a unit adopts, else 0."
        )
    return found


def _with_long_base(panel: Panel) -> Panel:
    """A few units that adopt at once are too noisy in any one period, so all earlier ones serve."""
    group, *others = panel.groups
    count = group.units.stop if panel.clusters is None else len({*panel.clusters[group.units]})
    if others or count >= FEW_TREATED or np.isnan(panel.outcome[: group.base + 1]).any():
        return panel
    return replace(panel, groups=(replace(group, span=group.base + 1),))


def _comparison(found: Comparison, panel: Panel, asked: str | None) -> str:
    """The never-treated, unless they are so few that later adopters must help."""
    never = panel.after(len(panel.steps) - 1)
    count = never.stop - never.start
    if panel.starts[0] == panel.starts[-1]:
        raise _no_comparison(found)
    if asked is None:
        staggered = panel.groups[0].start < panel.groups[-1].start
        return NOT_YET if count < FEW_TREATED and staggered else NEVER
    require_choice(asked, (NEVER, NOT_YET), "a comparison")
    if asked == NEVER and not count:
        raise WhyforeError(
            f"Every {found.data.table.unit} is treated in the end, so there is no untreated "
            f'comparison that stays so; use comparison="{NOT_YET}".'
        )
    return asked


def _no_comparison(found: Comparison) -> WhyforeError:
    return WhyforeError(
        f"There is no untreated comparison: no {found.data.table.unit} is seen untreated both "
        "before and after another adopts, so the effect cannot be told from the passage of time. "
        "Bring units that adopt later, or never."
    )


def _event_study(
    means: Aggregates, known: Mapping[int, Uncertainty], level: float | None
) -> pd.DataFrame:
    """The band holds for all event times at once, by Šidák's inequality."""
    rows = [row for row in known if row >= EVENTS]
    values, columns = means.values[rows], dict[str, np.ndarray]()
    for prefix, power in ("", 1), ("band_", 1 / max(len(rows), 1)):
        reach = np.array([known[row].reach(level**power) if level else np.nan for row in rows])
        columns |= {f"{prefix}low": values - reach, f"{prefix}high": values + reach}
    return pd.DataFrame(
        {
            "event_time": means.events[np.array(rows, int) - EVENTS],
            "value": values,
            **columns,
            "standard_error": [known[r].error if known[r].freedom else np.inf for r in rows],
            "units": means.units[rows],
        }
    )


def _cohorts(table: Table, panel: Panel, means: Aggregates) -> tuple[pd.DataFrame, float]:
    """The group-time effects, and the mean number of periods from the base to a treated one."""
    periods, sizes, gains, counts = map(np.concatenate, zip(*means.group_time))
    lengths = [len(own[0]) for own in means.group_time]
    starts, bases = np.repeat(
        [(group.start, group.base) for group in panel.groups], lengths, axis=0
    ).T
    exposure = (sizes * (periods - bases).clip(min=0)).sum() / means.totals[OVERALL]
    exposure += (panel.groups[0].span - 1) / 2
    keys, cell = np.unique((starts * len(panel.steps) + periods)[sizes > 0], return_inverse=True)
    sizes, gains, counts = (np.bincount(cell, one[sizes > 0]) for one in (sizes, gains, counts))
    starts, periods = np.divmod(keys, len(panel.steps))
    times = table.frame[table.time].to_numpy()[panel.period_rows]
    columns = {"cohort": times[starts], "time": times[periods]}
    columns["event_time"] = panel.steps[periods] - panel.steps[starts]
    return pd.DataFrame({**columns, "value": gains / sizes, "units": counts.astype(int)}), exposure


def _judged(
    found: Comparison,
    means: Aggregates,
    known: Mapping[int, Uncertainty],
    level: float | None,
    cohorts: pd.DataFrame,
    exposure: float,
) -> tuple[StudyDesign, tuple[str, ...]]:
    """The design's diagnostics, and what the headline must add."""
    count = len({group.start for group in means.panel.groups})
    details = {
        "Adoption": f"{counted(means.units[OVERALL], 'unit')}, in {counted(count, 'cohort')}"
    }
    details["Earlier trends"] = "Untested: that needs two periods before adoption."
    fields: dict[str, Any] = {}
    remarks: tuple[str, ...] = ()
    if (p_value := earlier_trends(means, known)) is not None:
        fields["tests"], said = {"earlier trends": p_value}, p_in_words(p_value)
        details["Earlier trends"] = f"No sign that they differed ({said})."
        if p_value < _ALPHA:
            details["Earlier trends"] = f"They differed ({said})."
            remarks = (f"But trends differed before the treatment ({said}), so that is in doubt.",)
            told = "Treated and comparison units were already drifting apart; see the event study."
            found.notes.append(Note("earlier-trends-differ", told, found.effect.outcome))
    if level and (robust := violations(means, known, level, exposure)):
        fields["violations"], fields["breakdown"] = robust
        ends = robust[0].to_numpy()
        details["Sensitivity"] = (
            "If trends part in each later period by as much as they did in any earlier one, the "
            f"interval is {span(tuple(ends[ends[:, 0] == 1][0, 1:]))}."
        ) + f" It holds 0 from {figure(robust[1])} times that." * bool(0 < robust[1] < np.inf)
    return StudyDesign(PANEL, details, cohorts=cohorts, **fields), remarks


def _add_notes(found: Comparison, panel: Panel, means: Aggregates, overall: Uncertainty) -> None:
    table, notes = found.data.table, found.notes
    name = str(table.unit if panel.clusters is None else table.cluster)
    notes += interval_notes(overall, name, means.treated[OVERALL], means.errors.shape[1])
    treated = (np.arange(len(panel.steps))[:, None] >= panel.starts) & ~np.isnan(panel.outcome)
    if alone := int(np.count_nonzero(treated & ~means.used)):
        told = (
            f"The answer leaves out {counted(alone, 'treated unit-period')} in which no untreated "
            "unit is left to compare with."
        )
        notes.append(Note("periods-without-comparison", told, str(table.time)))
    if (panel.rows < 0).any() or panel.lost:
        told = (
            "The panel is unbalanced, so each change is from the units seen at both its ends. That "
            "assumes that being absent does not depend on the change."
        )
        notes.append(Note("unbalanced-panel", told, [str(table.unit), str(table.time)]))
    weights = panel.weights[means.donors]
    effective = 1 / means.squares[1, OVERALL]
    unadjusted = weights.sum() ** 2 / (weights @ weights) if panel.clusters is None else 0
    if found.covariates and effective < _POOR_OVERLAP * unadjusted:
        told = (
            "Overlap is poor, so the answer rests on few untreated units that are like the treated."
        )
        notes.append(Note("poor-overlap", told, found.covariates))
