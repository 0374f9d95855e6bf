"""Root causes and contributions, against closed forms and faults that were put in."""

import json

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from whyfore.cli.app import main

LINEAR = wf.SCM(
    "A = Normal(); B = 2 * A + Normal(); C = Normal(); Y = 3 * B - A + C / 2 + Normal(); D = Y "
    "+ Normal()"
)
BASELINE = LINEAR.sample(2000)
ROW = {"A": 1, "B": 8, "C": -1, "Y": 23, "D": 23}


def by_name(found, column="contribution"):
    return found.frame.set_index("variable")[column].to_dict()


def test_a_linear_model_gives_the_closed_form():
    found = wf.attribute(BASELINE, ROW, "Y", LINEAR)
    data, moved = BASELINE - BASELINE.mean(), pd.Series(ROW) - BASELINE.mean()
    (ab,) = np.linalg.lstsq(data[["A"]], data["B"])[0]
    a, b, c = np.linalg.lstsq(data[["A", "B", "C"]], data["Y"])[0]
    expected = {"A": (a + ab * b) * moved.A, "B": b * (moved.B - ab * moved.A), "C": c * moved.C}
    expected["Y"] = moved.Y - sum(expected.values())
    assert by_name(found) == pytest.approx(expected, abs=1e-3)
    assert found.frame["contribution"].sum() == pytest.approx(found.difference, abs=1e-9)
    assert found.root_cause == "B"


def test_an_interaction_is_shared_as_shapley_values_are():
    model = wf.SCM("A = Normal(); B = Normal(); Y = A * B + A + Normal(0, 0.1)")
    found = wf.attribute(model.sample(3000), {"A": 2, "B": 2, "Y": 6}, "Y", model.graph)
    assert by_name(found) == pytest.approx({"A": 4, "B": 2, "Y": 0}, abs=0.2)


def test_intervals_cover_a_change_of_distribution():
    changed = wf.SCM(str(LINEAR).replace("2 * A +", "2 * A + 1 +"))
    truth, covered = pd.Series({"A": 0, "B": 3, "C": 0, "Y": 0}), []
    for seed in range(25):
        found = wf.attribute(
            LINEAR.sample(300, seed=seed), changed.sample(100, seed=99 + seed), "Y", LINEAR
        )
        frame = found.frame.set_index("variable").loc[truth.index]
        covered += truth.between(frame["low"], frame["high"]).tolist()
        assert found.root_cause == "B"
        assert frame["high"]["B"] - frame["low"]["B"] < 2
    assert np.mean(covered) >= 0.9


def test_a_change_of_spread_is_found_and_no_change_is_not():
    wider = wf.SCM(str(LINEAR).replace("2 * A + Normal()", "2 * A + Normal(0, 2)"))
    assert wf.attribute(BASELINE, wider.sample(200, seed=1), "Y", LINEAR).root_cause == "B"
    assert wf.attribute(BASELINE, LINEAR.sample(200, seed=1), "Y", LINEAR).root_cause is None


def disturbed(nodes, seed):
    model = wf.simulate(nodes, degree=3, kind="nonlinear", seed=seed)
    target = max(model.graph.nodes, key=lambda name: len(model.graph.ancestors(name)))
    cause = str(np.random.default_rng(seed).choice(sorted(model.graph.ancestors(target))))
    row = model.sample(1, {cause: model.sample(1, seed=seed + 1)[cause] + 5}, seed=seed + 1)
    return wf.attribute(model.sample(500), row, target, model.graph).frame["variable"][0] == cause


def test_the_root_cause_comes_first_in_random_nonlinear_models():
    assert sum(disturbed(30, seed) for seed in range(200, 220)) >= 18
    assert disturbed(500, 0)


def test_monitoring_data_as_they_come():
    rng = np.random.default_rng(0)
    baseline = pd.DataFrame(rng.normal(10, 1, (300, 3)), columns=["api", "other", "site"])
    baseline = baseline.mask(rng.random((300, 3)) < 0.1).assign(DB=100, idle=0, empty=np.nan)
    rows = {
        "db": [80, 70],
        "api": [40, None],
        "other": [19, 20],
        "site": [50, 60],
        "idle": 0,
        "empty": 1,
    }
    graph = "db -> proxy -> api -> site; other -> quiet -> idle -> site; empty -> site"
    found = wf.attribute(baseline, rows, "SITE", graph)
    assert found.root_cause == "db"
    assert found.frame["contribution"].sum() == pytest.approx(55 - baseline["site"].mean())
    assert np.isfinite(found.frame.drop(columns="variable")).all(axis=None)
    notes = {note.code: set(note.variables) for note in found.notes}
    assert notes["unmeasured-nodes"] == {"proxy", "quiet", "empty"}
    assert {"name-case", "filled-from-parents", "outside-fitted-range"} <= notes.keys()


