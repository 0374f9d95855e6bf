"""Coverage and width on studies drawn at random from a crossed grid. About 20 minutes on a core."""

from collections.abc import Iterator

import numpy as np

import whyfore as wf
from benchmarks.harness import Results
from benchmarks.study_grid import FACTORS, GRAPH, Cell, cells

CELLS, DRAWS, SEED = 60, 200, 2027


def _interval(cell: Cell, frame) -> tuple[float, float]:
    """A refusal, or an answer with no interval, counts as a miss."""
    role = {"none": {}, "serial": {"time": "id"}}.get(cell.dependence, {"cluster": "id"})
    table = wf.read_table(frame, **role) if role else frame.drop(columns="id")
    graph = GRAPH + "; {Z0 Z1 Z2 B} -> S" * (cell.population != "study")
    query = f"{cell.estimand}(X, Y{' | S=0' * (cell.population == 'survey')})"
    try:
        return wf.estimate(table, query, graph).interval or (np.nan, np.nan)
    except wf.WhyforeError:
        return np.nan, np.nan


def measured(cell: Cell, draws: int = DRAWS) -> tuple[float, float]:
    """The coverage, and the median width over the oracle's. A ratio's is on the log scale."""
    drawn = [cell.draw(np.random.default_rng([cell.seed, draw])) for draw in range(draws)]
    low, high = np.array([_interval(cell, frame) for frame, _ in drawn]).T
    with np.errstate(all="ignore"):
        widths = np.log(high / low) if cell.estimand in ("RR", "OR") else high - low
    oracle = cell.oracle_width([estimate for _, estimate in drawn])
    return np.mean((low <= cell.truth) & (cell.truth <= high)), np.nanmedian(widths) / oracle


def _row(name: str, figures: np.ndarray) -> list:
    coverage, width = figures.T
    shares = f"{coverage.mean():.1%}", f"{coverage.min():.1%}"
    return [name, len(figures), *shares, f"{np.median(width):.2f}×", f"{width.max():.2f}×"]


def grid_results(name: str, grid: list[Cell], factors: dict[str, tuple]) -> Results:
    figures = np.array([measured(cell) for cell in grid])
    rows = [_row("all", figures)]
    for factor, levels in factors.items():
        for level in dict.fromkeys(levels):
            if (own := np.array([getattr(cell, factor) == level for cell in grid])).any():
                rows.append(_row(f"{factor}: {level}", figures[own]))
    header = ["cells", "number", "mean coverage", "least", "median width over oracle's", "greatest"]
    return Results(name, header, rows)


def run() -> Iterator[Results]:
    yield grid_results("coverage_grid", cells(CELLS, SEED), FACTORS)
