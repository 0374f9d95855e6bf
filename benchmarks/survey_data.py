"""Tables like a survey's, each with its DAG, its twin of complete numbers and a known effect."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.linear_data import Edge

KINDS = ("number", "yes/no", "rating", "skewed", "label", "rating", "yes/no", "number")
TREATMENT, OUTCOME, EFFECT = "treated", "outcome", 1.0
_LABELS = np.array([f"group {letter}" for letter in "abcdefghijklmnopqrst"], dtype=object)


@dataclass(frozen=True)
class Survey:
    """A simulated survey.

    Attributes:
        frame: the answers. In every third column, some are missing completely at random.
        numbers: the twin: complete, linear and Gaussian, with the same names, DAG and effect.
            Only its treatment is not Gaussian, but 0 or 1.
        edges: the DAG of both.
        kinds: each column's kind, one of `KINDS`.
        effect: the average effect of `TREATMENT` on `OUTCOME`, in both.
    """

    frame: pd.DataFrame
    numbers: pd.DataFrame
    edges: list[Edge]
    kinds: dict[str, str]
    effect: float = EFFECT


def survey(
    rows: int = 5_000, columns: int = 32, seed: int = 0, degree: float = 3, missing: float = 0.02
) -> Survey:
    """A survey of at least four columns. The DAG and its weights do not depend on `rows`."""
    design, rng = np.random.default_rng(seed).spawn(2)
    treatment = max(2, 2 * columns // 3)
    names = [f"q{column}" for column in range(columns)]
    kinds = [KINDS[column % len(KINDS)] for column in range(columns)]
    names[treatment : treatment + 2] = TREATMENT, OUTCOME
    kinds[treatment : treatment + 2] = "yes/no", "number"

    linked = np.triu(design.random((columns, columns)) < degree / (columns - 1), 1)
    # The outcome comes straight after the treatment, so the effect has no mediator.
    linked[design.choice(treatment, 2, replace=False), treatment : treatment + 2] = True
    weights = linked * design.uniform(0.3, 0.7, linked.shape) * design.choice([-1, 1], linked.shape)
    weights[treatment, treatment + 1] = EFFECT

    # A child depends on its parents' answers, not on what lies behind them, so the DAG is exact.
    acting, twin = np.zeros((2, columns, rows))
    frame, numbers = {}, {}
    for column, (name, kind) in enumerate(zip(names, kinds)):
        parents, noise = np.flatnonzero(weights[:, column]), rng.normal(size=rows)
        latent, plain = (weights[parents, column] @ one[parents] + noise for one in (acting, twin))
        frame[name], amount = _answers(kind, latent, design, rng)
        if name == TREATMENT:
            frame[name], numbers[name] = amount, (plain > 0) * 1
            acting[column], twin[column] = amount, numbers[name]
        else:
            numbers[name] = plain
            acting[column], twin[column] = _standard(amount), _standard(plain)

    answers = pd.DataFrame(frame)
    for name in [name for name in names if name not in (TREATMENT, OUTCOME)][1::3]:
        answers[name] = answers[name].mask(rng.random(rows) < missing)
    edges = [(names[a], "->", names[b]) for a, b in np.argwhere(weights)]
    order = design.permutation(names).tolist()
    return Survey(answers[order], pd.DataFrame(numbers)[order], edges, dict(zip(names, kinds)))


def _answers(
    kind: str, latent: np.ndarray, design: np.random.Generator, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A column's cells, and the amounts by which they act on its children."""
    if kind == "number":
        return latent, latent
    latent = _standard(latent)
    if kind == "skewed":
        income = np.exp(0.6 * latent)
        return 1_000 * income, income
    if kind == "yes/no":
        yes = (latent > design.uniform(-0.6, 0.6)) * 1
        return np.array(["no", "yes"], dtype=object)[yes], yes
    if kind == "rating":
        rating = 1 + np.digitize(latent, np.array([-1.2, -0.4, 0.4, 1.2]) + design.normal(0, 0.3))
        return rating, rating
    # A multinomial logit, in which some labels are rare.
    scores, popularity = design.normal(size=(2, len(_LABELS)))
    odds = np.outer(latent, scores) + 0.7 * popularity
    label = (odds + rng.gumbel(size=odds.shape)).argmax(axis=1)
    return _LABELS[label], scores[label]


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)
