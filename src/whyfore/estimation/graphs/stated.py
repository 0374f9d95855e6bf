"""The graph that `adjust=[...]` stands for. It implies no independence, so no test can fail it."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product
from typing import NamedTuple

from whyfore.core.errors import WhyforeError, as_names, is_several, listed, unknown_name
from whyfore.core.names import unused_name
from whyfore.graph.graph import Graph
from whyfore.query.effects import expand
from whyfore.query.syntax import (
    Effect,
    Node,
    Term,
    as_subscripts,
    atoms,
    outcome_terms,
    variables,
    walk,
)


class Roles(NamedTuple):
    """The parts that a query's variables play. The subgroups are all the others."""

    treatments: tuple[str, ...]
    mediators: tuple[str, ...]
    outcomes: tuple[str, ...]
    subgroups: tuple[str, ...]


class Stated(NamedTuple):
    graph: Graph
    assumption: str


def roles_in(query: Node) -> Roles:
    mediators = as_names([m for e in walk(query) if isinstance(e, Effect) for m in e.mediators])
    tree = expand(query, lambda *_: (1, 0))
    terms = [term for atom in atoms(tree) for term in outcome_terms(as_subscripts(atom))]
    settings = [setting for term in terms for setting in term.world]
    mediators += tuple(name for name, value in settings if isinstance(value, Term))
    treatments = as_names([name for name, _ in settings if name not in mediators])
    outcomes = as_names([t.variable for t in terms if t.variable not in (*treatments, *mediators)])
    others = [name for name in variables(query) if name not in (*treatments, *mediators, *outcomes)]
    return Roles(treatments, as_names(mediators), outcomes, tuple(others))


def stated_graph(
    query: Node, adjust: str | Iterable[str], columns: Sequence[str], instruments: Sequence[str]
) -> Stated:
    """Covariates, instruments, treatments, mediators, outcomes: each may cause all that follow."""
    if not (isinstance(adjust, str) or is_several(adjust)):
        raise WhyforeError(
            f"`adjust` is a list of columns, or [] for a randomised trial, not {adjust!r:.60}."
        )
    covariates, roles = as_names(adjust), roles_in(query)
    for name in (*variables(query), *instruments, *covariates):
        if name not in columns:
            raise unknown_name(name, columns, "a column of the table")
    _require_apart(covariates, roles, instruments)
    _require_one_action(query, roles, covariates)
    before = as_names([*covariates, *roles.subgroups])
    after = (*roles.treatments, *roles.mediators, *roles.outcomes)
    pairs = [*product(before, (*instruments, *after)), *combinations(after, 2)]
    pairs += [*combinations(instruments, 2), *product(instruments, roles.treatments)]
    # One hidden cause lets the covariates depend on each other in any way, with few edges.
    hidden = unused_name("background", columns)
    pairs += [(hidden, name) for name in before if len(before) > 1]
    edges = [(cause, "->", effect) for cause, effect in pairs]
    if instruments:
        edges += [(x, "<->", y) for x, y in product(roles.treatments, roles.outcomes)]
    graph = Graph.from_edges(edges, (*before, *after), latent=[hidden] * (len(before) > 1))
    return Stated(graph, _assumption(covariates, roles, instruments))


def _require_apart(covariates: Sequence[str], roles: Roles, instruments: Sequence[str]) -> None:
    parts = {
        "the treatment": roles.treatments,
        "a mediator": roles.mediators,
        "the outcome": roles.outcomes,
    }
    for role, names in parts.items():
        for name in set(names).intersection(instruments):
            raise WhyforeError(f"{name} is {role}, so it cannot be the instrument; name another.")
    for role, own in (*parts.items(), ("the instrument", instruments)):
        for name in (name for name in own if name in covariates):
            raise WhyforeError(
                f"{name} is {role}, so it cannot be adjusted for; take it out of `adjust`, which "
                "lists covariates that precede the treatment."
            )


def _require_one_action(query: Node, roles: Roles, covariates: Sequence[str]) -> None:
    if covariates and not roles.treatments:
        raise WhyforeError(
            "This query sets nothing, so there is no confounding to adjust for; ask for an effect "
            "such as ATE(X, Y), or give an empty `adjust`."
        )
    for atom in atoms(expand(query, lambda *_: (1, 0))):
        for term in outcome_terms(as_subscripts(atom)):
            if set() < dict(term.world).keys() - set(roles.mediators) < set(roles.treatments):
                raise WhyforeError(
                    f"`adjust` does not say which of {listed(roles.treatments)} comes first; ask "
                    "about each in a query of its own, or give a graph."
                )


def _assumption(covariates: Sequence[str], roles: Roles, instruments: Sequence[str]) -> str:
    assigned = listed(instruments or roles.treatments, None)
    told = f"As stated, {assigned} was assigned at random"
    if covariates:
        told = f"As stated, the covariates precede {assigned} and hold all its confounding"
    if others := [name for name in roles.subgroups if name not in covariates]:
        told += f", and {assigned} does not affect {listed(others, None)}"
    return f"{told}."
