"""A graph as a TikZ picture, laid out like its drawing and plain enough to edit."""

import math

import numpy as np

from whyfore.graph.formats.drawing.latex import IF_UNICODE, latex_text
from whyfore.graph.formats.layout import labels_of, layout
from whyfore.graph.mixed import MixedGraph
from whyfore.graph.primitives.arrays import ARROW, CIRCLE, TAIL

_POINTS_PER_UNIT = 40.0  # a unit is a centimetre, and LaTeX's letters are smaller than ours
_MOST_CENTIMETRES, _LONGEST_NAME = 150, 200  # TeX cannot compute with much greater lengths
_TIPS = {TAIL: "", ARROW: "Stealth", CIRCLE: "{Circle[open]}"}
_STYLES = {
    "causal node": "draw=black!45, rounded corners=3pt, inner sep=4pt",
    "exposure": "fill=blue!18, draw=blue!70!black",
    "outcome": "fill=orange!22, draw=orange!85!black, thick",
    "adjusted": "fill=black!10, draw=black, sharp corners",
    "latent": "dashed",
    "selected": "double, sharp corners",
}


def write_tikz(graph: MixedGraph) -> str:
    placed = layout(graph)
    texts = list(map(latex_text, labels_of(graph.nodes, _LONGEST_NAME)))
    lines = [r"% Needs \usepackage{tikz} and \usetikzlibrary{arrows.meta}."]
    if any(IF_UNICODE in text for text in texts):
        lines[0] += " Some letters need XeLaTeX or LuaLaTeX, and a font that has them."
    lines.append(r"\begin{tikzpicture}[")
    points = placed.centres / _POINTS_PER_UNIT
    points /= max(1, np.abs(points).max(initial=0) / _MOST_CENTIMETRES)
    lines += [f"  {name}/.style={{{style}}}," for name, style in _STYLES.items()]
    lines.append("  shorten >=1pt, shorten <=1pt]")
    flags = {flag: set(names) for flag, names in graph.flags.items()}
    for node, (name, (x, y)) in enumerate(zip(graph.nodes, points)):
        styles = ", ".join(["causal node", *(flag for flag in flags if name in flags[flag])])
        lines.append(rf"  \node[{styles}] (n{node}) at ({x:.2f}, {0 - y:.2f}) {{{texts[node]}}};")
    for (a, b, at_a, at_b), route in zip(graph.arrays.rows(), placed.routes):
        style = f"{_TIPS[at_a]}-{_TIPS[at_b]}" + ", dashed" * (at_a == at_b == ARROW)
        way = "to[loop above]" if a == b else _way(placed.centres[a], placed.centres[b], route)
        lines.append(rf"  \draw[{style}] (n{a}) {way} (n{b});")
    return "\n".join([*lines, "\\end{tikzpicture}\n"])


def _way(start: np.ndarray, end: np.ndarray, route: np.ndarray) -> str:
    """A bend that bulges as far as the route does."""
    chord = end - start
    bulges = (route - start) @ [chord[1], -chord[0]] / max(chord @ chord, 1)
    bulge = bulges[np.abs(bulges).argmax()]
    angle = round(math.degrees(math.asin(min(abs(bulge) / 0.29, 1))))
    return f"to[bend {'left' if bulge > 0 else 'right'}={angle}]" if angle > 8 else "--"
