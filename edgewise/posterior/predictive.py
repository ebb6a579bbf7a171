"""What the fitted experiments would report if they were run again."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from edgewise.model.artefacts import LEVEL_WEIGHT
from edgewise.model.coverage import Space
from edgewise.model.dependence import CONTAINED, CONTEXTS
from edgewise.model.pairs import adjacency, distinct, find, pair_keys
from edgewise.steps.chain import Values

if TYPE_CHECKING:
    from edgewise.posterior.result import Fit


def node_weights(fit: "Fit", experiment: int) -> np.ndarray:
    """The mean weight of every node as a bait, and as a prey. It is zero outside the experiment's space."""
    means, space = fit.latent.means, fit.latent.coverage.spaces[experiment]
    weight = np.ones((2, len(fit.evidence.nodes)))
    if "weight_mean" in means:
        own = slice(*np.searchsorted(means["weight_experiment"].to_numpy(), [experiment, experiment + 1]))
        node, role, mean = (means[f"weight_{name}"].to_numpy()[own] for name in ("node", "role", "mean"))
        for side in range(2):
            chosen = role != 1 - side
            weight[side] = np.append(mean[chosen & (node < 0)], 1)[0]
            weight[side, node[chosen & (node >= 0)]] = mean[chosen & (node >= 0)]
    for side, nodes in enumerate((space.baits, space.preys)):
        if nodes is not None:
            weight[side] *= np.bincount(nodes, minlength=weight.shape[1])
    return weight


def echo_rates(fit: "Fit", state: Values) -> np.ndarray:
    """The echo rate of each experiment in each context."""
    rates, means = np.zeros((len(fit.evidence.experiments), len(CONTEXTS))), fit.latent.means
    if "echo_rate" in state:
        rates[means["echo_experiment"].to_numpy(), means["echo_context"].to_numpy()] = state["echo_rate"]
    return rates


def _background(fit: "Fit", experiment: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """The pairs that Poisson events hit, at a `rate` for each trial."""
    space, weight = fit.latent.coverage.spaces[experiment], node_weights(fit, experiment)
    total = weight.sum(axis=1)
    events = rng.poisson(-np.log1p(-rate) * total.prod())
    if events == 0:
        return np.empty(0, np.int64)
    bait, prey = (rng.choice(len(side), events, p=side / side.sum()) for side in weight)
    once = space.directed | (bait < prey) | (weight[0, prey] == 0) | (weight[1, bait] == 0)
    return pair_keys(bait, prey, weight.shape[1])[(bait != prey) & once]


def _echoes(
    space: Space, rates: np.ndarray, family: list[np.ndarray], copied: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """The pairs that an experiment repeats from the reports of its `family`, or from those it has `copied`."""
    pairs, times = np.unique(np.concatenate([copied, *family]), return_counts=True)
    context = np.where(find(copied, pairs) >= 0, CONTAINED, times.clip(max=2))
    return pairs[rng.random(len(pairs)) > (1 - rates[context]) ** space.trials_of(*np.divmod(pairs, count))]


def _artefacts(fit: "Fit", state: Values, rng: np.random.Generator) -> dict[int, np.ndarray]:
    """The pairs that each screen picks up from its family's artefacts."""
    if "artefact_rate" not in state:
        return {}
    experiment, count = fit.latent.means["screen_experiment"].to_numpy(), len(fit.evidence.nodes)
    events = []
    for density, weight in zip(state["artefact_density"], LEVEL_WEIGHT[state["artefact_level"]], strict=True):
        a, b = rng.choice(count, (2, rng.poisson(density * weight.sum() ** 2 / 2)), p=weight / weight.sum())
        events.append(distinct(pair_keys(a, b, count)[a != b]))
    family = fit.evidence.experiments["family"].iloc[experiment].factorize()[0]
    found = {}
    for index, rate, own in zip(experiment.tolist(), state["artefact_rate"], family, strict=True):
        trials = fit.latent.coverage.spaces[index].trials_of(*np.divmod(events[own], count))
        found[index] = events[own][rng.random(len(trials)) > (1 - rate) ** trials]
    return found


def replicate(fit: "Fit", experiments: Iterable[int] | None, rng: np.random.Generator) -> pd.DataFrame:
    latent, lineage, count = fit.latent, fit.lineage, len(fit.evidence.nodes)
    state = latent.states[rng.integers(len(latent.states))]
    a, b = latent.draw_from_prior(state, rng).T
    edges = np.sort(pair_keys(a, b, count))
    graph_ends = np.divmod(edges, count)
    graph, echo = adjacency(*graph_ends, count), echo_rates(fit, state)
    stated_experiment, stated_keys = fit.extra_trials
    found, artefacts = dict(enumerate(fit.reported_keys)), _artefacts(fit, state, rng)
    wanted = lineage.order if experiments is None else lineage.order[np.isin(lineage.order, list(experiments))]
    for index in wanted:
        space = latent.coverage.spaces[index]
        alpha, beta = state["false_positive_rate"][index], state["false_negative_rate"][index]
        tried, false = edges[space.trials_among(graph) >> 1], _background(fit, index, float(alpha), rng)
        stated = stated_keys[stated_experiment == index]
        keys = [
            tried[rng.random(len(tried)) > beta],
            false if latent.sticky else false[find(edges, false) < 0],
            stated[rng.random(len(stated)) < np.where(find(edges, stated) >= 0, 1 - beta, alpha)],
            artefacts.get(index, edges[:0]),
        ]
        if space.idle:
            keys.append(edges[rng.random(len(edges)) > beta ** (space.idle * (2 - space.trials_of(*graph_ends)))])
        if echo[index].any():
            copied = distinct(*(found[source] for source in lineage.contains[index]))
            family = [found[earlier] for earlier in lineage.earlier_in_family(index)]
            keys.append(_echoes(space, echo[index], family, copied, count, rng))
        found[index] = distinct(*keys)
    a, b = np.divmod(np.concatenate([found[index] for index in wanted]), count)
    return pd.DataFrame({"experiment": np.repeat(wanted, [len(found[index]) for index in wanted]), "a": a, "b": b})
