"""The default for time series, on systems whose links are known."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import whyfore as wf
from benchmarks.series_families import simulate
from tests.temporal import systems
from tests.temporal.systems import cross_links
from whyfore.discovery.temporal.structural.stepwise import stepwise


def discovered(frame):
    return wf.discover(wf.read_table(frame, time="step", unit="run" if "run" in frame else None))


def test_no_single_change_improves_the_stepwise_fit():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(80, 10)) @ (np.eye(10) + 0.4 * rng.normal(size=(10, 10)))
    correlation, groups = np.corrcoef(values.T), np.arange(10) // 2
    penalties, group_penalties = np.r_[np.inf, rng.uniform(1, 4, 9)], np.r_[0, np.full(4, 3.0)]

    def cost(columns):
        design = np.column_stack([np.ones(80), values[:, [1, *columns]]])
        left = np.linalg.lstsq(design, values[:, 0])[1][0] / 80 / values[:, 0].var()
        paid = penalties[columns].sum() + group_penalties[np.unique(groups[columns])].sum()
        return 80 * np.log(left) + paid

    chosen, _, found, _ = stepwise(
        correlation, 0, np.array([1]), penalties, groups, group_penalties, 80.0, 9
    )
    assert found == pytest.approx(cost([*chosen[1:]]))
    assert all(cost([*{*chosen[1:]} ^ {other}]) > found for other in range(2, 10))


def test_coinciding_spikes_make_no_link():
    linked = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(500, 2)) + (rng.random((500, 2)) < 0.01) * 30
        linked += bool(cross_links(wf.discover(pd.DataFrame(values, columns=[*"AB"]), max_lag=5)))
    assert linked <= 2


def test_independent_series_of_every_kind_seldom_get_a_link():
    kinds = itertools.product(
        ["short", "counts", "imaging", "monitoring", "genes"], range(500, 510)
    )
    frames = (simulate(family, seed, linked=False).frame for family, seed in kinds)
    assert sum(bool(cross_links(discovered(frame))) for frame in frames) <= 4


def test_an_arrow_within_a_step_is_mostly_right_in_smoothed_series():
    right = []
    for seed in range(500, 520):
        frame, truth, _ = simulate("imaging", seed)
        arrows = discovered(frame).edges.query("lag == 0 and mark == '->'")
        pairs = zip(arrows["source"], arrows["target"])
        right += [pair in truth for pair in pairs if {pair, pair[::-1]} & truth]
    assert len(right) > 60
    assert np.mean(right) > 0.8


@pytest.mark.parametrize(
    ("own", "noise", "mark"), [(0, "normal", "--"), (0.7, "normal", "->"), (0, "uniform", "->")]
)
def test_a_direction_needs_evidence(own, noise, mark):
    weights = systems.weights_of(2, {(1, 0, 0): 0.7, (1, 1, 1): own})
    found = wf.discover(systems.simulate(weights, 1000, noise=noise), max_lag=1)
    (edge,) = found.edges.query("source != target").itertuples()
    assert edge.mark == mark
    assert mark == "--" or edge.source == "B"
    assert edge.probability > 0.95
    assert "has probability" in found.why("A(t)", "B(t)")


def test_an_effect_is_estimated_beside_an_open_link():
    links = {(0, 0, 1): 0.6, (1, 1, 1): 0.6, (0, 2, 1): 0.5}
    data = systems.simulate(systems.weights_of(3, links), 2000)
    data["B"] += 0.5 * data["A"]  # the same memory at both ends, so neither past tells them apart
    table = wf.read_table(data.assign(step=range(2000)), time="step")
    found = wf.discover(table)
    assert ("A(t)", "--", "B(t)") in found.graph.edges
    assert wf.estimate(table, "ATE(A(t-1), C(t))", found.graph).value == pytest.approx(0.5, abs=0.1)


def test_heavy_tails_and_shared_volatility_do_not_lengthen_the_window():
    for seed in range(500, 504):
        frame, truth, longest = simulate("market", seed)
        found = discovered(frame[:1000])
        arrows = {link[:2] for link in cross_links(found)}
        assert found.details["max_lag"] <= 2 * longest
        assert len(arrows & truth) > 0.8 * max(len(arrows), len(truth))


def test_a_series_that_is_constant_but_for_its_first_row_is_named():
    data = systems.autoregressive(2, 0.5, 200, 0).assign(C=np.arange(200) == 0)
    found = wf.discover(data, max_lag=2)
    assert [note.variables for note in found.notes if note.code == "constant-series"] == [("C",)]
    assert not cross_links(found)


def test_a_level_asks_for_tests():
    found = wf.discover(systems.autoregressive(2, 0.5, 200, 0), max_lag=1, alpha=0.05)
    assert (found.method, found.details["alpha"]) == ("pcmci+", 0.05)


def test_missing_values_give_no_direction():
    for seed in range(5):
        data = systems.simulate(systems.weights_of(2, {(0, 1, 0): 1}), 600, seed)
        holed = data.mask(np.random.default_rng(seed).random(data.shape) < 0.3)
        assert ("A(t)", "--", "B(t)") in wf.discover(holed, max_lag=1).graph.edges


def test_skipped_steps_do_not_hide_a_link_at_a_usual_lag():
    data = systems.simulate(systems.weights_of(2, {(0, 1, 4): 0.5}), 800).assign(step=range(800))
    assert cross_links(discovered(data.sample(frac=0.93, random_state=0))) == {("A", "B", 4)}


def test_many_short_smooth_series_are_not_overfitted():
    linked = 0
    for seed in range(20, 30):
        shocks, noise = np.random.default_rng(seed).normal(size=(2, 150, 20))
        values = (lfilter([1, 2, 1], [1, -0.5], shocks, axis=0) + 0.5 * noise)[50:]
        frame = pd.DataFrame(values).add_prefix("V").assign(step=range(100))
        linked += bool(cross_links(discovered(frame)))
    assert linked <= 1
