"""The graphs that DECI's chains start from.

Gradient descent on the ELBO seldom turns an edge round, as a network soon relies on the parents
that it has. So each chain starts at a mode that the order search has found.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from whyfore.discovery.auto import best_fit
from whyfore.discovery.continuous.neural.rows import Rows
from whyfore.discovery.learner import Problem
from whyfore.graph.primitives.pdag import Pdag
from whyfore.stats.sample import Sample
from whyfore.table.schema import ORDINAL


def starts(problem: Problem, rows: Rows, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """DAGs without end: one from all of the rows, and then each from a random half."""
    part = whole = replace(problem, sample=_sample(problem.sample, rows))
    size = len(rows.labels)
    while True:
        part = replace(part, seed=int(rng.integers(2**31)))
        found = best_fit(part, penalty=None, restarts=0)[0].graph  # the chains are the restarts
        yield random_member(Pdag.of(found.arrays), rng)[:size, :size]  # less any regime
        part = whole.half(rng)


def random_member(pdag: Pdag, rng: np.random.Generator) -> np.ndarray:
    """A DAG of the class, as a matrix. Each edge that is still open goes either way."""
    for a, b in rng.permutation(pdag.undirected_pairs()).tolist():
        if b in pdag.undirected[a]:
            edge = (a, b) if rng.random() < 0.5 else (b, a)
            pdag.orient(*edge)
            pdag.apply_meek_rules([edge])
    dag = np.zeros((pdag.size, pdag.size), bool)
    for edge in pdag.directed_pairs():
        dag[edge] = True
    return dag


def random_order(dag: np.ndarray, rng: np.random.Generator) -> list[int]:
    """A topological order, each next variable drawn from those whose parents have been."""
    waiting, order = dag.sum(axis=0), []
    for _ in dag:
        order.append(node := int(rng.choice(np.flatnonzero(waiting == 0))))
        waiting -= dag[node]
        waiting[node] = -1
    return order


def _sample(sample: Sample, rows: Rows) -> Sample:
    """The networks' rows, which are the same in any order and units, with ordinals in order."""
    values, levels = np.asfortranarray(rows.values, float), rows.levels
    for at in np.flatnonzero(sample.of_kind(ORDINAL)):
        values[:, at], levels[at] = rows.labels[at][values[:, at].astype(int)], sample.levels[at]
    schema = {
        name: sample.schema[name]
        for name, labels in zip(sample.names, rows.labels)
        if len(labels) and name in sample.schema
    }
    counts = None if (rows.counts == 1).all() else rows.counts
    found = Sample(sample.names, values, levels, counts, schema=schema)
    if rows.observational.all():
        return found
    targets, regimes = np.unique(rows.observational == 0, axis=0, return_inverse=True)
    return replace(found, regimes=regimes.ravel(), targets=targets)
