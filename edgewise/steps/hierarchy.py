"""Update the priors that the small experiments of each method share."""

import numpy as np
from scipy.special import betaln

from edgewise.model.hierarchy import Methods, beta_parameters

ROUNDS = 4


def sample_method_prior(
    methods: Methods, rate: np.ndarray, current: np.ndarray, prior: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Random-walk Metropolis for all methods at once, given their experiments' `rate`.

    The rows of `current` are the mean's log odds and the logarithm of the shape. Those of `prior` are the mean and
    standard deviation of their normal priors.
    """
    member = methods.of_experiment >= 0
    size, log_rate, log_complement = (
        np.bincount(methods.of_experiment[member], weights[member])
        for weights in (np.ones(len(rate)), np.log(rate), np.log1p(-rate))
    )

    def log_posterior(point: np.ndarray) -> np.ndarray:
        a, b = beta_parameters(point[0], np.exp(point[1]))
        penalty = (((point - prior[:, :1]) / prior[:, 1:]) ** 2).sum(axis=0) / 2
        return a * log_rate + b * log_complement - size * betaln(a, b) - penalty

    for _ in range(ROUNDS):
        proposed = current + rng.normal(size=current.shape) * rng.uniform(0.2, 2, current.shape) / np.sqrt(size)
        current = np.where(
            -rng.exponential(size=len(size)) < log_posterior(proposed) - log_posterior(current), proposed, current
        )
    return current
