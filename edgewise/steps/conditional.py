"""`computePosterior` with parts on: the graph's distribution given all other variables."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from edgewise.model.coverage import Coverage
from edgewise.model.design import Design
from edgewise.model.hubs import Sparse, sparse_graph
from edgewise.steps.artefacts import artefact_odds
from edgewise.steps.chain import RATES, Values
from edgewise.steps.concentration import mean_one
from edgewise.steps.reports import Listed, listed_log_odds, silence_of_listed, weigh_hits
from edgewise.steps.silence import Silence, weigh_silence


class Conditional(NamedTuple):
    """The `log_odds` of each listed pair, and the terms from which they were made.

    The artefacts are summed out. `belief` is what the hits say of one on each candidate, off an edge and on one.
    """

    pairs: Listed
    causes: np.ndarray
    sparse: Sparse
    artefact_odds: np.ndarray
    belief: np.ndarray
    silence: Silence
    silent: np.ndarray
    background: np.ndarray
    hit_log_factor: np.ndarray
    log_odds: np.ndarray


def silence_given(coverage: Coverage, sticky: bool, values: Values) -> Silence:
    """The Bayes factors for silence, Lambda(-). A `sticky` background acts on edges too, so it cancels from them."""
    clean = 1 if sticky else 1 - values["false_positive_rate"]
    return weigh_silence(coverage.by_node, values["false_negative_rate"], clean)


def modules_given(node_count: int, values: Values) -> tuple[np.ndarray, np.ndarray]:
    """Each node's module and each module's density. Without modules, every node is alone."""
    if "module" in values:
        return values["module"].astype(np.int64, copy=False), values["module_density"].astype(float, copy=False)
    return np.arange(node_count), np.full(node_count, 0.5)


def sparse_given(node_count: int, values: Values) -> Sparse:
    """The prior of the edges between modules. Without hubs, all nodes are at one level."""
    level = (
        values["hub_level"].astype(np.int64, copy=False) if "hub_level" in values else np.zeros(node_count, np.int64)
    )
    return sparse_graph(float(values.get("density", 0.5)), level)


def _causes(design: Design, values: Values, silence: Silence) -> np.ndarray:
    kinds = design.kinds
    alpha, beta = (values[name][kinds.experiment] for name in RATES[:2])
    own = np.array([alpha * (not design.parts.sticky), 1 - beta])
    echo = np.append(values.get("echo_rate", []), 0)[kinds.echo]
    repeat = np.bincount(design.artefacts.experiment, values.get("artefact_rate"), design.experiment_count)
    repeat = repeat[kinds.experiment]
    background = -np.log1p(-alpha) * design.parts.sticky
    scale = 1 / silence.experiment[kinds.experiment]
    if "score_frequency" in values:
        share = design.bands.shares(values["score_frequency"])
        scale *= np.append(share[1] / share[0], 1)[kinds.band]
    return np.column_stack([*(own + echo - own * echo), echo, repeat / (1 - repeat), background, scale])


def condition(design: Design, values: Values) -> Conditional:
    """Weigh every listed pair of a design that is not plain."""
    weights = design.weights
    prior = values.get("pair_density", design.groups.prior)
    hits = design.groups.report_start, design.kinds.of_hit, weights.bait, weights.prey, design.artefacts.of_hit
    pairs = Listed(design.a, design.b, prior, *design.pair_trials, *hits)
    silence = silence_given(design.coverage, design.parts.sticky, values)
    causes = _causes(design, values, silence)
    silent = silence_of_listed(pairs, silence)
    weight = mean_one(weights, values["stickiness"]) if "stickiness" in values else np.empty(0)
    odds = artefact_odds(design.artefacts, values)
    background, hit_factor, belief = weigh_hits(pairs, causes, weight, odds)
    hit_log_factor, sparse = np.log(hit_factor), sparse_given(design.node_count, values)
    module, module_density = modules_given(design.node_count, values)
    log_odds = listed_log_odds(pairs, silent, hit_log_factor, sparse, module, logit(module_density))
    return Conditional(pairs, causes, sparse, odds, belief, silence, silent, background, hit_log_factor, log_odds)
