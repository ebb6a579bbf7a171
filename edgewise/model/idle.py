"""Baits that caught nothing, and so are missing from a list of baits that was read off the reports.

Each of their trials was a miss. Taking them all as untested would make a doubtful pair too likely. Which nodes they are
is unknown, so every node that is not a known bait counts as a fraction of one.
"""

from dataclasses import replace

import numpy as np

from edgewise.model.coverage import Coverage, rows_by_experiment
from edgewise.model.trials import Hits

ENOUGH_CONFIRMED = 100  # pairs, from which it takes two other experiments to confirm one


def idle_shares(coverage: Coverage, hits: Hits, hit_pair: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each experiment under the rule "baits", the fraction of a bait that every other node counts as.

    This is Good and Turing's estimate. A bait with a single hit would be unknown without it, so those hits give the
    rate at which unknown baits find the pairs that other experiments confirm. The fraction is that rate over the known
    baits' rate.
    """
    support = np.bincount(hit_pair[np.diff(hits.row, prepend=-1) > 0], minlength=len(a))
    needed = 2 if (support > 2).sum() >= ENOUGH_CONFIRMED else 1
    degree = np.bincount(np.append(a[support >= needed], b[support >= needed]), minlength=coverage.node_count)
    shares = np.zeros(len(coverage.spaces))
    for index, rows in enumerate(rows_by_experiment(hits.experiment, len(shares))):
        if (space := coverage.spaces[index]).rule != "baits":
            continue
        doubtful = np.unique(hit_pair[rows][support[hit_pair[rows]] == needed])  # confirmed only with this one's help
        known = degree[space.baits].sum() - space.trials_of(a[doubtful], b[doubtful]).sum()
        unknown = degree.sum() - 2 * len(doubtful) - known
        _, bait, catch = np.unique(hits.bait[rows], return_inverse=True, return_counts=True)
        found = (support[hit_pair[rows]] > needed) & hits.inside[rows]
        single = (found & (catch[bait] == 1)).sum()
        rates = single / (unknown + single + 1), (found.sum() - single + 1) / (known - single + 2)
        shares[index] = min(1, np.log1p(-rates[0]) / np.log1p(-rates[1]))
    return shares


def with_idle_baits(coverage: Coverage, shares: np.ndarray) -> Coverage:
    """The same spaces, with these `idle_shares`."""
    spaces = [replace(space, idle=float(share)) for space, share in zip(coverage.spaces, shares, strict=True)]
    return replace(coverage, spaces=spaces)
