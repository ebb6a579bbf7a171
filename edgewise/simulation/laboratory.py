"""Experiments on a true graph, with the faults of real screens."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from edgewise.pairs import distinct, find, pair_keys, starts_run
from edgewise.simulation.design import Design, Screen
from edgewise.simulation.graphs import TrueGraph

_REDRAWS = 20

type Tests = tuple[np.ndarray, np.ndarray]
"""The two nodes of some tests: baits and preys, where the experiment has roles."""


@dataclass(frozen=True, eq=False)
class Space:
    """What an experiment tests: each bait against each detectable node, or without baits all detectable pairs."""

    detectable: np.ndarray
    baits: np.ndarray | None

    @cached_property
    def preys(self) -> np.ndarray:
        return self.detectable.nonzero()[0]

    @property
    def pairs(self) -> int:
        preys = len(self.preys)
        if self.baits is None:
            return preys * (preys - 1) // 2
        both = int(self.detectable[self.baits].sum())
        return len(self.baits) * preys - both * (both + 1) // 2

    def edges_of(self, graph: TrueGraph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tests that fall on an edge: both nodes and the edge's position. Two baits test their edge twice."""
        if self.baits is None:
            first, second = graph.ends
            edges = (self.detectable[first] & self.detectable[second]).nonzero()[0]
            return first[edges], second[edges], edges
        first, second, edges = graph.edges_at(self.baits)
        seen = self.detectable[second]
        return first[seen], second[seen], edges[seen]


@dataclass(frozen=True, eq=False)
class Outcome:
    """One experiment: its reported pairs as sorted keys, and how it really did on the pairs that it tested."""

    screen: Screen
    baits: np.ndarray | None
    keys: np.ndarray
    a_is_bait: np.ndarray
    b_is_bait: np.ndarray
    score: np.ndarray
    true_reports: int
    tested_edges: int
    tested_pairs: int


@dataclass(frozen=True, eq=False)
class Family:
    """What one kind of assay always gets wrong.

    It is blind to the edges with the lowest `visibility`, and takes the `artefacts` for edges. `stickiness` holds
    standard normal values for each node, as a bait and as a prey.
    """

    visibility: np.ndarray
    artefacts: TrueGraph | None
    stickiness: np.ndarray


