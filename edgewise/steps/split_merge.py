"""Split a module, merge two, or divide two anew: the moves that one protein at a time cannot make.

Two anchors choose the modules. The other members are allocated to the anchors one after another (Dahl's sequential
allocation), by Bayes factors that a fixed guide approximates. The exact likelihood then decides.
"""

import math

import numpy as np

from edgewise.model.coverage import NodeCoverage
from edgewise.model.distributions import DISCOUNT
from edgewise.model.pairs import Adjacency
from edgewise.steps.kernels import expit, inner, kernel, multiply, sample_rate, softplus
from edgewise.steps.modules import Modules, chance_between, log_cohesion, unused_labels
from edgewise.steps.redraw import Urns, try_redraw
from edgewise.steps.reports import Listed
from edgewise.steps.silence import Silence, chain_members, silent_factor

LARGEST = 500  # members; larger unions are left to the single moves


@inner
def _allocate(factor: np.ndarray, between: np.ndarray, side: np.ndarray, draw: bool, rng: np.random.Generator) -> float:
    """The log probability of allocating the members to `side`, which is drawn first if `draw`."""
    total, ones = 0.0, 1
    for i in range(2, len(side)):
        log_odds, product = math.log(ones / (i - ones)), 1.0
        for j in range(i):
            gain = (1 + factor[i, j]) / (1 + between[i, j] * (factor[i, j] - 1)) / 2
            log_odds, product = multiply(log_odds, product, gain if side[j] else 1 / gain)
        log_odds = (log_odds + math.log(product)) / 2  # tempered, as the guide is rough
        if draw:
            side[i] = rng.random() < expit(log_odds)
        total -= softplus(-log_odds if side[i] else log_odds)
        ones += side[i]
    return total


@inner
def _density_proposal(factor: np.ndarray, side: np.ndarray, chosen: int) -> tuple[float, float]:
    """Beta parameters around the guide's best density for one side, by Fisher scoring, at twice the width."""
    density, information = 0.5, 0.0
    for _ in range(3):
        slope = information = 0.0
        for i in range(len(side)):
            for j in range(i if side[i] == chosen else 0):
                term = (side[j] == chosen) * (factor[i, j] - 1) / (1 + density * (factor[i, j] - 1))
                slope, information = slope + term, information + term * term
        step = (slope + 1 / density - 1 / (1 - density)) / (information + 1 / density**2 + 1 / (1 - density) ** 2)
        density = min(max(density + step, 0.02), 0.98)
    weight = information * density * (1 - density) / 4
    return 1 + weight * density, 1 + weight * (1 - density)


@kernel
def _log_beta_density(value: float, a: float, b: float) -> float:
    return (
        (a - 1) * math.log(value) + (b - 1) * math.log1p(-value) + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    )


@inner
def _log_weight(
    modules: Modules,
    founding: float,
    factor: np.ndarray,
    between: np.ndarray,
    unlisted: np.ndarray,
    side: np.ndarray,
    density: np.ndarray,
    draw: bool,
    rng: np.random.Generator,
) -> float:
    """One division's prior and unlisted likelihood over its proposal. `side` and `density` are drawn if `draw`.

    The members are divided in two if the second anchor is on side 1.
    """
    total = math.log(2) * (1 - side[1])  # two modules are merged only half of the time, but one is always split
    if side[1]:
        total += math.log(founding) - _allocate(factor, between, side, draw, rng)
    for chosen in range(side[1] + 1):
        a, b = _density_proposal(factor, side, chosen)
        if draw:
            density[chosen] = sample_rate(a, b, rng)
        total += _log_beta_density(density[chosen], modules.prior[0], modules.prior[1])
        total -= _log_beta_density(density[chosen], a, b)
        size = 0
        for i in range(len(side)):
            size += side[i] == chosen
        total += log_cohesion(size)
    product = 1.0
    for i in range(len(side)):
        for j in range(i):
            if unlisted[i, j]:
                chance = density[side[i]] if side[i] == side[j] else between[i, j]
                total, product = multiply(total, product, 1 + chance * (factor[i, j] - 1))
    return total + math.log(product)


