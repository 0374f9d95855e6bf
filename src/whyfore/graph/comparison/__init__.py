"""How far a found graph is from the true one: in its edges, and in the effects that it implies."""

from dataclasses import dataclass

import numpy as np

from whyfore.core.errors import WhyforeError, counted, listed, unknown_name
from whyfore.core.files import FilePath
from whyfore.core.notes import Note
from whyfore.core.results import Result
from whyfore.graph.comparison.class_sid import sid_bounds
from whyfore.graph.comparison.effect_distances import effect_distances
from whyfore.graph.graph import Edge, Graph, require_graph, window_graph
from whyfore.graph.orientation import member_dag
from whyfore.graph.primitives.arrays import ARROW, TAIL, EdgeArrays
from whyfore.graph.primitives.kinds import ANCESTRAL_KINDS, STRUCTURE_KINDS
from whyfore.graph.primitives.pdag import Pdag, is_cpdag
from whyfore.graph.window import is_window, links_of, summary_graph, variables_of

MAX_NODES_FOR_EFFECTS = 10_000


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """Two graphs, compared as they are drawn. A rate with nothing to count is 1.

    Attributes:
        shd: the structural Hamming distance: the pairs joined differently, or in only one graph.
        precision, recall, f1: of edges, which match only if both their marks do.
        adjacency_precision, adjacency_recall, adjacency_f1: of pairs, whatever their marks.
        class_shd: the SHD to the truth's class, when a class was found and the truth is not one.
        sid: the structural intervention distance (doi:10.1162/NECO_a_00708): the ordered pairs
            whose effect is wrong when adjusting for the found parents. For a found CPDAG it is that
            of its best DAG, and `sid_bounds` has the best and the worst.
        parent_aid: the same for DAGs. A CPDAG is wrong wherever it leaves a true effect open.
        aid: the ancestor adjustment identification distance (doi:10.48550/arXiv.2402.08616).
        missing, extra, misoriented: the edges behind `shd`; the last two as they were found.
    """

    shd: int
    precision: float
    recall: float
    f1: float
    sid: int | None
    aid: int | None
    adjacency_precision: float
    adjacency_recall: float
    adjacency_f1: float
    class_shd: int | None
    missing: tuple[Edge, ...]
    extra: tuple[Edge, ...]
    misoriented: tuple[Edge, ...]
    notes: tuple[Note, ...] = ()
    sid_bounds: tuple[int, int] | None = None
    parent_aid: int | None = None

    def describe(self) -> str:
        rates = "precision {:.2f}, recall {:.2f}, F1 {:.2f}".format
        to_class = "" if self.class_shd is None else f" ({self.class_shd} to the truth's class)"
        edges = rates(self.precision, self.recall, self.f1)
        pairs = rates(self.adjacency_precision, self.adjacency_recall, self.adjacency_f1)
        rows = {"SHD": f"{self.shd}{to_class}", "Edges": edges, "Adjacencies": pairs}
        if self.sid_bounds is not None:
            best, worst = self.sid_bounds
            rows["SID"] = (
                str(best) if best == worst else f"{best} to {worst}, over the class's DAGs"
            )
        if self.aid is not None:
            rows["AID"] = str(self.aid)
        if self.parent_aid is not None and self.sid_bounds != (self.parent_aid,) * 2:
            rows["Parent AID"] = str(self.parent_aid)
        for label in ("missing", "extra", "misoriented"):
            if wrong := getattr(self, label):
                rows[label.capitalize()] = listed(" ".join(edge) for edge in wrong)
        return "\n".join(f"{label:<12} {text}" for label, text in rows.items())


def compare(found: Graph | FilePath, truth: Graph | FilePath) -> Comparison:
    """Compare graphs of any kinds, matching their nodes by name."""
    found, truth, notes = _comparable(require_graph(found), require_graph(truth))
    names = list(dict.fromkeys(truth.nodes + found.nodes))
    index = {name: place for place, name in enumerate(names)}
    ours, theirs = _on(found, index), _on(truth, index)
    keys, true_keys = ours.keys(), theirs.keys()
    pairs, true_pairs = np.unique(keys >> 4), np.unique(true_keys >> 4)
    joined = np.isin(keys >> 4, true_pairs)
    differing = _differing(keys, true_keys)
    parent_aid, aid = _aids((found, ours), (truth, theirs), notes)
    sid = None if parent_aid is None else (parent_aid, parent_aid)
    if sid and (ours.marked(TAIL, TAIL).any() or theirs.marked(TAIL, TAIL).any()):
        member = _on(member_dag(truth), index)
        if (sid := sid_bounds(*map(Pdag.of, (ours, theirs, member)))) is None:
            notes.append(Note("no-sid", "The found class has too many DAGs for the SID's bounds."))
    the_class = _class_like(found, truth)
    return Comparison(
        len(differing),
        *_rates(keys, true_keys),
        sid[0] if sid else None,
        aid,
        *_rates(pairs, true_pairs),
        None if the_class is None else len(_differing(keys, _on(the_class, index).keys())),
        _edges(truth, ~np.isin(true_keys >> 4, pairs)),
        _edges(found, ~joined),
        _edges(found, joined & np.isin(keys >> 4, differing)),
        tuple(notes),
        sid,
        parent_aid,
    )


