"""What the fitted experiments would report if they were run again."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from edgewise.model.dependence import CONTAINED, CONTEXTS, Lineage
from edgewise.model.pairs import adjacency, pair_keys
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


def replicate(fit: "Fit", rng: np.random.Generator) -> pd.DataFrame:
    latent, count = fit.latent, len(fit.evidence.nodes)
    state = latent.states[rng.integers(len(latent.states))]
    edges = np.sort(pair_keys(*latent.draw_from_prior(state, rng).T, count))
    graph, echo, lineage = adjacency(*np.divmod(edges, count), count), echo_rates(fit, state), Lineage.of(fit.evidence)
    stated_experiment, stated_keys = fit.extra_trials
    found: dict[int, np.ndarray] = {}
    family_reports: dict[int, list[np.ndarray]] = {}
    for index in lineage.order:
        space = latent.coverage.spaces[index]
        alpha, beta = state["false_positive_rate"][index], state["false_negative_rate"][index]
        tried, false = edges[space.trials_among(graph) >> 1], _background(fit, index, alpha, rng)
        stated = stated_keys[stated_experiment == index]
        keys = [
            tried[rng.random(len(tried)) > beta],
            false if latent.sticky else false[~np.isin(false, edges)],
            stated[rng.random(len(stated)) < np.where(np.isin(stated, edges), 1 - beta, alpha)],
        ]
        earlier = family_reports.setdefault(lineage.family[index], [np.empty(0, np.int64)])
        if echo[index].any():
            pairs, times = np.unique(
                np.concatenate(earlier * int(lineage.family[index] >= 0) or [edges[:0]]), return_counts=True
            )
            copied = np.unique(np.concatenate([edges[:0], *(found[source] for source in lineage.contains[index])]))
            context = np.append(np.where(np.isin(pairs, copied), 0, times.clip(max=2)), np.full(len(copied), CONTAINED))
            a, b = np.divmod(pairs := np.append(pairs, copied), count)
            trials = space.tries(a, b).astype(int) + (space.directed & space.tries(b, a))
            keys.append(pairs[rng.random(len(pairs)) > (1 - echo[index, context]) ** trials])
        found[index] = np.unique(np.concatenate(keys))
        earlier.append(found[index])
    a, b = np.divmod(np.concatenate(list(found.values())), count)
    table = pd.DataFrame({"experiment": np.repeat(list(found), [len(keys) for keys in found.values()]), "a": a, "b": b})
    return table.sort_values(["a", "b", "experiment"], ignore_index=True)
