"""Hubs: a sparse random graph in which some nodes attract many more edges than others.

Each node has a level, and each level triples its weight. A node reaches each further level with the same chance, so the
weights follow a power law. A pair is an edge with probability 1 - (1 - q)^(w_a w_b), for weights w that average 1.
"""

from typing import Any, NamedTuple

import numpy as np

LEVELS, GROWTH = 4, 3.0
WEIGHT = GROWTH ** np.arange(LEVELS)
MOST_HUB_SHARE = 0.5  # past this, most nodes would be hubs, which is the same as none


class Sparse(NamedTuple):
    """Each node's `level`, and for each sum of two levels the `chance` of an edge, 1 - exp(-`intensity`)."""

    level: Any
    chance: Any
    intensity: Any

    def between(self, a: Any, b: Any) -> Any:
        """The chance of an edge for each pair (a, b)."""
        return self.chance[self.level[a] + self.level[b]]


def level_probabilities(share: Any) -> Any:
    """The prior of a node's level, if a `share` of each level's nodes reach the next."""
    level = np.arange(LEVELS)
    return share**level * (1 - share * (level < LEVELS - 1))


def sparse_graph(density: Any, level: Any, backend: Any = np) -> Sparse:
    """The graph's prior at a `density` q. With all levels alike, every pair has that chance."""
    weight = backend.take(WEIGHT, level).mean()
    intensity = -backend.log1p(-density) * GROWTH ** np.arange(2 * LEVELS - 1) / weight**2
    return Sparse(level, backend.minimum(-backend.expm1(-intensity), 1 - 1e-15), intensity)
