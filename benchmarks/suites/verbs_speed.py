"""Each verb that reads no table, at a usual size and at ten times it."""

from itertools import islice

from benchmarks.harness import Results, duration, measure

NODES = 200
VERBS = "Graph separated adjustment_sets cpdag identify compare simulate sample query"


def on_nodes(verb, nodes):
    import whyfore as wf

    model = wf.simulate(nodes, degree=3)
    text, y = str(model.graph), max(model.graph.nodes, key=lambda v: len(model.graph.ancestors(v)))
    x = model.graph.parents(y)[0]
    calls = {
        "Graph": lambda: wf.Graph(text),
        "separated": lambda: wf.separated(model.graph, x, y),
        "adjustment_sets": lambda: list(islice(wf.adjustment_sets(model.graph, x, y), 10)),
        "cpdag": lambda: model.graph.cpdag(),
        "identify": lambda: wf.identify(model.graph, f"P({y} | do({x}))"),
        "compare": lambda: wf.compare(model.graph.cpdag(), model.graph),
        "simulate": lambda: wf.simulate(nodes, degree=3),
        "sample": lambda: model.sample(1_000),
        "query": lambda: model.query(f"ATE({x}, {y})"),
    }
    return calls[verb], lambda _: None


def run():
    rows = []
    for verb in VERBS.split():
        usual, large = (measure(on_nodes, verb, n, warm=True) for n in (NODES, 10 * NODES))
        cells = [f"{duration(one.seconds)}, {one.megabytes:.0f} MB" for one in (usual, large)]
        rows.append([f"`{verb}`", *cells, f"{large.seconds / usual.seconds:.1f}×"])
    yield Results("verbs", ["verb", f"{NODES} nodes", "ten times as many", "time grows"], rows)
