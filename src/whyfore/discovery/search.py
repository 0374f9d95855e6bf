"""A learner bound to its options, knowledge and data, so that it can be run again."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from whyfore.core.errors import WhyforeError, counted
from whyfore.core.notes import Note
from whyfore.core.parallel import parallel_map
from whyfore.core.progress import on_progress
from whyfore.discovery.knowledge import Knowledge
from whyfore.discovery.learner import Found, Learner, Problem
from whyfore.graph.graph import ARROW, TAIL, Graph
from whyfore.stats.sample import Sample


@dataclass(frozen=True, eq=False)
class Search:
    """`timed` says that the learner is one for time series, and `may_rank` that it is `auto`."""

    learn: Learner
    sample: Sample
    knowledge: Knowledge | None
    timed: bool
    max_lag: int | None
    detrend: bool
    may_rank: bool = False

    def pose(self, seed: int, jobs: int | None) -> tuple[Problem, list[Note]]:
        """The problem for the learner, and notes on how a time series was prepared."""
        sample, known = self.sample, self.knowledge
        banned, needed = known.matrices(sample.names) if known and not self.timed else (None, None)
        problem = Problem(sample, banned, needed, known, seed, jobs)
        if not self.timed:
            return problem, []
        from whyfore.discovery.temporal.preparation.series import prepare

        return prepare(problem, self.max_lag, self.detrend, self.may_rank)


def checked(learn: Learner, problem: Problem) -> Found:
    """The last guard: no graph with a cycle, or against the knowledge, leaves `discover`."""
    found, names = learn(problem), problem.sample.names
    found.graph.require_acyclic()
    if problem.forbidden is None or problem.required is None:
        return found
    order = found.graph.locate(names)
    marks = found.graph.marks()[np.ix_(order, order)]
    arrows = (marks == ARROW) & (marks.T == TAIL)
    for a, b in np.argwhere(arrows & problem.forbidden | problem.required & ~arrows):
        edge = f"{names[a]} -> {names[b]}"
        raise WhyforeError(f"This method cannot honour the knowledge about {edge}; try another.")
    return found


def subsample(learn: Learner, problem: Problem, times: int) -> tuple[tuple[Graph, ...], list[Note]]:
    """The graph from each random half of the rows, for edge probabilities; and notes.

    This is how stability selection gets them (Meinshausen and Bühlmann, 2010,
    doi:10.1111/j.1467-9868.2010.00740.x). Halves vary about the whole sample as bootstrap draws do,
    but hold no repeated rows, which a test or a score would take for evidence of dependence.
    """

    def search(draw: int) -> Graph | WhyforeError:
        rng = np.random.default_rng([problem.seed, draw])
        try:
            with on_progress(None):
                half = replace(problem.half(rng), jobs=1, resampled=True)
                return learn(replace(half, seed=int(rng.integers(2**31)))).graph
        except WhyforeError as refusal:
            return refusal

    # Each search has one core, and the linear algebra's own threads would only contend for them.
    with threadpool_limits(1):
        draws, jobs = range(times), problem.jobs
        outcomes = parallel_map(search, draws, jobs, "Resampling", spread=True, fork=True)
    graphs = tuple(outcome for outcome in outcomes if isinstance(outcome, Graph))
    refusals = [outcome for outcome in outcomes if not isinstance(outcome, Graph)]
    if len(refusals) > times / 2:
        advice = "Half of the rows are too few to resample, so set resamples=0"
        raise WhyforeError(f"{advice}: {refusals[0]}")
    lost = f"{counted(len(refusals), 'resample')} could not be used"
    return graphs, [Note("resamples-lost", f"{lost}: {first}") for first in refusals[:1]]
