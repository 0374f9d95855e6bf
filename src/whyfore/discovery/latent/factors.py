"""Hidden factors that move many columns at once, such as a batch or a market.

A DAG can only mimic one with a thicket of edges. Here each factor is a further variable with no
parents, and structural EM (Friedman, 1997) alternates between its correlations and the linear DAG.
The factors are then drawn given the rows, so that any score can take them as columns.
"""

from dataclasses import replace

import numpy as np

from whyfore.discovery.learner import Problem
from whyfore.discovery.score.order import fit_order
from whyfore.discovery.score.outcome import Fit, score_for
from whyfore.stats.ranks import normal_scores
from whyfore.stats.sample import Sample
from whyfore.stats.scores.protocol import Parents
from whyfore.stats.standardising import standardised
from whyfore.table.schema import CONTINUOUS, ColumnType

FEWEST_COLUMNS, MOST_COLUMNS, MOST_FACTORS = 4, 300, 5
PERVASIVE = 0.12  # the least share of the variance that the first principal component has
EXPLAINED = 0.25  # the least share of the edges that the factors must make needless
LEAST_GAIN = 1.5  # in edges' penalties, for a few columns
NARROW, SKEWED = 12, 1.0  # a number of columns; a skewness
TURNS, STEPS = 4, 15


def with_factors(problem: Problem, fit: Fit, penalty: float | None) -> Problem | None:
    """The problem with a column for each hidden factor, if they explain the table far better.

    Its skewed columns may be on another scale, on which the factors add to them.
    """
    given, price = problem.sample, sum(fit.score.penalties)
    (rows, count), nominal = given.values.shape, given.levels > 2
    plain = given.counts is None and given.regimes is None and not given.levels.all()
    if not plain or not FEWEST_COLUMNS <= count - nominal.sum() <= MOST_COLUMNS:
        return None
    if _edges(fit.parents) < count - nominal.sum() or rows < 2 * count:
        return None
    given = _on_linear_scale(given)
    kept = np.flatnonzero(~nominal).tolist()
    numbers = given.select(kept) if nominal.any() else given
    if _principal(numbers.correlation + 1e-9 * np.eye(len(kept))) is None:
        return None
    if numbers.has_missing or given.levels.any():
        numbers = _as_numbers(numbers, problem.seed)
    if nominal.any():
        # A label such as the batch may itself be what moves the columns.
        within, numbers = _beside_labels(numbers, given)
        dag = [[kept.index(at) for at in fit.parents[child] if at in kept] for child in kept]
        apart = replace(problem, sample=within, forbidden=None, required=None)
        if _edges(dag) < len(kept) or _fitted(apart, dag, price, penalty) is None:
            return None
    problem = replace(problem, sample=numbers)
    if (joint := _fitted(problem, fit.parents, price, penalty)) is None:
        return None
    wider = _widened(problem, joint)
    values, levels = wider.sample.values.copy("F"), wider.sample.levels.copy()
    values[:, :count], levels[:count] = given.values, given.levels
    return replace(wider, sample=Sample(wider.sample.names, values, levels, schema=given.schema))


def _fitted(
    problem: Problem, found: Parents, price: float, penalty: float | None
) -> np.ndarray | None:
    """The correlations of columns and factors, if those replace many of the edges `found`."""
    rows, count = problem.sample.values.shape
    observed = problem.sample.correlation + 1e-9 * np.eye(count)
    if (joint := _principal(observed)) is None:
        return None
    alone, beside = _strengths(observed, found), _strengths(joint, found)
    if np.sum((rows * alone > price) & (rows * beside < price)) < EXPLAINED * len(alone):
        return None
    joint = _without_strongest_pair(observed, joint) if count < NARROW else joint
    for _ in range(TURNS):
        wider = _widened(problem, joint)
        dag = fit_order(wider, score_for(wider, "gaussian", penalty), 0).parents
        for _ in range(STEPS):
            joint = _expected(observed, _implied(joint, dag))
    without = fit_order(problem, score_for(problem, "gaussian", penalty), 0).parents
    gain = _deviance(observed, _implied(observed, without))
    gain -= _deviance(observed, _implied(joint, dag)[:count, :count])
    gain = rows * gain + price * (_edges(without) - _edges(dag))
    pervasive = all(sum(at in own for own in dag) >= count / 4 for at in range(count, len(dag)))
    return joint if pervasive and gain > price * max(count / 4, LEAST_GAIN) else None


