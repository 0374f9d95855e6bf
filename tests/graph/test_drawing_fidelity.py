"""A drawing keeps its author's layout, and tells its nodes apart."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from whyfore import Graph
from whyfore.graph.formats.layout import labels_of, node_positions


@pytest.mark.parametrize(
    "places",
    [[(0, 0), (600, 20), (300, 60)], [(0, 0), (40, 300), (0, 700)], [(0, 0), (70, 0), (30, 30)]],
)
def test_places_on_a_screen_keep_their_proportions(places):
    graph = Graph("first -> second -> third")
    drawn = node_positions(graph.marking(dict(zip(graph.nodes, places))))
    ratios = pdist(list(drawn.values())) / pdist(places)
    assert np.ptp(ratios) < 0.01


def test_long_names_are_not_cut_alike():
    long = "x" * 90
    names = [long + "a", long + "b", f"{long}c{long}", f"{long}d{long}", "y" * 200]
    labels = labels_of(names)
    assert len(set(labels)) == 5 and [len(labels[at]) for at in (0, 1, 4)] == [80] * 3
