"""True graphs."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import networkx as nx
import numpy as np
import pandas as pd

from edgewise.errors import InputError
from edgewise.evidence.labels import in_order, label_index
from edgewise.pairs import Adjacency, adjacency, distinct, find, pair_keys, ranges
from edgewise.simulation.design import Design

LARGEST_COMPLEX = 80


@dataclass(frozen=True, eq=False)
class TrueGraph:
    """The graph G: its edges as sorted pair keys, and its planted complexes as arrays of node positions."""

    nodes: pd.Index
    keys: np.ndarray
    complexes: list[np.ndarray] = field(default_factory=list)

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        return np.divmod(self.keys, len(self.nodes))

    @cached_property
    def degree(self) -> np.ndarray:
        return np.bincount(np.concatenate(self.ends), minlength=len(self.nodes))

    @cached_property
    def _adjacency(self) -> Adjacency:
        return adjacency(*self.ends, len(self.nodes))

    def has(self, keys: np.ndarray) -> np.ndarray:
        """Which of these pairs are edges."""
        return find(self.keys, keys) >= 0

    def edges_at(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each edge at each of `nodes`: that node, its neighbour and the edge's position."""
        first, neighbour, edge = self._adjacency
        degree = self.degree[nodes]
        slots = ranges(first[nodes], degree)
        return np.repeat(nodes, degree), neighbour[slots], edge[slots]

    def step(self, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A random neighbour of each node, or the node itself if it has none."""
        first, neighbour, _ = self._adjacency
        degree = self.degree[nodes]
        return np.where(
            degree > 0, neighbour.take(first[nodes] + rng.integers(np.maximum(degree, 1)), mode="clip"), nodes
        )


def true_graph(design: Design, rng: np.random.Generator) -> TrueGraph:
    """The design's own graph, or a random one of its kind."""
    if isinstance(design.graph, nx.Graph):
        nodes = label_index(in_order(design.graph))
        position = {node: number for number, node in enumerate(nodes)}
        a, b = np.array([(position[a], position[b]) for a, b in design.graph.edges()], dtype=int).reshape(-1, 2).T
        complexes = []
    else:
        nodes = _names(design.nodes)
        a, b = rng.permutation(design.nodes)[_preferential_attachment(design.nodes, design.edges_per_node, rng)]
        complexes = _complexes(design, rng) if design.graph == "complexes" else []
        a, b = np.hstack([(a, b), *(_contacts(members, design.complex_density, rng) for members in complexes)])
    keys = distinct(pair_keys(a, b, len(nodes))[a != b])
    if not 0 < len(keys) < len(nodes) * (len(nodes) - 1) // 2:
        raise InputError("The true graph needs at least one edge and one pair that is not an edge.")
    return TrueGraph(nodes, keys, complexes)


@lru_cache(maxsize=1)
def _names(count: int) -> pd.Index:
    return pd.Index([f"P{number:0{len(str(count))}}" for number in range(1, count + 1)])


def _preferential_attachment(nodes: int, edges_per_node: int, rng: np.random.Generator) -> np.ndarray:
    """The authors' graph: a triangle, then each new node joins earlier ones in proportion to their degree."""
    if not edges_per_node:
        return np.empty((2, 0), dtype=int)
    new = np.repeat(np.arange(3, nodes), edges_per_node)
    ends = [0, 1, 0, 2, 1, 2]  # a node occurs here once for each of its edges
    for node, pick in zip(new.tolist(), rng.integers(6 + 2 * edges_per_node * (new - 3)).tolist(), strict=True):
        ends += (node, ends[pick])
    return np.array(ends).reshape(-1, 2).T


def _complexes(design: Design, rng: np.random.Generator) -> list[np.ndarray]:
    """Mostly dimers and trimers, a few large machines, and now and then a subunit borrowed from another complex."""
    members = rng.permutation(design.nodes)[: round(design.complex_share * design.nodes)]
    sizes = np.minimum(2 + (4 * rng.pareto(2, len(members))).astype(int), LARGEST_COMPLEX)
    bounds = np.cumsum(sizes)
    groups = [group for group in np.split(members, bounds[bounds < len(members)]) if len(group) > 1]
    return [np.union1d(group, rng.choice(members, rng.binomial(len(group), 0.05))) for group in groups]


def _contacts(members: np.ndarray, mean_density: float, rng: np.random.Generator) -> np.ndarray:
    """The edges within a complex, whose density scatters around the mean."""
    density = rng.beta(10 * mean_density, 10 * (1 - mean_density)) if mean_density < 1 else 1
    pairs = members[np.array(np.triu_indices(len(members), 1))]
    return pairs[:, rng.random(pairs.shape[1]) < density]
