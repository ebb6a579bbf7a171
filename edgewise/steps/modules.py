"""Move proteins between modules, alone or in small blocks, with their edges and the sticky weights summed out."""

import math
from typing import NamedTuple

import numpy as np

from edgewise.model.coverage import NodeCoverage
from edgewise.model.distributions import DISCOUNT
from edgewise.model.hubs import Sparse
from edgewise.model.pairs import Adjacency
from edgewise.steps.guide import Hints
from edgewise.steps.kernels import inlined, inner, kernel, multiply, sample_rate
from edgewise.steps.redraw import Urns, try_redraw
from edgewise.steps.reports import Listed
from edgewise.steps.silence import Silence, chain_members, silent_factor

# The hints are rough, so their log odds are tempered: the more so where they insist on a move.
TEMPER_CASUAL, TEMPER_INSISTING = 0.5, 0.2
LEAST_ALONE, LEAST_PARTNER = 0.03, 0.002  # the casual proposal weights that remain, beside 1 for the favourite


class Modules(NamedTuple):
    """Each node's `label`, each label's `density` and its Beta `prior`, and the `sparse` prior between modules."""

    label: np.ndarray
    density: np.ndarray
    prior: np.ndarray
    sparse: Sparse
    concentration: float


class _Offers(NamedTuple):
    """Working arrays by label, except `candidates`. `size` leaves out the block being moved."""

    size: np.ndarray
    log_prior: np.ndarray
    candidates: np.ndarray
    appeal: np.ndarray
    partners: np.ndarray


@kernel
def unused_labels(first: np.ndarray) -> tuple[np.ndarray, int]:
    """A stack of the labels that no node has, and its height."""
    stack, height = np.empty(len(first) + 1, np.int64), 0
    for label in range(len(first)):
        stack[height] = label
        height += first[label] < 0
    return stack, height


@inlined
def chance_between(modules: Modules, u: int, v: int) -> float:
    """The prior probability of an edge between u and v, if their modules differ."""
    return modules.sparse.chance[modules.sparse.level[u] + modules.sparse.level[v]]


@inlined
def log_cohesion(size: int) -> float:
    """The factor that a module of this size brings to the prior of the partition, beside that for founding it."""
    return math.lgamma(size - DISCOUNT) - math.lgamma(1 - DISCOUNT)


