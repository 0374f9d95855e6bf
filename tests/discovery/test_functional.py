import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import whyfore as wf
from benchmarks.linear_data import random_linear
from whyfore.discovery.functional import likelihood
from whyfore.discovery.functional.fits import Fits
from whyfore.discovery.functional.lingam import causal_order
from whyfore.discovery.functional.negentropy import gaussian_p_value, negentropy
from whyfore.stats.sample import Sample

METHODS = ["lingam", "ica-lingam", "anm", "pnl"]


def entropy(u):
    """Hyvärinen's approximation, straight from its formula, less the Gaussian's entropy."""
    u = (u - u.mean()) / u.std()
    even, odd = np.log(np.cosh(u)).mean() - 0.37457, (u * np.exp(-(u**2) / 2)).mean()
    return -79.047 * even**2 - 7.4129 * odd**2


def residual(y, x):
    return y - np.cov(x, y, bias=True)[0, 1] / x.var() * x


def order_by_definition(values):
    series, order = dict(enumerate(values.T)), []
    while series:
        doubt = dict.fromkeys(series, 0.0)
        for (i, x), (_, y) in itertools.permutations(series.items(), 2):
            ratio = entropy(y) + entropy(residual(x, y)) - entropy(x) - entropy(residual(y, x))
            doubt[i] += min(0, ratio) ** 2
        order.append(min(doubt, key=doubt.get))
        first = series.pop(order[-1])
        series = {i: residual(x, first) for i, x in series.items()}
    return order


def test_the_vectorised_negentropy_is_the_formula():
    rng = np.random.default_rng(0)
    for values in (rng.uniform(size=500), rng.standard_t(2, 500), rng.exponential(size=500)):
        assert negentropy(values, np.ones(500)) == pytest.approx(-entropy(values), rel=1e-4)


def test_the_test_for_gaussian_noise_holds_its_level():
    draws = np.random.default_rng(0).normal(size=(2000, 300))
    assert 0.03 < np.mean([gaussian_p_value(row, np.ones(300)) < 0.05 for row in draws]) < 0.07


@pytest.mark.parametrize("seed", range(8))
def test_skipping_pairs_gives_the_order_of_the_full_search(seed):
    values = random_linear(7, 400, 5, seed, "uniform")[0].to_numpy()
    assert causal_order(values) == order_by_definition(values)


@pytest.mark.parametrize("method", ["lingam", "ica-lingam"])
@pytest.mark.parametrize("seed", range(4))
def test_linear_models_with_uniform_noise_are_recovered(method, seed):
    data, edges = random_linear(12, 3000, 3, seed, "uniform")
    assert set(wf.discover(data, method).graph.edges) == set(edges)


@pytest.mark.parametrize("method", ["lingam", "ica-lingam"])
@pytest.mark.parametrize("seed", range(2))
def test_linear_models_are_recovered_with_missing_values(method, seed):
    data, edges = random_linear(8, 5000, 2, seed, "uniform")
    data = data.mask(np.random.default_rng(seed).random(data.shape) < 0.03)
    assert set(wf.discover(data, method).graph.edges) == set(edges)


@pytest.mark.parametrize("method", METHODS)
def test_gaussian_noise_gives_the_class_and_says_so(method):
    a, b, c = np.random.default_rng(0).normal(size=(3, 800)).cumsum(axis=0)
    for data, truth in [({"A": a, "B": b, "C": c}, "A -- B -- C"), ({"A": a, "B": b}, "A -- B")]:
        result = wf.discover(data, method)
        assert result.graph == wf.Graph(truth)
        assert "not identified" in str(result)


def test_only_the_gaussian_part_stays_open():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 3000)).cumsum(axis=0)
    data = {"A": a, "B": b, "C": b + rng.uniform(-2, 2, 3000)}
    assert wf.discover(data, "lingam").graph == wf.Graph("A -- B -> C")


@pytest.mark.parametrize(
    ("method", "mechanism"),
    [
        ("anm", lambda x, noise: x**3 + noise),
        ("anm", lambda x, noise: np.tanh(2 * x) + noise / 2),
        ("pnl", lambda x, noise: np.exp(x + noise)),
        ("pnl", lambda x, noise: np.tanh(x**2 / 3 + noise / 2)),
    ],
)
def test_a_pair_is_directed_whichever_name_comes_first(method, mechanism):
    x, noise = np.random.default_rng(0).uniform(-1, 1, (2, 800))
    for cause, effect in ("ab", "ba"):
        data = {cause: 2 * x, effect: mechanism(2 * x, noise)}
        assert wf.discover(data, method).graph.edges == ((cause, "->", effect),)
    assert not wf.discover({"a": x, "b": noise}, method).graph.edges


@pytest.mark.parametrize("method", ["anm", "pnl"])
def test_many_variables_with_curved_mechanisms_and_one_that_could_be_reversed(method):
    a, b, c, d = np.random.default_rng(1).normal(size=(4, 800))
    b = np.sin(2 * a) + 0.4 * b
    c = a**2 / 2 + b + 0.4 * c
    data = pd.DataFrame({"Z": a, "Y": b, "X": c, "W": np.cos(c) + 0.3 * d})
    data = np.exp(data / 2) if method == "pnl" else data
    assert wf.discover(data, method).graph == wf.Graph("Z -> Y -- X -> W; Z -> X")


