"""`estimate` on a long table with a window graph: the effect of a treatment strategy."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError, counted, listed, require_choice
from whyfore.core.notes import Note
from whyfore.estimation.designs.request import ASSUMPTIONS, Request
from whyfore.estimation.designs.source import Fixed
from whyfore.estimation.designs.sustained.asking import (
    Asked,
    asked_in,
    has_plain_names,
    in_words,
    reaches_first_wave,
    strategy_in,
)
from whyfore.estimation.designs.sustained.history import History, NotExchangeable, Plan
from whyfore.estimation.designs.sustained.sequential import Sequential, Units
from whyfore.estimation.designs.sustained.strategies import is_modified, is_observed
from whyfore.estimation.designs.sustained.waves import Slot, Waves
from whyfore.estimation.efficient.targets import Target
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.inference.intervals import infer, null_value, p_value
from whyfore.estimation.inputs import in_graph_spelling, require_columns, survey_of
from whyfore.estimation.missing.handling import WEIGHTING
from whyfore.estimation.missing.preparation import POLICIES
from whyfore.estimation.question import Question
from whyfore.estimation.result import Estimate
from whyfore.estimation.rows.clusters import cluster_column
from whyfore.estimation.rows.data import COMPLETE_CASE, Data, Outcome, unused_model_notes
from whyfore.graph.graph import Graph
from whyfore.graph.window import series_of, timed_nodes
from whyfore.query.effects import ESTIMANDS, no_ratio_of_means
from whyfore.query.syntax import Node
from whyfore.table.reading import column_names, read_table
from whyfore.table.schema import Schema
from whyfore.table.table import Table

_DEATH = re.compile(r"(?i)death|dead|died|mortal|alive|compet")
_THIN = 10  # an effective sample size


def by_waves(request: Request) -> Estimate | None:
    """None unless the query is about a strategy."""
    data, found = request.data, None
    if request.graph is not None and request.adjust is None and request.assume not in ASSUMPTIONS:
        drawn, notes = request.drawn()
        spelling, query = in_graph_spelling(drawn, request.query)
        long = isinstance(data, Table) and data.unit is not None and bool(timed_nodes(drawn))
        if long and data.unit in drawn.index and request.horizon is None:
            return None  # fixed effects allow for the unit
        plain = has_plain_names(query, drawn)
        if plain and not long:
            raise WhyforeError(
                "With a window graph, plain names ask about sustained treatment, which needs the "
                "table read with `unit` and `time`. For single steps, write names such as X(t-1)."
            )
        through = request.instrument not in (None, False) or request.assume
        if plain and (through or request.knowledge is not None):
            raise WhyforeError(
                "A sustained treatment is adjusted for as its graph says; leave out `instrument`, "
                "`assume` and `knowledge`."
            )
        if plain or (long and not through and reaches_first_wave(query, drawn, data)):
            found = _Study(replace(request, query=query), drawn, [*spelling, *notes]).answer()
    if found is None and request.horizon is not None:
        raise WhyforeError(
            "`horizon` needs `duration`, the column of follow-up times; or a table with `unit` and "
            "`time`, a window graph, and plain names in the query."
        )
    return found


class _Study:
    """One call, from the long table to the answer."""

    def __init__(self, request: Request, graph: Graph, notes: list[Note]) -> None:
        require_choice(request.missing, POLICIES, "a policy on missing values")
        graph.require_acyclic()
        self.request, self.graph, self.notes = request, graph, notes
        self.table = table = self._read()
        self.asked: Asked = asked_in(request.query, table)
        self.treatment, self.outcome = self.asked.treatment, series_of(self.asked.outcome)
        self.waves = waves = Waves(table, request.horizon)
        self.when = f"{waves.time} {waves.times[-1]}"
        names = [name for name in self._measured() if name in table.schema]
        own = self.treatment, self.outcome
        self.constant = {
            n for n in names if n in graph.index or (n not in own and waves.is_constant(n))
        }
        absent = {
            Slot(name, int(wave))
            for name in names
            if name not in self.constant
            for wave in np.flatnonzero(np.isnan(waves.values(name)).all(axis=0))
        }
        found = {n: waves.continuing(n, *own[::-1]) for n in names if n not in self.constant}
        self.endings = {name: code for name, code in found.items() if code is not None}
        if waves.is_constant(self.outcome):  # the last wave's outcome, copied to every row
            self._require_a_time()
            absent |= {Slot(self.outcome, wave) for wave in range(waves.count - 1)}
            self.endings.pop(self.outcome, None)
        if Slot(self.outcome, waves.count - 1) in absent:
            raise WhyforeError(
                f"{self.outcome} is empty at {self.when}; set `horizon` to a wave that has it."
            )
        self._require_an_answer()
        settling = {name: self._settles(name) for name in self.endings}
        # The unit itself, as a cause, stands for all that is not measured about it.
        roles = {str(table.unit), str(table.time)}.intersection(graph.nodes)
        hidden = graph.marking(latent=graph.latent | roles)
        if not waves.own_start:  # each wave has fits of its own, which allows for its time
            hidden = hidden.subgraph(
                [node for node in graph.nodes if series_of(node) != table.time]
            )
        self.history = History(hidden, waves.count, *own, self.constant, absent, settling)

    def _require_an_answer(self) -> None:
        for name in [self.outcome, self.treatment][: 1 + bool(self.asked.effect)]:
            if len(seen := self.table.frame[name].dropna().unique()) == 1:
                raise WhyforeError(
                    f"{name} is {seen[0]} wherever it is recorded, so there is nothing to "
                    "contrast; if an empty cell means no, write that, or bring rows in which it "
                    "varies."
                )
        levels = self.table.schema[self.outcome].levels
        means = any(target.outcome.variable for target in self.asked.targets.values())
        if means and len(levels) > 2 and self.outcome in self.endings:
            raise WhyforeError(
                f"{self.outcome} holds competing events, so it has no mean; ask about one, as in "
                f"{self.outcome}={levels[self.endings[self.outcome] == 0]}."
            )

    def _require_a_time(self) -> None:
        waves, outcome = self.waves, self.outcome
        early = waves.values(outcome)[waves.rows[:, -1] < 0, 0]
        if (
            len(self.table.schema[outcome].levels) == 2
            and (early == 1).sum() > 1
            and (waves.values(outcome)[:, 1:] == 1).any()
        ):
            raise WhyforeError(
                f"{outcome} is the same in all of a unit's rows, also where they stop early, so it "
                "does not say when the event came; mark the event only from that wave on."
            )

    def _measured(self) -> list[str]:
        hidden = {*map(series_of, self.graph.latent), self.request.data.unit}
        return [n for n in dict.fromkeys(map(series_of, self.graph.nodes)) if n not in hidden]

    def _read(self) -> Table:
        request, data = self.request, self.request.data
        if self.graph.selected or data.regime is not None:
            raise WhyforeError("A window graph takes no regimes or selection; leave them out.")
        names = [name for name in self._measured() if name != data.time]
        require_columns(names, column_names(data, names))
        survey = [request.survey_weights] if isinstance(request.survey_weights, str) else []
        cluster = cluster_column(request.cluster)
        cluster = None if cluster in (data.cluster, data.unit) else cluster
        table = read_table(data, columns=[*names, *survey], cluster=cluster)
        return replace(table, cluster=None) if request.cluster is False else table

    def _settles(self, name: str) -> bool:
        """Whether an ending is the outcome's event or competes with it. Others are drop-out."""
        if self.outcome not in self.endings:
            return False
        drawn = {(series_of(a), series_of(b)) for a, mark, b in self.graph.edges if mark == "->"}
        return name == self.outcome or (name, self.outcome) in drawn or bool(_DEATH.search(name))

    def answer(self) -> Estimate:
        asked, history, waves = self.asked, self.history, self.waves
        acting = max(history.acting, default=waves.count - 1) + 1
        self.strategies = {
            target.doses: strategy_in(target.doses, self.treatment, self.table, waves.count, acting)
            for target in asked.targets.values()
        }
        result = Estimate(
            query=str(self.request.query),
            contrast=in_words(
                asked,
                list(self.strategies.values()),
                self.when,
                self.table.schema[self.outcome].levels,
                self.endings.get(self.outcome),
            ),
            method="not identified",
            rows=int((waves.rows >= 0).sum()),
            level=self.request.level,
            null=null_value(asked.tree, list(asked.targets)),
            treatments=(self.treatment,),
            outcomes=(self.outcome,),
            graph=self.graph,
        )
        try:
            result = replace(result, **self._estimated())
        except NotExchangeable as failure:
            self.notes.insert(0, self._not_exchangeable(failure.slot))
        notes = [*self.notes, *waves.notes, *self.table.name_notes]
        return replace(result, notes=tuple(dict.fromkeys(notes)))

    def _not_exchangeable(self, slot: Slot) -> Note:
        told = (
            f"Sequential exchangeability fails: in this graph, {self.waves.label(slot)} shares a "
            f"cause with {self.outcome} that nothing measured by then blocks. Measure that cause, "
            "or use a design that allows for it."
        )
        if slot not in self.history.measured:
            told = (
                f"{self.waves.label(slot)} is empty, and in this graph it affects {self.outcome}."
            )
        return Note("not-identified", told, [slot.name, self.outcome])

    def _units(self, plans: Sequence[Plan], given: Sequence[Slot]) -> Units:
        request, waves = self.request, self.waves
        slots = {*given, self.history.outcome}.union(*(plan.needed for plan in plans))
        labels = {s: s.name if s.name in self.constant else waves.label(s) for s in sorted(slots)}
        labels[self.history.outcome] = self.asked.outcome
        columns = {label: slot for slot, label in labels.items()}
        wide = waves.wide({slot: label for label, slot in columns.items()}, self.constant)
        survey = survey_of(self.table, request.survey_weights)
        shifted = any(
            is_modified(r) for s in self.strategies.values() for r in s.rules if not is_observed(r)
        )
        shifted &= self.table.schema[self.treatment].is_numeric
        data = Data.of(
            wide,
            survey=None if survey is None else survey[waves.rows[:, 0]],
            regressor=request.regressor,
            classifier=request.classifier,
            seed=request.seed,
            doses=frozenset(n for s, n in labels.items() if shifted and s.name == self.treatment),
        )
        return Units(data, waves, labels, self.endings)

    def _baseline(self, target: Target) -> list[tuple[Slot, Any]]:
        """A subgroup is picked before the first treatment."""
        for name, _ in target.given:
            if name in self.history.after or Slot(name, 0) not in self.history.measured:
                raise WhyforeError(
                    f"A subgroup is picked before the first treatment, which {name} does not "
                    "precede; ask for ATE, or pick by a baseline variable."
                )
        return [(Slot(name, 0), value) for name, value in target.given]

    def _estimated(self) -> dict[str, Any]:
        asked, level = self.asked, self.request.level
        plans = {
            doses: Plan(self.history, [None if is_observed(rule) else rule for rule in own.rules])
            for doses, own in self.strategies.items()
        }
        given = {target: self._baseline(target) for target in asked.targets.values()}
        units = self._units(list(plans.values()), [s for own in given.values() for s, _ in own])
        data, runs = units.data, list[Sequential]()
        parts: dict[Node, InfluenceEstimate] = {}
        for atom, target in asked.targets.items():
            subgroup = tuple((units.labels[slot], value) for slot, value in given[target])
            eligible = data.complete(()) & data.matching(subgroup)
            run = Sequential(units, plans[target.doses], self.strategies[target.doses], eligible)
            if self.request.missing == COMPLETE_CASE and run.lost.any():
                run = Sequential(units, run.plan, run.strategy, eligible & ~run.lost)
            parts[atom] = run.mean(target.outcome, self._after_endings(target.outcome))
            runs.append(run)
        ratio = asked.effect and ESTIMANDS[asked.effect.name].ratio_of
        if ratio and any(
            t.outcome.variable and parts[a].value < 0 for a, t in asked.targets.items()
        ):
            raise no_ratio_of_means(self.outcome)
        reading = infer(data, asked.tree, parts, level)
        support = (
            pd.concat(
                {run.strategy.words.replace("'", ""): run.support() for run in runs},
                names=["strategy"],
            )
            .reset_index(0)
            .reset_index(drop=True)
        )
        arms = None
        if len({target._replace(doses=()) for target in asked.targets.values()}) == 1:
            means = (infer(data, atom, {atom: one}, level) for atom, one in parts.items())
            arms = pd.DataFrame(
                [
                    (_arm(target, self.treatment, run), one.value, *(one.interval or (np.nan,) * 2))
                    for target, run, one in zip(asked.targets.values(), runs, means)
                ],
                columns=["arm", "value", "low", "high"],
            )
        question = Question(asked.tree, (), ((),), (asked.tree,), "", (), (), None, ())
        return {
            **reading._asdict(),
            **self._account(data, runs),
            "possible": (reading.value,),
            "p_value": level and p_value(data, asked.tree, parts),
            "support": support if len(support) else None,
            "remarks": self._thin(support),
            "_source": Fixed(data, question, self.graph, level, {}, None, None, table=arms),
        }

    def _after_endings(self, outcome: Outcome) -> np.ndarray:
        """What each level of the outcome counts for, once follow-up has ended in it."""
        if self.outcome not in self.endings:
            return np.zeros(1)
        frame = pd.DataFrame({self.asked.outcome: self.table.schema[self.outcome].levels})
        schema = Schema({self.asked.outcome: self.table.schema[self.outcome]})
        return Data.of(Table(frame, schema)).outcome(outcome)

    def _thin(self, support: pd.DataFrame) -> tuple[str, ...]:
        for row in support[support["effective"] < _THIN].head(1).to_dict("records"):
            told = (
                f"By {self.waves.time} {row['wave']}, {counted(row['following'], 'unit')} had "
                f"followed {row['strategy']}, worth {row['effective']:.0f} after weighting, so the "
                "answer rests on the regressions' shape."
            )
            advice = "An earlier horizon, or a strategy nearer to practice, would be surer."
            self.notes.append(Note("poor-support", f"{told} {advice}", self.treatment))
            return ("Few units followed a strategy to the end, so this is partly extrapolation.",)
        return ()

    def _account(self, data: Data, runs: Sequence[Sequential]) -> dict[str, Any]:
        treatment, outcome, history = self.treatment, self.outcome, self.history
        slots = {s for run in runs for own in run.plan.adjusted.values() for s in own}
        adjustment = tuple(sorted({slot.name for slot in slots} - set(self.endings)))
        given = f", given the history of {listed(adjustment, None)}" if adjustment else ""
        assumptions = [
            "The graph is right: it leaves out no common cause and no edge, and nothing before the "
            "first wave confounds what follows.",
            f"Sequential exchangeability: at each wave, nothing confounds {treatment} with "
            f"{outcome}{given}.",
            "Positivity: units with every history could have followed each strategy at each wave.",
            f"No interference: one unit's {treatment} does not affect another unit's {outcome}.",
        ]
        self.notes += [note for run in runs for note in run.notes]
        if not history.acting:
            told = f"In this graph {treatment} has no effect on {outcome}."
            self.notes.append(Note("no-causal-path", told, [treatment, outcome]))
        self.notes += [self._ending_note(name) for name in self.endings]
        fields: dict[str, Any] = {}
        if lost := round(data.counts @ np.logical_or.reduce([run.lost for run in runs])):
            fields["missing"] = WEIGHTING
            told = (
                f"{counted(lost, 'unit')} dropped out, or lacked a value, by {self.when}. Each "
                "counts until then, and those like it stand in for it afterwards (doubly robust)."
            )
            self.notes.append(Note("drop-out", told, outcome))
            assumptions.append(
                "Independent censoring: whether a unit drops out depends only on its measured past."
            )
        rows = (self.waves.rows >= 0).sum(axis=1) * data.counts
        used = np.logical_or.reduce([run.eligible for run in runs])
        if self.request.missing == COMPLETE_CASE and not runs[0].eligible.all():
            subgroups = any(target.given for target in self.asked.targets.values())
            fields |= {"missing": COMPLETE_CASE, "rows_lost": round(rows @ ~used) * (not subgroups)}
            assumptions.append("Missing completely at random: units that stay are like the others.")
        self.notes.extend(unused_model_notes(data, data.asked))
        if data.clusters is not None:
            name = str(self.table.cluster)
            told = (
                f"The interval takes the {data.clusters.max() + 1:,} groups of {name} as clusters."
            )
            self.notes.append(Note("clustered", told, name))
        units = counted(round(data.counts @ used), "unit")
        return fields | {
            "method": "the longitudinal g-formula, by a cross-fitted, sequentially doubly robust "
            f"estimator, on {units} in {counted(self.waves.count, 'wave')}",
            "rows": round(rows @ used),
            "adjustment": adjustment,
            "assumptions": tuple(assumptions),
        }

    def _ending_note(self, name: str) -> Note:
        levels = self.table.schema[name].levels
        value = listed((one for one in levels if one != levels[self.endings[name]]), last="or")
        told = (
            "so it is taken as drop-out, and the answer is for a world without it. If it is "
            "death, "
            f"{self.outcome} does not exist afterwards; ask about {name} too."
        )
        if name == self.outcome:
            told = (
                "so it is taken as an event, and the answer is about whether it has come by then."
            )
        elif self.history.endings[name]:
            told = f"so it is taken as a competing event, after which {self.outcome} cannot come."
        return Note("follow-up-ends", f"{name} = {value} ends a unit's follow-up, {told}", name)


def _arm(target: Target, treatment: str, run: Sequential) -> Any:
    (name, value), *others = target.doses
    if others or name != treatment:
        return run.strategy.words
    return value.replace("'", "") if isinstance(value, str) else value
