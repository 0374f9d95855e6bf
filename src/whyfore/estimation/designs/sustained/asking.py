"""Whether a query on a long table is about a sustained treatment, and in which strategies."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from whyfore.core.errors import WhyforeError, listed
from whyfore.estimation.contrasts import is_control
from whyfore.estimation.designs.sustained.strategies import (
    AS_OBSERVED,
    OBSERVED,
    Strategy,
    rules_in,
    strategy_of,
)
from whyfore.estimation.efficient.targets import Target, target_of
from whyfore.estimation.graphs.stated import roles_in
from whyfore.estimation.rows.data import Values, spelt
from whyfore.graph.graph import Graph
from whyfore.graph.window import series_of, split_name, timed_nodes, variables_of
from whyfore.query.effects import ESTIMANDS, expand, require_untimed, with_events
from whyfore.query.syntax import Effect, Level, Node, Symbol, atoms, mentions, variables, walk
from whyfore.table.table import Table

_FORMS = 'ATE(A, Y), RR(A, Y), ATE(A="L > 0" vs never, Y) or E[Y | do(A="1, 1, 0")]'


def _lag(name: str) -> int:
    return (split_name(name) or (name, 0))[1]


def has_plain_names(query: Node, graph: Graph) -> bool:
    """Whether the query names a series of the graph without a time."""
    return any(n not in graph.index and n in variables_of(graph) for n in variables(query))


def reaches_first_wave(query: Node, graph: Graph, table: Table) -> bool:
    """Whether a query with times sets one series at waves that a short panel has no past for."""
    roles, names = roles_in(query), variables(query)
    if table.clock is None or roles.mediators or roles.subgroups or len(roles.outcomes) != 1:
        return False
    treatments = {series_of(name) for name in roles.treatments}
    simple = len(treatments) == 1 and series_of(roles.outcomes[0]) not in treatments
    timed = all(split_name(name) and series_of(name) in table.schema for name in names)
    if not (simple and timed) or _lag(roles.outcomes[0]) or min(map(_lag, names)) < 0:
        return False
    waves = int(table.clock.history.max()) + 1
    reach = max(lag for _, lag in timed_nodes(graph).values())
    open_values = any(isinstance(value, Symbol) for _, value in mentions(query))
    discrete = bool(table.schema[treatments.pop()].levels)
    return (
        discrete
        and not open_values
        and max(map(_lag, names)) < waves <= max(map(_lag, names)) + reach
    )


class Asked(NamedTuple):
    """A query written out, with each mean's target. `outcome` is as the query names it."""

    tree: Node
    targets: dict[Node, Target]
    treatment: str
    outcome: str
    effect: Effect | None


def asked_in(query: Node, table: Table) -> Asked:
    roles = roles_in(query)
    effects = [leaf for leaf in walk(query) if isinstance(leaf, Effect)]
    for effect in effects:
        require_untimed(effect)
    table.require(map(series_of, variables(query)))
    if len(roles.outcomes) != 1 or roles.mediators or not roles.treatments:
        raise _unanswered()

    def event(name: str) -> Level | None:
        levels = table.schema[series_of(name)].levels
        return levels[1] if len(levels) == 2 else None

    def contrast(name: str, picked: tuple[Level, ...]) -> Sequence[Level]:
        column = table.schema[name := series_of(name)]
        if len(picked) == 2:
            return picked
        if len(column.levels) == 2 and column.has_evident_order:
            first = picked[0] if picked else column.levels[1]
            untreated = rules_in(first, name, table) == rules_in(column.levels[0], name, table)
            return first, column.levels[untreated]
        controls = [level for level in column.levels if is_control(level)]
        if not picked and len(column.levels) == 2 and len(controls) == 1:
            return sorted(column.levels, key=is_control)
        if picked or column.is_numeric:
            return picked[0] if picked else f"'{name}' + 1", OBSERVED
        raise WhyforeError(
            f'Pick the two strategies of {name} to contrast, as in {name}="{column.levels[-1]}" vs '
            f'"{column.levels[0]}". Its values are {listed(column.levels, 12)}.'
        )

    tree = expand(with_events(query, event), contrast)
    targets: dict[Node, Target] = {
        atom: target for atom in atoms(tree) if (target := target_of(atom))
    }
    if len(targets) < len(set(atoms(tree))) or any(one.within for one in targets.values()):
        raise _unanswered()
    for name in (name for name, value in mentions(tree) if isinstance(value, Symbol)):
        raise WhyforeError(f"Give {name} a value in the query, or ask for {_FORMS}.")
    (outcome,) = roles.outcomes
    means = any(one.outcome.variable for one in targets.values())
    if means and not (column := table.schema[series_of(outcome)]).has_evident_order:
        raise WhyforeError(
            f"{outcome} has labels with no evident order, so it has no mean; ask about one of them "
            f'by writing {outcome}="{column.levels[0]}".'
        )
    whole = with_events(query, event)
    return Asked(
        tree,
        targets,
        series_of(roles.treatments[0]),
        outcome,
        whole if isinstance(whole, Effect) else None,
    )


def _unanswered() -> WhyforeError:
    return WhyforeError(
        f"A sustained treatment is asked about by its total effect on one outcome, as in {_FORMS}."
    )


def strategy_in(doses: Values, treatment: str, table: Table, waves: int, acting: int) -> Strategy:
    """One value of the plain name is the whole strategy. Names with times each set a wave."""
    if len(doses) == 1 and doses[0][0] == treatment:
        return strategy_of(doses[0][1], treatment, table, waves, acting)
    rules: list[Any] = [AS_OBSERVED] * waves
    for name, value in doses:
        if series_of(name) != treatment or name == treatment:
            raise WhyforeError(
                f"A strategy sets one treatment, and this sets {listed(dict(doses))}; join them "
                "into one column. Drop-out is allowed for without being asked."
            )
        if not 0 <= _lag(name) < waves:
            raise WhyforeError(f"{name} is not within the table's {waves} waves; name a later one.")
        rules[waves - 1 - _lag(name)] = rules_in(value, treatment, table)[0]
    return Strategy(tuple(rules), spelt(doses))


def in_words(
    asked: Asked,
    strategies: Sequence[Strategy],
    when: str,
    levels: Sequence[Level],
    going: int | None,
) -> str:
    """The estimand. If the outcome is an event, `levels[going]` is having had none."""
    outcome, effect = series_of(asked.outcome), asked.effect
    # The mean of two values is about the greater, which may be the one before the event.
    picked = effect.outcome_levels[:1] if effect else ()
    lasting = going is not None and (picked or levels[1:])[0] == levels[going]
    when = f"{'by' if going is not None and not lasting else 'at'} {when}"
    if effect is None:
        return f"{asked.tree} {when}"
    estimand = ESTIMANDS[effect.name]
    words = estimand.words if effect.outcome_levels else estimand.of_means or estimand.words
    if effect.outcome_levels:
        outcome = spelt([(outcome, effect.outcome_levels[0])])
        outcome = outcome if estimand.ratio_of else f"the probability that {outcome}"
    elif lasting:
        outcome = f"the probability that {spelt([(outcome, levels[1])])}"
    elif going is not None:
        outcome = f"the risk of {outcome}"
    change = f"{strategies[0].words}, against {strategies[-1].words},"
    words = words.format(change=change.replace("'", ""), outcome=f"{outcome} {when}")
    given = spelt(event[:2] for event in effect.given)
    return f"{words} where at first {given}" if given else words
