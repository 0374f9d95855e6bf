"""What a decomposable score gives the searches. A new one is a `Score`, listed in `registry`.

A *family* is a variable with its parents. Its *local score* is a cost on the scale of -2 log
likelihood plus a penalty, so lower is better, and a DAG's score is the sum over its families.
Kernels hold a family as a row of integers: the number of parents, then the parents in rising order.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.core.notes import Note
from whyfore.stats.sample import Sample
from whyfore.stats.scores.callback import Callback, python_callback

Parents = list[list[int]]

FREE, FORBIDDEN, REQUIRED = 0, 1, 2
PARAMETER_PENALTY = 2.5
MAX_EXPANDED_CELLS = 5_000_000
MAX_REMEMBERED = 500_000  # local scores computed in Python


class Request(NamedTuple):
    """Where a search asks about a family. The score answers, and returns how many it lists."""

    family: np.ndarray
    others: np.ndarray  # the parents, then at least each variable that would lower the cost as one
    savings: np.ndarray  # from dropping or adding each; the very last is the family's own cost

    @classmethod
    def blank(cls, count: int) -> "Request":
        return cls(np.zeros(count, np.int64), np.zeros(count, np.int64), np.empty(count + 1))


@dataclass(frozen=True, eq=False)
class Objective:
    """All that a search sees of a score. It can be sent to another process."""

    bind: Callable[[Request], Callback]  # called once for each thread
    rules: np.ndarray
    groups: np.ndarray
    tolerance: float  # differences of cost below this are rounding
    edge_costs: np.ndarray  # [child]: the usual penalty of one more parent
    max_parents: int
    cells: int  # of data that an answer reads; 0 if it needs only sufficient statistics
    columns: int  # that an answer weighs
    equivalent: bool


@dataclass(frozen=True, eq=False)
class Score:
    """A score on a sample. Define `local`; or for speed `changes`, or `objective` with a kernel.

    Attributes:
        penalty: the user's multiple of ln n for each parameter, if any. See `penalties`.
        rules: `[child, parent]` is FREE, FORBIDDEN or REQUIRED; or empty. The searches obey them.
        context: whether the last variable is the regime.
    """

    description: ClassVar[str]  # to follow "the order search with"
    equivalent: ClassVar[bool] = False  # whether Markov equivalent DAGs score alike, as GES needs
    estimates_savings: ClassVar[bool] = False  # so that a search must try a change to know it
    takes_missing: ClassVar[bool] = False
    turns: ClassVar[int] = 6  # the most objectives that one search goes through
    ordinal_as_levels: ClassVar[bool] = True  # or else as the numbers that they are
    regime_as_parent: ClassVar[bool] = True

    name: str
    sample: Sample
    penalty: float | None
    rules: np.ndarray
    seed: int = 0
    context: bool = False
    notes: tuple[Note, ...] = ()

    @staticmethod
    def misfits(sample: Sample) -> np.ndarray:
        """A mask of the variables whose type this score cannot take."""
        return np.zeros(len(sample.names), bool)

    @staticmethod
    def expands(sample: Sample) -> bool:
        """Whether it takes many times the memory of the data, so that long tables are thinned."""
        return False

    @classmethod
    def most_rows(cls, sample: Sample) -> int:
        """How many rows it takes; a longer table is thinned."""
        most = max(MAX_EXPANDED_CELLS // len(sample.names), 20_000)
        return most if cls.expands(sample) else len(sample.values)

    def local(self, child: int, parents: tuple[int, ...]) -> float:
        """The local score, on the rows as weighted by `weights()[groups[child]]`."""
        raise NotImplementedError

    def changes(self, child: int, parents: tuple[int, ...]) -> tuple[float, Mapping[int, float]]:
        """The local score, and the saving from dropping each parent or adding another variable.

        Additions that save nothing may be left out, so a cheap screen can spare most fits.
        """
        cost, others = self._recalled(child, {*parents}), {*range(len(self.groups))} - {child}
        return cost, {at: cost - self._recalled(child, {*parents} ^ {at}) for at in sorted(others)}

    def objective(self, dag: Parents | None = None) -> Objective:
        """What a search minimises. With missing values, it may depend on the DAG found so far."""
        count, cells = len(self.groups), self.sample.values.size
        edge_costs = np.full(count, sum(self.penalties))
        limits = self.tolerance, edge_costs, count, cells, count
        return Objective(self._bind, self.rules, self.groups, *limits, self.equivalent)

    def compile_steps(self) -> list[Callable[[], object]]:
        """What a first search must compile for it, in parts that can be compiled side by side."""
        return [lambda: self.objective().bind(Request.blank(len(self.groups)))]

    def is_outdated(self, objective: Objective, dag: Parents) -> bool:
        """Whether the DAG that was found by an objective calls for another."""
        return self.sample.has_missing

    @property
    def tolerance(self) -> float:
        return 1e-7 + 1e-11 * self.sample.size

    @property
    def penalties(self) -> tuple[float, float]:
        """The penalty on each parameter, and the further one on each edge.

        BIC's ln n (Schwarz, 1978, doi:10.1214/aos/1176344136) lets in a fixed share of all absent
        edges, and shuts out true edges with many parameters. So by default an edge pays ln n once,
        and more for being picked from so many, as in the extended BIC (Chen and Chen, 2008,
        doi:10.1093/biomet/asn034). Further parameters pay what keeps up with chi-square's tail.
        """
        rows, columns = math.log(max(self.sample.size, 2)), math.log(len(self.sample.names))
        if self.penalty is not None:
            return max(float(self.penalty) * rows, 20 * self.tolerance), 0.0
        first = max(rows + 2 * columns, 4 * columns, PARAMETER_PENALTY)
        return max(PARAMETER_PENALTY, 20 * self.tolerance), first - PARAMETER_PENALTY

    @property
    def groups(self) -> np.ndarray:
        """For each variable, its group: those that were intervened on in the same regimes."""
        return self._grouping[0]

    @property
    def observed(self) -> np.ndarray:
        """`[group, row]` says that the group's members were not intervened on in that row."""
        return self._grouping[1]

    def weights(self) -> np.ndarray:
        """`[group, row]`: the number of observations that the row gives to that group."""
        counts = self.sample.counts
        if counts is not None and self.sample.targets is None:
            return np.require(counts, float, ["C", "W"])[None]
        return self.observed * (1.0 if counts is None else counts)

    @cached_property
    def _grouping(self) -> tuple[np.ndarray, np.ndarray]:
        sample = self.sample
        if sample.targets is None or sample.regimes is None:
            return np.zeros(len(sample.names), np.int64), np.ones((1, len(sample.values)), bool)
        held, regimes = np.unique(sample.regimes, return_inverse=True)
        patterns, groups = np.unique(sample.targets[held].T, axis=0, return_inverse=True)
        return groups.astype(np.int64), ~patterns[:, regimes]

    def _recalled(self, child: int, parents: set[int]) -> float:
        known, family = vars(self).setdefault("_known", {}), (child, tuple(sorted(parents)))
        if len(known) > MAX_REMEMBERED:
            known.clear()
        if (cost := known.get(family)) is None:
            known[family] = cost = self.local(*family)
        return cost

    def _bind(self, request: Request) -> Callback:
        return python_callback(partial(self._answer, request))

    def _answer(self, request: Request, child: int) -> int:
        parents = request.family[1 : request.family[0] + 1].tolist()
        cost, savings = self.changes(child, tuple(parents))
        if not math.isfinite(cost):
            name = self.sample.names[child]
            raise WhyforeError(f"The {self.name} score of {name} is {cost}; use another score.")
        others = [*parents, *(other for other in savings if other not in parents)]
        request.others[: len(others)] = others
        request.savings[: len(others)] = [savings[other] for other in others]
        request.savings[-1] = cost
        return len(others)
