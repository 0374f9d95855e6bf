"""`order`: the DAG of least BIC, by search over causal orders, and its equivalence class.

The method is of the family of BOSS and FLOP, and is neither: see `reinsertion`. It makes a first
order, a descent, and rounds of restarts. In a round, several chains leave from the best order so
far, and the best result is kept. Their seeds are fixed beforehand, so cores change only the time.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from whyfore.core.compiling import compile_apart, compile_for, is_new
from whyfore.core.errors import WhyforeError, require_whole
from whyfore.core.parallel import parallel_map
from whyfore.core.progress import Task, task
from whyfore.discovery.learner import Found, Problem
from whyfore.discovery.score.ges import search_classes
from whyfore.discovery.score.ordering import ORDER, POSITION, UNSETTLED, Ordering, new_ordering
from whyfore.discovery.score.outcome import Fit, score_for
from whyfore.discovery.score.reinsertion import descend, load, place_next, throw
from whyfore.stats.scores.memo import LocalScores, Memo, blank_memo
from whyfore.stats.scores.protocol import REQUIRED, Objective, Parents, Score

MAX_RESTARTS = 1_000_000
ROUNDS, MAX_PINNED, MAX_AFRESH = 4, 30, 40
PATIENCE = 3  # sweeps that gain nothing still wander within the class, and cost little
MAX_VISITS = 200  # to each variable in a sweep, should rounding keep nearly equal columns moving
# A restart takes time in about the number of variables. These are in variables times restarts.
LONGEST_CHAIN, WORTH_A_THREAD, DEFAULT_BUDGET = 10_000, 1_000, 24_000
TABLE_BUDGET = 20_000_000  # for a score that reads the rows, in cells times restarts


def learn(
    problem: Problem,
    *,
    penalty: float | None = None,
    restarts: int | None = None,
    score: str = "auto",
) -> Found:
    """Search over orders.

    Args:
        penalty: the multiple of ln n that each parameter costs. By default the penalty of an
            edge grows with the number of columns.
        restarts: how often to disturb the best order and search on; by default, while it helps.
        score: "gaussian", "discrete", "mixed", "ranks", "additive" or "general"; by default, by
            the columns' types.
    """
    return fit_order(problem, score_for(problem, score, penalty), restarts).found()


def fit_order(
    problem: Problem, score: Score, restarts: int | None, start: Parents | None = None
) -> Fit:
    if restarts is not None:
        require_whole("restarts", restarts)
        if restarts > MAX_RESTARTS:
            raise WhyforeError(f"restarts is past the limit of {MAX_RESTARTS:,}; ask for fewer.")
    if is_first_search():
        compile_first(score, jobs=problem.jobs)

    def search(objective: Objective, dag: Parents | None) -> Parents:
        # A given start can mislead. That is rare, and among resamples it only adds to the spread.
        doubted = dag is start and restarts != 0 and not problem.resampled
        return _search(problem, restarts, objective, dag, doubted)

    return Fit.by(search, score, start)


def is_first_search() -> bool:
    """Whether the search has never been compiled."""
    return is_new(descend)


def compile_first(*scores: Score, jobs: int | None) -> None:
    """Compile the search and these scores side by side."""
    first, *rest = (step for score in scores for step in score.compile_steps())
    compile_apart([first, partial(_compile_search, Score.objective(scores[0])), *rest], jobs)


def _compile_search(objective: Objective) -> None:
    memo, state = blank_memo(objective), new_ordering(objective)
    for function, *more in [(throw,), (descend, 0), (place_next, 0, 0), (load, state.families)]:
        compile_for(function, (memo, state, *more))


class _Point(NamedTuple):
    """Where a search stands."""

    order: np.ndarray
    families: np.ndarray
    cost: float

    @classmethod
    def of(cls, state: Ordering) -> "_Point":
        count = len(state.ties)
        families = state.families[:count, : state.families[:count, 0].max() + 1]
        return cls(state.marks[ORDER].copy(), families.copy(), math.fsum(state.costs[:count]))


@dataclass
class _Workshop:
    """Lends each chain a working space, with what earlier chains remembered in it."""

    objective: Objective
    idle: list[tuple[LocalScores, Ordering]] = field(default_factory=list)

    @contextmanager
    def lend(self) -> Iterator[tuple[Memo, Ordering]]:
        try:
            space = self.idle.pop()
        except IndexError:
            space = LocalScores(self.objective), new_ordering(self.objective)
        with space[0].memo() as memo:
            yield memo, space[1]
        self.idle.append(space)

    def __reduce__(self) -> Any:
        return _Workshop, (self.objective,)


def _search(
    problem: Problem,
    restarts: int | None,
    objective: Objective,
    start: Parents | None,
    doubted: bool,
) -> Parents:
    """The best DAG found. Restarts that are not counted go on until two rounds gain nothing.

    Beside a start that is `doubted`, a small problem is searched from none.
    """
    count, workshop = len(objective.groups), _Workshop(objective)
    seeds = np.random.default_rng(problem.seed)
    seed, fruitless = int(seeds.integers(2**62)), 0
    best = _descent(workshop, seed, start) if start else _first_descent(workshop, seed)
    rounds = list(_rounds(count, restarts, objective.cells))
    if start and doubted and count <= MAX_AFRESH:
        best = min(best, _first_descent(workshop, seed), key=lambda point: point.cost)
    with task("Restarting the search", len(rounds)) as work:
        for lengths in rounds:
            chains = zip(lengths, seeds.integers(2**62, size=len(lengths)).tolist())
            worthwhile = max(count, objective.cells // 1000) * sum(lengths) >= WORTH_A_THREAD
            cores = problem.jobs if worthwhile else 1
            fruitless += 1
            run = partial(_chain, workshop, best)
            for point in parallel_map(run, chains, cores, "Restarts", spread=True):
                if point.cost < best.cost - 2 * objective.tolerance:
                    best, fruitless = point, 0
                elif fruitless and point.cost < best.cost + 2 * objective.tolerance:
                    best = point
            work.advance()
            if restarts is None and fruitless == 2:
                break
    return [family[1 : family[0] + 1] for family in best.families.tolist()]


def _rounds(count: int, restarts: int | None, cells: int) -> Iterator[list[int]]:
    """For each round, the number of restarts in each of its chains."""
    if restarts is None:
        chains, length = 2, min(max(1000 // count, 1), count // 2 + 1, 8)
        restarts = min(max(DEFAULT_BUDGET // count, 2), 400, TABLE_BUDGET // (cells + 1))
    else:
        chains = 2 * min(max(restarts // 100, 1), 8)
        length = min(-(-restarts // (chains * ROUNDS)), max(LONGEST_CHAIN // count, 1)) or 1
    for done in range(0, restarts, chains * length):
        shares = ((min(restarts - done, chains * length) + at) // chains for at in range(chains))
        yield [share for share in shares if share]


def _first_descent(workshop: _Workshop, seed: int) -> _Point:
    """A score that reads the rows is dear, so if it suits GES, that gives the first order.

    Required edges pin variables down, and with few others to move, that can trap the search. So a
    small problem with knowledge starts from GES as well.
    """
    objective = workshop.objective
    if objective.cells and objective.equivalent:
        return _descent(workshop, seed, search_classes(objective))
    best = _descent(workshop, seed, None)
    if 0 < len(objective.rules) <= MAX_PINNED:
        dag = search_classes(objective)
        if LocalScores(objective).cost(dag) < best.cost - 2 * objective.tolerance:
            return _descent(workshop, seed, dag)
    return best


def _descent(workshop: _Workshop, seed: int, dag: Parents | None) -> _Point:
    objective = workshop.objective
    with workshop.lend() as (memo, state), task("Searching over orders") as work:
        state.random[0] = seed
        if dag is None:
            _place_all(objective, memo, state, work)
        else:
            order = [*TopologicalSorter(dict(enumerate(dag))).static_order()]
            _stand(memo, state, order, _rows(dag))
        costs = [math.inf] * PATIENCE
        while (point := _Point.of(state)).cost < costs[-PATIENCE] - objective.tolerance:
            costs.append(point.cost)
            _sweep(objective, memo, state, work)
        return point


def _place_all(objective: Objective, memo: Memo, state: Ordering, work: Task) -> None:
    count = len(objective.groups)
    required = [np.flatnonzero(rules == REQUIRED).tolist() for rules in objective.rules]
    load(memo, state, _rows(required or [[]] * count))
    state.marks[POSITION] = count
    for start in range(0, count, _stride(objective)):
        place_next(memo, state, start, min(start + _stride(objective), count))
        work.advance()


def _rows(dag: Parents) -> np.ndarray:
    width = max(map(len, dag))
    return np.array([[len(own), *own, *[0] * (width - len(own))] for own in dag], np.int64)


def _stand(memo: Memo, state: Ordering, order: Any, families: np.ndarray) -> None:
    load(memo, state, families)
    state.marks[ORDER], state.marks[POSITION, order] = order, np.arange(len(order))


def _stride(objective: Objective) -> int:
    """How many variables to visit between returns to Python, where Ctrl-C is heard."""
    return 1 if objective.cells else 64 if objective.columns < 2000 else 8


def _sweep(objective: Objective, memo: Memo, state: Ordering, work: Task) -> None:
    state.marks[UNSETTLED], stride = 1, _stride(objective)
    for _ in range(MAX_VISITS * len(objective.groups) // stride + 1):
        if descend(memo, state, stride):
            return
        work.advance()


def _chain(workshop: _Workshop, start: _Point, chain: tuple[int, int]) -> _Point:
    """A restart is ln(variables) throws, as many as FLOP makes swaps, then a visit to each."""
    objective, (length, seed) = workshop.objective, chain
    with workshop.lend() as (memo, state), task("Searching over orders") as work:
        _stand(memo, state, start.order, start.families)
        state.random[0] = seed
        for _ in range(length):
            for _ in range(max(round(math.log(len(start.order))), 2)):
                throw(memo, state)
            _sweep(objective, memo, state, work)
        return _Point.of(state)
