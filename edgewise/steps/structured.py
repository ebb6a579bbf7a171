"""A chain of the model with any of its parts on: the paper's cycle, with the parts' own updates in between."""

from collections.abc import Collection

import numpy as np

from edgewise.model.dependence import CONTAINED
from edgewise.model.design import Design
from edgewise.model.hierarchy import beta_parameters
from edgewise.model.pairs import starts
from edgewise.steps import reports
from edgewise.steps.artefacts import sample_families
from edgewise.steps.chain import RATES, Values, starting_edges
from edgewise.steps.concentration import count_events, sample_stickiness, sample_variance
from edgewise.steps.conditional import condition, modules_given
from edgewise.steps.conjugate import rate_by_events, rate_by_trials
from edgewise.steps.densities import Densities
from edgewise.steps.guide import Guide
from edgewise.steps.hierarchy import sample_method_prior
from edgewise.steps.kernels import sample_graph
from edgewise.steps.rearrange import rearrange
from edgewise.steps.silence import sample_unlisted_edges, silent_factors, trials_by_node

SWEEPS_PER_LESSON = 15
# Stickiness is let in over this many sweeps of tuning. A module that it explains better soon dissolves, whereas one
# that starts out explained as stickiness can take very long to form. Artefacts are held back for half of that time, for
# the same reason, and hubs for all of it, or they would take the sticky proteins' place for good.
WARM_UP = 150


def sweeps_per_draw(design: Design) -> int:
    """More reports pin the rates more tightly to the present graph, so that it takes more sweeps to move them."""
    return int(np.clip(np.sqrt(len(design.hit_pair)) / 60, 2, 3))


