"""Published formulas, worked examples, and what is refused."""

import json
import pickle
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest

import whyfore as wf
from tests.identification.enumeration import Units
from whyfore.identification.proof.witness import Conflict, Hedge

BACK_DOOR, FRONT_DOOR = "Z -> X -> Y; Z -> Y", "X -> M -> Y; X <-> Y"
NAPKIN, BOW = "W -> Z -> X -> Y; W <-> X; W <-> Y", "X -> Y; X <-> Y"
# Distant causes, a side effect, another cause and an effect of the outcome, and a stranger.
CLUTTER = "; A -> B -> X; C -> Y; A <-> B; X -> D; Y -> E; D <-> E; F -> G; F <-> Y"
EFFECT = "P(Y | do(X))"
TEXTBOOK = {
    BACK_DOOR: "Σ_{Z} P(Y | X, Z) P(Z)",
    "Z -> X -> M -> Y; Z -> Y": "Σ_{Z} P(Y | X, Z) P(Z)",
    "Z -> X -> Y; Z -> Y; V -> X; V -> Y; V -> Z": "Σ_{V, Z} P(Y | X, V, Z) P(V, Z)",
    FRONT_DOOR: "Σ_{M} P(M | X) Σ_{X'} P(Y | M, X') P(X')",
    "X -> M -> N -> Y; X <-> Y": "Σ_{M} P(M | X) Σ_{X'} P(Y | M, X') P(X')",
    "X -> M -> Y; U -> X; U -> Y; U [latent]": "Σ_{M} P(M | X) Σ_{X'} P(Y | M, X') P(X')",
    "X -> M -> Y; X -> R -> Y; X <-> Y": "Σ_{M, R} P(M, R | X) Σ_{X'} P(Y | M, R, X') P(X')",
    NAPKIN: "(Σ_{W} P(Y, X | Z, W) P(W)) / (Σ_{W} P(X | Z, W) P(W)), for any Z",
}


def identify(graph, query, *data, **options):
    result = wf.identify(wf.Graph(graph), query, *data, **options)
    assert result.verify() == result.identifiable
    return result


@pytest.mark.parametrize("clutter", ["", CLUTTER])
@pytest.mark.parametrize("graph", TEXTBOOK)
def test_known_graphs_print_in_their_known_forms(graph, clutter):
    assert str(identify(graph + clutter, EFFECT).formula) == TEXTBOOK[graph]


@pytest.mark.parametrize(
    ("graph", "query", "formula"),
    [
        ("A -> C <- B", "P(A | do(C))", "P(A)"),
        ("A -> L -> B -> Y; A -> Y; L -> Y", "P(Y | do(A, B))", "Σ_{L} P(Y | A, L, B) P(L | A)"),
        (BACK_DOOR, "P(Y[x]=y | x')", "Σ_{Z} P(Y=y | Z, X=x) P(Z | X=x')"),
        (BACK_DOOR + CLUTTER, "P(Y[x]=y | x')", "Σ_{Z} P(Y=y | Z, X=x) P(Z | X=x')"),
        (FRONT_DOOR, "E[Y[X=0] | X=1]", "Σ_{M} E[Y | M, X=1] P(M | X=0)"),
        ("X -> M -> Y; X -> Y", "E[Y[X=1, M[X=0]]]", "Σ_{M} E[Y | X=1, M] P(M | X=0)"),
        ("X -> Z -> Y", "P(Y[X=0]=1, X=0, Z=1)", "P(Y=1, X=0, Z=1)"),
        (BOW, "P(Y[X=1]=1 | X=1)", "P(Y=1 | X=1)"),
        (BOW, "P(Y[X=1]=1, Y=0, X=1)", "0"),
        (BOW, "P(X=1 | do(X=1))", "1"),
        # The joint is not identifiable, but the condition is in another ancestral component.
        ("X -> Y; A -> B; A <-> B", "P(Y[X=1]=1 | B[A=0]=1)", "P(Y=1 | X=1)"),
        ("X -> M -> Y; X <-> M", "NDE(X, Y, M)", "0"),
    ],
)
def test_other_known_answers(graph, query, formula):
    assert str(identify(graph, query).formula) == formula


def test_the_napkin_with_numbers():
    """The model's own table, through the formula, gives 0.6 where seeing gives 0.6144."""
    units = Units(wf.Graph(NAPKIN), dict.fromkeys("WZXY", 2), 0)
    u, v, w, z, x, y = np.array(list(product((0, 1), repeat=6))).T
    chances = [
        (w, 0.1 + 0.4 * (u + v)),
        (z, 0.2 + 0.6 * w),
        (x, 0.1 + 0.2 * z + 0.6 * u),
        (y, 0.1 + 0.2 * x + 0.6 * v),
    ]
    units.weights = np.prod([np.where(value, chance, 1 - chance) for value, chance in chances], 0)
    units.term = lambda name, world: dict(zip("WZXY", (w, z, x, y)))[name]
    assert units.value(identify(NAPKIN, "P(Y=1 | do(X=1))").formula) == pytest.approx(0.6)
    assert units.value(identify(NAPKIN, "P(Y=1 | X=1)").formula) == pytest.approx(0.6144, abs=5e-5)