def _without_strongest_pair(observed: np.ndarray, joint: np.ndarray) -> np.ndarray:
    """A start in which one edge may join two columns. Among few, it would pull the factor over."""
    count, precision = len(observed), np.linalg.inv(observed)
    partial = np.triu(precision**2 / np.outer(precision.diagonal(), precision.diagonal()), 1)
    parent, child = divmod(int(partial.argmax()), count)
    factors = [*range(count, len(joint))]
    dag = [[parent] * (at == child) + factors * (at < count) for at in range(len(joint))]
    for _ in range(TURNS * STEPS):
        joint = _expected(observed, _implied(joint, dag))
    return joint


def _on_linear_scale(sample: Sample) -> Sample:
    """The sample as it is, or with logarithms or normal scores: whichever correlates most."""
    scores = np.nan_to_num(standardised(sample.values))
    skewed = (abs((scores * scores * scores).mean(axis=0)) > SKEWED) & ~sample.discrete
    if skewed.mean() < 1 / 4:
        return sample
    logged, positive = sample.values.copy("F"), skewed & (np.nanmin(sample.values, axis=0) > 0)
    logged[:, positive] = np.log(logged[:, positive])
    rescaled = dict.fromkeys(np.compress(skewed, sample.names).tolist(), ColumnType(CONTINUOUS))
    ranked = normal_scores(sample, skewed).values
    others = (
        replace(sample, values=own, schema={**sample.schema, **rescaled})
        for own in (logged, ranked)
    )
    return max([sample, *others], key=lambda own: np.linalg.norm(own.correlation))


def _beside_labels(numbers: Sample, given: Sample) -> tuple[Sample, Sample]:
    """The numbers less their labels' effects; and all columns, with each label as a number.

    That is its mean of the numbers' first principal component.
    """
    nominal, values = given.levels > 2, given.values.astype(float, order="F")
    values[:, ~nominal], within = numbers.values, numbers.values.copy("F")
    leading = numbers.values @ np.linalg.eigh(numbers.correlation)[1][:, -1]
    for at in np.flatnonzero(nominal):
        codes = np.unique(values[:, at], return_inverse=True)[1]
        sizes = np.bincount(codes)
        values[:, at] = (np.bincount(codes, leading) / sizes)[codes]
        for line in within.T:
            line -= (np.bincount(codes, line) / sizes)[codes]
    return replace(numbers, values=within), Sample(given.names, values, 0 * given.levels)


def _as_numbers(sample: Sample, seed: int) -> Sample:
    """Binary columns as numbers, and missing values drawn from a Gaussian model (stochastic EM)."""
    missing, random = np.isnan(sample.values), np.random.default_rng(seed)
    values = sample.values.astype(float) - np.nanmean(sample.values, axis=0)
    values = np.nan_to_num(values / np.nanstd(values, axis=0).clip(1e-300))
    for _ in range(STEPS if missing.any() else 0):
        values -= values.mean(axis=0)
        precision = np.linalg.inv(values.T @ values / len(values) + 1e-6 * np.eye(len(missing.T)))
        for at, (rows, line) in enumerate(zip(missing.T, precision)):
            noise = random.normal(size=rows.sum()) / np.sqrt(line[at])
            values[rows, at] += noise - values[rows] @ line / line[at]
    return Sample(sample.names, np.asfortranarray(values), np.zeros_like(sample.levels))


def _edges(dag: Parents) -> int:
    return sum(map(len, dag))


