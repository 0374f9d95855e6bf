"""Identification and transport against y0, the full search, and the multi-world network."""

import random
from itertools import pairwise

from benchmarks.harness import Results, duration, measure, ratio

QUERIES, TRANSPORTS, SEARCHES = 6, 3, 4
TRIALS = ("the treatment's children", "all its descendants")
# Each kind of question, with its number of treatments.
KINDS = {
    "an adjustment exists": 1,
    "identifiable, with no adjustment": 1,
    "five treatments, identifiable": 5,
    "not identifiable": 1,
}


def random_edges(size, seed):
    """Each node has two parents among the 20 before it; there are half as many confounders."""
    rng, names = random.Random(seed), [f"V{number}" for number in range(size)]

    def near(node):
        return names[rng.randrange(max(0, node - 20), node)]

    directed = {(near(node), names[node]) for node in range(1, size) for _ in range(2)}
    confounded = {(near(node), names[node]) for node in rng.choices(range(1, size), k=size // 2)}
    return names, sorted(directed), sorted(confounded)


def as_graph(names, directed, confounded):
    import whyfore as wf

    return wf.Graph.from_edges([*directed, *((a, "<->", b) for a, b in confounded)], names)


def questions(size, kind, count):
    """Random effects of one kind, each on a graph of its own, as (edges, treatments, outcome)."""
    import whyfore as wf

    found, seed = [], 0
    while len(found) < count:
        edges, rng, seed = random_edges(size, seed), random.Random(seed), seed + 1
        graph, y = as_graph(*edges), edges[0][-1]
        causes = graph.named(graph.locate(graph.ancestors(y) - {y}))[-50:]
        for x in (rng.sample(causes, KINDS[kind]) for _ in range(8)):
            if not wf.identify(graph, text(x, y)):
                met = "not identifiable"
            elif len(x) > 1:
                met = "five treatments, identifiable"
            else:
                adjusts = next(wf.adjustment_sets(graph, x, y), None) is not None
                met = "an adjustment exists" if adjusts else "identifiable, with no adjustment"
            if met == kind:
                found.append((edges, x, y))
                break
    return found


def sparse_questions(size, count):
    """Effects on graphs with as many edges as nodes, where an outcome has few ancestors."""
    found, names = [], [f"V{number}" for number in range(size)]
    for rng in map(random.Random, range(count)):
        pairs = [
            tuple(names[v] for v in sorted(rng.sample(range(size), 2)))
            for _ in range(size + size // 4)
        ]
        edges = names, sorted(set(pairs[:size])), sorted(set(pairs[size:]))
        graph = as_graph(*edges)
        y = max(names[-10:], key=lambda name: len(graph.ancestors(name)))
        found.append((edges, [rng.choice(sorted(graph.ancestors(y) - {y}))], y))
    return found


def text(x, y):
    return f"P({y} | do({', '.join(x)}))"


def whyfore(cases):
    import whyfore as wf

    wf.identify(wf.Graph("X -> M -> Y; X <-> Y"), "P(Y | do(X))")
    asked = [(as_graph(*edges), text(x, y)) for edges, x, y in cases]

    def score(results):
        assert all(result.verify() for result in results if result)
        return [str(result.formula).count("P(") for result in results]

    return lambda: [wf.identify(graph, query) for graph, query in asked], score


def y0(cases):
    from y0.algorithm.identify import identify_outcomes
    from y0.dsl import Variable
    from y0.graph import NxMixedGraph

    def graph(names, directed, confounded):
        return NxMixedGraph.from_str_edges(nodes=names, directed=directed, undirected=confounded)

    identify_outcomes(graph(["X", "Y"], [("X", "Y")], []), Variable("X"), Variable("Y"))
    asked = [(graph(*edges), set(map(Variable, x)), {Variable(y)}) for edges, x, y in cases]
    return (
        lambda: [identify_outcomes(*question) for question in asked],
        lambda results: [str(result).count("P(") for result in results],
    )


def trial(size, seed, kind):
    """A confounded treatment and a trial elsewhere, as (edges, treatment, measured, outcome)."""
    names, directed, confounded = random_edges(size, seed)
    graph, y = as_graph(names, directed, confounded), names[-1]
    x = random.Random(seed).choice(graph.named(graph.locate(graph.ancestors(y) - {y}))[-50:])
    child = min(graph.ancestors(y).intersection(graph.children(x)))
    measured = graph.children(x) if kind == TRIALS[0] else graph.descendants(x) - {x}
    return (names, directed, sorted({*confounded, (x, child)})), x, sorted(measured), y


def whyfore_transport(cases):
    """S points where y0 supposes that the populations differ (Tikka and Karvanen, 2019)."""
    import whyfore as wf

    wf.identify("S -> Z -> Y; X -> Y", "P(Y | do(X), S=0)", sources="P(X, Y, Z | S=0)")
    asked = []
    for (names, directed, confounded), x, measured, y in cases:
        graph, joined, size = as_graph(names, directed, confounded), set(measured), 0
        while size < (size := len(joined)):
            joined.update(name for pair in confounded if joined.intersection(pair) for name in pair)
        differing = graph.descendants(x).difference(measured)
        differing |= joined - graph.cut(into=x).ancestors(measured)
        edges = [*directed, *(("S", name) for name in sorted(differing))]
        others = ", ".join(name for name in names if name != x)
        sources = [f"P({x}, {others} | S=0)", f"P({others} | do({x}), S=1)"]
        asked.append(
            (as_graph([*names, "S"], edges, confounded), f"P({y} | do({x}), S=0)", sources)
        )

    def score(results):
        assert all(result.verify() for result in results if result)
        return list(map(bool, results))

    return lambda: [wf.identify(g, query, sources=known) for g, query, known in asked], score


def y0_transport(cases):
    from y0.algorithm.transport import identify_target_outcomes
    from y0.dsl import Pi1, Variable
    from y0.graph import NxMixedGraph

    asked = [
        {
            "graph": NxMixedGraph.from_str_edges(nodes=names, directed=edges, undirected=pairs),
            "target_outcomes": {Variable(y)},
            "target_interventions": {Variable(x)},
            "surrogate_outcomes": {Pi1: set(map(Variable, measured))},
            "surrogate_interventions": {Pi1: {Variable(x)}},
        }
        for (names, edges, pairs), x, measured, y in cases
    ]
    return (
        lambda: [identify_target_outcomes(**question) for question in asked],
        lambda results: [result is not None for result in results],
    )


def full_search(size, printed):
    """Noes that take the full search: a selected sample, and a survey of a third of the nodes."""
    import whyfore as wf

    wf.identify("X -> Y -> S", "P(Y | do(X))", sources="P(X, Y | S=1)").describe()
    asked = []
    for seed in range(SEARCHES):
        (names, directed, confounded), rng = random_edges(size - 1, seed), random.Random(seed)
        edges = {*directed, *pairwise([*names, "S"]), (rng.choice(names), "S")}
        graph = as_graph([*names, "S"], sorted(edges), [p for p in confounded if names[0] not in p])
        survey = ", ".join(rng.sample(names[:-1], size // 3))
        sources = [f"P({', '.join(names)} | S=1)", f"P({survey})"]
        asked.append((graph, text(names[:1], names[-1]), sources))

    def solve():
        results = [wf.identify(graph, query, sources=known) for graph, query, known in asked]
        assert not any(results)
        return [printed and result.proved for result in results]

    return solve, list


def network(name, size, worlds):
    from whyfore.identification.counterfactual import multiworld

    names, directed, confounded = random_edges(size, 0)
    graph, rng = as_graph(names, directed, confounded), random.Random(0)
    causes = sorted(graph.ancestors(names[-1]) - {names[-1]})
    terms = [f"{names[-1]}[{rng.choice(causes)}={world}]" for world in range(worlds)]
    return lambda: getattr(multiworld, name)(graph, terms), lambda built: len(built.nodes)


def mean(values):
    return f"{sum(values) / len(values):,.0f}" if any(values) else "-"


def run():
    rows = []
    asked = {kind: questions(200, kind, QUERIES) for kind in KINDS}
    for kind, cases in {**asked, "a sparse graph": sparse_questions(200, QUERIES)}.items():
        repeats = 1 if kind in KINDS else 9  # the sparse graphs take too little time for one run
        ours, peer = (measure(who, cases, repeats=repeats) for who in (whyfore, y0))
        agreed = sum(bool(a) == bool(b) for a, b in zip(ours.accuracy, peer.accuracy))
        times = [duration(found.seconds / QUERIES) for found in (ours, peer)]
        sizes = [mean(found.accuracy) for found in (ours, peer)]
        rows.append([kind, *times, ratio(ours, peer), f"{agreed} of {QUERIES}", *sizes])
    header = ["200 nodes", "Whyfore", "y0", "ratio", "same verdict", "our terms", "y0's terms"]
    yield Results("identify_speed", header, rows)

    rows = []
    for kind in KINDS:
        ours = measure(whyfore, questions(2000, kind, 1))
        rows.append(
            [kind, duration(ours.seconds), f"{ours.total_megabytes:.0f} MB", mean(ours.accuracy)]
        )
    yield Results("identify_scale", ["2,000 nodes", "time", "process memory", "terms"], rows)

    rows = []
    for worlds in (4, 16, 64):
        found = [
            measure(network, name, 200, worlds, repeats=3, warm=True)
            for name in ("amwn", "twin_network")
        ]
        cells = (
            (duration(m.seconds), duration(m.seconds / worlds), f"{m.accuracy:,}") for m in found
        )
        rows.append([worlds, *(cell for three in cells for cell in three)])
    header = ["worlds", "multi-world", "per world", "nodes", "twin", "per world", "nodes"]
    yield Results("multiworld_speed", header, rows)

    rows = []
    for kind in TRIALS:
        cases = [trial(200, seed, kind) for seed in range(TRANSPORTS)]
        ours, peer = (measure(who, cases) for who in (whyfore_transport, y0_transport))
        times = [duration(found.seconds / TRANSPORTS) for found in (ours, peer)]
        memory = [f"{found.total_megabytes:.0f} MB" for found in (ours, peer)]
        agreed = sum(a == b for a, b in zip(ours.accuracy, peer.accuracy))
        rows.append([kind, *times, ratio(ours, peer), *memory, f"{agreed} of {TRANSPORTS}"])
    header = ["the trial measures", "Whyfore", "y0", "ratio", "our memory", "y0's"]
    yield Results("transport_speed", [*header, "same verdict"], rows)

    rows = []
    for size in (6, 8, 10, 11, 12):
        verdict, words = (measure(full_search, size, printed) for printed in (False, True))
        times = [duration(found.seconds / SEARCHES) for found in (verdict, words)]
        proved = f"{sum(words.accuracy)} of {SEARCHES}"
        rows.append([size, *times, proved, f"{words.total_megabytes:.0f} MB"])
    header = ["variables", "to the no", "with the try at a proof", "proved", "process memory"]
    yield Results("search_scale", header, rows)