def _comparable(found: Graph, truth: Graph) -> tuple[Graph, Graph, list[Note]]:
    notes = []
    if is_window(found) and is_window(truth):
        lags = [link.lag for graph in (found, truth) for link in links_of(graph)]
        found, truth = (
            window_graph(variables_of(graph), links_of(graph), max(lags, default=0), graph.kind)
            for graph in (found, truth)
        )
    elif is_window(found) or is_window(truth):
        found, truth = (summary_graph(g) if is_window(g) else g for g in (found, truth))
        text = "Only one graph has lags, so its summary graph is compared."
        notes.append(Note("summary-graph-compared", text))
    if (hidden := truth.latent.difference(found.nodes)) and truth.kind in STRUCTURE_KINDS:
        truth = truth.projection([name for name in truth.nodes if name not in hidden])
        text = f"The truth is projected, without its latent {listed(sorted(hidden))}."
        notes.append(Note("latent-projected", text, sorted(hidden)))
    added = [name for name in found.nodes if name not in truth.index]
    absent = [name for name in truth.nodes if name not in found.index]
    if added and absent:
        raise unknown_name(added[0], absent, "a node of the true graph")
    if lacking := added + absent:
        text = f"The {'true' if added else 'found'} graph lacks {counted(len(lacking), 'node')}"
        text += f" ({listed(lacking, None)}), taken to have no edges there."
        notes.append(Note("nodes-lacking", text, lacking))
    return found, truth, notes


def _on(graph: Graph, index: dict[str, int]) -> EdgeArrays:
    return graph.arrays.renumbered(np.array([index[n] for n in graph.nodes], int), len(index))


def _edges(graph: Graph, chosen: np.ndarray) -> tuple[Edge, ...]:
    return tuple(graph.edges[edge] for edge in np.flatnonzero(chosen).tolist())


def _differing(keys: np.ndarray, true_keys: np.ndarray) -> np.ndarray:
    return np.unique(np.setxor1d(keys, true_keys) >> 4)


def _rates(found: np.ndarray, true: np.ndarray) -> tuple[float, float, float]:
    hits = len(np.intersect1d(found, true))
    totals = len(found), len(true), (len(found) + len(true)) / 2
    precision, recall, f1 = (hits / total if total else 1.0 for total in totals)
    return precision, recall, f1


def _class_like(found: Graph, truth: Graph) -> Graph | None:
    """The truth's class of the same kind as the one found."""
    try:
        if found.kind == "pag" and truth.kind in ("dag", "admg", "mag"):
            return truth.pag()
    except WhyforeError:  # an invalid MAG can still be compared as it is drawn
        return None
    return truth.cpdag() if found.kind in ("cpdag", "pdag") and truth.kind == "dag" else None


def _aids(
    found: tuple[Graph, EdgeArrays], truth: tuple[Graph, EdgeArrays], notes: list[Note]
) -> tuple[int | None, int | None]:
    size, matrices = truth[1].size, []
    for graph, edges in (truth, found):
        directed, undirected = edges.marked(TAIL, ARROW), edges.marked(TAIL, TAIL)
        plain = graph.kind not in (*ANCESTRAL_KINDS, "cyclic") and (directed | undirected).all()
        if size > MAX_NODES_FOR_EFFECTS or not plain or (undirected.any() and not is_cpdag(edges)):
            limit = f" of up to {MAX_NODES_FOR_EFFECTS:,} nodes" * (size > MAX_NODES_FOR_EFFECTS)
            notes.append(Note("no-sid", f"SID and AID are given only for DAGs and CPDAGs{limit}."))
            return None, None
        matrices.append(np.zeros((size, size), np.int8))
        matrices[-1][edges.first, edges.second] = 1 + undirected
    return effect_distances(*matrices) if size > 1 else (0, 0)
