"""Classes of graphs against their listed members, and intervals from learned graphs."""

import random

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from benchmarks.effect_data import LEARNED_GRAPH
from tests.estimation.linear_models import LinearModel
from tests.graph import oracles
from whyfore.estimation.graphs.classes import orientations
from whyfore.graph.criteria.backdoor import possible_descendants
from whyfore.graph.optimal import efficient_set


def member_effect(covariance, names, edges, treatments, y):
    """The effect of raising every treatment by 1, in a DAG fitted to a covariance."""
    weights = np.zeros(covariance.shape)
    for place, name in enumerate(names):
        parents = [names.index(a) for a, _, b in edges if b == name and name not in treatments]
        if parents:
            inner = covariance[np.ix_(parents, parents)]
            weights[parents, place] = np.linalg.solve(inner, covariance[parents, place])
    totals = np.linalg.inv(np.eye(len(names)) - weights)
    return round(sum(totals[names.index(x), names.index(y)] for x in treatments), 7) + 0.0


@pytest.mark.parametrize("count", [1, 2])
def test_local_orientation_finds_each_effect_of_a_class(count):
    rng, draws, open_cases = random.Random(count), np.random.default_rng(0), 0
    for _ in range(250):
        dag = oracles.random_graph(rng, rng.randint(3, 6), 0.5)
        y, *treatments = rng.sample(dag.nodes, count + 1)
        model, graph = LinearModel(dag, draws), dag.cpdag()
        mixing = np.linalg.inv(np.eye(len(dag.nodes)) - model.weights)
        given = mixing.T @ mixing, model.names
        members = oracles.dag_members(graph.edges)
        wanted = {member_effect(*given, edges, treatments, y) for edges in members}
        found = orientations(graph, treatments, [y], ())
        assert {member_effect(*given, one.edges, treatments, y) for one, _ in found} == wanted
        assert len(found) == len(wanted) or count > 1
        open_cases += len(wanted) > 1
    assert open_cases > 50


def test_a_pags_local_orientations_miss_no_members_adjustment():
    rng, draws, open_cases = random.Random(0), np.random.default_rng(0), 0

    def effect(graph):
        if y not in possible_descendants(graph, x):
            return 0.0
        if (chosen := efficient_set(graph, x, y)) is None:
            return None
        used = [model.names.index(name) for name in (x, *chosen)]
        slopes = np.linalg.solve(covariance[np.ix_(used, used)], covariance[used, graph.index[y]])
        return round(slopes[0], 7) + 0.0

    for _ in range(120):
        truth = oracles.random_graph(rng, rng.randint(3, 5), 0.45, confounding=0.15)
        if len(truth.mag().edges) > 5:
            continue
        (x, y), model = rng.sample(truth.nodes, 2), LinearModel(truth, draws)
        mixing = model.loadings @ np.linalg.inv(np.eye(len(truth.nodes)) - model.weights)
        covariance = mixing.T @ mixing
        members = oracles.equivalent_mags(truth.mag(), selection=False)
        wanted = {effect(wf.Graph.from_edges(one, truth.nodes, kind="mag")) for one in members}
        found = {effect(graph) for graph, _ in orientations(truth.pag(), [x], [y], ())}
        assert found == wanted, (truth, x, y)
        open_cases += len(wanted) > 1
    assert open_cases > 20


@pytest.fixture(scope="module")
def pair():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    return pd.DataFrame({"X": x, "Y": 0.7 * x + noise})


def test_an_undirected_edge_lists_both_effects(pair):
    found = wf.estimate(pair, "ATE(X, Y)", wf.Graph("X -- Y"))
    assert found.value is None
    assert found.possible == pytest.approx((0, 0.7), abs=0.07)
    assert found.interval[0] == 0 < found.possible[1] < found.interval[1]
    assert [one.label for one in found.alternatives] == ["If Y -> X", "If X -> Y"]


def test_in_a_pag_an_entry_may_be_not_identified(pair):
    found = wf.estimate(pair, "ATE(X, Y)", wf.Graph("X o-o Y"))
    assert (found.value, found.possible, found.interval) == (None, (0, None), None)
    assert "not identified" in found.answer
    assert wf.estimate(pair, "ATE(X, Y)", wf.Graph("mag { X -> Y }")).value is None
    visible = wf.Graph("A o-> X; B o-> X; X -> Y")
    frame = pair.assign(A=pair["X"] + np.arange(2000) % 7, B=np.sin(np.arange(2000)))
    assert wf.estimate(frame, "ATE(X, Y)", visible).value == pytest.approx(0.7, abs=0.07)


