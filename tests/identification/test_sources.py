"""Identification from stated sources, against enumerated models."""

import random
from collections import Counter
from dataclasses import replace

import pytest

import whyfore as wf
from tests.identification.enumeration import (
    Units,
    random_admg,
    random_effect,
    random_problem,
    source_text,
)
from tests.identification.tian_pearl import is_identifiable
from whyfore.cli.app import main
from whyfore.identification.evidence import Evidence, read_sources
from whyfore.identification.proof.witness import Untransportable
from whyfore.query.syntax import Probability, Symbol, atoms


def shows(source, atom):
    """Whether a source's table holds every cell that a term needs."""
    outcomes, actions, conditions = source
    y = atom.outcomes if isinstance(atom, Probability) else [(atom.term.variable, Symbol(""))]
    above, below = ({item[0]: item[1] for item in part} for part in ((*y, *atom.given), atom.given))
    fixed = {name: v for part in source for name, v in part.items() if v is not None}

    def has(cell):
        values = cell | dict(atom.do)
        listed = conditions.keys() <= cell.keys() <= {*outcomes, *conditions}
        return listed and all(values.get(name) == v for name, v in fixed.items())

    is_one = below.keys() == conditions.keys()
    return dict(atom.do).keys() == actions.keys() and has(above) and (is_one or has(below))


def assert_right(result, graph, levels, sources, seed):
    case = f"{graph!r} {[*map(source_text, sources)]}: {result}"
    assert all(any(shows(s, atom) for s in sources) for atom in atoms(result.formula)), case
    assert result.verify(), case
    units = Units(graph, levels, seed)
    try:
        truth = units.value(result.query)
    except ZeroDivisionError:
        return  # conditions from several worlds can be impossible in one model
    assert units.value(result.formula) == pytest.approx(truth, abs=1e-9), case


def problems(kind, seeds):
    for seed in seeds:
        graph, levels, query, sources = random_problem(random.Random(f"{kind} {seed}"), kind)
        try:
            result = wf.identify(graph, query, sources=[*map(source_text, sources)])
        except wf.WhyforeError as refusal:
            assert "contradict" in str(refusal)
        else:
            yield result, graph, levels, sources, seed


@pytest.mark.parametrize("kind", ["populations", "experiments", "any"])
def test_formulas_use_only_the_sources_and_have_the_query_s_value(kind):
    verdicts = Counter()
    for result, *case in problems(kind, range(150)):
        verdicts[result.identifiable] += 1
        assert result.proved or kind == "any"
        if result:
            assert_right(result, *case)
    assert min(verdicts[True], verdicts[False]) > 20


def assert_counterexample(result, graph, sources, cells=3):
    """The models fit the graph, agree on random cells of each source, and differ on the query."""
    first, second = result.counterexample()
    case = f"{graph!r} {[*map(source_text, sources)]}: {result.query}"
    for model in (first, second):
        assert set(model.variables) == set(graph.observed), case
        assert {(frozenset(e[::2]) if e[1] == "<->" else e) for e in model.graph.edges} <= {
            (frozenset(e[::2]) if e[1] == "<->" else e) for e in graph.edges
        }, case
    for row in first.sample(cells).to_dict("records"):
        for source in sources:
            cell = source_text(
                [{n: int(row[n]) if v is None else v for n, v in part.items()} for part in source]
            )
            assert first.query(cell) == pytest.approx(second.query(cell), rel=1e-10), case
    answers = first.query(result.query), second.query(result.query)
    assert answers[0].exact and abs(answers[0] - answers[1]) > 1e-6, case


@pytest.mark.parametrize("kind", ["populations", "experiments", "any"])
def test_every_proved_no_has_a_counterexample(kind):
    noes = [case for case in problems(kind, range(60)) if not case[0]]
    proved = [case for case in noes if case[0].proved]
    assert len(proved) > max(10, 0.9 * len(noes))
    for result, graph, _, sources, _ in proved:
        assert_counterexample(result, graph, sources, 1)


