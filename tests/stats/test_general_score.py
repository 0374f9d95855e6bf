"""The general score's likelihoods, against closed forms and general-purpose optimisers."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression

import whyfore as wf
from whyfore.core.compiling import exported
from whyfore.discovery.preparation import prepare_sample
from whyfore.stats.scores.general import arithmetic
from whyfore.stats.scores.registry import make_score

ROWS = 2000
cross = exported(arithmetic.cross)


def gain(**columns):
    """The fall in deviance when the last column, by name, gets the others as parents."""
    score = make_score(prepare_sample(wf.read_table(pd.DataFrame(columns)))[0], "general")
    count = len(columns) - 1
    fitted = score.under([[]] * len(columns))(count, range(count))
    return count * sum(score.penalties) - fitted.cost, fitted


def least_deviance(log_likelihoods, start):
    return optimize.minimize(lambda at: -2 * log_likelihoods(at).sum(), start).fun


def deviance_alone(codes):
    return 2 * len(codes) * stats.entropy(np.bincount(codes))


@pytest.fixture
def normals():
    return np.random.default_rng(1).normal(size=(3, ROWS))


@pytest.mark.parametrize("distort", [np.positive, np.exp])
def test_a_linear_gaussian_family_has_the_gaussian_likelihood_on_any_scale(normals, distort):
    a, b, noise = normals
    y = a - b / 2 + noise
    left = np.linalg.lstsq(np.column_stack([a, b, np.ones(ROWS)]), y)[1][0] / (ROWS * y.var())
    found, fitted = gain(a=distort(a), b=distort(b), y=distort(y))
    assert found == pytest.approx(-ROWS * np.log(left), rel=0.005)
    assert 2 * fitted.logs.sum() == pytest.approx(found, rel=0.005)


def test_ordered_levels_have_the_likelihood_of_the_ordered_probit(normals):
    a, _, noise = normals
    y = np.digitize(1.5 * a + noise, [-2, 0, 0.5])

    def logs(at):
        cuts = np.array([-np.inf, *at[1:].cumsum(), np.inf])
        return np.log(special.ndtr(cuts[y + 1] - at[0] * a) - special.ndtr(cuts[y] - at[0] * a))

    expected = deviance_alone(y) - least_deviance(logs, [1.5, -2, 2, 0.5])
    assert gain(a=a, y=y)[0] == pytest.approx(expected, abs=1)


def test_labels_have_the_likelihood_of_the_multinomial_logit(normals):
    a, luck = normals[0], np.random.default_rng(2).gumbel(size=(ROWS, 3))
    y = (np.outer(a, [0, 1, -2]) + luck).argmax(axis=1)

    def logs(at):
        odds = np.outer(a, [0, *at[:2]]) + np.append(0, at[2:])
        return special.log_softmax(odds, axis=1)[np.arange(ROWS), y]

    expected = deviance_alone(y) - least_deviance(logs, np.zeros(4)) - 2.5  # for the second slope
    assert gain(a=a, y=np.array([*"pqr"])[y])[0] == pytest.approx(expected, abs=1)


def test_uniform_noise_gives_the_information_of_its_own_shape():
    a, noise = np.random.default_rng(0).uniform(size=(2, 10_000))
    found, fitted = gain(a=a, y=a + noise)
    # The sum is triangular, with half a nat more entropy. A normal likelihood would say 0.35.
    assert found / 20_000 == pytest.approx(0.5, abs=0.03)
    assert fitted.traits == ("noise that is not normal",)


def test_a_parent_of_the_spread_alone_gains_the_true_likelihood_ratio(normals):
    a, _, noise = normals
    y = np.exp(a / 2) * noise
    marginal = stats.norm.pdf(y[:, None], 0, np.exp(a[:500] / 2)).mean(axis=1)
    expected = 2 * (stats.norm.logpdf(y, 0, np.exp(a / 2)) - np.log(marginal)).sum()
    found, fitted = gain(a=a, y=y)
    assert found == pytest.approx(expected, rel=0.1) and "an uneven spread" in fitted.traits


@pytest.mark.parametrize("lefts, rights", [(1, 1), (4, 3), (7, 2), (9, 10)])
def test_tiled_products_are_those_of_a_matrix_product(lefts, rights):
    rng = np.random.default_rng(0)
    lines, weights = rng.normal(size=(12, 4500)).astype("f"), rng.random(4500, "f")
    a, b, out = rng.integers(12, size=lefts), rng.integers(12, size=rights), np.ones((15, 15))
    cross(weights, lines, a, lines, b, out, False)
    assert out[:rights, :lefts] == pytest.approx(lines[b] * weights @ lines[a].T, abs=0.01)
    cross(weights, lines, a, lines, a, out, True)
    expected = np.tril(lines[a] * weights @ lines[a].T)
    assert np.tril(out[:lefts, :lefts]) == pytest.approx(expected, abs=0.01)


def test_many_labels_with_several_parents_have_the_likelihood_of_the_multinomial_logit(normals):
    rng = np.random.default_rng(3)
    y = (normals.T @ rng.normal(0, 0.6, (3, 12)) + rng.gumbel(size=(ROWS, 12))).argmax(axis=1)
    best = LogisticRegression(C=1e9, tol=1e-8, max_iter=500).fit(normals.T, y)
    deviance = -2 * best.predict_log_proba(normals.T)[np.arange(ROWS), y].sum()
    found = gain(**dict(zip("abc", normals)), y=np.array([*"abcdefghijkl"])[y])[0]
    assert found == pytest.approx(deviance_alone(y) - deviance - 2.5 * 30, abs=1)


def test_a_rating_with_a_label_for_a_parent_has_the_likelihood_of_the_ordered_probit(normals):
    (a, _, noise), label = normals, np.arange(ROWS) % 7
    y = np.digitize(a + np.sin(label) + noise, [-1.5, 0, 1])

    def logs(at):
        cuts, mean = np.r_[-np.inf, at[:3].cumsum(), np.inf], at[3] * a + np.r_[0, at[4:]][label]
        return np.log(special.ndtr(cuts[y + 1] - mean) - special.ndtr(cuts[y] - mean))

    expected = deviance_alone(y) - least_deviance(logs, [-1.5, 1.5, 1, 1, *np.sin(range(1, 7))])
    found = gain(a=a, b=np.array([*"pqrstuv"])[label], y=y)[0]
    assert found == pytest.approx(expected - 2.5 * 5, abs=1)
