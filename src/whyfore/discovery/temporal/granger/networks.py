"""The component-wise networks of neural Granger causality, and their proximal training.

Each target series has a network of its own, and every weight's first axis is the target. `past` has
the axes (lag, source, row), from lag 1 on. The weights on it, "input", have the axes (target, unit,
lag, source); an LSTM's are the same at every lag, so their lag axis has length one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from whyfore.discovery.continuous.neural.extra import jax, jnp
from whyfore.discovery.continuous.neural.training import Weights, single

RIDGE = 0.01  # on the later layers, which could otherwise grow to make up for small input weights


class Design(NamedTuple):
    """The standardised series, and the knowledge.

    Attributes:
        present: the values to predict, targets by rows.
        allowed, required: 1 for such links, over (target, lag, source).
    """

    past: Any
    present: Any
    allowed: Any
    required: Any


def initial(rng: np.random.Generator, network: str, width: int, lags: int, hidden: int) -> Weights:
    units, lags = (hidden, lags) if network == "mlp" else (4 * hidden, 1)
    weights = {
        "input": rng.normal(size=(width, units, lags, width)) * (lags * width) ** -0.5 / 2,
        "bias": rng.normal(size=(width, units, 1)) / 4,
        "output": rng.normal(size=(width, hidden)) * hidden**-0.5,
        "intercept": np.zeros((width, 1)),
    }
    if network == "lstm":
        weights["recurrent"] = rng.normal(size=(width, units, hidden)) * hidden**-0.5 / 2
    return single(weights)


def _mlp(weights: Weights, allowed: jax.Array, past: jax.Array) -> jax.Array:
    drive = jnp.tensordot(weights["input"] * allowed, past, 2)
    return weights["output"] @ jax.nn.relu(drive + weights["bias"]) + weights["intercept"]


def _lstm(weights: Weights, allowed: jax.Array, past: jax.Array) -> jax.Array:
    def step(carried: tuple, lag: tuple) -> tuple[tuple, None]:
        (state, cell), (mask, values) = carried, lag
        drive = (weights["input"][:, 0] * mask) @ values + weights["recurrent"] @ state
        admit, keep, show, fresh = jnp.split(drive + weights["bias"], 4)
        admit, keep, show = ((1 + jnp.tanh(gate / 2)) / 2 for gate in (admit, keep, show))
        cell = keep * cell + admit * jnp.tanh(fresh)
        return (show * jnp.tanh(cell), cell), None

    blank = jnp.zeros((len(weights["output"]), past.shape[-1]), past.dtype)
    (state, _), _ = jax.lax.scan(step, (blank, blank), (allowed, past), reverse=True)
    return weights["output"] @ state + weights["intercept"]


def _network(weights: Weights) -> Callable[[Weights, jax.Array, jax.Array], jax.Array]:
    return _lstm if "recurrent" in weights else _mlp


@jax.jit
def squared_errors(weights: Weights, design: Design) -> jax.Array:
    """Targets by rows."""
    fitted = jax.vmap(_network(weights), (0, 0, None))(weights, design.allowed, design.past)
    return (design.present - fitted) ** 2


@jax.jit
def predicted(weights: Weights, allowed: jax.Array, past: jax.Array) -> jax.Array:
    """By one target's network."""
    return _network(weights)(weights, allowed, past)


@jax.jit
def slopes(weights: Weights, design: Design, shares: jax.Array) -> jax.Array:
    """The mean and the mean square of each prediction's derivative: (target, 2, lag, source)."""

    def of_target(own: tuple) -> jax.Array:
        slope = jax.grad(lambda past: _network(weights)(own[0], own[1], past).sum())(design.past)
        return jnp.stack([slope @ shares, slope**2 @ shares])

    return jax.lax.map(of_target, (weights, design.allowed))


