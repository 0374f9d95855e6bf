"""`check`: do the data contradict a graph, and which further edges would mend it?"""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd

from whyfore.core.errors import (
    WhyforeError,
    counted,
    listed,
    nearest,
    require_between,
    require_whole,
    unknown_name,
)
from whyfore.core.files import FilePath
from whyfore.core.notes import Note
from whyfore.core.options import verb
from whyfore.core.results import Result
from whyfore.discovery.result import Discovery
from whyfore.estimation.checking.examiner import Examiner, Finding
from whyfore.estimation.checking.repairs import Edge, find_repairs
from whyfore.estimation.checking.units import UNITS_DIFFER, unit_findings, units_note
from whyfore.estimation.checking.verma import MAX_CONSTRAINTS
from whyfore.estimation.rows.clusters import (
    Dependence,
    candidates_in,
    cluster_column,
    declared_clusters,
    evident_dependence,
    or_duplicates,
)
from whyfore.estimation.rows.lagged import LaggedTable, lagged_table
from whyfore.estimation.rows.units import hiding_roles
from whyfore.graph.graph import Graph, require_graph
from whyfore.graph.missingness import hiding_missingness
from whyfore.graph.verma import verma_constraints
from whyfore.graph.window import is_window
from whyfore.stats.independence.independence import statement
from whyfore.table.pipes import rereadable
from whyfore.table.reading import column_names, read_table
from whyfore.table.table import Table

MAX_NODES = 2_500
_MOST_PRINTED = 10


@dataclass(frozen=True, repr=False, eq=False)
class Check(Result):
    """The independencies that a graph implies, tested.

    Attributes:
        tests: a row for each, with x, y, given, effect_size, p_value, adjusted_p_value (Holm's),
            rejected and rows. Failures come first, the largest effect first.
        rejected: whether any failed, so that the data contradict the graph.
        repairs: edges to add, the most helpful first. Together they make no cycle.
        alpha: at most this share of true graphs is rejected.
        harmless: in an `Analysis`, whether tests failed but cannot touch its answer.
    """

    tests: pd.DataFrame
    rejected: bool
    repairs: tuple[Edge, ...]
    alpha: float
    test: str
    notes: tuple[Note, ...]
    harmless: bool = False

    @property
    def verdict(self) -> str:
        """The outcome in one sentence."""
        if self.tests.empty:
            return "Nothing in the graph could be tested on these data."
        failed = f"{self.tests['rejected'].sum():,} of {counted(len(self.tests), 'test')} failed"
        if self.harmless:
            return (
                f"{failed}, but they do not touch this answer: its adjustment stays valid with the "
                "edges that they call for."
            )
        for note in (note for note in self.notes if note.code == UNITS_DIFFER):
            return (
                f"The data contradict the graph: units ({note.variables[0]}) differ in ways that "
                f"it omits, and {failed}."
            )
        return f"The data {'' if self.rejected else 'do not '}contradict the graph: {failed}."

    def describe(self) -> str:
        failed, lines = self.tests[self.tests["rejected"]], [self.verdict]
        lines += [
            f"  {statement(row.x, row.y, row.given)}: effect size {row.effect_size:.2f}, "
            f"adjusted p = {row.adjusted_p_value:.2g}"
            for row in failed.head(_MOST_PRINTED).itertuples()
        ]
        if len(failed) > _MOST_PRINTED:
            lines.append(f"  and {len(failed) - _MOST_PRINTED:,} more")
        if self.repairs:
            lines.append(f"Consider adding {listed(map(' '.join, self.repairs), 10)}.")
        return "\n".join(lines)


