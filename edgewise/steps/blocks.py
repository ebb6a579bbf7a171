"""Blocks of proteins that might change module together, and a memory of those that tuning found worth trying."""

import numpy as np
from scipy import sparse

from edgewise.model.pairs import ranges, starts

NODES_PER_BLOCK, LARGEST_BLOCK = 30, 12
SKIPPED_SHARE = 0.25  # of a node's closest companions, since their order is only a guess
WORTH_KEEPING, FORGETTING = 0.4, 0.02


class Blocks:
    """Half of the blocks tried are made at random from a node and its companions, and half come from memory."""

    def __init__(self, degree: np.ndarray) -> None:
        self._busy = degree >= LARGEST_BLOCK
        self._count = 1 + len(degree) // NODES_PER_BLOCK
        self._worth: dict[frozenset[int], float] = {}

    def learn(self, a: np.ndarray, b: np.ndarray, bond: np.ndarray) -> None:
        """Rank each node's partners in the pairs (a, b) by how alike their bonds are, and take stock of the memory."""
        count, nodes = len(self._busy), np.arange(len(self._busy))
        weight = np.concatenate([bond, bond, np.ones(count)])
        bonds = sparse.csr_array((weight, (np.concatenate([a, b, nodes]), np.concatenate([b, a, nodes]))))
        unit = sparse.diags_array((bonds * bonds).sum(axis=1) ** -0.5) @ bonds
        likeness = ((unit @ unit.T) * (bonds > 0) + sparse.eye_array(count)).tocoo()  # a node comes first itself
        node, companion = likeness.coords
        self._start, self._companion = starts(node, count), companion[np.lexsort((-likeness.data, node))]
        self._seeds = np.flatnonzero(self._busy | (np.diff(self._start) > 2))

        self._worth = {block: worth for block, worth in self._worth.items() if worth > WORTH_KEEPING}
        self._kept_start = np.cumsum([0, *map(len, self._worth)])
        self._kept_node = np.array([node for block in self._worth for node in sorted(block)], np.int64)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The start and the nodes of some blocks."""
        seed = rng.choice(self._seeds, min(self._count, len(self._seeds)))
        most = np.minimum(self._start[seed + 1] - self._start[seed], LARGEST_BLOCK)
        length = 1 + (most * rng.random(len(seed))).astype(np.int64)
        block, entry = np.repeat(np.arange(len(seed)), length), ranges(self._start[seed], length)
        taken = (entry == self._start[seed][block]) | (rng.random(len(entry)) > SKIPPED_SHARE)

        kept = rng.permutation(len(self._kept_start) - 1)[: self._count]
        length = self._kept_start[kept + 1] - self._kept_start[kept]
        start = np.cumsum(np.concatenate([[0], np.bincount(block[taken], minlength=len(seed)), length]))
        return start, np.append(self._companion[entry[taken]], self._kept_node[ranges(self._kept_start[kept], length)])

    def remember(self, start: np.ndarray, node: np.ndarray, worth: np.ndarray) -> None:
        """Note what each block's move was worth. That changes nothing until `learn`."""
        bounds, nodes = start.tolist(), node.tolist()
        for first, last, value in zip(bounds, bounds[1:], worth.tolist(), strict=False):
            block = frozenset(nodes[first:last])
            if value > WORTH_KEEPING or block in self._worth:
                self._worth[block] = max(value, self._worth.get(block, 0) * (1 - FORGETTING))
