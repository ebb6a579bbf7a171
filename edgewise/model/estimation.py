"""Estimate the local weights before sampling, by alternating between them and the shared parameters' mode.

It is deterministic. Each hit gets the weights that its nodes would have without it, so no report vouches for itself.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from edgewise.model.density import Density, Prior
from edgewise.model.design import Design
from edgewise.model.grouping import group
from edgewise.model.likelihood import Parameters, Table, evaluate
from edgewise.model.network import Network
from edgewise.model.part import Events, Part, Values, Weights
from edgewise.model.predictors import RATES, Predictors
from edgewise.pairs import owners

ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Estimate:
    """What the structured model takes as data.

    Attributes
    ----------
    pairs, groups, group_of
        The likelihood's table by pair, the same by group, and each pair's group.
    priors, mode
        The priors of the shared parameters, and their most likely values.
    seen
        Each experiment's exposure, summed over all pairs and over the edges.
    """

    design: Design
    parts: Sequence[Part]
    predictors: Predictors
    weights: Weights
    pairs: Table
    groups: Table
    group_of: np.ndarray
    priors: dict[str, Prior]
    mode: dict[str, np.ndarray]
    seen: np.ndarray

    def parameters(self, values: Values) -> Parameters:
        return self.predictors.parameters(self.predictors.pack(values))

    def at(self, table: Table, values: Values) -> Table:
        """The table, with each pair's prior set by `pair_density` if the model has one."""
        if "pair_density" not in values:
            return table
        prior = np.broadcast_to(values["pair_density"], len(self.design.keys)).clip(1e-200, 1 - 1e-15)
        return table._replace(rows=table.rows._replace(offset=logit(prior[self.design.rank, None])))

    def network(self, values: Values) -> Network:
        """What the model holds on nodes and pairs, at these values."""
        network = self.design.network(self.weights, self.parameters(values))
        if "pair_density" not in values:
            return network
        order = np.argsort(self.design.keys)
        log_odds = self.at(self.pairs, values).rows.offset[order]
        return replace(network, listed_keys=self.design.keys[order], listed_log_odds=log_odds)

    def density(self, priors: Mapping[str, Prior], values: Values) -> Density:
        """The posterior density of the variables that have `priors`, with the others at their `values`."""
        return Density(self.at(self.groups, values), self.predictors, priors, values, self.seen)


def estimate(
    design: Design,
    predictors: Predictors,
    parts: Sequence[Part],
    priors: Mapping[str, Prior],
    start: Values,
) -> Estimate:
    """Run the rounds. The rates' `priors` are NaN where they are to follow the experiment's size."""
    layout = design.layout
    own = [part.estimate(layout, None, Weights()) for part in parts]
    hits = layout.experiment_totals(layout.hits.events).clip(0.5)
    values = {**start, **dict.fromkeys(RATES, np.full(len(hits), 0.5))}
    false_events, edges = hits / 2, None

    for done in range(1, ROUNDS + 1):
        weights = _product(own)
        table = design.table(weights)
        parameters = predictors.parameters(predictors.pack(values))
        edges = evaluate(table, parameters).prior if edges is None else edges
        edges_seen = _edges_seen(table, edges, parameters.log_signal)
        pairs_seen = table.background_exposure[: len(hits)] + table.outcomes.background.sum(axis=0)[: len(hits)]
        seen = np.array([pairs_seen.clip(1e-3), edges_seen])
        values[RATES[0]] = -np.expm1(-false_events / seen[0])
        if done == 1:
            values[RATES[1]] = np.exp(-np.minimum(hits / 2 / edges_seen, 1))
        current = {**priors, **_rate_priors(priors, weights, *seen / hits)}

        for _ in range(2 if done in (1, ROUNDS) else 1):  # groups suit the estimate from which they were made
            parameters = predictors.parameters(predictors.pack(values))
            groups, group_of = (
                group(table, parameters, evaluate(table, parameters))
                if not design.every_pair
                else (table, np.arange(len(edges)))
            )
            density = Density(groups, predictors, current, values, seen)
            values = density.values(density.mode(density.coordinates(values)))
        if done == ROUNDS:
            break

        parameters = predictors.parameters(predictors.pack(values))
        result = evaluate(table, parameters)
        events, edges = design.events(table, parameters, result, weights), result.posterior
        del result  # which is large
        false_events = layout.experiment_totals(events.false).clip(0.1)
        for index, part in enumerate(parts):
            previous, own[index] = own[index], part.estimate(layout, events, own[index])
            events = _reweigh(events, previous, own[index])
    return Estimate(design, parts, predictors, weights, table, groups, group_of, current, values, seen)


def _product(weights: Sequence[Weights]) -> Weights:
    total = Weights()
    for own in weights:
        total = total.combine(own)
    return total


def _edges_seen(table: Table, edges: np.ndarray, log_signal: np.ndarray) -> np.ndarray:
    edges = edges * table.rows.size[:, None]
    exposure = table.rows.exposure.T @ edges.astype(np.float32) + np.outer(table.base_exposure, edges.sum(axis=0))
    outcomes = table.outcomes
    np.add.at(exposure, outcomes.experiment, outcomes.signal[:, None] * edges[owners(table.rows.hits.indptr)])
    return (exposure * np.exp(log_signal - log_signal.max(axis=1, keepdims=True))).sum(axis=1).clip(1e-3)


def _rate_priors(
    given: Mapping[str, Prior], weights: Weights, pairs: np.ndarray, edges: np.ndarray
) -> dict[str, Prior]:
    """Priors under which an experiment reports about as much as it did, and any share of that is as likely to be true.

    `pairs` and `edges` are those that it tried for each of its hits. A flat prior on each sensitivity would not do:
    hundreds of small studies would then drive the number of edges to zero.
    """
    false, true = 1 + weights.false_prior, 1 + weights.true_prior
    usual = [(false, (false + true) * pairs), ((false + true) * edges, true)]
    priors = {}
    for name, parameters in zip(RATES, usual, strict=True):
        stated = np.array(given[name][:2])
        a, b = np.where(np.isnan(stated), np.maximum(np.broadcast_arrays(*parameters), 1), stated)
        priors[name] = Prior(a, b, 0, 1)
    return priors


def _reweigh(events: Events, previous: Weights, new: Weights) -> Events:
    """What one part has just explained, the next must not explain again."""
    return events._replace(
        true_expected=events.true_expected * new.signal / previous.signal,
        false_expected=events.false_expected * new.background / previous.background,
    )
