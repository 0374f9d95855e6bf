"""The library's messages, naming the page's controls in place of Python's arguments."""

import re

from whyfore.web.options import OPTIONS
from whyfore.web.situation import ATTRIBUTING, READING, SEARCH

_VIEWS = {READING: "Data", SEARCH: "Discover", ATTRIBUTING: "Causes"}
_CONTROLS = {o.name: f"“{o.label}” (in {_VIEWS.get(o.group, 'Estimate')})" for o in OPTIONS} | {
    "binary": "“Two levels” (in Ask)",
    "experiments": "“Experiments at hand” (in Ask)",
    "knowledge": "“What you know already” (in Discover)",
    "tiers": "“Order in time” (in Discover)",
    "changes": "“Links that change”",
    "sources": "“Distributions at hand”",
    "instrument": "“Use an instrument” or “Instrument” (in Estimate)",
}
_NAMES = "|".join(_CONTROLS)
# The library writes an argument in backticks, or bare at the start of what it must be.
_ARGUMENT = re.compile(rf"`({_NAMES})`|^({_NAMES})(?= must | is past | is at most )")

_PANEL, _THRESHOLD = "“Adopted over time” (in Estimate)", "“By a threshold” (in Estimate)"
_CHOICES = {
    rf"(?:pass |use )?\b{option.name}=(['\"]){value}\1": f"choose “{label}” under `{option.name}`"
    for option in OPTIONS
    for value, label in (each for each in option.choices if isinstance(each, tuple))
}
_ADVICE = _CHOICES | {
    r", or ask about each of `dags\(\)`": "",
    r"mark it \[latent\]": "mark it Hidden",
    r"pass assume='linearity'": "choose “Linearity (2SLS)” under `assume`",
    r"pass binary=(?P<name>'[^']*'|\"[^\"]*\"|\w+)": r"choose \g<name> under `binary`",
    r", or pass score='mixed'": "",
    r"pass cluster=False": "choose “None” under `cluster`",
    r'use assume="continuity", running="(.*)",? (?:and )?cutoff=': (
        rf"choose {_THRESHOLD}, with \1 as the running variable and a cutoff of "
    ),
    r'use assume="parallel-trends"': f"choose {_PANEL}",
    r'assume="parallel-trends"': _PANEL,
    r"leave out `assume` and": "choose “As a graph says” and",
    r"with read_table\(\.\.\., unit=, time=\), or --unit and --time": "under `unit` and `time`",
    r"read the table with missing_codes=\{(['\"])(.*?)\1: \[\]\}": (
        r"write “\2: none” in `missing_codes`"
    ),
    r" \(\[\] for a randomised trial\)|, or \[\] for a randomised trial": (
        ", or choose “Randomised”"
    ),
    r"go to `estimate` as": "go in",
    r"as tiers in `knowledge`": "under `tiers`",
    r"\bChose max_lag=": "Chose a longest lag of ",
    r"\bWith max_lag=": "With a longest lag of ",
    r"with dayfirst=True": "with the day first",
    r"with dayfirst=False": "with the month first",
    r"; `why` gives an edge's evidence": "; point at an edge in the list for its evidence",
    r", such as deci's `\.graph`": "",
    r", which `amwn` gives": "",
    r", and see its `arms`": "",
    r", and apply its rule to the others with `treat`": "",
}


def worded(message: str) -> str:
    for python, page in _ADVICE.items():
        message = re.sub(python, page, message)
    return _ARGUMENT.sub(lambda found: _CONTROLS[found[1] or found[2]], message)
