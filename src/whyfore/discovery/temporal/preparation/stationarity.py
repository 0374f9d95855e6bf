"""Making series stationary enough to test, with notes on what was done."""

from dataclasses import dataclass, replace

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.discovery.temporal.preparation.heavy_tails import effective_share, ranked_if_clearer
from whyfore.discovery.temporal.structural.window import Size
from whyfore.stats.sample import Sample
from whyfore.stats.time_series.autoregression import Autoregressions
from whyfore.stats.time_series.detrending import MIN_ROWS, DeterministicTerms
from whyfore.stats.time_series.lagging import interpolated_scores
from whyfore.stats.time_series.unit_roots import cointegrated, has_unit_root, may_have_unit_root
from whyfore.table.clock import Clock

_NOTHING_LEFT = 1e-7  # the share of a series' variance
_DIFFERENCED = (
    "Differenced {}: a series with a unit root (like a random walk) has spurious trends, so its "
    "links are those of its changes from step to step."
)
_COINTEGRATED = (
    "Kept {} in levels, not differenced: despite a possible unit root, the levels seem "
    "cointegrated (tied to other series), and differences would lose that."
)
_POSSIBLE_UNIT_ROOT = (
    "Kept {} in levels, not differenced, as a unit root is possible but not clear; the tests "
    "allow for it through each series' own past."
)
_DETERMINISTIC = (
    "Nothing is left of {} once trends and seasons are removed, so it is allowed for in every "
    "test, but its own links cannot be told from the calendar's and are not drawn."
)


@dataclass(frozen=True, eq=False)
class Stationary:
    """A sample with a clock, in its own units. The masks run over its series.

    Attributes:
        differenced: the series whose values are now their changes.
        unit_root: those that may have one, but were kept as levels.
        used_dof: the degrees of freedom that trends and seasons used up.
        effective_share: the effective sample size, as a share of the rows.
        ranked: whether some series are now the normal scores of their ranks.
    """

    sample: Sample
    differenced: np.ndarray
    unit_root: np.ndarray
    used_dof: int = 0
    notes: tuple[Note, ...] = ()
    effective_share: float = 1.0
    ranked: bool = False

    @property
    def size(self) -> Size:
        return Size(1 - self.used_dof / len(self.sample.values), self.effective_share)


def make_stationary(sample: Sample, clock: Clock, detrend: bool, may_rank: bool) -> Stationary:
    """Remove deterministic terms, and difference random walks that are not cointegrated."""
    numeric, every = np.flatnonzero(~sample.discrete), np.array(sample.names, object)
    differenced, unit_root, constant, tied = np.zeros((4, len(every)), bool)
    if not detrend or not len(numeric) or np.count_nonzero(clock.history) < MIN_ROWS:
        return Stationary(sample, differenced, unit_root)
    terms, names = DeterministicTerms(sample.values[:, numeric], clock), every[numeric].tolist()
    notes = terms.note(names)
    if may_have_unit_root(terms).any():
        terms.allow_for_line()
        unit_root[numeric] = may_have_unit_root(terms)
        tied[numeric] = cointegrated(terms, unit_root[numeric])
        differenced[numeric] = has_unit_root(terms) & ~tied[numeric]
        if not notes and not differenced.all():
            text = "Removed a linear trend from every series, as some may drift."
            notes.append(Note("detrended", text, names))
    constant[numeric] = terms.rest.var(axis=0) < _NOTHING_LEFT
    differenced, unit_root = differenced & ~constant, unit_root & ~constant & ~differenced

    if terms.size or differenced.any():
        values = sample.values.copy(order="F")
        values[:, numeric] = terms.removed_from(values[:, numeric])
        values[:, constant] = 0
        values[1:, differenced] = np.diff(values[:, differenced], axis=0)
        sample = replace(sample, values=values)
        sample = sample.take(clock.history > 0) if differenced.any() else sample
    possible = [
        Note("differenced", _DIFFERENCED, every[differenced]),
        Note("cointegrated", _COINTEGRATED, every[unit_root & tied]),
        Note("possible-unit-root", _POSSIBLE_UNIT_ROOT, every[unit_root & ~tied]),
        Note("deterministic-series", _DETERMINISTIC, every[constant]),
    ]
    for note in (note for note in possible if note.variables):
        notes.append(Note(note.code, note.format(listed(note.variables, 5)), note.variables))
    found = Stationary(sample, differenced, unit_root, terms.size, (*notes,))
    return _allow_for_tails(found, terms.past, may_rank)


def _allow_for_tails(found: Stationary, past: Autoregressions, may_rank: bool) -> Stationary:
    """Turn to ranks if that is allowed and helps, and discount heteroskedastic rows."""
    sample, notes = found.sample, found.notes
    if (clock := sample.clock) is None or np.count_nonzero(clock.history) < MIN_ROWS:
        return found
    sample, ranked = ranked_if_clearer(sample, clock) if may_rank else (sample, [])
    if ranked:
        text = f"Used the ranks of {listed(ranked, 5)}, as outliers or skew hide their links."
        notes += (Note("ranked-series", text, ranked),)
        past = Autoregressions(interpolated_scores(sample.values), clock)
    if (share := effective_share(past)) < 1:
        text = (
            "The series are heteroskedastic together (calm and wild at the same times), which "
            f"makes spurious links, so linear tests count each row as {share:.2g} of one."
        )
        notes += (Note("shared-heteroskedasticity", text),)
    return replace(found, sample=sample, notes=notes, effective_share=share, ranked=bool(ranked))
