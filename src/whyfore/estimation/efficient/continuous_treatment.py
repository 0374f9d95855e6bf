"""Continuous treatments by adjustment: the dose-response m(x), and its mean over observed doses.

The regression's plug-in value is corrected by weighted residuals (debiased machine learning). The
weights are the Riesz representer, fitted first on powers of the treatment's own residual, which is
its exact leading form when that residual is normal, and then balanced on the regression's terms.
Chernozhukov, Newey and Singh (2022), doi:10.3982/ECTA18515.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whyfore.estimation.contrasts import Shift
from whyfore.estimation.efficient.aipw import Adjusted, one_step
from whyfore.estimation.nuisance.fits import fit_nuisance
from whyfore.estimation.nuisance.positivity import PositivityViolation, require_arm
from whyfore.estimation.rows.data import Values
from whyfore.estimation.study import Study
from whyfore.stats.quantiles import quantiles
from whyfore.stats.regression.fit import Forced, Projection, Setting

_NODES = 24
_BESIDE = 25  # observations on either side of a dose, for a kink there to show
_NEAR = 1.5  # the largest step, in residual standard deviations, for which curvature is corrected


def _shifted(dose: Values) -> int | None:
    """The place of the treatment whose observed doses are moved, if any."""
    return next((at for at, (_, value) in enumerate(dose) if isinstance(value, Shift)), None)


class DoseResponse:
    """The fits for one outcome, which then serve any doses."""

    def __init__(
        self, study: Study, target: np.ndarray, treatments: Sequence[str], covariates: Sequence[str]
    ) -> None:
        self.study, self.treatments = study, treatments
        self.expected = {
            name: self._expected(name, covariates)
            for name in treatments
            if not study.data.labels(name)
        }
        names = [*treatments, *covariates]
        roomy = study.size > 20 * len(names)
        self.fit = fit_nuisance(
            study,
            names,
            target,
            treatments=treatments,
            free=names if roomy else (),
            smooth=treatments,
        )

    def _expected(self, name: str, covariates: Sequence[str]) -> np.ndarray:
        """The dose that the covariates predict."""
        dose = self.study.values(name)
        expected = fit_nuisance(self.study, covariates, dose, robust=True).cross_fitted()
        if np.ptp(dose) > 0 and np.var(dose - expected) < 1e-8 * np.var(dose):
            raise PositivityViolation(
                f"{name} is fixed by the variables adjusted for, so no like rows differ in it; "
                "check the graph for a copy or a part of it.",
                [name, *covariates],
            )
        return expected

    def at(self, doses: Sequence[Values], smooth: bool = False) -> Adjusted:
        """The mean outcome under each dose. A `Shift` stands for every observed dose, moved.

        Unless the curve is taken to be `smooth`, the fit allows for a kink at each dose.
        """
        for dose in doses:
            self._require_variation(dose)
        study, everyone = self.study, np.ones(len(self.study.counts))
        grids, shares = zip(*map(self._points, doses))
        owner = np.repeat(np.arange(len(doses)), [len(grid) for grid in grids])
        mix = np.concatenate(shares)[:, None] * np.eye(len(doses))[owner]
        setting = Setting(study.columns(self.treatments), np.concatenate(grids), mix)
        shifted = any(isinstance(value, Shift) for dose in doses for _, value in dose)
        kinks = None if shifted or smooth else self._kinks(setting)
        weights = self._weights(setting, shifted)

        def towards(shares: np.ndarray) -> Projection:
            return self.fit.project(setting, shares, weights * shares[:, None], kinks)

        projection = towards(everyone)
        values, influence = one_step(study, projection, everyone)
        for place, dose in enumerate(doses):
            if (at := _shifted(dose)) is not None:  # the observed doses are a sample too
                moved = study.values(dose[at][0]) + dose[at][1].step
                response = np.interp(moved, grids[place][:, at], projection.means[owner == place])
                influence[:, place] += response - study.mean(response)
        return Adjusted(study, values, influence, projection, towards=towards)

    def _kinks(self, setting: Setting) -> Forced | None:
        own, points = [], []
        for name in self.expected:
            seen, asked = self.study.values(name), setting.grid[:, self.treatments.index(name)]
            for dose in np.unique(asked):
                if (
                    min(self.study.counts @ (seen < dose), self.study.counts @ (seen > dose))
                    >= _BESIDE
                ):
                    own.append(np.abs(seen - dose) / seen.std())
                    points.append(np.abs(asked - dose) / seen.std())
        return Forced(np.array(own), np.array(points), np.ones(np.shape(own))) if own else None

    def _require_variation(self, dose: Values) -> None:
        require_arm(self.study, tuple(pair for pair in dose if pair[0] not in self.expected))
        for name, value in dose:
            seen = self.study.values(name)
            if name in self.expected and np.ptp(seen) == 0 and value != seen[0]:
                raise PositivityViolation(
                    f"{name} is {seen[0]:g} in every usable row, so the data say nothing about "
                    "changing it; bring rows in which it varies.",
                    [name],
                )

    def _points(self, dose: Values) -> tuple[np.ndarray, np.ndarray]:
        """Points of the treatments and their weights; for a shift, a quadrature rule."""
        point = [
            0.0 if isinstance(pair[1], Shift) else self.study.data.code(*pair) for pair in dose
        ]
        if (moved := _shifted(dose)) is None:
            return np.array([point]), np.ones(1)
        name, value = dose[moved]
        seen, weights = self.study.values(name), self.study.weights / self.study.size
        spaced = np.linspace(seen.min(), seen.max(), _NODES // 2)
        nodes = np.union1d(
            quantiles(seen, weights, (1 - np.cos(np.linspace(0, np.pi, _NODES))) / 2), spaced
        )
        place = np.interp(seen, nodes, np.arange(len(nodes)))
        below = place.astype(np.intp).clip(max=len(nodes) - 2)
        upper = weights * (place - below)
        shares = np.bincount(below, weights - upper, len(nodes)) + np.bincount(below + 1, upper)
        grid = np.tile(point, (len(nodes), 1))
        grid[:, moved] = nodes + value.step
        return grid, shares

    def _weights(self, setting: Setting, shifted: bool) -> np.ndarray:
        """The least-variance weights that reproduce a few moments of the wanted doses."""
        study = self.study
        seen: list[Any] = [np.ones(len(study.counts))]
        wanted: list[Any] = [np.ones(len(setting.grid))]
        for name, expected in self.expected.items():
            dose, points = study.values(name), setting.grid[:, self.treatments.index(name)]
            centre, scale = study.mean(expected), study.mean((dose - expected) ** 2) ** 0.5 or 1
            residual, asked = (dose - expected) / scale, (points - centre) / scale
            seen.append(residual)
            wanted.append(asked)
            if not shifted:
                seen.append(((dose - centre) / scale) ** 2)
                wanted.append(asked**2)
            elif 1 / scale <= _NEAR:
                seen.append(residual**2)
                wanted.append(asked**2 + study.mean((expected - centre) ** 2) / scale**2)
        basis = np.array(seen)
        gram = (basis * study.weights) @ basis.T / study.size
        return basis.T @ np.linalg.lstsq(gram, np.array(wanted) @ setting.mix, rcond=1e-10)[0]
