"""The training of one of DECI's chains, in rounds of equal length.

1. The networks learn under graphs drawn about the start.
2. The graph is freed, under the augmented Lagrangian. An absent edge is still tried now and then.
3. The penalty stiffens fast, and the learning rate runs out.
"""

import math

import numpy as np

from whyfore.core.progress import Task
from whyfore.discovery.continuous.deci import network
from whyfore.discovery.continuous.deci.elbo import Prior, graph_noise, loss
from whyfore.discovery.continuous.deci.starts import random_order
from whyfore.discovery.continuous.neural.training import ADAM, NeuralFitting, Trainer, Weights

WARMING, SELECTING, SETTLING = 4, 6, 2
ROUNDS = WARMING + SELECTING + SETTLING
DECAY = 0.3  # on the squared weights; without it, the networks learn a small table by heart
NETWORK_RATE, ORIENTATION_RATE, EXISTENCE_RATE = 0.02, 0.015, 0.08
PROGRESS = 0.65  # the penalty stiffens unless h falls to this share of what it was
_TRIED = 1.5  # about how many absent edges a variable is given in a draw, until the last round


def batch_size(rows: float) -> int:
    """A longer table holds weaker edges, which the noise of a small minibatch would drown."""
    return 64 if rows <= 5000 else 256


def fit(run: NeuralFitting, prior: Prior, start: np.ndarray, spline: bool, work: Task) -> Weights:
    """The weights, trained from the DAG `start`."""
    size, rows, rng = len(start), run.rows, run.rng
    prior = prior._replace(decay=DECAY / rows.size, temperature=1 / rows.size, rho=0.5)
    graphs = 4 if size <= 50 else 2  # in each step; a graph costs the cube of its size

    def draw(count: int) -> tuple[np.ndarray, ...]:
        batches = rows.draw(rng, count, graphs, batch_size(rows.size) // graphs)
        return *batches, graph_noise(rng, size, count, graphs)

    def train(rate: float, **rates: float) -> float:
        return float(trainer.train(run.steps, (prior, rows.levels), work, rate, **rates))

    trainer = Trainer(run, loss, _initial(rng, rows.levels, start, spline, run.hidden), ADAM, draw)
    for _ in range(WARMING):
        train(NETWORK_RATE, existence=0, orientation=0, spline=0)

    before = math.inf
    for left in range(SELECTING + SETTLING, 0, -1):
        settling = left <= SETTLING
        if left >= SETTLING:
            trainer.weights["existence"].clip(_least_logit(size), out=trainer.weights["existence"])
        cyclicity = train(
            NETWORK_RATE * (left - 0.7) / (SELECTING + SETTLING),
            existence=EXISTENCE_RATE * (3 if settling else 1),
            orientation=ORIENTATION_RATE,
        )
        growth = 10 if left <= SETTLING + 1 else 1.25 if cyclicity > PROGRESS * before else 1
        multiplier = prior.multiplier + prior.rho * growth * min(cyclicity, 1)
        prior = prior._replace(multiplier=multiplier, rho=prior.rho * growth)
        before = cyclicity
    return trainer.weights


def _least_logit(size: int) -> float:
    return math.log(_TRIED / max(size, 8))


def _initial(
    rng: np.random.Generator, levels: np.ndarray, start: np.ndarray, spline: bool, hidden: int
) -> Weights:
    size, place = len(start), np.argsort(random_order(start, rng))
    weights = network.initial_network(rng, levels, hidden)
    weights["edge weight"] = np.where(start, 0.7, 0.1)
    weights["existence"] = np.where(start, 2, _least_logit(size))
    weights["orientation"] = 4 * np.sign(place - place[:, None])
    if spline:
        weights["spline"] = np.zeros((size, 3, network.BINS))
    return weights
