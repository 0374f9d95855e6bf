"""Reading off a graph how a study's effect carries over to a target population, by adjustment."""

from collections.abc import Sequence
from typing import NamedTuple

from whyfore.estimation.efficient.plans import ADJUSTMENT, Names, Plan
from whyfore.estimation.efficient.targets import Target, names_of
from whyfore.estimation.rows.data import Data, Values
from whyfore.estimation.rows.sources import Source
from whyfore.graph.adjustment import check_adjustment
from whyfore.graph.graph import Graph
from whyfore.graph.optimal import efficient_set
from whyfore.graph.primitives.kinds import STRUCTURE_KINDS
from whyfore.graph.separation import separated
from whyfore.query.syntax import Inequality


class Transfer(NamedTuple):
    """An adjustment within the study's regimes, then a standardisation to the target's.

    Attributes:
        modifiers: the covariates given which the two have the same potential outcomes.
    """

    study: Plan
    target: tuple[int, ...]
    modifiers: tuple[str, ...]


def transfer_for(
    graph: Graph, data: Data, target: Target, arms: Sequence[Values]
) -> Transfer | None:
    """None if the target needs another formula. `arms` has the doses that the query compares."""
    assert data.sources is not None
    graph, apart = graph.marking(selected=()), data.sources.apart
    doses, outcomes = frozenset(names_of(target.doses)), frozenset(target.outcome.names)
    marks = data.sources.fixed
    subgroup = frozenset(names_of(target.given)) - marks
    if (
        graph.kind not in STRUCTURE_KINDS
        or target.mediators
        or graph.descendants(doses).intersection([*subgroup, *target.within])
        or any(not data.labels(name) for name in subgroup - target.ranged)
    ):
        return None
    homes = [one for one in _homes(data, target) if subgroup <= one.recorded]
    if not homes or any(one.stratified - subgroup for one in homes):
        return None
    changed = graph.descendants(doses.union(*(one.randomised for one in homes)))
    shared = frozenset.intersection(*(one.recorded for one in homes)) - changed - marks - outcomes
    usable: dict[Source, tuple[Names, Names]] = {}
    for source in apart:
        if doses | outcomes | subgroup <= source.recorded:
            same = all(source.fixed == home.fixed for home in homes)
            differing = frozenset(() if same else marks)
            if how := _adjustment(graph, source, doses, outcomes, subgroup, shared, differing):
                usable[source] = how
    if not usable:
        return None
    # Arms are compared within one population, where there is one that has them all.
    studies = _having(data, [*usable], arms) or _having(data, [*usable], [target.doses])
    found: dict[tuple, list[Source]] = {}
    for source in studies or usable:
        found.setdefault((source.randomised, *usable[source]), []).append(source)

    def size(key: tuple) -> float:
        return float(data.counts @ data.in_regimes(_regimes(found[key])))

    randomised, covariates, modifiers = key = max(found, key=size)
    studies, within = found[key], [one for one in found[key] if one in homes]
    studies = within or studies
    # Arms may have other shares in each population.
    varied = {name for name in marks if len({one.fixed.get(name) for one in studies}) > 1}
    covariates |= (
        varied & set(data.table.schema) & frozenset.intersection(*(s.recorded for s in studies))
    )
    varying = [
        tuple(sorted(name for name in names if name not in subgroup - target.ranged))
        for names in (covariates, modifiers)
    ]
    x = tuple(sorted(doses & graph.cut(into=doses).ancestors(outcomes)))
    plan = Plan(ADJUSTMENT, x, varying[0], (), _regimes(studies), tuple(sorted(randomised)))
    alike = not (marks or modifiers)  # so the study is itself a sample of the target
    return Transfer(plan, _regimes(studies if alike else homes), varying[1])


def _having(data: Data, sources: Sequence[Source], arms: Sequence[Values]) -> list[Source]:
    """The sources of each population in which these sources have rows in every arm."""
    discrete = (tuple(pair for pair in arm if data.labels(pair[0])) for arm in dict.fromkeys(arms))
    regimes = [set(data.regimes[data.matching(arm)].tolist()) for arm in discrete]

    def has_all(source: Source) -> bool:
        own = _regimes([other for other in sources if other.fixed == source.fixed])
        return all(seen.intersection(own) for seen in regimes)

    return list(filter(has_all, sources))


def _regimes(sources: Sequence[Source]) -> tuple[int, ...]:
    return tuple(regime for source in sources for regime in source.regimes)


def _homes(data: Data, target: Target) -> list[Source]:
    """The sources that together are a sample of the population asked about."""
    assert data.sources is not None
    given, population = dict(target.given), data.sources.population

    def fits(source: Source, free: str | None) -> bool:
        return all(
            name == free or (name in given and _holds(data, source, name, given[name]))
            for name in source.fixed
        ) and all(name in source.fixed for name in marks)

    marks = data.sources.fixed.intersection(given)
    homes = [source for source in data.sources.apart if fits(source, None)]
    if homes or population in given or not data.sources.pooled:
        return homes
    return [source for source in data.sources.apart if fits(source, population)]


def _holds(data: Data, source: Source, name: str, value: object) -> bool:
    if not isinstance(value, Inequality):
        return bool(source.fixed[name] == value)
    return bool(data.matching(((name, value),))[data.in_regimes(source.regimes)].all())


def _adjustment(
    graph: Graph, source: Source, x: Names, y: Names, subgroup: Names, shared: Names, marks: Names
) -> tuple[Names, Names] | None:
    """The covariates within a source, and those of them to standardise by.

    `marks` are the nodes in which it differs from the target, which has the `shared` variables.
    """
    acted, own = graph.cut(into=x), graph.cut(into=source.randomised)
    disturbed = acted.descendants(source.randomised - x)
    before = source.recorded - graph.descendants(x) - disturbed - y - source.fixed.keys()
    modifiers = subgroup | shared & before & graph.ancestors(y | marks | subgroup)
    if disturbed & (y | subgroup) or not source.stratified <= modifiers | x:
        return None
    if marks and not separated(acted, y, marks, modifiers | x):
        return None
    # What only predicts who is in the study costs precision, and removes no bias.
    for name in sorted(modifiers - subgroup - source.stratified):
        if separated(acted, y, {name}, (modifiers - {name}) | x | (source.fixed.keys() - marks)):
            modifiers -= {name}
    if not x:
        return modifiers, modifiers
    fixed = frozenset(source.fixed)
    best = efficient_set(own, x, y, among=before | fixed) or frozenset()
    for covariates in (modifiers | best) - fixed, modifiers | before & graph.ancestors(x | y):
        if check_adjustment(own, x, y, covariates | fixed):
            return covariates, modifiers
    # Selection that the treatment affects: Bareinboim, Tian and Pearl's (2014) back door.
    if marks and check_adjustment(own, x, y, modifiers) and separated(own, y, marks, modifiers | x):
        return modifiers, modifiers
    return None
