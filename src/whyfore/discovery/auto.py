"""`auto`: the order search with the general score.

That score's special cases (lines on the values or their ranks, and tables) need only sufficient
statistics, and are quick to search. The best of their graphs, by the general score, is where its
own search starts. A table that shows nothing beyond a linear Gaussian model needs no more.
"""

from dataclasses import replace
from typing import cast

from whyfore.core.notes import Note
from whyfore.discovery.latent.default import allowing_hidden
from whyfore.discovery.learner import Found, Problem
from whyfore.discovery.score.directions import class_cost
from whyfore.discovery.score.linearity import has_normal_columns, is_linear_gaussian
from whyfore.discovery.score.order import compile_first, fit_order, is_first_search
from whyfore.discovery.score.outcome import Fit, score_for
from whyfore.stats.outliers import find_outliers, left_out_note
from whyfore.stats.sample import Sample
from whyfore.stats.scores.general.mechanisms import Mechanisms, ancestors, joint_causes
from whyfore.stats.scores.general.score import GeneralScore
from whyfore.stats.scores.general.work import MAX_PARENTS
from whyfore.stats.scores.linear import LinearBic
from whyfore.stats.scores.protocol import Parents, Score
from whyfore.table.schema import ORDINAL

KEPT = 0.85  # the least share of the rows that is left when those with an outlier go
MIN_ROWS, MAX_COLUMNS = 50, 300  # for the general score's own search


def learn(problem: Problem, *, penalty: float | None = None, restarts: int | None = None) -> Found:
    """Search with the general score. The options are those of `order`."""
    problem, notes = _without_outliers(problem)

    def search(problem: Problem) -> tuple[Fit, Found]:
        fit, why = best_fit(problem, penalty, restarts)
        text = f"Chose the order search with {fit.score.description}, as {why}."
        return fit, fit.found((Note("chose-score", text), *notes), "order")

    return allowing_hidden(problem, search, penalty)


def best_fit(problem: Problem, penalty: float | None, restarts: int | None) -> tuple[Fit, str]:
    """The best DAG, and why it was sought with its score."""
    sample, plain = problem.sample, score_for(problem, "auto", penalty)
    numeric = isinstance(plain, LinearBic) and not plain.sample.levels.any()
    few = sample.size < MIN_ROWS
    if is_first_search() and not (few or (numeric and has_normal_columns(sample))):
        compile_first(score_for(problem, "general", penalty), plain, jobs=problem.jobs)
    only_starts = not (few or numeric or sample.discrete.all() or len(sample.names) > MAX_COLUMNS)
    of_cases = 0 if only_starts and problem.resampled else restarts
    first = fit_order(problem, plain, of_cases)
    if few:
        return first, "the rows are too few to show more"
    if numeric and is_linear_gaussian(sample, first.parents):
        return first, "the data show no curve, interaction, uneven spread or skewed noise"
    general = cast(GeneralScore, score_for(problem, "general", penalty))
    others = (score_for(problem, name, penalty) for name in _other_cases(sample))
    cases = [first, *(fit_order(problem, other, of_cases) for other in others)]
    # Tables take no regime as a parent, so no rival may gain by it.
    dags = [_resized(_resized(case.parents, plain), general) for case in cases]
    judge = general.under(dags[0])
    costs = [class_cost(judge, dag) for dag in dags] if len(dags) > 1 else [0.0]
    costs[0] -= sum(plain.penalties)  # another case is one more choice, and pays as an edge does
    case, dag = cases[best := costs.index(min(costs))], dags[best]
    if len(sample.names) > MAX_COLUMNS or max(map(len, dag)) > MAX_PARENTS:
        return case, "it fits best, and the graph is too large for the general score's own search"
    if not sample.discrete.all():
        why = "the data are not all linear and Gaussian"
        return fit_order(problem, general, restarts, dag), why
    # Levels have no shape of noise to show, and a table holds every interaction.
    why = "every column has a few levels"
    if joined := _with_joint_causes(judge, dag, general):
        fit = fit_order(problem, plain, restarts, _resized(joined, plain))
        return fit, f"{why}, and some act only together"
    return case, f"{why}, and lines through them fit better than tables" if best else why


def _with_joint_causes(judge: Mechanisms, dag: Parents, score: Score) -> Parents | None:
    """The DAG with each pair of parents that pays as a pair alone, if there is any."""
    joined = [*dag]
    for child, pair in joint_causes(judge, dag):
        own, ruled = joined[child], len(score.rules) and score.rules[child, pair].any()
        if ruled or child in ancestors(joined, pair):
            continue
        now, *singly, both = (
            judge(child, {*own, *more}).cost for more in ([], pair[:1], pair[1:], pair)
        )
        if both + judge.prices.edge < now < min(singly) and max(pair) < len(dag) - score.context:
            joined[child] = sorted({*own, *pair})
    return joined if joined != dag else None


def _other_cases(sample: Sample) -> list[str]:
    """The special cases that the columns' types allow, besides the one that they call for."""
    ordered = sample.levels.max() <= 2
    if sample.discrete.all():
        return ["gaussian"] if ordered and len(sample.names) > 2 else []
    return ["ranks", "gaussian"] if ordered and sample.of_kind(ORDINAL).any() else ["ranks"]


def _resized(dag: Parents, score: Score) -> Parents:
    """The DAG, with the regime as a variable only if this score has it."""
    count = len(score.groups)
    return [[at for at in own if at < count] for own in [*dag, []][:count]]


def _without_outliers(problem: Problem) -> tuple[Problem, tuple[Note, ...]]:
    rows, names = find_outliers(problem.sample)
    if not rows.any() or (rest := problem.sample.take(~rows)).size < KEPT * problem.sample.size:
        return problem, ()
    return replace(problem, sample=rest), (left_out_note(problem.sample.size - rest.size, names),)
