"""A protein that sticks in a family's other screens is expected to stick in this one too."""

from collections.abc import Iterable

import numpy as np

from edgewise.model.coverage import Coverage
from edgewise.model.trials import Hits

GRADES, ORDINARY = 9, 1  # each grade doubles a node's expected weight
POWERS = np.linspace(0, 1.2, 13)[:, None]

type Reputations = dict[tuple[int, int], np.ndarray]
"""The grade of every node, by experiment and role."""


def reputations(families: Iterable[np.ndarray], coverage: Coverage, hits: Hits, pair: np.ndarray) -> Reputations:
    """Grade the nodes for each screen of the `families`, by their hits in the others that nobody else confirms.

    Those hits, relative to each screen's average, are multiplied over the other screens. The product is then raised to
    the power that best predicts this screen's own unconfirmed hits, which is zero if they have nothing in common.
    """
    count, found = coverage.node_count, {}
    alone = np.bincount(pair[np.diff(hits.row, prepend=-1) > 0])[pair] == 1
    for screens in families:
        for role, ends in enumerate([[hits.bait], [hits.prey], [hits.bait, hits.prey]]):
            sides = {}
            for index in screens.tolist():
                space = coverage.spaces[index]
                if space.directed if role < 2 else space.square and not space.directed:
                    nodes, own = space.preys if role == 1 else space.baits, alone & (hits.experiment == index)
                    nodes = np.arange(count) if nodes is None else nodes
                    sides[index] = (
                        nodes,
                        np.bincount(np.concatenate([end[own] for end in ends]), minlength=count)[nodes],
                    )
            excess = np.zeros((len(sides), count))
            for row, (nodes, caught) in zip(excess, sides.values(), strict=True):
                row[nodes] = np.log((caught + 0.5) / (caught.mean() + 0.5))
            for row, (index, (nodes, caught)) in zip(excess, sides.items(), strict=True):
                tried = POWERS * (excess.sum(axis=0) - row)[nodes]
                tried -= np.log(np.exp(tried).mean(axis=1, keepdims=True))
                grade = found[index, role] = np.full(count, ORDINARY)
                grade[nodes] = np.rint(ORDINARY + tried[np.argmax(tried @ caught)] / np.log(2)).clip(0, GRADES - 1)
    return found
