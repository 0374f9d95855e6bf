"""Numbered arms that may be a dose. On a straight line both readings hold, and are given."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from whyfore.estimation.figures import figure, span
from whyfore.estimation.result import Estimate
from whyfore.query.effects import ESTIMANDS
from whyfore.query.syntax import Effect, Node

_REACH = 2.6  # standard errors
_OF_A_SLOPE = (
    *("value", "interval", "standard_error", "p_value", "possible"),
    *("curve", "draws", "_sensitivity", "unadjusted"),
)


def lies_on_a_line(query: Node, arms: Estimate) -> bool:
    """Whether one effect for each step is within sampling error of every arm's contrast."""
    if not isinstance(query, Effect) or ESTIMANDS[query.name].needs_arms:
        return False
    assert arms.frame is not None and arms.level is not None
    if ESTIMANDS[query.name].ratio_of or arms.frame.columns.get_loc("value") > 1:
        return False
    steps = np.arange(1, len(arms.frame) + 1)
    low, high = (arms.frame[end].to_numpy() / steps for end in ("low", "high"))
    known = np.isfinite(low + high)
    middle, reach = (low + high) / 2, (high - low) / 2 * _REACH / ndtri((1 + arms.level) / 2)
    return bool(known.any() and max((middle - reach)[known]) <= min((middle + reach)[known]) + 1e-9)


def with_slope(arms: Estimate, dose: Estimate) -> Estimate:
    """The arms' table, with the numbers of the answer that takes them as a dose."""
    if dose.value is None:
        return arms
    within = f" (confidence interval {span(dose.interval)})" if dose.interval else ""
    remark = f"They fit a straight line, with {figure(dose.value)} for each step{within}."
    fields = {name: getattr(dose, name) for name in _OF_A_SLOPE}
    notes = (*arms.notes, *dose.notes)
    return replace(arms, remarks=(remark, *arms.remarks), notes=notes, **fields)
