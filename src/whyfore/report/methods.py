"""A paragraph on the methods, in the words of a paper, with its references."""

import tomllib
from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files

from whyfore.core.errors import counted, listed
from whyfore.discovery.knowledge import Knowledge
from whyfore.discovery.result import Discovery
from whyfore.estimation.designs.summary import PANEL, THRESHOLD
from whyfore.estimation.efficient.plans import FRONT_DOOR, MEDIATION
from whyfore.estimation.result import Estimate
from whyfore.graph.window import is_window
from whyfore.report.findings import Findings

_PAPERS = tomllib.loads(files("whyfore.report").joinpath("assets/papers.toml").read_text("utf-8"))
_SAME_PAPER = {"fci": "pc", "order-pag": "order"}
_DESIGNS = {PANEL: "panel", THRESHOLD: "threshold"}
_PLANS = {FRONT_DOOR: "front-door", MEDIATION: "mediation"}


def constraints(knowledge: Knowledge, most: int | None = None) -> list[str]:
    """What the search was told, as sentences."""
    edges = {"required": knowledge.required, "forbidden": knowledge.forbidden}
    told = [
        f"{listed((f'{a} → {b}' for a, b in pairs), most)} {'were' if pairs[1:] else 'was'} {role}."
        for role, pairs in edges.items()
        if pairs
    ]
    if knowledge.tiers:
        order = "; then ".join(listed(tier, most) for tier in knowledge.tiers)
        told.append(f"No edge could go against this order in time: {order}.")
    return told


def _nuisance_models(estimate: Estimate) -> str:
    assert estimate._source is not None
    data = estimate._source.data
    own = {role: getattr(data, role) for role in sorted(data.asked)}
    named = [f"{type(model).__name__} as the {role}" for role, model in own.items()]
    names = [*(estimate.adjustment or ()), *estimate.treatments]
    if not all(name in data.table.schema for name in names):  # a column for each wave
        default = "the strata's means or penalised regressions, fitted wave by wave"
    elif all(map(data.labels, names)):
        default = "the strata's means or, where those were sparse, penalised regressions"
    else:
        default = "penalised splines and their products, chosen from the data"
    return listed([*named, *[f"{'otherwise ' * bool(own)}{default}"] * (len(own) < 2)])


