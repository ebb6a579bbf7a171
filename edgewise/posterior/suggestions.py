"""What to test next, by the information that a test is expected to give about the graph."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from edgewise.errors import InputError
from edgewise.tables import listing

if TYPE_CHECKING:
    from edgewise.posterior.results import Results


def suggest_pairs(fit: "Results", count: int = 10, *, like: str | None = None) -> pd.DataFrame:
    """The reported or predicted pairs whose test would tell most: `a`, `b`, `probability` and `information` in bits.

    The test is taken to have the error rates of the experiment `like`, or else of a typical one.
    """
    _check(count)
    pairs = _candidates(fit)
    pairs["information"] = information(pairs["probability"].to_numpy(), *assay_rates(fit, like))
    return pairs.nlargest(count, "information").reset_index(drop=True)


def suggest_baits(fit: "Results", count: int = 10, *, like: str | None = None) -> pd.DataFrame:
    """The baits whose screens against all nodes would together tell most, in the order in which to run them.

    A bait's `information`, in bits, is the sum over its pairs, and counts only what earlier baits leave to learn. It
    comes from its `uncertain_pairs` (probability 0.1 to 0.9) and its expected `unreported_edges`. The screens are taken
    to have the error rates of the experiment `like`, or else of a typical one.
    """
    _check(count)
    nodes, pairs, assay = fit.evidence.nodes, _candidates(fit), assay_rates(fit, like)
    a, b = (nodes.get_indexer(pairs[end]) for end in "ab")
    probability = pairs["probability"].to_numpy()

    uncertain = (probability > 0.1) & (probability < 0.9)

    def by_node(values: np.ndarray) -> np.ndarray:
        return np.bincount(a, values, len(nodes)) + np.bincount(b, values, len(nodes))

    # The pairs that are not listed share evenly what is left of a node's unreported edges.
    predicted = by_node(probability * (np.arange(len(pairs)) >= len(fit.edges)))
    unlisted = len(nodes) - 1 - by_node(np.ones(len(pairs)))
    background = ((fit.unreported_degree - predicted) / np.maximum(unlisted, 1)).clip(0, 1)

    # Hubs hide more edges than other nodes do, which a prior without hubs does not know.
    pull = _pull(by_node(probability) - predicted, fit.unreported_degree)
    first, both = (information(probability, *assay, tests=tests, tilt=pull[a] * pull[b]) for tests in (1, 2))
    overlap = 2 * first - both
    gain = by_node(first) + unlisted * information(background, *assay, tilt=pull)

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
            "uncertain_pairs": by_node(uncertain)[chosen].astype(int),
            "unreported_edges": fit.unreported_degree[chosen],
        }
    )


def information(
    probability: np.ndarray, sensitivity: float, false_positive_rate: float, tests: int = 1, tilt: ArrayLike = 1
) -> np.ndarray:
    """The bits that one or two independent tests are expected to add to the log probability of a pair's true state.

    The expectation takes the odds of an edge as `tilt` times the fit's. With 1, this is the mutual information.

    >>> information(np.array([0.5, 1.0]), sensitivity=1, false_positive_rate=0).round(6)
    array([1., 0.])
    """
    if_edge, if_none = (
        np.array([rate, 1 - rate] if tests == 1 else [rate**2, 2 * rate * (1 - rate), (1 - rate) ** 2])
        for rate in np.clip([sensitivity, false_positive_rate], 1e-12, 1 - 1e-12)
    )
    outcome = np.log2(np.outer(probability, if_edge) + np.outer(1 - probability, if_none))
    edge = probability * tilt / (probability * tilt + (1 - probability))
    return edge * ((np.log2(if_edge) - outcome) @ if_edge) + (1 - edge) * ((np.log2(if_none) - outcome) @ if_none)


def _pull(found: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Each node's rate of edges over the average, shrunk to 1 as far as Poisson noise explains the spread.

    `found` and `hidden` are the expected numbers of a node's edges that were, and were not, reported. No rate
    is put below 1, since a doubtful report is often the one true edge of a node that has no other.
    """
    typical = (np.mean(found + hidden) - hidden).clip(found.mean() / 10 + 1e-9)
    spread = max(np.sum((found - typical) ** 2 - typical) / np.sum(typical**2), 0)
    return np.maximum((1 + spread * found) / (1 + spread * typical), 1)


def _check(count: int) -> None:
    if count < 1:
        raise InputError(f"count must be at least 1, not {count}.")


def _candidates(fit: "Results") -> pd.DataFrame:
    tables = [table[["a", "b", "probability"]] for table in (fit.edges, fit.predicted) if len(table)]
    return pd.concat(tables, ignore_index=True)


def assay_rates(fit: "Results", like: str | None = None) -> tuple[float, float]:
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
