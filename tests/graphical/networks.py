"""Invented networks, and rows drawn from them."""

import networkx as nx
import numpy as np
import pandas as pd

# Two colliders, an arc that they compel, and two edges that stay open.
ARCS = [("a", "c"), ("b", "c"), ("c", "d"), ("d", "f"), ("e", "f"), ("g", "a"), ("h", "g")]
NETWORK = nx.DiGraph(ARCS)


def gaussian(network=NETWORK, rows=2000, seed=0):
    rng, columns = np.random.default_rng(seed), {}
    for node in nx.topological_sort(network):
        columns[node] = rng.normal(size=rows) + sum(0.7 * columns[parent] for parent in network.pred[node])
    return pd.DataFrame(columns)


def discrete(network=NETWORK, rows=4000, seed=0):
    rng, columns = np.random.default_rng(seed), {}
    for node in nx.topological_sort(network):
        push = sum(1.5 * (columns[parent] - 1) for parent in network.pred[node])
        columns[node] = rng.binomial(2, 1 / (1 + np.exp(-push)), size=rows)
    return pd.DataFrame(columns)


def random_network(size, seed):
    rng = np.random.default_rng(seed)
    names = [f"v{number}" for number in rng.permutation(size)]
    network = nx.DiGraph()
    network.add_nodes_from(names)
    for child in range(1, size):
        parents = rng.choice(child, min(child, rng.integers(3)), replace=False)
        network.add_edges_from((names[parent], names[child]) for parent in parents)
    return network


def all_networks(nodes):
    """Every acyclic graph over a few nodes."""
    pairs = [(a, b) for a in nodes for b in nodes if a < b]
    for choice in np.ndindex(*[3] * len(pairs)):
        network = nx.DiGraph()
        network.add_nodes_from(nodes)
        network.add_edges_from(pair[:: 1 if way == 1 else -1] for pair, way in zip(pairs, choice, strict=True) if way)
        if nx.is_directed_acyclic_graph(network):
            yield network
