"""Bounds on a query that missing values leave open: its range over what they could have been.

A number is taken to lie within the range in which it was observed.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from whyfore.estimation.answer import hull
from whyfore.estimation.contrasts import Shift
from whyfore.estimation.efficient.targets import Target, names_of
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inference.intervals import Parts, Reading, combined, infer
from whyfore.estimation.missing.patterns import filled, incomplete, is_missing
from whyfore.estimation.nuisance.fits import fit_nuisance
from whyfore.estimation.plugin.conditionals import Conditionals
from whyfore.estimation.rows.data import Data
from whyfore.estimation.study import Study
from whyfore.query.syntax import Node

_ROWS, _CANDIDATES, _REPLICATES = 2000, 40, 100


def spanning(data: Data, case: Node, extremes: Iterable[Parts], level: float | None) -> Reading:
    """The bounds that some extreme estimates reach, and an interval that holds all of theirs."""
    readings = [infer(data, case, parts, level) for parts in extremes]
    values = [reading.value for reading in readings if reading.value is not None]
    return Reading(
        interval=hull([one.interval for one in readings]), bounds=(min(values), max(values))
    )


def corners(found: Sequence[Parts]) -> list[Parts]:
    """Each way to put every part at the least or the greatest of its estimates."""
    ordered = (sorted((one[part] for one in found), key=lambda e: e.value) for part in found[0])
    return [dict(zip(found[0], ends)) for ends in product(*((o[0], o[-1]) for o in ordered))]


def extreme_tables(data: Data, name: str) -> list[Data]:
    """The table with all of a variable's missing values at each level, or at either end."""
    column, missing = data.numbers(name), is_missing(data, name)
    seen = np.unique(column[~missing])
    return [
        filled(data, {name: (missing, v)}) for v in (seen if data.labels(name) else seen[[0, -1]])
    ]


def without_assumptions(data: Data, targets: Mapping[Any, Target]) -> list[Parts] | None:
    """Manski's bounds: a row shows its outcome under one arm, and only if both were observed."""
    ends: list[dict[Node, InfluenceEstimate]] = [{}, {}]
    for atom, target in targets.items():
        numeric = not all(data.labels(name) for name in names_of(target.doses + target.given))
        if numeric or target.mediators or target.within or incomplete(data, names_of(target.given)):
            return None
        study = Study(data, (), data.matching(target.given))
        seen = data.complete(target.outcome.names)
        values, shown = data.outcome(target.outcome), seen & data.matching(target.doses)
        limits = (values[seen].min(), values[seen].max()) if target.outcome.variable else (0, 1)
        for own, limit in zip(ends, limits):
            own[atom] = study.average(np.where(shown, values, limit)[study.rows])
    return corners(ends)


def over_covariates(
    data: Data, case: Node, targets: Mapping[Node, Target], covariates: Sequence[str]
) -> list[Parts] | None:
    """The regression of the complete cases, with each missing covariate at its worst and best.

    None if the query has a form that this does not serve.
    """
    first = next(iter(targets.values()))
    treatments, rng = names_of(first.doses), np.random.default_rng([data.seed, 6])
    alike = all(
        (t.outcome, names_of(t.doses), t.given) == (first.outcome, treatments, first.given)
        for t in targets.values()
    )
    discrete = all(map(data.labels, names_of(first.given)))
    if not (alike and discrete) or any(t.mediators for t in targets.values()):
        return None
    subgroup = data.matching(tuple(pair for pair in first.given if pair[0] not in treatments))
    study = Study(data, [*treatments, *covariates], subgroup, first.outcome.names)
    target = study.outcome(first.outcome)
    free = study.names if study.can_afford(study.names, target) else ()
    fit = fit_nuisance(study, study.names, target, treatments=treatments, free=free)
    multipliers = Conditionals(study, _REPLICATES, [data.seed, 6]).multipliers
    shares = data.counts * data.matching(first.given) * (1 if data.survey is None else data.survey)
    rows = _evenly(shares, np.nan_to_num(data.numbers(covariates[0]), nan=np.inf))
    values = np.column_stack([data.coded(name)[rows] for name in study.names])
    seen = study.predictors.values
    donors = seen[[*seen.argmin(axis=0), *seen.argmax(axis=0), *rng.choice(len(seen), _CANDIDATES)]]
    candidates = np.array([np.where(np.isnan(values), donor, values) for donor in donors])

    def means(predict: Callable[[np.ndarray], np.ndarray], at: np.ndarray) -> np.ndarray:
        """Targets by replicates by rows."""
        found = []
        for own in targets.values():
            moved = at.copy()
            for name, dose in own.doses:
                cells = moved[:, study.names.index(name)]
                cells[:] = cells + dose.step if isinstance(dose, Shift) else data.code(name, dose)
            found.append(predict(moved[None]))
        return np.array(found)

    single, every = fit.replicated(multipliers[:1]), fit.replicated(multipliers)
    tried = np.array([means(single, candidate)[:, 0] for candidate in candidates])
    unit = map(InfluenceEstimate, tried.mean(axis=(0, 2)).tolist(), np.eye(len(targets)))
    effects = combined(case, dict(zip(targets, unit)), InfluenceEstimate).errors @ tried
    extremes: list[Parts] = []
    for chosen in effects.argmin(axis=0), effects.argmax(axis=0):
        found = means(every, candidates[chosen, np.arange(len(rows))])
        replicates, own = found.mean(axis=2), found[:, 0]
        fitting = (replicates[:, 1:] - replicates[:, :1]) / _REPLICATES**0.5
        sampling = (own - replicates[:, :1]) / (len(rows) * min(study.size, _ROWS)) ** 0.5
        estimates = zip(targets, replicates[:, 0].tolist(), np.hstack([fitting, sampling]))
        extremes.append({a: InfluenceEstimate(v, e, replicated=True) for a, v, e in estimates})
    return extremes


def _evenly(shares: np.ndarray, along: np.ndarray) -> np.ndarray:
    """A systematic sample of the rows."""
    order = np.argsort(along, kind="stable")
    reached = np.cumsum(shares[order]) / shares.sum()
    return order[np.searchsorted(reached, (np.arange(_ROWS) + 0.5) / _ROWS)]
