"""The test for a search, and the directions that interventions reveal.

An intervention cuts a variable from its causes. So an edge x - y points away from x if setting x
still moves y.
"""

import math
from itertools import chain, combinations, islice

from whyfore.discovery.constraint.skeleton import Skeleton
from whyfore.discovery.learner import Problem
from whyfore.stats.independence.additive import Additive
from whyfore.stats.independence.choice import default_test, make_test
from whyfore.stats.independence.fisher import FisherZ
from whyfore.stats.independence.testing import IndependenceTest
from whyfore.stats.independence.unintervened import Unintervened, bonferroni
from whyfore.stats.sample import Sample

_MOST_SETS = 64
_CLEAR, _LEAST_P = 1e-3, 1e-300


def choose_test(problem: Problem, name: str) -> IndependenceTest:
    """The test called `name`, kept from the rows that experiments make misleading."""
    sample, name = problem.sample, default_test(problem.sample) if name == "auto" else name

    def make(some: Sample) -> IndependenceTest:
        return Additive(some) if name == Additive.name else make_test(some, name, problem.seed)

    return (
        make(sample)
        if sample.targets is None or not sample.targets.any()
        else Unintervened(sample, make)
    )


def intervention_arrows(skeleton: Skeleton) -> list[tuple[int, int]]:
    """The directions that experiments show, surest first."""
    test = skeleton.test
    if not isinstance(test, Unintervened):
        return []
    around, margins = skeleton.neighbours().lists(), {}
    for a, b in skeleton.pairs():
        margin = _margin(skeleton, test, a, b, [n for n in around[b] if n != a])
        margin -= _margin(skeleton, test, b, a, [n for n in around[a] if n != b])
        if margin:
            margins[(a, b) if margin > 0 else (b, a)] = abs(margin)
    return sorted(margins, key=lambda arrow: -margins[arrow])


def _margin(skeleton: Skeleton, test: Unintervened, x: int, y: int, others: list[int]) -> float:
    """The evidence, from the rows where x was set and y was not, for x -> y against y -> x.

    Given y's other parents, y -> x says that y ignores both the experiment and the value set, and
    x -> y says that y ignores the experiment once x is given too.
    """
    free = ~test.was_set[y]
    inside, outside = test.was_set[x] & free, ~test.was_set[x] & free
    if not inside.any():
        return 0.0
    if not outside.any():
        return -math.log(_LEAST_P)  # nothing caused x in any row that shows the edge
    near = test.sample.select([x, y, *others])
    sample = near.with_column("", inside, 2).take(free)
    flagged, flag = test.make(sample), len(others) + 2
    set_only, unset_only = test.make(near.take(inside)), test.make(near.take(outside))
    # An experiment may change only a spread, which the quick tests can miss.
    careful = make_test(sample, "mixed") if isinstance(flagged, FisherZ | Additive) else flagged
    sizes = range(min(len(others), skeleton.max_depth) + 1)
    subsets = chain.from_iterable(combinations(range(2, flag), size) for size in sizes)
    cut, kept, usual = 0.0, 0.0, 0.0
    for places in islice(subsets, min(_MOST_SETS, test.budget // 20)):
        within = set_only(0, 1, places)
        p_value = bonferroni([flagged(flag, 1, places), within]).p_value
        if p_value > max(cut, skeleton.alpha):
            p_value = bonferroni([careful(flag, 1, places), within]).p_value
        if p_value > cut:
            # The evidence that the rows inside would give if the edge were as strong there.
            effect = unset_only(0, 1, places).effect_size
            # If x was held at one number, only y's spread can shrink, which is a fainter sign.
            faint = effect**2 / 4 * (not test.sample.levels[[x, y]].any())
            cut, usual = p_value, effect**2 * within.rows / 2 * (1 if within.dof else faint)
        if (p_value := flagged(flag, 1, (0, *places)).p_value) > max(kept, skeleton.alpha):
            p_value = careful(flag, 1, (0, *places)).p_value
        kept = max(kept, p_value)
    if cut <= skeleton.alpha:
        return max(math.log(max(kept, _LEAST_P) / max(cut, _LEAST_P)), 0.0) or float(cut <= _CLEAR)
    against = max(-math.log(max(kept, _LEAST_P)), usual / 2)
    return -against if against > -math.log(_CLEAR) else 0.0
