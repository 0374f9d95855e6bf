"""Families of simulated time series with known links, independent of Whyfore.

Each family draws its own size, density and strengths, so a mean over seeds covers a range of
settings. With `linked=False` it gives independent series of the same kind.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import fftconvolve, lfilter
from scipy.stats import gamma

Rng = np.random.Generator
BURN_IN = 100


class Simulation(NamedTuple):
    """`frame` has the series, `step`, and `run` if there are several. `arrows` is the summary
    graph without the links of a series to itself, and `max_lag` the window that they need."""

    frame: pd.DataFrame
    arrows: set[tuple[str, str]]
    max_lag: int


def simulate(family: str, seed: int, linked: bool = True) -> Simulation:
    rng = np.random.default_rng([seed, *family.encode()])
    values, weights = FAMILIES[family](rng, linked)
    names = [f"X{place:03}" for place in range(values.shape[-1])]
    frame = pd.DataFrame(values.reshape(-1, len(names)), columns=names)
    run, frame["step"] = np.divmod(np.arange(len(frame)), values.shape[-2])
    if values.ndim == 3:
        frame["run"] = run
    arrows = {(names[i], names[j]) for _, i, j in np.argwhere(weights) if i != j}
    return Simulation(frame, arrows, max(len(weights) - 1, 1))


def _dag(rng: Rng, width: int, linked: bool, hubs: bool = False) -> np.ndarray:
    """[source, target], with 0.8 to 1.5 edges a series. With `hubs`, a few sources have most."""
    first, second = np.triu_indices(width, 1)
    odds = (first + 1.0) ** (-1.2 * hubs)
    count = min(round(width * rng.uniform(0.8, 1.5)), len(first) * 2 // 3) * linked
    picked = rng.choice(len(first), count, replace=False, p=odds / odds.sum())
    joined, place = np.zeros((width, width), bool), rng.permutation(width)
    joined[place[first[picked]], place[second[picked]]] = True
    return joined


def _weights(
    rng: Rng,
    width: int,
    linked: bool,
    same_step: float,
    memory: tuple[float, float] = (0.1, 0.8),
    strength: float = 1.0,
) -> np.ndarray:
    """A stable system over [lag, source, target], with some feedback through the lagged links."""
    longest = rng.choice([1, 2, 3, 6])
    weights = np.zeros((longest + 1, width, width))
    for source, target in np.argwhere(_dag(rng, width, linked)):
        lag = 0 if rng.random() < same_step else rng.integers(1, longest + 1)
        pair = (target, source) if lag and rng.random() < 0.2 else (source, target)
        weights[lag, *pair] = strength * rng.uniform(0.15, 0.6) * rng.choice([-1, 1])
    weights[1] += np.diag(rng.uniform(*memory, width))
    companion = np.eye(width * longest, k=-width)
    while True:
        reduced = weights[1:].reshape(-1, width) @ np.linalg.inv(np.eye(width) - weights[0])
        companion[:width] = reduced.T
        if np.abs(np.linalg.eigvals(companion)).max() < 0.97:
            return weights
        weights[1:] *= 0.95


def _run(weights: np.ndarray, shocks: np.ndarray) -> np.ndarray:
    """The linear system's values, less the burn-in."""
    lags, width = len(weights) - 1, shocks.shape[1]
    within, past = np.linalg.inv(np.eye(width) - weights[0]), weights[:0:-1].reshape(-1, width)
    values = shocks.copy()
    for step in range(lags, len(values)):
        values[step] = (values[step] + values[step - lags : step].ravel() @ past) @ within
    return values[BURN_IN:]


def _size(rng: Rng) -> tuple[int, int]:
    return int(rng.choice([250, 500, 1000])) + BURN_IN, int(rng.choice([4, 6, 9, 12]))


def _uneven_shocks(rng: Rng, size: tuple[int, int]) -> np.ndarray:
    """Each column is skewed one way or the other, heavy-tailed, or bounded."""
    kinds = [
        lambda: rng.exponential(size=size[0]) - 1,
        lambda: (3 - rng.gamma(3, size=size[0])) / 3**0.5,
        lambda: rng.standard_t(3, size[0]) / 3**0.5,
        lambda: rng.uniform(-1.7, 1.7, size[0]),
    ]
    return np.column_stack([kinds[kind]() for kind in rng.integers(4, size=size[1])])


def _volatility(rng: Rng, size: tuple[int, int]) -> np.ndarray:
    return np.exp(lfilter([0.1], [1, -0.98], rng.normal(size=size), axis=0))


