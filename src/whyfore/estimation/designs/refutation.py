"""Refuting a design: its own tests, and the same analysis of outcomes that it cannot affect."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from whyfore.core.errors import WhyforeError
from whyfore.estimation.designs.request import Request
from whyfore.estimation.findings import Refutation
from whyfore.estimation.result import Estimate
from whyfore.graph.window import series_of
from whyfore.query.syntax import Effect
from whyfore.stats.multiplicity import holm


def refute(
    design: Callable[[Request], Estimate | None],
    request: Request,
    tests: Mapping[str, float],
    adjustment: Sequence[str],
    outcomes: Sequence[str],
    exposures: Sequence[str],
    alpha: float,
) -> Refutation:
    if exposures:
        raise WhyforeError("This design has no negative-control exposure; name `outcomes` instead.")
    assert isinstance(request.query, Effect)
    rows = [("test for", name, np.nan, np.nan, np.nan, p_value) for name, p_value in tests.items()]
    for name in outcomes:
        query = replace(request.query, treatment=series_of(request.query.treatment), outcome=name)
        others = [one for one in dict.fromkeys(map(series_of, adjustment)) if one != name]
        asked = {"query": replace(query, outcome_levels=()), "graph": None, "adjust": others}
        found = design(replace(request, level=1 - alpha, **asked))  # type: ignore[arg-type]
        assert found is not None and found.interval is not None
        rows.append(("negative-control outcome", name, found.value, *found.interval, found.p_value))  # type: ignore[arg-type]
    frame = pd.DataFrame(rows, columns=["check", "variable", "value", "low", "high", "p_value"])
    frame["adjusted_p_value"] = holm(frame["p_value"].to_numpy(float))
    frame["rejected"] = frame["adjusted_p_value"] < alpha
    verdicts = "Passed: nothing was found.", "Failed: the design's assumption is in doubt."
    frame["verdict"] = [verdicts[failed] for failed in frame["rejected"].tolist()]
    return Refutation(frame, bool(frame["rejected"].any()), alpha, ())
