"""GraN-DAG (Lachapelle, Brouillard, Deleu and Lacoste-Julien 2020, arXiv:1906.02226).

Each variable is Gaussian, with a learned variance and a mean from its own network of two hidden
layers. An edge's weight is the mean, over the paths from that input to the output, of the product
of the absolute weights on the path. RMSprop solves each problem of the augmented Lagrangian until
held-out rows stop improving, and an edge whose weight falls below a floor is masked for good. The
mean absolute Jacobian then ranks the edges for a DAG, which CAM pruning thins.

Departures: the penalty grows faster and the steps are longer than the paper's, the pruning uses
unpenalised splines, and there is no preliminary neighbourhood selection (PNS).
"""

from typing import Any

import numpy as np

from whyfore.core.errors import require_between
from whyfore.core.progress import Task
from whyfore.discovery.continuous.acyclicity import acyclicity
from whyfore.discovery.continuous.fitting import strongest_dag
from whyfore.discovery.continuous.lagrangian import Schedule, make_acyclic
from whyfore.discovery.continuous.neural import training
from whyfore.discovery.continuous.neural.cache import cached_compilation
from whyfore.discovery.continuous.neural.cam_pruning import prune_parents
from whyfore.discovery.continuous.neural.extra import jax, jnp
from whyfore.discovery.continuous.neural.training import NeuralFitting, Weights, penalty
from whyfore.discovery.learner import Found, Problem

METHOD = "gran-dag"
BATCH = 64
STEPS_PER_CHECK = 100
LEAST_GAIN = 1e-3  # on the held-out rows between checks, for a problem to go on
FLOOR = 1e-4
FIRST_RATE, LATER_RATE = 1e-2, 1e-3
SCHEDULE = Schedule(rho=1e-3, progress=0.5, retries=False)
_LEAK = 0.01
_MOST_HELD_OUT = 2000


@cached_compilation()
def learn(
    problem: Problem,
    *,
    scale: str = "standard",
    alpha: float = 0.001,
    hidden: int = 10,
    steps: int = 2000,
) -> Found:
    """`alpha` is the level of the pruning tests; `steps` bounds each unconstrained problem."""
    run = NeuralFitting(problem, METHOD, scale, hidden, steps, categories=False, experiments=True)
    require_between("alpha", alpha, 0, 1)
    slopes = _fit(run)
    dag = prune_parents(run.rows, strongest_dag(slopes, 0, run.required), run.required, alpha)
    return run.found_dag(dag, slopes, "mean Jacobian")


def _fit(run: NeuralFitting) -> np.ndarray:
    """The mean absolute Jacobian of the edges that were never masked."""
    rng, required, between_checks = run.rng, run.required, min(run.steps, STEPS_PER_CHECK)
    rest, held = run.rows.split(rng, 0.2)
    values, shares = held.whole(_MOST_HELD_OUT, rng)
    start = _initial(rng, len(required), run.hidden)
    trainer = training.Trainer(
        run, _loss, start, training.RMSPROP, lambda count: rest.draw(rng, count, BATCH)
    )

    def solve(
        mask: np.ndarray, multiplier: float, rho: float, work: Task
    ) -> tuple[np.ndarray, float]:
        rate, before = (LATER_RATE if multiplier else FIRST_RATE), np.inf
        trainer.restart()
        for _ in range(0, run.steps, between_checks):
            trainer.train(between_checks, (mask, required, multiplier, rho), work, rate)
            paths = path_products(trainer.weights, mask)
            mask = mask & ((paths > FLOOR) | required)
            cyclicity = acyclicity(np.sqrt(paths * mask + required))
            misfit = (shares * _log_loss(np, trainer.weights, mask, values)).sum() / len(mask)
            reached = misfit + penalty(cyclicity, multiplier, rho)
            if reached > before - LEAST_GAIN:
                break
            before = reached
        return mask, cyclicity

    mask, ending = make_acyclic(solve, run.allowed, SCHEDULE, METHOD)
    run.notes += ending
    return mean_jacobian(trainer.weights, mask, values, shares)


def _initial(rng: np.random.Generator, size: int, hidden: int) -> Weights:
    def layer(outputs: int, sources: int) -> np.ndarray:
        return rng.uniform(-1, 1, (size, outputs, sources)) * (12 / (outputs + sources)) ** 0.5

    return {
        "first": layer(hidden, size),
        "second": layer(hidden, hidden),
        "third": layer(1, hidden),
        "first bias": np.zeros((size, hidden, 1)),
        "second bias": np.zeros((size, hidden, 1)),
        "intercept": np.zeros((size, 1)),
        "log deviation": np.zeros((size, 1)),
    }


def path_products(weights: Weights, mask: Any) -> Any:
    """`[i, j]` is the mean product of absolute weights on the paths from input i of network j."""
    onward = (abs(weights["third"]).swapaxes(1, 2) * abs(weights["second"])).mean(axis=1)
    return (onward[..., None] * abs(weights["first"])).mean(axis=1).T * mask


def _layers(xp: Any, weights: Weights, mask: Any, values: Any) -> tuple[Any, Any, Any]:
    """Both hidden layers and the means, in NumPy or JAX. `values` is variables by rows."""
    size, hidden, _ = weights["first"].shape
    masked = (weights["first"] * mask.T[:, None, :]).reshape(-1, size)
    first = (masked @ values).reshape(size, hidden, -1) + weights["first bias"]
    first = xp.where(first > 0, first, _LEAK * first)
    second = weights["second"] @ first + weights["second bias"]
    second = xp.where(second > 0, second, _LEAK * second)
    means = (weights["third"].swapaxes(1, 2) * second).sum(axis=1) + weights["intercept"]
    return first, second, means


def _log_loss(xp: Any, weights: Weights, mask: Any, values: Any) -> Any:
    """Minus the log-likelihood of each value, less a constant."""
    errors = (values - _layers(xp, weights, mask, values)[2]) * xp.exp(-weights["log deviation"])
    return errors**2 / 2 + weights["log deviation"]


def _loss(weights: Weights, fixed: Any, batch: Any) -> tuple[jax.Array, jax.Array]:
    (mask, required, multiplier, rho), (values, observational) = fixed, batch
    misfit = (observational * _log_loss(jnp, weights, mask, values)).mean()
    cyclicity = training.exponential_cyclicity(path_products(weights, mask) + required)
    return misfit + penalty(cyclicity, multiplier, rho), cyclicity


def mean_jacobian(
    weights: Weights, mask: np.ndarray, values: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """`[i, j]` is the mean absolute derivative of j's log-likelihood by the value of i."""
    first, second, means = _layers(np, weights, mask, values)
    pull = (values - means) * np.exp(-2 * weights["log deviation"])
    back = weights["third"].swapaxes(1, 2) * np.where(second > 0, 1, _LEAK) * pull[:, None]
    back = (weights["second"].swapaxes(1, 2) @ back) * np.where(first > 0, 1, _LEAK)
    columns = [
        abs(layer.T @ slope) @ share for layer, slope, share in zip(weights["first"], back, shares)
    ]
    return np.transpose(columns) * mask
