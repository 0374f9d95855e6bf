"""The simulations of the continuous methods' papers, and the peers that run on them."""

import logging
from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.harness import Measure, duration, ratio
from benchmarks.linear_data import Edge, shd

Simulation = tuple[pd.DataFrame, list[Edge]]


def _signed(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.uniform(0.5, 2, shape) * rng.choice([-1, 1], shape)


def _linear(causes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Zheng et al. (2018): weights ±U(0.5, 2) and equal noise."""
    return causes @ _signed(rng, causes.shape[1]) + rng.normal(size=len(causes))


def _network(causes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Zheng et al. (2020): 100 sigmoid units with weights ±U(0.5, 2), and equal noise."""
    hidden = np.tanh(causes @ _signed(rng, causes.shape[1], 100) / 2) / 2
    return hidden @ _signed(rng, 100) + rng.normal(size=len(causes))


def _process(causes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Lachapelle et al. (2020): a Gaussian process (by 500 random features), and unequal noise."""
    rows, inputs = causes.shape
    if not inputs:
        return rng.normal(size=rows) * rng.uniform(1, 2) ** 0.5
    waves = np.cos(causes @ rng.normal(size=(inputs, 500)) + rng.uniform(0, 2 * np.pi, 500))
    effect = waves @ rng.normal(size=500) * (2 / 500) ** 0.5
    return effect + rng.normal(size=rows) * rng.uniform(0.4, 0.8) ** 0.5


def _sines(causes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (1.5 * np.sin(causes) + causes / 2).sum(axis=1) + rng.normal(size=len(causes))


MECHANISMS = {"linear": _linear, "network": _network, "process": _process, "sines": _sines}


def simulated(kind: str, columns: int, degree: float, seed: int, rows: int = 1000) -> Simulation:
    """A frame in its raw units, and its random DAG of exactly that mean degree."""
    rng = np.random.default_rng(seed)
    place = rng.permutation(columns)
    earlier, later = np.triu_indices(columns, 1)
    picked = rng.choice(len(earlier), round(columns * degree / 2), replace=False)
    sources, targets = place[earlier[picked]], place[later[picked]]
    values = np.zeros((rows, columns))
    for child in place:
        values[:, child] = MECHANISMS[kind](values[:, sources[targets == child]], rng)
    frame = pd.DataFrame(values, columns=[f"X{column}" for column in range(columns)])
    return frame, [(f"X{a}", "->", f"X{b}") for a, b in zip(sources, targets)]


def standardised(frame: pd.DataFrame) -> pd.DataFrame:
    return (frame - frame.mean()) / frame.std(ddof=0)


def peer(method: str, frame: pd.DataFrame) -> Callable[[], list[Edge]]:
    """The call that runs a method's peer at its default settings: `dagma`'s own, else gCastle's."""
    logging.disable(logging.INFO)
    if method == "dagma":
        from dagma.linear import DagmaLinear

        return lambda: _edges(frame, DagmaLinear("l2").fit(frame.to_numpy(copy=True)))

    from castle import algorithms

    learners = {
        "notears": algorithms.Notears,
        "notears-mlp": algorithms.NotearsNonlinear,
        "dag-gnn": algorithms.DAG_GNN,
        "gran-dag": lambda: algorithms.GraNDAG(input_dim=frame.shape[1]),
    }

    def call() -> list[Edge]:
        import torch

        torch.manual_seed(0)
        learner = learners[method]()
        learner.learn(frame.to_numpy(copy=True))
        return _edges(frame, np.asarray(learner.causal_matrix))

    return call


def _edges(frame: pd.DataFrame, matrix: np.ndarray) -> list[Edge]:
    return [(frame.columns[a], "->", frame.columns[b]) for a, b in np.argwhere(matrix)]


def our_contestant(method: str, data: tuple, scale: str) -> tuple[Callable, Callable]:
    """Whyfore on `simulated(*data)`. Imports are not timed, but JAX's tracing is."""
    import whyfore as wf
    from whyfore.discovery.methods import learner

    frame, truth = simulated(*data)
    discover = wf.discover
    learner(method, timed=False)
    return (
        lambda: discover(frame, method, scale=scale, jobs=1),
        lambda found: shd(found.graph.edges, truth),
    )


def peer_contestant(method: str, data: tuple, scale: str) -> tuple[Callable, Callable]:
    frame, truth = simulated(*data)
    call = peer(method, frame if scale == "raw" else standardised(frame))
    return call, lambda edges: shd(edges, truth)


SPEED_HEADER = ["method", "data", "Whyfore", "peer", "ratio", "memory", "SHD", "peer's SHD"]


def speed_row(method: str, data: tuple, ours: Measure, theirs: Measure) -> list[object]:
    kind, columns, _, _ = data
    times = duration(ours.seconds), duration(theirs.seconds), ratio(ours, theirs)
    memory = f"{ours.total_megabytes:,.0f} MB"
    return [f"`{method}`", f"{kind}, {columns}", *times, memory, ours.accuracy, theirs.accuracy]
