"""How much of the loss a new screen removes, with suggested, best-connected and random baits.

    python benchmarks/suggestions.py

The loss is the squared error summed over all pairs. The screen tests each bait against all nodes at a typical
experiment's error rates. Each pair's probability is updated by Bayes' rule, and the loss is averaged exactly over the
screen's outcomes on the true graph.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import binom

import edgewise as ew
from edgewise.posterior.suggestions import assay_rates
from edgewise.simulation import SCREENS, Design, simulate

BAITS = 20
REPLICATES = {"paper": 100, "structured": 24}
SETTINGS = {
    "paper's, 3 experiments": (Design(experiments=3), "paper"),
    "4 noisy experiments": (Design(experiments=4, false_negative_rate=0.5, false_discovery_rate=0.5), "paper"),
    "5 screens of well-known baits": (
        Design(baits=0.2, false_negative_rate=0.3, false_discovery_rate=0.3, study_bias=1),
        "structured",
    ),
    "8 realistic screens": (replace(SCREENS, nodes=400, small_experiments=0), "structured"),
}


def loss_removed(design, model, seed, draws=100):
    """The percentage of the loss that each way of choosing baits removes."""
    simulation = simulate(design, random_seed=seed)
    evidence, count = simulation.evidence, design.nodes
    fit = ew.fit(evidence, model, random_seed=seed, draws=draws, tune=draws, chains=2, cores=1, progressbar=False)
    a, b = np.triu_indices(count, 1)
    before, true = (
        fit.probability(zip(evidence.nodes[a], evidence.nodes[b], strict=True)),
        simulation.truth.has(a * count + b),
    )
    sensitivity, false_positive_rate = assay_rates(fit)

    losses = np.zeros((3, len(a)))  # of each pair, after no, one and two tests
    for tests in range(3):
        for hits in range(tests + 1):
            if_edge, if_none = binom.pmf(hits, tests, [sensitivity, false_positive_rate])
            after = before * if_edge / (before * if_edge + (1 - before) * if_none)
            losses[tests] += np.where(true, if_edge, if_none) * (after - true) ** 2

    def removed(baits):
        tests = np.isin(a, baits).astype(int) + np.isin(b, baits)
        return 100 * (1 - losses[tests, np.arange(len(a))].sum() / losses[0].sum())

    fitted = np.bincount(a, before, count) + np.bincount(b, before, count)
    reported = np.bincount(evidence.pairs[["a", "b"]].to_numpy().ravel(), minlength=count)
    rng = np.random.default_rng(seed)
    return {
        "suggested": removed(evidence.nodes.get_indexer(fit.suggest_baits(BAITS)["bait"])),
        "most fitted edges": removed(np.argsort(-fitted)[:BAITS]),
        "most reported pairs": removed(np.argsort(-reported)[:BAITS]),
        "random": np.mean([removed(rng.choice(count, BAITS, replace=False)) for _ in range(5)]),
    }


if __name__ == "__main__":
    for name, setting in SETTINGS.items():
        table = pd.DataFrame([loss_removed(*setting, seed) for seed in range(1000, 1000 + REPLICATES[setting[1]])])
        lead = table.rsub(table["suggested"], axis=0)
        summary = {"% removed": table.mean(), "lead of suggested": lead.mean(), "its standard error": lead.sem()}
        print(f"\n{name} ({setting[1]} model)\n{pd.DataFrame(summary).round(2)}", flush=True)
