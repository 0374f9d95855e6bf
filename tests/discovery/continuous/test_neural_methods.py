"""The neural learners through the front door. Tables share one shape, and so one compilation."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from whyfore.cli.app import main

jax = pytest.importorskip("jax")

ROWS = 1000
METHODS = ["notears-mlp", "dag-gnn", "gran-dag", "deci"]
TRUTH = wf.Graph("A -> B -> D; A -> C")


def curved(seed=0):
    noise = np.random.default_rng(seed).normal(size=(4, ROWS))
    a = noise[0]
    b, c = a**2 + noise[1] / 2, 2 * np.sin(2 * a) + noise[2] / 2
    return pd.DataFrame({"A": a, "B": b, "C": c, "D": 2 * np.tanh(b - 1) + noise[3] / 2})


@cache
def fitted(method):
    return wf.discover(curved(), method)


@pytest.mark.parametrize("method", ["gran-dag", "deci"])
def test_curved_mechanisms_give_their_directions(method):
    assert fitted(method).graph == TRUTH
    assert "converge" not in str(fitted(method))


@pytest.mark.parametrize("scale", ["raw", "standard"])
def test_notears_mlp_recovers_a_model_of_its_own_kind(scale):
    a, b, c, d = np.random.default_rng(0).normal(size=(4, ROWS))
    c += 3 * np.tanh(2 * a) - 3 * np.tanh(2 * b)
    frame = pd.DataFrame({"A": a, "B": b, "C": c, "D": 4 * np.tanh(c) + d})
    found = wf.discover(frame, "notears-mlp", scale=scale)
    assert found.graph == wf.Graph("A -> C -> D; B -> C") and "converge" not in str(found)


def test_dag_gnn_recovers_a_linear_model_with_equal_noise_on_the_raw_scale():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, ROWS))
    frame = pd.DataFrame({"A": a, "B": b, "C": a - b + c, "D": a - b + c + d})
    assert wf.discover(frame, "dag-gnn", scale="raw").graph == wf.Graph("A -> C -> D; B -> C")


@pytest.mark.parametrize("method", METHODS)
def test_the_very_fit_is_the_same_in_other_units_and_compiles_nothing_new(method, caplog):
    settings, expected = dict(jax.config.values), fitted(method)
    moved = (curved() * [1000, 1, 1, 0.001] + 1000).iloc[::-1, ::-1]
    with jax.log_compiles():
        found = wf.discover(moved, method)
    assert found.graph == expected.graph and found.why("A", "B") == expected.why("A", "B")
    assert "Compiling" not in caplog.text and dict(jax.config.values) == settings


@pytest.mark.parametrize("method", METHODS)
def test_knowledge_is_honoured_at_any_threshold(method):
    knowledge = wf.Knowledge(required=["D -> B"], forbidden=["A -> C"])
    loosest = {"alpha": 0.999} if method == "gran-dag" else {"threshold": 0}
    graph = wf.discover(curved(), method, knowledge=knowledge, steps=100, **loosest).graph
    assert graph.kind == "dag" and "D" in graph.parents("B") and "A" not in graph.parents("C")


@pytest.mark.parametrize("method", ["notears-mlp", "gran-dag", "deci"])
def test_rows_where_a_variable_was_set_do_not_teach_its_mechanism(method):
    # In the experiment B follows D closely, which is no edge: the experimenter did that.
    frame = curved().assign(
        B=curved(1)["A"], D=curved(2)["A"], arm=np.resize(["seen", "set"], ROWS)
    )
    frame.loc[frame.arm == "set", "B"] = frame["D"]
    table = wf.read_table(frame, regime="arm", targets={"seen": [], "set": ["B", "D"]})
    assert wf.discover(table, method).graph == wf.Graph("A -> C; B; D")
    with pytest.raises(wf.WhyforeError, match="experiments"):
        wf.discover(table, "dag-gnn")


def test_gaps_and_collapse_are_reported():
    holed = curved()
    holed.iloc[:5, 0] = np.nan
    assert wf.discover(holed, "notears-mlp").rows == ROWS - 5
    assert "collapsed" in str(wf.discover(curved(), "notears-mlp", sparsity=10))


@pytest.mark.parametrize("method", METHODS)
def test_a_callback_can_stop_the_training(method):
    def stop(work):
        if work.label == f"Fitting {method}" and work.done >= 2 and not work.finished:
            raise KeyboardInterrupt

    with wf.on_progress(stop), pytest.raises(KeyboardInterrupt):
        wf.discover(curved(), method)


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        ("notears-mlp", {"hidden": 10**6}, "limit"),
        ("dag-gnn", {"steps": 0}, "steps"),
        ("gran-dag", {"alpha": 2}, "alpha"),
        ("deci", {"noise": "gausian"}, "'gaussian'"),
        ("deci", {"threshold": 1}, "probability"),
        ("deci", {"restarts": 100}, "fewer"),
    ],
)
def test_bad_options_are_refused(method, options, words):
    with pytest.raises(wf.WhyforeError, match=words):
        wf.discover(curved(), method, **options)


def test_deci_simulates_interventions_in_its_drawn_graphs():
    found = fitted("deci")
    assert sum(graph == TRUTH for graph in found.graphs) > 80
    assert (found.edges.probability > 0.9).all()
    drawn = found.graphs.index(TRUTH)
    low, high = (found.model.simulate(drawn, {"A": value}) for value in (0, 1.5))
    assert (high["B"] - low["B"]).mean() == pytest.approx(1.5**2, abs=0.2)
    assert low["B"].std() == pytest.approx(0.5, abs=0.08)
    natural, set_below = (found.model.simulate(drawn, do) for do in ({}, {"D": 5}))
    assert (natural["B"] == set_below["B"]).all()


def test_deci_does_not_learn_a_small_table_by_heart():
    noise = np.random.default_rng(0).normal(size=(100, 4))
    assert not wf.discover(noise, "deci").graph.edges


def test_deci_reads_directions_from_noise_that_is_not_gaussian():
    a, b, c, d = np.random.default_rng(0).uniform(-1, 1, (4, ROWS))
    frame = pd.DataFrame({"A": a + b, "B": b, "C": c, "D": d - c})
    assert wf.discover(frame, "deci").graph == wf.Graph("B -> A; C -> D")


def test_deci_estimates_a_confounded_effect_among_mixed_columns():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=3000)
    dose = rng.integers(3, size=3000)
    treated = rng.random(3000) < np.array([0.2, 0.9, 0.5])[group]
    outcome = 2 * treated + np.array([0, 3, 1])[group] + dose + rng.normal(size=3000)
    frame = pd.DataFrame(
        {"G": np.array(list("zxy"))[group], "T": treated, "K": 10 * dose, "Y": outcome}
    )
    knowledge = wf.Knowledge(tiers=[["G", "K"], ["T"], ["Y"]])
    found = wf.discover(frame, "deci", knowledge=knowledge, noise="gaussian")
    assert found.graph == wf.Graph("G -> T -> Y; G -> Y; K -> Y")
    estimate = wf.estimate(frame, "ATE(T, Y)", found)
    assert "deci" in estimate.method and estimate.value == pytest.approx(2, abs=0.2)
    assert estimate.interval[0] < 2 < estimate.interval[1]
    rows = found.model.simulate(found.graphs.index(found.graph), {"G": 0, "K": 20}, 20_000)
    assert rows["T"].mean() == pytest.approx(0.9, abs=0.04)  # the first label is "x"
    assert rows["Y"].mean() == pytest.approx(1.8 + 3 + 2, abs=0.2)
    with pytest.raises(wf.WhyforeError, match="only at 0, 10 and 20"):
        found.model.simulate(0, {"K": 5})


def test_deci_doubts_the_directions_that_linear_gaussian_data_cannot_show():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, ROWS))
    found = wf.discover(pd.DataFrame({"A": a, "B": a + b, "C": c, "D": c + d}), "deci")
    arrows = [p for *_, p in found.details["arrow_probabilities"] if p > 0.05]
    assert len(arrows) == 4 and max(arrows) < 0.9
    assert len(found.graph.edges) == 2 and (found.edges.probability > 0.95).all()


def test_decis_elbo_mends_the_graph_that_it_starts_from(monkeypatch):
    wrong = np.eye(4, k=1, dtype=bool)  # A -> B -> C -> D: two false edges, and two missing
    monkeypatch.setattr("whyfore.discovery.continuous.deci.deci.starts", lambda *_: [wrong])
    found = wf.discover(curved(), "deci", restarts=0)
    assert found.graph == TRUTH
    assert "overconfident-posterior" in [note.code for note in found.notes]


def test_deci_keeps_a_weak_but_clear_edge_on_a_long_table():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 50_000))
    frame = pd.DataFrame({"A": a, "B": b, "C": a + 17 / 50_000**0.5 * b + c, "D": d})  # t = 17
    assert wf.discover(frame, "deci", restarts=1).graph == wf.Graph("A -> C; B -> C; D")


def modified(rows=ROWS):
    """T's effect on Y is 1 + M², and Z confounds it."""
    rng = np.random.default_rng(0)
    m, z, noise = rng.normal(size=(3, rows))
    treated = rng.random(rows) < 1 / (1 + np.exp(-z))
    return pd.DataFrame(
        {"M": m, "T": 1 * treated, "Y": treated * (1 + m**2) + z + noise / 2, "Z": z}
    )


def test_deci_gives_the_effect_at_a_value_of_a_numeric_covariate():
    knowledge = wf.Knowledge(tiers=[["M", "Z"], ["T"], ["Y"]])
    found = wf.discover(frame := modified(), "deci", knowledge=knowledge, restarts=3)
    for m in (-1.5, 0, 1):
        estimate = wf.estimate(frame, f"ATE(T, Y | M={m})", found)
        assert "deci" in estimate.method and estimate.value == pytest.approx(1 + m**2, abs=0.2)
        assert estimate.interval[0] < 1 + m**2 < estimate.interval[1]


def test_the_command_gives_decis_conditional_effect(tmp_path, capsys):
    modified().to_csv(path := tmp_path / "table.csv", index=False)
    (known := tmp_path / "known.txt").write_text("tier: M, Z\ntier: T\ntier: Y")
    options = ["--method", "deci", "--restarts", "1", "--knowledge", str(known), "--json"]
    main(["analyze", str(path), "ATE(T, Y | M=1)", *options])
    estimate = json.loads(printed := capsys.readouterr().out)["estimate"]
    assert "over 100 drawn graphs" in printed  # the posterior's, with no resamples
    assert "deci" in estimate["method"] and estimate["value"] == pytest.approx(2, abs=0.25)
