"""What an estimate's diagnostics found: overlap, sensitivity and refutation."""

import math
from dataclasses import dataclass

import pandas as pd

from whyfore.core.errors import counted
from whyfore.core.notes import Note
from whyfore.core.results import Result
from whyfore.estimation.figures import Figure, figure_in


@dataclass(frozen=True)
class Overlap:
    """Whether the arms are comparable: histograms of the first arm's propensity score.

    Attributes:
        arms: the arms in words, such as "qsmk = 1" and "qsmk = 0".
        edges: the bins' edges, from 0 to 1.
        shares: for each arm, the share of its rows in each bin.
        effective_rows: for each arm, the effective sample size under its weights.
        unsupported: the share of the population that lies beyond nearly all rows of one arm.
        effect: the contrast where the arms overlap (the ATO), if overlap is not good.
        verdict: "good", "fair" or "poor"; `summary` says why, in a sentence.
    """

    arms: tuple[str, ...]
    edges: tuple[float, ...]
    shares: tuple[tuple[float, ...], ...]
    effective_rows: tuple[float, ...]
    verdict: str
    summary: str
    unsupported: float = 0.0
    effect: Figure | None = None

    @property
    def violated(self) -> bool:
        """Whether positivity fails in practice, so that the estimate is partly a guess."""
        return self.verdict == "poor" and self.unsupported > 0.1


@dataclass(frozen=True)
class Benchmark:
    """The most that an unmeasured confounder as strong as one of the covariates could do.

    Attributes:
        treatment_share, outcome_share: how much of each residual variance it would explain.
        value: the difference in means, once that confounder is adjusted for.
    """

    variable: str
    treatment_share: float
    outcome_share: float
    value: float


@dataclass(frozen=True)
class Sensitivity:
    """How strong a hidden confounder would have to be to explain the effect away.

    Attributes:
        robustness_value: the share of the residual variance of both treatment and outcome that it
            must explain. `robustness_value_interval` is the share that brings the interval to 0.
        e_value, e_value_interval: the same as risk ratios with both treatment and outcome.
        scale: a confounder that explains shares a of the treatment and b of the outcome can bias
            the effect by up to `scale * sqrt(a * b / (1 - a))`.
        benchmark: the bound from the strongest covariate.
    """

    robustness_value: float
    robustness_value_interval: float | None
    e_value: float
    e_value_interval: float | None
    scale: float
    summary: str
    benchmark: Benchmark | None = None


@dataclass(frozen=True, repr=False, eq=False)
class Refutation(Result):
    """Checks that should each find no effect.

    Attributes:
        tests: a row for each, with check, variable, value, low, high, p_value, adjusted_p_value
            (Holm's), rejected and verdict. One that could not be run has no numbers.
        rejected: whether any failed.
        alpha: at most this share of sound studies fails any.
    """

    tests: pd.DataFrame
    rejected: bool
    alpha: float
    notes: tuple[Note, ...]
    _DERIVED = ("verdict",)

    @property
    def verdict(self) -> str:
        """The outcome in one sentence."""
        if not (ran := self.tests["p_value"].count()):
            return "No check could be run on these data."
        failed = f"{self.tests['rejected'].sum()} of {counted(ran, 'check')} failed"
        return f"The estimate is {'in doubt' if self.rejected else 'not refuted'}: {failed}."

    def describe(self) -> str:
        lines = [self.verdict]
        for row in self.tests.to_dict("records"):
            lines.append(f"  {row['check'].capitalize()} {row['variable']}")
            if not math.isnan(row["value"]):
                lines[-1] += f": {figure_in(row)}, adjusted p = {row['adjusted_p_value']:.2g}"
            lines.append(f"    {row['verdict']}")
        return "\n".join(lines)
