"""Every result as a tidy table. Only fields are read, so a saved result has one too."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from whyfore.estimation.figures import Figure, cases_in, figure_in, level
from whyfore.estimation.result import MEDIATION_LABELS

_METRICS = (
    *("shd", "class_shd", "precision", "recall", "f1"),
    *("adjacency_precision", "adjacency_recall", "adjacency_f1", "sid", "aid", "parent_aid"),
)


def frame_of(result: Any) -> pd.DataFrame:
    """A result that is not listed gives its own `frame`, or else one row of its plain fields."""
    if make := _FRAMES.get(result._kind):
        return make(result).copy()
    if isinstance(own := getattr(result, "frame", None), pd.DataFrame):
        return own.copy()
    cells = {name: _cell(value) for name, value in result.to_dict().items() if "note" not in name}
    return pd.DataFrame(
        [{n: cell for n, cell in cells.items() if not isinstance(cell, dict | list)}]
    )


def _cell(value: Any) -> Any:
    names = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return ", ".join(value) if names else value


def name_of(estimate: Any) -> str:
    """What was estimated, in short."""
    name, premise = (getattr(estimate, field, None) for field in ("estimand", "premise"))
    return f"{name or estimate.query}" + f", if {premise}" * bool(premise)


def figures_of(estimate: Any) -> list[Figure]:
    """The numbers to show side by side on the answer's scale, the answer's first."""
    if estimate.frame is not None:
        return cases_in(estimate.frame)
    label = "Estimate" if estimate.value is not None else "All that is possible"
    if any(note.code == "instruments-disagree" for note in estimate.notes):
        label = "If any instrument is valid"
    others = [
        *estimate.alternatives,
        getattr(estimate.overlap, "effect", None),
        estimate.unadjusted,
    ]
    rows = [Figure(one.label, one.value, one.interval) for one in others if one is not None]
    return [Figure(label, estimate.value, estimate.interval), *rows]


def arms_of(estimate: Any) -> list[Figure]:
    if (arms := getattr(estimate, "arms", None)) is None:
        return []
    name = f"{estimate.treatments[0]} = " if len(estimate.treatments) == 1 else ""
    return [figure_in(row, f"{name}{level(row['arm'])}") for row in arms.to_dict("records")]


def mediation_of(estimate: Any) -> list[Figure]:
    if (table := getattr(estimate, "mediation", None)) is None:
        return []
    return [figure_in(row, MEDIATION_LABELS[row["effect"]]) for row in table.to_dict("records")]


def tabled(figures: list[Figure]) -> pd.DataFrame:
    numbers = [(one.value, *(one.interval or (None, None))) for one in figures]
    table = pd.DataFrame(numbers, columns=["value", "low", "high"], dtype=float)
    table.insert(0, "quantity", [one.label for one in figures])
    return table


def _estimate(estimate: Any) -> pd.DataFrame:
    if estimate.frame is not None:
        return estimate.frame
    answer, *others = figures_of(estimate)
    arms = [Figure(f"Mean under {arm.label}", arm.value, arm.interval) for arm in arms_of(estimate)]
    answer = Figure(name_of(estimate), answer.value, answer.interval)
    table = tabled([answer, *arms, *mediation_of(estimate), *others])
    own = {"standard_error": estimate.standard_error, "p_value": getattr(estimate, "p_value", None)}
    own |= dict(zip(("least", "most"), estimate.bounds or ()))
    for name, number in own.items():
        table[name] = np.where(table.index == 0, np.nan if number is None else number, np.nan)
    return table.assign(rows=estimate.rows)


def main_part(analysis: Any) -> Any:
    parts = (analysis.estimate, analysis.discovery, analysis.check)
    return next(part for part in parts if part is not None)


def _comparison(found: Any) -> pd.DataFrame:
    numbers = {name: getattr(found, name, None) for name in _METRICS}
    numbers |= dict(zip(("sid", "sid_worst"), getattr(found, "sid_bounds", None) or ()))
    numbers |= {name: len(getattr(found, name)) for name in ("missing", "extra", "misoriented")}
    known = [pair for pair in numbers.items() if pair[1] is not None]
    return pd.DataFrame(known, columns=["metric", "value"])


def _check(found: Any) -> pd.DataFrame:
    return found.tests.assign(given=found.tests["given"].map(", ".join))


def _identification(found: Any) -> pd.DataFrame:
    result = found.formula if found.identifiable else found.witness
    rows = [(f"{s.before} = {s.after}", s.rule, str(s.separation or "")) for s in found.steps]
    last = (f"{found.query} = {result}", "result", "")
    verdict = "not identifiable" if getattr(found, "proved", True) else "not found"
    rows.append(last if found.identifiable else (str(found.query), verdict, str(result)))
    return pd.DataFrame(rows, columns=["equation", "rule", "reason"])


_FRAMES: dict[str, Callable[[Any], pd.DataFrame]] = {
    "Estimate": _estimate,
    "Analysis": lambda found: frame_of(main_part(found)),
    "Discovery": lambda found: found.edges,
    "UnitCheck": lambda found: found.edges,
    "Direction": lambda found: found.evidence.assign(
        x=found.x, y=found.y, probability=found.probability
    ),
    "Check": _check,
    "Refutation": lambda found: found.tests,
    "Heterogeneity": lambda found: found.tests,
    "Comparison": _comparison,
    "Identification": _identification,
    "Path": lambda found: pd.DataFrame(
        zip(found.nodes, found.marks, found.nodes[1:]), columns=["source", "mark", "target"]
    ),
    "Factorisation": lambda found: pd.DataFrame(
        [(node, ", ".join(given)) for node, given in found.factors], columns=["variable", "given"]
    ),
}
