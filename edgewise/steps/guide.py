"""What tuning learns about where module moves are worth trying. It steers proposals, and never their acceptance."""

from typing import NamedTuple

import numpy as np

from edgewise.model.design import Design
from edgewise.steps.blocks import Blocks
from edgewise.steps.conditional import Conditional

STRONG = 300  # the Bayes factor from which a pair holds its proteins together
MEMORY = 0.8
LEAST_GAIN, OPTIMISM = 1.0, 1.5
NODES_PER_SPLIT = 300


class Hints(NamedTuple):
    """The partners that draw each node to their module, laid out as in `Adjacency`, and the log likelihood to `gain`.

    `detection` is the chance that an edge of each node would be reported. Hints that `insist` always offer a
    module other than the present one. The others may offer the present one, which costs nothing.
    """

    start: np.ndarray
    partner: np.ndarray
    gain: np.ndarray
    detection: np.ndarray
    insist: bool


class Guide:
    """A running average of each listed pair's Bayes `factor`, and what follows from it.

    `promise` records, for each pair, what splits and merges across it have been worth.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        self.promise = np.full(len(design.a), 0.3)
        self.blocks = Blocks(np.diff(design.adjacency.start))
        self._log_factor: np.ndarray | None = None

    def learn(self, given: Conditional, module: np.ndarray) -> None:
        design, listed = self.design, self.design.adjacency
        present = (given.silent + np.bincount(design.hit_pair, given.hit_log_factor, len(design.a))).clip(-25, 25)
        self._log_factor = present if self._log_factor is None else MEMORY * self._log_factor + (1 - MEMORY) * present
        factor = self.factor = np.exp(self._log_factor)
        between = given.sparse.between(design.a, design.b)
        gain = np.log((1 + factor) / (1 + between * (factor - 1)) / 2) * np.isnan(design.groups.prior)
        unseen = np.exp(given.silent.clip(max=0))
        quiet = np.bincount(design.a, unseen, design.node_count) + np.bincount(design.b, unseen, design.node_count)
        drawn = np.flatnonzero((gain > LEAST_GAIN)[listed.pair])
        start = np.searchsorted(drawn, listed.start)
        degree = np.diff(listed.start)
        detection = 1 - (quiet + 0.5) / (degree + 1)
        self.node_hints = Hints(start, listed.partner[drawn], gain[listed.pair[drawn]], detection, False)
        # Reports that are now put down to stickiness look weaker than they would within a module.
        self.block_hints = Hints(listed.start, listed.partner, gain[listed.pair].clip(0) + OPTIMISM, detection, True)

        size = np.bincount(module)[module]
        company = np.minimum(np.minimum(size[design.a], size[design.b]), 5) / 5
        bond = company * factor / (factor + STRONG)
        self._anchors = np.cumsum(1e-6 + bond**2 * (self.promise + 0.01))
        strong = bond > 0.15
        self.blocks.learn(design.a[strong], design.b[strong], bond[strong])

    def anchors(self, rng: np.random.Generator) -> np.ndarray:
        """The listed pairs across which to try a split or a merge."""
        count = 1 + self.design.node_count // NODES_PER_SPLIT
        return np.searchsorted(self._anchors, self._anchors[-1] * rng.random(count))

    def nodes(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A random half of the nodes, as blocks of one."""
        nodes = np.flatnonzero(rng.random(self.design.node_count) < 0.5)
        return np.arange(len(nodes) + 1), nodes
