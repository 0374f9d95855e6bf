"""Wrong types, empty values and misplaced outputs are refused in a sentence."""

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from whyfore.cli.app import main
from whyfore.graph.formats.files import export_graph

G = wf.Graph("Z -> X -> Y; Z -> Y")
FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["X", "Y", "Z"])
WRONG = [1.5, "no\0such", b"X", [[None]], object(), np.zeros((2, 2)), np.array(7.0)]

CALLS = {
    "read_table": wf.read_table,
    "read_knowledge": wf.read_knowledge,
    "read_model": wf.read_model,
    "read_graph": wf.read_graph,
    "read_result": wf.read_result,
    "save_result": lambda bad: wf.save_result(wf.separated(G, "X", "Y"), bad),
    "write a model": lambda bad: wf.SCM("X = 1").write(bad),
    "columns": lambda bad: wf.read_table(FRAME, columns=bad),
    "types": lambda bad: wf.read_table(FRAME, types=bad),
    "a type": lambda bad: wf.read_table(FRAME, types={"X": bad}),
    "weights": lambda bad: wf.read_table(FRAME, weights=bad),
    "decimal": lambda bad: wf.read_table(wf.read_table(FRAME), decimal=bad),
    "adjustment": lambda bad: wf.adjustment_sets(G, "X", "Y", bad),
    "front door": lambda bad: wf.frontdoor_sets(G, "X", "Y", bad),
    "separators": lambda bad: wf.separators(G, "X", "Y", bad),
    "independencies": lambda bad: wf.implied_independencies(G, bad),
    "experiments": lambda bad: wf.identify(G, "ATE(X, Y)", bad),
    "observational": lambda bad: wf.identify(G, "ATE(X, Y)", observational=bad),
    "simulate": lambda bad: wf.simulate(kind=bad),
    "from_edges": wf.Graph.from_edges,
    "from_marks": lambda bad: wf.Graph.from_marks(["A", "B", "C"], bad),
    "positions": G.marking,
    "a position": lambda bad: G.marking({"X": bad}),
    "format": lambda bad: export_graph(G, bad),
    "probabilities": lambda bad: export_graph(G, "svg", probabilities=bad),
    "on_progress": lambda bad: wf.on_progress(bad).__enter__(),
}


@pytest.mark.parametrize("name", CALLS)
def test_wrong_values_are_refused(name):
    for bad in WRONG:
        if name != "read_table" or not isinstance(bad, list | np.ndarray):  # those may be data
            with pytest.raises(wf.WhyforeError):
                CALLS[name](bad)


def test_no_columns():
    with pytest.raises(wf.WhyforeError, match="`columns` is empty"):
        wf.read_table(FRAME, columns=[])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (FRAME.X * 1e160, "too large"),
        (FRAME.X.mask(FRAME.index == 20, 1e300), "row 20 is too large"),
        (FRAME.X * 1e-170, "too small"),
        ([b"a", b"\xff"] * 15, "not text"),
    ],
)
def test_a_column_that_cannot_be_computed_with(column, message):
    with pytest.raises(wf.WhyforeError, match=message):
        wf.read_table(FRAME.assign(X=column))


def test_a_misspelt_option_of_a_drawing():
    with pytest.raises(wf.WhyforeError, match="did you mean 'highlight'"):
        export_graph(G, "svg", hilight="X")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("discover parts/a.csv -o parts/../parts/a.csv", "also an input"),
        ("discover parts -o parts/a.csv", "also an input"),
        ("discover parts --output=", "file's path"),
        ("discover parts --targets=", "file's path"),
        ("discover parts -o graph.unknown", "names no format"),
        ("analyze parts -o absent/report.html", "folder does not exist"),
        ("simulate -o rows.csv --truth ./rows.csv", "a file each"),
        ("simulate --truth=", "file's path"),
        (f"discover {'x' * 300}.csv", "Cannot read"),
    ],
)
def test_commands_refuse_before_they_work(command, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/a.csv").write_text(text := FRAME.to_csv(index=False, lineterminator="\n"))
    assert main(command.split()) == 2
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out
    assert [path.name for path in tmp_path.iterdir()] == ["parts"]
    assert (tmp_path / "parts/a.csv").read_text() == text


def test_any_number_of_sets_may_be_asked_for(capsys):
    assert main(["adjust", str(G), "X", "Y", "--most", "9" * 30]) == 0
    assert capsys.readouterr().out == "{Z}\n"


@pytest.mark.parametrize(
    ("call", "option", "said"),
    [
        (lambda **own: wf.estimate({}, "ATE(X, Y)", **own), "unit", r"read_table\(data, unit="),
        (lambda **own: wf.discover({}, **own), "missing_codes", r"read_table\(data, missing_c"),
        (lambda **own: wf.analyze({}, graph="X -> Y", **own), "types", r"read_table\(data, types"),
        (lambda **own: wf.check({}, "X -> Y", **own), "adjust", "not an option of check, but of e"),
        (lambda **own: wf.read_table({}, **own), "max_lag", "but of discover"),
        (lambda **own: wf.estimate({}, "ATE(X, Y)", **own), "ajust", "did you mean 'adjust'"),
    ],
)
def test_an_option_of_another_verb_is_sent_there(call, option, said):
    with pytest.raises(wf.WhyforeError, match=said):
        call(**{option: "X"})
