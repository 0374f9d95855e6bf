"""Several tables, or one whose sources are stated, as one table with a regime for each source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError, as_names, counted, is_several, listed, unknown_name
from whyfore.core.names import unused_name
from whyfore.core.notes import Note
from whyfore.estimation.rows.sources import Source
from whyfore.graph.graph import Graph
from whyfore.graph.window import spelt_as
from whyfore.query.parser import parse_query
from whyfore.query.syntax import Probability, Symbol, renamed, variables
from whyfore.table.pipes import rereadable
from whyfore.table.reading import column_names, read_table
from whyfore.table.sources import is_path
from whyfore.table.table import Table


class _Part(NamedTuple):
    label: str
    table: Table
    stated: Probability | None = None


def tables_in(data: Any) -> list[Any]:
    """Those of a list or mapping of tables; none for one table, or for its rows or columns."""
    own = list(data.values()) if isinstance(data, Mapping) else data
    return list(own) if isinstance(own, list | tuple) and all(map(_is_table, own)) else []


def _is_table(data: Any) -> bool:
    return is_path(data) or hasattr(data, "columns") or hasattr(data, "column_names")


def stacked(
    data: Any,
    sources: Any,
    graph: Graph | None,
    named: Iterable[str],
    survey_weights: Any = None,
    **reading: Any,
) -> Any:
    """One table of the graph's nodes and the `named` columns; `data` itself if it is just one."""
    nodes = list(graph.observed if graph else named)
    regime_is_node = isinstance(data, Table) and data.regime in nodes
    if not (tables_in(data) or sources is not None or regime_is_node):
        return data
    weighting = [survey_weights] * isinstance(survey_weights, str)
    wanted = list(dict.fromkeys([*nodes, *named, *weighting]))
    parts = _parts(data, sources, wanted, graph, reading)
    used = {name for part in parts if part.stated for name in variables(part.stated)}
    frames = [_with_fixed_values(part, nodes, used) for part in parts]
    present = {name for frame in frames for name in frame}
    unheld = [name for name in nodes if name not in present]
    if len(unheld) == 1 and len(parts) > 1 and all(part.stated is None for part in parts):
        frames = _with_population(frames, parts, data, unheld[0])
    for frame in frames if present.intersection(weighting) else ():
        frame[survey_weights] = frame.get(survey_weights, 1.0)
    return _joined(parts, frames, wanted)


def _parts(
    data: Any, sources: Any, wanted: list[str], graph: Graph | None, reading: dict[str, Any]
) -> list[_Part]:
    tables = tables_in(data)
    labels = [
        Path(one).name.partition(".")[0] if is_path(one) else f"table {place + 1}"
        for place, one in enumerate(tables)
    ]
    if tables and isinstance(data, Mapping):
        labels = list(map(str, data))
        if sources is None and all(label.lstrip().startswith("P(") for label in labels):
            sources = labels
    stated = None if sources is None else _stated(sources, wanted, graph)
    if stated and tables and len(stated) != len(tables):
        raise WhyforeError(
            f"There are {counted(len(tables), 'table')} and {counted(len(stated), 'source')}; "
            "give one source for each table, in the same order."
        )
    read = [_read(one, wanted, reading) for one in tables or [data]]
    if not stated:
        return [_Part(*pair) for pair in zip(labels or ["table"], read)]
    if not tables:
        read = _split(read[0], stated)
    return [_Part(str(own), table, own) for table, own in zip(read, stated)]


def _stated(sources: Any, wanted: Sequence[str], graph: Graph | None) -> list[Probability]:
    known = [*wanted, *(graph.selected if graph else ())]
    texts = list(sources) if is_several(sources) else [sources]
    stated = []
    for source in map(parse_query, texts or ["1"]):
        if not isinstance(source, Probability):
            raise WhyforeError('`sources` lists distributions, as in ["P(Y, Z | do(X), S=1)"].')
        source = renamed(source, spelt_as(variables(source), known)[0])
        for name in (name for name in variables(source) if name not in known):
            if graph is None:
                raise WhyforeError(
                    f"The source {source} has {name}, which is neither in the query nor in "
                    "`adjust`; leave it out, or give a graph that says what it depends on."
                )
            raise unknown_name(name, known, "an observed node of the graph")
        stated.append(source)
    return stated


def _read(data: Any, wanted: list[str], reading: dict[str, Any]) -> Table:
    data = read_table(data, **reading) if reading else rereadable(data)
    present = column_names(data, wanted)
    if not (columns := [name for name in wanted if name in present]):
        raise WhyforeError(
            f"One of the tables has none of {listed(wanted)}, only {listed(present)}; give a "
            "column the same name in every table."
        )
    table = read_table(data, columns=columns)
    if table.time is not None:
        raise WhyforeError("Tables with a `time` cannot be combined; join them first.")
    return table


