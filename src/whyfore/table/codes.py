"""Numbers such as 9, -99 and 999 that stand for a missing value, and how they show themselves."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from whyfore.core.errors import WhyforeError, counted, is_several, listed
from whyfore.core.notes import Note

Taken = tuple[tuple[float, float], ...]  # each code, with its number of rows

_NINES = [10.0**digits - 1 for digits in range(1, 11)]
_LONG = [nines - less for nines in _NINES[2:] for less in (1, 2, nines / 9, 2 * nines / 9)]
_DECIMAL = [round(nines + part, 2) for nines in _NINES[1:5] for part in (0.9, 0.99)]
_POSITIVE = [*_NINES, *_LONG, *_DECIMAL]
_NEGATIVE = [-9.99, -9.9, -98, -88, -77, -8, -7, -1]
# These can be codes by themselves, and the rest only beside one, as 98 is "refused" beside 99.
_CODES = frozenset([*_POSITIVE, *(-code for code in _POSITIVE), *_NEGATIVE])
_BESIDE = frozenset([7, 8, 66, 77, 88, 95, 96, 97, 98, 995, 996, *range(-8, 0), -66, -96, -97])
_SORTED = np.array(sorted(_CODES))
_ALPHA = 1e-4
_FEW_LEVELS, _FEWEST_ROWS, _ROWS_SAMPLED = 12, 20, 256
_LOWEST = 6  # values, which show whether a column holds the logarithms of counts
_LOG_NAME = re.compile(r"(?i:(^|[\W_])log(2|10)?($|[\W_]))|^[Ll]og(2|10)?[A-Z]")


def checked_codes(codes: Any) -> list[Any] | dict[str, list[Any]] | None:
    """The option `missing_codes`, made of lists."""
    if isinstance(codes, Mapping):
        return {name: _checked_list(own) for name, own in codes.items()}
    return None if codes is None else _checked_list(codes)


def _checked_list(codes: Any) -> list[Any]:
    own = list(codes) if is_several(codes) else [None]
    if not all(isinstance(code, str | int | float | np.number) for code in own):
        raise WhyforeError(
            '`missing_codes` is a list, such as [-9, "refused"], or a mapping from column to list.'
        )
    return own


def codes_note(name: str, taken: Mapping[float, float], evident: bool) -> Note:
    each = listed(f"{code:.12g} ({counted(rows, 'row')})" for code, rows in taken.items())
    why = (
        ", as a code that stands apart from the other values. To keep every number, read the "
        f"table with missing_codes={{{name!r}: []}}"
    )
    return Note("missing-codes", f"In {name}, took {each} as missing{why * evident}.", name)


def as_written(values: np.ndarray) -> np.ndarray:
    """Floats, in which single precision's 99.9 is 99.9."""
    floats = values.astype(float)
    if values.dtype == np.float32:
        narrow = _SORTED.astype(np.float32)
        coded = np.isin(values, narrow) & (values % 1 != 0)
        floats[coded] = _SORTED[np.searchsorted(narrow, values[coded])]
    return floats