@pytest.mark.parametrize("graph", [BOW, "U [latent]; U -> X -> Y; U -> Y", BOW + CLUTTER])
def test_the_bow_has_a_hedge_and_needs_an_experiment(graph):
    result = identify(graph, EFFECT)
    assert (result.identifiable, result.formula, result.steps) == (False, None, ())
    assert isinstance(result.witness, Hedge)
    assert (result.witness.inner, result.witness.outer) == (("Y",), ("X", "Y"))
    assert result.smallest_experiment() == ("X",)
    assert str(identify(graph, EFFECT, [["X"]]).formula) == EFFECT


@pytest.mark.parametrize(
    ("graph", "query"),
    [("X -> Y", "PN(X, Y)"), ("X -> L -> M -> Y; X -> M; X -> Y; L -> Y", "NDE(X, Y, M)")],
)
def test_a_conflict_is_beyond_every_experiment(graph, query):
    result = identify(graph, query, "all", binary=["X", "Y"])
    assert isinstance(result.witness, Conflict)
    assert (result.witness.variable, set(result.witness.values)) == ("X", {0, 1})
    assert result.smallest_experiment() is None


def test_a_surrogate_experiment():
    graph = "Z -> X -> Y; Z <-> X; Z <-> Y"
    assert not identify(graph, EFFECT)
    assert str(identify(graph, EFFECT, [["Z"]], False).formula) == "P(Y | do(Z), X), for any Z"


def test_without_observations_even_seeing_needs_a_derivation():
    assert not identify("X -> Y", "P(Y)", [["X"]], False)
    assert identify("X -> Y", "P(Y)", [["X"]], False).smallest_experiment() == ()
    assert identify("X -> Y", "P(Y)", [["X"], ["Y"]], False)
    assert identify("X -> Y", "P(Y)", "all", False)
    assert not identify(BOW, "P(Y)", [["X"], ["Y"]], False)


def test_one_experiment_can_need_several_variables_or_not_be_enough():
    apart = identify("A -> B -> C; A <-> B; D -> E -> C; D <-> E", "P(C | do(A, D))")
    assert apart.smallest_experiment() == ("A", "D")
    with pytest.raises(wf.WhyforeError, match="No single experiment"):
        identify("A -> B -> C; A <-> B; B <-> C", "P(B[A=0]=1) * P(C[B=0]=1)").smallest_experiment()


@pytest.mark.parametrize(("graph", "experiments"), [(BOW, [["X"]]), (NAPKIN, [])])
def test_two_levels_are_used_only_when_known(graph, experiments):
    unknown = identify(graph, "ETT(X, Y)", experiments)
    assert not unknown.identifiable
    assert "binary='X'" in str(unknown)
    assert not identify(graph, "ETT(X, Y)", experiments, binary="Y")
    known = identify(graph, "ETT(X, Y)", experiments, binary="X")
    units = Units(wf.Graph(graph), {name: 3 - (name == "X") for name in wf.Graph(graph).nodes}, 1)
    assert units.value(known.formula) == pytest.approx(units.value(known.query), abs=1e-9)
    assert "two levels in X" in str(known)


def test_known_levels_settle_a_contrast():
    result = identify("X -> Y", "ATE(X=drug, Y)", binary={"X": ("placebo", "drug")})
    assert str(result.formula) == "E[Y | X=drug] - E[Y | X=placebo]"


def test_selection_on_the_treatment_is_harmless_and_on_the_outcome_is_refused():
    assert str(identify("X -> Y; X -> S; S [selected]", EFFECT).formula) == "P(Y | X, S=1)"
    among = identify(f"{BACK_DOOR}; Z -> S; S [selected]", "P(Y | do(X), S=1)")
    assert str(among.formula) == "Σ_{Z} P(Y | X, Z, S=1) P(Z | S=1)"
    for graph in ("X -> Y -> S", f"{BACK_DOOR}; Z -> S"):
        with pytest.raises(wf.WhyforeError, match="selected on S"):
            identify(f"{graph}; S [selected]", EFFECT)


def test_a_window_graph_is_not_cut_off_from_its_past():
    graph = '"X(t-1)" -> "X(t)"; "Y(t-1)" -> "Y(t)"; "X(t-1)" -> "Y(t)"'
    formula = identify(graph, "E[Y(t) | do(X(t-1)=1)]").formula
    assert str(formula) == "Σ_{Y(t-1)} E[Y(t) | X(t-1)=1, Y(t-1)] P(Y(t-1))"


def test_long_graphs_have_short_answers():
    chain = wf.Graph.from_edges(
        [*((f"V{i}", f"V{i + 1}") for i in range(2000)), ("V0", "<->", "V2000")]
    )
    result = wf.identify(chain, "P(V2000 | do(V0))")
    assert str(result.formula) == "Σ_{V1} P(V1 | V0) Σ_{V0'} P(V2000 | V1, V0') P(V0')"
    assert result.verify()


