"""The user's own numbers about pairs and nodes, with learned coefficients. Each column is standardised first."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pymc as pm

from edgewise.errors import InputError
from edgewise.model.part import Feature, Part, Terms
from edgewise.pairs import find, pair_keys

MOST_DEVIATIONS = 5  # from the mean: one wild value must not decide a coefficient


@dataclass(frozen=True, eq=False)
class PairCovariates(Part):
    """Adds `pair_coefficient` times each column to a pair's prior log odds. A pair with no value gets the mean.

    Reported and unreported pairs may have been listed for different reasons, as when only the reported ones were looked
    up. So a column says something only by how pairs differ within each of these two classes, as far as listing differs.
    """

    table: pd.DataFrame
    name = "pair_covariates"  # type: ignore[assignment]

    def declare(self, terms: Terms) -> None:
        layout = terms.layout
        values = _numbers(self.table, ["a", "b"], self.name)
        a, b = (_positions(layout.evidence.nodes, self.table[end]) for end in "ab")
        known = (a >= 0) & (b >= 0) & (a != b)
        values = _standardise(values[known], pair_keys(a, b, layout.node_count)[known], self.name)
        features = []
        for _, column in values.items():
            keys, own = column.dropna().index.to_numpy(), column.dropna().to_numpy()
            reported = find(layout.keys, keys) >= 0
            features.append(Feature(None, keys, own - _centres(own, reported, len(layout.keys), layout.pair_count)))
        pm.modelcontext(None).add_coord("pair_covariate", list(values))
        terms.add_to_prior(pm.Normal("pair_coefficient", 0, 1, dims="pair_covariate"), features)


@dataclass(frozen=True, eq=False)
class NodeCovariates(Part):
    """Multiplies the rate at which an edge is found by exp(`node_coefficient` times the sum of its nodes' values)."""

    table: pd.DataFrame
    name = "node_covariates"  # type: ignore[assignment]

    def declare(self, terms: Terms) -> None:
        nodes = terms.layout.evidence.nodes
        values = _numbers(self.table, ["node"], self.name)
        position = _positions(nodes, self.table["node"])
        values = _standardise(values[position >= 0], position[position >= 0], self.name)
        pm.modelcontext(None).add_coord("node_covariate", list(values))
        coefficient = pm.Normal("node_coefficient", 0, 1, dims="node_covariate")
        terms.add_to_detection(coefficient, values.reindex(range(len(nodes))).fillna(0).to_numpy().T)


def _centres(values: np.ndarray, reported: np.ndarray, reported_count: int, pair_count: int) -> np.ndarray:
    """What to take off each value. It is nothing if reported pairs were listed no more often than the others."""
    listed = reported.sum() / reported_count, (~reported).sum() / max(pair_count - reported_count, 1)
    favoured = 1 - min(listed) / max(listed)
    means = [values[own].mean() if own.any() else 0 for own in (reported, ~reported)]
    return favoured * np.where(reported, *means)


def _positions(nodes: pd.Index, labels: pd.Series) -> np.ndarray:
    """Names that the evidence lacks get -1. A file's names are text, whatever the nodes are."""
    codes, names = labels.factorize()
    position = nodes.get_indexer(pd.Index(names, dtype=object, tupleize_cols=False))
    as_text = pd.Series(np.arange(len(nodes)), nodes.map(str)).groupby(level=0).first().reindex(names.map(str))
    return np.append(np.where(position >= 0, position, as_text.fillna(-1)), -1).astype(np.int64)[codes]


def _numbers(table: pd.DataFrame, keys: list[str], what: str) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame) or not set(keys) < set(table.columns):
        raise InputError(f"{what} must be a table with {' and '.join(keys)}, and at least one column of numbers.")
    values = table.drop(columns=keys).rename(columns=str)
    for name, column in values.items():
        if not pd.api.types.is_numeric_dtype(column) or np.isinf(column.astype(float)).any():
            raise InputError(f"The column {name!r} of {what} must hold finite numbers.")
    return values.astype(float)


def _standardise(values: pd.DataFrame, keys: np.ndarray, what: str) -> pd.DataFrame:
    """By sorted key, with repeated rows averaged."""
    if values.empty:
        raise InputError(f"No row of {what} names nodes of the evidence. Are they the same kind of identifier?")
    values = values.groupby(keys).mean()
    for name, deviation in values.std().items():
        if not deviation > 0:
            raise InputError(f"The column {name!r} of {what} does not vary among the evidence's nodes.")
    return ((values - values.mean()) / values.std()).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
