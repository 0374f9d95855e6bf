"""`check` keeps its level on a Verma constraint, and finds an edge that only that can show."""

import numpy as np
import pytest

import whyfore as wf
from tests.estimation.verma_tables import VERMA, verma_table
from whyfore.estimation.checking.verma import verma_test
from whyfore.stats.sample import Sample

KINDS = ["binary", "ternary", "mixed", "linear", "curved"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_p_values_are_uniform_under_the_graph(kind):
    graph, p_values = wf.Graph(VERMA), []
    (constraint,) = wf.verma_constraints(graph)
    for seed in range(100):
        values = verma_table(kind, 600, seed).to_numpy().copy()
        levels = np.array([len(set(line)) for line in values.T])
        values[:, levels == 2] = values[:, levels == 2] > 0
        sample = Sample(tuple("ABCD"), values + (levels == 3), np.where(levels > 3, 0, levels))
        p_values.append(verma_test(sample, graph, constraint).p_value)
    assert np.mean(np.array(p_values) < 0.05) < 0.1 and 0.4 < np.mean(p_values) < 0.62


@pytest.mark.parametrize("kind", KINDS)
def test_an_edge_that_no_independence_shows_is_found(kind):
    assert not wf.check(verma_table(kind, 3000, 1), VERMA).rejected
    found = wf.check(verma_table(kind, 3000, 1, edge=0.5), VERMA)
    failed = found.tests[found.tests["rejected"]]
    assert failed[["x", "y", "given"]].to_numpy().tolist() == [["A", "D", ("do(C)",)]]
    assert found.repairs == (("A", "->", "D"),) and "A ⊥ D | do(C)" in str(found)
    assert "verma-constraints" in [note.code for note in found.notes]


def test_repeated_rows_count_once_as_a_cluster():
    rejected = 0
    for seed in range(12):
        table = verma_table("linear", 300, seed).rename_axis("person").reset_index()
        rejected += wf.check(table.loc[table.index.repeat(6)], VERMA, cluster="person").rejected
    assert rejected <= 2


@pytest.mark.parametrize("kind", ["binary", "linear"])
def test_a_variable_that_its_causes_determine_cannot_be_fixed(kind):
    table = verma_table(kind, 2000, 0)
    found = wf.check(table.assign(C=table["B"]), VERMA)
    assert not found.rejected
    assert any("do(C)" in note and note.code == "no-degrees-of-freedom" for note in found.notes)
