"""A score as a contributor would add it: in plain NumPy, and then compiled."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from whyfore.core.compiling import kernel, separate
from whyfore.stats.scores.callback import compiled_callback
from whyfore.stats.scores.protocol import Request, Score


class BDeu(Score):
    """The marginal likelihood of tables under a uniform Dirichlet prior worth one observation."""

    description, equivalent, regime_as_parent = "the BDeu score", True, False

    @staticmethod
    def misfits(sample):
        return sample.levels == 0

    def local(self, child, parents):
        family = [*parents, child]
        levels = self.sample.levels[family]
        cells = np.ravel_multi_index(self.sample.values[:, family].T.astype(int), levels)
        counts = np.bincount(cells, self.weights()[self.groups[child]], levels.prod())
        table = counts.reshape(-1, levels[-1])
        return 2 * (_log_rising(table.sum(axis=1)) - _log_rising(table))


def _log_rising(counts):
    return (gammaln(counts + 1 / counts.size) - gammaln(1 / counts.size)).sum()


class Data(NamedTuple):
    codes: np.ndarray
    levels: np.ndarray
    weights: np.ndarray
    groups: np.ndarray


class State(NamedTuple):
    data: Data
    request: Request


class CompiledBDeu(BDeu):
    def objective(self, dag=None):
        codes = np.ascontiguousarray(self.sample.values.T, np.int64)
        data = Data(codes, self.sample.levels, self.weights(), self.groups)
        return replace(super().objective(), bind=partial(_bind, data))


def _bind(data, request):
    return compiled_callback(_answer, State(data, request))


@separate
def _answer(state: State, child: int) -> int:
    data, request = state.data, state.request
    count = listed = request.family[0]
    request.savings[-1] = cost = _local(data, child, request.family, child)
    for other in range(len(data.levels)):
        slot = listed
        for at in range(count):
            slot = at if request.family[at + 1] == other else slot
        if other != child:
            saving = cost - _local(data, child, request.family, other)
            request.others[slot], request.savings[slot] = other, saving
            listed += slot == listed
    return listed


@kernel
def _local(data, child, family, toggled):
    """The local score with `toggled` dropped or added, unless it is the child."""
    stratum, strata = np.zeros(data.codes.shape[1], np.int64), 1
    for other, levels in enumerate(data.levels):
        if other != child and (other in family[1 : family[0] + 1]) != (other == toggled):
            for row in range(len(stratum)):
                stratum[row] += strata * data.codes[other, row]
            strata *= levels
    table, total = np.zeros((strata, data.levels[child])), 0.0
    for row, weight in enumerate(data.weights[data.groups[child]]):
        table[stratum[row], data.codes[child, row]] += weight
    for counts in table:
        total += math.lgamma(counts.sum() + 1 / strata) - math.lgamma(1 / strata)
        for count in counts:
            total -= math.lgamma(count + 1 / table.size) - math.lgamma(1 / table.size)
    return 2 * total
