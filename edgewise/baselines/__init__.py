"""Other ways to integrate experiments. Each returns an `Estimate`, as `as_estimate` does for a fit."""

from edgewise.baselines.counting import naive
from edgewise.baselines.estimate import Estimate, as_estimate
from edgewise.baselines.reference import Reference

__all__ = ["Estimate", "Reference", "as_estimate", "naive"]
