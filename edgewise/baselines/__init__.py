"""Other ways to integrate experiments. Each returns an `Estimate`, as `as_estimate` does for a fit."""

from edgewise.baselines.bayesian import paper
from edgewise.baselines.counting import miscore, naive
from edgewise.baselines.estimate import Estimate, as_estimate
from edgewise.baselines.gold import lee, lycett, tune_lee
from edgewise.baselines.neighbours import shared_neighbours
from edgewise.baselines.reference import Reference

__all__ = [
    "Estimate",
    "Reference",
    "as_estimate",
    "lee",
    "lycett",
    "miscore",
    "naive",
    "paper",
    "shared_neighbours",
    "tune_lee",
]
