"""Studies drawn at random from a crossed grid, each with its true effect and an oracle.

The oracle is AIPW with the true outcome regression, propensity score and probabilities of being
observed. Nothing here uses Whyfore.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import signal, special, stats

FACTORS = {
    "estimand": ("ATE", "ATT", "ATC", "RR", "OR"),
    "outcome": ("normal", "skewed", "count", "binary", "rare"),
    "rows": (120, 600, 3000),
    "overlap": ("trial", "good", "limited"),
    "dependence": ("none", "none", "8 sites", "40 sites", "patients", "serial"),
    "missing": ("none", "none", "outcome", "covariate", "both"),
}
POPULATIONS = ("cohort", "survey")  # that a study's effect is generalised, or transported, to
COVARIATES = ["Z0", "Z1", "Z2", "B"]
GRAPH = "{Z0 Z1 Z2 B} -> {X Y}; X -> Y; Z0 -> Z1"
_OVERLAP = {"trial": 0, "good": 0.7, "limited": 1.5}  # the spread of the propensity's log odds
_SHARED = 0.45  # the spread of the noise that a cluster shares


@dataclass(frozen=True)
class Cell:
    estimand: str
    outcome: str
    rows: int
    overlap: str
    dependence: str
    missing: str
    seed: int
    population: str = "study"

    @property
    def is_sensible(self) -> bool:
        chance = self.outcome in ("binary", "rare")
        fits = {"OR": chance, "RR": chance or self.outcome == "count"}.get(self.estimand, True)
        randomised = self.dependence != "8 sites" or self.overlap == "trial"
        if self.population != "study":
            unordered = self.dependence not in ("8 sites", "serial")
            fits &= unordered and self.estimand not in ("ATT", "ATC") and self.rows > 120
        return fits and randomised and (self.outcome != "rare" or self.rows > 120)

    @cached_property
    def _shape(self) -> np.ndarray:
        """Coefficients for the treatment, the outcome and the effect. Some curves are absent."""
        rng = np.random.default_rng(self.seed)
        shape = rng.normal(size=(3, 7))
        shape[:, 4:] *= 0.6 * (rng.random((3, 3)) < 0.5)
        shape[1] += 0.7 * shape[0]
        if self.dependence == "40 sites":  # a site's treatment can depend only on the site
            shape[0, 1:] = 0
        return shape / np.linalg.norm(shape, axis=1, keepdims=True)

    def _models(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The propensity score, and the linear predictor of the outcome under each arm."""
        curves = [(z[1] ** 2 - 1) / 1.4, 1.4 * np.sin(2 * z[2]), z[0] * z[2]]
        treatment, base, effect = self._shape @ np.array([*z[:3], 2 * z[3] - 1, *curves])
        score = special.expit(_OVERLAP[self.overlap] * treatment - 0.3 * (self.overlap != "trial"))
        return score, np.array([base, base + 0.5 + 0.3 * effect])

    def _mean(self, linear: np.ndarray, spread: float) -> np.ndarray:
        """Given the linear predictor, over shared noise of that spread."""
        if self.outcome == "count":
            return np.exp(0.35 * linear + (0.35 * spread) ** 2 / 2)
        if self.outcome in ("binary", "rare"):
            start = -0.4 if self.outcome == "binary" else -2.5
            return special.ndtr((start + 0.6 * linear) / np.sqrt(1 + (0.6 * spread) ** 2))
        return linear

    @property
    def _spread(self) -> float:
        return _SHARED * (self.dependence != "none")

    def _covariates(self, rng: np.random.Generator, first: np.ndarray) -> np.ndarray:
        own, third = rng.normal(size=(2, len(first)))
        return np.array([first, 0.4 * first + 0.84**0.5 * own, third, rng.random(len(first)) < 0.5])

    def _entry(self, z: np.ndarray) -> np.ndarray:
        """The probability of being in the study. A cluster enters as a whole."""
        if self.population == "study":
            return np.ones(z.shape[1])
        own = (0.4 * z[2] + 0.25 * np.abs(z[1]) - 0.4 * z[3]) * (self.dependence == "none")
        return special.expit(0.7 * z[0] + own)

    def _target(self, entry: np.ndarray) -> np.ndarray:
        return 1.0 - entry * (self.population == "survey")

    def _population(self, score: np.ndarray) -> np.ndarray:
        return {"ATT": score, "ATC": 1 - score}.get(self.estimand, np.ones(len(score)))

    def _contrast(self, means: np.ndarray) -> float:
        if self.estimand in ("RR", "OR"):
            odds = means / (1 - means) if self.estimand == "OR" else means
            return odds[1] / odds[0]
        return means[1] - means[0]

    @cached_property
    def truth(self) -> float:
        rng = np.random.default_rng(0)
        score, linear = self._models(z := self._covariates(rng, rng.normal(size=1_000_000)))
        shares = self._population(score) * self._target(self._entry(z))
        means = self._mean(linear, self._spread)
        return float(self._contrast(np.average(means, axis=1, weights=shares)))

    def _groups(self, rng: np.random.Generator) -> np.ndarray:
        count = {"8 sites": 8, "40 sites": 40, "patients": self.rows // 4}.get(self.dependence)
        if count is None:
            return np.arange(self.rows)
        sizes = rng.gamma(3, size=count)
        more = rng.choice(count, self.rows - count, p=sizes / sizes.sum())
        return np.sort(np.append(np.arange(count), more))

    def draw(self, rng: np.random.Generator) -> tuple[pd.DataFrame, float]:
        """A table, and the oracle's estimate from it."""
        groups = self._groups(rng)
        first, shared, luck = rng.normal(size=(3, groups[-1] + 1))[:, groups]
        if self.dependence == "serial":
            first, shared, luck = signal.lfilter([0.6], [1, -0.8], [first, shared, luck])
        elif self.dependence == "patients":
            luck = 0.8 * luck + 0.6 * rng.normal(size=self.rows)
        z = self._covariates(rng, first)
        score, linear = self._models(z)
        x = special.ndtr(luck) < score
        if self.dependence == "8 sites":
            x = (rng.permutation(8) < 4)[groups]
        mean = self._mean(linear[x * 1, np.arange(self.rows)] + self._spread * shared, 0)
        y = {
            "normal": lambda: mean + rng.normal(size=self.rows),
            "skewed": lambda: mean + (rng.gamma(1.5, size=self.rows) - 1.5) * (0.6 + 0.4 * x),
            "count": lambda: rng.poisson(mean),
        }.get(self.outcome, lambda: rng.random(self.rows) < mean)() * 1.0
        frame = pd.DataFrame(dict(zip(COVARIATES, z))).assign(X=x * 1, Y=y, id=groups)
        seen = self._lose_values(frame, rng)
        entry, entered = self._entry(z), np.ones(self.rows, bool)
        if self.population != "study":
            entered = rng.random(groups[-1] + 1)[groups] < entry
            frame.loc[~entered, COVARIATES] = z.T[~entered]
            frame = frame.assign(X=frame["X"].where(entered), Y=frame["Y"].where(entered))
            frame["S"], seen = entered * 1, seen * entered * self._target(entry) / entry
        means, population = self._mean(linear, self._spread), self._population(score)
        arms, scores = np.array([~x, x]), np.array([1 - score, score])
        members = {"ATT": x, "ATC": ~x}.get(self.estimand, self._target(entered))
        one_step = members * means + arms / scores * population * seen * (y - means)
        return frame, float(self._contrast(one_step.sum(axis=1) / members.sum()))

    def _lose_values(self, frame: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
        """Missing at random. Gives each complete row's inverse probability of being so."""
        weights, y = np.ones(self.rows), frame["Y"].to_numpy()
        causes = {}
        if self.missing in ("outcome", "both"):
            causes["Y"] = 0.6 * frame["Z0"] + 0.5 * frame["X"] - 1.7
        if self.missing == "covariate":
            causes["Z1"] = 0.8 * np.tanh(y - y.mean()) + 0.4 * frame["Z2"] - 1.5
        if self.missing == "both":
            causes["Z1"], causes["B"] = 0.7 * frame["Z2"] - 1.8, 0.5 * frame["X"] - 2.5
        for name, odds in causes.items():
            kept = special.expit(-odds.to_numpy())
            seen = rng.random(self.rows) < kept
            frame[name], weights = frame[name].where(seen), weights * seen / kept
        return weights

    def oracle_width(self, estimates: list[float]) -> float:
        """Of a 95% interval for the oracle, which too must learn its variance from the clusters."""
        values = np.array(estimates)
        values = np.log(values.clip(1e-3, 1e3)) if self.estimand in ("RR", "OR") else values
        freedom = {"8 sites": 6, "40 sites": 38, "serial": 10}.get(self.dependence, self.rows)
        return 2 * stats.t.ppf(0.975, freedom) * float(np.nanstd(values))


def cells(count: int, seed: int, populations: tuple[str, ...] = ("study",)) -> list[Cell]:
    rng, found = np.random.default_rng(seed), []
    while len(found) < count:
        levels = (options[rng.integers(len(options))] for options in FACTORS.values())
        cell = Cell(*levels, int(rng.integers(2**31)), populations[len(found) % len(populations)])
        found += [cell] * cell.is_sensible
    return found
