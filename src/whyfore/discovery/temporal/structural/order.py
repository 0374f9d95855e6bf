"""The order of the series within a step, and how much worse each link's reverse would fit.

Given an order, each series takes its best causes among the past and the series before it. Its cost
is the criterion, less what the shape of its residuals gains over a normal one: so v-structures
with lagged causes, curves and non-Gaussian shocks all direct a link, by one likelihood.
"""

import math
from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from whyfore.discovery.functional.negentropy import mixture_negentropy
from whyfore.discovery.temporal.structural.window import Regression, Window

_SHAPE = 0.5  # the weight of the residuals' shape, which a slightly wrong model distorts most
_GAIN, _ROUNDS = 1e-6, 4

Order = dict[int, float]  # each series' place
Pair = tuple[int, int]


class Family(NamedTuple):
    """`cost` is `gaussian`, less what the residuals' shape gains."""

    cost: float
    gaussian: float
    parents: frozenset[int]  # within the step
    fits: list[Regression]


class Rival(NamedTuple):
    """An order with one link reversed, and what it loses: in all, and with normal residuals."""

    loss: float
    gaussian: float
    order: Order


class OrderSearch:
    """`numeric` marks the series whose residuals have a shape to read."""

    def __init__(self, window: Window, numeric: np.ndarray) -> None:
        self.window, self.numeric, width = window, numeric, window.width
        self.known: dict[tuple[int, frozenset[int]], Family] = {}
        self.shapes: dict[tuple[int, bytes], float] = {}
        self.neighbours = [set[int]() for _ in range(width)]
        for target in range(width):
            for source in self._blanket(target):
                self.neighbours[target].add(source)
                self.neighbours[source].add(target)
        self.required = {(a, b) for a, b in np.argwhere(window.demanded[0]).tolist()}
        causes = {b: np.flatnonzero(window.demanded[0, :, b]).tolist() for b in range(width)}
        start = TopologicalSorter(causes).static_order()
        self.order: Order = {series: float(place) for place, series in enumerate(start)}
        self.reversed = set[Pair]()
        self.rivals: tuple[Order, dict[Pair, Rival]] = self.order, {}

    def _blanket(self, target: int) -> list[int]:
        """The series that help to predict this one within a step, given all the others."""
        window = self.window
        columns = np.concatenate([fit.columns for fit in window.fit(target, range(window.width))])
        sources = window.owners[columns[window.lags[columns] == 0]].tolist()
        return [source for source in sources if source != target]

    def family(self, target: int, order: Order) -> Family:
        place = order[target]
        return self._given(
            target, frozenset(n for n in self.neighbours[target] if order[n] < place)
        )

    def _given(self, target: int, before: frozenset[int]) -> Family:
        if (family := self.known.get((target, before))) is None:
            window = self.window
            fits = window.fit(target, before)
            columns = np.concatenate([fit.columns for fit in fits])
            parents = before.intersection(
                window.owners[columns[window.lags[columns] == 0]].tolist()
            )
            gaussian = sum(fit.cost for fit in fits)
            shape = (
                self._shape(fits[0]) if self.numeric[target] and self.neighbours[target] else 0.0
            )
            family = Family(gaussian - _SHAPE * shape, gaussian, parents, fits)
            self.known[target, before] = family
        return family

    def _shape(self, fit: Regression) -> float:
        """2n times the residuals' negentropy, whose approximation is damped where it overshoots."""
        if (key := (fit.response, np.sort(fit.columns).tobytes())) not in self.shapes:
            residuals = self.window.residuals(fit)
            shares = np.full(len(residuals), 1 / len(residuals))
            scale = max(residuals**2 @ shares, 1e-12) ** -0.5
            negentropy = mixture_negentropy(residuals, residuals, scale, 0.0, shares)
            self.shapes[key] = self.window.size * math.log1p(2 * negentropy)
        return self.shapes[key]

    def links(self) -> Iterator[Pair]:
        """The links within a step, each read from the order as it stands when its turn comes."""
        for target in range(self.window.width):
            for source in sorted(self.family(target, self.order).parents):
                if source in self.family(target, self.order).parents:
                    yield source, target

    def search(self) -> None:
        """Descend, then try each link reversed, until no reversal gains."""
        self._descend(self.order, [*self.order], self.required)
        for _ in range(_ROUNDS):
            before = self.order
            for pair in self.links():
                if (rival := self.rival(*pair)).loss < -_GAIN:
                    self.order = rival.order
            if self.order is before:
                break

    def rival(self, source: int, target: int) -> Rival:
        """The best order found in which the target comes first."""
        if self.rivals[0] is not self.order:
            self.rivals = self.order, {}
        if (source, target) not in (known := self.rivals[1]):
            rivals = map(self._compared, self._reversals(source, target))
            none = Rival(math.inf, math.inf, self.order)
            known[source, target] = min(rivals, key=lambda rival: rival.loss, default=none)
        return known[source, target]

    def reverse(self, source: int, target: int) -> None:
        """Put the target first, on evidence from outside the cost, and keep it so."""
        if self.order[source] < self.order[target]:
            self.order = self.rival(source, target).order
        if self.order[source] > self.order[target]:
            self.reversed.add((target, source))

    def _compared(self, order: Order) -> Rival:
        moved = [series for series, place in order.items() if place != self.order[series]]
        loss = gaussian = 0.0
        for series in set(moved).union(*(self.neighbours[one] for one in moved)):
            now, then = self.family(series, self.order), self.family(series, order)
            loss += then.cost - now.cost
            gaussian += then.gaussian - now.gaussian
        return Rival(loss, gaussian, order)

    def _reversals(self, source: int, target: int) -> Iterator[Order]:
        """Good orders with the target first: from moving either end, or turning the path round."""
        places, rules = self.order, self.reversed - {(source, target)}
        rules |= self.required | {(target, source)}
        above, first = [target, source], min(places.values())
        for series in above:
            parents = self.family(series, places).parents if series != target else ()
            above += sorted(set(parents).difference(above), key=lambda one: -places[one])
        starts = (
            {target: self._beside(places, source, target, -1)},
            {source: self._beside(places, target, source, 1)},
            {series: first - len(above) + k for k, series in enumerate(above)},
        )
        for moves in starts:
            order = places | moves
            if all(order[a] < order[b] for a, b in rules):
                near = {other for one in moves for other in self.neighbours[one]}
                self._descend(order, sorted(near.union(moves)), rules)
                yield order

    def _beside(self, order: Order, series: int, mover: int, side: int) -> float:
        """A place next to a series, with none of the mover's neighbours between."""
        gaps = (side * (order[other] - order[series]) for other in self.neighbours[mover])
        return order[series] + side * min((gap for gap in gaps if gap > 0), default=2.0) * 0.382

    def _descend(self, order: Order, pending: list[int], rules: set[Pair]) -> None:
        """Move each series to its best place among its neighbours, while any move gains."""
        for series in pending:
            others = sorted(self.neighbours[series], key=order.__getitem__)
            now = sum(order[other] < order[series] for other in others)
            costs, passed = [], 0.0
            for slot in range(len(others) + 1):
                free = not any((series, one) in rules for one in others[:slot]) and not any(
                    (one, series) in rules for one in others[slot:]
                )
                own = self._given(series, frozenset(others[:slot])).cost if free else math.inf
                costs.append(own + passed)
                for other in others[slot : slot + 1]:
                    place = order[other]
                    before = frozenset(n for n in self.neighbours[other] if order[n] < place)
                    passed += self._given(other, before - {series}).cost
                    passed -= self._given(other, before | {series}).cost
            if min(costs) < costs[now] - _GAIN:
                slot = costs.index(min(costs))
                order[series] = self._beside(
                    order, others[max(slot - 1, 0)], series, 1 if slot else -1
                )
                pending += others if len(pending) < 20 * len(order) else []
