import random
from itertools import product

import pytest

import whyfore as wf
from tests.identification import test_sources
from tests.identification.enumeration import (
    random_admg,
    random_counterfactual,
    random_effect,
    random_experiments,
)

BOW = "X -> Y; X <-> Y"


def cells(model, names, do=""):
    def event(values):
        return ", ".join(f"{name}={value}" for name, value in zip(names, values))

    return [model.query(f"P({event(values)}{do})") for values in product((0, 1), repeat=len(names))]


def assert_counterexample(graph, query, result):
    first, second = result.counterexample()
    for model in (first, second):
        assert set(model.graph.nodes) == set(graph.observed)
        for a, mark, b in model.graph.edges:
            assert (a, mark, b) in graph.projection().edges or (
                mark == "<->" and b in graph.projection().spouses(a)
            )
    seen = cells(first, graph.observed)
    assert min(seen) > 0 and sum(seen) == pytest.approx(1)
    assert seen == pytest.approx(cells(second, graph.observed), abs=1e-12)
    assert abs(first.query(query) - second.query(query)) > 1e-4
    return first, second


@pytest.mark.parametrize(
    ("graph", "query"),
    [
        (BOW, "P(Y=0 | do(X=0))"),
        (BOW, "ATE(X, Y)"),
        (BOW, "ETT(X, Y)"),
        ("U [latent]; U -> X -> Y; U -> Y; Z -> X", "E[Y | do(X=1)]"),
        ("X -> M -> N -> Y; X <-> M", "ATE(X, Y)"),
        ("Y -> W; X -> W; X <-> W", "P(Y=1 | do(X=1), W=0)"),
        ("X -> W; X <-> W; A -> W; A <-> Y", "P(Y=1 | do(X=1), W=0)"),
        # W is part of the hedge, and also the only way from A to the outcome.
        (
            "X -> B; V -> X; A -> W -> B; X <-> W; W <-> V; V <-> A; A <-> B",
            "P(B=1 | do(X=1, V=0))",
        ),
        ("X -> Y", "PN(X, Y)"),
        ("X -> L -> M -> Y; X -> M; X -> Y; L -> Y", "NDE(X, Y, M)"),
    ],
)
def test_two_models_agree_on_the_observed_and_differ_on_the_query(graph, query):
    assert_counterexample(wf.Graph(graph), query, wf.identify(wf.Graph(graph), query))


@pytest.mark.parametrize("conditions", [0, 1])
def test_every_effect_that_is_not_identifiable_has_a_counterexample(conditions):
    found = 0
    for seed in range(90):
        rng = random.Random(seed)
        graph, order = random_admg(rng, rng.randint(3, 5), 6)
        query = random_effect(rng, order, dict.fromkeys(order, 2), conditions)[0]
        if not (result := wf.identify(graph, query)):
            assert_counterexample(graph, query, result)
            found += 1
    assert found > 15


@pytest.mark.parametrize("data", ["observations", "some", "all"])
def test_every_proved_no_about_several_worlds_has_a_counterexample(data):
    assert sum(check_counterfactuals(data, range(50))) > 8


def check_counterfactuals(data, seeds):
    """Whether each no on a random counterfactual is proved; if so, its models are checked."""
    for seed in seeds:
        rng = random.Random(f"{seed} {data}")
        graph, order = random_admg(rng, rng.randint(3, 4))
        query = random_counterfactual(rng, order, dict.fromkeys(order, 2))
        listed = {"observations": [], "some": random_experiments(rng, order), "all": "all"}[data]
        try:
            result = wf.identify(graph, query, listed, binary=order if seed % 2 else ())
        except wf.WhyforeError as refusal:
            assert "contradict" in str(refusal)
            continue
        if not result:
            regimes = [[], *(random_experiments(rng, order) if listed == "all" else listed)]
            sources = [
                ({n: None for n in order if n not in x}, dict.fromkeys(x), {}) for x in regimes
            ]
            if result.proved:
                test_sources.assert_counterexample(result, graph, sources, 1)
            yield result.proved


def test_the_models_have_more_levels_where_two_are_too_few():
    graph, query = wf.Graph(BOW), "E[Y[X=0] | X=1]"
    assert wf.identify(graph, query, [["X"]], binary="X")
    result = wf.identify(graph, query, [["X"]])
    sources = [({"X": None, "Y": None}, {}, {}), ({"Y": None}, {"X": None}, {})]
    test_sources.assert_counterexample(result, graph, sources, 10)
    assert result.counterexample()[0].sample(500)["X"].nunique() == 3


def test_the_models_agree_in_the_experiments_too():
    graph, query = wf.Graph(f"{BOW}; Z -> X; Y -> W"), "P(W=1 | do(X=1))"
    pair = assert_counterexample(graph, query, wf.identify(graph, query, [["Z"], ["Y"]]))
    for name, value in product("ZY", (0, 1)):
        others, do = [other for other in graph.nodes if other != name], f" | do({name}={value})"
        assert cells(pair[0], others, do) == pytest.approx(cells(pair[1], others, do))


def test_the_models_use_the_query_s_names_and_labels():
    graph = wf.Graph('"arm name" -> not; "arm name" <-> not')
    query = 'P(not=cured | do("arm name"="low dose"))'
    first, second = wf.identify(graph, query).counterexample()
    assert first.query(query) != pytest.approx(second.query(query))
    assert first.query(query.replace("do(", "")[:-1]) == pytest.approx(
        second.query(query.replace("do(", "")[:-1])
    )


def test_there_is_none_for_an_identifiable_query():
    with pytest.raises(wf.WhyforeError, match="is identifiable"):
        wf.identify(wf.Graph("X -> Y"), "ATE(X, Y)").counterexample()


@pytest.mark.parametrize("graph", [BOW, "X o-o Y"])
def test_the_models_for_an_inequality_reach_both_its_sides(graph):
    query = "P(Y > 2 | do(X=1))"
    first, second = wf.identify(graph, query).counterexample()
    assert set(first.variables) == {"X", "Y"}
    for cell in (f"P(X={x}, Y={y})" for x, y in product((0, 1), (1, 2, 3))):
        assert first.query(cell) == pytest.approx(second.query(cell), abs=1e-10)
    assert abs(first.query(query) - second.query(query)) > 1e-3
