"""Numbers and intervals as a reader sees them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from whyfore.estimation.inference.intervals import Interval

IN_STUDY = "In the study's own rows"
NUMBERS = ("value", "low", "high", "least", "most")  # a frame's other columns name its cases


def figure(number: float) -> str:
    """A number to three or four significant digits, without an exponent where that reads well."""
    if math.isinf(number):
        return "∞" if number > 0 else "-∞"
    return f"{number:,.0f}" if 100 <= abs(number) < 1e12 else f"{number + 0.0:.3g}"


def level(value: Any) -> str:
    """A value of a variable, where it names a case."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def probability(p_value: float) -> str:
    return f"{p_value:.2g}" if p_value >= 1e-4 else "< 0.0001"


def span(interval: Interval) -> str:
    return f"{figure(interval[0])} to {figure(interval[1])}"


@dataclass(frozen=True)
class Figure:
    """A labelled number with its interval. `value` is None when it is not identified."""

    label: str
    value: float | None
    interval: Interval | None = None

    def __str__(self) -> str:
        value = "not identified" if self.value is None else figure(self.value)
        return value + (f" ({span(self.interval)})" if self.interval else "")


def figure_in(row: Mapping[Any, Any], label: str = "") -> Figure:
    """From a frame's row of `value`, `low` and `high`."""
    interval = None if pd.isna(row["low"]) else (row["low"], row["high"])
    return Figure(label, None if pd.isna(row["value"]) else row["value"], interval)


def cases_in(frame: pd.DataFrame) -> list[Figure]:
    """A frame's rows, each labelled by its case."""
    names = [name for name in frame if name not in NUMBERS]
    return [
        figure_in(row, ", ".join(f"{name} = {level(row[name])}" for name in names))
        for row in frame.to_dict("records")
    ]
