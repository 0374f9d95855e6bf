"""What `estimate` must not depend on, its weights and options, and what it refuses."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

import whyfore as wf
from benchmarks import effect_data
from tests.estimation.linear_models import near

GRAPH = wf.Graph("age -> {X Y}; town -> {X Y}; X -> Y")
QUERY = "ATE(X, Y)"


def people(rows, seed=0):
    rng = np.random.default_rng(seed)
    age, noise = rng.normal(size=(2, rows))
    town = rng.integers(3, size=rows)
    x = (rng.random(rows) < expit(0.7 * age + 0.5 * (town == 1))).astype(int)
    y = x * (2 + age) + age + np.array([0, 2, -1])[town] * (1 + age) + noise
    return pd.DataFrame({"age": age, "town": np.array(list("abc"))[town], "X": x, "Y": y})


@pytest.fixture(scope="module")
def frame():
    return people(1500)


def test_labels_units_and_the_order_of_rows_and_columns_change_nothing(frame):
    changed = frame.assign(
        age=frame["age"] * 1e6 + 1e9,
        town=frame["town"].map({"a": "z", "b": "y", "c": "<x>"}),
        X=frame["X"].map({0: "No", 1: "Yes"}),
        Y=frame["Y"] * 1000 + 1e7,
    ).iloc[::-1, ::-1]
    first, second = (wf.estimate(one, QUERY, GRAPH) for one in (frame, changed))
    assert np.array([second.value, *second.interval]) / 1000 == pytest.approx(
        [first.value, *first.interval], rel=1e-7
    )


@pytest.mark.parametrize(
    ("query", "most"), [(QUERY, 6), (QUERY, 60), ("ETT(X, Y)", 6), ("ATE(age, Y)", 6)]
)
def test_counts_give_what_the_expanded_table_gives(frame, query, most):
    counted = frame.head(400).assign(n=np.random.default_rng(1).integers(1, most, 400))
    expanded = counted.loc[counted.index.repeat(counted["n"]), frame.columns]
    tables = wf.read_table(counted, weights="n"), expanded
    first, second = (wf.estimate(table, query, GRAPH, cluster=False) for table in tables)
    assert [first.value, *first.interval] == pytest.approx([second.value, *second.interval], 1e-6)
    assert first.rows == second.rows == len(expanded)


def test_a_long_table_is_fitted_on_a_part_and_keeps_its_rare_arm():
    long = people(120_000)
    long = long[(long["X"] == 0) | (np.arange(len(long)) % 50 == 0)]
    found = wf.estimate(long, "E[Y | do(X=0)]", GRAPH)
    assert found.rows == len(long)
    controls = long[long["X"] == 0]
    assert found.standard_error == pytest.approx(controls["Y"].std() / len(long) ** 0.5, rel=0.1)
    assert near(wf.estimate(long, QUERY, GRAPH), 2 + long["age"].mean())


def test_survey_weights_give_the_populations_effect_with_an_interval_to_match():
    errors = []
    for seed in range(40):
        everyone = people(3000, seed)
        chance = np.where(everyone["age"] > 0, 0.5, 0.1)
        kept = np.random.default_rng([seed, 1]).random(3000) < chance
        sample = everyone.assign(w=1000 / chance)[kept]
        found = wf.estimate(sample, QUERY, GRAPH, survey_weights="w")
        errors.append((found.value - 2) / found.standard_error)
    assert abs(np.mean(errors)) < 0.5
    assert 0.7 < np.std(errors) < 1.3
    assert found.rows == len(sample)
    assert wf.estimate(sample, QUERY, GRAPH).value > 2.3
    rescaled = wf.estimate(sample, QUERY, GRAPH, survey_weights=sample["w"] / 7)
    assert rescaled.interval == pytest.approx(found.interval)


def test_rows_of_one_unit_are_not_taken_as_independent(frame):
    repeated = pd.concat([frame.assign(who=frame.index)] * 4)
    found = wf.estimate(wf.read_table(repeated, unit="who"), QUERY, GRAPH)
    assert found.standard_error == pytest.approx(
        wf.estimate(frame, QUERY, GRAPH).standard_error, 0.15
    )


def test_either_regression_being_right_is_enough():
    frame = people(6000)
    assert near(wf.estimate(frame, QUERY, GRAPH, classifier=DummyClassifier()), 2)
    options = {"regressor": DummyRegressor(), "classifier": LogisticRegression()}
    assert near(wf.estimate(frame, QUERY, GRAPH, **options), 2)
    neither = wf.estimate(frame, QUERY, GRAPH, **options | {"classifier": DummyClassifier()})
    assert neither.value == pytest.approx(neither.unadjusted.value, abs=0.01)


def test_a_users_regressor_serves_the_general_estimator():
    case = effect_data.KNOWN_GRAPH["napkin, all numeric"]
    frame = case.draw(np.random.default_rng(0), 1000)
    options = {"regressor": LinearRegression(), "classifier": LogisticRegression()}
    found = wf.estimate(frame, case.query, wf.Graph(case.graph), **options)
    assert near(found, case.truth)
    assert "This answer needed no classifier." in found.notes


def test_gaps_are_counted_and_a_telling_pattern_is_named(frame):
    rng = np.random.default_rng(2)
    lost = rng.random(len(frame)) < 0.1
    found = wf.estimate(
        frame.assign(Y=frame["Y"].mask(lost), other=np.nan), QUERY, GRAPH, missing="complete-case"
    )
    assert (found.rows, found.rows_lost) == (len(frame) - lost.sum(), lost.sum())
    assert not any("depends" in note for note in found.notes)
    lost &= frame["X"] == 1
    found = wf.estimate(
        frame.assign(Y=frame["Y"].mask(lost)), QUERY, GRAPH, missing="complete-case"
    )
    assert any(note.startswith("Whether Y is missing depends on X") for note in found.notes)


def test_a_gappy_variable_that_only_adds_precision_costs_no_rows(frame):
    extra = frame.assign(W=np.where(frame.index % 2, np.nan, np.sin(frame.index)))
    found = wf.estimate(extra, QUERY, wf.Graph("age -> {X Y}; town -> {X Y}; X -> Y; W -> Y"))
    assert (found.rows, found.adjustment) == (len(frame), ("age", "town"))


def test_a_node_that_is_not_a_column_must_be_latent_or_beside_the_point(frame):
    drawn = "age -> {X Y}; town -> {X Y}; X -> Y"
    found = wf.estimate(frame, QUERY, wf.Graph(f"{drawn}; Y -> bill; U [latent]; U -> Y"))
    assert found.value == wf.estimate(frame, QUERY, GRAPH).value
    assert any("bill" in note for note in found.notes)
    for typed, meant in ("agee -> {X Y}; X -> Y", "age"), ("age -> {X Yy}; X -> Y", "Y"):
        with pytest.raises(wf.WhyforeError, match=f"did you mean '{meant}'"):
            wf.estimate(frame, QUERY, wf.Graph(typed))


def test_the_result_prints_as_text_and_as_plain_data(frame):
    hostile = frame.rename(columns={"age": "<b>age"})
    found = wf.estimate(hostile, QUERY, wf.Graph('"<b>age" -> {X Y}; X -> Y'), level=None)
    assert found.interval is None
    assert "<b>age" in str(found)
    assert "<b>age" not in found._repr_html_()
    plain = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert (plain["value"], plain["identification"]["identifiable"]) == (found.value, True)
    assert pickle.loads(pickle.dumps(found)).answer == found.answer


@pytest.mark.parametrize(
    ("change", "query", "options", "message"),
    [
        ({"X": 1}, QUERY, {}, "X is 1 in every row"),
        ({"X": lambda f: f["X"] * (f["town"] != "b")}, QUERY, {}, "town = b has X = 1"),
        ({"X": lambda f: 2 * f["age"]}, QUERY, {}, "X is fixed by"),
        ({"X": lambda f: f["age"] > 0}, QUERY, {}, "all but decided by age"),
        ({"X": lambda f: f.index < 2, "town": "a"}, QUERY, {}, "Only 2 rows had X = True"),
        ({"age": np.nan}, QUERY, {}, "have a value for age; fill"),
        ({"Y": np.nan}, QUERY, {}, "Y is empty"),
        ({"Y": lambda f: f["Y"] * 1e100}, QUERY, {}, "change its unit"),
        ({"Y": lambda f: f["Y"] * 1e200}, QUERY, {}, "too large to compute with"),
        ({"town": lambda f: f.index.map("t{}".format)}, QUERY, {}, "limit of 1,000"),
        ({}, "ATE(town=b, Y)", {}, "Pick the two levels of town"),
        ({}, "ATE(X, town)", {}, "town has labels with no evident order"),
        ({}, "ATE(X, Yy)", {}, "did you mean 'Y'"),
        ({}, "E[Y | do(X=3)]", {}, "X is never 3"),
        ({}, "P(Y=1 | do(X=1))", {}, "hardly ever exactly 1"),
        ({}, "PN(X, Y)", {}, "two levels of Y"),
        ({}, "E[Y] / (P(X=1) - P(X=1))", {}, "divides by zero"),
        ({}, QUERY, {"level": 95}, "level must be"),
        ({}, QUERY, {"seed": -1}, "seed must be"),
        ({}, QUERY, {"assume": "linear"}, "did you mean 'linearity'"),
        ({}, QUERY, {"instrument": "age"}, "age is no instrument"),
        ({}, QUERY, {"regressor": "forest"}, "scikit-learn estimator"),
        ({}, QUERY, {"classifier": LinearRegression()}, "predict_proba"),
        ({}, QUERY, {"regressor": LogisticRegression()}, "could not be fitted"),
        ({}, QUERY, {"survey_weights": "age"}, "weight of 0 or more"),
        ({}, QUERY, {"survey_weights": "town"}, "must be numbers"),
        ({}, QUERY, {"survey_weights": [1, 2]}, "one number for each"),
        (
            {"w": lambda f: 1 + f["age"] ** 2},
            QUERY,
            {"survey_weights": "w", "regressor": KNeighborsRegressor()},
            "no sample_weight",
        ),
    ],
)
def test_refusals(frame, change, query, options, message):
    with pytest.raises(wf.WhyforeError, match=message):
        wf.estimate(frame.assign(**change), query, GRAPH, **options)
