"""Update the levels of a graph with hubs, given its edges.

An edge stands for one or more Poisson events, at the rate -ln(1 - chance). The events on pairs that the graph's prior
does not govern are drawn too, so that their total rate is the same whatever the levels.
"""

import math

import numpy as np

from edgewise.model.hubs import LEVELS, WEIGHT, Sparse, level_probabilities
from edgewise.model.pairs import Ordered
from edgewise.steps.kernels import kernel
from edgewise.steps.silence import by_level, is_listed

STRIDES = (0.03, 0.1, 0.3, 1.0)  # of the logarithm of the share of hubs
_level_probabilities = kernel(level_probabilities)


@kernel
def positive_poisson(mean: float, rng: np.random.Generator) -> int:
    """A Poisson count that is known not to be zero: its first event, and those in the time that is left."""
    first = -math.log1p(rng.random() * math.expm1(-mean))
    return 1 + rng.poisson(max(mean - first, 0.0))


@kernel
def count_ends(
    sparse: Sparse, a: np.ndarray, b: np.ndarray, module: np.ndarray, fixed: Ordered, rng: np.random.Generator
) -> np.ndarray:
    """Draw the number of events at each node, given the edges (a, b) between modules and off the `fixed` pairs."""
    level, intensity, ends = sparse.level, sparse.intensity, np.zeros(len(module), np.int64)
    for edge in range(len(a)):
        count = positive_poisson(intensity[level[a[edge]] + level[b[edge]]], rng)
        ends[a[edge]] += count
        ends[b[edge]] += count
    order, start = by_level(level)
    for low in range(LEVELS):
        for high in range(low, LEVELS):
            rows, columns = start[low + 1] - start[low], start[high + 1] - start[high]
            rate = intensity[low + high] * rows * columns
            for _ in range(rng.poisson(rate / 2 if low == high else rate)):
                u, v = order[start[low] + int(rng.random() * rows)], order[start[high] + int(rng.random() * columns)]
                if module[u] == module[v] or is_listed(fixed, u, v):
                    ends[u] += 1
                    ends[v] += 1
    return ends


@kernel
def _weigh_levels(share: float, pressure: float, frequency: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The cumulative posterior of a node's level by its number of events, and the log likelihood of all nodes.

    `pressure` is the auxiliary variable that makes the levels independent, times the prior mean of a weight, which is
    returned last.
    """
    prior, mean = _level_probabilities(share), 0.0
    for level in range(LEVELS):
        mean += prior[level] * WEIGHT[level]
    table, total = np.empty((len(frequency), LEVELS)), 0.0
    for count in range(len(frequency)):
        if frequency[count]:
            row, largest, running = table[count], -math.inf, 0.0
            for level in range(LEVELS):
                row[level] = math.log(prior[level]) + count * math.log(WEIGHT[level] / mean)
                row[level] -= pressure * WEIGHT[level] / mean
                largest = max(largest, row[level])
            for level in range(LEVELS):
                running += math.exp(row[level] - largest)
                row[level] = running
            total += frequency[count] * (largest + math.log(running))
    return table, total, mean


@kernel
def sample_levels(
    level: np.ndarray, share: float, bounds: np.ndarray, ends: np.ndarray, rng: np.random.Generator
) -> float:
    """Return a new `share` of hubs, uniform within `bounds`, with the levels summed out. Then draw `level` in place."""
    most, events, weight = 0, 0, 0.0
    for node in range(len(level)):
        most, events, weight = max(most, ends[node]), events + ends[node], weight + WEIGHT[level[node]]
    frequency = np.zeros(most + 1, np.int64)
    for count in ends:
        frequency[count] += 1
    pressure = rng.standard_gamma(events) / weight * _weigh_levels(share, 0.0, frequency[:0])[2]
    table, log_likelihood, _ = _weigh_levels(share, pressure, frequency)
    for stride in STRIDES:
        step = stride * (4 * rng.random() - 2)
        proposed = share * math.exp(step)
        if bounds[0] < proposed < bounds[1]:
            other, other_likelihood, _ = _weigh_levels(proposed, pressure, frequency)
            if math.log1p(-rng.random()) < other_likelihood - log_likelihood + step:
                share, table, log_likelihood = proposed, other, other_likelihood
    for node in range(len(level)):
        drawn, level[node] = rng.random() * table[ends[node], -1], 0
        while table[ends[node], level[node]] < drawn:
            level[node] += 1
    return share
