"""Multiple imputation of a panel's covariates, whose absence may depend on the outcome."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from whyfore.core.errors import counted
from whyfore.estimation.designs.comparison import Comparison
from whyfore.estimation.designs.panel.layout import lay_out, numbered
from whyfore.estimation.designs.panel.within import demeaned
from whyfore.estimation.missing.handling import FEWEST_SEEN, imputation_note
from whyfore.estimation.missing.imputation import Imputation, Roles
from whyfore.estimation.missing.patterns import Cells, filled, incomplete, is_missing
from whyfore.estimation.missing.preparation import AT_RANDOM
from whyfore.estimation.rows.data import AUTO, Data
from whyfore.stats.standardising import standardised
from whyfore.table.schema import BINARY, CONTINUOUS, NOMINAL, ColumnType, Schema
from whyfore.table.table import Table

IMPUTING = AUTO, AT_RANDOM  # the policies
_MOST_COHORTS, _MOST_STRETCHES = 4, 5
_IMPUTATIONS, _FOR_EACH_SHARE = (3, 10), 50  # one for every 2% of the rows that are incomplete


def gathered(data: Data, sources: Mapping[str, tuple[str, np.ndarray]]) -> Data:
    """New columns, each from some rows of an old one. The row -1 gives a missing value."""
    frame = pd.DataFrame(
        {new: data.table.frame[old].array.take(rows) for new, (old, rows) in sources.items()}
    )
    table = Table(frame, Schema({new: data.table.schema[old] for new, (old, _) in sources.items()}))
    lines = [np.append(data.numbers(old), np.nan)[rows] for old, rows in sources.values()]
    sample = replace(Data.of(table).sample, values=np.array(lines).T)
    return replace(data, table=table, sample=sample, survey=None, clusters=None)


def completed_units(found: Comparison) -> list[Comparison]:
    """The comparison, imputed several times if some unit has no covariate from before adoption.

    The sampler takes independent rows, so it is given one for each unit.
    """
    if not found.data.sample.has_missing or not found.covariates:
        return [found]
    panel = lay_out(replace(found, covariates=(), notes=[]), False)
    before = (np.arange(len(panel.steps))[:, None] < panel.starts) & (panel.rows >= 0)
    units, sources = np.arange(len(panel.starts)), {}
    for name in found.covariates:
        seen = before & ~is_missing(found.data, name)[panel.rows]
        sources[name] = name, np.where(seen.any(axis=0), panel.rows[seen.argmax(axis=0), units], -1)
    treated = panel.starts < len(panel.steps)
    order = numbered(panel.starts)[1]
    cohorts = order * _MOST_COHORTS // (order[treated].max() + 1)
    outcomes = pd.DataFrame(panel.outcome)
    stretch = outcomes.index * _MOST_STRETCHES // len(outcomes)
    means = outcomes.sub(outcomes.mean(axis=1), axis=0).groupby(stretch).mean().dropna(how="all")
    level, *later = means.to_numpy()
    late = [numbered(cohorts)[1], level, *(line - level for line in later)]
    data, results = gathered(found.data, sources), []
    for cells in _draws(found, data, late):
        own = {}
        for name, (holes, values) in cells.items():
            mask = before[:, holes]
            own[name] = panel.rows[:, holes][mask], np.broadcast_to(values, mask.shape)[mask]
        results.append(replace(found, data=filled(found.data, own)))
    return results or [found]


def _draws(found: Comparison, data: Data, late: Sequence[np.ndarray]) -> Iterator[Cells]:
    """Values for the covariates in `data`, given the cohort and then the outcomes in `late`.

    There are none if nothing is missing, or a covariate is too seldom seen.
    """
    names = list(data.sample.names)
    lacking = incomplete(data, names)
    if not lacking or min(data.complete([name]).sum() for name in lacking) < FEWEST_SEEN:
        return
    table, added = data.table, dict[str, np.ndarray]()
    for line in (line for line in late if pd.Series(line).std() > 0):
        levels = tuple(range(line.max() + 1)) if line.dtype.kind == "i" else ()
        kind = BINARY if len(levels) == 2 else NOMINAL if levels else CONTINUOUS
        added[name := f"\0{len(added)}"] = line
        table = table.with_columns({name: line}, ColumnType(kind, levels))
    values = np.asfortranarray(np.column_stack([data.sample.values, *added.values()]))
    data = replace(data, table=table, sample=replace(Data.of(table).sample, values=values))
    roles = Roles(names, [*added], [*added][:1], None, {})
    count = _noted(found, lacking, ~data.complete(lacking), "unit")
    for cells in islice(Imputation(data, roles, data.complete(())), count):
        yield {name: cells[name] for name in lacking}


def completed_terms(
    found: Comparison, dose: np.ndarray, terms: np.ndarray, kept: np.ndarray
) -> Iterator[np.ndarray]:
    """The covariates' terms by rows, imputed several times if a `kept` row lacks some.

    The incomplete terms are drawn together, from their regression on the treatment, the outcome
    and the other terms, with the design's own fixed effects. A flat prior on a unit's effect gives
    the contrasts within it their right spread, however few its rows.
    """
    table, holes = found.data.table, np.isnan(terms[:, kept])
    lacking, whole = holes.any(axis=1), ~holes.any(axis=0)
    assert table.clock is not None
    if whole.all():
        yield terms
        return
    clock = (table.clock.run, table.clock.step)[: 1 + bool(table.time)]
    factors = [numbered(codes[kept])[1] for codes in clock]
    given = np.vstack([dose, found.outcome, terms[~lacking]])[:, kept]
    free = whole.sum() - len(given) - sum(len(np.unique(codes[whole])) for codes in factors)
    if free < FEWEST_SEEN:
        yield terms
        return
    block = np.nan_to_num(terms[lacking][:, kept] - np.nanmean(terms[lacking], 1, keepdims=True))
    lines = demeaned(np.vstack([block, standardised(given.T).T]), whole + 1e-9, factors)
    own, given = lines[: len(block)], lines[len(block) :]
    inverse = np.linalg.pinv((given * whole) @ given.T, 1e-10, hermitian=True)
    residuals = own - (own * whole) @ given.T @ inverse @ given
    spread = _root((residuals * whole) @ residuals.T / free)
    units, random = factors[0], np.random.default_rng([found.data.seed, 5])
    sizes = np.bincount(units, whole).clip(1)
    for _ in range(_noted(found, incomplete(found.data, table.columns), ~whole, "row")):
        noise = random.normal(size=block.shape)
        noise += (random.normal(size=(len(block), len(sizes))) / np.sqrt(sizes))[:, units]
        noise += random.normal(size=(len(block), len(given))) @ _root(inverse).T @ given
        drawn = terms.copy()
        drawn[np.ix_(lacking, kept)] = np.where(whole, block, block - residuals + spread @ noise)
        yield drawn


def _root(covariance: np.ndarray) -> np.ndarray:
    sizes, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(sizes.clip(0))


def _noted(found: Comparison, names: Sequence[str], lacking: np.ndarray, noun: str) -> int:
    """How many imputations to make, once a note says so."""
    names = [name for name in names if name not in (found.effect.treatment, found.effect.outcome)]
    count = int(np.clip(_FOR_EACH_SHARE * lacking.mean(), *_IMPUTATIONS))
    found.notes.append(imputation_note(names, counted(lacking.sum(), noun), count))
    return count
