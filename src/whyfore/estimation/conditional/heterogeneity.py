"""Whether the effect varies, with what, and by how much."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError, listed
from whyfore.core.notes import Note
from whyfore.core.results import Result
from whyfore.estimation.conditional.covariates import coded
from whyfore.estimation.conditional.model import EffectModel
from whyfore.estimation.conditional.modifiers import FEWEST, Modifiers, limits_of
from whyfore.estimation.figures import figure, figure_in, probability

_MOST_GROUPS, _BANDS, _MOST_SORTED = 8, 50, 50_000


@dataclass(frozen=True, repr=False, eq=False)
class Heterogeneity(Result):
    """Whether the effect varies with the covariates.

    Attributes:
        p_value: against a constant effect, as a difference in means.
        frame: the effect modifiers, in the order found, each tested given those before: `variable`,
            `p_value`, `adjusted_p_value`, the `least` and `most` of its groups' effects, and the
            `partner` with which it acts, if it shows only so. It is empty if none is found.
        tests: every covariate's own test: `variable`, `p_value`, `adjusted_p_value`, `modifier`.
        groups: the average `effect` in each `group` of each modifier, with `low` and `high`.
        distribution: the rows' effects in rising order, averaged in bands, at each band's `share`.
        average: the mean of those effects.
    """

    contrast: str
    p_value: float
    alpha: float
    level: float
    average: float
    frame: pd.DataFrame
    tests: pd.DataFrame
    groups: pd.DataFrame
    distribution: pd.DataFrame
    notes: tuple[Note, ...]
    _DERIVED = ("verdict",)

    @property
    def verdict(self) -> str:
        """The finding in one sentence."""
        p = f"(p {'= ' * (self.p_value >= 1e-4)}{probability(self.p_value)})"
        if self.p_value >= self.alpha:
            return f"These data do not show that {self.contrast} varies {p}."
        subject = self.contrast[0].upper() + self.contrast[1:]
        if self.frame.empty:
            return f"{subject} varies {p}, but no one variable stands out."
        return f"{subject} varies {p}, with {listed(self.frame['variable'], 12)}."

    def describe(self) -> str:
        lines = [self.verdict]
        for row in self.frame.to_dict("records"):
            partner = f", together with {row['partner']}" * bool(row["partner"])
            lines.append(f"  {row['variable']}{partner}")
            own = self.groups[self.groups["variable"] == row["variable"]]
            for group in own.rename(columns={"effect": "value"}).to_dict("records"):
                lines.append(f"    {group['group']}: {figure_in(group)}")
        if self.p_value < self.alpha:
            ends = np.interp([0.1, 0.9], self.distribution["share"], self.distribution["effect"])
            lines.append(f"  80% of the fitted effects are {figure(ends[0])} to {figure(ends[1])}.")
        return "\n".join(lines)


def heterogeneity_of(model: EffectModel, alpha: float) -> Heterogeneity:
    if not (names := model.names):
        raise WhyforeError(
            "This answer has no covariates with which the effect could vary; name some in "
            "`adjust`, or draw them as causes of the outcome."
        )
    p_value, found, singles = Modifiers(model.learners).select(alpha)
    values = coded(model.data, names, model.study.used)
    lines, groups = {}, list[tuple]()
    for one in found:
        for column, partner in zip(one.columns, one.columns[::-1]):
            if column not in lines:
                own = list(_groups(model, names[column], values[:, column]))
                effects, groups = [group[3] for group in own] or [math.nan], groups + own
                beside = names[partner] * (partner != column)
                ends = min(effects), max(effects)
                lines[column] = names[column], one.p_value, one.adjusted, *ends, beside
    tested = ["variable", "p_value", "adjusted_p_value"]
    tests = [(names[c], p, adjusted, c in lines) for adjusted, p, (c,) in sorted(singles)]
    distribution = _distribution(model, values)
    return Heterogeneity(
        str(model.comparison),
        p_value,
        alpha,
        model.level,
        float(distribution["effect"].mean()),
        pd.DataFrame(list(lines.values()), columns=[*tested, "least", "most", "partner"]),
        pd.DataFrame(tests, columns=[*tested, "modifier"]),
        pd.DataFrame(groups, columns=["variable", "group", "rows", "effect", "low", "high"]),
        distribution,
        model.notes,
    )


def _groups(model: EffectModel, name: str, cells: np.ndarray) -> Iterator[tuple]:
    study, seen = model.study, ~np.isnan(cells)
    if labels := model.data.labels(name):
        sizes = np.bincount(cells[seen].astype(np.intp), study.counts[seen])
        common = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_GROUPS])
        parts = {f"{name} = {labels[code]}": cells == code for code in common}
    else:
        limits, parts = limits_of(cells[seen], study.weights[seen], 4).tolist(), {}
        for low, high in zip([-math.inf, *limits], [*limits, math.inf]):
            label = f"{low:.15g} < " * (low > -math.inf) + f"{name} ≤ {high:.15g}"
            parts[label if high < math.inf else f"{name} > {low:.15g}"] = (low < cells) & (
                cells <= high
            )
    for label, inside in parts.items():
        if (rows := round(study.counts @ inside)) >= FEWEST:
            yield name, label, rows, *model.within(study, inside)


def _distribution(model: EffectModel, values: np.ndarray) -> pd.DataFrame:
    some = np.random.default_rng(0).permutation(len(values))[:_MOST_SORTED]
    ends = model.intervals(values[some])
    order = np.argsort(ends[0])
    weights = model.study.weights[some][order]
    reached, edges = np.append(0, weights.cumsum()) / weights.sum(), np.linspace(0, 1, _BANDS + 1)
    totals = [np.append(0, (own[order] * weights).cumsum()) / weights.sum() for own in ends]
    means = [np.diff(np.interp(edges, reached, own)) * _BANDS for own in totals]
    shares = edges[1:] - 0.5 / _BANDS
    return pd.DataFrame(dict(zip(("share", "effect", "low", "high"), [shares, *means])))
