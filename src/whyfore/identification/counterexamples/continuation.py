"""Moving a model's tables so that the query changes and the data do not.

Where the query's gradient is no combination of the data's, part of it points along the set of
models that fit the data. A step that way, and Newton's method back onto the set, give the second
model. It is accepted only if every cell of the data agrees to within rounding.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from functools import reduce

import numpy as np

from whyfore.identification.counterexamples.tables import Key, Tables
from whyfore.identification.counterfactual.worlds import MEAN, Copy, Parents, Unfolding, as_events
from whyfore.identification.search.sources import values_of
from whyfore.model.factors import Factor, contract, require_room, union
from whyfore.query.syntax import Atom, Constant, Level, Node, Operation, Probability, Value, atoms

MAX_CELLS = 1_500  # in all the data
AGREEMENT = 2e-13  # the relative difference that is allowed in any of them
_SMALL = 2**13  # a joint distribution that is cheaper to hold whole than to eliminate
_RANK = 1e-10
_NEWTON_STEPS = 8
_STEPS = (1.0, 1.0, 1.0, 0.3, 0.3, 0.1, 0.02)  # in log weights; one that fails is passed over

Numbers = dict[Key, np.ndarray]


class _Joint:
    """The distribution of the axes `rows`, in a network whose nodes are tables on some axes."""

    def __init__(
        self,
        model: Tables,
        nodes: Iterable[tuple[Key, tuple[Hashable, ...]]],
        constants: list[Factor],
        rows: tuple[Hashable, ...],
    ) -> None:
        self.model, self.nodes, self.constants, self.rows = model, list(nodes), constants, rows
        self.sizes = {axes[-1]: model.sizes[key] for key, axes in self.nodes}
        self.sizes |= {factor.axes[0]: len(factor.table) for factor in constants}
        self.shape = [self.sizes[axis] for axis in rows]
        require_room(math.prod(self.shape), MAX_CELLS)

    def at(self, tables: Numbers, slopes: bool) -> np.ndarray:
        """Along the last axis: each probability and then, with `slopes`, its derivatives."""
        factors = [Factor(axes, tables[key]) for key, axes in self.nodes] + self.constants
        whole = (
            contract(factors, (*self.sizes,)) if math.prod(self.sizes.values()) <= _SMALL else None
        )

        def margin(keep: tuple[Hashable, ...]) -> np.ndarray:
            if whole is None:
                require_room(math.prod(self.sizes[axis] for axis in keep), _SMALL * 64)
                return contract(factors, keep).table
            return np.einsum(whole.table, range(len(whole.axes)), [*map(whole.axes.index, keep)])

        found = np.zeros((*self.shape, 1 + slopes * self.model.count))
        found[..., 0] = margin(self.rows)
        for key, axes in self.nodes if slopes else ():
            if (place := self.model.places.get(key)) is not None:
                mass = margin(keep := union([self.rows, axes]))
                cells = np.indices(mass.shape, sparse=True)
                spread = np.zeros((*self.shape, *tables[key].shape))
                spread[tuple(cells[keep.index(axis)] for axis in (*self.rows, *axes))] = mass
                slope = spread - spread.sum(axis=-1, keepdims=True) * tables[key]
                found[..., 1:][..., place] += slope.reshape(*self.shape, -1)
        return found


class _Cells:
    """The logarithms of a source's probabilities."""

    def __init__(self, model: Tables, source: Probability) -> None:
        values, acted = values_of(source), dict(source.do)
        needed: set[Key] = set(values)
        for key in reversed(model.inputs):
            needed.update(model.inputs[key] if key in needed and key not in acted else ())
        drawn = [key for key in model.inputs if key in needed and key not in acted]
        constants = [Factor((name,), np.ones(model.sizes[name])) for name in acted]
        nodes = ((key, (*model.inputs[key], key)) for key in drawn)
        self.joint = _Joint(model, nodes, constants, tuple(values))
        self.outcomes = tuple(range(len(source.outcomes)))
        self.known = tuple(
            model.levels[name].index(value) if isinstance(value, Level) else slice(None)
            for name, value in values.items()
        )

    def at(self, tables: Numbers, slopes: bool) -> np.ndarray:
        joint = self.joint.at(tables, slopes)
        total = np.broadcast_to(joint.sum(self.outcomes, keepdims=True), joint.shape)
        above, below = (part[self.known].reshape(-1, joint.shape[-1]) for part in (joint, total))
        found = above / above[:, :1] - below / below[:, :1]
        found[:, 0] = np.log(above[:, 0] / below[:, 0])
        return found


