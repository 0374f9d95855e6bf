"""`independence`: one test of whether two variables are independent, given others."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, as_names, counted, listed, require_whole
from whyfore.core.notes import Note
from whyfore.core.options import verb
from whyfore.core.results import Result
from whyfore.stats.independence.choice import make_test
from whyfore.stats.independence.testing import DOUBTFUL, Outcome
from whyfore.stats.missing import complete_rows, incomplete
from whyfore.stats.sample import Sample
from whyfore.table.duplicates import counted_once
from whyfore.table.reading import read_table


@dataclass(frozen=True, repr=False)
class Independence(Result):
    """A test's result. A small `p_value` is evidence of dependence.

    Attributes:
        effect_size: on the scale of a correlation; signed if both variables are numeric or binary.
        dof: the degrees of freedom. With none, the data say nothing either way.
        rows: the observations that have every variable of the test.
    """

    x: str
    y: str
    given: tuple[str, ...]
    test: str
    p_value: float
    statistic: float
    effect_size: float
    dof: float
    rows: int
    notes: tuple[Note, ...]

    def describe(self) -> str:
        question = statement(self.x, self.y, self.given)
        if not self.dof:
            return f"{question}: cannot be tested ({self.test}, {counted(self.rows, 'row')})"
        return (
            f"{question}: p = {self.p_value:.3g}, effect size {self.effect_size:.2f} "
            f"({self.test}, statistic {self.statistic:.4g}, {counted(self.rows, 'row')})"
        )


def statement(x: str, y: str, given: Iterable[str]) -> str:
    """The usual notation for an independence."""
    return f"{x} ⊥ {y}{' | ' if (rest := ', '.join(given)) else ''}{rest}"


@verb
def independence(
    data: Any, x: str, y: str, given: str | Iterable[str] = (), test: str = "auto", *, seed: int = 0
) -> Independence:
    """Test whether x and y are independent given other variables.

    Args:
        test: "fisher-z" (linear), "g2" (categories), "mixed" (any types), or "kci" and "rff" (any
            shape). The default follows the types of the variables.
    """
    require_whole("seed", seed)
    pair, conditions = as_names(x) + as_names(y), as_names(given)
    if len(pair) != 2 or len(as_names(x)) != 1:
        raise WhyforeError("A test takes one variable as x and one as y; test each pair in turn.")
    names = sorted({*pair, *conditions})
    if len(names) < 2 + len(conditions):
        twice = next(name for name in pair if (*pair, *conditions).count(name) > 1)
        raise WhyforeError(f"{twice!r} is named twice among x, y and given; name it once.")
    table = read_table(data, columns=names)
    table, repeated = counted_once(table)
    sample = Sample.from_table(table, names)
    chosen = make_test(sample, test, seed, confirm_below=DOUBTFUL)
    if sample.clusters is not None and sample.clusters.any():
        from whyfore.stats.independence.clustered import Clustered

        chosen = Clustered(chosen, sample.clusters)
    outcome = chosen(names.index(pair[0]), names.index(pair[1]), map(names.index, conditions))
    notes = [*table.name_notes, *repeated, *_notes(sample, outcome, pair, conditions)]
    if table.regime is not None:
        notes.append(
            Note("regimes-pooled", f"The rows of every {table.regime} are pooled.", table.regime)
        )
    p_value, statistic, effect, dof, rows = map(float, outcome)
    figures = p_value, statistic, effect, dof, round(rows)
    return Independence(pair[0], pair[1], conditions, chosen.name, *figures, tuple(notes))


def _notes(
    sample: Sample, outcome: Outcome, pair: tuple[str, ...], given: tuple[str, ...]
) -> list[Note]:
    if not complete_rows(sample.values).any():
        apart = np.argwhere(np.triu(sample.pair_sizes == 0, 1))
        names = [sample.names[column] for column in apart[0]] if len(apart) else sample.names
        raise WhyforeError(
            f"{listed(map(repr, names))} are never observed together; leave one of them out."
        )
    notes = []
    if round(outcome.rows) < round(sample.size):
        text = f"Missing values: used the {outcome.rows:,.0f} complete cases of {sample.size:,.0f}."
        notes.append(Note("complete-case", text, incomplete(sample)))
    if not outcome.dof:
        cause = f"is fixed by {listed(given)}" if given else "is constant"
        text = (
            f"The test has no degrees of freedom: {listed(pair, last='or')} {cause}, or there are "
            "too few rows. The p-value of 1 is no evidence of independence."
        )
        notes.append(Note("untestable", text, (*pair, *given)))
    return notes
