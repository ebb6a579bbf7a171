"""Complexes as a table: groups of nodes, which may overlap, in which most pairs are likely to share a complex."""

import numpy as np
import pandas as pd
from scipy import sparse

from edgewise.posterior.results import LISTED_FROM

MEMBER = 0.5  # a member's mean probability of sharing a complex with the others
SAME = 0.5  # the overlap score from which two groups are one complex


def module_table(keys: np.ndarray, probability: np.ndarray, node_count: int) -> pd.DataFrame:
    """Grow a group from each likely pair that no earlier group holds, and list the nodes in or near each.

    A node's `probability` is its mean chance of sharing a complex with the members, and `density` their own mean.
    """
    kept = probability >= LISTED_FROM / 2
    graph = sparse.csr_array((probability[kept], np.divmod(keys[kept], node_count)), (node_count, node_count))
    graph = graph + graph.T
    a, b = np.divmod(keys[probability > MEMBER], node_count)
    # Pairs with the same partners lie deep within one complex. A shared subunit's pairs come later.
    norm = (graph**2).sum(axis=1)
    depth = ((graph[a] * graph[b]).sum(axis=1) + 2 * probability[probability > MEMBER]) / (norm[a] + norm[b] + 2)
    groups: list[set[int]] = []
    of_node: list[set[int]] = [set() for _ in range(node_count)]
    for first, second in np.array([a, b]).T[np.argsort(-depth, kind="stable")].tolist():
        if of_node[first] and of_node[second]:
            continue
        members = _grow(graph, first, second)
        near = set().union(*(of_node[node] for node in members))
        if all(len(members & groups[other]) ** 2 < SAME * len(members) * len(groups[other]) for other in near):
            for node in members:
                of_node[node].add(len(groups))
            groups.append(members)

    groups.sort(key=len, reverse=True)
    size = np.array([len(members) for members in groups], int)
    place = np.arange(len(groups)).repeat(size), np.array([node for members in groups for node in members], int)
    inside = sparse.csr_array((np.ones(size.sum()), place), (len(groups), node_count))
    total = inside @ graph
    density = (total * inside).sum(axis=1) / (size * (size - 1))
    (module, node), total = np.array(total.tocoo().coords, int), total.tocoo().data
    chance = total / (size[module] - np.isin(module * node_count + node, place[0] * node_count + place[1]))
    table = pd.DataFrame({"module": module + 1, "node": node, "probability": chance, "density": density[module]})
    table = table[chance >= LISTED_FROM].astype({"module": int, "node": int})
    return table.sort_values(["module", "probability", "node"], ascending=[True, False, True], ignore_index=True)


def _grow(graph: sparse.csr_array, first: int, second: int) -> set[int]:
    """Add or drop one node at a time, while that raises the sum over the group's pairs of probability less `MEMBER`."""
    near = np.union1d(*(graph.indices[graph.indptr[node] : graph.indptr[node + 1]] for node in (first, second)))
    gain = graph[near][:, near].toarray() - MEMBER * (1 - np.eye(len(near)))
    inside = np.isin(near, (first, second))
    pull = gain @ inside
    while (change := np.where(inside, -pull, pull)).max() > 1e-9:
        node = change.argmax()
        pull += gain[node] * (-1 if inside[node] else 1)
        inside[node] ^= True
    return set(near[inside].tolist())
