"""What reports say about a listed pair, when a report can have several causes.

A trial reports its pair if an artefact covers it, or if any of three causes acts: the experiment's own channel
(1 - beta on an edge, alpha off one), an echo of an earlier report, or one or more Poisson events of the sticky
background. With only its own channel, this is the paper's model. Where the background is on it replaces alpha.
"""

import math
from typing import NamedTuple

import numpy as np

from edgewise.model.hubs import Sparse
from edgewise.steps.kernels import TINY, inlined, kernel
from edgewise.steps.silence import Silence


class Listed(NamedTuple):
    """The listed pairs, their trials beyond those that `Silence.node` covers, and their hits."""

    a: np.ndarray
    b: np.ndarray
    prior: np.ndarray
    trial_start: np.ndarray
    trial_experiment: np.ndarray
    hit_start: np.ndarray
    hit_kind: np.ndarray
    hit_bait: np.ndarray
    hit_prey: np.ndarray
    hit_candidate: np.ndarray


class Explanation(NamedTuple):
    """Which listed pairs are edges, which hits an artefact has `covered`, and the background events behind each hit."""

    edges: np.ndarray
    covered: np.ndarray
    events: np.ndarray


# Columns of `causes`, which has a row for each kind of hit. The first two are indexed by the pair's state, and give the
# chance of a report by the own channel or the echo. REPEAT is the odds that an artefact is picked up. SCALE is the
# score's Bayes factor over the Lambda(-) that the hit replaces.
OFF_EDGE, ON_EDGE, ECHO, REPEAT, BACKGROUND, SCALE = range(6)
# Columns of the tally of hits by kind.
OWN_OFF_EDGE, OWN_ON_EDGE, ECHOED, EVENTS, HITS_ON_EDGE = range(5)
# Columns of a candidate's belief: the chance that an artefact has covered any of its hits so far, and the weight of one
# that has yet to.
COVERED, WAITING = range(2)


@kernel
def silence_of_listed(pairs: Listed, silence: Silence) -> np.ndarray:
    """The log Bayes factor that each listed pair would have if all its trials were silent."""
    total = np.empty(len(pairs.a))
    for pair in range(len(total)):
        value = silence.log_node[pairs.a[pair]] + silence.log_node[pairs.b[pair]]
        for entry in range(pairs.trial_start[pair], pairs.trial_start[pair + 1]):
            value += silence.log_experiment[pairs.trial_experiment[entry]]
        total[pair] = value
    return total


@inlined
def reset_belief(belief: np.ndarray, prior_odds: float) -> None:
    """Set a candidate's belief, off an edge and on one, to what it is before any hit."""
    belief[0, COVERED] = belief[1, COVERED] = 0.0
    belief[0, WAITING] = belief[1, WAITING] = prior_odds


@inlined
def _update_belief(belief: np.ndarray, uncovered: float, covered: float) -> float:
    """Take in a hit that has these two likelihoods, and return its likelihood overall."""
    by_artefact = (belief[COVERED] + belief[WAITING]) * covered
    share = 1 / (uncovered + by_artefact)
    belief[COVERED] = (belief[COVERED] * uncovered + by_artefact) * share
    belief[WAITING] *= uncovered * share
    return uncovered + by_artefact


@inlined
def weigh_hit(pairs: Listed, causes: np.ndarray, hit: int, odds: float, belief: np.ndarray) -> tuple[float, float]:
    """The likelihood of a hit off an edge and on one, given the `odds` of any background event and the earlier hits."""
    kind, candidate = pairs.hit_kind[hit], pairs.hit_candidate[hit]
    off, on = odds + causes[kind, OFF_EDGE], odds + causes[kind, ON_EDGE]
    if candidate >= 0:
        covered = (odds + 1) * causes[kind, REPEAT]
        off, on = _update_belief(belief[candidate, 0], off, covered), _update_belief(belief[candidate, 1], on, covered)
    return off, on * causes[kind, SCALE]


