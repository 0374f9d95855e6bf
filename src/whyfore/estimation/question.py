"""A query fitted to a table: its contrast settled, its values matched, its open values listed."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.notes import Note
from whyfore.estimation.contrasts import (
    OBSERVED,
    RAISED,
    arms_note,
    as_in_table,
    as_typed,
    contrast_levels,
    reference_level,
)
from whyfore.estimation.rows.data import AtMost, Data, Values, spelt
from whyfore.query.effects import (
    ESTIMANDS,
    expand,
    no_ratio_of_means,
    require_dose,
    require_untimed,
    with_events,
)
from whyfore.query.formula import free_symbols
from whyfore.query.syntax import (
    Effect,
    Expectation,
    Inequality,
    Level,
    Node,
    Probability,
    Symbol,
    Term,
    as_subscripts,
    atoms,
    map_leaves,
    map_values,
    mentions,
    outcome_terms,
    variables,
    walk,
)
from whyfore.stats.quantiles import quantiles
from whyfore.table.table import Table

MAX_CASES = 1000
_DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True)
class Question:
    """What is asked, in the table's own values.

    Attributes:
        tree: the query with its named effects written out.
        symbols: its open values, and `combinations` the ways to fill them in.
        cases: the tree under each combination; just the tree if nothing is open.
        effect: the named effect, if that is the whole query.
    """

    tree: Node
    symbols: tuple[Symbol, ...]
    combinations: tuple[tuple[Any, ...], ...]
    cases: tuple[Node, ...]
    contrast: str
    treatments: tuple[str, ...]
    outcomes: tuple[str, ...]
    effect: Effect | None
    notes: tuple[Note, ...]


def numbered_arms(query: Node, table: Table) -> frozenset[str]:
    """The treatments whose few values count up by 1, so that they may be arms or a dose."""
    return frozenset(
        name
        for name in _unpicked(query)
        if table.schema[name].is_numeric
        and len(levels := table.schema[name].levels) > 2
        and levels[0] in (0, 1)
        and (np.diff(levels) == 1).all()
    )


def _unpicked(query: Node) -> list[str]:
    return [leaf.treatment for leaf in walk(query) if isinstance(leaf, Effect) and not leaf.levels]


def doses_in(query: Node, table: Table) -> frozenset[str]:
    """The ordinal numbers that the query raises by 1, or sets between their levels."""
    doses = {name for name in _unpicked(query) if len(table.schema[name].levels) > 1}
    doses -= numbered_arms(query, table)
    for name, value in mentions(query):
        levels = table.schema[name].levels if table.schema[name].is_numeric else ()
        if levels and isinstance(value, int | float) and levels[0] < value < levels[-1]:
            doses.update([name] * (value not in levels))
    return frozenset(name for name in doses if table.schema[name].is_numeric)


def pose(query: Node, data: Data) -> Question:
    """Fit a parsed query to the data."""
    for name in variables(query):
        if not data.complete([name]).any():
            raise WhyforeError(f"{name} is empty in every row; fill it, or ask about another.")
    query = with_events(query, lambda name: _event(data, name))
    for leaf in walk(query):
        if isinstance(leaf, Effect):
            _require_meaning(leaf, data)
    tree = expand(query, lambda name, picked: contrast_levels(data, name, picked))
    tree = map_values(map_leaves(tree, _given_observed), lambda *pair: as_in_table(data, *pair))
    treatments, outcomes = _roles(tree)
    _check_outcomes(tree, data)
    symbols = tuple(sorted(free_symbols(tree), key=lambda one: (one.variable in outcomes, one)))
    choices = [_choices(data, symbol.variable, symbol.variable in outcomes) for symbol in symbols]
    arms = [name for name in dict.fromkeys(_unpicked(query)) if len(data.labels(name)) > 2]
    for name in arms:
        at = symbols.index(Symbol(name))
        choices[at] = tuple(level for level in choices[at] if level != reference_level(data, name))
    if (count := math.prod(map(len, choices))) > MAX_CASES:
        raise WhyforeError(
            f"This query has {count:,} cases, past the limit of {MAX_CASES:,}; give values to "
            f"some of {listed(symbol.variable for symbol in symbols)}."
        )
    combinations = tuple(itertools.product(*choices))
    cases = tuple(_filled(tree, dict(zip(symbols, values))) for values in combinations)
    notes = _rank_notes(tree, data)
    notes += [
        Note(
            "cumulative-distribution",
            f"{symbol.variable} is numeric, so each value is the probability that it is at most "
            "that number.",
            symbol.variable,
        )
        for symbol, values in zip(symbols, choices)
        if isinstance(values[0], AtMost)
    ]
    effect = query if isinstance(query, Effect) else None
    words = _in_words(effect, data) if effect else str(query)
    notes += [*_extrapolations(tree, data), *(arms_note(data, name) for name in arms)]
    return Question(
        tree, symbols, combinations, cases, words, treatments, outcomes, effect, tuple(notes)
    )


def _filled(tree: Node, values: dict[Symbol, Any]) -> Node:
    return map_values(tree, lambda _, value: values[value] if isinstance(value, Symbol) else value)


def _event(data: Data, name: str) -> Level | None:
    """The level that counts: the greater number, or yes. An event may never have happened."""
    column = data.table.schema[name]
    if not column.has_evident_order:
        raise WhyforeError(
            f"{name} has labels with no evident order; say which is the event by writing "
            f"{name}={as_typed(column.levels[0])}. Its values are {listed(column.levels, 12)}."
        )
    if len(column.levels) == 1:
        raise WhyforeError(
            f"{name} is {as_typed(column.levels[0])} in every row, so the data say nothing of a "
            "ratio; ask for the difference, ATE."
        )
    return column.levels[1] if len(column.levels) == 2 else None


def _require_meaning(effect: Effect, data: Data) -> None:
    require_untimed(effect)
    estimand = ESTIMANDS[effect.name]
    if estimand.two_outcomes:
        _require_discrete(effect, data)
    if not data.labels(effect.treatment):
        require_dose(effect)
    if estimand.ratio_of and not effect.outcome_levels:
        _require_positive(effect, data)


def _require_positive(effect: Effect, data: Data) -> None:
    """A ratio of means needs a scale with a true zero."""
    x, y = effect.treatment, effect.outcome
    arms: list[Values] = [((x, level),) for level in data.labels(x)]
    for arm in arms or [()]:
        rows = data.matching(arm) & data.complete([y])
        if (values := data.numbers(y)[rows]).min(initial=0) < 0 >= data.counts[rows] @ values:
            raise no_ratio_of_means(y, f"where {spelt(arm)}" if arm else "in these rows")


def _require_discrete(effect: Effect, data: Data) -> None:
    for name, picked in (effect.treatment, effect.levels), (effect.outcome, effect.outcome_levels):
        if name not in data.table.levels and not (picked and data.labels(name)):
            raise WhyforeError(
                f"{effect.name} needs two levels of {name}, which is numeric; make it binary, or "
                f"if it has few values pick two, as in {name}=1 vs 0."
            )


def _given_observed(leaf: Node) -> Node:
    """For a numeric treatment, "the treated" are each row at its own dose."""
    if not isinstance(leaf, Probability | Expectation):
        return leaf
    given = (e._replace(value=OBSERVED) if e.value is RAISED else e for e in leaf.given)
    return replace(leaf, given=tuple(given))


def _roles(tree: Node) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The variables that are set to a value, and those asked about."""
    terms = [term for atom in atoms(tree) for term in outcome_terms(as_subscripts(atom))]
    outcomes, treatments = [term.variable for term in terms], []
    for term in terms:
        for name, value in term.world:
            terms += [value] if isinstance(value, Term) else []
            treatments += [] if isinstance(value, Term) else [name]
    return tuple(dict.fromkeys(treatments)), tuple(dict.fromkeys(outcomes))


