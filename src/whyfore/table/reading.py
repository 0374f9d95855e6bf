"""`read_table`: any source of data becomes a typed and audited table."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from whyfore.core.errors import (
    WhyforeError,
    as_names,
    counted,
    listed,
    require_flag,
    unknown_name,
)
from whyfore.core.notes import Note
from whyfore.core.options import verb
from whyfore.table import audit
from whyfore.table.codes import checked_codes, may_hold_codes
from whyfore.table.columns import MAX_SIZE, Column, ColumnReader, holds_labels
from whyfore.table.design import check_counts, match_targets
from whyfore.table.groups import with_numbered_groups
from whyfore.table.names import Spelling, new_names
from whyfore.table.options import check_forms, check_options
from whyfore.table.raw import HEAD_ROWS, Opening, RawTable
from whyfore.table.schema import (
    CONTINUOUS,
    MOST_ORDINAL_LEVELS,
    NOMINAL,
    ColumnType,
    Schema,
)
from whyfore.table.sources import is_path, read_raw, refuse_repeats
from whyfore.table.table import Table
from whyfore.table.text import words_note

_HEAD = 32
_MEASURED, _DECLARED_NUMERIC = ColumnType(CONTINUOUS), ColumnType(CONTINUOUS, declared=True)


class _Told(NamedTuple):
    """What the user has said of the columns."""

    types: Mapping[str, Any]
    roles: dict[str, Any]
    targets: Any
    decimal: str | None
    dayfirst: bool | None
    missing_codes: Any
    cluster: str | None


@verb
def read_table(
    source: Any,
    *,
    columns: str | Iterable[str] | None = None,
    types: Mapping[str, Any] | None = None,
    weights: str | None = None,
    regime: str | None = None,
    targets: Mapping[Any, Iterable[str]] | None = None,
    time: str | None = None,
    unit: str | None = None,
    cluster: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    dayfirst: bool | None = None,
    missing_codes: Iterable[Any] | Mapping[str, Iterable[Any]] | None = None,
) -> Table:
    """Read a file, frame or array, give each variable a type, and note what needs care.

    Args:
        columns: the variables to keep, which take the letter case given here. Faults in the others
            cost nothing.
        types: by name, where the evident type is wrong: "continuous" (or "numeric"), "count",
            "ordinal", "nominal" (or "category"), "binary", or an ordinal's levels in order.
        weights: a column of counts, which makes a contingency table data.
        regime: a column that says which experiment each row is from.
        targets: for each value of that column, the variables set there; [] for observation.
        time: the clock of a time series.
        unit: a column that tells separate runs or subjects apart.
        cluster: the column whose groups are independent of each other; by default `unit`.
        decimal: "." or ",", for a file whose numbers could be read either way.
        encoding: a text file's, such as "cp1250", where the guess is wrong.
        sheet: a workbook's, by name or position.
        dayfirst: for a `time` such as 01/02/2024, whether the day comes before the month.
        missing_codes: the values that mean missing, in all columns or by column, in place of
            codes such as 999 that stand apart. An empty list keeps every value.
    """
    roles = {"weights": weights, "regime": regime, "time": time, "unit": unit}
    names = None if columns is None else as_names(columns)
    check_forms(types, {**roles, "cluster": cluster}, decimal)
    missing_codes = checked_codes(missing_codes)
    if dayfirst is not None:
        require_flag("dayfirst", dayfirst)
    path = str(source) if is_path(source) else None
    if not isinstance(source, Table):
        labels = [name for name, declared in (types or {}).items() if holds_labels(declared)]
        verbatim = {str(name).casefold() for name in (*labels, regime, unit, cluster) if name}
        source = read_raw(source, None, Opening(encoding, sheet, verbatim))
    spelling = Spelling(source, names or ())
    types, targets = spelling.keys(types) or {}, spelling.targets(targets)
    roles = {role: spelling.name(name) for role, name in roles.items()}
    codes = spelling.keys(missing_codes) if isinstance(missing_codes, dict) else missing_codes
    cluster, source = spelling.name(cluster), spelling.applied(source)
    told = _Told(types, roles, targets, decimal, dayfirst, codes, cluster)
    if isinstance(source, Table) and source.cluster == cluster:
        cluster = None  # it is kept, also when it is no longer a variable
    # The clusters' column stays a variable, which a graph may name.
    wider = names if names is None or cluster is None else as_names((*names, cluster))
    if isinstance(source, Table):
        table = _read_again(source, wider, told)
    else:
        table = replace(_build(source, wider, told), source=path)
    if cluster is None:
        return table
    if cluster not in table.frame:
        raise unknown_name(cluster, table.frame.columns, "a column of the table")
    aside = {**table.set_aside, cluster: Note("cluster-column", "names the clusters", cluster)}
    return _select(replace(table, cluster=cluster, set_aside=aside), names or table.columns)


def _read_again(source: Table, names: tuple[str, ...] | None, told: _Told) -> Table:
    types, roles, targets, codes = told.types, told.roles, told.targets, told.missing_codes
    for name, taken in source.missing_codes.items():
        wanted = codes.get(name, taken) if codes and isinstance(codes, dict) else codes
        if wanted is not None and not wanted:
            raise WhyforeError(
                f"This table has lost the codes in {name}; give `missing_codes` when you first "
                "read its source."
            )
    if not any([types, codes, *roles.values()]) and targets is None:
        return source if names is None else _select(source, names)
    roles = {role: name or getattr(source, role) for role, name in roles.items()}
    # Labels are read as they stand, and keep their type. New counts may change that of numbers.
    settled = {
        name: column
        for name, column in source.schema.items()
        if (column.declared or not column.is_numeric) and name not in (types or ())
    }
    kept = {name: own.family for name, own in settled.items() if name not in roles.values()}
    targets = source.targets or None if targets is None else targets
    # What was kept as a value stays one.
    by_name = isinstance(codes, dict) or codes is None
    codes = {**dict.fromkeys(source.frame, ()), **(codes or {})} if by_name else codes
    told = told._replace(types={**kept, **types}, roles=roles, targets=targets, missing_codes=codes)
    ranked = {
        name: pd.Categorical(source.frame[name], own.levels, ordered=True)
        for name, own in source.schema.items()
        if own.is_ranked and name in types
    }
    table = _build(RawTable(source.frame.assign(**ranked)), names, told)
    schema = Schema(
        {
            name: settled[name] if name in settled and _fits(own, settled[name]) else own
            for name, own in table.schema.items()
        }
    )
    notes = tuple(dict.fromkeys(source.reading_notes + table.notes))
    return replace(
        table,
        cluster=source.cluster if source.cluster in table.frame else None,
        schema=schema,
        source=source.source,
        sources=source.sources,
        notes=notes,
        missing_codes={**source.missing_codes, **table.missing_codes},
        _labels=source.labels[table.labels],
    )


def _fits(new: ColumnType, old: ColumnType) -> bool:
    """Whether no level has since been named as missing."""
    return not new.levels or len(new.levels) == len(old.levels)


def column_names(
    source: Any, asked: Iterable[str] = (), opening: Opening | None = None
) -> tuple[str, ...]:
    """The names that `columns` can choose from, spelt as in `asked` where only the case differs."""
    own = (
        source.columns
        if isinstance(source, Table)
        else tuple(read_raw(source, HEAD_ROWS, opening).frame)
    )
    renames = new_names(own, list(asked))
    return tuple(renames.get(name, name) for name in own)


def _select(table: Table, names: tuple[str, ...]) -> Table:
    roles = [name for name in (table.weights, table.regime, table.time, table.unit) if name]
    names = tuple(name for name in names if name not in roles)
    table.require(names)
    read = list(dict.fromkeys([*names, *roles, *filter(None, [table.cluster])]))
    unread = table.frame.drop(columns=read)
    return replace(
        table,
        frame=table.frame[read],
        _unread=unread if table.unread is None else pd.concat([table.unread, unread], axis=1),
        schema=Schema({name: table.schema[name] for name in names}),
        set_aside={name: why for name, why in table.set_aside.items() if name in names},
        copies=tuple(
            kept
            for group in table.copies
            if len(kept := tuple(name for name in group if name in names)) > 1
        ),
    ).audited()


def _build(raw: RawTable, names: tuple[str, ...] | None, told: _Told) -> Table:
    types, roles, targets = told.types, told.roles, told.targets
    special = [name for name in roles.values() if name is not None]
    labels = raw.frame.index if raw.header_line is None else pd.RangeIndex(len(raw.frame))
    if set(special) & set(raw.frame.index.names):
        raw = replace(raw, frame=raw.frame.reset_index())
    known = raw.frame.columns.tolist()
    coded = list(told.missing_codes) if isinstance(told.missing_codes, dict) else []
    check_options(known, [*(names or ()), *special, *coded], types, roles, targets)
    variables = [name for name in (known if names is None else names) if name not in special]
    wanted = {*variables, *special}
    if not wanted:
        raise WhyforeError("`columns` is empty; name some columns, or leave it out to read all.")
    refuse_repeats(name for name in known if name in wanted)
    frame = raw.frame if variables == known else raw.frame[[*variables, *special]]

    reader = ColumnReader(raw, types, told.decimal, told.missing_codes)
    given = [name for name in variables if told.missing_codes and reader.given_codes(name)]
    ordinary, missing = _ordinary_measurements(frame, [*types, *special, *given, *raw.coded])
    frame, typed, counts = frame.copy(deep=False), {}, None
    if roles["weights"] is not None:
        frame[roles["weights"]] = reader.values(frame[roles["weights"]], CONTINUOUS)
        reader.notes += check_counts(frame[roles["weights"]], raw)
        counts = frame[roles["weights"]].to_numpy(float)
    for name in (name for name in variables if name not in ordinary):
        cells, names_groups = frame[name], name == told.cluster and name not in types
        typed[name] = reader.read(cells, types.get(name), counts, names_groups)
        if typed[name].values is not cells:
            frame[name] = typed[name].values
    if roles["regime"] is not None:
        frame[roles["regime"]] = reader.values(frame[roles["regime"]], NOMINAL)
    if roles["unit"] is not None and raw.separator is not None:
        frame[roles["unit"]] = reader.values(frame[roles["unit"]], NOMINAL)
    if counts is not None:
        frame, labels = frame[counts > 0], labels[counts > 0]
    if roles["regime"] is not None:
        targets = match_targets(frame[roles["regime"]], targets, known, raw)
    clock = None
    if roles["time"] is not None or roles["unit"] is not None:
        from whyfore.table.clock import put_on_clock

        frame, clock, clock_notes = put_on_clock(frame, roles["time"], roles["unit"], told.dayfirst)
        clock = clock if roles["unit"] is None else clock.named(frame[roles["unit"]])
        labels = labels[frame.index]
        reader.notes += clock_notes

    table = Table(
        frame.reset_index(drop=True),
        Schema({name: typed[name].type if name in typed else _MEASURED for name in variables}),
        targets=targets or {},
        clock=clock,
        missing_codes=reader.codes,
        _unread=None
        if names is None or special
        else raw.frame.drop(columns=variables).reset_index(drop=True),
        _labels=labels,
        **roles,
    )
    missing |= {name: column.missing for name, column in typed.items()}
    notes = (
        *raw.notes,
        *reader.notes,
        *_missing_notes(raw, {name: missing[name] for name in variables}),
    )
    whole = [name for name, column in typed.items() if column.may_be_groups]
    return _audited(with_numbered_groups(replace(table, notes=notes), whole), ordinary, typed)


def _ordinary_measurements(
    frame: pd.DataFrame, besides: list[str]
) -> tuple[dict[str, np.ndarray], dict[str, int]]:
    """The first rows of the columns of finite floats that are plainly not codes or constants.

    They need no further look, which is what makes a wide table quick to read. With them come
    their numbers of missing values.
    """
    floats = np.array([dtype.kind == "f" and isinstance(dtype, np.dtype) for dtype in frame.dtypes])
    floats &= ~frame.columns.isin(besides)
    if not floats.any():
        return {}, {}
    block = frame if floats.all() else frame.loc[:, floats]
    values = block.to_numpy()
    head = np.sort(values[:_HEAD], axis=0)
    with np.errstate(invalid="ignore", over="ignore"):
        varied = (np.diff(head, axis=0) > 0).sum(axis=0) >= MOST_ORDINAL_LEVELS
        low, high = values.min(axis=0), values.max(axis=0)
        missing, incomplete = np.zeros(len(low), int), np.flatnonzero(np.isnan(low))
        for at in incomplete:
            line = values[:, at]
            low[at], high[at] = np.fmin.reduce(line), np.fmax.reduce(line)
            missing[at] = np.count_nonzero(np.isnan(line))
        size = np.maximum(-low, high, dtype=float)
        plain = varied & (head % 1 > 0).any(axis=0) & ~may_hold_codes(values, low, high)
        plain &= (size < MAX_SIZE) & (size > 1 / MAX_SIZE)
    names = block.columns[plain].tolist()
    return dict(zip(names, values[:_HEAD].T[plain])), dict(zip(names, missing[plain].tolist()))


def _audited(
    table: Table,
    ordinary: dict[str, np.ndarray],
    typed: dict[str, Column],
) -> Table:
    reasons = {}
    for name, column in typed.items():
        reason = audit.fault(table, column.values, column.distinct)
        if reason and not (reason.code == "row-id" and column.type == _DECLARED_NUMERIC):
            reasons[name] = reason
    heads = {name: column.pattern for name, column in typed.items() if name not in reasons}
    copies = audit.copied_columns(table, {**ordinary, **heads})
    return replace(table, set_aside=reasons, copies=copies).audited()


def _missing_notes(raw: RawTable, counts: dict[str, int]) -> list[Note]:
    missing = {name: count for name, count in counts.items() if count}
    parsed = (name for name in missing if raw.missing_word and raw.frame[name].dtype.kind == "f")
    worded = {name: int(np.isnan(raw.frame[name].to_numpy()).sum()) for name in parsed}
    notes = [words_note(name, [raw.missing_word], count) for name, count in worded.items() if count]
    where = listed(f"{name} ({count:,})" for name, count in missing.items())
    told = f"Missing values (empty cells), in {counted(len(missing), 'column')}: {where}."
    return [*notes, Note("missing-values", told, missing)] if missing else []
