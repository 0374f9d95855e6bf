"""Tables from the Verma graph, with an edge from A to D of a chosen strength."""

import numpy as np
import pandas as pd

VERMA = "A -> B -> C -> D; B <-> D"


def verma_table(kind, rows, seed, edge=0.0):
    rng = np.random.default_rng(seed)

    def noise():
        return rng.exponential(size=rows) - 1 if kind == "skewed" else rng.normal(size=rows)

    def cut(name, values):
        if kind == "ternary":
            return 1.0 * (values > 0.6) - (values < -0.6)
        binary = kind == "binary" or (kind == "mixed" and name in "AC") or kind == name
        return np.sign(values) if binary else values

    def bend(values):
        return 1.5 * np.sin(values) + 0.2 * values if kind == "curved" else values

    hidden = noise()
    a = cut("A", noise())
    b = cut("B", 0.8 * bend(a) + 0.8 * hidden + 0.7 * noise())
    c = cut("C", (1.5 if kind == "strong" else 0.6) * bend(b) + noise())
    spread = np.exp(0.3 * c) if kind == "uneven" else 1
    d = cut(
        "D", 0.8 * bend(c) + hidden * (1 + c * (kind == "product")) + edge * a + spread * noise()
    )
    return pd.DataFrame({"A": a, "B": b, "C": c, "D": d})
