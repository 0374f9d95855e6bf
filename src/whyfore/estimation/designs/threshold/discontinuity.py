"""`assume="continuity"`: the effect at a cutoff, by sharp or fuzzy regression discontinuity.

The value is the jump between local lines. The interval is the robust bias-corrected one of
Calonico, Cattaneo and Titiunik (2014), doi:10.3982/ECTA11757, so it is not centred on the value.
"""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.notes import Note
from whyfore.estimation.anderson_rubin import WEAK
from whyfore.estimation.designs.comparison import (
    Comparison,
    confounded,
    linear_terms,
)
from whyfore.estimation.designs.request import CONTINUITY, Request
from whyfore.estimation.designs.summary import THRESHOLD, StudyDesign
from whyfore.estimation.designs.threshold.bandwidth import has_mass_points
from whyfore.estimation.designs.threshold.density import density_test
from whyfore.estimation.designs.threshold.jumps import Jumps
from whyfore.estimation.designs.threshold.local_polynomial import Side, ratio_gradient
from whyfore.estimation.designs.threshold.reading import read_design, sides_of
from whyfore.estimation.designs.uncertainty import Uncertainty, interval_notes, p_in_words
from whyfore.estimation.efficient.plans import INCOMPLETE
from whyfore.estimation.figures import Figure, figure
from whyfore.estimation.missing.patterns import filled, is_missing, usual_value
from whyfore.estimation.result import Estimate
from whyfore.estimation.rows.clusters import (
    candidates_in,
    declared_clusters,
    evident_dependence,
    or_duplicates,
)
from whyfore.estimation.rows.data import COMPLETE_CASE
from whyfore.stats.multiplicity import holm
from whyfore.table.table import Table

_ALPHA, _BINS = 0.05, 20


def regression_discontinuity(request: Request) -> Estimate | None:
    if request.assume != CONTINUITY:
        return None
    found, running, positions = read_design(request)
    x, y = found.effect.treatment, found.effect.outcome
    cutoff = float(request.cutoff) if isinstance(request.cutoff, Real) else 0.0
    usable = found.rows & ~np.isnan(found.dose + found.outcome + positions)
    found = found if request.missing == COMPLETE_CASE else _for_every_row(found, usable)
    usable &= found.data.complete(found.covariates)
    lost = found.data.counts @ (found.rows & ~usable & ~_other_arm(found))
    clusters = None if request.cluster is False else _clusters(found.data.table, running)
    jumps = Jumps(*sides_of(found, running, cutoff, positions, usable, clusters))
    if clusters is None and request.cluster is None:
        whole = jumps.estimate(jumps.mixes[0])
        shown = evident_dependence(candidates_in(found.data.table), whole.errors, whole.weights)
        if not (isinstance(request.data, Table) and request.data.weights):  # counts were expanded
            shown = or_duplicates(found.data.table, shown)
        if shown:
            jumps = Jumps(*sides_of(found, running, cutoff, positions, usable, shown.clusters))
            found.notes.append(shown.note)
    sharp = not any(np.ptp(side.columns[:, 1]) for side in jumps.sides)
    where = f"{running} = {f'{cutoff:g}' if isinstance(request.cutoff, Real) else request.cutoff}"
    fields = _effect(found, jumps, sharp, where, request.level)
    design, remarks = _judged(found, jumps, running, cutoff)
    kind, whom = ("sharp", "") if sharp else ("fuzzy", " among those whom the cutoff moves")
    assumptions = [
        f"Continuity: but for {x}, the mean of {y} would not jump at {where}. Nothing else changes "
        "there, and no one picks their side.",
        "The answer holds at the cutoff, and says nothing of the effect far from it.",
        *[f"Monotonicity: crossing the cutoff moves everyone's {x} the same way."] * (not sharp),
    ]
    return Estimate(
        contrast=f"the effect {found.words} at {where}{whom}",
        estimand=f"{'effect' if sharp else 'complier effect'} of {x} on {y} at {where}",
        method=f"{kind} regression discontinuity: local lines, with the robust bias-corrected "
        "interval (Calonico, Cattaneo and Titiunik)",
        premise="continuity holds",
        remarks=(*fields.pop("remarks"), *remarks),
        assumptions=tuple(assumptions),
        adjustment=found.covariates or None,
        curve=_binned(jumps.sides, cutoff),
        graph=confounded([running, *found.covariates], found.effect),
        design=design,
        **fields,
        **found.fields(request, found.data.counts @ usable, lost),
    )


