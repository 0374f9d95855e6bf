"""PC on mixed, incomplete, clustered and experimental tables, and at hubs."""

import random
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats
from scipy.special import expit

import whyfore as wf
from benchmarks.survey_data import survey
from tests.discovery.constraint_oracles import exact_problem, from_answers, from_oracle
from tests.graph import oracles
from whyfore.discovery.constraint import fci, pc
from whyfore.discovery.constraint.interventions import choose_test
from whyfore.discovery.constraint.skeleton import Skeleton
from whyfore.discovery.learner import Problem
from whyfore.stats.independence import blocks
from whyfore.stats.independence.additive import Additive
from whyfore.stats.sample import Sample
from whyfore.table.schema import ColumnType


def pairs(edges):
    return {frozenset((edge[0], edge[-1])) for edge in edges}


@pytest.mark.parametrize("room", [0, 600, 10**6])
def test_blocks_give_the_canonical_correlations_of_the_complete_cases(room, monkeypatch):
    monkeypatch.setattr(blocks, "_CELLS_KEPT", room)
    rng, levels = np.random.default_rng(0), np.array([3, 4, 5, 3, 2, 3])
    values = rng.integers(levels, size=(900, 6)).astype(float)
    values[:, 2:][rng.random((900, 4)) < 0.2] = np.nan
    values[:90, 2:4] = values[90:150, [0, 4]] = np.nan  # questions that are skipped together
    counts = rng.integers(1, 4, 900)
    test = Additive(Sample(tuple("abcdef"), values, levels, counts))
    repeated = values.repeat(counts, axis=0)
    for x, others, given in [(0, [1, 4, 1, 5], [2, 3]), (4, [0, 1, 2], [3]), (0, [1, 2], [])]:
        for y, found in zip(others, test.blocks.figures(x, np.array(others), given)):
            rows = repeated[~np.isnan(repeated[:, [x, y, *given]]).any(axis=1)]
            a, b, *rest = (rows[:, [c]] == np.arange(1, levels[c]) for c in (x, y, *given))
            design = np.column_stack([np.ones(len(rows)), *rest])
            a, b = (one - design @ np.linalg.lstsq(design, one)[0] for one in (a, b))
            pillai = np.square(np.cos(linalg.subspace_angles(a, b))).sum()
            statistic, dof = (len(rows) - design.shape[1]) * pillai, a.shape[1] * b.shape[1]
            wanted = stats.chi2.sf(statistic, dof), statistic, dof, len(rows)
            assert found[[0, 1, 3, 4]] == pytest.approx(wanted)


def labels(rng, score, rarity):
    odds = np.outer(score, rng.normal(size=20)) + rarity * rng.normal(size=20)
    return (odds + rng.gumbel(size=odds.shape)).argmax(axis=1)


def null_table(kind, seed, rows=1500):
    """Columns of which the first two are independent given the rest. Ratings have -levels."""
    rng = np.random.default_rng(seed)
    (u, v, a, b), draws = rng.normal(size=(4, rows)), rng.random((2, rows))
    if kind == "logistic":
        return [*(draws < expit([3 * u + 3 * v, 3 * u + 3 * v - 2])), u, v], [2, 2, 0, 0]
    if kind == "ratings":
        x, y = np.digitize([u * u + v + a, np.exp(u) + 2 * v + b], [-1, 0, 1, 3])
        return [x, y, u, v], [-5, -5, 0, 0]
    if kind == "rare labels":
        return [labels(rng, u, 2.5), labels(rng, u, 2.5), u], [20, 20, 0]
    if kind == "interaction":
        return [u * v + u + v + a, u * v + u - v + b > 0, u, v], [0, 2, 0, 0]
    x, y = np.where(draws < expit([2 * u - 1, 2 * v - 1]), np.nan, [u + v + a, u + v + b > 0])
    return [x, y, u, v], [0, 2, 0, 0]


