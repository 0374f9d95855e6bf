"""DECI's posterior over graphs, and the ELBO that trains it together with the networks.

The posterior is ENCO's (Lippe et al. 2022, arXiv:2107.10483): for each pair, one logit says which
way an edge would point, and one for each way whether it exists. So no draw holds a cycle of two.
"""

from typing import Any, NamedTuple

import numpy as np

from whyfore.discovery.continuous.deci import network
from whyfore.discovery.continuous.neural.extra import jax, jnp
from whyfore.discovery.continuous.neural.training import Weights, exponential_cyclicity, penalty

GUMBEL_TEMPERATURE = 0.25
_DECAYING = (
    "sender in",
    "sender layer",
    "message",
    "edge weight",
    "receiver layer",
    "receiver out",
    "spline",
)


class Prior(NamedTuple):
    """The terms beside the likelihood, each for one observation.

    Attributes:
        free: the edges that knowledge neither forbids nor requires.
        temperature: the weight of the posterior's entropy; one over the rows gives the ELBO.
        decay: the weight of a Gaussian prior on the networks and the spline.
    """

    free: Any
    required: Any
    sparsity: Any
    temperature: Any = 0.0
    multiplier: Any = 0.0
    rho: Any = 0.0
    decay: Any = 0.0


def _logits(weights: Weights) -> tuple[Any, Any]:
    return weights["existence"], weights["orientation"] - weights["orientation"].T


def _edges(xp: Any, exists: Any, forward: Any, free: Any) -> Any:
    return free * exists * xp.where(free.T, forward, 1)


def edge_probabilities(xp: Any, weights: Weights, free: Any) -> Any:
    """`[i, j]` is the probability of i -> j, among the free edges."""
    exists, forward = ((1 + xp.tanh(logits / 2)) / 2 for logits in _logits(weights))
    return _edges(xp, exists, forward, free)


def graph_noise(rng: np.random.Generator, size: int, *shape: int) -> np.ndarray:
    """Logistic noise for both logits of each edge; that of the orientations is antisymmetric."""
    uniform = rng.random((*shape, 2, size, size), np.float32).clip(1e-7)
    noise = np.log(uniform / (1 - uniform))
    upper = np.triu(noise[..., 1, :, :], 1)
    noise[..., 1, :, :] = upper - upper.swapaxes(-1, -2)
    return noise


def draw_graph(weights: Weights, prior: Prior, rng: np.random.Generator) -> np.ndarray:
    """One adjacency matrix from the posterior."""
    exists, forward = np.stack(_logits(weights)) + graph_noise(rng, len(prior.free)) > 0
    return (_edges(np, exists, forward, prior.free) > 0) | prior.required


def _log_loss(weights: Weights, graphs: jax.Array, values: jax.Array, levels: Any) -> jax.Array:
    """Minus the log-likelihood of each value, less a constant. Each graph has rows of its own."""
    slots = weights["intercept"].shape[-1]
    inputs = network.slotted(jnp, values, levels, slots)
    sent = network.messages(jnp, weights, inputs)
    # Centred, or an edge could earn its place by carrying a constant.
    sent -= sent.mean(axis=(0, 2), keepdims=True)
    received = jnp.einsum("gji,gjrh->girh", graphs * weights["edge weight"], sent)
    outputs = network.outputs(jnp, weights, received)
    noise, log_slope = (values - outputs[..., 0]) * jnp.exp(-weights["log deviation"]), 0
    if "spline" in weights:
        noise, log_slope = network.to_gaussian(jnp, weights["spline"], noise)
    numeric = noise**2 / 2 + weights["log deviation"] - log_slope
    if slots == 1:
        return numeric
    logits = jnp.where(np.arange(slots) < levels[:, None, None], outputs, -1e4)
    discrete = -(inputs * jax.nn.log_softmax(logits)).sum(axis=-1)
    return jnp.where(levels[:, None] > 0, discrete, numeric)


def _cyclicity(graphs: jax.Array) -> jax.Array:
    """h of each graph. Dense graphs are scaled down, as their h would overflow.

    A cycle of three counts the same at any scale, and longer ones in full once the mean number of
    parents is two or less.
    """
    edges = jax.lax.stop_gradient(graphs).sum(axis=(1, 2)).mean()
    damping = jnp.minimum(1, 2 * graphs.shape[-1] / edges)
    return exponential_cyclicity(damping * graphs) / damping**3


def loss(weights: Weights, fixed: tuple[Prior, Any], batch: Any) -> tuple[jax.Array, jax.Array]:
    """Minus the ELBO for one observation; and to report, h."""
    (prior, levels), (values, observational, noise) = fixed, batch
    relaxed = jax.nn.sigmoid((jnp.stack(_logits(weights)) + noise) / GUMBEL_TEMPERATURE)
    graphs = _edges(jnp, relaxed[:, 0], relaxed[:, 1], prior.free) + prior.required
    misfit = (observational * _log_loss(weights, graphs, values, levels)).sum(axis=1).mean()
    edges = edge_probabilities(jnp, weights, prior.free)
    neither = jax.nn.relu(1 - edges - edges.T)
    entropy = -(edges * jnp.log(edges + 1e-7) + neither * jnp.log(neither + 1e-7) / 2).sum()
    bound = misfit + prior.sparsity * edges.sum() - prior.temperature * entropy
    bound += prior.decay * sum((weights[name] ** 2).sum() for name in _DECAYING if name in weights)
    cyclicity = _cyclicity(graphs)
    penalties = penalty(cyclicity, prior.multiplier, prior.rho).mean()
    return bound + penalties, cyclicity.mean()
