"""DECI's arrow probabilities and graphs, on twenty nonlinear tables that it was not designed on."""

from collections.abc import Iterator

import numpy as np

import whyfore as wf
from benchmarks import families
from benchmarks.continuous_data import Simulation, simulated
from benchmarks.harness import Results
from benchmarks.linear_data import shd

FAMILIES = "network", "relu_network", "process", "products", "gated", "fanning", "post_nonlinear"
CONTESTANTS: dict[str, dict] = {
    "`deci`": {"method": "deci"},
    "`deci`, one chain": {"method": "deci", "restarts": 0},
    "`auto`, 8 resamples": {"resamples": 8},
    "`gran-dag`": {"method": "gran-dag"},
    "`notears-mlp`": {"method": "notears-mlp"},
}


def tables() -> Iterator[Simulation]:
    for seed, kind in enumerate(["network", "process", "sines"] * 2, 5000):
        yield simulated(kind, 8, 3, seed)
    for seed, name in enumerate(FAMILIES * 2, 6000):
        yield families.simulate(getattr(families, name), seed, 8, 1000, 3)


def probability(graph: wf.Graph, a: str, b: str) -> float:
    """Of a -> b. An edge with no direction gives half to each."""
    return (b in graph.adjacent(a)) * (1 + (a in graph.parents(b)) - (b in graph.parents(a))) / 2


def row(label: str, options: dict) -> list[object]:
    true, forecast, errors = [], [], []
    for frame, truth in tables():
        found = wf.discover(frame, jobs=1, **options)
        graphs = found.graphs or [found.graph]
        pairs = [(a, b) for a in frame for b in frame if a != b]
        true += [(a, "->", b) in truth for a, b in pairs]
        forecast += [np.mean([probability(graph, *pair) for graph in graphs]) for pair in pairs]
        errors.append(shd(found.graph.edges, truth))
    outcomes, bins = np.array(true), np.digitize(forecast, [0.1, 0.5, 0.9])
    shares = (f"{outcomes[bins == at].sum()} of {(bins == at).sum()}" for at in range(4))
    brier = np.mean((forecast - outcomes) ** 2)
    return [label, f"{np.median(errors):g}", f"{np.mean(errors):.1f}", f"{brier:.3f}", *shares]


def run() -> Iterator[Results]:
    header = ["method", "median SHD", "mean SHD", "Brier score"]
    header += ["true below 0.1", "0.1 to 0.5", "0.5 to 0.9", "0.9 or more"]
    rows = [row(*contestant) for contestant in CONTESTANTS.items()]
    yield Results("continuous_calibration_accuracy", header, rows)
