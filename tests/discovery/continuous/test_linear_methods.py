import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm

import whyfore as wf
from benchmarks.continuous_data import simulated, standardised
from benchmarks.linear_data import shd
from whyfore.discovery.continuous.linear import dagma, notears
from whyfore.discovery.units import unit_check

both = pytest.mark.parametrize("method", ["notears", "dagma"])


def linear(equations, rows=2000, seed=0):
    rng, columns = np.random.default_rng(seed), {}
    for name, causes in equations.items():
        columns[name] = sum(weight * columns[cause] for cause, weight in causes.items())
        columns[name] += rng.normal(size=rows)
    return pd.DataFrame(columns)


CHAIN = linear({"X": {}, "Y": {"X": 1.5}, "Z": {"Y": -1}})
COLLIDER = linear({"A": {}, "B": {}, "C": {"A": 1, "B": 1}})


@pytest.mark.parametrize(("method", "most"), [("notears", 24), ("dagma", 5)])
def test_the_papers_simulation_is_recovered_on_the_raw_scale(method, most):
    frame, truth = simulated("linear", 50, 4, seed=0)
    found = wf.discover(frame, method, scale="raw")
    assert len(truth) == 100 and found.graph.kind == "dag"
    assert shd(found.graph.edges, truth) <= most
    assert not any("converge" in note for note in found.notes)


def test_the_compiled_objective_is_the_papers_and_its_gradient_is_right():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(50, 4)), rng.normal(size=(4, 4)) * (1 - np.eye(4))
    terms = (rows.T @ rows / 50, np.zeros(16), np.zeros((4, 4)), 0.7, 0.3)

    def by_definition(weights):
        h = np.trace(expm(weights**2)) - 4
        return ((rows - rows @ weights) ** 2).sum() / 100 + 0.7 * h + 0.3 * h**2 / 2

    gradient = np.empty(16)
    value = notears.objective(weights.ravel(), terms, gradient, np.empty(16))
    assert value == pytest.approx(by_definition(weights))
    for at in np.flatnonzero(weights):
        nudge = 1e-6 * np.eye(16)[at].reshape(4, 4)
        rise = by_definition(weights + nudge) - by_definition(weights - nudge)
        assert gradient[at] == pytest.approx(rise / 2e-6, rel=1e-5)


def test_the_compiled_barrier_agrees_with_lapack():
    weights = np.random.default_rng(1).uniform(-0.4, 0.4, (6, 6)) * (1 - np.eye(6))
    inverse, matrix = np.empty((6, 6)), 0.8 * np.eye(6) - weights**2
    value = dagma.barrier(weights, np.zeros((6, 6)), 0.8, inverse)
    assert value == pytest.approx(6 * np.log(0.8) - np.linalg.slogdet(matrix)[1])
    assert inverse == pytest.approx(np.linalg.inv(matrix).T)
    assert dagma.barrier(10 * weights, np.zeros((6, 6)), 0.8, inverse) == np.inf


@pytest.mark.parametrize("module", [notears, dagma])
def test_with_the_order_known_the_fit_is_the_lasso(module):
    from sklearn.linear_model import Lasso

    values = np.random.default_rng(2).normal(size=(200, 5)) @ np.triu(np.ones((5, 5))) / 2
    allowed = np.triu(np.ones((5, 5)), 1)
    covariance = np.cov(values.T, bias=True)
    weights, _ = module.fit(covariance, np.full((5, 5), 0.1), allowed, np.zeros((5, 5)))
    expected = Lasso(0.1, tol=1e-10).fit(values[:, :4], values[:, 4]).coef_
    assert weights[:4, 4] == pytest.approx(expected, abs=2e-3)


@both
def test_the_default_gives_the_class_in_any_units(method):
    assert wf.discover(CHAIN * [1, 1000, 1] + 1000, method).graph == wf.Graph("X -- Y -- Z")
    assert wf.discover(COLLIDER, method).graph == wf.Graph("A -> C <- B")


@both
def test_unpruned_it_is_the_class_of_the_papers_fit_to_standardised_data(method):
    frame, options = simulated("linear", 8, 2, 1)[0], {"sparsity": 0.05, "threshold": 0.3}
    papers = wf.discover(standardised(frame), method, scale="raw", **options).graph
    assert wf.discover(frame, method, prune=False, **options).graph == papers.cpdag()


@both
def test_raw_strengths_are_the_weights(method):
    edges = wf.discover(CHAIN, method, scale="raw", sparsity=0).edges
    assert list(zip(edges.source, edges.target)) == [("X", "Y"), ("Y", "Z")]
    assert list(edges.strength) == pytest.approx([1.5, -1], abs=0.1)


@both
def test_a_threshold_of_zero_is_still_acyclic(method):
    frame = simulated("linear", 8, 3, 2)[0]
    graph = wf.discover(frame, method, scale="raw", threshold=0, sparsity=0).graph
    assert graph.kind == "dag" and len(graph.edges) == 28


