"""Two exact moves for the directions in which the Gibbs cycle is slow. Tuning decides where they are used.

More true edges among the pairs with one report or none, with lower sensitivities, explain the data about as well as
fewer with higher ones. Given the graph, the rates can only creep along that ridge, so one move sums the large groups
out and jumps. And a rate that the graph follows closely gets further if it is reflected than if it is drawn afresh.
"""

import math
from typing import NamedTuple

import numpy as np

from edgewise.compiled import kernel
from edgewise.model.groups import Groups
from edgewise.steps.draws import ALMOST_ONE, TINY, softplus
from edgewise.steps.paper import compute_posterior

TAILS = 6.0  # degrees of freedom of the jump's Student t proposal
SLOW_RATE, SLOW_DENSITY = 0.3, 0.4  # autocorrelations from which a reflection, and the jump, repay their cost
REFLECTED_SHARE = 0.9


class Shortcuts(NamedTuple):
    """Which rates are `slow`; how the log odds of each follow the density's; and the mean and spread of the latter.

    With no spread there is no jump.
    """

    slow: np.ndarray
    slope: np.ndarray
    centre: float
    spread: float


def learn_shortcuts(log_odds: np.ndarray, known: Shortcuts) -> Shortcuts:
    """Learn from tuning draws of theta, as log odds, which were made with the shortcuts `known` so far."""
    centred = log_odds - log_odds.mean(axis=0)
    variance = centred.var(axis=0).clip(TINY)
    autocorrelation = (centred[1:] * centred[:-1]).mean(axis=0) / variance
    slow = known.slow | (autocorrelation > max(SLOW_RATE, 4 / math.sqrt(len(log_odds))))
    if known.spread == 0 and autocorrelation[-1] < SLOW_DENSITY:
        return known._replace(slow=slow)
    slope = (centred * centred[:, -1:]).mean(axis=0) / variance[-1]
    slope *= slope**2 * variance[-1] / variance > 9 / len(log_odds)  # a slope that is only noise would spoil the jump
    return Shortcuts(slow, slope, float(log_odds[:, -1].mean()), 1.1 * math.sqrt(variance[-1]))


@kernel
def reflect(rate: float, a: float, b: float, rng: np.random.Generator) -> float:
    """Move a Beta(a, b) rate to the other side of its distribution, on the near-normal cube-root scale."""
    flipped = a > b
    if flipped:
        rate, a, b = 1 - rate, b, a
    old = rate ** (1 / 3)
    new = 2 * (a / (a + b)) ** (1 / 3) * (1 - b / (a + b) / (9 * a)) - old
    if min(old, new) > 1e-5 and max(old, new) < ALMOST_ONE:  # both stay clear of rounding to 0 or 1
        gain = (3 * a - 1) * math.log(new / old) + (b - 1) * math.log1p((rate - new**3) / (1 - rate))
        if math.log1p(-rng.random()) < gain:
            rate = new**3
    return 1 - rate if flipped else rate


@kernel
def _log_likelihood(groups: Groups, theta: np.ndarray) -> float:
    """What the edges of `groups`, summed out, add to the log likelihood that they would have as non-edges."""
    count = len(theta) // 2
    log_odds, total = compute_posterior(groups, theta[:count], theta[count:-1], theta[-1]), 0.0
    for group in range(len(log_odds)):
        total += groups.size[group] * softplus(log_odds[group])
    return total


@kernel
def jump_along_ridge(
    groups: Groups, theta: np.ndarray, parameters: np.ndarray, shortcuts: Shortcuts, rng: np.random.Generator
) -> np.ndarray:
    """Return theta, moved or not, with the edges of `groups` summed out.

    `parameters` are theta's Beta parameters given the graph in which these groups have no edges.
    """
    old = (math.log(theta[-1] / (1 - theta[-1])) - shortcuts.centre) / shortcuts.spread
    new = rng.standard_t(TAILS)
    gain = (TAILS + 1) / 2 * math.log((TAILS + new * new) / (TAILS + old * old))
    moved = theta.copy()
    for i in range(len(theta)):
        if shortcuts.slope[i] != 0:
            shift = shortcuts.slope[i] * shortcuts.spread * (new - old)
            growth = theta[i] * math.expm1(shift)
            moved[i] = (theta[i] + growth) / (1 + growth)
            if not TINY < moved[i] < ALMOST_ONE:
                return theta
            gain += parameters[i, 0] * shift - (parameters[i, 0] + parameters[i, 1]) * math.log1p(growth)
    gain += _log_likelihood(groups, moved) - _log_likelihood(groups, theta)
    return moved if math.log1p(-rng.random()) < gain else theta
