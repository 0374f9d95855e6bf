"""The g-formula's plug-in estimator, for any identified formula, with a multiplier bootstrap.

The formula is integrated by simulation over fitted conditionals. Robins (1986),
doi:10.1016/0270-0255(86)90088-6.
"""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from whyfore.core.notes import Note
from whyfore.estimation.answer import Answer
from whyfore.estimation.contrasts import RAISED, Shift
from whyfore.estimation.inference.influence import InfluenceEstimate
from whyfore.estimation.nuisance.positivity import PositivityViolation, missing_stratum, require_arm
from whyfore.estimation.plugin.conditionals import Conditionals
from whyfore.estimation.plugin.particles import ANY, Particles, observed_dose, quotient_depth
from whyfore.estimation.rows.data import Data, Outcome
from whyfore.estimation.study import Study
from whyfore.graph.graph import Graph
from whyfore.query.formula import AnyValue, product, summed
from whyfore.query.syntax import (
    Atom,
    Event,
    Expectation,
    Node,
    Probability,
    Quotient,
    Setting,
    Symbol,
    World,
    atoms,
    mentions,
    variables,
)

REPLICATES, SUPPLIED_REPLICATES = 200, 40
_RUNS = 4  # of the simulation, whose own error shows in how they differ
_SMOOTH_NOISE = (
    "Location-scale noise: each number's noise has one shape, whose centre and spread change "
    "smoothly with its causes."
)


class PlugIn:
    """An `Estimator`. `formulas` identifies, in `graph`, each part that will be asked for."""

    def __init__(
        self, data: Data, formulas: Mapping[Node, Node], graph: Graph, with_error: bool
    ) -> None:
        self.data, self.formulas, self.with_error = data, formulas, with_error
        names = {name for formula in formulas.values() for name in variables(formula)}
        self.order = sorted(names, key=lambda name: (len(graph.ancestors(name)), name))
        supplied = data.regressor is not None or data.classifier is not None
        self.replicates = SUPPLIED_REPLICATES if supplied else REPLICATES
        self.studies: list[Study] = []
        self.notes: list[Note] = []
        self._conditionals = cache(self._regime_of)

    def _regime_of(self, regimes: tuple[int, ...]) -> Conditionals:
        self.studies.append(Study(self.data, self.order, self.data.in_regimes(regimes or None)))
        return Conditionals(self.studies[-1], self.replicates, [self.data.seed, 2, *regimes])

    def _regime(self, atom: Atom) -> Conditionals:
        return self._conditionals(self.data.regimes_for(atom))

    def account(self) -> Answer:
        method = "g-formula (the identified formula on fitted conditionals), with a bootstrap"
        return Answer(method, self.studies, (_SMOOTH_NOISE,), tuple(self.notes))

    def estimate(self, asked: Node) -> InfluenceEstimate:
        formula = self.formulas[asked]
        if not atoms(formula):
            return InfluenceEstimate(self._evaluate(asked, formula, 0, 1, 0)[0])
        self._require_rows(formula)
        centre = 0.0
        if isinstance(asked, Expectation) and asked.term.variable in variables(formula):
            holder = next(a for a in atoms(formula) if asked.term.variable in variables(a))
            study = self._regime(holder).study
            centre = study.mean(study.outcome(Outcome(asked.term.variable)))
        formula, step = _closed(formula), self._step(formula)

        def values(run: int | None) -> np.ndarray:
            found = self._evaluate(asked, formula, centre, step, run)
            if step < 1:
                start = self._evaluate(asked, formula, centre, 0, run)
                found = start + (found - start) / step
            if not np.isfinite(found).all():
                raise PositivityViolation(
                    f"{asked} needs values that lie far from every row; ask about nearer ones.",
                    variables(asked),
                )
            return centre + found

        runs = np.array([values(run)[0] for run in range(_RUNS)])
        if not self.with_error:
            return InfluenceEstimate(float(runs.mean()))
        replicates = np.broadcast_to(values(None), self.replicates + 1)[1:]
        sampling = (replicates - replicates.mean()) / (self.replicates - 1) ** 0.5
        simulation = (runs - runs.mean()) / (_RUNS * (_RUNS - 1)) ** 0.5
        errors = np.concatenate([sampling, simulation])
        return InfluenceEstimate(
            float(runs.mean()), errors, replicated=True, freedom=self._freedom()
        )

    def _freedom(self) -> float:
        """Of a wild cluster bootstrap: Kish's effective number of clusters, less two."""
        sizes = [np.bincount(s.clusters, s.weights) for s in self.studies if s.clusters is not None]
        return min((max(one.sum() ** 2 / (one @ one) - 2, 0) for one in sizes), default=np.inf)

    def _evaluate(
        self, asked: Node, formula: Node, centre: float, step: float, run: int | None
    ) -> np.ndarray:
        """One run of the estimate or, with no `run`, every bootstrap replicate."""
        # Replicates are compared with each other on the same draws, so they need far fewer.
        rows = max((len(study.predictors.fitted) for study in self.studies), default=0)
        budget = 1024 if run is None else max(8192, rows)
        budget *= (4 if run is None else 8) if quotient_depth(formula) else 1
        wanted = asked.outcomes if isinstance(asked, Probability) else ()
        events = [event[:2] for event in wanted if not self.data.labels(event.variable)]
        rank = {name: place for place, name in enumerate(self.order)}
        particles = Particles(
            self.data, self._regime, rank, events, centre, step, run is None, run or 0
        )
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return particles.value(formula, {}, 1, budget)[:, 0]

    def _step(self, formula: Node) -> float:
        """How far to raise a dose whose density is a weight; far out, the weights collapse.

        A smaller step's change is then scaled up to a step of 1.
        """
        for atom in atoms(formula):
            for name, value, _ in getattr(atom, "outcomes", ()):
                if value is RAISED:
                    return min(0.6 * float(np.nanstd(self.data.numbers(name))), 1)
        return 1

    def _require_rows(self, formula: Node) -> None:
        for atom in atoms(formula):
            study, pairs = self._regime(atom).study, [i[:2] for i in (*atom.given, *atom.do)]
            open_values = [name for name, value in pairs if isinstance(value, Symbol)]
            arm = tuple(p for p in pairs if p[0] not in open_values and self.data.labels(p[0]))
            everyone = require_arm(study, ())
            if arm and (note := missing_stratum(study, arm, open_values, everyone)):
                self.notes.append(note)


def _closed(formula: Node) -> Node:
    """The formula averaged over the observed doses, and over any value that it leaves free."""
    free, body = (formula.over, formula.body) if isinstance(formula, AnyValue) else ((), formula)
    if isinstance(body, Quotient):
        # A ratio that is the same at every value is also the ratio of the two means.
        body, free = body.with_parts([_averaged(free, side) for side in body.parts]), ()
    shifted = dict.fromkeys(name for name, value in mentions(body) if isinstance(value, Shift))
    return _averaged((*map(observed_dose, shifted), *free), body)


def _averaged(over: Sequence[Symbol], body: Node) -> Node:
    """Values that were seen together are drawn together, from the regime that needs them."""
    by_regime: dict[tuple[World, tuple[str, ...]], list[Event]] = {}
    for symbol in over:
        users = (atom for atom in atoms(body) if (symbol.variable, symbol) in mentions(atom))
        user = next(users, Probability(()))
        regime = tuple(Setting(name, ANY) for name, _ in user.do), user.selected
        by_regime.setdefault(regime, []).append(Event(symbol.variable, symbol))
    draws = [Probability(tuple(events), (), *regime) for regime, events in by_regime.items()]
    return summed(over, product([*draws, body]))
