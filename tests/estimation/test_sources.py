"""Estimates from trials, surveys, selected samples and partial tables."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor

import whyfore as wf
from whyfore.cli.app import main

GRAPH = "Z -> S; {Z W X} -> Y"
STATED = ["P(Y, Z, W | do(X), S=1)", "P(Z | S=0)"]
OUTSIDE = 1 - 0.4132  # 1 + E[Z | S=0], where Z is standard normal and P(S=1 | Z) = expit(Z)


def cohort(rows=4000, seed=0):
    """A trial inside it, with the effect 1 + Z."""
    rng = np.random.default_rng(seed)
    z, w, noise = rng.normal(size=(3, rows))
    s, x = rng.random(rows) < expit(z), rng.random(rows) < 0.5
    y = x * (1 + z) + z + w + noise
    return pd.DataFrame({"Z": z, "W": w, "S": s * 1}).assign(
        X=np.where(s, x, np.nan), Y=np.where(s, y, np.nan)
    )


def parts(frame):
    return frame[frame.S == 1].drop(columns="S"), frame.loc[frame.S == 0, ["Z"]]


def holds(found, truth, width=0.5):
    low, high = found.interval
    return abs(found.value - truth) < 3 * found.standard_error and high - low < width


def codes(found):
    return {note.code for note in found.notes}


def test_intervals_cover_in_a_cohort_and_in_a_survey():
    for query, truth in ("ATE(X, Y)", 1), ("ATE(X, Y | S=0)", OUTSIDE):
        found = [wf.estimate(cohort(600, seed), query, GRAPH) for seed in range(40)]
        values = np.array([one.value for one in found])
        assert np.mean([one.interval[0] < truth < one.interval[1] for one in found]) >= 0.85
        assert abs(values.mean() - truth) < 3 * values.std() / 40**0.5
        assert 0.8 < np.median([one.standard_error for one in found]) / values.std() < 1.3


def test_every_way_to_give_a_trial_and_a_survey_agrees():
    frame = cohort()
    trial, survey = parts(frame)
    hidden = GRAPH + "; X <-> Y"
    regimes = wf.read_table(frame, regime="S", targets={1: ["X"], 0: []})
    query = "ATE(X, Y | S=0)"
    found = [
        wf.estimate(frame, query, GRAPH),
        wf.estimate(frame, query, adjust=["Z", "W"]),
        wf.estimate(frame, query, GRAPH + "; S [selected]"),
        wf.estimate(regimes, query, hidden),
        wf.estimate(frame, query, hidden, sources=STATED),
        wf.estimate([trial, survey], query, hidden, sources=STATED),
        wf.estimate(dict(zip(STATED, [trial, survey])), query, hidden),
        wf.estimate([trial.assign(S=1), survey.assign(s=0)], query, GRAPH),
        wf.estimate({"trial": trial, "survey": survey}, 'ATE(X, Y | S="survey")', GRAPH),
    ]
    for one in found:
        assert holds(one, OUTSIDE) and one.rows == len(frame) and one.rows_lost == 0
        assert one.value == pytest.approx(found[0].value, abs=0.02)
        assert abs(one.unadjusted.value - (2 - OUTSIDE)) < 0.15
    assert found[3].identification.verify()


@pytest.mark.parametrize(
    "wrong", [{"regressor": DummyRegressor()}, {"classifier": DummyClassifier()}]
)
def test_either_model_may_be_wrong(wrong):
    found = wf.estimate(cohort(12_000), "ATE(X, Y | S=0)", GRAPH, **wrong)
    assert abs(found.value - OUTSIDE) < 0.25  # the trial's own effect is 0.83 more


def test_the_weights_make_the_trial_like_the_survey():
    frame = cohort()
    found = wf.estimate(frame, "ATE(X, Y | S=0)", GRAPH)
    z = frame.Z[found.weights.index]
    assert np.average(z, weights=found.weights) == pytest.approx(OUTSIDE - 1, abs=0.12)
    balance = found.balance.set_index("variable").loc["Z"]
    assert balance.before > 0.7 and abs(balance.after) < 0.1


def test_a_trial_that_excludes_part_of_the_target_says_so():
    frame = cohort()
    found = wf.estimate(frame[(frame.S == 0) | (frame.Z > 0)], "ATE(X, Y | S=0)", GRAPH)
    assert found.overlap.violated and "extrapolation" in found.answer
    frame["Z"] = np.where(frame.Z > 0, "young", "old")
    with pytest.raises(wf.WhyforeError, match="No row with Z = old has S = 1"):
        wf.estimate(frame[(frame.S == 0) | (frame.Z == "young")], "ATE(X, Y | S=0)", GRAPH)


def test_a_population_with_its_own_mechanism_gets_no_number():
    found = wf.estimate(cohort(), "ATE(X, Y | S=0)", GRAPH + "; S -> Y")
    assert found.value is None and found.bounds is None and found.rows_lost == 0
    assert codes(found) == {"not-identified", "other-population", "sources-read"}
    assert "S points at Y" in str(found) and "can be asked about S=1" in str(found)
    assert holds(wf.estimate(cohort(), "ATE(X, Y | S=1)", GRAPH + "; S -> Y"), 2 - OUTSIDE)


def test_an_experiment_in_one_population_is_not_taken_for_all():
    frame = cohort()
    rng = np.random.default_rng(1)
    u, outside = rng.normal(size=len(frame)), frame.S == 0
    frame.loc[outside, "X"] = (u > 0)[outside] * 1.0
    frame.loc[outside, "Y"] = frame.X * (1 + frame.Z) + frame.Z + frame.W + u
    table = wf.read_table(frame.assign(arm=frame.S), regime="arm", targets={1: ["X"], 0: []})
    assert holds(wf.estimate(table, "ATE(X, Y)", GRAPH + "; X <-> Y"), 1)
    assert holds(wf.estimate(table, "ATE(X, Y | S=0)", adjust=["Z", "W"]), OUTSIDE)


def test_a_population_that_lacks_an_arm_borrows_the_comparison():
    frame = cohort()
    untreated = frame.fillna({"X": 0, "Y": frame.Z + frame.W})
    graph, query = GRAPH + "; S -> X", "ATE(X, Y | S=0)"
    assert holds(wf.estimate(untreated, query, graph), OUTSIDE)
    tables = {value: own.drop(columns="S") for value, own in untreated.groupby("S")}
    assert holds(wf.estimate(tables, query, adjust=["Z", "W"]), OUTSIDE)
    trial, survey = parts(frame)
    other = trial[trial.X == 0].assign(X=2, Y=lambda own: own.Y + 5)
    tables = {1: trial, 2: pd.concat([other, parts(cohort(seed=1))[0].query("X == 0")]), 0: survey}
    assert holds(wf.estimate(tables, "ATE(X=1 vs 0, Y | S=0)", graph), OUTSIDE)


def test_sources_may_be_arms_and_leave_out_a_node():
    trial, survey = parts(cohort())
    tables = [trial[trial.X == 1], trial[trial.X == 0][:600], survey]
    stated = ["P(y, Z | do(X=1), S=1)", "P(Y, Z | do(X=0), S=1)", "P(Z | S=0)"]
    found = wf.estimate(tables, "ATE(X, Y | S=0)", GRAPH + "; X <-> Y", sources=stated)
    assert holds(found, OUTSIDE, 0.9)


def test_a_term_that_leaves_the_treatment_open_is_read_from_both_arms():
    graph = wf.Graph("U -> X -> Y; U -> Y; U [latent]")
    joint = enumerated(graph, 1)
    rows = [joint(), joint("X").query("X == 1"), joint("X").query("X == 0").eval("n = n / 3")]
    tables = [wf.read_table(own[["X", "Y", "n"]].round(), weights="n") for own in rows]
    stated = ["P(X, Y)", "P(Y | do(X=1))", "P(Y | do(X=0))"]
    found = wf.estimate(tables, "ETT(X, Y)", graph, sources=stated)
    treated = rows[0].query("X == 1").groupby("U").n.sum()
    risks = joint("X").groupby(["X", "U"]).apply(lambda own: np.average(own.Y, weights=own.n))
    assert found.value == pytest.approx(np.average(risks[1] - risks[0], weights=treated), abs=1e-4)


def test_a_case_control_study_alone_and_with_the_prevalence():
    cells = pd.DataFrame({"X": [1, 1, 0, 0], "Y": [1, 0, 1, 0], "n": [800, 3200, 300, 5700]})
    sample = wf.read_table(cells.assign(n=[400, 160, 150, 285]), weights="n")
    graph = "X -> Y -> S; S [selected]"
    odds = wf.estimate(sample, "OR(X, Y)", graph)
    woolf = 4.75 * np.exp(np.array([-1.96, 1.96]) * np.sqrt((1 / sample.counts).sum()))
    assert odds.value == pytest.approx(4.75) and odds.interval == pytest.approx(woolf, rel=0.02)
    census = wf.read_table(cells[["Y", "n"]], weights="n")
    assert wf.estimate([sample, census], "ATE(X, Y)", graph).value == pytest.approx(0.15)


def test_a_trial_s_sites_are_found_as_clusters():
    (trial, survey), rng = parts(cohort()), np.random.default_rng(0)
    site = rng.integers(30, size=len(trial))
    trial = trial.assign(site=site, Y=trial.Y + trial.X * rng.normal(size=30)[site])
    asked = {0: survey, 1: trial}, "ATE(X, Y | S=0)", GRAPH
    named = wf.estimate(*asked, cluster="site")
    assert wf.estimate(*asked).interval == pytest.approx(named.interval, abs=0.02)


def test_notes_say_what_the_user_may_have_left_out():
    frame = cohort()
    trial, survey = parts(frame)
    assert "sources-differ" in codes(wf.estimate([trial, survey], "ATE(X, Y)", adjust="Z"))
    alike = [trial[:1000], trial[1000:][["Z"]]]
    assert "sources-differ" not in codes(wf.estimate(alike, "ATE(X, Y)", adjust="Z"))
    assert "trial-in-cohort" in codes(wf.estimate(frame, "ATE(X, Y)", adjust=[]))
    hidden = wf.estimate(frame, "ATE(X, Y | S=0)", GRAPH + "; X <-> Y")
    assert hidden.value is None and "none-randomised" in codes(hidden)


def test_a_trial_in_a_cohort_needs_no_list_of_modifiers():
    assert holds(wf.estimate(cohort(), "ATE(X, Y)", adjust=[]), 1, 0.6)


def test_a_weight_is_not_a_node_in_another_case():
    trial = parts(cohort())[0]
    trial = trial.assign(W=trial.W + 10, w=np.exp(trial.Z))
    found, same = (
        wf.estimate(trial, "ATE(X, Y)", "{Z W X} -> Y", survey_weights=own)
        for own in ("w", trial.w)
    )
    assert found.value == pytest.approx(same.value)


def test_the_check_tests_what_the_populations_allow():
    rng = np.random.default_rng(0)
    z, w, x, noise = rng.normal(size=(4, 3000))
    frame = pd.DataFrame({"Z": z, "W": w, "X": (x > 0) * 1, "Y": (x > 0) + z + noise})
    inside = z + w + rng.normal(size=3000) > 0
    graph, query = "{Z W} -> S; {Z X} -> Y", "ATE(X, Y | S=0)"
    tables = {1: frame[inside], 0: frame[~inside][["Z", "W"]]}
    found = wf.analyze(tables, query, graph=graph)
    assert not found.check.rejected  # Z and W are dependent within each table
    assert "populations-untested" in codes(found)
    assert not codes(found) & {"given-regime", "no-degrees-of-freedom", "missing-values"}
    second = frame[inside][::2]
    tables |= {1: frame[inside][1::2], 2: second.assign(Y=second.Y + second.X)}
    failed = wf.analyze(tables, query, graph=graph).check.tests.query("rejected")
    assert {*failed.iloc[0][["x", "y"]]} == {"S", "Y"}


def test_rows_that_an_experiment_sorted_are_not_pooled():
    tables = [parts(cohort(400, seed))[0] for seed in (0, 1)]
    stated = ["P(Y, Z | do(X), S=1)", "P(Y, Z | do(X), S=0)"]
    for graph in "{Z X} -> {S Y}", "X -> Z -> {S Y}":
        assert wf.estimate(tables, "ATE(X, Y)", graph, sources=stated).value is None


def test_a_selected_sample_with_a_census():
    frame = cohort()
    found = wf.estimate([parts(frame)[0], frame[["Z"]]], "ATE(X, Y)", GRAPH + "; S [selected]")
    assert holds(found, 1)


def test_missing_values_within_the_sources_are_made_up_for():
    frame, rng = cohort(), np.random.default_rng(2)
    frame.loc[rng.random(len(frame)) < expit(frame.W * frame.X.fillna(0) * 2 - 1), "Y"] = np.nan
    frame.loc[rng.random(len(frame)) < 0.05, "Z"] = np.nan
    found = wf.estimate(frame, "ATE(X, Y | S=0)", GRAPH)
    assert holds(found, OUTSIDE, 0.7) and found.rows == len(frame)
    assert {"missing-outcome", "multiple-imputation"} <= codes(found)


def test_a_dose_and_the_surveys_own_weights():
    rng = np.random.default_rng(3)
    z, w, noise = rng.normal(size=(3, 3000))
    dose = w + rng.normal(size=3000)
    study = pd.DataFrame({"Z": z, "W": w, "X": dose, "Y": dose * (1 + z) + w + noise})
    drawn = rng.normal(size=3000)
    survey = pd.DataFrame({"Z": drawn, "weight": 1000 * np.exp(0.5 * drawn)})  # so Z's mean is 0.5
    tables, graph = {"study": study, "survey": survey}, GRAPH + "; W -> X"
    found = wf.estimate(tables, 'ATE(X, Y | S="survey")', graph, survey_weights="weight")
    assert holds(found, 1.5)


def enumerated(graph, seed):
    """The joint distribution of a random binary model, under some actions."""
    rng = np.random.default_rng(seed)
    tables = {v: rng.uniform(0.1, 0.9, (2,) * len(graph.parents(v))) for v in graph.nodes}

    def joint(*randomised):
        rows = pd.DataFrame(itertools.product((0, 1), repeat=len(graph.nodes)), columns=graph.nodes)
        share = np.full(len(rows), 1e6)
        for name, table in tables.items():
            one = table[tuple(rows[parent] for parent in graph.parents(name))]
            share *= 0.5 if name in randomised else np.where(rows[name], one, 1 - one)
        return rows.assign(n=share)

    return joint


@pytest.mark.parametrize(
    ("text", "sources", "given"),
    [
        ("X -> M -> Y", ["P(X, M)", "P(M, Y)"], ""),
        ("X -> M -> Y; U -> {X M}; U [latent]", ["P(M | do(X))", "P(M, Y)"], ""),
        ("S -> Z -> Y <- U -> X -> Y; U [latent]", ["P(Y, Z | do(X), S=1)", "P(Z | S=0)"], "S=0"),
        ("X -> M -> Y; S -> M; X -> Y", ["P(X, M, Y | S=1)", "P(X, M | S=0)"], "S=0"),
        ("X -> Y; Z -> {X Y S}; X -> S", ["P(X, Y, Z | S=1)", "P(Z)"], ""),
        ("Z -> {X Y}; X -> Y", ["P(Y | X, Z)", "P(Z)"], ""),
    ],
)  # fmt: skip
def test_counted_sources_give_the_enumerated_effect(text, sources, given):
    graph = wf.Graph(text)
    joint, tables = enumerated(graph, 4), []
    for source in sources:
        rows = joint(*["X"] * ("do(X)" in source))
        for value in 0, 1:
            rows = rows[value == rows.S] if f"S={value}" in source else rows
        if "| X" in source:  # stratified, so that it misleads about Z
            rows = rows.assign(n=rows.n * (1 + 4 * rows.Z))
        tables.append(wf.read_table(rows[[*(n for n in "XYZM" if n in source), "n"]], weights="n"))
    rows = joint("X").query(given.replace("=", "==") or "n > 0")
    means = [np.average(own.Y, weights=own.n) for _, own in rows.groupby("X")]
    query = f"ATE(X, Y | {given})" if given else "ATE(X, Y)"
    found = wf.estimate(tables, query, graph, sources=sources)
    assert found.value == pytest.approx(means[1] - means[0], abs=1e-9)
    assert found.interval[0] < found.value < found.interval[1] < found.value + 0.02


def test_tables_that_share_only_a_mediator():
    rng = np.random.default_rng(5)
    x = rng.integers(2, size=4000)
    m = 2 * x + rng.normal(size=4000)
    frame = pd.DataFrame({"X": x, "M": m, "Y": 1.5 * m + rng.normal(size=4000)})
    tables = [frame[:2000][["X", "M"]], frame[2000:][["M", "Y"]]]
    for data in tables, pd.concat(tables):
        assert holds(wf.estimate(data, "ATE(X, Y)", "X -> M -> Y"), 3)
    assert wf.estimate(tables, "ATE(X, Y)", "X -> M -> Y; X -> Y").value is None


def test_tables_with_the_same_columns_are_only_stacked():
    trial = parts(cohort())[0]
    whole = wf.estimate(trial, "ATE(X, Y)", adjust=["Z"])
    found = wf.estimate([trial[:900], trial[900:]], "ATE(X, Y)", adjust=["Z"])
    assert found.value == pytest.approx(whole.value) and "sources-read" not in codes(found)


def test_the_command_takes_further_files(tmp_path, capsys):
    for name, part in zip(("trial", "survey"), parts(cohort())):
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    files = [str(tmp_path / "trial.csv"), 'ATE(X, Y | S="survey")']
    options = ["--with", str(tmp_path / "survey.csv"), "--graph", GRAPH]
    main(["analyze", *files, *options, "-o", str(tmp_path / "saved.json")])
    assert "transport to the target population" in capsys.readouterr().out
    assert holds(wf.read_result(tmp_path / "saved.json").estimate, OUTSIDE)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"g": GRAPH}, "name each table"),
        ({}, "give a graph or `adjust`"),
        ({"g": GRAPH, "sources": STATED[:1]}, "one source for each table"),
        ({"g": GRAPH, "sources": STATED[::-1]}, "has no column"),
        ({"g": GRAPH, "sources": [STATED[0], "P(Q | S=0)"]}, "'Q'"),
        ({"g": GRAPH, "sources": [STATED[0], "ATE(X, Y)"]}, "lists distributions"),
    ],
)
def test_refusals_name_the_cause(options, words):
    with pytest.raises(wf.WhyforeError, match=words):
        wf.estimate(list(parts(cohort(400))), "ATE(X, Y | S=0)", **options)
