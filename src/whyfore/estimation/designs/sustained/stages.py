"""One step of the sequential regression: a treatment that is set, or units that are lost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from whyfore.estimation.nuisance.fits import Cells, fit_nuisance
from whyfore.estimation.nuisance.positivity import truncation
from whyfore.estimation.rows.data import Data
from whyfore.estimation.study import Study
from whyfore.stats.regression.fit import Regression
from whyfore.stats.standardising import standardised

_ROWS_PER_CELL, _FEWEST = 20, 6
_ALPHA = 0.005


@dataclass(frozen=True, eq=False)
class Stage:
    """Among the units `at_risk`, those that `stay` are compared, given the `names`.

    Attributes:
        ratios: for each unit, its probability under the strategy over that as observed.
        treatment, doses: the column that is set, and its value in each unit, as in `Data.coded`.
    """

    wave: int
    at_risk: np.ndarray
    stay: np.ndarray
    names: Sequence[str]
    ratios: np.ndarray
    treatment: str | None = None
    doses: np.ndarray | None = None


def probability_of(
    data: Data, names: Sequence[str], rows: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """For each of the rows, the cross-fitted probability that `target` holds."""
    study = Study(data, names, rows)
    cells = math.prod(len(data.labels(name)) for name in names)
    fit = fit_nuisance(
        study,
        names
        if min(study.counts @ target[rows], study.counts @ ~target[rows]) >= _FEWEST / 2
        else (),
        target[rows] * 1.0,
        probability=True,
        saturated=0 < cells * _ROWS_PER_CELL <= study.size,
        robust=True,
    )
    return fit.cross_fitted()


def density_ratio(
    data: Data, names: Sequence[str], treatment: str, rows: np.ndarray, doses: np.ndarray
) -> np.ndarray:
    """The odds that a unit's row is from a copy of the table with the doses changed.

    That is the changed dose's density over the observed one's (Díaz and others, section 5.4).
    """
    places, table = np.flatnonzero(rows), data.table
    both, columns = np.tile(places, 2), [*names, treatment]
    frame = (
        table.frame[[*columns, *filter(None, [table.weights])]].iloc[both].reset_index(drop=True)
    )
    frame[treatment] = np.append(data.numbers(treatment)[places], doses[places])
    schema = type(table.schema)({name: table.schema[name] for name in columns})
    table = replace(table, frame=frame, schema=schema, cluster=None, _labels=None)
    stacked = replace(
        data,
        table=table,
        sample=Data.of(table).sample,
        survey=None if data.survey is None else data.survey[both],
        clusters=both if data.clusters is None else data.clusters[both],
    )
    changed = np.arange(len(both)) >= len(places)
    share = probability_of(stacked, columns, np.ones(len(both), bool), changed)[: len(places)]
    return share / np.maximum(1 - share, truncation(data.counts[places].sum(), 0.5))


def is_predictable(data: Data, stage: Stage, errors: np.ndarray) -> bool:
    """Whether the errors' mean departs from 0 with the stage's history, by a robust score test."""
    names = [*filter(None, [stage.treatment]), *stage.names]
    counts, errors = data.counts[stage.stay], errors[stage.stay] * data.sampling(stage.stay)
    lines = [standardised(data.coded(name)[stage.stay], counts) for name in names]
    products = [line * other for line in lines for other in (line, lines[0])][1:]
    terms = np.array([np.ones(len(errors)), *lines, *products]) * errors
    score = terms @ counts
    solved, _, rank, _ = np.linalg.lstsq((terms * counts) @ terms.T, score, rcond=1e-9)
    return bool(rank and chdtrc(rank, score @ solved) < _ALPHA)


class Regressed:
    """A stage's regression of the next stage's pseudo-outcome.

    Attributes:
        own: the cross-fitted prediction of each unit that stays, as it was.
        set: that of each unit at risk, under the strategy.
    """

    def __init__(self, data: Data, stage: Stage, target: np.ndarray) -> None:
        self.stage, treatments = stage, [stage.treatment] if stage.treatment else []
        study = Study(data, names := [*treatments, *stage.names], stage.stay, arms=treatments)
        self.weights, target = study.weights, target[stage.stay]
        fit: Any = fit_nuisance(
            study,
            names if study.counts.sum() >= _FEWEST else (),
            target,
            treatments=treatments,
            free=names if study.can_afford(names, target) else (),
            smooth=treatments,
            robust=True,
        )
        values = np.empty((stage.at_risk.sum(), len(names)))
        for place, name in enumerate(names):
            line = stage.doses if name == stage.treatment else data.coded(name)
            values[:, place] = np.asarray(line)[stage.at_risk]
        self.designs: list[np.ndarray] | None = None
        self.own, stays = fit.cross_fitted(), stage.stay[stage.at_risk]
        self.set = np.full(len(values), self.own[0])
        if isinstance(fit, Cells):
            return
        seen = study.predictors.values[:, fit.columns]
        self.own = fit.cross_fitted_at(seen)
        self.set[stays] = fit.cross_fitted_at(values[stays])
        if not stays.all():
            self.set[~stays] = fit.predict(values[~stays])
        if isinstance(fit, Regression):
            self.designs = [fit.design_at(own).astype(np.float32) for own in (seen, values)]
            self.inverse = fit.ridge.inverse
            self.slopes = [p * (1 - p) if fit.binary else 1.0 for p in (self.own, self.set)]

    def moved_by(self, predictions: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """How far each unit's target moves, through this fit, a sum with those weights.

        It does so wherever the weighted residuals leave the predictions unbalanced. Counting that
        makes the variance cover the fit's error where it extrapolates.
        """
        stage, moved = self.stage, np.zeros(len(predictions))
        here, kept = predictions[stage.at_risk], residuals[stage.stay]
        if self.designs is None:
            tilt = (here.sum() - kept.sum()) / self.weights.sum()
        else:
            seen, asked = self.designs
            short = asked @ (here * self.slopes[1]) - seen @ (kept * self.slopes[0])
            tilt = (self.inverse @ short) @ seen
        moved[stage.stay] = self.weights * tilt
        return moved