def _split(table: Table, stated: Sequence[Probability]) -> list[Table]:
    """Each row goes to the source that has its population and most nearly its filled columns."""
    filled, misfit = table.frame.notna(), np.zeros((len(stated), len(table.frame)))
    names = {name for source in stated for name in variables(source)}.intersection(filled)
    for line, source in zip(misfit, stated):
        line += sum(filled[name].to_numpy() != (name in variables(source)) for name in names)
        for name, value in _values_of(source).items():
            if name == table.regime:
                line[table.frame[name].astype(str).to_numpy() != str(value)] = np.inf
            elif name in table.schema:
                line[table.matrix([name])[:, 0] != table.code(name, value)] = np.inf
    owner = np.where(np.isfinite(misfit).any(axis=0), misfit.argmin(axis=0), -1)
    for place, source in enumerate(stated):
        if not (owner == place).any():
            raise WhyforeError(
                f"No row can be told to be from {source}, by its values or its empty cells; give "
                "a table for each source."
            )
    parts = [table.take(owner == place) for place in range(len(stated))]
    if lost := int((owner < 0).sum()):
        told = f"No source has the values of {counted(lost, 'row')}, which were left out."
        parts[0] = replace(parts[0], notes=(*table.notes, Note("rows-of-no-source", told)))
    return parts


def _values_of(source: Probability) -> dict[str, Any]:
    acts = {name: value for name, value in source.do if not isinstance(value, Symbol)}
    return Source(source, ()).fixed | acts


def _with_fixed_values(part: _Part, nodes: Sequence[str], used: set[str]) -> pd.DataFrame:
    """A part's variables. A stated source has no other's, and may leave its fixed ones out."""
    table, stated = part.table, part.stated
    frame = table.frame[[*table.columns, *[table.regime] * (table.regime in nodes)]].copy()
    if stated is None:
        return frame
    for name, value in _values_of(stated).items():
        if name in nodes and name in frame and name != table.regime:
            if (table.matrix([name])[:, 0] != table.code(name, value)).any():
                raise WhyforeError(f"The table of {stated} has other values of {name} too.")
        elif name in nodes:
            frame[name] = value
    for name in (name for name in variables(stated) if name in nodes and name not in frame):
        raise WhyforeError(f"The table of {stated} has no column {name}; check their order.")
    for event in (e for e in stated.outcomes if e.variable in frame):
        if not isinstance(event.value, Symbol) and frame[event.variable].nunique() < 2:
            raise WhyforeError(
                f"The table of {stated} has one value of {event.variable}, so it cannot show how "
                f"common that is; state {event} as a condition."
            )
    return frame.drop(columns=[n for n in used.difference(variables(stated)) if n in frame])


def _with_population(
    frames: list[pd.DataFrame], parts: Sequence[_Part], data: Any, node: str
) -> list[pd.DataFrame]:
    """The one node that no table has says which table a row is from."""
    if not isinstance(data, Mapping) and not all(map(is_path, data)):
        raise WhyforeError(
            f"No table has {node}. If it is the population, name each table by its value, as in "
            '{"trial": trial, "survey": survey}. If it is selection, mark it [selected].'
        )
    labels = list(data) if isinstance(data, Mapping) else [part.label for part in parts]
    return [frame.assign(**{node: label}) for frame, label in zip(frames, labels)]


def _joined(parts: Sequence[_Part], frames: list[pd.DataFrame], taken: list[str]) -> Table:
    regime, weights = unused_name("source", taken), unused_name("count", taken)
    cluster = next((name for p in parts if (name := p.table.cluster or p.table.unit)), None)
    counted_rows = any(part.table.weights for part in parts)
    targets: dict[str, tuple[str, ...]] = {}
    for place, ((label, table, stated), frame) in enumerate(zip(parts, frames)):
        label = unused_name(label, list(targets))
        if stated or table.regime is None:
            frame[regime] = label
            targets[label] = as_names(name for name, _ in stated.do) if stated else ()
        else:
            own = {f"{label}: {value}": aims for value, aims in table.targets.items()}
            frame[regime] = np.array(list(own))[table.regimes]
            targets |= own
        if counted_rows:
            frame[weights] = 1.0 if table.counts is None else table.counts
        if cluster and cluster not in taken:  # rows of different tables are independent
            groups = np.arange(len(frame)) if table.clusters is None else table.clusters
            frame[cluster] = groups * len(parts) + place
    frame = pd.concat(frames, ignore_index=True)
    types = {
        name: column.levels if column.is_ranked else column.kind
        for part in reversed(parts)
        for name, column in part.table.schema.items()
        if column.declared and name in frame
    }
    table = read_table(
        frame,
        types=types,
        weights=weights if counted_rows else None,
        regime=regime,
        targets=targets,
        cluster=cluster,
        missing_codes=(),
    )
    notes = [note for part in parts for note in part.table.reading_notes]
    stated_as = {label: str(part.stated) for label, part in zip(targets, parts) if part.stated}
    unread = [_unread(part.table).drop(columns=frame.columns, errors="ignore") for part in parts]
    table = replace(table, _unread=pd.concat(unread, ignore_index=True))
    return replace(table, sources=stated_as, notes=tuple(dict.fromkeys(notes))).audited()


def _unread(table: Table) -> pd.DataFrame:
    """The other columns, among which may be that of the clusters."""
    cells = table.frame[[]] if table.unread is None else table.unread
    return cells.loc[:, ~cells.columns.duplicated()]