def _rank_notes(tree: Node, data: Data) -> list[Note]:
    averaged = {atom.term.variable for atom in atoms(tree) if isinstance(atom, Expectation)}
    notes = []
    for name in sorted(averaged):
        if (column := data.table.schema[name]).is_ranked:
            pairs = (f"{level} = {rank:g}" for level, rank in zip(column.levels, column.amounts))
            told = (
                f"The mean of {name} is that of its levels' ranks, taken as evenly spaced: "
                f"{listed(pairs)}."
            )
            notes.append(Note("ranks-used", told, name))
    return notes


def _check_outcomes(tree: Node, data: Data) -> None:
    table = data.table
    for atom in atoms(tree):
        if isinstance(atom, Expectation):
            if not table.schema[name := atom.term.variable].has_evident_order:
                example = as_typed(table.levels[name][0])
                raise WhyforeError(
                    f"{name} has labels with no evident order, so it has no mean; ask about one "
                    f"of them by writing {name}={example}, or give `types` its levels in order."
                )
            continue
        for name, value, _ in atom.outcomes:
            exact = not isinstance(value, Symbol | Inequality) and not data.labels(name)
            if exact and data.counts @ data.matching(((name, value),)) < 2:
                raise WhyforeError(
                    f"{name} is numeric and hardly ever exactly {value}; ask for its mean with "
                    f"E[{name} ...], or leave its value out to get its distribution."
                )


