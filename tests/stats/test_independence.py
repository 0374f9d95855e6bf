"""Each test against its definition, and its level and power by simulation."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import whyfore as wf
from whyfore.stats.features import kernel_factor
from whyfore.stats.independence import g_squared
from whyfore.stats.independence.choice import make_test
from whyfore.stats.independence.kernels import hsic
from whyfore.stats.sample import Sample
from whyfore.stats.strata import strata

TESTS = ["fisher-z", "g2", "mixed", "kci", "rff"]


def linear(random, rows, link):
    u, v, x, y = random.normal(size=(4, rows))
    return [u + v + x, u - v / 2 + link * x + y, u, v], [0, 0, 0, 0]


def curved(random, rows, link):
    u, v, x, y = random.normal(size=(4, rows))
    shared = np.sin(1.5 * u) + v**2 / 2
    return [shared + x, shared + 2 * link * (x**2 - 1) + y, u, v], [0, 0, 0, 0]


def draw(random, logits):
    return (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def discrete(random, rows, link):
    u, v = random.integers(3, size=(2, rows))
    x = draw(random, random.normal(size=(3, 3, 3))[u, v])
    y = draw(random, random.normal(size=(3, 3, 3))[u, v] + 5 * link * np.eye(3)[x])
    return [x, y, u, v], [3, 3, 3, 3]


def mixed(random, rows, link):
    u, v = random.normal(size=rows), random.integers(3, size=rows)
    x = draw(random, np.outer(u, [-1, 0, 1]) + np.eye(3)[v])
    return [x, u * v + 3 * link * (x == 1) + random.normal(size=rows), u, v], [3, 0, 0, 3]


def rare(random, rows, link):
    """Two rare events, which often never meet."""
    u, chance = random.normal(size=rows), random.random((2, rows))
    x = chance[0] < 0.04 * np.exp(u / 3)
    return [x, chance[1] < 0.04 * np.exp(u / 3) + 2 * link * x, u], [2, 2, 0]


def sample_of(columns, levels):
    values = np.asfortranarray(np.column_stack(columns).astype(float))
    return Sample(tuple("xyuv")[: len(levels)], values, np.array(levels))


def frame_for(test, rows=300, link=0.1):
    source = {"g2": discrete, "mixed": mixed}.get(test, linear)
    columns, levels = source(np.random.default_rng(0), rows, link)
    labels = np.array(["a", "b", "c"])
    return pd.DataFrame({n: labels[c] if k else c for n, c, k in zip("xyuv", columns, levels)})


def rejections(test, source, link, runs):
    samples = (sample_of(*source(np.random.default_rng(seed), 300, link)) for seed in range(runs))
    tests = (make_test(sample, test, confirm_below=0.2) for sample in samples)
    return np.mean([one(0, 1, range(2, len(one.sample.names))).p_value < 0.05 for one in tests])


MADE_FOR = [
    ("fisher-z", linear, 1000),
    ("g2", discrete, 1000),
    ("mixed", mixed, 200),
    ("mixed", curved, 200),
    ("mixed", rare, 200),
    ("kci", curved, 200),
    ("rff", curved, 200),
]


@pytest.mark.parametrize(("test", "source", "runs"), MADE_FOR)
def test_holds_its_level_and_has_power(test, source, runs):
    assert rejections(test, source, 0, runs) <= stats.binom.ppf(0.99, runs, 0.05) / runs
    assert rejections(test, source, 0.45, 20) >= 0.9


def test_fisher_z_is_the_correlation_of_residuals():
    frame = frame_for("fisher-z")
    design = np.column_stack([np.ones(300), frame[["u", "v"]]])
    left = frame[["x", "y"]] - design @ np.linalg.lstsq(design, frame[["x", "y"]])[0]
    correlation = left.corr().iloc[0, 1]
    result = wf.independence(frame, "x", "y", ["u", "v"])
    assert (result.test, result.effect_size) == ("fisher-z", pytest.approx(correlation))
    assert result.p_value == pytest.approx(
        2 * stats.norm.sf(abs(np.arctanh(correlation)) * 295**0.5)
    )


def test_g2_on_a_full_table_is_the_textbook_test():
    counts = np.random.default_rng(0).integers(20, 40, (2, 3, 4))
    cells = pd.DataFrame(product("ab", "cde", "fghi"), columns=["z", "x", "y"])
    table = wf.read_table(cells.assign(n=counts.ravel()), weights="n")
    parts = [stats.chi2_contingency(part, False, "log-likelihood") for part in counts]
    statistic, result = sum(part.statistic for part in parts), wf.independence(table, "x", "y", "z")
    assert (result.test, result.dof, result.statistic) == ("g2", 12, pytest.approx(statistic))
    assert result.p_value == pytest.approx(stats.chi2.sf(statistic, 12))


@pytest.mark.parametrize(
    ("row", "column", "total"), [(3, 4, 9), (1, 1, 2), (2, 90, 100), (30, 40, 90)]
)
def test_g2_mean_of_a_sparse_cell(row, column, total):
    expected = row * column / total
    law = stats.hypergeom(total, row, column)
    exact = sum(law.pmf(k) * 2 * k * np.log(k / expected) for k in range(1, row + 1))
    assert g_squared._cell_mean(*map(float, (row, column, total))) == pytest.approx(exact, rel=0.01)


def test_g2_tail_is_chi_squared():
    for dof, times in product([0.05, 1.0, 6.0, 400.0, 1e5], [0.1, 1, 1.02, 1.3, 9]):
        wanted = stats.chi2.sf(dof * times, dof)
        assert g_squared.tail(dof * times, dof, dof) == pytest.approx(wanted, rel=1e-8, abs=1e-300)


def test_g2_with_more_cells_than_rows():
    """Seventeen copies of one condition make 2^17 strata, of which two occur."""
    x, y, z = np.random.default_rng(0).integers(2, size=(3, 200))
    frame = pd.DataFrame({"x": x, "y": y, **{f"z{copy}": z for copy in range(17)}})
    many, one = (wf.independence(frame, "x", "y", given) for given in (list(frame)[2:], "z0"))
    assert (many.statistic, many.dof) == (pytest.approx(one.statistic), 2)


def gaussian_kernel(points, width):
    centre = np.eye(len(points)) - 1 / len(points)
    return centre @ np.exp(-np.square(points[:, None] - points).sum(axis=2) / 2 / width**2) @ centre


def test_kci_agrees_with_the_full_matrices_of_the_paper():
    for seed in range(3):
        columns, _ = curved(np.random.default_rng(seed), 400, 0.03 * seed)
        values, width = stats.zscore(np.column_stack(columns), ddof=1), 0.7 * 2**0.5
        rest = 1e-3 * np.linalg.inv(gaussian_kernel(values[:, 2:], width) + 1e-3 * np.eye(400))
        a = rest @ gaussian_kernel(values[:, [0, 2, 3]] * [1, 0.5, 0.5], width) @ rest
        both = a * (rest @ gaussian_kernel(values[:, [1]], width) @ rest)
        mean, variance = both.trace(), 2 * np.square(both).sum()
        exact = stats.gamma.sf(both.sum(), mean**2 / variance, scale=variance / mean)
        frame = pd.DataFrame(values, columns=list("xyuv"))
        paper, ours = (
            wf.independence(frame, "x", "y", ["u", "v"], t) for t in ("kci-paper", "kci")
        )
        assert paper.p_value == pytest.approx(exact, abs=0.01)
        assert ours.statistic == pytest.approx(both.sum() / 400, rel=0.02)


def test_kernel_factor_is_within_its_tolerance():
    points = np.random.default_rng(0).normal(size=(300, 2))
    factor = kernel_factor(points, 1e-4, 300)
    exact = np.exp(-np.square(points[:, None] - points).sum(axis=2) / 2)
    assert np.abs(factor @ factor.T - exact).max() <= 1e-4 and factor.shape[1] < 150


def test_hsic_is_the_trace_of_the_centred_kernel_matrices():
    x, noise = np.random.default_rng(0).exponential(size=(2, 300))
    y = np.sin(2 * x) + noise
    scores = [(one - one.mean()) / one.std() for one in (x, y)]
    first, second = (np.exp(-(np.subtract.outer(z, z) ** 2) / 1.8) for z in scores)
    centring = np.eye(300) - 1 / 300
    exact = np.trace(centring @ first @ centring @ second) / 300
    assert hsic(x, y).statistic == pytest.approx(exact, rel=0.02)


def test_hsic_sees_a_circle():
    angle, other = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, 400))
    assert hsic(np.cos(angle), np.sin(angle)).p_value < 1e-4 < hsic(angle, other).p_value


@pytest.mark.parametrize("test", TESTS)
def test_counts_gaps_units_and_labels_change_nothing(test):
    frame = frame_for(test)

    def p_value(data, x="x", y="y"):
        return wf.independence(data, x, y, ["v", "u"], test).p_value

    plain = pytest.approx(p_value(frame), rel=1e-4)
    relabel = {"a": "z", "b": "b", "c": "a"}
    moved = frame.apply(lambda c: c * 1000 + 1000 if c.dtype == float else c.map(relabel))
    assert p_value(moved[list("vyux")], "y", "x") == plain
    extra = frame[:40].mask(np.eye(4, dtype=bool)[np.arange(40) % 4])
    assert p_value(pd.concat([frame, extra], ignore_index=True).assign(other=np.nan)) == plain
    times = np.random.default_rng(0).integers(1, 3, 300)
    counted, repeated = (
        wf.read_table(frame.assign(n=times), weights="n"),
        wf.read_table(frame.iloc[np.repeat(np.arange(300), times)].assign(n=1), weights="n"),
    )
    assert np.log(p_value(counted)) == pytest.approx(np.log(p_value(repeated)), rel=0.05)


@pytest.mark.parametrize("test", TESTS)
def test_no_degrees_of_freedom_is_reported(test):
    coin = np.arange(100) % 2
    result = wf.independence(pd.DataFrame({"X": coin, "Y": coin, "Z": coin}), "X", "Y", "Z", test)
    assert (result.dof, result.p_value) == (0, 1)
    assert "no degrees of freedom" in str(result) and json.dumps(result.to_dict())


@pytest.mark.parametrize("test", TESTS)
def test_effect_is_signed_for_binary_variables(test):
    x, flip = np.random.default_rng(0).random((2, 300)) < [[0.5], [0.1]]
    assert (
        wf.independence(pd.DataFrame({"x": x, "y": x == flip}), "x", "y", test=test).effect_size
        < -0.5
    )


def test_default_follows_the_types():
    frame = frame_for("mixed").assign(code=np.arange(300) % 4, level=np.arange(300) % 3)
    pairs = [("y", "u"), ("x", "v"), ("x", "y"), ("code", "level")]
    assert [wf.independence(frame, *pair).test for pair in pairs] == [
        "fisher-z",
        "g2",
        "mixed",
        "g2",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x", "yy"), "did you mean 'y'"),
        (("x", "x"), "named twice"),
        (("x", "y", "x"), "named twice"),
        ((["x", "u"], "y"), "one variable"),
        (("x", "y", (), "fisher"), "fisher-z"),
        (("x", "y", (), "fisher-z"), "categories of x"),
        (("x", "y", (), "g2"), "unlike y"),
        (("early", "late"), "'early' and 'late' are never observed together"),
    ],
)
def test_refusals(arguments, message):
    frame = frame_for("mixed")
    frame = frame.assign(early=frame["u"][:150], late=frame["u"][150:])
    with pytest.raises(wf.WhyforeError, match=message):
        wf.independence(frame, *arguments)


def test_mixed_follows_a_curve_in_a_long_tailed_condition():
    def p_value(seed):
        u, x, y = np.random.default_rng(seed).normal(size=(3, 3000))
        frame = pd.DataFrame({"x": 2 * u + x, "y": 2 * u + y, "u": np.exp(1.5 * u)})
        return wf.independence(frame, "x", "y", "u", "mixed").p_value

    assert sum(p_value(seed) < 0.05 for seed in range(20)) <= stats.binom.ppf(0.99, 20, 0.05)


@pytest.mark.parametrize("columns", [1, 3, 12, 90])
def test_strata_rank_the_distinct_rows_however_many_could_occur(columns):
    codes = np.random.default_rng(0).integers(3, size=(50, columns)).repeat(2, axis=0)
    assert (strata(codes.T, 100) == np.unique(codes, axis=0, return_inverse=True)[1].ravel()).all()


@pytest.mark.parametrize("name", ["rff", "mixed"])
def test_an_outcome_does_not_depend_on_the_tests_before_it(name):
    values = np.random.default_rng(0).normal(size=(300, 5)).cumsum(axis=1)
    values[:40, 2] = np.nan
    sample = Sample(tuple("abcde"), values, np.zeros(5, int))
    used = make_test(sample, name)
    for question in [(0, 1, [4]), (0, 3, [4]), (0, 2, [4]), (1, 3, [4]), (0, 1, [3, 4])]:
        assert used(*question) == pytest.approx(make_test(sample, name)(*question))
