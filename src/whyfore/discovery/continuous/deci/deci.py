"""DECI, deep end-to-end causal inference (Geffner et al. 2022, arXiv:2202.02195).

One ELBO trains a nonlinear additive noise model (`network.py`) and a variational posterior over
graphs (`elbo.py`), under a prior that favours sparse DAGs. The noise is Gaussian, or a learned
spline of a Gaussian. Discrete variables get their levels' logits.

Departures: the posterior is an equal mixture of several chains, each with networks of its own and
started from a graph of the order search (`starts.py`), since one chain settles on one mode. The
networks are smaller, their weights have a Gaussian prior, and their messages are centred; training
uses the relaxed Gumbel-softmax graphs rather than their straight-through roundings, several in each
step; it is of fixed length (`fit.py`); and it uses the complete cases, with no imputation.
"""

from itertools import islice

import numpy as np

from whyfore.core.errors import WhyforeError, listed, require_choice, require_whole
from whyfore.core.notes import Note
from whyfore.core.progress import task
from whyfore.discovery.continuous.deci.elbo import Prior, draw_graph, edge_probabilities
from whyfore.discovery.continuous.deci.fit import ROUNDS, fit
from whyfore.discovery.continuous.deci.model import Chain, DeciModel
from whyfore.discovery.continuous.deci.starts import starts
from whyfore.discovery.continuous.fitting import require_not_negative, strongest_dag
from whyfore.discovery.continuous.neural.cache import cached_compilation
from whyfore.discovery.continuous.neural.training import NeuralFitting
from whyfore.discovery.learner import Found, Problem

NOISES = ("spline", "gaussian")
DRAWS = 100
MOST_LEVELS = 50
_MOST_READ = 200_000
_ONE_CHAIN_NOTE = Note(
    "overconfident-posterior",
    "One chain settles on one mode, so deci's posterior is surer than the data warrant; raise "
    "`restarts`.",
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
    restarts: int = 7,
) -> Found:
    """Fit DECI. The graph joins each pair whose probability is above `threshold`.

    Args:
        sparsity: the log-likelihood that an edge must gain; by default 1.5 ln n.
        steps: the length of each of the rounds of training.
        restarts: further chains, each from another start.
    """
    run = NeuralFitting(problem, "deci", scale, hidden, steps, categories=True, experiments=True)
    require_whole("restarts", restarts)
    if restarts >= DRAWS:
        raise WhyforeError(f"deci takes up to {DRAWS - 1} restarts; ask for fewer.")
    require_choice(noise, NOISES, "a kind of noise")
    names, rows, required = problem.sample.names, run.rows, run.required
    if many := [name for name, levels in zip(names, rows.levels) if levels > MOST_LEVELS]:
        raise WhyforeError(f"deci takes up to {MOST_LEVELS} levels; merge some of {listed(many)}.")
    if sparsity is None:  # past the rows that a chain reads, a longer table shows it no more
        sparsity = 1.5 * np.log(rows.size) * max(1, rows.size / _MOST_READ)
    require_not_negative(sparsity=sparsity, threshold=threshold)
    if threshold >= 1:
        raise WhyforeError(f"deci's threshold is a probability; give one below 1, not {threshold}.")

    prior = Prior(run.allowed & ~required, required, sparsity / rows.size)
    with task("Fitting deci", ROUNDS * (1 + restarts)) as work:
        begun = islice(starts(problem, rows, run.rng), 1 + restarts)
        chains = tuple(fit(run, prior, start, noise == "spline", work) for start in begun)

    own = [edge_probabilities(np, weights, prior.free) + required for weights in chains]
    posterior, owners = np.mean(own, axis=0), np.arange(DRAWS) % len(chains)
    draws = [draw_graph(chains[owner], prior, run.rng) for owner in owners]
    dags = [strongest_dag(own[owner] * draw, 0, required) for owner, draw in zip(owners, draws)]
    graphs = tuple(map(run.graph, dags))
    cyclic = sum((dag != draw).any() for dag, draw in zip(dags, draws))
    text = (
        f"deci did not converge: {cyclic} of {DRAWS} graphs drawn from its posterior had a cycle, "
        "and lost its least likely edge. Raise `steps`."
    )
    run.notes += [_ONE_CHAIN_NOTE] * (not restarts)
    run.notes += [Note("not-converged", text)] * int(cyclic > DRAWS / 5)
    # Chains that agree on an edge but not on its direction must not lose it.
    joined = np.minimum(posterior + posterior.T, 1)
    dag = strongest_dag(posterior * (joined > threshold), 0, required)
    likely = [(*pair, p) for pair, p in run.by_edge(posterior >= 0.001, posterior).items()]
    return run.found(
        run.graph(dag),
        posterior,
        "probability",
        probabilities=run.by_edge(dag, joined),
        graphs=graphs,
        model=DeciModel(names, graphs, tuple(Chain(weights, rows) for weights in chains)),
        details={"rows": rows.size, "arrow_probabilities": likely},
    )
