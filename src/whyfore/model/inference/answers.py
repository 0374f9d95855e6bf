"""A query's number: exact where that is in reach, and otherwise simulated, with its error."""

import math
from functools import cache
from typing import Any, Self, cast

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.core.notes import Note
from whyfore.core.progress import task
from whyfore.model.factors import TooLarge
from whyfore.model.inference.enumeration import (
    NotFinite,
    finite_mean,
    no_mechanism,
    unfixed_mechanisms,
)
from whyfore.model.inference.gaussian import condition, linearise
from whyfore.model.inference.likelihood_weighting import Particles, effective_size, relative_weights
from whyfore.model.inference.questions import Mean, wire
from whyfore.model.language.circuit import Circuit, ranks, stream, undefined
from whyfore.model.language.operators import Array
from whyfore.query.effects import ESTIMANDS, no_ratio_of_means
from whyfore.query.syntax import Constant, Effect, Node, Operation, variables, walk

_BATCHES = 25
_BATCH_CELLS = 20_000_000
_FEWEST_DRAWS = 20


class Answer(float):
    """A float that knows how it came about.

    Attributes:
        exact: whether it was worked out with no simulation.
        error: the simulation's standard error; 0 if exact.
        notes: on a fitted model, that the answer extrapolates, if it does.
    """

    exact: bool
    error: float
    notes: tuple[Note, ...] = ()

    def __new__(cls, value: float, error: float = 0.0, exact: bool = True) -> Self:
        answer = super().__new__(cls, value)
        answer.error, answer.exact = error, exact
        return answer

    def to_dict(self) -> dict[str, Any]:
        notes = {"notes": list(self.notes)} if self.notes else {}
        return {"value": float(self), "error": self.error, "exact": self.exact, **notes}


@np.errstate(all="ignore")
def answer(query: Node, circuit: Circuit, draws: int, seed: int) -> Answer:
    """The value of a parsed query."""
    tree = wire(query, circuit)
    means = list(dict.fromkeys(leaf for leaf in walk(tree) if isinstance(leaf, Mean)))
    values: dict[Mean, Array] = {mean: _exact(mean, circuit) for mean in means}
    if rest := [mean for mean in means if values[mean] is None]:
        with task("Simulating the model", len(rest) * draws) as work:
            values |= {mean: _simulated(mean, circuit, draws, seed, work) for mean in rest}
    for mean, value in values.items():
        if not np.isfinite(value).all():
            raise undefined(variables(mean.atom)[0])
    _require_true_zero(query, values)
    whole, *parts = np.atleast_1d(_arithmetic(tree, values))
    error = math.sqrt((len(parts) - 1) * np.var(parts)) if parts else 0.0
    if not np.isfinite(whole):
        raise WhyforeError("The query divides by zero in this model; ask for its parts.")
    return Answer(whole, error, not rest)


def _require_true_zero(query: Node, values: dict[Mean, Array]) -> None:
    ratio = isinstance(query, Effect) and ESTIMANDS[query.name].ratio_of
    if ratio and any(np.ravel(value)[0] < 0 for value in values.values()):
        raise no_ratio_of_means(cast(Effect, query).outcome)


def _arithmetic(node: Node, values: dict[Mean, Array]) -> Array:
    if isinstance(node, Mean | Constant):
        return np.asarray(values[node] if isinstance(node, Mean) else node.value, dtype=float)
    parts = [_arithmetic(part, values) for part in node.parts]
    return node.apply(*parts) if isinstance(node, Operation) else math.prod(parts)


def _exact(mean: Mean, circuit: Circuit) -> float | None:
    if len(dict(mean.evidence)) < len(set(mean.evidence)):
        raise mean.impossible()
    try:
        value = finite_mean(circuit, mean.outcome, mean.evidence)
    except (NotFinite, TooLarge):
        return _gaussian(mean, circuit)
    if value is None:
        raise mean.impossible()
    return value


def _gaussian(mean: Mean, circuit: Circuit) -> float | None:
    seen = {gate: np.float64(value) for gate, value in mean.evidence}
    linear = linearise(circuit, [*(gate for gate, _ in mean.evidence), mean.outcome], seen)
    if linear is None:
        return None
    targets = [value for _, value in mean.evidence]
    centre, possible = condition(linear, targets, np.zeros((len(linear.draws), 1)))
    if not possible.all():
        raise mean.impossible()
    return float(linear.offsets[-1] + linear.loadings[-1] @ centre[:, 0])


def _simulated(mean: Mean, circuit: Circuit, draws: int, seed: int, work: Any) -> np.ndarray:
    """The weighted mean, followed by the same with each batch left out, for a jackknife.

    All parts of a query meet the same noise, so that most of it cancels in a difference.
    """
    gates = circuit.needed([mean.outcome, *(gate for gate, _ in mean.evidence)])
    if doubtful := unfixed_mechanisms(circuit, gates):
        raise no_mechanism(doubtful)
    pieces = math.ceil(draws / _BATCHES * len(circuit.gates) / _BATCH_CELLS)
    size = math.ceil(draws / _BATCHES / pieces)
    generator = cache(lambda noise: stream(seed, noise))

    def stratified(noise: str) -> np.ndarray:
        own = generator(noise)
        return np.minimum((own.permutation(size) + ranks(own, size)) / size, 1 - 2.0**-53)

    outcomes, logs, densities = np.zeros((3, _BATCHES * pieces, size))
    for piece in range(len(outcomes)):
        particles = Particles(circuit, stratified, {g: np.float64(v) for g, v in mean.evidence})
        for gate in particles.order:
            log, dense = particles.observe(gate)
            logs[piece] += log
            densities[piece] += dense
        outcomes[piece] = particles.value(mean.outcome)
        work.advance(draws / len(outcomes))
    weights = relative_weights(logs.ravel(), densities.ravel())
    if (ess := effective_size(weights)) < _FEWEST_DRAWS:
        raise mean.impossible(
            f"is met by {ess:.0f} of {draws:,} draws, as it is impossible, too rare for so few "
            "draws, or on a continuous variable whose equation cannot be solved for a noise"
        )
    totals = (weights * np.where(weights > 0, outcomes.ravel(), 0)).reshape(_BATCHES, -1).sum(1)
    masses = weights.reshape(_BATCHES, -1).sum(axis=1)
    return (totals.sum() - np.append(0, totals)) / (masses.sum() - np.append(0, masses))
