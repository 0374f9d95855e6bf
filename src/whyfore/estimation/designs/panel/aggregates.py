"""Means of the group-time effects, with their uncertainty: overall, and by time since adoption."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from whyfore.estimation.designs.panel.group_time import Cells
from whyfore.estimation.designs.panel.layout import Group, Panel
from whyfore.estimation.designs.uncertainty import (
    FEW_TREATED,
    Uncertainty,
    by_placebos,
    by_rubins_rules,
    in_place_of,
)
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.rows.data import Data

OVERALL, DRIFT, EVENTS = 0, 1, 2  # rows: after adoption, before it, then each event time


class Aggregates:
    """Each is a weighted mean over unit-periods.

    Attributes:
        events: the event times, which follow the first two rows.
        totals, units, treated: for each row its weight, and its numbers of units and of clusters.
        errors: rows by clusters: the influence functions.
        group_time: for each group, its cells' periods, weights, effects and numbers of units.
        used: periods by units: the outcomes that enter.
    """

    def __init__(self, data: Data, panel: Panel, compare: Callable[[Group], Cells]) -> None:
        self.data, self.panel, self.compare = data, panel, lru_cache(8)(compare)
        starts = np.unique([group.start for group in panel.groups if group.timed]).astype(int)
        self.events = np.unique(panel.steps[1:, None] - panel.steps[starts])
        shape = len(self.events) + EVENTS, len(panel.starts)
        adopters = panel.groups[-1].units.stop
        self.donors = self.compare(panel.groups[0]).pool  # which holds every later group's
        weights, effects = np.zeros((2, shape[0], adopters))
        pulls, noise = np.zeros((2, shape[0], shape[1] - self.donors.start))
        self.used, self.group_time = np.zeros(panel.outcome.shape, bool), []
        for group in panel.groups:
            cells = self.compare(group)
            sizes, gains = cells.weights.sum(axis=1), cells.weights * cells.effects
            pool = slice(cells.pool.start - self.donors.start, None)
            pulled = cells.pulls * sizes[:, None]
            self._add(weights[:, group.units], cells.weights, group, cells)
            self._add(effects[:, group.units], gains, group, cells)
            self._add(pulls[:, pool], pulled, group, cells)
            self._add(noise[:, pool], pulled * cells.residuals, group, cells)
            counts = self._mark(group, group.units, cells.periods, cells.weights > 0)
            self._mark(group, cells.pool, cells.periods, pulled != 0)
            self.group_time.append((cells.periods, sizes, gains.sum(axis=1), counts))
        self.totals, self.units = weights.sum(axis=1), np.count_nonzero(weights, axis=1)
        self.values = effects.sum(axis=1) / (self.totals + 1e-300)
        rounding = 1e-14 * np.nanmax(np.abs(panel.outcome[:, :adopters]))
        self.values[np.abs(self.values) < rounding] = 0
        effects -= weights * self.values[:, None]
        self._infer(weights, effects, pulls, noise)

    def _rows(self, group: Group, periods: np.ndarray) -> np.ndarray:
        steps = self.panel.steps
        return EVENTS + np.searchsorted(self.events, steps[periods] - steps[group.start])

    def _add(self, into: np.ndarray, lines: np.ndarray, group: Group, cells: Cells) -> None:
        into[OVERALL] += lines[group.base :].sum(axis=0)
        into[DRIFT] += lines[: group.base].sum(axis=0)
        if group.timed:
            into[self._rows(group, cells.periods)] += lines

    def _mark(
        self, group: Group, units: slice, periods: np.ndarray, used: np.ndarray
    ) -> np.ndarray:
        self.used[periods, units] |= used
        self.used[: group.base, units] |= used[: group.base]
        self.used[group.base, units] |= used[group.base :].any(axis=0)
        return used.sum(axis=1)

    @cached_property
    def _membership(self) -> csr_array:
        """Units by clusters."""
        units = np.arange(len(self.panel.starts))
        clusters = units if self.panel.clusters is None else self.panel.clusters
        return csr_array((np.ones(len(units)), (units, clusters)))

    def _infer(
        self, weights: np.ndarray, effects: np.ndarray, pulls: np.ndarray, noise: np.ndarray
    ) -> None:
        """Each side's errors are summed within clusters, and bias-reduced for a cluster's share."""
        clusters, scale = self.panel.clusters, 1 / (self.totals[:, None] + 1e-300)
        count = len(self.panel.starts) if clusters is None else clusters.max() + 1
        self.errors = np.zeros((len(scale), count))
        squares, sizes = list[np.ndarray](), list[np.ndarray]()
        np.negative(noise, out=noise)
        for units, shares, errors in (
            (slice(weights.shape[1]), weights, effects),
            (self.donors, pulls, noise),
        ):
            if clusters is not None:
                shares, errors = (one @ self._membership[units] for one in (shares, errors))
                units = slice(None)
            if not squares:
                self.treated = np.count_nonzero(shares, axis=1)
            shares *= scale
            shares *= shares
            squares.append(shares.sum(axis=1) + 1e-300)
            shares /= -squares[-1][:, None]
            sizes.append(1 / (np.einsum("ij,ij->i", shares, shares) + 1e-300))
            shares += 1
            errors /= np.sqrt(np.maximum(shares, 0.01, out=shares), out=shares)
            errors *= scale
            self.errors[:, units] += errors
        # Welch's rule joins the two sides' effective numbers of clusters.
        own, other = self.squares = np.array(squares)
        spare = np.maximum(np.array(sizes) - 1, 0.5)
        self.freedom = (own + other) ** 2 / (own**2 / spare[0] + other**2 / spare[1] + 1e-300)
        lone = (self.treated < 2) | (np.count_nonzero(shares < 1, axis=1) < 2)
        self.freedom = np.where(lone, 0, np.maximum(self.freedom, 1))

    def pooled(self, others: Iterable["Aggregates"]) -> dict[int, Uncertainty]:
        """Each row's uncertainty. The effects become their means with other completed tables'."""
        rows = np.flatnonzero(self.totals).tolist()
        values, gains, known = zip(
            *(
                (one.values, [own[2] for own in one.group_time], [*map(one.uncertainty, rows)])
                for one in chain([self], others)
            )
        )
        self.values = np.mean(values, axis=0)
        self.group_time = [
            (periods, sizes, np.mean(own, axis=0), counts)
            for (periods, sizes, _, counts), own in zip(self.group_time, zip(*gains))
        ]
        return {
            row: by_rubins_rules([one[row] for one in values], own)[1]
            for row, own in zip(rows, zip(*known))
        }

    def uncertainty(self, row: int) -> Uncertainty:
        if self.treated[row] < FEW_TREATED and (found := self._by_placebos(row)):
            return found
        errors, freedom = self.errors[row], float(self.freedom[row])
        estimate = InfluenceEstimate(self.values[row], errors, replicated=True, freedom=freedom)
        return Uncertainty.of(self.data, estimate)

    def _by_placebos(self, row: int) -> Uncertainty | None:
        panel, errors = self.panel, dict[int, np.ndarray]()
        for group, (periods, sizes, *_) in zip(panel.groups, self.group_time):
            chosen = (periods >= group.start) == (row == OVERALL)
            if row >= EVENTS:
                chosen = (self._rows(group, periods) == row) & group.timed
            if not sizes[chosen].any():
                continue
            cells = self.compare(group)
            pool, usable = self._membership[cells.pool], cells.pulls[chosen] != 0
            usable = usable * panel.weights[cells.pool]
            with np.errstate(invalid="ignore"):
                residuals = ((usable * cells.residuals[chosen]) @ pool) / (usable @ pool)
            shares = cells.weights[chosen] @ self._membership[group.units] / self.totals[row]
            for cluster in np.flatnonzero(shares.any(axis=0)).tolist():
                errors[cluster] = errors.get(cluster, 0) + in_place_of(
                    shares[:, cluster], residuals
                )
        donors = [np.delete(line, list(errors)) for line in errors.values()]
        own, other = self.squares[:, row]
        return by_placebos(donors, 1 + other / own, self.data.seed)
