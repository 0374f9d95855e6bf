"""The inputs of a result, and what they and the table say about which controls apply."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from whyfore.core.errors import WhyforeError, require_choice
from whyfore.core.names import unused_name
from whyfore.estimation.designs.request import ASSUMPTIONS
from whyfore.estimation.figures import level
from whyfore.query.notation import Text
from whyfore.query.parser import parse_query
from whyfore.query.syntax import variables
from whyfore.table.table import Table
from whyfore.web.fields import Fields

# Each group of options is a part of the study, but for `reading`, which is the table's `options`.
READING, SEARCH, ESTIMATING = "reading", "search", "estimating"
TREATING, REFUTING, ATTRIBUTING = "treating", "refuting", "attributing"

# How the treatment was assigned. Only the first needs a graph.
GRAPH, OBSERVED, RANDOMISED = "graph", "observed", "randomised"
DESIGNS = (GRAPH, OBSERVED, RANDOMISED, *ASSUMPTIONS)

MOST_POPULATIONS = 12


@dataclass
class Situation:
    """The table is read only if something asks for it."""

    inputs: Fields
    read: Callable[[], Table]

    @cached_property
    def table(self) -> Table:
        return self.read()

    def chosen(self, group: str) -> dict[str, Any]:
        if group == READING:
            return self.inputs.part("table").get("options", dict, {})
        return self.inputs.get(group, dict, {})

    @property
    def design(self) -> str:
        require_choice(design := self.inputs.get("design", str, GRAPH), DESIGNS, "a design")
        return design

    @cached_property
    def asked(self) -> tuple[str, ...]:
        """The query's variables; none while it cannot be read."""
        with suppress(WhyforeError):
            return tuple(variables(parse_query(self.inputs.get("query", str))))
        return ()

    @property
    def unasked(self) -> list[str]:
        return [name for name in self.table.columns if name not in self.asked]

    @cached_property
    def tables(self) -> dict[str, Fields]:
        """The table and any others, each by its name as a population."""
        found: dict[str, Fields] = {}
        for table in self.inputs.part("table"), *map(Fields, self.inputs.get("others", list, [])):
            found[unused_name(Path(table.get("name", str)).stem, list(found))] = table
        return found

    def populations(self) -> list[tuple[str, str]]:
        """Those that the rows are samples of: each as a query's condition, and in words."""
        if len(self.tables) > 1:
            name = self._node_for_tables()
            return [(_condition(name, one), f"Those in {one}") for one in self.tables if name]
        table = self.table
        gapped = table.frame[[name for name in self.asked if name in table.schema]].isna()
        gapped = gapped.loc[:, gapped.any()]
        found = [(table.regime, value) for value in table.targets if table.regime]
        for name, own in table.schema.items() if gapped.size else ():
            is_label = 1 < len(own.levels) <= MOST_POPULATIONS
            if is_label and gapped.groupby(table.frame[name], observed=True).all().any(axis=None):
                found += [(name, value) for value in own.levels]
        return [(_condition(name, value), f"{name} = {level(value)}") for name, value in found]

    def _node_for_tables(self) -> str | None:
        """The node that no table has, which says which table a row is from."""
        others = [*self.tables.values()][1:]
        held = [*self.table.frame, *(name for one in others for name in one.get("header", list))]
        if self.design != GRAPH:
            return unused_name("population", held)
        unheld = [name for name in self.inputs.graph().observed if name not in held]
        return unheld[0] if len(unheld) == 1 else None


def _condition(name: str, value: Any) -> str:
    spelt = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else str(value)
    return f"{Text().name(name)}={spelt}"
