"""The calls that a result stands for, and the Python code that repeats them.

Whatever the user wrote goes through `repr`, and only declared options become keywords.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from whyfore.discovery.knowledge import Knowledge
from whyfore.graph.graph import Graph
from whyfore.table.table import Table
from whyfore.web.fields import Fields
from whyfore.web.options import ESTIMATING, READING, SEARCH, Situation, arguments

_KNOWLEDGE = ("required", "forbidden", "tiers")


@dataclass(frozen=True)
class Plan:
    """`analyze(read_table(name, **reading), query, **arguments)`.

    The argument `graph` may be another plan, and then stands for that plan's discovery.
    """

    name: str
    reading: dict[str, Any]
    query: str | None
    arguments: dict[str, Any]

    @classmethod
    def of(cls, inputs: Fields, read: Callable[[], Table]) -> "Plan":
        """The plan for a result's inputs, which have a graph's `source`, or else a search."""
        now = Situation(inputs, read)
        name, query = inputs.part("table").get("name", str), inputs.get("query", str, None)
        if learning := inputs.get("learning", dict, None):
            search = cls.of(Fields(learning | {"table": inputs.values["table"]}), read)
            passed: dict[str, Any] = {"graph": search}
        elif "source" in inputs.values:
            passed = {"graph": inputs.graph()}
        else:
            passed = arguments(now, SEARCH) | _knowledge(inputs)
        return cls(name, arguments(now, READING), query, passed | arguments(now, ESTIMATING))

    def without_roles(self) -> "Plan":
        """So that a marked treatment and outcome do not stand in for a query."""
        graph = self.arguments["graph"].marking(exposure=(), outcome=(), adjusted=())
        return replace(self, arguments=self.arguments | {"graph": graph})

    def script(self) -> str:
        reading = _call("table = wf.read_table", [repr(self.name), *_keywords(self.reading)])
        lines = ["import whyfore as wf", "", reading, *self._lines("answer")]
        return "\n".join([*lines, "print(answer)", "answer.write('report.html')", ""])

    def _lines(self, result: str) -> list[str]:
        lines, passed = [], ["table", *([] if self.query is None else [repr(self.query)])]
        for name, value in self.arguments.items():
            spelt = name
            if isinstance(value, Graph):
                text = (f"    {line + chr(10)!r}" for line in str(value).split("\n"))
                lines += [f"{name} = wf.Graph(", *text, ")"]
            elif isinstance(value, Knowledge):
                known = {kind: list(items) for kind, items in vars(value).items() if items}
                lines.append(_call(f"{name} = wf.Knowledge", _keywords(known)))
            elif isinstance(value, Plan):
                lines += value._lines("learned")
                spelt = "learned.discovery"
            else:
                spelt = repr(value)
            passed.append(f"{name}={spelt}")
        return [*lines, _call(f"{result} = wf.analyze", passed)]


def _knowledge(inputs: Fields) -> dict[str, Any]:
    known = Fields(inputs.get("knowledge", dict, {})).given(**dict.fromkeys(_KNOWLEDGE, list))
    return {"knowledge": Knowledge(**known)} if any(known.values()) else {}


def _keywords(values: dict[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in values.items()]


def _call(head: str, arguments: list[str]) -> str:
    line = f"{head}({', '.join(arguments)})"
    return (
        line
        if len(line) <= 80
        else "\n    ".join([f"{head}(", *(f"{a}," for a in arguments)]) + "\n)"
    )
