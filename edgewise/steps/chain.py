"""A chain of the paper's model: `main` of Pseudocode 1, without PyMC."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from edgewise.evidence import Evidence
from edgewise.model.design import Design, Groups, lay_out
from edgewise.model.parts import Parts
from edgewise.steps.kernels import compute_posterior, count_errors, kernel, sample_graph, sample_theta
from edgewise.steps.shortcuts import REFLECTED_SHARE, Shortcuts, jump_along_ridge, learn_shortcuts, reflect

type Values = dict[str, np.ndarray]
RATES = ("false_positive_rate", "false_negative_rate", "density")
LATENT = ("edges", "module", "stickiness", "hub_level", "artefact_level")
LARGE_GROUP = 10  # pairs, from which the jump along the ridge sums a group out


@kernel
def _cycle(
    groups: Groups,
    large: Groups,
    theta: np.ndarray,
    graph: np.ndarray,
    prior: np.ndarray,
    free: np.ndarray,
    shortcuts: Shortcuts,
    thetas: np.ndarray,
    edges: np.ndarray,
    log_odds: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Lines 5 to 8: fill a row of `thetas`, `edges` and `log_odds` for each cycle. Only `free` rates change.

    `large` holds the last of the `groups`.
    """
    count, no_edges, no_prior = len(theta) // 2, np.zeros(len(large.size), np.int64), np.zeros(prior.shape)
    parameters, emptied = count_errors(groups, graph, prior), count_errors(large, no_edges, no_prior)
    for draw in range(len(thetas)):
        if shortcuts.spread > 0:
            own = count_errors(large, graph[len(graph) - len(no_edges) :], no_prior)
            for i in range(len(theta)):
                for side in range(2):
                    parameters[i, side] += emptied[i, side] - own[i, side]
            theta = jump_along_ridge(large, theta, parameters, shortcuts, rng)
        current, graph = compute_posterior(groups, theta[-1], theta[:count], theta[count:-1]), edges[draw]
        sample_graph(groups.size, current, graph, rng)
        parameters = count_errors(groups, graph, prior)
        drawn = sample_theta(parameters, rng)
        for i in range(len(theta)):
            if shortcuts.slow[i] and rng.random() < REFLECTED_SHARE:
                drawn[i] = reflect(theta[i], parameters[i, 0], parameters[i, 1], rng)
            thetas[draw, i] = drawn[i] if free[i] else theta[i]
        for group in range(len(current)):
            log_odds[draw, group] = current[group]
        theta = thetas[draw]


def starting_edges(groups: Groups, rng: np.random.Generator) -> np.ndarray:
    """A first graph made of reports, so that a chain starts on the right side of the mirror solution.

    Pairs reported more than once are edges, and so is a random share of those reported once, which disperses the
    chains.
    """
    support = np.diff(groups.report_start)
    return rng.binomial(groups.size, np.select([support > 1, support == 1], [1, rng.uniform(0.05, 0.95)]))


