"""The links that change: those which no choice of other series makes the same in every regime."""

import numpy as np

from whyfore.discovery.temporal.regimes.directions import points_forward
from whyfore.discovery.temporal.regimes.slopes import Regimes, Scores
from whyfore.discovery.temporal.regimes.window import (
    Context,
    Link,
    Neighbours,
    Window,
    complete,
    residuals,
)

_CONFIRMING = 0.001


class ChangingLinks:
    """`found` has the regimes of each, with a p-value that is adjusted for the links examined.
    A link that the graph lacked is added to `neighbours`."""

    def __init__(self, window: Window, neighbours: Neighbours, contexts: list[Context]) -> None:
        self.contexts = contexts
        self.window, self.neighbours, self.width = window, neighbours, neighbours.width
        self.found: dict[Link, Regimes] = {}

    def search(self, suspects: dict[Link, int], alpha: float) -> None:
        """Test the suspects in turn, given those before; then the passed, given those after too.

        One change shows at other lags of its source, and in other series, until it is allowed for.
        Each suspect comes with the number of tests in its family.
        """
        for link, tests in suspects.items():
            if link[::-1] not in self.found:
                self._test(link, tests, alpha)
        for link in reversed([*self.found][:-1]):
            self._test(link, suspects[link], alpha)
        for link in self.found:
            if not self.neighbours.has(link):
                self.neighbours.add(link, directed=False)

    def _test(self, link: Link, tests: int, alpha: float) -> None:
        self.found.pop(link, None)
        usual, *rivals = self.conditions(link)
        scores = self._scores(link, usual)
        regimes = min(map(scores.regimes, self.contexts), key=lambda one: one.p_value)

        def confirms(link: Link, given: frozenset[int]) -> bool:
            return self._scores(link, given).p_value(*regimes[1:]) <= _CONFIRMING

        if regimes.p_value * tests > alpha or not all(confirms(link, one) for one in rivals):
            return
        # The slope of a cause on its effect also moves with their variances.
        if link[0] >= self.width or confirms(link[::-1], usual) or True in self.verdicts(link):
            self.found[link] = regimes._replace(p_value=regimes.p_value * tests)

    def verdicts(self, pair: Link, original: Window | None = None) -> set[bool]:
        """Whether the first series causes the second, by each context whose changes say."""
        given = frozenset(self.neighbours.parents[pair[0]] | self.neighbours.parents[pair[1]])
        given -= set(pair)
        terms, columns = self.terms(pair, given), [*pair, *sorted(given)]
        prepared = np.vstack([self.window[columns], terms])
        before = None if original is None else np.vstack([original[columns], terms])
        return {
            one for context in self.contexts for one in points_forward(prepared, before, context)
        }

    def conditions(self, link: Link) -> list[frozenset[int]]:
        """The other predictors; then, as a direction may be wrong, those with none of the
        contemporaneous neighbours, and with all."""
        ends = [end for end in link if end < self.width]
        usual = set().union(*map(self.neighbours.predictors, ends))
        usual |= {a for one in self.found for a, b in (one, one[::-1]) if b in ends}
        near = set().union(*(self.neighbours.contemporaneous[end] for end in ends))
        sets = usual, {column for column in usual if column >= self.width}, usual | near
        return list(dict.fromkeys(frozenset(one - set(link)) for one in sets))

    def terms(self, link: Link, given: frozenset[int]) -> np.ndarray:
        """Over [term, row], what lets the links from `given` to this one's ends change."""
        terms = [np.empty((0, len(self.window.rows)))]
        for other, regimes in self.found.items():
            for source, target in other, other[::-1]:
                if source in given and target in link and target < self.width:
                    within = regimes.labels == np.arange(1, regimes.labels.max() + 1)[:, None]
                    terms += [within * self.window[[source]], within]
        return np.vstack(terms)

    def fits(self, link: Link) -> list[tuple[float, float]]:
        """In each regime, the standardised slope and the partial correlation."""
        labels = self.found[link].labels
        given = frozenset(self.neighbours.predictors(link[1]) - {link[0]})
        terms = self.terms(link, given)
        return [self._fit(link, given, terms, labels == one)[:2] for one in range(labels.max() + 1)]

    def t_statistics(self, link: Link) -> tuple[float, float]:
        """The size of a steady link's, without the links that change and with them."""
        given = frozenset(self.neighbours.predictors(link[1]) - {link[0]})
        terms, every = self.terms(link, given), np.ones(len(self.window.rows), bool)
        steady = given - {a for one in self.found for a, b in (one, one[::-1]) if b == link[1]}
        return self._fit(link, steady, terms[:0], every)[2], self._fit(link, given, terms, every)[2]

    def lead(self, link: Link) -> float:
        """For a contemporaneous link that changes, twice the log-likelihood that it gains on its
        reverse. Each end has its own other parents, so this is the evidence of v-structures."""
        given = [frozenset(self.neighbours.parents[end] - set(link)) for end in link]
        if given[0] == given[1]:
            return 0.0
        labels = (self.found.get(link) or self.found[link[::-1]]).labels
        within = labels == np.arange(labels.max() + 1)[:, None]
        ends = self.window[[*link]]
        designs = [
            np.vstack([self.window[sorted(own)], self.terms((end, end), own), within])
            for end, own in zip(link, given)
        ]
        kept, gains = complete(ends, *designs), []
        for end, other, design in zip(ends, ends[::-1], designs):
            alone, both = (
                residuals(one[:, kept], end[kept])
                for one in (design, np.vstack([design, within * other]))
            )
            gains.append(kept.sum() * np.log((alone @ alone + 1e-9) / (both @ both + 1e-9)))
        return float(gains[1] - gains[0])

    def _fit(
        self, link: Link, given: frozenset[int], terms: np.ndarray, rows: np.ndarray
    ) -> tuple[float, float, float]:
        values = np.vstack([self.window[[*link, *sorted(given)]], terms, rows])
        values = values[:, rows & complete(values)]
        x, y = residuals(values[2:], values[:2])
        correlation = x @ y / np.sqrt((x @ x) * (y @ y) + 1e-12)
        t = abs(x @ y) / np.sqrt(np.sum((x * y) ** 2) + 1e-12)
        return float(x @ y / (x @ x + 1e-9)), float(correlation), float(t)

    def _scores(self, link: Link, given: frozenset[int]) -> Scores:
        source, target = self.window[[*link]]
        return Scores(source, target, self.window[sorted(given)], self.terms(link, given))
