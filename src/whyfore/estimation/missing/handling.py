"""Running an estimator on a table with missing values."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, product
from typing import Any, Generic, TypeVar

import numpy as np

from whyfore.core.errors import counted, listed
from whyfore.core.notes import Note
from whyfore.estimation.answer import Handled
from whyfore.estimation.missing.imputation import Imputation, Roles
from whyfore.estimation.missing.outcomes import Augmentation
from whyfore.estimation.missing.patterns import Cells, empty_strata, filled, incomplete, is_missing
from whyfore.estimation.missing.pooling import Estimates, Pooled
from whyfore.estimation.missing.recovery import Mechanism, Needs, NotRecoverable, weighted
from whyfore.estimation.missing.roles import auxiliary, informative, roles_of
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import AUTO, COMPLETE_CASE, Data, Outcome, spelt
from whyfore.estimation.rows.lagged import LaggedTable
from whyfore.query.syntax import Indicator, Node, mentions

E = TypeVar("E")
IMPUTATION, WEIGHTING = "multiple-imputation", "weighting"
FEWEST_SEEN, _MOST_IMPUTATIONS = 10, 20
_CELLS = 20_000_000  # in all the completed tables together, past two of them
_LARGE, _HUGE = 100_000, 5_000_000  # cells in a table; past the second, one is held at a time
_TOLERATED = {False: 0.025, True: 0.05}  # avoidable variance, by whether the table is large


def imputation_note(names: Sequence[str], where: str, times: int) -> Note:
    told = (
        f"Missing values of {listed(names)}, in {where}, were imputed {times} times from the other "
        "variables, and the interval includes that uncertainty (multiple imputation). The answer "
        "is still biased if whether a value is missing depends on that value itself."
    )
    return Note("multiple-imputation", told, names)


class Runs(Generic[E]):
    """An estimator on a table as it is, so on its complete cases."""

    def __init__(
        self, data: Data, make: Callable[[Data], E], handled: Handled | None = None
    ) -> None:
        self._first, self._handled = make(data), handled

    @property
    def first(self) -> E:
        return self._first

    def estimates(
        self,
        read: Callable[[E], Estimates],
        case: Node | None,
        outcomes: Mapping[Any, Outcome] | None = None,
    ) -> Estimates:
        """What `read` gives, pooled. They may be the parts of a `case`.

        `outcomes` says what each estimate averages, where its `weights` are exact.
        """
        return read(self.first)

    def several(self, count: int) -> list[E]:
        """The estimator on each completed table, of which there are at most `count`."""
        return [self.first]

    def finish(self) -> None:
        """Make no more tables: what is asked from now on is only a diagnostic."""

    @property
    def handled(self) -> Handled | None:
        return self._handled

    @property
    def imputations(self) -> int:
        """How many completed tables were pooled, if several were."""
        return 0


class Imputed(Runs[E]):
    """An estimator on as many completed tables as each estimate needs."""

    def __init__(
        self,
        data: Data,
        make: Callable[[Data], E],
        names: Sequence[str],
        question: Question,
        groups: Sequence[np.ndarray],
    ) -> None:
        self.data, self.make, self.groups = data, make, groups
        self.roles = roles = roles_of(data, names, question.treatments, question.outcomes)
        self.kept = np.logical_or.reduce(groups)
        self.lacking = [n for n in incomplete(data, roles.names) if self._lacks(n).any()]
        self._roles = [_recorded_roles(data, roles, rows) for rows in groups]
        imputations = [Imputation(data, *pair) for pair in zip(self._roles, groups)]
        cells = len(self.kept) * len(names)
        self.most, self.large = min(max(_CELLS // cells, 2), _MOST_IMPUTATIONS), cells > _LARGE
        if self.large and any(one.heavy for one in imputations):
            self.most = 2
        self._cells: Iterator[tuple[Cells, ...]] = zip(*imputations)
        self._drawn: list[tuple[Cells, ...]] = []
        self._runs: dict[int, tuple[E, list[Augmentation]]] = {}
        self.weighted = self.finished = False
        self.huge, self._share = cells > _HUGE, 0.0
        if self.huge:  # the sampler's copy of the table is freed before an estimator makes its own
            self._cells, self.most = iter(list(islice(self._cells, 2))), 2

    def _lacks(self, *names: str) -> np.ndarray:
        own = (is_missing(self.data, name) & ~self.data.unrecorded(name) for name in names)
        return self.kept & np.logical_or.reduce(list(own))

    @property
    def first(self) -> E:
        return self._run(min(self._runs, default=0))[0]

    def _run(self, place: int) -> tuple[E, list[Augmentation]]:
        if place not in self._runs:
            if self.huge:
                self._runs.clear()
                gc.collect()  # fits refer to each other
            if place == len(self._drawn):
                self._drawn.append(next(self._cells))
            table, roles = filled(self.data, *self._drawn[place]), self.roles
            seen = self.data.complete([roles.outcome] if roles.outcome else [])
            augmentations = [
                Augmentation(table, own.names[:-1], roles.treatments, seen, rows)
                for own, rows in zip(self._roles, self.groups)
                if own.outcome and not seen[rows].all()
            ]
            self._runs[place] = self.make(table), augmentations
        return self._runs[place]

    @cached_property
    def _imputed_rows(self) -> np.ndarray:
        return self._lacks(*self.roles.names)

    def estimates(
        self,
        read: Callable[[E], Estimates],
        case: Node | None,
        outcomes: Mapping[Any, Outcome] | None = None,
    ) -> Estimates:
        last = self.roles.outcome
        exact = {key: own for key, own in (outcomes or {}).items() if own.names == (last,)}
        self.weighted |= bool(exact)

        def draw(place: int) -> Estimates:
            estimator, augmentations = self._run(place)
            found = dict(read(estimator))
            for key, augmentation in product(found.keys() & exact.keys(), augmentations):
                found[key] = augmentation.corrected(found[key], exact[key])
            return found

        start = min(self._runs, default=0)
        draws = [draw(start)]
        if self.lacking == [last] and draws[0].keys() <= exact.keys():
            return draws[0]
        if self.huge and self.finished:  # one table, with the noise that the answer showed
            widening = ((1 + self._share) / (1 - self._share)) ** 0.5
            return {k: replace(one, errors=one.errors * widening) for k, one in draws[0].items()}
        fixed = self.data.missing.imputations
        while True:
            draws.append(draw(len(draws) - start))
            if len(draws) >= (fixed or min(max(3 - self.large, len(self._drawn)), self.most)):
                pooled = Pooled(self.data, draws, case, self._imputed_rows)
                if fixed or pooled.avoidable <= _TOLERATED[self.large] or len(draws) == self.most:
                    self._share = min(pooled.avoidable * len(draws), 0.8)
                    return pooled.estimates()

    def several(self, count: int) -> list[E]:
        return [self._run(place)[0] for place in range(min(count, self.most))]

    @property
    def imputations(self) -> int:
        return len(self._drawn) if len(self._drawn) > 1 else 0

    def finish(self) -> None:
        self.most, self.finished = max(len(self._drawn), 2), True

    @property
    def handled(self) -> Handled:
        data, roles, notes = self.data, self.roles, []
        last = roles.outcome if self.weighted else None
        if last:
            rows = round(data.counts @ self._lacks(last))
            known = f" from {listed(roles.names[:-1])}" if roles.names[1:] else ""
            told = (
                f"{last} is missing in {counted(rows, 'row')}. They were predicted{known}, and the "
                "others weighted by their probability of being observed (AIPW, doubly robust). "
                "The answer is still biased if that also depends on its own value."
            )
            notes.append(Note("missing-outcome", told, [last, *roles.names[:-1]]))
        if imputed := [name for name in self.lacking if name != last]:
            rows = round(data.counts @ self._lacks(*imputed))
            notes.append(imputation_note(imputed, counted(rows, "row"), len(self._drawn)))
        given = listed(roles.names[:-1] if self.lacking == [roles.outcome] else roles.names, 12)
        assumed = (
            f"Missing at random (MAR): whether {listed(self.lacking, 12, 'or')} is missing depends "
            + (f"only on the observed values of {given}." if roles.names[1:] else "on nothing.")
        )
        return Handled(IMPUTATION if imputed else WEIGHTING, (assumed,), (*notes, *self._unseen()))

    def _unseen(self) -> list[Note]:
        others = [n for n in self.roles.names if n not in self.data.missing.indicators.values()]
        others = [] if self.data.sources else others
        return [
            Note(
                "missing-stratum",
                f"{name} is never observed where {spelt(strata[:1])}, so it was taken to behave "
                "there as it does elsewhere.",
                [name, strata[0][0]],
            )
            for name, strata in empty_strata(self.data, self.lacking, others).items()
            if strata
        ][:3]


def _recorded_roles(data: Data, roles: Roles, rows: np.ndarray) -> Roles:
    """The roles, less the variables that the source of these rows does not measure."""
    absent = {name for name in roles.names if data.unrecorded(name)[rows].any()}
    early, late, treatments = ([n for n in own if n not in absent] for own in roles[:3])
    outcome = roles.outcome if roles.outcome in late else None
    return Roles(early, late, treatments, outcome, {} if data.sources else roles.apart)


def runs_of(data: Data, needs: Needs, question: Question, make: Callable[[Data], E]) -> Runs[E]:
    """The estimator that `make` gives, under the table's policy. May raise `NotRecoverable`."""
    names = sorted({n.event.variable if isinstance(n, Indicator) else n for n in needs.names})
    lacking = incomplete(data, names)
    if not lacking or data.missing.name == COMPLETE_CASE or _lacks_an_arm(data, lacking, question):
        return Runs(data, make)
    if data.sources:
        groups = _groups(data, names)
        return Imputed(data, make, names, question, groups) if groups else Runs(data, make)
    if isinstance(data.table, LaggedTable):
        return _over_time(data, names, question, make)
    others: list[str] | None = auxiliary(data, names)
    mechanism = Mechanism(data, names)
    if mechanism.drawn and data.missing.name == AUTO:
        others = mechanism.at_random_given(others or ())
    if others is not None:
        groups = _groups(data, [*names, *others])
        return (
            Imputed(data, make, [*names, *others], question, groups) if groups else Runs(data, make)
        )
    if (factors := mechanism.weighting(needs)) is None:
        raise NotRecoverable(mechanism.drawn, needs)
    causes = sorted({name for factor in factors for name in factor.causes})
    told = "By the graph, the complete cases give the answer" + (
        f" when each is weighted by the inverse of its probability given {listed(causes)} (IPW)."
        if causes
        else ", though the values are not missing at random."
    )
    note = Note("recovered-by-graph", told, [*lacking, *causes])
    handled = Handled(WEIGHTING if causes else COMPLETE_CASE, (told,), (note,))
    return Runs(weighted(data, factors), make, handled)


