"""Cells that an earlier event left empty: death, drop-out, or a question that did not apply."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.estimation.missing.imputation import Imputation
from whyfore.estimation.missing.patterns import (
    empty_strata,
    filled,
    incomplete,
    is_missing,
    usual_value,
)
from whyfore.estimation.missing.roles import roles_of
from whyfore.estimation.question import Question
from whyfore.estimation.rows.data import Data, spelt
from whyfore.graph.graph import Graph
from whyfore.graph.missingness import missingness_nodes
from whyfore.graph.primitives.kinds import STRUCTURE_KINDS
from whyfore.query.syntax import mentions, variables

_ALIVE = re.compile(r"(?i)alive|surviv")
_ENDING = re.compile(r"(?i)^(y|d|outcome)$|event|death|dead|died|mort|fail|alive|surviv")
_LEAVING = re.compile(
    r"(?i)^[crs]$|cens|drop|lost|loss|ltfu|withdr|miss|attrit|observ|respon|follow|left|leav|exit"
    r"|gone|quit|absent|refus|skip|moved|complet|select|discontin|noshow"
)
_PREFIXES = ("", "is", "has", "had", "was", "did", "any", "ever", "q", "v", "x", "var", "visit")
Emptied = dict[tuple[str, Any], list[str]]  # for a variable's value, what is then always missing


def _stem(name: str) -> str:
    return re.sub(r"[\W\d_]+", "", name).casefold()


def _first_word(name: str) -> str:
    return re.split(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])", name)[0].casefold()


def same_event(earlier: str, later: str) -> bool:
    """Whether the names say so: Y1 and Y2, dead and death, or churn_jan and churn_feb."""
    stems, word = (_stem(earlier), _stem(later)), _first_word(earlier)
    if stems[0] == stems[1]:
        return True
    if _LEAVING.search(stems[0]) and not _LEAVING.search(stems[1]):
        return False
    ending = [bool(_ENDING.search(stem)) for stem in stems]
    alike = word == _first_word(later) and word not in _PREFIXES and not any(ending)
    return all(ending) or alike


def _emptied(data: Data, graph: Graph) -> Emptied:
    names = [name for name in graph.observed if name in data.table.schema]
    binary = [name for name in names if len(data.labels(name)) == 2]
    found: Emptied = {}
    for name, strata in empty_strata(data, incomplete(data, names), binary).items():
        for event in strata:
            if name not in graph.ancestors(event[0]):
                found.setdefault(event, []).append(name)
    return found


class Events:
    """Fills what such events emptied, and says what each means in `graph`.

    Attributes:
        dropouts: for a variable, the column that says whether it is missing.
    """

    def __init__(self, data: Data, question: Question) -> None:
        self.data, self.question, self.graph = data, question, data.missing.graph
        self.notes: list[Note] = []
        self.dropouts: dict[str, str] = {}
        self.emptied = _emptied(data, self.graph)
        while carried := next(self._later_visits(), None):
            self._carry_forward(*carried)
        endings = {event: own for event, own in self.emptied.items() if self._decides(event)}
        if endings:
            self._stand_in(endings)
        for event, names in self.emptied.items():
            if event not in endings and self._is_dropout(event, names):
                self._drop_out(event, names)
            elif event not in endings:
                self._skip(event, names)

    def _later_visits(self) -> Iterator[tuple[tuple[str, Any], str]]:
        treatments, outcomes = self.question.treatments, self.question.outcomes
        for event, names in self.emptied.items():
            for name in names:
                asked = any(same_event(name, outcome) for outcome in outcomes)
                binary = len(self.data.labels(name)) == 2 and not {event[0], name} & {*treatments}
                if asked and binary and self._lasts(event, name):
                    yield event, name

    def _lasts(self, event: tuple[str, Any], name: str) -> bool:
        """A table cannot tell death from drop-out. The names can, or else the graph.

        Drop-out hides an outcome and does not cause it, so an arrow speaks of a lasting event.
        """
        column, graph, question = event[0], self.graph, self.question
        if name in (nodes := missingness_nodes(graph)) and name not in graph.children(column):
            return False
        if same_event(column, name):
            return True
        return (
            name in graph.children(column)
            and name not in nodes
            and not any(words.search(_stem(column)) for words in (_LEAVING, _ENDING))
            and column not in {*variables(question.tree), *graph.ancestors(question.treatments)}
            and all(self.data.table.schema[one].has_evident_order for one in (column, name))
            and event[1] == self.data.labels(column)[1]
        )

    def _carry_forward(self, event: tuple[str, Any], name: str) -> None:
        data, opposed = self.data, bool(_ALIVE.search(event[0])) != bool(_ALIVE.search(name))
        value = data.labels(name)[data.labels(event[0]).index(event[1]) ^ opposed]
        self.data = filled(data, {name: (data.matching((event,)), data.table.code(name, value))})
        self._link(event[0], [name])
        self.emptied = _emptied(self.data, self.graph)
        told = (
            f"{name} is empty wherever {spelt([event])}, so that was taken as an event that lasts, "
            f"such as death, and {spelt([(name, value)])} in those rows. If it is "
            f"drop-out, draw {event[0]} -> missing({name}) in place of an arrow to {name}."
        )
        self.notes.append(Note("event-carried-forward", told, [name, event[0]]))

    def _decides(self, event: tuple[str, Any]) -> bool:
        """Whether every outcome is the same in all the event's rows."""
        rows = self.data.matching((event,))
        columns = (self.data.numbers(name)[rows] for name in self.question.outcomes)
        return all(np.ptp(column) == 0 for column in columns)

    def _stand_in(self, endings: Emptied) -> None:
        """What follows the event cannot matter, so any values serve. Survivors' are drawn."""
        data, events = self.data, {name for name, _ in endings}
        void = sorted({name for own in endings.values() for name in own})
        before = self.graph.ancestors(void).intersection(data.table.schema) - events
        names = sorted({*before, *void})
        roles = roles_of(data, names, [n for n in self.question.treatments if n in names], void)
        drawn = filled(data, next(iter(Imputation(data, roles, data.complete(())))))
        for event, own in endings.items():
            rows = data.matching((event,))
            self.data = filled(self.data, {n: (rows, drawn.numbers(n)[rows]) for n in own})
            self._link(event[0], [*own, *self.question.outcomes])
            told = (
                f"Where {spelt([event])} the outcome is settled, so those rows were kept though "
                f"they have no value of {listed(own)}."
            )
            self.notes.append(Note("empty-after-event", told, [*own, event[0]]))

    def _link(self, cause: str, effects: list[str]) -> None:
        """Edges that make any formula tell the event's rows from the others."""
        graph = self.graph
        new = set(effects) - graph.ancestors(cause) - set(graph.children(cause))
        if new and graph.kind in STRUCTURE_KINDS:
            edges = [*graph.edges, *((cause, "->", effect) for effect in sorted(new))]
            self.graph = Graph.from_edges(
                edges, graph.nodes, latent=graph.latent, selected=graph.selected
            )

    def _is_dropout(self, event: tuple[str, Any], names: list[str]) -> bool:
        """Whether the column says just which rows lack these variables, and causes nothing else."""
        rows, question = self.data.matching((event,)), self.question
        return (
            self.graph.kind in STRUCTURE_KINDS
            and bool({*names} & {*question.outcomes})
            and event[0] not in question.outcomes
            and all(event not in mentions(case) for case in question.cases)
            and set(self.graph.children(event[0])) <= set(names)
            and all((is_missing(self.data, name) == rows).all() for name in names)
        )

    def _drop_out(self, event: tuple[str, Any], names: list[str]) -> None:
        self.dropouts |= dict.fromkeys(names, event[0])
        self.graph = self.graph.cut(out_of=event[0])
        if event[0] not in self.question.treatments:
            told = (
                f"The rows with {spelt([event])} are just those that lack {listed(names)}, so the "
                f"answer is for a world in which no row has {spelt([event])}. If that is death, "
                "and not drop-out, consider an outcome that the dead have too."
            )
            self.notes.append(Note("drop-out", told, [event[0], *names]))

    def _skip(self, event: tuple[str, Any], names: list[str]) -> None:
        """A covariate that does not exist in some rows, as cigarettes a day for a non-smoker."""
        question, data = self.question, self.data
        after = self.graph.descendants([*question.treatments, *question.outcomes])
        if own := sorted(set(names).intersection(self.graph.children(event[0])) - after):
            rows = data.matching((event,))
            self.data = filled(data, {n: (rows, usual_value(data.numbers(n))) for n in own})
            told = f"Where {spelt([event])}, {listed(own)} was taken not to apply."
            self.notes.append(Note("not-applicable", told, [*own, event[0]]))
