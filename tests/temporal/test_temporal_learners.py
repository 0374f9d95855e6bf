"""The time-series learners on samples, through `discover`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import whyfore as wf
from tests.temporal import systems
from tests.temporal.systems import cross_links, links, said

METHODS = ["auto", "granger", "pcmci", "pcmci+", "lpcmci", "var-lingam"]
OWN = {(i, i, 1): 0.5 for i in range(3)}
CHAIN = systems.weights_of(3, {**OWN, (0, 1, 1): 0.5, (1, 2, 2): -0.5})
CHAIN_LINKS = {("A", "B", 1), ("B", "C", 2)}


@pytest.fixture(scope="module")
def chain():
    return systems.simulate(CHAIN, 1000, 1)


def marks(result):
    return set(map(tuple, result.edges[["source", "mark", "target", "lag"]].values))


@pytest.mark.parametrize("method", METHODS)
def test_a_chain_with_its_signs_in_any_units(method, chain):
    result = wf.discover(chain, method, max_lag=3)
    assert links(result) == CHAIN_LINKS | {(name, name, 1) for name in "ABC"}
    cross = result.edges[result.edges.source != result.edges.target].set_index("source")
    assert cross.strength["A"] > 0.3 > -0.3 > cross.strength["B"]
    assert (cross.p_value < 1e-10).all()
    by_lag = result.details["strength_by_lag"]
    assert set(map(tuple, by_lag[by_lag.significant].values[:, :3])) == links(result)
    assert "not joined" in result.why("A(t-3)", "C(t-1)")
    other = (chain * [1e6, 1, 1e-3] + 1000)[["C", "A", "B"]]
    assert wf.discover(other, method, max_lag=3).graph == result.graph


@pytest.mark.parametrize("method", METHODS)
def test_gaps_in_the_values(method, chain):
    holed = chain.mask(np.random.default_rng(0).random(chain.shape) < 0.05)
    assert cross_links(wf.discover(holed, method, max_lag=2)) == CHAIN_LINKS


def test_ice_cream_does_not_drown():
    links = {(0, 0, 1): 0.8, (0, 1, 1): 0.9, (0, 2, 3): 0.9}
    data = systems.simulate(systems.weights_of(3, links), 1000, names=["season", "ice", "drown"])

    def joins_them(method, **options):
        found = cross_links(wf.discover(data, method, max_lag=3, **options))
        assert {("season", "ice", 1), ("season", "drown", 3)} <= found
        return any(link[:2] == ("ice", "drown") for link in found)

    assert joins_them("granger", pairwise=True)
    assert not joins_them("granger")
    assert not joins_them("pcmci")


def test_granger_is_the_f_test_of_two_regressions(chain):
    result = wf.discover(chain, "granger", max_lag=2)
    past = np.column_stack([np.ones(998), chain[1:-1], chain[:-2]])
    full = np.linalg.lstsq(past, chain.C[2:])[1][0]
    without = np.linalg.lstsq(np.delete(past, [1, 4], axis=1), chain.C[2:])[1][0]
    f = (without - full) / 2 / (full / (998 - 7))
    row = result.details["tests"].set_index(["source", "target"]).loc["A", "C"]
    assert (row.f, row.p_value) == pytest.approx((f, stats.f.sf(f, 2, 998 - 7)))
    assert said(result, "prediction")


@pytest.mark.parametrize("method", ["pcmci", "pcmci+", "lpcmci"])
def test_a_chain_of_mixed_types_with_missing_values(method, chain):
    rng = np.random.default_rng(0)
    data = chain.assign(L=rng.choice(list("abcdef"), 1000), Y=rng.random(1000) < 0.3)
    data["C"] += (
        data.L.shift(fill_value="a").isin(["b", "e"]) - data.Y.shift(2, fill_value=False) * 1
    )
    data[["B", "L"]] = data[["B", "L"]].mask(rng.random((1000, 2)) < 0.02)
    found = cross_links(wf.discover(data, method, max_lag=2))
    assert found >= CHAIN_LINKS | {("L", "C", 1), ("Y", "C", 2)}
    assert found <= CHAIN_LINKS | {("L", "C", 1), ("L", "C", 2), ("Y", "C", 2)}


def test_granger_between_labels_is_the_chi_square_test():
    rng = np.random.default_rng(0)
    a, b = rng.integers(4, size=(2, 3000))
    b = np.where(rng.random(3000) < 0.06, np.roll(a, 1), b)
    data = pd.DataFrame({"A": a, "B": b}).map("wxyz".__getitem__)
    row = wf.discover(data, "granger", max_lag=1).details["tests"].iloc[1]
    expected = stats.chi2_contingency(pd.crosstab(a[:-1], b[1:])).statistic
    assert (row.source, row.target, 9 * row.f) == ("A", "B", pytest.approx(expected, rel=0.05))


@pytest.mark.parametrize(("method", "least"), [("pcmci", 0.035), ("pcmci+", 0), ("lpcmci", 0)])
def test_false_links_stay_near_alpha_with_autocorrelation(method, least):
    found = [
        cross_links(
            wf.discover(systems.autoregressive(5, 0.9, 500, seed), method, max_lag=2, alpha=0.05)
        )
        for seed in range(40)
    ]
    assert least < sum(lag > 0 for links in found for *_, lag in links) / (40 * 20 * 2) < 0.07


@pytest.mark.parametrize("method", ["pcmci", "pcmci+"])
def test_control_of_false_discoveries(method):
    data = systems.autoregressive(12, 0.6, 500, 0)
    loose = wf.discover(data, method, max_lag=3, alpha=0.05)
    strict = wf.discover(data, method, max_lag=3, alpha=0.05, fdr=True)
    assert len(cross_links(loose)) > len(cross_links(strict))
    assert len(cross_links(strict)) <= 2
    assert len(links(strict) - cross_links(strict)) >= 12


def test_same_step_links_take_a_direction_only_where_it_shows():
    weights = systems.weights_of(4, {(0, 0, 1): 0.7, (0, 1, 0): 0.6, (2, 3, 0): 0.6})
    result = wf.discover(systems.simulate(weights, 1500), "pcmci+", max_lag=1)
    assert marks(result) == {("A", "->", "A", 1), ("A", "->", "B", 0), ("C", "--", "D", 0)}
    assert result.separator("A(t-1)", "B(t)") >= {"A(t)"}


def test_var_lingam_reads_directions_from_the_shocks():
    weights = systems.weights_of(3, {(1, 0, 0): 0.8, (0, 2, 1): 0.5})
    result = wf.discover(systems.simulate(weights, 2000, noise="uniform"), "var-lingam")
    assert marks(result) == {("B", "->", "A", 0), ("A", "->", "C", 1)}
    expected = {"B(t) -> A(t)": 0.8, "A(t-1) -> C(t)": 0.5}
    assert result.details["coefficients"] == pytest.approx(expected, abs=0.05)
    assert ("A", "--", "B", 0) in marks(wf.discover(systems.simulate(weights, 2000), "var-lingam"))


def test_pcmci_plus_leaves_a_conflict_open_and_estimates_try_it_both_ways():
    weights = systems.weights_of(
        3, {(0, 0, 1): 0.6, (1, 1, 1): 0.6, (2, 0, 0): 0.8, (2, 1, 0): 0.8}
    )
    data = systems.simulate(weights, 2000)[["A", "B"]].assign(t=range(2000))
    result = wf.discover(table := wf.read_table(data, time="t"), "pcmci+", max_lag=1)
    assert marks(result) == {("A", "->", "A", 1), ("B", "->", "B", 1), ("A", "--", "B", 0)}
    assert result.details["conflicts"] == [("A", "B")]
    directed = '"A(t-1)" -> "A(t)" -> "B(t)"; "B(t-1)" -> "B(t)"'
    either, one = (wf.estimate(table, "ATE(A(t), B(t))", g) for g in (result.graph, directed))
    assert either.bounds == pytest.approx((0, one.value), abs=0.01)


def test_lpcmci_sees_a_hidden_cause():
    weights = systems.weights_of(
        3, {(0, 0, 1): 0.6, (1, 1, 1): 0.6, (2, 0, 0): 0.8, (2, 1, 0): 0.8}
    )
    result = wf.discover(systems.simulate(weights, 3000)[["A", "B"]], "lpcmci", max_lag=2)
    assert marks(result) == {("A", "->", "A", 1), ("B", "->", "B", 1), ("A", "<->", "B", 0)}
    assert not wf.separated(result.graph, "A(t-1)", "B(t)")


@pytest.mark.parametrize(
    ("method", "test"),
    [("auto", "auto"), ("pcmci", "kci"), ("pcmci+", "rff"), ("lpcmci", "rff")],
)
def test_a_link_that_no_line_shows(method, test):
    data = systems.autoregressive(2, 0.4, 500, 3)
    data["B"] += 0.6 * data.A.shift(2, fill_value=0) ** 2
    assert ("A", "B", 2) in cross_links(wf.discover(data, method, max_lag=2, test=test))


@pytest.mark.parametrize("method", ["auto", "granger", "pcmci", "pcmci+", "lpcmci"])
def test_categories(method):
    rng = np.random.default_rng(4)
    weather = rng.choice(["sun", "rain", "snow"], 900)
    delay = 1.5 * np.roll(weather == "snow", 1) + rng.normal(size=900)
    mixed = pd.DataFrame({"weather": weather, "delay": delay})
    for data in (mixed, mixed.assign(delay=delay > 0.7)):
        assert cross_links(wf.discover(data, method, max_lag=1)) == {("weather", "delay", 1)}


def test_auto_keeps_the_links_of_a_driver_that_is_in_the_table():
    values = np.random.default_rng(0).normal(size=(2000, 20))
    values[:, 1:] += values[:, :1]
    edges = wf.discover(pd.DataFrame(values).add_prefix("V"), max_lag=1).edges
    assert ((edges["source"] == "V0") | (edges["target"] == "V0"))[edges["lag"] == 0].sum() == 19


def test_auto_allows_for_a_common_driver():
    data = systems.simulate(systems.weights_of(12, {(0, 1, 1): 0.5}), 2000)
    data = data.add(np.random.default_rng(1).normal(size=2000), axis=0)
    result = wf.discover(data, max_lag=1)
    assert "common-factors" in {note.code for note in result.notes}
    assert cross_links(result) == {("A", "B", 1)}


@pytest.mark.parametrize("method", METHODS)
def test_lagged_knowledge_holds_in_every_resample(method, chain):
    knowledge = wf.Knowledge(required=["C(t-3) -> A(t)", "C -> B"], forbidden=["A -> B"])
    result = wf.discover(chain, method, max_lag=3, knowledge=knowledge, resamples=3, jobs=1)
    for graph in (result.graph, *result.graphs):
        assert ("C(t-3)", "->", "A(t)") in graph.edges
        causes = {a[0] for a, mark, b in graph.edges if b == "B(t)" and mark in ("->", "o->")}
        assert "C" in causes
        assert "A" not in causes


@pytest.mark.parametrize("method", ["granger", "pcmci", "pcmci+", "var-lingam"])
def test_tiers_and_single_lags(method, chain):
    knowledge = wf.Knowledge(forbidden=["A(t-1) -> B(t)"], tiers=[["C"], ["B"]])
    found = cross_links(wf.discover(chain, method, max_lag=2, knowledge=knowledge))
    assert not found & CHAIN_LINKS


def test_resampling_by_blocks(chain):
    one, two = (wf.discover(chain, max_lag=2, resamples=10, jobs=jobs) for jobs in (1, 2))
    assert (one.edges.probability == 1).all()
    assert one.graphs == two.graphs


@pytest.mark.parametrize("method", METHODS)
def test_no_lag_spans_two_runs(method):
    # Each run of B starts with the last value of A in the run before: a link only across runs.
    data = pd.DataFrame(np.random.default_rng(2).normal(size=(1000, 2)), columns=["A", "B"])
    data.loc[9::10, "A"] *= 3
    data.loc[10::10, "B"] = data.A[9:-1:10].to_numpy()
    runs = wf.read_table(data.assign(run=np.arange(1000) // 10), unit="run")
    result = wf.discover(runs, method, max_lag=1)
    assert result.rows == 900
    assert not cross_links(result)
    assert cross_links(wf.discover(data, method, max_lag=1))


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        ("pcmci", {"max_lag": 0}, "max_lag"),
        ("pcmci", {"max_lag": 10**12}, "lower `max_lag`"),
        ("pcmci", {"fdr": "bh"}, "fdr"),
        ("pcmci+", {"alpha": 2}, "alpha"),
        ("lpcmci", {"test": "parcorr"}, "test of independence"),
        ("granger", {"max_lag": 300}, "too many"),
        ("granger", {"knowledge": wf.Knowledge(required="A(t) -> B(t)")}, "only lagged"),
        ("pcmci", {"max_lag": 1, "knowledge": wf.Knowledge(required="A(t-2) -> B(t)")}, "lag 2"),
    ],
)
def test_refusals(method, options, words, chain):
    with pytest.raises(wf.WhyforeError, match=words):
        wf.discover(chain, method, **options)


def test_a_river_flows_downstream(shared):
    table = wf.read_table(shared / "rivers" / "data.csv", time="date")
    assert ("kempten", "->", "dillingen") in wf.discover(table).summary.edges
