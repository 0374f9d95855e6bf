"""DECI's additive-noise model, written once for JAX (training) and NumPy (simulation).

The mean of variable i is ζ(uᵢ, Σⱼ Gⱼᵢ wⱼᵢ ℓ(uⱼ, xⱼ)). All variables share the hidden layers of ℓ
and ζ. A variable's embedding u enters a network only through a linear layer, so it is kept as that
layer's bias. `xp` is `numpy` or `jax.numpy`, and values have the axes (..., variable, row).
"""

from typing import Any

import numpy as np

Weights = dict[str, Any]

BINS = 8
REACH = 4.0  # beyond this many deviations the spline is the identity
_LEAK = 0.1
_DAMPING = 0.25  # keeps one step of the last layer small beside the noise


def initial_network(rng: np.random.Generator, levels: np.ndarray, hidden: int) -> Weights:
    size, slots = len(levels), max(int(levels.max()), 1)

    def square() -> np.ndarray:
        return rng.normal(size=(hidden, hidden)) * hidden**-0.5

    return {
        "sender in": rng.normal(size=(size, slots, hidden)),
        "sender embedding": rng.normal(size=(size, 1, hidden)),
        "sender layer": square() / 2,
        "message": square() / 2,
        "receiver embedding": rng.normal(size=(size, 1, hidden)) / 2,
        "receiver layer": square() / 2,
        "receiver out": np.zeros((size, hidden, slots)),
        "intercept": np.zeros((size, 1, slots)),
        "log deviation": np.zeros((size, 1)),
    }


def slotted(xp: Any, values: Any, levels: Any, slots: int) -> Any:
    """Values with one more axis: a level is one-hot, and a number sits in the first slot."""
    if slots == 1:
        return values[..., None]
    slot = np.arange(slots)
    return xp.where(
        levels[:, None, None] > 0, values[..., None] == slot, values[..., None] * (slot == 0)
    )


def _activate(xp: Any, units: Any) -> Any:
    return xp.where(units > 0, units, _LEAK * units)


def _by_variable(inputs: Any, matrices: Any) -> Any:
    """Each variable's inputs times its own matrix. With one slot, XLA is faster without a dot."""
    if 1 in matrices.shape[-2:]:
        return (inputs[..., None] * matrices[:, None]).sum(axis=-2)
    return inputs @ matrices


def messages(xp: Any, weights: Weights, inputs: Any, which: slice = slice(None)) -> Any:
    """ℓ: what the variables in `which` tell their children."""
    units = _by_variable(inputs, weights["sender in"][which]) + weights["sender embedding"][which]
    units = _activate(xp, units)
    return (units + _activate(xp, units @ weights["sender layer"])) @ weights["message"]


def outputs(xp: Any, weights: Weights, received: Any, which: slice = slice(None)) -> Any:
    """ζ: the mean, or the levels' logits, of the variables in `which`."""
    units = _activate(xp, received + weights["receiver embedding"][which])
    units = units + _activate(xp, units @ weights["receiver layer"])
    return (
        _by_variable(units, weights["receiver out"][which]) * _DAMPING + weights["intercept"][which]
    )


def to_gaussian(xp: Any, spline: Any, noise: Any) -> tuple[Any, Any]:
    """A rational-quadratic spline (Durkan et al. 2019, arXiv:1906.04032), and its log slope.

    `spline` is (variable, 3, bin): the logs of the bins' widths and heights, and of the slopes at
    their left ends. All zeros give the identity.
    """
    sizes = xp.exp(spline[:, :2]) + 0.02
    sizes = 2 * REACH * sizes / sizes.sum(axis=2, keepdims=True)
    starts = sizes @ np.triu(np.ones((BINS, BINS), np.float32), 1) - REACH
    slopes = xp.exp(spline[:, 2:] * (np.arange(BINS) > 0))
    table = xp.concatenate([starts, sizes, slopes, xp.roll(slopes, -1, axis=2)], axis=1)
    inside = xp.where(abs(noise) < REACH, noise, -REACH)  # where the slope is 1
    which = (inside[..., None] >= starts[:, :1, 1:]).sum(axis=-1)
    picked = table @ (which[..., None, :] == np.arange(BINS)[:, None]).astype(table.dtype)
    left, bottom, width, height, first, last = (picked[..., row, :] for row in range(6))
    along, mean = (inside - left) / width, height / width
    both = along * (1 - along)
    below = mean + (first + last - 2 * mean) * both
    mapped = bottom + height * (mean * along**2 + first * both) / below
    slope = (last * along**2 + 2 * mean * both + first * (1 - along) ** 2) * (mean / below) ** 2
    return mapped + noise - inside, xp.log(slope)
