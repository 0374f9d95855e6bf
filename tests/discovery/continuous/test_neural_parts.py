"""The pieces of the neural methods, each against its definition."""

import itertools

import numpy as np
import pytest
from scipy.linalg import expm

jax = pytest.importorskip("jax")

from whyfore.discovery.continuous.deci import elbo as deci_elbo  # noqa: E402
from whyfore.discovery.continuous.deci import fit as deci_fit  # noqa: E402
from whyfore.discovery.continuous.deci import network as deci_network  # noqa: E402
from whyfore.discovery.continuous.neural import gran_dag, orthant, training  # noqa: E402
from whyfore.discovery.continuous.neural.cam_pruning import prune_parents  # noqa: E402
from whyfore.discovery.continuous.neural.rows import Rows  # noqa: E402
from whyfore.stats.sample import Sample  # noqa: E402


def rows_of(values, counts=None, levels=None):
    levels = np.zeros(values.shape[1], int) if levels is None else np.array(levels)
    names = tuple(map(str, range(len(levels))))
    return Rows.of(Sample(names, values, levels, counts), "test", "standard")


def test_the_measures_and_their_gradients():
    squares = np.random.default_rng(0).uniform(0, 0.4, (6, 6)).astype(np.float32)
    step = np.eye(6) + squares / 6
    for measure, whole, slope in [
        (training.exponential_cyclicity, expm(squares), expm(squares)),
        (training.polynomial_cyclicity, *(np.linalg.matrix_power(step, k) for k in (6, 5))),
    ]:
        value, gradient = jax.jit(jax.value_and_grad(measure))(squares)
        assert value == pytest.approx(np.trace(whole) - 6, rel=2e-3)
        assert np.asarray(gradient) == pytest.approx(slope.T, rel=2e-3)


def test_the_quasi_newton_solver_finds_the_lasso():
    from sklearn.linear_model import Lasso

    rng = np.random.default_rng(1)
    design = rng.normal(size=(100, 12)) + rng.normal(size=(100, 1))
    target = design[:, :3] @ [1, -2, 0.5] + rng.normal(size=100)

    def loss(weights, _):
        return ((target - design @ weights["w"]) ** 2).mean() / 2, ones

    ones = np.ones(12, np.float32)
    search = orthant.minimise(
        loss, (("w", (12,)),), orthant.Search.at(ones), (), ones / 5, ones, 200
    )
    expected = Lasso(0.2, fit_intercept=False, tol=1e-10).fit(design, target).coef_
    assert search.settled and np.asarray(search.point) == pytest.approx(expected, abs=3e-3)
    assert list(search.point == 0) == list(expected == 0)


def test_path_products_and_jacobians_agree_with_brute_force():
    rng = np.random.default_rng(2)
    weights, mask = gran_dag._initial(rng, 3, 2), ~np.eye(3, dtype=bool)
    values, shares = rng.normal(size=(3, 20)), np.full((3, 20), 1 / 20)
    products = gran_dag.path_products(weights, mask)
    jacobian = gran_dag.mean_jacobian(weights, mask, values, shares)
    for i, j in np.argwhere(mask):
        paths = [
            weights["first"][j, a, i] * weights["second"][j, b, a] * weights["third"][j, 0, b]
            for a, b in itertools.product(range(2), repeat=2)
        ]
        assert products[i, j] == pytest.approx(np.abs(paths).mean())
        nudged = [values + sign * 1e-7 * np.eye(3)[:, [i]] for sign in (1, -1)]
        up, down = (gran_dag._log_loss(np, weights, mask, moved)[j] for moved in nudged)
        assert jacobian[i, j] == pytest.approx(abs(up - down).mean() / 2e-7, rel=1e-4)


def test_pruning_keeps_curved_parents_and_errs_at_its_level():
    rng, false = np.random.default_rng(3), 0
    dag = np.zeros((6, 6), bool)
    dag[:5, 5] = True
    for _ in range(100):
        values = rng.normal(size=(200, 6))
        values[:, 5] += values[:, 0] ** 2
        kept = prune_parents(rows_of(values), dag, np.zeros_like(dag), 0.1)
        assert kept[0, 5]
        false += kept[1:].sum()
    assert 0.06 < false / 400 < 0.14


def test_rows_are_the_same_from_counts_in_other_units_and_under_other_labels():
    rng = np.random.default_rng(4)
    values = np.column_stack([rng.normal(size=50), rng.random(50) < 0.2])
    counts = rng.integers(1, 4, 50)
    repeated = rng.permutation(values.repeat(counts, axis=0)) * [1000, -1] + [1000, 1]
    first, second = rows_of(values, counts.astype(float), [0, 2]), rows_of(repeated, None, [0, 2])
    assert (first.values == second.values).all() and (first.counts == second.counts).all()
    drawn = first.draw(rng, 50_000)[0]
    assert drawn.mean(axis=1) == pytest.approx([0, 0], abs=0.02)


def test_the_spline_is_a_rising_map_with_the_slope_that_it_reports():
    grid = np.tile(np.linspace(-6, 6, 60_001), (3, 1))
    spline = np.random.default_rng(5).normal(size=(3, 3, deci_network.BINS)) / 2
    spline[0] = 0
    mapped, log_slope = deci_network.to_gaussian(np, spline, grid)
    assert mapped[0] == pytest.approx(grid[0], abs=1e-5)
    assert np.gradient(mapped, grid[0], axis=1) == pytest.approx(np.exp(log_slope), rel=0.02)
    density = np.exp(log_slope - mapped**2 / 2) / np.sqrt(2 * np.pi)
    assert np.trapezoid(density, grid) == pytest.approx([1, 1, 1], abs=1e-4)


def test_drawn_graphs_follow_the_edge_probabilities_and_the_knowledge():
    rng = np.random.default_rng(6)
    weights = {"existence": rng.normal(size=(3, 3)), "orientation": rng.normal(size=(3, 3))}
    required = np.array([[0, 1, 0], [0, 0, 0], [0, 0, 0]], bool)
    free = np.array([[0, 0, 1], [0, 0, 1], [1, 0, 0]], bool)
    draws = np.array(
        [
            deci_elbo.draw_graph(weights, deci_elbo.Prior(free, required, 0), rng)
            for _ in range(3000)
        ]
    )
    expected = deci_elbo.edge_probabilities(np, weights, free) + required
    assert draws.mean(axis=0) == pytest.approx(expected, abs=0.03)
    assert not (draws & draws.swapaxes(1, 2)).any()


def test_deci_has_a_finite_loss_and_gradients_on_400_columns():
    rng, levels = np.random.default_rng(7), np.zeros(400, int)
    weights = deci_fit._initial(rng, levels, np.zeros((400, 400), bool), False, 4)
    weights["orientation"][:] = 0
    weights["existence"][:] = 10  # every pair joined, with cycles everywhere
    prior = deci_elbo.Prior(~np.eye(400, dtype=bool), np.zeros((400, 400)), 0.02, 0.001, 1e4, 1e4)
    values = rng.normal(size=(1, 400, 8))
    batch = values, np.ones_like(values), deci_elbo.graph_noise(rng, 400, 1)
    evaluate = jax.jit(jax.value_and_grad(deci_elbo.loss, has_aux=True))
    outcome = evaluate(*training.single((weights, (prior, levels), batch)))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(outcome))
