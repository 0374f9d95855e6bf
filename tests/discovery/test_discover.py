import sys

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from whyfore import discovery
from whyfore.discovery.methods import METHODS


def chain(rows=800, seed=0):
    x, y, z = np.random.default_rng(seed).normal(size=(3, rows))
    return pd.DataFrame({"X": x, "Y": x + y, "Z": x + y + z})


CLASSICAL = ["auto", "pc", "ges", "order", "lingam"]


@pytest.mark.parametrize("method", CLASSICAL)
def test_forbidding_a_missing_edge_invents_no_collider(method):
    knowledge = wf.Knowledge(forbidden=["X -> Z", "Z -> X"])
    assert wf.discover(chain(), method, knowledge=knowledge).graph == wf.Graph("X -- Y -- Z")


@pytest.mark.parametrize("method", [*CLASSICAL, "fci"])
def test_fewer_rows_than_columns_give_a_sparse_graph(method):
    result = wf.discover(np.random.default_rng(0).normal(size=(40, 100)), method)
    assert len(result.graph.edges) < 50
    assert "40 rows for 100 variables" in str(result)


@pytest.mark.parametrize("method", [*CLASSICAL, "fci", "anm"])
def test_counts_are_repeated_rows(method):
    data, counts = chain(150), np.random.default_rng(1).integers(1, 3, 150)
    counted = wf.discover(wf.read_table(data.assign(n=counts), weights="n"), method)
    rows = data.loc[data.index.repeat(counts)].assign(n=1)  # or they would be duplicates
    repeated = wf.discover(wf.read_table(rows, weights="n"), method)
    assert (counted.graph, counted.rows) == (repeated.graph, repeated.rows)


@pytest.mark.parametrize("gaps", [False, True])
def test_an_exact_sum_is_named_before_any_search(gaps):
    data = chain().assign(total=lambda frame: (frame["X"] + frame["Z"]).round(7))
    data = data.mask(gaps & (np.random.default_rng(0).random(data.shape) < 0.1))
    with pytest.raises(wf.WhyforeError, match="'X', 'Z' and 'total' are tied"):
        wf.discover(data)


def test_an_exact_relation_among_discrete_columns_is_noted():
    group = np.random.default_rng(0).integers(0, 3, 800)
    data = chain().assign(**{f"in{level}": group == level for level in range(3)})
    assert "in0, in1 and in2 follows exactly" in str(wf.discover(data))


def test_a_pair_never_observed_together_is_named():
    data = chain()
    data.loc[:399, "X"] = data.loc[400:, "Z"] = np.nan
    with pytest.raises(wf.WhyforeError, match="'X' and 'Z' are never observed together"):
        wf.discover(data)


def test_a_discovery_is_never_written_over_its_table(tmp_path):
    chain().to_csv(path := tmp_path / "data.csv", index=False)
    before = path.read_bytes()
    for data in (path, wf.read_table(path)):
        with pytest.raises(wf.WhyforeError, match="also an input"):
            wf.discover(data).write(path)
    assert path.read_bytes() == before


def test_a_kept_column_is_never_set_aside():
    data = chain().assign(X_copy=lambda frame: frame["X"], serial=np.arange(800))
    assert set(wf.discover(data, keep=["X_copy", "serial"]).graph.nodes) == {
        "X_copy",
        "serial",
        "Y",
        "Z",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "lingum"}, "did you mean 'lingam'"),
        ({"method": "pc", "penalty": 2}, "not an option of pc"),
        ({"method": "pc", "max_lag": 2}, "knows no lags"),
        ({"resamples": -1}, "resamples"),
        ({"jobs": 0}, "jobs"),
        ({"detrend": "no"}, "True or False"),
        ({"detrend": False}, "only to a time series"),
        ({"knowledge": wf.Knowledge("Xx -> Y")}, "did you mean 'X'"),
        ({"knowledge": wf.Knowledge('"X(t-1)" -> "Y(t)"')}, "needs a time series"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(wf.WhyforeError, match=message):
        wf.discover(chain(), **options)


def test_strength_is_the_partial_correlation_given_the_other_parents():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 20_000))
    data = pd.DataFrame({"A": a, "B": b, "C": a - 2 * b + noise})
    expected = pytest.approx([1 / 2**0.5, -2 / 5**0.5], abs=0.01)
    assert wf.discover(data, "order").edges.sort_values("source")["strength"].tolist() == expected
    with_category = data.assign(K=np.random.default_rng(1).choice(list("uvw"), 20_000))
    assert (
        wf.discover(with_category, "order").edges.sort_values("source")["strength"].tolist()
        == expected
    )


