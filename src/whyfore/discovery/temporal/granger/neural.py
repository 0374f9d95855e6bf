"""Neural Granger causality (Tank et al., 2021, doi:10.1109/TPAMI.2021.3065601).

Each series is predicted from the past of all by its own MLP or LSTM. A group penalty on the input
weights, applied by proximal steps, sets those of a useless source to exactly zero. The penalty
rises along a path, and each target takes the point that best predicts the last fifth of the time,
with a penalty for each group that is left.

Departures: the proximal steps have momentum; the LSTM sees `max_lag` steps; and a source with
weights is drawn only if it passes a test of what it adds to the prediction. A group of weights
does not single out a lag, so it is drawn at the lag to which the prediction is most sensitive,
and at each other that passes the same test.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError, require_between, require_choice
from whyfore.core.progress import task
from whyfore.discovery.continuous.fitting import require_network
from whyfore.discovery.continuous.neural.cache import cached_compilation
from whyfore.discovery.continuous.neural.extra import jax
from whyfore.discovery.continuous.neural.rows import FEWEST_ROWS, on_grid, padded
from whyfore.discovery.continuous.neural.training import Weights, require_finite, single
from whyfore.discovery.learner import Found
from whyfore.discovery.temporal.granger import networks
from whyfore.discovery.temporal.granger.granger import prediction_note
from whyfore.discovery.temporal.links import Links
from whyfore.discovery.temporal.preparation.series import Series
from whyfore.stats.missing import complete_case_notes, complete_rows
from whyfore.stats.standardising import centred, moments

METHOD = "neural-granger"
GROUPS = {"mlp": ("sparse-group", "group", "hierarchical"), "lstm": ("group",)}
PATH = np.geomspace(0.01, 3, 15)
HELD_OUT = 0.2
GROUP_PENALTY = 3.0  # for each group of weights, in twice the held-out log-likelihood
ALPHA = 0.001  # family-wise; strict, as the network was fitted to most of the rows tested
MOST_ACTIVATIONS = 2e8


class Point(NamedTuple):
    """The fit at one penalty. The last three are over (target, lag, source).

    `links` have weights that are not zero; `slopes` and `squares` are the mean and the mean square
    of the prediction's derivative.
    """

    sparsity: float
    weights: Weights
    errors: np.ndarray
    links: np.ndarray
    slopes: np.ndarray
    squares: np.ndarray


@cached_compilation()
def learn(
    series: Series,
    *,
    network: str = "mlp",
    groups: str | None = None,
    sparsity: float | None = None,
    hidden: int = 8,
    steps: int = 100,
) -> Found:
    """Fit the path, and pick a point on it.

    Args:
        network: "mlp" or "lstm".
        groups: the MLP's penalty. "group" drops whole sources, "sparse-group" (the default) also
            single lags, and "hierarchical" a source's longest lags first.
        sparsity: the penalty's weight, in place of the one that held-out time would pick.
        steps: the proximal steps at each point of the path.
    """
    series.require_numeric(METHOD)
    series.require_lagged_only(METHOD)
    require_network(hidden, steps)
    require_choice(network, GROUPS, "a kind of network")
    groups = GROUPS[network][0] if groups is None else groups
    require_choice(groups, GROUPS[network], f"a penalty for the {network}")
    if sparsity is not None:
        require_between("sparsity", sparsity, 0)
    units = hidden if network == "mlp" else 4 * hidden * series.max_lag
    if len(series.sample.values) * series.width * units > MOST_ACTIVATIONS:
        raise WhyforeError(
            f"{METHOD} would hold over {MOST_ACTIVATIONS:,.0f} activations; lower `hidden`, choose "
            "fewer series or steps, or use pcmci."
        )

    path = PATH if sparsity is None else np.append(PATH[sparsity > PATH], sparsity)
    lagged = series.lagged(series.max_lag).values
    lagged = lagged[complete_rows(lagged)]
    if len(lagged) < FEWEST_ROWS:
        raise WhyforeError(
            f"{METHOD} needs {FEWEST_ROWS} complete cases (rows and their past), but there are "
            f"{len(lagged)}; lower `max_lag`, or use pcmci."
        )
    centre, spread = moments(series.sample.values)
    held = np.zeros(len(lagged), bool)
    held[-round(HELD_OUT * len(held)) :] = True
    values = (lagged.reshape(len(lagged), -1, series.width) - centre) / np.where(spread, spread, 1)
    values = padded(on_grid(values).transpose(1, 2, 0))
    knowledge = [links[1:].transpose(2, 0, 1) for links in (~series.banned, series.demanded)]
    design = jax.device_put(single(networks.Design(values[1:], values[0], *knowledge)))
    rng = np.random.default_rng(series.seed)
    start = networks.initial(rng, network, series.width, series.max_lag, hidden)
    points = _trace(groups, networks.Descent.at(start), design, held, path, steps, sparsity is None)

    counts = np.array([point.links.sum(axis=(1, 2)) for point in points])
    counts = counts / series.max_lag if groups == "group" else counts
    errors = np.array([point.errors for point in points])
    picks = (held.sum() * np.log(errors + 1e-12) + GROUP_PENALTY * counts).argmin(axis=0)
    if sparsity is not None:
        picks[:] = len(points) - 1
    present, strength = np.zeros_like(series.banned), np.zeros(series.banned.shape)
    critical = -NormalDist().inv_cdf(ALPHA / (series.width**2 * series.max_lag))
    for target, point in enumerate(points[pick] for pick in picks):
        present[1:, :, target] = _needed(point, design, target, len(held), critical)
        strength[1:, :, target] = point.slopes[target]
    strength *= spread / np.where(spread > 0, spread, 1)[:, None]
    details = {"rows": len(lagged), "path": _path_table(series, points, picks)}
    missing = complete_case_notes(series.sample, METHOD, len(lagged))
    notes = prediction_note("the past of all series"), *missing
    return Links(series, strength, None).found(present, notes, details)


def _trace(
    groups: str,
    descent: networks.Descent,
    design: networks.Design,
    held: np.ndarray,
    path: np.ndarray,
    steps: int,
    may_stop: bool,
) -> list[Point]:
    """The fit at each penalty, each starting from the last.

    The path runs from dense to sparse, since a network with no inputs has no gradient to gain any.
    """
    training, testing = padded(~held / (~held).sum()), padded(held / held.sum())
    chunk = int(np.clip(2e9 / (descent.weights["input"].size * len(held)), 1, 25))
    points: list[Point] = []
    with task(f"Fitting {METHOD}", len(path)) as work:
        for sparsity in path.astype(np.float32):
            length = steps if points else 3 * steps
            for done in range(0, length, chunk):
                count = min(chunk, length - done)
                descent = networks.descend(groups, descent, design, training, sparsity, count)
                require_finite(METHOD, descent.rates)
                work.advance(count / length)
            errors = np.asarray(networks.squared_errors(descent.weights, design)) @ testing
            require_finite(METHOD, errors)
            slopes = networks.slopes(descent.weights, design, training)
            means, squares = np.asarray(slopes).swapaxes(0, 1)
            weights = jax.device_get(descent.weights)
            points.append(Point(float(sparsity), weights, errors, squares > 0, means, squares))
            if may_stop and not squares.any():
                break
    return points


def _needed(
    point: Point, design: networks.Design, target: int, rows: int, critical: float
) -> np.ndarray:
    """Over (lag, source), the target's inputs that add to its prediction.

    The inputs under test are replaced by their linear prediction from the others. If they are
    needless, the change that this makes in the output is uncorrelated with the errors that are
    then left, however the penalty has spread the weights over correlated inputs.
    """
    own = {name: weights[target] for name, weights in point.weights.items()}
    past, inputs = np.asarray(design.past), np.argwhere(point.links[target])
    allowed, present = np.asarray(design.allowed)[target], np.asarray(design.present)[target]
    whole = np.asarray(networks.predicted(own, allowed, past))
    used = past[*inputs.T, :rows].astype(float)
    used -= used.mean(axis=1, keepdims=True)
    precision = np.linalg.inv(used @ used.T + 1e-6 * rows * np.eye(len(used)))

    def adds(places: np.ndarray) -> bool:
        changed, among = past.copy(), precision[np.ix_(places, places)]
        changed[*inputs[places].T, :rows] -= np.linalg.solve(among, precision[places]) @ used
        without = np.asarray(networks.predicted(own, allowed, changed))
        products = centred((whole - without)[:rows]) * centred((present - without)[:rows])
        return bool(products.sum() > critical * np.linalg.norm(products))

    needed = np.zeros(point.links[target].shape, bool)
    for source in np.unique(inputs[:, 1]):
        if adds(places := np.flatnonzero(inputs[:, 1] == source)):
            needed[*inputs[places].T] = [adds(place) for place in places[:, None]]
            needed[point.squares[target][:, source].argmax(), source] = True
    return needed


def _path_table(series: Series, points: list[Point], picks: np.ndarray) -> pd.DataFrame:
    """For each target and penalty: the links, and the held-out error as a share of the variance."""
    past = np.array(series.lagged(series.max_lag).names[series.width :], object)
    rows = [
        {
            "target": name,
            "sparsity": point.sparsity,
            "links": tuple(past[point.links[target].ravel()]),
            "held_out_error": float(point.errors[target]),
            "chosen": bool(step == picks[target]),
        }
        for target, name in enumerate(series.sample.names)
        for step, point in enumerate(points)
    ]
    return pd.DataFrame(rows)