@pytest.mark.parametrize(
    "kind", ["logistic", "ratings", "rare labels", "interaction", "missing at random"]
)
def test_a_true_independence_leaves_an_edge_no_more_often_than_alpha(kind):
    false, kept = 0, 0
    for seed in range(30):
        columns, levels = null_table(kind, seed)
        names, values = tuple("xyuv")[: len(levels)], np.array(columns, float).T
        schema = {name: ColumnType("ordinal") for name, k in zip(names, levels) if k < 0}
        problem = Problem(Sample(names, values, np.abs(levels), schema=schema))
        found = Skeleton(problem, choose_test(problem, "mixed"), 0.05, None).pairs()
        false, kept = false + ((0, 1) in found), kept + ({(0, 2), (1, 2)} <= {*found})
    assert false <= stats.binom.ppf(0.99, 30, 0.05) and kept >= 28


def test_a_u_shape_and_a_change_of_spread_are_edges():
    x, *noise = np.random.default_rng(0).normal(size=(4, 2000))
    frame = pd.DataFrame(
        {"x": x, "u": x * x + noise[0], "spread": x * noise[1], "yes": x + noise[2] > 0}
    )
    assert pairs(wf.discover(frame, "pc").graph.edges) == pairs(("x", n) for n in list(frame)[1:])


def test_a_survey_gives_its_skeleton_and_passes_its_check():
    table = survey(columns=16, seed=1)
    for method in "pc", "fci":
        assert len(pairs(wf.discover(table.frame, method).graph.edges) ^ pairs(table.edges)) <= 1
    assert not wf.check(table.frame, wf.Graph.from_edges(table.edges, table.frame)).rejected
    lacking = wf.Graph.from_edges(table.edges[1:], table.frame)
    assert pairs(wf.check(table.frame, lacking).repairs) == pairs(table.edges[:1])


@pytest.mark.parametrize("test", ["fisher-z", "g2", "mixed"])
def test_rows_where_a_variable_was_set_do_not_hide_its_cause(test):
    """Setting B reverses its link to A, so that the pooled rows show none."""
    rng = np.random.default_rng(0)
    arm, a, flips = np.arange(4000) % 2, rng.random(4000) < 0.5, rng.random((2, 4000)) < 0.2
    b = a ^ flips[0] ^ (arm == 1)
    frame = pd.DataFrame({"A": a, "B": b, "C": b ^ flips[1], "arm": arm})
    table = wf.read_table(frame, regime="arm", targets={0: [], 1: ["B"]})
    assert pairs(wf.discover(table, "pc", test=test).graph.edges) == pairs(["AB", "BC"])


def test_clustered_rows_make_no_false_edges():
    rng, site = np.random.default_rng(0), np.arange(3000) % 60
    values = rng.normal(size=(60, 8))[site] + rng.normal(size=(3000, 8))
    values[:, 1] += values[:, 0]
    frame = pd.DataFrame(values, columns=list("abcdefgh"))
    assert len(wf.discover(frame, "pc").graph.edges) > 5
    found = wf.discover(wf.read_table(frame.assign(site=site), cluster="site"), "pc")
    assert pairs(found.graph.edges) == pairs(["ab"])


def linear_table(parents, rng, rows=1000):
    values = np.zeros((rows, len(parents)))
    for child, own in enumerate(parents):
        weights = rng.uniform(0.3, 1, len(own)) * rng.choice([-1, 1], len(own))
        values[:, child] = stats.zscore(values[:, own] @ weights + rng.normal(size=rows))
    edges = [(f"X{parent}", f"X{child}") for child, own in enumerate(parents) for parent in own]
    return pd.DataFrame(values).add_prefix("X"), pairs(edges)


def scale_free_tree(rng):
    ends, parents = [0], [[]]
    for child in range(1, 80):
        parents.append([rng.choice(ends)])
        ends += [*parents[-1] * 2, child]
    return parents


@pytest.mark.parametrize("method", ["pc", "fci"])
@pytest.mark.parametrize("shape", ["star", "two hubs", "scale-free"])
def test_hubs_keep_their_edges(shape, method):
    rng = np.random.default_rng(0)
    shapes = {"star": [[]] + [[0]] * 40, "two hubs": [[], []] + [[0, 1]] * 25}
    frame, truth = linear_table(shapes.get(shape) or scale_free_tree(rng), rng)
    found = pairs(wf.discover(frame, method).graph.edges)
    assert truth <= found and len(found - truth) <= 6


