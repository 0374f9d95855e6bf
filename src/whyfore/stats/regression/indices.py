"""Finding an index, such as a risk score, along which a regression bends: projection pursuit.

A curve in a weighted sum of ten columns is hundreds of products, each too weak to be seen alone.
Left out of both fits, it biases even a doubly robust estimate. So a few directions are guessed, the
promising one is improved by Gauss-Newton steps, and it is kept if curves along it explain more than
the search for it would by chance.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from whyfore.stats.regression.ridge import Ridge
from whyfore.stats.standardising import whitening

_POWERS = 6
_DAMPING = 1e-4  # lines that the fit nearly holds already would only magnify rounding
_CHANCE, _chancePER_COLUMN = 18.0, 2.5  # the squared score that curves, and steering, get for free
_MOST_STEERED, _ROWS_PER_COLUMN, _STEPS = 64, 10, 8


class _Trial(NamedTuple):
    """Curves along one direction. `slope` is the derivative of their best mix in each row."""

    score: float
    direction: np.ndarray
    curves: np.ndarray
    slope: np.ndarray


class IndexFinder:
    """Looks among the weighted sums of `lines`, which are centred and already in the fit."""

    def __init__(self, lines: np.ndarray, ridge: Ridge) -> None:
        self.lines, self.ridge = lines, ridge

    def best(self, slopes: np.ndarray, pulls: np.ndarray, spread: np.ndarray) -> np.ndarray | None:
        """The weights of an index that the fit lacks, if there is one.

        Args:
            slopes: the fit's coefficients of the lines.
            pulls: weighted residuals, with what products of the lines explain put back.
            spread: each row's share of a score's variance.
        """
        plain = self._try(slopes, spread)
        found = plain if plain.score > _CHANCE else None
        if len(self.lines) <= min(_MOST_STEERED, self.ridge.size / _ROWS_PER_COLUMN):
            steering = _chancePER_COLUMN * len(self.lines)
            promising = 0.6 * (_CHANCE + steering)
            guesses = self._guesses(plain, pulls, 0.7 * promising * spread.sum())
            trials = [plain, *(self._try(guess, spread) for guess in guesses)]
            start = max(trials, key=lambda trial: trial.score)
            if found or start.score > promising:
                steered = self._steer(start, spread)
                if steered.score > max(plain.score, _CHANCE) + steering:
                    found = steered
        return found and found.direction

    @cached_property
    def _whitening(self) -> np.ndarray:
        shares = self.ridge.weights / self.ridge.size
        covariance = (self.lines * shares) @ self.lines.T
        return whitening(covariance, 1e-9 * covariance.trace())

    def _guesses(self, plain: _Trial, pulls: np.ndarray, least: float) -> list[np.ndarray]:
        """Directions for an even curve (principal Hessian directions), and one for an odd curve.

        Those whose squared score, before it is scaled, is under `least` are not worth a trial.
        """
        lines, whitening, shares = self.lines, self._whitening, self.ridge.weights / self.ridge.size
        pulls = pulls - shares * pulls.sum()
        bends, axes = np.linalg.eigh(whitening.T @ ((lines * pulls) @ lines.T) @ whitening)
        guesses = [axes[:, at] for at in np.argsort(-(bends**2))[:2] if bends[at] ** 2 > 2 * least]
        square = plain.curves[1] - shares @ plain.curves[1]
        odd = whitening.T @ (lines @ (pulls * square))
        if odd @ odd > least * (shares @ square**2):
            guesses.append(odd)
        return [whitening @ guess for guess in guesses]

    def _try(self, direction: np.ndarray, spread: np.ndarray) -> _Trial:
        index = direction @ self.lines
        scale = np.sqrt(self.ridge.weights @ index**2 / self.ridge.size) + 1e-100
        index /= scale
        softening = 1 / np.sqrt(1 + index**2 / 9)  # or a few far rows would decide
        curves = np.empty((_POWERS, len(index)))
        curves[0] = index * softening
        for power in range(1, _POWERS):
            np.multiply(curves[power - 1], curves[0], out=curves[power])
        # The line is taken out, or what shrinkage left of it would pass for a curve.
        weighted = index * self.ridge.weights * self.ridge.slope
        straight = curves @ weighted / (index @ weighted + 1e-300)
        bent = curves - straight[:, None] * index
        mix, score = self._fit(bent, spread)
        slope = mix[0] + (mix[1:] * np.arange(2, _POWERS + 1)) @ curves[:-1]
        return _Trial(
            score, direction / scale, bent, slope * softening * softening**2 - mix @ straight
        )

    def _fit(self, lines: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, float]:
        """The lines' coefficients if they joined the fit, and their squared score."""
        gram, gradient, gross = self.ridge.offer(lines)
        mix = np.linalg.solve(gram + np.diag(_DAMPING * gross + 1e-100), gradient)
        together = mix @ lines
        dispersion = (together**2 @ spread + 1e-300) / (
            together**2 @ (self.ridge.weights * self.ridge.slope) + 1e-300
        )
        return mix, float(mix @ gradient / dispersion)

    def _steer(self, trial: _Trial, spread: np.ndarray) -> _Trial:
        for _ in range(_STEPS):
            tangents = np.concatenate([trial.curves, trial.slope * self.lines])
            step = self._fit(tangents, spread)[0][_POWERS:]
            for share in 1, 0.3:
                if (moved := self._try(trial.direction + share * step, spread)).score > trial.score:
                    break
            else:
                break
            trial, gain = moved, moved.score - trial.score
            if gain < 1:
                break
        return trial
