"""`auto` finds a table's graph, whatever its mechanisms, and invents no direction."""

import json

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from benchmarks.families import DESIGN, UNDIRECTED
from benchmarks.linear_data import random_linear, shd

TRUTH = wf.Graph("A -> C; B -> C; C -> D; D -> E")


def table(link=lambda x: x, noise="normal", rows=2000):
    draw = getattr(np.random.default_rng(0), noise)
    a, b = draw(size=(2, rows))
    c = link(a) + link(b) + draw(size=rows)
    d = link(c / c.std()) + draw(size=rows)
    return pd.DataFrame({"A": a, "B": b, "C": c, "D": d, "E": link(d / d.std()) + draw(size=rows)})


def with_category():
    frame = table()
    groups = np.random.default_rng(1).choice(["x", "y", "z"], len(frame))
    return frame.assign(E=frame["E"] + (groups == "y"), G=groups)


@pytest.mark.parametrize(
    ("frame", "score", "truth"),
    [
        (table(), "gaussian", TRUTH),
        (table(noise="exponential"), "general", TRUTH),
        (np.exp(table()), "general", TRUTH),
        (table(lambda x: 2 * np.cos(2 * x)), "general", TRUTH),
        (with_category(), "general", wf.Graph.from_edges([*TRUTH.edges, ("G", "E")])),
    ],
)
def test_the_score_suits_the_table(frame, score, truth):
    found = wf.discover(frame)
    assert (found.details["score"], found.method, found.graph) == (score, "order", truth)
    assert any(note.code == "chose-score" for note in found.notes)


@pytest.mark.parametrize("seed", range(3))
def test_a_floor_at_zero_brings_in_no_false_edges(seed):
    dag = wf.simulate(12, degree=3, seed=seed).graph
    sums = {name: "".join(f" + 0.7 * {one}" for one in dag.parents(name)) for name in dag.nodes}
    model = wf.SCM("\n".join(f"{name} = relu(Normal(-1, 2){sums[name]})" for name in sorted(sums)))
    assert wf.compare(wf.discover(model.sample(3000)).graph, dag.cpdag()).shd <= 4


def test_a_confounder_that_acts_through_curves_keeps_both_its_edges():
    model = wf.SCM("Z = Normal(); X = Z**2 + Normal(); Y = X + 2*Z**2 + Normal(); W = Y + Normal()")
    found = wf.discover(model.sample(2000)).graph
    assert found.cpdag() == model.graph.cpdag() and set(found.children("Z")) == {"X", "Y"}


def test_curves_are_tried_on_a_short_table_that_looks_normal():
    model = wf.simulate(15, degree=3, kind="nonlinear", seed=4)
    assert wf.compare(wf.discover(model.sample(300)).graph, model.graph).shd <= 3


@pytest.mark.parametrize("value", [12345, -321])
def test_an_outlier_in_a_few_rows_changes_nothing(value):
    frame = table()
    frame.loc[:4, ["A", "B", "E"]] = value
    found = wf.discover(frame)
    assert (found.graph, found.rows) == (TRUTH, 1995)
    assert [note.variables for note in found.notes if "left-out" in note.code] == [("A", "B", "E")]
    for notes in found.notes, wf.discover(frame, "pc").notes:
        assert ("outliers", ("A", "B", "E")) in [(note.code, note.variables) for note in notes]


def test_a_long_tail_or_a_rare_event_is_no_outlier():
    frame = table(noise="exponential")
    found = wf.discover(frame.assign(F=frame["E"].where(frame["E"] > 8, 0)))
    assert found.rows == len(frame) and not any(
        note.code.startswith("outliers") for note in found.notes
    )


def test_integer_codes_are_categories_unless_their_order_helps():
    rng = np.random.default_rng(0)
    a, b = rng.integers(3, size=(2, 3000))
    lookup = np.array([[0, 2, 0], [1, 0, 2], [0, 1, 0]])
    c = np.where(rng.random(3000) < 0.8, lookup[a, b], rng.integers(3, size=3000))
    found = wf.discover(pd.DataFrame({"A": a, "B": b, "C": c}))
    assert (found.details["score"], found.graph) == ("discrete", wf.Graph("A -> C; B -> C"))
    survey = random_linear(12, 600, 3, seed=0)[0].round().clip(-2, 2)
    assert wf.discover(survey).details["score"] == "gaussian"


def test_noise_with_fewer_rows_than_columns_gives_almost_no_edges():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 200))).add_prefix("X")
    assert len(wf.discover(noise).graph.edges) <= 2


def test_a_regime_that_shifts_more_than_its_targets_confounds_nothing():
    frame = table().assign(batch=np.repeat(["first", "second"], 1000))
    frame.loc[frame["batch"] == "second", ["A", "E"]] += 3
    frame.loc[frame["batch"] == "second", "C"] += 3
    data = wf.read_table(frame, regime="batch", targets={"first": [], "second": []})
    found = wf.discover(data)
    assert found.graph == TRUTH
    (note,) = (note for note in found.notes if "The regimes shift A, D and E" in note)
    assert (note.code, set(note.variables)) == ("off-target-shift", {"A", "D", "E"})


