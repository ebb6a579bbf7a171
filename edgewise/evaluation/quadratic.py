"""The paper's three quadratic losses, for when the truth is known."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from edgewise.baselines.estimate import Estimate, as_estimate, support_of
from edgewise.baselines.reference import Reference
from edgewise.pairs import find

if TYPE_CHECKING:
    from edgewise.posterior.results import Results


class Losses(NamedTuple):
    """L(+), L(-) and L_ER: equations 15, 16 and 14. NaN where a method gives no probabilities or no rates."""

    edges: float
    non_edges: float
    rates: float

    def roots(self) -> "Losses":
        """The square roots, which the authors average over replicates."""
        return Losses(*np.sqrt(self).tolist())


def losses(
    result: "Results | Estimate", truth: Reference, rates: tuple[np.ndarray, np.ndarray] | None = None
) -> Losses:
    """The losses over all pairs of the evidence's nodes, reported or not.

    Parameters
    ----------
    truth
        Every true edge. One with a node that the evidence lacks counts as wholly missed.
    rates
        The true false-positive and false-negative rate of each experiment.

    Examples
    --------
    >>> from edgewise import baselines, simulation
    >>> simulated = simulation.simulate(experiments=3, random_seed=1)
    >>> round(losses(baselines.naive(simulated.evidence), simulated.reference).roots().non_edges, 2)
    0.01
    """
    estimate = as_estimate(result)
    on_edges = on_non_edges = on_rates = np.nan
    if estimate.is_probability:
        verdicts = truth.verdicts(estimate.evidence)
        probability, true = estimate.score, verdicts.true
        if len(estimate.predicted_keys):
            probability = np.append(probability, estimate.predicted_score)
            true = np.append(true, find(verdicts.keys, estimate.predicted_keys) >= 0)
        missed, false = 1 - probability[true], probability[~true]
        non_edges = support_of(estimate.evidence).all_pairs - verdicts.edges
        unseen = (verdicts.edges - len(missed)) * (1 - estimate.unreported) ** 2 + len(truth.keys) - verdicts.edges
        on_edges = (missed @ missed + unseen) / len(truth.keys)
        on_non_edges = (false @ false + (non_edges - len(false)) * estimate.unreported**2) / max(non_edges, 1)
    if rates is not None and estimate.false_positive_rate is not None and estimate.false_negative_rate is not None:
        errors = np.concatenate([estimate.false_positive_rate - rates[0], estimate.false_negative_rate - rates[1]])
        on_rates = errors @ errors / len(errors)
    return Losses(float(on_edges), float(on_non_edges), float(on_rates))