@pytest.mark.parametrize("binary", [False, True])
def test_a_pag_is_estimated_by_its_formula_where_no_set_adjusts(binary):
    draw = "{} = Bernoulli(0.1 + {})" if binary else "{} = Normal(0, 1) + {}"
    means = {
        "X1": "0.3 * A + 0.3 * B",
        "L": "0.5 * X1 + 0.3 * C",
        "X2": "0.4 * L + 0.3 * D",
        "Y": "0.3 * X2 + 0.5 * L",
    }
    roots = [f"{name} = Bernoulli(0.5)" for name in "ABCD"]
    model = wf.SCM("\n".join([*roots, *(draw.format(*each) for each in means.items())]))
    pag = model.graph.pag()
    assert not list(wf.adjustment_sets(pag, ["X1", "X2"], "Y"))
    query = "E[Y | do(X1=1, X2=1)] - E[Y | do(X1=0, X2=0)]"
    found = wf.estimate(model.sample(4000, seed=1), query, pag)
    assert found.value == pytest.approx(0.55, abs=0.07)
    assert found.interval[0] < 0.55 < found.interval[1]


def test_a_class_too_large_to_list_is_answered_locally():
    chain = [f"V{place} -- V{place + 1}" for place in range(5)]
    far = [f"K{a} -- K{b}" for a in range(14) for b in range(a)]  # 14! members
    graph = wf.Graph("; ".join([*chain, *far, "V5 -- K0"]))
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 20)), columns=graph.nodes)
    assert len(wf.estimate(frame, "ATE(V2, V0)", graph).possible) == 2


@pytest.mark.parametrize("name", list(LEARNED_GRAPH)[1:])
def test_the_interval_of_a_learned_graph_covers_what_the_search_missed(name):
    case, searched, certain = LEARNED_GRAPH[name], 0, 0
    for seed in range(8):
        frame = case.draw(np.random.default_rng(seed), 1000)
        learned = wf.discover(frame, "pc", resamples=20, jobs=1)
        low, high = wf.estimate(frame, case.query, learned).interval
        searched += low <= case.truth <= high
        low, high = wf.estimate(frame, case.query, learned.graph).interval
        certain += low <= case.truth <= high
    assert searched >= 7
    assert certain <= searched


def test_the_interval_stays_narrow_where_the_data_settle_the_graph():
    case = LEARNED_GRAPH["the data settle the graph"]
    frame = case.draw(np.random.default_rng(0), 3000)
    found = wf.estimate(frame, case.query, wf.discover(frame, "pc", jobs=1), jobs=1)
    known = wf.estimate(frame, case.query, wf.Graph(case.graph))
    assert found.value == pytest.approx(known.value)
    assert np.ptp(found.interval) < 1.7 * np.ptp(known.interval)
    assert np.median(found.draws) == pytest.approx(case.truth, abs=0.05)


class TwoGraphModel:
    """Y is X plus noise in the first graph, and three times X in the second. X is a fair coin."""

    graphs = (wf.Graph("X -> Y"), wf.Graph("X -> Y; W"))

    @property
    def distinct(self):
        return {0: 1, 1: 1}

    def simulate(self, graph, do, rows, seed):
        rng = np.random.default_rng(seed)
        natural, noise = rng.integers(2, size=rows), rng.normal(size=rows)
        x = np.broadcast_to(do.get("X", natural), rows)
        return {"X": x, "Y": (1 + 2 * graph) * x + noise}


def test_a_fitted_models_effect_is_its_mean_over_the_drawn_graphs(pair, monkeypatch):
    frame = pair.assign(X=pair["X"] > 0)
    learned = wf.discover(frame, "pc", knowledge=wf.Knowledge(required=["X -> Y"]), jobs=1)
    monkeypatch.setattr(wf.Discovery, "model", TwoGraphModel())
    for query in "ATE(X, Y)", "ETT(X, Y)":
        found = wf.estimate(frame, query, learned, jobs=1)
        assert (found.value, *found.draws) == pytest.approx((2, 1, 3))
        assert found.interval[1] > 2.9
    fallback = wf.estimate(frame, "P(X=1 | Y=35)", learned, level=None)
    assert any("from regressions" in note for note in fallback.notes)


def test_knowledge_that_forbids_the_edge_is_kept_to():
    frame = LEARNED_GRAPH["a path cancels the effect"].draw(np.random.default_rng(0), 1000)
    learned = wf.discover(frame, "pc", knowledge=wf.Knowledge(tiers=[["Y"], ["X", "Z"]]), jobs=1)
    assert wf.estimate(frame, "ATE(X, Y)", learned, jobs=1).interval == (0, 0)
