"""Methods that count evidence."""

import numpy as np

from edgewise.baselines.estimate import Estimate, support_of
from edgewise.evidence import Evidence


def naive(evidence: Evidence) -> Estimate:
    """The share of all experiments that reported a pair.

    >>> from edgewise.simulation import simulate
    >>> sorted(set(naive(simulate(experiments=2, random_seed=1).evidence).score.tolist()))
    [0.5, 1.0]
    """
    support = support_of(evidence)
    return Estimate(evidence, np.bincount(support.pair) / support.experiment_count)
