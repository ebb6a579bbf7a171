"""The methods that a study can compare, each run on one simulation."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from edgewise import baselines
from edgewise.baselines import Estimate
from edgewise.evidence import Evidence
from edgewise.simulation.simulator import Simulation

# With the paper's 500 edges, successive draws are nearly independent and their mean is soon exact enough.
DRAWS, TUNE = 200, 20


class Tuning(NamedTuple):
    """What a method needs besides the simulation. `sampling` holds `draws` and `tune`, where the user gave them."""

    seed: np.random.SeedSequence
    sampling: Mapping[str, Any]
    lee: Mapping[str, float]


def lee_case(simulation: Simulation) -> tuple[Evidence, baselines.Reference, baselines.Reference]:
    return simulation.evidence, simulation.gold_standards[0], simulation.reference


def _paper(simulation: Simulation, tuning: Tuning) -> Estimate:
    sampling = {"draws": DRAWS, "tune": TUNE, **tuning.sampling}
    return baselines.paper(simulation.evidence, density=simulation.density, random_seed=tuning.seed, **sampling)


def _paper_learned(simulation: Simulation, tuning: Tuning) -> Estimate:
    return baselines.paper(simulation.evidence, density=None, random_seed=tuning.seed, **tuning.sampling)


def _structured(simulation: Simulation, tuning: Tuning) -> Estimate:
    from edgewise.workflow.fitting import fit  # the other methods need no PyMC

    seed = int(tuning.seed.generate_state(1)[0])
    result = fit(simulation.evidence, random_seed=seed, cores=1, progressbar=False, **tuning.sampling)
    return baselines.as_estimate(result)


def _lee(simulation: Simulation, settings: Mapping[str, float]) -> Estimate:
    return baselines.lee(simulation.evidence, simulation.gold_standards[0], **settings)


METHODS: dict[str, Callable[[Simulation, Tuning], Estimate]] = {
    "naive": lambda simulation, _: baselines.naive(simulation.evidence),
    "lee": lambda simulation, tuning: _lee(simulation, tuning.lee),
    "lycett": lambda simulation, _: baselines.lycett(simulation.evidence, simulation.gold_standards),
    "paper": _paper,
    "lee_retuned": lambda simulation, _: _lee(simulation, baselines.tune_lee([lee_case(simulation)])),
    "paper_learned": _paper_learned,
    "shared_neighbours": lambda simulation, tuning: baselines.shared_neighbours(_paper_learned(simulation, tuning)),
    "structured": _structured,
}
PAPER_METHODS = ("naive", "lee", "lycett", "paper")
NEED_GOLD = frozenset({"lee", "lycett", "lee_retuned"})