class PaperChain:
    """The state of one chain over a plain design.

    `values` holds the variables by name and `priors` the parameters of their priors. Only those named in `free`, and
    the graph, are sampled.
    """

    def __init__(self, design: Design, free: Collection[str], values: Values, priors: Values) -> None:
        self.design, self.free, self.values, self.priors = design, free, values, priors
        count = design.experiment_count
        self._places: dict[str, slice | int] = {RATES[0]: slice(count), RATES[1]: slice(count, -1), RATES[2]: -1}
        self._free = np.repeat([name in free for name in RATES], [count, count, 1])
        self.shortcuts = Shortcuts(np.zeros(2 * count + 1, bool), np.zeros(2 * count + 1), 0.0, 0.0)
        self._small_groups = int(np.searchsorted(design.groups.size[:-1], LARGE_GROUP))
        self._history: list[np.ndarray] = []
        self._next_lesson = 64

    def start(self, rng: np.random.Generator, hold: bool = False) -> None:
        """Draw the rates given a graph made of reports: the one that is there, with `hold`."""
        if not hold:
            self.values["edges"] = starting_edges(self.design.groups, rng)
        self._keep(sample_theta(count_errors(self.design.groups, self.values["edges"], self._prior()), rng))

    def advance(self, count: int, rng: np.random.Generator, tuning: bool) -> Values:
        """Take `count` draws, and return them with draws along the first axis."""
        groups = self.design.groups
        theta = np.full(len(self._free), 0.5)
        for name in self.values.keys() & RATES:
            theta[self._places[name]] = self.values[name]
        if "pair_density" in self.values:
            groups = groups._replace(prior=self.values["pair_density"])
        thetas, log_odds = np.empty((count, len(theta))), np.empty((count, len(groups.size)))
        edges = np.empty(log_odds.shape, np.int64)
        large = Groups._make([*(column[self._small_groups :] for column in groups[:3]), groups.report_experiment])
        graph, prior = self.values["edges"], self._prior()
        _cycle(groups, large, theta, graph, prior, self._free, self.shortcuts, thetas, edges, log_odds, rng)
        self.values["edges"] = edges[-1]
        self._keep(thetas[-1])
        if tuning and self._free.all():
            self._learn(thetas)
        return {"edges": edges, "log_odds": log_odds} | {name: thetas[:, self._places[name]] for name in RATES}

    def _prior(self) -> np.ndarray:
        prior = np.ones((len(self._free), 2))
        for name in self.priors.keys() & RATES:
            prior[self._places[name]] = self.priors[name].T
        return prior

    def _keep(self, theta: np.ndarray) -> None:
        self.values.update({name: np.array(theta[self._places[name]]) for name in RATES if name in self.free})

    def _learn(self, thetas: np.ndarray) -> None:
        """Fit the shortcuts to each window of tuning draws, the windows doubling in length."""
        self._history.extend(thetas)
        if len(self._history) >= self._next_lesson:
            window = logit(np.array(self._history[len(self._history) // 4 :]))
            self.shortcuts = learn_shortcuts(window, self.shortcuts)
            self._history, self._next_lesson = [], 2 * self._next_lesson


def draws_per_block(design: Design) -> int:
    """How many draws to take in one call: enough to hide its overhead, and few enough to stay in the cache."""
    return int(np.clip(100_000 // len(design.groups.size), 1, 64))


class PaperEstimate(NamedTuple):
    """Posterior means: `probability` for each reported pair, in order, and the rates for each experiment."""

    probability: np.ndarray
    unreported_probability: float
    false_positive_rate: np.ndarray
    false_negative_rate: np.ndarray


def run_paper_chain(
    evidence: Evidence, *, density: float | None = None, draws: int, tune: int, rng: np.random.Generator
) -> PaperEstimate:
    """Run one chain of the paper's model, with uniform priors. The `density` is learned unless it is given."""
    design = lay_out(evidence, Parts())
    if density is None:
        chain = PaperChain(design, RATES, {}, {})
    else:
        chain = PaperChain(design, RATES[:2], {"density": np.array(density)}, {})
    chain.start(rng)
    block = draws_per_block(design)
    for done in range(0, tune, block):
        chain.advance(min(block, tune - done), rng, tuning=True)
    groups = design.groups
    probability, shares, pseudo = np.zeros(len(groups.size)), np.zeros((2, len(groups.size))), np.zeros((2, 1))
    for done in range(0, draws, block):
        drawn = chain.advance(min(block, draws - done), rng, tuning=False)
        probability += expit(drawn["log_odds"]).sum(axis=0) / draws
        # The rates too are averaged as conditional means, (reports + 1) / (pairs + 2), which are less noisy than draws.
        for kind, pairs in enumerate([groups.size - drawn["edges"], drawn["edges"]]):
            weight = 1 / (pairs.sum(axis=1) + 2) / draws
            shares[kind] += weight @ pairs
            pseudo[kind] += weight.sum()
    by_report = np.repeat(shares, np.diff(groups.report_start), axis=1)
    rates = pseudo + [np.bincount(groups.report_experiment, own, design.experiment_count) for own in by_report]
    return PaperEstimate(probability[design.group], float(probability[-1]), rates[0], 1 - rates[1])
