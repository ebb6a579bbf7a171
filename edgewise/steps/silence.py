"""What silence says about a pair, and the edges that hide among the pairs which nobody listed."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from edgewise.model.coverage import NodeCoverage
from edgewise.model.hubs import LEVELS, Sparse
from edgewise.model.pairs import Ordered
from edgewise.steps.kernels import inlined, kernel

ONE = np.uint64(1)


class Silence(NamedTuple):
    """Lambda(-) of each `experiment`, and its product over the trials that each `node` brings to any of its pairs."""

    experiment: np.ndarray
    node: np.ndarray
    log_experiment: np.ndarray
    log_node: np.ndarray


def weigh_silence(coverage: NodeCoverage, miss: np.ndarray, clean: np.ndarray | float = 1.0) -> Silence:
    """Spread the experiments' Bayes factors for silence, Lambda(-) = `miss` / `clean`, over the nodes."""
    log_factor, log_idle = np.log(miss / clean), coverage.idle * np.log(miss)
    as_bait = np.concatenate([[0], np.cumsum((log_factor - log_idle)[coverage.bait_experiment])])[coverage.bait_start]
    log_node = as_bait[1:] - as_bait[:-1] + log_factor[coverage.everywhere].sum() / 2 + log_idle.sum()
    return Silence(miss / clean, np.exp(log_node), log_factor, log_node)


def trials_by_node(coverage: NodeCoverage, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Each experiment's trials of the pairs (a, b) that `Silence.node` covers: by known baits, and by idle ones."""
    degree = np.bincount(np.append(a, b), minlength=len(coverage.bait_start) - 1)
    known = np.bincount(coverage.bait_experiment, np.repeat(degree, np.diff(coverage.bait_start)), len(coverage.idle))
    return np.array([known + len(a) * coverage.everywhere, coverage.idle * (2 * len(a) - known)])


@inlined
def silent_factor(coverage: NodeCoverage, silence: Silence, u: int, v: int, trials: np.ndarray | None = None) -> float:
    """The Bayes factor of a pair that nobody reported. Its trials in restricted experiments are added to `trials`."""
    factor = silence.node[u] * silence.node[v]
    for word in range(coverage.bait_bits.shape[1]):
        forward = coverage.bait_bits[u, word] & coverage.prey_bits[v, word]
        backward = coverage.bait_bits[v, word] & coverage.prey_bits[u, word]
        either = forward | backward
        while either:
            bit = trailing_zeros(either)
            experiment = coverage.restricted[64 * word + np.int64(bit)]
            twice = ((forward & backward) >> bit) & ONE == ONE and coverage.directed[experiment]
            factor *= silence.experiment[experiment] * (silence.experiment[experiment] if twice else 1.0)
            if trials is not None:
                trials[experiment] += 2 if twice else 1
            either &= either - ONE
    return factor


@kernel
def silent_factors(
    coverage: NodeCoverage, silence: Silence, a: np.ndarray, b: np.ndarray, trials: np.ndarray | None = None
) -> np.ndarray:
    factors = np.empty(len(a))
    for pair in range(len(a)):
        factors[pair] = silent_factor(coverage, silence, a[pair], b[pair], trials)
    return factors


@kernel
def chain_members(module: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Linked lists of the modules: the first member of each, and the one that follows each node, or -1."""
    first, following = np.empty(len(module), np.int64), np.empty(len(module), np.int64)
    for label in range(len(module)):
        first[label] = -1
    for node in range(len(module) - 1, -1, -1):
        following[node], first[module[node]] = first[module[node]], node
    return first, following


@kernel
def _largest_factors(coverage: NodeCoverage, silence: Silence) -> np.ndarray:
    """For each node, a bound on the Bayes factor of its unreported pairs."""
    largest, above_one = 0.0, False
    for value in silence.node:
        largest = max(largest, value)
    for experiment in coverage.restricted:
        above_one |= silence.experiment[experiment] > 1
    bound = np.empty(len(silence.node))
    for u in range(len(bound)):
        bound[u] = silence.node[u] * largest
        for bit in range(len(coverage.restricted) if above_one else 0):
            if ((coverage.bait_bits[u, bit // 64] | coverage.prey_bits[u, bit // 64]) >> np.uint64(bit % 64)) & ONE:
                bound[u] *= max(1.0, silence.experiment[coverage.restricted[bit]]) ** 2
    return bound


@kernel
def by_level(level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes in the order of their levels, and where each level starts."""
    order, start, count = np.empty(len(level) + 1, np.int64), np.zeros(LEVELS + 1, np.int64), 0
    for own in range(LEVELS):
        for node in range(len(level)):
            order[count] = node
            count += level[node] == own
        start[own + 1] = count
    return order[:-1], start


@inlined
def is_listed(listed: Ordered, u: int, v: int) -> bool:
    low, high, wanted = listed.start[min(u, v)], listed.start[min(u, v) + 1], max(u, v)
    while low < high:
        middle = (low + high) // 2
        if listed.b[middle] == wanted:
            return True
        low, high = (middle + 1, high) if listed.b[middle] < wanted else (low, middle)
    return False


@inlined
def _is_hidden_edge(
    coverage: NodeCoverage, silence: Silence, listed: Ordered, u: int, v: int, prior: float, uniform: float
) -> bool:
    odds = prior * silent_factor(coverage, silence, u, v)
    return uniform * (1 - prior + odds) < odds and not is_listed(listed, u, v)


@kernel
def sample_unlisted_edges(
    coverage: NodeCoverage,
    silence: Silence,
    listed: Ordered,
    sparse: Sparse,
    module: np.ndarray,
    module_density: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw the edges among the unlisted pairs, as rows (a, b).

    Pairs within a module are visited. Between modules, candidates come at a bounding rate and are thinned, so the cost
    follows the number of edges.
    """
    following, (order, start) = chain_members(module)[1], by_level(sparse.level)
    bound, odds = _largest_factors(coverage, silence), sparse.chance / (1 - sparse.chance)
    ends, wait = [0][:0], -math.log1p(-rng.random())
    for place, u in enumerate(order):
        v = following[u]
        while v >= 0:
            if _is_hidden_edge(coverage, silence, listed, u, v, module_density[module[u]], rng.random()):
                ends.append(u)
                ends.append(v)
            v = following[v]
        for level in range(sparse.level[u], LEVELS):
            both = sparse.level[u] + level
            rate, position, last = odds[both] * bound[u], max(place + 1, start[level]), start[level + 1]
            while wait < rate * (last - position):
                position = min(position + int(wait / rate), last - 1) + 1
                v, wait, uniform = order[position - 1], -math.log1p(-rng.random()), -math.expm1(-rate) * rng.random()
                if module[u] != module[v] and _is_hidden_edge(
                    coverage, silence, listed, u, v, sparse.chance[both], uniform
                ):
                    ends.append(min(u, v))
                    ends.append(max(u, v))
            wait -= rate * (last - position) if position < last else 0.0
    return np.array(ends).reshape(-1, 2)