def may_hold_codes(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each column of `values`, with these extremes, whether it is worth a closer look."""
    sample = values[:: max(len(values) // _ROWS_SAMPLED, 1)]
    codes = _SORTED.astype(values.dtype if values.dtype.kind == "f" else float)
    whole = np.nonzero(sample == np.rint(sample))
    suspect = np.isin(low, codes) | np.isin(high, codes)
    suspect[whole[1][np.isin(sample[whole], codes)]] = True
    return suspect


def evident_codes(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """The codes that stand apart from the other values. `distinct` is sorted."""
    at = np.searchsorted(distinct, _SORTED).clip(max=len(distinct) - 1)
    if len(distinct) < 3 or not (distinct[at] == _SORTED).any():
        return []
    distinct, counts = distinct[counts > 0], counts[counts > 0]
    values = distinct[~np.isin(distinct, _SORTED)]
    if 2 * _end_in_nine(values).sum() > len(values):  # prices
        return []
    low, high = _run(distinct), _run(distinct[::-1])
    inner = np.ones(len(distinct), bool)
    # Each end is judged without the other's long codes, which would stretch the range.
    inner[:low] = np.abs(distinct[:low]) < 9
    high = _apart(distinct[inner], counts[inner], high, 1)
    end = len(distinct) - high
    low = _apart(-distinct[:end][::-1], counts[:end][::-1], low, -1)
    spikes = _spikes(distinct[low:end], counts[low:end])
    return [*distinct[:low].tolist(), *spikes, *distinct[end:].tolist()]


def may_be_top_code(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the largest value is a cap within reach of a heavy tail, as 99999 is on incomes."""
    positive = distinct[:-1] > 0
    if distinct[-1] < 9999 or distinct[-1] > 3 * distinct[-2] or positive.sum() < _FEWEST_ROWS:
        return False
    share = np.cumsum(counts[:-1][positive]) / counts[:-1][positive].sum()
    return bool(distinct[-2] > 4 * distinct[:-1][positive][np.searchsorted(share, 0.5)])


def floor_among(codes: list[float], distinct: np.ndarray, name: str) -> float | None:
    """The seeming code that is a transformed zero, as -1 is in log10(count + 0.1), if any."""
    rest = distinct[~np.isin(distinct, codes)][:_LOWEST]
    floor = max((code for code in codes if -9 <= code < min(rest[0], 0)), default=None)
    if floor is None or not (rest % 1).any():
        return None
    if floor == -1 and (rest[0] < 0 or _LOG_NAME.search(name)):  # no one codes with -1 there
        return floor
    for base in (2.0, 10.0) if rest[-1] < 20 and len(rest) > 1 else ():
        plain, shifted = base**rest, base**rest - base**floor
        # The counts may be over a common total. Logarithms with no offset have no floor.
        for counts, rival in (shifted, plain), (shifted / shifted[0], plain / plain[0]):
            whole = np.rint(counts)
            errors, slack = abs(counts - whole), np.minimum(0.025 * whole, 0.09)  # for rounding
            fits = (errors < slack).all() and (np.diff(whole) > 0).all()
            if fits and 2 * errors.sum() < abs(rival - whole).sum():
                return floor
    return None


def _end_in_nine(values: np.ndarray) -> np.ndarray:
    cents = np.rint(np.abs(values) * 100)
    return np.isin(cents % 100, (99, 95, 49)) | (cents % 1000 == 900)


def _run(values: np.ndarray) -> int:
    """How many of the first values could be codes."""
    known = (at for at, value in enumerate(values[:20]) if value not in _CODES | _BESIDE)
    return next(known, min(len(values), 20))


def _apart(values: np.ndarray, counts: np.ndarray, run: int, sign: int) -> int:
    """How many of the last `run` values stand apart. For the low end they come negated."""
    for size in range(min(run, len(values) - 2), 0, -1):
        codes, rest, times = values[-size:], values[:-size], counts[-size:].sum()
        if not _CODES.intersection(sign * codes) or codes[0] < 0:
            continue
        steps, gap = np.diff(rest), codes[0] - rest[-1]
        unit, few = steps[-_FEW_LEVELS:].min(), len(rest) <= _FEW_LEVELS
        designed = few and counts[:-size].sum() >= 3 * len(rest) and (steps != 1).any()
        if designed and _is_off_grid(codes, rest):
            return size
        if sign < 0 and rest[-1] <= 0 and not (designed and -codes[0] in rest):
            # Negative codes among amounts: had these been real, others would lie between.
            slots = codes[0] / min(unit, 1) if codes[0] >= 7 else 1
            if codes[0] < 7 and not few:
                # In a measurement, -1 shows by the values that it skips or by its pile.
                slots = np.clip(
                    codes[0] / unit, 10 if times > 5 * counts[:-size][-5:].max() else 1, 10
                )
            if counts.sum() >= _FEWEST_ROWS and times * np.log(slots) > np.log(80):
                return size
        if designed and gap <= 4 * steps.max():  # doses such as 1, 3 and 9
            continue
        if _gap_p_value(rest, counts[:-size], gap - unit, times, unit) < _ALPHA:
            return size
    return 0


def _is_off_grid(codes: np.ndarray, rest: np.ndarray) -> bool:
    """Whether all else is a multiple of a round step, as doses of 0, 25 and 50 are, but no code."""
    return len(rest) > 2 and not (rest % 2.5).any() and bool((np.abs(codes) % 2.5).all())


def _gap_p_value(
    rest: np.ndarray, counts: np.ndarray, gap: float, beyond: float, unit: float
) -> float:
    """The probability of so wide a gap, were the `beyond` rows the end of the others' tail.

    In an exponential tail, each spacing times the number of rows above it is an independent
    exponential of one scale, also if those rows were top-coded. The gap is set against the
    spacings just below it, with tied values spread evenly over their unit.
    """
    spacings = int(min(np.clip(beyond, 10, 100), counts.sum() - 1))
    if gap <= 1e-9 * unit or spacings < 1:
        return 1.0
    values, sizes = rest[::-1][: spacings + 1], counts[::-1][: spacings + 1]
    above, ranks = np.cumsum(sizes) - sizes, np.arange(spacings + 1)
    at = np.searchsorted(above, ranks, "right") - 1
    tail = values[at] - unit * (ranks - above[at]) / sizes[at]
    total = -np.diff(tail) @ (beyond + ranks[1:])
    return float((1 + gap * beyond / max(total, 1e-300)) ** -spacings)


def _spikes(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """Codes amid a measurement's values, off its grid or far commoner than any value but 0."""
    codes = np.isin(values, _SORTED) & ((values > 9) | (values < -1)) & (values == np.rint(values))
    others = counts[~codes & (values != 0)]
    if len(others) < 50:
        stepped = len(values) <= _FEW_LEVELS and counts.sum() >= _FEWEST_ROWS
        return (
            values[codes].tolist()
            if stepped and _is_off_grid(values[codes], values[~codes])
            else []
        )
    # At either end, a pile with close neighbours is a cap or a floor.
    codes[[0, -1]] = False
    return values[codes & (counts >= max(10, 0.02 * counts.sum(), 5 * others.max()))].tolist()
