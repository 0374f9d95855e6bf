"""An estimate, and what a reader needs in order to judge it."""

import html
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from whyfore.core.errors import (
    WhyforeError,
    as_names,
    counted,
    listed,
    require_between,
    require_choice,
    require_whole,
)
from whyfore.core.notes import Note
from whyfore.core.results import Result
from whyfore.estimation.figures import Figure, cases_in, figure, figure_in, probability, span
from whyfore.estimation.findings import Overlap, Refutation, Sensitivity
from whyfore.estimation.inference.intervals import Interval

if TYPE_CHECKING:
    from whyfore.estimation.conditional.heterogeneity import Heterogeneity
    from whyfore.estimation.conditional.policy import Policy
    from whyfore.estimation.designs.summary import StudyDesign
    from whyfore.estimation.diagnostics.source import Source
    from whyfore.estimation.efficient.plans import Plan
    from whyfore.estimation.efficient.targets import Target
    from whyfore.graph.graph import Graph
    from whyfore.identification.result import Identification

_FEW_CASES = 3
MEDIATION_LABELS = {
    "total": "Total effect",
    "NDE": "Natural direct effect (NDE)",
    "TIE": "Total indirect effect (TIE)",
    "TDE": "Total direct effect (TDE)",
    "NIE": "Natural indirect effect (NIE)",
    "interaction": "Mediated interaction",
    "proportion mediated": "Proportion mediated (TIE / total)",
}
ADDS_UP = (
    "total = NDE + TIE = TDE + NIE. The NDE and NIE each change one path with the other as under "
    "control; the TDE and TIE, with the other as under treatment. So NDE + NIE differs from the "
    "total by the mediated interaction: what the two paths do only together."
)


