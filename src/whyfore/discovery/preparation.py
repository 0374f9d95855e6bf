"""From a table to the sample that a learner can trust."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from whyfore.core.errors import WhyforeError, counted, listed
from whyfore.core.notes import Note
from whyfore.stats.missing import complete_cases, coverage_notes
from whyfore.stats.outliers import find_outliers, outlier_note
from whyfore.stats.sample import Sample
from whyfore.table.copies import Copies, keep_one_of_each
from whyfore.table.table import Table

MIN_ROWS = 5
MAX_VARIABLES = 20_000
_HEAD = 200
_MANY_VALUES = 50  # so many distinct values do not fall in the same order by chance
_EXACT = 1e-11  # the share of a variable's variance that rounding alone could leave unexplained


def prepare_sample(table: Table, keep: Collection[str] = ()) -> tuple[Sample, list[Note]]:
    """The usable variables, sorted by name, and notes on the data. `keep` are never left out."""
    table.require(keep)
    for name in keep:
        if name in table.set_aside and table.set_aside[name].code == "no-variation":
            raise WhyforeError(f"{name!r} {table.set_aside[name]}, so the data say nothing of it.")
    aside = {name: why for name, why in table.set_aside.items() if name not in keep}
    aside |= keep_one_of_each(table.copies, keep)
    sample = _sample_without(table, aside)
    ties: list[tuple[str, ...]] = []
    while True:
        # Huge values on the same rows would make any columns look like copies.
        outliers = find_outliers(sample)
        tame = sample.take(~outliers.rows) if outliers.names else sample
        if not (relation := _exact_relation(tame, [tie[-1] for tie in ties])):
            break
        if len(relation) == 2:  # the same measurement in other units
            aside |= keep_one_of_each((relation,), keep)
            sample = _sample_without(table, aside)
        elif Sample.from_table(table, relation).discrete.all():
            ties.append(relation)  # common among discrete variables, whose tests allow for it
        else:
            raise WhyforeError(
                f"{listed(map(repr, relation), 12)} are tied by an exact linear relation, which "
                "makes any search mislead; leave one of them out (`columns` chooses variables)."
            )

    if groups := _same_ranks(sample, keep):
        aside |= keep_one_of_each(groups, keep)
        sample = _sample_without(table, aside)

    notes = list(table.reading_notes)
    notes += [Note("set-aside", f"Set aside {name}: it {aside[name]}.", name) for name in aside]
    for tie in ties:
        text = (
            f"Each of {listed(tie, 12)} follows exactly from the others, so edges near them may be "
            "missed. If they are the levels of one category, give them as one column."
        )
        notes.append(Note("deterministic-relation", text, tie))
    notes += [*coverage_notes(sample), *outlier_note(outliers.names)]
    if sample.size <= len(sample.names):
        text = (
            f"With {counted(sample.size, 'row')} for {len(sample.names):,} variables, only strong "
            "edges can be found, so the graph is sparser than the truth may be."
        )
        notes.append(Note("few-rows", text))
    return sample, notes


def serial_note(sample: Sample) -> list[Note]:
    """A sentence if the rows look like steps in time, which would make many false edges."""
    head = sample.values[:_HEAD, np.flatnonzero(sample.levels == 0)[:_HEAD]]
    if len(head) < _HEAD // 4 or sample.counts is not None:
        return []
    # Sorting the rows smooths the variable sorted by, but seldom most of them.
    smooth = np.diff(head, axis=0).var(axis=0) < 0.3 * head.var(axis=0)
    advice = "If the rows are steps in time, name the `time` column, or give `max_lag`."
    found = "Most variables are autocorrelated from row to row, which makes false edges."
    serial = smooth.sum() > max(len(smooth) / 2, 1)
    return [Note("autocorrelated-rows", f"{found} {advice}")] if serial else []


def _same_ranks(sample: Sample, keep: Collection[str]) -> Copies:
    """Groups of columns that are one measurement on several scales, such as its logarithm."""
    if sample.clock is not None:
        return ()
    # Such columns rise and fall at the same rows, or at the opposite ones.
    steps = np.diff(sample.values[:_HEAD].astype(float), axis=0).T
    rises, falls, alike = steps > 0, steps < 0, defaultdict(list)
    for column in np.flatnonzero(sample.levels == 0).tolist():
        alike[min(rises[column].tobytes(), falls[column].tobytes())].append(column)
    groups = [group for group in alike.values() if len(group) > 1]
    for rows in (_HEAD, None):  # the first rows rule out nearly every column
        alike = defaultdict(list)
        for column in (column for group in groups for column in group):
            alike[_rank_key(sample.values[:rows, column])].append(column)
        groups = [group for key, group in alike.items() if key and len(group) > 1]
    named = (tuple(sample.names[column] for column in group) for group in groups)
    return tuple(group for group in named if len({*group} & {*keep}) < 2 and group != sample.names)


def _rank_key(column: np.ndarray) -> bytes:
    """The same for columns that rise or fall together. Empty where that could be a coincidence."""
    seen = ~np.isnan(column)
    values, ranks = np.unique(column[seen], return_inverse=True)
    steps = np.diff(ranks)
    if len(values) < _MANY_VALUES or steps.min() >= 0 or steps.max() <= 0:  # as any two trends do
        return b""
    return seen.tobytes() + min(ranks.tobytes(), (len(values) - 1 - ranks).tobytes())


def _sample_without(table: Table, aside: dict[str, Note]) -> Sample:
    names = sorted(name for name in table.types if name not in aside)
    if table.rows < MIN_ROWS:
        raise WhyforeError(f"Discovery needs at least {MIN_ROWS} rows, not {table.rows}.")
    if len(names) < 2:
        why = f" ({listed(f'{name} {why}' for name, why in aside.items())})" if aside else ""
        raise WhyforeError(f"Discovery needs two variables, but has {len(names)}{why}.")
    if len(names) > MAX_VARIABLES:
        raise WhyforeError(f"{len(names):,} variables are past the limit of {MAX_VARIABLES:,}.")
    sample = Sample.from_table(table, names)
    return sample.take(~np.isnan(sample.values).all(axis=1)) if sample.has_missing else sample


def _exact_relation(sample: Sample, besides: list[str]) -> tuple[str, ...]:
    """Some variables of which each is a linear function of the others, if there are any."""
    ordered = np.flatnonzero(sample.levels <= 2).tolist()  # the codes of a category mean nothing
    ordered = [column for column in ordered if sample.names[column] not in besides]
    if len(ordered) < len(sample.names):
        sample = sample.select(ordered)
    if not sample.has_missing:
        return tuple(sample.names[column] for column in _dependent_columns(sample))
    # Look among the fullest columns, and then among more, for as long as enough rows are whole.
    missing = np.isnan(sample.values)
    fullest = np.argsort(missing.sum(axis=0), kind="stable")
    whole_rows = np.logical_and.accumulate(~missing[:, fullest], axis=1).sum(axis=0)
    width = np.count_nonzero(whole_rows > np.arange(len(fullest)) + 20)
    suspects = np.sort(fullest[:width])
    for _ in range(2):  # the second round confirms the relation on all the rows that have it
        if len(suspects):
            part = complete_cases(sample.select(suspects))
            suspects = suspects[_dependent_columns(part)]
    return tuple(sample.names[column] for column in suspects)


def _dependent_columns(sample: Sample) -> list[int]:
    rows, width = sample.values.shape
    if width < 2 or rows < MIN_ROWS:
        return []
    correlation = sample.correlation
    if rows <= width + 1:  # too few rows to tell a relation from chance, unless it is a copy
        for column in range(1, width if rows > 20 else 0):
            row = correlation[column, :column]
            if max(row.max(), -row.min()) > 1 - _EXACT:
                return [int(np.abs(row).argmax()), column]
        return []
    from scipy.linalg import lapack

    factor, failed_at = lapack.dpotrf(correlation.T, lower=True, clean=False)
    pivots = factor.diagonal()[: failed_at - 1 if failed_at else width] ** 2
    column = int(np.append(pivots < _EXACT, True).argmax())
    if column == width:
        return []
    weights = np.linalg.solve(correlation[:column, :column], correlation[:column, column])
    return [*np.flatnonzero(np.abs(weights) > 1e-5).tolist(), column]
