"""The library's options that the page offers. One entry here makes a control.

Its value is kept in the study, makes results stale when it changes, and is passed under its name
to the library and in the script. The library's messages that name it then name the control.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from inspect import signature
from typing import Any

from whyfore.core.errors import WhyforeError
from whyfore.discovery.methods import METHODS, is_temporal, learner
from whyfore.estimation.designs.request import ASSUMPTIONS, CONTINUITY, PARALLEL_TRENDS
from whyfore.estimation.designs.survival.follow_up import event_of
from whyfore.estimation.figures import level
from whyfore.graph.window import is_window
from whyfore.query.parser import parse_query
from whyfore.web.fields import Fields
from whyfore.web.situation import (
    ATTRIBUTING,
    ESTIMATING,
    GRAPH,
    OBSERVED,
    READING,
    REFUTING,
    SEARCH,
    TREATING,
    Situation,
)

# What each kind of control holds; `static/js/controls.js` draws them.
_KINDS: dict[str, Any] = {
    "flag": bool,
    "number": int | float,
    "text": str,
    "value": int | float | str,
    "lines": list,
    "codes": list | dict,
    "choice": str | int | float,
    "column": str,
    "columns": list,
    "own": object,  # a view draws it in its own way
}
_MOST_EVENTS, _MOST_VALUES = 6, 200


@dataclass(frozen=True)
class Option:
    """An argument of one of the library's calls, by its group.

    Attributes:
        blank: what the control shows when the option is left to the library.
        choices: for a choice, its values, each alone or with its label.
        when: where this is false, the control is hidden and its value is not passed.
        among: the choices, where they depend on the table. With none, the control is hidden.
        folded: whether the control lies under "More options".
        of_graph: whether its value is dropped when another graph takes the drawn one's place.
        help: a line under the control.
        argument: the library's name for it, if that is another.
    """

    group: str
    name: str
    label: str
    kind: str
    blank: str | None = None
    choices: Sequence[Any] = ()
    when: Callable[[Situation], object] = lambda _: True
    among: Callable[[Situation], Sequence[Any]] | None = None
    folded: bool = False
    of_graph: bool = False
    help: str | None = None
    argument: str | None = None

    def offer(self, now: Situation) -> Sequence[Any] | None:
        """Its choices, if it applies."""
        with suppress(WhyforeError):  # the work itself will say what is wrong
            if self.when(now):
                return (self.among(now) or None) if self.among else self.choices
        return None

    def value(self, now: Situation) -> Any:
        """What its control shows; None if that is blank or hidden."""
        value = Fields(now.chosen(self.group)).get(self.name, _KINDS[self.kind], None)
        if value is None or (choices := self.offer(now)) is None:
            return None
        if self.among is None:
            return value
        values = [choice[0] if isinstance(choice, tuple) else choice for choice in choices]
        if self.kind == "columns":
            return [name for name in values if name in value]
        return value if value in values else None


def _value(now: Situation, name: str) -> Any:
    return next(option for option in OPTIONS if option.name == name).value(now)


def _method(now: Situation) -> str:
    method = now.chosen(SEARCH).get("method")
    return method if isinstance(method, str) and method in METHODS else "auto"


def _knows_lags(now: Situation) -> bool:
    return _method(now) == "auto" or is_temporal(_method(now))


def _learner_takes(name: str) -> Callable[[Situation], bool]:
    def takes(now: Situation) -> bool:
        clocks = now.chosen(SEARCH).get("max_lag"), now.chosen(READING).get("time")
        timed = any(clock is not None for clock in clocks)
        return name in signature(learner(_method(now), timed)).parameters

    return takes


def _is_workbook(now: Situation) -> bool:
    return now.inputs.part("table").get("name", str).lower().endswith((".xlsx", ".xlsm", ".xls"))


def _under(*designs: str) -> Callable[[Situation], bool]:
    return lambda now: now.design in designs


def _amounts(now: Situation) -> list[str]:
    """The columns that could be times or weights."""
    frame = now.table.frame[now.unasked].select_dtypes("number")
    kinds = now.table.schema
    return [n for n in frame if kinds[n].kind not in ("binary", "nominal") and frame[n].min() >= 0]


def _could_be_censored(now: Situation) -> bool:
    """Once chosen it stays, as an answer that ignored the censoring would be wrong."""
    if now.chosen(ESTIMATING).get("duration"):
        return True
    if now.design in ASSUMPTIONS or len(now.tables) > 1 or _is_instrumented(now):
        return False
    event = event_of(parse_query(now.inputs.get("query", str)))
    return event in now.table.schema and now.table.frame[event].nunique() <= _MOST_EVENTS


def _has_horizon(now: Situation) -> bool:
    has_waves = now.design == GRAPH and now.table.unit and now.table.time
    return bool(has_waves or _value(now, "duration"))


def _is_instrumented(now: Situation) -> bool:
    return bool(_value(now, "instrument") or _value(now, "through"))


def _scores(now: Situation) -> list[str]:
    table = now.table
    ordered = [name for name in now.unasked if table.schema[name].kind not in ("binary", "nominal")]
    return [*ordered, *filter(None, [table.time])]


def _covariates(now: Situation) -> list[str]:
    """A panel's unit among them stands for fixed effects."""
    taken = [_value(now, name) for name in ("duration", "running", "through", "survey_weights")]
    unit = [now.table.unit] if now.table.unit and now.design == OBSERVED else []
    return [n for n in (*now.unasked, *unit) if n not in taken and n not in now.table.set_aside]


