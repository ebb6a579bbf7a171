"""The concentration of a Polya urn: how evenly background events fall on proteins, or proteins into modules."""

import math

import numpy as np

from edgewise.model.reputation import GRADES
from edgewise.model.sticky import Weights
from edgewise.steps.kernels import TINY, kernel

SLICE_WIDTH = 0.5
# The bounds of the priors cut off about 1e-9 of them, where the ratios of Gamma functions would drown in rounding.
LEAST_VARIANCE = 1e-9


def log_normal(mean: float, deviation: float) -> np.ndarray:
    """A log-normal prior, in the form that `sample_concentration` takes."""
    return np.array([mean, deviation, -math.inf, mean + 6 * deviation])


@kernel
def _log_posterior(x: float, prior: np.ndarray, power: float, size: float, draws: float, tail: np.ndarray) -> float:
    if not prior[2] <= x <= prior[3]:
        return -math.inf
    concentration = math.exp(x)
    total = power * x - ((x - prior[0]) / prior[1]) ** 2 / 2
    total += math.lgamma(size * concentration) - math.lgamma(size * concentration + draws)
    for row in range(len(tail)):
        own = concentration * tail[row, 0]
        total += tail[row, 2] * (
            math.log(own) if tail[row, 1] == 1 else math.lgamma(own + tail[row, 1]) - math.lgamma(own)
        )
    return total


@kernel
def sample_concentration(
    value: float, prior: np.ndarray, power: float, size: float, draws: float, tail: np.ndarray, rng: np.random.Generator
) -> float:
    """One slice-sampling update of c, where `prior` has the mean, deviation and bounds of a normal ln c.

    The likelihood is c^power Gamma(size c) / Gamma(size c + draws), times (Gamma(m c + k) / Gamma(m c))^n for each row
    (m, k, n) of `tail`.
    """
    x = min(max(math.log(value), prior[2]), prior[3])
    level = _log_posterior(x, prior, power, size, draws, tail) + math.log1p(-rng.random())
    low = x - SLICE_WIDTH * rng.random()
    high = low + SLICE_WIDTH
    while _log_posterior(low, prior, power, size, draws, tail) > level:
        low -= SLICE_WIDTH
    while _log_posterior(high, prior, power, size, draws, tail) > level:
        high += SLICE_WIDTH
    while True:
        candidate = low + (high - low) * rng.random()
        if _log_posterior(candidate, prior, power, size, draws, tail) >= level:
            return math.exp(candidate)
        low, high = (candidate, high) if candidate < x else (low, candidate)


@kernel
def count_events(weights: Weights, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The background events of each weight, and of each side."""
    own, total = np.zeros(len(weights.side)), np.zeros(len(weights.side_size))
    for hit in range(len(events)):
        if weights.bait[hit] >= 0:
            own[weights.bait[hit]] += events[hit]
            own[weights.prey[hit]] += events[hit]
    for entry in range(len(own)):
        total[weights.side[entry]] += own[entry]
    return own, total


@kernel
def sample_variance(
    weights: Weights, own: np.ndarray, variance: np.ndarray, bounds: np.ndarray, rng: np.random.Generator
) -> None:
    """Update the `variance` of each side's weights, uniform within `bounds`, with the weights summed out.

    Their Gamma shape c is one over the variance, so that the prior of ln c is proportional to 1 / c.
    """
    prior = np.empty(4)
    prior[0], prior[1], prior[2], prior[3] = (
        0.0,
        math.inf,
        -math.log(bounds[1]),
        -math.log(max(bounds[0], LEAST_VARIANCE)),
    )
    for side in range(len(variance)):
        first, last = weights.side_start[side], weights.side_start[side + 1]
        most = draws = 0.0
        for entry in range(first, last):
            most, draws = max(most, own[entry]), draws + own[entry]
        row_of, tail, rows = np.zeros((GRADES, int(most) + 1), np.int64), np.zeros((last - first, 3)), 0
        for entry in range(first, last):
            grade, count = weights.grade[entry], int(own[entry])
            if count and not row_of[grade, count]:
                tail[rows, 0], tail[rows, 1] = weights.expected[entry], count
                rows = row_of[grade, count] = rows + 1
            if count:
                tail[row_of[grade, count] - 1, 2] += 1
        size = float(weights.side_size[side])
        variance[side] = 1 / sample_concentration(1 / variance[side], prior, -1.0, size, draws, tail[:rows], rng)


def sample_stickiness(weights: Weights, own: np.ndarray, evenness: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw the Gamma variables behind the weights: their shares follow the events, and their total only its prior."""
    drawn = np.maximum(rng.standard_gamma(evenness[weights.side] * weights.expected + own), TINY)
    total = rng.standard_gamma(evenness * weights.side_size)
    return np.maximum(drawn * (total / np.add.reduceat(drawn, weights.side_start[:-1]))[weights.side], TINY)


def mean_one(weights: Weights, stickiness: np.ndarray) -> np.ndarray:
    """The weights: `stickiness`, scaled to average 1 over each side."""
    return stickiness * (weights.side_size / np.add.reduceat(stickiness, weights.side_start[:-1]))[weights.side]
