"""Whom to treat: a policy tree that is chosen on some rows and valued on the others.

The tree maximises the conditional effects that are fitted on its own half. Its value is the mean
of the other half's doubly robust scores, which owe nothing to its choice.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from whyfore.core.errors import (
    WhyforeError,
    counted,
    require_between,
    require_flag,
    require_whole,
)
from whyfore.core.notes import Note
from whyfore.core.results import Result
from whyfore.estimation.conditional.covariates import Reader, coded
from whyfore.estimation.conditional.model import EffectModel
from whyfore.estimation.conditional.splits import Path, Split, needed, splits_of
from whyfore.estimation.conditional.trees import Branch, Tree, TreeSearch, splits_in, treated
from whyfore.estimation.figures import Figure, figure, span
from whyfore.estimation.inference.intervals import Interval
from whyfore.estimation.rows.data import Data
from whyfore.estimation.study import Study
from whyfore.table.schema import NOMINAL

_DEEPEST, _SEARCH_ROWS, _FEWEST_CLUSTERS = 3, 50_000, 8
# By depth: the most variables, thresholds in all, and thresholds in one variable.
_ROOM = {1: (1000, 20_000, 1000), 2: (60, 1200, 255), 3: (8, 64, 32)}
_NEGLIGIBLE = 0.002  # of what is at stake: a tree that gains less only fences in a few odd rows
_SHARES = np.arange(21) / 20


@dataclass(frozen=True, repr=False, eq=False)
class Policy(Result):
    """A rule for whom to treat.

    Attributes:
        rule: in words, and `frame` as its leaves: `rule`, `treat`, `share`, and the held-out
            `effect` there, with `low` and `high`.
        value, interval: the held-out gain for each row of the population over treating no one,
            net of the cost.
        everyone: the same for treating all. `advantage` is the rule's gain over that.
        share: of the table's rows that the rule treats.
        curve: the held-out gain (`value`, `low`, `high`) from treating each `share` of the rows,
            those with the best fitted effects first.
        rows: the observations held out.
    """

    rule: str
    contrast: str
    value: float
    interval: Interval
    level: float
    share: float
    everyone: Figure
    advantage: Figure
    frame: pd.DataFrame
    curve: pd.DataFrame
    cost: float
    budget: float | None
    lower_is_better: bool
    rows: int
    notes: tuple[Note, ...]
    _tree: Tree
    _reader: Reader

    def treat(self, rows: Any) -> pd.Series:
        """Whether the rule treats each row. The rows need only the columns that it asks about."""
        used = {split.column for split in splits_in(self._tree)}
        values, labels = self._reader.read(rows, used)
        return pd.Series(treated(self._tree, values), labels, name="treat")

    def describe(self) -> str:
        gain = "fall" if self.lower_is_better else "gain"
        net = f", net of a cost of {figure(self.cost)}" * bool(self.cost)
        return "\n".join(
            [
                self.rule,
                f"  For {self.contrast}, it treats {self.share:.0%} of the rows.",
                f"  Mean {gain} over treating no one{net}: {figure(self.value)} "
                f"({100 * self.level:g}% confidence interval {span(self.interval)})",
                *(f"  {one.label}: {one}" for one in (self.everyone, self.advantage)),
                f"  Valued on {counted(self.rows, 'row')} that did not choose it.",
            ]
        )


def policy_of(
    model: EffectModel,
    cost: float,
    depth: int,
    budget: float | None,
    lower_is_better: bool,
    seed: int,
) -> Policy:
    rng, sign = np.random.default_rng([seed, 6]), -1 if lower_is_better else 1
    data, rows, names = model.data, model.study.used, model.names
    choosing = _half(model.study, rng)
    tables = [_with_counts(table, choosing) for table in model.tables]
    chooser = EffectModel(data, tables, model.comparison, model.level, choosing > 0)
    left = data.counts - choosing
    held = Study(_with_counts(model.tables[0], left), (), rows & (left > 0))

    values, weights = coded(data, names, rows), model.study.weights
    gains = sign * chooser.at(values)[0] - cost
    shares, chosen = weights / weights.sum(), (choosing / data.counts)[rows]
    tree = _best(data, names, values, gains, shares, chosen, depth, budget or 1, rng)

    kept, treats = held.used[rows], treated(tree, values)
    ranks = _ranks(gains, shares, rng)[kept]
    lines = [treats[kept], treats[kept] - 1.0, *(ranks <= share for share in _SHARES)]
    own, advantage, *curve = model.means(held, lines, sign, cost).tolist()

    leaves = []
    incomplete, reader = np.isnan(values).any(axis=0), Reader(data, names)
    for path, leaf, inside in _leaves(tree, values):
        words = []
        for split, answer in needed(path):
            name = names[split.column]
            words.append(split.spelt(name, data.labels(name), answer, incomplete[split.column]))
        effect = model.within(held, inside[kept])
        leaves.append((" and ".join(words) or "every row", leaf, shares @ inside, *effect))
    frame = pd.DataFrame(leaves, columns=["rule", "treat", "share", "effect", "low", "high"])
    notes = list(model.notes)
    if isinstance(tree, Branch) and budget is None and min(own[1], advantage[1]) <= 0:
        rival = "no one" if own[1] <= 0 else "everyone"
        told = f"The held-out rows do not show that this rule is better than treating {rival}."
        notes.append(Note("policy-not-better", told))
    return Policy(
        rule=_in_words(frame),
        contrast=str(model.comparison),
        value=own[0],
        interval=(own[1], own[2]),
        level=model.level,
        share=float(shares @ treats),
        everyone=Figure("Treating everyone", curve[-1][0], (curve[-1][1], curve[-1][2])),
        advantage=Figure("The rule less that", advantage[0], (advantage[1], advantage[2])),
        frame=frame,
        curve=pd.DataFrame(np.c_[_SHARES, curve], columns=["share", "value", "low", "high"]),
        cost=float(cost),
        budget=budget,
        lower_is_better=bool(lower_is_better),
        rows=round(held.counts.sum()),
        notes=tuple(notes),
        _tree=tree,
        _reader=reader,
    )


def require_options(cost: Any, depth: Any, budget: Any, lower_is_better: Any, seed: Any) -> None:
    if isinstance(cost, bool) or not isinstance(cost, Real) or not math.isfinite(cost):
        raise WhyforeError(f"cost must be a number, in the outcome's units, not {cost!r}.")
    require_whole("depth", depth)
    if depth > _DEEPEST:
        raise WhyforeError(
            f"depth is at most {_DEEPEST}, past which no search is exact; to treat by each row's "
            "own effect, use effects()."
        )
    if budget is not None and (isinstance(budget, bool) or budget != 1):
        require_between("budget, a share of the rows,", budget, 0, 1)
    require_flag("lower_is_better", lower_is_better)
    require_whole("seed", seed)


def _half(study: Study, rng: np.random.Generator) -> np.ndarray:
    """For each row of the table, how many of its observations choose the rule."""
    counts, taken = study.counts, np.zeros(len(study.used))
    if study.clusters is not None:
        if (count := study.clusters.max() + 1) < _FEWEST_CLUSTERS:
            raise WhyforeError(
                f"A policy is valued on clusters that did not choose it, so it needs at least "
                f"{_FEWEST_CLUSTERS}, and there are {count}; bring more."
            )
        taken[study.rows] = counts * (rng.permutation(count) % 2)[study.clusters]
    elif (counts == 1).all():
        taken[study.rows] = rng.permutation(len(counts)) % 2
    else:
        whole = np.ceil(counts).astype(np.int64)
        taken[study.rows] = counts * (rng.binomial(whole, 0.5) / whole)
    return taken


def _with_counts(data: Data, counts: np.ndarray) -> Data:
    return replace(data, sample=replace(data.sample, counts=counts))


def _ranks(gains: np.ndarray, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The share of the population that comes before each row's middle. Ties fall at random."""
    order, ranks = np.lexsort([rng.random(len(gains)), -gains]), np.empty(len(gains))
    ranks[order] = shares[order].cumsum() - shares[order] / 2
    return ranks


