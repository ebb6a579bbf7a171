"""Fast random draws, and the arithmetic of log odds, for the chains."""

import math

import numpy as np

from edgewise.compiled import kernel

# Rates stay this far inside (0, 1), where their logarithms are finite.
TINY, ALMOST_ONE = 1e-200, 1 - 1e-15


@kernel
def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


@kernel
def softplus(value: float) -> float:
    """ln(1 + e^value)."""
    return value if value > 36 else math.log1p(math.exp(value))


@kernel
def sample_beta(parameters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A Beta draw for each row of two parameters."""
    draws = np.empty(len(parameters))
    for i in range(len(draws)):
        draws[i] = min(max(rng.beta(parameters[i, 0], parameters[i, 1]), TINY), ALMOST_ONE)
    return draws


@kernel
def sample_binomial(size: np.ndarray, log_odds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`rng.binomial(size, expit(log_odds))`, several times as fast where most outcomes are all but certain."""
    successes = np.empty(len(size), np.int64)
    for group in range(len(size)):
        trials, distance, uniform, rare = size[group], abs(log_odds[group]), rng.random(), 0
        # In most groups every trial goes the likely way, which a polynomial below e^distance is enough to show.
        if uniform * (2 + distance * (1 + distance / 2 * (1 + distance / 3 * (1 + distance / 4)))) < trials:
            odds = math.exp(-distance)
            if trials * odds > 20:
                rare = rng.binomial(trials, odds / (1 + odds))
            else:  # invert the binomial distribution
                mass = (1 + odds) ** -trials if trials < 100 else math.exp(-trials * math.log1p(odds))
                while 1 - uniform > mass and rare < trials and mass > 0:
                    uniform += mass
                    mass *= odds * (trials - rare) / (rare + 1)
                    rare += 1
        successes[group] = rare if log_odds[group] < 0 else trials - rare
    return successes


@kernel
def sample_kinds(size: np.ndarray, probability: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A multinomial draw for each group: its pairs with no edge, and then those of each kind."""
    counts = np.zeros((len(size), probability.shape[1] + 1), np.int64)
    for group in range(len(size)):
        left, rest = size[group], 1.0
        for kind in range(probability.shape[1]):
            chance = min(probability[group, kind] / rest, 1.0) if rest > 0 else 1.0
            drawn = rng.binomial(left, chance) if left > 1 else np.int64(left and rng.random() < chance)
            counts[group, kind + 1], left, rest = drawn, left - drawn, rest - probability[group, kind]
        counts[group, 0] = left
    return counts
