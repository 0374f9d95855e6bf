"""Varsortability: how far variances give away a causal order (Reisach et al., arXiv:2102.13647)."""

from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.files import FilePath
from whyfore.core.options import verb
from whyfore.graph.graph import Graph, require_graph
from whyfore.stats.sample import Sample
from whyfore.stats.standardising import moments
from whyfore.table.reading import read_table

_TIE = 1e-9


@verb
def varsortability(data: Any, g: Graph | FilePath) -> float:
    """The share of directed paths in `g` that end at a larger variance than they start from.

    1 means that sorting by variance gives a causal order, and 0.5 that it gives no hint. As in the
    paper, two ends count once for each length of path between them, and a tie counts half. Paths
    may pass through latent nodes.
    """
    from scipy.sparse import csr_array

    graph = require_graph(getattr(g, "graph", g))
    graph.require_acyclic()
    if any(mark not in ("->", "<->") for _, mark, _ in graph.edges):
        raise WhyforeError("varsortability needs every edge's direction; pick one from g.dags().")
    sample = Sample.from_table(read_table(data, columns=graph.observed), graph.observed)
    if labelled := [name for name, count in zip(sample.names, sample.levels) if count > 2]:
        raise WhyforeError(f"{listed(labelled)} must be numeric to have a variance; leave it out.")
    spreads, step = np.full(len(graph.nodes), np.nan), np.zeros((len(graph.nodes),) * 2, bool)
    spreads[list(graph.locate(sample.names))] = moments(sample.values, sample.counts)[1]
    for source, mark, target in graph.edges:
        step[graph.index[source], graph.index[target]] |= mark == "->"

    paths = edges = csr_array(step)
    rising, total = 0.0, 0
    while paths.nnz:
        start, end = (spreads[ends] for ends in paths.nonzero())
        rising += (end > start * (1 + _TIE)).sum() / 2 + (end >= start * (1 - _TIE)).sum() / 2
        total += np.isfinite(start + end).sum()
        paths = paths @ edges
    if not total:
        raise WhyforeError("No directed path joins two observed nodes; give a graph with an arrow.")
    return float(rising / total)
