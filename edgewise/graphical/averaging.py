"""Bayesian averaging over structures, by MCMC over orders of the variables (Friedman and Koller 2003).

Given an order, the sum over all networks that respect it is a product of one sum for each variable. Those sums are
tabulated for every subset of a variable's candidate parents, so an order's weight and each arc's probability given the
order are look-ups.
"""

import math

import numpy as np

from edgewise.graphical.compiled import kernel, random_state, uniform
from edgewise.graphical.learning import Task, search
from edgewise.graphical.orders import random_order
from edgewise.graphical.scoring import Scorer

CANDIDATES = 12
MOST_CANDIDATES = 16  # for a variable whose best family is large
PARENTS = 4  # the largest family summed over, unless the best network has a larger one


def arc_probabilities(task: Task, sweeps: int, seed: np.random.SeedSequence) -> np.ndarray:
    """One chain's estimate for every arc (child by parent). It starts from the best network of its own search."""
    rng = np.random.default_rng(seed)
    scorer = task.scorer()
    arcs = search(task, scorer, rng)
    size = len(arcs)
    gains = scorer.gains(arcs)
    priority = np.maximum(np.maximum(gains, gains.T), scorer.gains(np.zeros_like(arcs)) / 100)
    priority[arcs.T] = 1e200
    priority[arcs] = 1e300
    priority[np.isinf(scorer.log_prior)] = -np.inf
    width = min(size - 1, max(CANDIDATES, min(MOST_CANDIDATES, int(arcs.sum(axis=1).max()) + 2)))
    np.fill_diagonal(priority, np.nan)
    candidates = np.ascontiguousarray(np.argsort(-priority, axis=1, kind="stable")[:, :width])
    limits = np.minimum(np.maximum(PARENTS, arcs.sum(axis=1) + 1), scorer.max_parents)
    sums = np.array([_subset_sums(scorer, child, candidates[child], limits[child]) for child in range(size)])

    bits = np.zeros((size, size), dtype=np.int32)
    np.put_along_axis(bits, candidates, 1 << np.arange(width), axis=1)
    order = random_order(arcs, rng)
    position = np.argsort(order)
    masks = (bits * (position < position[:, None])).sum(axis=1, dtype=np.int64)
    totals = np.zeros((size, width))
    _sample(sums, bits, order, masks, np.zeros(size), sweeps // 4, sweeps, random_state(rng), totals)
    probabilities = np.zeros((size, size), dtype=np.float32)
    np.put_along_axis(probabilities, candidates, totals / sweeps, axis=1)
    return probabilities


def _subset_sums(scorer: Scorer, child: int, candidates: np.ndarray, most_parents: int) -> np.ndarray:
    """For each subset of the candidates, as a bit mask, the log of the summed weights of the families within it."""
    width = len(candidates)
    members = (np.arange(1 << width)[:, None] >> np.arange(width)[::-1] & 1).astype(bool)  # the last candidate first
    log_priors = np.where(members, scorer.log_prior[child, candidates[::-1]], 0).sum(axis=1)
    scored = (members.sum(axis=1) <= most_parents) & (log_priors > -np.inf)
    parents = candidates[::-1][np.argsort(~members[scored], axis=1, kind="stable")]
    sums = np.full(1 << width, -np.inf)
    sums[scored] = scorer.families(child, parents, members[scored].sum(axis=1)) + log_priors[scored]
    for bit in range(width):
        halves = sums.reshape(-1, 2, 1 << bit)
        halves[:, 1] = np.logaddexp(halves[:, 0], halves[:, 1])
    return sums


@kernel
def _swap(sums: np.ndarray, bits: np.ndarray, order: np.ndarray, masks: np.ndarray, i: int) -> float:
    """Swap the variables at i and i + 1, and return the change in the order's log weight."""
    first, second = order[i], order[i + 1]
    order[i], order[i + 1] = second, first
    before = sums[first, masks[first]] + sums[second, masks[second]]
    masks[first] ^= bits[first, second]
    masks[second] ^= bits[second, first]
    return sums[first, masks[first]] + sums[second, masks[second]] - before


@kernel
def _sample(
    sums: np.ndarray,
    bits: np.ndarray,
    order: np.ndarray,
    masks: np.ndarray,
    weights: np.ndarray,
    discarded: int,
    sweeps: int,
    state: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Gibbs sampling: each variable in turn is taken out of the order and put back in a place drawn by its weight."""
    size = order.size
    for sweep in range(discarded + sweeps):
        for variable in range(size):
            for i in range(size - 2, -1, -1):
                if order[i + 1] == variable:
                    _swap(sums, bits, order, masks, i)
            weights[0] = highest = total = 0.0
            for i in range(size - 1):
                weights[i + 1] = weights[i] + _swap(sums, bits, order, masks, i)
                highest = max(highest, weights[i + 1])
            for i in range(size):
                weights[i] = math.exp(weights[i] - highest)
                total += weights[i]
            left = uniform(state) * total
            for i in range(size - 1, 0, -1):
                left -= weights[i]
                if left < 0:
                    break
                _swap(sums, bits, order, masks, i - 1)
        for child in range(size if sweep >= discarded else 0):
            for bit in range(totals.shape[1]):
                totals[child, bit] -= math.expm1(sums[child, masks[child] & ~(1 << bit)] - sums[child, masks[child]])