class _Mean:
    """One probability or expectation of the query, in the network of its worlds."""

    def __init__(self, model: Tables, parents: Parents, atom: Atom) -> None:
        outcomes, given = as_events(atom)
        worlds = Unfolding(parents, [event.term for event in outcomes + given])
        constants: dict[Hashable, Factor] = {}

        def holds(name: str, value: Value) -> np.ndarray:
            return np.array([v if value == MEAN else v == value for v in model.levels[name]], float)

        def axis(name: str, source: Copy | Value) -> Hashable:
            if isinstance(source, Copy):
                return source
            key = name, source, "set"
            constants[key] = Factor((key,), holds(name, source))
            return key

        nodes: dict[tuple[Key, tuple[Hashable, ...]], None] = {}
        for copy in worlds.copies:
            hidden = model.inputs[copy.variable][len(copy.inputs) :]
            for key in (*(above for own in hidden for above in model.inputs[own]), *hidden):
                nodes[key, (*model.inputs[key], key)] = None
            fed = map(axis, parents[copy.variable], copy.inputs)
            nodes[copy.variable, (*fed, *hidden, copy)] = None
        weights = [
            Factor((axis(e.variable, worlds.source(e.term)),), holds(e.variable, e.value))
            for e in outcomes + given
        ]
        rows = union(weight.axes for weight in weights)
        self.joint = _Joint(model, nodes, list(constants.values()), rows)
        self.weights = [
            math.prod((w.along(rows) for w in part), start=np.ones(self.joint.shape))
            for part in (weights, weights[len(outcomes) :])
        ]

    def at(self, tables: Numbers, slopes: bool) -> np.ndarray:
        """The value as complex numbers, whose tiny imaginary parts carry its derivatives."""
        joint = self.joint.at(tables, slopes)
        above, below = (np.tensordot(w, joint, w.ndim) for w in self.weights)
        return (above[0] + 1e-30j * above) / (below[0] + 1e-30j * below)


class Continuation:
    """The models of one form that fit the same data as a first one."""

    def __init__(
        self, model: Tables, parents: Parents, sources: Sequence[Probability], query: Node
    ) -> None:
        self.model, self.query = model, query
        self.cells = [_Cells(model, source) for source in sources]
        self.means = {atom: _Mean(model, parents, atom) for atom in atoms(query)}
        self.size = sum(math.prod(cells.joint.shape) for cells in self.cells)
        require_room(self.size, MAX_CELLS)
        self.work = 0  # about the operations so far

    @np.errstate(all="ignore")
    def apart(self, start: np.ndarray, clear: float) -> tuple[float, np.ndarray]:
        """Another model, and its difference on the query, which it tries to make `clear`."""
        target, first = self._data(start, False)[:, 0], self._answer(start, False)[0]
        current, gap, direction = start, 0.0, None
        for step in _STEPS:
            if direction is None and (direction := self._direction(current)) is None:
                break
            if (moved := self._fitted(current + step * direction, target)) is None:
                continue
            if (wider := self._answer(moved, False)[0] - first) > gap:
                current, gap, direction = moved, wider, None
            if gap > clear:
                break
        return gap, current

    def _data(self, vector: np.ndarray, slopes: bool) -> np.ndarray:
        tables, none = self.model.at(vector), np.zeros((1, 1 + slopes * len(vector)))
        self.work += slopes * self.size * len(vector) * min(self.size, len(vector))
        self.work += 300_000 * sum(1 + slopes * len(cells.joint.nodes) for cells in self.cells)
        return np.vstack([none, *(cells.at(tables, slopes) for cells in self.cells)])

    def _answer(self, vector: np.ndarray, slopes: bool) -> tuple[float, np.ndarray]:
        tables = self.model.at(vector)

        def value(node: Node) -> np.ndarray:
            if isinstance(node, Atom):
                return self.means[node].at(tables, slopes)
            if isinstance(node, Constant):
                return np.array([node.value], complex)
            parts = list(map(value, node.parts))
            return node.apply(*parts) if isinstance(node, Operation) else reduce(np.multiply, parts)

        found = value(self.query)
        return found[0].real, found[1:].imag * 1e30

    def _direction(self, vector: np.ndarray) -> np.ndarray | None:
        jacobian, gradient = self._data(vector, True)[:, 1:], self._answer(vector, True)[1]
        if not (np.isfinite(gradient).all() and np.isfinite(jacobian).all()):
            return None
        free = gradient - np.linalg.lstsq(jacobian, jacobian @ gradient, _RANK)[0]
        return free / largest if (largest := np.abs(free).max(initial=0)) > 1e-8 else None

    def _fitted(self, vector: np.ndarray, target: np.ndarray) -> np.ndarray | None:
        for _ in range(_NEWTON_STEPS):
            data = self._data(vector, True)
            if not (error := np.abs(residual := data[:, 0] - target).max()) < 10:
                return None
            if error < AGREEMENT:
                return vector
            change = np.linalg.lstsq(data[:, 1:], residual, _RANK)[0]
            if np.abs(change).max() > 2:
                return None
            vector = vector - change
        return None
