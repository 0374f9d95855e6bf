"""Duplicate rows count once in every verb, and rows that agree by chance do not."""

import numpy as np
import pandas as pd
import pytest

import whyfore as wf
from whyfore.table.duplicates import observations

GRAPH = "Z -> X -> Y; Z -> Y; A; B; C; D"


def study(rows=300, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 6)), columns=[*"ZYABCD"])
    frame["X"] = (frame.Z + random.normal(size=rows) > 0) * 1
    return frame.assign(Y=frame.Y + frame.X + frame.Z)


def codes(result):
    return [note.code for note in result.notes]


@pytest.mark.parametrize("method", ["auto", "pc"])
def test_a_search_gives_what_it_gives_on_the_original_rows(method):
    frame = study().assign(person_id=range(300))
    joined = frame.loc[frame.index.repeat(np.random.default_rng(1).integers(1, 12, 300))]
    found, original = wf.discover(joined, method), wf.discover(frame, method)
    assert (found.graph, found.rows) == (original.graph, 300)
    assert "duplicate-rows" in codes(found) and "person_id" not in found.graph.nodes
    stated = wf.read_table(joined.assign(n=1), weights="n")
    assert wf.discover(stated, method).rows == len(joined)


def test_tests_and_intervals_are_those_of_the_original_rows():
    frame = study()
    copied = pd.concat([frame] * 8)
    assert wf.independence(copied, "A", "B").p_value == wf.independence(frame, "A", "B").p_value
    assert wf.direction(copied, "Z", "Y").rows == 300
    assert not wf.check(copied, GRAPH).rejected and wf.check(copied, GRAPH, cluster=False).rejected
    for adjust in ["Z"], []:
        once, often = (wf.estimate(one, "ATE(X, Y)", adjust=adjust) for one in (frame, copied))
        assert often.standard_error == pytest.approx(once.standard_error, rel=0.15)
        assert "duplicate-rows" in codes(often)


def test_columns_that_are_not_asked_about_can_show_the_copies():
    frame = study().assign(Y=lambda rows: (rows.Y > 0) * 1)
    copied = pd.concat([frame] * 8)
    once, often = (wf.estimate(one, "ATE(X, Y)", adjust=[]) for one in (frame, copied))
    assert often.standard_error == pytest.approx(once.standard_error, rel=0.05)


def test_rows_of_zeros_keep_their_share():
    frame = study(400)
    frame.iloc[:100] = 0
    assert observations(wf.read_table(pd.concat([frame] * 3))).max() + 1 == 400


@pytest.mark.parametrize("columns", ["ZX", "ZYX", "ZYAX"])
@pytest.mark.parametrize("rows", [100, 3000])
def test_rows_that_agree_by_chance_are_no_duplicates(columns, rows):
    frame = study(rows)[[*columns]]
    rounded = (frame * 10).round()
    design = frame.head(30).sample(rows, replace=True, random_state=0).assign(X=frame.X.to_numpy())
    for table in rounded, rounded.assign(square=rounded.Z**2), frame.clip(lower=0), design:
        assert observations(wf.read_table(table)) is None
