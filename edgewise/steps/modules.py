"""Move one protein at a time between modules, with its edges and the sticky weights summed out or redrawn."""

import math
from typing import NamedTuple

import numpy as np

from edgewise.model.coverage import NodeCoverage
from edgewise.model.pairs import Adjacency
from edgewise.steps.kernels import kernel, sample_rate
from edgewise.steps.redraw import Urns, try_redraw
from edgewise.steps.reports import Listed
from edgewise.steps.silence import Silence, chain_members, silent_factor

ALONE = ANYWHERE = 0.5  # proposal weights of a new module and of a random node's, beside at most 1 for each partner


class Modules(NamedTuple):
    """Each node's `label`, each label's `density` and its Beta `prior`, and the density `between` modules."""

    label: np.ndarray
    density: np.ndarray
    prior: np.ndarray
    between: float
    concentration: float


@kernel
def unused_labels(first: np.ndarray) -> tuple[np.ndarray, int]:
    """A stack of the labels that no node has, and its height."""
    stack, height = np.empty(len(first) + 1, np.int64), 0
    for label in range(len(first)):
        stack[height] = label
        height += first[label] < 0
    return stack, height


@kernel
def _unlisted_gain(
    coverage: NodeCoverage,
    silence: Silence,
    u: int,
    member: int,
    following: np.ndarray,
    partner_of: np.ndarray,
    density: float,
    between: float,
) -> float:
    """The log likelihood that u's unlisted pairs with a module, from `member` on, gain if u is in it."""
    total, product = 0.0, 1.0
    while member >= 0:
        if partner_of[member] != u + 1 and member != u:
            factor = silent_factor(coverage, silence, u, member) - 1
            product *= (1 + density * factor) / (1 + between * factor)
            if not 1e-100 < product < 1e100:
                total, product = total + math.log(product), 1.0
        member = following[member]
    return total + math.log(product)


@kernel
def move_nodes(
    modules: Modules,
    pairs: Listed,
    listed: Adjacency,
    appeal: np.ndarray,
    coverage: NodeCoverage,
    silence: Silence,
    urns: Urns,
    rng: np.random.Generator,
) -> None:
    """Offer each node the module of a partner (chosen by the fixed `appeal` of its entry), of any node, or its own."""
    label, node_count = modules.label, len(modules.label)
    first, following = chain_members(label)
    unused, unused_count = unused_labels(first)
    size, partner_of = np.zeros(node_count, np.int64), np.zeros(node_count, np.int64)
    for u in range(node_count):
        size[label[u]] += 1
    affected, old_density, new_density = np.empty(node_count, np.int64), np.empty(node_count), np.empty(node_count)

    for u in range(node_count):
        start, stop, old = listed.start[u], listed.start[u + 1], label[u]
        left = ALONE + ANYWHERE
        for entry in range(start, stop):
            left += appeal[entry]
        left *= rng.random()
        new = -1
        for entry in range(start, stop):
            left -= appeal[entry]
            if left < 0:
                new = label[listed.partner[entry]]
                break
        if left >= ALONE:
            other = int(rng.random() * (node_count - 1))
            new = label[other + (other >= u)]
        if new == old or (new < 0 and size[old] == 1):
            continue

        count, old_appeal, new_appeal = 0, 0.0, 0.0
        for entry in range(start, stop):
            partner, pair = listed.partner[entry], listed.pair[entry]
            partner_of[partner] = u + 1
            theirs = label[partner]
            if theirs != old and theirs != new:
                continue
            old_appeal += appeal[entry] * (theirs == old)
            new_appeal += appeal[entry] * (theirs == new)
            if math.isnan(pairs.prior[pair]):
                affected[count] = pair
                old_density[count] = modules.density[old] if theirs == old else modules.between
                new_density[count] = modules.density[new] if theirs == new else modules.between
                count += 1
        log_ratio = 0.0
        for sign, module, pull in ((-1, old, old_appeal), (1, new, new_appeal)):
            others = 0 if module < 0 else size[module] - (module == old)
            if others == 0:
                log_ratio += sign * math.log(modules.concentration / ALONE)
            else:
                gain = _unlisted_gain(
                    coverage, silence, u, first[module], following, partner_of, modules.density[module], modules.between
                )
                log_ratio += sign * (gain + math.log(others / (pull + ANYWHERE * others / (node_count - 1))))
        if not try_redraw(pairs, urns, affected[:count], old_density, new_density, log_ratio, rng):
            continue

        if new < 0:
            unused_count -= 1
            new = unused[unused_count]
            modules.density[new] = sample_rate(modules.prior[0], modules.prior[1], rng)
        if first[old] == u:
            first[old] = following[u]
        else:
            before = first[old]
            while following[before] != u:
                before = following[before]
            following[before] = following[u]
        label[u], following[u], first[new] = new, first[new], u
        size[old] -= 1
        size[new] += 1
        if size[old] == 0:
            unused[unused_count] = old
            unused_count += 1
