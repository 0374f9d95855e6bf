"""Regression discontinuity."""

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from benchmarks.design_data import threshold
from whyfore.cli.app import main
from whyfore.estimation.nuisance.positivity import evident_threshold

CUTOFF = {"assume": "continuity", "running": "score", "cutoff": 0}
FUZZY = {"compliance": 0.7, "rows": 2000}


def drawn(seed=7, **design):
    return threshold(np.random.default_rng(seed), **design)[0]


def rd(frame, **options):
    return wf.estimate(frame, "ATE(D, Y)", **{**CUTOFF, **options})


# From rdrobust 2.1.1: conventional and bias-corrected estimates, robust error, h and b.
# It was given Z centred, since its fuzzy bandwidth moves with a covariate's origin.
@pytest.mark.parametrize(
    ("design", "options", "expected"),
    [
        ({}, {}, (1.32293, 1.364994, 0.185669, 0.193509, 0.324118)),
        (FUZZY, {}, (1.363877, 1.332747, 0.172789, 0.22021, 0.351602)),
        ({"step": 0.05}, {}, (1.290717, 1.321678, 0.233898, 0.200573, 0.324831)),
        ({}, {"adjust": ["Z"]}, (1.271302, 1.313601, 0.161914, 0.189258, 0.31622)),
        (FUZZY, {"adjust": ["Z"]}, (1.176845, 1.150561, 0.121721, 0.219287, 0.339109)),
        ({"clusters": 50}, {"cluster": "group"}, (1.359678, 1.436754, None, 0.17079, 0.273665)),
    ],
)
def test_it_agrees_with_rdrobust(design, options, expected):
    found = rd(drawn(**design), **options)
    error = found.standard_error if expected[2] else None  # theirs splits a cluster at the cutoff
    own = found.value, np.mean(found.interval), error
    own += found.design.bandwidth, found.design.bias_bandwidth
    assert own == pytest.approx(expected, abs=2e-6)
    assert found.method.startswith("fuzzy" if design is FUZZY else "sharp")


def test_the_treated_may_lie_below_a_cutoff_in_other_units():
    frame = drawn(step=0.05)
    turned = rd(frame.assign(score=70 - np.rint(20 * frame["score"])), cutoff=70)
    assert turned.method.startswith("sharp")
    assert turned.interval == pytest.approx(rd(frame).interval, rel=1e-5)


def test_counts_are_the_rows_repeated():
    frame = drawn(step=0.05, binary=True)[["score", "D", "Y"]]
    counts = wf.read_table(frame.value_counts().reset_index(), weights="count")
    assert rd(counts).interval == pytest.approx(rd(frame).interval)


@pytest.mark.parametrize("design", [{}, {"step": 0.05}])
def test_the_manipulation_check_sees_bunching_and_nothing_else(design):
    alarms = [bool(rd(drawn(seed, **design)).remarks) for seed in range(60)]
    assert np.mean(alarms) < 0.12
    frame = drawn(rows=5000, **design)
    moved = frame["score"].between(-0.11, -1e-9) & (frame["Z"] > 0)
    frame = frame.assign(score=frame["score"] + 0.1 * moved)
    found = rd(frame.assign(D=(frame["score"] >= 0) * 1), adjust=["Z"])
    assert "bunch just above" in found.answer
    assert "jump in Z" in found.answer


def test_a_weak_first_stage_is_unbounded():
    found = rd(drawn(compliance=0.0))
    assert found.interval == (-np.inf, np.inf)
    assert "hardly jumps" in found.answer


@pytest.mark.parametrize("cutoff", [0, 0.55])
def test_adjusting_for_the_score_is_refused_by_naming_the_design(cutoff):
    frame = drawn(rows=3000)
    with pytest.raises(wf.WhyforeError, match=f'"continuity", running="score", cutoff={cutoff}'):
        wf.estimate(frame.assign(D=frame["score"] >= cutoff), "ATE(D, Y)", adjust=["score", "Z"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"running": None}, "needs `running`"),
        ({"running": "scor"}, "score"),
        ({"running": "Y"}, "is in the query"),
        ({"running": "label"}, "not numeric"),
        ({"cutoff": None}, "It seems to be 0"),
        ({"cutoff": "0"}, "give that number"),
        ({"cutoff": 3}, "0 distinct values above"),
        ({"cutoff": -0.6}, "does not change at"),
        ({"assume": None}, "goes with"),
    ],
)
def test_what_cannot_be_answered_gets_a_sentence(options, message):
    with pytest.raises(wf.WhyforeError, match=message):
        rd(drawn().assign(label=["a", "b", "c", "d"] * 250), **options)


def test_the_command_reports_and_the_result_is_saved(tmp_path, capsys):
    (frame := drawn()).to_csv(tmp_path / "d.csv", index=False)
    words = ["--assume", "continuity", "--running", "score", "--cutoff", "0"]
    main(["analyze", str(tmp_path / "d.csv"), "ATE(D, Y)", *words, "-o", str(tmp_path / "r.html")])
    found = rd(frame)
    assert found.answer in capsys.readouterr().out
    assert "density near the cutoff" in (tmp_path / "r.html").read_text(encoding="utf-8")
    wf.save_result(found, tmp_path / "e.json")
    assert "side of the cutoff" in wf.read_result(tmp_path / "e.json").plot().get_label()
    assert not found.refute(outcomes="Z").rejected


@pytest.mark.parametrize("cutoff", [-0.03, 0.03])
def test_a_cutoff_beside_a_sharp_one_is_no_fuzzy_design(cutoff):
    with pytest.raises(wf.WhyforeError, match="exactly where score reaches 0"):
        rd(drawn(), cutoff=cutoff)


def test_a_date_may_decide_the_treatment(tmp_path, capsys):
    frame = drawn(step=0.01)
    days = pd.to_timedelta(np.rint(100 * frame["score"]), unit="D")
    dated = frame.assign(score=pd.Timestamp("2020-09-01") + days)
    found = rd(dated, cutoff="2020-09-01")
    assert found.value == pytest.approx(rd(frame).value, rel=1e-4)
    dated.to_csv(path := tmp_path / "born.csv", index=False)
    flags = ["--assume", "continuity", "--running", "score", "--cutoff", "2020-09-01"]
    assert main(["analyze", str(path), "ATE(D, Y)", *flags, "-o", str(tmp_path / "r.html")]) == 0
    assert found.answer in capsys.readouterr().out
    with pytest.raises(wf.WhyforeError, match="holds dates"):
        rd(dated)


def test_arms_that_only_lie_far_apart_show_no_cutoff():
    random = np.random.default_rng(0)
    scores, few = random.normal(size=3000), np.arange(3000) < 200
    assert evident_threshold(scores - 2.5 * few, few) is None
    mostly = (scores >= 1) ^ (random.random(3000) < 0.02)
    assert evident_threshold(scores, mostly)[0] == pytest.approx(1, abs=0.01)


def test_lalondes_comparison_is_no_discontinuity(shared):
    folder = shared / "lalonde"
    trial, others = (pd.read_csv(folder / name) for name in ("nsw.csv", "psid_controls.csv"))
    frame = pd.concat([trial[trial.treat == 1], others])
    found = wf.estimate(frame, "ATT(treat, re78)", adjust=frame.columns[1:-1]).refute()
    assert "discontinuity" not in str(found) and found.tests["p_value"].notna().all()
