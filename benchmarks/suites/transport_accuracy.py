"""The coverage grid, with each study inside a cohort or beside a survey. About 15 minutes."""

from collections.abc import Iterator

from benchmarks.harness import Results
from benchmarks.study_grid import FACTORS, POPULATIONS, cells
from benchmarks.suites.grid_accuracy import grid_results

CELLS, SEED = 16, 2028


def run() -> Iterator[Results]:
    factors = {"population": POPULATIONS, "missing": FACTORS["missing"]}
    yield grid_results("coverage_transport", cells(CELLS, SEED, POPULATIONS), factors)
