"""A formula's value on counted rows, with its derivative in each row's weight.

Every node becomes a table over its open symbols, and sums are contractions. A conditional with no
rows is filled in twice, with two arbitrary distributions along one more axis: the stratum matters
exactly when the two results differ.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.estimation.discrete.tally import Tally
from whyfore.model.factors import Axes, Factor, TooLarge, contract, union
from whyfore.query.formula import AnyValue, Sum, ValueOf
from whyfore.query.syntax import (
    Addition,
    Atom,
    Constant,
    Operation,
    Probability,
    Product,
    Quotient,
    Symbol,
    atoms,
    mentions,
)

MAX_ATOM_CELLS = 2**24

_FILL = "fill"

Pairs = list[tuple[str, Any]]


class Value(NamedTuple):
    """A node's table, and the function that passes the answer's derivative in it further down."""

    factor: Factor
    back: Callable[[np.ndarray], Any] = lambda _: None


class EmptyCells(NamedTuple):
    """A table's cells that no row defines. `stratum` has a symbol or a value for each variable."""

    stratum: Pairs
    do: tuple[str, ...]
    axes: Axes
    weight: np.ndarray


def _pairs(events: Iterable[Any]) -> Pairs:
    return [(event.variable, event.value) for event in events]


def _symbols(pairs: Pairs) -> Axes:
    return tuple(dict.fromkeys(value for _, value in pairs if isinstance(value, Symbol)))


def _summed_to(table: np.ndarray, axes: Axes, target: Factor) -> np.ndarray:
    total = table.sum(axis=tuple(at for at, axis in enumerate(axes) if axis not in target.axes))
    return Factor(tuple(a for a in axes if a in target.axes), total).along(target.axes)


