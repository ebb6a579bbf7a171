"""Authors' confidence scores, as bands of rank within their own experiment."""

from typing import NamedTuple

import numpy as np

from edgewise.evidence import Evidence
from edgewise.model.coverage import rows_by_experiment
from edgewise.model.trials import Hits

MOST_BANDS, REPORTS_PER_BAND = 5, 20


class Bands(NamedTuple):
    """Each band's experiment and lowest score, and each hit's band or -1.

    The model learns how edges and non-edges spread over an experiment's bands, so neither the scale of a score nor its
    direction matters.
    """

    experiment: np.ndarray
    lowest: np.ndarray
    of_hit: np.ndarray

    def shares(self, frequency: np.ndarray) -> np.ndarray:
        """Scale each row of `frequency` to sum to 1 within each experiment."""
        return np.array([row / np.bincount(self.experiment, row)[self.experiment] for row in frequency])


def lay_out_bands(evidence: Evidence, hits: Hits, usable: np.ndarray) -> Bands:
    """Cut the scores of the `usable` hits into bands of about equal size. Equal scores share a band."""
    score = evidence.reports["score"].to_numpy()[hits.row]
    scored = np.flatnonzero(usable & np.isfinite(score) & (np.diff(hits.row, prepend=-1) > 0))
    of_hit = np.full(len(score), -1)
    experiments: list[int] = []
    lowest: list[float] = []
    for index, own in enumerate(rows_by_experiment(hits.experiment[scored], len(evidence.experiments))):
        values = score[scored[own]]
        ordered = np.sort(values)
        middle_rank = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")) / 2
        count = min(MOST_BANDS, len(values) // REPORTS_PER_BAND)
        used, band = np.unique(middle_rank * count // max(len(values), 1), return_inverse=True)
        if len(used) > 1:
            of_hit[scored[own]] = len(lowest) + band
            experiments += [index] * len(used)
            lowest += [values[band == place].min() for place in range(len(used))]
    return Bands(np.array(experiments, np.int64), np.array(lowest), of_hit)
