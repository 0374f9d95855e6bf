"""`simulate`: random structural models, whose true graph and true answers are known."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, require_choice, require_whole
from whyfore.core.files import FilePath, is_file
from whyfore.core.names import unused_name
from whyfore.graph.graph import Graph, require_graph
from whyfore.graph.primitives.kinds import STRUCTURE_KINDS
from whyfore.graph.window import is_window
from whyfore.model.language.grammar import quoted, weighted_sum
from whyfore.model.language.variables import causal_order
from whyfore.model.scm import SCM
from whyfore.model.simulation.random_parts import (
    CURVES,
    GRAPHS,
    NOISES,
    Noise,
    random_parents,
    signed,
)
from whyfore.model.simulation.series import SeriesModel, random_series

KINDS = ("linear", "nonlinear", "discrete", "mixed")
MAX_VARIABLES = 20_000
MAX_EDGES = 200_000

_PILOT = 2000
_DIGITS = 4


def simulate(
    variables: int | None = None,
    *,
    graph: Graph | FilePath = "erdos-renyi",
    degree: float | None = None,
    kind: str = "linear",
    noise: str = "normal",
    hidden: int = 0,
    max_lag: int | None = None,
    scale: str = "standard",
    seed: int = 0,
) -> SCM | SeriesModel:
    """A random model. Its `.graph` is the truth, and `.sample(n)` gives data.

    Args:
        variables: how many are observed; 10 by default. Their names hide the causal order.
        graph: "erdos-renyi", "scale-free", or a graph of your own to fit mechanisms to.
        degree: the mean number of edges at a variable; 2 by default.
        kind: "linear", "nonlinear", "discrete", or "mixed" for numbers and levels together.
        noise: "normal", "uniform", "laplace", "exponential", "gumbel" or "student".
        hidden: the number of hidden causes to add, each of two variables.
        max_lag: makes a time series, with lags up to this.
        scale: "standard" gives each variable a variance near 1, so that variances give no hint of
            the order. With "raw", weights are ±U(0.5, 2) and every noise has variance 1.
    """
    require_choice(kind, KINDS, "a kind of model")
    require_choice(noise, NOISES, "a noise")
    require_choice(scale, ("standard", "raw"), "a scale")
    require_whole("hidden", hidden)
    require_whole("seed", seed)
    rng = np.random.default_rng(seed)
    if not isinstance(graph, str) or not re.fullmatch(r"(\w+[- ]?)*+", graph) or is_file(graph):
        if variables is not None or degree is not None or max_lag is not None:
            raise WhyforeError(
                "A graph of your own settles variables, degree and max_lag; drop them."
            )
        graph = _own(graph)
        names, (parents, latent) = graph.observed, _structure(graph)
    else:
        parents = _random_structure(graph, 10 if variables is None else variables, degree, rng)
        names, latent = tuple(parents), set()
    if hidden and (len(names) < 2 or hidden > MAX_VARIABLES):
        raise WhyforeError(
            f"Hidden causes need two variables, and number at most {MAX_VARIABLES:,}."
        )
    if max_lag is not None or (isinstance(graph, Graph) and is_window(graph)):
        shape = graph if isinstance(graph, Graph) else parents
        return random_series(shape, max_lag, kind, NOISES[noise], hidden, scale == "standard", rng)
    for _ in range(hidden):
        _confound(parents, latent, [names[at] for at in rng.choice(len(names), 2, replace=False)])
    writer = _Writer(kind, NOISES[noise], scale == "standard", rng, parents)
    lines = {name: writer.lines(name, name in latent) for name in causal_order(parents)}
    return SCM("\n".join(lines[name] for name in parents))


def _own(graph: Any) -> Graph:
    graph = require_graph(graph)
    if graph.selected or graph.kind not in STRUCTURE_KINDS:
        raise WhyforeError(
            "simulate needs a DAG, with hidden causes if you like but no selection; "
            "orient every edge, or take a member with next(g.dags())."
        )
    return graph


def _structure(graph: Graph) -> tuple[dict[str, list[str]], set[str]]:
    parents, latent = {name: list(graph.parents(name)) for name in graph.nodes}, set(graph.latent)
    for first, mark, second in graph.edges:
        if mark == "<->":
            _confound(parents, latent, [first, second])
    return parents, latent


def _confound(parents: dict[str, list[str]], latent: set[str], children: list[str]) -> None:
    name = unused_name(f"H{len(latent) + 1}", parents)
    parents[name] = []
    latent.add(name)
    for child in children:
        parents[child].append(name)


def _random_structure(
    model: str, size: int, degree: float | None, rng: np.random.Generator
) -> dict[str, list[str]]:
    require_choice(model, GRAPHS, "a kind of random graph")
    require_whole("variables", size, 1)
    degree = min(2, size - 1) if degree is None else degree
    if not isinstance(degree, Real) or not 0 <= degree <= size - 1:
        raise WhyforeError(f"degree must be a number from 0 to {size - 1}, not {degree!r}.")
    if size > MAX_VARIABLES or size * degree / 2 > MAX_EDGES:
        raise WhyforeError(
            f"A random model is limited to {MAX_VARIABLES:,} variables and {MAX_EDGES:,} edges; "
            "ask for fewer."
        )
    places = rng.permutation(size)
    found = random_parents(model, size, degree, rng)
    return {
        f"X{place + 1}": [f"X{places[parent] + 1}" for parent in found[node]]
        for place, node in enumerate(np.argsort(places))
    }


@dataclass
class _Writer:
    """Writes equations in causal order, and scales them on a pilot sample drawn along the way."""

    kind: str
    noise: Noise
    standard: bool
    rng: np.random.Generator
    parents: Mapping[str, list[str]]
    pilot: dict[str, np.ndarray] = field(default_factory=dict)
    levels: dict[str, int] = field(default_factory=dict)

    def lines(self, name: str, hidden: bool) -> str:
        terms = [term for parent in self.parents[name] for term in self._effect(parent)]
        terms.append((1.0, self.noise.text, self.noise.draw(self.rng, _PILOT)))
        total = np.sum([weight * values for weight, _, values in terms], axis=0)
        written = [(weight, text) for weight, text, _ in terms]
        # Mixed models alternate, so that even a small one has both kinds of variable.
        discrete = self.kind == "discrete" or (self.kind == "mixed" and len(self.pilot) % 2 == 1)
        head = f"{quoted(name)} {'~' if hidden else '='}"
        if discrete:
            return self._cut(name, head, total, weighted_sum(written, _DIGITS))
        centre = total.mean() if self.kind != "linear" and len(terms) > 1 else 0.0
        spread = total.std() if self.standard and len(terms) > 1 else 1.0
        self.pilot[name] = (total - centre) / spread
        scaled = [(weight / spread, text) for weight, text in [*written, (-centre, "")]]
        return f"{head} {weighted_sum(scaled, _DIGITS)}"

    def _effect(self, parent: str) -> list[tuple[float, str, np.ndarray]]:
        """The terms by which a parent acts: each a weight, its text, and its pilot values."""
        values, text = self.pilot[parent], quoted(parent)
        if count := self.levels.get(parent):
            # Evenly spaced shifts in a random order: every level differs, and none is "more".
            shifts = self.rng.permutation(count) * self.rng.uniform(1.2, 2.4) / (count - 1)
            return [(shifts[at], f"({text} == {at})", values == at) for at in range(count)]
        low, high = (0.3, 1.0) if self.standard else (0.5, 2.0)
        if self.kind != "nonlinear":
            return [(signed(self.rng, low, high, 1)[0], text, values)]
        curve = CURVES[self.rng.integers(len(CURVES))]
        stretch = float(f"{self.rng.uniform(1.2, 2) / values.std():.3g}")
        shaped = curve.apply(stretch * values)
        weight = signed(self.rng, 0.7, 1.5, 1)[0] / shaped.std()
        return [(weight, curve.text.format(f"{stretch} * {text}"), shaped)]

    def _cut(self, name: str, head: str, total: np.ndarray, score: str) -> str:
        """A variable with two or three levels: how many cut points a hidden score passes."""
        self.levels[name] = count = int(self.rng.integers(2, 4))
        shares = np.cumsum(self.rng.uniform(1, 2, count))
        cuts = np.quantile(total, shares[:-1] / shares[-1]).round(_DIGITS - 1)
        self.pilot[name] = np.searchsorted(cuts, total).astype(float)
        own = quoted(unused_name(f"{name}.score", self.parents))
        return f"{own} ~ {score}\n{head} {' + '.join(f'({own} > {cut})' for cut in cuts)}"