def nested_napkins(depth):
    names = [*(f"{letter}{i}" for i in range(depth, 0, -1) for letter in "WZ"), "X", "Y"]
    hidden = [f"W{i} <-> Y; W{i} <-> {f'Z{i - 1}' if i > 1 else 'X'}" for i in range(1, depth + 1)]
    return "; ".join([" -> ".join(names), *hidden])


def test_nested_ratios_are_right_and_refused_when_too_deep():
    graph = wf.Graph(nested_napkins(2))
    result, units = (
        identify(str(graph), "E[Y | do(X=1)]"),
        Units(graph, dict.fromkeys(graph.nodes, 2), 0),
    )
    assert units.value(result.formula) == pytest.approx(units.value(result.query), abs=1e-9)
    assert identify(nested_napkins(4), EFFECT)
    with pytest.raises(wf.WhyforeError, match="nests 30 ratios"):
        identify(nested_napkins(30), EFFECT)


@pytest.mark.parametrize("graph", [NAPKIN, BOW])
def test_a_result_prints_and_travels(graph):
    result = identify(graph.replace("Y", '"<b>Y&"'), 'ATE(X, "<b>Y&")')
    assert json.loads(json.dumps(result.to_dict()))["identifiable"] == (graph == NAPKIN)
    assert pickle.loads(pickle.dumps(result)) == result
    assert "<b>" not in result._repr_html_()
    for step in result.steps:
        assert step.equation in result.derivation() and step.reason in str(step)
        for written in filter(None, (step, step.separation)):
            assert "<b>Y&" in "".join(
                ElementTree.fromstring(written.mathml()).itertext()
            ) or "Y" not in str(written)
            assert "Y&" not in written.latex()


@pytest.mark.parametrize(
    ("graph", "query", "options", "words"),
    [
        ("smoking -> Y", "P(Y | do(smokng))", {}, "did you mean 'smoking'"),
        ("U -> Y; U [latent]", "P(Y | do(U))", {}, "U is latent"),
        ("X -> Y -> S; S [selected]", "P(S=1 | X)", {}, "only be the condition S=1"),
        (BOW, "P(Y=1 | X=0, X=1)", {}, "contradict"),
        (BOW, "P(X=1 | do(X))", {}, "leaves it open"),
        (BOW, "P(Y[x, x'])", {}, "twice"),
        (BOW, EFFECT, {"experiments": "X"}, "experiments lists"),
        (BOW, EFFECT, {"experiments": None}, "experiments lists"),
        (BOW, EFFECT, {"experiments": [[1]]}, "strings"),
        (BOW, EFFECT, {"experiments": [["Q"]]}, "'Q' is not a node"),
        (BOW, EFFECT, {"observational": False}, "no data"),
        (BOW, EFFECT, {"observational": "no"}, "True or False"),
        (BOW, EFFECT, {"binary": "Q"}, "'Q' is not a node"),
        (BOW, EFFECT, {"binary": {"X": (1, 1)}}, "two different levels"),
        (BOW, EFFECT, {"binary": {"X": ([], [1])}}, "two different levels"),
        (BOW, "P(Y[X=0], Y[X=1], X=2)", {"binary": "X"}, "said to be binary"),
    ],
)
def test_bad_questions_are_refused_by_name(graph, query, options, words):
    with pytest.raises(wf.WhyforeError, match=words):
        wf.identify(wf.Graph(graph), query, **options)


def test_a_cycle_is_refused_by_naming_it():
    cyclic = wf.Graph.from_edges([("X", "Y"), ("Y", "X")], kind="cyclic")
    with pytest.raises(wf.WhyforeError, match="cycle"):
        wf.identify(cyclic, EFFECT)
    with pytest.raises(wf.WhyforeError, match="Expected a Graph"):
        wf.identify(["X -> Y"], EFFECT)


def test_typesetting_gives_a_long_list_one_letter_and_lets_lines_break():
    names = ("age", "race", "sex", "weight")
    graph = "; ".join(["X -> Y", *(f"{name} -> X; {name} -> Y" for name in names)])
    formula, steps, legend = identify(graph, "ATE(X, Y)").typeset()
    assert legend == {"Z": names}
    pieces = ["".join(piece.itertext()) for piece in ElementTree.fromstring(f"<p>{formula}</p>")]
    assert pieces == ["∑ZE[Y|X=1,Z]P(Z)", "−∑ZE[Y|X=0,Z]P(Z)"]
    assert "rule 2: Y ⊥ X | Z without the edges out of X" in [reason for _, reason in steps]
    assert not any("race" in equation + reason for equation, reason in steps)
    assert identify(FRONT_DOOR, EFFECT).typeset().legend == {}


def test_typesetting_sets_fractions_apart_and_takes_no_variables_letter():
    napkin = identify("W -> Z -> X -> Y; W <-> X; W <-> Y", "ATE(X, Y)").typeset().formula
    line = ElementTree.fromstring(f"<p>{napkin}</p>")
    fenced = [row for row in line.iter() if [part.tag[-2:] for part in row] == ["mo", "ac", "mo"]]
    assert len(fenced) == napkin.count("<mfrac>") == 2
    assert [*identify("{a b c} -> {Z W}; Z -> W", "ATE(Z, W)").typeset().legend] == ["C"]