def _clusters(now: Situation) -> list[Any]:
    groups = [name for name in now.unasked if now.table.schema[name].kind != "binary"]
    return [(False, "None: the rows are independent"), *groups]


def _has_missing(now: Situation) -> bool:
    return now.design not in ASSUMPTIONS and now.table.frame.isna().any(axis=None)


def _has_sources(now: Situation) -> bool:
    return now.design == GRAPH and (len(now.tables) > 1 or _has_missing(now))


def _controls(now: Situation) -> list[str]:
    """The columns that could be negative controls."""
    if now.design == GRAPH and is_window(graph := now.inputs.graph()):
        return [name for name in graph.observed if name not in now.asked]
    used = [*(_value(now, "adjust") or ()), _value(now, "duration"), _value(now, "running")]
    return [name for name in now.unasked if name not in used and name not in now.table.set_aside]


def _nodes(now: Situation) -> list[str]:
    return [name for name in now.inputs.graph().observed if name in now.table.schema]


def _picked(by: str) -> Callable[[Situation], bool]:
    return lambda now: now.chosen(ATTRIBUTING).get("picking") == by


def _markers(now: Situation) -> list[str]:
    return [name for name, own in now.table.schema.items() if 1 < len(own.levels) <= _MOST_VALUES]


def _marks(now: Situation) -> list[Any]:
    name = _value(now, "marker")
    return [(value, level(value)) for value in now.table.schema[name].levels] if name else []


_DATES = [(True, "Day first"), (False, "Month first")]
_POLICIES = [
    ("mar", "Take them as missing at random"),
    ("indicator", "Adjust for being missing"),
    ("complete-case", "Use complete rows only"),
]
_PICKINGS = [("value", "By a column's value"), ("number", "By number"), ("table", "Another table")]

