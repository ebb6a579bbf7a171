"""Coverage: how thoroughly an experiment tried each node, so that its silence counts only where it looked."""

import numpy as np

from edgewise.model.layout import Layout
from edgewise.model.part import Events, Part, Weights
from edgewise.model.parts.gamma import Counts, Units, gamma_weights

USUAL_SHAPE = 4.0
LEAST_SHAPE = 1.0  # what varies more than an exponential weight is left to stickiness


class Coverage(Part):
    """A node was tested or not, and if so with a Gamma effort. Both scale its true and its false events alike.

    A node with another hit was tested. For the rest the chance is a Good-Turing estimate: the hits at nodes that have
    no other, over the hits expected of such nodes if all were tested. It is made apart for the nodes that similar
    experiments report, so that unrelated data do not dilute it.
    """

    def estimate(self, layout: Layout, events: Events | None, previous: Weights) -> Weights:
        sides, slots, ends = layout.spaces.sides, layout.spaces.slots, layout.hits.ends
        idle, learned = layout.slot_hits == 0, sides.learned[slots.side]

        def by_side(values: np.ndarray) -> np.ndarray:
            return np.bincount(slots.side, values, len(sides.role))[slots.side]

        if events is None:
            effort, hit_effort, leverage = np.ones(len(idle)), np.ones(ends.shape), np.zeros(len(idle))
            rate = np.full(len(idle), 0.3)
            expected = (by_side(layout.slot_hits) + 1) / by_side(~idle) / 3
        else:
            true, false = events.true_expected / previous.signal, events.false_expected / previous.background
            typical = events.trial_expected / previous.signal * true / (true + false + 1e-300)
            own = events.hit_expected / previous.signal[ends]
            counts = Counts(events.true + events.false, true + false, own, typical)
            effort, hit_effort, shape = gamma_weights(layout, Units.of_slots(layout), counts, USUAL_SHAPE, LEAST_SHAPE)
            leverage = learned * (slots.node >= 0) / (previous.signal * (shape + true + false))
            rate = events.rate[sides.experiment[slots.side]]
            expected = effort * (true * -np.expm1(-rate) / rate + false)

        lone, expected = layout.slot_totals(layout.alone), expected * idle * slots.members
        classes = layout.likeness, 1 - layout.likeness
        shares = [np.minimum(1, (by_side(own * lone) + 1) / (by_side(own * expected) + 1)) for own in classes]
        tested = np.multiply(classes, shares).sum(axis=0)
        usual = by_side(effort * ~idle) / by_side(~idle)  # the rates are those of an average node with a hit
        effort, hit_effort = effort / usual, hit_effort / usual[ends]
        # An untested edge is missed however sensitive the assay, so the chance is not linear in the rate.
        exposure = -np.log1p(tested * np.expm1(-rate.clip(max=20))) / rate.clip(max=20)
        by_slot, by_hit = (
            [np.where(learned[at], weight * np.where(unseen, share[at], 1), 1) for share in (exposure, tested)]
            for at, weight, unseen in ((slice(None), effort, idle), (ends, hit_effort, layout.alone))
        )
        return Weights(*by_slot, *np.prod(by_hit, axis=1))._replace(leverage=leverage)
