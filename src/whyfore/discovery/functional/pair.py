"""Which of two variables is the cause.

A direction stands when its model fits and the opposite one leaves clearly more dependence between
cause and residual (Hoyer et al. 2009), or is far less likely. Where neither model fits, the lesser
misfit says little about the cause, so the pair is left undecided.
"""

from whyfore.core.errors import listed
from whyfore.core.notes import Note
from whyfore.discovery.functional.fits import Fits
from whyfore.discovery.learner import Found, Problem
from whyfore.graph.graph import Graph
from whyfore.stats.independence.kernels import hsic

# With enough rows no model fits exactly, so a misfit is judged as if on at most this many.
_JUDGED_ROWS = 500


def direct_pair(problem: Problem, fits: Fits, alpha: float) -> Found:
    names, values, counts = problem.sample.names, fits.values, fits.counts
    tests = [hsic(values[:, c], fits.fit(1 - c, 1 << c).noise, counts)[:2] for c in (0, 1)]
    details = {"p_values": {f"{names[c]} -> {names[1 - c]}": tests[c][0] for c in (0, 1)}}
    allowed = [c for c in (0, 1) if problem.forbidden is None or not problem.forbidden[c, 1 - c]]
    demanded = problem.required is not None and problem.required.any()
    if not demanded and (not allowed or hsic(values[:, 0], values[:, 1], counts).p_value > alpha):
        return Found(Graph.from_edges([], names), details=details)

    evident = _evident_cause(fits, tests, alpha)
    if len(allowed) == 1:
        cause, verdict = allowed[0], "The knowledge allows only one direction"
    elif evident is not None:
        cause, verdict = evident, "One direction fits clearly better"
        verdict += ", though neither fits exactly" * (tests[cause][0] < alpha)
    else:
        cause, verdict = 0, "Undecided: the direction is not identified, as "
        misfit = max(tests)[0] < alpha
        verdict += "neither fits, which a latent confounder could explain" if misfit else "both fit"
    mark = "--" if evident is None and len(allowed) == 2 else "->"
    found = listed(f"{p_value:.2g} under {edge}" for edge, p_value in details["p_values"].items())
    text = f"{verdict}. The p-value for an independent residual is {found}."
    graph = Graph.from_edges([(names[cause], mark, names[1 - cause])], names)
    note = (
        Note("pair-directed", text, names) if mark == "->" else Note("pair-undecided", text, names)
    )
    return Found(graph, (note,), details=details)


def _evident_cause(fits: Fits, tests: list[tuple[float, float]], alpha: float) -> int | None:
    """Which of a pair is the cause, if its residuals or else its likelihood are clearly better."""
    for cause in (0, 1):
        (p_value, statistic), (opposite_p, opposite) = tests[cause], tests[1 - cause]
        # The logarithm of a misfit's p-value is about proportional to the rows.
        tolerable = p_value ** min(_JUDGED_ROWS / fits.size, 1) >= alpha
        clear = opposite_p < alpha and opposite > (2 if p_value < alpha else 1.5) * statistic
        if tolerable and clear:
            return cause
    gain = fits.gain_of_swap(0, 0, 1)
    cause, decisive = int(gain > 0), abs(gain) > fits.decisive
    return cause if decisive and tests[cause][0] >= alpha else None