@inlined
def cover_hits(
    pairs: Listed,
    causes: np.ndarray,
    pair: int,
    edge: int,
    background: np.ndarray,
    belief: np.ndarray,
    covered: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Draw which hits of a pair are `covered` by an artefact. This uses up its candidates' `belief`."""
    last = pairs.hit_start[pair + 1]
    for hit in range(pairs.hit_start[pair], last):
        covered[hit] = False
    for first in range(pairs.hit_start[pair], last):
        candidate = pairs.hit_candidate[first]
        if candidate < 0 or belief[candidate, edge, COVERED] == 0:
            continue
        done, belief[candidate, edge, COVERED] = rng.random() >= belief[candidate, edge, COVERED], 0.0
        while not done:
            for hit in range(first, last):
                if pairs.hit_candidate[hit] == candidate:
                    odds, kind = background[hit], pairs.hit_kind[hit]
                    weight = (odds + 1) * causes[kind, REPEAT]
                    covered[hit] = rng.random() * (weight + odds + causes[kind, edge]) < weight
                    done |= covered[hit]


@kernel
def weigh_hits(
    pairs: Listed, causes: np.ndarray, weight: np.ndarray, artefact_odds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each hit, the odds of any background event, and Lambda(+) / Lambda(-). Then each candidate's belief."""
    belief = np.empty((len(artefact_odds), 2, 2))
    for candidate in range(len(belief)):
        reset_belief(belief[candidate], artefact_odds[candidate])
    background, factor = np.empty(len(pairs.hit_kind)), np.empty(len(pairs.hit_kind))
    for hit in range(len(background)):
        kind = pairs.hit_kind[hit]
        rate = causes[kind, BACKGROUND]
        if pairs.hit_bait[hit] >= 0:
            rate = min(max(rate * weight[pairs.hit_bait[hit]] * weight[pairs.hit_prey[hit]], TINY), 300.0)
        odds = rate * (1 + rate / 2 * (1 + rate / 3 * (1 + rate / 4))) if rate < 1e-3 else math.expm1(rate)
        off, on = weigh_hit(pairs, causes, hit, odds, belief)
        background[hit], factor[hit] = odds, on / off
    return background, factor, belief


@kernel
def listed_log_odds(
    pairs: Listed,
    silent: np.ndarray,
    hit_log_factor: np.ndarray,
    sparse: Sparse,
    module: np.ndarray,
    log_odds_within: np.ndarray,
) -> np.ndarray:
    """K_e of Pseudocode 1 for each listed pair: its prior log odds, its silence, and what its hits change."""
    log_odds, between = np.empty(len(silent)), np.log(sparse.chance / (1 - sparse.chance))
    for pair in range(len(silent)):
        label, prior = module[pairs.a[pair]], pairs.prior[pair]
        if not math.isnan(prior):
            total = math.log(prior / (1 - prior))
        elif label == module[pairs.b[pair]]:
            total = log_odds_within[label]
        else:
            total = between[sparse.level[pairs.a[pair]] + sparse.level[pairs.b[pair]]]
        for hit in range(pairs.hit_start[pair], pairs.hit_start[pair + 1]):
            total += hit_log_factor[hit]
        log_odds[pair] = total + silent[pair]
    return log_odds


@kernel
def explain_hits(
    pairs: Listed,
    causes: np.ndarray,
    background: np.ndarray,
    belief: np.ndarray,
    edges: np.ndarray,
    rng: np.random.Generator,
) -> Explanation:
    """Draw the hits that artefacts cover, and by inversion the number of background events behind each hit."""
    covered, events = np.zeros(len(background), np.bool_), np.zeros(len(background), np.int32)
    for pair in range(len(edges)):
        if len(belief):
            cover_hits(pairs, causes, pair, edges[pair], background, belief, covered, rng)
        for hit in range(pairs.hit_start[pair], pairs.hit_start[pair + 1]):
            odds = background[hit]
            left = rng.random() * (odds + (1.0 if covered[hit] else causes[pairs.hit_kind[hit], edges[pair]]))
            if left >= odds:
                continue
            count = 1
            if left * (1 + odds / 2) >= odds:  # otherwise surely one event, as ln(1 + x) > x / (1 + x / 2)
                rate = term = math.log1p(odds)
                while left >= term > 0:
                    left -= term
                    count += 1
                    term *= rate / count
            events[hit] = count
    return Explanation(edges, covered, events)


@kernel
def tally_listed(
    pairs: Listed, causes: np.ndarray, explanation: Explanation, trials: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Give each hit a cause and count them by kind, and add the edges' `trial_experiment` to `trials`.

    The background and the artefacts come first, then the echo. Once a cause is found the later ones are unknown, and
    are summed out.
    """
    tally, (edges, covered, events) = np.zeros((len(causes), 5)), explanation
    for pair in range(len(edges)):
        edge = edges[pair]
        for entry in range(pairs.trial_start[pair], pairs.trial_start[pair + edge]):
            trials[pairs.trial_experiment[entry]] += 1
        for hit in range(pairs.hit_start[pair], pairs.hit_start[pair + 1]):
            kind = pairs.hit_kind[hit]
            tally[kind, HITS_ON_EDGE] += edge
            if events[hit] > 0 or covered[hit]:
                tally[kind, EVENTS] += events[hit]
            elif causes[kind, ECHO] > 0 and rng.random() * causes[kind, edge] < causes[kind, ECHO]:
                tally[kind, ECHOED] += 1
            else:
                tally[kind, edge] += 1
    return tally
