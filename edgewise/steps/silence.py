"""What silence says about a pair, and the edges that hide among the pairs which nobody listed."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from edgewise.model.coverage import NodeCoverage
from edgewise.model.pairs import Adjacency
from edgewise.steps.kernels import inlined, kernel

ONE = np.uint64(1)


class Silence(NamedTuple):
    """Lambda(-) of each `experiment`, and its product over the trials that each `node` brings to any of its pairs."""

    experiment: np.ndarray
    node: np.ndarray
    log_experiment: np.ndarray
    log_node: np.ndarray


def weigh_silence(coverage: NodeCoverage, negative_factor: np.ndarray) -> Silence:
    """Spread the experiments' Bayes factors for silence, Lambda(-), over the nodes."""
    log_factor = np.log(negative_factor)
    as_bait = np.concatenate([[0], np.cumsum(log_factor[coverage.bait_experiment])])[coverage.bait_start]
    log_node = as_bait[1:] - as_bait[:-1] + log_factor[coverage.everywhere].sum() / 2
    return Silence(negative_factor, np.exp(log_node), log_factor, log_node)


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
def silent_factors(coverage: NodeCoverage, silence: Silence, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    factors = np.empty(len(a))
    for pair in range(len(a)):
        factors[pair] = silent_factor(coverage, silence, a[pair], b[pair])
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
def sample_unlisted_edges(
    coverage: NodeCoverage,
    silence: Silence,
    listed: Adjacency,
    density: float,
    module: np.ndarray,
    module_density: np.ndarray,
    trials: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw the edges among the unlisted pairs, as rows (a, b), and add their restricted trials to `trials`.

    Pairs within a module are visited. Between modules, candidates come at a bounding rate and are thinned, so the cost
    follows the number of edges.
    """
    node_count = len(module)
    _, following = chain_members(module)
    bound = _largest_factors(coverage, silence)
    partner_of = np.zeros(node_count, np.int64)
    ends = [0][:0]
    for u in range(node_count):
        for entry in range(listed.start[u], listed.start[u + 1]):
            partner_of[listed.partner[entry]] = u + 1
        rate = 1 / (1 + (1 - density) / (density * bound[u]))
        log_skip = math.log1p(-rate)
        for within in (True, False):
            prior, v = module_density[module[u]] if within else density, u
            while True:
                if within:
                    v = following[v]
                else:
                    gap = math.log1p(-rng.random()) / log_skip
                    v = v + 1 + int(gap) if gap < node_count - v - 1 else -1
                if v < 0:
                    break
                if partner_of[v] == u + 1 or (module[v] == module[u]) != within:
                    continue
                odds = prior * silent_factor(coverage, silence, u, v)
                if rng.random() * (1.0 if within else rate) * (1 - prior + odds) < odds:
                    silent_factor(coverage, silence, u, v, trials)
                    ends.append(u)
                    ends.append(v)
    return np.array(ends).reshape(-1, 2)
