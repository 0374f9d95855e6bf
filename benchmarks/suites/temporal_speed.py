"""The time-series learners beside Tigramite and andrey, at the same settings, on one core."""

from collections.abc import Iterator

from benchmarks.harness import Measure, Results, duration, measure, ratio
from benchmarks.series_data import random_series
from benchmarks.series_peers import edges_of, f1, joined, tigramite

ALPHA, PCMCI_PC_ALPHA = 0.01, 0.2
TIGRAMITE_SERIES = 30  # it takes minutes on more

# The method, series, steps and longest lag.
WORK = [
    ("pcmci", 30, 1_000, 5),
    ("pcmci", 60, 2_000, 5),
    ("pcmci+", 30, 1_000, 5),
    ("lpcmci", 15, 1_000, 3),
]


def _problem(method, series, steps, max_lag):
    data, truth = random_series(series, steps, max_lag, 0, 0 if method == "pcmci" else 0.3)
    return data, joined({(a, "->", b, lag) for a, b, lag in truth})


def _scored(links, truth):
    return links, f1(links, truth)


def ours(method, series, steps, max_lag, first_stage=PCMCI_PC_ALPHA):
    import whyfore as wf

    data, truth = _problem(method, series, steps, max_lag)
    options = {"pc_alpha": first_stage} if method == "pcmci" else {}
    return (
        lambda: wf.discover(data, method, max_lag=max_lag, alpha=ALPHA, jobs=1, **options),
        lambda found: _scored(joined(edges_of(found)), truth),
    )


def tigramites(method, series, steps, max_lag):
    data, truth = _problem(method, series, steps, max_lag)
    options = {"pc_alpha": ALPHA}
    if method == "pcmci":
        options = {"pc_alpha": PCMCI_PC_ALPHA, "alpha_level": ALPHA, "tau_min": 1}
    tigramite([data.iloc[:100, :2]], method, tau_max=1)  # loads its code
    return (
        lambda: tigramite([data], method, tau_max=max_lag, **options),
        lambda edges: _scored(joined(edges), truth),
    )


def andreys(method, series, steps, max_lag):
    import andrey

    data, truth = _problem(method, series, steps, max_lag)

    def score(found):
        lags = range(1, max_lag + 1)
        edges = [(lag, *edge) for lag in lags for edge in found.structure.lag(lag).oriented_edges()]
        return _scored({(a, b, lag) for lag, a, b, _ in edges}, truth)

    options = {"tau_max": max_lag, "pc_alpha": PCMCI_PC_ALPHA, "alpha_level": ALPHA}
    return lambda: andrey.pcmci(data, **options), score


def _row(work: tuple, mine: Measure, name: str, peer: Measure) -> list[object]:
    (links, accuracy), (others, theirs) = mine.accuracy, peer.accuracy
    return [
        f"`{work[0]}`, {work[1]} × {work[2]:,}, {work[3]} lags",
        name,
        *(duration(one.seconds) for one in (mine, peer)),
        ratio(mine, peer),
        f"{accuracy:.2f} / {theirs:.2f}",
        f"{len(links ^ others)} of {len(links | others)}",
    ]


def run() -> Iterator[Results]:
    rows = []
    for work in WORK:
        mine = measure(ours, *work, repeats=5, warm=True)
        if work[0] == "pcmci":
            rows.append(_row(work, mine, "andrey", measure(andreys, *work, repeats=3, warm=True)))
        if work[1] <= TIGRAMITE_SERIES:
            rows.append(_row(work, mine, "Tigramite", measure(tigramites, *work)))
    header = [
        "work",
        "peer",
        "Whyfore",
        "peer's time",
        "speed",
        "F1, ours / peer's",
        "links that differ",
    ]
    yield Results("temporal_speed", header, rows)

    rows = []
    for method in ("pcmci", "pcmci+"):
        large = measure(ours, method, 300, 5_000, 5, None, warm=True)
        memory = f"{large.total_megabytes:,.0f} MB"
        rows.append([f"`{method}`", duration(large.seconds), memory, f"{large.accuracy[1]:.2f}"])
    yield Results("temporal_scale", ["method", "time", "the process's peak memory", "F1"], rows)
