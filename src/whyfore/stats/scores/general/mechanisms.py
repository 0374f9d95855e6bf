"""The general score's fits, one family at a time, as Python sees them."""

import ctypes
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from whyfore.stats.scores.general import work as w
from whyfore.stats.scores.general.family import bind_with
from whyfore.stats.scores.general.terms import SCALES, Terms
from whyfore.stats.scores.general.work import Prices, Setting
from whyfore.stats.scores.protocol import Parents, Request

PAIRS_EACH, PAIR_ROWS = 2, 5_000


@dataclass(frozen=True, eq=False)
class Mechanism:
    """A variable as fitted to its parents.

    Attributes:
        logs: for each row, the log of its probability given the parents over that given none.
        residuals: `[response, row]`.
        traits: how it departs from a line with normal noise, or from a plain table, in words.
    """

    cost: float
    logs: np.ndarray
    residuals: np.ndarray
    traits: tuple[str, ...]


class Mechanisms:
    """Fits families one at a time. Rows of no weight are predicted, and not fitted."""

    def __init__(self, terms: Terms, prices: Prices, setting: Setting) -> None:
        count, self.terms, self.prices = len(terms.widths), terms, prices
        self.work, self.weights, self.groups = w.new_work(terms), setting.weights, setting.groups
        self.joint = setting.joint
        self.request = Request.blank(count)
        self.work.state[w.EXPLAIN] = 1
        self.callback = bind_with(self.work, terms, prices, setting, self.request)
        self.call = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 3)(self.callback.function)

    def __call__(self, child: int, parents: Collection[int]) -> Mechanism:
        self.request.family[: len(parents) + 1] = len(parents), *sorted(parents)
        state, logs = self.work.state, self.work.lines[w.BEST_LOGS]
        state[w.RESPONSES :], logs[:] = 0, 0
        self.call(self.callback.state, child)
        traits = {
            "a curved or interacting mean": state[w.EXTRA],
            "an uneven spread": state[w.UNEVEN],
            "noise that is not normal": state[w.SHAPED],
            SCALES[state[w.SCALE]]: state[w.SCALE],
        }
        residuals = self.work.levels[2, : state[w.RESPONSES]].copy()
        shown = tuple(trait for trait, holds in traits.items() if holds and parents)
        return Mechanism(self.request.savings[-1], logs * bool(parents), residuals, shown)


def ancestors(dag: Parents, nodes: list[int]) -> list[int]:
    """With the nodes themselves."""
    above = [*nodes]
    for node in above:
        above += set(dag[node]).difference(above)
    return above


def joint_causes(fit: Mechanisms, dag: Parents) -> Iterator[tuple[int, list[int]]]:
    """Each variable with the pairs whose product goes with its residual, as in an exclusive or."""
    terms, count, step = fit.terms, len(dag), -(-fit.weights.shape[1] // PAIR_ROWS)
    lows = [
        low[: min(width, 2)] if width else low[1:2] for low, width in zip(terms.low, terms.widths)
    ]
    owners = np.repeat(np.arange(count), [len(own) for own in lows])
    factors, later = terms.values[np.concatenate(lows), ::step], owners[:, None] < owners
    for child, parents in enumerate(dag):
        weights, gains = fit.weights[fit.groups[child], ::step], np.zeros(later.shape)
        for residual in fit(child, parents).residuals[:2, ::step]:
            centred = residual - np.average(residual, weights=weights + 1e-30)
            moments = (factors * (weights * centred)) @ factors.T
            gains = np.maximum(gains, moments**2 / (weights @ centred**2 + 1e-9))
        free = np.ones(count, bool)
        free[[child, *parents]] = False
        gains *= free[owners, None] & free[owners] & later
        for _ in range(PAIRS_EACH):
            if gains.flat[at := int(gains.argmax())] > 6 * math.log(count) + 4:
                gains.flat[at] = 0
                yield child, owners[[*divmod(at, len(owners))]].tolist()
