"""What a learner is given and what it gives back.

A learner is a function `learn(problem, *, option=default, ...) -> Found`, listed in `methods.py`.
Its keyword arguments are the options that `discover` accepts for it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from whyfore.core.notes import Note
from whyfore.discovery.knowledge import Knowledge
from whyfore.graph.graph import Graph
from whyfore.stats.sample import Sample


@dataclass(frozen=True, eq=False)
class Problem:
    """Audited data, with variables sorted by name, and what is known beforehand.

    Attributes:
        forbidden, required: `[i, j]` says that i -> j must not, or must, be in the graph. Both are
            None without knowledge, and for a time series. Tiers are already in `forbidden`, as is
            the reverse of each required edge.
        knowledge: the same by name.
        resampled: whether it is one of many subsamples, so that a search need be less thorough.
    """

    sample: Sample
    forbidden: np.ndarray | None = None
    required: np.ndarray | None = None
    knowledge: Knowledge | None = None
    seed: int = 0
    jobs: int | None = 1
    resampled: bool = False

    def half(self, rng: np.random.Generator) -> "Problem":
        """The problem on a random half of the observations of each regime, or of the clusters."""
        sample = self.sample
        groups = sample.clusters if sample.blocks is None else sample.blocks
        if groups is not None and groups.any():
            chosen = rng.permutation(np.unique(groups))[::2]
            return replace(self, sample=sample.take(np.isin(groups, chosen)))
        if sample.counts is not None:
            whole, fraction = np.divmod(sample.counts, 1)
            counts = rng.binomial(whole.astype(np.int64), 0.5) + fraction / 2
            return replace(self, sample=replace(sample, counts=counts).take(counts > 0))
        rows = rng.permutation(len(sample.values))
        if sample.regimes is not None:
            rows = rows[np.argsort(sample.regimes[rows], kind="stable")]
        return replace(self, sample=sample.take(np.sort(rows[::2])))


@dataclass(frozen=True, eq=False)
class Found:
    """A learner's graph, and what it can say about it. Pairs are keyed by their nodes' names.

    A result can be pickled, so `reason` and `separator` are methods or partials, never closures.

    Attributes:
        strengths: a signed effect size for each edge, under either order of its ends. Left empty,
            `discover` works out partial correlations.
        probabilities, p_values: the same, where the method has its own.
        reason: gives a sentence on why two nodes are joined, or why they are not.
        separator: gives the separating set of two nodes, or None if none was found.
        support: gives the BIC that dropping an edge would cost, where that is calibrated.
        rules_out: tells whether the data decide against another graph of the same nodes.
        graphs: draws from a posterior over graphs.
        model: a fitted model that can simulate interventions.
        details: further figures, shown to the user as they are.
        changes: the rows of `Discovery.changes`.
        method: the learner that ran, when this one only chose it.
    """

    graph: Graph
    notes: tuple[Note, ...] = ()
    strengths: Mapping[tuple[str, str], float] = field(default_factory=dict)
    probabilities: Mapping[tuple[str, str], float] = field(default_factory=dict)
    p_values: Mapping[tuple[str, str], float] = field(default_factory=dict)
    reason: Callable[[str, str], str] | None = None
    separator: Callable[[str, str], frozenset[str] | None] | None = None
    support: Callable[[str, str], float] | None = None
    rules_out: Callable[[Graph], bool] | None = None
    graphs: tuple[Graph, ...] = ()
    model: Any = None
    details: Mapping[str, Any] = field(default_factory=dict)
    changes: tuple[tuple[Any, ...], ...] = ()
    method: str | None = None


Learner = Callable[[Problem], Found]
