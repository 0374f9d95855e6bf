"""Choosing the estimator for a question in one graph, and running it.

In order: an efficient estimator where the graph admits one; else the identified formula, by
counting if its variables are discrete and by the g-formula's plug-in if not; else bounds.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from whyfore.core.errors import WhyforeError
from whyfore.core.notes import Note
from whyfore.core.progress import task
from whyfore.estimation.answer import Answer, Estimator
from whyfore.estimation.bounds.margins import limits_of, tightened
from whyfore.estimation.efficient.estimator import Efficient
from whyfore.estimation.efficient.plans import FRONT_DOOR, MINIMAL, PRECISE, Plan, Planner, Route
from whyfore.estimation.efficient.targets import Target, names_of, target_of
from whyfore.estimation.inference.intervals import Parts, Reading, infer
from whyfore.estimation.missing.handling import runs_of
from whyfore.estimation.missing.patterns import with_placeholders
from whyfore.estimation.missing.recovery import Needs, NotRecoverable
from whyfore.estimation.nuisance.positivity import PositivityViolation
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import Data, Outcome
from whyfore.graph.graph import Graph
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS
from whyfore.identification.identify import identify
from whyfore.identification.result import Identification
from whyfore.query.formula import ValueOf
from whyfore.query.inequalities import as_indicators, with_indicators
from whyfore.query.syntax import Node, atoms, mentions, variables, walk


def _valued(formula: Node) -> list[str]:
    """The variables that a formula gives values to, which leaves out those it only averages."""
    numbers = [node.variable for node in walk(formula) if isinstance(node, ValueOf)]
    return numbers + [name for name, value in mentions(formula) if value is not None]


def _needs(route: Route) -> Needs:
    explained, averaged, given, names = set[str](), set[str](), set[str](), set[str]()
    for target, plans in route:
        given.update(names_of(target.given))
        for plan in plans:
            names.update(plan.treatments)
            explained.update(target.outcome.names, plan.mediators)
            averaged.update(plan.covariates, plan.treatments if plan.kind == FRONT_DOOR else ())
    return Needs(names | explained | averaged | given, explained, averaged - given, given)


def _weighs_outcomes(target: Target, plans: Sequence[Plan]) -> bool:
    """Whether the estimate's `weights` are exact. Those of a subgroup at a number are not."""
    return not any(set(names_of(target.given)) & set(plan.covariates) for plan in plans)


def _estimates(parts: Sequence[Node], estimator: Estimator) -> Parts:
    return {part: estimator.estimate(part) for part in parts}