def linear(rng: Rng, linked: bool, same_step: float = 0.3, size: tuple[int, int] | None = None):
    size = size or _size(rng)
    weights = _weights(rng, size[1], linked, same_step)
    return _run(weights, rng.normal(size=size) * rng.uniform(0.6, 1.6, size[1])), weights


def non_gaussian(rng: Rng, linked: bool):
    size = _size(rng)
    weights = _weights(rng, size[1], linked, 0.6, (0, 0.6))
    return _run(weights, _uneven_shocks(rng, size)), weights


def short(rng: Rng, linked: bool):
    return linear(rng, linked, size=(BURN_IN + rng.integers(50, 130), rng.integers(3, 9)))


def noisy(rng: Rng, linked: bool):
    """Measurement noise of up to each series' own size."""
    values, weights = linear(rng, linked)
    noise = values.std(axis=0) * rng.uniform(0.2, 1, values.shape[1])
    return values + noise * rng.normal(size=values.shape), weights


def spikes(rng: Rng, linked: bool):
    """Faulty readings, which the system never sees."""
    values, weights = linear(rng, linked)
    faulty = rng.random(values.shape) < rng.choice([0.003, 0.01, 0.03])
    return values + faulty * values.std(axis=0) * rng.uniform(5, 40, values.shape), weights


def seasons(rng: Rng, linked: bool):
    """A shared season and trend, with a size and phase for each series."""
    values, weights = linear(rng, linked)
    time, width = np.arange(len(values))[:, None], values.shape[1]
    angle = 2 * np.pi * time / rng.choice([7, 12, 24, 52.18]) + rng.uniform(0, 2, width)
    course = rng.uniform(0, 3, width) * (np.sin(angle) + 0.3 * np.sin(2 * angle))
    return values + course + rng.normal(0, 3, width) * time / len(time), weights


def subsampled(rng: Rng, linked: bool):
    """A system with links at lag 1, of which every few steps are summed, or one is kept."""
    (steps, width), every = _size(rng), rng.integers(2, 5)
    weights = np.zeros((2, width, width))
    sizes = rng.uniform(0.2, 0.5, (width, width)) * rng.choice([-1, 1], (width, width))
    weights[1] = _dag(rng, width, linked) * sizes + np.diag(rng.uniform(0.3, 0.85, width))
    size = (steps - BURN_IN) * every + BURN_IN, width
    shocks = _uneven_shocks(rng, size) if rng.random() < 0.5 else rng.normal(size=size)
    values = _run(weights, shocks).reshape(-1, every, width)
    return values.mean(axis=1) if rng.random() < 0.5 else values[:, 0], weights


def nonlinear(rng: Rng, linked: bool):
    """Each link is a line, a threshold, a wave or a valley."""
    size = _size(rng)
    weights = _weights(rng, size[1], linked, 0.25, (0.1, 0.6))
    own = weights[1].diagonal().copy()
    weights[1] -= np.diag(own)
    curves = [lambda x: x, lambda x: 2 * np.tanh(2 * x), lambda x: 2.5 * np.sin(1.5 * x)]
    curves += [lambda x: 2 * min(abs(x), 4) - 2, lambda x: 2 * min(max(x, 0), 4) - 1]
    depth = np.linalg.inv(np.eye(size[1]) - (weights[0] != 0)).astype(bool).sum(axis=0)
    links = sorted(np.argwhere(weights).tolist(), key=lambda link: depth[link[2]])
    drawn = [(*link, weights[*link], curves[rng.integers(len(curves))]) for link in links]
    values = rng.normal(size=size)
    for step in range(len(weights), size[0]):
        values[step] += own * values[step - 1]
        for lag, source, target, weight, curve in drawn:
            values[step, target] += weight * curve(values[step - lag, source])
    return values[BURN_IN:], weights


def counts(rng: Rng, linked: bool):
    """Poisson counts, some rare and some overdispersed, whose log rates follow past counts."""
    steps, width = _size(rng)
    weights = _weights(rng, width, linked, 0, (0.1, 0.6))
    lags, past = len(weights) - 1, weights[:0:-1].reshape(-1, width)
    usual = np.exp(rng.uniform(-1.5, 3, width))
    rates = usual * np.exp(rng.normal(size=(steps, width)) * rng.uniform(0, 0.7, width))
    values, logs = np.zeros((2, steps, width))
    for step in range(lags, steps):
        values[step] = rng.poisson(rates[step] * np.exp(logs[step - lags : step].ravel() @ past))
        logs[step] = np.log((values[step] + 1) / (usual + 1)).clip(-3, 3)
    return values[BURN_IN:], weights


