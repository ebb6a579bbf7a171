"""Accept or refuse a change of modules while explaining the affected reports anew.

Reports within a complex can be put down to edges, artefacts or sticky proteins. Whichever holds at the moment has
shaped the weights, so a move that kept them fixed would hardly ever be accepted. Here the weights are summed out, which
leaves a Polya urn for each side. The affected pairs are withdrawn from the urns, then drawn again one after another
under the proposed modules, and the two importance weights decide the move.
"""

import math
from typing import NamedTuple

import numpy as np

from edgewise.steps.kernels import inlined, inner, multiply
from edgewise.steps.reports import BACKGROUND, Explanation, Listed, cover_hits, reset_belief, weigh_hit

HOPELESS = -22.0  # log acceptance ratio
MANY_EDGES = 20


class Urns(NamedTuple):
    """The state with the weights summed out, which `try_redraw` changes in place.

    `mass` is each weight's prior shape plus its events, and `side_mass` their total over a side of `side_size` nodes.
    `spare`, `belief` and `rough_odds` are working space.
    """

    now: Explanation
    spare: Explanation
    mass: np.ndarray
    side_mass: np.ndarray
    side_size: np.ndarray
    side: np.ndarray
    causes: np.ndarray
    silent: np.ndarray
    artefact_odds: np.ndarray
    belief: np.ndarray
    rough_odds: np.ndarray


@inlined
def _background(pairs: Listed, urns: Urns, hit: int, target: float) -> tuple[float, int]:
    """Sum the predictive odds of 1, 2, ... background events for a hit, until the sum passes `target` or settles.

    Returns the sum and the number of terms.
    """
    rate, bait, prey = urns.causes[pairs.hit_kind[hit], BACKGROUND], pairs.hit_bait[hit], pairs.hit_prey[hit]
    bait_mass = prey_mass = bait_total = prey_total = step = 0.0
    if bait >= 0:
        bait_side, prey_side = urns.side[bait], urns.side[prey]
        rate *= urns.side_size[bait_side] * urns.side_size[prey_side]
        step = 2.0 if bait_side == prey_side else 1.0
        bait_mass, prey_mass = urns.mass[bait], urns.mass[prey]
        bait_total, prey_total = urns.side_mass[bait_side], urns.side_mass[prey_side] + step - 1
    total, term, count = 0.0, 1.0, 0
    while True:
        if bait >= 0:
            drawn = (bait_total + step * count) * (prey_total + step * count)
            term *= rate * (bait_mass + count) * (prey_mass + count) / (drawn * (count + 1))
        else:
            term *= rate / (count + 1)
        total, count = total + term, count + 1
        if total > target or term <= 1e-12 * total:
            return total, count


@inlined
def _add_events(pairs: Listed, urns: Urns, hit: int, count: int) -> None:
    if count != 0 and pairs.hit_bait[hit] >= 0:
        for entry in (pairs.hit_bait[hit], pairs.hit_prey[hit]):
            urns.mass[entry] += count
            urns.side_mass[urns.side[entry]] += count


@inlined
def _proposal(pairs: Listed, urns: Urns, pair: int, density: float) -> tuple[float, float, float]:
    """The chance with which a pair is proposed as an edge, and its likelihood as `multiply` holds it.

    Both take each hit to have at most one background event, at the odds that the urns give before any is drawn.
    """
    first, last = pairs.hit_start[pair], pairs.hit_start[pair + 1]
    for hit in range(first, last):
        if pairs.hit_candidate[hit] >= 0:
            reset_belief(urns.belief[pairs.hit_candidate[hit]], urns.artefact_odds[pairs.hit_candidate[hit]])
    off_total, off, on_total, on = 0.0, 1 - density, urns.silent[pair], density
    for hit in range(first, last):
        odds = urns.rough_odds[hit] = _background(pairs, urns, hit, -1.0)[0]
        likelihoods = weigh_hit(pairs, urns.causes, hit, odds, urns.belief)
        off_total, off = multiply(off_total, off, likelihoods[0])
        on_total, on = multiply(on_total, on, likelihoods[1])
    gap = math.exp(-abs(on_total - off_total))
    off, on = (off * gap, on) if on_total > off_total else (off, on * gap)
    return on / (off + on), max(off_total, on_total), off + on