# fmt: off
OPTIONS = [
    Option(READING, "weights", "Counts", "column", "None"),
    Option(READING, "decimal", "Decimal mark", "choice", "Evident", [".", ","]),
    Option(READING, "time", "Time", "column", "None"),
    Option(READING, "unit", "Unit or run", "column", "None"),
    Option(READING, "dayfirst", "Dates", "choice", "Evident", _DATES,
           when=lambda now: now.chosen(READING).get("time")),
    Option(READING, "sheet", "Sheet", "text", "Evident", when=_is_workbook),
    Option(READING, "encoding", "Encoding", "text", "Evident", when=lambda s: not _is_workbook(s)),
    Option(READING, "missing_codes", "Missing-value codes", "codes", "Evident",
           help="Such as “-9, refused”, or “age: 999; pay: -1”. “none” keeps every value."),
    Option(READING, "columns", "Columns", "columns", "All"),
    Option(READING, "types", "Type", "own"),
    Option(READING, "regime", "Regime", "own"),
    Option(READING, "targets", "Set by experiment", "own"),

    Option(SEARCH, "method", "Method", "choice", choices=list(METHODS)),
    Option(SEARCH, "resamples", "Resamples", "number", "Usual"),
    Option(SEARCH, "max_lag", "Longest lag", "number", "None", when=_knows_lags, folded=True),
    Option(SEARCH, "alpha", "Alpha", "number", "Usual", when=_learner_takes("alpha"), folded=True),
    Option(SEARCH, "penalty", "Penalty", "number", "Usual", when=_learner_takes("penalty"),
           folded=True),

    Option(ESTIMATING, "running", "Running variable", "choice", "Choose…",
           when=_under(CONTINUITY), among=_scores),
    Option(ESTIMATING, "cutoff", "Cutoff", "value", when=_under(CONTINUITY)),
    Option(ESTIMATING, "adjust", "What came before the treatment", "columns",
           when=lambda now: now.design != GRAPH, among=_covariates,
           help="These are adjusted for. Leave out whatever the treatment could have changed."),
    Option(ESTIMATING, "duration", "Follow-up time", "choice", "None",
           when=_could_be_censored, among=_amounts,
           help="Only if the outcome is an event, and rows were followed for different times."),
    Option(ESTIMATING, "horizon", "Horizon", "value", "Usual", when=_has_horizon,
           help="The time by which the outcome is asked."),
    Option(ESTIMATING, "missing", "Missing values", "choice", "Automatic", _POLICIES,
           when=_has_missing, help="Automatic imputes and weights, so as to use every row."),
    Option(ESTIMATING, "instrument", "Use an instrument", "flag", when=_under(GRAPH),
           of_graph=True),
    Option(ESTIMATING, "through", "Instrument", "choice", "None", when=_under(OBSERVED),
           among=lambda now: now.unasked, folded=True, argument="instrument"),
    Option(ESTIMATING, "assume", "The instrument assumes", "choice", "Linearity (2SLS)",
           [("monotonicity", "Monotonicity: no defiers")], when=_is_instrumented),
    Option(ESTIMATING, "comparison", "Compare with units", "choice", "Evident",
           [("never-treated", "Never treated"), ("not-yet-treated", "Not yet treated")],
           when=_under(PARALLEL_TRENDS), folded=True),
    Option(ESTIMATING, "cluster", "Clusters", "choice", "Evident", among=_clusters, folded=True),
    Option(ESTIMATING, "survey_weights", "Survey weights", "choice", "None", among=_amounts,
           folded=True),
    Option(ESTIMATING, "level", "Confidence level", "number", "0.95", folded=True),
    Option(ESTIMATING, "sources", "Distributions at hand", "lines", "Evident", when=_has_sources,
           folded=True, of_graph=True,
           help="One on each line for each table or part, such as P(Y, Z | do(X), S=1)."),

    Option(TREATING, "cost", "Cost of treating", "number", "0"),
    Option(TREATING, "budget", "Largest share treated", "number", "1"),
    Option(TREATING, "depth", "Questions asked", "number", "2"),
    Option(TREATING, "lower_is_better", "A lower outcome is better", "flag"),

    Option(REFUTING, "outcomes", "What the treatment cannot affect", "columns", among=_controls),
    Option(REFUTING, "exposures", "What cannot affect the outcome", "columns", among=_controls,
           when=lambda now: now.design not in ASSUMPTIONS),

    Option(ATTRIBUTING, "target", "Variable to explain", "choice", "Choose…", among=_nodes),
    Option(ATTRIBUTING, "picking", "Unusual rows", "choice", choices=_PICKINGS),
    Option(ATTRIBUTING, "marker", "Column", "choice", "Choose…", when=_picked("value"),
           among=_markers),
    Option(ATTRIBUTING, "mark", "Value", "choice", "Choose…", among=_marks),
    Option(ATTRIBUTING, "first", "First row", "number", when=_picked("number")),
    Option(ATTRIBUTING, "last", "Last row", "number", "The same", when=_picked("number")),
]
# fmt: on


def declared() -> list[dict[str, Any]]:
    return [
        {key: value for key, value in vars(option).items() if key not in ("when", "among")}
        for option in OPTIONS
    ]


def require_kinds(group: str, values: dict[str, Any]) -> None:
    Fields(values).given(**{o.name: _KINDS[o.kind] for o in OPTIONS if o.group == group})


def offered(now: Situation, group: str) -> dict[str, Any]:
    """The choices of each of the group's options that applies."""
    offers = {option.name: option.offer(now) for option in OPTIONS if option.group == group}
    return {name: choices for name, choices in offers.items() if choices is not None}


def arguments(now: Situation, group: str) -> dict[str, Any]:
    """The group's options that are set and apply, as the library takes them."""
    values = ((o.argument or o.name, o.value(now)) for o in OPTIONS if o.group == group)
    return {name: value for name, value in values if value is not None}
