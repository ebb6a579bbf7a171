"""The paper's own method as a baseline."""

import numpy as np

from edgewise.baselines.estimate import Estimate
from edgewise.evidence import Evidence


def paper(
    evidence: Evidence,
    *,
    density: float | None = None,
    draws: int = 1000,
    tune: int = 500,
    random_seed: int | np.random.SeedSequence | None = None,
) -> Estimate:
    """The paper's model, from one chain of the Gibbs step's kernels, without PyMC and without a convergence check.

    It serves comparisons. For results, use `edgewise.fit`. The `density` is learned unless it is given.
    """
    from edgewise.steps.paper_chain import run_paper_chain

    chain = run_paper_chain(evidence, density=density, draws=draws, tune=tune, rng=np.random.default_rng(random_seed))
    rates = chain.false_positive_rate, chain.false_negative_rate
    return Estimate(evidence, chain.probability, chain.unreported_probability, True, *rates)