class Methods:
    """`text` is the paragraph, and `references` the papers that it cites."""

    def __init__(self, found: Findings) -> None:
        self.found, self._cited = found, set[str]()
        parts = self._graph(), self._estimation(found.estimate) if found.estimate else ()
        sentences = [sentence for part in parts for sentence in part]
        self.text = " ".join([*sentences, f"The analysis used Whyfore {version('whyfore')}."])
        self.references = sorted("{} ({}). {}. {}".format(*_PAPERS[key]) for key in self._cited)

    def __str__(self) -> str:
        return "\n\n".join([self.text, "\n".join(self.references)]).strip()

    def _cite(self, key: str | None) -> str:
        if (key := _SAME_PAPER.get(str(key), key)) not in _PAPERS:
            return ""
        self._cited.add(str(key))
        return " ({} {})".format(*_PAPERS[key])

    def _graph(self) -> Iterator[str]:
        graph, check = self.found.graph, self.found.check
        if self.found.discovery:
            yield from self._learning(self.found.discovery)
        elif not self.found.stated:
            size = (
                f"{counted(len(graph.nodes), 'variable')} and {counted(len(graph.edges), 'edge')}"
            )
            hidden = f", with {listed(sorted(graph.latent), 12)} unmeasured" if graph.latent else ""
            yield f"We specified a causal graph of {size}{hidden}."
        if check is not None and len(check.tests):
            yield (
                f"We tested {counted(len(check.tests), 'constraint')} that it implies, with Holm's "
                f"correction at the {check.alpha:g} level, and rejected "
                f"{check.tests['rejected'].sum() or 'none'}."
            )

    def _learning(self, found: Discovery) -> Iterator[str]:
        kind = "time-series graph" if is_window(found.graph) else found.graph.kind.upper()
        how = "a score-based search over causal orders" if found.method == "order" else found.method
        how = "Whyfore's default search" if found.method == "auto" else how
        yield f"We learned a {kind} from {found.rows:,} rows by {how}{self._cite(found.method)}."
        yield from constraints(found.knowledge, 12)
        if found._resampled:
            yield (
                f"Edge probabilities came from repeating the search on {len(found.graphs)} random "
                f"half-samples{self._cite('stability')}."
            )

    def _estimation(self, estimate: Estimate) -> Iterator[str]:
        premise = f", assuming that {estimate.premise}" if estimate.premise else ""
        yield f"The estimand was {estimate.contrast}{premise}."
        paper = self._estimator(estimate)
        if estimate.value is None and estimate.frame is None and not estimate.interval:
            yield "It was not identified, so we give no estimate."
            return
        if paper == "g-formula":
            yield f"It was identified by the do-calculus{self._cite('calculus')}."
        method = estimate.method
        if paper in _PAPERS:  # the citation names the authors
            method = method.replace(f" ({_PAPERS[paper][0]})", "")
        method = f"{method}{self._cite(paper)}".replace(") (", "; ")
        yield f"It was estimated from {estimate.rows:,} rows, using {method}."
        if estimate.design and estimate.design.bandwidth:
            yield f"The bandwidth was {estimate.design.details['Bandwidth']}."
        if estimate.adjustment:
            basis = (
                ""
                if self.found.stated
                else f", chosen by the adjustment criterion{self._cite('adjustment')},"
            )
            noun, verb = ("covariates", "were") if estimate.adjustment[1:] else ("covariate", "was")
            yield f"The {noun}{basis} {verb} {listed(estimate.adjustment, None)}."
        if estimate.adjustment and estimate._source:
            yield f"The nuisance models were {_nuisance_models(estimate)}."
        yield from self._missing(estimate)
        if estimate.level and estimate.design is None:
            yield self._interval(estimate, paper)
        if estimate.overlap:
            yield (
                "We checked positivity by the overlap of the fitted probabilities, and balance by "
                "standardised mean differences."
            )
        if estimate.sensitivity:
            yield (
                "Sensitivity to unmeasured confounding was measured by the robustness value"
                f"{self._cite('robustness')} and the E-value{self._cite('e-value')}."
            )

    def _estimator(self, estimate: Estimate) -> str | None:
        """The key of the paper behind the estimator."""
        codes, kinds = self.found.codes, {plan.kind for _, plan in estimate._uses}
        if estimate.design:
            return _DESIGNS.get(estimate.design.name)
        signs = {
            "sustained": estimate.support is not None,
            "risk": estimate.curve is not None and "at_risk" in estimate.curve,
            "instrument": "instrument-assumption" in codes,
            "bounds": codes & {"sharp-bounds", "outer-bounds"},
            "transport": "sources-read" in codes and estimate.adjustment and estimate.unadjusted,
            **{paper: kind in kinds for kind, paper in _PLANS.items()},
            "debiased": estimate.adjustment and estimate.propensity is None,
            "aipw": estimate.adjustment,
            "g-formula": not (kinds or estimate.alternatives or estimate.adjustment is not None),
        }
        paper = next((paper for paper, shown in signs.items() if shown), None)
        return None if paper == "risk" and not estimate.adjustment else paper

    def _missing(self, estimate: Estimate) -> Iterator[str]:
        codes = self.found.codes
        if "multiple-imputation" in codes:
            yield (
                "Missing values were multiply imputed, compatibly with the outcome model, under "
                f"missing at random{self._cite('imputation')}."
            )
        if "missing-outcome" in codes:
            yield (
                "Missing outcomes were allowed for by augmented inverse probability weighting, "
                f"under missing at random{self._cite('aipw')}."
            )
        if "recovered-by-graph" in codes:
            yield f"Missing values were handled as the graph allows{self._cite('missingness')}."
        if "missing-indicator" in codes:
            yield "Some covariates' missing values were handled by the missing-indicator method."
        if estimate.rows_lost:
            yield f"We left out {counted(estimate.rows_lost, 'row')} with missing values."

    def _interval(self, estimate: Estimate, paper: str | None) -> str:
        bases = {"instrument": "invert the Anderson-Rubin test", "bounds": "cover the bounds"}
        bases["g-formula"] = "come from the delta method or a multiplier bootstrap"
        told = f"The {100 * (estimate.level or 0):g}% confidence intervals "
        told += bases.get(str(paper), "come from the estimator's influence function")
        for note in self.found.notes:
            if note.code in ("clustered", "dependent-rows"):
                told += f", with a cluster-robust variance by {listed(note.variables)}"
                break
        covered = self.found.discovery and "search-not-covered" not in self.found.codes
        return told + (", and were widened to cover the search for the graph." if covered else ".")
