"""Post-nonlinear models (Zhang and Hyvärinen 2009, arXiv:1205.2599): y = g(f(causes) + noise).

As in the paper, f is any smooth function, and the inverse of the monotone g minimises the mutual
information of causes and noise, which is to maximise the likelihood under a learned noise density.
Splines and a kernel density take the place of its networks. The model is blind to monotone changes
of any variable, so each is first replaced by its normal scores.
"""

from dataclasses import replace

import numpy as np

from whyfore.core.errors import require_between
from whyfore.discovery.functional.pipeline import learn_from_noise
from whyfore.discovery.functional.resit import learn_by_residuals
from whyfore.discovery.learner import Found, Problem
from whyfore.stats.ranks import normal_scores


def learn(problem: Problem, *, alpha: float = 0.01) -> Found:
    require_between("alpha", alpha, 0, 1)

    def fit(part: Problem) -> Found:
        knots = np.linspace(-2.5, 2.5, min(int(1.5 * part.sample.size ** (1 / 3)), 20))
        return learn_by_residuals(replace(part, sample=normal_scores(part.sample)), knots, alpha)

    return learn_from_noise(problem, fit)
