"""The library's charts and frames, in the form that the page shows and a study keeps."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure as Chart

from whyfore.estimation.figures import figure
from whyfore.report.charts import svg
from whyfore.web.markup import trees
from whyfore.web.wording import worded

MOST_ROWS_SHOWN = 200


def charts(captioned: dict[str, Chart | None]) -> list[tuple[str, list[Any]]]:
    """Those that apply, each after its caption."""
    return [(text, trees(drawn)) for text, chart in captioned.items() if (drawn := svg(chart))]


def sheet(frame: pd.DataFrame) -> dict[str, Any] | None:
    """The first rows as text."""
    if frame.empty:
        return None
    columns = [list(map(_cell, cells)) for _, cells in frame.head(MOST_ROWS_SHOWN).items()]
    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]
    return {"header": [*frame], "numeric": numeric, "rows": [*zip(*columns)], "of": len(frame)}


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "–"
    return figure(value) if isinstance(value, float) else str(value)


def notes(result: Any) -> list[str]:
    return list(map(worded, result.notes))
