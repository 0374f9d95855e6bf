"""What there is to identify from."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from whyfore.core.errors import WhyforeError, as_names, is_several, require_flag
from whyfore.identification.counterfactual.worlds import is_plain, outcomes_of
from whyfore.query.parser import parse_query
from whyfore.query.syntax import (
    Atom,
    Event,
    Indicator,
    Inequality,
    Level,
    Node,
    Probability,
    Setting,
    Symbol,
    map_mentions,
    mentions,
    variables,
)

_MOST_SUBSETS = 7


@dataclass(frozen=True)
class Evidence:
    """The distributions at hand, and what is known of the variables' levels.

    Attributes:
        regimes: the variables randomised in each distribution, fewest first; () is observation.
        every_experiment: whether any other set of variables may be randomised too.
        binary: the variables known to have two levels, with those levels where they are known.
        sources: distributions that were stated one by one, in place of the regimes. Each is known
            only at the values that it names.
    """

    regimes: tuple[tuple[str, ...], ...] = ((),)
    every_experiment: bool = False
    binary: Mapping[str, tuple[Level, ...]] = field(default_factory=dict)
    sources: tuple[Probability, ...] = ()

    def has(self, randomised: Iterable[str]) -> bool:
        names = tuple(sorted(randomised))
        return names in self.regimes or (self.every_experiment and bool(names))

    def gives(self, atom: Atom) -> bool:
        """Whether a term about one world is a marginal or conditional of one distribution."""
        return self.has(dict(atom.do)) or any(is_part_of(atom, s) for s in self.sources)

    @property
    def unlimited(self) -> "Evidence":
        """Observations and every experiment, with the same knowledge of the levels."""
        return Evidence(((),), True, self.binary)

    @property
    def randomised(self) -> list[str]:
        return [name for regime in self.regimes for name in regime]


def is_part_of(atom: Atom, source: Probability) -> bool:
    """Whether summing and dividing one source's own cells gives a term about one world."""
    asked, known = (
        [{item[0]: item[1] for item in items} for items in (outcomes_of(one), one.do, one.given)]
        for one in (atom, source)
    )
    (y, x, w), (outcomes, actions, conditions) = ([set(part) for part in a] for a in (asked, known))
    if x != actions or not conditions <= w or not y | w <= outcomes | conditions:
        return False
    fixed = {name: v for part in known for name, v in part.items() if isinstance(v, Level)}
    # Of P(S=1, Z) one can have P(S=1) and P(Z | S=1), but not P(Z) or P(S=1 | Z).
    events = outcomes.intersection(fixed)
    whole = events <= w or (events <= y and w == conditions)
    return whole and fixed.items() <= (asked[0] | asked[1] | asked[2]).items()


def as_sources(evidence: Evidence, nodes: Sequence[str], selected: Collection[str]) -> Evidence:
    """The same evidence with each regime as a source, of `nodes` in the selected rows."""
    regimes = list(evidence.regimes)
    if evidence.every_experiment:
        free = [name for name in nodes if name not in selected]
        if len(free) > _MOST_SUBSETS:
            raise WhyforeError(
                f'With selected rows or sources, experiments="all" takes at most {_MOST_SUBSETS} '
                "variables; list the experiments."
            )
        regimes += [names for size in range(1, len(free)) for names in combinations(free, size)]
    sources, rows = list(evidence.sources), tuple(Event(name, 1) for name in sorted(selected))
    for regime in regimes:
        outcomes = (Event(n, Symbol(n)) for n in nodes if n not in regime and n not in selected)
        do = tuple(Setting(name, Symbol(name)) for name in regime)
        sources.append(Probability(tuple(outcomes), rows, do))
    return Evidence((), False, evidence.binary, tuple(sources))


def as_regimes(evidence: Evidence, nodes: Collection[str]) -> Evidence:
    """The same evidence as plain regimes, if every source measures all of `nodes` in all rows."""
    for source in evidence.sources:
        is_open = all(isinstance(value, Symbol) for _, value in mentions(source))
        if source.given or not is_open or set(variables(source)) != set(nodes):
            return evidence
    return Evidence(_ranked(dict(source.do) for source in evidence.sources), False, evidence.binary)


