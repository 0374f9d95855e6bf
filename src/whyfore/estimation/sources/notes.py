"""What a result says about its sources."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.estimation.missing.patterns import association, incomplete, is_missing
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import Data, spelt
from whyfore.estimation.rows.sources import distribution
from whyfore.graph.criteria.backdoor import possible_descendants
from whyfore.graph.graph import Graph
from whyfore.query.syntax import variables

_MOST_COMPARED = 6
_COHORT = 0.3  # of the rows, outside the study
_CLEAR = 1e-5  # a p-value


def source_notes(data: Data, graph: Graph, question: Question) -> list[Note]:
    """What the rows were taken for, and whom the answer is about."""
    if (sources := data.sources) is None:
        return _outside_the_study(data, question)
    sizes = np.bincount(data.regimes, data.counts)
    parts = (f"{one.distribution} ({size:,.0f} rows)" for one, size in zip(sources.apart, sizes))
    notes = [Note("sources-read", f"The rows were taken as samples of {listed(parts, 6)}.")]
    name = sources.population
    if sources.pooled and name and name not in variables(question.tree):
        least = min(sources.apart, key=lambda one: (len(one.recorded), len(one.randomised)))
        told = (
            f"The answer is about all values of {name} together, in their shares of the rows. For "
            f"one population, add a condition such as {spelt(least.fixed.items())} to the query."
        )
        notes.append(Note("pooled-population", told, name))
    if differing := _differing(data, graph):
        told = (
            f"Sources that were taken as samples of one population differ in {listed(differing)}, "
            "and the answer is about their rows together. If they are different populations, name "
            'the tables, and ask about one with a condition such as S="survey".'
        )
        notes.append(Note("sources-differ", told, differing))
    return notes


def _outside_the_study(data: Data, question: Question) -> list[Note]:
    """Many rows with neither treatment nor outcome, and no node that says why."""
    asked = [*question.treatments, *question.outcomes]
    if not question.treatments or len(incomplete(data, asked)) < len(asked):
        return []
    outside = np.logical_and.reduce([is_missing(data, name) for name in asked])
    if (share := np.average(outside, weights=data.counts)) < _COHORT:
        return []
    told = (
        f"{listed(asked)} are empty together in {share:.0%} of the rows, as with a trial inside a "
        "cohort. The answer is about all the rows only if the variables used hold every effect "
        "modifier that predicts who was studied."
    )
    return [Note("trial-in-cohort", told, asked)]


def _differing(data: Data, graph: Graph) -> list[str]:
    """The variables on which plain samples of one population clearly disagree."""
    assert data.sources is not None
    plain = [one for one in data.sources.apart if not one.stratified and data.survey is None]
    found = set()
    for first, second in combinations(plain[:_MOST_COMPARED], 2):
        changed = possible_descendants(graph, first.randomised | second.randomised)
        if first.fixed == second.fixed and changed.isdisjoint(first.fixed):
            one, both = map(data.in_regimes, (first.regimes, first.regimes + second.regimes))
            shared = (first.recorded & second.recorded).difference(changed, first.fixed)
            found |= {name for name in shared if association(data, one, name, both) < _CLEAR}
    return sorted(found)


def unrandomised_hint(data: Data, graph: Graph, question: Question) -> list[Note]:
    """For an answer that hidden causes may have barred, from tables of which none is a trial."""
    several = data.sources or len(data.table.targets) > 1
    hidden = graph.latent or any(mark == "<->" for _, mark, _ in graph.edges)
    if not (several and hidden and question.treatments) or any(data.table.targets.values()):
        return []
    x, y = question.treatments, question.outcomes
    told = (
        f"No rows were taken to be randomised. If some are from a trial of {listed(x)}, say so in "
        f"`sources`, with a distribution such as {distribution(y, x)}."
    )
    return [Note("none-randomised", told, x)]


def without_cell_counts(notes: Iterable[Note]) -> tuple[Note, ...]:
    """Each note once. What a source does not measure is not missing, and the rest has its notes."""
    told = dict.fromkeys(notes)
    combined = any(note.code == "sources-read" for note in told)
    return tuple(note for note in told if not (combined and note.code == "missing-values"))
