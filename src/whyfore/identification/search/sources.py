"""The distributions at hand as bit masks, and which probabilities each gives as they stand."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from whyfore.core.bitsets import members
from whyfore.identification.evidence import Evidence, left_open
from whyfore.identification.proof.witness import Hedge, Witness
from whyfore.identification.search.diagram import Diagram
from whyfore.query.syntax import Event, Indicator, Level, Probability, Symbol, Value

Values = Mapping[str, Value]  # a variable that is not listed has an open value


class Source(NamedTuple):
    """P(outcomes | do(do), given), known only where the variables in `fixed` have those values."""

    outcomes: int
    do: int
    given: int = 0
    fixed: Mapping[str, Level] = {}
    text: str = ""  # as it was stated; empty for an experiment that measures everything

    @property
    def nodes(self) -> int:
        return self.outcomes | self.do | self.given

    def differs(self, diagram: Diagram, values: Values) -> int:
        """The nodes that the source fixes at other values than these."""
        return diagram.mask(name for name, level in self.fixed.items() if values.get(name) != level)


def sources_in(diagram: Diagram, evidence: Evidence) -> list[Source]:
    """The sources that are of use in a projection: it must show what they set or condition on."""
    regimes = [diagram.mask(names) for names in evidence.regimes]
    if evidence.every_experiment and not evidence.has(()):
        regimes = [1 << node for node in members(diagram.nodes)]
    every = [Source(~regime, regime) for regime in regimes]
    every += [part for stated in evidence.sources for part in _parts(diagram, stated)]
    useful = (s for s in every if not (s.do | s.given) & ~diagram.nodes)
    return [source._replace(outcomes=source.outcomes & diagram.nodes) for source in useful]


def _parts(diagram: Diagram, stated: Probability) -> Iterator[Source]:
    """A source with outcomes at fixed values is P(the others | those) and P(those)."""
    fixed = {name: value for name, value in values_of(stated).items() if isinstance(value, Level)}
    outcomes = diagram.mask(e.variable for e in stated.outcomes if e.variable in diagram.index)
    do, given = diagram.mask_of(stated.do), diagram.mask_of(stated.given)
    events = outcomes & diagram.mask(fixed)
    yield Source(outcomes & ~events, do, given | events, fixed, str(stated))
    if events.bit_count() == 1:
        yield Source(events, do, given, fixed, str(stated))


def values_of(atom: Probability) -> dict[str, Value]:
    """The value of each variable in a plain probability."""
    return {item[0]: item[1] for item in (*atom.outcomes, *atom.do, *atom.given)}


def reads(diagram: Diagram, source: Source, y: int, essence: tuple[int, int], v: Values) -> bool:
    """Whether the three rules make a probability one conditional of the source."""
    bearing = essence[0] | essence[1]
    if y & ~source.outcomes or bearing & ~source.nodes:
        return False
    if source.differs(diagram, v) & (y | bearing):
        return False
    return diagram.essence(y, source.do, (bearing | source.given) & ~source.do) == essence


def completed(diagram: Diagram, evidence: Evidence) -> Evidence:
    """Fuller data, for which the routes are complete: what they do not identify, nothing does.

    Each source measures everything, and of its conditions keeps only the populations: the roots
    with no hidden cause, on which to condition is to act.
    """

    def is_root(event: Event) -> bool:
        node = diagram.index[event.variable]
        return not diagram.parents[node] | diagram.siblings[node]

    fuller = []
    for source in evidence.sources:
        given = tuple(filter(is_root, source.given))
        others = diagram.named(diagram.nodes & ~diagram.mask_of((*given, *source.do)))
        whole = Probability(tuple(Event(name, Symbol(name)) for name in others), given, source.do)
        # A variable with two levels has no third at which the sources would be silent.
        fuller.append(left_open(whole, evidence.binary))
    return replace(evidence, sources=tuple(fuller))


def in_terms_of(witness: Witness, evidence: Evidence) -> Witness:
    """A witness against the completed sources, with their names as they were stated."""
    if not isinstance(witness, Hedge):
        return witness
    stated = (
        replace(s, outcomes=tuple(e for e in s.outcomes if not isinstance(e.variable, Indicator)))
        for s in evidence.sources
    )
    return replace(witness, sources=tuple(map(str, stated)))