def _ranked(regimes: Iterable[Iterable[str]]) -> tuple[tuple[str, ...], ...]:
    distinct = {tuple(sorted(names)) for names in regimes}
    return tuple(sorted(distinct, key=lambda names: (len(names), names)))


def measuring(source: Probability, query: Node) -> Probability:
    """A source that measures a variable measures the query's inequalities on it too."""
    seen = {event.variable for event in source.outcomes if isinstance(event.value, Symbol)}
    tests = (n for n in variables(query) if isinstance(n, Indicator) and n.event.variable in seen)
    return replace(source, outcomes=(*source.outcomes, *(Event(n, Symbol(n)) for n in tests)))


def left_open(source: Probability, names: Collection[str]) -> Probability:
    """The source at every value of some variables."""
    return map_mentions(source, lambda name, v: (name, Symbol(name) if name in names else v))


def with_both_levels(evidence: Evidence) -> Evidence:
    """Two sources that differ only in a binary variable's level make one that leaves it open."""
    sources = list(evidence.sources)
    for name, levels in evidence.binary.items():
        shown: dict[tuple[frozenset, ...], set] = {}
        for source in list(sources):
            opened = left_open(source, [name])
            key = tuple(map(frozenset, (opened.outcomes, opened.do, opened.given)))
            shown.setdefault(key, set()).add(dict(mentions(source)).get(name))
            if shown[key].issuperset(levels) and opened not in sources:
                sources.append(opened)
    return replace(evidence, sources=tuple(sources))


def read_evidence(
    experiments: Any, observational: Any, binary: Any, sources: tuple[Probability, ...] = ()
) -> Evidence:
    """The arguments of `identify`, checked."""
    require_flag("observational", observational)
    every = isinstance(experiments, str) and experiments == "all"
    if not every and (isinstance(experiments, Mapping) or not is_several(experiments)):
        raise WhyforeError(
            'experiments lists the sets of variables that were randomised, as in [["X"], ["Z"]], '
            f'or is "all"; it cannot be {experiments!r}.'
        )
    regimes = {tuple(as_names(names)) for names in (() if every else experiments)}
    if () in regimes and not observational:
        raise WhyforeError(
            "An experiment on no variables is an observation, but observational=False; drop one."
        )
    regimes |= {()} if observational and not sources else set()
    if not (regimes or every or sources):
        raise WhyforeError("With observational=False there are no data; list some experiments.")
    return Evidence(_ranked(regimes), every, _two_levels(binary), sources)


def read_sources(sources: Any) -> tuple[Probability, ...]:
    """The argument `sources`, checked."""
    several = [sources] if isinstance(sources, str | Node) else sources
    if isinstance(several, Mapping) or not is_several(several) or not (several := list(several)):
        raise WhyforeError(
            'sources lists the distributions at hand, as in ["P(Y, Z | do(X), S=1)", '
            f'"P(Z | S=0)"]; it cannot be {sources!r:.60}.'
        )
    return tuple(dict.fromkeys(map(_source, several)))


def _source(text: Any) -> Probability:
    try:
        source = parse_query(text)
    except WhyforeError as fault:
        raise WhyforeError(f"The source {text!r:.80} cannot be read. {fault}") from None
    if not isinstance(source, Probability) or not is_plain(source) or source.selected:
        raise WhyforeError(
            f"The source {source} is not a distribution that data show; write one P(...) that "
            "names each variable once, with do(...) in place of subscripts."
        )
    if any(isinstance(value, Inequality) for _, value in mentions(source)):
        raise WhyforeError(
            f"The source {source} has an inequality; draw a node for the rows that it selects, "
            "such as S, and write S=1."
        )
    return source


def _two_levels(binary: Any) -> dict[str, tuple[Level, ...]]:
    if not isinstance(binary, Mapping):
        return dict.fromkeys(as_names(binary), ())
    for name in as_names(binary):
        levels = binary[name]
        pair = isinstance(levels, list | tuple) and len(levels) == 2
        if not pair or not all(isinstance(v, Hashable) for v in levels) or levels[0] == levels[1]:
            raise WhyforeError(f"binary must give two different levels for {name}, not {levels!r}.")
    return {name: tuple(levels) for name, levels in binary.items()}
