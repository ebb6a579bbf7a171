"""Gamma weights of the slots, shrunk towards 1 as far as each side's own data ask. Coverage and stickiness use them."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from edgewise.model.layout import Layout

_SHAPES = np.geomspace(0.15, 60, 14)
_PRIOR_SPREAD = 1.5  # of the log of a shape


class Counts(NamedTuple):
    """The `events` of each hit; and at weight 1, the `exposure` of each slot, of each hit's ends, and of a typical trial."""

    events: np.ndarray
    exposure: np.ndarray
    own_exposure: np.ndarray | float = 0.0
    trial_exposure: np.ndarray | float = 0.0


def gamma_weights(
    layout: Layout, counts: Counts, usual_shape: float, least_shape: float = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The posterior mean weight of each slot, that of both ends of each hit without the hit, and each slot's shape.

    A side's shape is the one under which its slots' other hits best predict each hit.
    """
    slots, ends, alone = layout.spaces.slots, layout.hits.ends, layout.alone
    events, sides = layout.slot_totals(counts.events), len(layout.spaces.sides.role)
    others = (events[ends] - counts.events).clip(0)
    other_exposure = (counts.exposure[ends] - counts.own_exposure).clip(0)
    own_exposure = np.broadcast_to(counts.own_exposure, ends.shape)
    missed = (counts.exposure - layout.slot_totals(own_exposure)).clip(0) * slots.members
    without_trial = (counts.exposure - counts.trial_exposure).clip(0)

    # Trials at slots with no other hit may have been untested, so they get a rate of their own, at most the others'.
    idle, hit_class = 2 * slots.side + (layout.slot_hits == 0), (2 * slots.side[ends] + alone).ravel()
    hit_events = np.broadcast_to(counts.events, ends.shape)

    def totals(classes: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(classes, values.ravel(), 2 * sides).reshape(-1, 2).T

    busy, lone = totals(hit_class, hit_events)
    scores = []
    for shape in _SHAPES:
        left_out = (shape + others) / (shape + other_exposure)
        exposure = totals(idle, missed * (shape + events) / (shape + without_trial))
        exposure += totals(hit_class, own_exposure * left_out) + 1e-9
        tested = np.minimum(1, (lone + 0.5) / exposure[1] * exposure[0] / (busy + 0.5))
        fit = totals(hit_class, hit_events * np.log(left_out)).sum(axis=0) + lone * np.log(tested)
        fit -= (busy + lone) * np.log(exposure[0] + tested * exposure[1])
        scores.append(fit - np.log(shape / usual_shape) ** 2 / (2 * _PRIOR_SPREAD**2))
    shape = np.exp(np.log(_SHAPES) @ softmax(scores, axis=0)).clip(least_shape)[slots.side]
    return (shape + events) / (shape + counts.exposure), (shape[ends] + others) / (shape[ends] + other_exposure), shape
