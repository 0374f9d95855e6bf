"""NOTEARS-MLP (Zheng, Dan, Aragam, Ravikumar and Xing 2020, arXiv:1909.13189).

Each variable has a network with one layer of sigmoid units. It ignores an input exactly when that
input's first-layer weights are all zero, so their norms are the weights of the graph. The
objective, an L1 penalty on the first layer and an L2 penalty on both, and the augmented Lagrangian
around a quasi-Newton solver, are the paper's.

On the raw scale the loss is least squares, as in the paper's experiments. That supposes equal
noise, which standardising destroys. So on the standard scale the loss is the Gaussian likelihood
with a variance for each variable; and as standardised inputs need larger weights, the penalties are
lighter, the threshold is higher, and the constraint sets in more gently.
"""

from typing import Any

import numpy as np

from whyfore.core.notes import Note
from whyfore.core.progress import Task
from whyfore.discovery.continuous.acyclicity import acyclicity
from whyfore.discovery.continuous.fitting import require_not_negative, strongest_dag
from whyfore.discovery.continuous.lagrangian import Schedule, make_acyclic
from whyfore.discovery.continuous.neural import training
from whyfore.discovery.continuous.neural.cache import cached_compilation
from whyfore.discovery.continuous.neural.extra import jax, jnp
from whyfore.discovery.continuous.neural.orthant import Search, minimise
from whyfore.discovery.continuous.neural.training import NeuralFitting, Weights, penalty
from whyfore.discovery.learner import Found, Problem

METHOD = "notears-mlp"
# By scale: the weights of the L1 and L2 penalties, the threshold, and the penalty's growth.
SPARSITY = {"raw": 0.01, "standard": 0.006}
DECAY = {"raw": 0.01, "standard": 0.002}
THRESHOLD = {"raw": 0.3, "standard": 0.5}
SCHEDULE = {"raw": Schedule(), "standard": Schedule(rho=0.1, retries=False)}
MOST_ROWS = 20_000  # every evaluation reads them all
_BEND = 0.1  # about the loss's second derivative by a hidden unit's weight


@cached_compilation()
def learn(
    problem: Problem,
    *,
    scale: str = "standard",
    sparsity: float | None = None,
    threshold: float | None = None,
    hidden: int = 10,
    steps: int = 150,
) -> Found:
    """`steps` bounds the evaluations of each unconstrained problem."""
    run = NeuralFitting(problem, METHOD, scale, hidden, steps, categories=False, experiments=True)
    if sparsity is None:  # a likelihood overfits few rows
        sparsity = SPARSITY[scale] * (1 if scale == "raw" else max(1, 1000 / run.rows.size) ** 0.9)
    threshold = THRESHOLD[scale] if threshold is None else threshold
    require_not_negative(sparsity=sparsity, threshold=threshold)
    norms = _fit(run, sparsity)
    if len(run.rows.counts) > MOST_ROWS:
        text = f"{METHOD} was fitted on {MOST_ROWS:,} random distinct rows."
        run.notes.append(Note("subsampled", text))
    return run.found_dag(strongest_dag(norms, threshold, run.required), norms, "first-layer norm")


def _fit(run: NeuralFitting, sparsity: float) -> np.ndarray:
    """The first layer's norms, from input to network."""
    allowed, required, size = run.allowed, run.required, len(run.allowed)
    scale, hidden, steps = run.scale, run.hidden, run.steps

    def by_weight(edges: np.ndarray, others: float) -> Weights:
        return {
            "first": edges.T[:, None, :].repeat(hidden, axis=1),
            "bias": np.full((size, hidden), others),
            "second": np.full((size, hidden), others),
            "intercept": np.full(size, others),
        }

    free, layout = training.flatten(by_weight(allowed, 1))
    penalties = training.flatten(by_weight(sparsity * ~required, 0))[0]
    spread = training.flatten(by_weight(allowed * size**-0.5 / 2, hidden**-0.5))[0]
    values, shares = jax.device_put(run.rows.whole(MOST_ROWS, run.rng))
    chunk = int(np.clip(2e8 / (values.size * hidden), 1, steps))

    def norms_at(point: np.ndarray) -> np.ndarray:
        return np.linalg.norm(training.unflatten(point, layout)["first"].astype(float), axis=1).T

    def solve(
        point: np.ndarray, multiplier: float, rho: float, work: Task
    ) -> tuple[np.ndarray, float]:
        settings = training.single((required, scale == "raw", DECAY[scale], multiplier, rho))
        fixed, search = (values, shares, *settings), Search.at(point)
        while not search.settled and int(search.trials) < steps:
            until = np.int32(min(int(search.trials) + chunk, steps))
            search = jax.device_get(minimise(_loss, layout, search, fixed, penalties, free, until))
            work.advance()
        training.require_finite(METHOD, search.value)
        return search.point, acyclicity(np.sqrt(norms_at(search.point) ** 2 + required))

    start = (spread * run.rng.uniform(-1, 1, len(spread))).astype(np.float32)
    point, ending = make_acyclic(solve, start, SCHEDULE[scale], METHOD)
    run.notes += ending
    return norms_at(point)


def _loss(weights: Weights, fixed: Any) -> tuple[jax.Array, jax.Array]:
    """The smooth part of the objective, and a guess at its Hessian's diagonal."""
    values, shares, required, raw, decay, multiplier, rho = fixed
    first, second = weights["first"], weights["second"]
    size, hidden = second.shape
    # All networks run as two plain matrix products, which XLA does far faster than many small ones.
    layer = jnp.concatenate([first, weights["bias"][..., None]], axis=2).reshape(-1, size + 1)
    units = jnp.tanh(layer / 2 @ jnp.pad(values, ((0, 1), (0, 0)), constant_values=1))
    blocks = (np.eye(size, dtype=np.float32)[..., None] * second / 2).reshape(size, -1)
    fitted = blocks @ units + weights["intercept"][:, None]  # sigmoid(x) - 1/2 = tanh(x/2) / 2
    errors = (shares * (values - fitted) ** 2).sum(axis=1)
    misfit = jnp.where(raw, errors, jnp.log(errors + 1e-4)).sum() / 2
    squares = (first**2).sum(axis=1).T
    cyclicity, slope = jax.value_and_grad(training.exponential_cyclicity)(squares + required)
    ridge = decay * (squares.sum() + (second**2).sum()) / 2
    pull = (multiplier + rho * cyclicity) * slope.T[:, None, :]
    bends = 2 * pull + rho * (2 * first * slope.T[:, None, :]) ** 2
    others = np.concatenate([np.full(2 * size * hidden, _BEND), np.full(size, 1)], dtype=np.float32)
    curvature = jnp.concatenate([_BEND + bends.ravel(), others])
    return misfit + ridge + penalty(cyclicity, multiplier, rho), curvature