def binary(rng: Rng, linked: bool):
    """A third of the series are switches, which act through their state."""
    steps, width = _size(rng)
    weights = _weights(rng, width, linked, 0)
    lags, past = len(weights) - 1, weights[:0:-1].reshape(-1, width)
    switch = np.arange(width) % 3 == 0
    values = rng.normal(size=(steps, width)) + switch * rng.uniform(-1, 0.5, width)
    for step in range(lags, steps):
        values[step] += values[step - lags : step].ravel() @ past
        values[step, switch] = np.sign(values[step, switch])
    return values[BURN_IN:], weights


def hidden(rng: Rng, linked: bool):
    """A few unrecorded series with a memory, each of which drives two recorded ones."""
    steps, width = _size(rng)
    weights = _weights(rng, width, linked, 0.3)
    shocks = rng.normal(size=(steps, width))
    for _ in range(max(width // 4, 1)):
        driver = lfilter([1], [1, -rng.uniform(0, 0.8)], rng.normal(size=steps))
        for target in rng.choice(width, 1 + linked, replace=False):
            shocks[:, target] += rng.uniform(0.3, 0.7) * np.roll(driver, rng.integers(2))
    return _run(weights, shocks), weights


def market(rng: Rng, linked: bool):
    """Returns with lagged links, under hidden factors whose volatility comes in spells."""
    steps, width = int(rng.choice([1000, 2000, 4000])), int(rng.choice([12, 18, 25]))
    size, count = (steps + BURN_IN, width), rng.integers(1, 4)
    weights = _weights(rng, width, linked, 0, (0, 0.1), rng.uniform(1, 2))
    spells = _volatility(rng, (size[0], 1))
    own = _run(weights, rng.standard_t(8, size) * np.sqrt(spells))
    factors = lfilter([1, 0.1], [1], rng.standard_t(5, (size[0], count)) * spells, axis=0)
    loadings = rng.normal(0, rng.uniform(0.3, 0.9), (count, width))
    loadings[0] = rng.uniform(0.7, 1.3, width) * rng.uniform(1, 3)
    return own + linked * factors[BURN_IN:] @ loadings, weights


def imaging(rng: Rng, linked: bool):
    """Regions driven by bursts and by each other far faster than the sampling, and seen through a
    slow response whose delay differs between them, as in functional brain imaging."""
    width, steps = int(rng.choice([5, 5, 8, 12, 20])), int(rng.choice([100, 200, 200, 400, 1200]))
    tick, every = 0.25, int(rng.choice([4, 8, 12, 12]))
    joined, length = _dag(rng, width, linked), (steps + BURN_IN) * every
    means = rng.uniform(6, 14), rng.uniform(1.5, 4)  # of the rests and the bursts, in seconds
    ends = np.cumsum(rng.exponential(means, (width, length // 8, 2)).reshape(width, -1), axis=1)
    bursts = np.column_stack([np.searchsorted(one, np.arange(length) * tick) % 2 for one in ends])
    inputs = bursts * rng.uniform(0.7, 1.3, width) + rng.normal(
        0, rng.uniform(0.1, 1), bursts.shape
    )
    neural = inputs @ np.linalg.inv(np.eye(width) - joined * rng.uniform(0.25, 0.6, joined.shape))
    time = np.arange(0, 30, tick)[:, None] + rng.normal(0, 0.4, width)
    response = gamma.pdf(time, rng.uniform(4, 6)) - gamma.pdf(time, 14) * rng.uniform(0, 0.3)
    seen = fftconvolve(neural, response * tick, axes=0)[BURN_IN * every : length : every]
    seen = seen / (1 + rng.uniform(0, 1.2) * np.abs(seen))  # the response saturates
    return seen + rng.normal(size=seen.shape) * seen.std() * rng.uniform(0.1, 0.5), joined[None]


def genes(rng: Rng, linked: bool):
    """Many short runs, each relaxing from its own start, under saturating regulators."""
    width, steps, every = int(rng.choice([10, 20, 40])), int(rng.choice([11, 21, 21])), 5
    runs, joined = max(4, round(width * rng.uniform(0.4, 0.8))), _dag(rng, width, linked, True)
    effects = joined * rng.uniform(2, 5, joined.shape) * rng.choice([-1, 1], joined.shape)
    half, base = rng.uniform(0.2, 0.7, width), rng.normal(0, 1, width)
    decay, turnover = rng.uniform(0.1, 0.5, (2, width)) / every
    level, protein = np.full((2, runs, width), 0.5)
    values = np.empty((runs, steps, width))
    for tick in range(-30 * every, steps * every):
        if tick == 0:
            level = np.abs(level + rng.normal(0, 0.3, level.shape))
            protein = level.copy()
        if tick >= 0 and tick % every == 0:
            values[:, tick // every] = level
        drive = base + (protein**2 / (protein**2 + half**2) - 0.5) @ effects
        level += decay * (1 / (1 + np.exp(-drive)) - level)
        protein += 2 * turnover * (level - protein)
    values += rng.normal(0, rng.uniform(0.02, 0.07), values.shape)
    return np.maximum(values, 0), joined[None]


def monitoring(rng: Rng, linked: bool):
    """Loads that drift and burst, pass along a pipeline mostly within a step, and are read as
    skewed, rounded or capped metrics, some of which are refreshed only now and then."""
    steps, width = int(rng.choice([300, 600, 1000])), int(rng.integers(6, 11))
    size, joined = (steps + BURN_IN, width), _dag(rng, width, linked)
    weights = np.zeros((3, width, width))
    for source, target in np.argwhere(joined):
        weights[rng.choice(3, p=[0.6, 0.3, 0.1]), source, target] = rng.uniform(0.3, 0.9)
    drift = lfilter([1], [1, -0.99], rng.normal(size=size), axis=0) * rng.uniform(0, 0.3, width)
    bursts = (rng.random(size) < 0.02) * rng.exponential(5, size) + rng.gamma(2, 0.5, size)
    memory = rng.uniform(0, 0.8, width)
    loads = np.column_stack([lfilter([1], [1, -a], one) for a, one in zip(memory, bursts.T)])
    values = _run(weights, loads + drift)
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    readings = [
        lambda x: x,
        lambda x: np.exp(0.5 * x),
        lambda x: np.round(3 * x),
        lambda x: np.maximum(x, -0.3),
        lambda x: np.minimum(x, 1.5),
        lambda x: x[np.maximum.accumulate(np.arange(steps) * (rng.random(steps) < 0.6))],
    ]
    values += rng.normal(size=values.shape) * rng.uniform(0, 0.4, width)
    return np.column_stack([readings[rng.integers(6)](one) for one in values.T]), weights


def telemetry(rng: Rng, linked: bool):
    """Slow flows that pass almost whole down a pipeline within a step. They are read as gauges:
    averaged over a window, polled less often than recorded, coarse, filling up, or disturbed by a
    scheduled job."""
    steps, width = int(rng.choice([300, 600, 1000])), int(rng.integers(6, 11))
    size, joined, time = (steps + BURN_IN, width), _dag(rng, width, linked), np.arange(steps)
    weights = np.zeros((2, width, width))
    for source, target in np.argwhere(joined):
        weights[int(rng.random() < 0.15), source, target] = rng.uniform(0.5, 1.1)
    shocks = _uneven_shocks(rng, size) * _volatility(rng, size) ** rng.uniform(0, 1, width)
    memory = 1 - np.exp(rng.uniform(-4.5, -1, width))
    own = np.column_stack([lfilter([1], [1, -a], one) for a, one in zip(memory, shocks.T)])
    values = _run(weights, own * np.where(joined.any(axis=0), rng.uniform(0.3, 1, width), 1))
    values += rng.normal(size=values.shape) * rng.uniform(0, 0.8, width)
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    span = rng.choice([3, 5, 10])
    readings = [
        lambda x: x,
        lambda x: np.exp(0.5 * x),
        lambda x: lfilter(np.ones(span), [span], x),
        lambda x: x[time - time % rng.integers(2, 6)],
        lambda x: np.round(np.maximum(2 * x, -1)),
        lambda x: lfilter([1], [1, -rng.uniform(0.9, 1)], x),
        lambda x: x + (time % rng.choice([10, 15, 30]) == 0) * rng.exponential(0.5, steps),
    ]
    return np.column_stack([readings[rng.integers(7)](one) for one in values.T]), weights


def walks(rng: Rng, linked: bool):
    """Random walks whose changes are linked."""
    values, weights = linear(rng, linked)
    return values.cumsum(axis=0), weights


# Each gives its values, and its links over [lag, source, target].
FAMILIES: dict[str, Callable[[Rng, bool], tuple[np.ndarray, np.ndarray]]] = {
    "lagged": partial(linear, same_step=0),
    "same-step": partial(linear, same_step=0.5),
    "non-gaussian": non_gaussian,
    "nonlinear": nonlinear,
    "short": short,
    "noisy": noisy,
    "spikes": spikes,
    "counts": counts,
    "binary": binary,
    "seasons": seasons,
    "walks": walks,
    "subsampled": subsampled,
    "hidden": hidden,
    "market": market,
    "imaging": imaging,
    "genes": genes,
    "monitoring": monitoring,
    "telemetry": telemetry,
}
