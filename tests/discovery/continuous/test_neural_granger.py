from functools import cache

import numpy as np
import pandas as pd
import pytest

import whyfore as wf

pytest.importorskip("jax")

TRUTH = {("X", "X", 1), ("X", "Y", 2), ("Y", "Z", 1)}


def series(steps=600):
    """Y follows the size of X and not its sign, which a linear test cannot see."""
    x, y, z = np.random.default_rng(0).normal(size=(3, steps))
    for t in range(2, steps):
        x[t] += 0.6 * x[t - 1]
        y[t] += 1.5 * abs(x[t - 2])
        z[t] -= 0.8 * y[t - 1]
    return pd.DataFrame({"X": x, "Y": y, "Z": z})


def discover(frame, **options):
    return wf.discover(frame, "neural-granger", max_lag=2, **options)


@cache
def fitted():
    return discover(series())


def links(found):
    return set(zip(found.edges.source, found.edges.target, found.edges.lag))


def test_the_mlp_finds_a_nonlinear_link_at_its_lag():
    assert links(fitted()) == TRUTH


def test_the_lstm_finds_it_too():
    assert links(discover(series(), network="lstm", hidden=4, steps=50)) == TRUTH


def test_a_weak_lag_beside_a_strong_one():
    frame = series()
    frame["Z"] += 0.25 * frame.Y.shift(2, fill_value=0)
    assert links(discover(frame)) == TRUTH | {("Y", "Z", 2)}


def test_strengths_are_in_the_original_units_and_gaps_are_skipped():
    frame = series() * [1, 1, 100]
    frame.iloc[100, 0] = np.nan
    found = discover(frame)
    assert links(found) == TRUTH and found.rows == 598 - 3
    assert found.edges.query("target == 'Z'").strength.item() == pytest.approx(-80, rel=0.2)


def test_the_path_runs_from_dense_to_exact_zeros_and_one_point_is_chosen():
    for _, path in fitted().details["path"].groupby("target"):
        assert path.sparsity.is_monotonic_increasing and path.chosen.sum() == 1
        assert len(path.links.iloc[0]) > 2 and len(path.links.iloc[-1]) <= 1
    assert not links(discover(series(), sparsity=100))


def test_lagged_knowledge_shapes_the_fit():
    knowledge = wf.Knowledge(required=['"Z(t-2)" -> "X(t)"'], forbidden=['"X(t-2)" -> "Y(t)"'])
    found = links(discover(series(), knowledge=knowledge))
    # X's next best lag may stand in for the forbidden one.
    assert found - {("X", "Y", 1)} == TRUTH - {("X", "Y", 2)} | {("Z", "X", 2)}


@pytest.mark.parametrize("groups", ["group", "sparse-group", "hierarchical"])
def test_the_proximal_step_minimises_its_definition(groups):
    from whyfore.discovery.temporal.granger.networks import jax, shrink

    rng = np.random.default_rng(1)
    start = rng.normal(size=(1, 2, 3, 6)) * rng.uniform(0.1, 1, (3, 6))
    parts = {
        "group": [(1, slice(None))],
        "sparse-group": [(0.5, slice(None)), *((0.5, slice(lag, lag + 1)) for lag in range(3))],
        "hierarchical": [(1, slice(lag, None)) for lag in range(3)],
    }[groups]

    def objective(weights):
        norms = [share * np.linalg.norm(weights[0, :, lags], axis=(0, 1)) for share, lags in parts]
        return ((weights - start) ** 2).sum(axis=(0, 1, 2)) / 2 + 0.9 * sum(norms)

    best = np.asarray(jax.jit(shrink, static_argnums=2)(start, np.full(1, 0.9), groups), float)
    assert (best == 0).any() and (best != 0).any()
    for _ in range(500):
        nudge = 0.02 * rng.normal(size=best.shape) * (rng.random(best.shape) < 0.3)
        assert (objective(best + nudge) >= objective(best) - 1e-7).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"network": "gru"}, "'lstm'"),
        ({"network": "lstm", "groups": "hierarchical"}, "'group'"),
        ({"sparsity": 0}, "sparsity"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(wf.WhyforeError, match=words):
        discover(series(), **options)
