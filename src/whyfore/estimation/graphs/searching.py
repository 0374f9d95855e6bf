"""Learning the graph for a query that came with none."""

from collections.abc import Sequence
from typing import Any

from whyfore.core.errors import as_names
from whyfore.core.names import matches
from whyfore.discovery.discover import discover
from whyfore.discovery.result import Discovery
from whyfore.graph.window import split_name
from whyfore.table.reading import read_table
from whyfore.table.table import Table


def search_for(
    table: Table, asked: Sequence[str], survey_weights: Any, **options: Any
) -> Discovery:
    """A search that keeps the variables `asked` about. The options are those of `discover`."""
    weighting = [survey_weights] if isinstance(survey_weights, str) else []
    weighting = [matches(weighting, table.columns).get(name, name) for name in weighting]
    learning = read_table(table, columns=[v for v in table.columns if v not in weighting])
    named = [name if name in table.types else (split_name(name) or [name])[0] for name in asked]
    if as_names(options.get("method", ())) != ("deci",):  # which draws from its own posterior
        options.setdefault("resamples", _resamples_for(learning))
    return discover(learning, keep=named, **options)


def _resamples_for(table: Table) -> int:
    """Fewer for a larger table, on which each takes longer. One graph in 20 still moves a tail."""
    width = len(table.columns)
    if width > 2_000 or len(table.frame) > 40_000:
        return 10
    return 20 if width > 200 or width * len(table.frame) > 10**5 else 50
