"""Reading off a graph which efficient estimator serves a target, and from which rows."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from whyfore.estimation.contrasts import Shift
from whyfore.estimation.efficient.targets import Target, names_of
from whyfore.estimation.rows.data import Data
from whyfore.graph.adjustment import adjustment_sets, check_adjustment
from whyfore.graph.criteria.backdoor import possible_descendants
from whyfore.graph.criteria.frontdoor import frontdoor_sets
from whyfore.graph.graph import Graph
from whyfore.graph.optimal import efficient_set
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS, STRUCTURE_KINDS
from whyfore.graph.separation import separated

ADJUSTMENT, MEDIATION, FRONT_DOOR = "adjustment", "mediation", "front door"
PRECISE, CAUTIOUS, MINIMAL = "precise", "cautious", "minimal"
INCOMPLETE = 0.02  # the share of missing values past which a covariate is used only if needed

Names = frozenset[str]


class Plan(NamedTuple):
    """An estimator, and the variables and regimes (None for all rows) that it uses.

    Attributes:
        treatments: those of the target's that can affect its outcome.
        randomised: the variables that bear on the answer and were set in those regimes.
    """

    kind: str
    treatments: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    mediators: tuple[str, ...] = ()
    regimes: tuple[int, ...] | None = None
    randomised: tuple[str, ...] = ()


Route = tuple[tuple[Target, tuple[Plan, ...]], ...]


def justifies(graph: Graph, target: Target, plan: Plan) -> bool:
    """Whether a plan that was made on another DAG or ADMG is valid in this one too."""
    graph, y = graph.cut(into=plan.randomised), frozenset(target.outcome.names)
    x, mediators = frozenset(plan.treatments), frozenset(plan.mediators)
    doses = names_of(target.doses)
    given = frozenset([*plan.covariates, *names_of(target.given)]) - x
    idle = graph.cut(into=doses).descendants(set(doses) - x)
    if idle & y or graph.descendants(doses) - set(doses) & given:
        return False
    if plan.kind == ADJUSTMENT:
        return not x or bool(check_adjustment(graph, x, y, given))
    criterion = _is_mediation if plan.kind == MEDIATION else _is_front_door
    return criterion(graph, x, mediators, y, given)


def _is_mediation(graph: Graph, x: Names, mediators: Names, y: Names, given: Names) -> bool:
    first = check_adjustment(graph, x, mediators, given)
    return bool(first and check_adjustment(graph, x | mediators, y, given))


def _is_front_door(graph: Graph, x: Names, mediators: Names, y: Names, given: Names) -> bool:
    return bool(
        not graph.cut(out_of=mediators).descendants(x) & y
        and separated(graph.cut(out_of=x), x, mediators, given)
        and separated(graph.cut(out_of=mediators), mediators, y, given | x)
    )


class Planner:
    """Plans on one graph.

    The `style` of adjustment is the most precise set, that with the treatments' parents as well,
    or a minimal set.
    """

    def __init__(self, graph: Graph, data: Data, style: str = PRECISE) -> None:
        self.data, self.style, self.selected = data, style, graph.selected
        self.usable = frozenset(graph.observed).intersection(data.table.types)
        # Selection is dealt with apart: the plan must hold in the population, and survive it.
        self.graph = graph.marking(selected=()) if graph.selected else graph
        self._known: dict[tuple, Plan | None] = {}

    def route(self, targets: Iterable[Target]) -> Route | None:
        """Plans for all the targets, or None if one of them needs a formula."""
        plans = {target: self._plans(target) for target in targets}
        for mediated in [target for target in plans if target.mediators]:
            # A natural effect's other term shares the fits, and so much of the noise.
            plain = Target(mediated.outcome, mediated.indirect, mediated.given)
            for target in plain, plain._replace(doses=mediated.doses):
                if target in plans:
                    plans[target] = plans[mediated]
        return tuple(plans.items()) if all(plans.values()) else None

    def _plans(self, target: Target) -> tuple[Plan, ...]:
        """One plan for each group of regimes that can serve; none if a formula is needed."""
        plans = []
        for randomised, regimes in self._sources(target):
            shape = (target.outcome.names, names_of(target.doses), names_of(target.given))
            key = (*shape, target.within, target.ranged, target.mediators, randomised)
            if key not in self._known:
                self._known[key] = self._plan(target, randomised)
            if (plan := self._known[key]) and self._has_doses(target, plan, regimes):
                plans.append(plan._replace(regimes=regimes, randomised=randomised))
        shifted = any(isinstance(value, Shift) for _, value in target.doses)
        return tuple(plans[:1] if shifted else plans)

    def _sources(self, target: Target) -> list[tuple[tuple[str, ...], tuple[int, ...] | None]]:
        """Regimes, grouped by what they set among the variables that matter; observation first."""
        if self.data.table.regime is None:
            return [((), None)]
        named = {*target.outcome.names, *names_of(target.given)}
        groups: dict[tuple[str, ...], tuple[int, ...]] = {}
        for regime, aims in enumerate(self.data.table.targets.values()):
            if not self.graph.index.keys() >= set(aims):
                continue  # the graph does not say what that experiment changed
            relevant = tuple(sorted(a for a in aims if self._reach(self.graph, [a]) & named))
            groups[relevant] = (*groups.get(relevant, ()), regime)
        return sorted(groups.items())

    def _has_doses(self, target: Target, plan: Plan, regimes: tuple[int, ...] | None) -> bool:
        if regimes is None:
            return True
        rows = self.data.in_regimes(regimes)
        for name, value in target.doses:
            seen = self.data.numbers(name)[rows] if name in plan.treatments else None
            if seen is not None and (self.data.labels(name) or (seen == seen[:1]).all()):
                rows &= not isinstance(value, Shift) and self.data.matching(((name, value),))
        return bool(rows.any())

    @staticmethod
    def _reach(graph: Graph, names: Iterable[str]) -> Names:
        definite = graph.kind in STRUCTURE_KINDS
        return graph.descendants(names) if definite else possible_descendants(graph, names)

    def _plan(self, target: Target, randomised: tuple[str, ...]) -> Plan | None:
        graph, outcomes = self.graph, frozenset(target.outcome.names)
        doses, given = frozenset(names_of(target.doses)), frozenset(names_of(target.given))
        ancestral = graph.kind in ANCESTRAL_KINDS
        if self._reach(graph, doses).intersection(target.within) or (randomised and ancestral):
            return None
        acted = graph if ancestral or len(doses) < 2 else graph.cut(into=doses)
        treatments = frozenset(name for name in doses if self._reach(acted, [name]) & outcomes)
        if randomised:
            others = self._reach(graph.cut(into=doses), set(randomised) - doses)
            if others & outcomes or self._reach(graph, randomised) & given or target.mediators:
                return None
            graph = graph.cut(into=randomised)
        subgroup, among = given - treatments, given & treatments
        numeric = {name for name in given | treatments if not self.data.labels(name)}
        numeric -= target.ranged
        if target.ranged and (self.selected or target.ranged & doses):
            return None
        if self._reach(graph, treatments) & subgroup or any(
            isinstance(value, Shift) for _, value in target.given
        ):
            return None
        if among and (numeric or len(treatments) > 1 or target.mediators):
            return None
        plan: Plan | None = Plan(ADJUSTMENT, covariates=tuple(sorted(numeric)))
        simple = not (numeric or ancestral or len(treatments) > 1)
        if treatments and target.mediators:
            plan = (
                self._mediation(graph, treatments, outcomes, target, subgroup) if simple else None
            )
        elif target.mediators:
            return None
        elif treatments:
            plan = self._adjustment(graph, treatments, outcomes, subgroup)
            if plan is None and simple:
                plan = self._front_door(graph, treatments, outcomes, subgroup)
        if plan and treatments and target.ranged:
            plan = plan._replace(covariates=tuple(sorted({*plan.covariates, *target.ranged})))
        return plan if plan and self._survives_selection(plan, outcomes, given) else None

    def _survives_selection(self, plan: Plan, outcomes: Names, given: Names) -> bool:
        """Whether every distribution that the plan uses is the same in the selected rows."""
        if not (selected := self.selected - given):
            return True
        averaged = {*plan.covariates, *(plan.treatments if plan.kind == FRONT_DOOR else ())}
        averaged |= {name for name in plan.treatments if not self.data.labels(name)}
        known = {*plan.treatments, *plan.covariates, *given}
        return all(
            not names or separated(self.graph, selected, names, conditions)
            for names, conditions in [
                (averaged - given, given),
                ({*outcomes, *plan.mediators}, known),
            ]
        )

    def _is_incomplete(self, name: str) -> bool:
        return bool(np.isnan(self.data.numbers(name)).mean() > INCOMPLETE)

    def _efficient(self, graph: Graph, x: Names, y: Names) -> Names | None:
        """The most precise set, less any variable that only adds precision and costs rows."""
        if (found := efficient_set(graph, x, y, among=self.usable)) is None:
            return None
        for name in sorted(filter(self._is_incomplete, found)):
            whole = {other for other in self.usable if not self._is_incomplete(other)}
            fewer = efficient_set(graph, x, y, among=whole | found - {name})
            found = found if fewer is None else fewer
        return found

    def _before(self, graph: Graph, x: Names, others: Names) -> Names:
        """The usable ancestors that the treatments do not affect."""
        return self.usable & graph.ancestors(x | others) - self._reach(graph, x) - others

    def _adjustment(self, graph: Graph, x: Names, y: Names, subgroup: Names) -> Plan | None:
        if (best := self._efficient(graph, x, y)) is None:
            return None
        choices = [best | subgroup]
        if self.style == MINIMAL:
            fewest = adjustment_sets(graph, x, y, among=self.usable, including=subgroup)
            choices[:0] = islice(fewest, 1)
        if self.style == CAUTIOUS:
            parents = {parent for name in x for parent in graph.parents(name)}
            choices.insert(0, choices[0] | parents & self.usable - x - y)
        if subgroup:
            choices.append(self._before(graph, x, y | subgroup) | subgroup)
        for chosen in choices:
            if chosen == best or check_adjustment(graph, x, y, chosen):
                return Plan(ADJUSTMENT, tuple(sorted(x)), self._varying(chosen, subgroup))
        return None

    def _varying(self, covariates: Names, subgroup: Names) -> tuple[str, ...]:
        """A discrete subgroup is a choice of rows, so it needs no adjusting for."""
        return tuple(sorted(n for n in covariates if n not in subgroup or not self.data.labels(n)))

    def _mediation(
        self, graph: Graph, x: Names, y: Names, target: Target, subgroup: Names
    ) -> Plan | None:
        """Shpitser and VanderWeele's (2011) criterion for the mediation formula."""
        mediators, below = frozenset(target.mediators), self._reach(graph, x)
        sets = self._efficient(graph, x, mediators), self._efficient(graph, x | mediators, y)
        if sets[0] is None or sets[1] is None:
            return None
        for covariates in (sets[0] | sets[1]) - below, self._before(graph, x, y | mediators):
            chosen = (covariates | subgroup) - mediators - y
            if _is_mediation(graph, x, mediators, y, chosen):
                return Plan(MEDIATION, tuple(x), self._varying(chosen, subgroup), target.mediators)
        return None

    def _front_door(self, graph: Graph, x: Names, y: Names, subgroup: Names) -> Plan | None:
        """Pearl's criterion, also given covariates."""
        for mediators in self._candidate_mediators(graph, x, y):
            for chosen in self._before(graph, x, y | mediators) | subgroup, subgroup:
                if mediators and _is_front_door(graph, x, mediators, y, chosen):
                    covariates = self._varying(chosen, subgroup)
                    return Plan(FRONT_DOOR, tuple(x), covariates, tuple(sorted(mediators)))
        return None

    def _candidate_mediators(self, graph: Graph, x: Names, y: Names) -> Iterator[Names]:
        yield from islice(frontdoor_sets(graph, x, y, among=self.usable), 1)
        between = self.usable & graph.descendants(x) & graph.ancestors(y) - x - y
        visible = graph.projection(between | x | y)
        yield between.intersection(visible.children(*x))
        yield between.intersection(parent for name in y for parent in visible.parents(name))
        yield between
