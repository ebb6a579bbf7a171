"""Draw rates that have a Beta prior, given counts of trials or of Poisson events."""

from typing import Any

import numpy as np

from edgewise.steps.kernels import ALMOST_ONE, TINY


def rate_by_trials(successes: Any, failures: Any, prior: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.asarray(np.minimum(np.maximum(rng.beta(successes + prior[0], failures + prior[1]), TINY), ALMOST_ONE))


def rate_by_events(
    rate: np.ndarray, events: Any, exposure: Any, prior: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Update a `rate` = 1 - exp(-intensity). Under a Beta(1, b) prior the proposal is exact."""
    intensity = np.array([-np.log1p(-rate), rng.standard_gamma(events + prior[0]) / (exposure + prior[1])])
    proposed = np.clip(-np.expm1(-intensity[1]), TINY, ALMOST_ONE)
    log_ratio = (prior[0] - 1) * np.log(proposed / rate * intensity[0] / np.maximum(intensity[1], TINY))
    return np.where(-rng.exponential(size=rate.shape) < log_ratio, proposed, rate)