class StructuredChain:
    """The state of one chain, with the interface of `PaperChain`."""

    def __init__(self, design: Design, free: Collection[str], values: Values, priors: Values) -> None:
        self.design, self.free, self.values, self.priors = design, free, values, priors
        self._densities = Densities(design, free)
        self._guide = Guide(design)
        self._sweeps = self._warm_up = 0

    def start(self, rng: np.random.Generator, hold: bool = False) -> None:
        """Set the variables from a random graph made of reports: the one that is there, with `hold`."""
        design, values = self.design, self.values
        if not hold:
            fresh = design.groups._replace(report_start=starts(design.hit_pair[design.fresh], len(design.a)))
            values["edges"] = starting_edges(fresh, rng)
        edges, count, families = values["edges"], design.experiment_count, len(design.artefacts.families)
        false_hits, true_hits = (
            np.bincount(design.hits.experiment, (edges[design.hit_pair] == state) & design.fresh, count)
            for state in (0, 1)
        )
        trial_start, trial_experiment = design.pair_trials
        trials = trials_by_node(design.coverage.by_node, design.a[edges > 0], design.b[edges > 0]).sum(axis=0)
        trials += np.bincount(trial_experiment, np.repeat(edges, np.diff(trial_start)), count)
        first = {
            "false_positive_rate": (false_hits + 1) / (design.trial_count + 2),
            "false_negative_rate": 1 - (true_hits + 1) / (trials + 2) * rng.uniform(0.5, 1, count),
            "density": np.array((values["edges"].sum() + 1) / (design.pair_count + 2)),
            "echo_rate": abs((design.echoes.context == CONTAINED) - rng.uniform(0.01, 0.3, len(design.echoes.context))),
            "sticky_variance": np.full(
                len(design.weights.side_size), np.dot(self.priors.get("sticky_variance", (0, 0)), (0.99, 0.01))
            ),
            "stickiness": design.weights.expected.copy(),
            "module": np.arange(design.node_count),
            "module_concentration": np.array(design.node_count * rng.uniform(0.1, 1)),
            "hub_share": np.array(0.001),
            "hub_level": np.zeros(design.node_count, np.int64),
            "artefact_rate": rng.uniform(0.2, 0.6, len(design.artefacts.experiment)),
            "artefact_density": np.full(families, 1 / design.pair_count),
            "artefact_level": np.zeros((families, design.node_count), np.int64),
        }
        values.update({name: value for name, value in first.items() if name in self.free})
        self._warm_up = WARM_UP

    def advance(self, count: int, rng: np.random.Generator, tuning: bool) -> Values:
        """Take one draw, and return it with a first axis of length one."""
        for _ in range(sweeps_per_draw(self.design)):
            self.sweep(rng, tuning)
        return {name: self.values[name][None].copy() for name in (*self.free, "edges")}

    def sweep(self, rng: np.random.Generator, tuning: bool = False) -> None:
        """Update every free variable once. While `tuning`, the guide adapts and the warm-up holds some parts back."""
        design, values = self.design, self.values
        self._sweeps += 1
        given = condition(design, values)
        edges = values["edges"] = np.empty(len(design.a), np.int64)
        sample_graph(design.groups.size, given.log_odds, edges, rng)
        explanation = reports.explain_hits(given.pairs, given.causes, given.background, given.belief, edges, rng)
        if design.parts.modules:
            if self._sweeps == 1 or (tuning and self._sweeps % SWEEPS_PER_LESSON == 0):
                self._guide.learn(given, values["module"])
            rearrange(design, values, self.priors, given, explanation, self._guide, tuning, rng)

        coverage, (module, module_density) = design.coverage.by_node, modules_given(design.node_count, values)
        hidden = sample_unlisted_edges(
            coverage, given.silence, design.listed, given.sparse, module, module_density, rng
        )
        present = np.flatnonzero(edges > 0)
        a, b = np.append(design.a[present], hidden[:, 0]), np.append(design.b[present], hidden[:, 1])
        trials, idle_trials = trials_by_node(coverage, a, b)  # of each experiment, on edges
        silent_factors(coverage, given.silence, a[len(present) :], b[len(present) :], trials)
        tally = reports.tally_listed(given.pairs, given.causes, explanation, trials, rng)

        self._sample_rates(tally, trials, idle_trials, rng)
        if "echo_rate" in values:
            self._sample_echoes(tally, rng)
        if "score_frequency" in values:
            self._sample_scores(rng)
        if design.artefacts.families:
            sample_families(design.artefacts, values, self.priors, explanation.covered, rng)
        unfixed = np.append(self._densities.unfixed[present], np.ones(len(hidden), bool))
        self._densities.sample(values, self.priors, a[unfixed], b[unfixed], rng)
        opening = 0.01 ** (1 - self._sweeps / self._warm_up) if tuning and self._sweeps < self._warm_up else 1
        if "stickiness" in values:
            own, variance = count_events(design.weights, explanation.events)[0], values["sticky_variance"]
            low, high = self.priors["sticky_variance"]
            sample_variance(design.weights, own, variance, np.array([low, low + (high - low) * opening]), rng)
            values["stickiness"] = sample_stickiness(design.weights, own, 1 / variance, rng)
        if opening < 0.1 and design.artefacts.families:
            values["artefact_density"][:] = opening / design.node_count
        if opening < 1 and design.hubs:
            values["hub_level"][:] = 0

    def _sample_rates(
        self, tally: np.ndarray, edge_trials: np.ndarray, idle_trials: np.ndarray, rng: np.random.Generator
    ) -> None:
        """`sampleTheta`, counting only the reports that an experiment's own channel made."""
        design, values = self.design, self.values
        false_positives, true_positives, _, events, hits_on_edges = (
            np.bincount(design.kinds.experiment, counts, design.experiment_count) for counts in tally.T
        )
        false_negatives = edge_trials - hits_on_edges
        true_negatives = design.trial_count - design.hit_count - false_negatives
        if (name := "false_negative_rate") in self.free:
            values[name] = rate_by_trials(false_negatives + idle_trials, true_positives, self._rate_prior(name), rng)
        if (name := "false_positive_rate") in self.free:
            if design.parts.sticky:
                values[name] = rate_by_events(values[name], events, design.exposure, self._rate_prior(name), rng)
            else:
                values[name] = rate_by_trials(false_positives, true_negatives, self._rate_prior(name), rng)
        for name in RATES[:2]:
            if (mean := f"{name}_log_odds") in values:
                current = np.array([values[mean], np.log(values[shape := f"{name}_shape"])])
                prior = np.array([self.priors[mean], self.priors[shape]])
                values[mean], log_shape = sample_method_prior(design.methods, values[name], current, prior, rng)
                values[shape] = np.exp(log_shape)

    def _sample_echoes(self, tally: np.ndarray, rng: np.random.Generator) -> None:
        echo, silent = self.design.kinds.echo + 1, self.design.echoes.silent
        echoed, own = (
            np.bincount(echo, counts, len(silent) + 1)[1:]
            for counts in (tally[:, reports.ECHOED], tally[:, reports.OWN_OFF_EDGE] + tally[:, reports.OWN_ON_EDGE])
        )
        self.values["echo_rate"] = rate_by_trials(echoed, own + silent, self.priors["echo_rate"], rng)

    def _sample_scores(self, rng: np.random.Generator) -> None:
        bands, shape = self.design.bands, self.priors["score_frequency"][0]
        cell = 2 * (bands.of_hit + 1) + self.values["edges"][self.design.hit_pair]
        counts = np.bincount(cell, minlength=2 * len(bands.lowest) + 2)[2:].reshape(-1, 2).T
        drawn, unseen = rng.standard_gamma(shape + counts), rng.standard_gamma(shape, counts.shape)
        # The shares follow the counts, and each experiment's total only its prior.
        self.values["score_frequency"] = bands.shares(drawn) * unseen / bands.shares(unseen)

    def _rate_prior(self, name: str) -> np.ndarray:
        if f"{name}_log_odds" not in self.values:
            return self.priors[name]
        method = self.design.methods.of_experiment
        shared = np.array(beta_parameters(self.values[f"{name}_log_odds"], self.values[f"{name}_shape"]))
        return np.where(method >= 0, shared[:, method], self.priors[name])
