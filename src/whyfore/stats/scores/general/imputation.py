"""Missing values drawn from the fitted mechanisms, for stochastic structural EM.

Each missing cell takes the terms of a donor row. A few donors, drawn at random, are appended to
the table with no weight, so that fitting a family also gives each donor's likelihood. One is then
kept in proportion to that, with the present value among them, which leaves the posterior as it is.
"""

import numpy as np

from whyfore.core.progress import task
from whyfore.stats.scores.general.mechanisms import Mechanisms
from whyfore.stats.scores.general.terms import Terms
from whyfore.stats.scores.general.work import Prices, Setting
from whyfore.stats.scores.protocol import Parents

DONORS = 10


def impute(
    terms: Terms,
    prices: Prices,
    setting: Setting,
    absent: np.ndarray,
    dag: Parents,
    sweeps: int,
    seed: int,
) -> Terms:
    """The terms, with the cells that are `absent[variable, row]` drawn under the DAG."""
    rng = np.random.default_rng(seed)
    rows, spare = absent.shape[1], DONORS * int(absent.sum(axis=1).max())
    values, codes, weights = (
        np.pad(part, ((0, 0), (0, spare))) for part in (terms.values, terms.codes, setting.weights)
    )
    values[0] = 1
    fit = Mechanisms(
        terms._replace(values=values, codes=codes), prices, setting._replace(weights=weights)
    )
    values = fit.work.terms[: len(values)]
    blocks = [slice(*ends) for ends in zip(terms.starts, terms.starts[1:])]

    def donors(node: int, shape: int | tuple[int, int]) -> np.ndarray:
        odds = ~absent[node] * (weights[setting.groups[node], :rows] + 1e-9) + 1e-30
        return rng.choice(rows, shape, p=odds / odds.sum(dtype=float))

    def take(node: int, sources: np.ndarray, places: slice | np.ndarray) -> None:
        values[blocks[node], places], codes[node, places] = (
            values[blocks[node], sources],
            codes[node, sources],
        )

    incomplete = np.flatnonzero(absent.any(axis=1)).tolist()
    for node in incomplete:
        take(node, donors(node, absent[node].sum()), absent[node].nonzero()[0])
    with task("Imputing missing values") as work:
        for node in incomplete * (sweeps if any(dag) else 0):
            holes = absent[node].nonzero()[0]
            tried = np.vstack([holes, donors(node, (DONORS - 1, len(holes)))])
            places = slice(rows, rows + tried.size)
            children = [
                child for child, own in enumerate(dag) if node in own or (child == node and own)
            ]
            for other in {member for child in children for member in (child, *dag[child])} - {node}:
                take(other, np.tile(holes, DONORS), places)
            take(node, tried.ravel(), places)
            fit.work.known[:] = 0
            odds = rng.gumbel(size=tried.shape)
            for child in children:
                logs = fit(child, dag[child]).logs[places].reshape(tried.shape)
                odds += logs * (weights[setting.groups[child], holes] > 0)
            take(node, tried[odds.argmax(axis=0), np.arange(len(holes))], holes)
            work.advance()
    return terms._replace(values=values[:, :rows].copy(), codes=codes[:, :rows].copy())