def test_a_hub_keeps_its_edges_among_mixed_and_incomplete_columns():
    rng = np.random.default_rng(0)
    frame, truth = linear_table([[]] + [[0]] * 30, rng, 2000)
    frame = frame.assign(**{f"X{leaf}": frame[f"X{leaf}"] > 0 for leaf in range(1, 30, 3)})
    frame["X2"] = frame["X2"].mask(rng.random(2000) < 0.1)
    assert truth <= pairs(wf.discover(frame, "pc").graph.edges)


def test_a_common_child_does_not_cancel_an_edge_at_a_hub():
    """Given C alone, H and Y are uncorrelated; given P or Q too they are not."""
    p, q, h, y, c, *noise = np.random.default_rng(0).normal(size=(12, 4000))
    y = y + 0.5 * h + 1.2 * p + 0.9 * q
    frame = pd.DataFrame({"P": p, "Q": q, "H": h, "Y": y, "C": y + h / 6.5 + c})
    frame = frame.assign(**{f"L{leaf}": 0.3 * h + own for leaf, own in enumerate(noise)})
    assert wf.independence(frame, "H", "Y", ["C"]).p_value > 0.01
    found = wf.discover(frame, "pc")
    assert pairs(found.graph.edges) == pairs(
        ["PY", "QY", "HY", "HC", "YC", *(("H", n) for n in frame.columns[5:])]
    )
    assert "hub" in found.why("H", "Y")


def test_exact_covariances_restore_no_true_spouses():
    rng = random.Random(0)
    for seed in range(20):
        dag = oracles.random_graph(rng, 11, 0.3)
        assert pc.learn(exact_problem(dag, seed)).graph == dag.cpdag()


def test_a_near_tie_at_a_hub_makes_no_v_structure():
    def p_value(a, b, given):
        if "H" in (a, b):
            return 0.0
        return 0.3 if "H" in given else 0.9 * ({a, b} == {"A", "B"})

    assert {edge[1] for edge in from_answers(pc, "ABCDEFH", p_value).graph.edges} == {"--"}


@pytest.mark.parametrize("method", ["pc", "fci"])
@pytest.mark.parametrize("test", ["fisher-z", "mixed", "rff"])
def test_a_later_tier_cancels_no_edge(method, test):
    a, x, y = np.random.default_rng(0).normal(size=(3, 600))
    frame = pd.DataFrame({"A": a, "X": a + x, "Y": a + (a + x) + y})
    assert wf.independence(frame, "A", "X", ["Y"]).p_value > 0.01
    knowledge = wf.Knowledge(tiers=[["A"], ["X"], ["Y"]])
    assert len(wf.discover(frame, method, test=test, knowledge=knowledge).graph.edges) == 3


def test_true_knowledge_of_ancestors_leaves_the_skeleton_of_fci():
    rng = random.Random(0)
    for _ in range(150):
        whole = oracles.random_graph(rng, 7, 0.4)
        dag = wf.Graph.from_edges(whole.edges, whole.nodes, latent=rng.sample(whole.nodes, 2))
        forbidden = [
            (a, b)
            for a, b in permutations(dag.observed, 2)
            if rng.random() < 0.8 and b not in oracles.descendants(dag.edges, [a])
        ]
        found = from_oracle(fci, dag, wf.Knowledge(forbidden=forbidden)).graph
        assert pairs(found.edges) == pairs(dag.pag().edges)


@pytest.mark.parametrize("test", ["fisher-z", "g2", "mixed"])
def test_a_mostly_missing_condition_removes_only_the_edge_that_it_explains(test):
    rng = np.random.default_rng(0)
    a, flips = rng.random(6000) < 0.5, rng.random((4, 6000)) < [[0.45], [0.1], [0.1], [0.1]]
    frame = pd.DataFrame({"A": a, "B": a ^ flips[0], "M": a ^ flips[1]})
    frame = frame.assign(C=frame["M"] ^ flips[2], M=frame["M"].mask(np.arange(6000) >= 200))
    found = wf.discover(frame, "pc", test=test).graph
    assert pairs(found.edges) == pairs(["AB", "AM", "MC"])


def test_survey_weights_given_as_counts_are_noted():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
    table = wf.read_table(frame.assign(w=rng.integers(200, 900, 300)), weights="w")
    assert "duplicate-rows" in [note.code for note in wf.discover(table, "pc").notes]
