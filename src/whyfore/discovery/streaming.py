"""Discovery on a table that is never whole in memory.

The first chunk shows what kind of table it is, and every later chunk must bear that out. Where one
does not, or the method needs the rows themselves, the table is read in the ordinary way.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError, counted, listed
from whyfore.core.notes import Note
from whyfore.core.parallel import parallel_map
from whyfore.core.progress import task
from whyfore.discovery.learner import Found, Learner, Problem
from whyfore.discovery.preparation import prepare_sample
from whyfore.stats.condensing import Moments, Tally
from whyfore.stats.missing import coverage_notes
from whyfore.stats.outliers import find_outliers, left_out_note
from whyfore.stats.sample import Sample
from whyfore.table.audit import MAX_LEVELS
from whyfore.table.codes import codes_note
from whyfore.table.duplicates import observations
from whyfore.table.parts import chunks_of, first_chunk, is_long, partitions_of
from whyfore.table.reading import read_table
from whyfore.table.schema import CONTINUOUS, COUNT, ColumnType, Schema, are_counts
from whyfore.table.table import Table

MAX_COLUMNS = 300
_FEWEST_TO_TYPE, _FEWEST_TO_AUDIT = 30, 1_000
# The methods, and the tests and scores, that need only counts, or only covariances.
_BY_COUNTS = {"auto", "pc", "fci", "ges", "order", "g2", "discrete"}
_BY_COVARIANCE = {"fisher-z", "gaussian", "notears", "dagma", "sortnregress"}
_BY_COVARIANCE |= _BY_COUNTS - {"g2", "discrete"}
# The notes that count the rows.
_OF_FIRST_ROWS = "missing-values", "missing-codes", "incomplete-rows", "few-rows"


class CannotStream(Exception):
    """Says why the rows themselves are needed."""


def try_streaming(
    data: Any,
    wanted: bool | None,
    timed: bool,
    learners: dict[str, Learner],
    options: dict[str, Any],
    kept: Callable[[Table], Collection[str]],
) -> tuple[Sample, list[Note], dict[str, Learner]] | None:
    """The condensed sample, its notes and the learners for it; None if the rows must be read."""
    partitions = [] if wanted is False else partitions_of(data)
    if not wanted and not is_long(partitions):
        return None
    try:
        if timed:
            raise CannotStream("a time series is read whole")
        stream = Stream(partitions, kept, robust=list(learners) == ["auto"])
        able = tuple(_BY_COUNTS if stream.is_discrete else _BY_COVARIANCE)
        chosen = [*learners, *(options.get(option, "auto") for option in ("test", "score"))]
        if unfit := [name for name in chosen if name not in able]:
            raise CannotStream(f"{listed(unfit)} needs the rows themselves")
        if "auto" in learners and not stream.is_discrete:
            # The choice is made on the first rows, as moments show no skew or curve.
            own = {name: options[name] for name in ("penalty", "restarts") if name in options}
            first, learners = Problem(stream.first), dict(learners)
            trial = learners["auto"](first)
            if "factors" in trial.details:
                raise CannotStream("it shows a hidden factor, so `auto` needs the rows")
            if trial.details["score"] != "gaussian" and _differ(trial, _as_linear(first, **own)):
                raise CannotStream("its relations do not look linear, so `auto` needs the rows")
            learners["auto"] = partial(_as_linear, **own)
        return *stream.condense(), learners
    except CannotStream as reason:
        if wanted:
            raise WhyforeError(f"The table cannot be streamed: {reason}; drop `stream`.") from None
        return None


def _as_linear(
    problem: Problem, penalty: float | None = None, restarts: int | None = None
) -> Found:
    from whyfore.discovery.latent.finding import with_confounders
    from whyfore.discovery.score.order import fit_order
    from whyfore.discovery.score.outcome import score_for

    fit = fit_order(problem, score_for(problem, "gaussian", penalty), restarts)
    text = "Chose the order search with the linear Gaussian BIC, as it suits the first rows."
    return with_confounders(fit, fit.found((Note("chose-score", text),), "order"))


def _differ(one: Found, other: Found) -> bool:
    """Whether two graphs disagree on more than a tenth of the pairs that they join."""
    ours, theirs = ({frozenset(edge[::2]) for edge in found.graph.edges} for found in (one, other))
    return len(ours ^ theirs) > len(ours | theirs) / 10


class Stream:
    """A plan made from the first chunk. If `robust`, it leaves out outliers as `auto` does."""

    def __init__(
        self, partitions: list[Any], kept: Callable[[Table], Collection[str]], robust: bool
    ) -> None:
        chunk = first_chunk(partitions)
        if chunk is None:
            raise CannotStream("it is not a CSV or Parquet file, a folder of them or a Dask frame")
        if chunk.frame.shape[1] > MAX_COLUMNS:
            raise CannotStream(f"it has more than {MAX_COLUMNS} columns")
        self.partitions, self.robust, self.head = partitions, robust, read_table(chunk)
        if observations(self.head) is not None:
            raise CannotStream("it has duplicate rows, which must count once")
        self.keep = kept(self.head)
        try:
            self.first, self.notes = prepare_sample(self.head, self.keep)
        except WhyforeError as refusal:
            raise CannotStream(f"its first rows cannot be searched alone ({refusal})") from None
        self.names, self.is_discrete = list(self.first.names), bool(self.first.discrete.all())
        self.dtypes = chunk.frame.dtypes[self.names]
        if self.first.discrete.any() and not self.is_discrete:
            raise CannotStream("its columns mix numbers and levels")
        if self.head.frame[self.names].count().min() < _FEWEST_TO_TYPE:
            raise CannotStream("its first rows are too few to show each column's type")

    def condense(self) -> tuple[Sample, list[Note]]:
        """The sample that stands for all the rows, and the notes on them."""
        # One at a time on this machine, so that only one chunk is in memory.
        parts = parallel_map(self._summary, self.partitions, 1, "Reading the table", spread=True)
        (total, *others), counts, lost, outlying, coded = zip(*parts)
        for other in others:
            total.include(other)
        if self.is_discrete:
            sample = total.sample(self.dtypes)
            for place in np.flatnonzero(~sample.discrete | (sample.levels > MAX_LEVELS)):
                raise CannotStream(f"{self.names[place]} has more values than its first rows show")
        else:
            kinds = [ColumnType(COUNT if own else CONTINUOUS) for own in np.all(counts, axis=0)]
            sample = total.sample(Schema(dict(zip(self.names, kinds))))
        kept = "how often each row occurs" if self.is_discrete else "their means and covariances"
        text = f"Read {counted(sample.size, 'row')} in pieces, keeping only {kept}."
        notes = [note for note in self.notes if note.code not in _OF_FIRST_ROWS]
        for (name, code), rows in sorted(sum(coded, Counter()).items()):
            notes.append(codes_note(name, {code: rows}, evident=True))
        left_out = [left_out_note(sum(lost), sorted(set().union(*outlying)))] * any(lost)
        return sample, [*notes, Note("streamed", text), *left_out, *coverage_notes(sample)]

    def _summary(self, partition: Any) -> tuple[Any, np.ndarray, int, list[str], Counter]:
        """A partition's summary, its columns of counts, its outliers and its missing codes."""
        summary: Any = Tally() if self.is_discrete else Moments()
        counts, lost, outlying = self.first.of_kind(COUNT), 0, list[str]()
        origin, coded = np.nanmean(self.first.values, axis=0), Counter[tuple[str, float]]()
        for frame in self._frames(partition, coded):
            if self.is_discrete:
                summary.add(frame)
                continue
            values = np.asfortranarray(frame.to_numpy(float))
            counts[counts] = are_counts(np.nan_to_num(values[:, counts])).all(axis=0)
            if self.robust and (far := find_outliers(replace(self.first, values=values))).names:
                values, lost = values[~far.rows], lost + int(far.rows.sum())
                outlying += far.names
            summary.add(values - origin)
        return summary, counts, lost, outlying, coded

    def _frames(self, partition: Any, coded: Counter) -> Iterator[pd.DataFrame]:
        """Each chunk's rows. `coded` counts the cells with a missing code, by column and code."""
        with task("Reading the table") as work:
            for chunk in chunks_of(partition):
                table = read_table(chunk, columns=self.head.columns)
                self._require_like_first(table)
                frame = table.frame[self.names]
                for name in self.names:
                    coded.update({(name, code): n for code, n in table.missing_codes.get(name, ())})
                    # A code of the first rows is one too where it is too rare to stand apart.
                    for code, _ in self.head.missing_codes.get(name, ()):
                        if (same := frame[name] == code).any():
                            coded[name, code] += int(same.sum())
                            frame = frame.assign(**{name: frame[name].mask(same)})
                yield frame.dropna(how="all") if frame.iloc[:, 0].hasnans else frame
                work.advance()

    def _require_like_first(self, table: Table) -> None:
        head, frame = self.head.frame, table.frame
        for name in self.names:
            numbers = {own[name].dtype.kind in "iuf" for own in (head, frame)}
            if len(numbers) > 1 and frame[name].count():
                raise CannotStream(f"{name} holds numbers in some rows and labels in others")
        aside = [name for name in self.head.columns if name not in self.names]
        constant = (name for name in aside if head[name].nunique() < 2)
        varied = [name for name in constant if not frame[name].dropna().isin(head[name]).all()]
        if aside and len(frame) >= _FEWEST_TO_AUDIT:
            with suppress(WhyforeError):
                varied += sorted(set(prepare_sample(table, self.keep)[0].names) & set(aside))
        if varied:
            raise CannotStream(f"{varied[0]} says nothing in the first rows, but does later")
