"""Series whose links change, and stationary ones that may seem to; independent of Whyfore."""

import numpy as np
import pandas as pd

from benchmarks.series_data import Link

STATIONARY = (
    *("Gaussian", "heavy tails", "skewed", "spikes", "counts", "binary", "seasons", "nonlinear"),
    *("volatility clustering", "persistent", "measurement noise", "hidden driver"),
    *("missing values", "units", "short units"),
)
OVER_TIME = "switches off", "flips", "flips within a step", "holds for a while", "recurs", "drifts"
BETWEEN_UNITS = "flips between units", "holds in one unit"
MECHANISMS = (
    *("cause's level", "effect's level", "cause's variance", "effect's variance", "slope"),
    *("both variances", "everything, between units", "nothing"),
)
_BURN = 100


def _weights(rng: np.random.Generator, width: int, memory: tuple[float, float]) -> np.ndarray:
    """Over [lag, source, target]. Every link runs from a series to a later one."""
    weights = np.zeros((3, width, width))
    weights[1] = np.diag(rng.uniform(*memory, width))
    for _ in range(width):
        source, target = np.sort(rng.choice(width, 2, replace=False))
        weights[rng.integers(3), source, target] = rng.uniform(0.25, 0.6) * rng.choice([-1, 1])
    return weights


def _run(weights: np.ndarray, shocks: np.ndarray, bend=None, draw=None) -> np.ndarray:
    """`weights` run over [step, unit, lag, source, target], and `shocks` over the first two."""
    values = shocks.copy()
    weights = np.broadcast_to(weights, (*shocks.shape[:2], *weights.shape[-3:]))
    own, width = np.eye(shocks.shape[-1], dtype=bool), shocks.shape[-1]
    for step in range(2, len(values)):
        now, past = values[step], values[step - 2 : step][::-1].swapaxes(0, 1)[..., None]
        drive = past if bend is None else np.where(own, past, bend(past))
        now += (drive * weights[step, :, 1:]).sum(axis=(1, 2))
        for series in range(width):
            now[:, series] = now[:, series] if draw is None else draw(now[:, series])
            passed = now[:, [series]] if bend is None else bend(now[:, [series]])
            now += passed * weights[step, :, 0, series]
    return values[_BURN:]


def _frame(values: np.ndarray, rng: np.random.Generator) -> tuple[pd.DataFrame, list[str]]:
    """The table, with the series' names in no causal order."""
    steps, units, width = values.shape
    names = [f"X{place}" for place in rng.permutation(width)]
    frame = pd.DataFrame(values.reshape(-1, width), columns=names)
    time, unit = np.divmod(np.arange(steps * units), units)
    return frame.assign(time=time, unit=[f"u{one:03}" for one in unit]), names


