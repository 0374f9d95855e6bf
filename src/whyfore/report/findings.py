"""What a report shows."""

from typing import NamedTuple

from whyfore.core.notes import Note
from whyfore.discovery.result import Discovery
from whyfore.estimation.checking.check import Check
from whyfore.estimation.result import Estimate
from whyfore.graph.graph import Graph
from whyfore.table.table import Table


class Findings(NamedTuple):
    """An analysis's parts. The graph is `stated` if it stands for a list of covariates."""

    graph: Graph
    check: Check | None
    discovery: Discovery | None
    estimate: Estimate | None
    notes: tuple[Note, ...]
    table: Table
    stated: bool = False

    @property
    def codes(self) -> set[str]:
        return {note.code for note in self.notes}
