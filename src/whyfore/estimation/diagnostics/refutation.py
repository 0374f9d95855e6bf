"""Refutation: the same analysis where the effect must be nothing.

A placebo treatment tests the method. Negative controls test for confounding (Lipsitch, Tchetgen
Tchetgen and Cohen, 2010): an outcome that the treatment cannot affect, or an exposure that cannot
affect the outcome.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError, unknown_name
from whyfore.core.names import match_notes, matches
from whyfore.core.notes import Note
from whyfore.estimation.answer import Design
from whyfore.estimation.contrasts import OBSERVED, RAISED
from whyfore.estimation.efficient.estimator import Efficient
from whyfore.estimation.efficient.plans import ADJUSTMENT, Plan
from whyfore.estimation.efficient.targets import Target, target_of
from whyfore.estimation.findings import Refutation
from whyfore.estimation.inference.intervals import infer, p_value
from whyfore.estimation.missing.handling import runs_of
from whyfore.estimation.missing.patterns import filled, incomplete
from whyfore.estimation.missing.recovery import Needs
from whyfore.estimation.nuisance.fits import fit_nuisance
from whyfore.estimation.nuisance.positivity import PositivityViolation
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import Data, Policy
from whyfore.estimation.study import Study
from whyfore.graph.graph import Graph
from whyfore.graph.separation import separated
from whyfore.query.syntax import Atom, Difference, Event, Expectation, Probability, Setting, Term
from whyfore.stats.multiplicity import holm
from whyfore.stats.regression.fit import Regression
from whyfore.stats.sample import Sample
from whyfore.table.reading import read_table
from whyfore.table.schema import BINARY, CONTINUOUS, ColumnType

PLACEBO, OUTCOME, EXPOSURE = (
    "placebo treatment",
    "negative-control outcome",
    "negative-control exposure",
)
_MOST_OFFERED = 10  # by the graph, of each kind
_MOST_EXPANDED = 5_000_000
_TRIMMED = 0.1  # propensity scores so near 0 or 1
_Numbers = tuple[float, float, float, float]  # a value, its interval and its p-value


class _Check(NamedTuple):
    kind: str
    variable: str
    run: Callable[[], _Numbers]
    passes: str
    fails: str


def refute(
    data: Data,
    graph: Graph,
    design: Design,
    outcomes: Sequence[str],
    exposures: Sequence[str],
    alpha: float,
    seed: int,
) -> Refutation:
    """`outcomes` and `exposures` are the user's negative controls, which join the graph's."""
    spelt = matches([*outcomes, *exposures], _columns_of(data))
    outcomes, exposures = ([spelt.get(name, name) for name in own] for own in (outcomes, exposures))
    data = _with_unread(data, [*outcomes, *exposures])
    _require_controls(graph, design, outcomes, exposures)
    checks = list(_checks(data, graph, design, outcomes, exposures, 1 - alpha, seed))
    lines, reasons = np.full((len(checks), 4), np.nan), {}
    for place, check in enumerate(checks):
        try:
            lines[place] = check.run()
        except WhyforeError as refusal:
            reasons[place] = f"Not run. {refusal}"
    tests = pd.DataFrame([check[:2] for check in checks], columns=["check", "variable"])
    tests[["value", "low", "high", "p_value"]] = lines
    ran = tests["p_value"].notna()
    tests.loc[ran, "adjusted_p_value"] = holm(tests.loc[ran, "p_value"].to_numpy())
    tests["rejected"] = tests["adjusted_p_value"] < alpha
    tests["verdict"] = [
        reasons.get(place) or _verdict(check, row["rejected"], row["p_value"] < alpha)
        for place, (check, row) in enumerate(zip(checks, tests.to_dict("records")))
    ]
    notes = match_notes(spelt)
    if not (ran & (tests["check"] != PLACEBO)).any():
        told = (
            "No negative control was tested, so nothing here could show unmeasured confounding. "
            f"Name some with `outcomes` (which {design.treatment} cannot affect) or `exposures` "
            f"(which cannot affect {design.outcome})."
        )
        notes.append(Note("no-negative-control", told, [design.treatment, design.outcome]))
    return Refutation(tests, bool(tests["rejected"].any()), alpha, tuple(notes))


def _verdict(check: _Check, rejected: bool, alone: bool) -> str:
    if rejected:
        return f"Failed: {check.fails}."
    if alone:
        return "Passed narrowly: its interval omits 0, but one of this many checks often does."
    return f"Passed: {check.passes}."


def _require_controls(
    graph: Graph, design: Design, outcomes: Sequence[str], exposures: Sequence[str]
) -> None:
    x, y = design.treatment, design.outcome
    if (outcomes or exposures) and not design.unconfounded:
        raise WhyforeError(
            f"This answer does not take {x} to be unconfounded, so a negative control would not "
            "test it; draw the variable into the graph, and use check()."
        )
    for name in [*outcomes, *exposures]:
        if name in (x, y):
            raise WhyforeError(f"{name} is in the effect itself; name another negative control.")
    for cause, effect in [(x, name) for name in outcomes] + [(name, y) for name in exposures]:
        if {cause, effect} <= graph.index.keys():
            acted = graph if cause == x else graph.cut(into=[x, *design.covariates])
            if effect in acted.descendants([cause]):
                raise WhyforeError(
                    f"In the graph {cause} affects {effect}, so that is no negative control; "
                    "name another."
                )


def _checks(
    data: Data,
    graph: Graph,
    design: Design,
    outcomes: Sequence[str],
    exposures: Sequence[str],
    level: float,
    seed: int,
) -> Iterator[_Check]:
    x, y = design.treatment, design.outcome
    yield _Check(
        PLACEBO,
        x,
        partial(_placebo, data, design, level, seed),
        f"a made-up {x}, assigned like the real one, shows no effect on {y}",
        f"a made-up {x}, assigned like the real one, shows an effect on {y}, so the models "
        "leave confounding by the covariates, or the interval is too narrow",
    )
    free = [name for name in graph.observed if name in data.table.types and name not in (x, y)]
    free = [name for name in free if data.complete([name])[design.rows].any()]

    def others(name: str) -> tuple[str, ...]:
        return tuple(one for one in design.covariates if one != name)

    def offered(end: str, *also: str) -> list[str]:
        given = {name: {*others(name), *also, *design.subgroup} for name in free}
        apart = (n for n in free if n not in given[n] and separated(graph, end, n, given[n]))
        return list(islice(apart, _MOST_OFFERED))

    for name in dict.fromkeys([*outcomes, *offered(x)]):
        own = design._replace(outcome=name, event=None, covariates=others(name))
        yield _Check(
            OUTCOME,
            name,
            partial(_effect, data, own, level),
            f"{x} shows no effect on {name}",
            f"{x} seems to affect {name}, which it cannot, so they share a cause that is not "
            f"adjusted for. If that also affects {y}"
            + f" other than through {name}" * (name in design.covariates)
            + ", the estimate is biased",
        )
    for name in dict.fromkeys([*exposures, *offered(y, x)]):
        own = design._replace(treatment=name, arms=(), covariates=(x, *others(name)))
        yield _Check(
            EXPOSURE,
            name,
            partial(_exposure, data, own, level),
            f"{name} shows no effect on {y}, given {x}",
            f"{name} seems to affect {y}, given {x}, which it cannot. That points to a "
            "confounder that is not adjusted for",
        )


def _effect(data: Data, design: Design, level: float) -> _Numbers:
    """The average effect by adjustment, on the estimate's own rows and under its options."""
    x, y = design.treatment, design.outcome
    arms = design.arms or (_commonest(data, x, design.rows)[:2] or (RAISED, OBSERVED))
    if len(arms) < 2:
        raise WhyforeError(f"{x} has one value in these rows.")
    event = design.event
    if event is None and not data.table.schema[y].has_evident_order:
        event = _commonest(data, y, design.rows)[0]
    means: list[Atom] = [
        Expectation(Term(y), do=(Setting(x, arm),))
        if event is None
        else Probability((Event(y, event),), do=(Setting(x, arm),))
        for arm in arms
    ]
    targets: list[Target] = [target for mean in means if (target := target_of(mean))]
    plan = Plan(ADJUSTMENT, (x,), tuple(sorted(design.covariates)))
    case, route = Difference(*means), tuple((target, (plan,)) for target in targets)
    question = Question(case, (), ((),), (case,), "", (x,), (y,), None, ())
    make = partial(Efficient, route=route, rows=design.rows)
    needs = Needs([x, y, *design.covariates], [y], design.covariates)
    parts = runs_of(data, needs, question, make).estimates(
        lambda fits: {mean: fits.estimate(mean) for mean in means},
        case,
        {mean: target.outcome for mean, target in zip(means, targets)},
    )
    found, p = infer(data, case, parts, level), p_value(data, case, parts)
    assert found.value is not None and found.interval is not None and p is not None
    return found.value, *found.interval, p


