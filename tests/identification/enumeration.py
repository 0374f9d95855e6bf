"""Answers from the definitions: a random model's noise is listed in full, and units are counted.

Nothing here uses the package's models, unfolding or search; only its trees are read.
"""

import math
from functools import cache
from itertools import combinations, pairwise, product

import numpy as np

from whyfore.graph.graph import Graph
from whyfore.query.formula import AnyValue, Sum, ValueOf
from whyfore.query.syntax import Constant, Operation, Probability, Product, Symbol, Term


class Units:
    """Every state of the noise of one random model. Each observable cell has a positive chance."""

    def __init__(self, graph, levels, seed):
        rng = np.random.default_rng(seed)
        self.levels, self.selected = levels, graph.selected
        self.parents = {v: [a for a, m, b in graph.edges if (m, b) == ("->", v)] for v in levels}
        shared = [(a, b) for a, mark, b in graph.edges if mark == "<->"]
        sizes = {**{(v,): levels[v] + 1 for v in levels}, **dict.fromkeys(shared, 2)}
        states = np.indices(list(sizes.values()), np.int8).reshape(len(sizes), -1)
        self.noise = dict(zip(sizes, states))
        self.weights = math.prod(rng.dirichlet([3] * sizes[u])[s] for u, s in self.noise.items())
        self.tables = {}
        for v, size in levels.items():
            shape = [levels[p] for p in self.parents[v]] + [2 for pair in shared if v in pair]
            responses = np.broadcast_to(np.arange(size + 1), [*shape, size + 1]).copy()
            responses[..., -1] = rng.integers(size, size=shape)
            self.tables[v] = rng.permuted(responses, axis=-1)
        self.term = cache(self._term)

    def _term(self, variable, world):
        """The value for each unit. A world is a tuple of (variable, level or (variable, world))."""
        if variable in (settings := dict(world)):
            value = settings[variable]
            return (
                self.term(*value) if isinstance(value, tuple) else np.full(len(self.weights), value)
            )
        inputs = [self.term(parent, world) for parent in self.parents[variable]]
        inputs += [s for u, s in self.noise.items() if variable in u and len(u) == 2]
        return self.tables[variable][(*inputs, self.noise[variable,])]

    def value(self, node, symbols=None, seen=False):
        """A query's or formula's value. With `seen`, only the selected rows may be looked at."""
        symbols = symbols or {}
        if isinstance(node, Constant | ValueOf):
            return symbols.get(node.value, node.value)
        if isinstance(node, Product):
            return math.prod(self.value(factor, symbols, seen) for factor in node.factors)
        if isinstance(node, Operation):
            return node.apply(*(self.value(part, symbols, seen) for part in node.parts))
        if isinstance(node, Sum | AnyValue):
            assert symbols.keys().isdisjoint(node.over), "a symbol is bound twice"
            cases = product(*(range(self.levels[symbol.variable]) for symbol in node.over))
            found = [self.value(node.body, symbols | dict(zip(node.over, c)), seen) for c in cases]
            assert isinstance(node, Sum) or max(found) - min(found) < 1e-9
            return sum(found) if isinstance(node, Sum) else found[0]
        return self._atom(node, symbols, seen)

    def _atom(self, atom, symbols, seen):
        def level(value):
            return symbols[value] if isinstance(value, Symbol) else value

        def world(own):
            settings = {
                name: level(value) for name, value in atom.do if not isinstance(value, Term)
            }
            for name, value in own:
                settings[name] = (
                    (name, world(value.world)) if isinstance(value, Term) else level(value)
                )
            return tuple(sorted(settings.items()))

        def among(events, weights):
            for name, value, own in events:
                weights = weights * (self.term(name, world(own)) == level(value))
            return weights

        selection = [(name, 1, ()) for name in self.selected] if seen else []
        weights = among([*atom.given, *selection], self.weights)
        if not (total := weights.sum()):
            raise ZeroDivisionError
        if isinstance(atom, Probability):
            return among(atom.outcomes, weights).sum() / total
        return weights @ self.term(atom.term.variable, world(atom.term.world)) / total

    def independent(self, x, y, given):
        """Whether two terms are independent given others; each is (variable, world)."""
        codes = np.zeros(len(self.weights), int)
        for term in (*given, x, y):
            codes = codes * 3 + self.term(*term)
        joint = np.bincount(codes, self.weights, 3 ** (len(given) + 2)).reshape(-1, 3, 3)
        expected = joint.sum(2)[:, :, None] * joint.sum(1)[:, None, :]
        return np.allclose(joint * joint.sum((1, 2))[:, None, None], expected, 0, 1e-13)


def random_admg(rng, size, most_confounders=4, latent=0, selected=0):
    """A graph and its causal order. Half are long chains with far confounders, like the napkin."""
    order = rng.sample([f"V{number}" for number in range(size)], size)
    pairs, chain = list(combinations(order, 2)), rng.random() < 0.5
    near = set(pairwise(order))
    edges = [
        (a, "->", b)
        for a, b in pairs
        if rng.random() < ((0.9 if (a, b) in near else 0.12) if chain else 0.45)
    ]
    far = [pair for pair in pairs if not chain or pair not in near]
    edges += [
        (a, "<->", b) for a, b in rng.sample(far, min(len(far), rng.randint(0, most_confounders)))
    ]
    special = rng.sample(order, latent + selected)
    graph = Graph.from_edges(
        edges, sorted(order), latent=special[:latent], selected=special[latent:]
    )
    return graph, [name for name in order if name not in special]