def _choices(data: Data, name: str, is_outcome: bool) -> tuple[Any, ...]:
    if labels := data.labels(name):
        return tuple(as_in_table(data, name, label) for label in labels)
    seen = data.complete([name])
    points = np.unique(quantiles(data.numbers(name)[seen], data.counts[seen], _DECILES)).tolist()
    return tuple(AtMost(f"≤{point!r}") for point in points) if is_outcome else tuple(points)


def _extrapolations(tree: Node, data: Data) -> list[Note]:
    notes = []
    for name, value in dict.fromkeys(mentions(tree)):
        if value is None or isinstance(value, Symbol | Inequality) or data.labels(name):
            continue
        column = data.numbers(name)
        low, high = np.nanmin(column), np.nanmax(column)
        if value is RAISED and np.mean(column + 1 > high) > 0.25:
            subject = f"Raising {name} by 1 often leaves"
        elif not isinstance(value, str) and not low <= value <= high:
            subject = f"{name} = {value:g} lies outside"
        else:
            continue
        told = f"{subject} its range, {low:.3g} to {high:.3g}, so the answer extrapolates."
        notes.append(Note("extrapolation", told, name))
    return notes


def _in_words(effect: Effect, data: Data) -> str:
    treatment, outcome = effect.treatment, effect.outcome
    treated, control = contrast_levels(data, treatment, effect.levels)
    change = f"{spelt([(treatment, treated)])} against {spelt([(treatment, control)])}"
    change = f"raising {treatment} by 1" if treated is RAISED else change
    if isinstance(treated, Symbol):
        change = f"each other arm against {spelt([(treatment, control)])}"
    estimand = ESTIMANDS[effect.name]
    words, mediators = estimand.words, listed(effect.mediators)
    if estimand.two_outcomes:
        outcome = spelt([(outcome, contrast_levels(data, outcome, effect.outcome_levels)[0])])
    elif effect.outcome_levels:
        event = spelt([(outcome, effect.outcome_levels[0])])
        outcome = event if estimand.ratio_of else f"the probability that {event}"
    else:
        words = estimand.of_means or words
    if effect.held:
        mediators = listed(
            f"{name} held at {'each value' if isinstance(value, Symbol) else value}"
            for name, value in effect.held
        )
    words = words.format(change=change, outcome=outcome, mediators=mediators)
    if fixed := [event[:2] for event in effect.given if not isinstance(event.value, Symbol)]:
        words += f" where {spelt(fixed)}"
    if by := [event.variable for event in effect.given if isinstance(event.value, Symbol)]:
        words += f" by {listed(by)}"
    return words
