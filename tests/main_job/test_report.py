"""What the report leads with, and the paragraph on its methods."""

import re

import numpy as np
import pandas as pd
import pytest

import whyfore as wf


def study(covariates=2, rows=500):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, covariates))).add_prefix("Z")
    frame["X"] = 1 * (frame.Z0 + rng.logistic(size=rows) > 0)
    frame["M"] = frame.X + rng.normal(size=rows)
    frame["Y"] = frame.M + frame.Z0 + rng.normal(size=rows)
    return frame.assign(income=np.exp(rng.normal(10, 0.4, rows)).round(-1))


def head(analysis):
    return analysis.html().partition("<body>")[2].partition("</header>")[0]


def test_the_threats_come_with_the_answer():
    frame = study()
    frame.loc[::10, "Y"] = np.nan
    found = wf.analyze(frame, "ATE(X, Y)", adjust=["Z0"])
    assert f"{found.estimate.sensitivity.robustness_value:.1%}" in head(found)
    assert "missing at random" in head(found) and 'class="warning"' not in head(found)
    weak = wf.analyze(study(), "ATE(X, Y)", adjust=[], instrument="Z1")
    assert 'class="warning"' in head(weak) or "weak" in weak.estimate.answer


def test_the_users_constraints_are_named():
    knowledge = wf.Knowledge("X -> M", "Z1 -> Z0", [["Z*"], ["X"], ["M", "Y"]])
    found = wf.analyze(study(), method="pc", knowledge=knowledge, resamples=4)
    for text in found.html(), found.methods():
        assert "X → M was required" in text and "Z1 → Z0 was forbidden" in text
        assert "Z0 and Z1; then X; then M and Y" in text


def test_fifty_covariates_are_all_listed_and_drawn_as_one():
    names = [f"Z{place}" for place in range(50)]
    page = wf.analyze(study(50), "ATE(X, Y)", adjust=names).html()
    listed = re.search(r"Adjusted&nbsp;for</th><td>(.*?)</td>", page)[1]
    assert set(re.findall(r"Z\d+", listed)) == set(names)
    assert page.index("How far to trust it") < page.index(">50 covariates</text>")


def test_subgroups_are_headlined_by_their_figures():
    found = wf.analyze(study(), "ATE(X, Y | income)", adjust=["Z0"])
    frame = found.estimate.frame
    least, most = (frame.loc[at] for at in (frame.value.idxmin(), frame.value.idxmax()))
    pattern = rf"from {least.value:.3g} .* at income = {least.income:.0f} to {most.value:.3g} "
    assert re.search(pattern, found.estimate.answer)
    assert not re.search(r"\d{4}\.0\b", re.sub(r"<[^>]*>", " ", found.html()))


@pytest.mark.parametrize(
    ("query", "options", "cited", "not_cited"),
    [
        ("ATE(X, Y)", {"graph": "Z0 -> {X Y}; X -> Y"}, ["Rotnitzky", "Perković"], "Bartlett"),
        ("ATE(M, Y)", {"adjust": ["Z0"]}, ["Chernozhukov", "Cinelli"], "Perković"),
        ("NDE(X, Y, M)", {"adjust": ["Z0"]}, ["Tchetgen"], "Fulcher"),
        ("ATE(X, Y)", {"graph": "X -> M -> Y; X <-> Y"}, ["Fulcher"], "Rotnitzky"),
        ("ATE(M, Y)", {"adjust": ["Z0"], "instrument": "X"}, ["Anderson"], "Chernozhukov"),
        ("ATE(X, Y)", {"graph": "X -> Y; X <-> Y"}, [], "estimated"),
    ],
)  # fmt: skip
def test_the_methods_cite_the_estimator_that_ran(query, options, cited, not_cited):
    text, _, references = wf.analyze(study(), query, **options).methods().partition("\n\n")
    assert all(name in text and name in references for name in cited) and not_cited not in text
    for authors, year in re.findall(r"^(.*) \((\d{4})\)\. ", references, re.MULTILINE):
        assert f"{authors} {year})" in text