def _over_time(
    data: Data, names: Sequence[str], question: Question, make: Callable[[Data], E]
) -> Runs[E]:
    """Only a missing outcome is made up for.

    A lagged table repeats each cell in several rows, which an imputation would not keep equal.
    """
    if len(question.outcomes) != 1:
        return Runs(data, make)
    rows = data.complete([name for name in names if name not in question.outcomes])
    others = [n for n in auxiliary(data, names) if not is_missing(data, n)[rows].any()]
    seen = data.complete(question.outcomes)[rows]
    if seen.all() or seen.sum() < FEWEST_SEEN:
        return Runs(data, make)
    return Imputed(data, make, [*names, *others], question, [rows])


def _groups(data: Data, names: Sequence[str]) -> list[np.ndarray]:
    """The rows to impute, each experiment or source apart, unless it has hardly a value of one."""
    kept, aims = informative(data, names), list(map(frozenset, data.table.targets.values()))
    kinds: list[Any] = list(data.sources.apart) if data.sources else aims
    regimes = [[at for at, own in enumerate(kinds) if own == kind] for kind in dict.fromkeys(kinds)]
    groups = [kept & data.in_regimes(own) for own in regimes] or [kept]
    seen = [data.complete([name]) | data.unrecorded(name) for name in incomplete(data, names)]
    return [
        rows
        for rows in groups
        if any((rows & ~own).any() for own in seen)
        and all(data.counts @ (rows & own) >= FEWEST_SEEN for own in seen)
    ]


def _lacks_an_arm(data: Data, lacking: Sequence[str], question: Question) -> bool:
    """Whether a variable is never observed in an arm, so that imputing would invent the effect."""
    asked = {pair for case in question.cases for pair in mentions(case)}
    arms = (
        data.matching((pair,))
        for pair in asked
        if pair[0] in question.treatments and pair[1] in data.labels(pair[0])
    )
    parts = ((rows & ~data.unrecorded(name), name) for rows in arms for name in lacking)
    return any(rows.any() and is_missing(data, name)[rows].all() for rows, name in parts)
