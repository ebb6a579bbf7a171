"""The model written out pair by pair from its description, sharing no code with the package: the tests' yardstick."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

import edgewise as ew
from edgewise.model.parts import Parts

SMALL_PRIORS = {  # firmer than the defaults, so that prior draws give sparse graphs and informative experiments
    "false_positive_rate": (2, 30),
    "false_negative_rate": (3, 6),
    "density": (2, 20),
    "module_density": (6, 2),
    "module_concentration": (1.5, 0.7),
    "sticky_variance": (0, 3),
    "echo_rate": (3, 6),
    "score_frequency": (1, 1),
    "hub_share": (0, 0.5),
    "artefact_density": (2, 0.025),
    "artefact_rate": (0.15, 1),
    "false_positive_rate_log_odds": (-3, 0.5),
    "false_negative_rate_log_odds": (-0.5, 1),
    "false_positive_rate_shape": (1, 1),
    "false_negative_rate_shape": (1, 1),
}


@dataclass
class Screen:
    baits: range | None = None
    preys: range | None = None
    directed: bool = False
    pairs: list = field(default_factory=list)
    contains: int | None = None
    idle: float = 0.0

    def trials(self, nodes):
        """[bait, prey] for a directed screen; the upper triangle for an undirected one."""
        bait, prey = (
            np.isin(np.arange(nodes), range(nodes) if side is None else side) for side in (self.baits, self.preys)
        )
        tried = np.outer(bait, prey) & ~np.eye(nodes, dtype=bool) & (not self.pairs)
        for pair in self.pairs:
            tried[pair] = True
        return bait, prey, tried if self.directed else np.triu(tried | tried.T)


def draw_levels(share, nodes, rng):
    """Each node climbs from level 0 for as long as it is lucky, up to level 3."""
    return (rng.random((*share.shape, nodes, 3)) < share[..., None, None]).cumprod(axis=-1).sum(axis=-1)


def sparse_prior(density, level):
    weight = 3.0**level / (3.0**level).mean(axis=-1, keepdims=True)
    return 1 - (1 - density[:, None, None]) ** (weight[:, :, None] * weight[:, None, :])


def draw_graph(prior, rng):
    graph = np.triu(rng.random(prior.shape) < prior, 1)
    return graph | graph.T


@dataclass
class World:
    """Screens that echo one another, from the smallest to the largest. Each list in `sharing` has artefacts."""

    nodes: int
    screens: list
    parts: Parts
    pair_priors: dict = field(default_factory=dict)
    priors: dict = field(default_factory=lambda: dict(SMALL_PRIORS))
    sharing: list = field(default_factory=list)
    reputations: dict = field(default_factory=dict)

    def draw_parameters(self, rng, count):
        """Prior draws, along the first axis."""
        prior, shape = self.priors, (count, len(self.screens))
        drawn = {"density": rng.beta(*prior["density"], count)}
        for name in ("false_positive_rate", "false_negative_rate"):
            drawn[name] = rng.beta(*prior[name], shape)
            if self.parts.hierarchy:
                log_odds = drawn[f"{name}_log_odds"] = rng.normal(*prior[f"{name}_log_odds"], (count, 1))
                size = drawn[f"{name}_shape"] = rng.lognormal(*prior[f"{name}_shape"], (count, 1))
                drawn[name] = rng.beta(size / expit(-log_odds), size / expit(log_odds), shape).clip(1e-200, 1 - 1e-15)
        drawn["module"] = np.tile(np.arange(self.nodes), (count, 1))
        drawn["module_density"] = rng.beta(*prior["module_density"], (count, self.nodes))
        drawn["module_concentration"] = concentration = rng.lognormal(*prior["module_concentration"], count)
        for node in range(1, self.nodes if self.parts.modules else 0):
            size = (drawn["module"][:, :node, None] == np.arange(node)).sum(axis=1)
            weight = np.column_stack([(size - 0.75).clip(0), concentration + 0.75 * (size > 0).sum(axis=1)]).cumsum(1)
            drawn["module"][:, node] = (weight < rng.random((count, 1)) * weight[:, -1:]).sum(axis=1)
        drawn["hub_share"] = rng.uniform(*prior["hub_share"], count)
        drawn["hub_level"] = draw_levels(drawn["hub_share"] * self.parts.hubs, self.nodes, rng)
        drawn["artefact_level"] = draw_levels(np.full((count, len(self.sharing)), 0.25), self.nodes, rng)
        drawn["artefact_density"] = rng.gamma(*prior["artefact_density"], (count, len(self.sharing)))
        drawn["repeat"] = rng.uniform(*prior["artefact_rate"], shape)
        drawn["variance"] = rng.uniform(*prior["sticky_variance"], (*shape, 2))
        expected = np.ones((len(self.screens), 2, self.nodes))
        for (index, role), grade in self.reputations.items():
            expected[index, role % 2] = 2.0**grade / np.mean(
                2.0 ** grade[self.screens[index].trials(self.nodes)[role % 2]]
            )
        drawn["gamma"] = rng.standard_gamma(expected / drawn["variance"][..., None], (*shape, 2, self.nodes))
        drawn["echo"] = rng.beta(*prior["echo_rate"], (*shape, 4)) * [0, 1, 1, 1] * self.parts.dependence
        drawn["score_gamma"] = rng.standard_gamma(1, (*shape, 2, 2))
        return drawn

    def edge_prior(self, drawn):
        module = drawn["module"]
        within = np.take_along_axis(drawn["module_density"], module, axis=1)[:, :, None]
        prior = np.where(
            module[:, :, None] == module[:, None, :], within, sparse_prior(drawn["density"], drawn["hub_level"])
        )
        for (a, b), value in self.pair_priors.items():
            prior[:, a, b] = prior[:, b, a] = value
        return prior

    def silence(self, drawn, index, earlier):
        """The chance that each trial of a screen is silent, off and on an edge; and that all its self-pairs are."""
        screen = self.screens[index]
        bait, prey, _ = screen.trials(self.nodes)
        alpha, beta = (drawn[f"false_{name}_rate"][:, index, None, None] for name in ("positive", "negative"))
        off, on, self_pairs = 1 - alpha, beta, 1
        if self.parts.sticky:
            product = np.ones((1, self.nodes, self.nodes))
            if not screen.pairs and (screen.directed or screen.baits == screen.preys):
                sides = drawn["gamma"][:, index, 0] * bait, drawn["gamma"][:, index, int(screen.directed)] * prey
                rows, columns = (
                    side / side.sum(axis=1, keepdims=True) * mask.sum()
                    for side, mask in zip(sides, (bait, prey), strict=True)
                )
                product = rows[:, :, None] * columns[:, None, :]
                self_pairs = (1 - alpha[:, 0, 0]) ** ((rows * columns).sum(axis=1) / (1 if screen.directed else 2))
            off = (1 - alpha) ** product
            on = beta * off
        context = np.zeros((self.nodes, self.nodes), int)
        for other, reported in enumerate(earlier):
            source = self.screens[other].contains
            fresh = reported if source is None else reported & ~earlier[source]
            context += fresh | fresh.T
        context = context.clip(max=2) * (not screen.pairs)
        if screen.contains is not None:
            context[earlier[screen.contains]] = 3
        quiet = 1 - drawn["echo"][:, index][:, context]
        return off * quiet, on * quiet, self_pairs

    def artefact_intensity(self, drawn, family):
        """The expected number of events on each pair, and twice that on a node with itself."""
        weight = 3.0 ** drawn["artefact_level"][:, family] / (0.75 + 0.1875 * 3 + 0.046875 * 9 + 0.015625 * 27)
        return drawn["artefact_density"][:, family, None, None] * weight[:, :, None] * weight[:, None, :]

    def unseen(self, drawn, index):
        """The chance that all of a screen's trials of each pair miss an artefact, with self-pairs like any other."""
        screen = self.screens[index]
        tried = np.outer(*screen.trials(self.nodes)[:2]).astype(int)
        return (1 - drawn["repeat"][:, index, None, None]) ** (tried + tried.T if screen.directed else tried | tried.T)

    def _screen_likelihood(self, drawn, reports, index, artefact):
        """Each pair's likelihood in one screen, as a non-edge and as an edge; and the factor of the self-pairs."""
        screen, (*silent, self_pairs) = self.screens[index], self.silence(drawn, index, reports[:index])
        unseen = (1 - drawn["repeat"][:, index, None, None]) ** artefact
        factors = []
        for edge in (0, 1):
            idle = drawn["false_negative_rate"][:, index, None, None] ** (edge * screen.idle)
            own = np.where(reports[index], 1 - silent[edge] * unseen, silent[edge] * unseen)
            factor = np.where(screen.trials(self.nodes)[2], own, idle)
            factors.append(factor * factor.swapaxes(1, 2))
        return np.array(factors), self_pairs

    def likelihood(self, drawn, reports, scores=None):
        """Each pair's likelihood as a non-edge and as an edge (upper triangles), and the factor of the self-pairs."""
        clean, self_pairs = zip(
            *(self._screen_likelihood(drawn, reports, i, 0) for i in range(len(reports))), strict=True
        )
        total, self_pairs = np.prod(clean, axis=0), np.prod(np.broadcast_arrays(*self_pairs), axis=0)
        for family, members in enumerate(self.sharing):
            unseen = np.prod([self.unseen(drawn, index) for index in members], axis=0)
            none = np.exp(-self.artefact_intensity(drawn, family) * (1 - unseen))
            with_one = [self._screen_likelihood(drawn, reports, i, 1)[0] / clean[i].clip(1e-300) for i in members]
            total *= none + (1 - none) * (np.prod(with_one, axis=0) - unseen) / (1 - unseen).clip(1e-300)
            self_pairs = self_pairs * np.sqrt(none.diagonal(axis1=1, axis2=2)).prod(axis=1)
        for index, reported in enumerate(reports if scores is not None else ()):
            gamma = drawn["score_gamma"][:, index].swapaxes(0, 1)
            total *= np.where(reported | reported.T, (gamma / gamma.sum(axis=2, keepdims=True))[..., scores[index]], 1)
        return total[0], total[1], self_pairs

    def draw_artefacts(self, drawn, rng):
        """The trials of each screen that artefacts cover, or None if one fell on a self-pair."""
        covered = np.zeros((len(self.screens), self.nodes, self.nodes), bool)
        for family, members in enumerate(self.sharing):
            intensity = self.artefact_intensity(drawn, family)[0]
            seen = 1 - np.prod([self.unseen(drawn, index)[0] for index in members], axis=0)
            if rng.poisson(np.trace(intensity * seen) / 2):
                return None
            events, taken = np.triu(rng.poisson(intensity), 1), np.zeros(intensity.shape, bool)
            tried = np.array([self.screens[index].trials(self.nodes)[2] for index in members])
            for turn in range(events.max()):
                waiting = (events + events.T > turn) & ~taken
                covered[members] |= (
                    tried & waiting & (rng.random(tried.shape) < drawn["repeat"][0, members, None, None])
                )
                taken = covered[members].any(axis=0) | covered[members].any(axis=0).T
        return covered

    def draw_data(self, drawn, rng):
        """The graph, reports and scores for one draw, or None if a self-pair or an idle bait had a hit."""
        graph, covered = draw_graph(self.edge_prior(drawn)[0], rng), self.draw_artefacts(drawn, rng)
        reports, scores = [], []
        for index, screen in enumerate(self.screens):
            (off, on, self_pairs), tried = self.silence(drawn, index, reports), screen.trials(self.nodes)[2]
            idle = drawn["false_negative_rate"][0, index] ** (graph[~tried].sum() * screen.idle)
            if covered is None or rng.random() > self_pairs * idle:
                return None
            reports.append(covered[index] | tried & (rng.random(graph.shape) > np.where(graph, on[0], off[0])))
            gamma = drawn["score_gamma"][0, index]
            high = np.triu(rng.random(graph.shape) < (gamma[:, 1] / gamma.sum(axis=1))[graph.astype(int)])
            scores.append((high | high.T).astype(int))
        return graph, reports, scores if self.parts.scores else None

    def evidence(self, reports, scores=None):
        experiment, a, b = np.nonzero(reports)
        names = [f"E{index + 1}" for index in range(len(self.screens))]
        tested = {
            name: ew.Tested(pairs=screen.pairs)
            if screen.pairs
            else ew.Tested(list(screen.baits), screen.preys and list(screen.preys))
            for name, screen in zip(names, self.screens, strict=True)
            if screen.baits or screen.pairs
        }
        return ew.Evidence.from_arrays(
            a,
            b,
            experiment,
            nodes=self.nodes,
            experiments=names,
            a_is_bait=np.array([screen.directed for screen in self.screens])[experiment],
            score=None if scores is None else np.array(scores, float)[experiment, a, b],
            tested=tested,
            families=["one"] * len(names),
        )

    def options(self):
        """What `build_model` takes for this world."""
        rows = [(*pair, value) for pair, value in self.pair_priors.items()]
        rules = {
            f"E{index + 1}": "all" for index, screen in enumerate(self.screens) if not (screen.baits or screen.pairs)
        }
        return vars(self.parts) | {
            "coverage": rules,
            "pair_priors": pd.DataFrame(rows, columns=["a", "b", "probability"]) if rows else None,
        }

    def values(self, drawn, graph, design):
        """One draw as the package's variables."""
        values = {name: np.array(drawn[name][0]) for name in drawn if name.startswith(("false", "density"))}
        values["edges"] = graph[design.a, design.b].astype(np.int64)
        if self.parts.modules:
            values |= {name: np.array(drawn[name][0]) for name in drawn if name.startswith("module")}
        if self.parts.hubs:
            values |= {name: np.array(drawn[name][0]) for name in drawn if name.startswith("hub")}
        if self.sharing:
            values |= {name: np.array(drawn[name][0]) for name in drawn if name.startswith("artefact")}
            values["artefact_rate"] = drawn["repeat"][0, design.artefacts.experiment]
        weights, echoes = design.weights, design.echoes
        if len(weights.side):
            values["sticky_variance"] = drawn["variance"][0, weights.side_experiment, weights.side_role % 2]
            values["stickiness"] = np.empty(len(weights.side))
            for side, (index, role) in enumerate(zip(weights.side_experiment, weights.side_role % 2, strict=True)):
                gamma = drawn["gamma"][0, index, role] * self.screens[index].trials(self.nodes)[role]
                node = weights.node[weights.side == side]
                values["stickiness"][weights.side == side] = np.where(
                    node < 0, np.delete(gamma, node[node >= 0]).sum(), gamma[node]
                )
        if len(echoes.context):
            values["echo_rate"] = drawn["echo"][0, echoes.experiment, echoes.context]
        if len(design.bands.lowest):
            values["score_frequency"] = drawn["score_gamma"][
                0, design.bands.experiment, :, design.bands.lowest.astype(int)
            ].T.copy()
        return values


def mixed_screens(nodes):
    """Every kind of space: a grid of baits and preys, a set of nodes, baits without roles,
    baits against all, all pairs."""
    third, half = nodes // 3 + 1, nodes // 2 + 1
    return [
        Screen(range(third), range(1, half), directed=True),
        Screen(range(1, half + 1), range(1, half + 1)),
        Screen(range(nodes - third, nodes)),
        Screen(),
        Screen(range(nodes - 1), directed=True),
    ]
