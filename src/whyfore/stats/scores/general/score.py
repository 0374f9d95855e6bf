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
from whyfore.stats.scores.general.mechanisms import Mechanisms, joint_causes
from whyfore.stats.scores.general.terms import Terms, make_terms
from whyfore.stats.scores.general.work import Prices, Setting
from whyfore.stats.scores.protocol import Objective, Parents, Score

MOST_CELLS, FEWEST_ROWS, MOST_ROWS = 1_000_000, 500, 20_000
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

    def _completed(self, dag: Parents) -> tuple[Terms, Prices]:
        terms, prices = self.terms, self.prices
        if self.sample.has_missing:
            terms = impute(
                terms, prices, self.setting, np.isnan(self.sample.values).T, dag, self.seed
            )
            share = 1 - np.isnan(self.sample.values).mean()
            prices = Prices(*(price / share**2 for price in prices))
        return terms, prices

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
        """Also if better residuals show a pair of joint causes that the search was not told of."""
        if self.sample.has_missing:
            return True
        fit = self.mechanisms(objective)
        return not all(fit.joint[child, pair].all() for child, pair in joint_causes(fit, dag))

    @staticmethod
    def mechanisms(objective: Objective) -> Mechanisms:
        return Mechanisms(*cast(partial, objective.bind).args)