def random_effect(rng, order, levels, conditions=0):
    """The text of a query about one world, with its actions, outcomes and conditions."""
    names = sorted(
        rng.sample(order, len(order)), key=lambda name: name != order[-1] or rng.random() < 0.2
    )
    many = len(order) > 3 + conditions
    y, x = names[: 1 + (many and rng.random() < 0.25)], names[-1 - (many and rng.random() < 0.3) :]
    w = [name for name in names if name not in x + y][:conditions]

    def valued(chosen):
        return [f"{name}={rng.randrange(levels[name])}" for name in chosen]

    after = ", ".join([f"do({', '.join(valued(x))})", *valued(w)])
    mean = len(y) == 1 and rng.random() < 0.3
    return f"E[{y[0]} | {after}]" if mean else f"P({', '.join(valued(y))} | {after})", x, y, w


def random_term(rng, order, levels, name, depth=2):
    earlier = order[: order.index(name)] if rng.random() < 0.9 else order
    subscripts = [
        inner
        if depth > 1
        and rng.random() < 0.35
        and "[" in (inner := random_term(rng, order, levels, other, depth - 1))
        else f"{other}={rng.randrange(levels[other])}"
        for other in rng.sample(earlier, min(len(earlier), rng.choice([0, 1, 1, 2])))
    ]
    return f"{name}[{', '.join(subscripts)}]" if subscripts else name


def random_counterfactual(rng, order, levels):
    def event(name, plain=0.0):
        term = name if rng.random() < plain else random_term(rng, order, levels, name)
        return f"{term}={rng.randrange(levels[name])}"

    given = [event(rng.choice(order), 0.7) for _ in range(rng.choice([0, 1, 1, 2]))]
    after = f" | {', '.join(given)}" if given else ""
    if rng.random() < 0.3:
        return f"E[{random_term(rng, order, levels, order[-1])}{after}]"
    outcomes = [event(order[-1]), *(event(rng.choice(order)) for _ in range(rng.choice([0, 0, 1])))]
    return f"P({', '.join(outcomes)}{after})"


def random_experiments(rng, order):
    return [rng.sample(order, rng.choice([1, 1, 2])) for _ in range(rng.randint(1, 3))]


def random_sources(rng, order, levels, whole=False):
    """Distributions as (outcomes, actions, conditions), each a mapping to a level or to None.

    With `whole` they are experiments that measure everything.
    """

    def valued(names, share):
        return {
            name: rng.randrange(levels[name]) if rng.random() < share else None for name in names
        }

    sources = []
    for _ in range(rng.randint(1, 4)):
        names = rng.sample(order, len(order))
        x = [names.pop() for _ in range(rng.choice([0, 0, 1, 1, 2]))]
        w = [
            names.pop()
            for _ in range(0 if whole else min(rng.choice([0, 1, 1, 2]), len(names) - 1))
        ]
        y = names if whole else names[: rng.randint(1, len(names) + 2)]
        sources.append((valued(y, 0 if whole else 0.04), valued(x, 0.2), valued(w, 0.4)))
    return sources


def source_text(source):
    y, x, w = ([n if v is None else f"{n}={v}" for n, v in part.items()] for part in source)
    after = ", ".join([f"do({', '.join(x)})"] * bool(x) + w)
    return f"P({', '.join(y)}{' | ' * bool(after)}{after})"


def random_populations(rng):
    """A graph in which the root S points at what differs, its order, levels, and whole sources."""
    graph, order = random_admg(rng, rng.randint(3, 4))
    edges = [*graph.edges, *(("S", "->", name) for name in rng.sample(order, rng.randint(1, 2)))]
    levels = dict.fromkeys(order, 2) | {"S": 3}
    sources = [(dict.fromkeys(order), {}, {"S": 0})] * (rng.random() < 0.8)
    sources += [
        (y, x, {"S": rng.randrange(3)}) for y, x, _ in random_sources(rng, order, levels, True)
    ]
    return Graph.from_edges(edges, [*order, "S"]), order, levels, sources


def with_condition(query, condition):
    return f"{query[:-1]}{', ' if '|' in query else ' | '}{condition}{query[-1]}"


def random_problem(rng, kind):
    """A graph, its levels, a query and sources: "populations", "experiments" or "any"."""
    if kind == "populations":
        graph, order, levels, sources = random_populations(rng)
    else:
        graph, order = random_admg(rng, rng.randint(3, 5), 2 if kind == "any" else 4)
        levels = {name: rng.choice([2, 2, 2, 3]) for name in order}
        sources = random_sources(rng, order, levels, kind == "experiments")
    if rng.random() < 0.25:
        query = random_counterfactual(rng, order, levels)
    else:
        query = random_effect(rng, order, levels, rng.choice([0, 0, 1]))[0]
    return graph, levels, with_condition(query, "S=0") if "S" in levels else query, sources
