"""Small simulated tables whose answers are known."""

import numpy as np
import pandas as pd

IN_SURVEY = 1 + 4 * 0.8


def cohort():
    """The drug adds 2 for the frail half, and nothing for the others. Age confounds it."""
    random = np.random.default_rng(0)
    age, noise, other = random.normal(size=(3, 600))
    frail, drug = random.permutation(600) % 2, (age + random.logistic(size=600) > 0).astype(int)
    columns = {"age": age, "frail": frail, "earlier": age + other, "drug": drug}
    return pd.DataFrame(columns | {"relief": age + 2 * frail * drug + noise / 2}).round(3)


def panel():
    """Two cohorts of towns adopt a law that adds 3, and a third never does."""
    random = np.random.default_rng(0)
    town, year = np.divmod(np.arange(60 * 8), 8)
    law = (year >= np.array([3, 5, 99])[town % 3]).astype(int)
    jobs = 2 * (town % 3) + year + 3 * law + random.normal(size=len(town)) / 2
    return pd.DataFrame({"town": town, "year": 2010 + year, "law": law, "jobs": jobs.round(3)})


def trial_and_survey():
    """The effect is 1 + 4 Z. Z is 1 in 30% of the trial, and in 80% of the survey."""
    random = np.random.default_rng(0)
    z, x = (random.random((2, 600)) < [[0.3], [0.5]]).astype(int)
    trial = pd.DataFrame({"Z": z, "X": x, "Y": x * (1 + 4 * z) + random.normal(size=600)})
    return trial.round(3), pd.DataFrame({"Z": (np.arange(500) < 400).astype(int)})


def outage():
    """In the last 40 rows the queue's own mechanism adds 4."""
    load, queue, delay = np.random.default_rng(0).normal(size=(3, 340))
    queue += load + 4 * (is_bad := np.arange(340) >= 300)
    columns = {"load": load, "queue": queue, "delay": queue + delay}
    return pd.DataFrame(columns).round(3).assign(week=np.where(is_bad, "bad", "usual"))
