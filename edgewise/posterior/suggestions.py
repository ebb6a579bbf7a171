"""What to test next, by the information that a test is expected to give about the graph."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import entr

from edgewise.errors import InputError
from edgewise.tables import listing

if TYPE_CHECKING:
    from edgewise.posterior.result import Fit


def suggest_pairs(fit: "Fit", count: int = 10, *, like: str | None = None) -> pd.DataFrame:
    """The reported or predicted pairs whose test would tell most: `a`, `b`, `probability` and `information` in bits.

    The test is taken to have the error rates of the experiment `like`, or else of a typical one.
    """
    _check(count)
    pairs = _candidates(fit)
    pairs["information"] = information(pairs["probability"].to_numpy(), *_assay(fit, like))
    return pairs.nlargest(count, "information").reset_index(drop=True)


def suggest_baits(fit: "Fit", count: int = 10, *, like: str | None = None) -> pd.DataFrame:
    """The baits whose screens against all nodes would together tell most, in the order in which to run them.

    A bait's `information`, in bits, is the sum over its pairs, and counts only what earlier baits leave to learn. It
    comes from its `uncertain_pairs` (probability 0.1 to 0.9) and its expected `unreported_edges`. The screens are taken
    to have the error rates of the experiment `like`, or else of a typical one.
    """
    _check(count)
    nodes, pairs, assay = fit.evidence.nodes, _candidates(fit), _assay(fit, like)
    a, b = (nodes.get_indexer(pairs[end]) for end in "ab")
    probability = pairs["probability"].to_numpy()

    def by_node(values: np.ndarray) -> np.ndarray:
        return np.bincount(a, values, len(nodes)) + np.bincount(b, values, len(nodes))

    # The pairs that are not listed share evenly what is left of a node's unreported edges.
    predicted = by_node(probability * (np.arange(len(pairs)) >= len(fit.edges)))
    unlisted = len(nodes) - 1 - by_node(np.ones(len(pairs)))
    background = ((fit.unreported_degree - predicted) / np.maximum(unlisted, 1)).clip(0, 1)
    first = information(probability, *assay)
    overlap = 2 * first - information(probability, *assay, tests=2)
    gain = by_node(first) + unlisted * information(background, *assay)

    ends = np.concatenate([a, b])
    order = np.argsort(ends, kind="stable")
    start, partner = np.searchsorted(ends[order], np.arange(len(nodes) + 1)), np.concatenate([b, a])[order]
    chosen, gains = [], []
    for _ in range(min(count, len(nodes))):
        bait = int(gain.argmax())
        chosen.append(bait)
        gains.append(gain[bait])
        own = slice(start[bait], start[bait + 1])
        gain[partner[own]] -= overlap[order[own] % len(pairs)]
        gain[bait] = -np.inf
    return pd.DataFrame(
        {
            "bait": nodes[chosen],
            "information": gains,
            "uncertain_pairs": by_node((probability > 0.1) & (probability < 0.9))[chosen].astype(int),
            "unreported_edges": fit.unreported_degree[chosen],
        }
    )


def information(probability: np.ndarray, sensitivity: float, false_positive_rate: float, tests: int = 1) -> np.ndarray:
    """The mutual information, in bits, between an edge with this probability and one or two independent tests of it.

    >>> information(np.array([0.5, 1.0]), sensitivity=1, false_positive_rate=0)
    array([1., 0.])
    """
    if_edge, if_none = (
        np.array([rate, 1 - rate] if tests == 1 else [rate**2, 2 * rate * (1 - rate), (1 - rate) ** 2])
        for rate in (sensitivity, false_positive_rate)
    )
    outcome = entr(np.outer(probability, if_edge) + np.outer(1 - probability, if_none)).sum(axis=1)
    return (outcome - probability * entr(if_edge).sum() - (1 - probability) * entr(if_none).sum()) / np.log(2)


def _check(count: int) -> None:
    if count < 1:
        raise InputError(f"count must be at least 1, not {count}.")


def _candidates(fit: "Fit") -> pd.DataFrame:
    tables = [table[["a", "b", "probability"]] for table in (fit.edges, fit.predicted) if len(table)]
    return pd.concat(tables, ignore_index=True)


def _assay(fit: "Fit", like: str | None) -> tuple[float, float]:
    """The sensitivity and false-positive rate of `like`, or their medians over the experiments of all reports."""
    table = fit.experiments.set_index("experiment")
    if like is not None and like not in table.index:
        raise InputError(f"The fit has no experiment {like!r}. Its experiments are {listing(list(table.index))}.")
    rates = table[["false_negative_rate", "false_positive_rate"]]
    missed, false = (
        np.quantile(rates, 0.5, axis=0, weights=table["reports"], method="inverted_cdf")
        if like is None
        else rates.loc[like]
    )
    return 1 - missed, false