def shrink(inputs: jax.Array, amounts: jax.Array, groups: str) -> jax.Array:
    """The penalty's proximal step on the input weights; `amounts` has one for each target."""
    squares, amounts = (inputs**2).sum(axis=1), amounts[:, None, None]

    def share_kept(square: jax.Array, amount: jax.Array) -> jax.Array:
        return jax.nn.relu(1 - amount * jax.lax.rsqrt(square + 1e-30))

    if groups == "hierarchical":
        # The groups are nested, each a lag and all longer ones. Taken from the innermost, a group's
        # step scales all of its lags alike, so a lag's share is a running product.
        def widen(inner: jax.Array, square: jax.Array) -> tuple[jax.Array, jax.Array]:
            share = share_kept(inner + square, amounts[:, 0])
            return share**2 * (inner + square), share

        _, shares = jax.lax.scan(widen, 0 * squares[:, 0], squares.swapaxes(0, 1), reverse=True)
        return inputs * shares.cumprod(axis=0).swapaxes(0, 1)[:, None]
    kept = jnp.ones_like(squares)
    if groups == "sparse-group":
        amounts = amounts / 2
        kept = share_kept(squares, amounts)
    kept *= share_kept((kept**2 * squares).sum(axis=1, keepdims=True), amounts)
    return inputs * kept[:, None]


class Descent(NamedTuple):
    """Each target's weights, those before them, its step size, and its steps since a restart."""

    weights: Weights
    previous: Weights
    rates: Any
    run: Any

    @classmethod
    def at(cls, weights: Weights) -> "Descent":
        ones = np.ones(len(weights["input"]), np.float32)
        return cls(weights, weights, ones / 10, 0 * ones)


def _each(figures: jax.Array, array: jax.Array) -> jax.Array:
    """One figure for each target, shaped to go with that array."""
    return figures.reshape(-1, *[1] * (array.ndim - 1))


def _inner(first: Weights, second: Weights) -> jax.Array:
    products = [(first[name] * second[name]).reshape(len(first[name]), -1) for name in first]
    return jnp.concatenate(products, axis=1).sum(axis=1)


@partial(jax.jit, static_argnums=0)
def descend(
    groups: str, start: Descent, design: Design, shares: jax.Array, sparsity: jax.Array, steps: Any
) -> Descent:
    """Accelerated proximal gradient steps. A target whose step was too long halves it instead."""
    shared = "recurrent" in start.weights
    exempt = design.required.max(axis=1, keepdims=True) if shared else design.required

    def smooth(weights: Weights) -> jax.Array:
        later = {name: own for name, own in weights.items() if name in ("output", "recurrent")}
        return squared_errors(weights, design) @ shares + RIDGE * _inner(later, later)

    def step(_: Any, now: Descent) -> Descent:
        weights, previous, rates, run = now
        moved = jax.tree.map(jnp.subtract, weights, previous)
        ahead = jax.tree.map(lambda w, move: w + _each(run / (run + 3), w) * move, weights, moved)
        before, pull_back = jax.vjp(smooth, ahead)
        (gradient,) = pull_back(jnp.ones_like(before))
        trial = jax.tree.map(lambda w, slope: w - _each(rates, w) * slope, ahead, gradient)
        unpenalised = trial["input"] * exempt[:, None]
        shrunk = shrink(trial["input"] - unpenalised, sparsity * rates, groups)
        trial["input"] = unpenalised + shrunk
        change = jax.tree.map(jnp.subtract, trial, ahead)
        bound = before + _inner(gradient, change) + _inner(change, change) / (2 * rates)
        fits = smooth(trial) <= bound + 1e-5 * before
        trial = jax.tree.map(lambda new, old: jnp.where(_each(fits, new), new, old), trial, weights)
        previous = jax.tree.map(lambda w, old: jnp.where(_each(fits, w), w, old), weights, previous)
        # The momentum starts again when a step turns against it.
        run = jnp.where(fits, (run + 1) * (_inner(change, moved) > -_inner(change, change)), run)
        return Descent(trial, previous, (rates * jnp.where(fits, 1.05, 0.5)).clip(1e-6, 10), run)

    return jax.lax.fori_loop(0, steps, step, start)
