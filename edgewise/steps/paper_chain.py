"""A chain of the paper's model: its cycle, with the shortcuts around it. It needs no PyMC."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import expit, logit

from edgewise.compiled import kernel
from edgewise.evidence import Evidence
from edgewise.model.density import Prior
from edgewise.model.groups import Groups, Patterns, find_patterns, require_agreement
from edgewise.model.part import Values
from edgewise.model.predictors import RATES
from edgewise.steps.draws import ALMOST_ONE, TINY, sample_beta
from edgewise.steps.paper import count_errors, cycle
from edgewise.steps.shortcuts import REFLECTED_SHARE, Shortcuts, jump_along_ridge, learn_shortcuts, reflect

THETA = (*RATES, "density")
LARGE_GROUP = 10  # pairs, from which the jump along the ridge sums a group out


class State(NamedTuple):
    """The graph and theta, with the latter's `prior`. Only its `free` elements change."""

    edges: np.ndarray
    theta: np.ndarray
    prior: np.ndarray
    free: np.ndarray


@kernel
def _run(
    groups: Groups, large: Groups, state: State, shortcuts: Shortcuts, cycles: int, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Theta, the graph, its log odds and whether theta jumped, for each cycle. `large` holds the last `groups`."""
    graph, theta, prior, free = state
    count, small, jumped = len(theta) // 2, len(graph) - len(large.size), np.zeros(cycles, np.bool_)
    thetas, log_odds = np.empty((cycles, len(theta))), np.empty((cycles, len(graph)))
    edges = np.empty((cycles, len(graph)), np.int64)
    posterior, emptied = (
        prior + count_errors(groups, graph, count),
        count_errors(large, np.zeros(len(large.size), np.int64), count),
    )
    for draw in range(cycles):
        if shortcuts.spread > 0:
            own, before = count_errors(large, graph[small:], count), theta[-1]
            for i in range(len(theta)):
                for side in range(2):
                    posterior[i, side] += emptied[i, side] - own[i, side]
            theta = jump_along_ridge(large, theta, posterior, shortcuts, rng)
            jumped[draw] = theta[-1] != before
        current, graph, posterior, drawn = cycle(groups, theta, prior, rng)
        for i in range(len(theta)):
            if shortcuts.slow[i] and rng.random() < REFLECTED_SHARE:
                drawn[i] = reflect(theta[i], posterior[i, 0], posterior[i, 1], rng)
            thetas[draw, i] = drawn[i] if free[i] else theta[i]
        for group in range(len(current)):
            log_odds[draw, group], edges[draw, group] = current[group], graph[group]
        theta = thetas[draw]
    return thetas, edges, log_odds, jumped


def with_pair_density(groups: Groups, values: Values) -> Groups:
    """The groups, with the priors that `pair_density` gives them if the model has one."""
    if "pair_density" not in values:
        return groups
    return groups._replace(prior=np.broadcast_to(values["pair_density"], len(groups.size)).clip(TINY, ALMOST_ONE))


def starting_edges(groups: Groups, rng: np.random.Generator) -> np.ndarray:
    """A first graph made of reports, so that a chain starts on the right side of the mirror solution.

    Pairs reported more than once are edges, and so is a random share of those reported once, which disperses the
    chains.
    """
    support = np.diff(groups.report_start)
    return rng.binomial(groups.size, np.select([support > 1, support == 1], [1, rng.uniform(0.05, 0.95)]))


class PaperChain:
    """One chain. `values` holds the variables by name. The graph is sampled, and those that have Beta `priors`."""

    statistics: ClassVar[dict[str, type]] = {"jumped": bool}

    def __init__(self, patterns: Patterns, values: Values, priors: Mapping[str, Prior]) -> None:
        self.patterns, self.values, self.priors = patterns, dict(values), priors
        count, size = patterns.experiment_count, patterns.groups.size
        self._places: dict[str, Any] = dict(zip(THETA, (slice(count), slice(count, -1), -1), strict=True))
        self._free = np.repeat([name in priors for name in THETA], [count, count, 1])
        self.shortcuts = Shortcuts(np.zeros(2 * count + 1, bool), np.zeros(2 * count + 1), 0.0, 0.0)
        self.small_groups = int(np.searchsorted(size[:-1], LARGE_GROUP))
        # Enough draws to hide the overhead of a call, and few enough to stay in the cache.
        self.block = int(np.clip(100_000 // len(size), 1, 64))
        self._history: list[np.ndarray] = []
        self._next_lesson = 64

    def start(self, rng: np.random.Generator, hold: bool = False) -> None:
        """Draw the rates given a graph made of reports: the one that is there, with `hold`."""
        groups = self.patterns.groups
        if not hold:
            self.values["edges"] = starting_edges(groups, rng)
        self._keep(sample_beta(self._prior() + count_errors(groups, self.values["edges"], len(self._free) // 2), rng))

    def advance(self, count: int, rng: np.random.Generator, tuning: bool) -> dict[str, np.ndarray]:
        """Take `count` draws, and return them and their statistics with draws along the first axis."""
        groups, theta = with_pair_density(self.patterns.groups, self.values), np.full(len(self._free), 0.5)
        for name in self.values.keys() & THETA:
            theta[self._places[name]] = self.values[name]
        large = Groups._make([*(column[self.small_groups :] for column in groups[:3]), groups.report_experiment])
        state = State(self.values["edges"], theta, self._prior(), self._free)
        thetas, edges, log_odds, jumped = _run(groups, large, state, self.shortcuts, count, rng)
        self.values["edges"] = edges[-1]
        self._keep(thetas[-1])
        if tuning and self._free.all():
            self._learn(thetas)
        drawn = {name: thetas[:, self._places[name]] for name in THETA}
        return drawn | {"edges": edges, "log_odds": log_odds, "jumped": jumped}

    def _prior(self) -> np.ndarray:
        prior = np.ones((len(self._free), 2))
        for name, own in self.priors.items():
            prior[self._places[name], 0], prior[self._places[name], 1] = own.a, own.b
        return prior

    def _keep(self, theta: np.ndarray) -> None:
        self.values.update({name: np.array(theta[self._places[name]]) for name in self.priors})

    def _learn(self, thetas: np.ndarray) -> None:
        """Fit the shortcuts to each window of tuning draws, the windows doubling in length."""
        self._history.extend(thetas)
        if len(self._history) >= self._next_lesson:
            window = logit(np.array(self._history[len(self._history) // 4 :]))
            self.shortcuts = learn_shortcuts(window, self.shortcuts)
            self._history, self._next_lesson = [], 2 * self._next_lesson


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
    require_agreement(evidence)
    patterns, uniform = find_patterns(evidence), Prior(1, 1, 0, 1)
    if density is None:
        chain = PaperChain(patterns, {}, dict.fromkeys(THETA, uniform))
    else:
        chain = PaperChain(patterns, {"density": np.array(density)}, dict.fromkeys(RATES, uniform))
    chain.start(rng)
    block = chain.block
    for done in range(0, tune, block):
        chain.advance(min(block, tune - done), rng, tuning=True)
    groups = patterns.groups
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
    rates = pseudo + [np.bincount(groups.report_experiment, own, patterns.experiment_count) for own in by_report]
    return PaperEstimate(probability[patterns.group_of], float(probability[-1]), rates[0], 1 - rates[1])
