"""Verma constraints must hold in every model, and none may be missed."""

import random
from itertools import combinations

import numpy as np

import whyfore as wf
from tests.graph import oracles
from tests.identification.enumeration import Units, random_admg


def joint_of(graph, seed):
    units = Units(graph, dict.fromkeys(graph.nodes, 2), seed)
    joint = np.zeros([2] * len(graph.nodes))
    np.add.at(joint, tuple(units.term(name, ()) for name in graph.nodes), units.weights)
    return joint


def gap(constraint, joint, names):
    """How far the statement is from true, once the joint is divided by the propensities."""

    def margin(table, kept):
        return table.sum(tuple(i for i, n in enumerate(names) if n not in kept), keepdims=True)

    for each in constraint.rounds:
        ratios = [margin(joint, given) / margin(joint, (v, *given)) for v, given in each]
        joint = joint * np.prod(np.broadcast_arrays(*ratios), axis=0)
    x, y = constraint[:2]
    rest = {*constraint.given, *constraint.fixed} - {x}
    joint /= joint.sum()
    both = margin(joint, {x, y, *rest}) * margin(joint, rest)
    return np.abs(both - margin(joint, {x, *rest}) * margin(joint, {y, *rest})).max()


def densely_connected(edges, nodes, x, y):
    """Shpitser, Evans and Richardson's condition for a pair to have no nested constraint."""

    def district(node, within):
        hidden = [(a, b) for a, mark, b in edges if mark == "<->" and {a, b} <= within]
        return oracles.closure(hidden + [pair[::-1] for pair in hidden], [node])

    def closure(kept):
        """What is left once every other node that can be fixed has been."""
        left = set(nodes)
        for _ in nodes:
            for v in sorted(left - kept):
                inside = [edge for edge in edges if {*edge[::2]} <= left]
                if district(v, left) & oracles.descendants(inside, [v]) == {v}:
                    left.remove(v)
        return left

    return y in district(x, closure({x, y})) or any(
        (a, "->", child) in edges for a, b in ((x, y), (y, x)) for child in closure({b})
    )


def compare(seed):
    graph, order = random_admg(random.Random(seed), 5 + seed % 2, 4)
    found = list(wf.verma_constraints(graph))
    for constraint in found:
        assert gap(constraint, joint_of(graph, seed), graph.nodes) < 1e-12, (graph, constraint)
    plain = {frozenset(each[:2]) for each in wf.implied_independencies(graph)}
    expected = {
        frozenset((x, y))
        for x, y in combinations(order, 2)
        if x not in graph.adjacent(y)
        and {x, y} not in plain
        and not densely_connected(graph.edges, order, x, y)
    }
    assert {frozenset(each[:2]) for each in found} == expected, graph
    return len(found)


def test_the_listing_agrees_with_enumerated_models_and_misses_no_pair():
    assert sum(map(compare, range(120))) > 15


def test_the_verma_graph():
    graph = wf.Graph("A -> B -> C -> D; B <-> D")
    (constraint,) = wf.verma_constraints(graph)
    assert str(constraint) == "A ⊥ D | do(C)" and constraint.rounds == ((("C", ("B",)),),)
    assert list(wf.implied_independencies(graph)) == [("A", "C", {"B"})]
    wider = wf.Graph("A -> B -> C -> D; B <-> D; A -> D")
    assert gap(constraint, joint_of(wider, 0), wider.nodes) > 1e-5
    assert list(wf.verma_constraints("A -> B -> C -> D; B <- U -> D; U [latent]")) == [constraint]
    assert not list(wf.verma_constraints(graph.pag()))