@inlined
def _withdraw(pairs: Listed, urns: Urns, pair: int, density: float) -> tuple[float, float]:
    """Take a pair out of the urns. Returns its importance weight, as `multiply` holds it."""
    first, last, now, total, product = pairs.hit_start[pair], pairs.hit_start[pair + 1], urns.now, 0.0, 1.0
    for hit in range(last - 1, first - 1, -1):
        _add_events(pairs, urns, hit, -now.events[hit])
        cause = 1.0 if now.covered[hit] else urns.causes[pairs.hit_kind[hit], now.edges[pair]]
        total, product = multiply(total, product, _background(pairs, urns, hit, math.inf)[0] + cause)
    _, rough_total, rough = _proposal(pairs, urns, pair, density)
    for hit in range(first, last):
        cause = 1.0 if now.covered[hit] else urns.causes[pairs.hit_kind[hit], now.edges[pair]]
        total, product = multiply(total, product, 1 / (urns.rough_odds[hit] + cause))
    return total + rough_total, product * rough


@inlined
def _draw(pairs: Listed, urns: Urns, pair: int, density: float, rng: np.random.Generator) -> tuple[float, float]:
    """Draw a pair into the urns and their spare arrays. Returns its importance weight, as `multiply` holds it."""
    first, last, spare = pairs.hit_start[pair], pairs.hit_start[pair + 1], urns.spare
    chance, total, product = _proposal(pairs, urns, pair, density)
    edge = spare.edges[pair] = int(rng.random() < chance)
    cover_hits(pairs, urns.causes, pair, edge, urns.rough_odds, urns.belief, spare.covered, rng)
    for hit in range(first, last):
        odds = _background(pairs, urns, hit, math.inf)[0]
        cause = 1.0 if spare.covered[hit] else urns.causes[pairs.hit_kind[hit], edge]
        total, product = multiply(total, product, (odds + cause) / (urns.rough_odds[hit] + cause))
        target = rng.random() * (odds + cause)
        spare.events[hit] = _background(pairs, urns, hit, target)[1] if target < odds else 0
        _add_events(pairs, urns, hit, spare.events[hit])
    return total, product


@inner
def try_redraw(
    pairs: Listed,
    urns: Urns,
    affected: np.ndarray,
    old_density: np.ndarray,
    new_density: np.ndarray,
    log_ratio: float,
    rng: np.random.Generator,
) -> tuple[bool, float]:
    """Finish a Metropolis-Hastings move that changes the prior of the `affected` pairs.

    `log_ratio` holds the rest of the ratio: the prior of the modules, the proposal, and the unlisted pairs.
    Returns whether the move was accepted, and its worth from 0 to 1: nothing if it had no chance, and otherwise
    the more, the more edges it would change. Moves that change few are made often enough anyway.
    """
    now, spare, ratio = urns.now, urns.spare, 1.0
    for index in range(len(affected) - 1, -1, -1):
        total, product = _withdraw(pairs, urns, affected[index], old_density[index])
        log_ratio, ratio = multiply(log_ratio - total, ratio, 1 / product)
    for index in range(len(affected)):
        total, product = _draw(pairs, urns, affected[index], new_density[index], rng)
        log_ratio, ratio = multiply(log_ratio + total, ratio, product)
    log_ratio += math.log(ratio)
    accepted = math.log1p(-rng.random()) < log_ratio
    changed = 0
    for pair in affected:
        changed += now.edges[pair] != spare.edges[pair]
        if accepted:
            now.edges[pair] = spare.edges[pair]
        for hit in range(pairs.hit_start[pair], pairs.hit_start[pair + 1]):
            if accepted:
                now.events[hit], now.covered[hit] = spare.events[hit], spare.covered[hit]
            else:
                _add_events(pairs, urns, hit, now.events[hit] - spare.events[hit])
    return accepted, min(1.0, changed / MANY_EDGES) * (log_ratio > HOPELESS)
