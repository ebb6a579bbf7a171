"""The latent graph and the observed reports, declared in the current model."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from edgewise.model.design import Design
from edgewise.model.distributions import reports_logp, reports_random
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

    A trial is silent only if the experiment's own channel, the echo and the background all are.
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
    silence = (design.exposure * log_clean).sum() + _silent_edges(design, model, edges, log_negative_factor)
    silence -= log_quiet.sum()
    if "echo_rate" in model:
        log_no_echo = pt.log1p(-model["echo_rate"])
        silence += (design.echoes.silent * log_no_echo).sum()
        log_quiet += take(pt.concatenate([log_no_echo, [0.0]]), design.echoes.of_hit)
    pm.Bernoulli("reports", -pt.expm1(log_quiet), observed=np.ones(len(hits.row), np.int64), dims="report")
    pm.Potential("silence", silence)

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


def _silent_edges(design: Design, model: pm.Model, edges: Any, log_negative_factor: Any) -> Any:
    """What the edges add to the log probability of silence: the listed ones as given, the others summed out.

    Nodes that every experiment covers alike form a class, so the sum runs over pairs of classes. The Gibbs step never
    evaluates it: it draws the unlisted edges instead.
    """
    coverage = design.coverage.by_node
    node_class, first = design.coverage.classes()
    as_bait = np.repeat(np.arange(design.node_count), np.diff(coverage.bait_start))
    by_node = _sum_by(as_bait, take(log_negative_factor, coverage.bait_experiment), design.node_count)[first]
    table = (log_negative_factor * coverage.everywhere).sum() + by_node[:, None] + by_node
    if len(coverage.restricted):
        bait, prey = (
            np.unpackbits(bits[first].view(np.uint8), axis=1, count=len(coverage.restricted), bitorder="little")
            for bits in (coverage.bait_bits, coverage.prey_bits)
        )
        factor, both = log_negative_factor[coverage.restricted], bait & prey
        forward = pt.dot(bait * factor, prey.T)
        table += forward + forward.T - pt.dot(both * (factor * ~coverage.directed[coverage.restricted]), both.T)
    listed = table[pt.as_tensor(node_class[design.a]), pt.as_tensor(node_class[design.b])]
    total = (edges * listed).sum() + (
        take(edges, design.extra_pair) * take(log_negative_factor, design.extra_experiment)
    ).sum()
    if len(design.a) == design.pair_count:
        return total

    def summed_out(density: Any, log_factor: Any) -> Any:
        return pt.log1p(density * pt.expm1(log_factor))

    size, between = np.bincount(node_class), summed_out(model["density"], table)
    total += (pt.dot(size, pt.dot(between, size)) - pt.dot(size, pt.diagonal(between))) / 2
    if "module" in model:
        a, b = module_pairs(model["module"], pt)
        within = table[take(node_class, a), take(node_class, b)]
        density = model["module_density"][model["module"][a]]
        total += (summed_out(density, within) - summed_out(model["density"], within)).sum()
    return total - summed_out(listed_density(design, model), listed).sum()


def listed_density(design: Design, model: pm.Model) -> Any:
    """The prior probability of an edge in each group, unless it has a prior of its own."""
    if "module" not in model:
        return model["density"]
    left, right = take(model["module"], design.a), take(model["module"], design.b)
    return pt.where(pt.eq(left, right), model["module_density"][left], model["density"])
