"""A verdict on a class must be right for each of its members."""

import random
from collections import Counter
from dataclasses import replace
from itertools import combinations, product

import pytest

import whyfore as wf
from tests.graph import oracles
from tests.graph.oracles import random_graph
from tests.identification.enumeration import Units, random_admg, random_effect
from whyfore.graph.orientation import meek
from whyfore.identification.equivalence.hedged import hedged_member
from whyfore.identification.evidence import Evidence

# L is both an effect of one treatment and a confounder of the other.
BEYOND_ADJUSTMENT = "A -> X1; B -> X1; X1 -> L -> X2 -> Y; L <-> Y; C -> L; D -> X2"


def assert_true_in(graph, result, seed):
    units = Units(graph, dict.fromkeys(graph.nodes, 2), seed)
    assert units.value(result.formula) == pytest.approx(units.value(result.query)), (graph, result)


def assert_models_differ(result, names):
    """The two models give the same table and different answers. Returns their graphs."""
    models = result.counterexample()
    for values in list(product((0, 1), repeat=len(names)))[:: 1 + 2 * (len(names) > 3)]:
        cell = f"P({', '.join(f'{name}={value}' for name, value in zip(names, values))})"
        assert float(models[0].query(cell)) == pytest.approx(float(models[1].query(cell)))
    assert abs(models[0].query(result.query) - models[1].query(result.query)) > 1e-10
    return [model.graph for model in models]


