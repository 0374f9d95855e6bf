"""The calls that a result stands for, and the Python code that repeats them.

Whatever the user wrote goes through `repr`, and only declared options become keywords.
"""

from dataclasses import dataclass, replace
from typing import Any

from whyfore.core.errors import WhyforeError
from whyfore.discovery.knowledge import Knowledge
from whyfore.estimation.designs.request import ASSUMPTIONS
from whyfore.graph.graph import Graph
from whyfore.web.fields import Fields
from whyfore.web.files import Files
from whyfore.web.options import arguments
from whyfore.web.situation import ESTIMATING, GRAPH, OBSERVED, SEARCH, Situation
from whyfore.web.tables import Source

_KNOWLEDGE = ("required", "forbidden", "tiers")


@dataclass(frozen=True)
class Plan:
    """`analyze(data, query, **arguments)`, where the data are one source, or several by name.

    The argument `graph` may be another plan, and then stands for that plan's discovery.
    """

    sources: dict[str, Source]
    query: str | None
    arguments: dict[str, Any]

    @classmethod
    def of(cls, inputs: Fields, files: Files) -> "Plan":
        """The plan for a result's inputs, which have a design, a graph's `source`, or a search."""
        source = Source.of(inputs, files)
        now = Situation(inputs, source.read)
        estimating = arguments(now, ESTIMATING)
        if now.design != GRAPH:
            passed = _stated(now.design, estimating)
        elif learning := inputs.get("learning", dict, None):
            passed = {"graph": cls.of(Fields(learning | {"table": inputs.values["table"]}), files)}
        elif "source" in inputs.values:
            passed = {"graph": inputs.graph()}
        else:
            passed = arguments(now, SEARCH) | _knowledge(inputs)
        first, *others = now.tables
        sources = {first: source} | {n: source.like(now.tables[n], files) for n in others}
        return cls(sources, inputs.get("query", str, None), passed | estimating)

    @property
    def source(self) -> Source:
        return next(iter(self.sources.values()))

    def data(self) -> Any:
        tables = {name: source.read() for name, source in self.sources.items()}
        return tables if len(tables) > 1 else self.source.read()

    def without_roles(self) -> "Plan":
        """So that a marked treatment and outcome do not stand in for a query."""
        graph = self.arguments["graph"].marking(exposure=(), outcome=(), adjusted=())
        return replace(self, arguments=self.arguments | {"graph": graph})

    def script(self) -> list[str]:
        ending = ["print(answer)", "answer.write('report.html')"]
        return [*self.opening(), *self._lines("answer"), *ending]

    def opening(self) -> list[str]:
        """The lines that make `table`."""
        if len(self.sources) == 1:
            return ["import whyfore as wf", "", reading("table", self.source)]
        lines = [reading(f"table[{name!r}]", source) for name, source in self.sources.items()]
        return ["import whyfore as wf", "", "table = {}", *lines]

    def _lines(self, result: str) -> list[str]:
        lines, passed = [], ["table", *([] if self.query is None else [repr(self.query)])]
        for name, value in self.arguments.items():
            own, spelt = spelled(name, value)
            lines += own
            passed.append(f"{name}={spelt}")
        return [*lines, call(f"{result} = wf.analyze", passed)]


def _stated(design: str, estimating: dict[str, Any]) -> dict[str, Any]:
    """What stands in for a graph. Covariates that were ticked come on top of it."""
    if design in ASSUMPTIONS:
        return {"assume": design}
    if design == OBSERVED and not (estimating.get("adjust") or estimating.get("instrument")):
        raise WhyforeError("Tick what came before the treatment, or choose “Randomised”.")
    return {"adjust": []}


def _knowledge(inputs: Fields) -> dict[str, Any]:
    known = Fields(inputs.get("knowledge", dict, {})).given(**dict.fromkeys(_KNOWLEDGE, list))
    return {"knowledge": Knowledge(**known)} if any(known.values()) else {}


def spelled(name: str, value: Any) -> tuple[list[str], str]:
    """The lines that make an argument, and how it is then written."""
    if isinstance(value, Graph):
        text = (f"    {line + chr(10)!r}" for line in str(value).split("\n"))
        return [f"{name} = wf.Graph(", *text, ")"], name
    if isinstance(value, Knowledge):
        known = {kind: list(items) for kind, items in vars(value).items() if items}
        return [call(f"{name} = wf.Knowledge", keywords(known))], name
    if isinstance(value, Plan):
        return value._lines("learned"), "learned.discovery"
    return [], repr(value)


def reading(name: str, source: Source) -> str:
    return call(f"{name} = wf.read_table", [repr(source.file.name), *keywords(source.options)])


def keywords(values: dict[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in values.items()]


def call(head: str, arguments: list[str]) -> str:
    line = f"{head}({', '.join(arguments)})"
    return (
        line
        if len(line) <= 80
        else "\n    ".join([f"{head}(", *(f"{a}," for a in arguments)]) + "\n)"
    )
