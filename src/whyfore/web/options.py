"""The library's options that the page offers. One line here makes a control.

Its value is kept in the study, makes results stale when it changes, and is passed under its name
to the library and in the script. The library's messages that name it then name the control.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from typing import Any

from whyfore.core.errors import WhyforeError
from whyfore.discovery.methods import METHODS, is_temporal, learner
from whyfore.table.table import Table
from whyfore.web.fields import Fields

# Each group is a part of the study, but for `reading`, which is the table's `options`.
READING, SEARCH, ESTIMATING = "reading", "search", "estimating"
_VIEWS = {READING: "Data", SEARCH: "Discover", ESTIMATING: "Estimate"}

# What each kind of control holds; `static/js/controls.js` draws them.
_KINDS: dict[str, Any] = {
    "flag": bool,
    "number": int | float,
    "text": str,
    "choice": str | bool,
    "column": str,
    "columns": list,
    "own": object,  # a view draws it in its own way
}


@dataclass
class Situation:
    """What decides whether an option applies: the inputs of a result, and the table, if asked."""

    inputs: Fields
    read: Callable[[], Table]

    @cached_property
    def table(self) -> Table:
        return self.read()

    def chosen(self, group: str) -> dict[str, Any]:
        if group == READING:
            return self.inputs.part("table").get("options", dict, {})
        return self.inputs.get(group, dict, {})


@dataclass(frozen=True)
class Option:
    """An argument of `read_table`, `discover` or `estimate`, by its group.

    Attributes:
        blank: what the control shows when the option is left to the library.
        choices: for a choice, its values, each alone or with its label.
        when: where this is false, the control is hidden and its value is not passed.
        folded: whether the control lies under "More options".
        of_graph: whether its value is dropped when another graph takes the drawn one's place.
    """

    group: str
    name: str
    label: str
    kind: str
    blank: str | None = None
    choices: Sequence[Any] = ()
    when: Callable[[Situation], object] = lambda _: True
    folded: bool = False
    of_graph: bool = False

    def applies(self, situation: Situation) -> bool:
        try:
            return bool(self.when(situation))
        except WhyforeError:  # the work itself will say what is wrong
            return False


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


_DATES = [(True, "Day first"), (False, "Month first")]

OPTIONS = [
    Option(READING, "weights", "Counts", "column", "None"),
    Option(READING, "decimal", "Decimal mark", "choice", "Evident", [".", ","]),
    Option(READING, "time", "Time", "column", "None"),
    Option(READING, "unit", "Unit or run", "column", "None"),
    Option(READING, "dayfirst", "Dates", "choice", "Evident", _DATES),
    Option(READING, "sheet", "Sheet", "text", "Evident", when=_is_workbook),
    Option(READING, "encoding", "Encoding", "text", "Evident", when=lambda s: not _is_workbook(s)),
    Option(READING, "columns", "Columns", "columns", "All"),
    Option(READING, "types", "Type", "own"),
    Option(SEARCH, "method", "Method", "choice", choices=list(METHODS)),
    Option(SEARCH, "resamples", "Resamples", "number", "Usual"),
    Option(SEARCH, "max_lag", "Longest lag", "number", "None", when=_knows_lags, folded=True),
    Option(SEARCH, "alpha", "Alpha", "number", "Usual", when=_learner_takes("alpha"), folded=True),
    Option(
        SEARCH, "penalty", "Penalty", "number", "Usual", when=_learner_takes("penalty"), folded=True
    ),
    Option(
        ESTIMATING,
        "instrument",
        "Use an instrument (2SLS), assuming linearity",
        "flag",
        of_graph=True,
    ),
]


def declared() -> list[dict[str, Any]]:
    return [{key: value for key, value in vars(o).items() if key != "when"} for o in OPTIONS]


def require_kinds(group: str, values: dict[str, Any]) -> None:
    Fields(values).given(**{o.name: _KINDS[o.kind] for o in OPTIONS if o.group == group})


def offered(situation: Situation, group: str) -> list[Option]:
    return [option for option in OPTIONS if option.group == group and option.applies(situation)]


def arguments(situation: Situation, group: str) -> dict[str, Any]:
    """The group's options that are set and apply, as the library takes them."""
    kinds = {option.name: _KINDS[option.kind] for option in offered(situation, group)}
    return Fields(situation.chosen(group)).given(**kinds)


_CONTROLS = {option.name: f"“{option.label}” (in {_VIEWS[option.group]})" for option in OPTIONS} | {
    "binary": "“Two levels” (in Ask)",
    "experiments": "“Experiments at hand” (in Ask)",
    "knowledge": "“What you know already” (in Discover)",
}
_NAMES = "|".join(_CONTROLS)
# The library writes an argument in backticks, or bare at the start of what it must be.
_ARGUMENT = re.compile(rf"`({_NAMES})`|^({_NAMES})(?= must | is past )")
_PASSING = re.compile(rf"\bpass ({_NAMES})=('[^']*'|\"[^\"]*\"|\w+)")
_ADVICE = {", or ask about each of `dags()`": "", "mark it [latent]": "mark it Hidden"}


def worded(message: str) -> str:
    """A message of the library's, naming the page's controls in place of Python's arguments."""
    message = _PASSING.sub(lambda found: f"choose {found[2]} under `{found[1]}`", message)
    for python, page in _ADVICE.items():
        message = message.replace(python, page)
    return _ARGUMENT.sub(lambda found: _CONTROLS[found[1] or found[2]], message)
