"""The answer is to what was asked: with no graph, with arms, and when a check fails."""

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from benchmarks.survey_data import survey
from whyfore.cli.app import main


@pytest.fixture(scope="module")
def weak():
    """A trial whose effect is too weak for a search to keep its edge."""
    rng, n = np.random.default_rng(0), 400
    frame = pd.DataFrame({"W": rng.normal(size=n), "X": np.arange(n) % 2})
    noise = pd.Series(rng.normal(size=n))
    return frame.assign(Y=0.15 * frame.X + noise - noise.groupby(frame.X).transform("mean"))


def codes(result):
    return {note.code for note in result.notes}


@pytest.mark.parametrize("method", ["ges", "pc", "fci"])
def test_a_missing_edge_is_not_an_effect_of_zero(weak, method):
    search = wf.discover(weak, method, resamples=5, jobs=1)
    assert not search.graph.edges
    found = wf.estimate(weak, "ATE(X, Y)", search)
    assert found.value == pytest.approx(0.15, abs=0.01)
    assert found.answer.startswith("If X came before Y") and "If Y came first" in found.answer
    assert "time-order-needed" in codes(found)


def test_a_time_order_settles_a_missing_edge(weak):
    def asked(*tiers):
        return wf.estimate(weak, "ATE(X, Y)", knowledge=wf.Knowledge(tiers=tiers), jobs=1)

    forwards, backwards = asked(["W"], ["X"], ["Y"]), asked(["W"], ["Y"], ["X"])
    assert forwards.value == pytest.approx(0.15, abs=0.01) and backwards.value == 0
    assert forwards.premise is None and "time-order-needed" not in codes(forwards)


def test_a_reversal_that_the_data_leave_open_is_covered():
    made = survey(1000, 10, seed=100)
    found = wf.estimate(made.frame, "ATE(treated, outcome)", wf.discover(made.frame, resamples=3))
    assert found.interval[0] <= made.effect <= found.interval[1]
    assert "time-order-needed" in codes(found)


@pytest.mark.parametrize("noise", ["normal", "exponential"])
def test_only_the_mechanisms_rule_out_a_reversal(noise):
    y, w, rest = getattr(np.random.default_rng(0), noise)(size=(3, 1000))
    frame = pd.DataFrame({"Y": y, "W": w, "X": y + w + rest})
    found = wf.estimate(frame, "ATE(X, Y)", wf.discover(frame, resamples=3, jobs=1), jobs=1)
    assert found.value == 0
    assert (found.interval == (0, 0)) == (noise == "exponential")
    assert ("reversal-covered" in codes(found)) == (noise == "normal")


def test_a_lag_beyond_the_search_is_not_an_effect_of_zero():
    cause, noise = np.random.default_rng(5).normal(size=(2, 500))
    frame = pd.DataFrame({"day": range(500), "U": cause, "V": np.roll(cause, 4) + noise})
    table = wf.read_table(frame, time="day")
    found = wf.analyze(table, "ATE(U(t-4), V(t))", max_lag=1, resamples=2, jobs=1).estimate
    assert found.value == pytest.approx(1, abs=0.15) and found.premise is None


def test_lalondes_trial_with_no_graph(shared):
    found = wf.analyze(shared / "lalonde" / "nsw.csv", "ATE(treat, re78)", resamples=10, jobs=1)
    assert any(1500 < value < 2000 for value in found.estimate.possible)  # published: 1,794
    assert " is 0" not in found.estimate.answer
    assert "time order" in found.html().split("</h1>")[0]


def test_nhefs_with_no_graph_asks_for_a_time_order(capsys):
    assert main(["analyze", "examples/nhefs.csv", "ATE(qsmk, wt82_71)", "--resamples", "2"]) == 0
    assert "time order" in capsys.readouterr().out.splitlines()[0]


