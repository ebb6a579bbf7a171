"""The data of `edgewise demo`, and how close a fit comes to the truth behind them."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from edgewise.baselines import naive
from edgewise.evaluation import score
from edgewise.simulation import Simulation, simulate

if TYPE_CHECKING:
    from edgewise.posterior.results import Results


def simulate_screens(random_seed: int = 1) -> Simulation:
    """Six screens of uneven quality, with sticky baits and preys, on 200 proteins of which many are in complexes."""
    return simulate(
        graph="complexes",
        nodes=200,
        complex_share=0.7,
        experiments=6,
        baits=(0.7, 0.5, 0.6),
        false_negative_rate=(0.3, 0.5, 0.4, 0.6, 0.45, 0.35),
        false_discovery_rate=(0.3, 0.2, 0.7, 0.5, 0.7, 0.5),
        sticky=1.2,
        bias=0,
        random_seed=random_seed,
    )


def accuracy(fit: "Results", simulation: Simulation) -> pd.DataFrame:
    """The fit and counting on the reported pairs. For `wrong_calls`, counting gets the threshold that suits it best."""
    true, support = simulation.is_edge(fit.edges), fit.edges["support"].to_numpy()
    wrong = {
        "edgewise": np.sum((fit.edges["probability"] > 0.5) != true),
        "counting": min(np.sum((support >= least) != true) for least in range(1, support.max() + 1)),
    }
    scores = [score(result, simulation.reference) for result in (fit, naive(fit.evidence))]
    table = pd.DataFrame(scores).assign(method=list(wrong), wrong_calls=list(wrong.values()))
    return table[["method", "average_precision", "brier_score", "wrong_calls"]]