def test_two_rare_levels_on_one_row_make_no_edge():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice(list("abc"), (500, 2)), columns=["P", "Q"])
    frame.loc[0] = "odd"
    assert not wf.discover(frame.assign(X=rng.normal(size=500))).graph.edges


def test_counts_give_the_graph_of_their_rows():
    frame = (table() > 0).astype(int)
    counted = wf.read_table(frame.value_counts().reset_index(name="n"), weights="n")
    assert wf.discover(counted).graph == wf.discover(frame).graph


def test_sachs_with_its_experiments_beats_the_empty_graph(shared):
    truth = wf.read_graph(shared / "sachs" / "truth.dag").edges
    for data, aims in (
        ("all_conditions", "targets"),
        ("discrete_interventional", "discrete_targets"),
    ):
        targets = json.loads((shared / "sachs" / f"{aims}.json").read_text())
        found = wf.discover(
            wf.read_table(shared / "sachs" / f"{data}.csv", regime="condition", targets=targets)
        )
        assert shd(found.graph.edges, truth) < len(truth)


@pytest.mark.parametrize("family", DESIGN)
def test_tables_that_are_not_linear_and_gaussian_give_their_dag(family):
    errors = [shd(wf.discover(frame).graph.edges, truth) for frame, truth in tables(DESIGN[family])]
    assert np.median(errors) <= 2


def tables(family):
    return [family(seed, 10, 2000, 2) for seed in range(100, 103)]


@pytest.mark.parametrize("family", UNDIRECTED)
def test_no_direction_is_invented(family):
    for frame, _ in tables(UNDIRECTED[family]):
        found = wf.discover(frame).graph
        assert found == found.cpdag()


def test_why_gives_the_evidence_for_a_direction_or_its_lack():
    rng = np.random.default_rng(0)
    a, (c, noise) = rng.exponential(size=2000), rng.normal(size=(2, 2000))
    frame = pd.DataFrame({"A": a, "B": a + rng.uniform(-1, 1, 2000), "C": c, "D": c + noise})
    found = wf.discover(frame)
    assert found.graph == wf.Graph("A -> B; C -- D")
    assert "The data show A -> B, with noise that is not normal" in found.why("B", "A")
    assert "do not show its direction" in found.why("C", "D")
    against = wf.discover(frame, knowledge=wf.Knowledge(forbidden=[("A", "B")])).graph
    assert set(against.parents("A")) == {"B"}


@pytest.mark.parametrize("numbers", [True, False])
def test_causes_that_act_only_together_are_found(numbers):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(2000, 8)), columns=[*"ABDEFGHI"])
    either = frame["A"] ^ frame["B"]
    frame["C"] = either + rng.normal(size=2000) if numbers else either ^ (rng.random(2000) < 0.1)
    edges = wf.discover(frame).graph.edges
    # Among three binary columns, each is the exclusive or of the others.
    (effect,) = {head for _, _, head in edges}
    assert {effect, *(tail for tail, _, _ in edges)} == {*"ABC"} and (effect == "C" or not numbers)


@pytest.mark.parametrize("seed", range(3))
def test_a_category_of_many_levels_explains_away_what_it_shifts(seed):
    rng = np.random.default_rng(seed)
    clinic, shifts = rng.integers(25, size=1000), rng.normal(0, 3, 25)
    x, y = shifts[clinic] + rng.normal(size=(2, 1000))
    found = wf.discover(pd.DataFrame({"clinic": [f"c{at}" for at in clinic], "x": x, "y": y}))
    assert found.graph.cpdag() == wf.Graph("clinic -- x; clinic -- y")


@pytest.mark.parametrize("seed", range(6))
def test_a_ceiling_on_gaussian_columns_directs_no_edge(seed):
    a, *noise = np.random.default_rng(seed).normal(size=(4, 1500))
    b = 0.8 * a + 0.6 * noise[0]
    c = 0.8 * b + 0.6 * noise[1]
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "d": 0.7 * (c + noise[2])})
    graph = wf.discover(frame.clip(upper=1.28)).graph
    assert {mark for _, mark, _ in graph.edges} == {"--"}


@pytest.mark.parametrize("levels", [2, 0])
@pytest.mark.parametrize("curve", [np.square, lambda m: 2 * np.sin(2 * m)])
def test_an_effect_that_is_a_curve_of_a_modifier_turns_no_edge(levels, curve):
    rng = np.random.default_rng(3)
    z, m, noise = rng.normal(size=(3, 10_000))
    t = (z + rng.logistic(size=len(z))) / 2
    t = 1 * (t > 0) if levels else t
    graph = wf.discover(
        pd.DataFrame({"Z": z, "M": m, "T": t, "Y": t * (1 + curve(m)) + z + noise})
    ).graph
    assert set(graph.parents("Y")) == {"Z", "M", "T"} and len(graph.edges) == 4
