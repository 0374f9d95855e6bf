"""Identification from stated sources, against enumerated models."""

import random
from collections import Counter

import pytest

import whyfore as wf
from tests.identification.enumeration import Units, random_problem, source_text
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