def confounded(instrument_leaks=0.0):
    rng, n = np.random.default_rng(1), 800
    frame = pd.DataFrame(rng.normal(size=(n, 9)) + rng.normal(size=(n, 1))).add_prefix("Z")
    graph = "; ".join(f"{name} -> X; {name} -> Y" for name in frame) + "; I -> X -> Y"
    total, i = frame.sum(axis=1) / 10, rng.normal(size=n)
    x = total + i + rng.normal(size=n)
    y = x + total + instrument_leaks * i + rng.normal(size=n)
    return frame.assign(I=i, X=x, Y=y), graph


def test_failures_among_confounders_do_not_touch_the_answer(tmp_path, capsys):
    frame, graph = confounded()
    frame.to_csv(table := tmp_path / "t.csv", index=False)
    report = tmp_path / "report.html"
    assert main(["analyze", str(table), "ATE(X, Y)", "--graph", graph, "-o", str(report)]) == 0
    for text in capsys.readouterr().out, report.read_text():
        assert "do not touch this answer" in text and "contradict the graph" not in text


def test_one_failure_that_spoils_the_adjustment_is_not_excused():
    frame, graph = confounded(instrument_leaks=1)
    found = wf.analyze(frame, "ATE(X, Y)", graph=graph)
    assert found.check.rejected and not found.check.harmless
    assert "contradict" in str(found)


def test_a_failure_between_two_adjusted_variables_can_open_a_path():
    rng = np.random.default_rng(2)
    u, v, shared, *noise = rng.normal(size=(7, 1500))
    a, b = u + shared + noise[0], v + shared + noise[1]
    x = a + u + noise[2]
    frame = pd.DataFrame({"A": a, "B": b, "X": x, "Y": x + b + v + noise[3]})
    graph = "A -> X -> Y; A -> Y; B -> Y; B -> X; A <-> X; B <-> Y"
    found = wf.analyze(frame, "ATE(X, Y)", graph=graph)
    assert found.check.rejected and not found.check.harmless


def arms(means):
    rng = np.random.default_rng(3)
    x = np.repeat([1, 2, 3, 4], 100)
    return pd.DataFrame({"X": x, "Y": np.array(means)[x - 1] + rng.normal(size=400)})


def test_numbered_arms_are_each_compared_with_the_first():
    frame = arms([0, 2, -1, 1])
    found, means = wf.estimate(frame, "ATE(X, Y)", adjust=[]), frame.groupby("X").Y.mean()
    assert found.value is None and found.frame["X"].tolist() == [2, 3, 4]
    assert found.frame["value"].tolist() == pytest.approx((means - means[1]).tolist()[1:])
    assert "several-arms" in codes(found)
    dose = wf.estimate(wf.read_table(frame, types={"X": "continuous"}), "ATE(X, Y)", adjust=[])
    assert dose.frame is None and "raising X by 1" in dose.answer


@pytest.mark.parametrize("level", [0.95, None])
def test_arms_on_a_straight_line_also_give_its_slope(level):
    found = wf.estimate(arms([0, 1, 2, 3]), "ATE(X, Y)", adjust=[], level=level)
    assert len(found.frame) == 3 and found.value == pytest.approx(1, abs=0.15)


def test_a_trials_covariates_are_used_or_the_answer_says_why_not():
    rng = np.random.default_rng(4)
    a, b, c, noise = rng.normal(size=(4, 600))
    x = np.arange(600) % 2
    frame = pd.DataFrame({"A": a, "B": a + b, "C": c, "X": x, "Y": x + a + b + c + noise})
    frame.loc[rng.random(600) < 0.2, "C"] = np.nan
    found = wf.estimate(frame, "ATE(X, Y)", "X -> Y; A -> B -> Y; C -> Y")
    told = {v for note in found.notes if note.code == "covariates-unused" for v in note.variables}
    assert "B" in found.adjustment and "A" in told
    assert told == {"A", "B", "C"} - set(found.adjustment)