def _for_every_row(found: Comparison, usable: np.ndarray) -> Comparison:
    """Covariates only add precision. Losing rows to them might select on the outcome."""
    data = found.data
    holes = {name: usable & is_missing(data, name) for name in found.covariates}
    lacking = [name for name, own in holes.items() if own.any()]
    if dropped := [name for name in lacking if holes[name].sum() > INCOMPLETE * usable.sum()]:
        told = f"Left out {listed(dropped)}, which would only add precision, for missing values."
        found.notes.append(Note("covariates-incomplete", told, dropped))
    cells = {n: (holes[n], usual_value(data.numbers(n))) for n in lacking if n not in dropped}
    if cells:
        told = (
            f"The few missing values of {listed(cells)}, which only adds precision, were filled "
            "with a usual value."
        )
        found.notes.append(Note("covariates-incomplete", told, cells))
    kept = tuple(name for name in found.covariates if name not in dropped)
    return replace(found, data=filled(data, cells) if cells else data, covariates=kept)


def _clusters(table: Table, running: str) -> np.ndarray | None:
    """Where one series' clock is the score, stretches are short, so that a bandwidth holds many."""
    if running == table.time and table.clock is not None and table.clusters is None:
        return table.clock.blocks(round(len(table.frame) ** (1 / 3)))
    return declared_clusters(table)


def _other_arm(found: Comparison) -> np.ndarray:
    return np.isnan(found.dose) & ~np.isnan(found.data.numbers(found.effect.treatment))


def _effect(
    found: Comparison, jumps: Jumps, sharp: bool, where: str, level: float | None
) -> dict[str, Any]:
    """The fields of the answer: the outcome's jump over the treatment's."""
    x, data, mixes = found.effect.treatment, jumps.data, jumps.mixes
    outcome, first_stage = mixes @ jumps.plain
    if abs(first_stage) <= 1e-9 * np.nanmax(np.abs(found.dose)):
        raise WhyforeError(
            f"{x} does not change at {where}, so there is no jump; check the cutoff."
        )
    mix, value = ratio_gradient(mixes, jumps.plain), float(outcome / first_stage)
    centre = value + float(mix @ (jumps.corrected - jumps.plain))
    uncertainty = Uncertainty.of(data, jumps.estimate(mix))
    fields = uncertainty.fields(value, level, centre) | {"remarks": ()}
    fields["alternatives"] = (Figure("Bias-corrected estimate", centre, fields.get("interval")),)
    name = data.table.cluster or data.table.unit
    if data.clusters is not None and name:
        found.notes.extend(interval_notes(uncertainty, name, 0, len(np.unique(data.clusters))))
    if sharp:
        return fields
    stage = jumps.estimate(mixes[1])
    doubt = Uncertainty.of(data, stage)
    own = doubt.fields(float(first_stage), level, stage.value).get("interval")
    jumps.first_stage = Figure(f"Jump in {x}", float(first_stage), own)
    if level and stage.value**2 < WEAK * doubt.error**2:
        low, high = jumps.anderson_rubin(uncertainty.reach(level) / (uncertainty.error or 1))
        fields["interval"] = min(low, fields["interval"][0]), max(high, fields["interval"][1])
        reduced = jumps.estimate(mixes[0])
        against = Uncertainty.of(data, reduced).p_value(reduced.value) if math.isfinite(low) else 1
        fields["p_value"], fields["alternatives"] = max(fields["p_value"], against), ()
        fields["remarks"] = (f"But {x} hardly jumps at the cutoff, so the data say little.",)
        told = (
            f"The jump in {x} is only {jumps.first_stage}, so the interval also holds the "
            "Anderson-Rubin set. Check the cutoff."
        )
        found.notes.append(Note("weak-first-stage", told, x))
    return fields


