"""Simulated screens of a network with kinds of edge, made by rules that are not the model's."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd

import edgewise as ew
from edgewise.simulation import SCREENS, simulate

FAULTS = replace(SCREENS, experiments=4, small_experiments=0, failed_baits=0, indirect=0, shared_errors=0)
ASSAYS = {
    "pull-down": {"false_negative_rate": (0.4, 0.55), "false_discovery_rate": (0.5, 0.8), "coverage": 0.9},
    "two-hybrid": {"false_negative_rate": (0.5, 0.7), "false_discovery_rate": (0.3, 0.5), "coverage": 0.7},
}


def simulate_kinds(nodes, random_seed, **faults):
    """The evidence, the true graph of each kind, and each screen's real false discovery rate.

    Four tenths of the nodes are in complexes, in which a subunit touches about four others. The binary edges grow by
    preferential attachment.

    Pull-downs see complexes and a fifth of the binary edges. Two-hybrid screens see contacts.
    """
    rng = np.random.default_rng(random_seed)
    names = np.array([f"P{number:05}" for number in rng.permutation(nodes)])
    binary = nx.relabel_nodes(nx.barabasi_albert_graph(nodes, 1, seed=random_seed), dict(enumerate(names.tolist())))
    bounds = np.cumsum(np.minimum(2 + (3 * rng.pareto(2, nodes)).astype(int), 25))
    together, direct = nx.empty_graph(binary), binary.copy()
    for members in np.split(rng.permutation(names), bounds[bounds < 0.4 * nodes])[:-1]:
        pairs = list(nx.complete_graph(members.tolist()).edges)
        together.add_edges_from(pairs)
        direct.add_edges_from(pair for pair in pairs if rng.random() < 4 / (len(members) - 1))
    stable = together.copy()
    stable.add_edges_from(pair for pair in binary.edges if rng.random() < 0.2)

    tables = []
    for (family, settings), graph in zip(ASSAYS.items(), (stable, direct), strict=True):
        rows = simulate(FAULTS, graph=graph, family=family, random_seed=rng, **settings, **faults).evidence.to_frame()
        rows = rows[rows["experiment"].fillna("") != ""]
        tables.append(rows.assign(experiment=family + " " + rows["experiment"]))
    rows, truth = pd.concat(tables), {"any": nx.compose(together, binary), "complex": together, "direct": direct}
    false = pd.Series([not truth["any"].has_edge(a, b) for a, b in zip(rows["a"], rows["b"], strict=True)])
    return ew.read(rows), truth, false.groupby(rows["experiment"].to_numpy()).mean()
