"""What a graph's marks stand for.

A `dag` or an `admg` is one causal structure. A `cpdag` or a `pdag` stands for every DAG that
orients its undirected edges with no cycle and no new v-structure. A `mag` stands for structures
with hidden causes, and a `pag` for a class of those. A `cyclic` graph is only shown and compared.
"""

from collections.abc import Sequence

import numpy as np

from whyfore.core.errors import WhyforeError, require_choice
from whyfore.graph.primitives.arrays import ARROW, STEPS, SYMBOLS, TAIL, EdgeArrays
from whyfore.graph.primitives.pdag import is_cpdag

ALLOWED_MARKS = {
    "dag": {"->"},
    "admg": {"->", "<->"},
    "cpdag": {"->", "--"},
    "pdag": {"->", "--", "<->"},  # other tools record a conflict as <->; reasoning refuses it
    "mag": {"->", "--", "<->"},
    "pag": set(SYMBOLS.values()),
    "cyclic": set(SYMBOLS.values()),
}
STRUCTURE_KINDS = ("dag", "admg")  # one acyclic structure, and not a class of them
ANCESTRAL_KINDS = ("mag", "pag")

_MOST_NAMED = 12
# By the low bits of two edges' keys: -> with <->, either way round.
_MAY_SHARE_A_PAIR = [TAIL << 2 | ARROW, ARROW << 2 | TAIL, ARROW << 2 | ARROW]


def settle_kind(names: Sequence[str], edges: EdgeArrays, kind: str | None, cycles: bool) -> str:
    """Check the edges against the declared kind, or work the kind out from them."""
    if kind is not None:
        require_choice(kind, ALLOWED_MARKS, "a kind of graph")
    if refusal := illegality(names, edges):
        if kind == "cyclic" or (cycles and edges.cycle()):
            return "cyclic"
        raise refusal
    codes = np.bincount(edges.first_marks << 2 | edges.second_marks).nonzero()[0].tolist()
    symbols = {SYMBOLS[code >> 2, code & 3] for code in codes}
    if kind is None or kind == "cyclic" or (kind == "dag" and symbols - {"->"}):
        return _from_marks(edges, symbols)
    if misfits := symbols - ALLOWED_MARKS[kind]:
        raise WhyforeError(
            f"A {kind} cannot hold the mark {min(misfits)}; change that edge or the graph's kind."
        )
    return kind


def illegality(names: Sequence[str], edges: EdgeArrays) -> WhyforeError | None:
    """The refusal for a cycle, or for edges that contradict each other, if there are any."""
    cycle = [names[node] for node in edges.cycle()]
    if not cycle:
        return _clash(names, edges)
    if len(cycle) > _MOST_NAMED:
        cycle[_MOST_NAMED - 2 : -2] = ["..."]
    return WhyforeError(
        f"The graph has a cycle, {' -> '.join(cycle)}; remove or reverse one of its edges."
    )


def _from_marks(edges: EdgeArrays, symbols: set[str]) -> str:
    if symbols <= ALLOWED_MARKS["admg"]:
        return "admg" if "<->" in symbols else "dag"
    if symbols <= ALLOWED_MARKS["cpdag"]:
        return "cpdag" if is_cpdag(edges) else "pdag"
    return "mag" if symbols <= ALLOWED_MARKS["mag"] else "pag"


def _clash(names: Sequence[str], edges: EdgeArrays) -> WhyforeError | None:
    for node in edges.first[edges.first == edges.second].tolist():
        return WhyforeError(f"An edge joins {names[node]} to itself; remove it.")
    keys = np.sort(edges.keys())
    shared = np.flatnonzero(keys[1:] >> 4 == keys[:-1] >> 4)
    for one, other in zip(keys[shared].tolist(), keys[shared + 1].tolist()):
        if one & 15 not in _MAY_SHARE_A_PAIR or other & 15 not in _MAY_SHARE_A_PAIR:
            a, b = (names[node] for node in divmod(one >> 4, edges.size))
            both = " and ".join(f"{a} {STEPS[key >> 2 & 3, key & 3]} {b}" for key in (one, other))
            return WhyforeError(f"The edges {both} contradict each other; keep one of them.")
    return None
