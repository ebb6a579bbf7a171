"""A Metropolis move along the direction in which the Gibbs cycle is slow.

More true edges that nobody reported, with lower sensitivities, explain the data about as well as fewer with higher ones.
Given the graph, the rates can only creep along that ridge. This move sums the graph out and jumps along it.
"""

import math
from typing import NamedTuple

import numpy as np

from edgewise.model.design import Groups
from edgewise.steps.kernels import ALMOST_ONE, TINY, compute_posterior, expit, kernel, logit, softplus

TAILS = 6.0  # degrees of freedom of the Student t proposal


class Ridge(NamedTuple):
    """How each rate's log odds follows the density's, and the mean and spread of the latter. No spread, no move."""

    slope: np.ndarray
    centre: float
    spread: float


def learn_ridge(log_odds: np.ndarray) -> Ridge:
    """Regress tuning draws of theta, as log odds, on their last column: the density."""
    centred = log_odds - log_odds.mean(axis=0)
    variance = centred[:, -1].var()
    slope = (centred * centred[:, -1:]).mean(axis=0) / variance
    return Ridge(slope, float(log_odds[:, -1].mean()), 1.1 * math.sqrt(variance))


@kernel
def _log_posterior(
    groups: Groups, theta: np.ndarray, log_odds: np.ndarray, prior: np.ndarray, reported: np.ndarray
) -> float:
    """The log density of theta's log odds with the graph summed out, up to a constant."""
    total = 0.0
    pairs = density_pairs = 0
    for group in range(len(log_odds)):
        total += groups.size[group] * softplus(log_odds[group])
        pairs += groups.size[group]
        density_pairs += groups.size[group] if math.isnan(groups.prior[group]) else 0
    for i in range(len(theta)):
        successes, failures = prior[i, 0], prior[i, 1]
        if i < len(reported):
            successes, failures = successes + reported[i], failures + pairs - reported[i]
        total += successes * math.log(theta[i]) + failures * math.log1p(-theta[i])
    return total + density_pairs * math.log1p(-theta[-1])


@kernel
def jump_along_ridge(
    groups: Groups,
    theta: np.ndarray,
    log_odds: np.ndarray,
    prior: np.ndarray,
    reported: np.ndarray,
    ridge: Ridge,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return theta and its `compute_posterior`, moved or not. `reported` counts each experiment's reports."""
    old, new = (logit(theta[-1]) - ridge.centre) / ridge.spread, rng.standard_t(TAILS)
    moved = np.empty(len(theta))
    for i in range(len(theta)):
        moved[i] = expit(logit(theta[i]) + ridge.slope[i] * ridge.spread * (new - old))
        if not TINY < moved[i] < ALMOST_ONE:
            return theta, log_odds
    count = len(reported)
    moved_log_odds = compute_posterior(groups, moved[-1], moved[:count], moved[count:-1])
    gain = _log_posterior(groups, moved, moved_log_odds, prior, reported)
    gain -= _log_posterior(groups, theta, log_odds, prior, reported)
    gain += (TAILS + 1) / 2 * math.log((TAILS + new * new) / (TAILS + old * old))
    return (moved, moved_log_odds) if math.log(rng.random()) < gain else (theta, log_odds)