def test_resamples_tell_a_weak_edge_from_a_strong_one():
    data = chain().assign(W=lambda frame: 0.16 * frame["X"] + chain(seed=5)["X"])
    result = wf.discover(data, "pc", resamples=40)
    chances = {frozenset(pair): chance for pair, chance in result.probabilities.items()}
    assert chances[frozenset("XY")] == 1
    assert 0.05 < chances[frozenset("WX")] < 0.95
    assert f"of {len(result.graphs)} drawn graphs" in result.why("W", "X")


def test_a_consensus_keeps_what_most_methods_find():
    x, y, z = np.random.default_rng(0).uniform(size=(3, 2000))
    data = pd.DataFrame({"X": x, "Y": x + y, "Z": x + y + z})
    result = wf.discover(data, ["pc", "order", "lingam"], alpha=0.001)
    assert result.graph == wf.Graph("X -> Y -> Z")
    assert result.details["agreement"]["agreement"].tolist() == [1, 1]
    assert "3 of 3 methods" in result.why("X", "Y")


def test_rows_that_look_like_a_time_series_are_named():
    steps = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4)), columns=list("ABCD"))
    for frame, named in (steps.cumsum(), True), (steps.sort_values("A"), False):
        assert any("steps in time" in note for note in wf.discover(frame, "pc").notes) == named


TINY = """
from whyfore.core.notes import Note
from whyfore.discovery.learner import Found
from whyfore.graph.graph import Graph


def learn(problem, *, least=0.5):
    names, correlation = problem.sample.names, problem.sample.correlation
    pairs = [(a, b) for b in range(len(names)) for a in range(b) if correlation[a, b] > least]
    graph = Graph.from_edges([(names[a], "--", names[b]) for a, b in pairs], names)
    return Found(graph, (Note("marginal", "These are only correlations."),))
"""


def test_a_new_learner_is_one_file_and_one_line(tmp_path, monkeypatch, request):
    (tmp_path / "tiny.py").write_text(TINY)
    monkeypatch.setattr(discovery, "__path__", [*discovery.__path__, str(tmp_path)])
    request.addfinalizer(lambda: sys.modules.pop("whyfore.discovery.tiny", None))
    monkeypatch.setitem(METHODS, "tiny", "tiny")
    # The correlations are 0.71, 0.82 and, between the ends, 0.58.
    result = wf.discover(chain().assign(site=1), "tiny", least=0.64, resamples=3, jobs=1)
    assert result.graph == wf.Graph("X -- Y -- Z")
    assert [note.code for note in result.notes] == ["set-aside", "marginal"]
    assert result.edges["probability"].tolist() == [1, 1]
    assert wf.discover(chain(), ["tiny", "pc"]).notes[1].code == "marginal"


def test_a_constant_cannot_be_kept():
    with pytest.raises(wf.WhyforeError, match="'site' is constant"):
        wf.discover(chain().assign(site=1), keep="site")


@pytest.mark.parametrize("scale", [np.exp, lambda y: -(y**3)])
def test_a_column_on_another_scale_is_a_copy(scale):
    frame = chain().assign(Y_scaled=lambda rows: scale(rows["Y"]))
    found = wf.discover(frame)
    assert found.graph == wf.Graph("X -- Y -- Z").cpdag()
    assert [note.variables for note in found.notes if note.code == "set-aside"] == [("Y_scaled",)]
    assert len(wf.discover(frame, "pc", keep=["Y", "Y_scaled"]).graph.nodes) == 4


def test_duplicate_rows_are_told_from_rows_that_agree_by_chance():
    def noted(frame):
        return "duplicate-rows" in [note.code for note in wf.discover(frame, "pc").notes]

    assert noted(pd.concat([chain(60)] * 5))
    assert noted(chain().sample(800, replace=True, random_state=0))
    assert not any(map(noted, [chain(), (chain() * 3).round(), chain().clip(lower=0)]))


def test_why_says_that_a_column_was_set_aside():
    found = wf.discover(chain().assign(K=1))
    assert found.why("X", "K") == "Set aside K: it is constant."


def test_a_strength_near_zero_on_a_curved_edge_is_explained():
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    assert "straight line" in str(wf.discover(pd.DataFrame({"X": x, "Y": x * x + noise})))
    assert "straight line" not in str(wf.discover(chain()))
