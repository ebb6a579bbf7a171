"""Sticky proteins: the weights that concentrate an experiment's false positives on some baits and preys."""

from typing import NamedTuple

import numpy as np

from edgewise.model.coverage import Coverage, rows_by_experiment
from edgewise.model.reputation import ORDINARY, Reputations
from edgewise.model.trials import Hits


class Weights(NamedTuple):
    """Which weight belongs to whom.

    A side is the baits or the preys of a directed experiment, or the nodes of an undirected one. Its weights average 1.
    Each node with a hit has a weight of its own. The others, `node` -1, matter only through their sum and share one
    entry of that `multiplicity`. An entry's prior mean is `expected`, which follows the `grade` of its reputation.
    `bait` and `prey` give each hit's two entries, or -1 for a hit outside the space.
    """

    side_start: np.ndarray
    side_size: np.ndarray
    side_experiment: np.ndarray
    side_role: np.ndarray
    side: np.ndarray
    node: np.ndarray
    multiplicity: np.ndarray
    grade: np.ndarray
    expected: np.ndarray
    bait: np.ndarray
    prey: np.ndarray


ROLES = ("bait", "prey", "node")


def lay_out_weights(coverage: Coverage, hits: Hits, reputations: Reputations) -> tuple[Weights, np.ndarray]:
    """The weights, and for each experiment the self-pairs that complete its products of weights.

    An experiment is taken to have been silent on the self-pairs of its space too. Its total background is then a
    constant, whatever the weights.
    """
    entries = np.full((2, len(hits.row)), -1, np.int32)
    self_pairs = np.zeros(len(coverage.spaces))
    sides, tables, offset = [], [np.empty((4, 0))], 0
    for index, rows in enumerate(rows_by_experiment(hits.experiment, len(coverage.spaces))):
        space, rows = coverage.spaces[index], rows[hits.inside[rows]]
        if len(rows) == 0 or not (space.directed or space.square):
            continue
        ends = np.stack([hits.bait[rows], hits.prey[rows]])
        sizes = [coverage.node_count if side is None else len(side) for side in (space.baits, space.preys)]
        self_pairs[index] = sizes[0] * sizes[1] / (1 if space.directed else 2) - space.trial_count(coverage.node_count)
        for role, columns in [(0, [0]), (1, [1])] if space.directed else [(2, [0, 1])]:
            own, position = np.unique(ends[columns], return_inverse=True)
            entries[np.ix_(columns, rows)] = offset + position
            size = sizes[columns[0]]
            grade, mean = np.full(len(own), ORDINARY), 2.0**ORDINARY
            if (index, role) in reputations:
                members = (space.baits, space.preys)[columns[0]]
                grade = reputations[index, role][own]
                mean = np.mean(2.0 ** reputations[index, role][slice(None) if members is None else members])
            table = np.array([own, np.ones(len(own)), grade, 2.0**grade / mean])
            rest = np.array([[-1], [size - len(own)], [ORDINARY], [size - table[-1].sum()]])
            tables.append(np.hstack([table, rest]) if size > len(own) else table)
            sides.append((offset, size, index, role))
            offset += tables[-1].shape[1]
    start, *of_side = np.array(sides, np.int64).reshape(-1, 4).T.copy()
    start = np.append(start, offset)
    side = np.repeat(np.arange(len(sides), dtype=np.int32), np.diff(start))
    node, multiplicity, grade, expected = np.hstack(tables)
    by_entry = node.astype(np.int64), multiplicity, grade.astype(np.int8), expected
    return Weights._make([start, *of_side, side, *by_entry, *entries]), self_pairs
