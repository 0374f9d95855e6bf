"""DECI, deep end-to-end causal inference (Geffner et al. 2022, arXiv:2202.02195).

One ELBO trains a nonlinear additive noise model (`network.py`) and a variational posterior over
graphs (`elbo.py`), under a prior that favours sparse DAGs. The noise is Gaussian, or a learned
spline of a Gaussian. Discrete variables get their levels' logits.

Departures: the networks are smaller, their weights have a Gaussian prior, and their messages are
centred; training uses the relaxed Gumbel-softmax graphs rather than their straight-through
roundings, several in each step; it is annealed and of fixed length (`fit.py`); and it uses the
complete cases, with no imputation.
"""

import numpy as np

from whyfore.core.errors import WhyforeError, listed, require_choice, require_whole
from whyfore.core.notes import Note
from whyfore.core.progress import task
from whyfore.discovery.continuous.deci.elbo import Prior, draw_graph, edge_probabilities
from whyfore.discovery.continuous.deci.fit import ROUNDS, fit
from whyfore.discovery.continuous.deci.model import DeciModel
from whyfore.discovery.continuous.fitting import require_not_negative, strongest_dag
from whyfore.discovery.continuous.neural.cache import cached_compilation
from whyfore.discovery.continuous.neural.training import NeuralFitting
from whyfore.discovery.learner import Found, Problem

NOISES = ("spline", "gaussian")
DRAWS = 100
MOST_LEVELS = 50
_CONFIDENCE_NOTE = Note(
    "overconfident-posterior",
    "deci's posterior is surer than the data warrant, also of directions that they cannot show; "
    "`resamples` gives probabilities that are better calibrated.",
)


@cached_compilation()
def learn(
    problem: Problem,
    *,
    scale: str = "standard",
    noise: str = "spline",
    sparsity: float | None = None,
    threshold: float = 0.5,
    hidden: int = 16,
    steps: int = 100,
    restarts: int = 0,
) -> Found:
    """Fit DECI. The graph holds the edges whose probability is above `threshold`.

    Args:
        sparsity: the log-likelihood that an edge must gain. By default 20, or 0.004 for each row
            if that is more, as minibatches cannot measure a smaller gain.
        steps: the length of each of the rounds of training.
        restarts: further fits from other starts; the one with the best ELBO is kept.
    """
    run = NeuralFitting(problem, "deci", scale, hidden, steps, categories=True, experiments=True)
    require_whole("restarts", restarts)
    require_choice(noise, NOISES, "a kind of noise")
    names, rows, required = problem.sample.names, run.rows, run.required
    if many := [name for name, levels in zip(names, rows.levels) if levels > MOST_LEVELS]:
        raise WhyforeError(f"deci takes up to {MOST_LEVELS} levels; merge some of {listed(many)}.")
    sparsity = max(20, 0.004 * rows.size) if sparsity is None else sparsity
    require_not_negative(sparsity=sparsity, threshold=threshold)
    if threshold >= 1:
        raise WhyforeError(f"deci's threshold is a probability; give one below 1, not {threshold}.")

    prior = Prior(run.allowed & ~required, required, sparsity / rows.size)
    with task("Fitting deci", ROUNDS * (1 + restarts)) as work:
        fits = (fit(run, prior, noise == "spline", work) for _ in range(1 + restarts))
        weights, _ = min(fits, key=lambda fitted: fitted[1])

    posterior = edge_probabilities(np, weights, prior.free) + required
    draws = [draw_graph(weights, prior, run.rng) for _ in range(DRAWS)]
    dags = [strongest_dag(posterior * draw, 0, required) for draw in draws]
    graphs = tuple(map(run.graph, dags))
    cyclic = sum((dag != draw).any() for dag, draw in zip(dags, draws))
    text = (
        f"deci did not converge: {cyclic} of {DRAWS} graphs drawn from its posterior had a cycle, "
        "and lost its least likely edge. Raise `steps`."
    )
    run.notes += [_CONFIDENCE_NOTE] + [Note("not-converged", text)] * int(cyclic > DRAWS / 5)
    dag = strongest_dag(posterior, threshold, required)
    likely = [(*pair, p) for pair, p in run.by_edge(posterior >= 0.001, posterior).items()]
    return run.found(
        run.graph(dag),
        posterior,
        "probability",
        probabilities=run.by_edge(dag, np.minimum(posterior + posterior.T, 1)),
        graphs=graphs,
        model=DeciModel(names, graphs, weights, rows),
        details={"rows": rows.size, "arrow_probabilities": likely},
    )
