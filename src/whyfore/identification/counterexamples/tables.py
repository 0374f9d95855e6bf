"""A discrete model of a graph, whose probability tables are a smooth function of one vector."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from whyfore.core.names import unused_name
from whyfore.identification.counterexamples.parity import literal
from whyfore.identification.search.diagram import Diagram
from whyfore.model.factors import require_room
from whyfore.model.language.grammar import quoted
from whyfore.query.syntax import RELATIONS, Indicator, Inequality, Level

MAX_PARAMETERS = 2_500
_RESPONSES = 16  # the most functions of its parents among which a variable's noise picks

Key = str | tuple[str, ...]  # a variable, the hidden cause of a pair, or one variable's noise
Levels = Mapping[str, Sequence[Level]]


class Tables:
    """Each `<->` is a hidden variable with `states` values. A table's last axis is its variable.

    A variable in `repeated` is asked about in several worlds, where a table would leave its
    mechanism open. Its noise, which has the table instead, picks a function of its parents.
    """

    def __init__(
        self,
        diagram: Diagram,
        levels: Levels,
        states: int,
        repeated: Collection[str],
        generator: np.random.Generator,
    ) -> None:
        self.levels = levels
        self.inputs: dict[Key, tuple[Key, ...]] = {}
        self.sizes: dict[Key, int] = {}
        self.functions: dict[Key, np.ndarray] = {}  # the level that each input gives for certain
        for name, parents in diagram.parent_names.items():
            siblings = diagram.named(diagram.siblings[diagram.index[name]])
            hidden: tuple[Key, ...] = tuple(tuple(sorted((name, other))) for other in siblings)
            for key in hidden:
                self.inputs[key], self.sizes[key] = (), states
            if isinstance(name, Indicator):
                self.functions[name] = _indicated(name, levels[parents[0]])
            elif name in repeated:
                shape = [self.sizes[parent] for parent in parents]
                self.functions[name] = _responses(shape, len(levels[name]), generator)
                self.inputs[name,], self.sizes[name,] = hidden, self.functions[name].shape[-1]
                hidden = ((name,),)
            self.inputs[name], self.sizes[name] = (*parents, *hidden), len(levels[name])
        self.places: dict[Key, slice] = {}
        self.count = 0
        for key in (key for key in self.inputs if key not in self.functions):
            self.places[key] = slice(self.count, self.count + math.prod(self.shape(key)))
            self.count = self.places[key].stop
        require_room(self.count, MAX_PARAMETERS)

    def shape(self, key: Key) -> list[int]:
        return [self.sizes[axis] for axis in (*self.inputs[key], key)]

    def start(self, generator: np.random.Generator) -> np.ndarray:
        """Random log weights. A lone input is nearly copied, so that a long path stays strong."""
        vector = generator.normal(0, 1.2, self.count)
        for key, place in self.places.items():
            if len(shape := self.shape(key)) <= 2:
                vector[place] *= 0.3
            if len(shape) == 2:
                vector[place] += 3 * np.eye(shape[1])[np.arange(shape[0]) % shape[1]].ravel()
        return vector

    def at(self, vector: np.ndarray) -> dict[Key, np.ndarray]:
        tables = {key: np.eye(self.sizes[key])[level] for key, level in self.functions.items()}
        for key, place in self.places.items():
            weights = np.exp(vector[place]).reshape(self.shape(key))
            tables[key] = weights / weights.sum(axis=-1, keepdims=True)
        return tables

    def text(self, vector: np.ndarray) -> str:
        """The model. A variable that has levels but is not in the diagram is uniform."""
        tables, taken = self.at(vector), set(self.levels)

        def noise(*parts: str) -> str:
            taken.add(name := unused_name("_".join(["U", *parts]), taken))
            return quoted(name)

        names = {
            k: quoted(k) if isinstance(k, str) else noise(*k) for k in (*self.inputs, *self.levels)
        }

        def cases(keys: Sequence[Key], table: np.ndarray, leaf: Callable = repr) -> str:
            if table.min() == table.max():
                return leaf(table.flat[0].item())
            own = self.levels[keys[0]] if isinstance(keys[0], str) else range(len(table))
            return _choice(names[keys[0]], own, [cases(keys[1:], row, leaf) for row in table])

        def lines(key: Key) -> Iterator[str]:
            inputs, own = self.inputs.get(key, ()), self.levels[key] if isinstance(key, str) else ()
            if key in self.functions:
                level = cases(inputs, self.functions[key], lambda place: literal(own[place]))
                yield f"{names[key]} = {level}"
                return
            table = tables[key] if key in tables else np.full(len(own), 1 / len(own))
            shares = [cases(inputs, share) for share in np.moveaxis(table, -1, 0)]
            draw = f"Categorical({', '.join(shares)})" if shares[2:] else f"Bernoulli({shares[1]})"
            if list(own) != list(range(len(own))):
                yield f"{(index := noise(str(key), 'level'))} ~ {draw}"
                draw = _choice(index, range(len(own)), list(map(literal, own)))
            yield f"{names[key]} {'=' if own else '~'} {draw}"

        own = (key for key in names if not isinstance(key, Indicator))
        return "\n".join(line for key in own for line in lines(key))


def _choice(name: str, levels: Sequence[Level], options: list[str]) -> str:
    tests = (f"{option} if {name} == {literal(v)} else " for option, v in zip(options, levels[:-1]))
    return f"({''.join(tests)}{options[-1]})"


def _indicated(name: Indicator, levels: Sequence[Level]) -> np.ndarray:
    assert isinstance(name.event.value, Inequality)
    tests = [(RELATIONS[relation], limit) for relation, limit in name.event.value.tests]
    return np.array([all(test(level, limit) for test, limit in tests) for level in levels], int)


def _responses(shape: list[int], size: int, generator: np.random.Generator) -> np.ndarray:
    """Functions of the parents, along the last axis: all, or else the constants and some more."""
    require_room(cells := math.prod(shape), MAX_PARAMETERS)
    if size**cells <= _RESPONSES:
        functions = np.array(list(product(range(size), repeat=cells)))
    else:
        functions = generator.integers(size, size=(_RESPONSES + size, cells))
        functions[:size] = np.arange(size)[:, None]
    return functions.T.reshape(*shape, -1)
