"""Answers from a discovery's fitted model, by simulating the question in each drawn graph."""

from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.progress import task
from whyfore.estimation.contrasts import Shift
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inference.intervals import Parts, infer
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import AtMost, Data
from whyfore.query.syntax import (
    Atom,
    Event,
    Expectation,
    Inequality,
    Term,
    World,
    as_subscripts,
    atoms,
)

ROWS, _FEWEST_ROWS = 4000, 50
_WAVES, _WIDTH, _RIDGE = 12, 0.7, 5.0


def simulate_effects(model: Any, data: Data, question: Question) -> np.ndarray:
    """Drawn graphs by cases. A question that simulation cannot answer is refused."""
    times, lines = model.distinct, []
    with task("Simulating in each graph", len(times)) as work:
        for graph, repeats in times.items():
            worlds = _Worlds(model, graph, data)
            means: Parts = {
                atom: worlds.mean(atom) for case in question.cases for atom in atoms(case)
            }
            lines += [[infer(data, case, means, None).value for case in question.cases]] * repeats
            work.advance()
    return np.array(lines)


class _Worlds:
    """The same simulated individuals, under different actions."""

    def __init__(self, model: Any, graph: int, data: Data) -> None:
        self.model, self.graph, self.data = model, graph, data
        self.seed = data.seed + graph  # so that the simulations' errors average out
        self._known: dict[tuple[World, bool], dict[str, np.ndarray]] = {}

    def _values(self, term: Term, own_dose: bool) -> np.ndarray:
        if (key := (term.world, own_dose)) not in self._known:
            do = {name: self._dose(name, value, own_dose) for name, value in term.world}
            self._known[key] = self.model.simulate(self.graph, do, ROWS, self.seed)
        return self._known[key][term.variable]

    def _dose(self, name: str, value: Any, own_dose: bool) -> Any:
        if isinstance(value, Term):
            return self._values(value, own_dose)
        if isinstance(value, Shift):  # a dose-response gives each individual another's dose
            return np.roll(self._values(Term(name), own_dose), int(not own_dose)) + value.step
        return self.data.table.code(name, value)

    def _holds(self, events: list[Event], own_dose: bool) -> np.ndarray:
        rows = np.ones(ROWS, bool)
        for event in events:
            values = self._values(event.term, own_dose)
            if isinstance(event.value, AtMost):
                rows &= values <= event.value.limit
            elif isinstance(event.value, Inequality):
                rows &= self.data.passing(event.variable, event.value, values)
            elif self._is_point(event):
                raise WhyforeError(f"No simulated row has exactly {event}.")
            else:
                rows &= values == self.data.table.code(event.variable, event.value)
        return rows

    def _is_point(self, event: Event) -> bool:
        """Whether it fixes a number exactly, which no simulated row will match."""
        discrete = self.data.table.schema[event.variable].levels
        return not discrete and not isinstance(event.value, AtMost | Inequality)

    def mean(self, atom: Atom) -> InfluenceEstimate:
        atom = as_subscripts(atom)
        given = [event for event in atom.given if not isinstance(event.value, Shift)]
        own_dose = len(given) < len(atom.given)
        points = [event for event in given if self._is_point(event)]
        rows = self._holds([event for event in given if event not in points], own_dose)
        if rows.sum() < _FEWEST_ROWS:
            raise WhyforeError(f"Hardly any simulated row has {listed(given)}.")
        if isinstance(atom, Expectation):
            values = self.data.amounts(atom.term.variable, self._values(atom.term, own_dose))
        else:
            values = self._holds(list(atom.outcomes), own_dose)
        if not points:
            return InfluenceEstimate(float(values[rows].mean()))
        columns = np.column_stack([self._values(event.term, own_dose)[rows] for event in points])
        point = np.array([self.data.table.code(event.variable, event.value) for event in points])
        if (point < columns.min(axis=0)).any() or (point > columns.max(axis=0)).any():
            raise WhyforeError(f"No simulated row is near {listed(points)}.")
        fitted = _surrogate(columns, values[rows].astype(float), point, self.seed)
        return InfluenceEstimate(
            fitted if isinstance(atom, Expectation) else min(max(fitted, 0), 1)
        )


def _surrogate(columns: np.ndarray, values: np.ndarray, point: np.ndarray, seed: int) -> float:
    """The mean of `values` at a point, by ridge regression on random Fourier features.

    This is how DECI gets a CATE (Geffner et al. 2022, arXiv:2202.02195). A line is added to them.
    """
    from whyfore.stats.independence.kernels import fourier_features
    from whyfore.stats.smoothing import Smoother
    from whyfore.stats.standardising import standardised

    counts = np.append(np.ones(len(values)), 0)  # the point is a last row, of no weight
    inputs = standardised(np.vstack([columns, point]), counts)
    width, rng = _WIDTH * len(point) ** 0.5, np.random.default_rng(seed)
    waves = fourier_features(inputs, _WAVES * len(point), width, rng)
    fit = Smoother(np.hstack([inputs, waves.T]), counts, _RIDGE)
    return -float(fit.residuals(np.append(values, 0))[-1])
