"""Accept or refuse a change of modules while explaining the affected reports anew.

Reports within a complex can be put down to edges or to sticky proteins. Whichever holds at the moment has shaped the
weights, so a move that kept them fixed would hardly ever be accepted. Here the weights are summed out, which leaves a
Polya urn for each side. The affected pairs are withdrawn from the urns, then drawn again one after another under the
proposed modules, and the two importance weights decide the move.
"""

import math
from typing import NamedTuple

import numpy as np

from edgewise.steps.kernels import expit, inlined, inner, logit, softplus
from edgewise.steps.reports import BACKGROUND, OFF_EDGE, ON_EDGE, SCALE, Listed

HOPELESS = -22.0  # log acceptance ratio
MANY_EDGES = 20


class Urns(NamedTuple):
    """The state with the weights summed out, which `try_redraw` changes in place.

    `mass` is each weight's prior shape plus its events, and `side_mass` their total over a side of `side_size` nodes.
    """

    edges: np.ndarray
    events: np.ndarray
    mass: np.ndarray
    side_mass: np.ndarray
    side_size: np.ndarray
    side: np.ndarray
    causes: np.ndarray
    silent: np.ndarray
    spare_edges: np.ndarray
    spare_events: np.ndarray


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
def _proposal(pairs: Listed, urns: Urns, pair: int, density: float) -> tuple[float, float]:
    """The log odds with which a pair is proposed as an edge, and the part of it that the urns approximate."""
    known, approximate = logit(density) + urns.silent[pair], 0.0
    for hit in range(pairs.hit_start[pair], pairs.hit_start[pair + 1]):
        odds, causes = _background(pairs, urns, hit, -1.0)[0], urns.causes[pairs.hit_kind[hit]]
        approximate += math.log((odds + causes[ON_EDGE]) / (odds + causes[OFF_EDGE]) * causes[SCALE])
    return known + approximate, approximate


@inlined
def _step(pairs: Listed, urns: Urns, pair: int, density: float, forward: bool, rng: np.random.Generator) -> float:
    """Draw a pair into the urns and the spare arrays, or else withdraw it. Returns its log importance weight."""
    first, last = pairs.hit_start[pair], pairs.hit_start[pair + 1]
    log_odds = approximate = weight = 0.0
    edge = urns.edges[pair]
    if forward:
        log_odds, approximate = _proposal(pairs, urns, pair, density)
        edge = urns.spare_edges[pair] = rng.random() < expit(log_odds)
    for place in range(last - first):
        hit = first + place if forward else last - 1 - place
        if not forward:
            _add_events(pairs, urns, hit, -urns.events[hit])
        odds, causes = _background(pairs, urns, hit, math.inf)[0], urns.causes[pairs.hit_kind[hit]]
        weight += math.log((odds + causes[edge]) * (causes[SCALE] if edge else 1.0))
        if forward:
            target = rng.random() * (odds + causes[edge])
            urns.spare_events[hit] = _background(pairs, urns, hit, target)[1] if target < odds else 0
            _add_events(pairs, urns, hit, urns.spare_events[hit])
    if not forward:
        log_odds, approximate = _proposal(pairs, urns, pair, density)
    return weight + math.log1p(-density) + softplus(log_odds) - edge * approximate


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
    count = len(affected)
    for place in range(2 * count):
        forward = place >= count
        index = place - count if forward else count - 1 - place
        weight = _step(
            pairs, urns, affected[index], new_density[index] if forward else old_density[index], forward, rng
        )
        log_ratio += weight if forward else -weight
    accepted = math.log1p(-rng.random()) < log_ratio
    changed = 0
    for pair in affected:
        changed += urns.edges[pair] != urns.spare_edges[pair]
        if accepted:
            urns.edges[pair] = urns.spare_edges[pair]
        for hit in range(pairs.hit_start[pair], pairs.hit_start[pair + 1]):
            if accepted:
                urns.events[hit] = urns.spare_events[hit]
            else:
                _add_events(pairs, urns, hit, urns.events[hit] - urns.spare_events[hit])
    return accepted, min(1.0, changed / MANY_EDGES) * (log_ratio > HOPELESS)
