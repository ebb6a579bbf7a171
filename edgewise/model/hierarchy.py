"""Small experiments borrow strength from the others of their method."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from edgewise.evidence import Evidence
from edgewise.model.coverage import SMALL_EXPERIMENT, Coverage


class Methods(NamedTuple):
    """The groups of small experiments that share a prior, and the group of each experiment or -1."""

    names: list[str]
    of_experiment: np.ndarray


def group_by_method(evidence: Evidence, coverage: Coverage) -> Methods:
    """Group the experiments under 20 nodes by method, and by coverage rule since that sets the scale of their rates."""
    ends = evidence.reports.melt("experiment", ["a", "b"], value_name="node")
    nodes = ends.groupby("experiment")["node"].nunique().reindex(range(len(coverage.spaces)), fill_value=0)
    methods = zip(evidence.experiments["method"], coverage.spaces, strict=True)
    key = pd.Series([f"{method or 'unknown'} ({space.rule})" for method, space in methods])
    key = key.where(nodes.to_numpy() < SMALL_EXPERIMENT)
    of_experiment, names = key.where(key.duplicated(keep=False)).factorize(sort=True)
    return Methods(list(names), of_experiment)


def beta_parameters(log_odds: Any, shape: Any, backend: Any = np) -> tuple[Any, Any]:
    """The Beta distribution whose mean has these `log_odds`, and whose smaller parameter is about `shape`."""
    return shape * (1 + backend.exp(log_odds)), shape * (1 + backend.exp(-log_odds))
