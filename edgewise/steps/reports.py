"""What reports say about a listed pair, when a report can have several causes.

A trial reports its pair if any of three causes acts: the experiment's own channel (1 - beta on an edge, alpha off one),
an echo of an earlier report, or one or more Poisson events of the sticky background. With the last two off, this is the
paper's model. Where the background is on it takes the place of alpha.
"""

import math
from typing import NamedTuple

import numpy as np

from edgewise.steps.kernels import TINY, kernel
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


# Columns of `causes`, which has a row for each kind of hit. The first two are indexed by the pair's state, and give the
# chance of a report without the background. SCALE is the score's Bayes factor over the Lambda(-) that the hit replaces.
OFF_EDGE, ON_EDGE, ECHO, BACKGROUND, SCALE = range(5)
# Columns of the tally of hits by kind.
OWN_OFF_EDGE, OWN_ON_EDGE, ECHOED, EVENTS, HITS_ON_EDGE = range(5)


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


@kernel
def weigh_hits(pairs: Listed, causes: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each hit, the odds of any background event, and ln Lambda(+) - ln Lambda(-)."""
    background, log_factor = np.empty(len(pairs.hit_kind)), np.empty(len(pairs.hit_kind))
    for hit in range(len(background)):
        kind = pairs.hit_kind[hit]
        rate = causes[kind, BACKGROUND]
        if pairs.hit_bait[hit] >= 0:
            rate = min(max(rate * weight[pairs.hit_bait[hit]] * weight[pairs.hit_prey[hit]], TINY), 300.0)
        odds = rate * (1 + rate / 2 * (1 + rate / 3 * (1 + rate / 4))) if rate < 1e-3 else math.expm1(rate)
        background[hit] = odds
        log_factor[hit] = math.log(
            (odds + causes[kind, ON_EDGE]) / (odds + causes[kind, OFF_EDGE]) * causes[kind, SCALE]
        )
    return background, log_factor


@kernel
def listed_log_odds(
    pairs: Listed,
    silent: np.ndarray,
    hit_log_factor: np.ndarray,
    log_odds_between: float,
    module: np.ndarray,
    log_odds_within: np.ndarray,
) -> np.ndarray:
    """K_e of Pseudocode 1 for each listed pair: its prior log odds, its silence, and what its hits change."""
    log_odds = np.empty(len(silent))
    for pair in range(len(silent)):
        label, prior = module[pairs.a[pair]], pairs.prior[pair]
        if math.isnan(prior):
            total = log_odds_within[label] if label == module[pairs.b[pair]] else log_odds_between
        else:
            total = math.log(prior / (1 - prior))
        for hit in range(pairs.hit_start[pair], pairs.hit_start[pair + 1]):
            total += hit_log_factor[hit]
        log_odds[pair] = total + silent[pair]
    return log_odds


@kernel
def sample_events(
    pairs: Listed, causes: np.ndarray, background: np.ndarray, edges: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw the number of background events behind each hit, by inversion."""
    events = np.zeros(len(background), np.int32)
    for pair in range(len(edges)):
        for hit in range(pairs.hit_start[pair], pairs.hit_start[pair + 1]):
            odds = background[hit]
            left = rng.random() * (odds + causes[pairs.hit_kind[hit], edges[pair]])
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
    return events


@kernel
def tally_listed(
    pairs: Listed,
    causes: np.ndarray,
    edges: np.ndarray,
    events: np.ndarray,
    trials: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Give each hit a cause and count them by kind, and add the edges' `trial_experiment` to `trials`.

    The background comes first, then the echo. Once a cause is found the later ones are unknown, and are summed out.
    """
    tally = np.zeros((len(causes), 5))
    for pair in range(len(edges)):
        edge = edges[pair]
        for entry in range(pairs.trial_start[pair], pairs.trial_start[pair + edge]):
            trials[pairs.trial_experiment[entry]] += 1
        for hit in range(pairs.hit_start[pair], pairs.hit_start[pair + 1]):
            kind = pairs.hit_kind[hit]
            tally[kind, HITS_ON_EDGE] += edge
            if events[hit] > 0:
                tally[kind, EVENTS] += events[hit]
            elif causes[kind, ECHO] > 0 and rng.random() * causes[kind, edge] < causes[kind, ECHO]:
                tally[kind, ECHOED] += 1
            else:
                tally[kind, edge] += 1
    return tally