def _commonest(data: Data, name: str, rows: np.ndarray) -> tuple[Any, ...]:
    """The two commonest levels that occur, the later level first."""
    seen = {label: (rows & data.matching(((name, label),))).sum() for label in data.labels(name)}
    common = sorted(filter(seen.__getitem__, seen), key=seen.__getitem__)[-2:]
    return tuple(label for label in reversed(seen) if label in common)


def _exposure(data: Data, design: Design, level: float) -> _Numbers:
    """A numeric exposure is raised by a standard deviation, whatever its unit."""
    name = design.treatment
    if data.table.schema[name].is_numeric:
        column = data.numbers(name) / (np.nanstd(data.numbers(name)[design.rows]) or 1)
        data = _with_column(data, name, column, ColumnType(CONTINUOUS))
    return _effect(data, design, level)


def _placebo(data: Data, design: Design, level: float, seed: int) -> _Numbers:
    """The treatment is drawn afresh from the default regressor's fit of it to the covariates.

    So it is confounded as the real one is, which a shuffled one would not be.
    """
    x, rows, rng = design.treatment, design.rows, np.random.default_rng([seed, 4])
    if data.table.weights is not None:
        data, design = _expanded(data, design)
        rows = design.rows
    discrete = bool(data.labels(x))
    if discrete:
        arms = design.arms or _commonest(data, x, rows)
        first, second = (data.matching(((x, arm),)) for arm in (arms[0], arms[-1]))
        rows = rows & (first | second)
    study = Study(replace(data, regressor=None, classifier=None), design.covariates, rows, [x])
    real = (first * 1.0 if discrete else data.numbers(x))[study.rows]
    fit = fit_nuisance(study, design.covariates, real, probability=discrete)
    expected = np.full(len(real), study.mean(real))
    if isinstance(fit, Regression):
        expected = fit.predict(study.predictors.values[:, fit.columns])
    units = np.arange(len(real))
    if study.clusters is not None:
        leaders = np.unique(study.clusters, return_index=True)[1]
        units = study.clusters if (real == real[leaders][study.clusters]).all() else units
    sizes = np.bincount(units)
    real, expected = np.bincount(units, real) / sizes, np.bincount(units, expected) / sizes
    column = np.full(len(rows), np.nan)
    if discrete:
        column[study.rows] = (rng.random(len(sizes)) < expected)[units]
        data = _with_column(data, x, column, ColumnType(BINARY, (0, 1)))
        design = design._replace(arms=(1, 0))
    else:
        column[study.rows] = (expected + rng.choice(real - expected, len(sizes)))[units]
        data = _with_column(data, x, column, ColumnType(CONTINUOUS))
    # A placebo has no effect in the complete cases either, however they were selected.
    data = replace(data, missing=Policy())
    try:
        return _effect(data, design._replace(rows=study.used), level)
    except PositivityViolation:  # nor has it any where both arms occur
        mixed = study.used.copy()
        mixed[study.rows] = (abs(expected - 0.5) < 0.5 - _TRIMMED)[units]
        if not (discrete and mixed.any()):
            raise
        return _effect(data, design._replace(rows=mixed), level)


