"""The methods that read directions from the noise, beside the `lingam` package and causal-learn."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks import families
from benchmarks.harness import Results, duration, measure, ratio
from benchmarks.linear_data import Edge, shd

SEED = 1000


def distorted_products(given: np.ndarray, rng: families.Rng) -> np.ndarray:
    return np.exp(
        families.standard(families.any_of(families.products, families.network)(given, rng)) / 3
    )


MECHANISMS = {
    "lingam": families.skewed,
    "ica-lingam": families.skewed,
    "anm": families.any_of(families.network, families.products, families.process),
    "pnl": distorted_products,
}
# A method, the columns and rows, and the peer, if one ends in good time.
CASES = [
    ("anm", 2, 1000, "causal-learn ANM"),
    ("anm", 8, 500, "lingam's RESIT"),
    ("anm", 8, 2000, None),
    ("anm", 20, 10_000, None),
    ("pnl", 2, 1000, None),
    ("pnl", 8, 2000, None),
    ("pnl", 20, 10_000, None),
    ("lingam", 20, 2000, "lingam's DirectLiNGAM"),
    ("ica-lingam", 20, 2000, "lingam's ICALiNGAM"),
]


def table(method: str, columns: int, rows: int) -> tuple:
    return families.simulate(MECHANISMS[method], SEED, columns, rows, min(3, columns - 1))


def ours(method: str, columns: int, rows: int) -> tuple[Callable, Callable]:
    import whyfore as wf

    frame, truth = table(method, columns, rows)
    return lambda: wf.discover(frame, method, jobs=1), lambda found: shd(found.graph.edges, truth)


def peer(method: str, columns: int, rows: int) -> tuple[Callable, Callable]:
    import lingam
    from causallearn.search.FCMBased.ANM.ANM import ANM
    from sklearn.ensemble import RandomForestRegressor

    warnings.simplefilter("ignore")
    frame, truth = table(method, columns, rows)
    names, values = list(frame.columns), frame.to_numpy()
    # The forest is the one in that package's tutorial.
    resit = partial(lingam.RESIT, RandomForestRegressor(max_depth=4, random_state=0))
    model = {"anm": resit, "lingam": lingam.DirectLiNGAM, "ica-lingam": lingam.ICALiNGAM}[method]

    def pair() -> list[Edge]:
        forward, backward = ANM().cause_or_effect(values[:, :1], values[:, 1:])
        cause = int(backward > forward)
        return [(names[cause], "->", names[1 - cause])]

    def many() -> list[Edge]:
        weights = model().fit(values).adjacency_matrix_
        return [(names[cause], "->", names[effect]) for effect, cause in np.argwhere(weights)]

    return pair if columns == 2 else many, lambda edges: shd(edges, truth)


def race(method: str, columns: int, rows: int, name: str | None) -> list[object]:
    own = measure(ours, method, columns, rows, repeats=3 if rows < 5000 else 1, warm=True)
    start = [f"`{method}`", f"{columns} × {rows:,}", len(table(method, columns, rows)[1])]
    if name is None:
        return [*start, "", duration(own.seconds), "", own.accuracy]
    theirs = measure(peer, method, columns, rows)
    times = f"{duration(own.seconds)} / {duration(theirs.seconds)}"
    return [*start, name, times, ratio(own, theirs), f"{own.accuracy} / {theirs.accuracy}"]


def run() -> Iterator[Results]:
    header = [
        "method",
        "table",
        "edges",
        "peer",
        "time, ours / peer",
        "as fast",
        "SHD, ours / peer",
    ]
    yield Results("noise_speed", header, [race(*case) for case in CASES])
