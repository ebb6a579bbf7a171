"""Gamma weights of the slots, shrunk towards 1 as far as each side's own data ask. Coverage and stickiness use them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from edgewise.compiled import kernel
from edgewise.model.layout import Layout
from edgewise.pairs import starts

_SHAPES = np.geomspace(0.15, 60, 14)
_PRIOR_SPREAD = 1.5  # of the log of a shape


class Units(NamedTuple):
    """What gets a weight: the unit at both `ends` of each hit, and each unit's `side` and number of `members`.

    The units of a side share one shape.
    """

    ends: np.ndarray
    side: np.ndarray
    members: np.ndarray

    @classmethod
    def of_slots(cls, layout: Layout) -> "Units":
        return cls(layout.hits.ends, layout.spaces.slots.side, layout.spaces.slots.members)

    def totals(self, values: np.ndarray | float) -> np.ndarray:
        """For each unit, the sum of `values` over its hits."""
        return np.bincount(self.ends.ravel(), np.broadcast_to(values, self.ends.shape).ravel(), len(self.side))


class Counts(NamedTuple):
    """The `events` of each hit; and the unweighted `exposure` of each unit, hit's end and typical trial."""

    events: np.ndarray
    exposure: np.ndarray
    own_exposure: np.ndarray | float = 0.0
    trial_exposure: np.ndarray | float = 0.0


def gamma_weights(
    layout: Layout, units: Units, counts: Counts, usual_shape: float, least_shape: float = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The posterior mean weight of each unit, that of both ends of each hit without its pair, and each unit's shape.

    A side's shape is the one under which its units' other pairs best predict each hit.
    """
    ends, events, sides = units.ends, units.totals(counts.events), units.side.max() + 1
    hits, pair_start = units.totals(1.0), starts(layout.hits.pair, len(layout.keys))
    own_hits, own_events = _pair_totals(ends, pair_start, counts.events, len(hits))
    alone, others = hits[ends] == own_hits, (events[ends] - own_events).clip(0)
    other_exposure = (counts.exposure[ends] - counts.own_exposure).clip(0)
    own_exposure = np.broadcast_to(counts.own_exposure, ends.shape)
    missed = (counts.exposure - units.totals(own_exposure)).clip(0) * units.members
    without_trial = (counts.exposure - counts.trial_exposure).clip(0)

    # Trials at slots with no other hit may have been untested, so they get a rate of their own, at most the others'.
    idle, hit_class = 2 * units.side + (hits == 0), (2 * units.side[ends] + alone).ravel()
    by_class = sparse.csr_array((np.ones(ends.size), (hit_class, np.arange(ends.size))), (2 * sides, ends.size))
    hit_events, hit_exposure = (
        by_class.multiply(np.broadcast_to(own, ends.shape).ravel()).tocsr()
        for own in (counts.events, counts.own_exposure)
    )
    hit_exposure.eliminate_zeros()

    def by_side(totals: np.ndarray) -> np.ndarray:
        return totals.reshape(-1, 2).T

    busy, lone = by_side(hit_events.sum(axis=1))
    scores = []
    for shape in _SHAPES:
        left_out = ((shape + others) / (shape + other_exposure)).ravel()
        silent = np.bincount(idle, missed * (shape + events) / (shape + without_trial), 2 * sides)
        exposure = by_side(silent + hit_exposure @ left_out) + 1e-9
        tested = np.minimum(1, (lone + 0.5) / exposure[1] * exposure[0] / (busy + 0.5))
        fit = by_side(hit_events @ np.log(left_out)).sum(axis=0) + lone * np.log(tested)
        fit -= (busy + lone) * np.log(exposure[0] + tested * exposure[1])
        scores.append(fit - np.log(shape / usual_shape) ** 2 / (2 * _PRIOR_SPREAD**2))
    shape = np.exp(np.log(_SHAPES) @ softmax(scores, axis=0)).clip(least_shape)[units.side]
    return (shape + events) / (shape + counts.exposure), (shape[ends] + others) / (shape[ends] + other_exposure), shape


@kernel
def _pair_totals(ends: np.ndarray, pair_start: np.ndarray, events: np.ndarray, unit_count: int) -> np.ndarray:
    """For both ends of each hit, the number of hits and of events that its unit has on the same pair."""
    totals, running = np.empty((2, 2, len(events))), np.zeros((unit_count, 2))
    for pair in range(len(pair_start) - 1):
        own = range(pair_start[pair], pair_start[pair + 1])
        for hit in own:
            for end in range(2):
                running[ends[end, hit], 0] += 1
                running[ends[end, hit], 1] += events[hit]
        for hit in own:
            for end in range(2):
                totals[0, end, hit], totals[1, end, hit] = running[ends[end, hit], 0], running[ends[end, hit], 1]
        for hit in own:
            for end in range(2):
                running[ends[end, hit], 0] = running[ends[end, hit], 1] = 0
    return totals
