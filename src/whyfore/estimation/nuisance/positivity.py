"""Positivity: strata in which an arm never occurs, so that the data hold no comparison there."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from whyfore.core.errors import WhyforeError
from whyfore.core.notes import Note
from whyfore.estimation.rows.data import Values, spelt
from whyfore.estimation.study import Study
from whyfore.stats.regression.ridge import FREE, Ridge, logistic

_LARGE, _NOTICEABLE = 0.05, 0.01  # shares of the population
_CHANCE = 1e-3
_RARE = 0.05  # no lower propensity score excuses a stratum, so a very full one is always refused
_CROSSING = 0.15  # of an arm, on the other arm's side of a threshold
_JUMP, _NEIGHBOURS = 0.6, 15  # in an arm's share, between at least so many rows on each side


class PositivityViolation(WhyforeError):
    """The answer needs a stratum that has no rows. `variables` define it."""

    def __init__(self, reason: str, variables: Iterable[str] = ()) -> None:
        super().__init__(reason)
        self.note = Note("positivity-violation", reason, variables)


def truncation(size: float, share: float) -> float:
    """The least propensity score that is divided by: 5 / (√n ln n), less for a rare arm."""
    size = max(size, 30)
    return 5 / (math.sqrt(size) * math.log(size)) * min(2 * share, 1)


def require_arm(study: Study, arm: Values) -> np.ndarray:
    """The arm's rows. An arm with none is refused."""
    if not (rows := study.matching(arm)).any():
        raise PositivityViolation(
            f"No usable row has {spelt(arm)}, so the data say nothing about it; bring such rows.",
            dict(arm),
        )
    return rows


def missing_stratum(
    study: Study, arm: Values, covariates: Sequence[str], population: np.ndarray
) -> Note | None:
    """Refuse an arm's absence from a stratum that matters. Else name one it is absent from, if any.

    A small stratum can lack an arm by chance, and a regression bridges it safely. A large one, or
    one too full for chance to explain, would rest on the regression's shape alone.
    """
    discrete = [name for name in covariates if study.data.labels(name)]
    member = require_arm(study, arm)
    overall = min(study.counts @ member / study.counts.sum(), 1 - 1e-12)
    small, draws = None, study.assignments(member)
    for names in [[name] for name in discrete] + [discrete] * (len(discrete) > 1):
        strata = study.strata(names)
        shares = np.bincount(strata, study.weights * population) / (study.weights @ population)
        lacking = np.where(np.bincount(strata, member) == 0, shares, 0)
        if not lacking.any():
            continue
        sizes, least = np.bincount(strata, draws), math.log(_CHANCE / np.count_nonzero(shares))
        telling = (lacking >= _NOTICEABLE) & (sizes * math.log1p(-overall) < least)
        if telling.any() and len(names) > 1:
            scores = _main_effects(study, names, strata, member, draws)
            telling &= sizes * np.log1p(-scores.clip(min(_RARE, overall), overall)) < least
        tabular = len(discrete) == len(covariates)
        refused = telling | (tabular & (lacking >= _LARGE))
        rows = strata == (lacking * refused if refused.any() else lacking).argmax()
        labels = (
            (name, study.data.labels(name)[int(study.values(name)[rows][0])]) for name in names
        )
        sentence = f"No row with {spelt(labels)} has {spelt(arm)}"
        if refused.any():
            raise PositivityViolation(
                f"{sentence}, so positivity fails: the data hold no comparison in that stratum; "
                "bring such rows, or ask about a subgroup without it."
                + threshold_advice(study, member, covariates),
                [*names, *dict(arm)],
            )
        if tabular or len(names) == 1:
            told = f"{sentence}; such small strata borrow from similar ones."
            small = small or Note("sparse-stratum", told, [*names, *dict(arm)])
    return small


def _main_effects(
    study: Study, names: Sequence[str], strata: np.ndarray, member: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """Each stratum's propensity score, by a logistic regression with no interaction.

    Ordinary confounders add up to a low score in some strata, which chance then empties.
    """
    sizes, first = np.bincount(strata, draws), np.unique(strata, return_index=True)[1]
    fit = Ridge(np.bincount(strata, draws * member) / sizes, sizes, binary=True)
    for name in names:
        codes = study.values(name)[first].astype(np.intp)
        common = np.flatnonzero(np.bincount(codes, sizes) >= _NOTICEABLE * sizes.sum())
        fit.add(1.0 * (common[:, None] == codes), [FREE] * len(common), [1.0] * len(common))
    fit.solve(0.1)
    return logistic(fit.coefficients @ fit.design)


def evident_threshold(scores: np.ndarray, member: np.ndarray) -> tuple[float, float] | None:
    """The score at which the arm's share jumps, and the share of rows that cross it."""
    values, places = np.unique(scores, return_inverse=True)
    if len(values) < 3 or member.all() or not member.any():
        return None
    below = [np.cumsum(np.bincount(places, own))[:-1] / own.sum() for own in (member, ~member)]
    gaps = np.abs(below[0] - below[1])
    low, high = values[(at := int(gaps.argmax())) : at + 2]
    if (crossing := float(1 - gaps[at]) / 2) > _CROSSING:
        return None
    # Arms that merely lie far apart mix where they meet.
    sizes, own = np.bincount(places), np.bincount(places, member)
    near = max(math.sqrt(min(member.sum(), (~member).sum())), _NEIGHBOURS)
    shares = []
    for side in slice(at, None, -1), slice(at + 1, None):
        end = np.searchsorted(np.cumsum(sizes[side]), near) + 1
        shares.append(own[side][:end].sum() / sizes[side][:end].sum())
    if abs(shares[0] - shares[1]) < _JUMP:
        return None
    # The roundest number between the two sides is the likeliest rule.
    rounded = (np.floor(high * 10.0**digits) / 10.0**digits for digits in range(-9, 13))
    return float(next((one for one in rounded if one > low), high)) + 0.0, crossing


def threshold_advice(study: Study, member: np.ndarray, covariates: Sequence[str]) -> str:
    """A sentence that names the design, if one covariate's cutoff all but decides the arm."""
    if study.data.sources:  # the arms may be two populations, and no design takes several sources
        return ""
    numeric = [name for name in covariates if study.data.table.schema[name].is_numeric]
    found = {n: evident_threshold(study.data.numbers(n)[study.rows], member) for n in numeric}
    for _, name, cutoff in sorted((own[1], name, own[0]) for name, own in found.items() if own):
        return (
            f" The treatment changes where {name} reaches {cutoff:.10g}, which is a regression "
            f'discontinuity design: for the effect there, use assume="continuity", '
            f'running="{name}", cutoff={cutoff:.10g}.'
        )
    return ""
