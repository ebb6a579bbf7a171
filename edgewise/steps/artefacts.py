"""Update a family's density of artefacts, its screens' rates and its hubs, given the hits that artefacts made."""

import math

import numpy as np

from edgewise.model.artefacts import LEVEL_PRIOR, LEVEL_WEIGHT, Artefacts, Family, pick_up_chance
from edgewise.model.hubs import GROWTH, LEVELS
from edgewise.steps.chain import Values
from edgewise.steps.hubs import positive_poisson
from edgewise.steps.kernels import TINY, kernel

ROUNDS = 2
_pick_up_chance = kernel(pick_up_chance)


@kernel
def _intensities(family: Family, density: float, rate: np.ndarray) -> np.ndarray:
    """The expected number of events that are picked up on a pair, by its pattern and the sum of its levels."""
    chance, intensity = _pick_up_chance(family.trials, rate), np.empty((len(family.trials), 2 * LEVELS - 1))
    for pattern in range(len(intensity)):
        for both in range(2 * LEVELS - 1):
            intensity[pattern, both] = density * chance[pattern] * LEVEL_WEIGHT[0] ** 2 * GROWTH**both
    return intensity


@kernel
def _look_up(family: Family, level: np.ndarray, table: np.ndarray) -> np.ndarray:
    found = np.empty(len(family.a))
    for candidate in range(len(found)):
        found[candidate] = table[family.own_pattern[candidate], level[family.a[candidate]] + level[family.b[candidate]]]
    return found


def artefact_odds(artefacts: Artefacts, values: Values) -> np.ndarray:
    """The prior odds that an artefact made certain hits of each candidate, over the product of their own odds."""
    odds = [np.empty(0)]
    for index, (family, screens) in enumerate(artefacts.screens()):
        rate = values["artefact_rate"][screens]
        intensity = _intensities(family, values["artefact_density"][index], rate).clip(max=300)
        table = np.expm1(intensity) / np.expm1(-family.trials @ np.log1p(-rate)).clip(TINY)[:, None]
        odds.append(_look_up(family, values["artefact_level"][index], table))
    return np.concatenate(odds)


def sample_families(
    artefacts: Artefacts, values: Values, priors: Values, covered: np.ndarray, rng: np.random.Generator
) -> None:
    """Update `values` in place, given the hits that are `covered` by an artefact."""
    density, level, (shape, scale) = values["artefact_density"], values["artefact_level"], priors["artefact_density"]
    for index, (family, screens) in enumerate(artefacts.screens()):
        rate = values["artefact_rate"][screens]
        ends, later, counts = _count(family, level[index], _intensities(family, density[index], rate), covered, rng)
        weight = np.bincount(family.node_class, LEVEL_WEIGHT[level[index]])
        exposure = np.bincount(family.pattern.ravel(), np.outer(weight, weight).ravel() / 2)
        events = shape + ends.sum() / 2
        _sample_rates(family.trials, rate, priors["artefact_rate"], counts, later, exposure, events, 1 / scale, rng)
        chance = _pick_up_chance(family.trials, rate)
        density[index] = max(rng.standard_gamma(events) / (1 / scale + exposure @ chance), TINY)
        _sample_levels(family.node_class, level[index], weight, density[index] * chance[family.pattern], ends, rng)


@kernel
def _count(
    family: Family, level: np.ndarray, intensity: np.ndarray, covered: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The events at each node, those after a pair's first by pattern, and each screen's hits and misses of a first."""
    ends, later, counts = (
        np.zeros(len(level), np.int64),
        np.zeros(len(intensity)),
        np.zeros((len(family.experiment), 2)),
    )
    for candidate in range(len(family.a)):
        found = False
        for entry in range(family.hit_start[candidate], family.hit_start[candidate + 1]):
            if covered[family.hit[entry]]:
                found = True
                counts[family.screen[entry], 0] += 1
                counts[family.screen[entry], 1] -= 1
        if found:
            a, b, pattern = family.a[candidate], family.b[candidate], family.own_pattern[candidate]
            events = positive_poisson(intensity[pattern, level[a] + level[b]], rng)
            ends[a] += events
            ends[b] += events
            later[pattern] += events - 1
            for screen in range(len(counts)):
                counts[screen, 1] += family.trials[pattern, screen]
    return ends, later, counts


@kernel
def _sample_rates(
    trials: np.ndarray,
    rate: np.ndarray,
    bounds: np.ndarray,
    counts: np.ndarray,
    later: np.ndarray,
    exposure: np.ndarray,
    events: float,
    prior_exposure: float,
    rng: np.random.Generator,
) -> None:
    """Metropolis steps on each `rate`, uniform within `bounds`, and on all together, with the density summed out."""
    proposed, present = rate.copy(), -math.inf
    for step in range(-1, ROUNDS * (len(rate) + 1)):
        moved, total = step % (len(rate) + 1), 0.0
        tried = counts[moved % len(rate), 0] + counts[moved % len(rate), 1]
        stride = (step >= 0) * (2 * rng.random() - 1) * 2 / math.sqrt(tried + 8)
        for screen in range(len(rate)):
            own = proposed[screen] = rate[screen] + stride * (moved == screen or moved == len(rate))
            inside = bounds[0] <= own < bounds[1]
            total += counts[screen, 0] * math.log(own) + counts[screen, 1] * math.log1p(-own) if inside else -math.inf
        if total == -math.inf:
            continue
        chance, expected = _pick_up_chance(trials, proposed), prior_exposure
        for pattern in range(len(later)):
            expected += exposure[pattern] * chance[pattern]
            total += later[pattern] * math.log(chance[pattern]) if later[pattern] else 0.0
        total -= events * math.log(expected)
        if math.log1p(-rng.random()) < total - present:
            present = total
            for screen in range(len(rate)):
                rate[screen] = proposed[screen]


@kernel
def _sample_levels(
    node_class: np.ndarray,
    level: np.ndarray,
    weight: np.ndarray,
    intensity: np.ndarray,
    ends: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """One Metropolis step for each node's `level`, proposed from the prior, or evenly if the node has any events.

    `weight` is the total of each class, and `intensity` that of events between two classes for each unit of weight.
    """
    pull = np.zeros(len(weight))
    for own in range(len(weight)):
        for other in range(len(weight)):
            pull[own] += intensity[own, other] * weight[other]
    for node in range(len(level)):
        old, own, drawn, new = level[node], node_class[node], rng.random(), -1
        while drawn >= 0 and new < LEVELS - 1:
            new += 1
            drawn -= 1 / LEVELS if ends[node] else LEVEL_PRIOR[new]
        if new == old:
            continue
        change = LEVEL_WEIGHT[new] - LEVEL_WEIGHT[old]
        log_ratio = -change * (pull[own] + intensity[own, own] * change / 2)
        if ends[node]:
            log_ratio += math.log(LEVEL_PRIOR[new] / LEVEL_PRIOR[old])
            log_ratio += ends[node] * math.log(LEVEL_WEIGHT[new] / LEVEL_WEIGHT[old])
        if -rng.standard_exponential() < log_ratio:
            level[node] = new
            for other in range(len(weight)):
                pull[other] += intensity[own, other] * change