@inlined
def _offer(
    block: np.ndarray,
    old: int,
    founding: float,
    modules: Modules,
    hints: Hints,
    offers: _Offers,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """Propose for a block, whose labels are -1 meanwhile, a partner's module, any node's, or (-1) one of its own.

    `founding` is the last one's prior weight. Returns the choice, and the backward over the forward proposal.
    """
    size, log_prior, candidates, appeal, partners = offers
    label, count, offered, detection = modules.label, len(block), 0, 0.0
    for u in block:
        detection += hints.detection[u] / count
        for entry in range(hints.start[u], hints.start[u + 1]):
            module = candidates[offered] = label[hints.partner[entry]]
            if module >= 0:
                offered += partners[module] == 0
                partners[module] += 1
                appeal[module] += hints.gain[entry]
    best, log_founding = 0.0, math.log(founding)
    for module in candidates[:offered]:
        missed = modules.density[module] * detection
        appeal[module] += count * log_prior[size[module]] - log_founding
        appeal[module] -= (count * size[module] - partners[module]) * missed * (1 + missed)
        best = max(best, appeal[module])
    casual, others = not hints.insist, len(label) - count
    alone = (
        max(math.exp(-TEMPER_CASUAL * best), LEAST_ALONE) if casual else math.exp(-min(TEMPER_INSISTING * best, 200))
    )
    anywhere = alone * min(1.0, others / founding) / max(others, 1) if casual else 0.0
    for module in candidates[:offered]:
        shortfall = (best - appeal[module]) * (TEMPER_CASUAL if casual else TEMPER_INSISTING)
        if casual:
            appeal[module] = LEAST_PARTNER + (math.exp(-shortfall) if shortfall < 6 else 0.0)
        else:
            appeal[module] = math.exp(-min(shortfall, 200))
    present = -2 if casual else (old if size[old] else -1)
    total = alone * (present != -1) + anywhere * others
    for module in candidates[:offered]:
        total += appeal[module] * (module != present)
    left, new = total * rng.random(), -1
    for module in candidates[:offered]:
        left -= appeal[module] * (module != present)
        if left < 0:
            new = module
            break
    while left >= alone and new < 0 and anywhere > 0:
        new = label[int(rng.random() * len(label))]
    backward = alone if size[old] == 0 else appeal[old] + anywhere * size[old]
    forward = alone if new < 0 else appeal[new] + anywhere * size[new]
    if not casual:
        total_back = alone * (new >= 0)
        for module in candidates[:offered]:
            total_back += appeal[module] * (module != new)
        backward *= total / total_back if backward > 0 else 0.0
    for module in candidates[:offered]:
        appeal[module], partners[module] = 0.0, 0
    return new, backward / forward


@inlined
def _unlisted_gain(
    modules: Modules,
    coverage: NodeCoverage,
    silence: Silence,
    u: int,
    member: int,
    following: np.ndarray,
    partner_of: np.ndarray,
    density: float,
) -> float:
    """The log likelihood that u's unlisted pairs with a list of nodes, from `member` on, gain by this `density`."""
    total, product = 0.0, 1.0
    while member >= 0:
        if partner_of[member] != u + 1:
            factor = silent_factor(coverage, silence, u, member) - 1
            gain = (1 + density * factor) / (1 + chance_between(modules, u, member) * factor)
            total, product = multiply(total, product, gain)
        member = following[member]
    return total + math.log(product)


@inner
def _try_move(
    block: np.ndarray,
    old: int,
    new: int,
    log_ratio: float,
    modules: Modules,
    pairs: Listed,
    listed: Adjacency,
    coverage: NodeCoverage,
    silence: Silence,
    urns: Urns,
    first: np.ndarray,
    following: np.ndarray,
    partner_of: np.ndarray,
    affected: np.ndarray,
    density: np.ndarray,
    rng: np.random.Generator,
) -> tuple[bool, float]:
    """Decide the move of a block, which `following` links on its own, from the module `old` to `new`."""
    count = 0
    for u in block:
        for entry in range(listed.start[u], listed.start[u + 1]):
            partner, pair = listed.partner[entry], listed.pair[entry]
            partner_of[partner], theirs = u + 1, modules.label[partner]
            inside = theirs < 0 and partner > u
            if (inside | (theirs == old) | (theirs == new)) and math.isnan(pairs.prior[pair]):
                affected[count], between = pair, chance_between(modules, u, partner)
                density[0, count] = modules.density[old] if inside or theirs == old else between
                density[1, count] = modules.density[new] if inside or theirs == new else between
                count += 1
        for term in range(4):
            module, sign = (old, -1) if term < 2 else (new, 1)
            member = following[u] if term % 2 else first[module]
            if member >= 0:
                own = modules.density[module]
                log_ratio += sign * _unlisted_gain(modules, coverage, silence, u, member, following, partner_of, own)
    return try_redraw(pairs, urns, affected[:count], density[0], density[1], log_ratio, rng)


@kernel
def move_blocks(
    modules: Modules,
    block_start: np.ndarray,
    block_node: np.ndarray,
    pairs: Listed,
    listed: Adjacency,
    hints: Hints,
    coverage: NodeCoverage,
    silence: Silence,
    urns: Urns,
    rng: np.random.Generator,
) -> np.ndarray:
    """Try to move each block: its first node, and those of the others that share that node's module.

    Returns the worth of each move, as `try_redraw` gives it.
    """
    label, node_count = modules.label, len(modules.label)
    first, following = chain_members(label)
    unused, unused_count = unused_labels(first)
    size, partners, partner_of = (
        np.zeros(node_count, np.int64),
        np.zeros(node_count, np.int64),
        np.zeros(node_count, np.int64),
    )
    candidates, members = np.zeros(node_count + 1, np.int64), np.zeros(node_count, np.int64)
    offers = _Offers(size, np.zeros(node_count + 1), candidates, np.zeros(node_count), partners)
    for u in range(node_count):
        size[label[u]] += 1
        offers.log_prior[u + 1] = math.log(u + 1 - DISCOUNT)
    affected, density = np.empty(len(pairs.a), np.int64), np.empty((2, len(pairs.a)))

    worth = np.zeros(len(block_start) - 1)
    for index in range(len(worth)):
        old, count = label[block_node[block_start[index]]], 0
        for entry in range(block_start[index], block_start[index + 1]):
            if label[block_node[entry]] == old:
                members[count], label[block_node[entry]] = block_node[entry], -1
                count += 1
        size[old] -= count
        founding = modules.concentration + DISCOUNT * (node_count - unused_count - (size[old] == 0))
        new, proposal_ratio = _offer(members[:count], old, founding, modules, hints, offers, rng)
        # The way back must pick the same block, so it cannot join one of its nodes that is elsewhere.
        stay = new == old or proposal_ratio == 0 or (new < 0 and size[old] == 0)
        for entry in range(block_start[index], block_start[index + 1]):
            stay |= new >= 0 and label[block_node[entry]] == new
        home = old
        if not stay:
            if new < 0:
                new = unused[unused_count - 1]
                modules.density[new] = sample_rate(modules.prior[0], modules.prior[1], rng)
            node, first[old] = first[old], -1
            while node >= 0:
                after = following[node]
                if label[node] >= 0:
                    following[node], first[old] = first[old], node
                node = after
            for place in range(count):
                following[members[place]] = members[place + 1] if place + 1 < count else -1
            log_ratio = math.log(proposal_ratio)
            for sign, rest in ((-1, size[old]), (1, size[new])):
                log_ratio += sign * (log_cohesion(rest + count) + (-log_cohesion(rest) if rest else math.log(founding)))
            accepted, worth[index] = _try_move(
                members[:count],
                old,
                new,
                log_ratio,
                modules,
                pairs,
                listed,
                coverage,
                silence,
                urns,
                first,
                following,
                partner_of,
                affected,
                density,
                rng,
            )
            if accepted:
                home = new
                unused_count -= size[new] == 0
                if size[old] == 0:
                    unused[unused_count] = old
                    unused_count += 1
            following[members[count - 1]], first[home] = first[home], members[0]
        size[home] += count
        for place in range(count):
            label[members[place]] = home
    return worth