def compare_with_dags(seed, verdicts):
    rng = random.Random(seed)
    dag = random_graph(rng, 5 + seed % 7 // 6, 0.5)
    order, levels = list(dag.topological_order()), dict.fromkeys(dag.nodes, 2)
    query = random_effect(rng, order, levels, seed % 3)[0]
    query = f"ETT({order[seed % 4]}, {order[-1]})" if seed % 10 == 0 else query
    known = [(a, b) for a, _, b in dag.edges if seed % 2 and rng.random() < 0.2]
    graph = meek(dag.cpdag(), known)
    members = list(graph.dags())
    try:
        result = wf.identify(graph, query)
    except wf.WhyforeError as refusal:
        assert seed % 10 == 0 and "different formulas" in str(refusal)
        return
    verdicts[result.identifiable, len(members) > 1] += 1
    if result.identifiable:
        assert result.verify(), (graph, query)
        for member in rng.sample(members, min(len(members), 3)):
            assert_true_in(member, result, seed)
        verdicts["exchanged"] += (
            len(members) > 1 and result.steps[:1] != () and (result.steps[0].rule == "rule 2")
        )
        return
    assert result.witness.edge in graph.edges and result.witness.edge[1] == "--"
    for own in assert_models_differ(result, order):
        assert any(set(own.edges) <= set(member.edges) for member in members)
    names = result.smallest_experiment()
    settled = wf.identify(graph, query, [names])
    assert names and settled.verify()
    for member in members[:4]:
        assert_true_in(member, settled, seed)


def test_an_effect_in_a_pdag_is_identifiable_just_when_its_members_agree():
    verdicts = Counter()
    for seed in range(110):
        compare_with_dags(seed, verdicts)
    assert min(verdicts[True, True], verdicts[False, True]) > 18 and verdicts["exchanged"]


def with_knowledge(rng, pag, mag):
    """The PAG with the true marks on one of its edges that has a circle."""
    if not (open_pairs := [{a, b} for a, mark, b in pag.edges if "o" in mark]):
        return pag
    pair = rng.choice(open_pairs)
    edges = [e for e in pag.edges if {*e[::2]} != pair] + [
        e for e in mag.edges if {*e[::2]} == pair
    ]
    return wf.Graph.from_edges(edges, pag.nodes, kind="pag")


def compare_with_structure(seed, verdicts, size=6):
    """A yes holds in the structure behind the class, and a no has a structure of the class."""
    rng = random.Random(seed)
    truth, order = random_admg(rng, size, 3)
    if seed % 2:
        truth = random_graph(rng, size, 0.35, confounding=0.08)
        order = list(truth.topological_order())
    kind = ("pag", "mag", "pag", "knowledge", "pag")[seed % 5]
    graph = truth.mag() if kind == "mag" else truth.pag()
    graph = with_knowledge(rng, graph, truth.mag()) if kind == "knowledge" else graph
    for conditions in 0, 0, 1, 2:
        query = random_effect(rng, order, dict.fromkeys(order, 2), conditions)[0]
        try:
            result = wf.identify(graph, query)
        except wf.WhyforeError as refusal:
            assert kind == "knowledge" and "No estimand was found" in str(refusal), (graph, query)
            verdicts["undecided"] += 1
            continue
        beyond = any(step.rule.startswith("rule") for step in result.steps)
        verdicts[kind, "calculus" if beyond else result.identifiable] += 1
        if result.identifiable:
            assert result.verify(), (graph, query)
            assert_true_in(truth, result, seed)
            continue
        assert result.witness.edge in graph.edges
        member, _ = hedged_member(graph, result.query, Evidence(), result.witness.edge[::2])
        assert member.pag() == truth.pag() and (kind != "mag" or member.mag() == graph)
        assert not wf.identify(member, query)
        if seed % 8 == conditions:
            assert_models_differ(result, order[:3])
            settled = wf.identify(graph, query, [result.smallest_experiment()])
            assert settled.verify()
            assert_true_in(truth, settled, seed)


def test_a_verdict_on_an_ancestral_graph_is_shown_by_its_structures():
    verdicts = Counter()
    for seed in range(40):
        compare_with_structure(seed, verdicts)
    assert all(verdicts[k, v] for k in ("pag", "mag") for v in (True, False, "calculus"))


def compare_on_joint_outcomes(seed):
    """Hidden causes among many outcomes make IDP divide and sum, where one rule will not do."""
    rng = random.Random(seed)
    core = random_graph(rng, 6, 0.25, confounding=0.3).mag()
    order = core.topological_order()
    x = rng.sample(order[:-1], 1 + seed % 2)
    y = [name for name in order if name not in x and (name == order[-1] or rng.random() < 0.6)]
    truth = wf.Graph.from_edges(core.edges, core.nodes)
    graph = truth.pag() if seed % 3 else core
    result = wf.identify(graph, f"P({'=1, '.join(y)}=1 | do({'=0, '.join(x)}=0))")
    if not result:
        assert hedged_member(graph, result.query, Evidence(), result.witness.edge[::2])
        return False
    assert result.verify(), (graph, result)
    if nested := sum(step.rule == "probability" for step in result.steps) > 2:
        assert_true_in(truth, result, seed)
    return nested


def test_idp_on_joint_outcomes_with_many_hidden_causes():
    nesting = [1279, 1458, 2172]  # about one graph in 700 needs it
    assert sum(map(compare_on_joint_outcomes, [*range(100), *nesting])) >= len(nesting)


def structures(pag, mag):
    """Every ADMG with the PAG and with its adjacencies."""
    for edges in oracles.equivalent_mags(mag, selection=False):
        arrows = [(a, "<->", b) for a, mark, b in edges if mark == "->"]
        for size in range(len(arrows) + 1):
            for hidden in combinations(arrows, size):
                member = wf.Graph.from_edges([*edges, *hidden], pag.nodes)
                if oracles.brute_mag(member) == wf.Graph.from_edges(edges, pag.nodes, kind="mag"):
                    yield member


def compare_with_all_structures(seed):
    rng = random.Random(seed)
    truth = random_graph(rng, 4, 0.5, confounding=0.1)
    pag, order = truth.pag(), list(truth.topological_order())
    if len(pag.edges) > 4:
        return
    members = list(structures(pag, truth.mag()))
    assert members
    for conditions in 0, 0, 1:
        query = random_effect(rng, order, dict.fromkeys(order, 2), conditions)[0]
        if result := wf.identify(pag, query):
            for member in members:
                assert_true_in(member, result, seed)
        else:
            assert not all(wf.identify(member, query) for member in members)


def test_a_verdict_on_a_pag_agrees_with_every_structure():
    for seed in range(10):
        compare_with_all_structures(seed)


def test_the_checker_refuses_a_step_that_fails_in_some_member():
    dag = wf.Graph("Z -> X -> Y; Z -> Y; W -> Y")
    proof = wf.identify(dag, "P(Y | do(X), Z)")
    assert proof.verify()
    for graph in dag.pag(), dag.mag():  # X -> Y is not visible
        assert not replace(proof, _graph=graph).verify()
    assert not replace(wf.identify("X -> Y", "P(Y | do(X))"), _graph=wf.Graph("X -- Y")).verify()


def test_a_pag_gives_an_effect_that_no_adjustment_does():
    truth = wf.Graph(BEYOND_ADJUSTMENT)
    assert not list(wf.adjustment_sets(truth.pag(), ["X1", "X2"], "Y"))
    result = wf.identify(truth.pag(), "E[Y | do(X1=1, X2=0)]")
    assert result.verify()
    assert_true_in(truth, result, 0)
    for place, step in enumerate(result.steps):
        if step.separation:
            forged = replace(step, separation=replace(step.separation, into=("A",)))
            steps = (*result.steps[:place], forged, *result.steps[place + 1 :])
            assert not replace(result, steps=steps).verify()


def test_a_subgroup_that_the_treatment_cannot_cause_is_a_condition():
    pag = "A o-> X; B o-> X; X -> Y"
    result = wf.identify(pag, "ATE(X, Y | A=1)")
    assert result.verify()
    assert_true_in(wf.Graph("A <-> X; B -> X -> Y"), result, 0)
    assert not replace(result, _graph=wf.Graph("A o-o X; X -> Y; B o-> Y")).verify()
    with pytest.raises(wf.WhyforeError, match="in one world"):
        wf.identify(pag, "ATE(A, Y | X=1)")


def test_an_inequality_in_a_class():
    pag = wf.Graph("A -> X1; B -> X1; X1 -> L -> X2 -> Y; L -> Y; D -> X2").pag()
    result = wf.identify(pag, "P(Y > 0 | do(X1=1, X2=1))")
    assert result.verify() and "P(Y > 0 | X2=1, L)" in str(result.formula)
    with pytest.raises(wf.WhyforeError, match="no inequality"):
        wf.identify("X -- Y", "P(Y > 2 | do(X=1))").counterexample()


def test_a_conditional_effect_is_decided_in_a_class_too_large_to_list():
    clique = "; ".join(f"{a} -- {b}" for a, b in combinations([*"ABCDEFGH", "X"], 2))
    graph = wf.Graph(f"{clique}; X -> Y <- W")
    assert str(wf.identify(graph, "P(Y | do(X), A)").formula) == "P(Y | X, A)"
    assert wf.identify(graph, "P(Y | do(X), A)").verify()
    assert not wf.identify(graph, "P(B | do(X), A)")


@pytest.mark.parametrize("graph", ["X -- Y", "mag { X -> Y }", "X o-> Y"])
def test_an_edge_of_unknown_kind_bars_the_effect_but_not_seeing(graph):
    result = wf.identify(wf.Graph(graph), "ATE(X, Y)")
    assert not result.identifiable
    assert "between X and Y" in str(result.witness)
    assert result.witness.edge == wf.Graph(graph).edges[0]
    assert_models_differ(result, "XY")
    assert result.smallest_experiment() == ("X",)
    assert wf.identify(wf.Graph(graph), "P(Y | X)").verify()
    assert wf.identify(wf.Graph(graph), "ATE(X, Y)", [["X"]]).verify()


def test_only_the_treatment_in_doubt_need_be_randomised():
    result = wf.identify("X -- M; M -> Y <- Z", "P(Y | do(X=high, Z=1))")
    assert result.smallest_experiment() == ("X",)
    first, second = result.counterexample()
    assert abs(first.query("P(Y=1 | do(X=high))") - second.query("P(Y=1 | do(X=high))")) > 0.05


def test_a_class_with_one_member_is_that_member():
    assert (
        str(wf.identify(wf.Graph("cpdag { X -> Y <- Z }"), "E[Y[X=1] | X=0]").formula)
        == "E[Y | X=1]"
    )
