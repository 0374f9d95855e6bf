"""Every probability that the do-calculus and the laws of probability derive from some sources.

This is the search of Tikka, Hyttinen and Karvanen (2021, doi:10.18637/jss.v099.i05), for arrays.
By the chain rule only probabilities of one variable need be listed, and those that the three rules
equate are one class. What is left is the identity P(a | c) P(b | a, c) = P(b | c) P(a | b, c), for
each pair in each context. It is applied everywhere at once until no formula gets shorter.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from whyfore.core.errors import WhyforeError

MAX_TERMS = 8_000_000  # probabilities, at each combination of the named values
_UNKNOWN = 1 << 24  # the cost of what has no formula
_TERM = 8  # the cost of a source's term, before 1 for each variable in it


class PastLimit(WhyforeError):
    """The refusal of a search that is too large."""


class Law(NamedTuple):
    """Gives the term `head` of the identity's four from those in `body`."""

    kind: str
    head: int
    body: tuple[int, ...]  # for a ratio, the divisor is last
    cost: int


# The terms are P(a | c), P(b | a, c), P(b | c) and P(a | b, c). The sums run over the variable that
# is not the head's. "inverse" is P(b | c) = 1 / Σ_a P(a | b, c) / P(b | a, c).
LAWS = (
    Law("sum", 2, (1, 0), 1),
    Law("sum", 0, (3, 2), 1),
    Law("ratio", 3, (1, 0, 2), _TERM),
    Law("ratio", 1, (3, 2, 0), _TERM),
    Law("ratio", 0, (3, 2, 1), _TERM),
    Law("ratio", 2, (1, 0, 3), _TERM),
    Law("inverse", 2, (3, 1), 2 * _TERM),
    Law("inverse", 0, (1, 3), 2 * _TERM),
)

Many = int | np.ndarray
Profile = tuple[int, ...]  # for each node, 0 for an open value, or which of its named values it has


class Seed(NamedTuple):
    outcomes: int
    do: int
    given: int
    profile: Profile


class Use(NamedTuple):
    """One law, for one pair in one context."""

    law: Law
    a: int
    b: int
    do: int
    given: int
    profile: Profile


