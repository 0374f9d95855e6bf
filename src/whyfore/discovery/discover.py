"""`discover`: the one way in to every learner."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

from whyfore.core.cluster import on_cluster
from whyfore.core.errors import (
    WhyforeError,
    as_names,
    listed,
    require_choice,
    require_flag,
    require_whole,
)
from whyfore.core.files import FilePath
from whyfore.core.notes import Note
from whyfore.core.options import unknown_option
from whyfore.core.parallel import core_count
from whyfore.discovery import methods
from whyfore.discovery.consensus import learn_together
from whyfore.discovery.knowledge import Knowledge, placed
from whyfore.discovery.knowledge_file import read_knowledge
from whyfore.discovery.learner import Learner
from whyfore.discovery.preparation import prepare_sample, serial_note
from whyfore.discovery.result import Discovery
from whyfore.discovery.search import Search, checked, subsample
from whyfore.discovery.streaming import try_streaming
from whyfore.graph.window import spelt_as
from whyfore.table.duplicates import counted_once
from whyfore.table.pipes import rereadable
from whyfore.table.reading import read_table
from whyfore.table.sources import is_path
from whyfore.table.table import Table

MAX_RESAMPLES = 100_000


def discover(
    data: Any,
    method: str | Sequence[str] = "auto",
    *,
    knowledge: Knowledge | FilePath | None = None,
    resamples: int = 0,
    max_lag: int | None = None,
    detrend: bool = True,
    keep: str | Collection[str] = (),
    stream: bool | None = None,
    client: Any = None,
    seed: int = 0,
    jobs: int | None = None,
    **options: Any,
) -> Discovery:
    """Learn a graph from data.

    Args:
        method: a learner's name, or several for their consensus.
        knowledge: what is known beforehand, or a file that says it.
        resamples: how many subsamples (random halves) to search too, for edge probabilities.
        max_lag: the longest lag in a time series; by default it is chosen from the data.
        detrend: whether trends, seasons and unit roots are taken out of a time series first.
        keep: variables that are never set aside, even if they look like row IDs or copies.
        stream: whether to read a file in pieces; by default a long one is, if the method allows.
        client: a Dask client, or its scheduler's address, for resamples, restarts and partitions.
        options: the method's own, such as `alpha`, `test`, `penalty`, `restarts` or `scale`.
    """
    require_whole("resamples", resamples)
    require_whole("seed", seed)
    core_count(jobs)
    require_flag("detrend", detrend)
    require_flag("stream", False if stream is None else stream)
    if resamples > MAX_RESAMPLES:
        raise WhyforeError(f"resamples is past the limit of {MAX_RESAMPLES:,}.")
    names = as_names(method)
    timed = _is_timed(names, isinstance(data, Table) and data.clock is not None, max_lag)
    if not detrend and not timed:
        raise WhyforeError("`detrend` applies only to a time series; give the table's `time`.")
    learners = _bind(names, options, timed)
    known, spelling = _as_knowledge(knowledge), list[Note]()
    sources = data.source if isinstance(data, Table) else data, knowledge

    def kept(table: Table) -> Collection[str]:
        """The variables that must stay, once the knowledge is known to fit the table."""
        nonlocal known
        known, told = known.spelt_for(table.types)
        spelt, also = spelt_as(as_names(keep), table.types)
        spelling.extend(told + also)
        known.require_within(table.types, timed)
        demanded = (placed(name, table.types)[0] for pair in known.required for name in pair)
        return sorted({*(spelt.get(name, name) for name in as_names(keep)), *demanded})

    data = rereadable(data)
    with on_cluster(client):
        if streamed := try_streaming(data, stream, timed, learners, options, kept):
            sample, notes, learners = streamed
        else:
            table = read_table(data)
            table, repeated = (table, []) if timed else counted_once(table)
            sample, notes = prepare_sample(table, kept(table))
            notes += repeated
        if sample.clock is not None and not timed:
            text = f"{listed(names)} takes the rows as independent, and ignores their clock."
            notes.append(Note("clock-ignored", text))
        elif not timed and not streamed:
            notes += serial_note(sample)
        learn = partial(learn_together, learners=learners) if names[1:] else learners[names[0]]
        if timed:
            from whyfore.discovery.temporal.regimes.changes import learn_with_changes

            default = names == ("auto",)
            look_back = default and max_lag is None
            learn = partial(learn_with_changes, learn, amend=default, look_back=look_back)
        knowledge = None if known == Knowledge() else known.among(set(sample.names))
        timing = timed, max_lag, detrend, names == ("auto",)
        search = Search(partial(checked, learn), sample, knowledge, *timing)
        problem, posed = search.pose(seed, jobs)
        found = search.learn(problem)
        lag = max((change[2] for change in found.changes), default=0)
        if lag > found.details.get("max_lag", lag):
            problem, posed = replace(search, max_lag=lag).pose(seed, jobs)
            text = f"Chose max_lag={lag} from the data: a link that changes has that lag."
            found, posed = search.learn(problem), [*posed, Note("chose-max-lag", text)]
        graphs, resampled = subsample(search.learn, problem, resamples) if resamples else ((), [])
    return Discovery(
        graph=found.graph,
        method=found.method or " + ".join(names),
        rows=round(found.details.get("rows", sample.size)),
        details=found.details,
        notes=tuple(dict.fromkeys([*spelling, *notes, *posed, *found.notes, *resampled])),
        _found=found,
        _inputs=tuple(str(path) for path in sources if is_path(path)),
        _resampled=graphs,
        _search=replace(search, max_lag=found.details.get("max_lag")),
    )


def _is_timed(names: tuple[str, ...], has_clock: bool, max_lag: int | None) -> bool:
    for name in names or ("",):
        require_choice(name, methods.METHODS, "a discovery method")
    chosen = [name for name in names if name != "auto"]
    static = [name for name in chosen if not methods.is_temporal(name)]
    if static and (max_lag is not None or len(static) < len(chosen)):
        temporal = listed([one for one in methods.METHODS if methods.is_temporal(one)], last="or")
        raise WhyforeError(f"{static[0]} knows no lags; with `max_lag`, use only {temporal}.")
    return not static and bool(chosen or has_clock or max_lag is not None)


def _bind(names: tuple[str, ...], options: dict[str, Any], timed: bool) -> dict[str, Learner]:
    """Each learner, with the options that it takes. An option that none takes is refused."""
    learners = {name: methods.learner(name, timed) for name in names}
    accepted = {name: [*signature(learn).parameters][1:] for name, learn in learners.items()}
    known = dict.fromkeys(option for taken in accepted.values() for option in taken)
    for option in options:
        if option not in known:
            raise unknown_option(option, known, listed(names, last="or"))
    return {
        name: partial(learn, **{key: options[key] for key in accepted[name] if key in options})
        for name, learn in learners.items()
    }


def _as_knowledge(knowledge: Any) -> Knowledge:
    if is_path(knowledge):
        return read_knowledge(knowledge)
    if knowledge is not None and not isinstance(knowledge, Knowledge):
        raise WhyforeError("`knowledge` is a whyfore.Knowledge, or the path of a knowledge file.")
    return knowledge or Knowledge()
