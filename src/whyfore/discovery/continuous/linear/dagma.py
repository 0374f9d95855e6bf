"""DAGMA (Bello, Aragam and Ravikumar 2022, arXiv:2209.08037): the central path algorithm.

Adam minimises mu·(least squares + L1) + h(W), where h is the log-determinant function, for a
falling series of mu. The constants are the authors'. Departures: the inverse in h's gradient,
2W∘(sI - W∘W)⁻ᵀ, is renewed only every tenth step; the steps are in single precision; and that of
`least_squares.py`.
"""

import math
from functools import partial

import numpy as np

from whyfore.core.compiling import kernel
from whyfore.core.notes import Note
from whyfore.core.progress import Task, task
from whyfore.discovery.continuous.linear.least_squares import learn_linear, steps_between_reports

# For each stage of the central path: mu, s, and the most steps.
STAGES = [(10.0**-stage, 1 - stage / 10, 60_000 if stage == 4 else 30_000) for stage in range(5)]
PAPERS_SPARSITY = 0.03
RATE = 3e-4
STEPS_PER_INVERSE = 10
STEPS_PER_CHECK = 1000
TOLERANCE = 1e-6  # on the relative change of the objective between checks
_LARGEST = 1e12  # a covariance whose gradient single precision can still square


def fit(
    covariance: np.ndarray, sparsity: np.ndarray, allowed: np.ndarray, required: np.ndarray
) -> tuple[np.ndarray, list[Note]]:
    """The weights, and notes on how the fit ended."""
    weights, speed = np.zeros_like(covariance), 0.0
    with task("Fitting dagma") as work:
        for mu, s, most in STAGES:
            rate = RATE
            terms = (mu * covariance, mu * sparsity, allowed, required)
            # As in the paper, a stage that leaves the barrier's domain starts again more gently.
            while (solved := _stage(weights, terms, s, rate, most, work)) is None:
                rate, s = rate / 2, s + 0.1
            weights, speed = solved
    text = (
        "dagma did not converge: a weight was still on the move at the last step. Columns in "
        "very different units do that; use scale='standard'."
    )
    return weights, [] if speed < 0.5 else [Note("not-converged", text)]


def _stage(
    start: np.ndarray, terms: tuple, s: float, rate: float, most: int, work: Task
) -> tuple[np.ndarray, float] | None:
    """The weights and the speed of the fastest at the end, or None if they left the domain.

    A speed of 1 is a weight that moves by the whole learning rate at every step.
    """
    covariance, sparsity, allowed, required = terms
    weights, moments = start.astype(np.float32), np.zeros((2, *start.shape), np.float32)
    unit = min(1.0, _LARGEST / covariance.max())  # Adam's steps do not depend on the loss's scale
    single = tuple(np.array([unit * covariance, unit * sparsity, allowed, required], np.float32))
    reports = steps_between_reports(len(start), products=2)
    chunk = STEPS_PER_CHECK if reports >= STEPS_PER_CHECK else STEPS_PER_INVERSE
    before, checked = math.inf, start
    for done in range(0, most, chunk):
        cyclicity = _descend(weights, moments, single, unit, s, rate, done, chunk)
        work.advance()
        if cyclicity == math.inf:
            return None
        if (done + chunk) % STEPS_PER_CHECK == 0:
            errors = np.eye(len(weights)) - weights
            loss = np.vdot(errors, covariance @ errors) / 2 + np.vdot(sparsity, np.abs(weights))
            drift, before = abs(before / (loss + cyclicity) - 1), loss + cyclicity
            moved, checked = np.abs(weights - checked).max(), weights.copy()
            if drift <= TOLERANCE:
                break
    return weights.astype(float), moved / (rate * STEPS_PER_CHECK)


# Four times as fast as the `inv` and `slogdet` of `acyclicity.py` at 20 variables.
@kernel(fastmath={"contract"})
def barrier(weights: np.ndarray, required: np.ndarray, s: float, inverse: np.ndarray) -> float:
    """h at the weights, or infinity outside its domain. Fills in (sI - W∘W - required)⁻ᵀ.

    The domain is the M-matrices, where elimination needs no pivoting and all pivots are positive.
    """
    size, cyclicity = len(weights), 0.0
    for i in range(size):
        for j in range(size):
            inverse[j, i] = -(weights[i, j] ** 2) - required[i, j]
        inverse[i, i] = s
    row = np.empty(size)
    for k in range(size):
        pivot = inverse[k, k]
        if not pivot > 0:
            return math.inf
        cyclicity -= math.log(pivot / s)
        inverse[k, k] = 1.0
        for j in range(size):
            row[j] = inverse[k, j] / pivot
        for i in range(size):
            factor = inverse[i, k]
            inverse[i, k] = 0.0
            for j in range(size):
                inverse[i, j] -= factor * row[j]
        for j in range(size):
            inverse[k, j] = row[j]
    return cyclicity


@kernel(fastmath={"contract"})
def _descend(
    weights: np.ndarray,
    moments: np.ndarray,
    terms: tuple,
    unit: float,
    s: float,
    rate: float,
    done: int,
    steps: int,
) -> float:
    """Take Adam's steps in place, after `done` earlier ones. Returns h at their end."""
    covariance, sparsity, allowed, required = terms
    inverse, fitted = np.empty(weights.shape), np.empty_like(weights)
    flat, fits, pull = weights.ravel(), fitted.ravel(), np.empty(weights.size, np.float32)
    targets, penalties, free = covariance.ravel(), sparsity.ravel(), allowed.ravel()
    means, squares, inverses = moments[0].ravel(), moments[1].ravel(), inverse.ravel()
    for step in range(done, done + steps):
        if step % STEPS_PER_INVERSE == 0:
            if barrier(weights, required, s, inverse) == math.inf:
                return math.inf
            for at in range(len(flat)):
                pull[at] = 2 * unit * inverses[at] + 1e-15  # no subnormal numbers, which are slow
        np.dot(covariance, weights, fitted)
        unbias = math.sqrt(1 - 0.999 ** (step + 1.0))
        stride = np.float32(rate * unbias / (1 - 0.99 ** (step + 1.0)))
        floor = np.float32(1e-8 * unbias)
        for at in range(len(flat)):
            weight = flat[at]
            slope = fits[at] - targets[at] + weight * pull[at]
            slope += np.copysign(penalties[at], weight) * np.float32(weight != 0)
            fits[at] = free[at] * slope
        for at in range(len(flat)):
            means[at] += np.float32(0.01) * (fits[at] - means[at])
            squares[at] += np.float32(0.001) * (fits[at] * fits[at] - squares[at])
            flat[at] -= stride * means[at] / (np.sqrt(squares[at]) + floor)
    return barrier(weights, required, s, inverse)


learn = partial(learn_linear, "dagma", fit, PAPERS_SPARSITY)
