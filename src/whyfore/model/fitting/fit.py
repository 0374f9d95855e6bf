"""`fit`: a structural model for a graph, learned from a table and written out as equations."""

from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError, counted, listed
from whyfore.core.names import unused_name
from whyfore.core.notes import Note
from whyfore.core.options import verb
from whyfore.core.parallel import parallel_map
from whyfore.graph.graph import Graph
from whyfore.graph.missingness import hiding_missingness
from whyfore.model.fitting.design import Design
from whyfore.model.fitting.equations import DIGITS, Input, spelt
from whyfore.model.fitting.numeric import numeric_mechanism
from whyfore.model.fitting.structure import drawn_graph
from whyfore.model.language.grammar import quoted
from whyfore.model.language.text import HEADER, note_comment, range_comment
from whyfore.model.scm import SCM
from whyfore.table.reading import read_table
from whyfore.table.schema import BINARY, COUNT
from whyfore.table.table import Table

MAX_LEVELS = 100

_FEW_COUNTS = 12  # distinct ones, for each of which a regression can be afforded
_FEWEST_ROWS = 10
_REFITS = 20


class _Mechanism(NamedTuple):
    """A variable is `signal` plus `noise`. A discrete one is all `noise`: a draw with parameters.

    Attributes:
        traces: what stands for its noise in the equations of those it shares a hidden cause with.
        uneven: whether the noise's spread depends on the parents.
        groups: the parents whose every value has an effect of its own.
    """

    signal: str
    noise: str
    traces: tuple[Input, ...]
    discrete: bool
    rows: float
    uneven: bool = False
    groups: Collection[str] = ()


@verb
def fit(data: Any, g: Any, *, jobs: int | None = None) -> SCM:
    """Learn each variable's mechanism from its parents. `.notes` say what is assumed of the noise.

    Args:
        g: a DAG, which may have hidden causes as long as each effect stays identified; or a
            `Discovery`, whose undirected edges are directed as in one member of its class.
    """
    drawn, notes = drawn_graph(g)
    graph = _usable(drawn)
    table = read_table(data, columns=graph.nodes)
    fitted = _mechanisms(table, graph, jobs)
    notes += [*table.name_notes, *_notes(table, fitted, _earlier_mates(graph))]
    numbers = [name for name in graph.nodes if table.schema[name].is_numeric]
    ranges = [range_comment(n, table.frame[n].min(), table.frame[n].max()) for n in numbers]
    for name in graph.nodes:
        # Two numbers enter as amounts, so a third would be extrapolated.
        if (column := table.schema[name]).kind == BINARY and not column.has_text:
            ranges.append(range_comment(name, min(column.amounts), max(column.amounts)))
    model = SCM("\n".join([HEADER, *map(note_comment, notes), *_lines(graph, fitted), *ranges]))
    model.graph, model._refits = graph, partial(_refits, table, graph, fitted, jobs)
    return model


