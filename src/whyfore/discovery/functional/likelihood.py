"""The likelihood of h(y) = f(x) + noise, for any noise density, and the h that maximises it.

For one observation its negative logarithm is the noise's entropy, less the mean of log h'(y). The
monotone h is a mix of ramps with positive slopes, and `on_ramp` is the share of the rows on each.
"""

import math

import numpy as np

from whyfore.core.compiling import kernel
from whyfore.discovery.functional.stepwise import eliminate

_BINS = 128
_SMOOTHING = 2.0  # the penalty on changes in the log slope
_MOST_STEPS = 12
_NEGLIGIBLE = 0.2  # in log-likelihood


@kernel(fastmath=True)
def entropy(noise: np.ndarray, shares: np.ndarray, bandwidth: float, gradient: np.ndarray) -> float:
    """Of centred values, by a binned kernel density. Fills `gradient`, unless that is empty.

    The bandwidth is in mean absolute values. The bins are even in u / sqrt(1 + u²), for scaled
    values u, so they widen in the tails.
    """
    one, half, spread = np.float32(1), np.float32(_BINS / 2), np.float32(1e-12)
    for row in range(len(noise)):
        spread += shares[row] * abs(noise[row])
    scale, places = np.float32(1 / (3 * spread)), np.empty(len(noise), np.float32)
    for row in range(len(noise)):
        u = noise[row] * scale
        place = half * (one + u / np.sqrt(one + u * u)) - np.float32(0.5)
        places[row] = min(max(place, np.float32(0)), np.float32(_BINS - 1.001))
    mass = np.zeros(_BINS)
    for row in range(len(noise)):
        low = np.uint32(places[row])
        upper = shares[row] * (places[row] - np.float32(low))
        mass[low] += shares[row] - upper
        mass[low + np.uint32(1)] += upper
    width = bandwidth * half / 3
    reach = min(int(5 * width) + 1, _BINS)
    taps = np.empty(2 * reach + 1)
    for at in range(reach + 1):
        tap = math.exp(-((at / width) ** 2) / 2) / (width * math.sqrt(2 * math.pi))
        taps[reach + at] = taps[reach - at] = tap
    total, costs = 0.0, np.zeros(_BINS)  # the derivatives in each bin's mass
    for at in range(_BINS):
        first, density = max(at - reach, 0), 1e-12
        near, masses, pulled = taps[first - at + reach :], mass[first:], costs[first:]
        for other in range(min(len(near), len(masses))):
            density += near[other] * masses[other]
        squeeze = 1 - ((at + 0.5) / half - 1) ** 2
        cost = -math.log(density * scale * half * squeeze * math.sqrt(squeeze))
        total += mass[at] * cost
        costs[at] += cost
        for other in range(min(len(near), len(masses))):
            pulled[other] -= near[other] * (mass[at] / density)
    for row in range(len(gradient)):
        low = np.uint32(places[row])
        gradient[row] = costs[low + np.uint32(1)] - costs[low]
    stretch = np.float32(0)
    for row in range(len(gradient)):
        flat = one / (one + (noise[row] * scale) ** 2)
        gradient[row] *= shares[row] * half * scale * flat * np.sqrt(flat)
        stretch += gradient[row] * noise[row]
    for row in range(len(gradient)):  # the bins move with the spread
        gradient[row] += (one - stretch) / spread * math.copysign(shares[row], noise[row])
    return total


@kernel(fastmath=True)
def residuals(
    values: np.ndarray, places: np.ndarray, mixes: np.ndarray, slopes: np.ndarray
) -> np.ndarray:
    noise = np.zeros(values.shape[1], np.float32)
    for at in range(len(places)):
        term, weight = values[places[at]], np.float32(0)
        for k in range(len(slopes)):
            weight += np.float32(slopes[k] * mixes[k, at])
        for row in range(len(noise)):
            noise[row] += weight * term[row]
    return noise


@kernel(fastmath=True)
def gaussian_slopes(left: np.ndarray, on_ramp: np.ndarray, size: float) -> np.ndarray:
    """The best slopes if the noise is Gaussian, from the covariance `left` of their residuals."""
    slopes, pull = np.ones(len(on_ramp)), np.empty(len(on_ramp))
    for _ in range(_MOST_STEPS):
        variance = 1e-12
        for k in range(len(slopes)):
            pull[k] = 0.0
            for j in range(len(slopes)):
                pull[k] += left[k, j] * slopes[j]
            variance += pull[k] * slopes[k]
        precision = 1 / max(variance, 1e-6)
        for k in range(len(slopes)):
            pull[k] *= precision
        if _newton(slopes, pull, left, precision, on_ramp, size) < _NEGLIGIBLE:
            break
    return slopes


@kernel(fastmath=True)
def best_slopes(
    values: np.ndarray,
    places: np.ndarray,
    mixes: np.ndarray,
    left: np.ndarray,
    slopes: np.ndarray,
    on_ramp: np.ndarray,
    shares: np.ndarray,
    size: float,
    bandwidth: float,
) -> tuple[np.ndarray, float]:
    """Improve the slopes by Fisher scoring. Gives the noise and the negative log-likelihood."""
    gradient = np.empty(len(shares), np.float32)
    best, least = gradient, 1e30
    for _ in range(_MOST_STEPS):
        noise = residuals(values, places, mixes, slopes)
        cost = entropy(noise, shares, bandwidth, gradient)
        for k in range(len(slopes)):
            bend = math.log(slopes[k] / slopes[max(k - 1, 0)])
            cost += _SMOOTHING * bend**2 / (2 * size) - on_ramp[k] * math.log(slopes[k])
        if cost >= least:
            break
        best, least = noise, cost
        pull, information = np.zeros(len(slopes)), np.float32(0)
        for at in range(len(places)):
            term, total = values[places[at]], np.float32(0)
            for row in range(len(noise)):
                total += term[row] * gradient[row]
            for k in range(len(slopes)):
                pull[k] += mixes[k, at] * total
        for row in range(len(noise)):
            information += gradient[row] * gradient[row] / shares[row]
        if _newton(slopes, pull, left, float(information), on_ramp, size) < _NEGLIGIBLE:
            break
    return best, least


@kernel(fastmath=True)
def _newton(
    slopes: np.ndarray,
    pull: np.ndarray,
    left: np.ndarray,
    information: float,
    on_ramp: np.ndarray,
    size: float,
) -> float:
    """One step in the log slopes, from the entropy's gradient `pull`. Gives the expected gain."""
    count, stiffness = len(slopes), _SMOOTHING / size
    system, gradient = np.empty((count, count + 1)), np.empty(count)
    for k in range(count):
        for j in range(count):
            system[k, j] = information * left[k, j] * slopes[k] * slopes[j]
        system[k, k] += on_ramp[k]
        gradient[k] = pull[k] * slopes[k] - on_ramp[k]
        for j in range(max(k - 1, 0), min(k + 2, count)):
            system[k, k] += stiffness
            system[k, j] -= stiffness
            gradient[k] += stiffness * math.log(slopes[k] / slopes[j])
        system[k, count] = gradient[k]
    eliminate(system, count)
    gain = 0.0
    for k in range(count):
        slopes[k] *= math.exp(-min(max(system[k, count], -1.0), 1.0))
        gain += system[k, count] * gradient[k]
    return gain * size / 2
