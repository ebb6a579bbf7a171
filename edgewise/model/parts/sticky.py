"""Sticky baits and preys, on which an experiment's false reports concentrate."""

from edgewise.model.layout import Layout
from edgewise.model.part import Events, Part, Weights
from edgewise.model.parts.gamma import Counts, Units, gamma_weights

USUAL_SHAPE = 2.0


class Sticky(Part):
    """Each node has a Gamma weight on its false events, in each experiment and role."""

    def estimate(self, layout: Layout, events: Events | None, previous: Weights) -> Weights:
        if events is None:
            return previous
        counts = Counts(events.false, events.false_expected / previous.background)
        weight, hit_weight, _ = gamma_weights(layout, Units.of_slots(layout), counts, USUAL_SHAPE)
        return Weights(background=weight, hit_background=hit_weight.prod(axis=0))
