"""Adjustment for a direct effect, and the whole listing of instruments, from their definitions."""

import random
from itertools import product

import numpy as np
import pytest

import whyfore as wf
from tests.graph import oracles
from tests.identification.enumeration import Units
from whyfore.graph import instruments


def single_door_sets(graph, x, y):
    cut = [edge for edge in graph.edges if edge != (x, "->", y)]
    allowed = set(graph.observed) - oracles.descendants(graph.edges, [y]) - {x}
    return {z for z in oracles.subsets(allowed) if oracles.is_separated(cut, {x}, {y}, z)}


def test_the_sets_are_those_of_the_single_door_criterion_in_every_member():
    rng = random.Random(0)
    for trial in range(300):
        hidden = {"confounding": 0.1, "latent": trial % 2} if trial % 3 else {}
        graph = oracles.random_graph(rng, 5, 0.45, **hidden)
        x, y = rng.sample(graph.observed, 2)
        members = [graph] if hidden else list((graph := graph.cpdag()).dags())
        expected = set.intersection(*(single_door_sets(member, x, y) for member in members))
        assert set(wf.adjustment_sets(graph, x, y, "all", effect="direct")) == expected, graph
        assert set(wf.adjustment_sets(graph, x, y, effect="direct")) == set(oracles.least(expected))
        z = frozenset(sorted(set(graph.observed) - {x, y})[: trial % 3])
        assert bool(wf.check_adjustment(graph, x, y, z, effect="direct")) == (z in expected)


def test_a_set_gives_the_response_to_the_one_edge_within_each_of_its_strata():
    rng, seen = random.Random(1), 0
    for seed in range(40):
        graph = oracles.random_graph(rng, 5, 0.55, confounding=0.08)
        x, _, y = rng.choice([edge for edge in graph.edges if edge[1] == "->"])
        units = Units(graph, dict.fromkeys(graph.nodes, 2), seed)
        held = [(parent, (parent, ())) for parent in graph.parents(y) if parent != x]
        response = units.term(y, tuple(sorted([(x, 1), *held])))
        for z in wf.adjustment_sets(graph, x, y, effect="direct"):
            for values in product((0, 1), repeat=len(z)):
                inside = np.prod(
                    [units.term(v, ()) == value for v, value in zip(z, values)], axis=0
                )
                weights = units.weights * inside
                observed = np.average(units.term(y, ()), weights=weights * units.term(x, ()))
                assert observed == pytest.approx(np.average(response, weights=weights))
                seen += 1
    assert seen > 50


def test_a_confounder_of_the_mediator_that_the_treatment_affects():
    graph = "X -> L -> M -> Y; X -> Y; L -> Y; X -> M"
    assert list(wf.adjustment_sets(graph, "X", "Y", effect="direct")) == [{"L", "M"}]
    hidden = "X -> L -> M -> Y; X -> Y; L <-> Y; X -> M"
    assert not list(wf.adjustment_sets(hidden, "X", "Y", effect="direct"))
    assert wf.identify(hidden, "CDE(X, Y, M=1)")
    assert "direct effect" in str(wf.check_adjustment(graph, "X", "Y", "M", effect="direct"))
    for options in {"effect": "indirect"}, {"effect": "direct", "kind": "optimal"}:
        with pytest.raises(wf.WhyforeError):
            wf.adjustment_sets(graph, "X", "Y", **options)


def test_instruments_in_larger_graphs_agree_with_a_trial_of_every_set():
    rng, by_collider = random.Random(2), 0
    for _ in range(20):
        graph = oracles.random_graph(rng, 11, 0.2, confounding=0.08)
        x, _, y = rng.choice([edge for edge in graph.edges if edge[1] == "->"])
        causal = graph.descendants(x) & graph.ancestors(y) - {x}
        kept = [e for e in graph.edges if e[:2] != (x, "->") or e[2] not in causal]
        cut = wf.Graph.from_edges(kept, graph.nodes)
        allowed = set(graph.nodes) - graph.descendants(causal) - {x}
        expected = set().union(
            *(
                (wf.connected(graph, x, given) & allowed) - wf.connected(cut, y, given)
                for given in oracles.subsets(allowed)
            )
        )
        found = wf.instruments(graph, x, y)
        assert found.complete and {each.instrument for each in found} == expected
        assert all(instruments.is_instrument(graph, z, x, y, given) for z, given in found)
        by_collider += sum(not given <= graph.ancestors([z, y]) for z, given in found)
    assert by_collider > 5


def test_a_listing_that_was_cut_short_says_so(monkeypatch):
    graph = "Z -> C <- W -> X -> Y; X <-> Y"
    assert ("Z", {"C"}) in wf.instruments(graph, "X", "Y")
    monkeypatch.setattr(instruments, "MAX_STEPS", 0)
    monkeypatch.setattr(instruments, "_OWN_STEPS", 0)
    found = wf.instruments(graph, "X", "Y")
    assert not found.complete and found.undecided == ("Z",)
    assert found.notes[0].code == "instruments-incomplete" and "Z" in repr(found).split("Note")[1]