def stationary(family: str, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    width, steps = int(rng.integers(3, 8)), int(rng.choice([200, 500, 1_200]))
    steps, units = {"units": (steps // 8, 12), "short units": (8, steps // 2)}.get(
        family, (steps, 1)
    )
    shape, bend, draw = (steps + _BURN, units, width), None, None
    memory = {"persistent": (0.9, 0.99), "nonlinear": (0.4, 0.9)}.get(family, (0.1, 0.7))
    weights, shocks = _weights(rng, width, memory), rng.normal(size=shape)
    if family == "heavy tails":
        shocks = rng.standard_t(2.5, shape)
    elif family == "skewed":
        shocks = np.exp(shocks)
    elif family == "counts":
        shocks[:], base = 0, rng.uniform(-1.5, 2)
        draw = lambda drive: np.log1p(rng.poisson(np.exp(base + drive.clip(-3, 3))))  # noqa: E731
    elif family == "binary":
        draw = lambda drive: 3.0 * (drive > 1.5)  # noqa: E731
    elif family == "nonlinear":
        bend = [np.abs, lambda x: 3 * np.tanh(x), lambda x: 2 * np.sin(x), np.square][seed % 4]
        weights[:, 1:] *= np.eye(width)[1:] if bend is np.square else 1  # or squares compound
    elif family == "volatility clustering":  # GARCH(1, 1)
        variance, kept = np.ones(shape[1:]), rng.uniform(0.75, 0.89)
        for shock in shocks:
            shock *= np.sqrt(variance)
            variance = 0.9 - kept + 0.1 * shock**2 + kept * variance
    elif family in ("units", "short units"):
        shocks += rng.normal(size=shape[1:])
    values = _run(weights, shocks, bend, draw)
    if family == "spikes":
        values += (rng.random(values.shape) < 0.01) * rng.uniform(8, 25, values.shape)
    elif family == "counts":
        values = np.rint(np.expm1(values))
    elif family == "seasons":
        turns = 2 * np.pi * np.arange(steps)[:, None, None] / rng.choice([7, 12, 24, 50])
        values += 2 * np.sin(turns + rng.uniform(0, 6, width)) + np.sin(2 * turns) * rng.random(
            width
        )
    elif family == "measurement noise":
        values += rng.normal(size=values.shape)
    elif family == "missing values":
        values[rng.random(values.shape) < 0.05] = np.nan
    return _frame(values[..., family == "hidden driver" :], rng)[0]


def changing(family: str, seed: int) -> tuple[pd.DataFrame, Link, np.ndarray]:
    """Five series by 1,000 rows; the link that changes; and its weight, over [step, unit]."""
    rng = np.random.default_rng(seed)
    steps, units = (125, 8) if family in BETWEEN_UNITS else (1_000, 1)
    share, unit = np.arange(-_BURN, steps)[:, None] / steps, np.arange(units)
    point = rng.uniform(0.3, 0.7)
    course = {
        "switches off": share < point,
        "holds for a while": abs(share - point) < 0.12,
        "recurs": share * 6 % 2 < 1,
        "drifts": 1 - 2 * share,
        "flips between units": rng.permutation(unit % 2 * 2 - 1),
        "holds in one unit": 1.5 * (unit == rng.integers(units)),
    }.get(family, np.sign(share - 0.5 + 1e-9))
    source, target = np.sort(rng.choice(5, 2, replace=False))
    lag = 0 if family == "flips within a step" else int(rng.integers(1, 3))
    weights = np.tile(_weights(rng, 5, (0.1, 0.7)), (steps + _BURN, units, 1, 1, 1))
    weights[:, :, lag, source, target] = 0.5 * course
    frame, names = _frame(_run(weights, rng.normal(size=(steps + _BURN, units, 5))), rng)
    return frame, (names[source], names[target], lag), weights[_BURN:, :, lag, source, target]


def pair(mechanism: str, seed: int) -> tuple[pd.DataFrame, list[str]]:
    """A cause and its effect, linear and Gaussian with no lags: only a change can direct them."""
    rng = np.random.default_rng(seed)
    steps, units = (100, 30) if "units" in mechanism else (1_000, 1)
    first, second = (
        np.arange(steps)[:, None] > point * steps for point in rng.uniform(0.3, 0.7, 2)
    )
    cause, noise = rng.normal(size=(2, steps, units))
    slope = rng.uniform(0.5, 1.2) * rng.choice([-1, 1])
    if "units" in mechanism:
        cause, noise = (one * np.exp(0.4 * rng.normal(size=units)) for one in (cause, noise))
        slope = slope * rng.uniform(0.5, 1.5, units)
    cause = cause * (1 + first * (mechanism in ("cause's variance", "both variances")))
    noise = noise * (1 + ~second * (mechanism in ("effect's variance", "both variances")))
    cause = cause + 1.5 * first * (mechanism == "cause's level")
    noise = noise + 1.5 * first * (mechanism == "effect's level")
    effect = slope * (1 + first * (mechanism == "slope")) * cause + noise
    return _frame(np.stack([cause, effect], axis=-1), rng)