def _judged(
    found: Comparison, jumps: Jumps, running: str, cutoff: float
) -> tuple[StudyDesign, list[str]]:
    """The design's diagnostics, and what the headline must add."""
    sides, (narrow, wide), remarks, tests = jumps.sides, jumps.bandwidths, [], {}
    below, above = (len(fit.kernel) for fit in jumps.lines)
    details = {
        "Bandwidth": f"{figure(narrow)} on each side, with {below:,} rows below and {above:,} "
        f"above; {figure(wide)} for the bias"
    }
    if jumps.first_stage:
        details[jumps.first_stage.label] = str(jumps.first_stage)
    details["Manipulation"] = f"Untested: {running} has too few values near the cutoff."
    if density := density_test(sides, wide):
        tests["manipulation"], said = density.p_value, p_in_words(density.p_value)
        details["Manipulation"] = f"No sign that the density of {running} jumps ({said})."
        density.bins["position"] += cutoff
        if density.p_value < _ALPHA:
            side = "above" if density.ratio > 1 else "below"
            details["Manipulation"] = f"Rows bunch just {side} the cutoff ({said})."
            remarks.append(f"But rows bunch just {side} the cutoff ({said}), so that is in doubt.")
            told = f"The density of {running} jumps at the cutoff, as if it had been manipulated."
            found.notes.append(Note("manipulation", told, running))
    if found.covariates:
        balance = _covariate_jumps(found, jumps)
        tests |= {f"a jump in {name}": p_value for name, p_value in balance.items()}
        held = holm(np.array(list(balance.values())))
        jumping = [name for name, p_value in zip(balance, held) if p_value < _ALPHA]
        details["Covariates that jump"] = listed(jumping) or "none"
        if jumping:
            remarks.append(f"The cutoff also brings a jump in {listed(jumping)}.")
            told = f"The two sides differ in {listed(jumping)}, so they may in other ways."
            found.notes.append(Note("covariate-jumps", told, jumping))
    if has_mass_points(sides):
        values = sum(np.count_nonzero(side.distinct < narrow) for side in sides)
        told = (
            f"{running} has mass points: {values:,} distinct values lie within the bandwidth, "
            "and the lines bridge the gap from the nearest to the cutoff."
        )
        found.notes.append(Note("mass-points", told, running))
    ends = [
        (
            cutoff + at,
            float(np.polyval((fit.operator @ side.columns[: len(fit.kernel), 0])[::-1], at)),
            up,
        )
        for up, side, fit in zip((False, True), sides, jumps.lines)
        for at in sorted((0.0, float(side.positions[len(fit.kernel) - 1])))
    ]
    lines = pd.DataFrame(ends, columns=["position", "value", "above"])
    return StudyDesign(
        THRESHOLD,
        details,
        tests,
        running=running,
        cutoff=cutoff,
        bandwidth=narrow,
        bias_bandwidth=wide,
        lines=lines,
        density=density.bins if density else None,
    ), remarks


def _covariate_jumps(found: Comparison, jumps: Jumps) -> dict[str, float]:
    """Each covariate's p-value for a jump of its own; over its labels, Bonferroni's."""
    columns, p_values = iter(np.eye(len(jumps.plain))[2:]), {}
    for name in found.covariates:
        own = [jumps.estimate(next(columns)) for _ in linear_terms(found.data, [name])]
        each = [Uncertainty.of(jumps.data, one).p_value(round(one.value, 9)) for one in own]
        p_values[name] = min([1.0, *(len(each) * p_value for p_value in each)])
    return p_values


def _binned(sides: list[Side], cutoff: float) -> pd.DataFrame:
    """The outcome's mean in bins of about equally many rows, none across the cutoff."""
    frames = []
    for above, side in enumerate(sides):
        count = min(_BINS, max(len(side.positions) // 5, 1))
        places = np.searchsorted(side.distances, side.distances) * count // len(side.positions)
        places = np.unique(places, return_inverse=True)[1]
        position, value = (
            np.bincount(places, side.weights * line) / np.bincount(places, side.weights)
            for line in (side.positions + cutoff, side.columns[:, 0])
        )
        bins = {"position": position, "value": value, "rows": np.bincount(places)}
        frames.append(pd.DataFrame(bins).assign(above=bool(above)))
    return pd.concat(frames).sort_values("position", ignore_index=True)