@kernel
def split_and_merge(
    modules: Modules,
    anchors: np.ndarray,
    pairs: Listed,
    listed: Adjacency,
    guide: np.ndarray,
    promise: np.ndarray,
    coverage: NodeCoverage,
    silence: Silence,
    urns: Urns,
    rng: np.random.Generator,
) -> None:
    """Try one move for each pair in `anchors`. `guide` is the rough Bayes factor of each listed pair.

    `promise` keeps a running record, for the pairs across each division tried, of what the move was worth.
    """
    label, node_count = modules.label, len(modules.label)
    first, following = chain_members(label)
    unused, unused_count = unused_labels(first)
    members, place = np.empty(node_count, np.int64), np.zeros(node_count, np.int64)

    for anchor in anchors:
        members[0], members[1], count = pairs.a[anchor], pairs.b[anchor], 2
        kept, other = label[members[0]], label[members[1]]
        for module in (kept, other):
            node = first[module]
            while node >= 0:
                if node != members[0] and node != members[1]:  # insert at random, which shuffles them
                    slot = 2 + int(rng.random() * (count - 1))
                    members[count] = members[slot]
                    members[slot], count = node, count + 1
                node = following[node]
            if kept == other:
                break
        if count > LARGEST:
            continue

        factor, between, unlisted = (
            np.empty((count, count)),
            np.empty((count, count)),
            np.empty((count, count), np.bool_),
        )
        side, density = np.zeros((2, count), np.int64), np.empty((2, 2))  # the old division, then the new
        affected, ends = np.empty(count * count // 2, np.int64), np.empty((count * count // 2, 2), np.int64)
        affected_count = 0
        for i in range(count):
            u = members[i]
            side[0, i] = label[u] != kept
            for j in range(i):
                factor[i, j], unlisted[i, j] = silent_factor(coverage, silence, u, members[j]), True
                between[i, j] = chance_between(modules, u, members[j])
            for entry in range(listed.start[u], listed.start[u + 1]):
                j, pair = place[listed.partner[entry]] - 1, listed.pair[entry]
                if j >= 0:
                    factor[i, j], unlisted[i, j] = guide[pair], False
                    affected[affected_count], ends[affected_count, 0], ends[affected_count, 1] = pair, i, j
                    affected_count += math.isnan(pairs.prior[pair])
            place[u] = i + 1
        for i in range(count):
            place[members[i]] = 0

        density[0, 0], density[0, 1] = modules.density[kept], modules.density[other]
        side[1, 1] = kept == other or rng.random() < 0.5
        log_ratio, pair_density = 0.0, np.empty((2, affected_count))
        founding = modules.concentration + DISCOUNT * (node_count - unused_count - (kept != other))
        for new in range(2):
            weight = _log_weight(modules, founding, factor, between, unlisted, side[new], density[new], new == 1, rng)
            log_ratio += weight if new else -weight
            for index in range(affected_count):
                i, j = ends[index, 0], ends[index, 1]
                pair_density[new, index] = density[new, side[new, i]] if side[new, i] == side[new, j] else between[i, j]
        affected = affected[:affected_count]
        accepted, worth = try_redraw(pairs, urns, affected, pair_density[0], pair_density[1], log_ratio, rng)
        divided = side[1] if kept == other else side[0]
        if kept == other or not side[1, 1]:
            for index in range(affected_count):
                if divided[ends[index, 0]] != divided[ends[index, 1]]:
                    promise[affected[index]] += (worth - promise[affected[index]]) / 3
        if not accepted:
            continue

        if kept == other:
            unused_count -= 1
            other = unused[unused_count]
        elif not side[1, 1]:
            unused[unused_count] = other
            unused_count += 1
        first[kept] = first[other] = -1
        for i in range(count):
            u, module = members[i], other if side[1, i] else kept
            label[u], following[u], first[module] = module, first[module], u
            modules.density[module] = density[1, side[1, i]]