@verb
def check(
    data: Any,
    g: Graph | Discovery | FilePath,
    *,
    alpha: float = 0.05,
    test: str = "auto",
    cluster: str | bool | None = None,
    seed: int = 0,
) -> Check:
    """Test the independencies that a graph implies, one for each pair that it can separate.

    With hidden causes, that includes the Verma constraints.

    Args:
        alpha: the probability, over all the tests together, of rejecting a true graph.
        test: as in `independence`. The default allows any column types and curved relations.
        cluster: as in `estimate`.
    """
    require_between("alpha", alpha, 0, 1)
    require_whole("seed", seed)
    drawn = require_graph(g.graph if isinstance(g, Discovery) else g)
    data = rereadable(data)
    table, graph = _read(
        data, hiding_missingness(hiding_roles(data, drawn)), cluster_column(cluster)
    )
    examiner = Examiner(table, graph.observed, test, alpha, seed)
    undeclared = cluster is None and not isinstance(table, LaggedTable)
    if (cluster or undeclared) and (clusters := declared_clusters(table)) is not None:
        examiner.allow_for(clusters)
        undeclared = False
    findings, implied = examiner.examine(graph)
    shown = or_duplicates(table, _dependence(table, examiner, findings)) if undeclared else None
    if shown:
        examiner.allow_for(shown.clusters)
        findings, implied = examiner.examine(graph)
    tested = [finding for finding in findings if finding.dof]
    repairs, notes = find_repairs(graph, [f for f in tested if f.rejected], examiner, implied)
    notes += [*drawn.notes, *table.name_notes, *_notes(table, examiner, graph, findings, implied)]
    notes += [shown.note] if shown else []
    notes += [] if examiner.lags else _verma_notes(graph)
    if isinstance(g, Discovery):
        told = "A graph learned from these same rows passes more easily than it should."
        notes.append(Note("same-rows", told))
    if differing := unit_findings(data, drawn):
        tested, repairs = [*differing, *tested], (*((f.x, "->", f.y) for f in differing), *repairs)
        notes = [units_note(differing), *(one for one in notes if one.code != "nothing-implied")]
    kinds = {"effect_size": float, "p_value": float, "adjusted_p_value": float}
    tests = pd.DataFrame(tested, columns=Finding._fields).drop(columns="dof")
    tests = tests.astype({**kinds, "x": "str", "y": "str", "rejected": bool, "rows": int})
    rejected = bool(tests["rejected"].any())
    return Check(tests, rejected, repairs, float(alpha), examiner.test.name, tuple(notes))


def _dependence(table: Table, examiner: Examiner, findings: list[Finding]) -> Dependence | None:
    """Dependence along an unnamed column that would explain one of the worst failures."""
    failed = [finding for finding in findings[:3] if finding.rejected]
    candidates = candidates_in(table) if failed else []
    for finding in failed if candidates else ():
        first, second = examiner.residuals(finding)
        one, other = (evident_dependence(candidates, line, first) for line in (first, second))
        if one and other and one.note == other.note:
            return one
    return None


def _read(data: Any, graph: Graph, cluster: str | None) -> tuple[Table, Graph]:
    graph.require_acyclic()
    if len(graph.nodes) > MAX_NODES:
        raise WhyforeError(
            f"A check takes at most {MAX_NODES:,} nodes, not {len(graph.nodes):,}; check a part of "
            "the graph, from its projection()."
        )
    if len(graph.observed) < 2:
        raise WhyforeError("A check needs a graph with two observed nodes; add some.")
    known = dict.fromkeys(column_names(data, graph.observed))
    missing = [name for name in graph.observed if name not in known]
    if missing and is_window(graph):
        return lagged_table(data, graph)
    if missing:
        if nearest(name := missing[0], [other for other in known if other not in graph.index]):
            raise unknown_name(name, known, "a column of the data")
        raise WhyforeError(
            f"{name!r} is not a column of the data; correct the name, or mark the node [latent]."
        )
    return read_table(data, columns=graph.observed, cluster=cluster), graph


def _verma_notes(graph: Graph) -> list[Note]:
    if not (found := list(islice(verma_constraints(graph), MAX_CONSTRAINTS + 1))):
        return []
    told = (
        "A test with do(...) is of a Verma constraint: an independence once the rows are "
        "reweighted as if those variables had been randomised."
    )
    if len(found) > MAX_CONSTRAINTS:
        told += f" Only the first {MAX_CONSTRAINTS} were tested."
    return [Note("verma-constraints", told, sorted({name for each in found for name in each[:2]}))]


def _notes(
    table: Table, examiner: Examiner, graph: Graph, findings: list[Finding], implied: int
) -> list[Note]:
    def pairs(some: list[Finding]) -> list[str]:
        return sorted({name for finding in some for name in finding[:2]})

    notes = examiner.population_notes(graph)
    if not (implied or notes):
        told = "The graph implies no independence among its observed nodes."
        notes.append(Note("nothing-implied", told))
    if len(findings) < implied:
        told = (
            f"Of {implied:,} implied independencies, the {len(findings):,} that an additive model "
            "doubts most were tested. The correction counts them all."
        )
        notes.append(Note("tests-screened", told))
    if apart := [f for f in findings if not f.rows]:
        named = listed((f"{f.x} with {f.y}" for f in apart), 5)
        told = f"Never observed together, with their conditions: {named}."
        notes.append(Note("never-together", told, pairs(apart)))
    if blind := [f for f in findings if f.rows and not f.dof]:
        named = listed((statement(*f[:3]) for f in blind), 5)
        told = f"No degrees of freedom were left to test {named}."
        notes.append(Note("no-degrees-of-freedom", told, pairs(blind)))
    if (least := min((f.rows for f in findings if f.dof), default=table.rows)) < table.rows:
        told = f"Each test uses its complete cases: at least {least:,} of {table.rows:,} rows."
        notes.append(Note("test-wise-deletion", told))
    if examiner.always and table.regime is not None:
        told = f"Each test is made within each table or regime ({table.regime})."
        notes.append(Note("given-regime", told, table.regime))
    return notes
