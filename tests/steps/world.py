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

    def trials(self, nodes):
        """[bait, prey] for a directed screen; the upper triangle for an undirected one."""
        bait, prey = (
            np.isin(np.arange(nodes), range(nodes) if side is None else side) for side in (self.baits, self.preys)
        )
        tried = np.outer(bait, prey) & ~np.eye(nodes, dtype=bool) & (not self.pairs)
        for pair in self.pairs:
            tried[pair] = True
        return bait, prey, tried if self.directed else np.triu(tried | tried.T)


@dataclass
class World:
    """Screens of one family, from the smallest to the largest."""

    nodes: int
    screens: list
    parts: Parts
    pair_priors: dict = field(default_factory=dict)
    priors: dict = field(default_factory=lambda: dict(SMALL_PRIORS))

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
            joins = rng.random(count) < node / (node + concentration)
            drawn["module"][joins, node] = drawn["module"][joins, rng.integers(node, size=joins.sum())]
        drawn["variance"] = rng.uniform(*prior["sticky_variance"], (*shape, 2))
        drawn["gamma"] = rng.standard_gamma(1 / drawn["variance"][..., None], (*shape, 2, self.nodes))
        drawn["echo"] = rng.beta(*prior["echo_rate"], (*shape, 4)) * [0, 1, 1, 1] * self.parts.dependence
        drawn["score_gamma"] = rng.standard_gamma(1, (*shape, 2, 2))
        return drawn

    def edge_prior(self, drawn):
        module = drawn["module"]
        within = np.take_along_axis(drawn["module_density"], module, axis=1)[:, :, None]
        prior = np.where(module[:, :, None] == module[:, None, :], within, drawn["density"][:, None, None])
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

    def likelihood(self, drawn, reports, scores=None):
        """Each pair's likelihood as a non-edge and as an edge (upper triangles), and the factor of the self-pairs."""
        total, self_pairs = np.ones((2, len(drawn["density"]), self.nodes, self.nodes)), 1
        for index, screen in enumerate(self.screens):
            *silent, own = self.silence(drawn, index, reports[:index])
            self_pairs = self_pairs * own
            for state in (0, 1):
                factor = np.where(
                    screen.trials(self.nodes)[2], np.where(reports[index], 1 - silent[state], silent[state]), 1
                )
                total[state] *= factor * factor.swapaxes(1, 2)
                if scores is not None:
                    gamma = drawn["score_gamma"][:, index, state]
                    share = (gamma / gamma.sum(axis=1, keepdims=True))[:, scores[index]]
                    total[state] *= np.where(reports[index] | reports[index].T, share, 1)
        return total[0], total[1], self_pairs

    def draw_data(self, drawn, rng):
        """The graph, reports and scores for one draw of the parameters, or None if a self-pair was hit."""
        graph = np.triu(rng.random((self.nodes, self.nodes)) < self.edge_prior(drawn)[0], 1)
        graph = graph | graph.T
        reports, scores = [], []
        for index, screen in enumerate(self.screens):
            off, on, self_pairs = self.silence(drawn, index, reports)
            if rng.random() > self_pairs:
                return None
            reports.append(screen.trials(self.nodes)[2] & (rng.random(graph.shape) > np.where(graph, on[0], off[0])))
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