def _principal(observed: np.ndarray) -> np.ndarray | None:
    """The correlations of the columns and their leading probabilistic principal components.

    Their number is where one eigenvalue is the greatest multiple of the next.
    """
    count = len(observed)
    if np.linalg.norm(observed) < PERVASIVE * count:  # no eigenvalue is greater than this
        return None
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(observed))
    most = min(MOST_FACTORS, max(count // 6, 1), int(np.sum(values > min(1 + count / 8, 2))))
    if not most or values[0] < PERVASIVE * count:
        return None
    factors = 1 + int(np.argmax(values[:most] / values[1 : most + 1]))
    loadings = vectors[:, :factors] * np.sqrt(values[:factors] - values[factors:].mean())
    model = loadings @ loadings.T
    np.fill_diagonal(model, 1)
    return _expected(observed, np.block([[model, loadings], [loadings.T, np.eye(factors)]]))


def _strengths(correlation: np.ndarray, dag: Parents) -> np.ndarray:
    """Each edge's deviance for each row, given its child's other parents and any factors."""
    factors, found = [*range(len(dag), len(correlation))], []
    for size in sorted({*map(len, dag)} - {0}):
        families = np.array(
            [[at, *own, *factors] for at, own in enumerate(dag) if len(own) == size]
        )
        precision = np.linalg.inv(correlation[families[:, :, None], families[:, None]])
        scale = precision.diagonal(axis1=1, axis2=2)
        squares = (precision[:, 0] ** 2 / (scale[:, :1] * scale))[:, 1 : size + 1]
        found.append(-np.log1p(-squares.clip(max=1 - 1e-12)).ravel())
    return np.concatenate(found)


def _implied(covariance: np.ndarray, dag: Parents) -> np.ndarray:
    """The M step: the covariance of the linear model that fits best."""
    weights, noise = np.eye(len(dag)), covariance.diagonal().copy()
    for child, own in enumerate(dag):
        if own:
            slopes = np.linalg.solve(covariance[np.ix_(own, own)], covariance[own, child])
            weights[child, own] = -slopes
            noise[child] -= slopes @ covariance[own, child]
    mixing = np.linalg.inv(weights)
    return (mixing * noise) @ mixing.T


def _expected(observed: np.ndarray, model: np.ndarray) -> np.ndarray:
    """The E step: the correlations of columns and factors, given the rows and a model of both."""
    count = len(observed)
    slopes = np.linalg.solve(model[:count, :count], model[:count, count:])
    across = observed @ slopes
    among = model[count:, count:] + slopes.T @ (across - model[:count, count:])
    joint = np.block([[observed, across], [across.T, among]])
    return joint / np.sqrt(np.outer(joint.diagonal(), joint.diagonal()))


def _deviance(observed: np.ndarray, model: np.ndarray) -> float:
    return float(np.linalg.slogdet(model)[1] + np.linalg.solve(model, observed).trace())


def _widened(problem: Problem, joint: np.ndarray) -> Problem:
    """The problem with the factors drawn so that their correlations are exactly these."""
    sample, values = problem.sample, standardised(problem.sample.values)
    (rows, count), extra = values.shape, len(joint) - len(sample.names)
    observed, across = joint[:count, :count], joint[:count, count:]
    noise = np.random.default_rng([problem.seed, rows]).normal(size=(rows, extra))
    noise -= noise.mean(axis=0) + values @ np.linalg.solve(observed, values.T @ noise / rows)
    noise = np.linalg.qr(noise)[0] * np.sqrt(rows)
    slopes = np.linalg.solve(observed, across)
    left = joint[count:, count:] - across.T @ slopes + 1e-9 * np.eye(extra)
    drawn = values @ slopes + noise @ np.linalg.cholesky(left).T
    names = [f"hidden factor {at + 1}" for at in range(extra)]
    while not {*names}.isdisjoint(sample.names):
        names = [f"{name}'" for name in names]
    columns = np.asfortranarray(np.column_stack([sample.values, drawn]))
    levels = np.pad(sample.levels, (0, extra))
    wider = Sample((*sample.names, *names), columns, levels, schema=sample.schema)
    forbidden, required = (
        np.pad(np.zeros((count, count), bool) if known is None else known, (0, extra))
        for known in (problem.forbidden, problem.required)
    )
    forbidden[:, count:] = True
    return replace(problem, sample=wider, forbidden=forbidden, required=required)