def _expanded(data: Data, design: Design) -> tuple[Data, Design]:
    """A table of counts as one row for each observation, since each gets a placebo of its own."""
    counts = data.counts * design.rows
    if counts.sum() > _MOST_EXPANDED:
        raise WhyforeError(f"The counts add up to more than {_MOST_EXPANDED:,}.")
    rows = np.repeat(np.arange(len(counts)), counts.round().astype(int))
    table = replace(data.table.take(rows), weights=None)
    survey, clusters = (None if one is None else one[rows] for one in (data.survey, data.clusters))
    sample = Sample.from_table(table, table.columns)
    data = replace(data, table=table, sample=sample, survey=survey, clusters=clusters)
    return data, design._replace(rows=np.ones(len(rows), bool))


def _with_column(data: Data, name: str, cells: Any, kind: ColumnType) -> Data:
    table = data.table.with_columns({name: cells}, kind)
    wider = replace(data, table=table, sample=Sample.from_table(table, table.columns))
    # Cells that the policy on missing values filled are in the sample, and not in the table.
    kept = [one for one in incomplete(wider, data.sample.names) if one != name]
    every = np.ones(len(data.counts), bool)
    return filled(wider, {one: (every, data.numbers(one)) for one in kept}) if kept else wider


def _columns_of(data: Data) -> list[str]:
    unread = data.table.unread
    return [*data.table.columns, *([] if unread is None else unread.columns)]


def _with_unread(data: Data, names: Sequence[str]) -> Data:
    """With those of the source's columns that the graph did not name."""
    unread, known = data.table.unread, _columns_of(data)
    for name in dict.fromkeys(names):
        if name not in known:
            raise unknown_name(name, list(map(str, known)), "a column that the estimate read")
        if name not in data.table.types:
            own = read_table(unread, columns=[name])
            data = _with_column(data, name, own.frame[name], own.schema[name])
    graph = data.missing.graph
    wider = Graph.from_edges(
        graph.edges,
        list(dict.fromkeys([*graph.nodes, *names])),
        kind=graph.kind,
        latent=graph.latent,
    )
    return replace(data, missing=replace(data.missing, graph=wider))