class Answerer:
    """Answers one question in any number of graphs. Those that agree on how share the work.

    `factors` has the children of each hidden factor that the graphs leave out.
    """

    def __init__(self, data: Data, question: Question, level: float | None) -> None:
        self.factors: Mapping[str, Sequence[str]] = {}
        self.data, self.question, self.level = data, question, level
        self.targets = {atom: target_of(atom) for case in question.cases for atom in atoms(case)}
        self._known: dict[Hashable, Answer | PositivityViolation] = {}

    def identifier(self, graph: Graph, query: Node) -> Callable[[], Identification]:
        """The call to the engine, with the table's experiments and its binary variables."""
        aims = [set(aim) for aim in self.data.table.targets.values()] or [set()]
        experiments = [sorted(aim) for aim in aims if aim and aim <= set(graph.observed)]
        named = (name for name in variables(query) if name in graph.index)
        binary = {name: labels for name in named if len(labels := self.data.labels(name)) == 2}
        if self.data.sources:
            return partial(identify, graph, query, sources=self.data.sources.texts, binary=binary)
        return partial(identify, graph, query, experiments, set() in aims, binary=binary)

    def answer(self, graph: Graph, style: str = PRECISE) -> Answer:
        """The answer in a DAG, ADMG, MAG or PAG. An empty stratum leaves bounds, or is refused."""
        try:
            return self._identified(graph, style)
        except PositivityViolation as refusal:
            bounded = self.bounded(graph, refusal.note)
            if all(reading.bounds is None for reading in bounded.readings):
                raise
            return bounded
        except NotRecoverable as refusal:
            key = "not recoverable", frozenset(refusal.needs.names)
            return self._once(key, partial(self._unrecovered, graph, style, refusal))

    def _unrecovered(self, graph: Graph, style: str, refusal: NotRecoverable) -> Answer:
        from whyfore.estimation.missing.unrecovered import Unrecovered

        def answer(data: Data, cases: Sequence[Node]) -> Answer:
            question = replace(self.question, cases=tuple(cases))
            return Answerer(data, question, self.level)._identified(graph, style)

        return Unrecovered(self.data, self.question, self.level, refusal, answer).best(self.targets)

    def _identified(self, graph: Graph, style: str) -> Answer:
        found = cache(lambda part: self.identifier(graph, part)())
        if self.data.sources:
            return self._transported(graph) or self._by_formula(graph, found)
        if route := self._route(graph, style):
            try:
                return self._efficient(route)
            except (PositivityViolation, NotRecoverable):
                # The most precise set can have an empty stratum, or missing values, that a smaller
                # one does not.
                return self._efficient(self._route(graph, MINIMAL) or route)
        if graph.kind in ANCESTRAL_KINDS:
            try:
                for atom in self.targets:
                    found(atom)
            except WhyforeError as refusal:  # a class can leave a query undecided
                return self._not_identified(str(refusal))
        return self._by_formula(graph, found)

    def _transported(self, graph: Graph) -> Answer | None:
        from whyfore.estimation.sources.plans import transfer_for
        from whyfore.estimation.sources.transport import Transport

        arms = [target.doses for target in self.targets.values() if target]
        found = {t: t and transfer_for(graph, self.data, t, arms) for t in self.targets.values()}
        transfers = {target: how for target, how in found.items() if target and how}
        if len(transfers) < len(found):
            return None
        route = tuple((target, (how.study,)) for target, how in transfers.items())
        parts = [atoms(case) for case in self.question.cases]
        exact = {atom: target.outcome for atom, target in self.targets.items() if target}
        make = partial(Transport, transfers=transfers)
        return self._once(
            tuple(transfers.items()), lambda: self._run(make, _needs(route), parts, exact)
        )

    def _route(self, graph: Graph, style: str) -> Route | None:
        if None in self.targets.values():
            return None
        return Planner(graph, self.data, style).route(filter(None, self.targets.values()))

    def _efficient(self, route: Route) -> Answer:
        parts = [atoms(case) for case in self.question.cases]
        exact = {
            atom: target.outcome
            for atom, target in self.targets.items()
            if target and _weighs_outcomes(target, dict(route)[target])
        }
        make = partial(Efficient, route=route)
        return self._once(route, lambda: self._run(make, _needs(route), parts, exact))

    def _by_formula(self, graph: Graph, found: Callable[[Node], Identification]) -> Answer:
        cases = self.question.cases
        parts: list[Sequence[Node] | None] = []
        for case in cases:
            with suppress(WhyforeError):
                if all(map(found, atoms(case))):
                    parts.append(atoms(case))
                    continue
            parts.append([case] if found(case) else None)  # what the parts lack may cancel
        formulas = {p: f for own in parts for p in own or () if (f := found(p).formula) is not None}
        if all(own is None for own in parts):
            no = found(cases[0])
            return self._not_identified(str(no.witness), *self._on_sources(no))
        if sources := self.data.sources:
            formulas = {part: sources.located(formula) for part, formula in formulas.items()}

        def estimator(data: Data) -> Estimator:
            data = with_placeholders(data)
            discrete = all(data.labels(name) for one in formulas.values() for name in _valued(one))
            if discrete and data.regressor is None and data.classifier is None:
                from whyfore.estimation.discrete.counting import Counting

                return Counting(data, formulas)
            from whyfore.estimation.plugin.g_formula import PlugIn

            wider = with_indicators(graph, self.question.tree)
            return PlugIn(data, formulas, wider, self.level is not None)

        names = {n for one in formulas.values() for n in (*variables(one), *_valued(one))}
        return self._once(
            tuple(formulas.items()), lambda: self._run(estimator, Needs(names), parts)
        )

    def _once(self, key: Hashable, work: Callable[[], Answer]) -> Answer:
        if key not in self._known:
            try:
                self._known[key] = work()
            except PositivityViolation as refusal:
                self._known[key] = refusal
        if isinstance(known := self._known[key], PositivityViolation):
            raise known
        return known

    def _on_sources(self, no: Identification) -> list[Note]:
        """What else may be asked, and whether the no is proved."""
        notes = [note for note in no.notes if note.code == "other-population"]
        if self.data.sources and not no.proved:
            notes.append(Note("not-proved", "That does not prove that there is no estimand."))
        return notes

    def _not_identified(self, reason: str, *others: Note) -> Answer:
        note = Note("not-identified", reason, variables(self.question.tree))
        return self._once(None, lambda: self._nothing(note, *others))

    def _nothing(self, *notes: Note) -> Answer:
        return Answer(None, notes=notes, readings=(Reading(),) * len(self.question.cases))

    def _run(
        self,
        make: Callable[[Data], Estimator],
        needs: Needs,
        parts: Sequence[Sequence[Node] | None],
        exact: Mapping[Any, Outcome] | None = None,
    ) -> Answer:
        """Each case's reading. One that needs an empty stratum is left blank, unless all do."""
        runs = runs_of(self.data, needs, self.question, make)
        readings, refusals, estimates = [Reading()] * len(parts), [], None
        with task("Estimating", len(parts)) as work:
            for place, (case, own) in enumerate(zip(self.question.cases, parts)):
                estimates = None
                try:
                    if own is not None:
                        estimates = runs.estimates(partial(_estimates, own), case, exact)
                        readings[place] = infer(self.data, case, estimates, self.level)
                except PositivityViolation as refusal:
                    refusals.append(refusal)
                work.advance()
        if len(refusals) == len(parts) - parts.count(None):
            raise refusals[0]
        runs.finish()
        account = runs.first.account()
        notes = (*(refusal.note for refusal in refusals[:3]), *account.notes[:3])
        return replace(
            account,
            readings=tuple(readings),
            notes=notes,
            parts=estimates,
            runs=runs,
            handled=runs.handled,
        )

    def bounded(self, graph: Graph, reason: Note) -> Answer:
        """Bounds, if the question's variables are discrete. `reason` says why they are needed."""
        names = variables(as_indicators(self.question.tree))
        if (
            graph.kind in ANCESTRAL_KINDS
            or self.data.sources
            or not all(map(self.data.labels, names))
        ):
            return self._nothing(reason)
        from whyfore.estimation.bounds.bound import bound
        from whyfore.estimation.bounds.query import OutOfReach

        try:
            wider, cases = with_indicators(graph, self.question.tree), self.question.cases
            results = [bound(self.data, wider, as_indicators(case), self.level) for case in cases]
        except OutOfReach as refusal:
            return self._nothing(reason, Note("no-bounds", str(refusal), names))
        readings = tuple(Reading(interval=one.interval, bounds=one.bounds) for one in results)
        notes = (reason, *(note for result in results for note in result.notes))
        answer = Answer(results[0].method, [results[0].study], notes=notes, readings=readings)
        return answer if results[0].sharp else self._with_margins(graph, answer)

    def _with_margins(self, graph: Graph, outer: Answer) -> Answer:
        """Outer bounds on an event in two worlds, tightened by the probability of each part."""
        if self.question.symbols or not (limits := limits_of(self.question.tree)):
            return outer
        inner = Answerer(self.data, replace(self.question, cases=limits), self.level)
        try:
            found = inner._efficient(route) if (route := inner._route(graph, PRECISE)) else None
        except WhyforeError:
            return outer
        (loose,) = outer.readings
        if not found or (reading := tightened(loose, found.readings)) == loose:
            return outer
        told = (
            f"Fréchet bounds from each world's own probability, by {found.method}, tightened them."
        )
        notes = (*outer.notes, Note("bounds-tightened", told))
        return replace(
            found, method=outer.method, notes=notes, batches=(), readings=(reading,), parts=None
        )
