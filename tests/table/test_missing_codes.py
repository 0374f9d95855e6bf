"""Codes such as 999 become missing, genuine values do not, and ordered labels have a mean."""

import numpy as np
import pandas as pd
import pytest

import whyfore as wf

GENUINE = {
    "count": lambda rng, n: rng.poisson(rng.uniform(1, 5), n),
    "overdispersed count": lambda rng, n: rng.negative_binomial(1, rng.uniform(0.05, 0.7), n),
    "count top-coded at 9": lambda rng, n: rng.poisson(rng.uniform(3, 8), n).clip(max=9),
    "age": lambda rng, n: rng.integers(18, 100, n),
    "age top-coded": lambda rng, n: rng.normal(80, 12, n).round().clip(max=99),
    "0 to 10": lambda rng, n: rng.binomial(10, rng.uniform(0.3, 0.9), n),
    "1 to 9": lambda rng, n: rng.integers(1, 10, n),
    "heavy tail": lambda rng, n: np.floor(rng.pareto(1.2, n) * 5),
    "heavy tail top-coded": lambda rng, n: rng.lognormal(5, 1.2, n).round().clip(max=999),
    "income top-coded": lambda rng, n: rng.lognormal(10.5, 0.8, n).round(-2).clip(max=99_999),
    "change": lambda rng, n: rng.normal(0, rng.uniform(2, 5), n).round(),
    "floor": lambda rng, n: rng.normal(0, 6, n).round(1).clip(min=-9),
    "percent": lambda rng, n: (100 * rng.beta(8, 1, n)).round(1).clip(max=99.9),
    "prices": lambda rng, n: rng.choice([9, 19, 29, 49, 99, 999], n),
    "prices in cents": lambda rng, n: rng.choice([4.99, 9.99, 14.99, 19.99, 99.99], n),
    "doses": lambda rng, n: rng.choice([[0, 3, 6, 9], [1, 3, 9], [0, 1, 4, 9]][n % 3], n),
    "signs": lambda rng, n: rng.choice([[-1, 0, 1], [-1, 1], [-9, 0, 9]][n % 3], n),
}
CODED = {
    "0/1": (lambda rng, n: rng.integers(0, 2, n), [9], 0.04),
    "1 to 5": (lambda rng, n: rng.integers(1, 6, n), [8, 9], 0.06),
    "1 to 7": (lambda rng, n: rng.integers(1, 8, n), [9], 0.05),
    "0 to 10": (lambda rng, n: rng.integers(0, 11, n), [-9, 98, 99], 0.09),
    "dose, low": (lambda rng, n: rng.gamma(2, 2, n), [-9], 0.08),
    "dose, high": (lambda rng, n: rng.normal(50, 10, n).round(1), [99], 0.08),
    "dose in steps": (lambda rng, n: rng.choice([0, 25, 50, 100], n), [-9], 0.08),
    "dose amid steps": (lambda rng, n: rng.choice([0, 25, 50, 100], n), [99], 0.08),
    "score": (lambda rng, n: rng.normal(size=n), [-9], 0.08),
    "confounder": (lambda rng, n: rng.normal(size=n), [999], 0.15),
    "age": (lambda rng, n: rng.integers(18, 91, n), [99], 0.05),
    "income, amid": (lambda rng, n: rng.lognormal(7, 0.6, n).round(), [999], 0.15),
    "income, low": (lambda rng, n: rng.lognormal(10, 1, n).round(), [-99], 0.02),
    "single precision": (lambda rng, n: rng.normal(25, 4, n).astype("float32"), [99.9], 0.05),
    "mostly skipped": (lambda rng, n: rng.integers(1, 6, n), [-9], 0.7),
}


@pytest.mark.parametrize("kind", GENUINE)
def test_genuine_values_are_kept(kind):
    rng = np.random.default_rng(0)
    for rows in 30, 200, 3001:
        frame = pd.DataFrame({f"x{at}": GENUINE[kind](rng, rows) for at in range(15)})
        assert not wf.read_table(frame).missing_codes


@pytest.mark.parametrize("kind", CODED)
def test_codes_that_stand_apart_become_missing(kind):
    rng, (draw, codes, share) = np.random.default_rng(0), CODED[kind]
    values, coded = draw(rng, 1000), rng.random(1000) < share
    values[coded] = rng.choice(codes, coded.sum())
    table = wf.read_table(pd.DataFrame({"x": values}))
    assert (
        table.frame["x"].isna().tolist() == np.isin(values, np.array(codes, values.dtype)).tolist()
    )
    (note,) = (note for note in table.notes if note.code == "missing-codes")
    assert f"{codes[0]} ({(values == values.dtype.type(codes[0])).sum()} rows)" in note
    assert note.variables == ("x",) and "missing_codes" in note


def test_no_real_table_loses_a_value(shared):
    for path in sorted(shared.glob("data/**/*.csv*"))[::5]:
        assert not wf.read_table(path).missing_codes, path