class Closure:
    """The cheapest derivation of each probability, in a graph on the nodes 0 to n - 1.

    Args:
        named: how many values of each node the sources name.
        determined: the nodes that their parents determine, which positivity does not cover.
    """

    def __init__(
        self,
        parents: Sequence[int],
        siblings: Sequence[int],
        named: Sequence[int],
        seeds: Iterable[Seed],
        determined: int = 0,
    ) -> None:
        self.size = len(parents)
        self._ternary = _table([3**node for node in range(self.size)], np.add)
        self._classify(parents, siblings)
        if max(len(self._nodes), 2**self.size) * math.prod(n + 1 for n in named) > MAX_TERMS:
            raise PastLimit
        self._profiles = list(product(*(range(count + 1) for count in named)))
        self._places = {profile: place for place, profile in enumerate(self._profiles)}
        # A profile with the values of the nodes outside a set left open, for each set.
        strides = np.cumprod([1, *(count + 1 for count in named[:0:-1])])[::-1]
        members = np.arange(1 << self.size) >> np.arange(self.size)[:, None] & 1
        self._within = np.array(self._profiles) * strides @ members
        self._cost = np.full(len(self._nodes) * len(self._profiles), _UNKNOWN)
        self._how = np.full(len(self._cost), -1)
        for seed in seeds:
            self._plant(seed)
        self._identities()
        may_be_nil = np.zeros(len(self._nodes), bool)
        for node in (node for node in range(self.size) if determined >> node & 1):
            pair = 1 << node | parents[node]
            may_be_nil |= (self._nodes & pair == pair) & (self._outcomes & pair > 0)
        self._close(np.repeat(may_be_nil, len(self._profiles)))

    def cost(self, y: int, do: int, given: int, profile: Profile) -> float:
        """About the length of the formula for P(y | do, given); infinite if there is none."""
        cost = int(self._cost[self._term(y, do, given, self._places[profile])])
        return cost if cost < _UNKNOWN else np.inf

    def last_step(self, y: int, do: int, given: int, profile: Profile) -> Use | None:
        """How a derived probability is derived; None if a source gives it."""
        how = int(self._how[self._term(y, do, given, self._places[profile])])
        if how < 0:
            return None
        place, law = divmod(how, len(LAWS))
        a, b, x, c, number = self._contexts[:, place].tolist()
        return Use(LAWS[law], a, b, x, c, self._profiles[number])

    def _class(self, y: Many, do: Many, given: Many) -> np.ndarray:
        return self._classes[y, self._ternary[do] + 2 * self._ternary[given]]

    def _term(self, y: Many, do: Many, given: Many, profile: Many) -> np.ndarray:
        found = self._class(y, do, given)
        return found * len(self._profiles) + self._within[profile, self._nodes[found]]

    def _classify(self, parents: Sequence[int], siblings: Sequence[int]) -> None:
        """`Diagram.essence` for every probability of one variable."""
        count = self.size
        children = [sum((parents[v] >> u & 1) << v for v in range(count)) for u in range(count)]
        above, below, beside = map(_table, (parents, children, siblings))
        do = given = np.zeros(1, np.intp)
        for node in range(count):
            do = np.concatenate([do, do | 1 << node, do])
            given = np.concatenate([given, given, given | 1 << node])
        self._do, self._given = do, given
        self._classes = np.zeros((count, len(do)), np.int32)
        outcomes, actions, conditions, total = [], [], [], 0
        for y in range(count):
            (places,) = np.nonzero((do | given) >> y & 1 == 0)
            free, w = ~do[places], given[places]
            within, unseen = w | 1 << y, ~w
            while ((wider := within | above[within] & free) != within).any():
                within = wider
            found, wider = np.zeros_like(w), np.full_like(w, 1 << y)
            while (wider != found).any():
                found = wider
                near = above[found] & unseen | below[found & unseen] | beside[found]
                wider = found | near & within
            least = self._ternary[above[found] & ~found] + 2 * self._ternary[found & w]
            own = places[least == places]
            self._classes[y, own] = np.arange(total, total := total + len(own))
            self._classes[y, places] = self._classes[y, least]
            outcomes.append(np.full(len(own), 1 << y))
            actions.append(do[own])
            conditions.append(given[own])
        self._outcomes, self._held = np.concatenate(outcomes), np.concatenate(conditions)
        self._nodes = self._outcomes | self._held | np.concatenate(actions)

    def _plant(self, seed: Seed) -> None:
        sets, sizes = np.arange(1 << self.size), _table([1] * self.size, np.add)
        stated = np.array(seed.profile)
        matching = np.argwhere(((np.array(self._profiles) == stated) | (stated == 0)).all(axis=1))
        for y in (node for node in range(self.size) if seed.outcomes >> node & 1):
            given = sets[sets & ~(seed.outcomes ^ 1 << y) == 0] | seed.given
            terms = self._term(y, seed.do, given, matching)
            self._cost[terms] = _TERM + sizes[self._nodes[terms // len(self._profiles)]]

    def _identities(self) -> None:
        """Each dependent pair, in each context that holds nothing idle, at each profile."""
        found = [np.zeros((4, 0), np.intp)]
        for a, b in combinations(range(self.size), 2):
            pair = 1 << a | 1 << b
            apart = (self._do | self._given) & pair == 0
            x, c = self._do[apart], self._given[apart]
            first, second = self._class(a, x, c), self._class(b, x, c | 1 << a)
            kept = (self._nodes[first] | self._nodes[second]) == x | c | pair
            kept &= (self._held[first] | self._held[second]) & ~pair == c
            kept &= self._nodes[second] >> a & 1 == 1
            x, c = x[kept], c[kept]
            found.append(np.stack([np.full_like(x, a), np.full_like(x, b), x, c]))
        contexts = np.concatenate(found, axis=1)
        nodes = 1 << contexts[0] | 1 << contexts[1] | contexts[2] | contexts[3]
        places: list[np.ndarray] = []
        total = 0
        for number, within in enumerate(self._within):
            places += np.nonzero(within[nodes] == number)
            if (total := total + len(places[-1])) > MAX_TERMS // 2:
                raise PastLimit
        profiles = np.repeat(np.arange(len(places), dtype=np.int32), list(map(len, places)))
        self._contexts = np.vstack([contexts.astype(np.int32)[:, np.concatenate(places)], profiles])

    def _close(self, may_be_nil: np.ndarray) -> None:
        a, b, x, c, profile = self._contexts
        sides = (a, c), (b, c | 1 << a), (b, c), (a, c | 1 << b)
        terms = np.stack([self._term(y, x, given, profile) for y, given in sides], dtype=np.int32)
        is_open = np.array(self._profiles) == 0
        summable = {2: is_open[profile, a], 0: is_open[profile, b]}
        changed = self._cost < _UNKNOWN
        while changed.any():
            (active,) = np.nonzero(changed[terms].any(axis=0))
            touched = terms[:, active]
            costs = self._cost[touched]
            best = self._cost << 32
            for number, law in enumerate(LAWS):
                total = costs[list(law.body)].sum(axis=0) + law.cost
                better = total < costs[law.head]
                if law.kind != "ratio":
                    better &= summable[law.head][active]
                if law.kind != "sum":
                    better &= ~may_be_nil[touched[law.body[-1]]]
                offers = total[better] << 32 | active[better] * len(LAWS) + number
                np.minimum.at(best, touched[law.head][better], offers)
            changed = best >> 32 < self._cost
            self._cost, self._how[changed] = best >> 32, best[changed] & 0xFFFFFFFF


def _table(values: Sequence[int], combine: np.ufunc = np.bitwise_or) -> np.ndarray:
    """For each set of nodes, their values combined."""
    table = np.zeros(1, np.intp)
    for value in values:
        table = np.concatenate([table, combine(table, value)])
    return table
