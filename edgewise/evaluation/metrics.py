"""Scores against a reference: how well a method ranks pairs, and how far its probabilities can be trusted."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from edgewise.baselines.estimate import Estimate, as_estimate
from edgewise.baselines.reference import Reference
from edgewise.errors import InputError
from edgewise.pairs import starts_run

if TYPE_CHECKING:
    from edgewise.posterior.results import Results


def average_precision(true: ArrayLike, score: ArrayLike) -> float:
    """The mean, over the true items, of the precision among all items that score as high. NaN if none is true.

    >>> average_precision([True, False, False, True], [0.9, 0.5, 0.5, 0.1])
    0.75
    """
    true, score = np.asarray(true, dtype=bool), np.asarray(score, dtype=float)
    if not true.any():
        return np.nan
    everything, hits = np.sort(score), np.sort(score[true])
    firsts = starts_run(hits).nonzero()[0]
    precision = (len(hits) - firsts) / (len(everything) - everything.searchsorted(hits[firsts]))
    return float(precision @ np.diff(firsts, append=len(hits)) / len(hits))


def brier_score(true: ArrayLike, probability: ArrayLike) -> float:
    """The mean squared difference between probability and outcome."""
    return float(np.mean((np.asarray(probability, dtype=float) - np.asarray(true, dtype=bool)) ** 2))


def calibration(true: ArrayLike, probability: ArrayLike, bins: int = 10) -> pd.DataFrame:
    """For each bin of probability that is in use: its bounds, `pairs`, their mean `probability` and `true_share`."""
    probability = np.asarray(probability, dtype=float)
    table = pd.DataFrame({"probability": probability, "true_share": np.asarray(true, dtype=bool)})
    grouped = table.groupby(np.minimum(probability * bins, bins - 1).astype(int))
    means = grouped.mean()
    bounds = pd.DataFrame({"low": means.index / bins, "high": (means.index + 1) / bins, "pairs": grouped.size()})
    return bounds.join(means).reset_index(drop=True)


def calibration_error(true: ArrayLike, probability: ArrayLike, bins: int = 10) -> float:
    """The gap between a bin's mean probability and its share of true pairs, averaged over pairs."""
    table = calibration(true, probability, bins)
    return float(np.average((table["probability"] - table["true_share"]).abs(), weights=table["pairs"]))


class Scores(NamedTuple):
    """A method on the `pairs` that a reference can judge. The last two are NaN for a score that is no probability."""

    pairs: int
    true_pairs: int
    average_precision: float
    brier_score: float
    calibration_error: float


def judged_pairs(result: "Results | Estimate", reference: Reference) -> tuple[np.ndarray, np.ndarray]:
    """The truth and the score of each reported pair whose two nodes are both in the reference."""
    estimate = as_estimate(result)
    judged, true, *_ = reference.verdicts(estimate.evidence)
    if not judged.any():
        raise InputError("No reported pair has both its nodes in the reference, so none can be judged.")
    return true[judged], estimate.score[judged]


def score(result: "Results | Estimate", reference: Reference) -> Scores:
    """Judge a fit or a baseline on the reported pairs whose two nodes are both in the reference.

    >>> from edgewise import baselines, simulation
    >>> simulated = simulation.simulate(random_seed=1)
    >>> score(baselines.naive(simulated.evidence), simulated.reference).average_precision > 0.99
    True
    """
    estimate = as_estimate(result)
    true, scores = judged_pairs(estimate, reference)
    errors = [
        measure(true, scores) if estimate.is_probability else np.nan for measure in (brier_score, calibration_error)
    ]
    return Scores(len(true), int(true.sum()), average_precision(true, scores), *errors)
