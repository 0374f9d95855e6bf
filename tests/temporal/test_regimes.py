"""Links that change over time or between units, and the directions that changes show."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from benchmarks import regime_data
from tests.temporal import systems
from tests.temporal.systems import cross_links
from whyfore.cli.app import main
from whyfore.discovery.temporal.regimes.slopes import _partitions


def discover(frame, *method, **options):
    return wf.discover(wf.read_table(frame, time="time", unit="unit"), *method, **options)


def changed(result):
    return set(zip(result.changes.source, result.changes.target, result.changes.lag))


def flipping(lag=1):
    """A acts on B with a slope of 6 until the end of 2021, and then -6; and on C alike."""
    a, b, c = np.random.default_rng(0).normal(size=(3, 800))
    push = np.where(np.arange(800) < 400, 0.6, -0.6) * np.roll(a, lag)
    dates = pd.date_range("2020-11-27", periods=800)
    return pd.DataFrame({"date": dates, "A": a, "B": 10 * (b + push), "C": c + push})


@pytest.mark.parametrize("lag", [1, 4])
def test_links_that_cancel_out_are_drawn_and_dated_and_explain_another_away(lag):
    result = wf.discover(wf.read_table(flipping(lag), time="date"))
    assert changed(result) == cross_links(result) == {("A", "B", lag), ("A", "C", lag)}
    first, second = result.changes.query("target == 'B'").itertuples()
    assert abs(pd.Timestamp(second.start) - pd.Timestamp("2022-01-01")).days <= 10
    assert (first.coefficient, second.coefficient) == pytest.approx((6, -6), abs=1.5)
    assert "the link changes" in result.why(f"A(t-{lag})", "B(t)")
    assert "explains" in result.why("B(t)", "C(t)")
    assert [note.code for note in result.notes].count("chose-max-lag") == 1


def test_a_named_method_keeps_its_graph_and_knowledge_holds():
    table = wf.read_table(flipping(), time="date")
    for method in ("pcmci", ["pcmci", "granger"]):
        result = wf.discover(table, method, max_lag=1)
        assert not cross_links(result) and ("A", "B", 1) in changed(result)
    result = wf.discover(table, knowledge=wf.Knowledge(forbidden=["A -> B"]))
    assert ("A", "B", 1) not in changed(result) | cross_links(result)


@pytest.mark.parametrize("family", ["switches off", "flips within a step", "holds for a while"])
def test_the_one_link_that_changes_over_time(family):
    frame, link, _ = regime_data.changing(family, 0)
    frame.iloc[::37, 0] = np.nan
    result = discover(frame)
    assert changed(result) == {link}
    assert (link[0], "->", *link[1:]) in {tuple(row) for row in result.edges.values[:, :4]}


def test_the_units_in_which_a_link_differs():
    frame, link, weights = regime_data.changing("flips between units", 0)
    result = discover(frame)
    assert changed(result) == {link}
    groups = [tuple(f"u{u:03}" for u in np.flatnonzero(weights[0] == w)) for w in (-0.5, 0.5)]
    assert result.changes.units.tolist() == groups
    assert "links-differ" in [note.code for note in result.notes]
    assert result.plot("changes").axes


def test_stationary_series_seldom_seem_to_change():
    results = [
        discover(regime_data.stationary(kind, seed))
        for kind in regime_data.STATIONARY
        for seed in range(3)
    ]
    codes = [{note.code for note in result.notes} for result in results]
    assert sum(bool(own & {"change-point", "links-differ"}) for own in codes) <= 0.05 * len(results)


@pytest.mark.parametrize("mechanism", ["slope", "both variances"])
def test_a_change_that_fits_both_ways_seldom_gives_a_wrong_arrow(mechanism):
    wrong = 0
    for seed in range(100, 120):
        frame, (cause, effect) = regime_data.pair(mechanism, seed)
        wrong += (f"{effect}(t)", "->", f"{cause}(t)") in discover(frame, max_lag=1).graph.edges
    assert wrong <= 2


def test_links_that_only_their_changes_reveal_have_probabilities():
    found = wf.discover(wf.read_table(flipping(), time="date"))
    assert (found.edges.query("source != target")["probability"] > 0.9).tolist() == [True, True]


@pytest.mark.parametrize("mechanism", [one for one in regime_data.MECHANISMS if one != "slope"])
def test_changes_direct_a_gaussian_pair(mechanism):
    frame, (cause, effect) = regime_data.pair(mechanism, 0)
    ((a, mark, b),) = discover(frame, max_lag=1).edges.query("lag == 0").values[:, :3]
    assert mark == "--" if mechanism == "nothing" else (a, mark, b) == (cause, "->", effect)


def test_a_change_of_variance_is_a_note_and_no_link():
    data = systems.autoregressive(2, 0.3, 900, 0)
    data.loc[600:, "B"] *= 2.5
    result = wf.discover(data, max_lag=1)
    assert result.changes.empty
    assert [note.variables for note in result.notes if note.code == "change-point"] == [("B",)]


def test_the_changes_are_printed_saved_and_plotted(tmp_path, capsys):
    flipping().to_csv(tmp_path / "data.csv", index=False)
    main(["discover", str(tmp_path / "data.csv"), "--time", "date"])
    assert "Links that change:" in capsys.readouterr().out
    result = wf.discover(wf.read_table(tmp_path / "data.csv", time="date"))
    wf.save_result(result, tmp_path / "found.json")
    saved = wf.read_result(tmp_path / "found.json")
    pd.testing.assert_frame_equal(saved.changes, result.changes)
    assert len(saved.plot("changes").axes) == 2


def test_the_partitions_are_the_best_of_all():
    rng = np.random.default_rng(0)
    scores, information = np.r_[0, rng.normal(size=9).cumsum()], np.r_[0, rng.random(9).cumsum()]

    def gain(bounds):
        parts = pairwise(bounds)
        return sum(
            (scores[b] - scores[a]) ** 2 / (information[b] - information[a]) for a, b in parts
        )

    _, found = _partitions(scores, information, ~np.tri(10, dtype=bool), 5)
    for points, bounds in enumerate(found, 1):
        every = ((0, *inner, 9) for inner in combinations(range(1, 9), points))
        assert tuple(bounds) == max(every, key=gain)
