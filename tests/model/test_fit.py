"""Fitted models against the models that made their data."""

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from whyfore.model.fitting.equations import Input, score
from whyfore.model.language.grammar import weighted_sum
from whyfore.stats.regression.fit import regress

CLINIC = wf.SCM("""
    U ~ Laplace(0, 0.3)
    age = Uniform(20, 80)
    "care type" = Softmax(home=0, 'day\\'s stay'=(age - 50) / 20, ward=(age - 60) / 10)
    drug = "yes" if Bernoulli(sigmoid((age - 50) / 15)) else "no"
    score = ((age - 50) / 20) ** 2 + (drug == "yes") * (1 + ("care type" == "ward")) + U
    grade = 1 + (score + Normal() > 1) + (score > 3)
""")


@pytest.fixture(scope="module")
def fitted():
    return wf.fit(CLINIC.sample(4000), CLINIC.graph, jobs=1)


@pytest.mark.parametrize(
    "query",
    [
        "ATE(drug, score)",
        "ETT(drug, score)",
        "E[score | do(age=30)]",
        "P(grade=1 | do(drug=yes))",
        'P("care type"=ward | age=70)',
        'P(drug=yes | score=2, "care type"=home)',
    ],
)
def test_queries_on_mixed_data(fitted, query):
    expected = CLINIC.query(query, draws=20_000)
    assert fitted.query(query, draws=20_000) == pytest.approx(expected, abs=0.06)


def test_samples_and_counterfactuals_on_mixed_data(fitted):
    rows, again = CLINIC.sample(3000, seed=1), fitted.sample(3000)
    assert list(again.dtypes) == list(rows.dtypes)
    assert 20 <= again["age"].min() < again["age"].max() <= 80
    assert again["score"].std() == pytest.approx(rows["score"].std(), rel=0.05)
    imagined = fitted.counterfactual(rows, {"drug": "no"})
    assert (imagined["score"] - CLINIC.sample(3000, {"drug": "no"}, 1)["score"]).abs().mean() < 0.04
    same = rows["drug"] == "no"
    pd.testing.assert_frame_equal(imagined[same], rows[same])


def test_it_says_what_it_assumes_and_opens_whole(fitted, tmp_path):
    assert {note.code: note.variables for note in fitted.notes}["additive-noise"] == (
        "age",
        "score",
    )
    fitted.write(tmp_path / "clinic.scm")
    again = wf.read_model(tmp_path / "clinic.scm")
    assert (tmp_path / "clinic.scm").read_text().startswith("# whyfore model, version 2")
    assert (again.notes, again.graph) == (fitted.notes, CLINIC.graph)
    pd.testing.assert_frame_equal(again.sample(50), fitted.sample(50))


@pytest.mark.parametrize("slanted", [False, True])
def test_the_written_equation_is_the_regression(slanted):
    rng = np.random.default_rng(0)
    values = np.column_stack(
        [rng.normal(1e4, 10, 3000), rng.normal(size=3000), rng.integers(3, size=3000)]
    )
    a, b, c = values.T
    target = (
        np.sin(a / 10) * (c == 1) + b**2 * a / 1e4 + b * (a - 1e4) / 10 + rng.normal(0, 0.1, 3000)
    )
    target += slanted * 5 * np.abs((a - 1e4) / 10 - b + (c == 2))
    regression = regress(values, [0, 0, 3], target)
    assert regression.predictors.indices or not slanted
    terms = score(regression, [Input("a", a), Input("b", b), Input("c", c, (0, 1, 2))])
    model = wf.SCM(f"a = 0; b = 0; c = 0; y = {weighted_sum(terms, 12)}")
    further = values * [1, 2, 1]
    written = model.sample(3000, dict(zip("abc", further.T)))["y"]
    assert written.to_numpy() == pytest.approx(regression.predict(further), abs=1e-4)


def test_numbered_groups_are_fitted_as_groups():
    rng = np.random.default_rng(0)
    site, (x, y) = rng.integers(30, size=3000), rng.normal(size=(2, 3000))
    level = rng.normal(size=30)[site]
    data = pd.DataFrame({"site": site, "X": level + x, "Y": 3 * level + x + y})
    fitted = wf.fit(data, wf.Graph("site -> {X Y}; X -> Y"))
    assert fitted.query("ATE(X, Y)", draws=20_000) == pytest.approx(1, abs=0.08)


def test_a_long_tailed_parent_is_followed_and_written_out():
    model = wf.SCM("income = LogNormal(0, 2); Y = log(income) + Normal(0, 0.3)")
    fitted = wf.SCM(str(wf.fit(model.sample(3000), model.graph)))
    for income in 0.3, 1, 50:
        mean = fitted.query(f"E[Y | do(income={income})]", draws=20_000)
        assert mean == pytest.approx(np.log(income), abs=0.1)


@pytest.mark.parametrize(
    "treatment", ["U + Normal() > 0", "U + Z + Normal()", "U + Z + Normal() > 0"]
)
def test_a_hidden_cause_behind_a_front_door(treatment):
    truth = wf.SCM(f"""
        U ~ Normal(); Z = Normal(); X = {treatment}
        M = 2 * X + Normal(); Y = M + Z + 2 * U + Normal()
    """)
    model = wf.fit(truth.sample(5000), truth.graph, jobs=1)
    assert model.graph == truth.graph
    assert model.query("ATE(X, Y)", draws=5000) == pytest.approx(2, abs=0.15)


def test_counts_gaps_and_experiments():
    truth = wf.SCM("X = Bernoulli(0.3); Y = Bernoulli(0.2 + 0.5 * X)")
    rows = truth.sample(5000).assign(arm="seen")
    rows = pd.concat([rows, rows.assign(arm="set", Y=1), rows.head(9).assign(Y=np.nan)])
    cells = rows.value_counts(dropna=False).reset_index()
    table = wf.read_table(cells, weights="count", regime="arm", targets={"seen": [], "set": ["Y"]})
    model = wf.fit(table, truth.graph)
    assert model.query("ATE(X, Y)") == pytest.approx(0.5, abs=0.03)
    assert "Y (5,009)" in model.notes[-1]


def test_noise_that_breaks_the_assumption_is_named():
    truth = wf.SCM("X = Uniform(1, 5); Y = X + X * Normal()")
    assert any("spread of Y" in note for note in wf.fit(truth.sample(1000), truth.graph).notes)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("age -- score", "leaves age -- score open"),
        ("age -> score; age <-> score", "tie age to its effect score"),
        ("age -> scor", "did you mean 'score'"),
        ("age -> S; S [selected]", "selected on S"),
    ],
)
def test_graphs_that_fix_no_model_are_refused(graph, message):
    with pytest.raises(wf.WhyforeError, match=message):
        wf.fit(CLINIC.sample(50), wf.Graph(graph))


def test_a_query_says_where_it_leaves_the_fitted_data():
    x, noise, other = np.random.default_rng(0).uniform(0, 0.5, (3, 300))
    model = wf.fit(pd.DataFrame({"X": x, "Y": x + noise, "W": other}), "X -> Y; W")
    for query in "E[Y | do(X=5)]", "ATE(X, Y)", "P(Y[X=-3] > 0)":
        with pytest.warns(UserWarning, match="extrapolates"):
            (note,) = model.query(query, draws=1000).notes
        assert (note.code, note.variables) == ("outside-fitted-range", ("X",))
    for query in "E[Y | do(X=0.5)]", "E[W | do(X=5)]", "E[X | do(Y=50)]", "E[Y]":
        assert not model.query(query, draws=1000).notes