def _refits(
    table: Table,
    graph: Graph,
    fitted: dict[str, _Mechanism],
    jobs: int | None,
    names: Collection[str],
) -> list[SCM]:
    """Models whose mechanisms of `names` are fitted again, each to a random half of the data."""
    if min((fitted[name].rows for name in names), default=0) < 4 * _FEWEST_ROWS:
        return []
    generator, models = np.random.default_rng(0), []
    units = np.arange(len(table.frame)) if table.clusters is None else table.clusters
    # One row of each level stays, so that every row remains possible.
    kept = np.zeros(len(units), bool)
    for name in (name for name in graph.nodes if fitted[name].discrete):
        kept[np.unique(table.matrix([name])[:, 0], return_index=True)[1]] = True
    for _ in range(_REFITS // 2):
        half = (generator.permutation(units.max() + 1) % 2)[units].astype(float)
        if table.counts is not None and table.clusters is None:
            half = generator.binomial(np.ceil(table.counts).astype(np.int64), 0.5)
            half = half / np.maximum(np.ceil(table.counts), 1)
        for shares in half, 1 - half:
            shares = np.where(kept & (shares == 0), 1, shares)
            again = _mechanisms(table, graph, jobs, shares, names, fitted)
            models.append(SCM("\n".join(_lines(graph, again))))
    return models


def _mechanisms(
    table: Table,
    graph: Graph,
    jobs: int | None,
    shares: Any = 1.0,
    names: Collection[str] | None = None,
    earlier: dict[str, _Mechanism] | None = None,
) -> dict[str, _Mechanism]:
    """Fit `names`, or all, to those `shares` of the rows. The others stay as in `earlier`."""
    order = [name for name in graph.topological_order() if names is None or name in names]
    mates, fitted = _earlier_mates(graph), dict(earlier or {})
    counts = shares * (np.ones(len(table.frame)) if table.counts is None else table.counts)
    grouped = {name for found in fitted.values() for name in found.groups}

    def learn(name: str) -> _Mechanism:
        inputs = [_input(table, parent) for parent in sorted(graph.parents(name))]
        inputs += [trace for mate in mates[name] for trace in fitted[mate].traces]
        inputs = list({found.name: found for found in inputs}.values())
        return _learn(table, name, inputs, counts, _hidden(name, graph), name in grouped)

    alone = [name for name in order if not mates[name]]
    fitted.update(zip(alone, parallel_map(learn, alone, jobs, "Fitting mechanisms")))
    for name in filter(mates.get, order):
        fitted[name] = learn(name)
    if earlier is None:
        grouped.update(name for found in fitted.values() for name in found.groups)
        fitted.update({name: learn(name) for name in grouped})
    return fitted


def _hidden(name: str, graph: Graph) -> str:
    return unused_name(f"{name}.noise", graph.index)


def _lines(graph: Graph, fitted: dict[str, _Mechanism]) -> list[str]:
    shared, lines = {mate for found in _earlier_mates(graph).values() for mate in found}, []
    for name in graph.nodes:
        signal, noise, *_ = fitted[name]
        if name in shared:
            lines.append(f"{quoted(_hidden(name, graph))} ~ {noise}")
            noise = quoted(_hidden(name, graph))
        lines.append(f"{quoted(name)} = {' + '.join(filter(None, [signal, noise]))}")
    return lines


def _usable(graph: Graph) -> Graph:
    graph.require_acyclic()
    graph = hiding_missingness(graph)
    if graph.selected:
        raise WhyforeError(
            f"The rows were selected on {listed(sorted(graph.selected))}, so they do not show the "
            "population's mechanisms; ask estimate about a query instead."
        )
    open_edges = [" ".join(edge) for edge in graph.edges if edge[1] not in ("->", "<->")]
    if open_edges or graph.kind in ("mag", "pag"):
        left = listed(open_edges) or "its hidden causes"
        raise WhyforeError(
            f"fit needs one causal graph, but this {graph.kind} leaves {left} open; "
            "orient its edges, or pick a member of the class from g.dags()."
        )
    return graph.projection() if graph.latent else graph


def _earlier_mates(graph: Graph) -> dict[str, list[str]]:
    """For each variable, the earlier ones that hidden causes tie it to: its district so far."""
    districts: dict[str, frozenset[str]] = {}
    mates = {}
    for name in graph.topological_order():
        joined = frozenset([name]).union(*(districts.get(s, ()) for s in graph.spouses(name)))
        districts.update(dict.fromkeys(joined, joined))
        mates[name] = sorted(joined - {name})
    for cause, mark, effect in graph.edges:
        if mark == "->" and effect in districts[cause]:
            raise WhyforeError(
                f"Hidden causes tie {cause} to its effect {effect}, so data do not settle every "
                "mechanism; ask estimate, which answers or bounds one query at a time."
            )
    return mates


def _input(table: Table, name: str) -> Input:
    values, levels = table.matrix([name])[:, 0], table.levels.get(name, ())
    if len(levels) > MAX_LEVELS:
        raise WhyforeError(
            f"{name} has {len(levels):,} labels, past the limit of {MAX_LEVELS}; merge some, or "
            "leave it out of the graph."
        )
    if table.types[name] == BINARY and not any(isinstance(level, str) for level in levels):
        return Input(name, table.frame[name].to_numpy(float, na_value=np.nan))
    counted = table.schema[name].kind == COUNT and len(np.unique(values)) <= MAX_LEVELS
    return Input(name, values, levels, counted)


def _learn(
    table: Table, name: str, inputs: list[Input], counts: np.ndarray, hidden: str, by_level: bool
) -> _Mechanism:
    own = _input(table, name)
    values = np.column_stack([own.values, *(found.values for found in inputs)])
    used = ~np.isnan(values).any(axis=1) & (counts > 0)
    if (regimes := table.regimes) is not None:
        used &= np.array([name not in aim for aim in table.targets.values()])[regimes]
    counts = counts[used]
    if counts.sum() < _FEWEST_ROWS:
        raise WhyforeError(
            f"{name} is seen with all its parents, and not set, in {counted(counts.sum(), 'row')}; "
            f"at least {_FEWEST_ROWS} are needed."
        )
    target = values[used, 0]
    design = Design([found._replace(values=found.values[used]) for found in inputs], counts)
    seen = np.unique(target)
    by_level |= own.counted and len(seen) <= min(_FEW_COUNTS, counts.sum() / 3)
    traces = (own._replace(name=hidden, counted=False), *inputs)
    if by_level or table.schema[name].levels:
        shown = own.levels and [own.levels[int(code)] for code in seen]
        draw = _choice(design, target, dict(zip(seen, shown or seen)))
        return _Mechanism("", draw, traces, True, counts.sum(), groups=design.groups)
    signal, draw, residuals, uneven = numeric_mechanism(
        design, target, table.schema[name].kind == COUNT
    )
    if residuals is not None:
        traces = (Input(hidden, np.full(len(used), np.nan)),)
        traces[0].values[used] = residuals
    elif signal:  # no one residual stands for its noise, so others read it whole, with its parents
        signal, draw = "", f"{signal} + {draw}"
    return _Mechanism(signal, draw, traces, False, counts.sum(), uneven, design.groups)


def _choice(design: Design, target: np.ndarray, labels: dict[float, Any]) -> str:
    """A draw of one of `labels`, with a logistic regression for each against the rest."""

    def odds(code: float) -> str:
        return design.regress((target == code).astype(float), binary=True).text

    family, (first, *others) = "Softmax", labels
    if not design.inputs or not others:
        shares = (design.mean(target == code) for code in labels)
        family, parameters = "Categorical", [f"{share:.{DIGITS}g}" for share in shares]
    elif list(labels.values()) == [0, 1]:
        return f"Bernoulli(sigmoid({odds(others[0])}))"
    elif len(others) == 1:
        parameters = ["0", odds(others[0])]
    else:
        parameters = [f"-softplus(-({odds(code)}))" for code in (first, *others)]
    pairs = (f"{spelt(label)}={text}" for label, text in zip(labels.values(), parameters))
    return f"{family}({', '.join(pairs)})"


def _notes(table: Table, fitted: dict[str, _Mechanism], mates: dict[str, list[str]]) -> list[Note]:
    rows = counted(table.rows, "row")
    told = f"Fitted to {rows}. Queries treat the fit as exact; estimate gives confidence intervals."
    notes = [Note("fit-exact", told)]
    if names := [name for name, found in fitted.items() if not found.discrete]:
        told = (
            f"Location-scale noise: that of {listed(names, None)} is assumed to have one shape, "
            "whatever the parents, on the scale where it adds; a counterfactual keeps each row's "
            "rank in it."
        )
        notes.append(Note("additive-noise", told, names))
    if names := [name for name, found in fitted.items() if found.discrete]:
        told = (
            f"Rank preservation: the noise of {listed(names, None)} is assumed to be one rank that "
            "picks among the levels in their order; data cannot check this, and counterfactuals "
            "depend on it."
        )
        notes.append(Note("rank-preservation", told, names))
    if names := [name for name, found in fitted.items() if found.uneven]:
        told = (
            f"The spread of {listed(names)} changes with the parents (heteroskedasticity), so a "
            "counterfactual stretches or shrinks each row's residual with it."
        )
        notes.append(Note("heteroskedastic-noise", told, names))
    if names := [name for name, found in mates.items() if found]:
        told = f"Earlier variables' noise stands in for the hidden causes of {listed(names)}."
        notes.append(Note("hidden-causes-as-noise", told, names))
    if lost := {n: table.rows - f.rows for n, f in fitted.items() if f.rows < table.rows - 0.5}:
        named = listed(f"{name} ({count:,.0f})" for name, count in lost.items())
        told = f"Rows with a missing value, or in which it was set, were left out for {named}."
        notes.append(Note("complete-case", told, lost))
    return notes
