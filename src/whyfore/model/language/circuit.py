"""Any number of worlds of one model, as a single circuit of operations on shared noise.

A gate is stored once however often it is asked for, so that worlds share whatever an intervention
does not reach. Gates are numbered after their inputs.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.model.language.operators import OPERATORS, Array, Operator
from whyfore.model.language.variables import Draw, Variable

Noise = Callable[[str], np.ndarray]


class Gate(NamedTuple):
    """A constant, or an operator or draw applied to earlier gates."""

    does: float | Operator | Draw
    inputs: tuple[int, ...] = ()


class Circuit:
    """Gates for the variables of a model, added on demand.

    Attributes:
        names: for a gate that is a variable in some world, that variable's name.
    """

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self.variables = variables
        self.gates: list[Gate] = []
        self.names: dict[int, str] = {}
        self._numbers: dict[Gate, int] = {}
        self._worlds: dict[tuple[str, frozenset], dict[str, int]] = {}

    def constant(self, value: float) -> int:
        return self._store(Gate(float(value)))

    def placeholder(self) -> int:
        """A gate whose values the caller will give."""
        return self._store(Gate(Operator("given", 0, lambda: np.nan)))

    def apply(self, operator: str | Operator, *inputs: int) -> int:
        """The gate for an operator. On constants it is worked out at once."""
        does = OPERATORS[operator] if isinstance(operator, str) else operator
        known = [self.gates[number].does for number in inputs]
        if all(isinstance(value, float) for value in known):
            with np.errstate(all="ignore"):
                return self.constant(does.apply(*map(np.asarray, known)))
        if does.name == "if" and isinstance(known[1], float) and not np.isnan(known[1]):
            return inputs[0] if known[1] else inputs[2]
        return self._store(Gate(does, inputs))

    def variable(self, name: str, setting: Mapping[str, int] | None = None, unit: str = "") -> int:
        """The gate for `name` in the world where some variables are set to other gates.

        Each `unit` has noise of its own.
        """
        setting = setting or {}
        world = self._worlds.setdefault((unit, frozenset(setting.items())), dict(setting))
        pending = [name]
        while pending:
            variable = self.variables[pending[-1]]
            if variable.name in world:
                pending.pop()
            elif missing := [parent for parent in variable.parents if parent not in world]:
                pending += missing
            else:
                world[variable.name] = self._equation(variable, world, unit)
                self.names.setdefault(world[variable.name], variable.name)
        return world[name]

    def parents_read(self) -> list[tuple[str, int]]:
        """Each variable, with its gate, that a mechanism of some world has read so far."""
        found = {
            (parent, world[parent])
            for (_, setting), world in self._worlds.items()
            for name in world.keys() - dict(setting).keys()
            for parent in self.variables[name].parents
        }
        return sorted(found)

    def _equation(self, variable: Variable, world: Mapping[str, int], unit: str) -> int:
        stack: list[int] = []
        for step in variable.steps:
            if isinstance(step, str):
                stack.append(world[step])
            elif isinstance(step, Operator | Draw):
                start = len(stack) - step.arity
                inputs = tuple(stack[start:])
                if isinstance(step, Draw):
                    draw = Draw(step.distribution, unit + step.noise)
                    stack[start:] = [self._store(Gate(draw, inputs))]
                else:
                    stack[start:] = [self.apply(step, *inputs)]
            else:
                stack.append(self.constant(step))
        return stack[0]

    def _store(self, gate: Gate) -> int:
        number = self._numbers.setdefault(gate, len(self.gates))
        if number == len(self.gates):
            self.gates.append(gate)
        return number

    def needed(self, outputs: Iterable[int], known: Container[int] = ()) -> list[int]:
        """The gates that `outputs` rest on, in order, looking no further than `known` ones."""
        found: set[int] = set()
        pending = list(outputs)
        while pending:
            number = pending.pop()
            if number not in found and number not in known:
                found.add(number)
                pending += self.gates[number].inputs
        return sorted(found)

    def behind(self, gates: list[int], known: Container[int]) -> list[int]:
        """`gates`, even if they are known, and the gates that they rest on, in order."""
        inputs = [source for gate in gates for source in self.gates[gate].inputs]
        return sorted({*self.needed(inputs, known), *gates})

    def draws(self, gates: Iterable[int]) -> dict[int, Draw]:
        """Those of `gates` that draw from a distribution."""
        return {n: does for n in gates if isinstance(does := self.gates[n].does, Draw)}

    def compute(self, number: int, values: Mapping[int, Array], noise: Noise) -> Array:
        """One gate's values, from those of its inputs."""
        does, inputs = self.gates[number]
        arguments = [values[source] for source in inputs]
        with np.errstate(all="ignore"):
            if isinstance(does, Draw):
                return does.distribution.quantile(noise(does.noise), *arguments)
            return does.apply(*arguments) if isinstance(does, Operator) else np.float64(does)

    def run(self, outputs: list[int], noise: Noise, known: Mapping[int, Array]) -> list[Array]:
        """The values of `outputs`. Others are dropped as soon as nothing needs them."""
        order = self.needed(outputs, known)
        last_use = {source: number for number in order for source in self.gates[number].inputs}
        last_use.update(dict.fromkeys(outputs, -1))
        values = dict(known)
        for number in order:
            values[number] = self.compute(number, values, noise)
            if number in self.names and not np.isfinite(values[number]).all():
                raise undefined(self.names[number])
            for source in self.gates[number].inputs:
                if last_use[source] == number:
                    values.pop(source, None)
        return [values[number] for number in outputs]


def undefined(name: str) -> WhyforeError:
    """The refusal for a variable that is sometimes NaN or infinite."""
    return WhyforeError(
        f"{name} is sometimes not a finite number; look in its equation for a division by zero, "
        "the log or root of a negative number, or a distribution's parameter out of range."
    )


def stream(seed: int, name: str) -> np.random.Generator:
    """Random numbers of a noise's own, so that no other line or intervention disturbs them."""
    return np.random.default_rng([seed, *name.encode(errors="replace"), 256])


def ranks(generator: np.random.Generator, shape: int | tuple[int, ...]) -> np.ndarray:
    """Uniform numbers, never 0."""
    return np.maximum(generator.random(shape), 2.0**-54)
