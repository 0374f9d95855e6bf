"""What a reader must know before quoting an answer."""

from collections.abc import Iterator

from whyfore.core.errors import counted, listed
from whyfore.report.findings import Findings

# The notes that are evidence against the answer, and those that say what it leans on.
_ALARMS = (
    *("weak-instrument", "weak-first-stage", "manipulation", "covariate-jumps", "one-cluster"),
    *("earlier-trends-differ", "heavy-censoring", "poor-support", "extrapolation", "graph-misfit"),
    *("missingness-predicted", "time-order-needed", "resamples-not-identified", "not-converged"),
    *("staggered-adoption", "out-of-range", "dependent-residuals", "few-rows", "sources-differ"),
)
_CAUTIONS = (
    *("absent-edge-supposed", "search-not-covered", "often-missing", "missing-stratum"),
    *("outliers", "duplicate-rows", "hidden-cause", "hidden-factor", "pooled-population"),
    *("trial-in-cohort", "change-point", "links-differ"),
)


def alarms(found: Findings) -> list[str]:
    """What the data hold against the answer."""
    estimate, check, told = found.estimate, found.check, []
    if estimate and check is not None and check.rejected and not check.harmless:
        told.append(
            "The data contradict the graph on which this answer rests; see the tests below."
        )
    if estimate and estimate.overlap and estimate.overlap.verdict == "poor":
        compared = listed(estimate.overlap.arms)
        told.append(f"The rows with {compared} overlap poorly, so this answer rests on few rows.")
    headline = estimate.answer if estimate else ""
    return told + [note for note in found.notes if note.code in _ALARMS and note not in headline]


def cautions(found: Findings) -> Iterator[str]:
    """What could make the answer wrong, though the data cannot show it."""
    if (estimate := found.estimate) is not None:
        if estimate.sensitivity:
            yield (
                "An unmeasured confounder would explain it away if it accounted for "
                f"{estimate.sensitivity.robustness_value:.1%} of the residual variance of both "
                "treatment and outcome (the robustness value)."
            )
        elif estimate.design:
            yield f"The data can test this only in part. {estimate.assumptions[0]}"
        elif estimate.treatments and (estimate.value is not None or estimate.frame is not None):
            yield "It rests on the assumptions listed below, which the data can test only in part."
        if found.discovery:
            yield "The graph was learned from these same rows, and may have wrong or missing edges."
        if estimate.rows_lost:
            yield f"It leaves out {counted(estimate.rows_lost, 'row')} with missing values."
        elif found.codes & {"missing-outcome", "multiple-imputation"}:
            yield "Missing values were taken to be missing at random, which no test can show."
    yield from (note for note in found.notes if note.code in _CAUTIONS)
