"""Many tests with one target, for series of mixed types or with missing values."""

import numpy as np

from whyfore.core.compiling import kernel
from whyfore.stats.independence.blocks import block_test, workspace


@kernel
def block_tests(
    blocks: tuple,
    target: int,
    fixed: np.ndarray,
    sources: np.ndarray,
    extras: np.ndarray,
    stop_above: float,
) -> np.ndarray:
    """As `partial_tests`, with `blocks` from `Blocks.data`."""
    columns = np.empty(len(fixed) + extras.shape[1] + 2, np.int64)
    work, results = workspace(blocks, len(columns)), np.empty((len(sources), 2))
    for test in range(len(sources)):
        count = 0
        for place in range(len(columns) - 2):
            node = fixed[place] if place < len(fixed) else extras[test, place - len(fixed)]
            fresh = node >= 0 and node != sources[test]
            for before in range(count):
                fresh &= columns[before] != node
            if fresh:
                columns[count], count = node, count + 1
        columns[count], columns[count + 1] = target, sources[test]
        p_value, _, effect, _, _, _ = block_test(blocks, work, columns[: count + 2])
        results[test, 0], results[test, 1] = effect, p_value
        if p_value > stop_above:
            return results[: test + 1]
    return results
