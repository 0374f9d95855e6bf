"""Additive noise models (Hoyer et al. 2009; Peters et al. 2014, arXiv:1309.6779), by RESIT.

The effect is any smooth function of its causes plus independent noise. Outside the linear Gaussian
case, such a model almost never holds in both directions.
"""

import numpy as np

from whyfore.core.errors import require_between
from whyfore.discovery.functional.pipeline import learn_from_noise
from whyfore.discovery.functional.resit import learn_by_residuals
from whyfore.discovery.learner import Found, Problem


def learn(problem: Problem, *, alpha: float = 0.01) -> Found:
    require_between("alpha", alpha, 0, 1)
    return learn_from_noise(problem, lambda part: learn_by_residuals(part, np.empty(0), alpha))