def test_the_search_decides_as_the_id_algorithm_when_the_joint_comes_in_pieces():
    verdicts = Counter()
    for seed in range(100):
        rng = random.Random(seed)
        graph, order = random_admg(rng, rng.randint(4, 6), 5)
        levels, names = dict.fromkeys(order, 2), rng.sample(order, len(order))
        query, x, y, w = random_effect(rng, order, levels, seed % 2)
        sources = [({name: None}, {}, dict.fromkeys(names[:at])) for at, name in enumerate(names)]
        result = wf.identify(graph, query, sources=[*map(source_text, sources)])
        assert result.identifiable == is_identifiable(graph, x, y, w)
        verdicts[result.identifiable] += 1
        if result:
            assert_right(result, graph, levels, sources, seed)
    assert min(verdicts.values()) > 10


TRIAL_AND_SURVEY = ["P(Y, Z | do(X), S=1)", "P(Z | S=0)"]
TRANSPORTED = "Σ_{Z} P(Y | do(X), Z, S=1) P(Z | S=0)"


@pytest.mark.parametrize(
    ("graph", "query", "sources", "formula"),
    [
        ("S -> Z -> Y; Z -> X -> Y; X <-> Y", "P(Y | do(X), S=0)", TRIAL_AND_SURVEY, TRANSPORTED),
        ("Z -> S -> X -> Y; Z -> Y; Z <-> Y", "P(Y | do(X), S=0)", TRIAL_AND_SURVEY, TRANSPORTED),
        (  # Pearl and Bareinboim's mediator that differs between the populations
            "X -> Z -> Y; X -> Y; S -> Z; X <-> Y",
            "P(Y | do(X), S=0)",
            ["P(Y, Z | do(X), S=1)", "P(X, Z, Y | S=0)"],
            "Σ_{Z} P(Y | do(X), Z, S=1) P(Z | X, S=0)",
        ),
        (
            "Z -> X -> Y; Z -> Y; Z -> S; S [selected]",
            "P(Y | do(X))",
            ["P(X, Y, Z | S=1)", "P(Z)"],
            "Σ_{Z} P(Y | X, Z, S=1) P(Z)",
        ),
        ("X -> M -> Y", "P(Y | do(X))", ["P(X, M)", "P(M, Y)"], "Σ_{M} P(Y | M) P(M | X)"),
        (  # a case-control study, with the prevalence
            "X -> Y -> S",
            "P(Y | do(X))",
            ["P(X, Y | S=1)", "P(Y)"],
            "P(X | Y, S=1) P(Y) / (Σ_{Y'} P(X | Y', S=1) P(Y'))",
        ),
        (
            "Z -> S; Z -> X -> Y; Z -> Y",
            "E[Y[X=0] | X=1, S=0]",
            ["P(Y, Z | do(X), S=1)", "P(X, Z | S=0)"],
            "Σ_{Z} E[Y | do(X=0), Z, S=1] P(Z | X=1, S=0)",
        ),
        (
            "S -> Z -> Y; X -> Y",
            "P(Y > 0 | do(X=1), S=0)",
            TRIAL_AND_SURVEY,
            "Σ_{Z} P(Y > 0 | do(X=1), Z, S=1) P(Z | S=0)",
        ),
    ],
)
def test_the_textbook_formulas(graph, query, sources, formula):
    result = wf.identify(graph, query, sources=sources)
    assert str(result.formula) == formula and result.verify() and result.proved
    assert len(result.typeset().steps) == len(result.steps)


def test_a_source_says_nothing_of_other_values():
    bow, arms = "X -> Y; X <-> Y", ["P(Y | do(X=1))", "P(Y | do(X=0))"]
    assert wf.identify(bow, "P(Y | do(X=1))", sources=arms[0])
    assert "value of X is not" in str(wf.identify(bow, "ATE(X, Y)", sources=arms[0]))
    assert wf.identify(bow, "ATE(X, Y)", sources=arms)
    assert not wf.identify(bow, "P(Y | do(X))", sources=arms)
    assert wf.identify(bow, "P(Y | do(X))", sources=arms, binary="X").verify()


def test_a_query_that_names_no_population_is_told_so():
    result = wf.identify("S -> Z -> Y; X -> Y", "P(Y | do(X))", sources=TRIAL_AND_SURVEY)
    assert not result and result.proved
    assert [(note.code, *note.variables) for note in result.notes] == [("population-unnamed", "S")]


