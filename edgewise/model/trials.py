"""The reports as trials of each experiment's tested space."""

from typing import NamedTuple

import numpy as np

from edgewise.evidence import Evidence
from edgewise.model.coverage import Coverage, rows_by_experiment
from edgewise.model.pairs import pair_keys, pair_positions


class Hits(NamedTuple):
    """The trials that reported their pair, sorted by pair. A reciprocal report in a directed experiment is two hits.

    `row` is the position in `Evidence.reports`. A hit outside its experiment's space is not `inside`: it is a trial all
    the same. In an undirected experiment, `bait` is the lower node.
    """

    row: np.ndarray
    experiment: np.ndarray
    bait: np.ndarray
    prey: np.ndarray
    inside: np.ndarray

    def trials(self, pair: np.ndarray) -> np.ndarray:
        """The hits numbered as by `Space.trials_among`, given the position of each one's pair."""
        return 2 * pair.astype(np.int64) + (self.bait > self.prey)


def find_hits(evidence: Evidence, coverage: Coverage) -> Hits:
    """Direct each report as its experiment's space requires."""
    a, b, experiment = (evidence.reports[column].to_numpy() for column in ("a", "b", "experiment"))
    if coverage.complete:
        return Hits(np.arange(len(a)), experiment, a, b, np.ones(len(a), bool))
    a_is_bait, b_is_bait = (evidence.reports[column].to_numpy() for column in ("a_is_bait", "b_is_bait"))
    hit = np.zeros((len(a), 2), bool)  # with a as the bait, and with b
    inside = np.zeros((len(a), 2), bool)
    for space, rows in zip(coverage.spaces, rows_by_experiment(experiment, len(coverage.spaces)), strict=True):
        inside[rows, 0] = space.tries(a[rows], b[rows])
        if space.directed:
            inside[rows, 1] = space.tries(b[rows], a[rows])
            only_backward = inside[rows, 1] & ~inside[rows, 0]
            hit[rows, 1] = b_is_bait[rows] | ~a_is_bait[rows] & only_backward
        hit[rows, 0] = a_is_bait[rows] | ~hit[rows, 1]
    row, backward = np.nonzero(hit)
    bait, prey = np.where(backward, b[row], a[row]), np.where(backward, a[row], b[row])
    return Hits(row, experiment[row], bait, prey, inside[row, backward])


def find_stated_misses(evidence: Evidence, coverage: Coverage) -> tuple[np.ndarray, np.ndarray]:
    """The experiment and pair key of each trial known only from a negative result or a list of tested pairs."""
    experiments, keys = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    listed = {name: tested.pairs for name, tested in evidence.tested.items() if tested.pairs is not None}
    if (listed or len(evidence.negatives)) and not coverage.complete:
        negatives, reports = (
            (
                table["experiment"].to_numpy(),
                pair_keys(table["a"].to_numpy(), table["b"].to_numpy(), coverage.node_count),
            )
            for table in (evidence.negatives, evidence.reports)
        )
        count = len(coverage.spaces)
        rows = zip(rows_by_experiment(negatives[0], count), rows_by_experiment(reports[0], count), strict=True)
        for index, (negative_rows, report_rows) in enumerate(rows):
            given = pair_positions(evidence.nodes, listed.get(evidence.experiments.index[index], []))
            stated = np.union1d(negatives[1][negative_rows], pair_keys(*given, coverage.node_count))
            a, b = np.divmod(stated, coverage.node_count)
            space = coverage.spaces[index]
            keys.append(np.setdiff1d(stated[space.trials_of(a, b) == 0], reports[1][report_rows]))
            experiments.append(np.full(len(keys[-1]), index))
    return np.concatenate(experiments), np.concatenate(keys)
