"""Newton's method for the likelihoods of levels. `vectors` ends with the coefficients and step."""

from whyfore.core.compiling import separate
from whyfore.stats.scores.general.arithmetic import sweep
from whyfore.stats.scores.general.work import Work

MAX_STEPS, RIDGE = 15, 0.01
SETTLED = 2.0  # a promised fall in deviance that is small enough to be taken on trust


@separate
def newton_step(work: Work, size: int) -> float:
    """Step by the matrix's lower triangle and the gradient under it. Gives the fall promised."""
    matrix, values, step = work.matrix, work.vectors[4], work.vectors[5]
    matrix[size, size] = 0.0
    for i in range(size + 1):
        for j in range(i):
            matrix[j, i] = matrix[i, j]
    for i in range(size):
        matrix[i, i] = max(matrix[i, i] + RIDGE, RIDGE)
        sweep(matrix, size + 1, i, 1.0)
    for i in range(size):
        step[i] = matrix[size, i]
        values[i] += step[i]
    return -matrix[size, size]


@separate
def still_promised(work: Work, size: int) -> float:
    """The fall that a new gradient promises by the last step's matrix, which spares another."""
    matrix, total = work.matrix, 0.0
    for i in range(size):
        for j in range(size):
            total -= matrix[size, i] * matrix[i, j] * matrix[size, j]
    return total


@separate
def halve(work: Work, size: int) -> None:
    """Take back half of a step that overshot."""
    for i in range(size):
        work.vectors[5, i] /= 2
        work.vectors[4, i] -= work.vectors[5, i]