def test_whole_sources_are_the_same_as_experiments():
    graph, query = "Z -> X -> Y; Z <-> X; Z <-> Y", "P(Y | do(X))"
    stated = wf.identify(graph, query, sources=["P(X, Y, Z)", "P(X, Y | do(Z))"])
    assert stated and stated == wf.identify(graph, query, [["Z"]])


def test_the_search_recovers_from_selected_rows_where_the_routes_do_not():
    graph = wf.Graph("S -> X -> M -> Y; X <-> Y; S [selected]")
    result = wf.identify(graph, "P(Y=1 | do(X=1))")
    units = Units(graph, dict.fromkeys("SXMY", 2), 0)
    assert result.verify() and all(atom.selected == ("S",) for atom in atoms(result.formula))
    assert units.value(result.formula, seen=True) == pytest.approx(units.value(result.query))


def test_the_checker_refuses_a_term_that_no_source_gives():
    result = wf.identify("S -> Z -> Y; X -> Y", "P(Y | do(X), S=0)", sources=TRIAL_AND_SURVEY)
    trial, survey = TRIAL_AND_SURVEY
    for sources in (
        [trial, "P(Z | S=2)"],
        [trial, "P(Z=1 | S=0)"],
        [trial, "P(Z | X, S=0)"],
        ["P(Y, Z | do(X=1), S=1)", survey],
        ["P(Y | do(X), S=1)", survey],
        ["P(X, Y, Z | S=1)", survey],
    ):
        other = Evidence((), sources=read_sources(sources))
        assert not replace(result, _evidence=other).verify()


def test_many_covariates_are_searched_as_clusters():
    names = ", ".join(covariates := [f"Z{number}" for number in range(30)])
    graph = "; ".join(["X -> Y; Z0 -> Z1", *(f"{z} -> S; {z} -> X; {z} -> Y" for z in covariates)])
    sample = f"P(X, Y, {names} | S=1)"
    weighted = wf.identify(graph, "P(Y | do(X))", sources=[sample, f"P(S=1 | {names})"])
    assert weighted.verify() and len(atoms(weighted.formula)) <= 5
    with pytest.raises(wf.WhyforeError, match="at most 12 variables, where this has 33"):
        wf.identify(graph, "P(Y | do(X))", sources=[sample, "P(Z0)"])


def test_a_no_says_whether_it_is_proved_and_is_saved_so(tmp_path):
    differs = wf.identify(
        "S -> Y; S -> Z -> Y; X -> Y", "ATE(X, Y | S=0)", sources=TRIAL_AND_SURVEY
    )
    assert differs.proved and "is not identifiable" in str(differs)
    # Both shares sum to 1, but only for a Y that is binary, and so no two such models differ.
    total = "P(Y=1 | do(X=1)) + P(Y=0 | do(X=1))"
    missed = wf.identify("X -> Y; X <-> Y", total, binary="Y")
    assert not missed and not missed.proved and "does not prove" in str(missed)
    for result in (differs, missed):
        wf.save_result(result, tmp_path / "result.json")
        saved = wf.read_result(tmp_path / "result.json")
        assert (saved.proved, str(saved)) == (result.proved, str(result))
        assert saved.to_frame().equals(result.to_frame())


def test_a_population_s_own_mechanism_is_a_proved_no_at_any_size():
    names = ", ".join(covariates := [f"Z{number}" for number in range(15)])
    graph = "; ".join(["{X S} -> Y", *(f"{z} -> S; {z} -> Y" for z in covariates)])
    sources = [f"P(X, Y, {names} | S=1)", f"P({names} | S=0)"]
    result = wf.identify(graph, "ATE(X, Y | S=0)", sources=sources)
    assert not result and result.proved and result.witness.edge == ("S", "->", "Y")
    assert "S points at Y" in str(result) and "can be asked about S=1" in str(result)
    hidden = wf.identify(graph + "; X <-> Y", "ATE(X, Y | S=0)", sources=sources)
    assert "can be asked" not in str(hidden)


