"""PC, FCI and the kernel test beside andrey-core: the whole call from a frame, on one core."""

from collections.abc import Callable, Iterator
from statistics import mean
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Measure, Results, duration, measure, ratio, shared_data
from benchmarks.linear_data import Edge, random_linear, shd
from benchmarks.survey_data import survey

ALPHA = 0.01
_PEER_TESTS = {"fisher-z": "fisherz", "g2": "gsq", "mixed": "degen_gauss"}
_MARKS = {(1, 2): "->", (2, 2): "<->", (1, 1): "--", (3, 2): "o->", (3, 3): "o-o", (3, 1): "o--"}

# The method, its test, columns, rows and seeds. G² runs on samples from ALARM, and `mixed` on
# complete surveys, as the peer refuses missing values.
SEARCHES = [
    ("pc", "fisher-z", 100, 5_000, range(10)),
    ("pc", "fisher-z", 1_000, 2_000, range(2)),
    ("fci", "fisher-z", 100, 5_000, range(3)),
    ("pc", "g2", 37, 5_000, range(10)),
    ("pc", "g2", 37, 20_000, range(5)),
    ("pc", "mixed", 32, 5_000, range(10, 20)),
]


def case(method: str, test: str, columns: int, rows: int, seed: int) -> tuple[pd.DataFrame, Any]:
    """A frame, and the edges of the class that a perfect search would find."""
    import whyfore as wf

    if test == "g2":
        model = wf.read_model(shared_data() / "networks" / "alarm" / "alarm.bif.gz")
        frame = model.sample(rows, seed=seed).apply(lambda column: column.factorize()[0])
        return frame, model.graph.cpdag().edges
    if test == "mixed":
        table = survey(rows, columns, seed, missing=0)
        texts = table.frame.select_dtypes(exclude="number")
        frame, edges = table.frame.astype(dict.fromkeys(texts, "category")), table.edges
    else:
        frame, edges = random_linear(columns, rows, 4, seed)
    dag = wf.Graph.from_edges(edges, frame.columns)
    return frame, (dag.pag() if method == "fci" else dag.cpdag()).edges


def our_search(method: str, test: str) -> tuple[Callable, Callable]:
    import whyfore as wf

    def search(frame: pd.DataFrame) -> Any:
        return wf.discover(frame, method, test=test, alpha=ALPHA, jobs=1).graph

    return search, lambda graph: graph.edges


def peer_search(method: str, test: str) -> tuple[Callable, Callable]:
    import andrey

    def search(frame: pd.DataFrame) -> Any:
        options: dict[str, Any] = {"indep_test": _PEER_TESTS[test]}
        if test == "mixed":
            codes = {name: frame[name].cat.codes for name in frame.select_dtypes("category")}
            frame, options["categorical"] = frame.assign(**codes), list(codes)
        return getattr(andrey, method)(frame, alpha=ALPHA, **options).structure

    def edges(found: Any) -> list[Edge]:
        marks, names = found.to_numpy(), found.labels
        ends = ((a, (marks[a, b], marks[b, a]), b) for a, b in np.argwhere(marks))
        return [(names[a], _MARKS[pair], names[b]) for a, pair, b in ends if pair in _MARKS]

    return search, edges


def searcher(
    contestant: Callable, method: str, test: str, cases: list
) -> tuple[Callable, Callable]:
    search, edges = contestant(method, test)
    search(cases[0][0].iloc[:1_000, :20])

    def score(results: list) -> float:
        return mean(shd(edges(found), truth) for found, (_, truth) in zip(results, cases))

    return lambda: [search(frame) for frame, _ in cases], score


def curved_frames() -> list[pd.DataFrame]:
    """Two curved effects of two conditions: three frames without a link, and three with one."""
    from andrey.search.hc import tie_ranks

    frames = []
    for seed, link in enumerate([0, 0, 0, 0.1, 0.2, 0.3]):
        u, v, *noise = np.random.default_rng(seed).normal(size=(4, 2_000))
        x = np.sin(u) + 0.7 * v + 0.7 * noise[0]
        y = u**2 / 2 - np.tanh(v) + link * np.cos(x) + 0.7 * noise[1]
        # The test is not symmetric. The peer gives x's role by a rank of its own, and we by name.
        ranks = tie_ranks(np.column_stack([x, y, u, v]))
        x, y = (x, y) if ranks[0] < ranks[1] else (y, x)
        frames.append(pd.DataFrame({"x": x, "y": y, "u": u, "v": v}))
    return frames


def kernel_tester(test: str | None, frames: list[pd.DataFrame]) -> tuple[Callable, Callable]:
    if test is None:
        from andrey.core.ci_kernel import KCI

        def p_value(frame: pd.DataFrame) -> float:
            return KCI(frame.to_numpy())(0, 1, [2, 3])
    else:
        import whyfore as wf

        def p_value(frame: pd.DataFrame) -> float:
            return wf.independence(frame, "x", "y", ["u", "v"], test).p_value

    p_value(frames[0][:100])
    return lambda: [p_value(frame) for frame in frames], list


def costs(ours: Measure, peer: Measure, calls: int) -> list[str]:
    times = " / ".join(duration(one.seconds / calls) for one in (ours, peer))
    return [times, ratio(ours, peer), f"{ours.megabytes:.0f} / {peer.megabytes:.0f}"]


def run() -> Iterator[Results]:
    header, rows = ["time, ours / peer", "as fast", "MB, ours / peer"], []
    for method, test, columns, size, seeds in SEARCHES:
        cases = [case(method, test, columns, size, seed) for seed in seeds]
        ours, peer = (
            measure(searcher, one, method, test, cases) for one in (our_search, peer_search)
        )
        errors = f"{ours.accuracy:.1f} / {peer.accuracy:.1f}"
        work = f"`{method}`, `{test}`, {columns:,} × {size:,}"
        rows.append([work, *costs(ours, peer, len(cases)), errors])
    yield Results("constraint_speed", ["work", *header, "mean SHD, ours / peer"], rows)

    frames, rows = curved_frames(), []
    peer = measure(kernel_tester, None, frames)
    for test in ("kci", "kci-paper"):
        ours = measure(kernel_tester, test, frames)
        rows.append([f"`{test}`", *costs(ours, peer, len(frames)), _listed(ours.accuracy)])
    rows.append(["the peer's exact test", "", "", "", _listed(peer.accuracy)])
    yield Results("kci_speed", ["test", *header, "p-values"], rows)


def _listed(p_values: list[float]) -> str:
    return ", ".join(f"{p_value:.2g}" for p_value in p_values)