@pytest.mark.parametrize("method", ["notears", "dagma", "sortnregress"])
def test_knowledge_shapes_the_fit_and_is_not_just_applied_after_it(method):
    # With Z -> Y -> X forced, the rest of the fit must not close a cycle, or need X -> Z.
    required = wf.Knowledge(required=["Z -> Y", "Y -> X"])
    found = wf.discover(CHAIN, method, scale="raw", knowledge=required)
    assert found.graph == wf.Graph("Z -> Y -> X")
    forbidden = wf.Knowledge(forbidden=["X -> Y"])
    found = wf.discover(CHAIN[["X", "Y"]], method, scale="raw", knowledge=forbidden)
    assert found.graph == wf.Graph("Y -> X")


@pytest.mark.parametrize("method", ["notears", "dagma", "sortnregress"])
def test_counts_act_as_rows_and_gaps_cost_no_edge(method):
    counts = np.random.default_rng(0).integers(1, 4, len(CHAIN))
    rows = CHAIN.loc[CHAIN.index.repeat(counts)].assign(n=1)  # or they would be duplicates
    repeated = wf.discover(wf.read_table(rows, weights="n"), method, scale="raw")
    weighted = wf.discover(wf.read_table(CHAIN.assign(n=counts), weights="n"), method, scale="raw")
    assert list(weighted.edges.strength) == pytest.approx(list(repeated.edges.strength), abs=2e-3)
    holed = CHAIN.mask(np.random.default_rng(1).random(CHAIN.shape) < 0.1)
    assert wf.discover(holed, method, scale="raw").graph == wf.Graph("X -> Y -> Z")


def test_sortnregress_is_the_adaptive_lasso_along_the_variances():
    from sklearn.linear_model import LassoLarsIC, LinearRegression

    frame = simulated("linear", 10, 3, 3)[0]
    order, expected = list(frame.var().sort_values().index), set()
    for place in range(1, 10):
        causes, effect = frame[order[:place]].to_numpy(), frame[order[place]]
        lengths = abs(LinearRegression().fit(causes, effect).coef_)
        kept = LassoLarsIC("bic").fit(causes * lengths, effect).coef_
        expected |= {(order[cause], "->", order[place]) for cause in np.flatnonzero(kept)}
    assert set(wf.discover(frame, "sortnregress").graph.edges) == expected


def test_a_fit_that_collapses_or_does_not_converge_says_so():
    assert "collapsed" in str(wf.discover(CHAIN, "notears", sparsity=5))
    assert "collapsed" not in str(wf.discover(COLLIDER[["A", "B"]], "notears"))
    assert "did not converge" in str(wf.discover(CHAIN * [1, 1e3, 1], "dagma", scale="raw"))


@both
def test_progress_shows_and_a_callback_can_stop_the_fit(method):
    def stop(work):
        if work.label == f"Fitting {method}" and work.done >= 2 and not work.finished:
            raise KeyboardInterrupt

    with wf.on_progress(stop), pytest.raises(KeyboardInterrupt):
        wf.discover(CHAIN, method)


def test_the_unit_check_names_the_edges_that_the_variances_chose():
    frame = pd.concat([linear({"X": {}, "Y": {"X": 1.5}}, seed=1), COLLIDER], axis=1)
    check = unit_check(frame)
    assert {(row.source, row.target): row[3:] for row in check.edges.itertuples()} == {
        ("X", "Y"): ("->", "--", True),
        ("A", "C"): ("->", "->", False),
        ("B", "C"): ("->", "->", False),
    }
    assert "1 of 3 edges" in str(check) and len(check.to_dict()["edges"]) == 3
    with pytest.raises(wf.WhyforeError, match="two scales"):
        unit_check(frame, "pc")


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        ("notears", {"scale": "standardised"}, "'standard'"),
        ("notears", {"sparsity": -1}, "sparsity"),
        ("dagma", {"threshold": float("nan")}, "threshold"),
        ("dagma", {"prune": "no"}, "prune"),
        ("dagma", {"prune": True, "scale": "raw"}, "prune"),
        ("sortnregress", {"scale": "standard"}, "sorts by variance"),
    ],
)
def test_bad_options_are_refused(method, options, words):
    with pytest.raises(wf.WhyforeError, match=words):
        wf.discover(CHAIN, method, **options)


def test_categories_are_refused_by_name():
    with pytest.raises(wf.WhyforeError, match="colour"):
        wf.discover(CHAIN.assign(colour=np.resize(["red", "green", "blue"], 2000)), "notears")


def test_without_jax_the_linear_methods_run_and_the_neural_ones_say_what_to_install():
    program = """
import sys; sys.modules["jax"] = None
import numpy as np, whyfore as wf
rows = np.random.default_rng(0).normal(size=(50, 3))
wf.discover(rows, "notears", scale="raw")
for method in ["notears-mlp", "dag-gnn", "gran-dag", "deci", "neural-granger"]:
    try:
        wf.discover(rows, method)
    except wf.WhyforeError as error:
        print(error)
"""
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert output.stdout.count('pip install ".[neural]"') == 5, output.stderr
