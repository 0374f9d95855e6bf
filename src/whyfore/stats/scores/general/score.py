"""The general score as the searches see it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import cast

import numpy as np

from whyfore.stats.sample import Sample
from whyfore.stats.scores.general.family import bind, compile_steps
from whyfore.stats.scores.general.imputation import impute
from whyfore.stats.scores.general.mechanisms import Mechanisms, ancestors, joint_causes
from whyfore.stats.scores.general.terms import Terms, make_terms
from whyfore.stats.scores.general.work import Prices, Setting
from whyfore.stats.scores.protocol import Objective, Parents, Score

MOST_CELLS, FEWEST_ROWS, MOST_ROWS = 1_000_000, 500, 20_000
SWEEPS = 4  # of imputation
FEW_MISSING = 0.05  # of each column's rows: so few that the DAG they are drawn under hardly matters
DEARNESS = 100  # a restart seldom helps, and costs far more than one that counts cells


class GeneralScore(Score):
    """-2 log likelihood ratio against no parents, plus a penalty for each edge and chosen term."""

    description = "the general score"
    takes_missing = estimates_savings = True
    ordinal_as_levels, turns = False, 3

    @classmethod
    def most_rows(cls, sample: Sample) -> int:
        return min(max(MOST_CELLS // len(sample.names), FEWEST_ROWS), MOST_ROWS)

    @cached_property
    def terms(self) -> Terms:
        return make_terms(self.sample, [self.setting.weights[at] for at in self.groups])

    @cached_property
    def prices(self) -> Prices:
        parameter, edge = self.penalties
        return Prices(edge, parameter, max(parameter, math.log(max(self.sample.size, 50))))

    @cached_property
    def setting(self) -> Setting:
        count = len(self.groups)
        joint = np.zeros((count, count), np.uint8)
        return Setting(np.ascontiguousarray(self.weights(), np.float32), self.groups, joint)

    def under(self, dag: Parents) -> Mechanisms:
        """Fits any family, with the missing values drawn under this DAG."""
        return Mechanisms(*self._completed(dag), self.setting)

    @cached_property
    def _absent(self) -> np.ndarray:
        return np.isnan(self.sample.values).T

    @cached_property
    def _imputation_matters(self) -> bool:
        return bool(self._absent.mean(axis=1).max() > FEW_MISSING)

    def _completed(self, dag: Parents) -> tuple[Terms, Prices]:
        if not self.sample.has_missing:
            return self.terms, self.prices
        known, key = vars(self).setdefault("_imputed", {}), tuple(map(tuple, dag))
        if key not in known:
            known.clear()
            sweeps = SWEEPS if self._imputation_matters else SWEEPS // 2
            given = self.terms, self.prices, self.setting, self._absent
            known[key] = impute(*given, dag, sweeps, self.seed)
        share = 1 - self._absent.mean()
        return known[key], Prices(*(price / share**2 for price in self.prices))

    def objective(self, dag: Parents | None = None) -> Objective:
        dag = dag or [[] for _ in self.groups]
        terms, prices = self._completed(dag)
        joint = np.zeros_like(self.setting.joint)
        for child, pair in joint_causes(Mechanisms(terms, prices, self.setting), dag):
            joint[child, pair] = 1
        return replace(
            super().objective(),
            bind=partial(bind, terms, prices, self.setting._replace(joint=joint)),
            cells=DEARNESS * terms.values.size,
        )

    def compile_steps(self) -> list[Callable[[], object]]:
        return compile_steps(self.terms, self.prices, self.setting)

    def is_outdated(self, objective: Objective, dag: Parents) -> bool:
        """Also if better residuals show joint causes that the search was not told of.

        A variable's descendants always go with its residual, so they do not count.
        """
        if self._imputation_matters:
            return True
        fit = self.mechanisms(objective)
        untold = (found for found in joint_causes(fit, dag) if not fit.joint[found].all())
        return any(child not in ancestors(dag, pair) for child, pair in untold)

    @staticmethod
    def mechanisms(objective: Objective) -> Mechanisms:
        return Mechanisms(*cast(partial, objective.bind).args)
