"""DAG-GNN (Yu, Chen, Gao and Yu 2019, arXiv:1904.10098).

A variational autoencoder whose layers hold a linear structural model: the encoder gives the mean
and log deviation of the noise Z as (I - Aᵀ) f(X), and the decoder those of X as g((I - Aᵀ)⁻¹ Z).
f and g are networks of one hidden layer, which act on each value alone. Adam maximises the ELBO
under the polynomial constraint, by the augmented Lagrangian.

Departures: f and g are narrower and start from the identity, which they carry beside their hidden
layer; each value has one latent number, whose log deviation comes from f alone; A has an L1
penalty; and standardised weights, being smaller, have a lower threshold than the paper's 0.3.
"""

from typing import Any

import numpy as np

from whyfore.core.progress import Task
from whyfore.discovery.continuous.acyclicity import acyclicity
from whyfore.discovery.continuous.fitting import require_not_negative, strongest_dag
from whyfore.discovery.continuous.lagrangian import Schedule, make_acyclic
from whyfore.discovery.continuous.neural import training
from whyfore.discovery.continuous.neural.cache import cached_compilation
from whyfore.discovery.continuous.neural.extra import jax, jnp
from whyfore.discovery.continuous.neural.training import NeuralFitting, Weights, penalty
from whyfore.discovery.learner import Found, Problem

METHOD = "dag-gnn"
BATCH = 100
RATE = 3e-3
SCHEDULE = Schedule(rho_max=1e20, retries=False)


@cached_compilation()
def learn(
    problem: Problem,
    *,
    scale: str = "standard",
    sparsity: float = 0.03,
    threshold: float | None = None,
    hidden: int = 16,
    steps: int = 300,
) -> Found:
    """`sparsity` weighs an L1 penalty on A; `steps` is the length of each unconstrained problem."""
    run = NeuralFitting(problem, METHOD, scale, hidden, steps, categories=False, experiments=False)
    if threshold is None:  # with few rows, above the chance correlations
        threshold = 0.3 if scale == "raw" else max(0.1, 3 / run.rows.size**0.5)
    require_not_negative(sparsity=sparsity, threshold=threshold)

    def draw(count: int) -> tuple[np.ndarray, np.ndarray]:
        values = run.rows.draw(run.rng, count, BATCH)[0]
        return values, run.rng.standard_normal(values.shape, np.float32)

    def solve(_: Any, multiplier: float, rho: float, work: Task) -> tuple[np.ndarray, float]:
        fixed = (run.allowed, run.required, sparsity * ~run.required, multiplier, rho)
        # A stiffer problem needs shorter steps.
        rate = RATE / max(np.log10(rho), 0.3)
        trainer.restart()
        trainer.train(steps, fixed, work, rate, A=3 * rate)
        weights = trainer.weights["A"].astype(float) * run.allowed
        return weights, acyclicity(np.sqrt(weights**2 + run.required), "poly")

    start = _initial(run.rng, len(run.allowed), hidden)
    trainer = training.Trainer(run, _loss, start, training.ADAM, draw)
    weights, ending = make_acyclic(solve, start["A"], SCHEDULE, METHOD)
    run.notes += ending
    return run.found_dag(strongest_dag(weights, threshold, run.required), weights, "weight")


def _initial(rng: np.random.Generator, size: int, hidden: int) -> Weights:
    weights: Weights = {"A": np.zeros((size, size))}
    for network in ("encoder", "decoder"):
        weights[f"{network} in"] = rng.normal(size=(hidden, 2)) * hidden**-0.5
        weights[f"{network} out"] = np.zeros((2, hidden))
        weights[f"{network} line"] = np.array([[1, 0], [0, -2]])
    return weights


def _network(weights: Weights, name: str, values: jax.Array) -> jax.Array:
    """A mean and a log deviation for each value."""
    affine = jnp.stack([values.ravel(), jnp.ones(values.size, values.dtype)])
    units = jax.nn.relu(weights[f"{name} in"] @ affine)
    outputs = weights[f"{name} out"] @ units + weights[f"{name} line"] @ affine
    return outputs.reshape(2, *values.shape)


def _loss(weights: Weights, fixed: Any, batch: Any) -> tuple[jax.Array, jax.Array]:
    """Minus the ELBO of a minibatch, with the penalties."""
    (allowed, required, sparsity, multiplier, rho), (values, draws) = fixed, batch
    adjacency = weights["A"] * allowed
    unmix = np.eye(len(allowed), dtype=np.float32) - adjacency.T
    encoded, log_spread = _network(weights, "encoder", values)
    centre = unmix @ encoded
    divergence = (centre**2 + jnp.exp(2 * log_spread)) / 2 - log_spread
    # (I - Aᵀ)⁻¹ Z, where the inverse undoes the encoder's product on Z's mean.
    mixed = encoded + jnp.linalg.inv(unmix) @ (jnp.exp(log_spread) * draws)
    means, log_deviation = _network(weights, "decoder", mixed)
    misfit = ((values - means) * jnp.exp(-log_deviation)) ** 2 / 2 + log_deviation
    cyclicity = training.polynomial_cyclicity(adjacency**2 + required)
    penalties = (sparsity * abs(adjacency)).sum() + penalty(cyclicity, multiplier, rho)
    return (divergence + misfit).sum() / values.shape[1] + penalties, cyclicity
