"""The two nuisance models of a doubly robust difference-in-differences, a row for each unit."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from whyfore.estimation.designs.comparison import Comparison, linear_terms
from whyfore.estimation.designs.panel.imputing import gathered
from whyfore.estimation.designs.panel.layout import Group, Panel
from whyfore.estimation.designs.uncertainty import FEW_TREATED
from whyfore.estimation.nuisance.fits import fit_nuisance
from whyfore.estimation.nuisance.positivity import PositivityViolation
from whyfore.estimation.rows.data import Data, spelt
from whyfore.estimation.study import Study
from whyfore.stats.regression.fit import Regression
from whyfore.stats.standardising import standardised

_UNITS_PER_SLOPE, _NOTICEABLE = 4, 4  # the latter in units of one residual's variance
_LEAST_SCORE, _LARGE = 0.005, 0.05


class Baseline:
    """The covariates as they stood in one period, and the models on them.

    Args:
        donors: the units that may serve as comparisons.
    """

    def __init__(self, data: Data, panel: Panel, donors: slice) -> None:
        self.data, self.panel, self.donors = data, panel, donors
        self.names = sorted(data.table.columns)
        self.values = np.column_stack([data.coded(name) for name in self.names])
        self._odds: dict[int, np.ndarray] = {}

    def _predicted(self, rows: np.ndarray, target: np.ndarray, probability: bool) -> np.ndarray:
        """For every unit, from a fit to some. A supplied model never predicts its own rows."""
        if np.ptp(target) == 0:
            return np.full(len(rows), target[0])
        study = Study(self.data, self.names, rows)
        fit: Any = fit_nuisance(study, self.names, target, probability=probability, robust=True)
        predicted = fit.predict(self.values)
        if not isinstance(fit, Regression):
            predicted[rows] = fit.cross_fitted()
        return predicted

    @cached_property
    def terms(self) -> np.ndarray:
        """Terms by units, on which each change is regressed.

        They are the covariates, and the outcome regression's prediction of a unit's mean change,
        which brings in its curves and products at the cost of one fit for all the periods.
        """
        panel = self.panel
        untreated = np.arange(len(panel.steps))[:, None] < panel.starts
        levels = pd.DataFrame(np.where(untreated, panel.outcome, np.nan)[:, self.donors])
        levels = levels.sub(levels.mean(axis=1), axis=0)
        spans = levels.notna().iloc[::-1].idxmax() - levels.notna().idxmax()
        change = (levels.ffill().iloc[-1] - levels.bfill().iloc[0]) / spans.replace(0, np.nan)
        rows = np.zeros(len(panel.starts), bool)
        rows[self.donors] = change.notna()
        linear = linear_terms(self.data, self.names)
        lines = [*linear] if _UNITS_PER_SLOPE * len(linear) <= rows.sum() else []
        if rows.any():
            target = change.dropna().to_numpy()
            predicted = self._predicted(rows, target, False)
            # A curve that was shrunk to nothing would come back whole as a term of its own.
            design = np.column_stack([np.ones(len(target)), *(line[rows] for line in lines)])
            both = np.column_stack([predicted[rows], target])
            curve, rest = (both - design @ np.linalg.lstsq(design, both)[0]).var(axis=0)
            lines += [predicted] * bool(curve * len(target) > _NOTICEABLE * rest)
        varied = (standardised(line) for line in lines if np.ptp(line) > 1e-12 * abs(line).max())
        return np.array([np.ones(len(rows)), *varied])

    def require_positivity(self) -> None:
        """Refuse a label that many treated units have, and no comparison."""
        treated = self.panel.starts < len(self.panel.steps)
        for name, column in zip(self.names, self.values.T):
            alone = column[treated & ~np.isin(column, column[self.donors])]
            if name in self.data.table.levels and len(alone) >= _LARGE * treated.sum():
                stratum = spelt([(name, self.data.labels(name)[int(alone[0])])])
                raise PositivityViolation(
                    f"There is no untreated comparison where {stratum}, so positivity fails; leave "
                    f"{name} out of the covariates, or ask about a subgroup without those units.",
                    [name],
                )

    def odds(self, start: int) -> np.ndarray:
        """Each unit's odds of being in that cohort, against the largest cohort of comparisons."""
        if start not in self._odds:
            starts, clusters = self.panel.starts, self.panel.clusters
            own, other = starts == start, starts == np.bincount(starts[self.donors]).argmax()
            sizes = [
                one.sum() if clusters is None else len({*clusters[one]}) for one in (own, other)
            ]
            odds = np.full(len(starts), (self.panel.weights @ own) / (self.panel.weights @ other))
            if min(sizes) >= FEW_TREATED and not (own & other).any():
                score = self._predicted(own | other, own[own | other] * 1.0, True)
                score = score.clip(1e-6, 1 - _LEAST_SCORE)
                odds = score / (1 - score)
            self._odds[start] = odds
        return self._odds[start]

    def weights(self, group: Group, period: int, pool: slice) -> np.ndarray:
        """The pool's odds of being in the group's cohort, against being untreated in `period`."""
        starts = np.unique(self.panel.starts[pool])
        rivals = sum(self.odds(start)[pool] for start in starts[starts > period].tolist())
        return np.minimum(self.odds(group.start)[pool] / rivals, 1 / _LEAST_SCORE)


class Baselines:
    """A `Baseline` for each base period; just one if no covariate changes."""

    def __init__(self, found: Comparison, panel: Panel, donors: slice) -> None:
        self.found, self.panel, self.donors = found, panel, donors
        before = (np.arange(len(panel.steps))[:, None] < panel.starts) & (panel.rows >= 0)
        self.sources, self.changing = dict[str, np.ndarray](), False
        for name in found.covariates:
            column = found.data.numbers(name)
            rows = np.where(before & ~np.isnan(column)[panel.rows], panel.rows, -1)
            first = np.where(rows < 0, len(column), rows).min(axis=0)
            self.sources[name] = np.maximum(np.maximum.accumulate(rows), first)
            self.changing |= bool((column[self.sources[name]] != column[first]).any())
        self._known: dict[int, Baseline] = {}

    def at(self, period: int) -> Baseline:
        """Each covariate is the last that was recorded by then, or else the first."""
        period *= self.changing
        if period not in self._known:
            panel, own = self.panel, {name: (name, at[period]) for name, at in self.sources.items()}
            survey = panel.weights if np.ptp(panel.weights) else None
            data = replace(gathered(self.found.data, own), survey=survey, clusters=panel.clusters)
            self._known[period] = Baseline(data, panel, self.donors)
            self._known[period].require_positivity()
        return self._known[period]
