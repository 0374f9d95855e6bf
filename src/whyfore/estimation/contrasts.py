"""The two levels that a named effect contrasts, as the table spells them."""

from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.notes import Note
from whyfore.estimation.rows.data import Data, spelt
from whyfore.query.syntax import Inequality, Symbol
from whyfore.table.schema import ORDINAL

_CONTROLS = ("control", "placebo", "sham", "untreated", "unexposed", "usual care")


class Shift(str):
    """A numeric treatment's observed value, or that plus one. The answer averages over it."""

    @property
    def step(self) -> float:
        return float(self != OBSERVED)


RAISED, OBSERVED = Shift("x+1"), Shift("x")


def contrast_levels(data: Data, name: str, picked: tuple[Any, ...]) -> tuple[Any, ...]:
    """The treated and the control level of a named effect."""
    labels = data.labels(name)
    if len(labels) == 1:
        raise WhyforeError(
            f"{name} is {as_typed(labels[0])} in every row, so there is nothing to contrast; "
            "bring rows in which it varies."
        )
    levels = tuple(as_in_table(data, name, level) for level in picked)
    if len(levels) == 2:
        if levels[0] == levels[1]:
            raise WhyforeError(
                f"Both levels picked for {name} are {levels[0]}; pick two that differ."
            )
        return levels
    if len(labels) == 2 and levels:
        return levels[0], labels[1 - labels.index(levels[0])]
    if not levels and len(labels) > 2:
        return Symbol(name), reference_level(data, name)
    if not levels and name not in data.table.levels:
        return RAISED, OBSERVED
    if len(labels) == 2 and data.table.schema[name].has_evident_order:
        return labels[1], labels[0]
    if len(labels) == 2 and sum(map(is_control, labels)) == 1:
        return tuple(sorted(labels, key=is_control))
    first, second = (labels or (1, 0))[:2]
    raise WhyforeError(
        f"Pick the two levels of {name} to contrast, as in {name}={as_typed(second)} vs "
        f"{as_typed(first)}."
        + (f" Its values are {listed(labels, 12)}." if labels else "")
        + " If they are amounts, declare it numeric." * (not data.table.schema[name].has_text)
    )


def reference_level(data: Data, name: str) -> Any:
    """The arm that the others are compared with: the control if one is so named, else the first."""
    labels = data.labels(name)
    return as_in_table(data, name, next(filter(is_control, labels), labels[0]))


def is_control(label: Any) -> bool:
    return str(label).casefold().replace("_", " ") in _CONTROLS


def arms_note(data: Data, name: str) -> Note:
    labels, control = data.labels(name), reference_level(data, name)
    other = next(label for label in labels if label != control)
    told = (
        f"{name} has {len(labels)} arms, and each is compared with {spelt([(name, control)])}. "
        f"For one pair, write {name}={as_typed(other)} vs {as_typed(control)}."
    )
    if not data.table.schema[name].has_text:
        told += " If it is a dose, declare its type continuous to get the effect of one unit more."
    return Note("several-arms", told, name)


def as_typed(level: Any) -> str:
    return f'"{level}"' if isinstance(level, str) else f"{level:g}"


def as_in_table(data: Data, name: str, value: Any) -> Any:
    """A value as the table spells it."""
    if isinstance(value, Symbol | Shift):
        return value
    if isinstance(value, Inequality):
        return _comparable(data, name, value)
    code = data.table.code(name, value)
    if name in data.table.levels:
        level = data.table.levels[name][int(code)]
        return level.item() if isinstance(level, np.generic) else level
    if (labels := data.labels(name)) and code not in labels:
        raise WhyforeError(f"{name} is never {code:g}; its values are {listed(labels)}.")
    return value


def _comparable(data: Data, name: str, value: Inequality) -> Inequality:
    column = data.table.schema[name]
    if value.needs_order and not (column.kind == ORDINAL or column.has_evident_order):
        raise WhyforeError(
            f"The labels of {name} have no order; use = or != with it, or declare their order."
        )
    return value
