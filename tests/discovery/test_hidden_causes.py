"""Hidden confounders and factors: found where they are, left out where not, and respected."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import whyfore as wf
from whyfore.discovery.latent.ancestral import BOTH, Ancestral, AncestralScore
from whyfore.discovery.learner import Problem
from whyfore.discovery.score.order import fit_order
from whyfore.discovery.score.outcome import score_for
from whyfore.stats.sample import Sample

EFFECT = "E[Y | do(X=1)] - E[Y | do(X=0)]"
TRUTH = wf.Graph("A -> X <-> Y <- B").pag()


def confounded(rows=6000, seed=0):
    a, b, hidden, x, y = np.random.default_rng(seed).normal(size=(5, rows))
    return pd.DataFrame({"A": a, "B": b, "X": a + hidden + x, "Y": b + hidden + y})


def with_factor(seed=0):
    """Sixteen columns load on one factor, and only X -> Y joins two of them."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(2000, 1)) * rng.uniform(0.6, 1, 16) + rng.normal(size=(2000, 16))
    frame = pd.DataFrame(values, columns=["X", "Y", *(f"C{at}" for at in range(14))])
    return frame.assign(Y=frame.Y + 0.7 * frame.X)


@pytest.mark.parametrize("method", ["auto", "order-pag"])
@pytest.mark.parametrize("seed", range(4))
def test_a_plain_hidden_cause_is_drawn(method, seed):
    found = pickle.loads(pickle.dumps(wf.discover(confounded(seed=seed), method)))
    assert found.graph == TRUTH
    assert [note.variables for note in found.notes if note.code == "hidden-cause"] == [("X", "Y")]
    assert "does not reach" in found.why("X", "Y")
    for a, b in ("AY", "BX", "AB"):
        assert found.graph.subgraph([a, b]).edges == () and not found.separator(a, b) & {"X", "Y"}


def test_it_is_drawn_among_curves_and_levels():
    frame = confounded()
    curved = frame.assign(X=frame.X + frame.A**2, Y=frame.Y + np.sin(2 * frame.B))
    for data in (curved, frame > 0):
        assert ("X", "<->", "Y") in wf.discover(data).graph.edges


def test_a_hidden_cause_of_three():
    a, b, c, hidden, x, y, z = np.random.default_rng(1).normal(size=(7, 4000))
    effects = {"X": a + hidden + x, "Y": b + hidden + y, "Z": c + hidden + z}
    found = wf.discover(pd.DataFrame({"A": a, "B": b, "C": c, **effects}))
    assert found.graph == wf.Graph("A -> X <-> Y <- B; C -> Z <-> X; Z <-> Y").pag()


def test_with_nothing_hidden_the_graph_is_that_of_the_dag_search():
    frame = confounded()
    frame["Y"] += frame.X + frame.A  # a triangle that does not cancel
    assert wf.discover(frame).graph == wf.discover(frame, "order").graph


def test_the_estimate_is_not_the_confounded_slope():
    frame = confounded()
    assert wf.estimate(frame, EFFECT, wf.discover(frame, resamples=4)).value == 0


def test_a_streamed_file_shows_it_too(tmp_path):
    confounded().to_csv(path := tmp_path / "long.csv", index=False)
    assert wf.discover(path, stream=True).graph == TRUTH


def test_knowledge_holds():
    frame = confounded()
    tiered = wf.discover(frame, knowledge=wf.Knowledge(tiers=[["A", "B"], ["X"], ["Y"]]))
    assert ("X", "<->", "Y") in tiered.graph.edges
    demanded = wf.discover(frame, knowledge=wf.Knowledge(required="X -> Y"))
    assert ("X", "->", "Y") in demanded.graph.edges
    apart = wf.discover(frame, knowledge=wf.Knowledge(forbidden=["X -> Y", "Y -> X"]))
    assert "Y" not in apart.graph.adjacent("X")


def test_an_experiment_directs_its_edge_beside_a_hidden_cause():
    model = wf.SCM(
        "A = Normal(0, 1)\nB = Normal(0, 1)\nU = Normal(0, 1)\n"
        "X = A + U + Normal(0, 1)\nY = B + U + Normal(0, 1)"
    )
    table = wf.read_table(model.experiments(3000, [[], ["A"]], seed=0), columns=[*"ABXY"])
    assert {("A", "->", "X"), ("X", "<->", "Y")} <= {*wf.discover(table).graph.edges}


def test_the_score_is_near_the_maximised_likelihood():
    """Against a numerical fit of A -> X <-> Y <- B, whose model has three edges."""
    frame = confounded(2000)
    problem = Problem(Sample(tuple(frame), frame.to_numpy(), np.zeros(4, int)))
    fit = fit_order(problem, score_for(problem, "gaussian", 1), 0)
    score, seen = AncestralScore(fit, 0), frame.corr().to_numpy()
    ours = score.cost(Ancestral.of([[], [], [0], [1]]).with_edge(2, 3, BOTH))
    ours -= score.cost(Ancestral.of([[]] * 4)) + 3 * math.log(2000)

    def deviance(theta):
        mixing, root = np.eye(4), np.diag(np.exp(theta[:4]))
        mixing[2, 0], mixing[3, 1], root[3, 2] = theta[4:]
        model = mixing @ root @ root.T @ mixing.T
        return 2000 * (np.linalg.slogdet(model)[1] + np.linalg.solve(model, seen).trace() - 4)

    assert ours == pytest.approx(minimize(deviance, np.zeros(7)).fun, abs=2)