def _by_case(cases: list[Figure]) -> str:
    """A few cases in full, or else the two ends of many."""
    known = sorted((one for one in cases if one.value is not None), key=lambda one: one.value or 0)
    if not known:
        return f"is not identified in any of its {counted(len(cases), 'case')}"
    if len(cases) <= _FEW_CASES:
        return "is " + listed(f"{one} at {one.label}" for one in cases)
    ends = (f"{one} at {one.label}" for one in (known[0], known[-1]))
    return f"ranges from {' to '.join(ends)}, over {counted(len(known), 'case')}"


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Result):
    """The answer to a query from data. A field that does not apply is None or empty.

    Attributes:
        value: None when the graph does not fix one number, or when the answer is a `frame`.
        interval: the confidence interval, at `level`. With `bounds` or several `possible`
            effects it covers all of them. A weak instrument can give infinite ends.
        p_value: two-sided, against no effect. It is under 1 - `level` when the interval omits that.
        null: the value that means no effect: 0, or 1 for a ratio. None if this is no contrast.
        bounds: the least and the greatest value that the graph and data allow.
        possible: each distinct effect in the graph's class; None stands for "not identified".
            `alternatives` gives the same with their intervals and what each one supposes.
        rows, rows_lost: the observations used, and those left out for missing values.
        missing: what was done about missing values, such as "multiple-imputation"; else None.
        contrast: the estimand, in words.
        estimand: its short name where that is not the query, as for the effect on compliers.
        assumptions: what the answer rests on, as sentences.
        adjustment: the variables adjusted for; None when the method is not adjustment.
        unadjusted: the same contrast without adjustment, for comparison.
        balance: a frame of `variable`, `before` and `after`: standardised differences between
            the arms, before and after weighting.
        curve: for a numeric treatment, a frame of `dose`, `value`, `low` and `high`.
            For a design, its event study or its binned means. With a duration: `time`, `arm`,
            `value`, a simultaneous band from `low` to `high`, and `at_risk`.
        design: the diagnostics of a panel or a threshold.
        support: for a sustained treatment, a frame of `strategy`, `wave`, `units`, how many were
            still `following` it, their `effective` sample size, and what is `adjusted_for`.
        frame: for a query with free variables, a column for each, then `value`, `low`, `high`.
        draws: the effect over resampled graphs, their orientations and sampling error.
        graph: the graph that the answer was read from.
        premise, remarks: what `answer` supposes, and the sentences that end it.
    """

    query: str
    contrast: str
    method: str
    rows: int
    value: float | None = None
    interval: Interval | None = None
    level: float | None = None
    standard_error: float | None = None
    p_value: float | None = None
    bounds: Interval | None = None
    possible: tuple[float | None, ...] = ()
    alternatives: tuple[Figure, ...] = ()
    rows_lost: int = 0
    missing: str | None = None
    treatments: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    adjustment: tuple[str, ...] | None = None
    unadjusted: Figure | None = None
    overlap: Overlap | None = None
    balance: pd.DataFrame | None = None
    curve: pd.DataFrame | None = None
    frame: pd.DataFrame | None = None
    draws: tuple[float, ...] = ()
    graph: "Graph | None" = None
    premise: str | None = None
    remarks: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    estimand: str | None = None
    null: float | None = None
    design: "StudyDesign | None" = None
    _refute: Callable[[tuple[str, ...], tuple[str, ...], float], Refutation] | None = None
    support: pd.DataFrame | None = None
    _uses: tuple[tuple["Target", "Plan"], ...] = ()
    _identify: Callable[[], "Identification"] | None = None
    _source: "Source | None" = None
    _sensitivity: Callable[[], Sensitivity | None] | None = None
    _DERIVED = ("answer", "identification", "sensitivity", "arms", "mediation")

    @cached_property
    def sensitivity(self) -> Sensitivity | None:
        """How strong a hidden confounder would have to be, for a contrast by adjustment."""
        return self._sensitivity() if self._sensitivity else None

    @cached_property
    def arms(self) -> pd.DataFrame | None:
        """The mean outcome under each arm: a frame of `arm`, `value`, `low` and `high`."""
        return self._source and self._source.arms()

    @cached_property
    def mediation(self) -> pd.DataFrame | None:
        """With a natural effect, the total's parts: `effect`, `value`, `low` and `high`."""
        return self._source.mediation() if self._source and self.value is not None else None

    @property
    def propensity(self) -> "pd.Series | None":
        """Each used row's probability of the treated arm; with more than two, of its own."""
        return self._source and self._source.by_row("propensity")

    @property
    def weights(self) -> "pd.Series | None":
        """Each used row's inverse-probability weight, as in `balance`."""
        return self._source and self._source.by_row("weight")

    def refute(
        self,
        *,
        outcomes: str | Iterable[str] = (),
        exposures: str | Iterable[str] = (),
        alpha: float = 0.05,
        seed: int = 0,
    ) -> Refutation:
        """Repeat the analysis with a placebo treatment, and with the graph's negative controls.

        Args:
            outcomes: further columns that the treatment cannot affect.
            exposures: further columns that cannot affect the outcome.
            alpha: the probability, over all the checks together, of doubting a sound study.
        """
        require_between("alpha", alpha, 0, 1)
        require_whole("seed", seed)
        if self._refute:
            return self._refute(as_names(outcomes), as_names(exposures), alpha)
        return self._for("refute").refute(as_names(outcomes), as_names(exposures), alpha, seed)

    def effects(self, rows: Any = None) -> pd.DataFrame:
        """Each row's conditional average effect (CATE), as a frame of `effect`, `low` and `high`.

        It is a difference in means, given the covariates, and the interval is pointwise.

        Args:
            rows: new rows that have the covariates; by default, the table's own.
        """
        return self._for("effects").conditional.frame(rows)

    def heterogeneity(self, *, alpha: float = 0.05) -> "Heterogeneity":
        """Test whether the effect varies with the covariates, and find those that modify it.

        Args:
            alpha: the probability of naming any modifier when the effect is constant.
        """
        require_between("alpha", alpha, 0, 1)
        return self._for("heterogeneity").heterogeneity(alpha)

    def policy(
        self,
        cost: float = 0,
        depth: int = 2,
        *,
        budget: float | None = None,
        lower_is_better: bool = False,
        seed: int = 0,
    ) -> "Policy":
        """A short rule for whom to treat, chosen on half of the rows and valued on the others.

        Args:
            cost: of treating one row, in the outcome's units.
            depth: the most questions that the rule asks about a row, up to 3.
            budget: the largest share of the rows that may be treated.
            lower_is_better: the outcome is a harm, so the gain is its fall.
            seed: for the split of the rows.
        """
        return self._for("policy").policy(cost, depth, budget, lower_is_better, seed)

    def supports(self, method: str) -> bool:
        """Whether `effects`, `heterogeneity`, `policy` or `refute` applies. Nothing is fitted."""
        require_choice(method, ("effects", "heterogeneity", "policy", "refute"), "a method")
        if method == "refute" and self._refute:
            return True
        try:
            self._for(method)
        except WhyforeError:
            return False
        return True

    def _for(self, method: str) -> "Source":
        if self._source is None and method == "refute":
            raise WhyforeError(
                "Refutation needs an answer from one causal structure; direct the open edges, "
                "and estimate on that graph."
            )
        if self._source is None:
            raise WhyforeError(
                "Conditional effects need an answer by adjustment or an instrument, on one causal "
                "structure; give `adjust`, or a graph with no open edges, such as deci's `.graph`."
            )
        for note in self.notes if method != "refute" else ():
            if note.code in ("weak-instrument", "instruments-disagree"):
                raise WhyforeError(
                    f"{listed(note.variables)} cannot fix the average effect well, so still less "
                    "each row's; bring more rows, or a stronger and valid instrument."
                )
        self._source.require(method)
        return self._source

    @cached_property
    def identification(self) -> "Identification | None":
        """What `identify` says: the formula and its derivation, or why there is none."""
        try:
            return self._identify() if self._identify else None
        except WhyforeError:  # an estimator can serve where the engine refuses the graph
            return None

    @property
    def answer(self) -> str:
        """The answer as one sentence, then any that must be read with it."""
        return " ".join([self._finding, *self.remarks])

    @property
    def _finding(self) -> str:
        subject = f"if {self.premise}, {self.contrast}" if self.premise else self.contrast
        subject = subject[:1].upper() + subject[1:]
        within = (
            f" ({self._coverage} confidence interval {span(self.interval)})"
            if self.interval
            else ""
        )
        if self.frame is not None:
            return f"{subject} {_by_case(cases_in(self.frame))}."
        if self.value is not None:
            return f"{subject} is {figure(self.value)}{within}{self._caveat}."
        for note in (note for note in self.notes if note.code == "instruments-disagree"):
            rest = f" If one is valid, it is within {span(self.interval)}." if self.interval else ""
            names = listed(note.variables)
            return f"{subject} has no estimate: the instruments ({names}) disagree.{rest}"
        if len(self.possible) > 1:
            options = ("not identified" if one is None else figure(one) for one in self.possible)
            either = listed(dict.fromkeys(options), last="or")
            return f"{subject} is left open by the graph: it may be {either}{within}."
        if self.bounds is not None:
            return f"{subject} is not identified, but ranges from {span(self.bounds)}{within}."
        if any(note.code == "not-proved" for note in self.notes):
            return f"{subject} was not identified: no estimand was found."
        return f"{subject} is not identified: these data and this graph do not fix it."

    @property
    def _caveat(self) -> str:
        if not (self.overlap and self.overlap.violated):
            return ""
        caveat = (
            ", but only by extrapolation: the data cannot give it, as "
            f"{self.overlap.unsupported:.0%} "
            "of the rows have hardly any like rows in one arm (a positivity violation)"
        )
        effect = self.overlap.effect
        return f"{caveat}. Where the arms overlap, the effect is {effect}" if effect else caveat

    @property
    def _coverage(self) -> str:
        return f"{100 * (self.level or 0):g}%"

    def details(self) -> Mapping[str, str]:
        """The method, the rows and the diagnostics, in words."""
        lost = (
            f", after leaving out {self.rows_lost:,} with missing values" if self.rows_lost else ""
        )
        details = {"Method": self.method, "Rows": f"{self.rows:,}{lost}"}
        if self.p_value is not None:
            details["P-value, against no effect"] = probability(self.p_value)
        if self.adjustment is not None:
            details["Adjusted for"] = listed(self.adjustment, 12) or "nothing"
        limited = self.overlap.effect if self.overlap else None
        for one in filter(None, [*self.alternatives[:12], self.unadjusted, limited]):
            details[one.label] = str(one)
        if self.mediation is not None:
            for row in self.mediation.dropna(subset="value").to_dict("records"):
                details[MEDIATION_LABELS[row["effect"]]] = str(figure_in(row))
            details["How they add up"] = ADDS_UP
        if self.overlap:
            details["Overlap"] = self.overlap.summary
        if self.support is not None:
            last = self.support.groupby("strategy", sort=False).last()
            details["Support at the end"] = "; ".join(
                f"{row.following:,} of {row.units:,} units followed {row.Index} (effective sample "
                f"size {row.effective:,.0f})"
                for row in last.itertuples()
            )
        if self.sensitivity:
            details["Sensitivity"] = self.sensitivity.summary
        return {**details, **(self.design.details if self.design else {})}

    def describe(self) -> str:
        lines = [self.answer, *(f"  {name}: {text}" for name, text in self.details().items())]
        if self.frame is not None:
            lines.append(self.frame.to_string(index=False, max_rows=60, float_format=figure))
        return "\n".join(lines)

    def _html_body(self) -> str:
        items = "".join(
            f"<li>{html.escape(name)}: {html.escape(text)}</li>"
            for name, text in self.details().items()
        )
        table = "" if self.frame is None else self.frame.to_html(index=False, max_rows=60)
        return f"<p><b>{html.escape(self.answer)}</b></p><ul>{items}</ul>{table}"
