"""What an example teaches. Every number is computed from its table or its model."""

from functools import cache
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from whyfore.estimation.estimate import estimate
from whyfore.estimation.figures import figure, span
from whyfore.model.scm import SCM
from whyfore.table.reading import read_table
from whyfore.web.examples import content, example_named, graph_of

_ROWS_SHOWN = 3


@cache
def lesson(key: str) -> dict[str, Any]:
    example = example_named(key)
    rows = pd.read_csv(BytesIO(content(key)))
    people = rows
    if counts := example.get("options", {}).get("weights"):
        people = rows.loc[rows.index.repeat(rows[counts])].reset_index(drop=True)
    return {
        **{part: example[part] for part in ("title", "question", "reason", "hint", "origin")},
        "size": f"{len(people):,} {example['rows']}",
        "table": _summary(people, **example["summary"]) if "summary" in example else _head(rows),
        "figures": [_figure(key, rows, people, **each) for each in example["figures"]],
        "columns": list(example["columns"].items()),
    }


def _head(rows: pd.DataFrame) -> dict[str, Any]:
    first = rows.head(_ROWS_SHOWN).iloc[:, :7].map(figure)
    caption = f"The first {len(first)} rows, in {first.shape[1]} of {rows.shape[1]} columns"
    return {"caption": caption, "header": list(first), "rows": first.to_numpy().tolist()}


def _summary(
    people: pd.DataFrame, caption: str, of: str, arms: dict[str, str], groups: dict[str, str]
) -> dict[str, Any]:
    """The mean of `of`, and the number of rows behind it, in each arm of each group."""

    def cell(part: pd.DataFrame) -> str:
        values = _values(part, of)
        if values.empty:
            return "nobody"
        if values.dtype == bool:
            return f"{values.mean():.0%} of {len(values):,}"
        return f"{values.mean():+.1f} ({len(values):,})".replace("-", "−")

    parts = {label: people.query(test) for label, test in groups.items()} | {"All": people}
    rows = [[label, *(cell(part.query(a)) for a in arms.values())] for label, part in parts.items()]
    return {"caption": caption, "header": ["", *arms], "rows": rows}


def _values(people: pd.DataFrame, expression: str) -> pd.Series:
    return pd.Series(people.eval(expression)).dropna()


def _figure(
    key: str, rows: pd.DataFrame, people: pd.DataFrame, label: str, **how: Any
) -> dict[str, Any]:
    """`how` names a `truth`, an `estimate`, a `correlation`, or a mean `among` some rows."""
    example, detail = example_named(key), None
    if "truth" in how:
        value = float(SCM(example["model"]).query(how["truth"]))
    elif "estimate" in how:
        table = read_table(rows, **example.get("options", {}))
        found = estimate(table, how["estimate"], graph_of(key))
        assert found.value is not None
        value = found.value
        if "unit" in example and found.interval:
            detail = f"95% confidence interval {span(found.interval)}"
    elif "correlation" in how:
        value = people[how["correlation"]].corr("spearman").to_numpy()[0, 1]
    else:
        of, by = example["summary"]["of"], how.get("adjusted")
        value = _mean(people, of, how["among"], by)
        value -= _mean(people, of, how["minus"], by) if "minus" in how else 0
    form = example.get("format", "+.2f")
    shown = f"{value:{form}}" if abs(value) > 1e-9 else f"{0:{form.lstrip('+')}}"
    if form.startswith("+"):  # a difference of two shares is in percentage points
        shown = shown.replace("%", " points")
    shown = shown.replace("-", "−") + example.get("unit", "")
    causal = "truth" in how or "estimate" in how
    return {"label": label, "value": shown, "detail": detail, "causal": causal}


def _mean(people: pd.DataFrame, of: str, among: str, adjusted: str | None) -> float:
    """The mean among some rows, standardised to everyone's levels of `adjusted`."""
    strata = [part for _, part in people.groupby(adjusted)] if adjusted else [people]
    means = [_values(part.query(among), of).mean() for part in strata]
    return float(np.average(means, weights=list(map(len, strata))))
