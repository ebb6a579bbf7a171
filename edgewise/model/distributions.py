"""The two distributions that PyMC does not have."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def reports_random(edges: Any, sensitivity: Any, non_edges: Any, false_positive_rate: Any, size: Any) -> Any:
    """How many pairs of a group an experiment reports: its true positives plus its false positives."""
    true_positives = pm.Binomial.dist(edges, sensitivity, size=size)
    return true_positives + pm.Binomial.dist(non_edges, false_positive_rate, size=size)


def reports_logp(value: Any, edges: Any, sensitivity: Any, non_edges: Any, false_positive_rate: Any) -> Any:
    """Sum over the ways to split `value` into true and false positives. For all pairs, or none, there is one."""
    fewest, most = pt.maximum(0, value - non_edges), pt.minimum(value, edges)
    true_positives = fewest + pt.shape_padright(pt.arange(pt.maximum((most - fewest).max(), 0) + 1), value.ndim)
    terms = pm.logp(pm.Binomial.dist(edges, sensitivity), true_positives)
    terms += pm.logp(pm.Binomial.dist(non_edges, false_positive_rate), value - true_positives)
    return pt.logsumexp(terms, axis=0)


def partition_random(concentration: np.ndarray, rng: np.random.Generator, size: tuple[int, ...]) -> np.ndarray:
    """A Chinese restaurant process whose tables take distinct labels at random, from as many as there are nodes."""
    labels = np.empty(size, np.int64)
    for index in np.ndindex(size[:-1]):
        row, value = labels[index], np.broadcast_to(concentration, size)[index][0]
        for node, fresh in enumerate(rng.permutation(size[-1])):
            row[node] = fresh if rng.random() < value / (value + node) else row[rng.integers(node)]
    return labels


def partition_logp(value: Any, concentration: Any) -> Any:
    """The log probability of a labelled partition, spread evenly over its nodes."""
    count, concentration = value.shape[-1], concentration.mean()
    size = pt.zeros(count)[value].inc(1)
    used = (size > 0).sum()
    partition = used * pt.log(concentration) + pt.gammaln(pt.maximum(size, 1)).sum()
    partition += pt.gammaln(concentration) - pt.gammaln(concentration + count)
    return pt.full(value.shape, (partition + pt.gammaln(count - used + 1) - pt.gammaln(count + 1)) / count)


def partition_start(labels: Any, size: Any, concentration: Any) -> Any:
    """Every node alone."""
    return pt.arange(labels.shape[-1])