def _best(
    data: Data,
    names: list[str],
    values: np.ndarray,
    gains: np.ndarray,
    shares: np.ndarray,
    chosen: np.ndarray,
    depth: int,
    budget: float,
    rng: np.random.Generator,
) -> Tree:
    """Gains count in the `chosen` part of each row, and the budget in all the rows."""
    if len(gains) > _SEARCH_ROWS and budget == 1:
        rows = rng.permutation(np.flatnonzero(chosen))[:_SEARCH_ROWS]
        values, gains, shares, chosen = values[rows], gains[rows], shares[rows], chosen[rows]
    totals, schema = gains * shares * chosen, data.table.schema
    labels = [len(data.labels(name)) * (schema[name].kind == NOMINAL) for name in names]

    def offered(columns: list[int], level: int) -> list[Split]:
        _, total, most = _ROOM[level]
        numeric = sum(not data.labels(names[column]) for column in columns)
        most = int(np.clip(total // max(numeric, 1), 8, most))
        return [s for c in columns for s in splits_of(c, values[:, c], labels[c], gains, most)]

    def telling(column: int) -> float:
        """How far a split of this column alone parts the gains."""
        centred, cells = shares * chosen * (gains - shares @ gains), values[:, column]
        splits = splits_of(column, cells, labels[column], gains, 8)
        return max((abs(centred @ split.holds(cells)) for split in splits), default=0.0)

    # Each depth also has the splits of the one before, so it can only do better.
    columns = sorted(range(len(names)), key=telling, reverse=True)
    tree, gain = TreeSearch(values, [], totals, shares).best(0, budget)
    for level in range(1, depth + 1):
        used = splits_in(tree)
        first = list(dict.fromkeys([*(split.column for split in used), *columns]))
        search = TreeSearch(values, used + offered(first[: _ROOM[level][0]], level), totals, shares)
        deeper = search.best(level, budget)
        if deeper[1] - gain > _NEGLIGIBLE * (gain if budget < 1 else np.abs(totals).sum()):
            tree, gain = deeper
    return tree


def _leaves(tree: Tree, values: np.ndarray, path: Path = ()) -> Iterator[tuple[Path, bool, Any]]:
    if isinstance(tree, Branch):
        for answer, below in (True, tree.yes), (False, tree.no):
            yield from _leaves(below, values, (*path, (tree.split, answer)))
        return
    inside = np.ones(len(values), bool)
    for split, answer in path:
        inside &= split.holds(values[:, split.column]) == answer
    yield path, tree, inside


def _in_words(leaves: pd.DataFrame) -> str:
    if leaves["treat"].all() or not leaves["treat"].any():
        return "Treat everyone." if leaves["treat"].all() else "Treat no one."
    return "Treat where " + "; or where ".join(leaves["rule"][leaves["treat"]]) + "."