@pytest.mark.parametrize("method", METHODS)
def test_a_discrete_common_cause_does_not_mislead(method):
    rng = np.random.default_rng(0)
    group, (x, y) = rng.integers(0, 3, 2000), rng.uniform(-1, 1, (2, 2000))
    x = x + np.array([0, 1, 0.4])[group]
    data = {"G": np.array(list("uvw"))[group], "Q": x, "P": x + y - np.array([0, 0.3, 1])[group]}
    assert ("Q", "->", "P") in wf.discover(data, method).graph.edges


@pytest.mark.parametrize("law", [stats.norm, stats.uniform, stats.expon, stats.t(3)])
def test_the_entropy_is_the_distributions_and_its_gradient_agrees_with_finite_differences(law):
    rng = np.random.default_rng(0)
    noise, shares = (
        (law.rvs(size=20_000, random_state=rng) - law.mean()),
        np.full(20_000, 5e-5, "f"),
    )
    gradient, step = np.empty(20_000, "f"), 0.002 * np.sin(2 * noise + 1)

    def at(values):
        return likelihood.entropy(values.astype("f"), shares, 0.06, gradient)

    change = (at(noise + step) - at(noise - step)) / 2
    assert at(noise) == pytest.approx(law.entropy(), abs=0.04)
    assert gradient @ step == pytest.approx(change, rel=0.05, abs=2e-5)


@pytest.mark.parametrize("distorted", [False, True])
def test_a_fit_recovers_the_noise_and_its_causes(distorted):
    a, b, c, noise = np.random.default_rng(0).uniform(-1.7, 1.7, (4, 2000))
    inner = a * b + np.sin(2 * a) + noise / 2
    values = np.column_stack([a, b, c, np.exp(inner / 3) if distorted else inner])
    sample = Sample(tuple("abcy"), values, np.zeros(4, int))
    found = Fits(sample, np.linspace(-2.5, 2.5, 15 * distorted), 3, 100).best(3, 0b111)
    assert found.parents == 0b011
    assert np.corrcoef(found.noise, noise)[0, 1] > 0.985


@pytest.mark.parametrize(
    ("method", "causes", "mechanism"),
    [
        ("anm", "AB", lambda a, b, c, noise: a * b + noise),
        ("anm", "ABC", lambda a, b, c, noise: a * b * c + noise),
        ("anm", "AB", lambda a, b, c, noise: 2 * np.sin(2 * a) * np.sin(2 * b) + noise),
        ("pnl", "AB", lambda a, b, c, noise: np.exp(2 * a * b + noise)),
        ("pnl", "AB", lambda a, b, c, noise: (2 * np.sin(a * b) + noise) ** 3),
        ("pnl", "AB", lambda a, b, c, noise: -np.exp(abs(a - b) + noise / 2)),
        ("pnl", "ABC", lambda a, b, c, noise: np.tanh((a * b * c + noise) / 3)),
    ],
)
@pytest.mark.parametrize("missing", [0, 0.1])
def test_causes_that_act_only_together_are_found(method, causes, mechanism, missing):
    rng = np.random.default_rng(0)
    a, b, c, noise = rng.normal(size=(4, 1500))
    data = pd.DataFrame({"A": a, "B": b, "C": c, "Y": mechanism(a, b, c, noise)})
    found = wf.discover(data.mask(rng.random(data.shape) < missing), method)
    assert set(found.graph.edges) == {(cause, "->", "Y") for cause in causes}


@pytest.mark.parametrize("method", ["anm", "pnl"])
@pytest.mark.parametrize("seed", range(6))
def test_linear_gaussian_tables_get_only_the_directions_of_their_class(method, seed):
    data = random_linear(7, 1000, 2, seed)[0]
    assert wf.discover(data, method).graph == wf.discover(data, "order").graph


@pytest.mark.parametrize("method", ["anm", "pnl"])
def test_tied_values_do_not_hide_a_cause(method):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 2000))
    for effect in np.round(0.4 * (a + b) + noise), np.maximum(0.4 * (a + b) + noise, -0.5):
        table = wf.read_table({"A": a, "B": b, "Y": effect}, types={"Y": "continuous"})
        assert set(wf.discover(table, method).graph.parents("Y")) == {"A", "B"}


@pytest.mark.parametrize(("kind", "discrete"), [("ordinal", [("A",)]), ("continuous", [])])
def test_the_declared_type_says_whether_a_variable_is_discrete(kind, discrete):
    rng = np.random.default_rng(0)
    a = rng.integers(0, 5, 600)
    table = wf.read_table({"A": a, "B": a + rng.uniform(-2, 2, 600)}, types={"A": kind})
    notes = wf.discover(table, "lingam").notes
    assert [note.variables for note in notes if note.code == "discrete-variables"] == discrete
