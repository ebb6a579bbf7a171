"""The tables of experiments and of sticky nodes, as they are stored with a fit."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betaincinv

from edgewise.evidence import Evidence
from edgewise.posterior.results import INTERVAL

STICKY_WEIGHT, STICKY_REPORTS = 5, 5


def experiment_table(
    evidence: Evidence, coverage: list[str], draws: dict[str, np.ndarray], miss_prior: np.ndarray
) -> pd.DataFrame:
    """From the `draws` of each rate by experiment, and the two Beta parameters of the false-negative rates' prior.

    The prior dominates where that rate's interval is over half as wide as the prior's.
    """
    names = evidence.experiments.index
    experiment, ends = evidence.reports["experiment"].to_numpy(), evidence.reports[["a", "b"]].to_numpy()
    touched = sparse.csr_array(
        (np.ones(ends.size), (experiment.repeat(2), ends.ravel())), (len(names), len(evidence.nodes))
    )
    table = pd.DataFrame(
        {
            "experiment": names,
            "method": pd.array(evidence.experiments["method"].to_numpy(), "str"),
            "coverage": coverage,
            "nodes": np.diff(touched.indptr),
            "reports": np.bincount(experiment, minlength=len(names)),
        }
    )
    for name, own in draws.items():
        table[name] = own.reshape(-1, len(names)).mean(axis=0)
        table[f"{name}_low"], table[f"{name}_high"] = np.quantile(own.reshape(-1, len(names)), INTERVAL, axis=0)
    width = table["false_negative_rate_high"] - table["false_negative_rate_low"]
    low, high = (betaincinv(*miss_prior, share) for share in INTERVAL)
    table["prior_dominated"] = width.to_numpy() > (high - low) / 2
    return table


def sticky_table(weights: pd.DataFrame | None = None) -> pd.DataFrame:
    """Of some baits and preys, those that draw five or more false positives, at five or more times their share."""
    columns = ["experiment", "node", "role", "reports", "false_positives", "weight"]
    if weights is None:
        return pd.DataFrame(np.empty((0, len(columns)), int), columns=columns)
    table = weights[(weights["weight"] >= STICKY_WEIGHT) & (weights["false_positives"] >= STICKY_REPORTS)]
    return table[columns].sort_values("false_positives", ascending=False, kind="stable", ignore_index=True)
