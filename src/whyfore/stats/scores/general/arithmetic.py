"""Passes over the rows in single precision, written so that the compiler vectorises them."""

from typing import Any

import numpy as np

from whyfore.core.compiling import kernel, separate

_LEAN = {"_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
vector: Any = separate(fastmath={"reassoc", "contract", "nsz", "arcp", "nnan"})
scalar: Any = kernel(fastmath={"contract", "nnan"}, forceinline=True, **_LEAN)

F = np.float32
ZERO, HALF, ONE = F(0), F(0.5), F(1)
_BLOCK = 2048  # rows summed in single precision


@scalar
def exp(x: Any) -> Any:
    """To about seven digits, between -60 and 60. The library's own is not vectorised."""
    x = min(max(x, F(-60)), F(60))
    power = np.floor(x * F(1.442695041) + HALF)
    x -= power * F(0.6931471806)
    series = F(1 / 24) + x * (F(1 / 120) + x * F(1 / 720))
    series = ONE + x * (ONE + x * (HALF + x * (F(1 / 6) + x * series)))
    return series * np.int32((np.int32(power) + 127) << 23).view(np.float32)


@scalar
def log(x: Any) -> Any:
    """To about seven digits, for a positive number."""
    bits = F(x).view(np.int32)
    power = np.int32(np.int32(bits - 0x3F3504F3) >> 23)  # leaves between √½ and √2
    rest = np.int32(bits - np.int32(power << 23)).view(np.float32)
    ratio = (rest - ONE) / (rest + ONE)
    square = ratio * ratio
    series = F(2) + square * (F(2 / 3) + square * (F(2 / 5) + square * F(2 / 7)))
    return F(power) * F(0.6931471806) + ratio * series


@vector
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for start in range(0, len(a), _BLOCK):
        left, right, part = a[start : start + _BLOCK], b[start : start + _BLOCK], ZERO
        for row in range(len(left)):
            part += left[row] * right[row]
        total += float(part)
    return total


@vector
def weighted_dot(weights: np.ndarray, a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for start in range(0, len(a), _BLOCK):
        own, left, right, part = weights[start : start + _BLOCK], a[start:], b[start:], ZERO
        for row in range(len(own)):
            part += own[row] * left[row] * right[row]
        total += float(part)
    return total


@separate
def cross(
    weights: np.ndarray,
    left: np.ndarray,
    lefts: np.ndarray,
    right: np.ndarray,
    rights: np.ndarray,
    out: np.ndarray,
    lower: bool,
) -> None:
    """`out[j, i]` becomes the weighted product of `left[lefts[i]]` and `right[rights[j]]`.

    If `lower`, only those with i ≤ j are needed. Memory, not arithmetic, limits a `dot`, so this
    takes four lines of the left with three of the right. It may spoil 3 more columns and 1 row.
    """
    for start in range(0, len(weights), _BLOCK):
        part = weights[start : start + _BLOCK]
        for i in range(0, len(lefts), 4):
            for j in range(i if lower else 0, len(rights), 3):
                if j + 1 < len(rights):
                    _four_by_three(part, start, left, lefts, i, right, rights, j, out)
                else:
                    _four_by_one(part, start, left, lefts, i, right[rights[j]], out[j])


@scalar
def _pick(picks: np.ndarray, at: int) -> int:
    return picks[at if at < len(picks) else 0]


@vector
def _four_by_three(
    weights: np.ndarray,
    start: int,
    left: np.ndarray,
    lefts: np.ndarray,
    i: int,
    right: np.ndarray,
    rights: np.ndarray,
    j: int,
    out: np.ndarray,
) -> None:
    a, b = left[_pick(lefts, i), start:], left[_pick(lefts, i + 1), start:]
    c, d = left[_pick(lefts, i + 2), start:], left[_pick(lefts, i + 3), start:]
    xs, ys = right[_pick(rights, j), start:], right[_pick(rights, j + 1), start:]
    zs = right[_pick(rights, j + 2), start:]
    ax = bx = cx = dx = ay = by = cy = dy = az = bz = cz = dz = ZERO
    for row in range(len(weights)):
        x, y, z = weights[row] * xs[row], weights[row] * ys[row], weights[row] * zs[row]
        p, q, r, s = a[row], b[row], c[row], d[row]
        ax, bx, cx, dx = ax + p * x, bx + q * x, cx + r * x, dx + s * x
        ay, by, cy, dy = ay + p * y, by + q * y, cy + r * y, dy + s * y
        az, bz, cz, dz = az + p * z, bz + q * z, cz + r * z, dz + s * z
    _put(out[j], i, start, ax, bx, cx, dx)
    _put(out[j + 1], i, start, ay, by, cy, dy)
    _put(out[j + 2], i, start, az, bz, cz, dz)


@vector
def _four_by_one(
    weights: np.ndarray,
    start: int,
    left: np.ndarray,
    lefts: np.ndarray,
    i: int,
    right: np.ndarray,
    out: np.ndarray,
) -> None:
    a, b = left[_pick(lefts, i), start:], left[_pick(lefts, i + 1), start:]
    c, d = left[_pick(lefts, i + 2), start:], left[_pick(lefts, i + 3), start:]
    xs, ax, bx, cx, dx = right[start:], ZERO, ZERO, ZERO, ZERO
    for row in range(len(weights)):
        x = weights[row] * xs[row]
        ax, bx, cx, dx = ax + a[row] * x, bx + b[row] * x, cx + c[row] * x, dx + d[row] * x
    _put(out, i, start, ax, bx, cx, dx)


@scalar
def _put(out: np.ndarray, at: int, start: int, a: Any, b: Any, c: Any, d: Any) -> None:
    for step, value in enumerate((a, b, c, d)):
        out[at + step] = value + (out[at + step] if start else 0.0)


@vector
def multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = a[row] * b[row]


@vector
def add(factor: float, a: np.ndarray, out: np.ndarray) -> None:
    times = F(factor)
    for row in range(len(out)):
        out[row] += times * a[row]


@vector
def fill(value: float, out: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = value


@vector
def clip(a: np.ndarray, centre: float, scale: float, limit: float, out: np.ndarray) -> None:
    """(a - centre) / scale, held within ±limit."""
    middle, times, most = F(centre), F(1 / scale), F(limit)
    for row in range(len(out)):
        out[row] = min(max((a[row] - middle) * times, -most), most)


@vector
def copy(a: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = a[row]


@vector
def deviation(
    weights: np.ndarray, a: np.ndarray, centre: float, limit: float
) -> tuple[float, float, float]:
    """Sums of the first power, size and square of a - centre, held within ±limit."""
    middle, most, first, size, square = F(centre), F(limit), ZERO, ZERO, ZERO
    for row in range(len(a)):
        value = min(max(a[row] - middle, -most), most)
        first += weights[row] * value
        size += weights[row] * abs(value)
        square += weights[row] * value * value
    return float(first), float(size), float(square)


@vector
def sweep(matrix: np.ndarray, size: int, pivot: int, sign: float) -> None:
    """The sweep operator on a symmetric matrix. `sign` -1 takes a swept term out again."""
    line, scale = matrix[pivot], 1 / matrix[pivot, pivot]
    for i in range(size):
        if i != pivot:
            row, factor = matrix[i], line[i] * scale
            for j in range(size):
                row[j] -= factor * line[j]
    for i in range(size):
        line[i] *= sign * scale
        matrix[i, pivot] = line[i]
    line[pivot] = -scale
