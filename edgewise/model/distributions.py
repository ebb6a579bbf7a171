"""The two distributions that PyMC does not have."""

import math
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

# Of the Pitman-Yor process. With none, as in the Chinese restaurant, a few large complexes could be had only together
# with hundreds of chance pairs and triples. Where it was learned, from real or simulated screens, it came near this.
DISCOUNT = 0.75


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
    """A Pitman-Yor process whose modules take distinct labels at random, from as many as there are nodes."""
    labels = np.empty(size, np.int64)
    for index in np.ndindex(size[:-1]):
        row, value = labels[index], np.broadcast_to(concentration, size)[index][0]
        for node, fresh in enumerate(rng.permutation(size[-1])):
            used, size_of = np.unique(row[:node], return_counts=True)
            weight = np.append(size_of - DISCOUNT, value + DISCOUNT * len(used))
            row[node] = rng.choice(np.append(used, fresh), p=weight / weight.sum())
    return labels


def partition_logp(value: Any, concentration: Any) -> Any:
    """The log probability of a labelled partition, spread evenly over its nodes."""
    count, concentration = value.shape[-1], concentration.mean()
    size = pt.zeros(count)[value].inc(1)
    used = (size > 0).sum()
    partition = used * np.log(DISCOUNT) + pt.gammaln(concentration / DISCOUNT + used)
    partition -= pt.gammaln(concentration / DISCOUNT)
    partition += (pt.gammaln(pt.maximum(size, 1) - DISCOUNT) - math.lgamma(1 - DISCOUNT)).sum()
    partition += pt.gammaln(concentration) - pt.gammaln(concentration + count)
    return pt.full(value.shape, (partition + pt.gammaln(count - used + 1) - pt.gammaln(count + 1)) / count)


def partition_start(labels: Any, size: Any, concentration: Any) -> Any:
    """Every node alone."""
    return pt.arange(labels.shape[-1])