def untransportable(seeds):
    """Problems whose population may have causes, and whose sources may lack variables."""
    for seed in seeds:
        rng = random.Random(seed)
        graph, order = random_admg(rng, rng.randint(4, 5), 2)
        y, (x, s) = order[-1], rng.sample(order[:-1], 2)
        sources = []
        for value in 1, 0, rng.choice([1, None]):
            do = {x: None} if rng.random() < 0.4 else {}
            seen = [
                n for n in order if n not in (s, *do) and rng.random() < (0.9 if value else 0.4)
            ]
            sources += [(dict.fromkeys(seen), do, {} if value is None else {s: value})] * bool(seen)
        query = rng.choice([f"ATE({x}, {y} | {s}=0)", f"P({y}=1 | do({x}=1), {s}=0)"])
        result = wf.identify(graph, query, sources=[*map(source_text, sources)] or f"P({x})")
        if isinstance(result.witness, Untransportable) and result.proved:
            yield result, graph, sources


def test_what_cannot_be_carried_over_has_a_counterexample():
    marks = set()
    for result, graph, sources in untransportable(range(170, 230)):
        marks.add(result.witness.edge[1])
        assert_counterexample(result, graph, sources, 1)
    assert marks == {"->", "<-", "<->"}


def test_a_difference_of_equal_terms_is_no_proved_no():
    nil = "E[Y | do(X=1), S=0] - E[Y | X=1, S=0]"
    assert not wf.identify("{X S} -> Y", nil, sources="P(X, Y | S=1)").proved
    assert wf.identify("{X S} -> Y; X <-> Y", nil, sources="P(X, Y | S=1)").proved


@pytest.mark.parametrize(
    ("text", "query"), [("X -> Y -> S", "OR(X, Y)"), ("{X Z} -> Y; {Y Z} -> S", "OR(X, Y | Z=1)")]
)
def test_a_case_control_study_gives_the_odds_ratio(text, query):
    graph = wf.Graph(text + "; Z -> X")
    source = "P(X, Y, Z | S=1)"
    units = Units(graph, {"X": 3, "Y": 2, "Z": 2, "S": 2}, 0)
    result = wf.identify(graph, query, sources=source)
    assert result.verify() and units.value(result.formula) == pytest.approx(
        units.value(result.query)
    )
    assert wf.identify(graph.marking(selected=["S"]), query).verify()
    assert not replace(result, _evidence=replace(result._evidence, binary={})).verify()
    assert not wf.identify(graph, query.replace("Y", "Y=1"), sources=source)  # of three levels
    assert not wf.identify(graph, query.replace("OR", "RR"), sources=source)
    assert not wf.identify(text + "; Z -> X -> S", query, sources=source)


def test_a_pag_takes_a_partial_table():
    pag = "A o-> X; B o-> X; X -> Y"
    result = wf.identify(pag, "P(Y | do(X))", sources="P(X, Y)")
    assert str(result.formula) == "P(Y | X)" and result.verify()


def test_experiments_add_to_sources_and_the_smallest_is_found():
    graph, sources = "X -> M -> Y; X <-> M", ["P(M, Y)"]
    assert wf.identify(graph, "P(Y | do(X))", sources=sources).smallest_experiment() == ("X",)
    assert wf.identify(graph, "P(Y | do(X))", [["X"]], sources=sources).verify()


@pytest.mark.parametrize(
    ("sources", "words"),
    [
        (["P(Y | do(X))", "P(Q)"], "'Q' is not a node"),
        (["P(Y, U)"], "U is latent"),
        (["P(Y | "], "source 'P.Y . ' cannot be read"),
        ([3], "source 3 cannot be read"),
        (["E[Y | X]"], "not a distribution"),
        (["P(Y[X=1])"], "not a distribution"),
        (["P(X, Y | X)"], "not a distribution"),
        (["P(Y | X > 1)"], "has an inequality"),
        ([], "sources lists"),
        (3, "sources lists"),
    ],
)
def test_bad_sources_are_refused_by_name(sources, words):
    with pytest.raises(wf.WhyforeError, match=words):
        wf.identify("X -> Y; U -> Y; U [latent]", "P(Y | do(X))", sources=sources)


def test_the_command_takes_sources(capsys):
    trial, survey = TRIAL_AND_SURVEY
    for flags in (["--sources", trial, survey], ["--source", trial, "--source", survey]):
        main(["identify", "S -> Z -> Y; X -> Y", "P(Y | do(X), S=0)", *flags])
        assert TRANSPORTED in capsys.readouterr().out
