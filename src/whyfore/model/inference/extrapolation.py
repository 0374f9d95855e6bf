"""Where a query reads a fitted mechanism beyond the data that it was fitted to."""

from collections.abc import Mapping

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.model.inference.actions import beyond_range
from whyfore.model.inference.questions import Mean, wire
from whyfore.model.language.circuit import Circuit, ranks, stream
from whyfore.query.syntax import Node, walk

Ranges = Mapping[str, tuple[float, float]]

_DRAWS, _NOTICEABLE = 1000, 0.1  # the latter is a share of the units


def left_ranges(query: Node, circuit: Circuit, ranges: Ranges) -> Ranges:
    """The ranges that a parent leaves, as it is set, is given, or follows from what is set."""
    means = [leaf for leaf in walk(wire(query, circuit)) if isinstance(leaf, Mean)]
    read = [(name, gate) for name, gate in circuit.parents_read() if name in ranges]
    drawn = circuit.run([gate for _, gate in read], lambda n: ranks(stream(0, n), _DRAWS), {})
    left = {}
    for (name, gate), values in zip(read, drawn):
        given = np.array([value for mean in means for at, value in mean.evidence if at == gate])
        share = np.mean(beyond_range(values, *ranges[name]))
        if share > _NOTICEABLE or beyond_range(given, *ranges[name]).any():
            left[name] = ranges[name]
    return left


def extrapolation_notes(left: Ranges, where: str = "") -> tuple[Note, ...]:
    named = (f"{name} ({low:.4g} to {high:.4g})" for name, (low, high) in left.items())
    told = (
        f"The answer extrapolates{where} beyond the fitted data's range of {listed(named)}; do not "
        "rely on it there."
    )
    return (Note("outside-fitted-range", told, left),) * bool(left)