def _agree(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return abs(first - second) <= 1e-13 * (1e-2 + abs(first))


class Evaluation:
    """A formula, evaluated.

    Attributes:
        value: None if the answer rests on an empty stratum.
        slopes: the derivative in each row's weight, widened a little in small strata.
        weights: the derivative in each row's value of an outcome that is only averaged.
        empty: the undefined cells met, with how much each bears on the answer.
    """

    def __init__(self, formula: Any, tally: Tally, outcomes: set[str]) -> None:
        self.tally, self.outcomes = tally, outcomes
        self.slopes = np.zeros(len(tally.weights))
        self.weights = np.zeros(len(tally.weights))
        self.empty: list[EmptyCells] = []
        self._random = np.random.default_rng(0)
        self._atoms: dict[Atom, tuple[Value, np.ndarray]] = {}
        for atom in atoms(formula):
            cells = math.prod(self._shape(_symbols(list(mentions(atom)))))
            if cells > MAX_ATOM_CELLS:
                raise TooLarge(cells, MAX_ATOM_CELLS)
        with np.errstate(all="ignore"):
            (axes, table), back = self._node(formula)
            back(np.array([1.0, 0.0] if axes else 1.0))
            for value, slope in self._atoms.values():
                value.back(slope)
        first, second = np.broadcast_to(table, 2)
        self.value = float(first) if _agree(first, second) else None

    def _shape(self, axes: Axes) -> tuple[int, ...]:
        return tuple(2 if a == _FILL else len(self.tally.levels[a.variable]) for a in axes)

    def _node(self, node: Any) -> Value:
        if isinstance(node, Atom):
            if node not in self._atoms:
                value = self._atom(node)
                self._atoms[node] = value, np.zeros(value.factor.table.shape)
            value, slope = self._atoms[node]
            return Value(value.factor, slope.__iadd__)
        if isinstance(node, Constant):
            return Value(Factor((), np.array(float(node.value))))
        if isinstance(node, ValueOf):
            axes = _symbols([(node.variable, node.value)])
            numbers = self.tally.numbers(node.variable)
            own = slice(None) if axes else self.tally.levels[node.variable].index(node.value)
            return Value(Factor(axes, np.asarray(numbers[own])))
        if isinstance(node, Operation):
            return self._operation(node, self._node(node.left), self._node(node.right))
        if isinstance(node, AnyValue):
            return self._any_value(node, self._node(node.body))
        over: Axes = ()
        while isinstance(node, Sum):
            over, node = over + node.over, node.body
        parts = node.factors if isinstance(node, Product) else [node]
        return self._contraction([self._node(part) for part in parts], over)

    def _contraction(self, values: list[Value], over: Axes) -> Value:
        factors = [value.factor for value in values]
        keep = tuple(axis for axis in union(f.axes for f in factors) if axis not in over)
        ones = [Factor((axis,), np.ones(self._shape((axis,)))) for axis in over]

        def back(slope: np.ndarray) -> None:
            for at, (own, further) in enumerate(values):
                rest = [Factor(keep, slope), *ones, *factors[:at], *factors[at + 1 :]]
                further(contract(rest, own.axes).table)

        return Value(contract(factors + ones, keep), back)

    def _operation(self, node: Any, left: Value, right: Value) -> Value:
        axes = union([left.factor.axes, right.factor.axes])
        empty = isinstance(node, Quotient) and (right.factor.table == 0).any()
        axes = union([axes, [_FILL] * int(empty)])
        if (cells := math.prod(shape := self._shape(axes))) > MAX_ATOM_CELLS:
            raise TooLarge(cells, MAX_ATOM_CELLS)
        a, b = (np.broadcast_to(side.factor.along(axes), shape) for side in (left, right))
        table = node.apply(a, b)
        if empty:
            table = np.where(b == 0, self._random.random(shape), table)

        def back(slope: np.ndarray) -> None:
            slopes = slope, slope if isinstance(node, Addition) else -slope
            if isinstance(node, Quotient):
                slopes = np.where(b == 0, 0, slope / b), np.where(b == 0, 0, -slope * table / b)
            if empty:
                self._note_divisor(node.right, axes, abs(slope) * (b == 0))
            for side, own in zip((left, right), slopes):
                side.back(_summed_to(np.asarray(own), axes, side.factor))

        return Value(Factor(axes, np.asarray(table)), back)

    def _note_divisor(self, divisor: Any, axes: Axes, weight: np.ndarray) -> None:
        pairs = dict.fromkeys(mentions(divisor))
        stratum = [(n, v) for n, v in pairs if v in axes or not isinstance(v, Symbol | None)]
        self.empty.append(EmptyCells(stratum, (), axes, weight))

    def _any_value(self, node: AnyValue, body: Value) -> Value:
        """A mean over the values at which the body is defined, by their share of useful rows."""
        axes = body.factor.axes
        over = tuple(symbol for symbol in node.over if symbol in axes)
        fixed = {
            name: value
            for name, value in mentions(node.body)
            if name not in self.outcomes and not isinstance(value, Symbol | None)
        }
        rows, cells = self._rows([*fixed.items(), *((s.variable, s) for s in over)], over)
        shape = self._shape(over)
        shares = np.bincount(cells[rows], self.tally.weights[rows], math.prod(shape)) + 1e-300
        shares = np.array(shares.reshape(shape))
        if _FILL in axes:
            defined = _agree(*body.factor.along((_FILL, *over)))
            shares = shares * defined if defined.any() else shares
        return self._contraction([body, Value(Factor(over, shares / shares.sum()))], over)

    def _rows(self, pairs: Pairs, axes: Axes) -> tuple[np.ndarray, np.ndarray]:
        """The rows that fit some events, and each row's cell in a table over `axes`."""
        codes, levels = self.tally.codes, self.tally.levels
        rows = np.ones(len(self.tally.weights), bool)
        for name, value in pairs:
            if not isinstance(value, Symbol):
                rows &= codes[name] == (levels[name].index(value) if value in levels[name] else -1)
        return rows, self.tally.cells([axis.variable for axis in axes])

    def _atom(self, atom: Atom) -> Value:
        tally, given = self.tally, _pairs([*atom.do, *atom.given])
        outcomes = _pairs(atom.outcomes) if isinstance(atom, Probability) else []
        strata, axes = _symbols(given), _symbols(given + outcomes)
        shape, count = self._shape(axes), math.prod(self._shape(strata))
        rows, stratum = self._rows(given, strata)
        do = tuple(setting.variable for setting in atom.do)
        rows &= self._in_regime(atom)
        hits, cell = self._rows(given + outcomes, axes)
        score = hits & rows
        if not isinstance(atom, Probability):
            score = rows * tally.numbers(atom.term.variable)[tally.codes[atom.term.variable]]
        totals = np.bincount(stratum, tally.weights * rows, count)
        sums = np.bincount(cell, tally.weights * score, math.prod(shape)).reshape(count, -1)
        empty = totals == 0
        means = sums / np.where(empty, 1, totals)[:, None]
        whole = bool(outcomes) and all(isinstance(value, Symbol) for _, value in outcomes)
        factor = Factor(axes, means.reshape(shape))
        if empty.any():
            fills = np.array([means, means])
            drawn = self._random.uniform(0.1, 0.9, (2, empty.sum(), means.shape[1]))
            fills[:, empty] = drawn / drawn.sum(axis=-1, keepdims=True) if whole else drawn
            factor = Factor((_FILL, *axes), fills.reshape(2, *shape))

        def back(slope: np.ndarray) -> None:
            slope = slope.reshape(-1, *means.shape).sum(axis=0)
            if empty.any():
                weight = np.ptp(slope, axis=1) if whole else abs(slope).sum(axis=1)
                self.empty.append(
                    EmptyCells(given, do, strata, (weight * empty).reshape(self._shape(strata)))
                )
            # Residuals about a stratum's own mean are too small by the factor sqrt(1 - 1/n).
            sizes = totals**2 / np.bincount(stratum, tally.squares * rows, count)
            gain = np.where(
                empty, 0, np.where(sizes >= 2, np.sqrt(sizes / (sizes - 1)), 1) / totals
            )
            if not outcomes:
                self.weights += rows * (slope[:, 0] / np.where(empty, np.inf, totals))[stratum]
            centre = (slope * means).sum(axis=1)
            self.slopes += rows * gain[stratum] * (slope.ravel()[cell] * score - centre[stratum])

        return Value(factor, back)

    def _in_regime(self, atom: Atom) -> np.ndarray:
        if not (regimes := self.tally.study.data.regimes_for(atom)):
            raise WhyforeError(
                f"The table has no regime that sets just {list(dict(atom.do))}; check its "
                "`targets`."
            )
        return np.isin(self.tally.regimes, regimes)