def test_a_pervasive_factor_is_named_and_confounds_the_estimate():
    found = wf.discover(frame := with_factor(), resamples=2)
    assert [{a, b} for a, _, b in found.graph.edges] == [{"X", "Y"}]
    assert [{*moved} for moved in found.details["factors"].values()] == [{*frame}]
    assert "hidden-factor" in [note.code for note in found.notes]
    assert "hidden factor 1" in found.why("C1", "C2") and found.separator("C1", "C2") is None
    known = wf.discover(frame, knowledge=wf.Knowledge(required="X -> Y"), resamples=2)
    assert wf.estimate(frame, EFFECT, known).value is None


def test_an_observed_hub_is_no_hidden_factor():
    rng = np.random.default_rng(0)
    hub = rng.normal(size=(2000, 1))
    for effect in (hub, hub**2):
        values = np.hstack([hub, effect + rng.normal(size=(2000, 12))])
        found = wf.discover(pd.DataFrame(values, columns=[f"C{at}" for at in range(13)]))
        assert "factors" not in found.details and len(found.graph.adjacent("C0")) == 12


def test_probabilities_are_nearer_the_truth_than_the_shares_of_halves():
    frames = []
    for seed in range(12):
        model = wf.simulate(12, degree=3, seed=seed)
        edges = wf.discover(model.sample(100, seed=seed), resamples=8, jobs=1).edges
        true = [b in model.graph.adjacent(a) for a, b in zip(edges.source, edges.target)]
        frames.append(edges.assign(true=true))
    edges = pd.concat(frames)
    assert edges.frequency.mean() < edges.true.mean() - 0.1
    assert edges.probability.mean() == pytest.approx(edges.true.mean(), abs=0.05)
    assert (edges.mark_probability <= edges.probability).all()


def test_a_required_edge_is_certain_and_a_hidden_cause_has_a_probability():
    found = wf.discover(confounded(), knowledge=wf.Knowledge(required="A -> X"), resamples=4)
    edges = found.edges.set_index(["source", "mark", "target"])
    assert edges.loc[("A", "->", "X"), "mark_probability"] == 1
    assert 0.5 < edges.loc[("X", "<->", "Y"), "probability"] < 1


@pytest.mark.parametrize("binary", [False, True])
def test_a_factor_is_found_despite_missing_values_and_a_binary_column(binary):
    rng, frame = np.random.default_rng(1), with_factor().iloc[:, :10]
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    frame = frame.assign(B=rng.choice(["no", "yes"], len(frame))) if binary else frame
    found = wf.discover(frame, resamples=2)
    assert [{a, b} for a, _, b in found.graph.edges] == [{"X", "Y"}]
    assert "hidden-factor" in [note.code for note in found.notes]


def test_an_observed_hub_with_missing_values_is_no_hidden_factor():
    rng = np.random.default_rng(0)
    hub = rng.normal(size=(1500, 1))
    frame = pd.DataFrame(np.hstack([hub, hub + rng.normal(size=(1500, 9))])).add_prefix("C")
    found = wf.discover(frame.mask(rng.random(frame.shape) < 0.1))
    assert "factors" not in found.details and len(found.graph.adjacent("C0")) == 9


@pytest.mark.parametrize("form", ["exponentiated", "skewed", "few", "beside a label"])
def test_a_factor_is_found_in_other_tables_than_wide_gaussian_ones(form):
    rng = np.random.default_rng(0)
    hidden = rng.exponential(size=(800, 1)) if form == "skewed" else rng.normal(size=(800, 1))
    values = hidden + rng.normal(size=(800, 5 if form == "few" else 8))
    values[:, 1] += 0.7 * values[:, 0]
    frame = pd.DataFrame(np.exp(values / 2) if form == "exponentiated" else values).add_prefix("C")
    if form == "beside a label":
        frame["label"] = rng.choice([*"abcd"], 800)
    found = wf.discover(frame)
    assert [{a, b} for a, _, b in found.graph.edges] == [{"C0", "C1"}]
    assert len(found.details["factors"]) == 1


def test_a_label_that_moves_every_column_is_no_hidden_factor():
    rng = np.random.default_rng(0)
    batch = rng.integers(4, size=800)
    values = rng.permuted(np.tile(np.arange(4), (8, 1)), axis=1).T[batch] + rng.normal(
        size=(800, 8)
    )
    frame = pd.DataFrame(values).add_prefix("C").assign(batch=np.array([*"abcd"])[batch])
    found = wf.discover(frame)
    assert "factors" not in found.details and len(found.graph.adjacent("batch")) == 8
