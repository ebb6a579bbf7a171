"""The latent graph and the observed reports, declared in the current model."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from edgewise.model.artefacts import LEVEL_WEIGHT, pick_up_chance
from edgewise.model.coverage import Coverage
from edgewise.model.design import Design
from edgewise.model.distributions import reports_logp, reports_random
from edgewise.model.hubs import LEVELS, Sparse, sparse_graph
from edgewise.model.pairs import module_pairs


def take(tensor: Any, index: Any) -> Any:
    """`tensor[index]`. Given a bare array as an index, PyTensor would inspect its items one by one."""
    return pt.as_tensor(tensor)[pt.as_tensor(index)]


def _sum_by(index: np.ndarray, values: Any, count: int) -> Any:
    return pt.zeros(count, dtype=values.dtype)[pt.as_tensor(index)].inc(values)


def declare_paper_reports(design: Design, edges: Any, false_positive_rate: Any, false_negative_rate: Any) -> None:
    """P(X | theta, G) of equation 6, over groups of pairs.

    `reports` counts, for each group and each experiment that reported it, the pairs reported: all of them were.
    `other_reports` counts what each experiment reported in all other groups: nothing.
    """
    groups, count = design.groups, design.experiment_count
    group, experiment = np.repeat(np.arange(len(groups.size)), np.diff(groups.report_start)), groups.report_experiment
    sensitivity = 1 - false_negative_rate
    missed = edges.sum() - _sum_by(experiment, take(edges, group), count)
    unreported = design.pair_count - design.hit_count
    counts = {"dist": reports_random, "logp": reports_logp, "dtype": "int64"}
    pm.CustomDist(
        "reports",
        take(edges, group),
        take(sensitivity, experiment),
        groups.size[group] - take(edges, group),
        take(false_positive_rate, experiment),
        observed=groups.size[group],
        dims="report",
        **counts,
    )
    pm.CustomDist(
        "other_reports",
        missed,
        sensitivity,
        unreported - missed,
        false_positive_rate,
        observed=np.zeros(count, np.int64),
        dims="experiment",
        **counts,
    )


def declare_structured_reports(design: Design, model: pm.Model, edges: Any) -> None:
    """The likelihood with any part on: `reports` for the trials that hit, and `silence` for all that did not.

    A trial is silent only if the experiment's own channel, the echo and the background all are. Artefacts are summed
    out, and `artefacts` is the factor by which they change the rest.
    """
    hits, on_edge = design.hits, take(edges, design.hit_pair)
    log_miss = pt.log(model["false_negative_rate"])
    log_clean = pt.log1p(-model["false_positive_rate"])
    if design.parts.sticky:
        weights = design.weights
        weight = pt.ones(1)  # of the hits outside a space, which index it as -1
        if "stickiness" in model:
            total = _sum_by(weights.side, model["stickiness"], len(weights.side_size))
            weight = pt.concatenate([model["stickiness"] * take((weights.side_size / total), weights.side), weight])
        log_negative_factor = log_miss
        log_quiet = take(log_clean, hits.experiment) * take(weight, weights.bait) * take(weight, weights.prey)
    else:
        log_negative_factor = log_miss - log_clean
        log_quiet = take(log_clean, hits.experiment)
    log_quiet += on_edge * take(log_negative_factor, hits.experiment)

    # Every trial as if silent, less those that hit.
    silence = (design.exposure * log_clean).sum() + _silent_edges(design, model, edges, log_negative_factor, log_miss)
    silence -= log_quiet.sum()
    if "echo_rate" in model:
        log_no_echo = pt.log1p(-model["echo_rate"])
        silence += (design.echoes.silent * log_no_echo).sum()
        log_quiet += take(pt.concatenate([log_no_echo, [0.0]]), design.echoes.of_hit)
    pm.Bernoulli("reports", -pt.expm1(log_quiet), observed=np.ones(len(hits.row), np.int64), dims="report")
    pm.Potential("silence", silence)
    if design.artefacts.families:
        pm.Potential("artefacts", _artefact_factor(design, model, log_quiet))

    if "score_frequency" in model:
        bands, frequency = design.bands, model["score_frequency"]
        share = pt.stack(
            [
                row / _sum_by(bands.experiment, row, design.experiment_count)[bands.experiment]
                for row in (frequency[0], frequency[1])
            ]
        )
        scored = np.flatnonzero(bands.of_hit >= 0)
        pm.Potential("scores", pt.log(share[take(on_edge, scored), pt.as_tensor(bands.of_hit[scored])]).sum())


def _artefact_factor(design: Design, model: pm.Model, log_quiet: Any) -> Any:
    """The log probability of no artefact, self-pairs included, and what each candidate gains by the chance of one."""
    total = 0
    for index, (family, screens) in enumerate(design.artefacts.screens()):
        rate, density = model["artefact_rate"][screens], model["artefact_density"][index]
        chance = pick_up_chance(pt.as_tensor(family.trials), rate)
        weight = take(LEVEL_WEIGHT, model["artefact_level"][index])
        of_class = _sum_by(family.node_class, weight, len(family.pattern))
        total -= density * pt.dot(of_class, pt.dot(take(chance, family.pattern), of_class)) / 2

        chance = take(chance, family.own_pattern)
        odds = pt.expm1(density * take(weight, family.a) * take(weight, family.b) * chance) * (1 - chance) / chance
        gain = take(rate / (1 - rate), family.screen) / -pt.expm1(take(log_quiet, family.hit))
        candidate = np.repeat(np.arange(len(family.a)), np.diff(family.hit_start))
        log_any_set = _sum_by(candidate, pt.log1p(gain), len(family.a))  # of covered hits, the empty one included
        total += pt.softplus(pt.log(odds) + log_any_set + pt.log1mexp(-log_any_set)).sum()
    return total


class _Silence:
    """The log Bayes factor of a pair that no experiment of a `coverage` reported.

    Nodes that every experiment covers alike form a class, so sums over all pairs run over pairs of classes. The Gibbs
    step never evaluates them: it draws the unlisted edges instead.
    """

    def __init__(self, coverage: Coverage, log_negative_factor: Any, log_miss: Any) -> None:
        nodes, (self.node_class, first) = coverage.by_node, coverage.classes()
        as_bait, log_idle = np.repeat(np.arange(coverage.node_count), np.diff(nodes.bait_start)), log_miss * nodes.idle
        by_node = _sum_by(as_bait, take(log_negative_factor - log_idle, nodes.bait_experiment), coverage.node_count)
        by_node = take(by_node, first) + log_idle.sum()
        self.table = (log_negative_factor * nodes.everywhere).sum() + by_node[:, None] + by_node
        if len(nodes.restricted):
            bait, prey = (
                np.unpackbits(bits[first].view(np.uint8), axis=1, count=len(nodes.restricted), bitorder="little")
                for bits in (nodes.bait_bits, nodes.prey_bits)
            )
            factor, both = log_negative_factor[nodes.restricted], bait & prey
            forward = pt.dot(bait * factor, prey.T)
            self.table += forward + forward.T - pt.dot(both * (factor * ~nodes.directed[nodes.restricted]), both.T)

    def of_pairs(self, a: Any, b: Any) -> Any:
        return self.table[take(self.node_class, a), take(self.node_class, b)]

    def all_summed_out(self, prior: Sparse, levels: int) -> Any:
        """The log probability that all pairs are silent, over that of silence on an empty graph."""
        size = pt.zeros((levels, self.node_class.max() + 1))[prior.level, pt.as_tensor(self.node_class)].inc(1)
        level_sum = np.add.outer(np.arange(levels), np.arange(levels))
        tables = _summed_out(prior.chance[: 2 * levels - 1, None, None], self.table)
        every = (pt.dot(tables, size.T)[level_sum, :, np.arange(levels)] * size[:, None, :]).sum()
        return (every - (size * pt.diagonal(tables, axis1=1, axis2=2)[::2]).sum()) / 2


def _summed_out(chance: Any, log_factor: Any) -> Any:
    return pt.log1p(chance * pt.expm1(log_factor))


def _silent_edges(design: Design, model: pm.Model, edges: Any, log_negative_factor: Any, log_miss: Any) -> Any:
    """What the edges add to the log probability of silence: the listed ones as given, the others summed out."""
    silence = _Silence(design.coverage, log_negative_factor, log_miss)
    listed = silence.of_pairs(design.a, design.b)
    total = (edges * listed).sum() + (
        take(edges, design.extra_pair) * take(log_negative_factor, design.extra_experiment)
    ).sum()
    if len(design.a) == design.pair_count:
        return total
    prior = _edge_prior(design, model)
    total += silence.all_summed_out(prior, LEVELS if design.hubs else 1)
    if "module" in model:
        a, b = module_pairs(model["module"], pt)
        within, density = silence.of_pairs(a, b), model["module_density"][model["module"][a]]
        total += (_summed_out(density, within) - _summed_out(prior.between(a, b), within)).sum()
    return total - _summed_out(listed_density(design, model), listed).sum()


def _edge_prior(design: Design, model: pm.Model) -> Sparse:
    level = model["hub_level"] if "hub_level" in model else pt.zeros(design.node_count, "int64")
    return sparse_graph(model["density"], level, pt)


def listed_density(design: Design, model: pm.Model) -> Any:
    """The prior probability of an edge in each group, unless it has a prior of its own."""
    density = model["density"]
    if "hub_level" in model:
        density = _edge_prior(design, model).between(pt.as_tensor(design.a), pt.as_tensor(design.b))
    if "module" not in model:
        return density
    left, right = take(model["module"], design.a), take(model["module"], design.b)
    return pt.where(pt.eq(left, right), model["module_density"][left], density)