class Laboratory:
    """Runs experiments on one graph, and keeps the faults that they share."""

    def __init__(self, design: Design, graph: TrueGraph, rng: np.random.Generator) -> None:
        self.design, self.graph, self.rng = design, graph, rng
        self.size = len(graph.nodes)
        self.families: dict[str, Family] = {}
        self._everything = np.ones(self.size, dtype=bool)

        # The paper's bias: each pair has its own error rate, Beta with the expected counts plus one as parameters.
        screens, edges = design.screens or (design.of_experiment(0),), len(graph.keys)
        self._typical_miss = max(fmean(screen.false_negative_rate for screen in screens), 1e-3)
        if design.bias:
            missed = self._typical_miss * edges
            self._miss = rng.beta((missed + 1) / design.bias, (edges - missed + 1) / design.bias, edges)
            # The non-edges' rates are never drawn: summed out, they leave a Polya urn of the earlier false reports.
            non_edges = self.size * (self.size - 1) // 2 - edges
            self._urn_weight = (fmean(map(_false_per_edge, screens)) * edges + 1) * non_edges / design.bias
        self._urn = np.empty((2, 0), dtype=np.int64)
        self._urn_size = 0

    def run(self, screen: Screen, *, biased: bool = True) -> Outcome:
        """One experiment. Unless it is `biased`, it has no part in the paper's bias."""
        rng, biased = self.rng, biased and self.design.bias > 0
        space = self._space(screen)
        first, second, edges = space.edges_of(self.graph)
        found = rng.random(len(edges)) >= self._miss_rates(screen, edges, biased)
        working = 1 - screen.failed_baits if screen.baits else 1
        if working < 1:
            found &= (rng.random(self.size) < working)[first]

        expected = len(edges) * _false_per_edge(screen) * working
        if biased and expected:
            expected += len(edges) / len(self.graph.keys)  # the "plus one"
        tests = [(first[found], second[found])]
        if screen.shared_errors:
            tests.append(self._artefacts(screen, space, expected * screen.shared_errors))
        tests.append(self._chance_reports(screen, space, rng.poisson(expected * (1 - screen.shared_errors)), biased))
        return self._outcome(screen, space, np.hstack(tests), len(distinct(edges)))

    def _space(self, screen: Screen) -> Space:
        detectable = self._everything if screen.coverage == 1 else self.rng.random(self.size) < screen.coverage
        if not screen.baits:
            return Space(detectable, None)
        count = max(1, round(screen.baits * self.size))
        return Space(detectable, np.sort(self.rng.choice(self.size, count, replace=False, p=self._popularity)))

    @cached_property
    def _popularity(self) -> np.ndarray | None:
        if not self.design.study_bias:
            return None
        weights = ((self.graph.degree + 1) * self.rng.lognormal(size=self.size)) ** self.design.study_bias
        return weights / weights.sum()

    def _miss_rates(self, screen: Screen, edges: np.ndarray, biased: bool) -> np.ndarray | float:
        """The chance that each test misses its edge. Both kinds of shared error leave the mean as it is."""
        rate, typical = screen.false_negative_rate, self._typical_miss
        blind = screen.shared_errors * rate
        rate = (rate - blind) / (1 - blind)
        rates: np.ndarray | float = rate
        if biased:
            shared = self._miss[edges]
            rates = shared * rate / typical if rate <= typical else 1 - (1 - shared) * (1 - rate) / (1 - typical)
        return np.where(self._family(screen).visibility[edges] < blind, 1, rates) if blind else rates

    def _family(self, screen: Screen) -> Family:
        if screen.family not in self.families:
            stickiness = self.rng.standard_normal((2, self.size))
            share = max(
                member.shared_errors * member.false_discovery_rate / (1 - member.false_discovery_rate)
                for member in (*self.design.screens, screen)
                if member.family == screen.family
            )
            weights = np.exp(screen.sticky * stickiness * np.sqrt(0.5))
            count = int(np.ceil(share * len(self.graph.keys)))
            a, b = (self._draw(np.arange(self.size), np.cumsum(weight), count) for weight in weights)
            keys = distinct(pair_keys(a, b, self.size)[a != b])
            keys = keys[~self.graph.has(keys)]
            artefacts = TrueGraph(self.graph.nodes, keys) if len(keys) else None
            self.families[screen.family] = Family(self.rng.random(len(self.graph.keys)), artefacts, stickiness)
        return self.families[screen.family]

    def _artefacts(self, screen: Screen, space: Space, expected: float) -> Tests:
        if (artefacts := self._family(screen).artefacts) is None:
            return np.empty(0, dtype=int), np.empty(0, dtype=int)
        first, second, _ = space.edges_of(artefacts)
        found = self.rng.random(len(first)) * len(first) < expected
        return first[found], second[found]

    def _cumulative_pull(self, screen: Screen, nodes: np.ndarray, role: int) -> np.ndarray | None:
        """Log-normal weights, like protein abundances. In a family, half of their logs' variance is shared."""
        if not screen.sticky:
            return None
        logs = self.rng.standard_normal(len(nodes))
        if screen.family:
            logs = (logs + self._family(screen).stickiness[role, nodes]) * np.sqrt(0.5)
        return np.cumsum(np.exp(screen.sticky * logs))

    def _draw(self, nodes: np.ndarray, cumulative: np.ndarray | None, count: int) -> np.ndarray:
        if cumulative is None:
            return nodes[(self.rng.random(count) * len(nodes)).astype(int)]
        return nodes[cumulative.searchsorted(self.rng.random(count) * cumulative[-1])]

    def _chance_reports(self, screen: Screen, space: Space, count: int, biased: bool) -> Tests:
        """`count` distinct non-edges of the space, or fewer if they are very hard to find."""
        if not count:
            return np.empty(0, dtype=int), np.empty(0, dtype=int)
        preys = space.preys, self._cumulative_pull(screen, space.preys, 1)
        baits = preys if space.baits is None else (space.baits, self._cumulative_pull(screen, space.baits, 0))
        chosen = np.empty((2, 0), dtype=np.int64)
        for _ in range(_REDRAWS):
            needed = count - chosen.shape[1]
            drawn = needed + needed // 4 + 4
            first, second = self._draw(*baits, drawn), self._draw(*preys, drawn)
            if screen.indirect:
                near = self.graph.step(self.graph.step(first, self.rng), self.rng)
                second = np.where(self.rng.random(drawn) < screen.indirect, near, second)
            if biased:
                self._repeat_earlier(first, second, space)
            chosen = np.hstack([chosen, (first, second)])
            keys = pair_keys(chosen[0], chosen[1], self.size)
            new = np.sort(np.unique(keys, return_index=True)[1])
            new = new[
                ~self.graph.has(keys[new]) & (chosen[0, new] != chosen[1, new]) & space.detectable[chosen[1, new]]
            ]
            chosen = chosen[:, new[:count]]
            if len(new) >= count:
                break
        if biased:
            self._remember(chosen)
        return chosen[0], chosen[1]

    def _repeat_earlier(self, first: np.ndarray, second: np.ndarray, space: Space) -> None:
        """Replace some fresh draws by false reports of earlier experiments, if this one tests them."""
        places = (self.rng.random(len(first)) * (self._urn_size + self._urn_weight) < self._urn_size).nonzero()[0]
        if len(places):
            earlier = self._urn[:, self.rng.integers(self._urn_size, size=len(places))]
            tested = space.detectable[earlier[0]] if space.baits is None else find(space.baits, earlier[0]) >= 0
            first[places[tested]], second[places[tested]] = earlier[:, tested]

    def _remember(self, reports: np.ndarray) -> None:
        size = self._urn_size + reports.shape[1]
        if size > self._urn.shape[1]:
            self._urn = np.hstack([self._urn, np.empty((2, 4 * size), dtype=np.int64)])
        self._urn[:, self._urn_size : size] = reports
        self._urn_size = size

    def _outcome(self, screen: Screen, space: Space, tests: np.ndarray, tested_edges: int) -> Outcome:
        directed = np.sort(2 * pair_keys(tests[0], tests[1], self.size) + (tests[0] > tests[1]))
        starts = starts_run(directed // 2)
        keys = directed[starts] // 2
        roles = np.zeros((2, len(keys)), dtype=bool)
        if space.baits is not None:
            roles[directed % 2, np.cumsum(starts) - 1] = True
        true = self.graph.has(keys)
        score = np.full(len(keys), np.nan)
        if screen.scores:  # skewed, and on a scale of the authors' own
            spread, scale = self.rng.uniform(0.3, 1), 10 ** self.rng.uniform(0, 2)
            score = scale * np.exp(spread * self.rng.normal(screen.scores * true))
        return Outcome(screen, space.baits, keys, roles[0], roles[1], score, int(true.sum()), tested_edges, space.pairs)


def _false_per_edge(screen: Screen) -> float:
    """The false reports that go with each tested edge."""
    return (1 - screen.false_negative_rate) * screen.false_discovery_rate / (1 - screen.false_discovery_rate)
