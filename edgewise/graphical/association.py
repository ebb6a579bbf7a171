"""Undirected networks with control of the false discovery rate: relevance networks and graphical Gaussian models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # which loads its slow `stats` on first use
from scipy import special

from edgewise.errors import InputError
from edgewise.graphical.dataset import Dataset, encode
from edgewise.graphical.independence import Tester, describe, p_values
from edgewise.tables import listing

MIN_ROWS = 5
CONFIRMING = 6  # the most variables given in the test that confirms an edge


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """Schäfer and Strimmer's (2005) estimates.

    Attributes
    ----------
    intensity
        lambda, the weight of the identity matrix in `correlations`.
    variance_intensity
        The weight of the median variance in `variances` (Opgen-Rhein and Strimmer 2007).
    """

    intensity: float
    variance_intensity: float
    variances: pd.Series
    correlations: pd.DataFrame
    partial_correlations: pd.DataFrame


def shrink(data: pd.DataFrame) -> Shrinkage:
    """Variances, correlations and partial correlations that stay usable with far fewer rows than columns.

    >>> rng = np.random.default_rng(1)
    >>> estimate = shrink(pd.DataFrame(rng.normal(size=(10, 1)) + rng.normal(size=(10, 30))))
    >>> 0 < estimate.intensity < 1, estimate.partial_correlations.shape
    (True, (30, 30))
    """
    dataset = encode(data, "continuous")
    check_numbers(dataset)
    centred, variances = _centred(dataset)
    rows = dataset.rows
    spread = rows**2 / (rows - 1) ** 3 * np.var(centred**2, axis=1).sum()
    distance = np.sum((variances - np.median(variances)) ** 2)
    variance_intensity = float(min(1, spread / distance)) if distance else 1.0
    variances += variance_intensity * (np.median(variances) - variances)
    correlations, intensity = _correlations(centred)
    shrunk = _blend(correlations, intensity)
    names = pd.Index(dataset.names, tupleize_cols=False)
    matrices = (pd.DataFrame(matrix, names, names) for matrix in (shrunk, _partial(shrunk)))
    return Shrinkage(intensity, variance_intensity, pd.Series(variances, names), *matrices)


def relevance_edges(tester: Tester, marginal: np.ndarray, allowed: np.ndarray, alpha: float) -> pd.DataFrame:
    """The pairs whose marginal dependence survives Benjamini and Hochberg's procedure."""
    a, b = np.nonzero(np.triu(allowed & (marginal <= 0), 1))
    q_values = scipy.stats.false_discovery_control(p_values(marginal[a, b]))
    kept = q_values <= alpha
    results = describe(tester.run(a[kept], b[kept]))
    del results["status"]
    return pd.DataFrame({"a": a[kept], "b": b[kept], **results, "q_value": q_values[kept]})


def gaussian_model_edges(
    dataset: Dataset, tester: Tester, allowed: np.ndarray, alpha: float, max_given: int = CONFIRMING
) -> tuple[pd.DataFrame, float, int]:
    """The pairs with a partial correlation given all other variables, the intensity, and the pairs not confirmed.

    With rows to spare, the sample's partial correlations have an exact test. Otherwise the shrunken ones are compared
    with the null distribution of a correlation, whose degrees of freedom are fitted to the bulk of the pairs. Shrinkage
    pulls them toward the marginal correlations, so that indirect pairs stand out too. A pair that stands out is
    therefore tested again, given the strongest partners of both its ends, and takes the larger p-value.
    """
    varying = np.flatnonzero(~dataset.constant)
    correlations, intensity = _correlations(_centred(dataset)[0][varying])
    size = len(varying)
    i, j = np.nonzero(np.triu(allowed[np.ix_(varying, varying)], 1))
    shrunk = _partial(_blend(correlations, np.clip(intensity, 1e-9, 1 - 1e-9)))
    degrees = float(dataset.rows - size)
    is_exact = degrees >= max(MIN_ROWS, size / 2) or i.size == 0
    tested = _partial(_blend(correlations, 1e-9))[i, j] if is_exact else shrunk[i, j]
    if not is_exact:
        degrees = 2 * special.btdtrib(0.5, 0.5, np.median(tested**2))
    p_value = special.betaincc(0.5, degrees / 2, np.minimum(tested**2, 1))
    standing_out = np.flatnonzero(scipy.stats.false_discovery_control(p_value) <= alpha)
    if max_given and not is_exact:
        each = max(1, min(max_given, dataset.rows - MIN_ROWS + 1) // 2)
        partners = varying[np.argsort(-np.abs(shrunk), axis=1, kind="stable")[:, 1 : each + 1]]
        for pair in standing_out:
            ends = varying[[i[pair], j[pair]]]
            verdict = tester.run(ends[:1], ends[1], np.setdiff1d(partners[[i[pair], j[pair]]], ends))[0, 0]
            p_value[pair] = max(p_value[pair], np.exp(min(verdict, 0)))
    q_values = scipy.stats.false_discovery_control(p_value)
    columns = {"partial_correlation": shrunk[i, j], "p_value": p_value, "q_value": q_values}
    edges = pd.DataFrame({"a": varying[i], "b": varying[j], **columns})[q_values <= alpha]
    return edges, intensity, len(standing_out) - len(edges)


def check_numbers(dataset: Dataset) -> None:
    if labelled := [dataset.names[v] for v in (dataset.levels if dataset.is_discrete else dataset.indicators)]:
        raise InputError(f"A graphical Gaussian model needs columns of numbers, and {listing(labelled)} is discrete.")
    if dataset.missing.any():
        raise InputError("Shrinkage needs complete rows, and the data have missing values.")
    if dataset.rows < MIN_ROWS:
        raise InputError(f"{dataset.rows} rows are too few for shrinkage, which needs {MIN_ROWS}.")


def _centred(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    centred = dataset.values - dataset.values.mean(axis=1, keepdims=True)
    centred[dataset.constant] = 0
    return centred, np.sum(centred**2, axis=1) / (dataset.rows - 1)


def _correlations(centred: np.ndarray) -> tuple[np.ndarray, float]:
    """The correlations r and the intensity: the sum of their estimated variances over the sum of their squares."""
    rows = centred.shape[1]
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    unit = centred / np.where(lengths > 0, lengths, 1)
    correlations = unit @ unit.T
    np.fill_diagonal(correlations, 0)
    squares = np.sum(correlations**2)
    fourth_moments = np.sum(np.sum(unit**2, axis=0) ** 2) - np.sum(unit**4)
    variance = (rows * fourth_moments - squares) / (rows - 1)
    return correlations, float(np.clip(variance / squares, 0, 1)) if squares else 1.0


def _blend(correlations: np.ndarray, intensity: float) -> np.ndarray:
    return (1 - intensity) * correlations + np.eye(len(correlations))


def _partial(correlations: np.ndarray) -> np.ndarray:
    precision = np.linalg.inv(correlations)
    scales = 1 / np.sqrt(precision.diagonal())
    partial = -precision * scales * scales[:, None]
    np.fill_diagonal(partial, 1)
    return partial