def test_labels_and_yes_or_no():
    text = """
        K = Categorical(a={}, b=0.2, c={}); T = 'yes' if Bernoulli(0.5) else 'no'
        Y = 4 * (K == 'c') + (T == 'yes') + Normal()
    """
    before, after = wf.SCM(text.format(0.6, 0.2)), wf.SCM(text.format(0.1, 0.7))
    found = wf.attribute(before.sample(2000), after.sample(1000, seed=1), "Y", before)
    assert found.root_cause == "K"
    assert by_name(found) == pytest.approx({"K": 2, "T": 0, "Y": 0}, abs=0.25)
    with pytest.raises(wf.WhyforeError, match="K is never 'z'"):
        wf.attribute(before.sample(100), {"K": "z", "T": "no", "Y": 1}, "Y", before)
    with pytest.raises(wf.WhyforeError, match="K has labels"):
        wf.attribute(before.sample(100), after.sample(5), "K", before)


@pytest.mark.parametrize(
    ("baseline", "rows", "target", "graph", "message"),
    [
        (BASELINE, ROW, "Z", "A -> Y", "node of the graph"),
        (BASELINE, {"A": 1}, "Y", "A -> Y", "must both have a column Y"),
        (BASELINE, {"A": 1, "Y": None}, "Y", "A -> Y", "0 in the rows"),
        (BASELINE.head(4), ROW, "Y", "A -> Y", "4 values in the baseline"),
        (BASELINE, {"A": "high", "Y": 1}, "Y", "A -> Y", "A is numeric"),
        (BASELINE, ROW, "Y", "A -- Y", "leaves A -- Y open"),
    ],
)
def test_refusals(baseline, rows, target, graph, message):
    with pytest.raises(wf.WhyforeError, match=message):
        wf.attribute(baseline, rows, target, graph)


def test_it_is_saved_drawn_and_run_as_a_command(tmp_path, capsys):
    found = wf.attribute(BASELINE, ROW, "Y", wf.discover(BASELINE, method="pc"))
    wf.save_result(found, tmp_path / "found.json")
    again = wf.read_result(tmp_path / "found.json")
    pd.testing.assert_frame_equal(again.to_frame(), found.frame)
    assert (again.root_cause, str(again)) == (found.root_cause, str(found))
    assert again.plot().axes[0].get_yticklabels()[0].get_text() == found.root_cause
    files = [str(tmp_path / name) for name in ("baseline.csv", "rows.csv")]
    BASELINE.to_csv(files[0], index=False)
    pd.DataFrame([ROW | {"B": 999, "Y": 2996}]).to_csv(files[1], index=False)
    assert main(["attribute", *files, "y", "--graph", "a -> b -> y; a -> y", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["root_cause"] == "b"


@pytest.mark.parametrize("traffic", ["low", "high"])
def test_petshop_s_injected_faults_are_in_the_top_three(shared, traffic):
    folder = shared / "petshop" / f"{traffic}-traffic"
    for incident in pd.read_csv(folder / "truth.csv").itertuples():
        tables = folder / f"normal-{incident.metric}.csv", folder / f"{incident.incident}.csv"
        found = wf.attribute(*tables, incident.target, folder / "graph.dag")
        assert incident.root_cause in found.frame["variable"].head(3).tolist()
        assert found.frame["contribution"].sum() == pytest.approx(found.difference)


def test_a_constant_that_moves_is_blamed_only_for_what_is_unexplained():
    baseline, graph = BASELINE.assign(K=5.0), wf.Graph("A -> B -> Y; A -> Y; C -> Y; K -> Y")
    assert wf.attribute(baseline, ROW | {"K": 5.001}, "Y", graph).root_cause == "B"
    usual = {"A": 0, "B": 0, "C": 0}
    assert wf.attribute(baseline, usual | {"K": 6, "Y": 40}, "Y", graph).root_cause == "K"


def test_swapped_tables_are_refused():
    with pytest.raises(wf.WhyforeError, match="normal times first"):
        wf.attribute(ROW, BASELINE, "Y", LINEAR)


@pytest.mark.parametrize("names", [("a", "b", "c"), ("c", "b", "a")])
def test_an_open_edge_does_not_rule_out_a_cause(names):
    root, middle, target = names
    model = wf.SCM(
        f"{root} = Normal(0, 1)\n{middle} = {root} + Normal(0, 1)\n{target} = {middle} + "
        "Normal(0, 1)"
    )
    baseline = model.sample(1000, seed=0)
    found = wf.attribute(
        baseline, model.sample(200, seed=1) + 3, target, wf.discover(baseline, "pc")
    )
    assert found.frame["variable"].iloc[0] == root


@pytest.mark.parametrize("seed", range(4))
def test_one_outlier_among_many_rows_is_traced_to_its_source(seed):
    def rows(count, jump=0):
        noise = random.normal(size=(3, count))
        noise[1, 0] += jump
        return pd.DataFrame(noise.cumsum(axis=0).T, columns=[*"ABC"])

    random = np.random.default_rng(seed)
    baseline = rows(500)
    assert wf.attribute(baseline, rows(100, 12), "C", "A -> B -> C").root_cause == "B"
    assert wf.attribute(baseline, rows(100, 2), "C", "A -> B -> C").root_cause != "B"
