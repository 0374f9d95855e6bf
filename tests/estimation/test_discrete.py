"""Identified formulas on discrete tables, against exact models and over repeated samples."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from tests.model.oracles import Enumerated, random_admg, random_query
from whyfore.estimation.discrete.counting import Counting
from whyfore.estimation.inference.intervals import infer
from whyfore.estimation.nuisance.positivity import PositivityViolation
from whyfore.estimation.rows.data import Data
from whyfore.query.effects import expand
from whyfore.query.formula import Sum
from whyfore.query.syntax import Event, Probability, Product, Symbol

FRONT_DOOR = "X -> M -> Y; X <-> Y"
NAPKIN = "W -> Z -> X -> Y; W <-> X; W <-> Y"


def evaluate(table, identification, level, survey=None):
    """Straight from the formula, where `estimate` might choose another estimator."""
    data, query = Data.of(table, survey=survey), expand(identification.query)
    counting = Counting(data, {query: identification.formula})
    reading = infer(data, query, {query: counting.estimate(query)}, level)
    (study,), notes = counting.account().studies, counting.account().notes
    return SimpleNamespace(**reading._asdict(), rows=study.counts.sum(), notes=notes)


def evaluated(table, graph, query, level=None, **options):
    return evaluate(table, wf.identify(wf.Graph(graph), query), level, **options)


def test_random_identified_queries_equal_enumeration_or_name_an_empty_stratum():
    rng, answered, despite_gaps = np.random.default_rng(1), 0, 0
    for case in range(330):
        graph, gaps = random_admg(rng, int(rng.integers(3, 6))), case % 3 == 0
        query = random_query(rng, graph.nodes)
        regimes = [(), (str(rng.choice(graph.nodes)),)][: 1 + case % 2]
        identification = wf.identify(graph, query, regimes[1:])
        if not identification.identifiable:
            continue
        model = Enumerated(graph, rng, levels=2 + (case % 4 == 0), gaps=gaps)
        with np.errstate(all="ignore"):
            truth = model.answer(query)
        try:
            value = evaluate(model.table(regimes), identification, None).value
        except PositivityViolation:
            assert gaps or not np.isfinite(truth), (graph, query)
        else:
            assert value == pytest.approx(truth, abs=1e-9) or not np.isfinite(truth), (graph, query)
            answered, despite_gaps = answered + 1, despite_gaps + gaps
    assert answered > 100
    assert despite_gaps > 10


def test_simpsons_table():
    rows = pd.DataFrame(
        {
            "S": np.repeat(["man", "woman"], 4),
            "T": [1, 1, 0, 0] * 2,
            "R": [1, 0] * 4,
            "n": [81, 6, 234, 36, 192, 71, 55, 25],
        }
    )
    table, cause = wf.read_table(rows, weights="n"), "S -> T -> R; S -> R"
    assert evaluated(table, cause, "P(R=1 | do(T=1))").value == pytest.approx(0.832546, abs=1e-6)
    assert evaluated(table, cause, "ATE(T, R)").value == pytest.approx(0.053671, abs=1e-6)
    crude = evaluated(table, "T -> S -> R; T -> R", "ATE(T, R)", 0.95)
    assert crude.value == pytest.approx(-0.045714, abs=1e-6)
    wald = np.sqrt((273 * 77 + 289 * 61) / 350**3)
    assert crude.standard_error == pytest.approx(wald, rel=0.01)
    assert crude.rows == 700


def test_a_needed_empty_stratum_is_named_and_bounded():
    model = wf.SCM("R = Bernoulli(0.5); D = R; A = R or (not D and Bernoulli(0.5))")
    rows = model.sample(2000)
    with pytest.raises(PositivityViolation) as refusal:
        evaluated(wf.read_table(rows), str(model.graph), "P(A=1 | do(D=1))")
    assert set(refusal.value.note.variables) == {"R", "D"}
    assert "R=0" in str(refusal.value) and "D=1" in str(refusal.value)
    found = wf.estimate(rows, "P(A=1 | do(D=1))", model.graph)
    assert found.value is None
    assert found.bounds == pytest.approx((rows["R"].mean(), 1))


def test_the_napkin_needs_only_one_usable_value_of_its_middle_variable():
    truth = wf.SCM("""
        U ~ Bernoulli(0.5); V ~ Bernoulli(0.5)
        W = Bernoulli(.1 + .4 * U + .4 * V)
        Z = Bernoulli(.2 + .6 * W) * (1 + W * Bernoulli(.5))
        X = Bernoulli(.1 + .2 * (Z > 0) + .6 * U)
        Y = Bernoulli(.1 + .2 * X + .6 * V)
    """)
    found = evaluated(wf.read_table(truth.sample(100_000)), NAPKIN, "P(Y=1 | do(X=1))", 0.99)
    assert found.interval[0] < 0.6 < found.interval[1] < 0.6144


@pytest.mark.parametrize(
    ("graph", "query", "regimes"),
    [
        (FRONT_DOOR, "ETT(X, Y)", [()]),
        (NAPKIN, "ATE(X, Y)", [()]),
        ("Z -> X -> Y; Z <-> X; Z <-> Y", "P(Y=1 | do(X=1)) / P(Y=1 | do(X=0))", [(), ("Z",)]),
    ],
)
def test_the_standard_error_is_the_spread_over_samples(graph, query, regimes):
    rng = np.random.default_rng(0)
    model = Enumerated(graph, rng)
    identification = wf.identify(model.graph, query, regimes[1:])
    cells = model.frame(regimes, 1000)
    found = []
    for _ in range(120):
        drawn = cells.assign(n=rng.poisson(cells["n"]))
        table = wf.read_table(drawn, weights="n", regime="regime", targets=dict(enumerate(regimes)))
        found.append(evaluate(table, identification, 0.9))
    truth, spread = model.answer(query), np.std([one.value for one in found])
    assert np.mean([one.standard_error for one in found]) == pytest.approx(spread, rel=0.2)
    assert np.mean([one.interval[0] <= truth <= one.interval[1] for one in found]) > 0.82


def test_an_arm_with_no_events_still_has_an_interval():
    rows = pd.DataFrame({"X": [1, 0, 0], "Y": [0, 0, 1], "n": [20, 500, 500]})
    found = evaluated(wf.read_table(rows, weights="n"), "X -> Y", "P(Y=1 | do(X=1))", 0.95)
    assert found.value == found.interval[0] == 0
    assert found.interval[1] == pytest.approx(0.1611, abs=0.001)  # Wilson's for 0 of 20


def test_regimes_that_disagree_are_noted():
    rows = pd.DataFrame({"R": [*"oooxx"], "X": [0, 1, 1, 0, 0], "Y": [1, 0, 1, 0, 1]})
    targets = {"o": [], "x": ["X"]}
    table = wf.read_table(
        rows.assign(n=[60, 20, 20, 90, 10]), weights="n", regime="R", targets=targets
    )
    graph, query = wf.Graph("X -> Y; X <-> Y"), "P(Y[X=0]=1 | X=1)"
    found = evaluate(table, wf.identify(graph, query, [["X"]], binary={"X": (0, 1)}), None)
    assert found.value == 0
    assert found.notes[0].code == "out-of-range" and f"{(0.1 - 0.6) / 0.4}" in found.notes[0]


def test_survey_weights_shift_the_value_and_do_not_count_as_rows():
    rows = wf.SCM("X = Bernoulli(.5); Y = Bernoulli(.3 + .4 * X)").sample(4000)
    survey = 1000 * (1 + 3 * rows["X"].to_numpy(float))
    found = evaluated(wf.read_table(rows), "X -> Y", "P(Y=1)", 0.95, survey=survey)
    mean = np.average(rows["Y"], weights=survey)
    assert found.value == pytest.approx(mean)
    error = np.linalg.norm(survey * (rows["Y"] - mean)) / survey.sum()
    assert found.standard_error == pytest.approx(error, rel=0.01)


def test_repeated_rows_of_one_unit_do_not_narrow_the_interval():
    rows = wf.SCM("X = Bernoulli(.5); Y = Bernoulli(.3 + .4 * X)").sample(300).reset_index()
    once = evaluated(wf.read_table(rows[["X", "Y"]]), "X -> Y", "ATE(X, Y)", 0.95)
    often = evaluated(
        wf.read_table(pd.concat([rows] * 4), unit="index"), "X -> Y", "ATE(X, Y)", 0.95
    )
    assert often.standard_error == pytest.approx(once.standard_error, rel=0.1)


def test_a_long_chain_never_builds_its_joint():
    steps = "\n".join(f"M{i + 1} = M{i} xor Bernoulli(0.01)" for i in range(40))
    model = wf.SCM(f"M0 = Bernoulli(0.5)\n{steps}")
    rows = model.sample(3000)
    identification = wf.identify(model.graph, "P(M40=1 | do(M0=1))")
    names = [Symbol(name) for name in rows]
    events = [Event(symbol.variable, symbol) for symbol in names]
    events[0], events[-1] = events[0]._replace(value=1), events[-1]._replace(value=1)
    chain = [Probability((b,), (a,)) for a, b in pairwise(events)]
    formula = Sum(tuple(names[1:-1]), Product(tuple(chain)))
    found = evaluate(
        wf.read_table(rows), SimpleNamespace(query=identification.query, formula=formula), 0.95
    )
    tables = [pd.crosstab(rows[a], rows[b], normalize="index") for a, b in pairwise(rows)]
    assert found.value == pytest.approx(np.linalg.multi_dot(tables)[1, 1], abs=1e-12)
    assert found.interval[0] < (1 + 0.98**40) / 2 < found.interval[1]


def test_too_large_a_query_is_refused_with_its_size():
    names = [f"C{i}" for i in range(40)]
    rows = pd.DataFrame(
        np.random.default_rng(0).integers(2, size=(50, 42)), columns=[*"XY", *names]
    )
    graph = "X -> Y" + "".join(f"; {name} -> X; {name} -> Y" for name in names)
    with pytest.raises(wf.WhyforeError, match=r"too large.* [12],[01]\d\d,\d{3},\d{3},\d{3} cells"):
        evaluated(wf.read_table(rows), graph, "P(Y=1 | do(X=1))")


def test_a_variable_that_is_set_has_that_value():
    rows = wf.SCM("X = Bernoulli(0.5)\nM = Bernoulli(0.2 + 0.5 * X)").sample(99)
    assert wf.estimate(rows, "E[X[X=1]]", wf.Graph("X -> M")).value == 1


@pytest.mark.parametrize("forbidden", [False, True])
def test_a_stratum_that_confounders_leave_empty_is_told_from_one_that_a_rule_empties(forbidden):
    rng, n = np.random.default_rng(0), 1500
    a, b = rng.integers(-2, 3, size=(2, n))
    x = rng.random(n) < 1 / (1 + np.exp(-1.2 * (a + b)))
    x &= (a != -2) | (b != -2)  # its propensity score is 0.008
    x &= ~(forbidden & (a == 0) & (b == 0))
    frame = pd.DataFrame({"A": a, "B": b, "X": 1 * x, "Y": x + a + b + rng.normal(size=n)})
    table = wf.read_table(frame, types={"A": "nominal", "B": "nominal"})
    if forbidden:
        with pytest.raises(PositivityViolation, match="A = 0 and B = 0"):
            wf.estimate(table, "ATE(X, Y)", adjust=["A", "B"])
    else:
        found = wf.estimate(table, "ATE(X, Y)", adjust=["A", "B"])
        assert found.interval[0] < 1 < found.interval[1] < 1.5