def survey():
    rng = np.random.default_rng(1)
    x = rng.integers(0, 2, 4000)
    y = (rng.random(4000) < 0.3 + 0.1 * x).astype(int)
    return pd.DataFrame({"X": x, "Y": np.where(rng.random(4000) < 0.04, 9, y)})


def test_an_estimate_is_that_of_the_other_rows():
    frame = survey()
    means = frame[frame["Y"] < 9].groupby("X")["Y"].mean()
    answer = wf.estimate(frame, "ATE(X, Y)", "X -> Y")
    assert answer.value == pytest.approx(means[1] - means[0], abs=1e-3)
    assert "missing-codes" in {note.code for note in answer.notes}


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ({"missing_codes": []}, []),
        ({"missing_codes": {}}, []),
        ({"missing_codes": {"Y": []}}, []),
        ({"missing_codes": {"X": []}}, [9]),
        ({"missing_codes": [0]}, [0]),
        ({"missing_codes": {"y": ["9", 1]}}, [1, 9]),
        ({"types": {"Y": "category"}}, []),
        ({"types": {"Y": "binary"}}, [9]),
        ({"cluster": "Y"}, []),
    ],
)
def test_the_user_has_the_last_word(tmp_path, options, lost):
    survey().to_csv(tmp_path / "a.csv", index=False)
    for source in survey(), tmp_path / "a.csv":
        table = wf.read_table(source, **options)
        for read in table, wf.read_table(table, types={"X": "numeric"}):
            assert read.frame["Y"].isna().equals(survey()["Y"].isin(lost))


def test_words_can_be_named_as_missing():
    frame = pd.DataFrame({"pay": ["1.5", "refused", "-9"], "arm": ["low", "refused", "-9"]})
    table = wf.read_table(frame, missing_codes=["refused", -9])
    assert table.frame.count().tolist() == [1, 1]


@pytest.mark.parametrize("codes", [9, "NA", [None], {"Y": 9}, {"Z": [9]}])
def test_a_malformed_option_is_refused(codes):
    with pytest.raises(wf.WhyforeError, match=r"`missing_codes`|'Z'"):
        wf.read_table(survey(), missing_codes=codes)


def test_a_streamed_file_loses_the_same_codes(tmp_path, monkeypatch):
    monkeypatch.setattr("whyfore.table.parts.CHUNK_ROWS", 1000)
    survey().to_csv(tmp_path / "a.csv", index=False)
    streamed, whole = (wf.discover(tmp_path / "a.csv", stream=on) for on in (True, False))
    (note,) = (note for note in whole.notes if note.code == "missing-codes")
    assert note in streamed.notes


SCALE = ["poor", "fair", "good", "great", "perfect"]


@pytest.mark.parametrize("types", [{}, {"Y": SCALE}, {"Y": "ordinal"}, {"Y": "numeric"}])
def test_an_ordered_outcome_is_averaged_by_its_ranks(types):
    rng = np.random.default_rng(2)
    x = rng.integers(0, 2, 600)
    ranks = np.array([1, 2, 4, 5])[rng.integers(0, 3, 600) + x]  # no one says "good"
    frame = pd.DataFrame({"X": x, "Y": pd.Categorical.from_codes(ranks - 1, SCALE, True)})
    answer = wf.analyze(wf.read_table(frame, types=types), "E[Y | do(X=1)]", graph="X -> Y")
    assert answer.estimate.value == pytest.approx(ranks[x == 1].mean())
    assert "ranks-used" in {note.code for note in answer.notes}


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_minus_one_among_amounts_that_reach_zero(digits):
    rng = np.random.default_rng(0)
    amounts, coded = rng.normal(20, 7, 1000).clip(0).round(digits), rng.random(1000) < 0.08
    table = wf.read_table(pd.DataFrame({"dose": np.where(coded, -1, amounts)}))
    assert (table.frame["dose"].isna() == coded).all()
    assert not wf.read_table(pd.DataFrame({"change": rng.poisson(9, 1000) - 4})).missing_codes


@pytest.mark.parametrize("mean", [0.5, 5, 20])
def test_the_floor_of_a_logarithm_is_no_code(mean):
    random = np.random.default_rng(0)
    counts = random.negative_binomial(2, 2 / (2 + mean), 2000)
    amounts = (counts > 0) * random.lognormal(3, 0.7, 2000)
    floored = {
        "a": np.log10(counts + 0.1),
        "b": np.log10(counts + 0.1).round(2),
        "c": np.log2(counts + 0.5),
        "d": np.log10(counts / 37 + 1e-9),
        "log_spend": np.log10(amounts + 0.1),
    }
    assert not wf.read_table(pd.DataFrame(floored)).missing_codes
    coded = pd.DataFrame({"a": np.log10(counts + 1), "log_spend": np.log10(amounts + 1)})
    coded.iloc[:200] = -9.0
    assert set(wf.read_table(coded).missing_codes) == {"a", "log_spend"}
