"""Designs whose covariate is missing more often where the outcome is high. The effect is 1."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import whyfore as wf


def panel(**cells):
    periods, units = np.indices(cells["Y"].shape)
    columns = {name: own.ravel() for name, own in {"t": periods, "u": units, **cells}.items()}
    return wf.read_table(pd.DataFrame(columns), unit="u", time="t")


def adoption(random, units=4000):
    z, t = random.normal(size=units), np.arange(4)[:, None]
    starts = np.where(random.random(units) < expit(z), random.choice([2, 3], units), 9)
    y = random.normal(size=units) + 0.7 * z * t + (t >= starts) + random.normal(size=(4, units))
    hidden = random.random(units) < expit(y[-1] - y[0] - 2) * np.where(starts < 9, 1, 0.1)
    table = panel(D=(t >= starts) * 1, Y=y, Z=np.tile(np.where(hidden, np.nan, z), (4, 1)))
    return table, {"query": "ATT(D, Y)", "adjust": ["Z"], "assume": "parallel-trends"}


def switching(random, units=3000):
    (a, b), (shock, noise) = 2 * random.normal(size=(2, units)), random.normal(size=(2, 4, units))
    d = random.random(shock.shape) < expit(shock + a / 3)
    y = d + (z := a + b + shock) + 2 * a + noise + random.normal(size=(4, 1))
    hidden = random.random(y.shape) < expit(2 * (y - y.mean(axis=0)) - 1)
    table = panel(D=d * 1, Y=y, Z=np.where(hidden, np.nan, z))
    return table, {"query": "ATE(D, Y)", "adjust": ["u", "Z"]}


def threshold(random, rows=60_000):
    s, (z, noise) = random.uniform(-1, 1, rows), random.normal(size=(2, rows))
    y = (s >= 0) + s + z + noise
    z[random.random(rows) < expit(2 * y - 2)] = np.nan
    design = {"assume": "continuity", "running": "S", "cutoff": 0}
    frame = pd.DataFrame({"S": s, "D": (s >= 0) * 1, "Y": y, "Z": z})
    return frame, {"query": "ATE(D, Y)", "adjust": ["Z"], **design}


@pytest.mark.parametrize("design", [adoption, switching, threshold])
def test_no_row_is_lost_to_a_covariate(design):
    table, options = design(np.random.default_rng(0))
    found = wf.estimate(table, **options)
    assert found.interval[0] < 1 < found.interval[1] and found.standard_error < 0.08
    assert found.rows_lost == 0
    assert found.missing == (None if design is threshold else "multiple-imputation")
    complete = wf.estimate(table, **options, missing="complete-case")
    assert complete.rows_lost and complete.interval[1] < 1
