"""The paper's graph and reports (Weile et al. 2012, equation 6), declared over groups of exchangeable pairs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from edgewise.model.groups import Patterns
from edgewise.model.specification import Specification, observe, sum_by, take
from edgewise.pairs import owners


def declare_paper(patterns: Patterns, inputs: Mapping[str, Any]) -> None:
    """Declare `edges` and the reports, given the two rates and `density` or `pair_density` among the `inputs`.

    `reports` counts, for each group and each experiment that reported it, the pairs reported: all of them were.
    `other_reports` counts what each experiment reported in all other groups: nothing.
    """
    groups, count, model = patterns.groups, patterns.experiment_count, pm.modelcontext(None)
    group, experiment = owners(groups.report_start), groups.report_experiment
    unreported = groups.size.sum() - np.bincount(experiment, groups.size[group], count).astype(np.int64)
    model.add_coords({"group": range(len(groups.size)), "report": range(len(group))})
    prior = inputs.get("pair_density", inputs.get("density"))
    if not (shared := np.isnan(groups.prior)).all():
        prior = pt.where(shared, prior, groups.prior)
    edges = pm.Binomial("edges", groups.size, prior, dims="group")
    inputs = {"edges": edges, **inputs}

    def reported(edges: Any, symbolic: bool) -> Any:
        return take(edges, group) if symbolic else edges[group]

    def missed(edges: Any, symbolic: bool) -> Any:
        own = reported(edges, symbolic)
        return edges.sum() - (
            sum_by(experiment, own, count) if symbolic else np.bincount(experiment, own, count).astype(int)
        )

    observed = {"reports": groups.size[group], "other_reports": np.zeros(count, np.int64)}
    terms = [
        _observe_counts("reports", observed, inputs, reported, groups.size[group], experiment, "report"),
        _observe_counts("other_reports", observed, inputs, missed, unreported, np.arange(count), "experiment"),
    ]
    Specification(patterns, tuple(inputs), observed).mark(edges, *terms)


def _observe_counts(
    name: str, observed: Mapping, inputs: Mapping, count_edges: Any, pairs: np.ndarray, experiment: np.ndarray, dim: str
) -> Any:
    """How many of some `pairs` an experiment reports: its true positives plus its false positives."""

    def log_probability(value: Any, given: dict[str, Any]) -> Any:
        edges = count_edges(given["edges"], True)
        alpha, beta = (take(given[f"false_{error}_rate"], experiment) for error in ("positive", "negative"))
        # Sum over the ways to split the count into true and false positives. For all pairs, or none, there is one.
        fewest, most = pt.maximum(0, value - pairs + edges), pt.minimum(value, edges)
        true_positives = fewest + pt.arange(pt.maximum((most - fewest).max(), 0) + 1)[:, None]
        ways = pm.logp(pm.Binomial.dist(edges, 1 - beta), true_positives)
        ways += pm.logp(pm.Binomial.dist(pairs - edges, alpha), value - true_positives)
        return pt.logsumexp(ways, axis=0).sum()

    def simulate(given: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
        edges = count_edges(given["edges"], False)
        true_positives = rng.binomial(edges, 1 - given["false_negative_rate"][experiment])
        return true_positives + rng.binomial(pairs - edges, given["false_positive_rate"][experiment])

    return observe(name, observed[name], inputs, log_probability, simulate, (dim,))
